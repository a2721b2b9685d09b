"""Parses one line as a row. It alone decides what a row is: the bulk path learns from it."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from profrepair.core.repairs import Edit
from profrepair.core.text import decode, shorten
from profrepair.formats.cuda_log import faults
from profrepair.formats.cuda_log.columns import (
    AXES,
    CLOCKS,
    CPUTIME,
    DECIMALS,
    GPUTIME,
    LEADING,
    METHOD,
    TIMESTAMP,
    Layout,
    key_of,
)
from profrepair.formats.cuda_log.faults import Fault
from profrepair.formats.cuda_log.header import BLANK, MARGIN

PLAIN_NAME = rb'[A-Za-z_$](?>(?:(?!\xc2\xa0)[^\x00-\x20\x7f,;"=<>\[\]])*)'
# The profiler never demangles, but people pipe logs through c++filt.
DEMANGLED_NAME = rb'(?=[^<(]*+[<(])[A-Za-z_(](?:(?![.,]\d{3})[^\x00-\x1f\x7f-\xff"=\[\]]|\[\d*+\]){0,20000}[)>]'

_NOT_FINITE = rb"-?(?i:nan|inf)"
_CLOCK = rb"[0-9a-fA-F]{1,16}+"
_COUNT = rb"-?\d{1,20}+(?:\.\d{3})?"
_FIRST_KEY = rb"(?:(?:gpustart|gpuend)?timestamp|method)=\["
_TIMES = rb"gputime=\[[ >]*+-?\d++[.,]\d++[ >]*+\]|[A-Za-z_\d)>\"][,;\t]\"?-?\d++(?:\.\d++)?\"?[,;\t]\"?-?\d"
_MAX_GUESSED_COLUMNS = 60


class Cell(NamedTuple):
    """Where one value stands in its line."""

    column: str
    start: int
    end: int


@dataclass(slots=True)
class Row:
    """A whole row. Positions count from the start of its line."""

    text: bytes
    layout: Layout
    cells: list[Cell] = field(default_factory=list)
    edits: dict[Fault, list[Edit]] = field(default_factory=dict)
    """What is wrong with its spelling, and how to correct that."""

    def add_edit(self, fault: Fault, start: int, end: int, text: bytes = b"") -> None:
        if self.text[start:end] != text:
            self.edits.setdefault(fault, []).append(Edit(start, end, text))

    def texts(self) -> dict[str, bytes]:
        return {column: self.text[start:end] for column, start, end in self.cells}


class _BrokenRowError(Exception):
    """The line is no whole row. The message says why."""


class _Patterns:
    """Compiled when the first log is met, so that other files do not pay for it."""

    def __init__(self, separator: bytes, is_from_spreadsheet: bool) -> None:
        name = rb"%b|%b" % (DEMANGLED_NAME, PLAIN_NAME)
        loose = rb"-?\d{1,20}+(?:[.%b]\d{1,3})?" % (b"" if separator == b"," else b",")
        decimal = rb"%b|%b" % (loose if is_from_spreadsheet else rb"-?\d{1,20}+[.,]\d{3}", _NOT_FINITE)
        values = {METHOD: name, **dict.fromkeys(CLOCKS, _CLOCK), **dict.fromkeys(DECIMALS, decimal), "": _COUNT}
        cell = rb' *+("?)(%b)\1 *+(?=%b|\Z)'
        self.cells = {column: re.compile(cell % (value, separator)) for column, value in values.items()}
        # Between brackets a time is whole, however few its decimals.
        values |= dict.fromkeys(DECIMALS, rb"%b|-?\d{1,20}+(?:\.\d\d?)?" % decimal)
        self.values = {column: re.compile(value) for column, value in values.items()}
        # Before a tab, a number is the first cell.
        self.margin = re.compile(MARGIN if separator != b"\t" else rb" *+(?P<line>)")
        self.first_key = re.compile(_FIRST_KEY)
        self.pair = re.compile(rb"(%b*+)([A-Za-z_][\w.:]*+)=\[((?>(?:[^\[\]]++|\[\d*+\])*))\]" % BLANK)
        self.inside = re.compile(rb"(?>(?:%b|>)*)" % BLANK)
        self.times = re.compile(_TIMES)
        self.csv_times = re.compile(rb",\d++\.\d{3},\d++\.\d{3}")
        # Program output has blanks after its commas, or no numbers of a row's kind beside them.
        self.part_of_csv = re.compile(
            rb'\d\.\d{3}"?%b(?! )|%b"?-?\d++\.\d{3}|[0-9a-f]{16}%b|\A"?(?:%b)"?%b(?:"?-?\d|\Z)|\A[\d.]*+%b[\d.,]*+\Z'
            rb"|\A(?:memcpy[A-Z]to|_Z\w++\Z)" % (separator, separator, separator, PLAIN_NAME, separator, separator)
        )


@dataclass(frozen=True)
class Grammar:
    """The rows that one header allows."""

    columns: tuple[str, ...] | None = None
    layout: Layout | None = None
    """None until a row has shown it."""
    separator: bytes = b","
    is_from_spreadsheet: bool = False
    """A spreadsheet has saved the log, so times may lack their trailing zeros."""
    in_other_text: bool = False
    """Prose may quote a row, so a row counts only where it has its line to itself."""

    def read(self, text: bytes) -> Row | Fault:
        """`text` has no line end."""
        end = len(text.replace(b"\xc2\xa0", b"  ").rstrip(b" \t\r"))
        margin = self._patterns.margin.match(text, 0, end)
        assert margin is not None
        if margin.end() == end or not text[:end].strip(self.separator + b'"'):
            return faults.BLANK if not margin["line"] else faults.STRAY
        if text.count(b"method=[") > 1 and not self.in_other_text:
            return faults.FUSED
        if b"=[" in text and self.layout != "csv":
            return self._read_as("key-value", text, margin, end)
        if self.columns and self.layout != "key-value":
            return self._read_as("csv", text, margin, end)
        return self._classify_non_row(text[margin.end() : end], "the row is not in the layout of the log's other rows")

    @cached_property
    def _patterns(self) -> _Patterns:
        return _Patterns(self.separator, self.is_from_spreadsheet)

    @cached_property
    def _keys(self) -> set[str]:
        return {key_of(column).lower() for column in self.columns or ()}

    def _read_as(self, layout: Layout, text: bytes, margin: re.Match[bytes], end: int) -> Row | Fault:
        row = Row(text, layout)
        row.add_edit(faults.PASTED, 0, margin.end())
        try:
            (self._read_cells if layout == "csv" else self._read_pairs)(row, margin.end(), end)
        except _BrokenRowError as error:
            return self._classify_non_row(text[margin.end() : end], str(error))
        return row

    def _classify_non_row(self, text: bytes, reason: str) -> Fault:
        patterns = self._patterns
        if self.in_other_text and b"=[" in text and not patterns.first_key.match(text):
            return faults.STRAY
        if re.search(rb"(?:time|timestamp|method|occupancy)=\[|=\[ [\d, .]*+\]?|\d \]|\Amethod=?\Z", text):
            keys = re.findall(rb"(gputime|cputime|method|(?:gpustart|gpuend|)timestamp)=\[", text)
            begins_late = bool(keys) and not patterns.first_key.match(text) and keys[0].decode() in LEADING
            if len(set(keys)) < len(keys) or begins_late:
                return faults.FUSED
        elif (
            self.columns is None
            and not self.in_other_text
            and re.search(rb"(?i)gpu[ _]?time\W?[,;]|[,;]\W?gputime", text)
        ):
            return faults.unreadable("the column names are not in the profiler's form", may_be_whole=True)
        elif damage := self._spreadsheet_damage(text):
            return faults.unreadable(damage, may_be_whole=True)
        elif not self._is_part_of_a_csv_row(text):
            return faults.STRAY
        elif self._has_two_rows(text):
            return faults.FUSED
        if self.is_from_spreadsheet and "spreadsheet" not in reason:
            reason += ", in a log that a spreadsheet has saved"
        return faults.unreadable(reason, may_be_whole=self._may_be_whole(text))

    def _spreadsheet_damage(self, text: bytes) -> str | None:
        """Such a row has all its values, in a spelling that can be read in two ways."""
        if self.in_other_text or not self.columns or self.layout == "key-value":
            return None
        if self.separator == b"," and re.search(rb'(?:\A|,)"\d++,\d[\d.,]*+"(?:,|\Z)', text):
            return "a spreadsheet has put decimal commas or thousands separators into the row's numbers"
        if self.is_from_spreadsheet and re.search(rb"(?<![\d.])\d{1,3}(?:\.\d{3}){2}", text):
            return "a spreadsheet has read the decimal point as a thousands separator"
        if re.fullmatch(rb'"[^" ]*+"[,;]*+', text) and self._patterns.csv_times.search(text):
            return "a spreadsheet has put the whole row into one cell"
        return None

    def _may_be_whole(self, text: bytes) -> bool:
        """Without column names, nothing says what a whole CSV row is."""
        if self._patterns.times.search(text):
            return True
        return b"=[" not in text and (self.columns is None or len(re.findall(rb"\d\.\d", text)) > 1)

    def _is_part_of_a_csv_row(self, text: bytes) -> bool:
        if self.in_other_text and not re.search(rb"\d\.\d{3}|[0-9a-f]{16}", text):
            return False
        return bool(
            (self._patterns.csv_times if self.layout == "key-value" else self._patterns.part_of_csv).search(text)
        )

    def _has_two_rows(self, text: bytes) -> bool:
        """Does a number run into another, or into a name with its times?"""
        if self.is_from_spreadsheet or self.columns is None:
            return False
        names = re.findall(rb"(?:\A|,)[\d.]*+(?![eE][-+]?\d++,|N/?A,)%b(?=,\d++\.)" % PLAIN_NAME, text)
        has_late_name = self.columns[0] == METHOD and any(name.startswith(b",") for name in names)
        return has_late_name or len(names) > 1 or bool(re.search(rb"\.\d++\.\d{3},", text))

    def _read_pairs(self, row: Row, position: int, end: int) -> None:
        text, patterns = row.text, self._patterns
        first = patterns.first_key.search(text, position)
        if first is None:
            raise _BrokenRowError("the row lacks its start")
        if self.columns is None and re.match(rb"#|\w++,\w*+(?:,|\Z)", text[position : first.start()]):
            # The rest of the header is gone, so nothing says which pairs went with it.
            raise _BrokenRowError("a broken header runs into the row, which may lack its start")
        self._skip_other_text(row, position, first.start())
        position, keys = first.start(), []
        while pair := patterns.pair.match(text, position):
            if pair[1] != b" ":
                row.add_edit(faults.PASTED, *pair.span(1), b" " if pair[1] else b"")
            keys.append(decode(pair[2]))
            self._read_value(row, keys[-1], *pair.span(3))
            position = pair.end()
        self._skip_other_text(row, position, end)
        self._check_keys(row, keys)

    def _skip_other_text(self, row: Row, start: int, end: int) -> None:
        if start < end:
            other = row.text[start:end].strip()
            is_part_of_a_row = any(f"{key}=".encode().startswith(other) for key in (*LEADING, *self._keys))
            if self.in_other_text or is_part_of_a_row or re.search(rb"=\[|(?:\A|[ \d]) ?\]\Z| \]", other):
                raise _BrokenRowError("the row has a broken key/value pair")
            row.add_edit(faults.STRAY_TEXT, start, end)

    def _read_value(self, row: Row, key: str, after_bracket: int, at_bracket: int) -> None:
        text, patterns = row.text, self._patterns
        lead = patterns.inside.match(text, after_bracket, at_bracket)
        assert lead is not None
        start = lead.end()
        inside = text[start:at_bracket].replace(b"\xc2\xa0", b"  ")
        end = start + len(inside.rstrip(b" \t" if b"<" in inside else b" \t>"))
        row.add_edit(faults.PASTED, after_bracket, start, b" ")
        row.add_edit(faults.PASTED, end, at_bracket, b" ")
        if b"," not in inside or key_of(key + AXES[0]) != key:
            cells = [Cell(key, start, end)]
        else:
            parts = re.compile(rb"(?:, *+|(?<![^\[ \t>\xa0]))([^,]*+)").finditer(text, start, end)
            cells = [Cell(key + axis, *part.span(1)) for axis, part in zip(AXES, parts, strict=False)]
        if cells[-1].end != end or not all(self._value_pattern(key).fullmatch(text, *cell[1:]) for cell in cells):
            raise _BrokenRowError(_error_message(key))
        for cell in cells:
            self._add(row, cell)

    def _check_keys(self, row: Row, keys: list[str]) -> None:
        needed = [self.columns[0] if self.columns and not self.in_other_text else METHOD, METHOD, GPUTIME]
        # The earliest drivers give no host time for a copy.
        if self.columns or row.texts().get(METHOD) != b"memcopy":
            needed.append(CPUTIME)
        for key in needed:
            if key not in keys:
                raise _BrokenRowError(f"the row has no {key}")
        if len({cell.column for cell in row.cells}) < len(row.cells) or len(set(keys)) < len(keys):
            raise _BrokenRowError(KEY_FAULTS[0])
        # In other text, the rows may be from another log than the last header is.
        if self.columns and not self.in_other_text and not self._keys.issuperset(map(str.lower, keys)):
            raise _BrokenRowError(KEY_FAULTS[1])

    def _read_cells(self, row: Row, position: int, end: int) -> None:
        assert self.columns is not None
        text, cells, gaps = row.text, self._patterns.cells, b""
        spelling = faults.SPREADSHEET if self.is_from_spreadsheet else faults.PASTED
        written_until = position
        for index, column in enumerate(self.columns):
            if match := (cells.get(column) or cells[""]).match(text, position, end):
                row.add_edit(spelling, written_until, match.start(2), gaps)
                self._add(row, Cell(column, *match.span(2)))
                written_until, position, gaps = match.end(2), match.end(), b""
            elif text.startswith(b'""', position) and text[position + 2 : position + 3] in (self.separator, b""):
                position += 2
            elif position < end and not text.startswith(self.separator, position):
                raise _BrokenRowError(_error_message(column, text[position:end].partition(self.separator)[0]))
            if match is None and (index == 0 or column in (METHOD, GPUTIME, CPUTIME)):
                raise _BrokenRowError(f"the row has no {column}")
            if position >= end and index >= self.columns.index(CPUTIME):
                break
            position, gaps = position + 1, gaps + b","
        if text[position:end].strip(self.separator + b'"'):
            raise _BrokenRowError("the row has more cells than the header has columns")
        # A locale changes every point. Among points, a comma is where lost bytes have joined two cells.
        if faults.DECIMAL_COMMA in row.edits and re.search(rb"\d\.\d{3}", text):
            raise _BrokenRowError("the row has a decimal comma among decimal points")
        # Empty cells at the end do no harm, as long as the header has columns for them.
        padding = text[written_until:]
        if self.is_from_spreadsheet or padding.strip(b",") or text.count(b",") >= len(self.columns):
            row.add_edit(spelling, written_until, len(text))

    def _value_pattern(self, column: str) -> re.Pattern[bytes]:
        return self._patterns.values.get(column) or self._patterns.values[""]

    def _add(self, row: Row, cell: Cell) -> None:
        row.cells.append(cell)
        number = row.text[cell.start : cell.end]
        if cell.column not in DECIMALS or not number[-1:].isdigit():
            return
        point = max(number.find(b"."), number.find(b","))
        if point >= 0:
            fault = faults.SPREADSHEET if self.is_from_spreadsheet else faults.DECIMAL_COMMA
            row.add_edit(fault, cell.start + point, cell.start + point + 1, b".")
        zeros = b".000"[len(number) - point if point >= 0 else 0 :]
        if self.is_from_spreadsheet:
            row.add_edit(faults.SPREADSHEET, cell.end, cell.end, zeros)
        elif zeros:
            row.edits.setdefault(faults.FEW_DECIMALS, [])


KEY_FAULTS = ("the row has a key twice", "the row has a key that the header does not list")
"""The only verdicts that can depend on which digits a line has."""


def _error_message(column: str, text: bytes = b"") -> str:
    if re.fullmatch(rb'"?\d[.,]?\d*+E\+\d++"?', text):
        return f"a spreadsheet has rounded {shorten(column, 40)} to scientific notation"
    if column == METHOD:
        return "the row has no readable kernel name"
    if column in CLOCKS or column in DECIMALS:
        return f"{column} is not {'a hexadecimal number' if column in CLOCKS else 'a number with three decimals'}"
    return "a counter or size is not a number"


def guessed_columns(text: bytes) -> tuple[str, ...] | None:
    """For a CSV row with no column line above it. The columns up to `cputime` come in a fixed order."""
    time = rb"\d++\.\d{3}"
    pattern = rb"%b(%b,)?((?:[0-9a-f]{16},){0,2})(?:%b),%b,%b(?:,[\d.,]*+)?%b*+"
    match = re.fullmatch(pattern % (MARGIN, time, PLAIN_NAME, time, time, BLANK), text)
    if match is None:
        return None
    known = (*([TIMESTAMP] if match[2] else []), *CLOCKS[: match[3].count(b",")], METHOD, GPUTIME, CPUTIME)
    return (*known, *(f"column{number + 1}" for number in range(len(known), _MAX_GUESSED_COLUMNS)))
