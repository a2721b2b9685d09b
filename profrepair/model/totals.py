"""The timers of many threads as one table, and its sums. Host, device and samples are never added together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.model import Kind, Profile, Symbol
from profrepair.names.display import ROOT, SAMPLE, title_of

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

    def __len__(self) -> int:
        return len(self.symbol)

    def where(self, mask: Mask) -> "Cells":
        if mask.all():
            return self
        return Cells(self.thread[mask], self.symbol[mask], self.calls[mask], self.exclusive[mask], self.inclusive[mask])

    @cached_property
    def sums(self) -> list[Sum]:
        # bincount would make this copy for each column.
        places = self.symbol.astype(np.intp)
        present = np.flatnonzero(np.bincount(places))

        def summed(columns: Iterable[Floats]) -> list[list[float]]:
            by_column = [add_up(places, column)[present] for column in columns]
            return np.array(by_column).reshape(len(by_column), len(present)).T.tolist()

        calls = add_up(places, self.calls)[present].tolist()
        return list(map(Sum, present.tolist(), calls, summed(self.exclusive.T), summed(self.inclusive.T)))

    def total(self, metric: int) -> float:
        column = self.exclusive[:, metric]
        finite = np.isfinite(column)
        with np.errstate(over="ignore"):
            return float((column if finite.all() else column[finite]).sum())

    def has(self, metric: int) -> bool:
        return bool(np.isfinite(self.exclusive[:, metric]).any() or np.isfinite(self.inclusive[:, metric]).any())

    def grid(self, symbols: Sequence[int], values: Floats, column_of_thread: Indexes) -> Floats:
        """A row for each of `symbols`, with the sums of `values` in the threads' columns. NaN where it never ran."""
        count, width = len(symbols), int(column_of_thread.max(initial=0)) + 1
        # All other symbols go into one more row, which is cheaper than picking out these.
        start_of_row = np.full(max(int(self.symbol.max(initial=0)), *symbols, 0) + 1, count * width)
        start_of_row[list(symbols)] = np.arange(count) * width
        places = start_of_row[self.symbol]
        places += column_of_thread[self.thread]
        return add_up(places, values, (count + 1) * width).reshape(count + 1, width)[:count]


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


def is_sample(symbol: Symbol) -> bool:
    """TAU's other sampling rows, such as `[CONTEXT]` and `[SUMMARY]`, repeat these."""
    return symbol.kind is Kind.SAMPLE and symbol.name.lstrip().startswith(SAMPLE)


class Totals:
    """All timers of a profile, sorted into sides."""

    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        tables = [thread.timers for thread in profile.threads if len(thread.timers)]
        no_values = np.empty((0, len(profile.metrics)))
        lengths = np.array([len(thread.timers) for thread in profile.threads], np.intp)
        self.cells = Cells(
            np.repeat(np.arange(len(lengths), dtype=np.int32), lengths),
            np.concatenate([np.empty(0, np.int32), *(table.symbol for table in tables)]),
            np.concatenate([np.empty(0), *(table.calls for table in tables)]),
            np.concatenate([no_values, *(table.exclusive for table in tables)]),
            np.concatenate([no_values, *(table.inclusive for table in tables)]),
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
            Side.DEVICE: self.cells.where(on_device & ~self._is_device_root),
            Side.HOST: self.cells.where(is_plain & ~on_device),
            Side.SAMPLES: replace(self.samples, symbol=self.function_of_sample[self.samples.symbol]),
            Side.REGIONS: self.cells.where(is_region),
        }
        return {side: cells for side, cells in found.items() if len(cells)}

    @cached_property
    def idle(self) -> Cells:
        """TAU's root timer on a GPU's thread: the time in which that GPU ran nothing."""
        return self.cells.where(self._is_device_root)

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
                first.setdefault((title_of(symbol), symbol.file), index) if is_sample(symbol) else index
                for index, symbol in enumerate(self.profile.symbols)
            ],
            np.int32,
        )

    @cached_property
    def _on_device_thread(self) -> Mask:
        flags = np.array([thread.device is not None for thread in self.profile.threads], bool)
        return _spread(flags, self.cells.thread)

    @cached_property
    def _is_device_root(self) -> Mask:
        return self._on_device_thread & self.marked(symbol.name.strip() == ROOT for symbol in self.profile.symbols)


def _spread(flags: Mask, indexes: Indexes) -> Mask:
    """`flags[indexes]`. Most flags are the same for all, and a large run has millions of indexes."""
    return flags[indexes] if flags.any() and not flags.all() else np.full(len(indexes), flags.any())


def or_zero(value: float) -> float:
    return value if value == value else 0.0


def weight(row: Sum, metric: int | None) -> float:
    """What makes a row hot: its own time, or its calls where nothing was timed."""
    return or_zero(row.calls if metric is None else row.exclusive[metric])
