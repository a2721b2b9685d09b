"""The order in which a file is read and checked."""

import math
from collections import defaultdict
from dataclasses import dataclass

from profrepair.formats.base import FileResult, KernelTime, Overview
from profrepair.formats.collector import Collector
from profrepair.formats.common_rules import SUMS_DISAGREE, flag_marks
from profrepair.formats.lines import whole_file
from profrepair.formats.pgprof import invariants, linecounts, rules
from profrepair.formats.pgprof.extents import Extents
from profrepair.formats.pgprof.loading import load_contents, part_names
from profrepair.formats.pgprof.reader import read_contents
from profrepair.formats.pgprof.records import Contents, Part, RoutineKey
from profrepair.formats.reading import Reading, Source, SourceFinder
from profrepair.kinds import Kind
from profrepair.repairs import MarkKind


@dataclass
class Summary:
    """What can be judged only beside the marks of earlier repairs."""

    counted: dict[RoutineKey, linecounts.Counted]
    shortfalls: list[invariants.Shortfall]
    is_empty: bool
    overview: Overview


def check_file(source: Source, reading: Reading) -> None:
    contents = read_contents(whole_file(source.stream), reading)
    counted = linecounts.check_linecounts(contents, reading)
    shortfalls = invariants.check_values(contents.routines, reading)
    is_empty = not (contents.routines or contents.has_lost_records or contents.is_ambiguous)
    reading.summary = Summary(counted, [] if contents.has_lost_records else shortfalls, is_empty, _overview(contents))
    if reading.builder:
        load_contents(contents, reading.builder)


def check_marks(file: FileResult, sources: SourceFinder, findings: Collector) -> None:
    summary: Summary = file.summary
    others = linecounts.flag_estimates(file.marks, summary.counted, Extents(sources, file.path), findings)
    flag_marks(file.path, others, findings)
    if not any(mark.kind is MarkKind.LOST for mark in file.marks):
        if summary.is_empty:
            findings.flag(rules.NO_ROUTINES, "the file names no routine")
        for line, message in summary.shortfalls:
            findings.flag(SUMS_DISAGREE, message, line=line, remedy=invariants.SUMS_REMEDY)


def _overview(contents: Contents) -> Overview:
    kernels: dict[str, list[Part]] = defaultdict(list)
    has_gpu_data = False
    for routine in contents.routines:
        has_gpu_data |= routine.has_accelerator_data or any(part.kind is not Kind.LINE for part in routine.parts)
        for part, name in part_names(routine).items():
            # Under unknown tags neither a time nor its unit is known.
            if part.kind is Kind.KERNEL and math.isfinite(part.time) and 0 <= part.calls < 2**63:
                kernels[name].append(part)
    threads = {*contents.threads, *(routine.thread for routine in contents.routines)}
    return Overview(
        kernels=[
            KernelTime(name, int(sum(p.calls for p in parts)), sum(p.time for p in parts), line=parts[0].place)
            for name, parts in kernels.items()
        ],
        ranks=len({node for node, _, _ in threads}) or None,
        has_gpu_data=has_gpu_data,
        executable=contents.metadata.get("executable"),
    )
