"""Reads nvprof's console output, as text or CSV, for any number of processes. Other lines of the log are ignored."""

from collections.abc import Callable
from functools import partial

from profrepair.core.findings import Severity
from profrepair.core.limits import REPORT_ENTRIES
from profrepair.formats.api.blocks import Block, Line
from profrepair.formats.api.format import Overview
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.nvprof import rules
from profrepair.formats.nvprof.cells import device_and_number
from profrepair.formats.nvprof.console import Console
from profrepair.formats.nvprof.loading import ProcessLoader
from profrepair.formats.nvprof.process import KernelTotals, Process, add_kernel
from profrepair.formats.nvprof.rows import API, COUNTERS, GPU, UNIFIED_MEMORY
from profrepair.formats.nvprof.trace import Trace
from profrepair.formats.textio.embedded import EmbeddedReportReader, unwrap
from profrepair.formats.textio.quoting import is_quoted_report


class Reader(EmbeddedReportReader):
    """Finds nvprof's output in a log, and checks each process in it."""

    def __init__(self, source: Source, reading: Reading) -> None:
        super().__init__()
        self._source, self._reading = source, reading
        self._consoles: dict[str, Console] = {}
        """By the launcher's label, so that the lines of ranks may be mixed."""
        self._nodes: list[ProcessLoader] = []
        self._kernels: KernelTotals = {}
        self._programs: set[str] = set()
        self._overview = reading.summary = Overview(ranks=0)
        self._gaps: list[Callable[[], None]] = []
        """Findings whose severity depends on whether the file has any measurement."""
        self._has_command = False
        self._conflict_at: int | None = None
        self._is_in_conflict = False

    def take(self, line: Line) -> bool:
        if line.text.startswith((b"<<<<<<< ", b">>>>>>> ")):
            self._conflict_at = self._conflict_at or line.number
            self._is_in_conflict |= line.text.startswith(b">") and self._conflict_at < line.number
            return False
        label, text = unwrap(line.text)
        label = label.strip()
        if label not in self._consoles:
            if label and ("==" not in text or len(self._consoles) > REPORT_ENTRIES):
                return False
            self._consoles[label] = Console(self._new_process, self._end_process)
        console = self._consoles[label]
        is_own = console.take(text, line)
        if console.table and console.table.header.columns and not self._reading.layout:
            self._reading.layout = "csv" if console.table.header.delimiter else "text"
        return is_own

    def take_many(self, block: Block, position: int, number: int) -> int:
        console = self._consoles.get("")
        if console is None or not isinstance(console.table, Trace):
            return position
        reached = console.table.take_many(block.data, position, number)
        if reached > position:
            console.note_rows(number - 1 + block.data.count(b"\n", position, reached))
        return reached

    def finish(self) -> bool:
        for console in self._consoles.values():
            console.close(self.last_line.number if self.is_at_end() else None)
        for flag_gap in self._gaps:
            flag_gap()
        if self._is_in_conflict:
            message = "the file holds both sides of a merge conflict"
            self._reading.flag(rules.MERGE_CONFLICT, message, line=self._conflict_at)
        self._reading.layout = self._reading.layout or "text"
        self._sum_up()
        is_empty = not self._overview.ranks
        # A lone header or heading may be a quotation.
        is_announced = self._has_command or self._source.named
        # In a walk, a log that only points to a binary file would pass for the profile that it is not.
        is_worth_telling = any(
            self._source.named or each.finding.rule != rules.RESULT_IN_OTHER_FILE.name
            for each in self._reading.diagnoses
        )
        is_found = not is_empty or (is_announced and is_worth_telling)
        return is_found and not is_quoted_report(self._source, is_whole=not is_empty and not self._reading.diagnoses)

    def _new_process(self, at: int) -> Process:
        builder = self._reading.builder
        return Process(self._reading, ProcessLoader(builder, self._nodes) if builder else None, at)

    def _end_process(self, process: Process) -> None:
        rows, overview = +process.rows, self._overview
        for kernel in (process.summed or process.traced).values():
            add_kernel(self._kernels, kernel._replace(file=process.source_files.get(kernel.name)))
        self._has_command |= process.command is not None
        if rows:
            overview.ranks = (overview.ranks or 0) + 1
            overview.has_gpu_data |= bool(rows[GPU] or rows[COUNTERS])
            if len(self._programs) < 2:
                self._programs.update((process.command or "").split()[:1])
        if process.loader:
            known = {"pid": process.pid, "command": process.command}
            process.loader.metadata.update({name: value for name, value in known.items() if value})
            process.loader.finish()
        for line, message, is_lost in process.unread:
            if is_lost or not rows:
                effect = "Its rows are missing from what is loaded, shown and converted."
                self._reading.flag(rules.TABLE_NOT_READ, message, line=line, severity=Severity.WARNING, effect=effect)
            else:
                self._reading.flag(rules.TABLE_NOT_READ, message, line=line)
        self._judge(process)

    def _judge(self, process: Process) -> None:
        flag, rows, loss = self._reading.flag, +process.rows, process.loss
        if empty := process.emptiness:
            message = f"{empty.text} for {process.name}" + (f": {loss.text}" if loss else "")
            if rows and not loss and not rows.keys() & {GPU, API, UNIFIED_MEMORY, COUNTERS}:
                message += ", which made no CUDA call"
                flag(rules.EMPTY_TABLE, message, line=empty.line, severity=Severity.NOTE, effect="", remedy="")
            else:
                self._note_gap(message, empty.line)
        elif loss and process.has_results:
            flag(rules.INCOMPLETE_TABLE, f"the tables of {process.name} are incomplete: {loss.text}", line=loss.line)
        elif process.result_file and not process.has_results:
            line, path = process.result_file
            flag(rules.RESULT_IN_OTHER_FILE, f"the result of {process.name} went to {path}", line=line)
        elif process.has_banner and not (process.has_results or process.has_failed):
            remedy = "Check whether the job was killed, or hit its time limit, before the program ended."
            self._note_gap(f"nvprof started on {process.name}, and printed no result", process.at, remedy)

    def _note_gap(self, message: str, line: int, remedy: str | None = None) -> None:
        if len(self._gaps) < REPORT_ENTRIES:
            self._gaps.append(partial(self._flag_gap, message, line, remedy))

    def _flag_gap(self, message: str, line: int, remedy: str | None) -> None:
        severity = None if self._overview.ranks else Severity.ERROR
        self._reading.flag(rules.EMPTY_TABLE, message, line=line, severity=severity, remedy=remedy)

    def _sum_up(self) -> None:
        self._overview.executable = next(iter(self._programs)) if len(self._programs) == 1 else None
        for kernel in self._kernels.values():
            device, number = device_and_number(kernel.device) if kernel.device else (None, None)
            self._overview.kernels.append(kernel._replace(device=device, device_number=number))
