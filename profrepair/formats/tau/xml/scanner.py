"""Splits TAU's XML into its top-level elements. Even a healthy file is no document, so no parser can."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import BinaryIO, NamedTuple

from profrepair.core import limits
from profrepair.core.errors import LimitError
from profrepair.formats.api.blocks import Block
from profrepair.formats.textio.lines import blocks

BLOCK_START, BLOCK_END, JUNK = b"profile_xml", b"/profile_xml", b""

_NAMES = rb"(/?profile_xml|thread|definitions|profile|derivedentity|(?:m(?:in|ax)_no_null_)?derivedprofile)"
_OPENING = re.compile(rb"<" + _NAMES + rb"(?:\s[^<>\0]{0,500})?>")
_LANDMARK = re.compile(rb"<(?:!\[CDATA\[|/?" + _NAMES + rb"[\s>/])")
_FILLER = re.compile(rb"[\s\0]*")
# No id has a `=`. A value that has one broke off, and the rows belong to the attribute that follows it.
_ATTRIBUTE = re.compile(rb"""(\w+)\s*=\s*["']([^"'=]*)["']""")
_LONGEST_TAG = 600
_HOLE = re.compile(rb"\0{%d,}" % len(b"<profile_xml>"))
_ENDLESS_HOLE = bytes(limits.MIB)


class Hole(NamedTuple):
    """NULs between two elements, enough of them to stand for a tag."""

    start: int
    end: int
    line: int


class Piece(NamedTuple):
    kind: bytes
    """The element's name, or `JUNK`."""
    text: bytes
    offset: int
    line: int
    is_whole: bool = True
    """False for an element that breaks off, at the next element or at the end of the file."""
    lost_opening: bytes = b""
    """The opening tag that it must have had, where that is gone."""

    @property
    def end(self) -> int:
        return self.offset + len(self.text)

    @property
    def opening(self) -> bytes:
        return self.lost_opening or self.text[: self.text.find(b">") + 1]

    def attribute(self, name: bytes) -> bytes:
        return _attributes_of(self.opening).get(name, b"")


@lru_cache(maxsize=8)
def _attributes_of(opening: bytes) -> dict[bytes, bytes]:
    return dict(_ATTRIBUTE.findall(opening))


class Scanner:
    def __init__(self, stream: BinaryIO, inspect: Callable[[Block], None]) -> None:
        self._blocks = blocks(stream)
        self._inspect = inspect
        self._data = bytearray()
        self.offset = 0
        self._line = 1
        self.holes: list[Hole] = []
        self.last_bytes = b""

    def pieces(self) -> Iterator[Piece]:
        """Blanks between elements are passed over, and so are NULs: TAU writes one after each rank."""
        while self._data or self._read_more():
            filler = _FILLER.match(self._data)
            assert filler is not None
            if filler.end():
                if filler.end() > 2:
                    self._note_holes(filler.end())
                self._take(JUNK, filler.end())
                continue
            while len(self._data) < _LONGEST_TAG and self._read_more():
                pass
            opening = _OPENING.match(self._data)
            if opening is None:
                yield self._take(JUNK, self._end_of_junk())
            elif opening[1] in (BLOCK_START, BLOCK_END) or opening[0].endswith(b"/>"):
                yield self._take(bytes(opening[1]), opening.end())
            else:
                kind = bytes(opening[1])
                yield self._take(kind, *self._end_of_element(kind, opening.end()))

    def _note_holes(self, size: int) -> None:
        for found in _HOLE.finditer(self._data, 0, size):
            hole = Hole(self.offset + found.start(), self.offset + found.end(), self._line)
            if self.holes and self.holes[-1].end == hole.start:
                hole = self.holes.pop()._replace(end=hole.end)
            self.holes.append(hole)

    def _end_of_junk(self) -> int:
        searched = 1
        while not (opening := _OPENING.search(self._data, searched)):
            searched = max(1, len(self._data) - _LONGEST_TAG)
            if not self._read_more():
                return len(self._data.rstrip(b"\0"))
        return len(self._data[: opening.start()].rstrip(b"\0"))

    def _end_of_element(self, kind: bytes, position: int) -> tuple[int, bool]:
        data, closing = self._data, b"</%b>" % kind
        while True:
            landmark = _LANDMARK.search(data, position)
            stop = landmark.start() if landmark else len(data)
            if landmark is None:
                position = max(position, len(data) - _LONGEST_TAG)
                if data.endswith(_ENDLESS_HOLE) or not self._read_more():
                    return len(data.rstrip(b"\0")), False
            elif landmark[1] is None:
                # TAU puts no line break in CDATA, so one that stays open on its line is only broken text.
                line_end = data.find(b"\n", stop) % (len(data) + 1)
                position = max(data.find(b"]]>", stop, line_end), landmark.end())
            elif data.startswith(closing, stop):
                return stop + len(closing), True
            else:
                return len(data[:stop].rstrip(b"\0")), False

    def _take(self, kind: bytes, size: int, is_whole: bool = True) -> Piece:
        piece = Piece(kind, bytes(self._data[:size]), self.offset, self._line, is_whole)
        del self._data[:size]
        self.offset += size
        self._line += piece.text.count(b"\n")
        return piece

    def _read_more(self) -> bool:
        block = next(self._blocks, None)
        if block is None:
            return False
        if len(self._data) > limits.WHOLE_FILE_BYTES:
            megabytes = limits.WHOLE_FILE_BYTES // limits.MIB
            raise LimitError(f"the element at line {self._line:,} is larger than the limit of {megabytes} MiB")
        self._inspect(block)
        self._data += block.data
        self.last_bytes = (self.last_bytes + block.data[-2:])[-2:]
        return True
