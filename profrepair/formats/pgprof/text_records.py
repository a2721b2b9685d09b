"""The records of the text layout, as `-Mprof` and the accelerator runtime of PGI 10.9 wrote them.

    PROF, h, I, t, then ( p ( f ( r l* )* )* )*, then z

A `g` (region) or `k` (kernel) record follows the `l` of its line, or the `r` that it totals. Records and fields whose
meaning is not known become raw fields.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from profrepair.core.meaning import Kind
from profrepair.core.text import decode
from profrepair.formats.api.blocks import Line
from profrepair.formats.pgprof import vocabulary
from profrepair.formats.pgprof.records import Contents, LineCountSpan, Part, RawFields, Routine, RoutineKey, ThreadKey
from profrepair.formats.pgprof.text_syntax import COLUMN, NUMBER, RECORD_TYPES

_UNKNOWN_RECORD = re.compile(rb"[A-Za-z](?:\Z|[ \t]++\S++\Z|[ \t].*\d)|[A-Za-z]{2,4}(?>(?:[ \t]++[-+.\deE]++)+)\Z|#")
_HEADER_FIELDS = {
    b"PROF": (None, None, "executable", "timestamp"),
    b"h": ("host", "pid"),
    b"I": (None, "cpu_vendor", "cpu_target", "platform", None, None, "cpu_mhz"),
}


class NoRecordError(Exception):
    """The line is none of the profile's."""


class UnreadableError(Exception):
    """The line began as a record. The message says what it lacks."""


@dataclass
class Count:
    """A number that says how many of something follow."""

    line: Line
    word: int
    """Which word of the line it is."""
    declared: int
    found: int
    noun: str


@dataclass
class Section:
    """A `t` record, and the routines up to the next."""

    count: Count
    threads: int | None
    routines: list[Routine] = field(default_factory=list)


def word_span(line: Line, index: int) -> tuple[int, int]:
    word = list(re.finditer(rb"\S+", line.text))[index]
    return line.offset + word.start(), line.offset + word.end()


def first_number_of(words: list[bytes]) -> int:
    """Where the numbers of an `r` record begin. A demangled name has blanks in it."""
    return next((index for index in range(2, len(words)) if NUMBER.match(words[index])), len(words))


def _integer(word: bytes) -> int:
    if not word.isdigit() or len(word) > 18:
        raise UnreadableError("has no integer where one belongs")
    return int(word)


def _real(word: bytes) -> float:
    if not NUMBER.match(word):
        raise UnreadableError("has junk among its numbers")
    return float(word.replace(b",", b"."))


def _microseconds(word: bytes) -> float:
    # Multiplying would turn 0.108391 s into 108391.00000000001 µs.
    return float(f"{_real(word) * 1e6:.15g}")


def _extra_fields(words: list[bytes], first_number: int) -> RawFields:
    """The fields that are always 0 in the known file are kept only where they are not."""
    return [(f"field {number}", decode(word)) for number, word in enumerate(words, first_number) if word != b"0"]


class TextRecords:
    """Takes one line after another. A line that raises has changed nothing."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.headers: list[Line] = []
        self.counts: list[Count] = []
        self.sections: list[Section] = []
        self.file: str | None = None
        self.routine: Routine | None = None
        self.is_ended = False
        self.has_accelerator_columns = False
        self.is_closed = False
        """The `z` record has been read, and nothing that opens a further part, such as an appended side file."""
        self.later_starts: list[Line] = []
        """The first line of each profile but the first."""
        self.early_headers: list[Line] = []
        """The `PROF` records that come before the `z` of the profile before them."""
        self.pending_line_number: Line | None = None
        """The last record, if it is an `l` record that only gives the line of the `g` or `k` record after it."""
        self.records_without_line: list[Line] = []
        """The `g` and `k` records that need an `l` record before them, and have none."""
        self._last_type = b""
        self._processes: set[tuple[bytes, bytes]] = set()
        self._process = 0
        self._line: Part | None = None
        self._region: Part | None = None
        self._readers: dict[bytes, Callable[[Line, list[bytes]], None]] = {
            b"PROF": self._header,
            b"h": self._host,
            b"I": self._machine,
            b"t": self._routine_count,
            b"p": self._process_number,
            b"f": self._file,
            b"r": self._routine,
            b"l": self._source_line,
            b"G": self._columns,
            b"K": self._columns,
            b"g": self._accelerator,
            b"k": self._accelerator,
            b"z": self._end,
        }

    @property
    def thread(self) -> ThreadKey:
        return self._process, len(self.later_starts), 0

    def take(self, line: Line, words: list[bytes]) -> None:
        self._readers.get(words[0], self._unknown)(line, words)
        if words[0] in RECORD_TYPES:
            if words[0] == self._last_type and words[0] in (b"g", b"k") and self.has_accelerator_columns:
                self.records_without_line.append(line)
            if self.pending_line_number is not line:
                self.pending_line_number = None
            self._last_type = words[0]

    def _add_raw_field(self, name: str, value: str) -> None:
        if self.routine:
            (self._line or self.routine).raw.append((name, value))
        elif self.contents.metadata.setdefault(name, value) != value:
            self.contents.threads.setdefault(self.thread, []).append((name, value))

    def _unknown(self, line: Line, words: list[bytes]) -> None:
        text = line.text.strip()
        if text.startswith(label := vocabulary.TEXT_LABEL.encode()):
            self.contents.metadata["label"] = decode(text.removeprefix(label))
        elif _UNKNOWN_RECORD.match(text) and (self.headers or self.has_accelerator_columns):
            self._add_raw_field(f"record {decode(words[0])}", decode(b" ".join(words[1:])))
        else:
            raise NoRecordError

    def _add_metadata(self, words: list[bytes]) -> None:
        self.routine, self.is_closed = None, False
        self._add_raw_field(f"record {decode(words[0])}", decode(b" ".join(words[1:])))
        for name, word in zip(_HEADER_FIELDS.get(words[0], ()), words[1:], strict=False):
            if name and decode(word) not in (vocabulary.UNKNOWN, "<unavailable>"):
                self.contents.metadata.setdefault(name, decode(word))

    def _header(self, line: Line, words: list[bytes]) -> None:
        if self.headers and not self.is_ended:
            self.early_headers.append(line)
        if self.headers or self.contents.routines:
            self.later_starts.append(line)
        self.headers.append(line)
        self.is_ended, self.file, self._process = False, None, 0
        self._add_metadata(words)

    def _host(self, line: Line, words: list[bytes]) -> None:
        if len(words) < 3 or not words[2].isdigit():
            raise NoRecordError
        # A side file has no `PROF` record, and its host and process start it.
        if not self.headers and self.contents.routines and (words[1], words[2]) in self._processes:
            self.later_starts.append(line)
        self._processes.add((words[1], words[2]))
        self._add_metadata(words)

    def _machine(self, line: Line, words: list[bytes]) -> None:
        if len(words) < 2 or not words[1].isdigit():
            raise NoRecordError
        self.counts.append(Count(line, 1, _integer(words[1]), len(words) - 2, "field"))
        self._add_metadata(words)

    def _columns(self, line: Line, words: list[bytes]) -> None:
        if not (descriptors := COLUMN.findall(line.text)):
            self._unknown(line, words)
            return
        self.counts.append(Count(line, 1, _integer(words[1]), len(descriptors), "column"))
        self.has_accelerator_columns = True
        self._add_metadata(words)

    def _routine_count(self, line: Line, words: list[bytes]) -> None:
        if len(words) != 3:
            self._unknown(line, words)
            return
        self.sections.append(Section(Count(line, 2, _integer(words[2]), 0, "routine"), _integer(words[1])))
        self._add_metadata(words)

    def _process_number(self, line: Line, words: list[bytes]) -> None:
        if len(words) < 2 or not words[1].isdigit():
            raise NoRecordError
        self._process, self.routine, self.is_closed = _integer(words[1]), None, False
        self.contents.threads.setdefault(self.thread, []).extend(_extra_fields(words[2:], 2))

    def _file(self, line: Line, words: list[bytes]) -> None:
        self.file, self.routine = decode(line.text.strip()[1:].strip()) or None, None

    def _end(self, line: Line, words: list[bytes]) -> None:
        if len(words) > 1:
            self._unknown(line, words)
        else:
            self.is_ended, self.is_closed, self.routine = True, True, None

    def _routine(self, line: Line, words: list[bytes]) -> None:
        start = first_number_of(words)
        numbers = words[start:]
        if len(numbers) < 6:
            raise UnreadableError("lacks some of its numbers")
        if words[1].isdigit():
            raise UnreadableError("lacks its name")
        count_span = LineCountSpan(*word_span(line, start))
        if lacks_field := len(numbers) == 6:
            # One is gone. It is the line count if the calls stand where the first line should.
            if numbers[4:] != [b"0", b"0"] or (numbers[2].isdigit() and numbers[1] != b"0"):
                raise UnreadableError("lacks one of its numbers")
            count_span = LineCountSpan(word_span(line, start - 1)[1], count_span.start, b" ", b" ")
            numbers = [b"0", *numbers]
        count = 0 if numbers[0].startswith(b"-") else _integer(numbers[0])
        key = RoutineKey(self.file, decode(b" ".join(words[1:start])), _integer(numbers[1]))
        routine = Routine(
            key, self.thread, line.number, line.text, count or None, count_span, raw=_extra_fields(numbers[5:], 7)
        )
        routine.calls, routine.cost, routine.time = _real(numbers[2]), *map(_microseconds, numbers[3:5])
        _refuse_junk(numbers[5:])
        routine.lacks_field = lacks_field
        self.routine, self._line, self._region = routine, None, None
        self.contents.routines.append(routine)
        if self.sections:
            self.sections[-1].routines.append(routine)

    def _source_line(self, line: Line, words: list[bytes]) -> None:
        if len(words) < 7:
            raise UnreadableError("lacks some of its numbers")
        part = Part(Kind.LINE, _integer(words[1]), line.number, statement=_integer(words[2]), calls=_real(words[3]))
        part.cost, part.time = _microseconds(words[4]), _microseconds(words[5])
        _refuse_junk(words[6:])
        part.raw = [("statement", str(part.statement))] if part.statement else []
        part.raw += [("block", decode(words[6]))] if words[6] != b"0" else []
        part.raw += _extra_fields(words[7:], 7)
        if self.routine is None:
            raise UnreadableError("belongs to no routine")
        self._line = part
        # In accelerator data, an `l` record of zeros only gives the line of the record after it.
        if self.has_accelerator_columns and not (part.calls or part.cost or part.time):
            self.pending_line_number = line
        else:
            self.routine.parts.append(part)

    def _accelerator(self, line: Line, words: list[bytes]) -> None:
        is_region = words[0] == b"g"
        names = list(vocabulary.REGION_COLUMNS if is_region else vocabulary.KERNEL_COLUMNS)
        if len(words) <= len(names):
            if not self.has_accelerator_columns:
                self._unknown(line, words)
                return
            raise UnreadableError("lacks some of its values")
        values = dict(zip(names, words[1:], strict=False))
        _refuse_junk([word for name, word in values.items() if name not in ("grid", "block")])
        if self.routine is None:
            raise UnreadableError("belongs to no routine")
        self.routine.has_accelerator_data = True
        raw = [(name, decode(word.strip(b"[]"))) for name, word in values.items() if word != b"N/A"]
        raw += _extra_fields(words[len(names) + 1 :], len(names) + 1)
        if self._line is None:
            prefix = "region" if is_region else "kernel"
            if self._last_type != words[0] and f"{prefix}_time" in dict(self.routine.raw):
                self.records_without_line.append(line)
            totals = ("time", "init", "kernels", "data")
            self.routine.raw += [(f"{prefix}_{name}", value) for name, value in raw if name in totals]
            return
        part = Part(Kind.REGION if is_region else Kind.KERNEL, self._line.line, line.number)
        part.calls, part.time = _real(values["count"]), _microseconds(values["time"])
        part.cost, part.raw = part.time, [field for field in raw if field[0] not in ("time", "count")]
        self._add_accelerator_part(self.routine, part)

    def _add_accelerator_part(self, routine: Routine, part: Part) -> None:
        if part.kind is Kind.REGION:
            self._region = part
        elif self._region and self._region.line <= part.line:
            part.parent = self._region
        routine.parts.append(part)


def _refuse_junk(words: list[bytes]) -> None:
    for word in words:
        if not word.isdigit():
            _real(word)
