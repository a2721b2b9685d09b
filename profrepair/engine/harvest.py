"""What is kept of files once they are read: small, and fit to send between processes."""

import os
from dataclasses import dataclass, field
from typing import NamedTuple

from profrepair.engine.foreign import Foreign
from profrepair.formats.base import FileResult
from profrepair.formats.collector import Diagnosis
from profrepair.results import Problem


class Stamp(NamedTuple):
    """Changes when a file is written to or replaced."""

    inode: int
    size: int
    modified_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


class Origin(NamedTuple):
    """Where a file's bytes came from."""

    stamp: Stamp | None = None
    """None for what is not a plain file on disk."""
    gzip_layers: int = 0
    archive: str | None = None
    """The file on disk that it was unpacked from. It cannot be repaired in place then."""


@dataclass
class Harvest:
    results: dict[str, list[FileResult]] = field(default_factory=dict)
    """By path: one for each format that a file holds."""
    origins: dict[str, Origin] = field(default_factory=dict)
    diagnoses: list[Diagnosis] = field(default_factory=list)
    """About files that belong to no profile."""
    unrecognised: dict[str, Foreign] = field(default_factory=dict)
    """What the named files that are no profiles are instead."""
    problems: list[Problem] = field(default_factory=list)

    def absorb(self, other: "Harvest") -> None:
        self.results.update(other.results)
        self.origins.update(other.origins)
        self.diagnoses += other.diagnoses
        self.unrecognised.update(other.unrecognised)
        self.problems += other.problems
