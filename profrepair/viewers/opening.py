"""`open`: choose a viewer, and repair a copy for it."""

import os
from dataclasses import dataclass, replace

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Viewer
from profrepair.core.results import CheckedProfile, FixReport, Report
from profrepair.core.text import listed, shell_word
from profrepair.engine.check import checking
from profrepair.engine.config.options import FixOptions, Options
from profrepair.engine.repair import fixing
from profrepair.formats.tau.file_names import METRIC_FOLDER_PREFIX
from profrepair.formats.tau.rules import NOT_FOR_PPROF
from profrepair.viewers import programs
from profrepair.viewers.programs import VIEWERS_OF, Launch


@dataclass
class Prepared:
    viewer: Viewer
    report: FixReport
    launch: Launch


def prepare(path: str, wanted: Viewer | None, options: Options, copy_folder: str) -> Prepared:
    """`copy_folder` must be absolute and empty. The original is only read."""
    report = checking.check([path], options)
    _refuse_problems(report)
    format = _format_to_open(path, report, wanted)
    viewer, program = _installed_viewer(path, format, wanted)
    originals = _nearest([profile for profile in report.profiles if profile.format == format])
    if len(originals) > 1 and viewer not in programs.TAKES_SEVERAL_PROFILES:
        raise ProfrepairError(
            f"{path}: it holds several profiles, so name one: {listed(each.path for each in originals)}"
        )
    # Only what is to be opened is repaired, unless it must come out of an archive with the rest.
    inputs = [each.path for each in originals] if all(os.path.exists(each.path) for each in originals) else [path]
    if os.path.isdir(path) and paths.base_name(os.path.normpath(path)).startswith(METRIC_FOLDER_PREFIX):
        inputs = [path]
    fix_options = FixOptions(unsafe=True, output=copy_folder, link_unchanged=True)
    repaired = fixing.fix(inputs, replace(options, viewer=viewer), fix_options)
    _refuse_problems(repaired)
    copies = _nearest([profile for profile in repaired.profiles if profile.format == format])
    if viewer in (Viewer.PPROF, Viewer.HATCHET) and not os.path.isdir(copies[0].path):
        raise ProfrepairError(f"{path}: {viewer} cannot show it, as it has no files for its threads. Use ParaProf")
    launch = programs.launch_of(viewer, program, copies)
    if viewer is Viewer.PPROF and launch.folder != copies[0].path:
        # It is started inside one metric's folder, so that it does not enter them is no fault.
        left = (each for each in repaired.findings if each.rule != NOT_FOR_PPROF.name or each.path != each.profile)
        repaired = replace(repaired, findings=tuple(left))
    return Prepared(viewer, repaired, launch)


def _refuse_problems(report: Report) -> None:
    if report.problems:
        raise ProfrepairError("; ".join(f"{problem.path}: {problem.message}" for problem in report.problems[:3]))


def _format_to_open(path: str, report: Report, wanted: Viewer | None) -> str:
    found = list(dict.fromkeys(profile.format for profile in report.profiles))
    fitting = [format for format in VIEWERS_OF if format in found and wanted in (None, *VIEWERS_OF[format])]
    if not fitting:
        who = f"{wanted} does not read" if wanted else "no viewer reads"
        raise ProfrepairError(f"{path}: {who} {listed(found)}. Try `profrepair show {shell_word(path)}`")
    return next((format for format in fitting if any(map(programs.program_of, VIEWERS_OF[format]))), fitting[0])


def _installed_viewer(path: str, format: str, wanted: Viewer | None) -> tuple[Viewer, str]:
    candidates = [wanted] if wanted else list(VIEWERS_OF[format])
    # hatchet is a library, which shows nothing worth opening unless it is asked for.
    for viewer in programs.by_preference([each for each in candidates if wanted or each is not Viewer.HATCHET]):
        if program := programs.program_of(viewer):
            return viewer, program
    lack = f"{wanted} is not installed" if wanted else f"no viewer for it is installed; {listed(candidates)} would do"
    quoted = shell_word(path)
    raise ProfrepairError(
        f"{path}: {lack}. To prepare a copy for another machine: "
        f"`profrepair fix {quoted} --for {candidates[0]} --unsafe --output DIR`. "
        f"To see it here: `profrepair show {quoted}`"
    )


def _nearest(profiles: list[CheckedProfile]) -> list[CheckedProfile]:
    """Those that lie least deep. Final text files come before the dumps and snapshots beside them."""
    kinds = {(profile.path, profile.layout) for profile in profiles if os.path.isdir(profile.path)}

    def distance(profile: CheckedProfile) -> tuple[int, bool, bool]:
        folder = profile.path if os.path.isdir(profile.path) else paths.parent(profile.path)
        # Such as profile.Mean, or an editor's profile.0.0.0~.
        is_beside_a_run = folder != profile.path and (folder, profile.layout) in kinds
        return len(list(paths.lineage(folder))), is_beside_a_run, profile.layout in ("dump", "snapshot")

    least = min(map(distance, profiles))
    return [profile for profile in profiles if distance(profile) == least]
