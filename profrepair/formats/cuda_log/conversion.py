"""Turns a file of logs into the CSV files that nvvp imports, one for each log."""

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from profrepair.core.repairs import Mark, MarkKind
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.reading import HEAD_BYTES, Reading, Source
from profrepair.formats.cuda_log import faults, header, log
from profrepair.formats.cuda_log.columns import CPUTIME, GPU_END, GPU_START, STREAM, TIMESTAMP
from profrepair.formats.cuda_log.nvvp import DEVICE_COPY, PEER_COPY, starts_before_its_factor
from profrepair.formats.cuda_log.reader import Reader
from profrepair.formats.cuda_log.writer import log_pieces
from profrepair.formats.textio.lines import blocks

if TYPE_CHECKING:
    from profrepair.model import Thread

_CUDA_COLUMNS = {
    "ndrangesize": "gridsize",
    "workgroupsize": "threadblocksize",
    "stapmemperworkgroup": "stasmemperblock",
    "dynpmemperworkgroup": "dynsmemperblock",
    "regperworkitem": "regperthread",
}
_ORIGIN_NS = 10**9
"""For start times that count from the start of the program."""
_LAST_ROW_MAY_BE_CUT = Mark(MarkKind.ESTIMATED, "the last row had no line end, and may lack digits or values")
_MADE_UP_CPUTIME = Mark(MarkKind.ESTIMATED, "a cputime of 0 is made up where the log gave none")


def convert(name: str, stream: BinaryIO) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Each file gets every mark of a loss, since any one of them may be passed on alone."""
    builder = ProfileBuilder()
    reading, reader = Reading(name, builder=builder), None
    for block in blocks(stream):
        reader = reader or Reader(Source(name, block.data[:HEAD_BYTES], stream), reading, owns_file=True)
        reader.feed(block, None)
    assert reader is not None
    reader.finish()
    profile = builder.build(name, "")
    names = [_nvvp_name(symbol.name) for symbol in profile.symbols]
    threads = {(thread.context, thread.thread): thread for thread in profile.threads}
    losses = [mark for mark in reading.marks if mark.kind is MarkKind.LOST] + reader.collector.marks()
    logs = [each for each in reader.contents.logs if each.row_count]
    stem = os.path.splitext(name)[0]
    for number, each in enumerate(logs, 1):
        marks = losses + each.marks
        if number == len(logs) and faults.MAYBE_CUT in reader.collector:
            marks.append(_LAST_ROW_MAY_BE_CUT)
        thread, remarks = _for_nvvp(threads[each.place])
        if starts_before_its_factor(each):
            thread.metadata.pop(log.FACTOR, None)
        lines = [*map(header.mark_line, marks), *remarks]
        yield f"{stem}.csv" if len(logs) == 1 else f"{stem}.{number}.csv", log_pieces(thread, names, "csv", lines)


def _for_nvvp(thread: "Thread") -> tuple["Thread", list[bytes]]:
    """The thread with all that nvvp needs, and the lines that say what was added."""
    launches, remarks = thread.launches, []
    assert launches is not None
    columns = {_cuda_column(column): values for column, values in launches.columns.items()}
    metadata = {**thread.metadata, log.API: "CUDA", log.COLUMNS: ""}
    changes: dict[str, object] = {"columns": columns, "origin_ns": launches.origin_ns or _ORIGIN_NS}
    if launches.start is None:
        ends = np.cumsum(np.nan_to_num(launches.duration, posinf=0).clip(0))
        changes |= {"start": np.concatenate([[0], ends[:-1]]), "start_is_made_up": True}
    elif is_from_host := np.array_equal(launches.start, columns.get(TIMESTAMP, ())):
        remarks.append(header.own_warning("converted: gpustarttimestamp is the log's timestamp column"))
    if launches.start is None or is_from_host:
        # Device clocks that only some rows have do not fit these starts.
        columns.pop(GPU_START, None)
        columns.pop(GPU_END, None)
        # nvvp drops as invalid every row that starts before this.
        metadata.pop(log.FACTOR, None)
    streams = columns.get(STREAM, np.full(len(launches), np.nan))
    if np.isnan(streams).any():
        remarks.append(header.own_warning("converted: rows that named no stream are in stream 1"))
        columns[STREAM] = np.nan_to_num(streams, nan=1)
    cputime = columns.get(CPUTIME, np.full(len(launches), np.nan))
    if np.isnan(cputime).any():
        remarks.append(header.mark_line(_MADE_UP_CPUTIME))
        columns[CPUTIME] = np.nan_to_num(cputime)
    if log.DEVICE_NUMBER not in thread.metadata:
        remarks.append(header.mark_line(header.MADE_UP_DEVICE))
    return thread.model_copy(update={"launches": launches.model_copy(update=changes), "metadata": metadata}), remarks


def _nvvp_name(name: str) -> str:
    if name.removesuffix("async") == PEER_COPY:
        return name.replace(PEER_COPY, DEVICE_COPY)
    return name.replace(",", ";")


def _cuda_column(column: str) -> str:
    for opencl, cuda in _CUDA_COLUMNS.items():
        if column.startswith(opencl):
            return cuda + column.removeprefix(opencl)
    return column
