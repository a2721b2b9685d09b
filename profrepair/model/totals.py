"""The timers of many threads as one table, and its sums. Host, device and samples are never added together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from itertools import zip_longest
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.core.errors import ArgumentTypeError, ProfrepairError
from profrepair.core.meaning import Kind, MetricRole, Role
from profrepair.core.text import listed
from profrepair.model.columns import Record
from profrepair.model.parts import Measurements, Symbol

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indexes = NDArray[np.int32]


class Side(StrEnum):
    """A set of rows that can stand in one table."""

    DEVICE = "device"
    HOST = "host"
    SAMPLES = "samples"
    REGIONS = "regions"
    """Those that stand alone, such as nvprof's NVTX ranges. They may overlap, so they have no total."""


class Total(Record):
    """One name's values, summed over all threads. None stands for a value that the profile does not give.

    Of a ratio they are the threads' mean, and of a minimum or a maximum their extreme.
    """

    name: str
    short_name: str
    """As `show` prints it."""
    side: Side
    """Values of different sides overlap in time, so they must not be added together."""
    kind: Kind
    role: Role
    metric: str | None
    unit: Literal["us", "count"] | None
    calls: float | None
    exclusive: float | None
    inclusive: float | None
    share: float | None
    """The part of its side's total that `exclusive` is, from 0 to 1."""


class Sum(NamedTuple):
    """One symbol's values over the chosen threads, with one for each metric. NaN where the file gives none."""

    symbol: int
    calls: float
    exclusive: list[float]
    inclusive: list[float]


@dataclass(frozen=True)
class Cells:
    """Rows of timers, each with the index of its thread."""

    thread: Indexes
    symbol: Indexes
    calls: Floats
    exclusive: Floats
    inclusive: Floats
    roles: Sequence[MetricRole] = ()
    """Of the metrics. They say how values are combined."""

    def __len__(self) -> int:
        return len(self.symbol)

    def where(self, mask: Mask) -> "Cells":
        return self if mask.all() else self.at(mask)

    def at(self, rows: Mask | NDArray[np.intp]) -> "Cells":
        values = self.calls[rows], self.exclusive[rows], self.inclusive[rows]
        return Cells(self.thread[rows], self.symbol[rows], *values, self.roles)

    @cached_property
    def sums(self) -> list[Sum]:
        return _sums(self.symbol, self.calls, self.exclusive.T, self.inclusive.T, self.roles)

    def total(self, metric: int) -> float:
        """Zero for a metric that does not add up."""
        if self.roles and not adds_up(self.roles[metric]):
            return 0
        column = self.exclusive[:, metric]
        finite = np.isfinite(column)
        with np.errstate(over="ignore"):
            return float((column if finite.all() else column[finite]).sum())

    def has(self, metric: int) -> bool:
        return bool(np.isfinite(self.exclusive[:, metric]).any() or np.isfinite(self.inclusive[:, metric]).any())

    def grid(
        self, symbols: Sequence[int], values: Floats, column_of_thread: Indexes, role: MetricRole | None = None
    ) -> Floats:
        """A row for each of `symbols`, with the sums of `values` in the threads' columns. NaN where it never ran."""
        count, width = len(symbols), int(column_of_thread.max(initial=0)) + 1
        # All other symbols go into one more row, which is cheaper than picking out these.
        start_of_row = np.full(max(int(self.symbol.max(initial=0)), max(symbols, default=0)) + 1, count * width)
        start_of_row[list(symbols)] = np.arange(count) * width
        places = start_of_row[self.symbol]
        places += column_of_thread[self.thread]
        return combine(places, values, role, (count + 1) * width).reshape(count + 1, width)[:count]


def _sums(
    symbols: Indexes,
    calls: Floats,
    exclusive: Iterable[Floats],
    inclusive: Iterable[Floats],
    roles: Sequence[MetricRole],
) -> list[Sum]:
    """`exclusive` and `inclusive` give a column for each metric."""
    # bincount would make this copy for each column.
    places = symbols.astype(np.intp)
    present = np.flatnonzero(np.bincount(places))

    def summed(columns: Iterable[Floats]) -> list[list[float]]:
        by_column = [combine(places, *pair)[present] for pair in zip_longest(columns, roles)]
        return np.array(by_column).reshape(len(by_column), len(present)).T.tolist()

    return list(
        map(Sum, present.tolist(), add_up(places, calls)[present].tolist(), summed(exclusive), summed(inclusive))
    )


def allow_any_values() -> None:
    """For a command. Sums of a damaged file's values can overflow: the findings say so better than numpy's warnings."""
    np.seterr(all="ignore")


def add_up(places: NDArray[np.integer], values: Floats, size: int = 0) -> Floats:
    """The sum of the finite values at each place, or NaN where there is none."""
    if not (finite := np.isfinite(values)).all():
        size = max(size, int(places.max()) + 1)
        places, values = places[finite], values[finite]
    # With no places, numpy gives integers.
    sums = np.bincount(places, values, size).astype(np.float64, copy=False)
    is_empty = np.ones(len(sums), np.bool_)
    is_empty[places] = False
    sums[is_empty] = np.nan
    return sums


def adds_up(role: MetricRole) -> bool:
    return role is not MetricRole.RATIO and not role.is_extreme


def combine(places: NDArray[np.integer], values: Floats, role: MetricRole | None, size: int = 0) -> Floats:
    """As `add_up`, but ratios give their mean, and minima or maxima their extreme."""
    if role is None or adds_up(role):
        return add_up(places, values, size)
    if role is MetricRole.RATIO:
        return add_up(places, values, size) / add_up(places, np.where(np.isfinite(values), 1.0, np.nan), size)
    extremes = np.full(max(int(places.max(initial=-1)) + 1, size), np.nan)
    (np.fmin if role.is_minimum else np.fmax).at(extremes, places, values)
    return extremes


def is_sample(symbol: Symbol) -> bool:
    """The call paths that end in a sample repeat it."""
    return symbol.role is Role.SAMPLE and symbol.kind is not Kind.CALLPATH


class Totals:
    """All timers of a profile, sorted into sides."""

    def __init__(self, profile: Measurements) -> None:
        self.profile = profile
        self.cells = _gathered(profile, np.array([not _is_call_path(each) for each in profile.symbols], bool))
        """Without the call paths, which no side holds, and which can be nearly all of a large profile."""

    @cached_property
    def sums_with_call_paths(self) -> list[Sum]:
        """Of every symbol that has a row."""
        if not any(map(_is_call_path, self.profile.symbols)):
            return self.cells.sums
        tables = [thread.timers for thread in self.profile.threads if len(thread.timers)]
        metrics = range(len(self.profile.metrics))
        # One column at a time: all of them would be a second copy of the profile.
        return _sums(
            np.concatenate([np.empty(0, np.int32), *(table.symbol for table in tables)]),
            np.concatenate([[], *(table.calls for table in tables)]),
            (np.concatenate([[], *(table.exclusive[:, at] for table in tables)]) for at in metrics),
            (np.concatenate([[], *(table.inclusive[:, at] for table in tables)]) for at in metrics),
            self.cells.roles,
        )

    def marked(self, flags: Iterable[bool]) -> Mask:
        """Given a flag for each symbol, the flag of each cell."""
        return _spread(np.fromiter(flags, bool), self.cells.symbol)

    @cached_property
    def sides(self) -> dict[Side, Cells]:
        """The sides that have rows."""
        symbols = self.profile.symbols
        is_plain = self.marked(not symbol.repeats for symbol in symbols)
        is_work = self.marked(symbol.kind in (Kind.KERNEL, Kind.COPY) for symbol in symbols)
        # A kernel may be recorded as a part of a host routine. It is the device's work all the same.
        on_device = np.where(self._on_device_thread, is_plain, is_work)
        is_region = self.marked(each.kind is Kind.REGION and each.repeats and each.parent is None for each in symbols)
        found = {
            Side.DEVICE: self.cells.where(on_device & ~self._is_idle),
            Side.HOST: self.cells.where(is_plain & ~on_device & ~self._is_idle),
            Side.SAMPLES: replace(self.samples, symbol=self.function_of_sample[self.samples.symbol]),
            Side.REGIONS: self.cells.where(is_region),
        }
        return {side: cells for side, cells in found.items() if len(cells)}

    def metrics_of_sides(self, metric: int | None) -> dict[Side, int | None]:
        """What each side is measured by: `metric`, or else the one that suits it. None where it has only calls."""
        return {
            side: usual_metric(self.profile, cells) if metric is None else metric
            for side, cells in self.sides.items()
            if metric is None or cells.has(metric)
        }

    def ranked(self, side: Side, metric: int | None) -> list[Sum]:
        if metric is not None and self.profile.metrics[metric].role.is_extreme:
            return sorted(self.sides[side].sums, key=lambda row: -or_zero(row.inclusive[metric]))
        return sorted(self.sides[side].sums, key=lambda row: -weight(row, metric))

    def total(self, side: Side, metric: int | None) -> float:
        return 0 if metric is None or side is Side.REGIONS else self.sides[side].total(metric)

    def listed(self, metric: int | None) -> list[Total]:
        with np.errstate(all="ignore"):
            return [row for side, at in self.metrics_of_sides(metric).items() for row in self._listed_side(side, at)]

    def _listed_side(self, side: Side, index: int | None) -> Iterator[Total]:
        metric, whole = None if index is None else self.profile.metrics[index], self.total(side, index)
        for row in self.ranked(side, index):
            symbol = self.profile.symbols[row.symbol]
            exclusive = None if index is None else _or_none(row.exclusive[index])
            yield Total(
                name=symbol.name,
                short_name=symbol.short_name,
                side=side,
                kind=symbol.kind,
                role=symbol.role,
                metric=metric.name if metric else None,
                unit=metric.unit if metric else None,
                calls=_or_none(row.calls),
                exclusive=exclusive,
                inclusive=None if index is None else _or_none(row.inclusive[index]),
                share=exclusive / whole if exclusive is not None and whole else None,
            )

    @cached_property
    def idle(self) -> Cells:
        """The time in which a GPU ran nothing."""
        return self.cells.where(self._is_idle)

    @cached_property
    def samples(self) -> Cells:
        """Line by line, where `sides` has them function by function."""
        return self.cells.where(self.marked(map(is_sample, self.profile.symbols)))

    @cached_property
    def function_of_sample(self) -> Indexes:
        """For each symbol, the one that stands for all sampled lines of its function."""
        first: dict[tuple[str, str | None], int] = {}
        return np.array(
            [
                first.setdefault((symbol.short_name, symbol.file), index) if is_sample(symbol) else index
                for index, symbol in enumerate(self.profile.symbols)
            ],
            np.int32,
        )

    @cached_property
    def _on_device_thread(self) -> Mask:
        flags = np.array([thread.device is not None for thread in self.profile.threads], bool)
        return _spread(flags, self.cells.thread)

    @cached_property
    def _is_idle(self) -> Mask:
        return self.marked(symbol.role is Role.IDLE for symbol in self.profile.symbols)


def _is_call_path(symbol: Symbol) -> bool:
    return symbol.kind is Kind.CALLPATH and symbol.repeats


def _gathered(profile: Measurements, is_kept: Mask) -> Cells:
    """The rows of all threads whose symbols are kept."""
    indexes = [index for index, thread in enumerate(profile.threads) if len(thread.timers)]
    keeps_all = bool(is_kept.all())
    tables = [
        (table, slice(None) if keeps_all else is_kept[table.symbol].nonzero()[0])
        for table in (profile.threads[index].timers for index in indexes)
    ]
    symbols, no_values = [table.symbol[rows] for table, rows in tables], np.empty((0, len(profile.metrics)))
    return Cells(
        np.repeat(np.array(indexes, np.int32), np.array(list(map(len, symbols)), np.intp)),
        np.concatenate([np.empty(0, np.int32), *symbols]),
        np.concatenate([np.empty(0), *(table.calls[rows] for table, rows in tables)]),
        np.concatenate([no_values, *(table.exclusive[rows] for table, rows in tables)]),
        np.concatenate([no_values, *(table.inclusive[rows] for table, rows in tables)]),
        [metric.role for metric in profile.metrics],
    )


def _spread(flags: Mask, indexes: Indexes) -> Mask:
    """`flags[indexes]`. Most flags are the same for all, and a large run has millions of indexes."""
    return flags[indexes] if flags.any() and not flags.all() else np.full(len(indexes), flags.any())


def _or_none(value: float) -> float | None:
    return value if value == value else None


def or_zero(value: float) -> float:
    return value if value == value else 0.0


def weight(row: Sum, metric: int | None) -> float:
    """What makes a row hot: its own time, or its calls where nothing was timed."""
    return or_zero(row.calls if metric is None else row.exclusive[metric])


def metric_named(profile: Measurements, name: str) -> int:
    if not isinstance(name, str):
        raise ArgumentTypeError(f"a metric is given by its name, not as {name!r}")
    names = [metric.name for metric in profile.metrics]
    found = [index for index, each in enumerate(names) if each == name]
    found = found or [index for index, each in enumerate(names) if each.lower() == name.lower()]
    if not found:
        raise ProfrepairError(f"{profile.path}: it has no metric {name}, but {listed(names, 12) or 'none'}")
    return found[0]


def usual_metric(profile: Measurements, cells: Cells) -> int | None:
    """Of the metrics that these rows have values for: wall time, or device time for a device's work; else the first.

    A time comes before any count, and what does not add up comes last. Copies decide only where there is nothing else:
    without CUPTI, PGI times them on the device, and no kernel.
    """
    is_copy = np.array([symbol.kind is Kind.COPY for symbol in profile.symbols], bool)
    is_kernel = np.array([symbol.kind is Kind.KERNEL for symbol in profile.symbols], bool)
    others = cells.where(~_spread(is_copy, cells.symbol))
    is_on_device = len(others) < len(cells) or _spread(is_kernel, cells.symbol).any()

    def unfitness(index: int) -> tuple[bool, ...]:
        role = profile.metrics[index].role
        is_devices_own = is_on_device and role is MetricRole.DEVICE_TIME
        is_time, is_wall_time = profile.metrics[index].unit == "us", role is MetricRole.WALL_TIME
        return not adds_up(role), not others.total(index), not is_devices_own, not is_wall_time, not is_time

    return min((index for index in range(len(profile.metrics)) if cells.has(index)), key=unfitness, default=None)
