"""A table of timed events, described so that one query sums up those of either producer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from profrepair.core.errors import ProfrepairError
from profrepair.core.meaning import Kind
from profrepair.formats.nsight.calls import GPU
from profrepair.formats.nsight.database.connection import Database

MOST_EVENTS_WITH_GRIDS = 1_000_000
"""Past this, single kernels are loaded without their sizes, which take a fifth of the time."""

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
        return [self.process, self.place, *self.name_parts]

    @property
    def condition(self) -> str:
        """For the events whose times can have been measured."""
        has_start = "start <> 0" if self.zero_is_no_time else f"(start <> 0 OR {self.end} < {_FROM_1970})"
        has_end = f" AND {self.end} <> 0" if self.is_on_device else ""
        return f"{self.where} AND {self.end} - start >= 0 AND {has_start}{has_end}"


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
    if database.value(f"SELECT max(rowid) FROM {table}") > MOST_EVENTS_WITH_GRIDS:
        del wanted["blocks"], wanted["threads per block"]
    present = set(database.columns(table))
    return {name: " * ".join(factors) for name, factors in wanted.items() if present.issuperset(factors)}
