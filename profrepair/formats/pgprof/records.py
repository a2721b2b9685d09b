"""What a pgprof.out holds, whichever its layout. Times are in microseconds; NaN stands for a value not given."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from profrepair.core.meaning import Kind
from profrepair.core.repairs import Edit

ThreadKey = tuple[int, int, int]
RawFields = list[tuple[str, str]]


class LineCountSpan(NamedTuple):
    """Where a routine's line count stands or would stand, and the text to write on each side of it."""

    start: int
    end: int
    before: bytes = b""
    after: bytes = b""

    def edit_to(self, count: int) -> Edit:
        return Edit(self.start, self.end, b"%s%d%s" % (self.before, count, self.after))


@dataclass(slots=True, eq=False)
class Part:
    """A line, region or kernel of a routine."""

    kind: Kind
    line: int
    profile_line: int
    """The line of the profile that holds it."""
    name: str | None = None
    statement: int = 0
    parent: "Part | None" = None
    calls: float = math.nan
    time: float = math.nan
    cost: float = math.nan
    raw: RawFields = field(default_factory=list)


class RoutineKey(NamedTuple):
    """The same in every thread that ran the routine."""

    file: str | None
    name: str
    line: int


@dataclass(slots=True, eq=False)
class Routine:
    """One routine in one thread, with its lines, regions and kernels."""

    key: RoutineKey
    thread: ThreadKey
    profile_line: int
    excerpt: bytes
    line_count: int | None
    count_span: LineCountSpan | None
    """None where the file does not show how a line count would be written."""
    is_tagged: bool = False
    has_guessed_lines: bool = False
    """Only their size suggests that the numbers of its parts are lines, so a source that disagrees with them wins."""
    calls: float = math.nan
    time: float = math.nan
    cost: float = math.nan
    parts: list[Part] = field(default_factory=list)
    raw: RawFields = field(default_factory=list)
    has_accelerator_data: bool = False
    lacks_field: bool = False
    """Its text record has one field too few. Some of its name may have been lost with that field."""

    @property
    def records(self) -> "list[Routine | Part]":
        return [self, *self.parts]

    @property
    def lines(self) -> list[Part]:
        return [part for part in self.parts if part.kind is Kind.LINE]

    @property
    def min_line_count(self) -> int:
        """The lower bound that its recorded lines give."""
        return max([self.key.line, *(part.line for part in self.parts)]) - self.key.line + 1


@dataclass
class Contents:
    """All that was read from one file."""

    routines: list[Routine] = field(default_factory=list)
    metadata: dict[str, str] = field(default_factory=dict)
    threads: dict[ThreadKey, RawFields] = field(default_factory=dict)
    """Each with the raw fields that belong to no routine."""
    is_ambiguous: bool = False
    """Its tags cannot be read with certainty, so no repair may rest on them."""
    has_lost_records: bool = False
    has_wrong_threadid: bool = False
    incomplete_records: list[tuple[int, str]] = field(default_factory=list)
    """The line of each record that lacks a field, and a message. The repair of a cut leaves such a record."""
