"""The slow path: reads any line, whatever has happened to it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

from profrepair.core.repairs import Edit
from profrepair.formats.api.blocks import Line
from profrepair.formats.cuda_log import faults, header
from profrepair.formats.cuda_log.columns import METHOD
from profrepair.formats.cuda_log.contents import Contents
from profrepair.formats.cuda_log.endings import (
    Ending,
    begins_a_row,
    ending_of,
    has_its_start,
    whole_rows_in,
    without_line_end,
)
from profrepair.formats.cuda_log.fault_collector import FaultCollector
from profrepair.formats.cuda_log.faults import Fault
from profrepair.formats.cuda_log.gaps import Gap, GapLine, stands_alone
from profrepair.formats.cuda_log.grammar import Row, guessed_columns
from profrepair.formats.cuda_log.joining import MIN_WRAP_WIDTH, Joined, Joiner
from profrepair.formats.cuda_log.neighbours import Neighbours
from profrepair.formats.cuda_log.rows import Names, Rows
from profrepair.formats.textio.lines import BYTE_ORDER_MARK

_NEXT_LOG = rb"(?:# )?NV_Warning: |# (?:CUDA|OPENCL)_PROFILE_LOG_VERSION "
_MIN_ROW_BYTES = len(b"k,1.000,1.000\n")


class LineReader:
    """Passes each line through a `Joiner`, parses it, and leaves the lines that are no rows to a `Gap`."""

    def __init__(self, contents: Contents, collector: FaultCollector, head: bytes) -> None:
        self._contents = contents
        self._collector = collector
        self._rows: list[tuple[Line, Row]] = []
        self._head = head
        self._neighbours = Neighbours(contents)
        self._joiner = Joiner(contents, self._neighbours)
        self._gap = Gap(contents, collector, self._neighbours)
        self._unproven_widths: set[int] = set()
        self._wrap_widths: Counter[int] = Counter()
        self._has_proven_break = False

    def begin_block(self, data: bytes) -> None:
        self._neighbours.begin_block(data)

    def read(self, line: Line) -> None:
        if self._contents.grammar.in_other_text:
            self._read_line(line)
        else:
            self._read_all(self._joiner.push(line))

    def holds_other_text(self) -> bool:
        """Is a line that is no row still waiting for the next?"""
        texts = (without_line_end(line.text) for line in self._joiner.held)
        return any(not self._joiner.row_in(text) and not header.header_line(text) for text in texts)

    def hand_over(self, first_line: int) -> int | None:
        """Give back the lines that were held, if the bulk path may go on from them: their number, or else None."""
        held = self._joiner.held
        if self._contents.grammar.in_other_text:
            self.flush()
            return 0
        # More lines than a row and one after it may be pieces, which the bulk path would only hand back.
        if len(held) not in (1, 2) or held[0].number < first_line:
            return None
        text = without_line_end(held[0].text)
        verdict = self._joiner.read(self._contents.grammar, text)
        if isinstance(verdict, Row):
            may_end_the_gap = self._gap.is_blank or (verdict.layout == "key-value" and not _text_after(verdict))
        else:
            may_end_the_gap = stands_alone(text, verdict, self._contents.grammar)
        if not may_end_the_gap:
            return None
        self._gap.close("more")
        self.flush()
        self._joiner.held = []
        return len(held)

    def finish(self) -> None:
        self._read_all(self._joiner.release())
        self._gap.close("end of file")
        self.flush()
        collector = self._collector
        # Output lands anywhere in a row, and breaks some beyond repair. Wrapping does neither.
        are_long = min(self._unproven_widths, default=0) >= MIN_WRAP_WIDTH
        is_wrapped = faults.SPLIT in collector or (self._has_proven_break and are_long)
        has_one_width = all(self._wrap_widths[width] > 1 for width in self._unproven_widths)
        if has_one_width or (is_wrapped and not any(fault.lost for fault in collector)):
            collector.reclassify(faults.MAYBE_SPLIT, faults.SPLIT)

    def _read_all(self, items: Iterable[Line | Joined]) -> None:
        for item in items:
            if isinstance(item, Joined):
                self._read_joined(item)
            else:
                self._read_line(item)

    def _read_joined(self, joined: Joined) -> None:
        line = joined.line
        if not isinstance(joined.parsed, Row):
            self._add_header_line(line, joined.parsed)
        elif not self._keep(line, joined.parsed):
            return
        self._has_proven_break |= len(joined.unproven_widths) < joined.piece_count - 1
        self._unproven_widths.update(joined.unproven_widths)
        self._wrap_widths.update(joined.unproven_widths if joined.is_needed else ())
        edit = Edit(line.offset, line.offset + len(without_line_end(line.text)), joined.text)
        fault = faults.MAYBE_SPLIT if joined.unproven_widths else faults.SPLIT
        self._collector.add(fault, line.number, line.text.partition(b"\n")[0], [edit])

    def _add_header_line(self, line: Line, parsed: header.HeaderLine) -> None:
        self._gap.close("log" if self._contents.is_among_rows else "more")
        self.flush()
        self._contents.add_header_line(line, parsed)

    def _read_line(self, line: Line) -> None:
        contents = self._contents
        is_in_a_log = not contents.grammar.in_other_text or contents.follows_own_line
        if line.text.startswith(BYTE_ORDER_MARK):
            mark, line = _part(line, 0, len(BYTE_ORDER_MARK)), _part(line, len(BYTE_ORDER_MARK), len(line.text))
            if is_in_a_log:
                self._collector.add(faults.BYTE_ORDER_MARK, line.number, b"", [Edit(mark.offset, mark.end)])
        if b"\0" in line.text and is_in_a_log:
            self._read_around_holes(line)
            return
        *broken_off, last = _split_at_logs(line) if is_in_a_log else [line]
        for piece in broken_off:
            self._read_unended(piece, "log")
        if last.text.endswith(b"\n"):
            self._read_ended(last)
        elif last.text:
            self._read_unended(last, "file")

    def flush(self) -> None:
        """Rows are gathered, because the rules about their values work on columns."""
        if self._rows:
            rows = Rows.of([(line.number, row) for line, row in self._rows], self._contents.logs[-1].names)
            lines = {line.number: line for line, _ in self._rows}
            self._rows = []
            self._neighbours.rows_were_counted()
            self._contents.add_rows(rows, lines.__getitem__)

    def _verdict(self, text: bytes, may_lack_its_start: bool = False) -> Row | Fault:
        contents = self._contents
        grammar = contents.grammar
        is_under_header = bool(contents.waiting) or not grammar.in_other_text
        if grammar.columns is None and grammar.layout is None and is_under_header and (guess := guessed_columns(text)):
            # What is left of a row may seem to have other columns than the whole rows have.
            if (may_lack_its_start or not self._gap.is_blank) and guess != self._usual_guess:
                return faults.ROW_PIECE
            contents.use(replace(grammar, columns=guess))
        return self._joiner.read(contents.grammar, text)

    @cached_property
    def _usual_guess(self) -> tuple[str, ...] | None:
        guesses = Counter(filter(None, map(guessed_columns, self._head.split(b"\n"))))
        return max(guesses, key=lambda columns: (guesses[columns], columns.index(METHOD)), default=None)

    def _read_ended(self, line: Line) -> None:
        text = without_line_end(line.text)
        if parsed := header.header_line(text):
            self._add_header_line(line, parsed)
        elif not isinstance(verdict := self._verdict(text), Row):
            self._drop(line, verdict)
        elif (ending := self._ending_before_other_text(line, verdict)) is Ending.WHOLE:
            self._keep(line, verdict)
        else:
            self._drop(line, faults.ROW_PIECE if ending is Ending.CUT else faults.MAYBE_INTERRUPTED)

    def _ending_before_other_text(self, line: Line, row: Row) -> Ending:
        if _text_after(row) is None:
            return Ending.WHOLE
        self.flush()
        return ending_of(row, self._contents.grammar, self._contents.log_for_row(line, None).names)

    def _read_unended(self, line: Line, before: Literal["file", "log"]) -> None:
        """A line that the end of the file, or the start of the next log, has broken off."""
        self.flush()
        contents, text = self._contents, without_line_end(line.text)
        parsed = header.header_line(text)
        if parsed and parsed.tag == header.COLUMNS and before == "file":
            self._add_header_line(line, parsed)
            self._collector.add(faults.MAYBE_CUT, line.number, text)
            return
        is_cut_column_line = contents.is_in_header and re.fullmatch(rb"(?:gpu|[mt])[\w,]*+", text)
        if parsed or is_cut_column_line or (header.begins_a_header_line(text) and not contents.grammar.in_other_text):
            self._gap.close("more")
            contents.close_header(cut=line)
            return
        verdict = self._verdict(text)
        if isinstance(verdict, Row):
            self._read_last_row(line, verdict, before)
        elif verdict is faults.FUSED or not (verdict.lost or begins_a_row(text, contents.grammar)):
            self._drop(line, verdict)
        elif verdict.lost or not contents.grammar.in_other_text:
            self._drop(line, faults.CUT_ROW)

    def _read_last_row(self, line: Line, row: Row, before: Literal["file", "log"]) -> None:
        contents = self._contents
        names = contents.log_for_row(line, row.layout).names
        ending = Ending.WHOLE if line.text.endswith(b"\r") else ending_of(row, contents.grammar, names)
        if ending is Ending.CUT or (ending is Ending.UNSURE and before == "log"):
            if ending is Ending.UNSURE:
                self._collector.unsafe.add(faults.CUT_ROW)
            self._drop(line, faults.CUT_ROW)
            return
        if not self._keep(line, row):
            return
        self.flush()
        if before == "log":
            self._collector.add(
                faults.NO_LINE_END, line.number, line.text, [Edit(line.end, line.end, contents.line_end)]
            )
        elif ending is Ending.UNSURE:
            self._collector.add(faults.MAYBE_CUT, line.number, line.text)
            self._collector.unsafe.add(faults.SPREADSHEET)

    def _read_around_holes(self, line: Line) -> None:
        """Keep what is provably whole between the NULs. The repair removes the rest."""
        contents = self._contents
        self._gap.close("more")
        edits, position, kept_bytes, closing = [], line.offset, 0, b""
        for match in re.finditer(rb"[^\0]++", line.text):
            piece = _part(line, *match.span())
            if self._keep_if_whole(piece, follows_hole=match.start() > 0):
                edits.append(Edit(position, piece.offset, closing))
                position, closing = piece.end, b"" if piece.text.endswith(b"\n") else contents.line_end
                kept_bytes += len(piece.text)
        edits.append(Edit(position, line.end, closing))
        contents.claim(line.offset, line.end)
        only_nuls_go = not line.text.replace(b"\0", b"")[kept_bytes:].strip()
        are_few = only_nuls_go and line.text.endswith(b"\n") and line.text.count(b"\0") < _MIN_ROW_BYTES
        shown = re.sub(rb"\0{4,}+", b"\0\0\0...", line.text)
        fault = faults.FEW_NULS if are_few else faults.NUL_HOLE
        self._collector.add(fault, line.number, shown, [edit for edit in edits if edit.start < edit.end])

    def _keep_if_whole(self, piece: Line, follows_hole: bool) -> bool:
        self.flush()
        contents, text, is_ended = self._contents, without_line_end(piece.text), piece.text.endswith((b"\n", b"\r"))
        if parsed := header.header_line(text):
            if is_whole := piece.text.endswith(b"\n") and not parsed.fault:
                self._add_header_line(piece, parsed)
            return is_whole
        row = self._verdict(text, may_lack_its_start=follows_hole)
        if not isinstance(row, Row) or _text_after(row):
            return False
        names = contents.logs[-1].names if contents.logs and not contents.waiting else Names()
        if follows_hole and not has_its_start(row, names):
            return False
        if not is_ended and ending_of(row, contents.grammar, names) is not Ending.WHOLE:
            return False
        self._keep(piece, row)
        self.flush()
        return True

    def _keep(self, line: Line, row: Row) -> bool:
        """Count the row, unless the lines above it show that it lacks its start."""
        is_whole = self._gap.close_before(line, row)
        self._contents.log_for_row(line, row.layout if is_whole else None)
        if not is_whole:
            return False
        self._rows.append((line, row))
        self._neighbours.add(row)
        for fault, edits in row.edits.items():
            if fault is faults.STRAY_TEXT and (other := _text_after(row)):
                self._gap.add(GapLine(line, other, fault, list(moved(edits, line.offset))))
            else:
                self._collector.add(fault, line.number, line.text, moved(edits, line.offset))
        return True

    def _drop(self, line: Line, fault: Fault) -> None:
        contents = self._contents
        if contents.grammar.in_other_text and not (fault.lost and contents.follows_own_line):
            if fault is not faults.BLANK:
                contents.pass_other_text()
            return
        if fault.lost:
            contents.log_for_row(line, None)
        elif fault is not faults.BLANK:
            contents.pass_other_text()
        if contents.grammar.in_other_text or stands_alone(line.text, fault, contents.grammar):
            self._gap.close("more")
            self._collector.add(fault, line.number, line.text, removal(line, fault, contents))
        else:
            self._gap.add(GapLine(line, without_line_end(line.text), fault, list(removal(line, fault, contents))))


def _text_after(row: Row) -> bytes | None:
    """Other text that follows a key/value row on its line."""
    edits = row.edits.get(faults.STRAY_TEXT)
    return row.text[edits[-1].start :].strip() if edits and edits[-1].start > row.cells[0].start else None


def removal(line: Line, fault: Fault, contents: Contents) -> Iterator[Edit]:
    """The edit for a line that is no whole row."""
    kept = whole_rows_in(without_line_end(line.text), contents.grammar) if fault is faults.FUSED else []
    yield Edit(line.offset, line.end, b"".join(row + contents.line_end for row in kept))


def moved(edits: list[Edit], offset: int) -> Iterator[Edit]:
    return (Edit(offset + start, offset + end, text) for start, end, text in edits)


def needs_line_reader(text: bytes) -> bool:
    """Is there more to this line than the grammar of rows can tell?"""
    if b"\0" in text or text.startswith(BYTE_ORDER_MARK):
        return True
    return len(_split_at_logs(Line(text, 0, 0))) > 1 or header.header_line(without_line_end(text)) is not None


def _part(line: Line, start: int, end: int) -> Line:
    return Line(line.text[start:end], line.offset + start, line.number)


def _split_at_logs(line: Line) -> list[Line]:
    """`cat` of a log that was cut puts the next one's first line after the cut."""
    text = line.text
    if b"NV_Warning" not in text and b"_LOG_VERSION" not in text:
        return [line]
    margin = re.match(header.MARGIN + rb'"?\\?(?:#[ \t]*+(?!#))?', text)
    starts = [match.start() for match in re.finditer(_NEXT_LOG, text) if margin and match.start() > margin.end()]
    return [_part(line, start, end) for start, end in pairwise([0, *starts, len(text)])]
