"""Sums up a table, in pieces, so that memory stays flat."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.nsight import calls
from profrepair.formats.nsight.database.activities import Activity, integer
from profrepair.formats.nsight.database.connection import Database, connect_read_only

Key = tuple[int, ...]
"""A process, a device or a thread, and the numbers that make up a name."""

_MOST_CALLS_ON_ONE_CORE = 100_000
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
    keeps_events: bool = False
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


def sum_up(database: Database, tables: Sequence[Sums]) -> None:
    """A large table of calls is summed on a second core, because SQLite works without Python's lock."""
    with ThreadPoolExecutor(1) as pool:
        started = []
        for sums in sorted(tables, key=lambda sums: not _is_large_table_of_calls(sums)):
            if database.path and _is_large_table_of_calls(sums):
                started.append(pool.submit(_group_with_own_connection, database.path, sums))
            else:
                (_fetch if sums.keeps_events else _group)(database, sums)
        for each in started:
            each.result()
    for sums in tables:
        activity = sums.activity
        sums.names = {key: activity.name(*key[2:]) for key in sums.by_key}
        if sums.rows != sums.events:
            sums.untimed = database.value(f"SELECT count(*) FROM {activity.table} WHERE {activity.where}") - sums.events


def _is_large_table_of_calls(sums: Sums) -> bool:
    return sums.activity.group == calls.API and sums.rows > _MOST_CALLS_ON_ONE_CORE and not sums.keeps_events


def _group_with_own_connection(path: str, sums: Sums) -> None:
    with contextlib.closing(connect_read_only(path)) as connection:
        _group(Database(connection), sums)


def _pieces(
    database: Database, activity: Activity, query: Callable[[Sequence[str], str], str]
) -> Iterator[tuple[Key, Any]]:
    """Each row of a query, with the start of its key. `query` takes the rest of the key's columns, and its rows.

    Most tables have one process and one device or thread. While that holds, to test it is quicker than to fetch it.
    """
    owner, rows = activity.keys[:2], f"FROM {activity.table} WHERE rowid BETWEEN ? AND ? AND {activity.condition}"
    known = database.rows(f"SELECT {', '.join(map(integer, owner))} FROM {activity.table} LIMIT 1").fetchone()
    narrow = query(activity.name_parts, rows + "".join(f" AND ({column}) = ?" for column in owner))
    for first, last in database.rowid_ranges(activity.table):
        found = database.rows(narrow, first, last, *known).fetchall() if known else []
        if sum(row[0] for row in found) != last - first + 1:
            known, found = (), database.rows(query(activity.keys, rows), first, last).fetchall()
        yield from ((known, row) for row in found if row[0])


def _group(database: Database, sums: Sums) -> None:
    activity = sums.activity

    def query(keys: Sequence[str], rows: str) -> str:
        # Plain columns sort much faster than what is computed from them. The name tells most rows apart, so it leads.
        columns = (found[1] if (found := _PART_OF_COLUMN.fullmatch(key)) else key for key in reversed(keys))
        grouping = ", ".join(dict.fromkeys(column for column in columns if column != "0")) or "NULL"
        selected = ["count(*)", _correlation_sum(activity), f"total({activity.end} - start)", *map(integer, keys)]
        return f"SELECT {', '.join(selected)} {rows} GROUP BY {grouping}"

    for known, row in _pieces(database, activity, query):
        sums.add(known + row[3:], row[0], row[2])
        sums.correlation_sum += row[1]


def _correlation_sum(activity: Activity) -> str:
    return "0" if activity.correlation == "0" else f"total({activity.correlation})"


def _fetch(database: Database, sums: Sums) -> None:
    """Where the single events are wanted anyway, a second pass for their sums would only double the time.

    Each column comes as one string, which takes half the time of a Python object for each value.
    """
    activity = sums.activity
    numbers = ["start", f"{activity.end} - start", *activity.columns.values()]

    def query(keys: Sequence[str], rows: str) -> str:
        lists = ", ".join(f"group_concat({integer(each)})" for each in (*numbers, *keys))
        return f"SELECT count(*), {_correlation_sum(activity)}, {lists} {rows}"

    for known, (size, correlation_sum, *texts) in _pieces(database, activity, query):
        start, duration, *columns = map(_numbers, texts[: len(numbers)])
        endings, key_of_row = _distinct(texts[len(numbers) :], size)
        keys = [known + ending for ending in endings]
        counts, times = np.bincount(key_of_row).tolist(), np.bincount(key_of_row, duration).tolist()
        for key, count, time in zip(keys, counts, times, strict=True):
            sums.add(key, count, time)
        sums.correlation_sum += correlation_sum
        named = dict(zip(activity.columns, columns, strict=True))
        sums.single_events.append(Events(keys, key_of_row, start, duration, named))


def _numbers(text: str) -> NDArray[np.int64]:
    first = text[: text.find(",") + 1]
    if first and (count := len(text) // len(first)) and text == first * count + first[:-1]:
        # Such a view takes no memory.
        return np.broadcast_to(np.int64(first[:-1]), count + 1)
    return np.fromstring(text, np.int64, sep=",")


def _distinct(texts: list[str], size: int) -> tuple[list[Key], NDArray[np.int16]]:
    """The keys of some rows without repeats, and the place of each row among them."""
    keys: list[Key] = [()]
    places = np.zeros(size, np.intp)
    for part in map(_numbers, texts):
        values = np.unique(part)
        codes = places * len(values) + np.searchsorted(values, part)
        used = np.unique(codes) if len(keys) > 1 else np.arange(len(values))
        places = np.searchsorted(used, codes) if len(keys) > 1 else codes
        keys = [(*keys[code // len(values)], int(values[code % len(values)])) for code in used.tolist()]
    return keys, places.astype(np.int16)
