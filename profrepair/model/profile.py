"""The typed profile: a table of names, and arrays of values for each thread."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import model_validator

from profrepair.core.findings import Finding
from profrepair.core.kinds import Kind
from profrepair.model.columns import Matrix, Numbers, Record, Table
from profrepair.model.companions import Companion
from profrepair.model.rows import data_frame, plain_rows

if TYPE_CHECKING:
    import pandas


class Metric(Record):
    """Something that was measured."""

    name: str
    unit: Literal["us", "count"]
    """Every time is in microseconds, whatever the file holds."""


class Symbol(Record):
    """A name that values are recorded under."""

    name: str
    kind: Kind
    group: str = ""
    """TAU's groups, joined by `|`, or the section of a report."""
    file: str | None = None
    line: int | None = None
    line_count: int | None = None
    """How many source lines a routine spans."""
    parent: int | None = None
    """The index of the routine or region that this line, region or kernel is part of."""
    repeats: bool = False
    """Its time is in other rows too, as a callpath's or a line's is: leave it out of totals."""


class Timers(Table):
    """One row for each name. NaN stands for a value that the file does not give."""

    calls: Numbers
    subcalls: Numbers
    exclusive: Matrix
    """A row for each name and a column for each of the profile's `metrics`."""
    inclusive: Matrix


class Events(Table):
    """TAU's user events: statistics of values that the program reported."""

    samples: Numbers
    maximum: Numbers
    minimum: Numbers
    mean: Numbers
    sum_of_squares: Numbers


class Launches(Table):
    """Single kernel launches and copies, in the file's order. `Thread.timers` holds their sums."""

    duration: Numbers
    """Device time, in microseconds."""
    start: Numbers | None = None
    """Microseconds after `origin_ns`, where the file has start times."""
    origin_ns: int = 0
    start_is_made_up: bool = False
    columns: dict[str, Numbers] = {}
    """The file's other numbers, such as `cputime`, `streamid` and counters. NaN where a row has none."""


class State(Record):
    """A thread's values at one snapshot."""

    name: str
    timestamp: int | None = None
    """Microseconds since 1970."""
    timers: Timers
    events: Events


class RawField(Record):
    """A value whose meaning is not known, under the name that the file gives it."""

    symbol: int | None
    """The index of what it belongs to; none for the thread itself."""
    name: str
    value: str


class Thread(Record):
    """A host thread, a process or a GPU context."""

    node: int
    context: int
    thread: int
    device: str | None = None
    """Set where the thread stands for a GPU."""
    metadata: dict[str, str] = {}
    timers: Timers
    events: Events
    launches: Launches | None = None
    states: list[State] = []
    """Every snapshot, oldest first. The last is also `timers` and `events`."""
    raw_fields: list[RawField] = []


class Statistic(Record):
    """Values that the writer derived from all threads, such as TAU's `total` and `mean_all`."""

    name: str
    timers: Timers
    events: Events


class Row(Record):
    """One thread's values for one name and metric. For an event, `calls` is its number of samples."""

    node: int
    context: int
    thread: int
    kind: Kind
    name: str
    metric: str | None = None
    calls: float | None = None
    exclusive: float | None = None
    inclusive: float | None = None
    subcalls: float | None = None
    group: str = ""
    file: str | None = None
    line: int | None = None
    repeats: bool = False
    minimum: float | None = None
    maximum: float | None = None
    mean: float | None = None


class Profile(Record):
    """One run or file, of any format."""

    schema_version: Literal[1] = 1
    path: str
    format: str
    layout: str | None = None
    metadata: dict[str, str] = {}
    metrics: list[Metric]
    symbols: list[Symbol]
    threads: list[Thread]
    statistics: list[Statistic] = []
    companion: Companion | None = None
    """Set for a file that lies beside a profile, which has no threads."""
    findings: list[Finding] = []
    """What `check` says of it. Values are those of whole records only."""

    def rows(self) -> Iterator[Row]:
        """A typed row for each thread, name and metric. For bulk work, use the threads' arrays."""
        for values in plain_rows(self):
            yield Row(**dict(zip(Row.model_fields, values, strict=True)))

    def to_pandas(self) -> "pandas.DataFrame":
        """The same rows as a data frame, with a column for each field of `Row`. It needs the extra `pandas`."""
        return data_frame(self)[list(Row.model_fields)]

    @model_validator(mode="after")
    def _indexes_are_in_range(self) -> "Profile":
        for index, symbol in enumerate(self.symbols):
            if symbol.parent is not None and not 0 <= symbol.parent < index:
                raise ValueError(f"the parent of symbol {index} does not come before it")
        for table in self._tables():
            if len(table) and not 0 <= table.symbol.min() <= table.symbol.max() < len(self.symbols):
                raise ValueError("a table refers to a symbol that is not there")
            shape = (len(table), len(self.metrics))
            if isinstance(table, Timers) and len(table) and {table.exclusive.shape, table.inclusive.shape} != {shape}:
                raise ValueError("a table does not have one column for each metric")
        for field in (field for thread in self.threads for field in thread.raw_fields):
            if field.symbol is not None and not 0 <= field.symbol < len(self.symbols):
                raise ValueError("a raw field refers to a symbol that is not there")
        return self

    def _tables(self) -> Iterator[Table]:
        states = [state for thread in self.threads for state in thread.states]
        holders: list[Thread | State | Statistic] = [*self.threads, *states, *self.statistics]
        for holder in holders:
            yield from (holder.timers, holder.events)
        yield from (thread.launches for thread in self.threads if thread.launches is not None)
