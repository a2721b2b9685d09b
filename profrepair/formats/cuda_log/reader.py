"""Reads a file's blocks: line by line around headers and damage, and in bulk between them."""

from collections.abc import Sequence

from profrepair.errors import ProfrepairError
from profrepair.findings import Severity
from profrepair.formats.base import Hit
from profrepair.formats.common_rules import CUT_SHORT, UNREADABLE_ROW
from profrepair.formats.cuda_log import faults, header, nvvp
from profrepair.formats.cuda_log.bulk import BulkReader
from profrepair.formats.cuda_log.careful import CarefulReader
from profrepair.formats.cuda_log.contents import LEAST_COLUMNS, Contents
from profrepair.formats.cuda_log.forms import USUAL_DELIMITERS
from profrepair.formats.cuda_log.gaps import blank_line_starts_a_repeat
from profrepair.formats.cuda_log.grammar import Grammar
from profrepair.formats.cuda_log.ledger import Ledger
from profrepair.formats.cuda_log.recognition import has_lost_its_zeros
from profrepair.formats.cuda_log.scanning import Text
from profrepair.formats.cuda_log.values import CHECKED_COLUMNS
from profrepair.formats.lines import Block, line_end_of
from profrepair.formats.reading import Reading, Source
from profrepair.repairs import Edit

SMALL_BLOCK_BYTES = 4096
CAREFUL_LINES = 16
"""After a line that stopped the bulk path, since more may follow and each stop wastes its work."""
_MIN_PASTED_ROWS = 3


class Reader:
    def __init__(self, source: Source, reading: Reading, owns_file: bool) -> None:
        if owns_file and b"\n" not in source.head and source.head.count(b"\r") > 1:
            raise ProfrepairError("its lines end in a carriage return alone; convert it with `tr '\\r' '\\n'`")
        self._is_empty = not source.head
        self._head = source.head
        self._owns_file = owns_file
        self.ledger = Ledger(reading)
        plain = Grammar(is_respelt=owns_file and has_lost_its_zeros(source.head), in_other_text=not owns_file)
        self.contents = Contents(reading, self.ledger, plain)
        self.contents.line_end = line_end_of(source.head)
        self._careful = CarefulReader(self.contents, self.ledger, source.head)
        needs_all_values = reading.repairing or reading.builder is not None
        self._bulk = BulkReader(self.contents, self.ledger, None if needs_all_values else CHECKED_COLUMNS)
        self._calm_lines = 0

    def feed(self, block: Block, hits: Sequence[Hit] | None) -> bool:
        contents = self.contents
        # CSV rows hold none of the keys, so a log that reached into the block before may go on here.
        if not (self._owns_file or hits or contents.is_open):
            return False
        contents.is_open = contents.met_other_text = False
        self._careful.begin_block(block.data)
        position = 0
        if len(block.data) > SMALL_BLOCK_BYTES:
            position = self._read_whole_lines(Text(block))
        for line in block.lines(position) if position < len(block.data) else ():
            self._careful.read(line)
        self._careful.flush()
        return not (contents.met_other_text or self._careful.holds_other_text())

    def _read_whole_lines(self, text: Text) -> int:
        """Give the position after them. The longer the bulk path has gone on, the more it is given at once."""
        contents, index = self.contents, 0
        text.delimiters(USUAL_DELIMITERS)
        line_count = len(text.starts) - 1
        while index < line_count:
            is_calm = self._calm_lines >= CAREFUL_LINES and contents.is_among_rows
            if is_calm and (held := self._careful.hand_over(text.block.first_line)) is not None:
                first, end = index - held, min(index + 8 * self._calm_lines + 1, line_count)
                index, saw_the_end = self._bulk.read(text, first, end)
                self._calm_lines = self._calm_lines + end - first if saw_the_end and index > first else -3
            if index < line_count:
                self._careful.read(text.line(text.block.first_line + index))
                self._calm_lines += 1
                index += 1
        return int(text.starts[-1])

    def finish(self) -> bool:
        contents, ledger = self.contents, self.ledger
        self._careful.finish()
        contents.close_header()
        logs = contents.logs
        has_rows = any(log.row_count for log in logs)
        if not (self._owns_file or has_rows or any({header.VERSION, header.COLUMNS} <= set(log.tags) for log in logs)):
            return False
        if faults.SPREADSHEET in ledger and any(log.row_count > 1 and log.has_only_nanoseconds for log in logs):
            raise ProfrepairError(
                "a spreadsheet has dropped its decimal points, so its times are 1,000 times too large; "
                "use the original log"
            )
        if ledger.loses_whole_rows():
            # The spelling of the header is what shows why those rows cannot be read.
            ledger.unsafe.add(faults.SPREADSHEET)
        if self._is_empty:
            ledger.add(faults.EMPTY, 1, b"", [Edit(0, 0, LEAST_COLUMNS + b"\n")])
        if not has_rows:
            ledger.unsafe |= {fault for fault in ledger if fault.rule in (CUT_SHORT, UNREADABLE_ROW)}
        if ledger.count(faults.BLANK) == 1 and blank_line_starts_a_repeat(self._head):
            ledger.reclassify(faults.BLANK, faults.BLANK_BEFORE_REPEATS)
        is_header_unchanged = not contents.has_pasted_header and all(header.COLUMNS in log.tags for log in logs)
        if self._owns_file and is_header_unchanged and ledger.count(faults.PASTED) < _MIN_PASTED_ROWS:
            ledger.reclassify(faults.PASTED, faults.ODD_SPELLING)
        if not self._owns_file:
            ledger.severities[faults.PASTED] = Severity.NOTE
        if nvvp.obstacles(logs):
            # They do harm only where nvvp would import the log without them.
            ledger.severities |= dict.fromkeys((faults.BLANK, faults.BLANK_AT_THE_END), Severity.WARNING)
        ledger.flag_all()
        contents.finish()
        return True
