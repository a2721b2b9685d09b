"""The parts of a profile: its metrics, its names, and each thread's tables."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from pydantic import model_validator

from profrepair.core.meaning import Category, Kind, MetricRole, Role
from profrepair.core.text import plural
from profrepair.model.columns import Matrix, Numbers, Record, Table
from profrepair.names.display import readable


class Metric(Record):
    """Something that was measured."""

    name: str
    unit: Literal["us", "count"]
    """Every time is in microseconds, whatever the file holds."""
    role: MetricRole = MetricRole.COUNT
    """What it measures. If it is not given, a time is wall time."""

    @model_validator(mode="before")
    @classmethod
    def _role_follows_unit(cls, fields: Any) -> Any:
        is_time = isinstance(fields, dict) and fields.get("unit") == "us"
        return {"role": MetricRole.WALL_TIME, **fields} if is_time else fields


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
    role: Role = Role.WORK
    """How its time counts. `repeats` is true for a sample and for a repeat; where they differ, `repeats` wins."""
    category: Category | None = None
    """What sort of code it measures."""
    label: str | None = None
    """The name without the producer's tags, where it has any."""
    routine: str | None = None
    """What call paths call the code that this row measures, where that is not `name`."""
    callers: tuple[str, ...] = ()
    """For a call path: the routines above `routine`, the outermost first."""
    sampled_in: str | None = None
    """For the rows of a sampler: the routine whose timer was running."""

    @property
    def short_name(self) -> str:
        """As `show` prints it: demangled, and without tags or a place in the source."""
        return readable(self.label or self.name)

    @property
    def call_path(self) -> tuple[str, ...]:
        """The callers, then the routine itself."""
        return (*self.callers, self.routine or self.name)

    @model_validator(mode="before")
    @classmethod
    def _role_and_repeats_follow_each_other(cls, fields: Any) -> Any:
        if not isinstance(fields, dict):
            return fields
        role_repeats = fields.get("role") in (Role.SAMPLE, Role.REPEAT)
        if (repeats := fields.get("repeats", role_repeats)) == role_repeats:
            return {**fields, "repeats": repeats}
        return {**fields, "role": Role.REPEAT if repeats is True else Role.WORK}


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
    stream_column: str | None = None
    """Which of `columns` holds the number of each launch's stream."""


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
    lost_rows: bool = False
    """Rows of this thread are missing or may be. A name without a row is then unknown, not zero."""

    def __repr__(self) -> str:
        device = f" on {self.device!r}" if self.device else ""
        loss = ", lost rows" if self.lost_rows else ""
        tables = f"{plural(len(self.timers), 'timer')}, {plural(len(self.events), 'event')}"
        return f"<Thread {self.node}.{self.context}.{self.thread}{device}: {tables}{loss}>"

    __str__ = __repr__


class Statistic(Record):
    """Values that the writer derived from all threads, such as TAU's `total` and `mean_all`."""

    name: str
    timers: Timers
    events: Events


class CallPathLimit(Record):
    """The producer kept only the last `depth` routines of each call path."""

    depth: int
    setting: str
    """The name of the setting that says so."""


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


class Measurements(Protocol):
    """What totals and rows are made from. A `Profile` is one."""

    @property
    def path(self) -> str: ...
    @property
    def metrics(self) -> Sequence[Metric]: ...
    @property
    def symbols(self) -> Sequence[Symbol]: ...
    @property
    def threads(self) -> Sequence[Thread]: ...
