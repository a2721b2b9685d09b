"""The slices of a trace, with their times in whole nanoseconds and the meaning of each."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.trace.events import LONGEST_US, Events, Floats, Id, Integers, Label, Phase
from profrepair.formats.trace.meaning import Work, sense_of
from profrepair.formats.trace.pairing import NO_NAME, NO_PARTNER, Edges, pair_up

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]


def nanoseconds(microseconds: Floats) -> Integers:
    """Slices that merely touch would seem to cross if the fraction were not rounded on its own."""
    whole = np.floor(microseconds)
    return np.asarray(whole.astype(np.int64) * 1000 + np.rint((microseconds - whole) * 1000).astype(np.int64))


class Slices:
    """The columns have a row for each event that `Events` kept. A pair of B and E events is a slice in the B's row."""

    def __init__(self, events: Events) -> None:
        self.events, self.labels = events, events.labels
        self.label, start, duration, self.correlation, self.size, self.tid_span = events.columns()
        self.phase = events.phases[self.label]
        self.has_start: Mask = np.abs(start) < LONGEST_US
        has_duration = (duration >= 0) & (duration < LONGEST_US)
        self.is_open: Mask = (self.phase == Phase.SLICE) & self.has_start & (np.isnan(duration) | (duration == -1))
        """It began and did not end, which some writers show by a duration of -1, or by none."""
        self.is_slice: Mask = (self.phase == Phase.SLICE) & self.has_start & has_duration
        start[~self.has_start], duration[~has_duration] = 0, 0
        self.start = _in_place(start)
        self.duration = _in_place(duration)
        self.misordered: dict[int, int] = {}
        """The rows of the B and E events that belong together, and that a viewer pairs otherwise."""
        self.unmatched = self._pair_up()
        """How many B and E events have no partner."""
        self.threads = [events.spare_tracks.get((each.pid, each.tid), each.tid) for each in self.labels]
        """For each label, its thread, or the one that its spare track stands for."""
        self.senses = [sense_of(label, tid, events) for label, tid in zip(self.labels, self.threads, strict=True)]

    def where(self, test: Callable[[Label], object]) -> Mask:
        """The whole slices whose labels pass a test."""
        return np.array([bool(test(label)) for label in self.labels], np.bool_)[self.label] & self.is_slice

    @cached_property
    def work(self) -> NDArray[np.uint8]:
        by_label = np.array([sense.work for sense in self.senses], np.uint8)
        return np.where(self.is_slice, by_label[self.label], np.uint8(Work.NOTHING))

    @cached_property
    def is_device_work(self) -> Mask:
        on_device = np.array([sense.is_on_device and sense.work is not Work.REGION for sense in self.senses], np.bool_)
        return on_device[self.label] & self.is_slice

    @cached_property
    def period(self) -> tuple[int, int] | None:
        """From the first start to the last end. A start of 0 is no time in a trace whose others are far from it."""
        is_timed = (self.work != Work.NOTHING) & ~self.lost_start
        if not is_timed.any():
            return None
        start = self.start[is_timed]
        return int(start.min()), int((start + self.duration[is_timed]).max())

    @cached_property
    def lost_start(self) -> Mask:
        """Kineto writes 0 for a time that is missing or negative."""
        at_zero: Mask = self.is_slice & (self.start == 0)
        if at_zero.any() and (later := self.start[self.has_start & (self.start > 0)]).size:
            first = int(later.min())
            if first > max(10**9, 100 * (int(later.max()) - first)):
                return at_zero
        return np.zeros(len(at_zero), np.bool_)

    def by_track(self, chosen: Mask, track_of: Callable[[int], tuple[Id, Id]]) -> Iterator[tuple[tuple[Id, Id], Rows]]:
        """The chosen rows of each track, the earliest first, and of those that start together the longest."""
        numbers: dict[tuple[Id, Id], int] = {}
        by_label = [numbers.setdefault(track_of(index), len(numbers)) for index in range(len(self.labels))]
        rows = np.flatnonzero(chosen)
        track = np.array(by_label, np.uint16 if len(numbers) < 2**16 else np.int32)[self.label[rows]]
        rows = rows[np.argsort(track, kind="stable")]
        ends = np.cumsum(np.bincount(track, minlength=len(numbers))).tolist()
        for key, first, end in zip(numbers, [0, *ends], ends, strict=False):
            if len(own := rows[first:end]):
                yield key, self._in_order(own)

    def _in_order(self, rows: Rows) -> Rows:
        rows = rows[np.argsort(self.start[rows], kind="stable")]
        start = self.start[rows]
        if (start[1:] == start[:-1]).any():
            rows = rows[np.lexsort((-self.duration[rows], start))]
        return rows

    def _pair_up(self) -> int:
        is_edge = ((self.phase == Phase.BEGIN) | (self.phase == Phase.END)) & self.has_start
        if not (unmatched := int(np.count_nonzero(is_edge))):
            return 0
        numbers = {"": NO_NAME}
        names = np.array([numbers.setdefault(label.name, len(numbers)) for label in self.labels], np.int64)
        for _, rows in self.by_track(is_edge, lambda index: (self.labels[index].pid, self.labels[index].tid)):
            rows.sort()
            edges = Edges(self.start[rows], self.phase[rows] == Phase.BEGIN, names[self.label[rows]])
            partners, in_a_viewer = pair_up(edges)
            paired = np.flatnonzero(partners != NO_PARTNER)
            begins, ends, is_misread = rows[paired], rows[partners[paired]], (partners != in_a_viewer)[paired]
            self.duration[begins] = self.start[ends] - self.start[begins]
            self.is_slice[begins] = True
            self.misordered.update(zip(begins[is_misread].tolist(), ends[is_misread].tolist(), strict=True))
            unmatched -= 2 * len(begins)
        return unmatched


def _in_place(microseconds: Floats) -> Integers:
    """`nanoseconds`, in the memory of its argument."""
    result = microseconds.view(np.int64)
    for first in range(0, len(result), 1 << 16):
        result[first : first + (1 << 16)] = nanoseconds(microseconds[first : first + (1 << 16)])
    return result
