"""Holds the records of `accept` against the runs as they are now, and turns the errors that they cover into notes.

Nothing is hashed for a job without an error, unless a file that a record lists is gone.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError, cause_of
from profrepair.core.findings import Finding, Severity
from profrepair.core.text import listed
from profrepair.engine.check.explaining_logs import explaining_errors
from profrepair.engine.check.jobs import jobs_of
from profrepair.engine.check.runs import CheckedRun, folder_of
from profrepair.engine.config.options import Options
from profrepair.engine.config.rulebook import RULES
from profrepair.engine.input import stored_acceptances as stored
from profrepair.engine.input.read_results import ReadResults
from profrepair.engine.input.stored_acceptances import Acceptance, Loss
from profrepair.engine.system import disk
from profrepair.formats.api.common_rules import ACCEPTED_LOSS, DATA_LOST
from profrepair.formats.api.format import Run

_Value = TypeVar("_Value")


class ErrorKey(NamedTuple):
    rule: str
    path: str
    log_line: int | None = None

    @classmethod
    def of(cls, loss: Loss, run_folder: str) -> "ErrorKey":
        return cls(loss.rule, stored.place_of(loss.path, run_folder), loss.log_line)


def is_loss(finding: Finding) -> bool:
    """Does it say that data is gone, whether or not a repair has marked that?"""
    rule = RULES.get(finding.rule)
    means_a_loss = rule is DATA_LOST or bool(rule and rule.means_lost_data)
    return means_a_loss and finding.severity is Severity.ERROR


def name_of(run: Run) -> str:
    return " ".join(filter(None, [run.format.name, paths.relative(run.key.path, folder_of(run)), run.key.series]))


def names_in(run: Run) -> list[str]:
    """The paths of a run's files, from its folder."""
    folder = folder_of(run)
    return [file.path.removeprefix(paths.join(folder, "")) for file in run.files]


def digest_of_names(run: Run) -> str:
    return hashlib.sha256(os.fsencode("\0".join(sorted(names_in(run))))).hexdigest()


@dataclass
class Coverage:
    """What the records say of the errors in one report."""

    accepted: dict[ErrorKey, Acceptance] = field(default_factory=dict)
    outdated: dict[ErrorKey, Acceptance] = field(default_factory=dict)
    unusable: dict[str, list[str]] = field(default_factory=dict)
    """Why a record could not be read, by the path of each run that it may be about."""
    by_run: dict[int, dict[ErrorKey, Acceptance]] = field(default_factory=dict)
    """What each run's own records accept, by the run's `id`."""
    unaccepted_in: dict[ErrorKey, list[str]] = field(default_factory=dict)
    """For a log's message that was accepted with one run: the other runs whose damage it explains."""

    def is_accepted_for(self, run: Run, finding: Finding) -> bool:
        return _look_up(self.by_run.get(id(run), {}), finding) is not None

    def acceptance_of(self, finding: Finding) -> Acceptance | None:
        return _look_up(self.accepted, finding)

    def applied_to(self, finding: Finding, options: Options) -> Finding:
        if finding.severity is not Severity.ERROR or not (self.by_run or self.unusable):
            return finding
        if acceptance := self.acceptance_of(finding):
            if options.viewer and finding.fix:
                remark = f"the loss was accepted, but {options.viewer} needs the repair"
                return replace(finding, details=(*finding.details, remark))
            message = f"{finding.message} ({finding.rule}); accepted on {acceptance.date}: {acceptance.reason}"
            return replace(finding, rule=ACCEPTED_LOSS.name, severity=Severity.NOTE, message=message, remedy="")
        remarks = list(self.unusable.get(finding.profile, ())) if is_loss(finding) else []
        if others := _look_up(self.unaccepted_in, finding):
            remarks.append(f"this message was accepted for another profile, but not for {listed(others, 4)}")
        elif old := _look_up(self.outdated, finding):
            remarks.append(f"the files have changed since a loss was accepted on {old.date} ({old.reason})")
            if old.modified_ns:
                remarks.append("that run held no values, so its record holds only for files with the same times")
        return replace(finding, details=(*finding.details, *remarks))


def _is_at_least_half(same: Collection[bool]) -> bool:
    return any(same) and 2 * sum(same) >= len(same)


def _as_copied(modified_ns: int) -> tuple[int, int]:
    """tar and `scp -p` keep only whole seconds."""
    return modified_ns, modified_ns - modified_ns % 10**9


def _look_up(acceptances: dict[ErrorKey, _Value], finding: Finding) -> _Value | None:
    path = os.path.normpath(finding.path)
    in_a_log = acceptances.get(ErrorKey(finding.rule, path, finding.line))
    return in_a_log or acceptances.get(ErrorKey(finding.rule, path))


class Acceptances:
    """The records beside the runs that were read. Each record is read once, and each file is hashed once."""

    def __init__(self, read_results: ReadResults, options: Options) -> None:
        self._read_results = read_results
        self._options = options
        self._digests: dict[str, str | None] = {}
        self._records: dict[str, dict[str, list[Acceptance]]] = {}
        self._unusable: dict[str, list[str]] = defaultdict(list)
        self._not_on_disk: dict[str, list[str]] = defaultdict(list)
        for path in read_results.acceptance_records:
            self._not_on_disk[stored.run_folder_of(path)].append(path)

    def coverage(self, checked_runs: list[CheckedRun]) -> Coverage:
        coverage = Coverage()
        for run in self._runs_with_errors(checked_runs):
            folder = folder_of(run)
            for acceptance, holding in self.of_run(run):
                coverage.outdated.update((ErrorKey.of(loss, folder), acceptance) for loss in acceptance.losses)
                coverage.by_run.setdefault(id(run), {}).update(
                    (ErrorKey.of(loss, folder), acceptance)
                    for loss in holding
                    if loss.expected_ranks in (None, self._options.expect_ranks)
                )
                for loss in holding:
                    coverage.outdated.pop(ErrorKey.of(loss, folder), None)
            coverage.accepted.update(coverage.by_run.get(id(run), {}))
            if self._unusable[folder]:
                coverage.unusable[run.key.path] = self._unusable[folder]
        for checked, finding in explaining_errors(checked_runs) if coverage.accepted else ():
            key = ErrorKey(finding.rule, os.path.normpath(finding.path), finding.line)
            if key in coverage.accepted and not coverage.is_accepted_for(checked.run, finding):
                coverage.unaccepted_in.setdefault(key, []).append(checked.run.key.path)
        for key in coverage.unaccepted_in:
            del coverage.accepted[key]
        return coverage

    def latest_of(self, run: Run) -> Acceptance | None:
        """The last record of this very run, however many of its files are gone. None once a new job has run there."""
        records = self._records_in(folder_of(run)).get(name_of(run), ())
        names = set(names_in(run)) if records else set()
        own = [each for each in records if self._is_what_is_left(each, names, folder_of(run))]
        # A repair that moves or renames files adds a record with the same id and the new names.
        return max(own, key=lambda each: (each.id, -len(set(each.files) - names)), default=None)

    def may_have_lost_files(self, run: Run) -> bool:
        records = self._records_in(folder_of(run)).get(name_of(run), ())
        names = set(names_in(run)) if records else set()
        return any(not names.issuperset(each.files) for each in records)

    def of_run(self, run: Run) -> Iterator[tuple[Acceptance, list[Loss]]]:
        """Each record of the run, the oldest first, with those of its losses that are still the same."""
        folder = folder_of(run)
        for acceptance in self._records_in(folder).get(name_of(run), ()):
            is_same_run = self._is_same_run(acceptance, folder)
            has_same_files = digest_of_names(run) == acceptance.file_names_sha256
            yield (
                acceptance,
                [
                    loss
                    for loss in acceptance.losses
                    if (loss.identifies_run or is_same_run)
                    and (has_same_files or (loss.sha256 and not loss.log_line))
                    and (not loss.sha256 or self.digest_of(stored.place_of(loss.path, folder)) == loss.sha256)
                ],
            )

    def digest_of(self, path: str) -> str | None:
        """None for a file that is not there, or cannot be read."""
        path = os.path.normpath(path)
        if path in self._read_results.digests:
            return self._read_results.digests[path]
        if path not in self._digests:
            # A record may name any path, and a device or a pipe would never end.
            is_readable = os.path.isfile(path) and os.access(path, os.R_OK)
            self._digests[path] = disk.digest_of(path) if is_readable else None
        return self._digests[path]

    def _runs_with_errors(self, checked_runs: list[CheckedRun]) -> list[Run]:
        """A run without an error of its own may have lost its last ranks, which only its log or the user can tell."""
        if self._options.expect_ranks:
            return [checked.run for checked in checked_runs]
        failed = {
            id(checked): checked.run
            for checked in checked_runs
            if any(each.finding.severity is Severity.ERROR for each in checked.diagnoses)
        }
        if any(not run.format.is_profile for run in failed.values()):
            for job in jobs_of(checked_runs):
                if any(id(each) in failed and not each.run.format.is_profile for each in job.runs):
                    failed.update((id(each), each.run) for each in job.runs if each.run.format.is_profile)
        return list(failed.values())

    def _is_same_run(self, acceptance: Acceptance, folder: str) -> bool:
        """A new job replaces every file. New damage to this run changes only some, and is reported for those."""
        return _is_at_least_half(self._sameness(acceptance, folder).values())

    def _is_what_is_left(self, acceptance: Acceptance, names: set[str], folder: str) -> bool:
        """Only the files that are still there can tell the rest of that run from a later, smaller one."""
        if same := [is_same for name, is_same in self._sameness(acceptance, folder).items() if name in names]:
            return _is_at_least_half(same)
        return names.issubset(acceptance.files) and all(
            self.digest_of(stored.place_of(loss.path, folder)) == loss.sha256
            for loss in acceptance.losses
            if loss.sha256 and loss.path in names
        )

    def _sameness(self, acceptance: Acceptance, folder: str) -> dict[str, bool]:
        """For each of the files that identify the run: is it unchanged?"""
        same = {name: self.digest_of(stored.place_of(name, folder)) == sha for name, sha in acceptance.samples.items()}
        for name, modified_ns in acceptance.modified_ns.items():
            path = stored.place_of(name, folder)
            same[name] = os.path.isfile(path) and os.stat(path).st_mtime_ns in _as_copied(modified_ns)
        return same

    def _records_in(self, folder: str) -> dict[str, list[Acceptance]]:
        if folder not in self._records:
            by_run = self._records[folder] = defaultdict(list)
            try:
                found = sorted({*stored.records_on_disk(folder), *self._not_on_disk[folder]})
            except OSError as error:
                self._note_unusable(paths.join(folder, stored.ACCEPTED_FOLDER), folder, cause_of(error))
                found = []
            for path in found:
                if acceptance := self._read(path, folder):
                    by_run[acceptance.run].append(acceptance)
        return self._records[folder]

    def _read(self, path: str, folder: str) -> Acceptance | None:
        held = self._read_results.acceptance_records
        try:
            return stored.decode(held[path] if path in held else Path(path).read_bytes())
        except (OSError, ProfrepairError) as error:
            self._note_unusable(path, folder, cause_of(error) if isinstance(error, OSError) else str(error))
            return None

    def _note_unusable(self, path: str, folder: str, cause: str) -> None:
        self._unusable[folder].append(f"the record of accepted losses {path} was not used: {cause}")
