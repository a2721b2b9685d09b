"""One log of a file: its header, the totals of its rows and, when loading, its thread."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from profrepair.core.meaning import MetricRole
from profrepair.core.repairs import Mark
from profrepair.core.text import decode
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.format import KernelTime
from profrepair.formats.cuda_log import header
from profrepair.formats.cuda_log.columns import CPUTIME, GPU_END, GPU_START, GPUTIME, STREAM, TIMESTAMP, Layout, kind_of
from profrepair.formats.cuda_log.rows import NO_CLOCK, Names, Rows

API, VERSION, DEVICE_NUMBER, CONTEXT, FACTOR, COLUMNS, WARNINGS = (
    "api",
    "version",
    "device_number",
    "context",
    "timestamp_factor",
    "columns",
    "warnings",
)
"""The keys of a thread's metadata."""
UNKNOWN_DEVICE = "unknown device"


@dataclass
class Log:
    """The header and the running totals of one context's log."""

    line: int
    """Where it begins."""
    api: str = ""
    tags: dict[str, str] = field(default_factory=dict)
    """The values of its header lines, the column line included."""
    warnings: list[str] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    layout: Layout | None = None
    row_count: int = 0
    names: Names = field(default_factory=Names)
    last_start: tuple[float, float] | None = None
    """The latest row's stream and start time."""
    recent_rows: NDArray[np.complex128] = field(default_factory=lambda: np.empty(0, np.complex128))
    """The start time and the gputime of each of the latest rows, as one number that can be sorted."""
    earliest_clock: int = int(NO_CLOCK)
    has_clocks: bool = True
    has_timestamps: bool = True
    has_streams: bool = True
    """Whether every row so far has one."""
    has_only_nanoseconds: bool = True
    """Every gputime so far is a whole multiple of 32, as the profiler's own would be without its point."""
    place: tuple[int, int] = (0, 0)
    """The context and thread numbers that it loads under."""
    batches: list[Rows] = field(default_factory=list)
    """Kept only when loading."""

    @property
    def columns(self) -> list[str]:
        return self.tags[header.COLUMNS].split(",") if header.COLUMNS in self.tags else []

    @property
    def device(self) -> tuple[int | None, str | None]:
        if header.DEVICE not in self.tags:
            return None, None
        number, _, name = self.tags[header.DEVICE].partition(" ")
        return int(number), name.strip() or None

    def add(self, rows: Rows, keep: bool) -> None:
        self.row_count += len(rows)
        self.names.add_up(rows, rows.values[GPUTIME])
        self.has_only_nanoseconds = self.has_only_nanoseconds and _could_be_nanoseconds(rows.values[GPUTIME])
        self.has_clocks = self.has_clocks and bool((rows.column(GPU_START) != NO_CLOCK).all())
        if GPU_START in rows.values:
            self.earliest_clock = min(self.earliest_clock, int(rows.values[GPU_START].min()))
        self.has_timestamps = self.has_timestamps and _are_all_given(rows.column(TIMESTAMP))
        self.has_streams = self.has_streams and _are_all_given(rows.column(STREAM))
        if keep:
            self.batches.append(rows)

    def kernels(self) -> list[KernelTime]:
        number, device = (None, None) if header.MADE_UP_DEVICE in self.marks else self.device
        totals = self.names.table[["is_copy", "launches", "gputime", "line"]].tolist()
        kernels = (
            KernelTime(decode(name), launches, round(gputime, 3), None, device, number, line)
            for name, (is_copy, launches, gputime, line) in zip(self.names.numbers, totals, strict=False)
            if launches and not is_copy
        )
        return sorted(kernels, key=lambda kernel: kernel.line or 0)

    def build(self, builder: ProfileBuilder) -> None:
        from profrepair.model import Launches

        number, device = self.device
        thread = builder.thread(0, *self.place)
        thread.device = device or UNKNOWN_DEVICE
        metadata = {
            API: self.api,
            VERSION: self.tags.get(header.VERSION),
            DEVICE_NUMBER: None if number is None else str(number),
            CONTEXT: self.tags.get(header.CONTEXT),
            FACTOR: self.tags.get(header.FACTOR),
            COLUMNS: self.tags.get(header.COLUMNS),
            WARNINGS: "\n".join(self.warnings),
        }
        thread.metadata = {key: value for key, value in metadata.items() if value}
        metrics = [builder.metric(GPUTIME, MetricRole.DEVICE_TIME), builder.metric(CPUTIME, MetricRole.LAUNCH_TIME)]
        rows = Rows.merged(self.batches, until_line=1 << 62)
        self.batches = []

        names, table = list(self.names.numbers), self.names.table
        used = sorted(np.flatnonzero(table["launches"]).tolist(), key=table["line"].__getitem__)
        symbols = np.zeros(len(names), np.int32)
        symbols[used] = [builder.symbol(decode(names[name]), kind_of(names[name])) for name in used]
        gputime, cputime = (
            np.round(np.bincount(rows.names, rows.column(column), len(names))[used], 3) for column in (GPUTIME, CPUTIME)
        )
        values = [table["launches"][used], np.zeros(len(used)), gputime, gputime, cputime, cputime]
        thread.tables.add_timers(symbols[used], metrics, np.column_stack(values))

        columns = {name: values for name, values in rows.values.items() if name != GPUTIME}
        clocks = {name: columns.pop(name) for name in (GPU_START, GPU_END) if name in columns}
        origin = min((values.min() for values in clocks.values()), default=np.uint64(0))
        columns |= {name: np.where(ns == NO_CLOCK, np.nan, (ns - origin) / 1000) for name, ns in clocks.items()}
        start = None
        if len(rows) and (self.has_clocks or self.has_timestamps):
            start = columns.pop(GPU_START) if self.has_clocks else columns[TIMESTAMP]
        order = {name: place for place, name in enumerate(self.columns)}
        thread.launches = Launches(
            symbol=symbols[rows.names],
            duration=rows.column(GPUTIME),
            start=start,
            origin_ns=int(origin),
            stream_column=STREAM if STREAM in columns else None,
            start_is_made_up=header.MADE_UP_STARTS in self.marks,
            columns=dict(sorted(columns.items(), key=lambda item: order.get(item[0], len(order)))),
        )


def _could_be_nanoseconds(times: NDArray[np.float64]) -> bool:
    # From 4 ms on, single precision blurs the clock's steps of 32 ns.
    with np.errstate(invalid="ignore"):
        return bool(((times > 0) & (times % np.where(times < 4e6, 32, 1) == 0)).all())


def _are_all_given(values: NDArray[np.float64]) -> bool:
    return bool(values.min() >= 0 and values.max() < 1e15)
