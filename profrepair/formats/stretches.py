"""For reports that stand in other output: finding their stretch of a log, and taking off what wraps their lines."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from profrepair.formats.base import Hit
from profrepair.formats.lines import Block, Line
from profrepair.text import decode

LINES_BEFORE = 8
"""How far before a key string a report may begin."""

_INVISIBLE = re.compile(r"\x1b\[[0-9;?]{0,32}[A-Za-z]|[\ufeff\0]")
_TIMESTAMP = r"\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.,]{0,10}Z?\]?:? "
# Open MPI's --tag-output, MPICH's -prepend-rank, and srun --label.
_LABEL = r"\[\d+, ?\d+\]<std(?:out|err)>:|\[\d+\] | {0,6}\d{1,7}:(?: |$)"
_PREFIX = re.compile(rf"(?:{_TIMESTAMP})?({_LABEL})?", re.ASCII)


def unwrap(raw: bytes) -> tuple[str, str]:
    """What may be a launcher's label for a rank, and the rest of the line without colours, timestamp or line end."""
    text = decode(raw).rstrip()
    if not text.isprintable():
        text = _INVISIBLE.sub("", text).replace("\xa0", " ").rstrip()
    prefix = _PREFIX.match(text)
    assert prefix
    return prefix[1] or "", text[prefix.end() :]


class StretchReader(ABC):
    """A `LogReader` that looks only at the lines from just before a key string to the end of the report there."""

    def __init__(self) -> None:
        self._unread: tuple[Block, int] | None = None
        """The last block, and the position from which it was skipped."""

    @abstractmethod
    def is_in_report(self) -> bool:
        """Is the next line wanted, even if no key string is near?"""

    @abstractmethod
    def take(self, line: Line) -> None:
        """Read one line."""

    def take_many(self, block: Block, position: int, number: int) -> int:
        """Read in bulk from `position`, which begins line `number`, and give the position reached."""
        return position

    def feed(self, block: Block, hits: Sequence[Hit] | None) -> bool:
        data, position, number = block.data, 0, block.first_line
        keys = (hit.position for hit in hits or ())
        key = -1
        while position < len(data):
            if key < position and not self.is_in_report():
                key = next((each for each in keys if each >= position), -1)
                if key < 0:
                    break
                reached = _lines_back(data, position, key)
                if reached == 0:
                    self._take_end_of_last_block()
            else:
                reached = self.take_many(block, position, number)
            number += data.count(b"\n", position, reached)
            position = reached
            if position < len(data):
                end = data.find(b"\n", position) + 1 or len(data)
                self.take(Line(data[position:end], block.offset + position, number))
                position, number = end, number + 1
        self._unread = (block, position) if position < len(data) else None
        return False

    def _take_end_of_last_block(self) -> None:
        if self._unread:
            block, position = self._unread
            for line in block.lines(_lines_back(block.data, position, len(block.data))):
                self.take(line)
        self._unread = None


def _lines_back(data: bytes, floor: int, position: int) -> int:
    for _ in range(LINES_BEFORE + 1):
        position = data.rfind(b"\n", floor, position)
        if position < 0:
            return floor
    return position + 1
