"""Reads a file's blocks: line by line around headers and damage, and in bulk between them."""

from collections.abc import Sequence

from profrepair.errors import ProfrepairError
from profrepair.findings import Severity
from profrepair.formats.base import Hit
from profrepair.formats.cuda_log import faults, header, nvvp
from profrepair.formats.cuda_log.careful import CarefulReader
from profrepair.formats.cuda_log.contents import LEAST_COLUMNS, Contents
from profrepair.formats.cuda_log.grammar import Grammar
from profrepair.formats.cuda_log.ledger import Ledger
from profrepair.formats.cuda_log.recognition import has_lost_its_zeros
from profrepair.formats.lines import Block, line_end_of
from profrepair.formats.reading import Reading, Source
from profrepair.repairs import Edit


class Reader:
    def __init__(self, source: Source, reading: Reading, owns_file: bool) -> None:
        if owns_file and b"\n" not in source.head and source.head.count(b"\r") > 1:
            raise ProfrepairError("its lines end in a carriage return alone; convert it with `tr '\\r' '\\n'`")
        self._is_empty = not source.head
        self._owns_file = owns_file
        self.ledger = Ledger(reading)
        plain = Grammar(is_respelt=owns_file and has_lost_its_zeros(source.head), in_other_text=not owns_file)
        self.contents = Contents(reading, self.ledger, plain)
        self.contents.line_end = line_end_of(source.head)
        self._careful = CarefulReader(self.contents, self.ledger)

    def feed(self, block: Block, hits: Sequence[Hit] | None) -> bool:
        contents = self.contents
        # CSV rows hold none of the keys, so a log that reached into the block before may go on here.
        if not (self._owns_file or hits or contents.is_open):
            return False
        contents.is_open = contents.met_other_text = False
        for line in block.lines():
            self._careful.read(line)
        self._careful.flush()
        return not contents.met_other_text

    def finish(self) -> bool:
        contents, ledger = self.contents, self.ledger
        contents.close_header()
        logs = contents.logs
        has_rows = any(log.row_count for log in logs)
        if not (self._owns_file or has_rows or any({header.VERSION, header.COLUMNS} <= set(log.tags) for log in logs)):
            return False
        if self._is_empty:
            ledger.add(faults.EMPTY, 1, b"", [Edit(0, 0, LEAST_COLUMNS + b"\n")])
        if not has_rows:
            ledger.unsafe |= {faults.CUT_ROW, faults.CUT_HEADER}
        if not self._owns_file:
            ledger.severities[faults.PASTED] = Severity.NOTE
        if nvvp.obstacles(logs):
            # They do harm only where nvvp would import the log without them.
            ledger.severities[faults.BLANK] = Severity.WARNING
        ledger.flag_all()
        contents.finish()
        return True
