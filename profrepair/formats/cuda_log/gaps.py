"""Judges a gap, which is a run of lines that are no rows, together with what stands before and after it.

A log has no counts, so only the lines themselves can show that nothing is missing. A gap is removed with no mark
only if none of its lines can be part of a row and a whole row follows. One that holds part of a row is a loss. In
every other case the repair leaves a warning.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from profrepair.core.findings import Safety
from profrepair.core.repairs import Edit
from profrepair.formats.api.blocks import Line
from profrepair.formats.cuda_log import faults
from profrepair.formats.cuda_log.columns import CLOCKS, LEADING, METHOD, columns_of_kind, kind_of
from profrepair.formats.cuda_log.contents import Contents
from profrepair.formats.cuda_log.endings import Ending, without_line_end
from profrepair.formats.cuda_log.fault_collector import FaultCollector
from profrepair.formats.cuda_log.faults import Fault
from profrepair.formats.cuda_log.grammar import Grammar, Row
from profrepair.formats.cuda_log.neighbours import Neighbours

_PROMPT = rb"(?:\(\S++\) )?(?:\[[^\]]*+\] ?|[\w.-]++@[^$#%>]*+|\w*sh-[\d.]++|PS [^>]*+)?[$#%>](?: .*)?"
_MAX_LINES = 1000
"""A longer gap is judged in parts."""


def stands_alone(text: bytes, fault: Fault, grammar: Grammar) -> bool:
    """Is this a fused key/value line? Like a row, it ends a gap, and nothing can be joined to it."""
    return fault is faults.FUSED and grammar.layout != "csv" and text.count(b"method=[") > 1


def is_harmless_between_rows(text: bytes, fault: Fault, grammar: Grammar) -> bool:
    """Key/value rows show their own start and end, so other output between two of them needs no closer look."""
    is_output = fault is faults.STRAY and grammar.layout == "key-value" and b"]" not in text
    return fault is faults.BLANK or (is_output and b" " in text.strip())


def blank_line_starts_a_repeat(head: bytes) -> bool:
    """Do the rows after the first blank line repeat those before it, as a block that was written twice does?"""
    blank = re.search(rb"\n ?\r?\n(?=(.++\n))", head)
    if blank is None or (earlier := head.rfind(b"\n" + blank[1], 0, blank.start() + 1)) < 0:
        return False
    rows = head[earlier + 1 : blank.start() + 1]
    return head.startswith(rows, blank.end()) and head.count(rows) == 2


def _begins_a_key(text: bytes) -> bool:
    return any(f"{key}=[".encode().startswith(text.rstrip(b" ]")) for key in LEADING)


class GapLine(NamedTuple):
    """A line that is no row, or the other text on a row's line."""

    line: Line
    text: bytes
    fault: Fault
    """What is wrong with it, seen on its own."""
    edits: Sequence[Edit]


class Gap:
    """The lines since the latest row or header line."""

    def __init__(self, contents: Contents, collector: FaultCollector, neighbours: Neighbours) -> None:
        self._contents = contents
        self._collector = collector
        self._neighbours = neighbours
        self._lines: list[GapLine] = []

    @property
    def is_blank(self) -> bool:
        return all(each.fault is faults.BLANK for each in self._lines)

    def add(self, each: GapLine) -> None:
        if len(self._lines) == _MAX_LINES:
            self.close("more")
        self._lines.append(each)

    def close_before(self, line: Line, row: Row) -> bool:
        """Is the row whole? If its start is in the gap, it is dropped with the gap."""
        if not self._lines:
            return True
        texts = [each.text for each in self._lines if each.fault is not faults.BLANK]
        start = self._neighbours.start_of(row, texts) if texts else Ending.WHOLE
        if start is Ending.CUT:
            self._lines.append(GapLine(line, row.text, faults.ROW_PIECE, [Edit(line.offset, line.end)]))
        self.close("more", doubt=faults.MAYBE_ROW_PIECE if start is Ending.UNSURE else None)
        return start is not Ending.CUT

    def close(self, before: Literal["more", "log", "end of file"], doubt: Fault | None = None) -> None:
        """`before` is what follows: more of this log, the next log, or nothing."""
        lines, self._lines = self._lines, []
        is_last = before != "more"
        verdicts = [self._verdict(each, is_last) if each.fault is faults.STRAY else each.fault for each in lines]
        broken = [index for index, fault in enumerate(verdicts) if fault.lost]
        if self._is_one_broken_row([lines[index] for index in broken], is_last):
            verdicts = [faults.CUT_ROW if len(broken) == 1 else faults.ROW_PIECE] * len(lines)
        elif broken:
            # The lines go together or stay together, since removing some would change what the others mean.
            unsafe = [verdicts[index] for index in broken if verdicts[index].safety is Safety.UNSAFE]
            shared = unsafe[0] if unsafe else verdicts[broken[0]]
            verdicts = [it if it.lost and it.safety is shared.safety else shared for it in verdicts]
        elif doubt := doubt or self._doubt_at_the_end(lines, before):
            is_blank = all(fault is faults.BLANK for fault in verdicts)
            verdicts = [doubt if is_blank or fault is not faults.BLANK else fault for fault in verdicts]
        for each, fault in zip(lines, verdicts, strict=True):
            self._collector.add(fault, each.line.number, each.line.text, each.edits)

    def _doubt_at_the_end(self, lines: list[GapLine], before: str) -> Fault | None:
        """What another program wrote after the last row may stand where more rows were to come."""
        if before == "more" or not lines or not self._contents.is_among_rows:
            return None
        if others := [each for each in lines if each.fault is not faults.BLANK]:
            return None if re.fullmatch(_PROMPT, others[0].text) else faults.TEXT_AT_THE_END
        is_pasted = (
            faults.BLANK in self._collector or faults.PASTED in self._collector or without_line_end(lines[0].line.text)
        )
        return None if is_pasted or before == "log" else faults.BLANK_AT_THE_END

    def _verdict(self, each: GapLine, is_last: bool) -> Fault:
        """For a line that has nothing typical of a row. It may still be a very short piece of one."""
        grammar, text = self._contents.grammar, each.text.strip()
        lost = faults.CUT_ROW if is_last else faults.ROW_PIECE
        if not grammar.columns and not grammar.layout:
            return faults.STRAY
        if grammar.layout != "csv" and (_begins_a_key(text) or (is_last and _begins_a_key(text[:4]))):
            return lost
        if grammar.layout != "csv" and re.fullmatch(rb"[\w.,]*+ ?\]", text):
            return lost
        column_line = ",".join(grammar.columns or ()).encode()
        if column_line and b" " not in text and column_line.endswith(text[-4:]):
            # What is left of a second header, as after a block that was written twice.
            return faults.MAYBE_ROW_PIECE
        if grammar.layout == "key-value" or not grammar.columns:
            return faults.STRAY
        is_one_word = bool(re.fullmatch(rb"[\w$.,]*(?:[\w,]|\d\.)", text))
        if not (is_one_word or is_last):
            return faults.STRAY
        if grammar.columns[0] == METHOD:
            if self._neighbours.begins_like_a_name(text):
                return lost
            if not is_one_word:
                return faults.MAYBE_ROW_PIECE if self._neighbours.begins_like_a_name(text[:1]) else faults.STRAY
            is_plain = text.isalpha() and self._neighbours.has_only_mangled_kernels()
        else:
            number = rb"\d[\da-f]{3}|\d[\da-f]*+\Z" if grammar.columns[0] in CLOCKS else rb"\d{4}|\d++(?:\.|\Z)"
            if re.match(number, text):
                return lost
            is_plain = not text[:1].isdigit() and not (is_one_word and re.search(rb"[\d,]", text))
        return faults.STRAY if is_plain else faults.MAYBE_ROW_PIECE

    def _is_one_broken_row(self, pieces: list[GapLine], is_last: bool) -> bool:
        """Are these a row that was cut, or the two halves of a row with output between them? Neither is whole."""
        grammar = self._contents.grammar
        if len(pieces) not in ((1, 2) if is_last else (2,)) or grammar.is_from_spreadsheet or not grammar.columns:
            return False
        if all(each.fault.safety is Safety.SAFE for each in pieces) or any(
            it.text.count(b"method=[") > 1 for it in pieces
        ):
            return False
        start, first_key = pieces[0].text.rstrip(), f"{grammar.columns[0]}=[".encode()
        if any(b"=[" in each.text for each in pieces):
            return not start.endswith(b"]") and not any(first_key in each.text for each in pieces[1:])
        if any(b" " in each.text for each in pieces[1:]):
            return False
        cells = re.match(rb"(?>(?:[^,\s(<]*+,)*)(?:\d++(?:\.\d{0,3})?)?", start)
        assert cells is not None
        if isinstance(row := grammar.read(cells[0]), Row):
            texts = row.texts()
            if len(pieces) == 1 and columns_of_kind(grammar.columns, kind_of(texts[METHOD])) <= texts.keys():
                return False
        completions = (b"0", b"00", b"000", b".000", b"0.000")
        return bool(re.match(rb"[^(<]* ", start)) or any(
            isinstance(grammar.read(start + it), Row) for it in completions
        )
