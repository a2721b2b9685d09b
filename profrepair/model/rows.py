"""The columns of a profile, turned into rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from profrepair.core.errors import ProfrepairError
from profrepair.model.parts import Measurements, Row, Thread

if TYPE_CHECKING:
    import pandas


def plain_rows(profile: Measurements) -> Iterator[tuple[Any, ...]]:
    """The fields of each `Row`, in order, without the cost of making one."""
    for thread in profile.threads:
        yield from _timer_rows(profile, thread)
        yield from _event_rows(profile, thread)


def _timer_rows(profile: Measurements, thread: Thread) -> Iterator[tuple[Any, ...]]:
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


def _event_rows(profile: Measurements, thread: Thread) -> Iterator[tuple[Any, ...]]:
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


_NUMBERS = ("calls", "exclusive", "inclusive", "subcalls", "minimum", "maximum", "mean")
_FURTHER_COLUMNS = ("run", "unit", "role", "device", "short_name", "metric_role")


def data_frame(profile: Measurements) -> "pandas.DataFrame":
    """The rows of `plain_rows`, made column by column."""
    try:
        import pandas
    except ImportError:
        raise ProfrepairError("a data frame needs pandas: run `pip install pandas`") from None

    parts = [part for index, thread in enumerate(profile.threads) for part in _column_parts(profile, thread, index)]

    def joined(name: str, missing: float, dtype: type) -> NDArray[Any]:
        pieces = [np.broadcast_to(part.get(name, missing), len(part["symbol"])) for part in parts]
        return np.concatenate([np.empty(0, dtype), *pieces], dtype=dtype)

    threads, symbols = joined("thread", 0, np.int32), joined("symbol", 0, np.int32)
    columns: dict[str, Any] = {name: joined(name, np.nan, np.float64) for name in _NUMBERS}
    for name in ("node", "context", "thread"):
        columns[name] = np.array([getattr(thread, name) for thread in profile.threads], np.int64)[threads]
    columns["device"] = np.array([thread.device for thread in profile.threads], object)[threads]
    for name, dtype in {"name": object, "group": object, "file": object, "repeats": bool, "short_name": object}.items():
        columns[name] = np.array([getattr(symbol, name) for symbol in profile.symbols], dtype)[symbols]
    for name in ("kind", "role"):
        columns[name] = np.array([getattr(symbol, name).value for symbol in profile.symbols], object)[symbols]
    columns["line"] = pandas.array([symbol.line for symbol in profile.symbols], "Int64").take(symbols)
    metrics = joined("metric", -1, np.int32)
    for name, field in {"metric": "name", "unit": "unit", "metric_role": "role"}.items():
        columns[name] = np.array([*(str(getattr(each, field)) for each in profile.metrics), None], object)[metrics]
    columns["run"] = np.array([profile.path], object).repeat(len(symbols))
    return pandas.DataFrame({name: columns[name] for name in (*Row.model_fields, *_FURTHER_COLUMNS)}, copy=False)


def _column_parts(profile: Measurements, thread: Thread, index: int) -> Iterator[dict[str, Any]]:
    if timers := thread.timers:
        # A last column of no metric, for the names that have a value for none.
        nothing = np.full((len(timers), 1), np.nan)
        exclusive, inclusive = np.hstack([timers.exclusive, nothing]), np.hstack([timers.inclusive, nothing])
        measured = ~(np.isnan(exclusive) & np.isnan(inclusive))
        measured[:, len(profile.metrics)] = ~measured.any(axis=1)
        rows, metrics = np.nonzero(measured)
        values = {"exclusive": exclusive[measured], "inclusive": inclusive[measured], "metric": metrics}
        counts = {"calls": timers.calls[rows], "subcalls": timers.subcalls[rows]}
        yield {"thread": index, "symbol": timers.symbol[rows], **counts, **values}
    if events := thread.events:
        statistics = {"minimum": events.minimum, "maximum": events.maximum, "mean": events.mean}
        yield {"thread": index, "symbol": events.symbol, "calls": events.samples, **statistics}
