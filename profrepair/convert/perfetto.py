"""A Perfetto trace of track events: a track for each stream and host thread, and a slice for each launch and call."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.analysis.selection import label_of
from profrepair.analysis.timeline import Lane, lanes_of
from profrepair.convert.conversion import Conversion, Part
from profrepair.convert.protobuf import LARGEST, double, integer, message, string
from profrepair.core.errors import ProfrepairError
from profrepair.core.text import plural
from profrepair.model import Launches, Profile, Thread
from profrepair.names.display import readable

MADE_UP = "made-up start times"

# The fields of the message TracePacket, then those of TrackEvent.
_TIMESTAMP, _SEQUENCE, _TRACK_EVENT, _TRACK_DESCRIPTOR = 8, 10, 11, 60
_ANNOTATION, _TYPE, _TRACK, _CATEGORY, _NAME = 4, 9, 11, 22, 23
_BEGIN, _END = integer(_TYPE, 1), integer(_TYPE, 2)
_ONE_SEQUENCE = integer(_SEQUENCE, 1)
_ROWS_AT_ONCE = 10_000


def to_perfetto(conversion: Conversion) -> Iterator[bytes]:
    profile = conversion.profile
    if not (lanes := lanes_of(profile)):
        raise ProfrepairError(
            f"{profile.path}: it records no single launches, as traces and CUDA logs do, so it has no "
            "timeline; try --to speedscope"
        )
    if any(lane.is_made_up for lane in lanes):
        conversion.notes.append(
            "the start times are made up, because the file has none: launches stand back to back, so gaps and "
            f'overlap are not real. Their tracks are labelled "{MADE_UP}"'
        )
    recorded = sum(len(thread.launches) for thread in profile.threads if thread.launches)
    if missing := recorded - sum(len(lane.rows) for lane in lanes):
        conversion.notes.append(
            f"left out for want of a usable start or duration: {plural(missing, 'launch', 'launches')}"
        )
    untraced = any(len(thread.timers) and not thread.launches for thread in profile.threads)
    conversion.leave_out("Perfetto", [Part.EVENTS, Part.METADATA], *["rows that are only sums"] * untraced)
    numbers = itertools.count(1)
    for _, own in itertools.groupby(lanes, lambda lane: id(lane.thread)):
        tracks = list(_tracks(list(own)))
        label, group = f" ({MADE_UP})" if tracks[0].is_made_up else "", next(numbers)
        title = " - ".join(filter(None, [_title(tracks[0].thread) + label, conversion.doubts()]))
        yield _packet(message(_TRACK_DESCRIPTOR, integer(1, group), string(2, title)))
        for track, number in zip(tracks, numbers, strict=False):
            name = string(2, track.name + label)
            yield _packet(message(_TRACK_DESCRIPTOR, integer(1, number), name, integer(5, group)))
            yield from _slices(profile, track, integer(_TRACK, number))


class _Track(NamedTuple):
    """Slices in order of time, of which one may hold another, and none crosses another."""

    thread: Thread
    launches: Launches
    name: str
    is_made_up: bool
    rows: NDArray[np.intp]
    start: NDArray[np.int64]
    end: NDArray[np.int64]


def _title(thread: Thread) -> str:
    return " ".join(filter(None, [label_of(thread), thread.metadata.get("thread")]))


def _tracks(lanes: list[Lane]) -> Iterator[_Track]:
    """The calls of a host thread nest on one track. Those that do not fit there stay on their lanes."""
    thread, launches = lanes[0].thread, lanes[0].launches
    is_left = [np.ones(len(lane.rows), np.bool_) for lane in lanes]
    if nests := thread.device is None and not launches.stream_column and not lanes[0].is_made_up:
        rows, start, end = (
            np.concatenate(parts) for parts in zip(*((each.rows, each.start, each.end) for each in lanes), strict=True)
        )
        order = np.lexsort((-end, start))
        crosses = np.zeros(len(rows), np.bool_)
        crosses[order[_crossing(start[order], end[order])]] = True
        order = order[~crosses[order]]
        yield _Track(thread, launches, "calls", False, rows[order], start[order], end[order])
        is_left = np.split(crosses, np.cumsum([len(lane.rows) for lane in lanes[:-1]], dtype=np.intp))
    left = [(lane, mask) for lane, mask in zip(lanes, is_left, strict=True) if mask.any()]
    for number, (lane, mask) in enumerate(left, 1):
        name = f"calls, overlap {number}" if nests else lane.name
        yield _Track(thread, launches, name, lane.is_made_up, lane.rows[mask], lane.start[mask], lane.end[mask])


def _crossing(starts: NDArray[np.int64], ends: NDArray[np.int64]) -> list[int]:
    """The slices that start inside another and end after it."""
    found = []
    open_ends: list[int] = []
    for index, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        while open_ends and open_ends[-1] <= start:
            open_ends.pop()
        if open_ends and end > open_ends[-1]:
            found.append(index)
        else:
            open_ends.append(end)
    return found


def _slices(profile: Profile, track: _Track, number: bytes) -> Iterator[bytes]:
    ending = message(_TRACK_EVENT, _END, number)
    openings = {
        index: _BEGIN + number + string(_NAME, readable(symbol.name)) + string(_CATEGORY, symbol.kind)
        for index in np.unique(track.launches.symbol[track.rows]).tolist()
        for symbol in [profile.symbols[index]]
    }
    keys = [string(10, name) for name in track.launches.columns]
    open_ends: list[int] = []
    for first in range(0, len(track.rows), _ROWS_AT_ONCE):
        batch = slice(first, first + _ROWS_AT_ONCE)
        picked = track.rows[batch]
        times = track.start[batch].tolist(), track.end[batch].tolist()
        columns = [column[picked].tolist() for column in track.launches.columns.values()]
        packets = []
        for start, end, symbol, *values in zip(*times, track.launches.symbol[picked].tolist(), *columns, strict=True):
            # Perfetto takes events of the same time in the file's order.
            while open_ends and open_ends[-1] <= start:
                packets.append(_packet(integer(_TIMESTAMP, open_ends.pop()), ending))
            opening = message(_TRACK_EVENT, openings[symbol], *map(_annotation, keys, values))
            packets.append(_packet(integer(_TIMESTAMP, start), opening))
            open_ends.append(end)
        yield b"".join(packets)
    yield b"".join(_packet(integer(_TIMESTAMP, end), ending) for end in reversed(open_ends))


def _annotation(key: bytes, value: float) -> bytes:
    if math.isnan(value):
        return b""
    is_whole = value.is_integer() and abs(value) < LARGEST
    return message(_ANNOTATION, key, integer(4, int(value)) if is_whole else double(5, value))


def _packet(*parts: bytes) -> bytes:
    return message(1, _ONE_SEQUENCE, *parts)
