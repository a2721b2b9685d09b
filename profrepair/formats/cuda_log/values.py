"""The rules about the values of whole rows, over columns."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.cuda_log import faults, rules
from profrepair.formats.cuda_log.columns import (
    CLOCKS,
    CPUTIME,
    GPU_END,
    GPU_START,
    GPUTIME,
    OCCUPANCY,
    STREAM,
    TIMESTAMP,
)
from profrepair.formats.cuda_log.faults import Fault
from profrepair.formats.cuda_log.log import Log
from profrepair.formats.cuda_log.rows import NO_CLOCK, Rows

CHECKED_COLUMNS = frozenset({GPUTIME, CPUTIME, OCCUPANCY, STREAM, TIMESTAMP, *CLOCKS})

OUT_OF_ORDER = Fault(rules.ROWS_OUT_OF_ORDER, "a row starts before the row above it")
_NO_TIME = faults.doubtful("gputime is zero")
_BAD_OCCUPANCY = faults.doubtful("occupancy is outside its range: it must be above 0 and at most 1")
_NO_OCCUPANCY = faults.doubtful("a kernel has no occupancy, so its row may be damaged")
_COPY_OCCUPANCY = faults.doubtful("a copy has an occupancy, which only kernels have")
_OTHER_WIDTH = faults.doubtful("a row has more or fewer values than the first row of its name, so one is damaged")
_REPEATED = faults.doubtful("a row has the start time and the gputime of an earlier row, so rows may be counted twice")
_CLOCKS_DISAGREE = faults.doubtful("the end time minus the start time does not equal gputime")
_RECENT_ROWS = 1024

Mask = NDArray[np.bool_]


def faults_of(rows: Rows, log: Log, in_other_text: bool) -> Iterator[tuple[Fault, Mask]]:
    """Each fault, with the rows that have it. `rows` are the next ones of `log`."""
    gputime, cputime = rows.values[GPUTIME], rows.column(CPUTIME)
    is_impossible = ~(gputime >= 0) | (gputime == np.inf) | (cputime < 0) | (cputime == np.inf)
    if log.columns:
        is_impossible |= np.isnan(cputime)
    yield faults.IMPOSSIBLE_TIME, is_impossible
    yield _NO_TIME, gputime == 0
    occupancy = rows.column(OCCUPANCY)
    is_absent = np.isnan(occupancy)
    yield _BAD_OCCUPANCY, (occupancy <= 0) | (occupancy > 1)
    yield _COPY_OCCUPANCY, ~is_absent & log.names.table["is_copy"][rows.names]
    if OCCUPANCY in log.columns:
        yield _NO_OCCUPANCY, is_absent & log.names.table["is_kernel"][rows.names]
    # In other text, the rows under one header may be from several logs.
    if not in_other_text:
        yield _OTHER_WIDTH, rows.widths != log.names.first_widths(rows)
    if GPU_START in rows.values and GPU_END in rows.values:
        start, end = rows.values[GPU_START], rows.values[GPU_END]
        span = (end - start).view(np.int64)
        # The driver holds gputime in single precision.
        is_apart = np.abs(span - gputime * 1000) > 2 + gputime * (1000 * 2.0**-22)
        yield _CLOCKS_DISAGREE, is_apart & (start != NO_CLOCK) & (end != NO_CLOCK) & ~is_impossible
    if GPU_START in rows.values or TIMESTAMP in rows.values:
        yield from _faults_of_order(rows, log)


def _faults_of_order(rows: Rows, log: Log) -> Iterator[tuple[Fault, Mask]]:
    if GPU_START in rows.values:
        starts = np.where(rows.values[GPU_START] == NO_CLOCK, np.nan, rows.values[GPU_START])
    else:
        starts = rows.values[TIMESTAMP]
    streams = np.nan_to_num(rows.column(STREAM), nan=-1)
    last_stream, last_start = log.last_start or (np.nan, np.nan)
    log.last_start = streams[-1], starts[-1]
    starts_above = np.concatenate([[last_start], starts[:-1]])
    is_same_stream = streams == np.concatenate([[last_stream], streams[:-1]])
    is_earlier = (starts < starts_above) & is_same_stream
    yield OUT_OF_ORDER, is_earlier
    # In single precision, two rows may well have the same `timestamp`.
    goes_back = starts <= starts_above if GPU_START in rows.values else is_earlier
    yield _REPEATED, _repeat_a_recent_row(goes_back, starts, rows.values[GPUTIME], log)


def _repeat_a_recent_row(goes_back: Mask, starts: NDArray[np.float64], gputime: NDArray[np.float64], log: Log) -> Mask:
    """Which of the rows that go back in time have the start and the gputime of a row shortly above them."""
    needed = slice(0 if goes_back.any() else -_RECENT_ROWS, None)
    keys = starts[needed].astype(np.complex128)
    keys.imag = gputime[needed]
    shift, keys = len(log.recent_rows), np.concatenate([log.recent_rows, keys])
    log.recent_rows = keys[-_RECENT_ROWS:].copy()
    if not goes_back.any():
        return goes_back
    order = np.argsort(keys, kind="stable")
    is_repeat = np.zeros(len(keys), np.bool_)
    is_repeat[order[1:]] = (keys[order[1:]] == keys[order[:-1]]) & (np.diff(order) <= _RECENT_ROWS)
    return goes_back & is_repeat[shift:]


def measured(rows: Rows) -> NDArray[np.float64]:
    """Three numbers a row, whatever columns it has: its two durations, and the sum of its other values."""
    table = np.zeros((len(rows), 3))
    table[:, 0], table[:, 1] = rows.values[GPUTIME], rows.column(CPUTIME)
    for column in sorted(rows.values.keys() - {GPUTIME, CPUTIME}):
        values = rows.values[column]
        if column in CLOCKS:
            table[:, 2] += np.where(values == NO_CLOCK, 0, values & np.uint64(0xFFFFFFFF))
        else:
            table[:, 2] += np.where(np.isfinite(values), values, 0)
    return table
