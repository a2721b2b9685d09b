"""The rows of a text profile: one at a time with care, or a sound stretch of them in bulk."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.builder import Floats
from profrepair.formats.tau import names, numbers
from profrepair.formats.tau.names import Name
from profrepair.formats.tau.numbers import Spelling
from profrepair.repairs import Edit

Positions = NDArray[np.intp]

# Names are not escaped, so a row is read from its right: the greedy name gives up only what the rest needs.
_ROW = re.compile(rb'([ \t]*)"(.*)"((?:[ \t]+[^\s"]+)+?)(?:[ \t]+(GROUP=)?"([^"\n]*)")?[ \t\r]*\n?', re.DOTALL)
_PLAIN_NUMBERS = re.compile(rb"(?:[ \t]+" + numbers.PLAIN + rb")+")
_TOKEN = re.compile(rb'[^\s"]+')
_LONGEST_NUMBERS = 160
_NEWLINE, _RETURN, _BLANK, _QUOTE = b'\n\r "'


class Row(NamedTuple):
    """Positions are within the row's text."""

    name_start: int
    name_end: int
    numbers: list[float]
    respellings: Sequence[tuple[Spelling, Edit]]
    numbers_end: int
    has_group: bool
    has_bare_group: bool
    """Quoted, but with no `GROUP=`."""


def parse_row(text: bytes, width: int) -> Row | None:
    """`width` is how many numbers the row must have."""
    match = _ROW.fullmatch(text)
    if match is None or len(tokens := match[3].split()) != width:
        return None
    respellings = []
    if _PLAIN_NUMBERS.fullmatch(match[3]):
        values = list(map(float, tokens))
    else:
        values = []
        for token in _TOKEN.finditer(text, *match.span(3)):
            if (parsed := numbers.parse_number(token[0])) is None:
                return None
            value, spelling = parsed
            values.append(value)
            if spelling is not Spelling.SOUND:
                right = token[0].replace(b",", b".") if spelling is Spelling.DECIMAL_COMMA else numbers.spell(value)
                respellings.append((spelling, Edit(*token.span(), right)))
    has_quoted_group = match[5] is not None
    return Row(*match.span(2), values, respellings, match.end(3), bool(match[4]), has_quoted_group and not match[4])


@dataclass
class TextRows:
    """Rows that lie in one buffer. Positions are within it."""

    data: bytes
    base: int
    name_starts: Positions
    name_ends: Positions
    ends: Positions
    lines: Positions
    values: Floats

    def name(self, row: int) -> Name:
        group = self.data[self.name_ends[row] + 1 : self.ends[row]].split(b'"')[1:2]
        return Name(names.tidy(self.raw_name(row)), names.tidy_group(b"".join(group)))

    def raw_name(self, row: int) -> bytes:
        return self.data[self.name_starts[row] : self.name_ends[row]]

    def raw_names(self) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in zip(self.name_starts.tolist(), self.name_ends.tolist(), strict=True)]

    def line(self, row: int) -> int:
        return int(self.lines[row])

    def excerpt(self, row: int) -> bytes:
        return self.data[self.name_starts[row] - 1 : self.ends[row]]

    def dropped(self, row: int) -> Edit:
        return Edit(self.base + int(self.name_starts[row]) - 1, self.base + int(self.ends[row]))

    def changed(self, row: int, values: Mapping[int, float]) -> list[Edit]:
        tokens = list(_TOKEN.finditer(self.data, self.name_ends[row] + 1, self.ends[row]))
        return [
            Edit(self.base + tokens[column].start(), self.base + tokens[column].end(), numbers.spell(value))
            for column, value in values.items()
        ]

    def traits(self) -> NDArray[np.uint8]:
        """`names.traits_of`, for all rows at once."""
        traits = np.zeros(len(self.ends), np.uint8)
        first, last = int(self.name_starts[0]), int(self.ends[-1])
        text = np.frombuffer(self.data, np.uint8)
        arrows = np.flatnonzero(text[first:last] == ord(">")) + first
        traits[self._named_at(arrows[text[arrows - 1] == ord("=")])] = names.IS_PATH
        brackets = np.flatnonzero(text[first : last - 10] == ord("[")) + first
        # Most brackets open a source location.
        brackets = brackets[text[brackets + 1] != ord("{")]
        for tag in map(str.encode, names.SAMPLING_TAGS if len(brackets) else ()):
            traits[self._named_at(brackets[_windows(self.data, len(tag))[brackets] == np.void(tag)])] |= names.OVERLAPS
        initials = text[self.name_starts].astype(np.uint16) << 8 | text[self.name_starts + 1]
        traits |= _INITIALS_TRAITS[initials]
        for group, trait in ((names.PARAMETER_GROUP, names.OVERLAPS), (names.KERNEL_GROUP, names.MAY_BE_GPU)):
            if found := list(_occurrences(self.data, group.encode(), first, last)):
                rows = np.searchsorted(self.name_starts, found, "right") - 1
                traits[rows[(found > self.name_ends[rows]) & (found < self.ends[rows])]] |= trait
        return traits

    def _named_at(self, positions: Positions) -> Positions:
        """The rows whose names hold these positions."""
        rows = np.searchsorted(self.name_starts, positions, "right") - 1
        return rows[positions < self.name_ends[rows]]


_INITIALS_TRAITS = np.zeros(1 << 16, np.uint8)
_INITIALS_TRAITS[[int.from_bytes(initials.encode()) for initials in names.GPU_INITIALS]] = names.MAY_BE_GPU


def _occurrences(data: bytes, word: bytes, start: int, end: int) -> Iterator[int]:
    while (start := data.find(word, start, end)) >= 0:
        yield start
        start += len(word)


def _windows(data: bytes, size: int, dtype: str | None = None) -> NDArray[Any]:
    """The `size` bytes at each position, as one item."""
    return np.ndarray((len(data) - size + 1,), dtype or f"V{size}", data, strides=(1,))


def parse_bulk(data: bytes, base: int, start: int, first_line: int, width: int, has_groups: bool) -> TextRows | None:
    """The rows from `start` up to the first that is not just as the runtime writes it. `parse_row` would agree."""
    stop = data.find(b"\0", start) % (len(data) + 1)
    text = np.frombuffer(data, np.uint8, stop)
    ends = np.flatnonzero(text[start:] == _NEWLINE) + start
    quotes: Positions = np.flatnonzero(text[start:] == _QUOTE) + start
    per_row = 4 if has_groups else 2
    count = min(len(ends), len(quotes) // per_row)
    if not count or len(data) < 8:
        return None
    ends, quotes = ends[:count], quotes[: count * per_row].reshape(count, per_row).T
    last = ends - 1 - (text[ends - 1] == _RETURN)
    last -= text[last] == _BLANK
    is_sound = (quotes[1] > quotes[0] + 1) & (text[np.minimum(quotes[1] + 1, ends)] == _BLANK)
    is_sound[0] &= quotes[0, 0] == start
    is_sound[1:] &= quotes[0, 1:] == ends[:-1] + 1
    if has_groups:
        numbers_ends = quotes[2] - 7
        is_sound &= (quotes[3] == last) & (_windows(data, 8, ">u8")[numbers_ends] == int.from_bytes(b' GROUP="'))
    else:
        numbers_ends = last + 1
    lengths = numbers_ends - quotes[1] - 2
    is_sound &= (lengths > 0) & (lengths < _LONGEST_NUMBERS)
    count = count if is_sound.all() else int(is_sound.argmin())
    values = _numbers_at(data, quotes[1, :count] + 2, lengths[:count], width) if count else None
    if values is None:
        return None
    lines = np.arange(first_line, first_line + count)
    return TextRows(data, base, quotes[0, :count] + 1, quotes[1, :count], ends[:count] + 1, lines, values)


def _numbers_at(data: bytes, starts: Positions, lengths: Positions, width: int) -> Floats | None:
    """Copy the numbers of each row into one line of a table, and read the table at once."""
    size = int(lengths.max()) + 1
    if starts[-1] + size > len(data):
        data += bytes(size)
    table = _windows(data, size)[starts].view(np.uint8).reshape(-1, size)
    table *= np.arange(size, dtype=np.uint8) < lengths.astype(np.uint8)[:, None]
    row_ends = np.arange(0, table.size, size) + lengths
    table.ravel()[row_ends] = _BLANK
    blanks = np.flatnonzero(table == _BLANK)
    if len(blanks) != width * len(starts) or (blanks[width - 1 :: width] != row_ends).any():
        return None
    values = numbers.parse_many(table.tobytes())
    return None if values is None else values.reshape(-1, width)
