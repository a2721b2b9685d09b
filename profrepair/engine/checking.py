"""`check`: read every input, apply the rules, and make the report."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from profrepair import paths
from profrepair.engine import expectations, explaining, runs, workers
from profrepair.engine.discovery import Input, Inventory, discover
from profrepair.engine.harvest import Harvest
from profrepair.engine.intake import Intake
from profrepair.engine.jobs import jobs_of
from profrepair.engine.kernel_times import compare_kernels
from profrepair.engine.options import Options
from profrepair.engine.runs import CheckedRun
from profrepair.engine.sources import Sources
from profrepair.findings import Finding
from profrepair.formats.collector import Collector, Diagnosis
from profrepair.formats.registry import FORMATS
from profrepair.results import CheckedProfile, Problem, Report


@dataclass
class Survey:
    """All that is known of the inputs."""

    inventory: Inventory
    harvest: Harvest
    intake: Intake
    options: Options

    def checked_runs(self) -> list[CheckedRun]:
        results = (result for results in self.harvest.results.values() for result in results)
        found = runs.gather(results, self.inventory.folders, self.inventory.walked, self.intake)
        checked_runs = [runs.check_run(run, self.intake) for run in found]
        for job in jobs_of(checked_runs):
            compare_kernels(job)
        explaining.explain(checked_runs, self.harvest.origins, self.inventory.walked)
        return checked_runs

    def findings_of(self, checked: CheckedRun) -> list[Finding]:
        embedded = {file.path for file in checked.run.files if file.is_embedded}
        return [
            self._finished(diagnosis, checked.run.key.path, diagnosis.finding.path in embedded)
            for diagnosis in checked.diagnoses
            if self.options.wants(diagnosis.finding)
        ]

    def report(self, checked_runs: list[CheckedRun], needs_profile: bool = True) -> Report:
        loose = [*self.harvest.diagnoses, *self.inventory.findings.diagnoses]
        loose += expectations.unmet(checked_runs, self.inventory, self.options)
        findings = [finding for checked in checked_runs for finding in self.findings_of(checked)]
        findings += [self._finished(each, each.finding.path) for each in loose if self.options.wants(each.finding)]
        findings.sort(key=lambda finding: paths.natural_order(finding.profile))
        problems = [*self.inventory.problems, *self.harvest.problems]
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
        )

    def _without_profile(self, checked_runs: list[CheckedRun], failed: list[str]) -> list[Problem]:
        """A log, a report or PTX may say why a folder has no profile, but never passes for one."""
        found = [
            checked.run.files[0].path
            for checked in checked_runs
            if checked.run.format.is_profile or checked.run.format.name in self.options.expect_formats
        ]
        folders = {*map(paths.parent, (*found, *failed)), *self.inventory.walked.intersection(failed)}
        settled = {above for folder in folders for above in paths.lineage(os.path.realpath(folder))}
        return [
            Problem(path=root, message="no profile was found in it, only related files")
            for root in dict.fromkeys(self.inventory.roots)
            if root in self.inventory.walked and root not in failed and os.path.realpath(root) not in settled
        ]

    def _finished(self, diagnosis: Diagnosis, profile: str, is_embedded: bool = False) -> Finding:
        finding = diagnosis.finding
        origin = self.harvest.origins.get(finding.path)
        archive = self.harvest.archive_of(finding.path)
        is_uneditable = is_embedded or archive is not None or (origin is not None and origin.stamp is None)
        return replace(
            finding,
            count=diagnosis.count,
            profile=profile,
            archive=archive,
            needs_output=finding.fix is not None and (finding.needs_output or is_uneditable),
        )


def check(named_paths: Iterable[str], options: Options) -> Report:
    survey = take_survey(named_paths, options, Intake(options.viewer, sources=Sources(options.source_folders)))
    return survey.report(survey.checked_runs())


def take_survey(
    named_paths: Iterable[str],
    options: Options,
    intake: Intake,
    leave_out: Iterable[str] = (),
    read: Callable[[Intake, Sequence[Input]], Harvest] | None = None,
) -> Survey:
    inventory = discover(named_paths, [*leave_out, *options.own_files], options.exclusions)
    intake = replace(intake, exclusions=options.exclusions)
    if read:
        harvest = read(intake, inventory.inputs)
    else:
        harvest = workers.read_all(intake.read_files, inventory.inputs, options, lambda file: file.is_stream)
    inventory.folders.update(harvest.folders)
    inventory.walked.update(harvest.folders)
    intake.sources.unpacked.update(harvest.sources)
    formats_under = _formats_under(harvest, options.expect_formats)
    harvest.diagnoses += _explain_absences(inventory, formats_under)
    harvest.problems += list(_nothing_recognised(inventory, harvest, formats_under))
    return Survey(inventory, harvest, intake, options)


def _formats_under(harvest: Harvest, expected: Sequence[str]) -> dict[str, set[str]]:
    """The names of the formats found under each folder, by its real path."""
    directly: dict[str, set[str]] = defaultdict(set)
    for path, results in harvest.results.items():
        directly[paths.parent(path)].update(
            result.format.name
            for result in results
            if result.format.name in expected or not explaining.explains_nothing(result)
        )
    under: dict[str, set[str]] = defaultdict(set)
    for folder, names in directly.items():
        for above in paths.lineage(os.path.realpath(folder)):
            under[above] |= names
    return under


def _explain_absences(inventory: Inventory, formats_under: dict[str, set[str]]) -> list[Diagnosis]:
    findings = Collector(".")
    found = {root: formats_under[os.path.realpath(root)] for root in inventory.walked.intersection(inventory.roots)}
    for path in sorted(inventory.walked):
        names = set().union(*(found.get(above, ()) for above in paths.lineage(path)))
        for format in (format for format in FORMATS if format.name not in names):
            format.explain_absence(path, inventory.folders[path], findings)
    return findings.diagnoses


def _nothing_recognised(
    inventory: Inventory, harvest: Harvest, formats_under: dict[str, set[str]]
) -> Iterator[Problem]:
    for path, (what, advice, _) in harvest.unrecognised.items():
        yield Problem(path=path, message=f"not a profile: it is {what}. {advice}".rstrip(" ."))
    troubled = {above for problem in inventory.problems + harvest.problems for above in paths.lineage(problem.path)}
    for root in dict.fromkeys(inventory.roots):
        is_unread = root not in inventory.walked and root not in harvest.results and root not in troubled
        if (
            is_unread
            and root not in harvest.unrecognised
            and any(map(os.path.isfile, paths.lineage(paths.parent(root))))
        ):
            yield Problem(path=root, message="no archive holds a profile or a folder of this name")
        if root in inventory.walked and root not in troubled and not formats_under[os.path.realpath(root)]:
            is_empty = not inventory.folders[root].files and not inventory.folders[root].folders
            kind = "archive" if root in harvest.archives else "folder"
            is_empty &= not any(each.finding.path == root for each in harvest.diagnoses)
            is_empty &= not any(paths.parent(each.finding.path) == root for each in inventory.findings.diagnoses)
            yield Problem(path=root, message=f"the {kind} is empty" if is_empty else "no profile was found in it")
