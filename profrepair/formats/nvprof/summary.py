"""The summary: a row for each kernel, copy, API call, OpenACC construct or NVTX range."""

import re

from profrepair.core.limits import REPORT_ENTRIES
from profrepair.core.meaning import Kind
from profrepair.core.text import duration, shorten
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.common_rules import IMPOSSIBLE_VALUE, SUMS_DISAGREE, WRONG_ARITHMETIC
from profrepair.formats.api.format import KernelTime
from profrepair.formats.nvprof import cells
from profrepair.formats.nvprof.cells import NUMBER, TIME
from profrepair.formats.nvprof.process import Process, add_kernel
from profrepair.formats.nvprof.rows import API, GPU, SummaryRow, kind_of_activity
from profrepair.formats.nvprof.table import Header, Table, is_unclosed

COLUMNS = ["Time(%)", "Time", "Calls", "Avg", "Min", "Max", "Name"]

_GAP = r"[\s>]+"
_TYPE = r"[\s>]*+(?:([A-Z][A-Za-z ()]{1,30}):[\s>]*+)?"
_TEXT_ROW = re.compile(
    _TYPE + _GAP.join([f"({NUMBER}|-?nan)%", f"({TIME})", r"(\d{1,20})", *[f"({TIME})"] * 3, r"(\S.*)"]), re.ASCII
)
_TEXT_START = re.compile(rf"{_TYPE}\d+\.\d\d%{_GAP}-?\d|\s*(?:GPU activities|API calls):", re.ASCII)
_CSV_START = re.compile(r'\s*(?:"?(?:GPU activities|API calls|OpenACC \(excl\))|\d+\.\d{6}[,;\t])', re.ASCII)
_TYPE_CELL = re.compile(r"(?:[A-Za-z][A-Za-z ():]*)?")
_API_NAME = re.compile(r"cu(?:da)?[A-Z]\w+")
_OPENACC_LAUNCH = re.compile(r"acc_enqueue_launch@([^:]+):\d+ \((.+)\)")
_CLOCK_STEP = 1e-3


class Summary(Table):
    """A table with the total time of each kernel, copy or API call."""

    def __init__(self, header: Header, process: Process, at: int, group: str | None) -> None:
        """Older versions have no Type column, and name the `group` above the table."""
        super().__init__(header, process, at)
        self._group = group
        self._group_at = at
        self._percent = self._slack = 0.0

    def take(self, text: str, line: Line) -> bool:
        values = self._cells(text)
        calls = cells.count_of(values["Calls"]) if values else None
        if values is None or calls is None:
            is_begun = (_CSV_START if self.header.delimiter else _TEXT_START).match(text)
            return self.take_units(text) or bool(is_begun and self.refuse(line))
        time, average, minimum, maximum = (
            cells.time_of(values[column], self.units.get(column, "")) for column in ("Time", "Avg", "Min", "Max")
        )
        if self.header.delimiter and not self.units and not time:
            return self.refuse(line, "this row's times have no unit: the row of units under the header is missing")
        if not (time and average and minimum and maximum and values["Name"]) or is_unclosed(values["Name"], line):
            return self.refuse(line)
        row = SummaryRow(values["Name"], calls, time, average, minimum, maximum)
        group = self._enter_group(values.get("Type", ""), row.name, line.number)
        if share := cells.quantity(values["Time(%)"]):
            self._percent += share.value
            self._slack += min(share.step, 0.01)
        self._add(row, group, line)
        return True

    def close(self, cut_at: int | None) -> None:
        super().close(cut_at)
        self._check_percentages(cut_at)

    def _resembles_text_row(self, text: str) -> bool:
        units = cells.units_in(text)
        return units.count("us") + ("%" in units) >= 4

    def _cells(self, text: str) -> dict[str, str] | None:
        if self.header.delimiter:
            values = self.named_cells(text)
            return values if values and _TYPE_CELL.fullmatch(values.get("Type", "")) else None
        found = _TEXT_ROW.fullmatch(text)
        return dict(zip(["Type", *COLUMNS], found.groups(""), strict=True)) if found else None

    def _enter_group(self, named: str, row_name: str, at: int) -> str:
        if named and (named != self._group or not self.header.delimiter):
            self._check_percentages(None)
            self._group, self._group_at = named, at
        self._group = self._group or (API if _API_NAME.fullmatch(row_name) else GPU)
        return self._group

    def _check_percentages(self, cut_at: int | None) -> None:
        percent, slack = self._percent, self._slack + 1e-4
        # Where every time is 0, so is every percentage.
        if percent and abs(percent - 100) > slack and not self.is_damaged:
            message = f"the percentages of {self._group} add up to {percent:.6g}, not to 100"
            if cut_at and percent < 100:
                self.flag_cut(message, cut_at)
            else:
                remedy = (
                    "Rows were deleted or changed, or the tables of several ranks are mixed: use --log-file with %p."
                )
                effect = "Totals over these rows are wrong."
                self.findings.flag(SUMS_DISAGREE, message, line=self._group_at, effect=effect, remedy=remedy)
        self._percent = self._slack = 0.0
        self.is_damaged = False

    def _add(self, row: SummaryRow, group: str, line: Line) -> None:
        process = self.process
        times = [time.value for time in row[2:]]
        self.rows += 1
        process.rows[group] += 1
        self.findings.checksum_values([row.calls, *times])
        if min(times) < 0:
            self.findings.flag(IMPOSSIBLE_VALUE, f"{shorten(row.name, 60)} has a negative time", line=line.number)
        elif fault := _fault_of(row):
            message = f"{shorten(row.name, 60)}: {fault}"
            self.findings.flag(WRONG_ARITHMETIC, message, line=line.number, excerpt=line.text)
        elif group == GPU and process.range is None and kind_of_activity(row.name) is Kind.KERNEL:
            kernel = KernelTime(
                row.name, row.calls, row.time.value, device=process.device, line=line.number, longest=row.maximum.value
            )
            add_kernel(process.summed, kernel)
        if (launch := _OPENACC_LAUNCH.fullmatch(row.name)) and len(process.source_files) < REPORT_ENTRIES:
            process.source_files[launch[2]] = launch[1]
        if process.loader:
            process.loader.add_summary(row, group, process.device, process.range)


def _fault_of(row: SummaryRow) -> str | None:
    """Each time is cut to whole nanoseconds, and then rounded to a few digits."""
    _, calls, time, average, minimum, maximum = row

    def exceeds(left: float, right: float, slack: float) -> bool:
        return left - right > slack + _CLOCK_STEP + 2e-4 * left

    if not calls:
        return f"it has no calls, but took {duration(time.value)}" if time.value else None
    if exceeds(minimum.value, average.value, minimum.step + average.step) or exceeds(
        average.value, maximum.value, average.step + maximum.step
    ):
        return f"its average, {duration(average.value)}, is not between its minimum and its maximum"
    share, slack = time.value / calls, average.step + time.step / calls
    if exceeds(share, average.value, slack) or exceeds(average.value, share, slack):
        return f"its average is {duration(average.value)}, but its time divided by its calls is {duration(share)}"
    if exceeds(maximum.value, time.value, maximum.step + time.step):
        return f"its longest call, {duration(maximum.value)}, took more than all calls together"
    return None
