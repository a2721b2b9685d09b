"""A table of timed events, described so that one query sums up those of either producer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.core.errors import ProfrepairError
from profrepair.core.meaning import Kind
from profrepair.formats.nsight.calls import GPU
from profrepair.formats.nsight.database.connection import Database

Key = tuple[int, ...]
"""A process, a device or a thread, and the numbers that make up a name."""

# A time of zero was never filled in. That is plain beside a time that counts from 1970.
_FROM_1970 = 10**17


@dataclass(frozen=True, kw_only=True)
class Activity:
    """The strings are SQL expressions over `table`."""

    table: str
    kind: Kind
    group: str
    process: str
    place: str
    """The device for the group `GPU`, and else the thread."""
    name_parts: Sequence[str]
    name: Callable[..., str]
    """Takes the values of `name_parts`."""
    end: str = "end"
    where: str = "1"
    correlation: str = "0"
    columns: Mapping[str, str] = field(default_factory=dict)
    """What the model keeps of each single event, beside its times."""
    zero_is_no_time: bool = False

    @property
    def is_on_device(self) -> bool:
        return self.group == GPU

    @property
    def keys(self) -> list[str]:
        return list(map(integer, (self.process, self.place, *self.name_parts)))

    @property
    def condition(self) -> str:
        """For the events whose times can have been measured."""
        has_start = "start <> 0" if self.zero_is_no_time else f"(start <> 0 OR {self.end} < {_FROM_1970})"
        has_end = f" AND {self.end} <> 0" if self.is_on_device else ""
        return f"{self.where} AND {self.end} - start >= 0 AND {has_start}{has_end}"


@dataclass
class Sums:
    activity: Activity
    by_key: dict[Key, list[float]]
    """The number of events, and their nanoseconds."""
    names: dict[Key, str]
    correlation_sum: float
    untimed: int
    """The events that were left out, because their times are impossible."""

    @property
    def events(self) -> int:
        return int(sum(count for count, _ in self.by_key.values()))

    @property
    def nanoseconds(self) -> float:
        return sum(time for _, time in self.by_key.values())


class Events(NamedTuple):
    """Some single events of one table."""

    keys: list[Key]
    key_of_row: NDArray[np.intp]
    start: NDArray[np.int64]
    duration: NDArray[np.int64]
    columns: dict[str, NDArray[np.int64]]


def integer(expression: str) -> str:
    """Any column of SQLite can hold any type."""
    return f"ifnull(({expression}) | 0, -1)"


def has_rows(database: Database, table: str, *columns: str) -> bool:
    """A table that lacks one of these columns must not pass for an empty one."""
    if not database.has(table):
        return False
    present = database.columns(table)
    if missing := [column for column in columns if column not in present]:
        raise ProfrepairError(f"its table {table} has no column {missing[0]}, so its layout is not one that is known")
    return True


def device_columns(database: Database, table: str) -> dict[str, str]:
    wanted = {
        "stream": ["streamId"],
        "blocks": ["gridX", "gridY", "gridZ"],
        "threads per block": ["blockX", "blockY", "blockZ"],
        "bytes": ["bytes"],
    }
    present = set(database.columns(table))
    return {name: " * ".join(factors) for name, factors in wanted.items() if present.issuperset(factors)}


def sums_of(database: Database, activity: Activity) -> Sums:
    keys, table = ", ".join(activity.keys), activity.table
    places = ", ".join(str(place) for place in range(len(activity.keys) + 3, 3, -1))
    query = (
        f"SELECT count(*), total({activity.end} - start), total({activity.correlation}), {keys} FROM {table} "
        f"WHERE rowid BETWEEN ? AND ? AND {activity.condition} GROUP BY {places}"
    )
    by_key: dict[Key, list[float]] = {}
    correlation_sum = 0.0
    for rowids in database.rowid_ranges(table):
        for row in database.rows(query, *rowids):
            sums = by_key.setdefault(row[3:], [0, 0])
            sums[0] += row[0]
            sums[1] += row[1]
            correlation_sum += row[2]
    result = Sums(activity, by_key, {key: activity.name(*key[2:]) for key in by_key}, correlation_sum, 0)
    where = "" if activity.where == "1" else f"WHERE {activity.where}"
    result.untimed = database.value(f"SELECT count(*) FROM {table} {where}") - result.events
    return result


def events_of(database: Database, sums: Sums) -> Iterator[Events]:
    """Each column comes as one string, which takes half the time of a Python object for each value."""
    activity = sums.activity
    # What is the same in every row need not be fetched.
    distinct = [np.unique(values) for values in np.array(list(sums.by_key), np.int64).T]
    varying = [index for index, values in enumerate(distinct) if len(values) > 1]
    numbers = [*map(integer, ("start", f"{activity.end} - start", *activity.columns.values()))]
    selected = ", ".join(f"group_concat({each})" for each in (*(activity.keys[index] for index in varying), *numbers))
    query = f"SELECT {selected} FROM {activity.table} WHERE rowid BETWEEN ? AND ? AND {activity.condition}"
    for rowids in database.rowid_ranges(activity.table):
        texts = database.rows(query, *rowids).fetchone()
        if texts[0] is None:
            continue
        arrays = [np.fromstring(text, np.int64, sep=",") for text in texts]
        parts = dict(zip(varying, arrays, strict=False))
        start, duration, *columns = arrays[len(varying) :]
        code = np.zeros(len(start), np.intp)
        first_rows = code[:1]
        for index, values in parts.items():
            code = code * len(distinct[index]) + np.searchsorted(distinct[index], values)
            _, first_rows, code = np.unique(code, return_index=True, return_inverse=True)
        key_columns = [
            parts[index][first_rows].tolist() if index in parts else values.tolist() * len(first_rows)
            for index, values in enumerate(distinct)
        ]
        keys = list(zip(*key_columns, strict=True))
        yield Events(keys, code, start, duration, dict(zip(activity.columns, columns, strict=True)))
