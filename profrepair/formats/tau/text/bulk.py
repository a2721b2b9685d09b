"""Reads a stretch of rows at once. `parse_row` would give the same for each of them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.api.builder import Floats
from profrepair.formats.tau import numbers
from profrepair.formats.tau.text.rows import Positions, TextRows, where, windows

Mask = NDArray[np.bool_]

MOST_LINES_IN_A_NAME = 64

_LONGEST_NUMBERS = 160
_NEWLINE, _RETURN, _BLANK, _QUOTE = b'\n\r "'
# A window on this is a mask that keeps any number of leading bytes.
_KEEP_THEN_CLEAR = b"\xff" * _LONGEST_NUMBERS + bytes(_LONGEST_NUMBERS + 1)
_WORDS = {b"NAN": np.nan, b"nan": np.nan, b"NaN": np.nan, b"INF": np.inf, b"inf": np.inf}


class Shape(NamedTuple):
    width: int
    """How many numbers a row has."""
    has_groups: bool
    ends_in_zero: bool = False
    """The last number must be 0, and is left out."""


class Flaws(NamedTuple):
    """How many rows or lines have each, and where those are that can be repaired in bulk."""

    decimal_commas: int
    misspelt_words: int
    broken_names: int
    stray_lines: int
    commas: Positions
    stray_starts: Positions
    stray_ends: Positions


def parse_sound(data: bytes, base: int, start: int, first_line: int, shape: Shape) -> TextRows | None:
    """The rows from `start` up to the first that is not just as the runtime writes it."""
    text = _up_to_a_hole(data, start)
    marks = where((text[start:] == _QUOTE) | (text[start:] == _NEWLINE), start)
    pattern = b'""""\n' if shape.has_groups else b'""\n'
    count = _leading(text[marks] == np.frombuffer(pattern * (len(marks) // len(pattern) + 1), np.uint8, len(marks)))
    if count < len(pattern) or len(data) < 8:
        return None
    *quotes, ends = marks[: count - count % len(pattern)].reshape(-1, len(pattern)).T.copy()
    is_placed = quotes[0] == np.concatenate([[start], ends[:-1] + 1])
    if data.find(b"\r", start) >= 0:
        # One inside a name is a line break to ParaProf.
        returns = where(text[start:] == _RETURN, start)
        is_placed &= returns.searchsorted(quotes[0]) == returns.searchsorted(quotes[1])
    table = _table_of_numbers(data, quotes, ends, is_placed, shape)
    values = table.values() if table else None
    if values is None:
        return None
    count = len(values)
    lines = np.arange(first_line, first_line + count)
    return TextRows(data, base, quotes[0][:count] + 1, quotes[1][:count], ends[:count] + 1, lines, values)


def parse_flawed(data: bytes, base: int, start: int, first_line: int, shape: Shape) -> tuple[TextRows, Flaws] | None:
    """The same for timers with groups, but counting the faults that a program can put in every row."""
    text = _up_to_a_hole(data, start)
    for heading in (b" aggregates", b" userevents", b"# eventname ", b" templated_functions"):
        text = text[: data.find(heading, start, len(text)) % (len(text) + 1)]
    found, newlines = where(text[start:] == _QUOTE, start), where(text[start:] == _NEWLINE, start)
    if len(found) < 4 or not len(newlines) or len(data) < 8:
        return None
    quotes = list(found[: len(found) - len(found) % 4].reshape(-1, 4).T)
    first, named, last = (newlines.searchsorted(quotes[index]) for index in (0, 1, 3))
    ends = newlines.take(last, mode="clip")
    strays = first - np.concatenate([[0], last[:-1] + 1])
    is_placed = (quotes[0] == np.concatenate([[start], newlines + 1])[first]) & (strays >= 0) & (ends > quotes[3])
    is_placed &= (named == last) & (named - first < MOST_LINES_IN_A_NAME)
    returns = where(text[start:] == _RETURN, start)
    is_placed &= returns.searchsorted(quotes[0]) == returns.searchsorted(quotes[1])
    table = _table_of_numbers(data, quotes, ends, is_placed, shape)
    if table is None:
        return None
    commas, (words, word_values, misspelt) = table.respell_commas(), table.take_out_words()
    values = table.values()
    if values is None:
        return None
    values.ravel()[words] = word_values
    count = len(values)
    rows = TextRows(
        data, base, quotes[0][:count] + 1, quotes[1][:count], ends[:count] + 1, first_line + first[:count], values
    )
    comma_rows, has_strays = commas // table.size, strays[:count] > 0
    return rows, Flaws(
        int(np.count_nonzero(np.diff(comma_rows, prepend=-1))),
        misspelt,
        int(np.count_nonzero((named > first)[:count])),
        int(strays[:count].sum()),
        rows.name_ends[comma_rows] + 2 + commas % table.size,
        np.append(start, rows.ends[:-1])[has_strays],
        rows.name_starts[has_strays] - 1,
    )


class _NumberTable(NamedTuple):
    """The numbers of each row, on one padded line of `size` bytes, each with a blank after it."""

    text: NDArray[np.uint8]
    size: int
    blanks: Positions

    def values(self) -> Floats | None:
        values = numbers.parse_many(self.text.tobytes())
        return None if values is None else values.reshape(len(self.text) // self.size, -1)

    def respell_commas(self) -> Positions:
        """Gives their places in the table."""
        commas = where(self.text == ord(","), 0)
        self.text[commas] = ord(".")
        return commas

    def take_out_words(self) -> tuple[Positions, Floats, int]:
        """Put 0 for NAN and INF. Gives their places among the numbers, their values, and how many rows misspell one."""
        starts = np.maximum(self.blanks - 3, 0)
        threes = windows(self.text.tobytes() + bytes(2), 3, "S3")[starts]
        values, is_word = np.zeros(len(starts)), np.zeros(len(starts), np.bool_)
        before = np.where(starts % self.size == 0, _BLANK, self.text[starts - 1])
        for word, value in _WORDS.items():
            is_this = (threes == word) & ((before == _BLANK) | (before == ord("-")))
            values[is_this], is_word = value, is_word | is_this
        places = is_word.nonzero()[0]
        # `-0.0` is a number, but a word glued to one, as in `1E-NAN`, still fails.
        self.text[starts[places, None] + np.arange(3)] = np.frombuffer(b"0.0", np.uint8)
        misspelt = len(np.unique(starts[is_word & (threes != b"NaN")] // self.size))
        return places, np.where(before[places] == ord("-"), -values[places], values[places]), misspelt


def _up_to_a_hole(data: bytes, start: int) -> NDArray[np.uint8]:
    return np.frombuffer(data, np.uint8, data.find(b"\0", start) % (len(data) + 1))


def _leading(mask: Mask) -> int:
    """How many are true before the first that is not."""
    first = int(mask.argmin()) if len(mask) else 0
    return len(mask) if len(mask) and mask[first] else first


def _table_of_numbers(
    data: bytes, quotes: list[Positions], ends: Positions, is_placed: Mask, shape: Shape
) -> _NumberTable | None:
    """For the leading rows that are in their place and have the right parts."""
    text, (opening, closing, *group) = np.frombuffer(data, np.uint8), quotes
    last = ends - 1 - (text[ends - 1] == _RETURN)
    last -= text[last] == _BLANK
    is_sound = is_placed & (closing > opening + 1) & (text.take(closing + 1, mode="clip") == _BLANK)
    numbers_ends = group[0] - len(b" GROUP=") if group else last + 1
    if group:
        is_sound &= (group[1] == last) & (windows(data, 8, ">u8")[numbers_ends] == int.from_bytes(b' GROUP="'))
    if shape.ends_in_zero:
        numbers_ends -= 2
        is_sound &= windows(data, 2, ">u2")[numbers_ends] == int.from_bytes(b" 0")
    lengths = numbers_ends - closing - 2
    count = _leading(is_sound & (lengths > 0) & (lengths < _LONGEST_NUMBERS))
    return _gathered(data, closing[:count] + 2, lengths[:count], shape.width - shape.ends_in_zero) if count else None


def _gathered(data: bytes, starts: Positions, lengths: Positions, width: int) -> _NumberTable | None:
    size = int(lengths.max()) + 1
    if starts[-1] + size > len(data):
        data += bytes(size)
    table = windows(data, size)[starts].view(np.uint8)
    table &= windows(_KEEP_THEN_CLEAR, size)[_LONGEST_NUMBERS - lengths].view(np.uint8)
    row_ends = np.arange(0, len(table), size) + lengths
    table[row_ends] = _BLANK
    blanks = where(table == _BLANK, 0)
    if len(blanks) != width * len(starts) or (blanks[width - 1 :: width] != row_ends).any():
        return None
    return _NumberTable(table, size, blanks)
