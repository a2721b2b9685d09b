"""Whole rows as columns: what the line reader and the bulk path both give."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from profrepair.core.meaning import Kind
from profrepair.formats.cuda_log.columns import CLOCKS, METHOD, is_surely_a_kernel, kind_of
from profrepair.formats.cuda_log.grammar import Row

Integers = NDArray[np.intp]
NO_CLOCK = np.uint64(2**64 - 1)
"""Stands for an absent value among clocks, which need all 64 bits. Among other numbers NaN does."""


class Names:
    """Interns the names of one log's kernels and copies as numbers, and keeps their totals so far."""

    def __init__(self) -> None:
        self.numbers: dict[bytes, int] = {}
        self.plain_numbers: dict[bytes, int] = {}
        """Those that the bulk path has seen not to be demangled."""
        fields = {"is_copy": "?", "is_kernel": "?", "launches": "i8", "gputime": "f8", "line": "i8", "width": "i8"}
        fields["first_width"] = "i8"
        self.table = np.zeros(16, list(fields.items()))
        """`line` is that of the name's first row, and `width` the number of values in its latest."""

    def number(self, name: bytes) -> int:
        if name not in self.numbers:
            if len(self.numbers) == len(self.table):
                self.table = np.concatenate([self.table, np.zeros_like(self.table)])
            self.table[len(self.numbers)] = (kind_of(name) is Kind.COPY, is_surely_a_kernel(name), 0, 0, 0, 0, 0)
            self.numbers[name] = len(self.numbers)
        return self.numbers[name]

    def latest_width(self, name: bytes) -> int:
        """0 for a name that no row has had."""
        return int(self.table["width"][self.numbers[name]]) if name in self.numbers else 0

    def first_widths(self, rows: "Rows") -> Integers:
        """For each of the next rows, the number of values in the first row of its name."""
        widths: Integers = self.table["first_width"][: len(self.numbers)]
        found = widths.take(rows.names)
        if not found.all():
            new = np.flatnonzero(found == 0)[::-1]
            widths[rows.names[new]] = rows.widths[new]
            found = widths.take(rows.names)
        return found

    def add_up(self, rows: "Rows", durations: NDArray[np.float64]) -> None:
        table, size = self.table, len(self.numbers)
        counts = np.bincount(rows.names, minlength=size)
        if ((counts > 0) & (table["launches"][:size] == 0)).any():
            names, firsts = np.unique(rows.names, return_index=True)
            is_new = table["launches"][names] == 0
            table["line"][names[is_new]] = rows.lines[firsts[is_new]]
        table["launches"][:size] += counts
        table["gputime"][:size] += np.bincount(rows.names, durations, size)
        table["width"][rows.names] = rows.widths


@dataclass(slots=True)
class Rows:
    """A batch of rows, with one array for each column."""

    lines: Integers
    """Each row's line number."""
    names: Integers
    widths: Integers
    """How many values each row has, its name included."""
    values: dict[str, NDArray[Any]]
    """By column. The bulk path leaves out those that nobody asks for."""

    def __len__(self) -> int:
        return len(self.lines)

    @classmethod
    def of(cls, numbered: Sequence[tuple[int, Row]], names: Names) -> "Rows":
        texts = [row.texts() for _, row in numbered]
        values = {}
        for column in dict.fromkeys(column for row in texts for column in row if column != METHOD):
            values[column] = absent(column, len(texts))
            places = [place for place, row in enumerate(texts) if column in row]
            values[column][places] = np.array(
                [value_of(column, texts[at][column]) for at in places], values[column].dtype
            )
        return cls(
            np.array([number for number, _ in numbered], np.intp),
            np.array([names.number(row[METHOD]) for row in texts], np.intp),
            np.array([len(row) for row in texts], np.intp),
            values,
        )

    @classmethod
    def merged(cls, parts: Iterable["Rows"], until_line: int) -> "Rows":
        """The rows of all parts before a line, in the file's order."""
        parts = [part for part in parts if len(part)]
        if len(parts) == 1 and parts[0].lines[-1] < until_line:
            return parts[0]
        lines = np.concatenate([np.empty(0, np.intp), *(part.lines for part in parts)])
        order = np.argsort(lines, kind="stable")
        order = order[: np.count_nonzero(lines < until_line)]

        def joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
            return np.concatenate(arrays or [lines]).take(order)

        return cls(
            lines.take(order),
            joined([part.names for part in parts]),
            joined([part.widths for part in parts]),
            {
                column: joined([part.column(column) for part in parts])
                for column in dict.fromkeys(column for part in parts for column in part.values)
            },
        )

    def column(self, name: str) -> NDArray[Any]:
        return self.values[name] if name in self.values else absent(name, len(self))


def absent(column: str, count: int) -> NDArray[Any]:
    return np.full(count, NO_CLOCK if column in CLOCKS else np.nan)


def value_of(column: str, text: bytes) -> float:
    return int(text, 16) if column in CLOCKS else float(text.replace(b",", b"."))
