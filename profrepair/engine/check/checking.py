"""`check`: read every input, apply the rules, and make the report."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from profrepair.core import paths
from profrepair.core.findings import Finding, Severity
from profrepair.core.results import CheckedProfile, Problem, Report
from profrepair.engine.check import causes, expectations, runs, unread
from profrepair.engine.check.acceptances import Acceptances
from profrepair.engine.check.jobs import jobs_of
from profrepair.engine.check.kernel_times import compare_kernels
from profrepair.engine.check.lost_files import flag_lost_files
from profrepair.engine.check.lost_timers import LostTimers
from profrepair.engine.check.runs import CheckedRun
from profrepair.engine.config.options import Options
from profrepair.engine.input.discovery import Input, Inventory, discover
from profrepair.engine.input.read_results import ReadResults
from profrepair.engine.input.reader import InputReader
from profrepair.engine.input.sources import Sources
from profrepair.engine.system import workers
from profrepair.engine.system.decoders import find_program
from profrepair.formats.api.collector import Collector, Diagnosis
from profrepair.formats.api.format import Run
from profrepair.formats.registry import FORMATS


@dataclass
class ScannedInputs:
    """The inputs, after every file has been read. The rules about runs and jobs start from here."""

    inventory: Inventory
    read_results: ReadResults
    reader: InputReader
    options: Options

    def gathered_runs(self) -> list[Run]:
        results = (result for results in self.read_results.results.values() for result in results)
        return runs.gather(results, self.inventory.folders, self.inventory.walked, self.reader)

    def decode(self, found: Iterable[Run], programs: Mapping[str, str]) -> None:
        """Read again, with their format's decoder, the runs that no file gave values to. A pipe cannot be."""
        origins = self.read_results.origins
        decoders = {}
        for run in (run for run in found if run.format.decoder in programs and run.format.why_not_loadable(run)):
            path, program = run.files[0].path, find_program(programs[run.format.decoder or ""])
            if program and (origins[path].stamp or os.path.isfile(origins[path].archive or "")):
                decoders[path] = program
        self.reader = replace(self.reader, decoders={**self.reader.decoders, **decoders})
        options = replace(self.options, jobs=1) if self.reader.builder_for else self.options
        read = replace(self.reader, spool_folder=None).read_files
        for again in workers.read_in_batches(read, discover(decoders).inputs, options):
            self.read_results.results.update((path, again.results[path]) for path in decoders if path in again.results)
            self.read_results.problems += again.problems

    def checked_runs(self) -> list[CheckedRun]:
        checked_runs = [runs.check_run(run, self.reader) for run in self.gathered_runs()]
        for job in jobs_of(checked_runs):
            compare_kernels(job, self.options)
        causes.explain(checked_runs, self.read_results.origins, self.inventory.walked, self.read_results.unread)
        acceptances = Acceptances(self.read_results, self.options)
        for checked in checked_runs:
            flag_lost_files(checked, acceptances)
        return checked_runs

    def _findings_of(self, checked: CheckedRun) -> list[Finding]:
        embedded = {file.path for file in checked.run.files if file.is_embedded}
        return [
            self._finished(diagnosis, checked.run.key.path, diagnosis.finding.path in embedded)
            for diagnosis in self._lost_timers.named_in(checked)
        ]

    @cached_property
    def _lost_timers(self) -> LostTimers:
        return LostTimers(self.read_results.origins)

    def report(self, checked_runs: list[CheckedRun], needs_profile: bool = True) -> Report:
        loose = [*self.read_results.diagnoses, *self.inventory.findings.diagnoses, *unread.notes(self.read_results)]
        loose += expectations.unmet(checked_runs, self.inventory, self.options)
        findings = [finding for checked in checked_runs for finding in self._findings_of(checked)]
        findings += [self._finished(each, each.finding.path) for each in loose]
        coverage = Acceptances(self.read_results, self.options).coverage(checked_runs)
        findings = [coverage.applied_to(finding, self.options) for finding in findings]
        ignored = [each for each in findings if each.severity is Severity.ERROR and not self.options.wants(each)]
        findings = list(filter(self.options.wants, findings))
        findings.sort(key=lambda finding: paths.natural_order(finding.profile))
        problems = [*self.inventory.problems, *self.read_results.problems]
        fails = [finding for finding in findings if finding.severity.reaches(self.options.fail_on)]
        if needs_profile:
            problems += self._without_profile(
                checked_runs, [each.path for each in problems] + [each.path for each in fails]
            )
        return Report(
            profiles=tuple(
                CheckedProfile(
                    path=run.key.path, format=run.format.name, layout=run.files[0].layout, files=len(run.files)
                )
                for run in (checked.run for checked in checked_runs)
            ),
            findings=tuple(findings),
            problems=tuple(sorted(problems, key=lambda problem: paths.natural_order(problem.path))),
            exit_status=2 if problems else 1 if fails else 0,
            ignored_errors=len(ignored),
            ignored_rules=tuple(sorted({finding.rule for finding in ignored})),
        )

    def _without_profile(self, checked_runs: list[CheckedRun], failed: list[str]) -> list[Problem]:
        """A log, a report or PTX may say why a folder has no profile, but never passes for one."""
        found = [
            checked.run.files[0].path
            for checked in checked_runs
            if checked.run.format.is_profile or checked.run.format.name in self.options.expect_format
        ]
        folders = {*map(paths.parent, (*found, *failed)), *self.inventory.walked.intersection(failed)}
        settled = {above for folder in folders for above in paths.lineage(os.path.realpath(folder))}
        others = self.read_results.unread
        return [
            Problem(
                path=root, message=f"no profile was found in it, only related files{unread.held_instead(root, others)}"
            )
            for root in dict.fromkeys(self.inventory.roots)
            if root in self.inventory.walked and root not in failed and os.path.realpath(root) not in settled
        ]

    def _finished(self, diagnosis: Diagnosis, profile: str, is_embedded: bool = False) -> Finding:
        finding = diagnosis.finding
        origin = self.read_results.origins.get(finding.path)
        archive = self.read_results.archive_of(finding.path)
        is_uneditable = is_embedded or archive is not None or (origin is not None and origin.stamp is None)
        return replace(
            finding,
            count=diagnosis.count,
            profile=profile,
            archive=archive,
            needs_output=finding.fix is not None and (finding.needs_output or is_uneditable),
        )


def check(named_paths: Iterable[str], options: Options) -> Report:
    scan = scan_inputs(named_paths, options, InputReader(options.viewer, sources=Sources(options.source)))
    return scan.report(scan.checked_runs())


def scan_inputs(
    named_paths: Iterable[str],
    options: Options,
    reader: InputReader,
    leave_out: Iterable[str] = (),
    read: Callable[[InputReader, Sequence[Input]], ReadResults] | None = None,
) -> ScannedInputs:
    inventory = discover(named_paths, [*leave_out, *options.own_files], options.exclusions)
    reader = replace(reader, exclusions=options.exclusions)
    read_results = read(reader, inventory.inputs) if read else _read_inputs(reader, inventory.inputs, options)
    # `fix` changes only what it was given.
    if not reader.repairing and (beside := _unread_files_of_named_runs(inventory, read_results, options)):
        read_results.merge(reader.read_files(beside))
    # The results hold the paths now, and a run can have a million.
    inventory.inputs = []
    inventory.folders.update(read_results.folders)
    inventory.walked.update(read_results.folders)
    reader.sources.unpacked.update(read_results.sources)
    formats_under = _formats_under(read_results, options.expect_format)
    read_results.diagnoses += _explain_absences(inventory, read_results, formats_under)
    read_results.problems += list(_nothing_recognised(inventory, read_results, formats_under))
    scan = ScannedInputs(inventory, read_results, reader, options)
    if options.decoders:
        scan.decode(scan.gathered_runs(), options.decoders)
    return scan


def _read_inputs(reader: InputReader, inputs: list[Input], options: Options) -> ReadResults:
    def let_go_of_inputs() -> None:
        # Only the runs of named files need the list later.
        if not any(file.named for file in inputs):
            inputs.clear()

    return ReadResults.merged(
        workers.read_in_batches(reader.read_files, inputs, options, lambda file: file.is_stream, let_go_of_inputs)
    )


def _unread_files_of_named_runs(inventory: Inventory, read_results: ReadResults, options: Options) -> list[Input]:
    wanted = {
        paths.join(paths.parent(file.path), name)
        for file in inventory.inputs
        if file.named and not file.is_stream
        for result in read_results.results.get(file.path, ())
        for name in result.format.names_in_the_same_run(result)
    }
    unread = sorted(wanted and wanted.difference(file.path for file in inventory.inputs))
    return [
        Input(path, os.path.getsize(path))
        for path in unread
        if os.path.isfile(path) and not options.exclusions.cover(path)
    ]


def _formats_under(read_results: ReadResults, expected: Sequence[str]) -> dict[str, set[str]]:
    """The names of the formats found under each folder, by its real path."""
    directly: dict[str, set[str]] = defaultdict(set)
    for path, results in read_results.results.items():
        directly[paths.parent(path)].update(
            result.format.name
            for result in results
            if result.format.name in expected or result.format.tells_of_a_job(result)
        )
    under: dict[str, set[str]] = defaultdict(set)
    for folder, names in directly.items():
        for above in paths.lineage(os.path.realpath(folder)):
            under[above] |= names
    return under


def _explain_absences(
    inventory: Inventory, read_results: ReadResults, formats_under: dict[str, set[str]]
) -> list[Diagnosis]:
    findings = Collector(".")
    found = {root: formats_under[os.path.realpath(root)] for root in inventory.walked.intersection(inventory.roots)}
    for path in sorted(inventory.walked):
        names = set().union(*(found.get(above, ()) for above in paths.lineage(path)))
        for format in (format for format in FORMATS if format.name not in names):
            folder = unread.without_other_tools_files(path, inventory.folders[path], format.name, read_results.unread)
            format.explain_absence(path, folder, findings)
    return findings.diagnoses


def _nothing_recognised(
    inventory: Inventory, read_results: ReadResults, formats_under: dict[str, set[str]]
) -> Iterator[Problem]:
    for path, (what, advice, _) in read_results.unrecognised.items():
        if path in read_results.unread:
            yield Problem(path=path, message=f"it is {read_results.unread[path].description}")
        else:
            yield Problem(path=path, message=f"not a profile: it is {what}. {advice}".rstrip(" ."))
    troubled = {
        above for problem in inventory.problems + read_results.problems for above in paths.lineage(problem.path)
    }
    for root in dict.fromkeys(inventory.roots):
        is_unread = root not in inventory.walked and root not in read_results.results and root not in troubled
        if (
            is_unread
            and root not in read_results.unrecognised
            and any(map(os.path.isfile, paths.lineage(paths.parent(root))))
        ):
            yield Problem(path=root, message="the archive has no profile or folder with this name")
        if root in inventory.walked and root not in troubled and not formats_under[os.path.realpath(root)]:
            is_empty = not inventory.folders[root].files and not inventory.folders[root].folders
            kind = "archive" if root in read_results.archives else "folder"
            is_empty &= not any(each.finding.path == root for each in read_results.diagnoses)
            is_empty &= not any(paths.parent(each.finding.path) == root for each in inventory.findings.diagnoses)
            message = f"the {kind} is empty" if is_empty else "no profile was found in it"
            yield Problem(path=root, message=message + unread.held_instead(root, read_results.unread))
