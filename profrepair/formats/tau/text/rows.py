"""The rows of a text profile: reading one with care, and the columns of many."""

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
        text, eights = np.frombuffer(self.data, np.uint8), windows(self.data, 8, ">u8")
        here, following = text[first : end - 7], text[first + 1 : end - 6]
        traits = np.zeros(len(self.ends), np.uint8)
        initials = eights[self.name_starts] >> np.uint64(32)
        traits[_GPU_INITIALS.take(_GPU_INITIALS.searchsorted(initials), mode="clip") == initials] = names.MAY_BE_GPU
        if len(arrows := where((here == ord("=")) & (following == ord(">")), first)):
            traits[self._rows_at(arrows, in_name=True)] |= names.IS_PATH
        # Most brackets open a source location.
        if len(brackets := where((here == ord("[")) & (following != ord("{")), first)):
            for found in _words_at(eights, brackets, names.SAMPLING_TAGS):
                traits[self._rows_at(found, in_name=True)] |= names.OVERLAPS
        is_underscore = here == ord("_")
        for group, trait in ((names.PARAMETER_GROUP, names.OVERLAPS), (names.KERNEL_GROUP, names.MAY_BE_GPU)):
            if len(starts := where(is_underscore & (following == ord(group[4])), first - len("TAU"))):
                for found in _words_at(eights, starts[starts >= first], [group]):
                    traits[self._rows_at(found, in_name=False)] |= trait
        return traits

    def _rows_at(self, positions: Positions, in_name: bool) -> Positions:
        """The rows that hold these positions in their names, or else after them."""
        rows = self.name_starts.searchsorted(positions, "right") - 1
        return rows.compress(((positions < self.name_ends[rows]) == in_name) & (positions < self.ends[rows]))


_GPU_INITIALS = np.array(sorted(int.from_bytes(initials.encode()) for initials in names.GPU_INITIALS), np.uint64)


def where(mask: NDArray[np.bool_], offset: int) -> Positions:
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


def windows(data: bytes, size: int, dtype: str | None = None) -> NDArray[Any]:
    """The `size` bytes at each position, as one item."""
    return np.ndarray((len(data) - size + 1,), dtype or f"V{size}", data, strides=(1,))
