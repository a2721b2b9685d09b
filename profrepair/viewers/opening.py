"""`open`: choose a viewer, and repair a copy for it."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Finding, Severity, Viewer
from profrepair.core.results import CheckedProfile, FixReport, Report
from profrepair.core.text import listed, shell_word
from profrepair.engine.check import checking
from profrepair.engine.config.options import FixOptions, Options
from profrepair.engine.repair import fixing
from profrepair.formats.api.common_rules import UNREAD_PROFILE
from profrepair.formats.api.format import Format
from profrepair.formats.api.viewer import Launch, RepairedCopy, ViewerProgram
from profrepair.formats.registry import FORMATS, PROFILE_FORMAT_NAMES
from profrepair.viewers import programs


@dataclass
class Prepared:
    """A repaired copy, and the installed viewer that is to show it."""

    viewer: ViewerProgram
    program: str | None
    """None if the user must open `path` in a browser."""
    report: FixReport
    launch: Launch
    passed_over: list[str]
    """The other profiles under the path."""
    path: str
    """The copy, or the original where that serves as well."""


def prepare(path: str, wanted: Viewer | None, options: Options, copy_folder: str) -> Prepared:
    """`copy_folder` must be absolute and empty. The original is only read."""
    report = checking.check([path], options)
    _refuse_problems(report)
    format = _format_to_open(path, report, wanted)
    viewer, program = _installed_viewer(path, format, wanted)
    originals = _nearest(report, format)
    if len(originals) > 1 and not viewer.takes_several_profiles:
        raise ProfrepairError(
            f"{path}: it holds several profiles, so name one: {listed(each.path for each in originals)}"
        )
    # Only what is to be opened is repaired, unless it must come out of an archive with the rest.
    inputs = [each.path for each in originals] if all(os.path.exists(each.path) for each in originals) else [path]
    if os.path.isdir(path) and format.is_part_of_a_run(paths.base_name(os.path.normpath(path))):
        inputs = [path]
    fix_options = FixOptions(unsafe=True, output=copy_folder, link_unchanged=not viewer.may_write)
    repaired = fixing.fix(inputs, replace(options, viewer=viewer.viewer), fix_options)
    _refuse_problems(repaired)
    copies = _nearest(repaired, format)
    if viewer.needs_a_folder and not os.path.isdir(copies[0].path):
        raise ProfrepairError(f"{path}: {viewer.viewer} cannot show it, as {viewer.needs_a_folder}")
    launch = viewer.launch([RepairedCopy(each.path, each.layout, _names_in(each.path)) for each in copies])
    avoided = {rule.name for rule in launch.avoids}
    left = (each for each in repaired.findings if each.rule not in avoided or each.path != each.profile)
    copied_logs = {paths.base_name(each.path) for each in repaired.profiles if each.format not in PROFILE_FORMAT_NAMES}
    causes = [each for each in _causes(report, originals) if paths.base_name(each.profile) not in copied_logs]
    shown = replace(repaired, findings=(*left, *causes))
    if viewer.web_address and os.path.isdir(copies[0].path):
        program = None
    opened = originals[0] if not repaired.fixed and os.path.exists(originals[0].path) else copies[0]
    return Prepared(viewer, program, shown, launch, _passed_over(report, originals), opened.path)


def _causes(report: Report, opened: Sequence[CheckedProfile] | None = None) -> list[Finding]:
    """The errors and warnings in the logs of a job, which lie in a profile's folder or in the one above."""
    logs = {each.path for each in report.profiles if each.format not in PROFILE_FORMAT_NAMES}
    if opened is not None:
        folders = {folder for each in opened for folder in (each.path, paths.parent(each.path))}
        logs = {path for path in logs if paths.parent(path) in folders}
    return [each for each in report.findings if each.profile in logs and each.severity is not Severity.NOTE]


def _passed_over(report: Report, opened: Sequence[CheckedProfile]) -> list[str]:
    others = [each for each in report.profiles if each.format in PROFILE_FORMAT_NAMES and each not in opened]
    names = [f"{each.path} ({' '.join(filter(None, [each.format, each.layout]))})" for each in others]
    unread = [each.path for each in report.findings if each.rule == UNREAD_PROFILE.name]
    return [*names, *(f"{path} (a format that profrepair does not read)" for path in unread)]


def _with_causes(message: str, report: Report) -> str:
    return "; ".join([message, *(f"{each.path}:{each.line or 1}: {each.message}" for each in _causes(report)[:2])])


def _names_in(path: str) -> list[str]:
    return sorted(os.listdir(path)) if os.path.isdir(path) else []


def _refuse_problems(report: Report) -> None:
    if report.problems:
        problems = "; ".join(f"{problem.path}: {problem.message}" for problem in report.problems[:3])
        raise ProfrepairError(_with_causes(problems, report))


def _format_to_open(path: str, report: Report, wanted: Viewer | None) -> Format:
    found = list(dict.fromkeys(profile.format for profile in report.profiles))
    fitting = [
        format
        for format in sorted(FORMATS, key=lambda format: format.added_in)
        if format.name in found and any(wanted in (None, each.viewer) for each in format.viewers)
    ]
    if not fitting and not any(name in PROFILE_FORMAT_NAMES for name in found):
        raise ProfrepairError(_with_causes(f"{path}: it holds no profile to open", report))
    if not fitting:
        who = f"{wanted} does not read" if wanted else "no viewer reads"
        raise ProfrepairError(f"{path}: {who} {listed(found)}. Try `profrepair show {shell_word(path)}`")
    installed = [format for format in fitting if any(map(programs.find_program, format.viewers))]
    return (installed or fitting)[0]


def _installed_viewer(path: str, format: Format, wanted: Viewer | None) -> tuple[ViewerProgram, str | None]:
    fitting = [each for each in format.viewers if wanted in (None, each.viewer)]
    offered = (each for each in fitting if wanted or not each.python_module)
    installed = [(viewer, program) for viewer in offered if (program := programs.find_program(viewer))]
    for viewer, program in installed:
        if programs.has_screen() or not viewer.needs_a_screen:
            return viewer, program
    if in_a_browser := [viewer for viewer in fitting if viewer.web_address]:
        return in_a_browser[0], None
    candidates = [viewer.viewer for viewer, _ in installed] or [each.viewer for each in fitting]
    if installed:
        lack = f"{candidates[0]} needs a display, and DISPLAY is not set. Log in with `ssh -X` to get one"
    elif wanted:
        lack = f"{wanted} is not installed"
    else:
        lack = f"no viewer for it is installed; {listed(candidates)} can show it"
    quoted = shell_word(path)
    raise ProfrepairError(
        f"{path}: {lack}. To prepare a copy for another machine: "
        f"`profrepair fix {quoted} --for {candidates[0]} --unsafe --output DIR`. "
        f"To see it here: `profrepair show {quoted}`"
    )


def _nearest(report: Report, format: Format) -> list[CheckedProfile]:
    """The format's profiles that lie least deep. A final profile comes before the interim ones beside it."""
    profiles = [profile for profile in report.profiles if profile.format == format.name]
    kinds = {(profile.path, profile.layout) for profile in profiles if os.path.isdir(profile.path)}

    def distance(profile: CheckedProfile) -> tuple[int, bool, bool]:
        folder = profile.path if os.path.isdir(profile.path) else paths.parent(profile.path)
        # Such as profile.Mean, or an editor's profile.0.0.0~.
        is_beside_a_run = folder != profile.path and (folder, profile.layout) in kinds
        return len(list(paths.lineage(folder))), is_beside_a_run, profile.layout in format.interim_layouts

    least = min(map(distance, profiles))
    return [profile for profile in profiles if distance(profile) == least]
