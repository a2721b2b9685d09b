"""The fields of a packed file, as Java's DataOutputStream writes them."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.core import limits
from profrepair.core.repairs import Edit, Mark
from profrepair.core.text import decode
from profrepair.formats.tau import metadata
from profrepair.formats.tau.packed import MAGIC

VERSION = 2
_VERSION_OFFSET, _HEADER_LENGTH_OFFSET, HEADER_OFFSET = 6, 14, 18


class EndOfDataError(Exception):
    """The stream ended, or what it holds makes no sense from here on."""


class Count(NamedTuple):
    value: int
    offset: int

    def changed_to(self, value: int) -> Edit:
        return Edit(self.offset, self.offset + 4, integers(value))


class Fields:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.offset = 0
        self._ahead = b""

    def up_to(self, size: int) -> bytes:
        # In pieces, so that a count of billions in a short file asks for no memory.
        pieces = []
        if self._ahead:
            pieces, self._ahead = [self._ahead[:size]], self._ahead[size:]
            size -= len(pieces[0])
            self.offset += len(pieces[0])
        while size > 0 and (piece := self._stream.read(min(size, 4 * limits.MIB))):
            pieces.append(piece)
            size -= len(piece)
            self.offset += len(piece)
        return b"".join(pieces)

    def has_left(self, size: int) -> bool:
        self._ahead += self._stream.read(max(size - len(self._ahead), 0))
        return len(self._ahead) >= size

    def exactly(self, size: int) -> bytes:
        data = self.up_to(size)
        if len(data) != size:
            raise EndOfDataError
        return data

    def integer(self) -> int:
        return int.from_bytes(self.exactly(4), signed=True)

    def count(self) -> Count:
        count = Count(self.integer(), self.offset - 4)
        if count.value < 0:
            raise EndOfDataError
        return count

    def string(self) -> bytes:
        """As UTF-8. Java writes NUL as two bytes, and a rare character as two halves."""
        raw = self.exactly(int.from_bytes(self.exactly(2)))
        if raw.isascii():
            return raw
        try:
            halves = raw.replace(b"\xc0\x80", b"\0").decode("utf-8", "surrogatepass")
            return halves.encode("utf-16", "surrogatepass").decode("utf-16").encode()
        except UnicodeError:
            return raw

    def pairs(self, count: int) -> dict[str, str]:
        return {decode(self.string()): decode(self.string()) for _ in range(count)}

    def records(self, count: int, layout: np.dtype[Any]) -> NDArray[Any]:
        """As many of them as are whole."""
        data = self.up_to(count * layout.itemsize)
        return np.frombuffer(data, layout, len(data) // layout.itemsize)

    def skip_rest(self) -> int:
        start = self.offset
        while self.up_to(limits.MIB):
            pass
        return self.offset - start


def integers(*values: int) -> bytes:
    return struct.pack(f">{len(values)}i", *values)


def strings(texts: Iterable[str]) -> bytes:
    return b"".join(len(raw).to_bytes(2) + raw for raw in map(str.encode, texts))


def header_length_edit(length: int) -> Edit:
    return Edit(_HEADER_LENGTH_OFFSET, HEADER_OFFSET, integers(length))


def insert_marks(header_length: int, pairs: Count | None, already_there: int, marks: Sequence[Mark]) -> list[Edit]:
    """Marks go into the trial's metadata. `pairs` is its count; version 1 has none, and becomes version 2."""
    text = strings(text for pair in metadata.mark_attributes(marks, already_there) for text in pair)
    if pairs is None:
        header = integers(0, len(marks)) + text + integers(0)
        return [Edit(_VERSION_OFFSET, HEADER_OFFSET + header_length, integers(VERSION, 1, len(header)) + header)]
    count = pairs.changed_to(pairs.value + len(marks))
    return [header_length_edit(header_length + len(text)), count._replace(text=count.text + text)]


def empty_payload() -> bytes:
    """One thread, one metric, and no timer."""
    header = integers(0, 0, 0)
    definitions = integers(1) + strings(["TIME"]) + integers(0, 0, 0)
    return MAGIC + integers(VERSION, 1, len(header)) + header + definitions + integers(1, 0, 0, 0, 0, 0)
