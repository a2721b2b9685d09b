"""Parses one field of many lines at once. It knows nothing of logs.

The technique is SWAR (SIMD within a register): eight bytes are tested or converted as one 64-bit word.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.api.blocks import Block, Line
from profrepair.formats.cuda_log.rows import Integers

Words = NDArray[np.uint64]
Mask = NDArray[np.bool_]

MAX_DIGITS = 15
"""A double holds any such number exactly, so that dividing it gives just what `float` makes of its text."""
MAX_PIECE_BYTES = 4096

_WORD = np.dtype("<u8")
_EACH_BYTE = 0x0101010101010101
_LAST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)


class Text:
    """A block, with the places of its delimiters."""

    def __init__(self, block: Block) -> None:
        self.block = block
        # Room on both sides, so that looking at a line of another template stays within bounds.
        self._padded = b"".join([bytes(MAX_PIECE_BYTES), block.data, bytes(3 * MAX_PIECE_BYTES)])
        self.bytes = np.frombuffer(self._padded, np.uint8)[MAX_PIECE_BYTES:]
        self._delimiters: dict[bytes, tuple[Integers, Integers, Integers]] = {}
        self.starts = np.empty(0, np.intp)
        """Where each line starts, and last where the final line end is behind. Set by `delimiters`."""

    def delimiters(self, characters: bytes) -> tuple[Integers, Integers, Integers]:
        """The places of these and of line ends; for each line the index of its first, and how many it has."""
        if characters not in self._delimiters:
            data = self.bytes[: len(self.block.data)]
            is_delimiter = data == 10
            for character in characters:
                if character in self.block.data:
                    is_delimiter |= data == character
            places = np.flatnonzero(is_delimiter)
            bounds = np.concatenate([[0], np.flatnonzero(data.take(places) == 10) + 1])
            if not self._delimiters:
                self.starts = np.concatenate([[0], places.take(bounds[1:] - 1) + 1])
            self._delimiters[characters] = places, bounds[:-1], np.diff(bounds)
        return self._delimiters[characters]

    def line(self, number: int) -> Line:
        index = int(number) - self.block.first_line
        start, end = self.starts[index : index + 2].tolist()
        return Line(self.block.data[start:end], self.block.offset + start, int(number))

    def lines(self, indexes: Integers) -> Iterator[Line]:
        data, offset, first_line = self.block
        places = (indexes.tolist(), self.starts[indexes].tolist(), self.starts[indexes + 1].tolist())
        return (Line(data[start:end], offset + start, first_line + at) for at, start, end in zip(*places, strict=True))

    def words(self, starts: Integers, count: int, shift: int = 0) -> Words:
        """A row of `count` words from each start plus `shift`."""
        first = MAX_PIECE_BYTES + shift
        windows = np.ndarray(len(self._padded) - first - 8 * count, f"V{8 * count}", self._padded, first, (1,))
        return windows[starts].view(_WORD).reshape(-1, count)


@cache
def words_in(size: int) -> int:
    return (size + 7) // 8


def begin_with(words: Words, literal: bytes) -> Mask:
    differences = np.zeros(len(words), np.uint64)
    for index in range(words_in(len(literal))):
        part = literal[8 * index : 8 * index + 8]
        difference = words[:, index] ^ np.uint64(int.from_bytes(part, "little"))
        if len(part) < 8:
            difference <<= np.uint64(64 - 8 * len(part))
        differences |= difference
    is_equal: Mask = differences == 0
    return is_equal


def decimals(words: Words, lengths: Integers, places: int, point: int, convert: bool) -> tuple[Mask, Words]:
    """Which rows of one or two words end in a number, and if `convert`, its digits without the point."""
    least = places + 2 if places else 1
    is_number = (lengths - least).view(np.uint64) <= min(8 * words.shape[1], MAX_DIGITS) - least
    at_point = 8 * (7 - places)
    zeros = 0x30 * _EACH_BYTE
    low = words[:, -1] ^ np.uint64(zeros ^ ((point ^ 0x30) << at_point) if places else zeros)
    low &= _LAST_BYTES.take(lengths, mode="clip")
    # Adding 0x76 sets the top bit of a byte above 9, and 0x7f that of a byte above 0.
    excess = low + np.uint64(0x76 * _EACH_BYTE + (9 << at_point if places else 0))
    excess |= low
    if words.shape[1] > 1:
        high = (words[:, 0] ^ np.uint64(zeros)) & _LAST_BYTES.take(lengths - 8, mode="clip")
        excess |= high | (high + np.uint64(0x76 * _EACH_BYTE))
    is_number &= (excess & np.uint64(0x80 * _EACH_BYTE)) == 0
    if not convert:
        return is_number, low
    if places:
        # The digits before the point move up into its place: times 256.
        low += (low & np.uint64(2**at_point - 1)) * np.uint64(255)
    number = _eight_digits(low)
    if words.shape[1] > 1:
        number += _eight_digits(high) * np.uint64(10**7 if places else 10**8)
    return is_number, number


def _eight_digits(digits: Words) -> Words:
    """Joins neighbours in pairs, then fours, then all. The first digit is in the lowest byte."""
    for bits, scale, keep in ((8, 10, 0x00FF00FF00FF00FF), (16, 100, 0x0000FFFF0000FFFF), (32, 10_000, None)):
        digits *= np.uint64((scale << bits) + 1)
        digits >>= np.uint64(bits)
        if keep:
            digits &= np.uint64(keep)
    return digits


def hexadecimals(words: Words, lengths: Integers) -> tuple[Mask, Words]:
    """Which rows of two words end in a hexadecimal number, and its value."""
    if (lengths != 16).any():
        kept = np.column_stack([_LAST_BYTES.take(lengths - skipped, mode="clip") for skipped in (8, 0)])
        words = (words & kept) | (np.uint64(0x30 * _EACH_BYTE) & ~kept)
    characters = np.ascontiguousarray(words).view(np.uint8)
    is_letter = (characters | np.uint8(0x20)) - np.uint8(ord("a")) < 6
    are_digits = (is_letter | (characters - np.uint8(ord("0")) < 10)).view(_WORD)
    is_number = ((are_digits[:, 0] & are_digits[:, 1]) == _EACH_BYTE) & (lengths > 0) & (lengths <= 16)
    pairs = ((characters & np.uint8(15)) + is_letter.view(np.uint8) * np.uint8(9)).view("<u2")
    packed = ((pairs << np.uint16(4)) | (pairs >> np.uint16(8))).astype(np.uint8)
    return is_number, packed.view(">u8").ravel().astype(np.uint64)


def intern_pieces(text: Text, starts: Integers, lengths: Integers) -> Integers:
    """Interning with a hash table: for each piece, the index of the one that stands for all with the same bytes.

    A piece whose hash collides with another's stands for itself.
    """
    if lengths.max() <= 64:
        return _equals(text, starts, lengths)
    # A few long pieces must not make all of them cost as much.
    equals, classes = np.empty(len(starts), np.intp), np.frexp(lengths | 31)[1]
    for size in np.flatnonzero(np.bincount(classes)):
        members = np.flatnonzero(classes == size)
        equals[members] = members[_equals(text, starts[members], lengths[members])]
    return equals


def _equals(text: Text, starts: Integers, lengths: Integers) -> Integers:
    count = words_in(int(lengths.max(initial=1)))
    words = text.words(starts, count)
    words &= _first_bytes(count)[8 * count - lengths].view(_WORD).reshape(-1, count)
    hashes = words @ _multipliers()[:count]
    hashes ^= hashes >> np.uint64(32)
    hashes *= _multipliers()[0]
    slots = (hashes >> np.uint64(49)).view(np.intp)
    indexes, table = np.arange(len(starts)), np.empty(1 << 15, np.intp)
    table[slots] = indexes
    equals = table.take(slots)
    differences = words != words.take(equals, axis=0)
    collided = np.flatnonzero(differences) // count
    equals[collided] = collided
    return np.where(lengths == lengths.take(equals), equals, indexes)


def _first_bytes(count: int) -> NDArray[np.void]:
    """Entry `i` has all bits set but for those of its last `i` bytes."""
    return np.ndarray(8 * count + 1, f"V{8 * count}", b"\xff" * 8 * count + bytes(8 * count), 0, (1,))


@cache
def _multipliers() -> Words:
    return np.cumprod(np.full(words_in(MAX_PIECE_BYTES), 0x9E3779B97F4A7C15, np.uint64), dtype=np.uint64)
