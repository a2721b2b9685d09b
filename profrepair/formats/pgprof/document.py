"""A file's bytes, for readers that go by offsets and report by lines."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.lines import BYTE_ORDER_MARK, line_end_of
from profrepair.text import EXCERPT_LENGTH

_LONGEST_INDENT = 4096


class Document:
    def __init__(self, data: bytes) -> None:
        self.line_end = line_end_of(data)
        if b"\r" in data and b"\n" not in data and b"</" not in data:
            # Text records with the line ends of an old Mac. No offset changes.
            data, self.line_end = data.replace(b"\r", b"\n"), b"\r"
        self.data = data
        self.start = len(BYTE_ORDER_MARK) if data.startswith(BYTE_ORDER_MARK) else 0
        self.end = len(data.rstrip(b"\0"))
        """Before the NULs that a crash leaves at the end."""

    @cached_property
    def _line_ends(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n"))

    def line_at(self, offset: int) -> int:
        return int(self._line_ends.searchsorted(offset)) + 1

    def excerpt_at(self, offset: int) -> bytes:
        """From `offset` to the end of its line, which may be the whole file."""
        return self.data[offset : offset + EXCERPT_LENGTH].partition(b"\n")[0]

    def gap_before(self, offset: int) -> bytes:
        """The blanks before `offset`, with the line end before them if there is one."""
        before = self.data[max(offset - _LONGEST_INDENT, 0) : offset]
        bare = before.rstrip(b" \t")
        line_end = next((end for end in (b"\r\n", b"\n", b"\r") if bare.endswith(end)), b"")
        return line_end + before[len(bare) :]
