"""The rows of one table, and the relations that hold among their numbers."""

import re
from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from math import nan
from typing import NamedTuple

from profrepair.core.text import shorten
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import WRONG_ARITHMETIC
from profrepair.formats.nsight import calls
from profrepair.formats.nsight.stats.headings import Header, Shape, cells_of

KERNELS, COPIES = "kernels", "copies"
"""With the groups of host rows in `calls`, these are the subjects of a table's rows."""

_CATEGORIES = {"CUDA_KERNEL": KERNELS, "MEMORY_OPER": COPIES, "CUDA_API": calls.API}
_GROUPED = r"-?(?:\d{1,3}(?:[%s' ]\d{3}){1,7}|\d{1,20})(?:[%s]\d{1,20})?(?:[eE][+-]?\d\d?)?"
_NUMBER = {".": re.compile(_GROUPED % (",", "."), re.ASCII), ",": re.compile(_GROUPED % (".", ","), re.ASCII)}
_START_OF_ROW = re.compile(r"[|\s]*[\d.,]+[|,;\s]+[\d.,]+[|,;\s]+[\d.,]")
_NANOSECOND = 1e-3


class Number(NamedTuple):
    value: float
    slack: float
    """Half of its last printed digit."""


class Entry(NamedTuple):
    """Times are in microseconds."""

    subject: str
    name: str
    device: str | None
    calls: float
    time: float
    line: int


@dataclass
class Trace:
    """Single events on one device. A name is an index into the table's `entries`."""

    entry: "array[int]" = field(default_factory=lambda: array("i"))
    start: "array[float]" = field(default_factory=lambda: array("d"))
    duration: "array[float]" = field(default_factory=lambda: array("d"))
    stream: "array[float]" = field(default_factory=lambda: array("d"))


class Table:
    def __init__(self, header: Header, title: str, line: int, keeps_events: bool) -> None:
        """`title` is in lower case, and empty where the table has none."""
        self.header, self.title, self.line = header, title, line
        self.entries: list[Entry] = []
        self.traces: dict[str, Trace] = defaultdict(Trace)
        self.is_whole = True
        self.has_open_ranges = False
        self._keeps_events = keeps_events
        self._places: dict[tuple[str, str | None], int] = {}
        self._shares: list[tuple[float, Number]] = []
        self._percent_sum = 0.0
        self._spans: list[tuple[int, int]] = []
        self._name = next(header.columns[name] for name in ("Name", "Range", "Operation") if name in header.columns)

    @property
    def subjects(self) -> set[str]:
        return {entry.subject for entry in self.entries}

    def take_ruler(self, text: str) -> None:
        spans = [dashes.span() for dashes in re.finditer("-+", text)]
        self._spans = spans if len(spans) == len(self.header.columns) else []

    def take_row(self, text: str, line: int, findings: Collector, needs_name: bool) -> bool:
        """Says whether the line is a whole row."""
        cells = self._cells(text)
        if len(cells) != len(self.header.columns) or (needs_name and not cells[self._name]):
            return False
        name = cells[self._name] or "unnamed"
        if self._is_open_range(cells):
            self.has_open_ranges = True
            return True
        try:
            if self.header.shape is Shape.TRACE:
                self._take_event(cells, name, line)
            else:
                self._take_sums(cells, name, line, findings)
        except ValueError:
            return False
        return True

    def looks_like_a_row(self, text: str) -> bool:
        """For a line that is no whole row: is it a damaged one, and not other output?"""
        if _START_OF_ROW.match(text) and (self.may_go_on() or len(text.split()) > 5):
            return True
        cells = self._cells(text)
        numbers = sum(any(each.fullmatch(cell) for each in _NUMBER.values()) for cell in cells)
        return len(cells) == len(self.header.columns) and numbers > len(cells) / 2

    def may_go_on(self) -> bool:
        return not self._shares or self._percent_sum < 100 - 0.05 * len(self._shares)

    def wrong_percent_sum(self) -> float | None:
        """The sum of the percentages, where they are not the rows' shares of the time that is listed."""
        total, slack = (sum(time[part] for _, time in self._shares) for part in (0, 1))
        # In some locales nsys drops the digit after the point.
        rounding = 1 if all(percent.is_integer() for percent, _ in self._shares) else 0.051
        for percent, time in self._shares if total > slack else ():
            least, most = (time.value - time.slack) / (total + slack), (time.value + time.slack) / (total - slack)
            if not 100 * least - rounding <= percent <= 100 * most + rounding:
                return self._percent_sum
        return None

    def _is_open_range(self, cells: list[str]) -> bool:
        """Where no NVTX range ever ended, nsys prints their number and no times."""
        columns = self.header.columns
        if "Range" not in columns or not cells[columns["Count"]][:1].isdigit():
            return False
        return all(cells[columns[each]] in ("", "None") for each in ("Total", "Avg"))

    def _cells(self, text: str) -> list[str]:
        columns, spans = self.header.columns, self._spans
        if self.header.delimiter:
            cells = cells_of(text, self.header.delimiter)
            # In a ruled table, nothing protects the bar in `operator|`.
            if self.header.delimiter == "|" and self._name == len(columns) - 1:
                cells[self._name :] = ["|".join(cells[self._name :])] * (len(cells) > self._name)
            return cells
        gaps = (text[end:start] for (_, end), (start, _) in zip([(0, 0), *spans], spans, strict=False))
        if spans and len(text) >= spans[-2][0] and not "".join(gaps).strip():
            return [text[start:end].strip() for start, end in spans[:-1]] + [text[spans[-1][0] :].strip()]
        # A paste has changed the blanks. Only a summary has a value in every cell, and its name last.
        if self.header.shape in (Shape.TRACE, Shape.MEANS):
            return []
        if self.header.shape is Shape.BY_GRID:
            words = text.split(maxsplit=len(columns) + 3)
            return words[:-5] + words[-1:]
        return text.split(maxsplit=len(columns) - 1)

    def _take_event(self, cells: list[str], name: str, line: int) -> None:
        columns, scale = self.header.columns, self.header.microseconds
        start, time = (self._time_of_event(cells[columns[each]]) * scale for each in ("Start", "Duration"))
        is_on_device = "Strm" in columns
        device = cells[columns["Device"]] if "Device" in columns else None
        place = self._places.setdefault((name, device), len(self.entries))
        if place == len(self.entries):
            subject = calls.API if not is_on_device else COPIES if name.startswith("[CUDA ") else KERNELS
            self.entries.append(Entry(subject, name, device, 0, 0, line))
        entry = self.entries[place]
        self.entries[place] = Entry(entry.subject, name, device, entry.calls + 1, entry.time + time, entry.line)
        if self._keeps_events and is_on_device:
            trace, stream = self.traces[device or ""], cells[columns["Strm"]]
            trace.entry.append(place)
            trace.start.append(start)
            trace.duration.append(time)
            trace.stream.append(float(stream) if stream.isdecimal() else nan)

    def _time_of_event(self, cell: str) -> float:
        if cell.isdecimal() and len(cell) < 20:
            return float(cell)
        # Nanoseconds are whole, so three digits after a point are a locale's thousands.
        is_grouped = self.header.microseconds == _NANOSECOND and re.search(r"\.\d{3}$", cell)
        return _number(cell, "," if is_grouped else ".").value

    def _take_sums(self, cells: list[str], name: str, line: int, findings: Collector) -> None:
        columns, scale = self.header.columns, self.header.microseconds
        # nsys prints numbers as the locale does. A percentage always has a decimal sign, and never thousands.
        point = "," if "%" in columns and "," in cells[columns["%"]] else "."

        def time_in(column: str) -> Number:
            value, slack = _number(cells[columns[column]], point)
            return Number(value * scale, max(slack * scale, _NANOSECOND))

        count, mean = _number(cells[columns["Count"]], point).value, time_in("Avg")
        least, most = (time_in(column) if column in columns else mean for column in ("Min", "Max"))
        total = time_in("Total") if "Total" in columns else Number(mean.value * count, 0)
        if "%" in columns:
            self._shares.append((_number(cells[columns["%"]], point).value, total))
            self._percent_sum += self._shares[-1][0]
        subject = self._subject(cells, name)
        self.entries.append(Entry(subject, name, None, count, total.value, line))
        if abs(mean.value * count - total.value) > (mean.slack * count + total.slack) * 1.001:
            findings.flag(
                WRONG_ARITHMETIC, f"the average of {shorten(name, 60)} is not its total over its count", line=line
            )
        elif not least.value - least.slack - mean.slack <= mean.value <= most.value + most.slack + mean.slack:
            message = f"the average of {shorten(name, 60)} is not between its minimum and its maximum"
            findings.flag(WRONG_ARITHMETIC, message, line=line)

    def _subject(self, cells: list[str], name: str) -> str:
        """Empty for rows that are not loaded, such as those of graphics."""
        columns, title = self.header.columns, self.title
        if "Category" in columns:
            return _CATEGORIES.get(cells[columns["Category"]], "")
        if "Range" in columns:
            return calls.NVTX if "nvtx" in title or not title else ""
        if "Operation" in columns or name.startswith("[CUDA mem"):
            return COPIES
        if self.header.shape is Shape.MEANS or self.header.count_heading == "Instances":
            return KERNELS if "kern" in title or not title else ""
        if "openacc" in title or "@" in name:
            return calls.OPENACC
        if "cuda" in title or (not title and re.match("cu(?:da)?[A-Z]", name)):
            return calls.API
        return calls.OS_RUNTIME if re.search("osrt|os runtime|operating system|^$", title) else ""


def _number(cell: str, point: str) -> Number:
    if not _NUMBER[point].fullmatch(cell):
        raise ValueError(cell)
    digits, _, exponent = re.sub(rf"[^\d{point}eE+-]", "", cell).replace(",", ".").lower().partition("e")
    scale = 10.0 ** int(exponent or 0)
    return Number(float(digits) * scale, 0.5 * scale / 10 ** len(digits.partition(".")[2]))
