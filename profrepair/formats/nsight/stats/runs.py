"""The tables of one run: which of them count, what they show together, and their place in the model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import nan

import numpy as np

from profrepair.core.findings import Severity
from profrepair.core.meaning import Kind, MetricRole
from profrepair.core.text import plural
from profrepair.formats.api.builder import ProfileBuilder, ThreadBuilder
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import KernelTime
from profrepair.formats.api.reading import Reading
from profrepair.formats.nsight import calls, rules
from profrepair.formats.nsight.stats.headings import Shape
from profrepair.formats.nsight.stats.table import COPIES, KERNELS, Entry, Table
from profrepair.formats.nsight.summary import Summary

_KINDS = {KERNELS: Kind.KERNEL, COPIES: Kind.COPY, calls.API: Kind.ROUTINE, calls.OS_RUNTIME: Kind.ROUTINE}
_PLAUSIBLY_FAILED = 0.1
"""The tables count failed launches too. Up to this share of launches without a kernel is only a note."""


@dataclass
class PrintedRun:
    tables: list[Table] = field(default_factory=list)
    no_kernels_at: int | None = None
    """The line at which nsys says that there are none."""

    def has_one_like(self, table: Table) -> bool:
        return any((each.header.shape, each.subjects) == (table.header.shape, table.subjects) for each in self.tables)

    @cached_property
    def chosen(self) -> dict[str, Table]:
        """For each subject, the one table that counts."""
        worst_first = sorted(self.tables, key=lambda table: (table.is_whole, -table.header.shape))
        return {subject: table for table in worst_first for subject in sorted(table.subjects) if subject}

    def entries(self, *subjects: str) -> list[Entry]:
        tables = ((subject, self.chosen[subject]) for subject in subjects or self.chosen if subject in self.chosen)
        return [entry for subject, table in tables for entry in table.entries if entry.subject == subject]

    def totals(self) -> frozenset[tuple[str, float, int]]:
        by_subject = {subject: self.entries(subject) for subject in self.chosen}
        return frozenset(
            (subject, sum(each.calls for each in entries), round(1000 * sum(each.time for each in entries)))
            for subject, entries in by_subject.items()
        )


def conclude(runs: list[PrintedRun], reading: Reading, summary: Summary) -> None:
    printed_before: dict[tuple[str, float, int], frozenset[tuple[str, float, int]]] = {}
    node = 0
    for run in runs:
        totals = run.totals()
        # A script often prints one run's tables twice. Two runs never agree to the nanosecond.
        if totals and totals <= printed_before.get(min(totals), frozenset()):
            continue
        printed_before.update(dict.fromkeys(totals, totals))
        summary.is_incomplete |= _check_launches(run, reading)
        summary.overview.has_gpu_data |= bool(run.entries(KERNELS, COPIES))
        summary.overview.kernels.extend(_kernel_times(run))
        if reading.builder and totals:
            _load(run, node, reading.builder)
            node += 1


def _kernel_times(run: PrintedRun) -> Iterator[KernelTime]:
    """Some tables have a row for each size of a kernel's grid. Other profiles give the mean over all sizes."""
    rows: dict[tuple[str, str | None], list[Entry]] = defaultdict(list)
    for entry in run.entries(KERNELS):
        rows[entry.name, entry.device].append(entry)
    for (name, cell), entries in rows.items():
        launches, time = int(sum(each.calls for each in entries)), sum(each.time for each in entries)
        yield KernelTime(name, launches, time, None, *_device_and_number(cell), entries[0].line)


def _check_launches(run: PrintedRun, findings: Collector) -> bool:
    """Says whether kernels are missing."""
    api, table = run.entries(calls.API), run.chosen.get(KERNELS)
    launches = _launches(api) if api and run.chosen[calls.API].header.shape is not Shape.TRACE else 0
    if table is None and run.no_kernels_at and not launches and COPIES not in run.chosen:
        message = "nsys stats found no kernel, and its tables do not say why"
        findings.flag(rules.NO_KERNELS_RECORDED, message, line=run.no_kernels_at)
    uses_graphs = any(calls.begins_capture(each.name) or calls.instantiates_graph(each.name) for each in api)
    kernels = int(sum(each.calls for each in run.entries(KERNELS)))
    if uses_graphs or launches <= kernels or not (table.is_whole if table else run.no_kernels_at):
        return False
    is_plausible = launches - kernels <= max(1, launches * _PLAUSIBLY_FAILED) and kernels > 0
    findings.flag(
        rules.KERNELS_DROPPED,
        f"the tables have {plural(launches, 'launch', 'launches')} and {plural(kernels, 'kernel')}: "
        "the other launches failed, or their kernels were dropped",
        line=table.line if table else run.no_kernels_at,
        severity=Severity.NOTE if is_plausible else Severity.WARNING,
    )
    return not is_plausible


def _launches(api: list[Entry]) -> int:
    """At least so many: a call can be listed twice, and a launch by the runtime again as one by the driver."""
    most: Counter[str] = Counter()
    for entry in (entry for entry in api if calls.is_launch(entry.name)):
        most |= {calls.plain_name(entry.name): int(entry.calls)}
    by_runtime = sum(count for name, count in most.items() if "cuda" in name)
    return max(by_runtime, most.total() - by_runtime)


def _device_and_number(cell: str | None) -> tuple[str | None, int | None]:
    found = re.fullmatch(r"(.+) \((\d{1,9})\)", cell or "")
    return (found[1], int(found[2])) if found else (cell, None)


def _load(run: PrintedRun, node: int, builder: ProfileBuilder) -> None:
    time = [builder.metric("time", MetricRole.WALL_TIME)]
    named = list(dict.fromkeys(entry.device for entry in run.entries(KERNELS, COPIES) if entry.device))
    devices: dict[str, ThreadBuilder] = {}

    def device_thread(cell: str | None) -> ThreadBuilder:
        # A summary names no device. Where a trace names just one, it is that one.
        cell = cell or (named[0] if len(named) == 1 else "GPU")
        if cell not in devices:
            thread = devices[cell] = builder.thread(node, 1 + len(devices), 0)
            thread.device, number = _device_and_number(cell)
            thread.metadata.update({} if number is None else {"device number": str(number)})
        return devices[cell]

    for entry in run.entries():
        thread = device_thread(entry.device) if entry.subject in (KERNELS, COPIES) else builder.thread(node, 0, 0)
        thread.tables.add_timers([_symbol(entry, builder)], time, [entry.calls, nan, entry.time, entry.time])
    table = run.chosen.get(KERNELS) or run.chosen.get(COPIES)
    if table and table.traces and run.chosen.get(COPIES, table) is table:
        from profrepair.model import Launches

        symbols = np.array([_symbol(entry, builder) for entry in table.entries], np.int32)
        for cell, trace in table.traces.items():
            device_thread(cell).launches = Launches(
                symbol=symbols[np.array(trace.entry)],
                start=np.array(trace.start),
                duration=np.array(trace.duration),
                columns={"stream": np.array(trace.stream)},
                stream_column="stream",
            )


def _symbol(entry: Entry, builder: ProfileBuilder) -> int:
    kind = _KINDS.get(entry.subject, Kind.REGION)
    name = calls.plain_name(entry.name) if entry.subject == calls.API else entry.name
    file, line = calls.place_of_construct(name) if entry.subject == calls.OPENACC else (None, None)
    return builder.symbol(
        # nsys puts a range's domain before its name, and a colon even where it has none.
        name.removeprefix(":") if entry.subject == calls.NVTX else name,
        kind,
        group=calls.GPU if entry.subject in (KERNELS, COPIES) else entry.subject,
        file=file,
        line=line,
        # CUDA's calls spend their time in those of the operating system.
        repeats=kind is Kind.REGION or entry.subject == calls.OS_RUNTIME,
    )
