"""The wire format of protocol buffers, as far as writing pprof's and Perfetto's files needs it."""

import struct
from collections.abc import Iterable

from profrepair.core.text import printable

LARGEST = (1 << 63) - 1
_ONE_BYTE = [bytes([value]) for value in range(0x80)]


def varint(value: int) -> bytes:
    if 0 <= value < 0x80:
        return _ONE_BYTE[value]
    value &= (1 << 64) - 1
    groups = bytearray()
    while value >= 0x80:
        groups.append(value & 0x7F | 0x80)
        value >>= 7
    groups.append(value)
    return bytes(groups)


def integer(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def double(field: int, value: float) -> bytes:
    return varint(field << 3 | 1) + struct.pack("<d", value)


def message(field: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    return varint(field << 3 | 2) + varint(len(content)) + content


def string(field: int, text: str) -> bytes:
    return message(field, printable(text).encode())


def packed(field: int, values: Iterable[int]) -> bytes:
    return message(field, *map(varint, values))
