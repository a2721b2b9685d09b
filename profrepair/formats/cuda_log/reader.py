"""Reads a file's blocks: line by line around headers and damage, and in bulk between them."""

from collections.abc import Sequence

from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Severity
from profrepair.core.repairs import Edit
from profrepair.formats.api.blocks import Block
from profrepair.formats.api.common_rules import CUT_SHORT, UNREADABLE_ROW
from profrepair.formats.api.format import Hit
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.cuda_log import faults, header, nvvp
from profrepair.formats.cuda_log.bulk import BulkReader
from profrepair.formats.cuda_log.contents import MINIMAL_COLUMNS, Contents
from profrepair.formats.cuda_log.fault_collector import FaultCollector
from profrepair.formats.cuda_log.gaps import blank_line_starts_a_repeat
from profrepair.formats.cuda_log.grammar import Grammar
from profrepair.formats.cuda_log.line_reader import LineReader
from profrepair.formats.cuda_log.recognition import has_lost_its_zeros
from profrepair.formats.cuda_log.scanning import Text
from profrepair.formats.cuda_log.templates import USUAL_DELIMITERS
from profrepair.formats.cuda_log.values import CHECKED_COLUMNS
from profrepair.formats.textio.lines import line_end_of

SMALL_BLOCK_BYTES = 4096
LINES_BEFORE_BULK = 16
"""After a line that stopped the bulk path, since more may follow and each stop wastes its work."""
_MIN_PASTED_ROWS = 3


class Reader:
    """Chooses between `LineReader` and `BulkReader`, and settles at the end what depends on the whole file."""

    def __init__(self, source: Source, reading: Reading, owns_file: bool) -> None:
        if owns_file and b"\n" not in source.head and source.head.count(b"\r") > 1:
            raise ProfrepairError("its lines end in a carriage return alone; convert it with `tr '\\r' '\\n'`")
        self._is_empty = not source.head
        self._head = source.head
        self._owns_file = owns_file
        self.collector = FaultCollector(reading)
        plain = Grammar(is_from_spreadsheet=owns_file and has_lost_its_zeros(source.head), in_other_text=not owns_file)
        self.contents = Contents(reading, self.collector, plain)
        self.contents.line_end = line_end_of(source.head)
        self._line_reader = LineReader(self.contents, self.collector, source.head)
        needs_all_values = reading.repairing or reading.builder is not None
        self._bulk = BulkReader(self.contents, self.collector, None if needs_all_values else CHECKED_COLUMNS)
        self._lines_since_stop = 0

    def feed(self, block: Block, hits: Sequence[Hit] | None) -> bool:
        contents = self.contents
        # CSV rows hold none of the keys, so a log that reached into the block before may go on here.
        if not (self._owns_file or hits or contents.is_open):
            return False
        contents.is_open = contents.met_other_text = False
        self._line_reader.begin_block(block.data)
        position = 0
        if len(block.data) > SMALL_BLOCK_BYTES:
            position = self._read_whole_lines(Text(block))
        for line in block.lines(position) if position < len(block.data) else ():
            self._line_reader.read(line)
        self._line_reader.flush()
        return not (contents.met_other_text or self._line_reader.holds_other_text())

    def _read_whole_lines(self, text: Text) -> int:
        """Give the position after them. The longer the bulk path has gone on, the more it is given at once."""
        contents, index = self.contents, 0
        text.delimiters(USUAL_DELIMITERS)
        line_count = len(text.starts) - 1
        while index < line_count:
            may_use_bulk = self._lines_since_stop >= LINES_BEFORE_BULK and contents.is_among_rows
            if may_use_bulk and (held := self._line_reader.hand_over(text.block.first_line)) is not None:
                first, end = index - held, min(index + 8 * self._lines_since_stop + 1, line_count)
                index, saw_the_end = self._bulk.read(text, first, end)
                self._lines_since_stop = self._lines_since_stop + end - first if saw_the_end and index > first else -3
            if index < line_count:
                self._line_reader.read(text.line(text.block.first_line + index))
                self._lines_since_stop += 1
                index += 1
        return int(text.starts[-1])

    def finish(self) -> bool:
        contents, collector = self.contents, self.collector
        self._line_reader.finish()
        contents.close_header()
        logs = contents.logs
        has_rows = any(log.row_count for log in logs)
        if not (self._owns_file or has_rows or any({header.VERSION, header.COLUMNS} <= set(log.tags) for log in logs)):
            return False
        if faults.SPREADSHEET in collector and any(log.row_count > 1 and log.has_only_nanoseconds for log in logs):
            raise ProfrepairError(
                "a spreadsheet has dropped its decimal points, so its times are 1,000 times too large; "
                "use the original log"
            )
        if collector.loses_whole_rows():
            # The spelling of the header is what shows why those rows cannot be read.
            collector.unsafe.add(faults.SPREADSHEET)
        if self._is_empty:
            collector.add(faults.EMPTY, 1, b"", [Edit(0, 0, MINIMAL_COLUMNS + b"\n")])
        if not has_rows:
            collector.unsafe |= {fault for fault in collector if fault.rule in (CUT_SHORT, UNREADABLE_ROW)}
        if collector.count(faults.BLANK) == 1 and blank_line_starts_a_repeat(self._head):
            collector.reclassify(faults.BLANK, faults.BLANK_BEFORE_REPEATS)
        is_header_unchanged = not contents.has_pasted_header and all(header.COLUMNS in log.tags for log in logs)
        if self._owns_file and is_header_unchanged and collector.count(faults.PASTED) < _MIN_PASTED_ROWS:
            collector.reclassify(faults.PASTED, faults.ODD_SPELLING)
        if not self._owns_file:
            collector.severities[faults.PASTED] = Severity.NOTE
        if nvvp.obstacles(logs):
            # They do harm only where nvvp would import the log without them.
            collector.severities |= dict.fromkeys((faults.BLANK, faults.BLANK_AT_THE_END), Severity.WARNING)
        collector.flag_all()
        contents.finish()
        return True
