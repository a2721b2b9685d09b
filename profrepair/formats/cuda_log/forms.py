"""The form of a row that was read carefully, by which others like it are read in bulk.

A form is the row with holes where its values stood. Another line has that form if every byte outside the holes is
the same, and each hole holds a value of the same spelling. The careful path would then say the same of it.
"""

import re
from collections.abc import Container
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.cuda_log import scanning
from profrepair.formats.cuda_log.columns import CLOCKS, CPUTIME, METHOD
from profrepair.formats.cuda_log.faults import Fault
from profrepair.formats.cuda_log.grammar import DEMANGLED_NAME, PLAIN_NAME, Cell, Row
from profrepair.formats.cuda_log.rows import Integers, Names, Rows, value_of
from profrepair.formats.cuda_log.scanning import LONGEST_PIECE, Mask, Text, words_in

USUAL_DELIMITERS = b",]"
_NO_COLUMN = ""


class _Hole(NamedTuple):
    column: str
    places: int
    point: int
    is_negative: bool
    after: bytes
    """The text from here to the next hole, or to the end of the line. It holds a delimiter."""
    delimiter: int
    """Which of the line's delimiters that is,"""
    distance: int
    """and how far behind the hole it stands."""


@dataclass(frozen=True)
class Form:
    start: bytes
    holes: tuple[_Hole, ...]
    constants: tuple[tuple[str, bytes], ...]
    """Values such as `nan`, which count as text."""
    delimiters: bytes
    delimiter_count: int
    faults: tuple[Fault, ...]

    @classmethod
    def of(cls, row: Row, line: bytes) -> "Form | None":
        """`line` is the row's text with its line end."""
        texts = row.texts()
        if CPUTIME not in texts:
            return None
        # A line number, or a step number that a program printed, may differ from row to row.
        cells = [Cell(_NO_COLUMN, *digits.span()) for digits in re.finditer(rb"\d+", line[: row.cells[0].start])]
        constants = []
        for column, start, end in row.cells:
            if column == METHOD or column in CLOCKS:
                cells.append(Cell(column, start, end))
            elif line[start:end][-1:].isdigit() and end - start <= scanning.MOST_DIGITS:
                cells.append(Cell(column, start + line.startswith(b"-", start), end))
            else:
                constants.append((column, texts[column]))
        ends = [cell.start for cell in cells[1:]] + [len(line)]
        afters = [line[cell.end : end] for cell, end in zip(cells, ends, strict=True)]
        if max(cells[0].start, *map(len, afters)) > LONGEST_PIECE // 2:
            return None
        unusual = {after[0] for after in afters if not set(after) & set(b"\n" + USUAL_DELIMITERS)}
        delimiters = USUAL_DELIMITERS + bytes(sorted(unusual))
        places = [place for place, byte in enumerate(line) if byte in delimiters or byte == 10]
        holes = []
        for (column, start, end), after in zip(cells, afters, strict=True):
            index = int(np.searchsorted(places, end))
            fraction = None if column == METHOD else re.search(rb"[.,]\d+\Z", line[start:end])
            digits, point = (len(fraction[0]) - 1, fraction[0][0]) if fraction else (0, 0)
            is_negative = texts.get(column, b"").startswith(b"-")
            holes.append(_Hole(column, digits, point, is_negative, after, index, places[index] - end))
        return cls(line[: cells[0].start], tuple(holes), tuple(constants), delimiters, len(places), tuple(row.edits))

    def read(
        self, text: Text, indexes: Integers, names: Names, wanted: Container[str] | None, has_rivals: bool
    ) -> Rows | None:
        """Those of the block's lines at `indexes` that have this form. `wanted` limits the columns to convert."""
        places, firsts, counts = text.delimiters(self.delimiters)
        indexes = indexes[counts.take(indexes) == self.delimiter_count]
        for hole in reversed(self.holes) if has_rivals else ():
            if hole.places and len(indexes):
                # One byte for each number rules out most lines of other forms with as many delimiters.
                points = places[hole.delimiter :].take(firsts.take(indexes)) - (hole.distance + hole.places + 1)
                indexes = indexes[text.bytes.take(points) == hole.point]
        if not len(indexes):
            return None
        firsts, starts = firsts.take(indexes), text.starts.take(indexes)
        fits = np.ones(len(indexes), np.bool_)
        if self.start:
            fits = scanning.begin_with(text.words(starts, words_in(len(self.start))), self.start)
            starts += len(self.start)
        values: dict[str, NDArray[Any]] = {}
        for hole in self.holes:
            ends = places[hole.delimiter :].take(firsts)
            if hole.column == METHOD:
                name_starts, name_lengths = starts, ends - starts - hole.distance
            fits &= _read_hole(text, hole, ends, ends - starts - hole.distance, wanted, values)
            if not fits.any():
                return None
            starts = ends + (len(hole.after) - hole.distance)
        fits &= starts == text.starts[1:].take(indexes)
        numbers = self._name_numbers(text, name_starts, np.where(fits, name_lengths, 0), names)
        fits &= numbers >= 0
        if not fits.all():
            kept = np.flatnonzero(fits)
            indexes, numbers = indexes.take(kept), numbers.take(kept)
            values = {column: column_values.take(kept) for column, column_values in values.items()}
        values |= {column: np.full(len(indexes), value_of(column, value)) for column, value in self.constants}
        width = len(self.constants) + sum(hole.column != _NO_COLUMN for hole in self.holes)
        return Rows(indexes + text.block.first_line, numbers, np.full(len(indexes), width), values)

    def _name_numbers(self, text: Text, starts: Integers, lengths: Integers, names: Names) -> Integers:
        """-1 stands for what is no name."""
        if not lengths.any():
            return np.full(len(starts), -1)
        equals = scanning.first_equals(text, starts, lengths)
        distinct = np.flatnonzero(equals == np.arange(len(equals)))
        starts = starts.take(distinct)
        spans = map(slice, starts.tolist(), (starts + lengths.take(distinct)).tolist())
        texts = list(map(text.block.data.__getitem__, spans))
        found = list(map(names.plain_numbers.get, texts))
        if None in found:
            found = [self._number(name, names) if it is None else it for name, it in zip(texts, found, strict=True)]
        numbers = np.empty(len(equals), np.intp)
        numbers[distinct] = np.array(found)
        return numbers.take(equals)

    def _number(self, name: bytes, names: Names) -> int:
        if re.fullmatch(PLAIN_NAME, name):
            return names.plain_numbers.setdefault(name, names.number(name))
        # Beside the `>` of a paste, only the careful path can tell where a demangled name ends.
        is_demangled = not self.faults and (name in names.numbers or re.fullmatch(DEMANGLED_NAME, name))
        return names.number(name) if is_demangled else -1


def _read_hole(
    text: Text,
    hole: _Hole,
    delimiters: Integers,
    lengths: Integers,
    wanted: Container[str] | None,
    values: dict[str, NDArray[Any]],
) -> Mask:
    """Which lines fit the hole and the text after it. Adds the hole's column to `values`."""
    count = 0 if hole.column == METHOD else 2 if hole.column in CLOCKS or lengths.max() > 8 else 1
    words = text.words(delimiters, count + words_in(len(hole.after)), -hole.distance - 8 * count)
    fits = scanning.begin_with(words[:, count:], hole.after)
    if hole.column == METHOD:
        return fits & (lengths > 0) & (lengths <= LONGEST_PIECE)
    if hole.column in CLOCKS:
        is_number, values[hole.column] = scanning.hexadecimals(words[:, :count], lengths)
        return fits & is_number
    convert = hole.column != _NO_COLUMN and (wanted is None or hole.column in wanted)
    is_number, digits = scanning.decimals(words[:, :count], lengths, hole.places, hole.point, convert)
    if convert:
        values[hole.column] = digits.view(np.int64) / ((-1.0 if hole.is_negative else 1.0) * 10**hole.places)
    return fits & is_number
