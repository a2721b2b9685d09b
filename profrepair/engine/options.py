"""What the user asked for."""

import os
from collections.abc import Callable
from dataclasses import dataclass

from profrepair.engine.rulebook import rule_named
from profrepair.errors import ProfrepairError
from profrepair.findings import Finding, Severity, Viewer

Progress = Callable[[int, int], None]
"""Told how many files are done, and how many there are."""


@dataclass(frozen=True, kw_only=True)
class Options:
    select: frozenset[str] = frozenset()
    """Empty for all rules."""
    ignore: frozenset[str] = frozenset()
    fail_on: Severity = Severity.ERROR
    viewer: Viewer | None = None
    source_folders: tuple[str, ...] = ()
    jobs: int | None = 1
    """None lets the size of the input decide."""
    progress: Progress | None = None

    def __post_init__(self) -> None:
        for name in sorted(self.select | self.ignore):
            rule_named(name)
        for folder in self.source_folders:
            if not os.path.isdir(folder):
                raise ProfrepairError(f"{folder}: there is no such folder of source code")
        if self.jobs is not None and self.jobs < 1:
            raise ProfrepairError("the number of jobs must be at least 1")

    def wants(self, finding: Finding) -> bool:
        """A finding that is not wanted is neither reported nor repaired."""
        return finding.rule not in self.ignore and (not self.select or finding.rule in self.select)


@dataclass(frozen=True, kw_only=True)
class FixOptions:
    unsafe: bool = False
    diff: bool = False
    output: str | None = None
    backup_folder: str | None = None
    link_unchanged: bool = False
    """Put links into `output` for the files that need no repair, not copies."""
