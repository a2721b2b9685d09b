"""Pieces of a text file, with their places in it."""

from collections.abc import Iterator
from typing import NamedTuple


class Line(NamedTuple):
    text: bytes
    """With its line end, unless the file ends without one."""
    offset: int
    number: int

    @property
    def end(self) -> int:
        return self.offset + len(self.text)


class Block(NamedTuple):
    """Whole lines. Only a file's last block can end without a line end, unless lines are `redrawn`."""

    data: bytes
    offset: int
    first_line: int

    def lines(self, start: int = 0, number: int | None = None) -> Iterator[Line]:
        """The lines from position `start`, which begins line `number`."""
        data = self.data
        if number is None:
            number = self.first_line + data.count(b"\n", 0, start)
        while start < len(data):
            end = data.find(b"\n", start) + 1 or len(data)
            yield Line(data[start:end], self.offset + start, number)
            start, number = end, number + 1
