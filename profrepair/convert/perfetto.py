"""A Perfetto trace of track events: a track for each device and stream, and a slice for each launch."""

import math
from collections.abc import Iterator

from profrepair.analysis.selection import label_of
from profrepair.analysis.timeline import Lane, lanes_of
from profrepair.convert.conversion import Conversion, Part
from profrepair.convert.protobuf import LARGEST, double, integer, message, string
from profrepair.core.errors import ProfrepairError
from profrepair.core.text import plural
from profrepair.model import Profile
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
            f"{profile.path}: it records no single launches, as CUDA logs and nvprof traces do, so it has no "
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
    groups: dict[int, int] = {}
    for track, lane in enumerate(lanes, 1):
        label = f" ({MADE_UP})" if lane.is_made_up else ""
        if id(lane.thread) not in groups:
            groups[id(lane.thread)] = group = len(lanes) + track
            title = " - ".join(filter(None, [label_of(lane.thread) + label, conversion.doubts()]))
            yield _packet(message(_TRACK_DESCRIPTOR, integer(1, group), string(2, title)))
        parent = integer(5, groups[id(lane.thread)])
        yield _packet(message(_TRACK_DESCRIPTOR, integer(1, track), string(2, lane.name + label), parent))
        yield from _slices(profile, lane, integer(_TRACK, track))


def _slices(profile: Profile, lane: Lane, track: bytes) -> Iterator[bytes]:
    ending = message(_TRACK_EVENT, _END, track)
    openings = {
        index: _BEGIN + track + string(_NAME, readable(symbol.name)) + string(_CATEGORY, symbol.kind)
        for index in set(lane.launches.symbol[lane.rows].tolist())
        for symbol in [profile.symbols[index]]
    }
    keys = [string(10, name) for name in lane.launches.columns]
    for first in range(0, len(lane.rows), _ROWS_AT_ONCE):
        batch = slice(first, first + _ROWS_AT_ONCE)
        picked = lane.rows[batch]
        times = lane.start[batch].tolist(), lane.end[batch].tolist()
        columns = [column[picked].tolist() for column in lane.launches.columns.values()]
        rows = zip(*times, lane.launches.symbol[picked].tolist(), *columns, strict=True)
        yield b"".join(
            _packet(
                integer(_TIMESTAMP, start), message(_TRACK_EVENT, openings[symbol], *map(_annotation, keys, values))
            )
            + _packet(integer(_TIMESTAMP, end), ending)
            for start, end, symbol, *values in rows
        )


def _annotation(key: bytes, value: float) -> bytes:
    if math.isnan(value):
        return b""
    is_whole = value.is_integer() and abs(value) < LARGEST
    return message(_ANNOTATION, key, integer(4, int(value)) if is_whole else double(5, value))


def _packet(*parts: bytes) -> bytes:
    return message(1, _ONE_SEQUENCE, *parts)
