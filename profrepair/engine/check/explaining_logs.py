"""Finds the errors in a job's logs that are the cause of what a run lacks. `accept` takes them with the loss."""

import os
from collections.abc import Iterator

from profrepair.core.findings import Finding, Severity
from profrepair.engine.check.jobs import jobs_of
from profrepair.engine.check.runs import CheckedRun
from profrepair.engine.config.rulebook import RULES

_LOSSES_THAT_A_LOG_EXPLAINS = frozenset({"cut", "missing"})


def explaining_errors(checked_runs: list[CheckedRun]) -> Iterator[tuple[CheckedRun, Finding]]:
    """Each profile, with each such error."""
    for job in jobs_of(checked_runs):
        logs = [each for each in job.runs if each.diagnoses and each.run.format.causes(each.run.files[0])]
        for checked in (each for each in job.runs if logs and each.run.format.is_profile):
            yield from ((checked, finding) for finding in _explaining(checked, logs))


def _explaining(checked: CheckedRun, logs: list[CheckedRun]) -> Iterator[Finding]:
    run = checked.run
    symptoms = (
        RULES[each.finding.rule].symptom for each in checked.diagnoses if each.finding.severity is not Severity.NOTE
    )
    damage = {symptom.damage for symptom in symptoms if symptom} & _LOSSES_THAT_A_LOG_EXPLAINS
    ranks = {run.format.rank_of(file.name) for file in run.files} - {None} if run.is_whole else set()
    for log in logs:
        # A report that stands in one job's output has nothing to do with the log of another.
        if run.files[0].is_embedded and os.path.splitext(run.key.path)[0] != os.path.splitext(log.run.key.path)[0]:
            continue
        causes = log.run.format.causes(log.run.files[0])
        for finding in (each.finding for each in log.diagnoses if each.finding.severity is Severity.ERROR):
            for cause in (cause for cause in causes if finding.line in cause.lines):
                if not damage.isdisjoint(cause.explains) or (ranks and not cause.ranks <= ranks):
                    yield finding
