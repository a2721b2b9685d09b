"""A file's bytes, for readers that go by offsets and report by lines."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from profrepair.core.repairs import Edit
from profrepair.core.text import EXCERPT_LENGTH
from profrepair.formats.textio.lines import BYTE_ORDER_MARK, line_end_of

_LONGEST_INDENT = 4096


class Document:
    """The whole content of a file. `start` and `end` leave out a byte-order mark and final NULs."""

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
    def _line_ends(self) -> list[int]:
        offsets: list[int] = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n")).tolist()
        return offsets

    def line_at(self, offset: int) -> int:
        return bisect_left(self._line_ends, offset) + 1

    def excerpt_at(self, offset: int) -> bytes:
        """From `offset` to the end of its line, which may be the whole file."""
        return self.data[offset : offset + EXCERPT_LENGTH].partition(b"\n")[0]

    def line_before(self, offset: int) -> bytes:
        """The line that ends at `offset`, which is empty at the start of the file."""
        return self.data[max(self.data.rfind(b"\n", 0, max(offset - 1, 0)) + 1, self.start) : offset]

    def line_from(self, offset: int) -> bytes:
        return self.data[offset : self.data.find(b"\n", offset) + 1 or self.end]

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """The bytes after edits that are in order."""
        pieces: list[bytes] = []
        position = 0
        for start, end, text in edits:
            pieces += (self.data[position:start], text)
            position = end
        return b"".join([*pieces, self.data[position:]])

    def gap_before(self, offset: int) -> bytes:
        """The blanks before `offset`, with the line end before them if there is one."""
        before = self.data[max(offset - _LONGEST_INDENT, 0) : offset]
        bare = before.rstrip(b" \t")
        line_end = next((end for end in (b"\r\n", b"\n", b"\r") if bare.endswith(end)), b"")
        return line_end + before[len(bare) :]


class EditedDocument(Document):
    """Bytes after edits. Its line numbers stay those of the file that the user has."""

    def __init__(self, original: Document, edits: Sequence[Edit]) -> None:
        super().__init__(original.edited(edits))
        self._original = original
        self._removed = [0, *accumulate(end - start - len(text) for start, end, text in edits)]
        self._edit_ends = [edit.end - removed for edit, removed in zip(edits, self._removed[1:], strict=True)]

    def line_at(self, offset: int) -> int:
        return self._original.line_at(offset + self._removed[bisect_right(self._edit_ends, offset)])
