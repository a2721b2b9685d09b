"""What `check` and `fix` return. The JSON report is these classes, field for field."""

from dataclasses import dataclass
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
    """A part of the job that could not be done."""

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
