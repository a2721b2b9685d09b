"""A job is one folder and the runs directly in it. Some rules need all of them at once."""

from collections import defaultdict
from dataclasses import dataclass

from profrepair.core import paths
from profrepair.engine.check.runs import CheckedRun, folder_of


@dataclass
class Job:
    folder: str
    runs: list[CheckedRun]
    """A rule may change a run's list of diagnoses, but not a diagnosis: those outlive the list."""


def jobs_of(checked_runs: list[CheckedRun]) -> list[Job]:
    """A run that is a folder belongs to two jobs: its own folder's, and that of the folder above."""
    members: dict[str, list[CheckedRun]] = defaultdict(list)
    for checked in checked_runs:
        for folder in dict.fromkeys([folder_of(checked.run), paths.parent(checked.run.key.path)]):
            members[folder].append(checked)
    return [Job(folder, runs) for folder, runs in members.items()]
