"""A job is one folder and the runs directly in it. Some rules need all of them at once."""

from collections import defaultdict
from dataclasses import dataclass

from profrepair.engine.check.runs import CheckedRun, job_folders


@dataclass
class Job:
    folder: str
    runs: list[CheckedRun]
    """A rule may change a run's list of diagnoses, but not a diagnosis: those outlive the list."""


def jobs_of(checked_runs: list[CheckedRun]) -> list[Job]:
    members: dict[str, list[CheckedRun]] = defaultdict(list)
    for checked in checked_runs:
        for folder in job_folders(checked.run):
            members[folder].append(checked)
    return [Job(folder, runs) for folder, runs in members.items()]
