"""What Perfetto drops from a valid trace, and the spare tracks that keep it."""

import heapq
import itertools
import json
from collections.abc import Iterator

import numpy as np

from profrepair.core.findings import Viewer
from profrepair.core.repairs import Edit, for_viewer, safe
from profrepair.core.text import plural
from profrepair.formats.api.reading import Reading
from profrepair.formats.trace import rules
from profrepair.formats.trace.document import Document
from profrepair.formats.trace.events import SPARE_TRACK_KEY, Id, Phase
from profrepair.formats.trace.meaning import Work
from profrepair.formats.trace.slices import Rows, Slices

_TOO_LARGE_FOR_TENSORBOARD = 450 * 10**6
_TOO_LARGE_FOR_PERFETTO = 2 * 10**9
# Far above the number of any real thread, and within the 32 bits that Perfetto has for one.
_FIRST_SPARE_TID = 2_000_000_000
_ROWS_AT_ONCE = 1 << 16


def check_for_perfetto(document: Document, slices: Slices, reading: Reading) -> None:
    if document.size >= _TOO_LARGE_FOR_TENSORBOARD:
        is_fatal = document.size >= _TOO_LARGE_FOR_PERFETTO
        viewers = "any viewer in a browser" if is_fatal else "TensorBoard and chrome://tracing"
        message = f"its {document.size / 1e6:,.0f} MB of JSON are too much for {viewers}"
        reading.flag(rules.VIEWER_LIMIT, message, breaks=[Viewer.PERFETTO] * is_fatal)
    if count := int(np.count_nonzero(slices.is_slice & (slices.start < 0))):
        reading.flag(rules.VIEWER_LIMIT, f"Perfetto drops {plural(count, 'slice')} whose start is negative")
    crossing = _crossing_rows(slices)
    if len(rows := np.concatenate([crossing, np.fromiter(slices.misordered, np.intp)])):
        edits = _moves(document, slices, rows) if len(slices.tid_span) else ()
        proof = "only the track of whole events changes"
        repair = for_viewer(safe("moved crossing slices to spare tracks", *edits, proof=proof))
        reading.flag(rules.CROSSING_SLICES, _describe(slices, crossing), repair=repair)


def _describe(slices: Slices, crossing: Rows) -> str:
    if not len(crossing):
        return f"the B and E events of {plural(len(slices.misordered), 'slice')} are in an order that viewers misread"
    count = len(crossing) + len(slices.misordered)
    message = f"{plural(count, 'slice crosses', 'slices cross')} another on the same track"
    is_kernel = slices.work == Work.KERNEL
    kernels = crossing[is_kernel[crossing]]
    if not len(kernels):
        return message
    share = slices.duration[kernels].sum(dtype=float) / slices.duration[is_kernel].sum(dtype=float)
    return f"{message}; they include {plural(len(kernels), 'kernel')}, with {share:.1%} of all kernel time"


def _crossing_rows(slices: Slices) -> Rows:
    def track_of(index: int) -> tuple[Id, Id]:
        label = slices.labels[index]
        # Perfetto takes thread 0 for the process's main thread.
        return label.pid, label.tid or label.pid

    tracks = slices.by_track(slices.is_slice & (slices.duration > 0) & (slices.start >= 0), track_of)
    found = np.array(
        [row for _, rows in tracks for row in _crossing_on_one_track(slices, _unnested(slices, rows))], np.intp
    )
    return np.compress(slices.phase[found] == Phase.SLICE, found)


def _unnested(slices: Slices, rows: Rows) -> Rows:
    """The stretches of a track that need a closer look. Where slices nest, each ends at the depth where it began."""
    start = slices.start[rows]
    end = start + slices.duration[rows]
    position = np.arange(len(rows))
    # Of those that end together, the innermost ends first.
    by_end = len(rows) - 1 - np.argsort(end[::-1], kind="stable")
    end = end[by_end]
    depth = position - np.searchsorted(end, start, "right")
    depth_at_end = np.searchsorted(start, end) - position - 1
    stretch = np.cumsum(depth == 0)
    return np.compress(np.isin(stretch, stretch[by_end[depth_at_end != depth[by_end]]]), rows)


def _crossing_on_one_track(slices: Slices, rows: Rows) -> Iterator[int]:
    """As Perfetto does it: a slice that starts inside an open one must end inside it, or is dropped."""
    open_ends: list[int] = []
    innermost = 2**63
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        batch = rows[first : first + _ROWS_AT_ONCE]
        starts = slices.start[batch]
        for row, start, end in zip(
            batch.tolist(), starts.tolist(), (starts + slices.duration[batch]).tolist(), strict=True
        ):
            while innermost <= start:
                innermost = open_ends.pop()
            if end > innermost:
                yield row
            else:
                open_ends.append(innermost)
                innermost = end


def _moves(document: Document, slices: Slices, crossing: Rows) -> Iterator[Edit]:
    taken = {label.tid for label in slices.labels}
    free_tids = (tid for tid in itertools.count(_FIRST_SPARE_TID) if tid not in taken)
    # For each track, a heap with the last end and the tid of each of its spare tracks.
    spare_tracks: dict[tuple[Id, Id], list[tuple[int, int]]] = {}
    moved: dict[tuple[Id, Id, int], int] = {}
    names = []
    for row in crossing[np.argsort(slices.start[crossing], kind="stable")].tolist():
        label, start = slices.labels[slices.label[row]], int(slices.start[row])
        heap = spare_tracks.setdefault((label.pid, label.tid), [])
        if heap and heap[0][0] <= start:
            tid = heapq.heappop(heap)[1]
        else:
            tid = next(free_tids)
            names.append(_track_name(document, label.pid, slices.threads[slices.label[row]], tid, len(heap) + 1))
        # A slice that starts at the time of an E event could stand before it again.
        heapq.heappush(heap, (start + int(slices.duration[row]) + (row in slices.misordered), tid))
        moved[label.pid, label.tid, start] = tid
        yield _new_tid(slices, row, tid)
        if row in slices.misordered:
            yield _new_tid(slices, slices.misordered[row], tid)
    # An arrow belongs to the slice that starts at its time, on its track.
    for row in np.flatnonzero((slices.phase == Phase.ARROW) & np.isin(slices.start, slices.start[crossing])).tolist():
        label = slices.labels[slices.label[row]]
        if (key := (label.pid, label.tid, int(slices.start[row]))) in moved:
            yield _new_tid(slices, row, moved[key])
    yield Edit(document.array.first_start, document.array.first_start, "".join(names).encode())


def _new_tid(slices: Slices, row: int, tid: int) -> Edit:
    start, end = slices.tid_span[row].tolist()
    return Edit(start, end, b"%d" % tid if end > start else b'"tid": %d, ' % tid)


def _track_name(document: Document, pid: Id, own_tid: Id, tid: int, number: int) -> str:
    name = document.events.thread_names.get((pid, own_tid)) or f"thread {own_tid}"
    arguments = {"name": f"{name}, overlap {number}", SPARE_TRACK_KEY: own_tid}
    return json.dumps({"name": "thread_name", "ph": "M", "pid": pid, "tid": tid, "args": arguments}) + ",\n  "
