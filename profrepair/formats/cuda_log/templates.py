"""The template of a row that was read by the line reader, by which others like it are read in bulk.

A template is the row with slots where its values stood. Another line has that template if every byte outside the
slots is the same, and each slot holds a value of the same spelling. The line reader would then say the same of it.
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
from profrepair.formats.cuda_log.scanning import MAX_PIECE_BYTES, Mask, Text, words_in

USUAL_DELIMITERS = b",]"
_NO_COLUMN = ""


class _Slot(NamedTuple):
    """The place of one value in a template."""

    column: str
    places: int
    point: int
    is_negative: bool
    after: bytes
    """The text from here to the next slot, or to the end of the line. It holds a delimiter."""
    delimiter: int
    """Which of the line's delimiters that is,"""
    distance: int
    """and how far behind the slot it stands."""


@dataclass(frozen=True)
class RowTemplate:
    """The fixed text of a row, with a slot for each value."""

    start: bytes
    slots: tuple[_Slot, ...]
    constants: tuple[tuple[str, bytes], ...]
    """Values such as `nan`, which count as text."""
    delimiters: bytes
    delimiter_count: int
    faults: tuple[Fault, ...]

    @classmethod
    def of(cls, row: Row, line: bytes) -> "RowTemplate | None":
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
            elif line[start:end][-1:].isdigit() and end - start <= scanning.MAX_DIGITS:
                cells.append(Cell(column, start + line.startswith(b"-", start), end))
            else:
                constants.append((column, texts[column]))
        ends = [cell.start for cell in cells[1:]] + [len(line)]
        afters = [line[cell.end : end] for cell, end in zip(cells, ends, strict=True)]
        if max(cells[0].start, *map(len, afters)) > MAX_PIECE_BYTES // 2:
            return None
        unusual = {after[0] for after in afters if not set(after) & set(b"\n" + USUAL_DELIMITERS)}
        delimiters = USUAL_DELIMITERS + bytes(sorted(unusual))
        places = [place for place, byte in enumerate(line) if byte in delimiters or byte == 10]
        slots = []
        for (column, start, end), after in zip(cells, afters, strict=True):
            index = int(np.searchsorted(places, end))
            fraction = None if column == METHOD else re.search(rb"[.,]\d+\Z", line[start:end])
            digits, point = (len(fraction[0]) - 1, fraction[0][0]) if fraction else (0, 0)
            is_negative = texts.get(column, b"").startswith(b"-")
            slots.append(_Slot(column, digits, point, is_negative, after, index, places[index] - end))
        return cls(line[: cells[0].start], tuple(slots), tuple(constants), delimiters, len(places), tuple(row.edits))

    def read(
        self, text: Text, indexes: Integers, names: Names, wanted: Container[str] | None, has_similar_templates: bool
    ) -> Rows | None:
        """Those of the block's lines at `indexes` that have this template. `wanted` limits the columns to convert."""
        places, firsts, counts = text.delimiters(self.delimiters)
        indexes = indexes[counts.take(indexes) == self.delimiter_count]
        for slot in reversed(self.slots) if has_similar_templates else ():
            if slot.places and len(indexes):
                # One byte for each number rules out most lines of other templates with as many delimiters.
                points = places[slot.delimiter :].take(firsts.take(indexes)) - (slot.distance + slot.places + 1)
                indexes = indexes[text.bytes.take(points) == slot.point]
        if not len(indexes):
            return None
        firsts, starts = firsts.take(indexes), text.starts.take(indexes)
        fits = np.ones(len(indexes), np.bool_)
        if self.start:
            fits = scanning.begin_with(text.words(starts, words_in(len(self.start))), self.start)
            starts += len(self.start)
        values: dict[str, NDArray[Any]] = {}
        for slot in self.slots:
            ends = places[slot.delimiter :].take(firsts)
            if slot.column == METHOD:
                name_starts, name_lengths = starts, ends - starts - slot.distance
            fits &= _read_slot(text, slot, ends, ends - starts - slot.distance, wanted, values)
            if not fits.any():
                return None
            starts = ends + (len(slot.after) - slot.distance)
        fits &= starts == text.starts[1:].take(indexes)
        numbers = self._name_numbers(text, name_starts, np.where(fits, name_lengths, 0), names)
        fits &= numbers >= 0
        if not fits.all():
            kept = np.flatnonzero(fits)
            indexes, numbers = indexes.take(kept), numbers.take(kept)
            values = {column: column_values.take(kept) for column, column_values in values.items()}
        values |= {column: np.full(len(indexes), value_of(column, value)) for column, value in self.constants}
        width = len(self.constants) + sum(slot.column != _NO_COLUMN for slot in self.slots)
        return Rows(indexes + text.block.first_line, numbers, np.full(len(indexes), width), values)

    def _name_numbers(self, text: Text, starts: Integers, lengths: Integers, names: Names) -> Integers:
        """-1 stands for what is no name."""
        if not lengths.any():
            return np.full(len(starts), -1)
        equals = scanning.intern_pieces(text, starts, lengths)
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
        # Beside the `>` of a paste, only the line reader can tell where a demangled name ends.
        is_demangled = not self.faults and (name in names.numbers or re.fullmatch(DEMANGLED_NAME, name))
        return names.number(name) if is_demangled else -1


def _read_slot(
    text: Text,
    slot: _Slot,
    delimiters: Integers,
    lengths: Integers,
    wanted: Container[str] | None,
    values: dict[str, NDArray[Any]],
) -> Mask:
    """Which lines fit the slot and the text after it. Adds the slot's column to `values`."""
    count = 0 if slot.column == METHOD else 2 if slot.column in CLOCKS or lengths.max() > 8 else 1
    words = text.words(delimiters, count + words_in(len(slot.after)), -slot.distance - 8 * count)
    fits = scanning.begin_with(words[:, count:], slot.after)
    if slot.column == METHOD:
        return fits & (lengths > 0) & (lengths <= MAX_PIECE_BYTES)
    if slot.column in CLOCKS:
        is_number, values[slot.column] = scanning.hexadecimals(words[:, :count], lengths)
        return fits & is_number
    convert = slot.column != _NO_COLUMN and (wanted is None or slot.column in wanted)
    is_number, digits = scanning.decimals(words[:, :count], lengths, slot.places, slot.point, convert)
    if convert:
        values[slot.column] = digits.view(np.int64) / ((-1.0 if slot.is_negative else 1.0) * 10**slot.places)
    return fits & is_number
