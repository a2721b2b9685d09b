"""The columns of a profile, turned into rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from profrepair.model.profile import Profile, Thread


def plain_rows(profile: "Profile") -> Iterator[tuple[Any, ...]]:
    """The fields of each `Row`, in order, without the cost of making one."""
    for thread in profile.threads:
        yield from _timer_rows(profile, thread)
        yield from _event_rows(profile, thread)


def _timer_rows(profile: "Profile", thread: "Thread") -> Iterator[tuple[Any, ...]]:
    timers = thread.timers
    metrics = [metric.name for metric in profile.metrics]
    columns = map(_cells, (timers.calls, timers.subcalls, timers.exclusive, timers.inclusive))
    for index, calls, subcalls, exclusives, inclusives in zip(timers.symbol.tolist(), *columns, strict=True):
        symbol = profile.symbols[index]
        start = (thread.node, thread.context, thread.thread, symbol.kind, symbol.name)
        end = (subcalls, symbol.group, symbol.file, symbol.line, symbol.repeats, None, None, None)
        measured: list[tuple[Any, ...]] = [
            cells for cells in zip(metrics, exclusives, inclusives, strict=True) if cells[1:] != (None, None)
        ]
        for metric, exclusive, inclusive in measured or [(None, None, None)]:
            yield (*start, metric, calls, exclusive, inclusive, *end)


def _event_rows(profile: "Profile", thread: "Thread") -> Iterator[tuple[Any, ...]]:
    events = thread.events
    columns = map(_cells, (events.samples, events.minimum, events.maximum, events.mean))
    for index, samples, *statistics in zip(events.symbol.tolist(), *columns, strict=True):
        symbol = profile.symbols[index]
        start = (thread.node, thread.context, thread.thread, symbol.kind, symbol.name)
        yield (*start, None, samples, None, None, None, symbol.group, None, None, symbol.repeats, *statistics)


def _cells(column: NDArray[np.float64]) -> Any:
    cells = column.astype(object)
    cells[np.isnan(column)] = None
    return cells.tolist()
