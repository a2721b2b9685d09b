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
        """`names.traits_of`, for all rows at once. Two bytes of each word find its few candidates."""
        first, end = int(self.name_starts[0]), int(self.ends[-1])
        text, eights = np.frombuffer(self.data, np.uint8), _windows(self.data, 8, ">u8")
        here, following = text[first : end - 7], text[first + 1 : end - 6]
        traits = np.zeros(len(self.ends), np.uint8)
        initials = eights[self.name_starts] >> np.uint64(32)
        traits[_GPU_INITIALS.take(_GPU_INITIALS.searchsorted(initials), mode="clip") == initials] = names.MAY_BE_GPU
        if len(arrows := _where((here == ord("=")) & (following == ord(">")), first)):
            traits[self._rows_at(arrows, in_name=True)] |= names.IS_PATH
        # Most brackets open a source location.
        if len(brackets := _where((here == ord("[")) & (following != ord("{")), first)):
            for found in _words_at(eights, brackets, names.SAMPLING_TAGS):
                traits[self._rows_at(found, in_name=True)] |= names.OVERLAPS
        is_underscore = here == ord("_")
        for group, trait in ((names.PARAMETER_GROUP, names.OVERLAPS), (names.KERNEL_GROUP, names.MAY_BE_GPU)):
            if len(starts := _where(is_underscore & (following == ord(group[4])), first - len("TAU"))):
                for found in _words_at(eights, starts[starts >= first], [group]):
                    traits[self._rows_at(found, in_name=False)] |= trait
        return traits

    def _rows_at(self, positions: Positions, in_name: bool) -> Positions:
        """The rows that hold these positions in their names, or else after them."""
        rows = self.name_starts.searchsorted(positions, "right") - 1
        return rows.compress(((positions < self.name_ends[rows]) == in_name) & (positions < self.ends[rows]))


_GPU_INITIALS = np.array(sorted(int.from_bytes(initials.encode()) for initials in names.GPU_INITIALS), np.uint64)
# A window on this is a mask that keeps any number of leading bytes.
_KEEP_THEN_CLEAR = b"\xff" * _LONGEST_NUMBERS + bytes(_LONGEST_NUMBERS + 1)


def _where(mask: NDArray[np.bool_], offset: int) -> Positions:
    positions = mask.nonzero()[0]
    positions += offset
    return positions


def _words_at(eights: NDArray[np.uint64], starts: Positions, words: Sequence[str]) -> Iterator[Positions]:
    """For each word that stands at any of the starts, those starts. A word has 8 to 16 bytes."""
    beginnings = eights[starts]
    for word in map(str.encode, words):
        if len(found := starts[beginnings == int.from_bytes(word[:8])]):
            found = found[found + len(word) - 8 < len(eights)]
            yield found[eights[found + len(word) - 8] == int.from_bytes(word[-8:])]


def _windows(data: bytes, size: int, dtype: str | None = None) -> NDArray[Any]:
    """The `size` bytes at each position, as one item."""
    return np.ndarray((len(data) - size + 1,), dtype or f"V{size}", data, strides=(1,))


def parse_bulk(
    data: bytes, base: int, start: int, first_line: int, width: int, has_groups: bool, ends_in_zero: bool = False
) -> TextRows | None:
    """The rows from `start` up to the first that is not just as the runtime writes it. `parse_row` would agree.

    With `ends_in_zero`, the last number must be 0, and is left out.
    """
    text = np.frombuffer(data, np.uint8, data.find(b"\0", start) % (len(data) + 1))
    marks = _where((text[start:] == _QUOTE) | (text[start:] == _NEWLINE), start)
    pattern = b'""""\n' if has_groups else b'""\n'
    count = _leading(text[marks] == np.frombuffer(pattern * (len(marks) // len(pattern) + 1), np.uint8, len(marks)))
    if count < len(pattern) or len(data) < 8:
        return None
    opening, closing, *group, ends = marks[: count - count % len(pattern)].reshape(-1, len(pattern)).T.copy()
    last = ends - 1 - (text[ends - 1] == _RETURN)
    last -= text[last] == _BLANK
    is_sound = (closing > opening + 1) & (text[closing + 1] == _BLANK)
    is_sound[0] &= opening[0] == start
    is_sound[1:] &= opening[1:] == ends[:-1] + 1
    if has_groups:
        numbers_ends = group[0] - len(b" GROUP=")
        is_sound &= (group[1] == last) & (_windows(data, 8, ">u8")[numbers_ends] == int.from_bytes(b' GROUP="'))
    else:
        numbers_ends = last + 1
    if ends_in_zero:
        numbers_ends -= 2
        is_sound &= _windows(data, 2, ">u2")[numbers_ends] == int.from_bytes(b" 0")
    lengths = numbers_ends - closing - 2
    count = _leading(is_sound & (lengths > 0) & (lengths < _LONGEST_NUMBERS))
    values = _numbers_at(data, closing[:count] + 2, lengths[:count], width - ends_in_zero) if count else None
    if values is None:
        return None
    lines = np.arange(first_line, first_line + count)
    return TextRows(data, base, opening[:count] + 1, closing[:count], ends[:count] + 1, lines, values)


def _leading(mask: NDArray[np.bool_]) -> int:
    """How many are true before the first that is not."""
    first = int(mask.argmin()) if len(mask) else 0
    return len(mask) if len(mask) and mask[first] else first


def _numbers_at(data: bytes, starts: Positions, lengths: Positions, width: int) -> Floats | None:
    """Copy the numbers of each row into one line of a table, and read the table at once."""
    size = int(lengths.max()) + 1
    if starts[-1] + size > len(data):
        data += bytes(size)
    table = _windows(data, size)[starts].view(np.uint8)
    table &= _windows(_KEEP_THEN_CLEAR, size)[_LONGEST_NUMBERS - lengths].view(np.uint8)
    row_ends = np.arange(0, len(table), size) + lengths
    table[row_ends] = _BLANK
    blanks = (table == _BLANK).nonzero()[0]
    if len(blanks) != width * len(starts) or (blanks[width - 1 :: width] != row_ends).any():
        return None
    values = numbers.parse_many(table.tobytes())
    return None if values is None else values.reshape(-1, width)
