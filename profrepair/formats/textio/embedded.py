"""For reports that stand in other output: finding their part of a log, and taking off what wraps their lines."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from profrepair.core.text import decode
from profrepair.formats.api.blocks import Block, Line
from profrepair.formats.api.format import Hit

LINES_BEFORE = 8
"""How far before a key string a report may begin."""
MAX_GAP_LINES = 300
"""A report has no end marker. It is over after this many lines of other output."""

_INVISIBLE = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]|[\ufeff\0]")
# The stamps of CI servers, with or without a date, and the line numbers of `cat -n`.
_TIMESTAMP = r"(?:\[?\d{4}-\d\d-\d\d[T ]|\[?)\d\d:\d\d:\d\d[\d.,]{0,10}Z?\]?:?(?: |$)|(?=[ \d]{6}(?:\t|$)) +\d+(?:\t|$)"
# Open MPI's --tag-output, MPICH's -prepend-rank, and srun --label.
_LABEL = r"\[\d+, ?\d+\]<std(?:out|err)>:|\[\d+\] | {0,6}\d{1,7}:(?: |$)"
_PREFIX = re.compile(rf"(?:{_TIMESTAMP})?({_LABEL})?", re.ASCII)


def unwrap(raw: bytes) -> tuple[str, str]:
    """What may be a launcher's label for a rank, and the rest of the line without colours, timestamp or line end."""
    return unwrap_text(decode(raw))


def unwrap_text(text: str) -> tuple[str, str]:
    text = text.rstrip()
    if not text.isprintable():
        text = _INVISIBLE.sub("", text).replace("\xa0", " ").rstrip()
    prefix = _PREFIX.match(text)
    assert prefix
    return prefix[1] or "", text[prefix.end() :]


class EmbeddedReportReader(ABC):
    """A `LogReader` that looks only at the lines from just before a key string to the end of the report there."""

    def __init__(self) -> None:
        self.last_line = Line(b"", 0, 0)
        """The last line that was read, one by one or in bulk."""
        self._last_own = -MAX_GAP_LINES
        self._unread: tuple[Block, int] | None = None
        """The last block, and the position from which it was skipped."""

    @abstractmethod
    def take(self, line: Line) -> bool:
        """Read one line, and say whether it was a report's."""

    def take_many(self, block: Block, position: int, number: int) -> int:
        """Read a report's lines in bulk from `position`, which begins line `number`, and give the position reached."""
        return position

    def leave(self) -> None:  # noqa: B027
        """Called when the report has ended."""

    def is_at_end(self) -> bool:
        """Is `last_line` the last that was fed?"""
        return self._unread is None

    def feed(self, block: Block, hits: Sequence[Hit] | None) -> bool:
        data, position, number = block.data, 0, block.first_line
        keys = (hit.position for hit in hits or ())
        key = -1
        while position < len(data):
            if key < position and number - self._last_own > MAX_GAP_LINES:
                key = next((each for each in keys if each >= position), -1)
                if key < 0:
                    break
                reached = _lines_back(data, position, key)
                if reached == 0:
                    self._take_end_of_last_block()
                number += data.count(b"\n", position, reached)
            elif (reached := self.take_many(block, position, number)) > position:
                number += data.count(b"\n", position, reached)
                self._last_own, self.last_line = number - 1, Line(b"\n", block.offset + reached - 1, number - 1)
            else:
                reached = data.find(b"\n", position) + 1 or len(data)
                self._take(Line(data[position:reached], block.offset + position, number))
                number += 1
            position = reached
        self._unread = (block, position) if position < len(data) else None
        return False

    def _take(self, line: Line) -> None:
        pieces = [line]
        # A progress bar is redrawn after a carriage return, and a report can follow it on the same line.
        if line.text.find(b"\r", 0, -2) >= 0 or line.text.endswith(b"\r"):
            pieces = [line._replace(text=text.replace(b"\r", b"\n")) for text in line.text.splitlines(True)]
        for piece in pieces:
            self.last_line = piece
            if self.take(piece):
                self._last_own = line.number
        if line.number - self._last_own == MAX_GAP_LINES:
            self.leave()

    def _take_end_of_last_block(self) -> None:
        if self._unread:
            block, position = self._unread
            for line in block.lines(_lines_back(block.data, position, len(block.data))):
                self._take(line)
        self._unread = None


def _lines_back(data: bytes, floor: int, position: int) -> int:
    for _ in range(LINES_BEFORE + 1):
        position = data.rfind(b"\n", floor, position)
        if position < 0:
            return floor
    return position + 1
