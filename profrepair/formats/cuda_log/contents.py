"""Sorts the header lines and rows of a file into logs, and says at the end what is true of them."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from profrepair.core.repairs import Edit, Mark, MarkKind
from profrepair.core.text import listed, shorten
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.format import KernelTime
from profrepair.formats.api.reading import Reading
from profrepair.formats.cuda_log import faults, header, nvvp, rules, values
from profrepair.formats.cuda_log.columns import CPUTIME, GPUTIME, METHOD, Layout, is_counter
from profrepair.formats.cuda_log.fault_collector import FaultCollector
from profrepair.formats.cuda_log.faults import Fault
from profrepair.formats.cuda_log.grammar import Grammar
from profrepair.formats.cuda_log.header import HeaderLine
from profrepair.formats.cuda_log.log import Log
from profrepair.formats.cuda_log.rows import Rows

MINIMAL_COLUMNS = f"{METHOD},{GPUTIME},{CPUTIME}".encode()

_DROPPED = {
    r"Ignoring the invalid profiler config option: *(.+?)\.?": "the profiler does not know the option {}",
    r"(?:Signal|Counter|Event) '?(\S+?)'? can ?not be profiled in this run\.?": "{} could not be profiled in this run",
}
_MAX_WARNINGS = 1000


@dataclass(frozen=True)
class Summary:
    """What the rules about a run need to know of one file."""

    kernels: list[KernelTime]
    row_count: int
    empty_logs: list[int]
    """The line at which each begins."""
    nvvp_obstacles: list[str]
    nvvp_makes_up: list[str]
    has_doubtful_lines: bool
    """Only an unsafe repair may decide what is whole of them."""


class Contents:
    """Header lines wait until what follows shows whether they begin a log, since other text can look like one."""

    def __init__(self, reading: Reading, collector: FaultCollector, plain: Grammar) -> None:
        self.logs: list[Log] = []
        self.grammar = plain
        """For the next row."""
        self.line_end = b"\n"
        self._span_bounds = array("q")
        """The start and the end of each range of the log's own lines. There can be one for each row."""
        self.keeps_spans = reading.repairing
        self.waiting: list[tuple[Line, HeaderLine]] = []
        self.follows_own_line = False
        """The last line that was not blank belongs to a log."""
        self.is_open = False
        """A line of this block does."""
        self.met_other_text = False
        """A line of this block does not."""
        self.has_pasted_header = False
        self._reading = reading
        self._collector = collector
        self._plain = plain
        self._of_last_log = plain
        self._waiting_tags: set[str] = set()
        self._cut_header: tuple[Line, Edit] | None = None
        """The last line of a cut header and the edit that closes it, until it is known whether rows follow."""
        self._first_offset: int | None = None
        self._dropped: dict[str, tuple[int, dict[str, None]]] = {}
        self._grammars: dict[Grammar, Grammar] = {}

    @property
    def is_in_header(self) -> bool:
        return bool(self.waiting) and header.COLUMNS not in self._waiting_tags

    @property
    def is_among_rows(self) -> bool:
        return bool(self.logs and not self.waiting and (self.grammar.layout or self.grammar.columns))

    def use(self, grammar: Grammar) -> None:
        # Logs with equal headers share one grammar, and with it all that was learnt of their rows.
        self.grammar = self._grammars.setdefault(grammar, grammar)

    def claim(self, start: int, end: int) -> None:
        """Note bytes that belong to a log."""
        self.follows_own_line = self.is_open = True
        if self._first_offset is None:
            self._first_offset = start
        bounds = self._span_bounds
        if bounds and bounds[-1] >= start:
            bounds[-2], bounds[-1] = min(start, bounds[-2]), max(end, bounds[-1])
        elif self.keeps_spans:
            bounds.extend((start, end))

    def add_header_line(self, line: Line, parsed: HeaderLine) -> None:
        tags = self._waiting_tags
        if parsed.tag in tags or (header.COLUMNS in tags and parsed.tag != header.WARNING):
            self.close_header()
        if parsed.tag != header.WARNING:
            self._flag_cut_header()
            if not self._waiting_tags:
                self.use(self._plain)
            self._waiting_tags.add(parsed.tag)
        self.waiting.append((line, parsed))
        self.follows_own_line = self.is_open = True
        if parsed.fault is faults.SPREADSHEET:
            self.use(replace(self.grammar, is_from_spreadsheet=True))
        if parsed.tag == header.COLUMNS:
            self.use(replace(self.grammar, columns=tuple(parsed.value.split(",")), separator=parsed.separator))

    def pass_other_text(self) -> None:
        """In other text, a header with no version line counts only where rows follow it at once."""
        self.follows_own_line, self.met_other_text = False, True
        if self.waiting and self._plain.in_other_text and header.VERSION not in self._waiting_tags:
            self.close_header()

    def log_for_row(self, line: Line, layout: Layout | None) -> Log:
        self._flag_cut_header(rows_follow=True)
        if self.waiting or not self.logs:
            self._accept_header(line.number)
        self.claim(line.offset, line.end)
        log = self.logs[-1]
        if log.layout is None and layout is not None:
            log.layout = layout
            self.use(replace(self.grammar, layout=layout))
        self._of_last_log = self.grammar
        return log

    def add_rows(self, rows: Rows, line_at: Callable[[int], Line]) -> None:
        """Check and count the next rows of the last log."""
        log, reading = self.logs[-1], self._reading
        for fault, has_it in values.faults_of(rows, log, self._plain.in_other_text):
            numbers = rows.lines[has_it]
            removals = (Edit(line.offset, line.end) for line in map(line_at, numbers))
            self._collector.add_many(fault, numbers, lambda number: line_at(number).text, removals)
        log.add(rows, keep=reading.builder is not None)
        if reading.repairing:
            reading.checksum_values(values.measured(rows), "launch")

    def close_header(self, cut: Line | None = None) -> None:
        """No row follows the lines that wait. `cut` is what is left of one more header line."""
        self._flag_cut_header()
        tags, waiting = self._waiting_tags, self.waiting
        if self._plain.in_other_text and not {header.VERSION, header.COLUMNS} <= tags:
            self.waiting, self._waiting_tags = [], set()
            self.grammar = self._of_last_log
            return
        is_cut = cut is not None or (bool(tags) and header.COLUMNS not in tags)
        if is_cut:
            last = cut or waiting[-1][0]
            closing = b"" if header.COLUMNS in tags else MINIMAL_COLUMNS + self.line_end
            self._cut_header = last, Edit(last.offset if cut else last.end, last.end, closing)
            if not cut:
                self._flag_cut_header()
        if waiting:
            self._accept_header(waiting[0][0].number)
        if cut:
            self.claim(cut.offset, cut.end)

    def _flag_cut_header(self, rows_follow: bool = False) -> None:
        """Rows that follow with no header of their own must not be given made-up column names."""
        if self._cut_header:
            (line, edit), self._cut_header = self._cut_header, None
            edit = edit._replace(text=b"") if rows_follow else edit
            self._collector.add(faults.CUT_HEADER, line.number, line.text, [edit])

    def finish(self) -> None:
        reading, logs = self._reading, self.logs
        reading.marks = list(dict.fromkeys(mark for log in logs for mark in log.marks))
        reading.place_marks = partial(_place_marks, self._first_offset or 0, self.line_end)
        bounds = iter(self._span_bounds)
        reading.spans = zip(bounds, bounds, strict=True)
        if not any(log.row_count for log in logs):
            reading.holds_no_records()
        reading.layout = next((log.layout for log in logs if log.layout), None) or (
            "csv" if any(log.tags.get(header.CSV) == "1" for log in logs) else "key-value"
        )
        for message, (line, names) in self._dropped.items():
            reading.flag(rules.DROPPED_COLUMNS, message.format(listed(names, most=12)), line=line)
        # Where rows are lost, that explains why there are none, or none of a kernel.
        is_explained = any(mark.kind is MarkKind.LOST for mark in (*reading.marks, *self._collector.marks()))
        for log in logs:
            self._check(log, is_explained)
        if len(logs) > 1:
            reading.flag(rules.JOINED_LOGS, f"the file holds {len(logs):,} logs", line=logs[1].line)
        reading.summary = Summary(
            kernels=_added_up([kernel for log in logs for kernel in log.kernels()]),
            row_count=sum(log.row_count for log in logs),
            empty_logs=[] if is_explained else [log.line for log in logs if not log.row_count],
            nvvp_obstacles=nvvp.obstacles(logs),
            nvvp_makes_up=nvvp.to_make_up(logs),
            has_doubtful_lines=self._collector.loses_whole_rows()
            or self._collector.needs_a_guess()
            or faults.MAYBE_CUT in self._collector,
        )
        if reading.builder is not None:
            threads: Counter[int] = Counter()
            for log in logs:
                context = int(log.tags.get(header.CONTEXT, 0))
                log.place = (context, threads[context])
                log.build(reading.builder)
                threads[context] += 1

    def _accept_header(self, line: int) -> None:
        if self._waiting_tags or not self.logs:
            self.logs.append(Log(self.waiting[0][0].number if self.waiting else line))
        log = self.logs[-1]
        for place, parsed in self.waiting:
            self.claim(place.offset, place.end)
            if parsed.fault:
                self.has_pasted_header |= log is self.logs[0]
                edit = Edit(place.offset, place.offset + len(place.text.rstrip(b"\r\n")), parsed.clean)
                self._collector.add(parsed.fault, place.number, place.text, [edit])
            if parsed.tag == header.WARNING:
                self._read_warning(log, place, parsed.value)
            else:
                log.tags[parsed.tag] = parsed.value
                log.api = log.api or parsed.api
        self.waiting, self._waiting_tags = [], set()
        self._of_last_log = self.grammar

    def _read_warning(self, log: Log, line: Line, text: str) -> None:
        if mark := header.mark_in(text):
            log.marks.append(mark)
            return
        if len(log.warnings) < _MAX_WARNINGS:
            log.warnings.append(text)
        for pattern, message in _DROPPED.items():
            if match := re.fullmatch(pattern, text):
                self._dropped.setdefault(message, (line.number, {}))[1][shorten(match[1], 60)] = None
                return
        if not text.startswith((header.OWN_WARNING, "The legacy Command Line Profiler is deprecated")):
            self._collector.add(Fault(rules.PROFILER_WARNING, "the profiler left a warning"), line.number, line.text)

    def _check(self, log: Log, has_lost_rows: bool) -> None:
        if not log.row_count:
            return
        parts = {header.DEVICE: "device line", header.COLUMNS: "line of column names"}
        if header.VERSION in self.logs[0].tags:
            parts = {header.VERSION: "version line", **parts}
        if missing := [part for tag, part in parts.items() if tag not in log.tags]:
            what = f"no {' and no '.join(missing)}" if log.tags else "no header, so they may be only part of a log"
            self._reading.flag(rules.MISSING_HEADER, f"the rows have {what}", line=log.line)
        counters = [shorten(column, 60) for column in log.columns if is_counter(column)]
        if counters and not has_lost_rows and not log.kernels():
            message = f"no kernel was logged, so there is no value for {listed(counters)}"
            self._reading.flag(rules.NO_KERNEL_ROWS, message, line=log.line)


def _added_up(kernels: list[KernelTime]) -> list[KernelTime]:
    """One entry for a kernel that ran in several contexts of one device."""
    totals: dict[tuple[object, ...], KernelTime] = {}
    for kernel in kernels:
        key = (kernel.name, kernel.device, kernel.device_number)
        if earlier := totals.get(key):
            time = (earlier.device_time or 0) + (kernel.device_time or 0)
            kernel = earlier._replace(launches=earlier.launches + kernel.launches, device_time=time)
        totals[key] = kernel
    return list(totals.values())


def _place_marks(offset: int, line_end: bytes, marks: Sequence[Mark]) -> list[Edit]:
    return [Edit(offset, offset, b"".join(header.mark_line(mark) + line_end for mark in marks))]
