"""What is kept of files once they are read: small, and fit to send between processes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from profrepair.core import paths
from profrepair.core.pickling import pickled_as_tuple
from profrepair.core.results import Problem
from profrepair.engine.input.foreign import Foreign
from profrepair.engine.input.foreign_profiles import ForeignProfile
from profrepair.formats.api.collector import Diagnosis
from profrepair.formats.api.format import FileResult, Folder


class Stamp(int):
    """A file's time, inode and size. They change when it is written to or replaced.

    As one number they take a third of the memory, and a run can have a million files.
    """

    __slots__ = ()

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        return cls(status.st_mtime_ns << 128 | status.st_ino << 64 | status.st_size)

    @property
    def size(self) -> int:
        return self % (1 << 64)

    @property
    def modified_ns(self) -> int:
        return self >> 128

    def __bool__(self) -> bool:
        return True

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Stamp, (int(self),)


@pickled_as_tuple
class Origin(NamedTuple):
    """Where a file's bytes came from."""

    stamp: Stamp | None = None
    """None for what is not a plain file on disk."""
    gzip_layers: int = 0
    """Those that are part of its format."""
    archive: str | None = None
    """The file on disk that it was unpacked from. It cannot be repaired in place then."""
    wrappers: int = 0
    """Layers of compression around it that are no part of its format."""
    copy: str | None = None
    """A temporary copy, where it is not on disk and is to be read again."""
    is_after_loss: bool = False
    """It is the last that could be read before damage to its archive."""


@dataclass
class ReadResults:
    """What the readers found in some inputs."""

    results: dict[str, list[FileResult]] = field(default_factory=dict)
    """By path: one for each format that a file holds."""
    origins: dict[str, Origin] = field(default_factory=dict)
    diagnoses: list[Diagnosis] = field(default_factory=list)
    """About files that belong to no profile."""
    unrecognised: dict[str, Foreign] = field(default_factory=dict)
    """What the named files that are no profiles are instead."""
    problems: list[Problem] = field(default_factory=list)
    folders: dict[str, Folder] = field(default_factory=dict)
    """The listings of archives, and of the folders in them."""
    archives: set[str] = field(default_factory=set)
    sources: dict[str, bytes] = field(default_factory=dict)
    """The source files in archives that profiles there refer to."""
    unread: dict[str, ForeignProfile] = field(default_factory=dict)
    """The profiles in formats that profrepair does not read."""
    acceptance_records: dict[str, bytes] = field(default_factory=dict)
    """The records of `accept` that are not on disk, such as those in archives, by path."""
    digests: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of the files that those records name."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def archive_of(self, path: str) -> str | None:
        """The file on disk that a file or a folder is packed in."""
        if path in self.origins:
            return self.origins[path].archive
        holders = [above for above in paths.lineage(path) if above in self.archives] if self.archives else []
        return holders[-1] if holders else None

    @classmethod
    def merged(cls, parts: Iterable["ReadResults"]) -> "ReadResults":
        total = cls()
        for part in parts:
            total.merge(part)
        return total

    def merge(self, other: "ReadResults") -> None:
        self.results.update(other.results)
        self.origins.update(other.origins)
        self.diagnoses += other.diagnoses
        self.unrecognised.update(other.unrecognised)
        self.problems += other.problems
        self.folders.update(other.folders)
        self.archives |= other.archives
        self.sources.update(other.sources)
        self.unread.update(other.unread)
        self.acceptance_records.update(other.acceptance_records)
        self.digests.update(other.digests)
