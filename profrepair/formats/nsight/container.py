"""The container of a report or a stream: a header, sections with no gaps, a table of them, and a trailer.

NVIDIA does not document it. The table is in protobuf encoding: field 1 repeats, and each holds a section's name (1),
offset (2) and length (3). The trailer is the table's offset in 8 little-endian bytes, and `TRAILER_MAGIC`.
"""

from collections.abc import Iterable
from typing import NamedTuple

REPORT_MAGIC = b"NVIDIA Tegra Profiler Report "
STREAM_MAGIC = b"NVIDIA Nsight Systems Stream "
STREAM_MARKER_BYTES = 8
TRAILER_MAGIC = b"U3w[END]"
TRAILER_BYTES = 16
LARGEST_TABLE = 1 << 20

_ENTRY, _NAME, _OFFSET, _LENGTH = 0x0A, 0x0A, 0x10, 0x18


class Section(NamedTuple):
    name: bytes
    start: int
    length: int

    @property
    def end(self) -> int:
        return self.start + self.length


def leading_sections(table: bytes) -> tuple[list[Section], int]:
    """The whole entries at the start of `table`, and the number of bytes that they take."""
    sections, position = [], 0
    try:
        while table[position] == _ENTRY:
            size, start = _varint(table, position + 1)
            if start + size > len(table):
                break
            sections.append(_section(table[start : start + size]))
            position = start + size
    except (IndexError, ValueError):
        pass
    return sections, position


def are_gapless(sections: list[Section], start: int, end: int) -> bool:
    for section in sorted(sections, key=lambda section: (section.start, section.length)):
        if section.start != start:
            return False
        start = section.end
    return bool(sections) and start == end


def table_and_trailer(sections: Iterable[Section], offset: int) -> bytes:
    entries = (
        _field(_NAME, name) + bytes([_OFFSET, *_encoded(start), _LENGTH, *_encoded(length)])
        for name, start, length in sections
    )
    return b"".join(_field(_ENTRY, entry) for entry in entries) + trailer(offset)


def trailer(offset: int) -> bytes:
    return offset.to_bytes(8, "little") + TRAILER_MAGIC


def _section(entry: bytes) -> Section:
    name, numbers, position = b"", {}, 0
    while position < len(entry):
        tag, position = _varint(entry, position)
        value, position = _varint(entry, position)
        if tag & 7 == 2:
            name = entry[position : position + value] if tag == _NAME else name
            position += value
        elif tag & 7 == 0:
            numbers[tag] = value
        else:
            raise ValueError("no entry of a section table")
    if not name or position != len(entry) or _OFFSET not in numbers:
        raise ValueError("no entry of a section table")
    return Section(name, numbers[_OFFSET], numbers.get(_LENGTH, 0))


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index in range(10):
        value |= (data[position + index] & 0x7F) << 7 * index
        if data[position + index] < 0x80:
            return value, position + index + 1
    raise ValueError("too long for a number")


def _encoded(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _encoded(number >> 7)


def _field(tag: int, content: bytes) -> bytes:
    return bytes([tag]) + _encoded(len(content)) + content
