"""Sums up a table, in pieces, so that memory stays flat."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.nsight.database.activities import Activity, integer
from profrepair.formats.nsight.database.connection import Database

Key = tuple[int, ...]
"""A process, a device or a thread, and the numbers that make up a name."""

_PART_OF_COLUMN = re.compile(r"(\w+) (?:>>|&) \w+")


class Events(NamedTuple):
    """Some single events of one table. Times are in nanoseconds."""

    keys: list[Key]
    key_of_row: NDArray[np.int16]
    start: NDArray[np.int64]
    duration: NDArray[np.int64]
    columns: dict[str, NDArray[np.int64]]


@dataclass
class Sums:
    activity: Activity
    rows: int
    """Those of the whole table."""
    by_key: dict[Key, list[float]] = field(default_factory=dict)
    """The number of events, and their nanoseconds."""
    names: dict[Key, str] = field(default_factory=dict)
    correlation_sum: float = 0
    untimed: int = 0
    """The events that were left out, because their times are impossible."""
    single_events: list[Events] = field(default_factory=list)

    @property
    def events(self) -> int:
        return int(sum(count for count, _ in self.by_key.values()))

    @property
    def nanoseconds(self) -> float:
        return sum(time for _, time in self.by_key.values())

    def add(self, key: Key, count: int, nanoseconds: float) -> None:
        sums = self.by_key.setdefault(key, [0, 0])
        sums[0] += count
        sums[1] += nanoseconds


def sum_up(database: Database, sums: Sums, keeps_events: bool) -> None:
    activity = sums.activity
    (_fetch if keeps_events else _group)(database, sums)
    sums.names = {key: activity.name(*key[2:]) for key in sums.by_key}
    if sums.rows != sums.events:
        sums.untimed = database.value(f"SELECT count(*) FROM {activity.table} WHERE {activity.where}") - sums.events


def _pieces(database: Database, activity: Activity, selected: list[str], ending: str = "") -> Iterator[Any]:
    condition = f"rowid BETWEEN ? AND ? AND {activity.condition}"
    query = f"SELECT {', '.join(selected)} FROM {activity.table} WHERE {condition} {ending}"
    for rowids in database.rowid_ranges(activity.table):
        yield from database.rows(query, *rowids)


def _group(database: Database, sums: Sums) -> None:
    activity = sums.activity
    # Plain columns sort much faster than what is computed from them. The name tells most rows apart, so it is first.
    columns = (found[1] if (found := _PART_OF_COLUMN.fullmatch(key)) else key for key in reversed(activity.keys))
    grouping = ", ".join(dict.fromkeys(column for column in columns if column != "0"))
    totals = ["count(*)", f"total({activity.end} - start)", _correlation_sum(activity)]
    for row in _pieces(database, activity, [*totals, *map(integer, activity.keys)], f"GROUP BY {grouping or 'NULL'}"):
        sums.add(row[3:], row[0], row[1])
        sums.correlation_sum += row[2]


def _correlation_sum(activity: Activity) -> str:
    return "0" if activity.correlation == "0" else f"total({activity.correlation})"


def _fetch(database: Database, sums: Sums) -> None:
    """Where the single events are wanted anyway, a second pass for their sums would only double the time.

    Each column comes as one string, which takes half the time of a Python object for each value.
    """
    activity, width = sums.activity, len(sums.activity.keys)
    numbers = [*activity.keys, "start", f"{activity.end} - start", *activity.columns.values()]
    selected = [_correlation_sum(activity), *(f"group_concat({integer(each)})" for each in numbers)]
    for correlation_sum, *texts in _pieces(database, activity, selected):
        if texts[0] is None:
            continue
        start, duration, *columns = map(_numbers, texts[width:])
        keys, key_of_row = _distinct(texts[:width], len(start))
        counts, times = np.bincount(key_of_row).tolist(), np.bincount(key_of_row, duration).tolist()
        for key, count, time in zip(keys, counts, times, strict=True):
            sums.add(key, count, time)
        sums.correlation_sum += correlation_sum
        sums.single_events.append(
            Events(keys, key_of_row, start, duration, dict(zip(activity.columns, columns, strict=True)))
        )


def _numbers(text: str) -> NDArray[np.int64]:
    first, count = text[: text.find(",") + 1], text.count(",")
    if count and text == first * count + first[:-1]:
        # Such a view takes no memory.
        return np.broadcast_to(np.int64(first[:-1]), count + 1)
    return np.fromstring(text, np.int64, sep=",")


def _distinct(texts: list[str], size: int) -> tuple[list[Key], NDArray[np.int16]]:
    """The keys of some rows without repeats, and the place of each row among them."""
    parts = list(map(_numbers, texts))
    places = np.zeros(size, np.intp)
    first_rows = places[:1]
    for part in (part for part in parts if part.min() < part.max()):
        codes = places * size + np.unique(part, return_inverse=True)[1]
        _, first_rows, places = np.unique(codes, return_index=True, return_inverse=True)
    return list(zip(*(part[first_rows].tolist() for part in parts), strict=True)), places.astype(np.int16)
