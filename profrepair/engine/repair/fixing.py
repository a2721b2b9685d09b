"""`fix`: plan the repair of each run, then preview it, write it elsewhere or make it in place."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError, cause_of
from profrepair.core.findings import Finding
from profrepair.core.results import FixReport, Problem, Report
from profrepair.engine.check import runs
from profrepair.engine.check.acceptances import Acceptances
from profrepair.engine.check.checking import ScannedInputs, scan_inputs
from profrepair.engine.check.runs import CheckedRun
from profrepair.engine.config.options import FixOptions, Options
from profrepair.engine.input.discovery import Input
from profrepair.engine.input.read_results import Origin, Stamp
from profrepair.engine.input.reader import InputReader
from profrepair.engine.input.sources import Sources
from profrepair.engine.repair import backups
from profrepair.engine.repair.carried_acceptances import carry_over
from profrepair.engine.repair.diffs import diff_of
from profrepair.engine.repair.in_place import InPlaceWriter
from profrepair.engine.repair.output import OutputFolder
from profrepair.engine.repair.planning import Plan
from profrepair.formats.api.format import Folder


def fix(named_paths: Iterable[str], options: Options, fix_options: FixOptions) -> FixReport:
    if "" in (fix_options.output, fix_options.backup_folder):
        # It is what a shell makes of a variable that was never set.
        raise ProfrepairError("the name of the folder for the output or the backups is empty")
    for folder in filter(None, [fix_options.output, fix_options.backup_folder]):
        if os.path.exists(folder) and not os.path.isdir(folder):
            raise ProfrepairError(f"nothing was changed, because {folder} is a file, not a folder")
    own_folders = filter(None, [fix_options.output, fix_options.backup_folder])
    with _spool_folder(options, fix_options) as spool_folder:
        reader = InputReader(options.viewer, repairing=True, sources=Sources(options.source))
        if fix_options.output is not None:
            reader = replace(reader, spool_folder=spool_folder)
        scan = scan_inputs(named_paths, options, reader, leave_out=[*own_folders, spool_folder])
        return _Fix(scan, fix_options, spool_folder).run()


def _spool_folder(options: Options, fix_options: FixOptions) -> "tempfile.TemporaryDirectory[str]":
    if options.executor is None or fix_options.output is None:
        return tempfile.TemporaryDirectory(prefix="profrepair-")
    # Each node has a temporary folder of its own, but all of them see the output.
    os.makedirs(fix_options.output, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=".profrepair-", dir=os.path.abspath(fix_options.output))


def _moved(finding: Finding, output: OutputFolder) -> Finding:
    path, profile = output.place_of(finding.path), output.place_of(finding.profile)
    needs_output = finding.needs_output and finding.archive is None
    return replace(finding, path=path, profile=profile, archive=None, needs_output=needs_output)


@dataclass
class _Fix:
    """One call of `fix`, over all its runs."""

    scan: ScannedInputs
    options: FixOptions
    spool_folder: str
    plans: list[Plan] = field(default_factory=list)
    """Those that were carried out."""
    written: list[str] = field(default_factory=list)
    backups: list[str] = field(default_factory=list)

    def run(self) -> FixReport:
        checked_runs = self.scan.checked_runs()
        diff = None
        if self.options.output is not None and not self.options.diff:
            report = self._into_output(checked_runs, OutputFolder(self.options.output, self.scan))
        else:
            if self.options.diff:
                diff = self._previewed(checked_runs)
            else:
                self._in_place(checked_runs)
            report = self.scan.report(self.scan.checked_runs() if self.plans else checked_runs)
        fixed = tuple(fixed for plan in self.plans for fixed in plan.fixed)
        if diff is not None and fixed and report.exit_status == 0:
            report = replace(report, exit_status=1)
        return FixReport(
            **vars(report), fixed=fixed, written=tuple(self.written), backups=tuple(self.backups), diff=diff
        )

    @cached_property
    def _acceptances(self) -> Acceptances:
        return Acceptances(self.scan.read_results, self.scan.options)

    def _previewed(self, checked_runs: list[CheckedRun]) -> str:
        for plan in filter(None, map(self._planned, checked_runs)):
            self._adopt(plan)
        return "".join(map(diff_of, self.plans))

    def _in_place(self, checked_runs: list[CheckedRun]) -> None:
        faulty = [checked for checked in checked_runs if any(each.repairs for each in checked.diagnoses)]
        folders = [runs.folder_of(checked.run) for checked in faulty]
        fix_id = backups.new_fix_id(filter(None, [self.options.backup_folder]), folders)
        writer = InPlaceWriter(fix_id, self.options.backup_folder, self.scan.read_results.origins)
        rewritten: set[str] = set()
        for checked in faulty:
            plan = self._planned(self._refreshed(checked, rewritten))
            if plan is None or not plan.fixed:
                continue
            try:
                written, backup = writer.carry_out(plan)
            except OSError as error:
                self._complain(plan.run.key.path, f"{cause_of(error)}. Each file is whole: run fix again, or undo")
            except ProfrepairError as error:
                self._complain(plan.run.key.path, str(error))
            else:
                self._adopt(plan)
                self.written += written
                self.backups.append(backup)
                rewritten.update(map(os.path.realpath, written))

    def _into_output(self, checked_runs: list[CheckedRun], output: OutputFolder) -> Report:
        before = self.scan.report(checked_runs)
        for plan in filter(None, map(self._planned, checked_runs)):
            self._adopt(plan)
        try:
            self.written = output.write(self.plans, self.options.link_unchanged)
        except (OSError, ProfrepairError) as error:
            self.plans = []
            cause = f"it could not be written: {cause_of(error)}" if isinstance(error, OSError) else str(error)
            problem = Problem(path=output.folder, message=cause)
            return replace(before, problems=(*before.problems, problem), exit_status=2)
        self._forget_what_was_not_copied()
        report = self.scan.report(self.scan.checked_runs())
        # What is left is now in the output, but for files that are no profiles and were not copied.
        places = {profile.path: output.place_of(profile.path) for profile in report.profiles}
        return replace(
            report,
            profiles=tuple(replace(profile, path=places[profile.path]) for profile in report.profiles),
            findings=tuple(_moved(each, output) if each.profile in places else each for each in report.findings),
        )

    def _forget_what_was_not_copied(self) -> None:
        inventory, results = self.scan.inventory, self.scan.read_results.results
        for folder in inventory.walked:
            listing = inventory.folders[folder]
            copied = {name for name in listing.files if results.get(paths.join(folder, name))}
            inventory.folders[folder] = Folder(copied, listing.folders)

    def _planned(self, checked: CheckedRun) -> Plan | None:
        origins = [self.scan.read_results.origins[file.path] for file in checked.run.files]
        if self.options.output is None and any(origin.archive or origin.stamp is None for origin in origins):
            return None
        try:
            plan = Plan(checked, self.scan, self.options, self.spool_folder)
            plan.work_out()
            carry_over(plan, checked, self._acceptances, self.scan)
        except (OSError, ProfrepairError) as error:
            self._complain(checked.run.key.path, cause_of(error) if isinstance(error, OSError) else str(error))
            return None
        return plan

    def _refreshed(self, checked: CheckedRun, rewritten: set[str]) -> CheckedRun:
        """Read again the files that this fix has repaired already, through a link."""
        stale = [file.path for file in checked.run.files if rewritten and os.path.realpath(file.path) in rewritten]
        if not stale:
            return checked
        read_results = self.scan.reader.read_files(Input(path, 0) for path in stale)
        self.scan.read_results.merge(read_results)
        files = [read_results.results.get(file.path, [file])[0] for file in checked.run.files]
        return runs.check_run(replace(checked.run, files=files), self.scan.reader)

    def _adopt(self, plan: Plan) -> None:
        """Make the scan show the run as repaired, so that the report says what is left."""
        read_results = self.scan.read_results
        for file in plan.run.files:
            read_results.results[file.path] = [
                result for result in read_results.results[file.path] if result is not file
            ]
        for path, planned in plan.files.items():
            if planned.embedded is not None and self.options.output is None:
                # A repair may have removed a line of a job log, such as Slurm's message in a CUDA log.
                known = {result.format.name for result in read_results.results.get(path, ())}
                read_results.results[path] = [each for each in planned.embedded if each.format.name in known]
            if planned.result:
                read_results.results.setdefault(path, []).append(planned.result)
                read_results.origins.setdefault(path, Origin(Stamp()))
        read_results.acceptance_records.update(plan.acceptance_records)
        read_results.digests.update(plan.digests)
        self.scan.inventory.folders.update(plan.listings)
        if plan.run.is_whole and any(planned.was is None for planned in plan.files.values()):
            self.scan.inventory.walked.update(plan.listings)
        self.plans.append(plan)

    def _complain(self, path: str, message: str) -> None:
        self.scan.read_results.problems.append(Problem(path=path, message=message))
