"""Finds the launches that have no kernel, and the GPU events that stand in their table twice."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from profrepair.core.meaning import Kind
from profrepair.formats.nsight import calls
from profrepair.formats.nsight.database.activities import Activity, integer
from profrepair.formats.nsight.database.connection import Database, integers, quoted
from profrepair.formats.nsight.database.sums import Sums


class Launched(NamedTuple):
    """Successful launches that ran a kernel at once, and were not captured into a graph."""

    total: int = 0
    without_kernel: int = 0


def match_launches(database: Database, all_sums: list[Sums]) -> Launched:
    kernels = [sums for sums in all_sums if sums.activity.kind is Kind.KERNEL]
    apis = [
        sums
        for sums in all_sums
        if sums.activity.group == calls.API and database.has(sums.activity.table, "correlationId", "returnValue")
    ]
    if any(sums.activity.correlation == "0" for sums in kernels):
        return Launched()
    by_process = all(sums.activity.process != "0" for sums in kernels)
    launches = " UNION ALL ".join(
        f"SELECT {_identity(activity, by_process)} AS launch, {integer(activity.process)} AS process, correlationId, "
        f"{integer('start')} AS start FROM {activity.table} WHERE {condition} AND returnValue = 0 AND correlationId > 0"
        for activity, condition in _calls(apis, calls.is_launch)
    )
    if not launches:
        return Launched()
    count, correlation_sum = database.rows(f"SELECT count(*), total(correlationId) FROM ({launches})").fetchone()
    if (count, correlation_sum) == (
        sum(each.events for each in kernels),
        sum(each.correlation_sum for each in kernels),
    ):
        return Launched(count)
    ran = " UNION ALL ".join(
        f"SELECT {_identity(each.activity, by_process)} FROM {each.activity.table}" for each in kernels
    )
    unmatched = f"SELECT process, min(start) FROM ({launches}) WHERE launch NOT IN ({ran}) GROUP BY launch"
    captures, captured, missing = _captures(database, apis), 0, 0
    for process, start in database.rows(unmatched):
        is_captured = bisect_right(captures.get(process, ()), start) % 2
        captured, missing = captured + is_captured, missing + 1 - is_captured
    if missing:
        count = database.value(f"SELECT count(DISTINCT launch) FROM ({launches})")
    return Launched(count - captured, missing)


def count_repeats(database: Database, activity: Activity) -> int:
    """The kernels of a graph share a correlation id, but no two events agree in every column."""
    table = activity.table
    if "correlationId" not in (columns := database.columns(table)):
        return 0
    # nvprof numbers its rows.
    values = ", ".join(quoted(column) for column in columns if column != "_id_")
    shared_starts = f"SELECT start FROM {table} GROUP BY start HAVING count(*) > 1"
    rows = f"FROM {table} WHERE start IN ({shared_starts}) AND correlationId > 0 AND {activity.condition}"
    return int(database.value(f"SELECT total(more) FROM (SELECT count(*) - 1 AS more {rows} GROUP BY {values})"))


def _identity(activity: Activity, by_process: bool) -> str:
    """Each process counts its correlation ids from 1."""
    process = f"({integer(activity.process)} & 0x7FFFFFFF)" if by_process else "0"
    return f"(({process} << 32) | ({integer('correlationId')} & 0xFFFFFFFF))"


def _calls(apis: list[Sums], is_wanted: Callable[[str], bool]) -> Iterator[tuple[Activity, str]]:
    for sums in apis:
        if wanted := {key[2] for key, name in sums.names.items() if is_wanted(name)}:
            yield sums.activity, f"{sums.activity.name_parts[0]} IN {integers(wanted)} AND {sums.activity.where}"


def _captures(database: Database, apis: list[Sums]) -> dict[int, list[float]]:
    """For each process, the times at which capturing into a graph begins and ends, by turns.

    Other threads can join a capture, so it counts for the whole process.
    """

    def times(is_wanted: Callable[[str], bool], also: str = "1") -> Iterator[tuple[int, int]]:
        for activity, condition in _calls(apis, is_wanted):
            columns = f"{integer(activity.process)}, min({integer('start')})"
            query = f"SELECT {columns} FROM {activity.table} WHERE {condition} AND {also} GROUP BY 1, correlationId"
            yield from database.rows(query)

    steps: dict[int, list[tuple[float, int]]] = defaultdict(list)
    for process, time in times(calls.begins_capture, "returnValue = 0"):
        steps[process].append((time, 1))
    # A capture that failed has ended too.
    for process, time in times(calls.ends_capture):
        steps[process].append((time, -1))
    # Where the calls of the capture were not traced, any launch before a graph was made may be part of it.
    for process, time in dict(sorted(times(calls.instantiates_graph))).items():
        steps.setdefault(process, [(time, -1)])
    return {process: _edges(sorted(each)) for process, each in steps.items()}


def _edges(steps: list[tuple[float, int]]) -> list[float]:
    edges: list[float] = []
    depth = 0
    for time, step in steps:
        if step < 0 and not depth:
            # Collection began during a capture.
            edges = edges or [-math.inf, time]
            continue
        depth += step
        if depth == (step > 0):
            edges.append(time)
    return edges
