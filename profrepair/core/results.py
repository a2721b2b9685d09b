"""What `check`, `fix`, `accept` and `undo` return. The JSON report is `Report` or `FixReport`, field for field."""

from dataclasses import dataclass, field
from typing import Literal

from profrepair.core.findings import Finding, Safety


@dataclass(frozen=True, slots=True, kw_only=True)
class CheckedProfile:
    """A run or file that was recognised."""

    path: str
    format: str
    layout: str | None = None
    """The variety of the format, such as `merged` for TAU."""
    files: int = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Problem:
    """An input that could not be checked or repaired."""

    path: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Report:
    """What was checked, and what is wrong with it."""

    schema_version: Literal[1] = 1
    profiles: tuple[CheckedProfile, ...]
    findings: tuple[Finding, ...]
    problems: tuple[Problem, ...]
    exit_status: Literal[0, 1, 2]
    """0: nothing reaches the failing level. 1: something does. 2: there are problems."""
    ignored_errors: int = 0
    """How many errors are not among the findings, because their rules were ignored or not selected."""
    ignored_rules: tuple[str, ...] = ()
    """The rules of those errors."""

    @property
    def ok(self) -> bool:
        """Every input was checked, and no finding reaches the failing level."""
        return self.exit_status == 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Fixed:
    """A repair that was made, or with `diff` would be."""

    rule: str
    path: str
    profile: str
    safety: Safety
    description: str
    count: int = 1


@dataclass(frozen=True, kw_only=True)
class FixReport(Report):
    """What was repaired. `findings` holds what is left."""

    fixed: tuple[Fixed, ...]
    written: tuple[str, ...]
    """Files that were changed or made."""
    backups: tuple[str, ...]
    diff: str | None = None
    """The changes as a unified diff, where they were only previewed."""


@dataclass(frozen=True, kw_only=True)
class AcceptReport(Report):
    """What was accepted. `findings` holds what `check` reports from now on."""

    accepted: tuple[Finding, ...]
    """The errors that this call accepted, as they were before."""
    written: tuple[str, ...]
    """The records of the acceptance, one for each run."""


@dataclass
class UndoReport:
    """What `undo` did."""

    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    """Files that the fix had made."""
    discarded: list[str] = field(default_factory=list)
    earlier_fixes: int = 0
    """How many more there are to take back."""
    problems: list[Problem] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    """The records of `accept` that were removed."""

    @property
    def ok(self) -> bool:
        """Everything that was asked for was done."""
        return not self.problems
