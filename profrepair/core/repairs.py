"""What a repair is made of. Formats describe repairs; only the engine carries them out.

Operations act on the file or folder that their finding names, except `Create`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import BinaryIO, NamedTuple

from profrepair.core.findings import Safety

STATE_FOLDER = ".profrepair"
TEMPORARY_SUFFIX = ".profrepair-tmp"
SET_ASIDE_FOLDER = f"{STATE_FOLDER}/set-aside"
MARKS_FOLDER = f"{STATE_FOLDER}/marks"

END_OF_FILE = 1 << 60
"""As the end of an edit, for a reader that has not counted the bytes that are left."""


class Edit(NamedTuple):
    """Put `text` in place of the bytes from `start` up to `end`. Offsets ignore any gzip wrapping."""

    start: int
    end: int
    text: bytes = b""


class PackedEdits(NamedTuple):
    """Many edits that put in the same text. A fault in each of a million rows then needs no million objects."""

    start: int
    end: int
    text: bytes
    bounds: bytes
    """The start and end of each edit, counted from `start`, as 32-bit integers. They ascend, and never touch."""

    def spans(self) -> Iterator[tuple[int, int]]:
        bounds = memoryview(self.bounds).cast("I").tolist()
        return zip(bounds[::2], bounds[1::2], strict=True)


def unpacked(edits: Iterable[Edit | PackedEdits]) -> Iterator[Edit]:
    for edit in edits:
        if isinstance(edit, PackedEdits):
            yield from (Edit(edit.start + start, edit.start + end, edit.text) for start, end in edit.spans())
        else:
            yield edit


@dataclass(frozen=True, slots=True)
class Recount:
    """Change a declared count of records, whose digits stand from `start` up to `end`."""

    start: int
    end: int
    declared: int
    count: int


@dataclass(frozen=True, slots=True)
class Regzip:
    """Write the file anew, gzipped exactly once."""


@dataclass(frozen=True, slots=True)
class Rewrite:
    """Replace a file that edits cannot mend, such as a database. The new file must hold the repair's marks.

    `write` takes the path of the file, which it only reads, and that of an empty one. It must survive pickling.
    """

    write: Callable[[str, str], None]


@dataclass(frozen=True, slots=True)
class Create:
    path: str
    content: bytes


@dataclass(frozen=True, slots=True)
class Move:
    to: str


@dataclass(frozen=True, slots=True)
class RemoveEmptyFolder:
    pass


@dataclass(frozen=True, slots=True)
class Convert:
    """Write the file in another format. This happens last, and only into an output folder.

    `write` takes the file's name and repaired bytes, and yields each new file's name (relative to the same
    folder) and its content in pieces. It must survive pickling. The engine carries the marks over.
    """

    write: Callable[[str, BinaryIO], Iterator[tuple[str, Iterable[bytes]]]]


Operation = Edit | PackedEdits | Recount | Rewrite | Regzip | Create | Move | RemoveEmptyFolder | Convert
_OPERATIONS_ON_BYTES = frozenset({Edit, PackedEdits, Recount, Rewrite})


class MarkKind(StrEnum):
    LOST = "data lost"
    ESTIMATED = "estimated"


class Mark(NamedTuple):
    """The lasting record that a repair leaves of a loss or an estimate."""

    kind: MarkKind
    text: str
    """One line of plain ASCII that quotes nothing from the profile, so that any format can hold it."""
    subject: str = ""
    """What it is about, for a format that can later replace the estimate. Kept only under `.profrepair/`."""


_UNPROVEN_EDIT = Mark(MarkKind.LOST, "a repair changed bytes that may have been part of a record")
_LOWERED_COUNT = Mark(MarkKind.LOST, "the file had fewer records than it declared")
_RAISED_COUNT = Mark(MarkKind.ESTIMATED, "a count was raised, so records of another write may be counted")


@dataclass(frozen=True, slots=True)
class Repair:
    """Operations that are made together or not at all.

    The burden of proof is on the repair. One that edits the file leaves a mark of lost data, unless it brings
    a mark of its own or a `proof`. No proof covers a changed count: a lower one is a loss, and a higher one is unsafe.

    Repairs whose edits overlap wait for a later pass, which reads the file again. Equal edits do not clash.
    """

    safety: Safety
    description: str
    """What is done, in the past tense: "set threadid to 0"."""
    operations: Sequence[Operation]
    marks: tuple[Mark, ...] = ()
    clears: tuple[Mark, ...] = ()
    """Marks under `.profrepair/` that no longer hold afterwards."""
    viewer_only: bool = False
    """Offered only where `--for` names a viewer that the defect breaks."""
    proof: str = ""
    """How the bytes prove that no record is lost: "a blank line between whole rows holds no record"."""

    def __post_init__(self) -> None:
        if not _OPERATIONS_ON_BYTES.isdisjoint(map(type, self.operations)):
            self._apply_recounts()
            if not self.marks and not self.proof:
                object.__setattr__(self, "marks", (_UNPROVEN_EDIT,))

    def _apply_recounts(self) -> None:
        if Recount not in map(type, self.operations):
            return
        changes = [op.count - op.declared for op in self.operations if isinstance(op, Recount)]
        marks = self.marks
        if min(changes) < 0 and not any(mark.kind is MarkKind.LOST for mark in marks):
            marks += (_LOWERED_COUNT,)
        if max(changes) > 0:
            marks = marks or (_RAISED_COUNT,)
            object.__setattr__(self, "safety", Safety.UNSAFE)
        edits = [Edit(op.start, op.end, b"%d" % op.count) if isinstance(op, Recount) else op for op in self.operations]
        object.__setattr__(self, "marks", marks)
        object.__setattr__(self, "operations", edits)


def safe(description: str, *operations: Operation, lost: str | None = None, proof: str = "") -> Repair:
    """A safe repair. `lost` says what was gone already, such as the rows after a cut; `proof`, why nothing is."""
    return Repair(Safety.SAFE, description, operations, _marks(lost, None), proof=proof)


def unsafe(
    description: str, *operations: Operation, lost: str | None = None, estimated: str | None = None, proof: str = ""
) -> Repair:
    return Repair(Safety.UNSAFE, description, operations, _marks(lost, estimated), proof=proof)


def for_viewer(repair: Repair) -> Repair:
    return replace(repair, viewer_only=True)


def _marks(lost: str | None, estimated: str | None) -> tuple[Mark, ...]:
    texts = {MarkKind.LOST: lost, MarkKind.ESTIMATED: estimated}
    return tuple(Mark(kind, text) for kind, text in texts.items() if text)
