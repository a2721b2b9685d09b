"""`load`: read profiles into the model, as far as they are whole."""

import os
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from profrepair.core import paths
from profrepair.core.errors import NotLoadableError, ProfrepairError
from profrepair.core.findings import NOT_CHECKED_NAME, Finding, Severity
from profrepair.core.results import Problem
from profrepair.core.text import listed
from profrepair.engine.check import runs
from profrepair.engine.check.acceptances import Acceptances
from profrepair.engine.check.checking import scan_inputs
from profrepair.engine.check.runs import CheckedRun
from profrepair.engine.config.options import Options
from profrepair.engine.config.rulebook import RULES
from profrepair.engine.config.rules import DAMAGED_ARCHIVE
from profrepair.engine.input.reader import InputReader, format_on_disk
from profrepair.engine.input.sources import Sources
from profrepair.engine.load.parallel import Builders, read_inputs
from profrepair.engine.load.saved import read_saved
from profrepair.engine.system.decoders import find_program
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.format import Run

if TYPE_CHECKING:
    from profrepair.model import Profile


class LoadedInputs:
    """Everything under one path, read and ready to be built into models."""

    def __init__(self, path: str, options: Options, goes_on: bool = False, may_be_empty: bool = False) -> None:
        """With `goes_on`, a file that cannot be read is an error only where nothing else could be.

        With `may_be_empty`, a folder is no error even then, and the caller reads the report's problems.
        """
        self._builders = Builders(ProfileBuilder)
        reader = InputReader(sources=Sources(options.source), builder_for=self._builders.for_file)
        self._scan = scan_inputs([path], options, reader, read=partial(read_inputs, self._builders, options))
        self.runs = self._scan.checked_runs()
        self.report = self._scan.report(self.runs, needs_profile=False)
        self.unreadable_newer = [] if goes_on else self._set_aside_problems_of_newer_formats()
        if self.report.problems and not (goes_on and self.runs) and not (may_be_empty and os.path.isdir(path)):
            causes = [f"{problem.path}: {problem.message}" for problem in self.report.problems[:3]]
            if not self.runs:
                causes += [f"{finding.path}: {finding.message}" for finding in self.report.findings[:3]]
            raise ProfrepairError("; ".join(causes))
        self.path = self._scan.inventory.roots[0]
        self.is_folder = self.path in self._scan.inventory.walked
        """True for an archive too."""
        self._run_paths = {each.run.key.path for each in self.runs}
        self._acceptances = Acceptances(self._scan.read_results, options)

    def accepted_rank_count(self, checked: CheckedRun) -> int | None:
        """The number of ranks that the run should have, where it was accepted that it has fewer."""
        counts = (loss.expected_ranks for _, losses in self._acceptances.of_run(checked.run) for loss in losses)
        return max(filter(None, counts), default=None)

    def _set_aside_problems_of_newer_formats(self) -> list[str]:
        """An earlier release passed over such a file, so it must not stop the loading of an older format."""
        releases = [each.run.format.added_in for each in self.runs if each.run.format.is_profile]
        formats = {each: format_on_disk(each.path) for each in self.report.problems if releases}
        newer = [problem for problem, format in formats.items() if format and format.added_in > min(releases)]
        self.report = replace(self.report, problems=tuple(each for each in self.report.problems if each not in newer))
        return [f"{each.path} (not read: {each.message})" for each in newer]

    def _decoded(self, run: Run) -> Run:
        """Only now, because a decoder takes time, and the other runs under the path do not need it."""
        if run.format.decoder and run.format.why_not_loadable(run):
            problems = self._scan.read_results.problems
            known = len(problems)
            self._scan.decode([run], {run.format.decoder: run.format.decoder})
            if problems[known:]:
                raise NotLoadableError(f"{run.key.path}: {problems.pop().message}")
            checked_runs = self._scan.checked_runs()
            self.report = self._scan.report(checked_runs, needs_profile=False)
            run = next(each.run for each in checked_runs if (each.run.key, each.run.format) == (run.key, run.format))
        if reason := run.format.why_not_loadable(run):
            raise NotLoadableError(f"{run.key.path}: {reason}")
        return run

    def build(self, checked: CheckedRun) -> "Profile":
        run = self._decoded(checked.run)
        own_paths = {run.key.path, *(file.path for file in run.files)}
        own_folders = {paths.parent(file.path) for file in run.files if file.path != run.key.path}
        holders = set(paths.lineage(run.key.path))
        findings = [
            finding
            for finding in self.report.findings
            if finding.profile in own_paths
            # Any of the run's files may have gone with the damage.
            or (finding.rule == DAMAGED_ARCHIVE.name and finding.path in holders)
            or finding.path in own_paths
            # Such as a rank's file that is no profile any more.
            or (finding.profile not in self._run_paths and paths.parent(finding.path) in own_folders)
        ]
        findings += [
            Finding(
                rule=NOT_CHECKED_NAME,
                severity=Severity.ERROR,
                path=each.path,
                profile=run.key.path,
                message=each.message,
            )
            for each in self.report.problems
            if paths.parent(each.path) in own_folders and run.format.has_usual_name(paths.base_name(each.path))
        ]
        keys = dict.fromkeys(run.format.run_of(file.path, file.name) for file in run.format.files_to_load(run))
        builder, *others = (self._builders.pop((type(run.format), key)) for key in keys)
        for other in others:
            builder.merge(other)
        run.format.finish_model(run, builder)
        return builder.build(run.key.path, run.format.name, run.files[0].layout, findings)

    def candidates(self, format: str | None = None, is_deep: bool = False) -> list[CheckedRun]:
        """The profiles that the path most likely means. `format` is a format's name, or a layout's.

        Those in folders further down count where there is none at the top, or with `is_deep`.
        """
        found = [each for each in self.runs if format in (None, each.run.format.name, each.run.files[0].layout)]
        if not found:
            held = listed(sorted({each.run.format.name for each in self.runs}))
            raise ProfrepairError(f"{self.path}: it holds no {format} profile, but {held}")
        found = [each for each in found if each.run.format.is_profile] or found
        if not is_deep:
            # A format that a later release learnt must not change which profile a folder gives.
            oldest = min(each.run.format.added_in for each in found)
            found = [each for each in found if each.run.format.added_in == oldest]
            found = [each for each in found if runs.folder_of(each.run) == self.path] or found
        # A printout stands in for a file that nothing here can decode, and else gives way to it.
        printed = {(runs.folder_of(each.run), each.run.format.summarises) for each in found}
        found = [
            each
            for each in found
            if (runs.folder_of(each.run), each.run.format.name) not in printed or _may_load(each.run)
        ]
        at_hand = {(runs.folder_of(each.run), each.run.format.name) for each in found}
        found = [each for each in found if (runs.folder_of(each.run), each.run.format.summarises) not in at_hand]
        # No viewer takes a file such as profile.Mean, or an editor's profile.0.0.0~, for part of the run beside it.
        kinds = {(each.run.key.path, each.run.format.name, each.run.files[0].layout) for each in found}
        found = [
            each
            for each in found
            if each.run.key.path != each.run.files[0].path
            or (runs.folder_of(each.run), each.run.format.name, each.run.files[0].layout) not in kinds
        ]
        # A profiler can leave dumps and snapshots beside a run's final files.
        final = {(each.run.key.path, each.run.format.name) for each in found if not each.run.key.series}
        return [
            each for each in found if not each.run.key.series or (each.run.key.path, each.run.format.name) not in final
        ]

    def only(self, format: str | None = None, option: str = "format") -> CheckedRun:
        found = self.candidates(format)
        if len(found) > 1:
            has_formats = len({(each.run.format.name, each.run.files[0].layout) for each in found}) > 1
            advice = f"name one, or give its {option}" if has_formats else "name one"
            raise ProfrepairError(f"{self.path}: it holds several profiles, so {advice}: {listed(self.names(found))}")
        return found[0]

    def names(self, found: list[CheckedRun]) -> list[str]:
        def name(run: Run) -> str:
            kind = ", ".join(filter(None, [run.format.name, run.files[0].layout]))
            return f"{run.key.path} ({kind})"

        return [name(each.run) for each in found]


def _may_load(run: Run) -> bool:
    return not run.format.why_not_loadable(run) or bool(run.format.decoder and find_program(run.format.decoder))


@dataclass
class LoadedProfiles:
    """The profiles that were asked for, and what else there is to say of the path."""

    profiles: list["Profile"]
    passed_over: list[str] = field(default_factory=list)
    """The other profiles under the path."""
    findings: list[Finding] = field(default_factory=list)
    """Those about job logs and other files that belong to no profile."""
    problems: tuple[Problem, ...] = ()
    losses: frozenset[str] = frozenset()
    """The rules whose findings in these profiles mean that data is gone. Some rules do so only at times."""


def load(path: str, options: Options, format: str | None = None) -> LoadedProfiles:
    """The one profile that the path means."""
    if saved := read_saved(path, format):
        return LoadedProfiles([saved])
    loaded = LoadedInputs(path, options)
    chosen = loaded.only(format)
    # The dumps of a run, and spare files in its folder, are no other profiles.
    others = [each for each in loaded.candidates(format, is_deep=True) if each is not chosen]
    return LoadedProfiles([loaded.build(chosen)], loaded.names(others) + loaded.unreadable_newer)


def damage_in(profile: "Profile") -> Finding | None:
    """The finding that a program which loads this profile must hear of, if there is one."""
    errors = (each for each in profile.findings if each.severity is Severity.ERROR)
    warnings = (each for each in profile.findings if each.severity is Severity.WARNING and each.rule in RULES)
    return next(errors, None) or next((each for each in warnings if RULES[each.rule].load_warns), None)


def load_for_command(path: str, options: Options, format: str | None, takes_several: bool) -> LoadedProfiles:
    if saved := read_saved(path, format):
        return LoadedProfiles([saved])
    loaded = LoadedInputs(path, options, goes_on=takes_several)
    found = loaded.candidates(format, is_deep=True) if takes_several else [loaded.only(format, "format with --from")]
    chosen = set(map(id, found))
    others = [each for each in loaded.runs if id(each) not in chosen and each.run.format.is_profile]
    profiles, unloadable = _build_what_can_be(loaded, found)
    told = {finding for profile in profiles for finding in profile.findings}
    elsewhere = {each.run.key.path for each in others}
    findings = [each for each in loaded.report.findings if each not in told and each.profile not in elsewhere]
    losses = frozenset(each.finding.rule for checked in found for each in checked.diagnoses if each.is_loss)
    passed_over, problems = [] if format else loaded.names(others), loaded.report.problems
    passed_over += loaded.unreadable_newer
    # A file of a newer format must not fail a command that passed before that format was read.
    oldest = min(each.run.format.added_in for each in found)
    for run, error in unloadable:
        if run.format.added_in > oldest:
            passed_over.append(str(error))
        else:
            problems += (Problem(path=run.key.path, message=str(error).removeprefix(f"{run.key.path}: ")),)
    return LoadedProfiles(profiles, passed_over, findings, problems, losses)


def _build_what_can_be(
    loaded: LoadedInputs, found: list[CheckedRun]
) -> tuple[list["Profile"], list[tuple[Run, NotLoadableError]]]:
    profiles, unloadable = [], []
    for checked in found:
        try:
            profiles.append(loaded.build(checked))
        except NotLoadableError as error:
            unloadable.append((checked.run, error))
    if not profiles:
        raise unloadable[0][1]
    return profiles, unloadable
