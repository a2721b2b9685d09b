"""Gaps in a run's numbering. No file records how many ranks there were, so missing highest ranks cannot be seen."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from functools import partial
from itertools import groupby
from operator import attrgetter

from profrepair.core.findings import Severity
from profrepair.core.repairs import Repair
from profrepair.core.text import listed
from profrepair.formats.api.collector import Collector
from profrepair.formats.tau import rules
from profrepair.formats.tau.facts import Place

Fill = Callable[[list[Place], bool], Repair | None]
"""Gives the repair that stands in for these threads. It is told whether they are known to be lost."""

_MOST_FILLED = 100_000
_SPARSE = 100


def check_numbering(places: Set[Place], findings: Collector, fill: Fill | None = None) -> None:
    """`fill` is given for a text run, whose unused contexts matter too, since they stop pprof."""

    def filled(gaps: list[range], place_of: Callable[[int], Place], are_lost: bool = True) -> Repair | None:
        if fill is None or sum(map(len, gaps)) > _MOST_FILLED:
            return None
        return fill([place_of(number) for gap in gaps for number in gap], are_lost)

    nodes = [node for node, _ in groupby(sorted(node for node, _, _ in places if node >= 0))]
    if gaps := _gaps(nodes):
        # Some launchers number the nodes by process id.
        is_sparse = nodes[-1] > _SPARSE * len(nodes) + 1000
        findings.flag(
            rules.MISSING_RANK,
            f"{_numbers('rank', gaps)} missing, of {nodes[-1] + 1:,} or more",
            repair=filled(gaps, lambda node: Place(node, 0, 0)),
            severity=Severity.WARNING if is_sparse else None,
        )
    # A rank that has only its main thread has no gap.
    crowded = {node for node, context, thread in places if node >= 0 and (context or thread)}
    for node, of_node in groupby(sorted(place for place in places if place.node in crowded), attrgetter("node")):
        threads_by_context: dict[int, list[int]] = defaultdict(list)
        for place in of_node:
            threads_by_context[place.context].append(place.thread)
        if fill and (gaps := _gaps(threads_by_context)):
            repair = filled(gaps, partial(Place, node, thread=0), are_lost=False)
            findings.flag(
                rules.NOT_FOR_PPROF,
                f"pprof stops at rank {node}, whose {_numbers('context', gaps)} unused",
                repair=repair,
            )
        for context, threads in threads_by_context.items():
            if threads[-1] >= len(threads) and (gaps := _gaps(threads)):
                findings.flag(
                    rules.MISSING_THREAD,
                    f"{_numbers('thread', gaps)} missing from rank {node}"
                    + (f", context {context}" if context else ""),
                    repair=filled(gaps, partial(Place, node, context), are_lost=threads[0] > 0),
                    # A thread that never started a timer leaves no file, but the main thread always does.
                    severity=None if threads[0] > 0 else Severity.WARNING,
                )


def _gaps(numbers: Iterable[int]) -> list[range]:
    ordered = sorted(numbers)
    if not ordered or ordered[-1] == len(ordered) - 1:
        return []
    return [range(low + 1, high) for low, high in zip([-1, *ordered], ordered, strict=False) if high > low + 1]


def _numbers(noun: str, gaps: list[range]) -> str:
    """Such as `rank 2 is`, or `ranks 2-5 and 9 are`."""
    words: Iterator[str] = (f"{gap[0]}" if len(gap) == 1 else f"{gap[0]}-{gap[-1]}" for gap in gaps)
    return f"{noun} {listed(words)} is" if sum(map(len, gaps)) == 1 else f"{noun}s {listed(words)} are"
