"""Makes the model: for each thread a row for each routine, and one for each call path below a root.

All threads share one array, in the file's shape of a row for each call path and a column for each location. Where
all threads ran all call paths, each gets a view of its column, which saves a copy of the whole table.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from profrepair.core.errors import LimitError
from profrepair.core.limits import MIB
from profrepair.core.meaning import Kind, Meaning, Role
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.cubex import limits, meaning
from profrepair.formats.cubex.anchor import Anchor, Indexes, Metric
from profrepair.formats.cubex.rows import Batch

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
_Part = tuple[Indexes | slice, Floats]

_ARROW = " => "
_CALLS, _SUBCALLS = 0, 1
_ROUNDING = 1e-9
# With a row of 2**n bytes, all values of a thread would compete for one place in the processor's cache.
_CACHE_LINE_VALUES = 8
# So few that their values stay in that cache while they are picked apart.
_LOCATIONS_AT_ONCE = 16


class Loader:
    """The table's rows are the routines, then the call paths below a root, then the roots."""

    def __init__(self, anchor: Anchor, metrics: Sequence[Metric]) -> None:
        tree, locations = anchor.tree, len(anchor.locations)
        self._anchor = anchor
        self._calls = next(filter(meaning.counts_calls, metrics), None)
        others = sorted(
            (each for each in metrics if each is not self._calls), key=lambda each: not meaning.is_time(each)
        )
        self._columns = {metric: 2 + 2 * number for number, metric in enumerate(others)}
        """That of the exclusive values. The inclusive ones follow."""
        self._read: dict[Metric, list[Indexes]] = defaultdict(list)
        self._uncalled: Mask | None = None
        self._paths = [node for node, parent in enumerate(tree.parents) if parent >= 0]
        self._row_of_node = np.empty(len(tree), np.intp)
        self._row_of_node[self._paths + tree.roots] = np.arange(len(tree)) + len(anchor.regions)
        self._rows: list[int] = self._row_of_node.tolist()
        self._edges = [(self._rows[tree.parents[node]], self._rows[node]) for node in self._paths]
        self._outermost = list(self._outermost_calls())
        shape = (2 + 2 * len(others), len(anchor.regions) + len(tree))
        if shape[0] * shape[1] * locations > limits.LOADED_VALUES:
            raise LimitError(
                f"its {len(tree):,} call paths, {locations:,} locations and {len(metrics):,} metrics would take over "
                f"{8 * limits.LOADED_VALUES // MIB // 1024} GiB to load, which is the limit; `check` still reads it"
            )
        padding = _CACHE_LINE_VALUES * (locations % 64 == 0)
        self._table = np.zeros((*shape, locations + padding))[:, :, :locations]
        # A second thread works out the other columns of one metric while the next metric is read.
        self._helper = ThreadPoolExecutor(1, initializer=np.seterr, initargs=("ignore",))
        self._tasks = [self._helper.submit(self._prepare_derived_columns)]
        if self._calls is None:
            self._tasks.append(self._helper.submit(self._derive_calls))

    def feed(self, metric: Metric, nodes: Indexes, batch: Batch) -> None:
        scale = meaning.scale_of(metric)
        self._stored(metric)[self._row_of_node[nodes]] = batch.values if scale == 1 else batch.values * scale
        self._read[metric].append(nodes)

    def end_metric(self, metric: Metric, has_lost_rows: bool) -> None:
        """The calls must come first. After a loss, an absent row is unknown and not zero."""
        if has_lost_rows and metric in self._read:
            absent = np.setdiff1d(np.arange(len(self._rows)), np.concatenate(self._read[metric]))
            self._stored(metric)[self._row_of_node[absent]] = np.nan
        if metric is self._calls:
            self._tasks.append(self._helper.submit(self._derive_calls))
        elif metric in self._read:
            derive = self._derive_extreme if meaning.role_of(metric).is_extreme else self._derive
            self._tasks.append(self._helper.submit(derive, metric))

    def finish(self, builder: ProfileBuilder, kernels: Set[int]) -> None:
        """`kernels` holds regions."""
        # The other thread is still at work on the last metric.
        symbols = np.array([*self._routine_symbols(builder, kernels), *self._path_symbols(builder)], np.int32)
        self._helper.shutdown()
        for task in self._tasks:
            task.result()
        metrics = [metric for metric in self._columns if metric in self._read]
        table = self._table[:, : len(self._anchor.regions) + len(self._paths)]
        if len(metrics) < len(self._columns):
            table = table[[_CALLS, _SUBCALLS, *(self._columns[each] + side for each in metrics for side in (0, 1))]]
        names = _distinct_names(meaning.TIME if meaning.is_time(each) else each.name for each in metrics)
        indexes = [builder.metric(name, meaning.role_of(each)) for name, each in zip(names, metrics, strict=True)]
        is_visited = table[_CALLS] > 0
        for metric, inclusive in zip(metrics, table[3::2], strict=True):
            # A worker thread has time in the callers of its parallel region, and no call to them.
            if not is_visited.all() and (not meaning.role_of(metric).is_extreme or self._calls not in self._read):
                is_visited |= (inclusive > 0) | (inclusive < 0)
        self._add_threads(builder, _without_unvisited_rows(table, is_visited), symbols, indexes)

    def _prepare_derived_columns(self) -> None:
        """The first write to fresh memory costs as much as reading the file. It runs beside `feed`."""
        self._table[_SUBCALLS] = 0
        for metric, column in self._columns.items():
            is_extreme = meaning.role_of(metric).is_extreme
            self._table[column + (not metric.is_inclusive and not is_extreme)] = np.nan if is_extreme else 0

    def _stored(self, metric: Metric) -> Floats:
        """Where the values go as the file has them."""
        if metric is self._calls:
            column = _CALLS
        else:
            column = self._columns[metric] + (metric.is_inclusive or meaning.role_of(metric).is_extreme)
        stored: Floats = self._table[column]
        return stored

    def _derive_calls(self) -> None:
        calls, subcalls = self._table[_CALLS], self._table[_SUBCALLS]
        if self._calls not in self._read:
            calls[:] = subcalls[:] = np.nan
            return
        if self._calls and self._calls.is_inclusive:
            # Parents come first, so each child still has its inclusive value.
            _combine(np.subtract, calls, calls, self._edges)
        _combine(np.add, subcalls, calls, self._edges)
        for column in (calls, subcalls):
            _combine(np.add, column, column, self._all_calls())
        self._uncalled = uncalled if (uncalled := calls == 0).any() else None

    def _derive_extreme(self, metric: Metric) -> None:
        values = self._stored(metric)
        values[: len(self._anchor.regions)] = np.nan
        # Where there was no call, the file has a filler.
        if self._uncalled is not None:
            np.copyto(values, np.nan, where=self._uncalled)
        _combine(np.fmin if meaning.role_of(metric).is_minimum else np.fmax, values, values, self._all_calls())

    def _derive(self, metric: Metric) -> None:
        exclusive, inclusive = self._table[self._columns[metric] : self._columns[metric] + 2]
        routines, role = len(self._anchor.regions), meaning.role_of(metric)
        if metric.is_inclusive:
            exclusive[routines:] = inclusive[routines:]
            _combine(np.subtract, exclusive, inclusive, self._edges)
            for row in np.flatnonzero(exclusive.min(axis=1) < 0) if role.is_time else ():
                own = exclusive[row]
                own[(own < 0) & (own > -_ROUNDING * inclusive[row])] = 0
        else:
            inclusive[routines:] = exclusive[routines:]
            _combine(np.add, inclusive, inclusive, reversed(self._edges))
        _combine(np.add, exclusive, exclusive, self._all_calls())
        _combine(np.add, inclusive, inclusive, self._outermost)

    def _all_calls(self) -> Iterator[tuple[int, int]]:
        """The row of each node's routine, and the node's own."""
        return zip(self._anchor.tree.regions, self._rows, strict=True)

    def _outermost_calls(self) -> Iterator[tuple[int, int]]:
        """Without recursive calls, whose inclusive values are part of their callers' already."""
        tree, stack, running = self._anchor.tree, [-1], [0] * len(self._anchor.regions)
        for node, (parent, region) in enumerate(zip(tree.parents, tree.regions, strict=True)):
            while stack[-1] != parent:
                running[tree.regions[stack.pop()]] -= 1
            if not running[region]:
                yield region, self._rows[node]
            running[region] += 1
            stack.append(node)

    def _routine_symbols(self, builder: ProfileBuilder, kernels: Set[int]) -> Iterator[int]:
        tree = self._anchor.tree
        only_root = tree.regions[0] if len(tree.roots) == 1 else None
        for number, region in enumerate(self._anchor.regions):
            first, last = region.first_line, region.last_line
            yield builder.symbol(
                region.name,
                Kind.KERNEL if number in kernels else Kind.ROUTINE,
                group=region.paradigm,
                file=region.file or None,
                line=first or None,
                line_count=last - first + 1 if 0 < first <= last else None,
                meaning=Meaning() if number in kernels else meaning.meaning_of(region, number == only_root),
            )

    def _path_symbols(self, builder: ProfileBuilder) -> Iterator[int]:
        tree, regions = self._anchor.tree, self._anchor.regions
        names: list[str] = []
        paths: list[tuple[str, ...]] = []
        seen: Counter[str] = Counter()
        characters = 0
        for node, (parent, number) in enumerate(zip(tree.parents, tree.regions, strict=True)):
            routine = regions[number].name
            step = f"{routine} [{tree.parameters[node]}]" if node in tree.parameters else routine
            name, callers = (names[parent] + _ARROW + step, paths[parent]) if parent >= 0 else (step, ())
            names.append(_made_distinct(name, seen))
            paths.append((*callers, routine))
            if (characters := characters + len(name)) > limits.LOADED_NAME_CHARACTERS:
                size = limits.LOADED_NAME_CHARACTERS // MIB
                raise LimitError(f"the names of its call paths take over {size:,} MiB, which is the limit for loading")
            if parent >= 0:
                yield builder.symbol(
                    names[-1], Kind.CALLPATH, meaning=Meaning(Role.REPEAT, None, None, routine, callers)
                )

    def _add_threads(
        self, builder: ProfileBuilder, parts: Iterable[_Part], symbols: NDArray[np.int32], metrics: list[int]
    ) -> None:
        anchor = self._anchor
        for location, place, (rows, values) in zip(anchor.locations, meaning.places_of(anchor), parts, strict=True):
            thread, host = builder.thread(*place), anchor.groups[location.group].host
            thread.metadata = {"Location": location.name, **({"Hostname": host} if host else {})}
            thread.device = "GPU" if meaning.is_on_gpu(location) else None
            thread.tables.add_timers(symbols[rows], metrics, values)


def _combine(operation: np.ufunc, target: Floats, source: Floats, pairs: Iterable[tuple[int, int]]) -> None:
    """For each pair in turn, combine a row of `source` into one of `target`. `ufunc.at` is slow on wide rows."""
    for target_row, source_row in pairs:
        row = target[target_row]
        operation(row, source[source_row], row)


def _without_unvisited_rows(table: Floats, is_visited: Mask) -> Iterator[_Part]:
    """For each location in turn: the rows that it visited, and their values."""
    locations = table.shape[2]
    if is_visited.all():
        yield from ((slice(None), table[:, :, location].T) for location in range(locations))
        return
    # numpy copies without the interpreter lock, so a second thread halves the time.
    with ThreadPoolExecutor(2) as helpers:
        groups = (slice(first, first + _LOCATIONS_AT_ONCE) for first in range(0, locations, _LOCATIONS_AT_ONCE))
        for parts in helpers.map(lambda group: _visited_rows(table[:, :, group], is_visited[:, group]), groups):
            yield from parts


def _visited_rows(table: Floats, is_visited: Mask) -> list[_Part]:
    rows = list(map(np.flatnonzero, np.ascontiguousarray(is_visited.T)))
    cells = np.concatenate([own * len(rows) + location for location, own in enumerate(rows)])
    values = np.empty((len(table), len(cells)))
    for column, picked in zip(table, values, strict=True):
        # With any other mode than the default, numpy writes straight to `out`.
        np.ascontiguousarray(column).take(cells, out=picked, mode="clip")
    return list(zip(rows, np.split(values.T, np.cumsum(list(map(len, rows[:-1])), dtype=np.intp)), strict=True))


def _distinct_names(names: Iterable[str]) -> list[str]:
    seen: Counter[str] = Counter()
    return [_made_distinct(name, seen) for name in names]


def _made_distinct(name: str, seen: Counter[str]) -> str:
    """Two routines of one name can have the same caller. The builder would add their rows up, minima included."""
    distinct = name
    while distinct in seen:
        seen[name] += 1
        distinct = f"{name} #{seen[name]}"
    seen[distinct] = 1
    return distinct
