"""A GPU or API trace: a row for each launch, copy or call.

A trace can have millions of rows, but with every digit made 0 they have few shapes. Only shapes meet the pattern.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from operator import attrgetter, getitem

import numpy as np

from profrepair.core.meaning import Kind
from profrepair.core.text import decode, shorten
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.builder import Floats
from profrepair.formats.api.common_rules import IMPOSSIBLE_VALUE
from profrepair.formats.api.format import KernelTime
from profrepair.formats.nvprof import cells
from profrepair.formats.nvprof.process import Process, add_kernel
from profrepair.formats.nvprof.rows import API, GPU, kind_of_activity
from profrepair.formats.nvprof.table import Header, Table, is_unclosed

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_MOST_SHAPES_BYTES = 8 << 20
_WINDOWS = (1 << 10, 1 << 19)

_NUMBER = r"-?0{1,30}(?:[.,]0{1,30})?(?:[eE][+-]?0{1,2})?"
_UNIT = r"(?:ns|us|ms|s)"
_TEXT_CELLS = {
    "Start": _NUMBER + _UNIT,
    "Duration": f"{_NUMBER}{_UNIT}|-",
    **dict.fromkeys(["Grid Size", "Block Size"], r"\(0+ 0+ 0+\)|-"),
    **dict.fromkeys(["Device", "Src Dev", "Dst Dev"], r"\S+(?: \S+){0,7}?"),
    **dict.fromkeys(["Context", "Stream", "Src Ctx", "Dst Ctx"], r"0+|-"),
    "Unified Memory": r"PC \S+|\S+",
    # A device's name can end in a number. That a kernel's cannot be one tells them apart.
    "Name": r"(?![0-]+(?:\s|$))\S.*",
}
_LAUNCH_ID = re.compile(rb" \[0+\]$")
_API_CALL = re.compile(rb"cu(?:da)?[A-Z]\w*")
_SIGNS_OF_A_ROW = re.compile(rb"\[CUDA mem|\(\d+ \d+ \d+\) +\(|^\s*\d+\.\d+(?:[num]?s +[\d-]|[,;]\d*\.?\d*[,;])")
_LAUNCH_COLUMNS = {
    "Grid Size": ["gridsizeX", "gridsizeY", "gridsizeZ"],
    "Block Size": ["threadblocksizeX", "threadblocksizeY", "threadblocksizeZ"],
    **{f"Grid {axis}": [f"gridsize{axis}"] for axis in "XYZ"},
    **{f"Block {axis}": [f"threadblocksize{axis}"] for axis in "XYZ"},
    **{column: ["regperthread"] for column in ("Regs*", "Registers Per Thread")},
    **{column: ["stasmemperblock"] for column in ("SSMem*", "Static SMem")},
    **{column: ["dynsmemperblock"] for column in ("DSMem*", "Dynamic SMem")},
    "Size": ["memtransfersize"],
    "Context": ["context"],
    "Stream": ["streamid"],
}


@dataclass(frozen=True, slots=True)
class Shape:
    """Where the values stand in all rows of one shape."""

    start: slice
    start_scale: float
    duration: slice
    duration_scale: float
    """NaN where the row has no duration: `duration` is then any number of the row."""
    name: slice
    device: slice
    is_call: bool
    cells: dict[str, slice]


class _Shapes(dict[bytes, Shape | None]):
    def __init__(self, work_out: Callable[[bytes], Shape | None]) -> None:
        self._work_out, self._size = work_out, 0

    def __missing__(self, zeroed: bytes) -> Shape | None:
        self._size += len(zeroed) + 2000
        if self._size > _MOST_SHAPES_BYTES:
            self.clear()
            self._size = 0
        self[zeroed] = shape = self._work_out(zeroed)
        return shape


class Trace(Table):
    """A table with a row for each single launch, copy or API call."""

    def __init__(self, header: Header, process: Process, at: int) -> None:
        super().__init__(header, process, at)
        self._pattern = _pattern_for(header)
        self._shapes = _Shapes(self._shape_of)
        self._window = _WINDOWS[0]
        self._waiting: list[tuple[bytes, Shape, int]] = []

    def take(self, text: str, line: Line) -> bool:
        row = text.encode()
        shape = self._shapes[row.translate(_ZEROS)]
        if shape and not is_unclosed(decode(row[shape.name.start :]), line):
            self.rows += 1
            self._waiting.append((row, shape, line.number))
            if len(self._waiting) >= 1000:
                self._flush()
            return True
        if self.take_units(text):
            self._shapes.clear()
            return True
        if self.header.delimiter and not self.units and self._pattern.fullmatch(row.translate(_ZEROS)):
            return self.refuse(line, "this row's times have no unit: the row of units under the header is missing")
        return bool(_SIGNS_OF_A_ROW.search(row[:1000]) and self.refuse(line))

    def take_many(self, data: bytes, position: int, number: int) -> int:
        """Read the sound rows that follow `position`, and give the position after them."""
        piece = data[position : data.rfind(b"\n", position, position + self._window) + 1 or position]
        known = map(self._shapes.__getitem__, piece.translate(_ZEROS).split(b"\n")[:-1])
        shapes = list(filter(None, takewhile(bool, known)))
        rows = piece.split(b"\n", len(shapes))
        rest = rows.pop()
        # Where other output keeps breaking in, a wide window would be split again and again.
        self._window = _WINDOWS[0] if rest else min(2 * self._window, _WINDOWS[1])
        if rows:
            self._flush()
            self.rows += len(rows)
            self._add(rows, shapes, range(number, number + len(rows)))
        return position + len(piece) - len(rest)

    def close(self, cut_at: int | None) -> None:
        self._flush()
        super().close(cut_at)

    def _resembles_text_row(self, text: str) -> bool:
        units, words = cells.units_in(text), text.split()
        is_call = len(words) > 2 and _API_CALL.match(words[2].encode()) is not None
        return "us" in units and (is_call or len(units) + words.count("-") >= max(4, len(self.header.columns) / 2))

    def _shape_of(self, zeroed: bytes) -> Shape | None:
        found = self._pattern.fullmatch(zeroed.rstrip())
        if not found:
            return None
        spans = {name: _unquoted(zeroed, *found.span(index)) for index, name in enumerate(self.header.columns, 1)}
        start, duration = (self._time(zeroed, spans[column], column) for column in ("Start", "Duration"))
        name, device = spans["Name"], spans.get("Device", slice(0, 0))
        if not start or not zeroed[name] or (not duration and zeroed[spans["Duration"]].strip(b"-")):
            return None
        if zeroed[device] == b"-":
            device = slice(0, 0)
        call = None if zeroed[spans.get("Stream", device)].strip(b"-") else _API_CALL.match(zeroed[name])
        name = slice(name.start, name.start + len(call[0] if call else _LAUNCH_ID.sub(b"", zeroed[name])))
        return Shape(*start, *(duration or (start[0], np.nan)), name, device, bool(call), spans)

    def _time(self, zeroed: bytes, span: slice, column: str) -> tuple[slice, float] | None:
        digits = zeroed[span].rstrip(b"nums")
        unit = decode(zeroed[span][len(digits) :]) or self.units.get(column, "")
        if unit not in cells.MICROSECONDS or not digits.strip(b"-"):
            return None
        return slice(span.start, span.start + len(digits)), cells.MICROSECONDS[unit]

    def _flush(self) -> None:
        if self._waiting:
            rows, shapes, numbers = map(list, zip(*self._waiting, strict=True))
            self._waiting = []
            self._add(rows, shapes, numbers)

    def _add(self, rows: list[bytes], shapes: list[Shape], numbers: range | list[int]) -> None:
        process = self.process
        durations = _times_in(rows, shapes, "duration")
        # Each row's place is the index of the first row of its name and device.
        firsts: dict[tuple[bytes, bytes], int] = {}
        keys = zip(_cut_out(rows, shapes, "name"), _cut_out(rows, shapes, "device"), strict=True)
        places = np.fromiter(map(firsts.setdefault, keys, range(len(rows))), np.intp, len(rows))
        self.findings.checksum_values(durations)
        for index in np.flatnonzero(durations < 0).tolist():
            message = f"{shorten(decode(rows[index][shapes[index].name]), 60)} has a negative duration"
            self.findings.flag(IMPOSSIBLE_VALUE, message, line=numbers[index])
        is_timed = durations >= 0
        counts, sums = np.bincount(places, is_timed), np.bincount(places, np.where(is_timed, durations, 0))
        activities = [
            (decode(name), decode(device) or None, shapes[at].is_call) for (name, device), at in firsts.items()
        ]
        for (name, device, is_call), at in zip(activities, firsts.values(), strict=True):
            process.rows[API if is_call else GPU] += 1
            if not is_call and kind_of_activity(name) is Kind.KERNEL:
                widths = _grid_widths(rows[at], shapes[at])
                kernel = KernelTime(
                    name, int(counts[at]), float(sums[at]), None, device, line=numbers[at], grid_widths=widths
                )
                add_kernel(process.traced, kernel)
        if process.loader:
            places = np.searchsorted(list(firsts.values()), places)
            starts = _times_in(rows, shapes, "start")
            process.loader.add_trace(activities, places, starts, durations, self._columns(rows, shapes))

    def _columns(self, rows: list[bytes], shapes: list[Shape]) -> dict[str, Floats]:
        """The other numbers of the rows, under the names that a CUDA log gives them."""
        columns: dict[str, Floats] = {}
        for column in self.header.columns:
            if names := _LAUNCH_COLUMNS.get(column):
                texts = [row[shape.cells[column]] for row, shape in zip(rows, shapes, strict=True)]
                values = {
                    text: _numbers_in(decode(text), self.units.get(column, ""), len(names)) for text in set(texts)
                }
                columns.update(zip(names, np.array([values[text] for text in texts]).T, strict=True))
        return columns


def _grid_widths(row: bytes, shape: Shape) -> tuple[int, int] | None:
    cell = shape.cells.get("Grid Size") or shape.cells.get("Grid X") or slice(0, 0)
    width = re.match(rb"\(?(\d{1,10})", row[cell])
    return (int(width[1]), int(width[1])) if width else None


def _cut_out(rows: list[bytes], shapes: list[Shape], field: str) -> Iterator[bytes]:
    """Without a loop in Python, which would take most of the time."""
    spans: Iterator[slice] = map(attrgetter(field), shapes)
    return map(getitem, rows, spans)  # type: ignore[arg-type]


def _times_in(rows: list[bytes], shapes: list[Shape], field: str) -> Floats:
    texts = list(_cut_out(rows, shapes, field))
    if b"," in b"".join(texts):
        texts = [text.replace(b",", b".") for text in texts]
    scales = np.fromiter(map(attrgetter(f"{field}_scale"), shapes), np.float64, len(rows))
    return np.round(np.fromiter(map(float, texts), np.float64, len(rows)) * scales, 6)


def _numbers_in(cell: str, unit: str, count: int) -> list[float]:
    values = [cells.quantity(part, unit) for part in cell.strip("()").split()]
    return [value.value if value else np.nan for value in values] if len(values) == count else [np.nan] * count


def _pattern_for(header: Header) -> re.Pattern[bytes]:
    if header.delimiter is None:
        groups = [f"({_TEXT_CELLS.get(column, '[!-~]++')})" for column in header.columns]
        return re.compile((r"[\s>]*+" + r"\s++".join(groups)).encode())
    number = _NUMBER.replace("[.,]", r"\.") if header.delimiter == "," else _NUMBER
    time, other = f'"{_NUMBER}"|(?:{number}{_UNIT}?)?', f'"(?>(?:[^"]|"")*)"|[^"{header.delimiter}]*+'
    groups = [f"({time if column in ('Start', 'Duration') else other})" for column in header.columns]
    return re.compile(f" *+{header.delimiter.join(groups)}{header.delimiter}*".encode())


def _unquoted(zeroed: bytes, start: int, end: int) -> slice:
    return slice(start + 1, end - 1) if end - start > 1 and zeroed[start : start + 1] == b'"' else slice(start, end)
