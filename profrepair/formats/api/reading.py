"""What passes between the engine and a format's reader."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import BinaryIO, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from profrepair.core.findings import Viewer
from profrepair.core.repairs import Edit, Mark
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.collector import Collector

HEAD_BYTES = 64 * 1024
LONG_HEAD_BYTES = 16 * 1024 * 1024

PlaceMarks = Callable[[Sequence[Mark]], Sequence[Edit]]
_Summary = TypeVar("_Summary")


@dataclass
class Packing:
    """The gzip wrapping that the engine took off a file."""

    layers: int = 0
    damage: Literal["cut", "checksum", "corrupt"] | None = None
    """Known once the stream has been read to its end, which damage brings early."""


@dataclass
class Source:
    """A file or an archive's member, to be read once from its start."""

    name: str
    """Without its folder."""
    head: bytes
    """The first `HEAD_BYTES`, or all of a shorter file. The stream gives them too."""
    stream: BinaryIO
    packing: Packing = field(default_factory=Packing)
    named: bool = False
    """The user named it; a walk did not just come across it."""
    path: str | None = None
    """A file on disk with the same bytes, for a format that `needs_path`. It must not be written to."""


class SourceCode(NamedTuple):
    path: str
    content: bytes


class SourceFinder(Protocol):
    def find(self, recorded_path: str, profile_path: str) -> Iterator[SourceCode]:
        """The files that a profile may mean by `recorded_path`, the likeliest first."""


class DecoderCall(NamedTuple):
    """How to run a format's `decoder`, in a folder that holds only the input."""

    input_name: str
    output_name: str
    arguments: Sequence[str]


class Decoded(NamedTuple):
    status: int
    output: str
    """The end of what the program printed."""
    path: str | None
    """The file that it wrote, if any."""


Decode = Callable[[DecoderCall, Iterable[bytes]], AbstractContextManager[Decoded]]


class _NoSources:
    def find(self, recorded_path: str, profile_path: str) -> Iterator[SourceCode]:
        return iter(())


class WithSummary:
    """Gives a format its own summary back, with its type."""

    __slots__ = ()
    summary: object

    def summary_as(self, kind: type[_Summary]) -> _Summary:
        assert isinstance(self.summary, kind), f"the reader left no {kind.__name__}"
        return self.summary


class Reading(Collector, WithSummary):
    """All that one format makes of one file. A reader flags defects here, and fills in the rest."""

    def __init__(
        self,
        path: str,
        viewer: Viewer | None = None,
        repairing: bool = False,
        builder: ProfileBuilder | None = None,
        sources: SourceFinder | None = None,
    ) -> None:
        super().__init__(path, viewer, repairing)
        self.builder = builder
        """Set when the profile is being loaded: the reader then adds every whole record to it."""
        self.sources = sources or _NoSources()
        self.decode: Decode | None = None
        """Runs the format's `decoder` on some bytes. Set only where the user allows it and the run needs it."""
        self.layout: str | None = None
        self.summary: object = None
        """What the rules about a run or a job need. Small, and fit for pickling. See `summary_as`."""
        self.marks: list[Mark] = []
        """The marks that earlier repairs left in the file."""
        self.place_marks: PlaceMarks | None = None
        """Gives the edits that add marks; fit for pickling. Without it they go under `.profrepair/`."""
        self.spans: Iterable[tuple[int, int]] = ()
        """For a `LogFormat` with repairs, when `repairing`: the start and end of each range of its own lines.

        A file that is not this profile from its start is never edited: `--output` takes these bytes out of it.
        """
        self.checksum: int | None = None
        """Of the values of all whole records. While it is None, the engine refuses every safe repair."""

    def checksum_values(self, rows: ArrayLike, kind: str = "") -> None:
        """Note the measured values of whole records. The engine refuses a safe repair after which they differ.

        `rows` has a row for each record, or is one record. The order of the rows does not count, since a repair may
        move one. A value's row and column do count, and so does the `kind` of record, such as "timer" or "event".
        """
        if self.repairing and (numbers := np.atleast_2d(np.asarray(rows, np.float64))).size:
            # Adding zero turns -0.0 into 0.0, and `where` gives every NaN the same bits.
            bits = np.where(np.isnan(numbers), np.nan, numbers + 0.0).view(np.uint64)
            columns = _mixed(np.arange(bits.shape[1], dtype=np.uint64) + np.uint64(zlib.crc32(kind.encode()) << 32))
            total = int(_mixed(_mixed(bits ^ columns).sum(axis=1)).sum())
            self.checksum = ((self.checksum or 0) + total) % (1 << 64)

    def holds_no_records(self) -> None:
        """State that the file has no record to verify, as a log with only its header has none."""
        self.checksum = self.checksum or 0


def _mixed(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A multiply-xorshift hash of each element, so that changes to two values do not cancel in a sum."""
    for odd_number in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(odd_number) + np.uint64(1)
    return bits ^ (bits >> np.uint64(29))
