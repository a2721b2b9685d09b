"""Puts a database into the model. docs/formats/nsight.md says where each value goes."""

from collections import Counter, defaultdict
from math import nan

import numpy as np
from numpy.typing import NDArray

from profrepair.core.meaning import Kind, MetricRole
from profrepair.formats.api.builder import Floats, ProfileBuilder, ThreadBuilder
from profrepair.formats.nsight import calls
from profrepair.formats.nsight.database.contents import Contents
from profrepair.formats.nsight.database.sums import Events, Key, Sums

_Place = tuple[int, bool, int]
"""A process, whether it is a device, and the device's number or the thread's id."""


def add_to_model(contents: Contents, builder: ProfileBuilder) -> None:
    builder.metadata.update(contents.schema.metadata)
    time = [builder.metric("time", MetricRole.WALL_TIME)]
    threads = _threads(contents, builder)
    timelines = _timelines([sums for sums in contents.sums if sums.single_events])
    for sums in contents.sums:
        symbols = {key: _symbol(sums, name, builder) for key, name in sums.names.items()}
        for key, (count, nanoseconds) in sums.by_key.items():
            values = [count, nan, nanoseconds / 1000, nanoseconds / 1000]
            threads[_place(sums, key)].tables.add_timers([symbols[key]], time, values)
        while sums.single_events:
            # Each piece is let go as soon as it is copied.
            events = sums.single_events.pop(0)
            _distribute(events, [_place(sums, key) for key in events.keys], symbols, timelines)
    for place, timeline in timelines.items():
        timeline.give_to(threads[place])


def _place(sums: Sums, key: Key) -> _Place:
    return key[0], sums.activity.is_on_device, key[1]


def _symbol(sums: Sums, name: str, builder: ProfileBuilder) -> int:
    kind, group = sums.activity.kind, sums.activity.group
    file, line = calls.place_of_construct(name) if group == calls.OPENACC else (None, None)
    # Ranges and constructs contain calls, and a graph contains kernels.
    return builder.symbol(name, kind, group=group, file=file, line=line, repeats=kind is Kind.REGION)


def _threads(contents: Contents, builder: ProfileBuilder) -> dict[_Place, ThreadBuilder]:
    """A process is a node. Its host threads are context 0, and its devices follow."""
    schema, threads = contents.schema, {}
    nodes: dict[int, int] = {}
    counts: Counter[tuple[int, bool]] = Counter()
    for place in sorted({_place(sums, key) for sums in contents.sums for key in sums.by_key}):
        process, is_device, number = place
        node, index = nodes.setdefault(process, len(nodes)), counts[process, is_device]
        counts[process, is_device] += 1
        thread = threads[place] = builder.thread(node, 1 + index, 0) if is_device else builder.thread(node, 0, index)
        thread.device = (schema.device_name(process, number) or "GPU") if is_device else None
        known = {"pid": schema.pid_of(process), "program": schema.programs.get(process)}
        known["device number" if is_device else "tid"] = number
        thread.metadata.update({name: str(value) for name, value in known.items() if value is not None})
    return threads


class _Timeline:
    """The single events of one thread. The sums have told their number, so each array is made once."""

    def __init__(self, size: int) -> None:
        self._size, self._filled = size, 0
        self._origin: int | None = None
        self._symbol = np.empty(size, np.int32)
        self._numbers: dict[str, Floats] = {}

    def add(self, events: Events, symbols: NDArray[np.int32], rows: NDArray[np.bool_] | slice) -> None:
        start = events.start[rows]
        if self._origin is None:
            self._origin = int(start[0])
        part = slice(self._filled, self._filled + len(start))
        self._symbol[part] = symbols[rows]
        times = {"start": (start - self._origin) / 1000, "duration": events.duration[rows] / 1000}
        for name, values in (times | {name: column[rows] for name, column in events.columns.items()}).items():
            if name not in self._numbers:
                self._numbers[name] = np.full(self._size, nan)
            self._numbers[name][part] = values
        self._filled = part.stop

    def give_to(self, thread: ThreadBuilder) -> None:
        from profrepair.model import Launches

        start, duration = self._numbers.pop("start"), self._numbers.pop("duration")
        earliest = float(start.min())
        start -= earliest
        thread.launches = Launches(
            symbol=self._symbol,
            start=start,
            duration=duration,
            origin_ns=(self._origin or 0) + round(earliest * 1000),
            columns=self._numbers,
            stream_column="stream" if "stream" in self._numbers else None,
        )


def _timelines(tables: list[Sums]) -> dict[_Place, _Timeline]:
    sizes: dict[_Place, int] = defaultdict(int)
    for sums in tables:
        for key, (count, _) in sums.by_key.items():
            sizes[_place(sums, key)] += int(count)
    return {place: _Timeline(size) for place, size in sizes.items()}


def _distribute(
    events: Events, places: list[_Place], symbols: dict[Key, int], timelines: dict[_Place, _Timeline]
) -> None:
    symbol_of_row = np.array([symbols[key] for key in events.keys], np.int32)[events.key_of_row]
    numbers = {place: number for number, place in enumerate(dict.fromkeys(places))}
    place_of_row = np.array([numbers[place] for place in places])[events.key_of_row]
    for place, number in numbers.items():
        timelines[place].add(events, symbol_of_row, place_of_row == number if len(numbers) > 1 else slice(None))
