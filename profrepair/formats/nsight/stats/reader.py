"""Finds the tables of `nsys stats` in a log, and which run each is of. Other lines of the log are ignored."""

import re
from dataclasses import dataclass

from profrepair.core.limits import REPORT_ENTRIES
from profrepair.core.text import plural
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.common_rules import CUT_SHORT, SUMS_DISAGREE, UNREADABLE_ROW
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.nsight import rules
from profrepair.formats.nsight.stats.headings import header_of
from profrepair.formats.nsight.stats.runs import PrintedRun, conclude
from profrepair.formats.nsight.stats.table import Table
from profrepair.formats.nsight.summary import Summary
from profrepair.formats.textio.embedded import EmbeddedReportReader, unwrap
from profrepair.formats.textio.quoting import is_quoted_report

_TITLE = re.compile(
    r"(?:Processing|Exporting) \[(?P<database>.*)\] with \[(?:.*[/\\])?(\w+)[^/\\]*\]"
    r"|Running \[(?:\S*[/\\])?(\w+)(?:\.py)? .*\]"
    r"|\[\d+/\d+\] Executing '(\w+)\S*' stats report"
    r"|\*\* ([\w /&()-]+ \(\w+\S*\)):$"
    r"|(?:Generating )?([A-Z][\w /-]{2,60} Statistics)(?: \([\w ]+\))?(?::|\.\.\.)?$"
)
_READ_TITLE = re.compile(r"(?:gpu_?kern|api|mem_?time|nvtx)_?sum|gpu_?trace|cuda (?:kernel|api) statistics")
_LIKE_A_HEADER = re.compile(r"(?i)(?=[^{]*$)(?=.*(?:total.?time|duration))(?=.*(?:name|range|operation))")
_NEW_RUN = re.compile(r"Generating '.*\.qdstrm'|Collecting data\.\.\.")
_NO_KERNELS = re.compile(r"SKIPPED: .* does not contain CUDA kernel data")
_RULER = re.compile(r"[-+= ]*--[-+= ]*")
_NUMBER_AT_END = re.compile(r"[\s,;][-+\d.eE]+$")
_LONGEST_TITLE = 2000
_LINES_AFTER_TITLE = 6


@dataclass
class _Console:
    """The output of one rank."""

    run: PrintedRun | None = None
    table: Table | None = None
    title: str = ""
    lines_since_title: int = 0
    database: str | None = None
    after_blank: bool = False


class Reader(EmbeddedReportReader):
    def __init__(self, source: Source, reading: Reading) -> None:
        super().__init__()
        self._source, self._reading = source, reading
        self._consoles: dict[str, _Console] = {}
        self._runs: list[PrintedRun] = []

    def take(self, line: Line) -> bool:
        label, text = unwrap(line.text)
        if (label := label.strip()) not in self._consoles and len(self._consoles) > REPORT_ENTRIES:
            return False
        console, words = self._consoles.setdefault(label, _Console()), text.strip()
        if not words:
            console.after_blank |= line.text.endswith(b"\n")
            return False
        if words[0].isalpha() or words[0] in '[*|",;':
            if self._take_heading(console, text, line.number):
                return True
            console.lines_since_title += 1
        return console.table is not None and self._take_in_table(console, console.table, text, line)

    def leave(self) -> None:
        for console in self._consoles.values():
            self._close_table(console)
            console.title = ""

    def finish(self) -> bool:
        for console in self._consoles.values():
            self._close_table(console, is_at_end=self.is_at_end())
        tables = [table for run in self._runs for table in run.tables]
        # A lone header may be a quotation.
        if not any(table.entries for table in tables) and not (self._reading.diagnoses and self._source.named):
            return False
        self._reading.layout = "csv" if tables and tables[0].header.delimiter in (",", ";", "\t") else "text"
        is_whole = all(each.is_whole for each in tables) and not self._reading.has_flagged(rules.STATS_TABLE_NOT_READ)
        summary = self._reading.summary = Summary(has_events=True, is_incomplete=not is_whole)
        conclude(self._runs, self._reading, summary)
        return not is_quoted_report(self._source, is_whole=not self._reading.diagnoses)

    def _take_heading(self, console: _Console, text: str, number: int) -> bool:
        words = text.strip()[:_LONGEST_TITLE]
        if header := header_of(text):
            self._close_table(console)
            title = console.title if console.lines_since_title <= _LINES_AFTER_TITLE else ""
            console.table = Table(header, title, number, keeps_events=self._reading.builder is not None)
            console.title, console.after_blank = "", False
        elif found := _TITLE.match(words):
            self._close_table(console)
            console.title, console.lines_since_title = found[found.lastindex or 0].lower(), 0
            if found["database"] and found["database"] != console.database:
                console.run, console.database = None, found["database"]
        elif _NEW_RUN.match(words):
            self._close_table(console)
            console.run = None
        elif words.startswith("SKIPPED:"):
            self._close_table(console)
            if _NO_KERNELS.match(words):
                self._run_of(console).no_kernels_at = number
        else:
            is_awaited = _READ_TITLE.search(console.title) and console.lines_since_title <= _LINES_AFTER_TITLE
            if is_awaited and _LIKE_A_HEADER.match(words):
                console.title = ""
                message = "a table of nsys stats has headings that are not known, and was not read"
                self._reading.flag(rules.STATS_TABLE_NOT_READ, message, line=number)
            return False
        return True

    def _take_in_table(self, console: _Console, table: Table, text: str, line: Line) -> bool:
        if _RULER.fullmatch(text):
            if table.entries:
                console.after_blank = True
                self._close_table(console)
            else:
                table.take_ruler(text)
                console.after_blank = False
            return True
        is_ended = line.text.endswith(b"\n")
        # A paste can put blank lines between rows. A program's own table of numbers ends in no name.
        is_open = not console.after_blank or table.may_go_on() or not _NUMBER_AT_END.search(text[-40:])
        if is_open and table.take_row(text, line.number, self._reading, needs_name=not is_ended):
            console.after_blank = False
            return True
        if console.after_blank:
            self._close_table(console)
        elif not is_ended and re.match(r"[|\s]*\d", text):
            self._flag_cut(table, "the file ends in the middle of a row", line.number)
        elif table.looks_like_a_row(text):
            table.is_whole = False
            effect, message = "", "a row of a table of nsys stats lacks values, or has junk among them"
            self._reading.flag(UNREADABLE_ROW, message, line=line.number, excerpt=line.text, effect=effect)
        elif table.entries and table.header.delimiter and text.count(table.header.delimiter) > 4:
            # The header of a table that is not read.
            self._close_table(console)
        return False

    def _close_table(self, console: _Console, is_at_end: bool = False) -> None:
        table, console.table = console.table, None
        if table is None or (table.has_open_ranges and not table.entries):
            return
        percent = table.wrong_percent_sum() if table.is_whole else None
        lacks_last_rows = not table.entries or (percent is not None and percent < 100 and not console.after_blank)
        if is_at_end and table.is_whole and lacks_last_rows:
            self._flag_cut(table, f"the file ends in a table, after {plural(len(table.entries), 'row')}", table.line)
        elif table.is_whole and not table.entries:
            message = "no row of a table of nsys stats fits its headings"
            self._reading.flag(rules.STATS_TABLE_NOT_READ, message, line=table.line)
        elif percent is not None:
            table.is_whole = False
            message = f"the percentages of a table do not fit its times, and add up to {percent:.1f}"
            self._reading.flag(SUMS_DISAGREE, message, line=table.line, effect="", remedy="Look for deleted rows.")
        if console.run and console.run.has_one_like(table):
            console.run = None
        self._run_of(console).tables.append(table)

    def _flag_cut(self, table: Table, message: str, line: int) -> None:
        table.is_whole = False
        self._reading.flag(CUT_SHORT, message, line=line, effect="", remedy="Run nsys stats on the report again.")

    def _run_of(self, console: _Console) -> PrintedRun:
        if console.run is None:
            console.run = PrintedRun()
            self._runs.append(console.run)
        return console.run
