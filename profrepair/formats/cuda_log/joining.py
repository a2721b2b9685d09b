"""Puts together a row or a header line that line breaks have split, as a terminal or a mail program does.

Program output that ends in a line end also splits a row, and digits or a single word of it would read as part of a
value. So a join counts as proven only where the text before each break cannot hide such output.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from profrepair.formats.api.blocks import Line
from profrepair.formats.cuda_log import header
from profrepair.formats.cuda_log.columns import CLOCKS, DECIMALS, LEADING, METHOD, columns_of_kind, kind_of
from profrepair.formats.cuda_log.contents import Contents
from profrepair.formats.cuda_log.endings import Ending, without_line_end
from profrepair.formats.cuda_log.grammar import Grammar, Row
from profrepair.formats.cuda_log.header import HeaderLine
from profrepair.formats.cuda_log.neighbours import Neighbours

_MAX_PIECES = 32
MIN_WRAP_WIDTH = 60
_USUAL_COLUMN = (
    rb"(?:gpustart|gpuend)?timestamp|method|[gc]putime|occupancy|streamid|(?:grid|threadblock|ndrange|workgroup)size[XYZ]"
    rb"|(?:dyn|sta)smemperblock|regperthread|memtransfer(?:size|dir|hostmemtype)|cacheconfig(?:requested|executed)"
)


class Joined(NamedTuple):
    """Several lines that are one."""

    line: Line
    """All of them, as they stand in the file."""
    text: bytes
    """As one line, without a line end."""
    parsed: Row | HeaderLine
    piece_count: int
    unproven_widths: list[int]
    """The lengths of the pieces whose last characters could be a program's output."""
    is_needed: bool
    """The first piece is nothing on its own."""


class Joiner:
    """Holds each line back until the next shows that it does not go on."""

    def __init__(self, contents: Contents, neighbours: Neighbours) -> None:
        self.held: list[Line] = []
        self.read = lru_cache(4 * _MAX_PIECES)(Grammar.read)
        """Memoised, since a line is read when it arrives and again when it is released."""
        self._contents = contents
        self._neighbours = neighbours

    def push(self, line: Line) -> Iterator[Line | Joined]:
        """Give what is now settled. Each item must be read before the next is asked for: it may be a header."""
        if self.held and not self._may_continue(self.held[-1], line):
            yield from self.release()
        self.held.append(line)
        if len(self.held) > 2 * _MAX_PIECES:
            yield from self.release(keep=_MAX_PIECES)

    def release(self, keep: int = 0) -> Iterator[Line | Joined]:
        while len(self.held) > keep:
            joined = self._longest_join(0)
            if joined and not joined.is_needed and self._longest_join(1):
                # The second line is the start of the next row.
                joined = None
            yield joined or self.held[0]
            del self.held[: joined.piece_count if joined else 1]

    def row_in(self, text: bytes) -> Row | None:
        verdict = self.read(self._contents.grammar, text)
        return verdict if isinstance(verdict, Row) else None

    def _may_continue(self, above: Line, line: Line) -> bool:
        text, grammar = without_line_end(line.text), self._contents.grammar
        if not line.text.endswith(b"\n") or not text.strip() or not above.text.strip() or b"\0" in above.text + text:
            return False
        if text.startswith(b"%b=[" % (grammar.columns or (METHOD,))[0].encode()) or header.header_line(text):
            return False
        if grammar.layout == "csv" and b" " in text and not self._contents.waiting:
            return False
        return not (self.row_in(text) and self.row_in(without_line_end(above.text)))

    def _longest_join(self, first: int) -> Joined | None:
        lines, grammar = self.held[first : first + _MAX_PIECES], self._contents.grammar
        if len(lines) < 2:
            return None
        text = start = without_line_end(lines[0].text)
        is_header = grammar.layout is None and start.startswith((b"#", b"g", b"m", b"t")) and b"=[" not in start
        if not (is_header or self._may_begin_a_row(start)):
            return None
        best: tuple[bytes, Row | HeaderLine, list[bool]] | None = None
        breaks = []
        for line in lines[1:]:
            piece = without_line_end(line.text)
            if (row := self.row_in(piece)) and not self._lacks_its_start(row, text):
                break
            breaks.append(len(text))
            text += b" " * _has_lost_a_blank(text, piece) + piece
            if (row := self.row_in(text)) and not row.edits and self._fits_its_kind(row):
                best = text, row, [self._is_proven_in_row(row, at) for at in breaks]
            elif is_header and (parsed := self._header_line(text, breaks[-1])):
                best = text, parsed, [self._is_proven_in_header(parsed, text, at) for at in breaks]
            elif grammar.layout == "csv" and text.count(b",") >= len(grammar.columns or ()):
                break
        if best is None:
            return None
        text, whole, are_proven = best
        lines = lines[: len(are_proven) + 1]
        widths = [
            len(without_line_end(it.text)) for it, is_proven in zip(lines, are_proven, strict=False) if not is_proven
        ]
        raw = Line(b"".join(line.text for line in lines), lines[0].offset, lines[0].number)
        return Joined(raw, text, whole, len(lines), widths, not (self.row_in(start) or header.header_line(start)))

    def _fits_its_kind(self, row: Row) -> bool:
        """The end of a kernel's row may follow a whole copy, and the other way round."""
        texts = row.texts()
        return texts.keys() <= columns_of_kind(texts, kind_of(texts[METHOD]))

    def _may_begin_a_row(self, text: bytes) -> bool:
        keys = (f"{key}=[".encode() for key in LEADING)
        if any(key.startswith(text) or text.startswith(key) for key in keys):
            return True
        return self._contents.grammar.layout != "key-value" and b" " not in text

    def _lacks_its_start(self, row: Row, above: bytes) -> bool:
        if b"," in above or row.layout != "csv":
            return False
        column, _, end = row.cells[0]
        start = self._neighbours.start_of(row, [above])
        if start is Ending.UNSURE and column == METHOD:
            return above.startswith(b"_Z") or self._neighbours.has_name(above + row.text[:end])
        return start is Ending.CUT

    def _header_line(self, text: bytes, last_break: int) -> HeaderLine | None:
        parsed, piece = header.header_line(text), text[last_break:]
        if parsed is None or parsed.fault:
            return None
        if not header.header_line(text[:last_break]):
            return parsed
        # Nearly any text could go on with a header line that is whole.
        if parsed.tag != header.COLUMNS or piece[:1].isdigit():
            return None
        return parsed if b"," in piece or self._is_proven_in_header(parsed, text, last_break) else None

    def _is_proven_in_header(self, parsed: HeaderLine, text: bytes, at: int) -> bool:
        if parsed.tag != header.COLUMNS:
            return True
        column = text[text.rfind(b",", 0, at - 1) + 1 :].partition(b",")[0]
        return bool(re.fullmatch(_USUAL_COLUMN, column)) or self._neighbours.has_key(column)

    def _is_proven_in_row(self, row: Row, at: int) -> bool:
        for column, start, end in row.cells:
            if start < at <= end:
                if column == METHOD:
                    return self._neighbours.has_name(row.text[start:end])
                return end - start == 16 if column in CLOCKS else column in DECIMALS and b"." in row.text[start:at]
        return row.layout == "key-value"


def _has_lost_a_blank(text: bytes, piece: bytes) -> bool:
    """A mail program drops the blank at which it breaks a key/value row."""
    if b"=[" not in text or text.endswith(b" ") or piece.startswith(b" "):
        return False
    return text.endswith((b"[", b"]", b",")) or piece.startswith(b"]")
