"""Follows the console output of one rank: nvprof's own lines, and the tables under them."""

import re
from collections.abc import Callable

from profrepair.core.limits import REPORT_ENTRIES
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.common_rules import CUT_SHORT, MAYBE_CUT
from profrepair.formats.nvprof import cells, counters, rules, summary
from profrepair.formats.nvprof.cells import TIME
from profrepair.formats.nvprof.cpu import CpuProfile
from profrepair.formats.nvprof.process import Process, Remark, UnreadTable
from profrepair.formats.nvprof.rows import CPU
from profrepair.formats.nvprof.table import LAUNCH_COLUMNS, Header, Table, header_of, is_changed_header
from profrepair.formats.nvprof.trace import Trace

# The program's own output can stand before the prefix, or overwrite it. A spreadsheet quotes and pads the line.
_OWN_LINE = re.compile(r"(?:==(\d{1,10})==|(?<!=)========|(?=is profiling process \d)) *+(.*)", re.ASCII)
_MARGIN = re.compile(r"[\s>]*+(?===\d{1,10}== |======== )")
_BANNER = re.compile(r"(?:\w{0,6} )?is profiling process (\d{1,10})[,;] ?command: (.*)", re.ASCII)
_SECTION = re.compile(r"(API calls|Open(?:ACC|MP) \(excl\)):|[A-Z][\w ]{1,40} (?:result|Analysis):")
_MEMORY_SECTION = "Unified Memory profiling result:"
_SECTION_WITH_TABLE = re.compile(rf"(?:Profiling|Event|Metric) result:|API calls:|Open\w+ \(excl\):|{_MEMORY_SECTION}")
_ROW_WITHOUT_HEADER = re.compile(
    rf"\d\.\d\d% +{TIME} +\d+(?: +{TIME}){{3}} |^\s*+{TIME} +{TIME} .*(?:\(\d+ \d+ \d+\)|\[CUDA mem)", re.ASCII
)
_CPU_SECTION = re.compile(r"CPU profiling result \(([a-z ]+)\)")
_DEVICE = re.compile(r"[\s>]*Device \"([^\"]*)\"")
_RANGE = re.compile(r"Range \"(.*)\"")
_EMPTY = re.compile(r"(?<![\w\"'`])No (kernels|events/metrics|API activities) were profiled( in this range)?\.[,;]*$")
_LOSSES = {
    re.compile(r"(\d+ records) have invalid timestamps"): "{} had no valid timestamps, and were dropped",
    re.compile(r"Found (\d+) invalid records"): "nvprof dropped {} of its records as invalid",
    re.compile(r"profiling data (?:are|is) not recorded"): "some records were never flushed",
    re.compile(r"Application received (signal \d+)"): "the program was ended by {}",
    re.compile(r"Execution timeout, stopping the application"): "nvprof's --timeout stopped the program",
    re.compile(r"events or metrics can't be profiled"): "some events or metrics could not be profiled",
    re.compile(r"events or metrics overflowed"): "some events or metrics overflowed",
}
_MAX_UNREAD_TABLES = 10
_MAX_GAP_LINES = 200
"""A table has no end marker. It is over after this many lines of other output."""


class Console:
    """Follows nvprof's output line by line, and hands each table to its reader."""

    def __init__(self, new_process: Callable[[int], Process], on_process: Callable[[Process], None]) -> None:
        self._new_process, self._on_process = new_process, on_process
        self._processes: dict[str | None, Process] = {}
        self._process: Process | None = None
        self.table: Table | None = None
        self._section: Remark | None = None
        """A heading under which nothing has been understood yet."""
        self._section_has_text = False
        self._is_in_unread_table = False
        """A table that cannot be read was reported, and no other has begun since."""
        self._skipped: list[tuple[str, Line]] = []
        """The lines since the table's last row. They are inside the table if another row follows."""
        self._last_row = 0
        """The number of the last line that a table took."""
        self._group: str | None = None
        self._margin = ""
        """The indent or `>` that pasting put before nvprof's last own line, and so before its tables."""
        self._others = 0
        """How many lines of text have come since the last that was nvprof's."""
        self._last = ("", Line(b"", 0, 0), False)
        """The last line that was not blank, and whether a table took it."""

    def take(self, text: str, line: Line) -> bool:
        """Read a line, and say whether it was nvprof's."""
        if not text.strip(" \t,;>"):
            return False
        if margin := _MARGIN.match(text):
            self._margin = margin[0]
        text = text.removeprefix(self._margin)
        is_row = self.table is not None and not text.startswith("==") and self.table.take(text, line)
        self._last = (text, line, is_row)
        if is_row:
            self._report_skipped()
            self._last_row = line.number
        if is_row or self._take_other(text, line) or self._take_unreadable(text, line):
            self._others = 0
            return True
        self._others += 1
        self._section_has_text = True
        if self.table:
            self._skipped.append((text, line))
        if len(self._skipped) > _MAX_GAP_LINES:
            self._close_table()
        return False

    def note_rows(self, last_line: int) -> None:
        """The table has taken rows in bulk."""
        self._report_skipped()
        self._last_row = last_line
        self._others, self._last = 0, ("", Line(b"\n", 0, 0), True)

    def close(self, last_line: int | None) -> None:
        """`last_line` is the file's last, unless lines were skipped since the last that was taken."""
        text, line, is_row = self._last
        is_open = not line.text.endswith(b"\n")
        table, runs_to_the_end = self.table, last_line is not None and self._others <= is_open
        if table and is_open and runs_to_the_end and self._others and _is_start_of_row(text, table):
            table.flag_cut("its last row is not whole", line.number)
        self._close_table(last_line if runs_to_the_end else None)
        if table and is_row and is_open and not table.findings.has_flagged(CUT_SHORT) and text[-1] not in ')]"%':
            table.findings.flag(
                MAYBE_CUT,
                "the file ends in an nvprof row with no line end, so that row may lack its last characters",
                line=line.number,
                effect="The row is read as it is.",
            )
        if self._section and self._process and runs_to_the_end:
            message = f"nvprof's output is cut short after `{self._section.text}`"
            self._process.reading.flag(CUT_SHORT, message, line=self._section.line, effect="Its tables are missing.")
            self._section = None
        self._close_section()
        for process in self._processes.values():
            self._on_process(process)

    def _take_other(self, text: str, line: Line) -> bool:
        own = _OWN_LINE.search(text)
        if own and not _is_quoted(text[: own.start()]) and self._take_own(own[1], _unpadded(own[2], text), line.number):
            return True
        if (header := header_of(text)) and self._open_table(header, line.number):
            return True
        if self._process is None:
            return False
        if empty := _EMPTY.search(text):
            self._close_table()
            self._section = None
            if not empty[2] and empty[1] != "API activities":
                self._process.emptiness = self._process.emptiness or Remark(line.number, f"no {empty[1]} were profiled")
            return True
        if device := _DEVICE.fullmatch(text):
            self._process.device = device[1]
            return True
        # Where nothing migrated, nvprof prints the totals and no table.
        is_memory = self._section and self._section.text == _MEMORY_SECTION and not self._section_has_text
        if is_memory and counters.MEMORY_TOTAL.fullmatch(text):
            self._section, self.table = None, counters.UnifiedMemory(Header([], None), self._process, line.number)
            return self.table.take(text, line)
        return False

    def _take_unreadable(self, text: str, line: Line) -> bool:
        """Report a line that no reader took, if it is clearly nvprof's."""
        # A line with no line end may be the start of a good header.
        if line.text.endswith(b"\n") and is_changed_header(text):
            return self._note_unread_table("this header is not as nvprof prints it", line.number)
        if self.table:
            return not self._skipped and self.table.resembles_row(text) and self.table.refuse(line)
        if self._process and _ROW_WITHOUT_HEADER.search(text[:1000]):
            return self._is_in_unread_table or self._note_unread_table("this row has no known header", line.number)
        return False

    def _note_unread_table(self, reason: str, at: int) -> bool:
        self._section = None
        process = self._enter(None, at)
        process.has_results = self._is_in_unread_table = True
        if len(process.unread) < _MAX_UNREAD_TABLES:
            process.unread.append(UnreadTable(at, f"{reason}, so its table was not read", is_lost=True))
        return True

    def _report_skipped(self) -> None:
        table, skipped = self.table, self._skipped
        if not (table and skipped):
            return
        for text, line in skipped:
            if table.resembles_row(text):
                table.refuse(line)
            else:
                message = "this line is inside a table of nvprof, but is not one of its rows"
                table.findings.flag(rules.LINE_NOT_READ, message, line=line.number, excerpt=line.text)
        skipped.clear()

    def _report_line_after(self, table: Table) -> None:
        """Numbers directly after the last row may be the remains of one more row."""
        for text, line in self._skipped[:1]:
            numbers = cells.units_in(text[:1000].replace(table.header.delimiter or " ", " ").replace('"', " "))
            if line.number == self._last_row + 1 and len(numbers) > 1 and not table.findings.has_flagged(CUT_SHORT):
                message = "this line has numbers and directly follows a table of nvprof, but is not one of its rows"
                table.findings.flag(rules.LINE_NOT_READ, message, line=line.number, excerpt=line.text)

    def _take_own(self, pid: str | None, text: str, at: int) -> bool:
        """Valgrind and sanitizers use the same prefix, so only known words count."""
        if banner := _BANNER.match(text):
            process = self._start(banner[1], at)
            process.command, process.has_banner = banner[2], True
        elif text.startswith("Profiling application: "):
            known = self._processes.get(pid)
            process = self._start(pid, at) if known is None or known.has_results else self._enter(pid, at)
            process.command = text.partition(": ")[2]
        elif cpu := _CPU_SECTION.match(text):
            process = self._enter(pid, at)
            process = self._start(None, at) if process.rows[CPU] and pid is None else process
            process.has_results = True
            self.table = CpuProfile(process, at, is_top_down=cpu[1] == "top down")
        elif (section := _SECTION.fullmatch(text)) and (text == "Profiling result:" or self._process):
            self._open_section(pid, section, at)
        elif process_known := (self._processes.get(pid) if pid else self._process):
            return self._take_remark(process_known, text, at) or bool(pid)
        else:
            return False
        return True

    def _open_section(self, pid: str | None, section: re.Match[str], at: int) -> None:
        # `Profiling result:` heads the other headings too.
        if section[0] != "Profiling result:":
            if self._section and self._section.text == "Profiling result:":
                self._section = None
            # The lines that named the process were not pasted.
            if pid not in self._processes and None in self._processes:
                self._processes[pid] = self._processes.pop(None)
                self._processes[pid].pid = pid
        process = self._enter(pid, at)
        if pid is None and section[0] == "Profiling result:" and process.has_results:
            process = self._start(None, at)
        process.has_results, process.device = True, None
        process.range = process.range if section[1] else None
        self._section, self._group = Remark(at, section[0]), section[1]
        self._section_has_text = False

    def _take_remark(self, process: Process, text: str, at: int) -> bool:
        if found := _RANGE.fullmatch(text):
            self._close_table()
            process.range, self._group = found[1], None
        elif found := _DEVICE.fullmatch(text):
            self._close_table()
            process.device = found[1]
        elif text.startswith("Generated result file: "):
            process.result_file = Remark(at, text.partition(": ")[2])
        elif text.startswith("Data collected at "):
            self._close_table()
        elif text.startswith("Thread ") and isinstance(self.table, CpuProfile):
            self.table = self.table.for_next_thread(at)
        elif text.startswith(("Warning:", "Error:", "Execution timeout")):
            process.has_failed |= text.startswith("Error:") or not process.has_results
            for pattern, meaning in _LOSSES.items():
                if found := pattern.search(text):
                    process.loss = process.loss or Remark(at, meaning.format(*found.groups()))
        else:
            return False
        return True

    def _open_table(self, header: Header, at: int) -> bool:
        kind = _kind_of_table(header)
        if kind is None:
            return False
        self._section = None
        process = self._enter(None, at)
        if "Type" in header.columns and process.summed and not (process.pid or process.range or process.device):
            process = self._start(None, at)
        process.has_results = True
        self.table = (
            summary.Summary(header, process, at, self._group) if kind is summary.Summary else kind(header, process, at)
        )
        self._group = None
        return True

    def _enter(self, pid: str | None, at: int) -> Process:
        """The process of this id, or without one the process of the lines before."""
        self._close_table()
        self._close_section()
        self._process = (self._processes.get(pid) if pid else self._process) or self._start(pid, at)
        return self._process

    def _start(self, pid: str | None, at: int) -> Process:
        self._close_table()
        self._close_section()
        if pid in self._processes or len(self._processes) >= REPORT_ENTRIES // 10:
            self._on_process(self._processes.pop(pid if pid in self._processes else next(iter(self._processes))))
        self._process = self._processes[pid] = self._new_process(at)
        self._process.pid = pid
        return self._process

    def _close_table(self, cut_at: int | None = None) -> None:
        if self.table:
            self._report_line_after(self.table)
            self.table.close(cut_at)
        self.table, self._skipped, self._is_in_unread_table = None, [], False

    def _close_section(self) -> None:
        if self._section and self._process and len(self._process.unread) < _MAX_UNREAD_TABLES:
            line, heading = self._section
            is_lost = self._section_has_text and _SECTION_WITH_TABLE.fullmatch(heading) is not None
            message = f"the text under `{heading}` is not a known table, and was not read"
            self._process.unread.append(UnreadTable(line, message, is_lost))
        self._section = None


def _kind_of_table(header: Header) -> type[Table] | None:
    columns = [column for column in header.columns if column not in ("Type", "Device")]
    # The cells of CSV are found by name, so columns may have been added or moved.
    if columns == summary.COLUMNS or (header.delimiter and {*columns} >= {*summary.COLUMNS}):
        return summary.Summary
    if columns[:2] == ["Start", "Duration"] and "Name" in columns and len(columns) < 64:
        return Trace
    if {*columns} >= {"Invocations", "Min"} and {*columns} & {"Metric Name", "Event Name"}:
        return counters.Counters
    if header.columns[:4] == LAUNCH_COLUMNS and len(header.columns) > 4:
        return counters.LaunchCounters
    return counters.UnifiedMemory if columns[:6] == counters.MEMORY_COLUMNS else None


def _is_quoted(before: str) -> bool:
    """A quote that opens the line is a spreadsheet's."""
    return before != '"' and before.endswith(('"', "'", "`"))


def _unpadded(text: str, line: str) -> str:
    text = text.rstrip(",; ")
    return text.removesuffix('"').replace('""', '"') if line.startswith('"') else text


def _is_start_of_row(text: str, table: Table) -> bool:
    """Is the file's last line the start of a row, and not the program's own output?"""
    start = r'"|\d' if table.header.delimiter else r"\s+[\dA-Z]|\d+(?:\.\d*)?(?:[num]?s?|%)$"
    return re.match(start, text) is not None
