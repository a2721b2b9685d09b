"""Tables of hardware events and metrics, and of unified memory's migrations and faults."""

import re
from itertools import groupby

from profrepair.core.limits import REPORT_ENTRIES
from profrepair.core.text import shorten
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.common_rules import WRONG_ARITHMETIC
from profrepair.formats.nvprof import cells, rules
from profrepair.formats.nvprof.cells import NUMBER, Quantity
from profrepair.formats.nvprof.process import Process
from profrepair.formats.nvprof.rows import COUNTERS, UNIFIED_MEMORY, CounterRow
from profrepair.formats.nvprof.table import LAUNCH_COLUMNS, Header, Table

MEMORY_COLUMNS = ["Count", "Avg Size", "Min Size", "Max Size", "Total Size", "Total Time"]

_NO_VALUE = ("", "N/A")
_KERNEL = re.compile(r"(?:[\s>]*+Device \"([^\"]*)\")?.{0,80}?\bKernel: ?(.+)")
_COUNTER_START = re.compile(r"[\s>]*(\d{1,20})\s+([A-Za-z][\w.]*)( \(\d+ instances\))?(?:\s+|$)", re.ASCII)
# A count and a name in nvprof's wide columns, wherever they stand on the line.
_ALIGNED_COUNTER = re.compile(r"\d\s{2,}+(?:[a-z][a-z\d]*+_\w++\s{2}|[a-z]\w*+\s{2,}+[A-Z])", re.ASCII)
_VALUE = rf"{NUMBER}[A-Za-z/%]*|[A-Z][a-z]+ \(\d+\)|<[A-Z]+>|N/A"
_WORD = re.compile(rf"(?:({_VALUE})|\S+)(?!\S)", re.ASCII)
_LAUNCH_START = re.compile(r"\s*+([A-Z].{0,60}?\S)\s++\d++\s++\d++\s++(?=[A-Za-z_])", re.ASCII)
_SIZE = rf"({NUMBER}[KMGT]?B|-)\s+"
_MEMORY_ROW = re.compile(rf"[\s>]*(\d{{1,20}})\s+{_SIZE * 4}({cells.TIME}|-)\s+(\S.*)", re.ASCII)
_MEMORY_START = re.compile(rf"\s*\d+\s+{_SIZE}", re.ASCII)
MEMORY_TOTAL = re.compile(r'[\s>"]*(Total [A-Za-z ]{1,40}): (\d+)[",;]*', re.ASCII)
_DEVICE_CELL = re.compile(r'\s*"?[^",;]{1,80} \(\d+\)"?[,;\t]')


class Counters(Table):
    """A table of hardware events or metrics for each kernel."""

    def __init__(self, header: Header, process: Process, at: int) -> None:
        super().__init__(header, process, at)
        self._kernel: str | None = None
        self._seen: dict[str, list[str]] = {}
        """The cells of each counter under this kernel."""
        self._sort = "metric" if "Metric Name" in header.columns else "event"
        self._value_columns = header.columns[header.columns.index("Min") :]

    def take(self, text: str, line: Line) -> bool:
        if self.header.delimiter:
            return self._take_csv(text, line, self.header.delimiter)
        if found := _KERNEL.fullmatch(text):
            self.process.device, self._kernel, self._seen = found[1] or self.process.device, found[2], {}
            return True
        start = _COUNTER_START.match(text)
        if not start:
            return False
        name, rest = start[2] + (start[3] or ""), text[start.end() :]
        values = [rest] if start[3] else _values_in(rest, len(self._value_columns))
        if not values:
            return "_" in name and self.refuse(line)
        # A program's own `10 steps 0.1 0.2 0.3` has no description.
        if "_" not in name and "Metric Description" in self.header.columns and rest.startswith(values[0]):
            return False
        if name in self._seen and not start[3]:
            if self._seen[name] == values:
                return True
            # The line that named the next kernel is damaged or gone.
            self._kernel = None
        if self._kernel is None:
            return self.refuse(line, "the `Kernel:` line above this row is missing")
        if len(self._seen) < REPORT_ENTRIES:
            self._seen[name] = values
        return self._add(self._kernel, name, int(start[1]), values, line)

    def _resembles_text_row(self, text: str) -> bool:
        return _ALIGNED_COUNTER.search(text) is not None and sum(map(bool, _WORD.findall(text))) >= 2

    def _take_csv(self, text: str, line: Line, delimiter: str) -> bool:
        row, columns = cells.split(text, delimiter), self.header.columns
        named = dict(zip(columns, row, strict=False))
        launches = cells.count_of(named.get("Invocations", ""))
        if len(row) < len(columns) or launches is None:
            return bool(_DEVICE_CELL.match(text) and self.refuse(line))
        self.process.device = named.get("Device")
        name = named.get("Metric Name") or named.get("Event Name", "")
        return self._add(named.get("Kernel", ""), name, launches, row[columns.index("Min") :], line)

    def _add(self, kernel: str, name: str, launches: int, texts: list[str], line: Line) -> bool:
        values: dict[str, Quantity] = {}
        place = f"{name} of {shorten(kernel, 60)}"
        has_instances = name.endswith(" instances)")
        for column, cell in () if has_instances else zip(self._value_columns, texts, strict=False):
            if value := cells.quantity(cell):
                values[column] = value
            elif not cell.startswith("<") and cell != "N/A":
                return self.refuse(line)
        _flag_overflow(self, place, texts, line)
        least, most = values.get("Min"), values.get("Max")
        if least and most and least.value > most.value + least.step + most.step:
            self.findings.flag(WRONG_ARITHMETIC, f"{place}: its minimum is above its maximum", line=line.number)
        self.rows += 1
        self.process.rows[COUNTERS] += 1
        self.findings.checksum_values([launches, *(value.value for value in values.values())])
        if self.process.loader:
            instances = " ".join(filter(None, texts)) if has_instances else ""
            row = CounterRow(kernel, name, launches, values, instances, self._sort)
            self.process.loader.add_counter(row, self.process.device)
        return True


class LaunchCounters(Table):
    """With `--print-gpu-trace`, a row for each launch and a column for each counter."""

    def take(self, text: str, line: Line) -> bool:
        names, row = self.header.columns[len(LAUNCH_COLUMNS) :], self._cells(text)
        if self.take_units(text):
            return True
        if row is None:
            return bool((_DEVICE_CELL if self.header.delimiter else _LAUNCH_START).match(text) and self.refuse(line))
        device, kernel, *texts = row
        values = [cells.quantity(cell, self.units.get(name, "")) for name, cell in zip(names, texts, strict=True)]
        if not all(
            value or cell.startswith("<") or cell in _NO_VALUE for value, cell in zip(values, texts, strict=True)
        ):
            return self.refuse(line)
        _flag_overflow(self, f"a counter of {shorten(kernel, 60)}", texts, line)
        self.rows += 1
        self.process.rows[COUNTERS] += 1
        self.findings.checksum_values([value.value for value in values if value])
        for name, value in zip(names, values, strict=True):
            if value and self.process.loader and name != "Correlation_ID":
                counter = CounterRow(kernel, name, 1, dict.fromkeys(["Min", "Max", "Avg"], value), "")
                self.process.loader.add_counter(counter, device)
        return True

    def _cells(self, text: str) -> list[str] | None:
        """The device, the kernel and the counters."""
        names = self.header.columns[len(LAUNCH_COLUMNS) :]
        if self.header.delimiter:
            row = self.named_cells(text)
            return [row["Device"], row["Kernel"], *(row[name] for name in names)] if row and row["Kernel"] else None
        start = _LAUNCH_START.match(text)
        words = list(_WORD.finditer(text, start.end()))[-len(names) :] if start else []
        if not start or len(words) < len(names) or not all(word[1] for word in words):
            return None
        kernel = text[start.end() : words[0].start()].strip()
        return [start[1], kernel, *(word[1] for word in words)] if kernel else None


class UnifiedMemory(Table):
    """The table of page faults and migrations."""

    may_be_empty = True

    def take(self, text: str, line: Line) -> bool:
        loader = self.process.loader
        if total := MEMORY_TOTAL.fullmatch(text):
            if loader:
                loader.metadata[total[1]] = total[2]
            self.rows += 1
            return True
        row = self._cells(text)
        if row is None:
            return bool((_DEVICE_CELL if self.header.delimiter else _MEMORY_START).match(text) and self.refuse(line))
        count, time = cells.quantity(row[0]), cells.time_of(row[5])
        if count is None and row[0].strip("-"):
            return self.refuse(line)
        sizes = {
            column: size.value
            for column, size in zip(MEMORY_COLUMNS[1:5], map(cells.quantity, row[1:5]), strict=True)
            if size
        }
        self.rows += 1
        self.process.rows[UNIFIED_MEMORY] += 1
        self.findings.checksum_values([value.value for value in (count, time) if value])
        if loader:
            loader.add_memory(row[6], count, time, sizes, self.process.device)
        return True

    def _resembles_text_row(self, text: str) -> bool:
        units = cells.units_in(text)
        return units.count("B") + text.split().count("-") >= 3 and bool({"B", "us"} & {*units})

    def _cells(self, text: str) -> list[str] | None:
        """The cells from Count to the name. In CSV the time has no unit, so it cannot be used."""
        if self.header.delimiter is None:
            found = _MEMORY_ROW.fullmatch(text)
            return list(found.groups()) if found else None
        row = cells.split(text, self.header.delimiter)
        if len(row) < 8 or not row[7]:
            return None
        self.process.device = row[0]
        return row[1:8]


def _values_in(text: str, count: int) -> list[str]:
    """The values follow each other, after a description and perhaps before someone's comment."""
    runs = (list(words) for are_values, words in groupby(_WORD.findall(text), key=bool) if are_values)
    return next((run[-count:] for run in runs if len(run) >= count), [])


def _flag_overflow(table: Table, place: str, texts: list[str], line: Line) -> None:
    if mark := next((cell for cell in texts if cell.startswith("<")), None):
        table.findings.flag(
            rules.INCOMPLETE_TABLE,
            f"{place} is {shorten(mark, 20)}",
            line=line.number,
            effect="The value is missing.",
            remedy="Count fewer events at once, or profile a shorter launch.",
        )
