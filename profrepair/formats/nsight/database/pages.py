"""Reads the rows of a damaged database from its pages, as https://www.sqlite.org/fileformat.html describes them.

SQLite stops at the first bad page of a table or of the schema, and takes half a page for a whole one. This reader
goes on after a bad page, and gives the rows of a page only if all of it is consistent.
"""

import contextlib
import os
import re
import struct
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any, BinaryIO, NamedTuple

HEADER_BYTES = 100
_INTERIOR, _LEAF = 5, 13
_UTF8 = b"\0\0\0\1"
_OUTPUT, _SHORTEST_OUTPUT = re.compile(rb"[\t\n\r -~]*\n"), 8
_DEEPEST = 20
_ROWID_LIMIT = 1 << 63
_INCONSISTENT = (ValueError, IndexError, struct.error)

Row = tuple[int, list[Any]]
"""A rowid, and the values of the columns."""


class Header(NamedTuple):
    page_size: int
    usable_size: int
    declared_pages: int
    """0 where the writer did not keep the count."""


class Leaf(NamedTuple):
    """A page of rows, and what its first and last row show."""

    first_rowid: int
    last_rowid: int
    width: int
    number: int


def header_of(start: bytes) -> Header | None:
    if len(start) < HEADER_BYTES or not start.startswith(b"SQLite format 3\0"):
        return None
    size, reserved, changes, pages, valid_for = struct.unpack(">16xH2xB3xII60xI", start[:96])
    size = 1 << 16 if size == 1 else size
    if size & (size - 1) or size - reserved < 480:
        return None
    return Header(size, size - reserved, pages if changes == valid_for else 0)


def _whole_pages(file: BinaryIO, header: Header) -> int:
    """Output that was appended after a cut can fill up the last page, where it would pass for a row's values."""
    pages, rest = divmod(os.fstat(file.fileno()).st_size, header.page_size)
    if not 0 < pages < header.declared_pages:
        return pages
    file.seek(-max(rest + 1, _SHORTEST_OUTPUT), os.SEEK_END)
    return pages - (_OUTPUT.fullmatch(file.read()) is not None)


class _MissingPageError(Exception):
    """It lies past the end of the file, or holds only zeros."""


class PageReader:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        start = file.read(HEADER_BYTES)
        header = header_of(start) if start[56:60] == _UTF8 else None
        self._size, self._usable, _ = header or Header(1, 1, 0)
        self._pages = _whole_pages(file, header) if header else 0
        self._has_free_pages = any(start[32:40])
        self._visited: set[int] = set()
        self._gaps: list[range] = []
        self.bad_pages = 0
        """Those that hold something, but not what belongs there."""

    def rows(self, root: int, widths: range) -> Iterator[Row]:
        """The rows of the table that has this root page and such a number of columns, filled up with NULLs."""
        return self._rows_under(root, widths, -_ROWID_LIMIT - 1, _ROWID_LIMIT, 0)

    def take_gaps(self) -> list[range]:
        """The rowids that belong under the pages that were missing since the last call."""
        gaps, self._gaps = self._gaps, []
        return gaps

    def orphans(self) -> list[Leaf]:
        """The pages of rows that no table has led to. None where they could be stale, or of a large unknown table."""
        if self.bad_pages or self._has_free_pages:
            return []
        leaves = []
        for number in (number for number in range(2, self._pages + 1) if number not in self._visited):
            page = self._read(number)
            if page[0] == _INTERIOR or not page.strip(b"\0"):
                return []
            if page[0] == _LEAF:
                with contextlib.suppress(*_INCONSISTENT):
                    leaves.append(_outline(page, number))
        return leaves

    def rows_of_orphan(self, leaf: Leaf, widths: range) -> list[Row]:
        try:
            return self._leaf(self._page(leaf.number), 0, widths, leaf.first_rowid - 1, leaf.last_rowid)
        except _INCONSISTENT:
            return []

    def _rows_under(self, number: int, widths: range, low: int, high: int, depth: int) -> Iterator[Row]:
        children: list[tuple[int, int]] = []
        rows: list[Row] = []
        try:
            page, start = self._page(number), HEADER_BYTES * (number == 1)
            if page[start] == _INTERIOR and depth < _DEEPEST:
                children = _children(page, start, low, high)
            else:
                rows = self._leaf(page, start, widths, low, high)
        except _MissingPageError:
            self._gaps.append(range(low + 1, high + 1))
            return
        except _INCONSISTENT:
            self.bad_pages += 1
            return
        yield from rows
        for child, last_rowid in children:
            yield from self._rows_under(child, widths, low, last_rowid, depth + 1)
            low = last_rowid

    def _page(self, number: int) -> bytes:
        if number > self._pages:
            raise _MissingPageError
        if number < 1 or number in self._visited:
            raise ValueError("a page has one place in the file")
        self._visited.add(number)
        page = self._read(number)
        if not page.strip(b"\0"):
            raise _MissingPageError
        return page

    def _read(self, number: int) -> bytes:
        self._file.seek((number - 1) * self._size)
        return self._file.read(self._usable)

    def _leaf(self, page: bytes, start: int, widths: range, low: int, high: int) -> list[Row]:
        kind, free_block, count, content, used = struct.unpack_from(">BHHHB", page, start)
        if kind != _LEAF:
            raise ValueError("no page of a table")
        rows, most_local = [], self._usable - 35
        for position in struct.unpack_from(f">{count}H", page, start + 8):
            size, after_size = _varint(page, position)
            rowid, first = _varint(page, after_size)
            if not low < rowid <= high or position < (content or 1 << 16):
                raise ValueError("a row is out of place")
            low, local = rowid, size if size <= most_local else self._local_size(size)
            end = first + local + 4 * (local < size)
            used += max(end - position, 4)
            record = page[first : first + local]
            try:
                if local < size:
                    record += self._overflow(int.from_bytes(page[end - 4 : end]), size - local)
            except _MissingPageError:
                continue
            rows.append((rowid, _values(record, widths)))
        while free_block:
            following, size = struct.unpack_from(">HH", page, free_block)
            if 0 < following <= free_block:
                raise ValueError("the free blocks are out of order")
            free_block, used = following, used + size
        if used != self._usable - (content or 1 << 16):
            raise ValueError("the rows do not fill their part of the page")
        return rows

    def _local_size(self, size: int) -> int:
        least = (self._usable - 12) * 32 // 255 - 23
        local = least + (size - least) % (self._usable - 4)
        return local if local <= self._usable - 35 else least

    def _overflow(self, number: int, size: int) -> bytes:
        pieces = []
        while size > 0:
            page = self._page(number)
            pieces.append(page[4 : 4 + size])
            number, size = int.from_bytes(page[:4]), size - len(pieces[-1])
        if number:
            raise ValueError("a long row does not end")
        return b"".join(pieces)


def _children(page: bytes, start: int, low: int, high: int) -> list[tuple[int, int]]:
    """Each child page, with the greatest rowid that it may hold."""
    count, last = struct.unpack_from(">3xH3xI", page, start)
    positions = struct.unpack_from(f">{count}H", page, start + 12)
    children = [(int.from_bytes(page[at : at + 4]), _varint(page, at + 4)[0]) for at in positions] + [(last, high)]
    bounds = [low, *(rowid for _, rowid in children)]
    if bounds != sorted(bounds):
        raise ValueError("the children are out of order")
    return children


def _outline(page: bytes, number: int) -> Leaf:
    positions = struct.unpack_from(f">{int.from_bytes(page[3:5])}H", page, 8)
    (first_rowid, record), (last_rowid, _) = (_varint(page, _varint(page, positions[at])[1]) for at in (0, -1))
    header_size, position = _varint(page, record)
    width = 0
    while position < record + header_size:
        width, position = width + 1, _varint(page, position)[1]
    return Leaf(first_rowid, last_rowid, width, number)


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for at in range(position, position + 8):
        value = value << 7 | data[at] & 0x7F
        if data[at] < 0x80:
            return value, at + 1
    value = value << 8 | data[position + 8]
    return value - 2 * _ROWID_LIMIT * (value >= _ROWID_LIMIT), position + 9


class _RecordLayout(NamedTuple):
    """Most rows of a table have the same types, so what the types say is worked out once."""

    fields: struct.Struct
    conversions: list[tuple[int, Callable[[bytes], object]]]
    constants: list[tuple[int, int | None]]


def _values(record: bytes, widths: range) -> list[Any]:
    fields, conversions, constants = _layout(record[: _varint(record, 0)[0]])
    values = list(fields.unpack(record))
    if len(values) not in widths:
        raise ValueError("a row of another table")
    for column, convert in conversions:
        values[column] = convert(values[column])
    for column, constant in constants:
        values[column] = constant
    return values + [None] * (widths[-1] - len(values))


def _text(raw: bytes) -> str | bytes:
    """Python cannot hand SQLite a string that is not UTF-8."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw


_NUMBERS = {1: "b", 2: "h", 4: "i", 6: "q", 7: "d"}
_ODD_INTEGER_SIZES = {3: 3, 5: 6}
_CONSTANTS = {0: None, 8: 0, 9: 1}
_signed = partial(int.from_bytes, signed=True)


@lru_cache(4096)
def _layout(header: bytes) -> _RecordLayout:
    codes: list[str] = []
    conversions: list[tuple[int, Callable[[bytes], object]]] = []
    constants = []
    _, position = _varint(header, 0)
    while position < len(header):
        kind, position = _varint(header, position)
        if kind in _NUMBERS:
            codes.append(_NUMBERS[kind])
        elif kind in _CONSTANTS:
            constants.append((len(codes), _CONSTANTS[kind]))
            codes.append("0s")
        elif kind in _ODD_INTEGER_SIZES:
            conversions.append((len(codes), _signed))
            codes.append(f"{_ODD_INTEGER_SIZES[kind]}s")
        elif kind >= 12:
            conversions += [(len(codes), _text)] * (kind % 2)
            codes.append(f"{(kind - 12) // 2}s")
        else:
            raise ValueError("no type of a column")
    return _RecordLayout(struct.Struct(f">{len(header)}x{''.join(codes)}"), conversions, constants)
