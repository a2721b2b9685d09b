"""A repair changes the bytes that an acceptance is tied to. This ties it to the new ones, for the same losses only."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from profrepair.core import paths
from profrepair.core.findings import Finding
from profrepair.core.repairs import Create
from profrepair.engine.check.acceptances import Acceptances, ErrorKey, is_loss, name_of, names_in
from profrepair.engine.check.checking import ScannedInputs
from profrepair.engine.check.runs import CheckedRun, folder_of
from profrepair.engine.input import stored_acceptances as stored
from profrepair.engine.input.stored_acceptances import Loss
from profrepair.engine.repair.accepting import loss_of, tied_to
from profrepair.engine.repair.planning import Plan
from profrepair.engine.system import disk
from profrepair.formats.api.common_rules import DATA_LOST


def carry_over(plan: Plan, before: CheckedRun, acceptances: Acceptances, scan: ScannedInputs) -> None:
    """Give the plan the records that the repaired run needs, and the hashes that they state."""

    def digest_of(path: str) -> str | None:
        path = planned_paths.get(os.path.normpath(path), path)
        file = plan.files[path]
        digest = hashlib.sha256()
        for piece in file.patched.stored() if file.patched else ():
            digest.update(piece)
        found = digest.hexdigest() if file.patched else disk.digest_of(plan.stored_at(file.was or path))
        plan.digests[os.path.normpath(path)] = found or ""
        return found

    # Its list of files must follow the repair, even where none of its losses is left.
    latest = acceptances.latest_of(before.run)
    holding = [(each, losses) for each, losses in acceptances.of_run(before.run) if losses or each is latest]
    repaired = set(names_in(before.run)) if holding else set()
    planned_paths = {os.path.normpath(path): path for path in plan.files} if holding else {}
    # The old records must be held against the new bytes, even where those are only previewed or go elsewhere.
    for acceptance, _ in holding:
        named = (stored.place_of(name, folder_of(before.run)) for name in acceptance.hashed_files())
        for path in planned_paths.keys() & named:
            digest_of(path)
    for after in plan.checked_runs() if holding else ():
        for acceptance, losses in holding:
            carried = list(dict.fromkeys(_losses_after(plan, before, after, losses)))
            if carried or (acceptance is latest and name_of(after.run) == acceptance.run):
                others = [name for name in acceptance.files if name not in repaired]
                untied = replace(acceptance, losses=carried, files=others)
                tied = tied_to(after, untied, digest_of, scan.read_results.origins)
                # Only the times of its files identify a run with no values, and new files have new times.
                if not tied.modified_ns or not any(file.patched for file in plan.files.values()):
                    path, content = stored.encode(tied, folder_of(after.run))
                    plan.acceptance_records[path] = content


@dataclass
class _Accepted:
    """The accepted losses, as they can appear after a repair."""

    findings: set[tuple[str, str, str]] = field(default_factory=set)
    """The rule, the old path and the message of each, and of the mark that its repair leaves."""
    placeholders: set[str] = field(default_factory=set)
    """The files that a repair puts in the place of missing ones."""

    def covers(self, finding: Finding, was: str | None) -> bool:
        if was is not None:
            return (finding.rule, was, finding.message) in self.findings
        if finding.path in self.placeholders:
            return True
        # A file that is unpacked or converted is new, and has the marks of the old one.
        return any((rule, message) == (finding.rule, finding.message) for rule, _, message in self.findings)


def _losses_after(plan: Plan, before: CheckedRun, after: CheckedRun, losses: list[Loss]) -> Iterator[Loss]:
    folder = folder_of(before.run)
    keys = {ErrorKey.of(loss, folder) for loss in losses}
    accepted = _Accepted()
    for diagnosis in before.diagnoses:
        old = diagnosis.finding
        if ErrorKey(old.rule, os.path.normpath(old.path)) in keys:
            accepted.findings.add((old.rule, old.path, old.message))
            for repair in diagnosis.repairs:
                accepted.findings.update((DATA_LOST.name, old.path, mark.text) for mark in repair.marks)
                accepted.placeholders.update(each.path for each in repair.operations if isinstance(each, Create))
    found = [each.finding for each in after.diagnoses if is_loss(each.finding)]
    # A record covers all that one rule finds in one file, so one new mark there keeps the whole file out.
    new = {
        (each.rule, each.path)
        for each in found
        if not accepted.covers(each, plan.files[each.path].was if each.path in plan.files else each.path)
    }
    yield from (loss_of(each, after.run) for each in found if (each.rule, each.path) not in new)
    for loss in losses:
        is_about_lost_files = loss.rule == DATA_LOST.name and not loss.sha256
        if loss.log_line or loss.expected_ranks or is_about_lost_files:
            yield replace(loss, path=paths.relative(stored.place_of(loss.path, folder), folder_of(after.run)))
