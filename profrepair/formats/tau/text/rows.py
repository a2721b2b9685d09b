"""The rows of a text profile: reading one with care, and the columns of many."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from ahocorasick_rs import BytesAhoCorasick, MatchKind
from numpy.typing import NDArray

from profrepair.core.repairs import Edit
from profrepair.formats.api.builder import Floats
from profrepair.formats.tau import names, numbers
from profrepair.formats.tau.names import Name
from profrepair.formats.tau.numbers import Spelling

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

    @classmethod
    def none(cls, width: int) -> "TextRows":
        nowhere = np.empty(0, np.intp)
        return cls(b"", 0, nowhere, nowhere, nowhere, nowhere, np.empty((0, width)))

    def part(self, start: int, end: int, first_line: int) -> "TextRows":
        """Some of the rows, as if they began at `first_line`."""
        rows, lines = slice(start, end), np.arange(first_line, first_line + end - start)
        positions = self.name_starts[rows], self.name_ends[rows], self.ends[rows]
        return TextRows(self.data, self.base, *positions, lines, self.values[rows])

    def without_last(self) -> "TextRows | None":
        columns = (self.name_starts, self.name_ends, self.ends, self.lines)
        starts, name_ends, ends, lines = (column[:-1] for column in columns)
        return TextRows(self.data, self.base, starts, name_ends, ends, lines, self.values[:-1]) if len(ends) else None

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
        first, end = int(self.name_starts[0]), int(self.ends[-1])
        initials = windows(self.data, 4, ">u4")[self.name_starts]
        is_gpu = _GPU_INITIALS.take(_GPU_INITIALS.searchsorted(initials), mode="clip") == initials
        traits: NDArray[np.uint8] = is_gpu.view(np.uint8) * np.uint8(names.MAY_BE_GPU)
        text = np.frombuffer(self.data, np.uint8, end - first, first)
        if len(arrows := where((text[:-1] == ord("=")) & (text[1:] == ord(">")), first)):
            rows = self._rows_at(arrows)
            traits[rows.compress(arrows < self.name_ends[rows])] |= names.IS_PATH
        if found := _WORD_FINDER.find_matches_as_indexes(text.data):
            words, starts, _ = np.fromiter(itertools.chain.from_iterable(found), np.intp).reshape(-1, 3).T
            rows = self._rows_at(starts := starts + first)
            is_placed = ((starts < self.name_ends[rows]) == _IS_IN_NAME[words]) & (starts < self.ends[rows])
            np.bitwise_or.at(traits, rows, _TRAITS[words] * is_placed)
        return traits

    def _rows_at(self, positions: Positions) -> Positions:
        return self.name_starts.searchsorted(positions, "right") - 1


@dataclass
class JoinedRow(TextRows):
    """One row that stands on several lines of the file. Its buffer holds it on one."""

    size_in_file: int

    def dropped(self, row: int) -> Edit:
        return Edit(self.base, self.base + self.size_in_file)

    def changed(self, row: int, values: Mapping[int, float]) -> list[Edit]:
        text = self.data
        for edit in sorted(super().changed(row, values), reverse=True):
            text = text[: edit.start - self.base] + edit.text + text[edit.end - self.base :]
        return [self.dropped(row)._replace(text=text)]


_GPU_INITIALS = np.array(sorted(int.from_bytes(initials.encode()) for initials in names.GPU_INITIALS), np.uint32)
_TRAIT_OF_WORD = names.TRAITS_OF_TAGS | names.TRAITS_OF_GROUPS
_WORD_FINDER = BytesAhoCorasick([word.encode() for word in _TRAIT_OF_WORD], MatchKind.LeftmostFirst)
_TRAITS = np.array(list(_TRAIT_OF_WORD.values()), np.uint8)
_IS_IN_NAME = np.array([word in names.TRAITS_OF_TAGS for word in _TRAIT_OF_WORD])


def where(mask: NDArray[np.bool_], offset: int) -> Positions:
    positions = mask.nonzero()[0]
    positions += offset
    return positions


def windows(data: bytes, size: int, dtype: str | None = None) -> NDArray[Any]:
    """The `size` bytes at each position, as one item."""
    return np.ndarray((len(data) - size + 1,), dtype or f"V{size}", data, strides=(1,))
