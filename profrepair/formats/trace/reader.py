"""Reads one trace: its structure first, then what its events say."""

import numpy as np

from profrepair.core import limits
from profrepair.core.findings import Safety, Severity
from profrepair.core.repairs import Mark, MarkKind, Regzip
from profrepair.formats.api import common_rules
from profrepair.formats.api.format import KernelTime
from profrepair.formats.api.reading import Packing, Reading, Source
from profrepair.formats.trace import marks, meaning, recognition, rules
from profrepair.formats.trace.checks import check_events
from profrepair.formats.trace.document import Document, Shape
from profrepair.formats.trace.faults import Fault, Place
from profrepair.formats.trace.hta_limits import check_for_hta
from profrepair.formats.trace.meaning import Work
from profrepair.formats.trace.perfetto_limits import check_for_perfetto
from profrepair.formats.trace.slices import Slices
from profrepair.formats.trace.summary import Summary

_GARBLED = Mark(
    MarkKind.ESTIMATED, "the file failed its gzip checksum, so any value in it may differ from what was measured"
)
_INTERLEAVED = Mark(MarkKind.LOST, "several processes wrote to the file, so it may hold a part of the events of each")
_NOWHERE = Place(None, None)
_YEAR_2001_NS = 10**18


def read(source: Source, reading: Reading) -> None:
    reading.summary = summary = Summary(recognition.rank_in_name(source.name))
    reading.holds_no_records()
    if not source.head.strip():
        reading.flag(common_rules.EMPTY_FILE, "the file is empty", effect="No viewer opens it.")
        return
    if recognition.ROCPROF_TRACK_NAME.match(source.head):
        message = "it holds only the names of tracks, which rocprof appends to a trace that it never began"
        reading.flag(rules.EMPTY_TRACE, message, line=1, severity=Severity.ERROR)
        return
    document = Document(source, reading)
    document.read()
    slices = Slices(document.events)
    reading.layout = "object" if document.shape is Shape.OBJECT else "array"
    reading.marks, reading.place_marks = marks.marks_in(document), marks.place_for_marks(document)
    _summarise(document, slices, summary)
    doubt = _check_gzip(source.packing, document) or _check_writers(document, slices)
    document.faults.report(doubt)
    check_events(document, slices, reading)
    # Copies alone do not show that the GPU was recorded, where every kernel is missing.
    if not summary.kernels and reading.has_flagged(rules.MISSING_KERNELS):
        summary.has_gpu_data = False
    # These repairs write the file anew too, so they wait until the doubt has been marked.
    if not doubt:
        check_for_perfetto(document, slices, reading)
        check_for_hta(document, summary.rank, reading)
    if reading.builder:
        from profrepair.formats.trace.loading import load

        load(document, slices, summary.rank or 0, reading.builder)


def _check_gzip(packing: Packing, document: Document) -> Mark | None:
    def add(message: str, description: str) -> None:
        document.faults.add(Fault(rules.DAMAGED_GZIP, message, description), _NOWHERE, [Regzip()])

    if packing.layers > 1:
        add(f"it is gzipped {packing.layers} times", "gzipped the file once")
    if packing.damage == "cut" and not document.faults.has(common_rules.CUT_SHORT):
        add("the end of its gzip stream is cut off", "wrote the end of the gzip stream")
    elif packing.damage in ("checksum", "corrupt"):
        message = "its gzip checksum is wrong" if packing.damage == "checksum" else "its gzip stream is corrupt"
        add(message, "gzipped the file anew, as it reads now")
        return _GARBLED
    return None


def _check_writers(document: Document, slices: Slices) -> Mark | None:
    """Kineto records one process. Tools merge several, but leave no broken event between them."""
    processes = {label.pid for label in slices.labels if meaning.is_operator(label) or meaning.is_runtime_call(label)}
    if not document.array.has_inner_loss or len(processes) < 2:
        return None
    message = f"it holds broken events between those of {len(processes)} processes"
    fault = Fault(rules.MIXED_TRACES, message, "kept the whole events of all processes", safety=Safety.UNSAFE)
    document.faults.add(fault, _NOWHERE, [])
    return _INTERLEAVED


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**31 else None


def _summarise(document: Document, slices: Slices, summary: Summary) -> None:
    if isinstance(info := document.metadata.get("distributedInfo"), dict) and _count(info.get("rank")) is not None:
        summary.rank, summary.world_size = info["rank"], _count(info.get("world_size"))
    if slices.period and slices.period[0] + document.base_time_ns > _YEAR_2001_NS:
        summary.period_ns = slices.period[0] + document.base_time_ns, slices.period[1] + document.base_time_ns
    steps = (meaning.STEP.fullmatch(label.name) for label in slices.labels)
    summary.first_step = min((int(step[1]) for step in steps if step), default=None)
    summary.has_gpu_data = bool(slices.is_device_work.any()) or any(
        label.category == meaning.COUNTER_RANGE for label in slices.labels
    )
    is_kernel = slices.work == Work.KERNEL
    labels = slices.label[is_kernel]
    launches, times = np.bincount(labels), np.bincount(labels, slices.duration[is_kernel])
    totals: dict[str, tuple[int, float]] = {}
    for index in np.flatnonzero(launches)[: limits.REPORT_ENTRIES].tolist():
        count, time = totals.get(name := slices.labels[index].name, (0, 0.0))
        totals[name] = count + int(launches[index]), time + float(times[index]) / 1000
    summary.kernels = [KernelTime(name, *total) for name, total in totals.items()]
