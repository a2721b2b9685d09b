"""Single launches, laid out on lanes in which none overlaps another."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.model import Launches, Profile, Thread
from profrepair.model.totals import Floats

_LONGEST_NS = 1 << 62


class Lane(NamedTuple):
    thread: Thread
    launches: Launches
    track: str
    """Its stream, or all that a thread without streams does."""
    level: int
    """Above 0 for launches that overlap others. For calls that nest, their depth."""
    is_made_up: bool
    rows: NDArray[np.intp]
    """Indexes into `launches`, in order of time."""
    start: NDArray[np.int64]
    """Nanoseconds after the profile's earliest start."""
    end: NDArray[np.int64]

    @property
    def name(self) -> str:
        return f"{self.track}, overlap {self.level}" if self.level else self.track


def has_real_starts(launches: Launches) -> bool:
    return launches.start is not None and not launches.start_is_made_up and bool(np.isfinite(launches.start).any())


def lanes_of(profile: Profile) -> list[Lane]:
    """Launches without start times follow each other with no gap. Those whose times are no times are left out."""
    traced = [(thread, thread.launches) for thread in profile.threads if thread.launches]
    # Clocks count from 1970 or from a boot: a float could not hold such a time to the nanosecond.
    origin = min((launches.origin_ns for _, launches in traced if has_real_starts(launches)), default=0)
    with np.errstate(all="ignore"):
        lanes = [lane for thread, launches in traced for lane in _lanes(thread, launches, origin)]
    first = min((int(lane.start[0]) for lane in lanes if not lane.is_made_up), default=0)
    return [
        lane if lane.is_made_up else lane._replace(start=lane.start - first, end=lane.end - first) for lane in lanes
    ]


def _lanes(thread: Thread, launches: Launches, origin: int) -> Iterator[Lane]:
    is_real, length = has_real_starts(launches), np.rint(launches.duration * 1000)
    is_sound = (length >= 0) & (length < _LONGEST_NS // 2)
    length = np.where(is_sound, length, 0)
    start: Floats = np.cumsum(length) - length
    if is_real and launches.start is not None:
        start = np.rint(launches.start * 1000) + min(launches.origin_ns - origin, _LONGEST_NS)
    is_sound &= np.abs(start) < _LONGEST_NS // 2
    streams = launches.columns.get(launches.stream_column or "")
    streams = np.full(len(launches), -1.0) if streams is None else np.nan_to_num(streams, nan=-1)
    # Of those that start together the longest comes first, so that a caller stands above its callee.
    ordered = np.flatnonzero(is_sound)[np.lexsort((-length[is_sound], start[is_sound], streams[is_sound]))]
    for rows in _runs(ordered, streams[ordered]):
        name = "launches" if streams[rows[0]] < 0 else f"stream {streams[rows[0]]:.0f}"
        begins = start[rows].astype(np.int64)
        ends = begins + length[rows].astype(np.int64)
        levels = _levels(begins, ends)
        by_level = np.argsort(levels, kind="stable")
        for level, at in enumerate(_runs(by_level, levels[by_level])):
            yield Lane(thread, launches, name, level, not is_real, rows[at], begins[at], ends[at])


def _runs(rows: NDArray[np.intp], keys: NDArray[np.generic]) -> list[NDArray[np.intp]]:
    return np.split(rows, np.flatnonzero(keys[1:] != keys[:-1]) + 1) if len(rows) else []


def _levels(begins: NDArray[np.int64], ends: NDArray[np.int64]) -> NDArray[np.intp]:
    """For each launch, the lowest lane that is free when it begins."""
    levels = np.zeros(len(begins), np.intp)
    if (begins[1:] >= ends[:-1]).all():
        return levels
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for row, (begin, end) in enumerate(zip(begins.tolist(), ends.tolist(), strict=True)):
        while busy and busy[0][0] <= begin:
            heapq.heappush(free, heapq.heappop(busy)[1])
        levels[row] = level = heapq.heappop(free) if free else len(busy)
        heapq.heappush(busy, (end, level))
    return levels
