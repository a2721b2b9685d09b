"""A place in a text file, from which a reader can look ahead by lines or take many at once."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

from profrepair.core import limits
from profrepair.formats.api.blocks import Block, Line
from profrepair.formats.tau.text.grammar import SECOND_FIRST_LINE
from profrepair.formats.textio.lines import blocks

KEPT_BYTES = 8 * limits.MIB
"""A file up to this size stays in memory while it is read, so that it can be searched for repeats."""

_NULS = re.compile(rb"\0+")


class Cursor:
    """A run of NULs counts as a line of its own, so the line before it lacks its line end."""

    def __init__(self, stream: BinaryIO, inspect: Callable[[Block], None]) -> None:
        self.data = b""
        self.base = 0
        """The file offset of `data`."""
        self.position = 0
        self.line_number = 1
        self.stops_at_another_write = False
        """Once set, the file seems to end before a line that ends as a profile's first line does."""
        self._kept: list[bytes] | None = []
        self._blocks = blocks(stream)
        self._inspect = inspect
        self._unended_until = -1
        self._peeked: Line | None = None

    @property
    def offset(self) -> int:
        return self.base + self.position

    @property
    def is_inside_a_line(self) -> bool:
        return self.offset == self._unended_until

    def peek(self) -> Line | None:
        if self.position == len(self.data) and not self._read_more():
            return None
        if self._peeked is None or self._peeked.offset != self.base + self.position:
            self._peeked = self._line_at(self.position, self.line_number)
        return None if self._begins_another_write(self._peeked) else self._peeked

    def ahead(self, distance: int = 0) -> Iterator[Line]:
        """The lines from `distance` bytes on. All that is looked at stays in memory, so look only a little way."""
        number = self.line_number
        while self.position + distance < len(self.data) or self._read_more():
            line = self._line_at(self.position + distance, number)
            if self._begins_another_write(line):
                return
            yield line
            distance, number = distance + len(line.text), number + line.text.endswith(b"\n")

    def is_at_last_line(self) -> bool:
        """Does the next line lack its end, with only NULs after it? A huge hole is taken for the end, unread."""
        line = self.peek()
        return line is not None and not is_ended(line) and all(map(is_hole, itertools.islice(self.ahead(), 1, 3)))

    def pass_over(self, text: bytes) -> None:
        self.skip(len(text), text.count(b"\n"))
        self._unended_until = -1 if text.endswith(b"\n") else self.offset

    def skip(self, size: int, lines: int) -> None:
        self.position += size
        self.line_number += lines

    def whole_file(self) -> bytes | None:
        """None if it is larger than `KEPT_BYTES`."""
        while self._kept is not None and self._read_more():
            pass
        return None if self._kept is None else b"".join(self._kept)

    def _begins_another_write(self, line: Line) -> bool:
        return (
            self.stops_at_another_write and b" templated_f" in line.text and bool(SECOND_FIRST_LINE.search(line.text))
        )

    def _line_at(self, start: int, number: int) -> Line:
        data = self.data
        if nuls := data[start] == 0 and _NULS.match(data, start):
            end = nuls.end()
        else:
            end = data.find(b"\n", start, start + 256) + 1 or self._end_of_long_line(start)
            if (nul := data.find(b"\0", start, end)) >= 0:
                end = nul
        return Line(data[start:end], self.base + start, number)

    def _end_of_long_line(self, start: int) -> int:
        # In growing steps, or junk that is full of NULs would be searched again for each of them.
        reach = 4096
        while start + reach < len(self.data) and all(
            self.data.find(stop, start, start + reach) < 0 for stop in b"\n\0"
        ):
            reach *= 4
        return self.data.find(b"\n", start, start + reach) + 1 or min(start + reach, len(self.data))

    def _read_more(self) -> bool:
        block = next(self._blocks, None)
        if block is None:
            return False
        self._inspect(block)
        if block.offset + len(block.data) > KEPT_BYTES:
            self._kept = None
        elif self._kept is not None:
            self._kept.append(block.data)
        self.base += self.position
        self.data, self.position = self.data[self.position :] + block.data, 0
        return True


def is_hole(line: Line) -> bool:
    return line.text[0] == 0


def is_ended(line: Line) -> bool:
    return line.text[-1] == 10
