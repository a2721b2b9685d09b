"""Gathers what readers find into a `Profile`. The model is imported late, because `check` needs none."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from profrepair.core.findings import Finding
from profrepair.core.meaning import Kind, Meaning, MetricRole, Role
from profrepair.core.pickling import PickledByFields
from profrepair.names.libraries import library_call, only_waits

if TYPE_CHECKING:
    from profrepair import model
    from profrepair.model.columns import Record
    from profrepair.model.companions import Companion

Floats = NDArray[np.float64]
Place = tuple[int, int, int]
"""A thread's node, context and thread."""
_FEW_ROWS = 100
"""Up to here, Python is done before numpy has started."""


class _Batch(NamedTuple):
    symbols: NDArray[np.int32]
    values: Floats

    def __reduce__(self) -> tuple[object, ...]:
        """A worker sends thousands of small batches, and pickle takes long over each array."""
        return _batch_of_bytes, (self.symbols.tobytes(), bytearray(self.values.tobytes()), self.values.shape[1])


def _batch_of_bytes(symbols: bytes, values: bytearray, width: int) -> _Batch:
    rows = np.ndarray((len(symbols) // 4, width), np.float64, values)
    return _Batch(np.frombuffer(symbols, np.int32).copy(), rows)


class Tables:
    """The timers and events of a thread, a snapshot or a statistic, as they arrive."""

    def __init__(self) -> None:
        self._timers: dict[tuple[int, ...], list[_Batch]] = {}
        self._events: dict[Hashable, list[_Batch]] = {}

    def add_timers(self, symbols: ArrayLike, metrics: Sequence[int], values: ArrayLike) -> None:
        """Each row of `values` is calls, subcalls, then exclusive and inclusive for each of `metrics`.

        Rows of one name and the same metrics are added up. Rows of other metrics measure the same calls,
        so their counts are not added again. NaN stands for a value that the file does not give.
        """
        self._timers.setdefault(tuple(metrics), []).append(_batch(symbols, values, 2 + 2 * len(metrics)))

    def add_events(self, symbols: ArrayLike, values: ArrayLike, copy: Hashable = None) -> None:
        """Each row is samples, maximum, minimum, mean and sum of squares.

        Rows of one name are combined, unless they are from another `copy` of the same table.
        """
        self._events.setdefault(copy, []).append(_batch(symbols, values, 5))

    def renumber(self, symbols: NDArray[np.int32], metrics: Sequence[int]) -> None:
        """Each argument gives the new index for each old one."""

        def moved(batches: list[_Batch]) -> list[_Batch]:
            return [_Batch(symbols.take(batch.symbols), batch.values) for batch in batches]

        self._timers = {tuple(metrics[at] for at in old): moved(batches) for old, batches in self._timers.items()}
        self._events = {copy: moved(batches) for copy, batches in self._events.items()}

    def timer_symbols(self) -> set[int]:
        """The symbols that have a row. This does not import the model."""
        return {symbol for batches in self._timers.values() for batch in batches for symbol in batch.symbols.tolist()}

    def timers(self, metric_count: int) -> "model.Timers":
        from profrepair.model import Timers

        parts = {metrics: _summed(batches) for metrics, batches in self._timers.items()}
        symbols, values = _side_by_side(parts, metric_count)
        return _unvalidated(
            Timers,
            symbol=symbols,
            calls=values[:, 0],
            subcalls=values[:, 1],
            exclusive=values[:, 2::2],
            inclusive=values[:, 3::2],
        )

    def events(self) -> "model.Events":
        from profrepair.model import Events

        if not self._events:
            return _no_events()
        parts = [_combined(batches) for batches in self._events.values()]
        symbols, values = parts[0] if len(parts) == 1 else _first_of_each_name(parts)
        samples, maximum, minimum, mean, squares = values.T
        return _unvalidated(
            Events,
            symbol=symbols,
            samples=samples,
            maximum=maximum,
            minimum=minimum,
            mean=mean,
            sum_of_squares=squares,
        )


@dataclass(slots=True)
class ThreadBuilder(PickledByFields):
    """Collects one `model.Thread`, which describes these fields."""

    tables: Tables = field(default_factory=Tables)
    device: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    launches: "model.Launches | None" = None
    states: list[tuple[str, int | None, Tables]] = field(default_factory=list)
    """The name, timestamp and values of each snapshot."""
    raw_fields: list[tuple[int | None, str, str]] = field(default_factory=list)
    """A symbol, a name and a value each."""
    lost_rows: bool = False

    def renumber(self, symbols: NDArray[np.int32], metrics: Sequence[int]) -> None:
        for tables in (self.tables, *(tables for _, _, tables in self.states if tables is not self.tables)):
            tables.renumber(symbols, metrics)
        if self.launches is not None:
            self.launches = self.launches.model_copy(update={"symbol": symbols[self.launches.symbol]})
        self.raw_fields = [(at if at is None else int(symbols[at]), name, value) for at, name, value in self.raw_fields]


class _SymbolFields(NamedTuple):
    name: str
    kind: Kind
    group: str
    file: str | None
    line: int | None
    line_count: int | None
    parent: int | None
    meaning: Meaning


_SYMBOL_FIELDS = (*_SymbolFields._fields[:-1], *Meaning._fields)
_Cache = TypeVar("_Cache")
_Record = TypeVar("_Record", bound="Record")


class ProfileBuilder:
    """Collects the model of one run. The readers of all its files share it."""

    def __init__(self) -> None:
        self.metadata: dict[str, str] = {}
        self.statistics: dict[str, Tables] = {}
        self.companion: Companion | None = None
        self.call_path_limit: tuple[str, int] | None = None
        """The setting that limits the depth of call paths, and its value."""
        self.threads: dict[Place, ThreadBuilder] = {}
        self._metrics: dict[str, MetricRole] = {}
        self._symbols: list[_SymbolFields] = []
        self._symbol_indexes: dict[tuple[object, ...], int] = {}
        self._caches: dict[type, object] = {}

    def cache(self, kind: type[_Cache]) -> _Cache:
        """This run's one object of a class, in which a reader keeps what it needs from file to file."""
        if kind not in self._caches:
            self._caches[kind] = kind()
        return cast(_Cache, self._caches[kind])

    def metric(self, name: str, role: MetricRole) -> int:
        """The index of this metric, which is added if it is new. Times must be given in microseconds."""
        self._metrics.setdefault(name, role)
        return list(self._metrics).index(name)

    def symbol(
        self,
        name: str,
        kind: Kind,
        *,
        group: str = "",
        file: str | None = None,
        line: int | None = None,
        line_count: int | None = None,
        parent: int | None = None,
        repeats: bool = False,
        meaning: Meaning | None = None,
    ) -> int:
        """The index of this name at this place, which is added if it is new.

        Without a `meaning` the row is work, or a repeat if it `repeats`. Calls of MPI and of GPU runtimes, and calls
        that only wait, are known by their names. One name can have several roles, each with a symbol of its own.
        """
        index = self._symbol_indexes.setdefault(
            (name, kind, file, line, parent, meaning and meaning.role), len(self._symbols)
        )
        if index == len(self._symbols):
            meaning = meaning or Meaning(Role.REPEAT if repeats else Role.WORK)
            self._symbols.append(_SymbolFields(name, kind, group, file, line, line_count, parent, meaning))
        return index

    def thread(self, node: int, context: int, thread: int) -> ThreadBuilder:
        place = int(node), int(context), int(thread)
        return self.threads.get(place) or self.threads.setdefault(place, ThreadBuilder())

    def __getstate__(self) -> dict[str, object]:
        """A worker sends its builder back when it is done, and the caches are of no use there."""
        return {**vars(self), "_caches": {}}

    def merge(self, other: "ProfileBuilder") -> None:
        """Add what another process has read of the same run. It must have no thread that is here already."""
        indexes: list[int] = []
        for (*_, role), fields in zip(other._symbol_indexes, other._symbols, strict=True):
            parent = None if fields.parent is None else indexes[fields.parent]
            key = (fields.name, fields.kind, fields.file, fields.line, parent, role)
            indexes.append(self._symbol_indexes.setdefault(key, len(self._symbols)))
            if indexes[-1] == len(self._symbols):
                self._symbols.append(fields._replace(parent=parent))
        symbols, metrics = np.array(indexes, np.int32), [self.metric(*metric) for metric in other._metrics.items()]
        if indexes != list(range(len(indexes))) or metrics != list(range(len(metrics))):
            for thread in other.threads.values():
                thread.renumber(symbols, metrics)
            for tables in other.statistics.values():
                tables.renumber(symbols, metrics)
        self.threads.update(other.threads)
        self.statistics.update(other.statistics)
        self.metadata.update(other.metadata)
        self.call_path_limit = self.call_path_limit or other.call_path_limit

    def build(
        self, path: str, format: str, layout: str | None = None, findings: Sequence[Finding] = ()
    ) -> "model.Profile":
        from profrepair import model

        width, limit = len(self._metrics), self.call_path_limit
        return model.Profile(
            path=path,
            format=format,
            layout=layout,
            metadata=self.metadata,
            metrics=[
                model.Metric(name=name, unit="us" if role.is_time else "count", role=role)
                for name, role in self._metrics.items()
            ],
            symbols=list(map(model.Symbol.model_validate, map(_symbol_fields, self._symbols))),
            # Each thread's batches are let go as soon as its columns exist.
            threads=[_built(place, self.threads.pop(place), width) for place in sorted(self.threads)],
            statistics=[
                model.Statistic(name=name, timers=tables.timers(width), events=tables.events())
                for name, tables in self.statistics.items()
            ],
            findings=list(findings),
            companion=self.companion,
            call_path_limit=limit and model.CallPathLimit(setting=limit[0], depth=limit[1]),
        )


@cache
def _no_events() -> "model.Events":
    """Most threads have none, and a run has thousands of threads."""
    from profrepair.model import Events

    none = np.empty(0)
    return Events(
        symbol=none.astype(np.int32), samples=none, maximum=none, minimum=none, mean=none, sum_of_squares=none
    )


def _unvalidated(kind: type[_Record], **fields: Any) -> _Record:
    """For what a run has thousands of. The batches have given the columns their types and lengths already.

    It makes the record as pickle does, which is several times as fast as `model_construct`. Give all fields, in order.
    """
    record = kind.__new__(kind)
    record.__setstate__({**_state_without_values(kind), "__dict__": fields})
    return record


@cache
def _state_without_values(kind: "type[Record]") -> dict[str, object]:
    """Records are frozen, so they can share the set of their fields' names, which is larger than a small table."""
    return kind.model_construct(set(kind.model_fields)).__getstate__()


def _symbol_fields(symbol: _SymbolFields) -> dict[str, object]:
    meaning = symbol.meaning
    if meaning.category is None and symbol.kind is Kind.ROUTINE and not meaning.role.repeats:
        meaning = meaning._replace(category=library_call(symbol.name))
    if meaning.role is Role.WORK and symbol.kind is Kind.ROUTINE and only_waits(symbol.name):
        meaning = meaning._replace(role=Role.WAITING)
    return dict(zip(_SYMBOL_FIELDS, symbol[:-1] + meaning, strict=True))


def _built(place: Place, thread: ThreadBuilder, width: int) -> "model.Thread":
    from profrepair import model

    return _unvalidated(
        model.Thread,
        node=place[0],
        context=place[1],
        thread=place[2],
        device=thread.device,
        metadata=thread.metadata,
        timers=thread.tables.timers(width),
        events=thread.tables.events(),
        launches=thread.launches,
        states=[
            model.State(name=name, timestamp=timestamp, timers=tables.timers(width), events=tables.events())
            for name, timestamp, tables in thread.states
        ],
        raw_fields=[model.RawField(symbol=symbol, name=name, value=value) for symbol, name, value in thread.raw_fields],
        lost_rows=thread.lost_rows,
    )


def _batch(symbols: ArrayLike, values: ArrayLike, width: int) -> _Batch:
    indexes = np.asarray(symbols, np.int32)
    return _Batch(indexes, np.asarray(values, np.float64).reshape(len(indexes), width))


def _joined(batches: list[_Batch]) -> _Batch:
    if len(batches) == 1:
        return batches[0]
    return _Batch(np.concatenate([b.symbols for b in batches]), np.concatenate([b.values for b in batches]))


def _has_repeats(symbols: NDArray[np.int32]) -> bool:
    if len(symbols) < _FEW_ROWS:
        return len(set(symbols.tolist())) < len(symbols)
    if (symbols[1:] > symbols[:-1]).all():
        return False
    ordered = np.sort(symbols)
    return bool((ordered[1:] == ordered[:-1]).any())


def _distinct(symbols: NDArray[np.int32]) -> tuple[NDArray[np.int32], NDArray[np.intp]]:
    """The symbols without repeats, in the file's order, and the place of each row among them."""
    if not _has_repeats(symbols):
        return symbols, np.arange(len(symbols))
    _, first_rows, places = np.unique(symbols, return_index=True, return_inverse=True)
    return symbols[np.sort(first_rows)], np.argsort(np.argsort(first_rows))[places]


def _union(parts: list[_Batch]) -> tuple[NDArray[np.int32], list[NDArray[np.intp] | slice]]:
    """The symbols of all parts, and the rows of each part among them."""
    if len(parts) <= 1:
        return (parts[0].symbols, [slice(None)]) if parts else (np.empty(0, np.int32), [])
    symbols, places = _distinct(np.concatenate([part.symbols for part in parts]))
    return symbols, list(np.split(places, np.cumsum([len(part.symbols) for part in parts[:-1]])))


def _first_of_each_name(parts: list[_Batch]) -> _Batch:
    symbols, places = _union(parts)
    values = np.empty((len(symbols), 5))
    for part, rows in reversed(list(zip(parts, places, strict=True))):
        values[rows] = part.values
    return _Batch(symbols, values)


def _side_by_side(parts: dict[tuple[int, ...], _Batch], metric_count: int) -> _Batch:
    """One table with the columns of every metric, from parts that each have some."""
    if list(parts) == [every_metric := tuple(range(metric_count))]:
        return parts[every_metric]
    symbols, places = _union(list(parts.values()))
    values = np.full((len(symbols), 2 + 2 * metric_count), np.nan)
    # Backwards, so that the counts of the first metric are the ones that stay.
    for (metrics, part), rows in reversed(list(zip(parts.items(), places, strict=True))):
        values[rows, :2] = np.where(np.isnan(part.values[:, :2]), values[rows, :2], part.values[:, :2])
        for position, metric in enumerate(metrics):
            values[rows, 2 + 2 * metric : 4 + 2 * metric] = part.values[:, 2 + 2 * position : 4 + 2 * position]
    return _Batch(symbols, values)


def _summed(batches: list[_Batch]) -> _Batch:
    rows = _joined(batches)
    if not _has_repeats(rows.symbols):
        return rows
    symbols, places = _distinct(rows.symbols)
    given = ~np.isnan(rows.values)
    sums, counts = np.zeros((2, len(symbols), rows.values.shape[1]))
    with np.errstate(all="ignore"):
        np.add.at(sums, places, np.where(given, rows.values, 0))
    np.add.at(counts, places, given)
    return _Batch(symbols, np.where(counts > 0, sums, np.nan))


def _combined(batches: list[_Batch]) -> _Batch:
    rows = _joined(batches)
    if not _has_repeats(rows.symbols):
        return rows
    symbols, places = _distinct(rows.symbols)
    values = np.empty((len(symbols), 5))
    values[places] = rows.values
    for place in np.flatnonzero(np.bincount(places) > 1):
        alike = rows.values[(places == place) & (rows.values[:, 0] != 0)]
        if len(alike):
            samples, maximum, minimum, mean, squares = alike.T
            with np.errstate(all="ignore"):
                weighted = samples @ mean / samples.sum()
                values[place] = samples.sum(), maximum.max(), minimum.min(), weighted, squares.sum()
    return _Batch(symbols, values)
