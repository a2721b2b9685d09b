"""The rules about the values, which see each batch of rows once and keep little of it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from profrepair.core.meaning import MetricRole
from profrepair.core.repairs import unsafe
from profrepair.core.text import duration, plural, shorten
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import DOUBTFUL_VALUE, IMPOSSIBLE_VALUE
from profrepair.formats.api.format import KernelTime
from profrepair.formats.cubex import meaning, rules
from profrepair.formats.cubex.anchor import Anchor, Indexes, Metric
from profrepair.formats.cubex.metric_checks import title, title_in_a_mark
from profrepair.formats.cubex.rows import Batch, Rows

Floats = NDArray[np.float64]

_MOST_CELLS_COMPARED = 1 << 20
"""In a larger profile, the sums over all locations are compared."""
_SLACK_SECONDS, _SLACK_SHARE = 1e-6, 1e-6


class ImpossibleValues:
    """Finds those of one metric."""

    def __init__(self, anchor: Anchor, rows: Rows, repairing: bool) -> None:
        metric = rows.metric
        self._anchor, self._rows, self._repairing = anchor, rows, repairing
        self._is_count = metric.value_type in ("UINT64", "UNSIGNED INTEGER")
        self._may_be_negative = not self._is_count and not (anchor.is_from_score_p and meaning.is_time(metric))
        # The minimum of no calls may be infinite.
        self._may_be_infinite = meaning.role_of(metric).is_extreme
        self._count, self._first = 0, ""
        self._zeroed: list[Batch] = []

    def feed(self, nodes: Indexes, batch: Batch) -> None:
        values = batch.values
        if not self._is_impossible(np.array([values.min(), 0 if self._may_be_infinite else values.max()])).any():
            return
        wrong = self._is_impossible(values)
        self._count += int(wrong.sum())
        if not self._first:
            row, location = np.argwhere(wrong)[0].tolist()
            value = f"2^64 - {-int(values[row, location]):,}" if self._is_count else f"{values[row, location]:g}"
            self._first = f"{value} in {_place(self._anchor, int(nodes[row]), location)}"
        if self._repairing:
            changed = wrong.any(axis=1)
            zeroed = Batch(batch.positions[changed], batch.cells[changed])
            zeroed.values[wrong[changed]] = 0
            self._zeroed.append(zeroed)

    def flag(self, findings: Collector) -> None:
        if not self._count:
            return
        metric = self._rows.metric
        what = "negative, and stored as huge counts" if self._is_count else "negative or not finite"
        edits = self._rows.overwriting(self._zeroed) if self._repairing else []
        estimate = f"{plural(self._count, 'impossible value')} of {title_in_a_mark(metric)} set to 0"
        is_counter = self._is_count and not (meaning.counts_calls(metric) or meaning.is_time(metric))
        findings.flag(
            rules.WRAPPED_COUNTER if is_counter else IMPOSSIBLE_VALUE,
            f"{title(metric)} has values that are {what}, such as {self._first}",
            count=self._count,
            repair=unsafe("set impossible values to 0", *edits, estimated=estimate),
            effect=rules.WRAPPED_COUNTER.effect,
            remedy=rules.WRAPPED_COUNTER.remedy,
        )

    def _is_impossible(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        wrong: NDArray[np.bool_] = np.isnan(values) if self._may_be_infinite else ~np.isfinite(values)
        return wrong if self._may_be_negative else wrong | (values < 0)


class Relations:
    """What holds between the times and calls of any Score-P run. Values have no checksum, so only this shows a hole."""

    def __init__(self, anchor: Anchor) -> None:
        self._anchor = anchor
        self._is_by_location = len(anchor.tree) * len(anchor.locations) <= _MOST_CELLS_COMPARED
        self._tables: dict[str, Floats] = {}
        # The time of OpenMP tasks is counted twice, so their profiles break the relations.
        has_tasks = any(region.name == "TASKS" or "task" in region.role for region in anchor.regions)
        self._applies = anchor.is_from_score_p and not has_tasks and anchor.attributes.get("CLUSTERING") != "ON"

    def feed(self, metric: Metric, nodes: Indexes, batch: Batch) -> None:
        wanted = ("time", "max_time", "min_time", "visits") if self._is_by_location else ("time", "max_time")
        if not self._applies or metric.name not in wanted or metric.is_inclusive != (metric.name == "time"):
            return
        values = batch.values if self._is_by_location else batch.values.sum(axis=1, keepdims=True)
        if metric.name not in self._tables:
            self._tables[metric.name] = np.zeros((len(self._anchor.tree), values.shape[1]))
        self._tables[metric.name][nodes] = values

    def flag(self, findings: Collector) -> None:
        for what, excess, scale in self._excesses():
            if (broken := excess > _SLACK_SECONDS + _SLACK_SHARE * scale).any():
                node, location = divmod(int(np.where(broken, excess, 0).argmax()), excess.shape[1])
                place = _place(self._anchor, node, location if self._is_by_location else None)
                findings.flag(
                    DOUBTFUL_VALUE,
                    f"in {place}, {what.format(duration(excess[node, location] * 1e6))}",
                    count=int(broken.sum()),
                    remedy="Distrust these call paths. A block of the file may have been filled with zeros.",
                )

    def _excesses(self) -> Iterator[tuple[str, Floats, Floats]]:
        time, longest, shortest, visits = map(self._tables.get, ("time", "max_time", "min_time", "visits"))
        if time is not None:
            parents, inner = np.array(self._anchor.tree.parents, np.intp), np.zeros_like(time)
            np.add.at(inner, parents[parents >= 0], time[parents >= 0])
            yield "the callees take {} longer than their caller", inner - time, time
        if time is not None and longest is not None:
            yield "the longest call takes {} longer than all calls together", longest - time, time
        if longest is not None and shortest is not None and visits is not None:
            excess = np.where(visits > 0, shortest - longest, 0)
            yield "the shortest call takes {} longer than the longest", excess, longest
            # A worker thread has time in the callers of its parallel region, and no call to them.
            is_caller = np.isin(np.arange(len(longest)), self._anchor.tree.parents)[:, np.newaxis]
            yield "a call took {}, but none is counted", np.where((visits > 0) | is_caller, 0, longest), longest


class Kernels:
    """The launches and times of what ran on the GPU's streams."""

    def __init__(self, anchor: Anchor) -> None:
        self._anchor = anchor
        self._streams = np.flatnonzero(list(map(meaning.is_on_gpu, anchor.locations)))
        self._sums: dict[int, Floats] = defaultdict(lambda: np.zeros((2, len(self._streams))))

    @property
    def regions(self) -> set[int]:
        return set(self._sums)

    def feed(self, metric: Metric, nodes: Indexes, batch: Batch) -> None:
        is_time = meaning.role_of(metric) is MetricRole.WALL_TIME
        if not len(self._streams) or not (is_time or meaning.counts_calls(metric)):
            return
        values = batch.values[:, self._streams] * meaning.scale_of(metric)
        for row in np.flatnonzero(values.any(axis=1)).tolist():
            region = self._anchor.tree.regions[nodes[row]]
            if meaning.may_be_a_kernel(self._anchor.regions[region]):
                self._sums[region][int(is_time)] += values[row]

    def times(self) -> Iterator[KernelTime]:
        """Of each kernel, the streams on which a launch is quickest and slowest."""
        for region, (launches, times) in self._sums.items():
            ran = np.flatnonzero((launches >= 1) & np.isfinite(launches) & np.isfinite(times) & (times > 0))
            order = ran[np.argsort(times[ran] / launches[ran])].tolist()
            for stream in dict.fromkeys(order[:1] + order[-1:]):
                yield KernelTime(self._anchor.regions[region].name, int(launches[stream]), float(times[stream]))


def _place(anchor: Anchor, node: int, location: int | None) -> str:
    name = shorten(anchor.regions[anchor.tree.regions[node]].name, 80)
    if location is None or len(anchor.locations) == 1:
        return name
    rank, _, thread = meaning.places_of(anchor)[location]
    return f"{name} on rank {rank}, thread {thread}"
