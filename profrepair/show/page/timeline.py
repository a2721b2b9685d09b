"""The data of the page's timeline. Times are whole nanoseconds, and each start is given as the gap before it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from profrepair.analysis.hot_spots import ProfileAnalysis
from profrepair.analysis.selection import label_of
from profrepair.analysis.timeline import Lane, has_real_starts, lanes_of
from profrepair.core.text import printable, shorten
from profrepair.model import Metric
from profrepair.model.totals import Indexes
from profrepair.names.display import fitted
from profrepair.show.page.scopes import Scopes

_MOST_SLICES = 1_000_000
_MOST_LANES = 4_000


def timeline(analysis: ProfileAnalysis, scopes: Scopes, room: float) -> dict[str, Any] | None:
    """Only real start times are drawn. Of a very long trace, the beginning."""
    profile = analysis.profile
    traced = [thread for thread in profile.threads if thread.launches and has_real_starts(thread.launches)]
    if not (lanes := lanes_of(profile.model_copy(update={"threads": traced}))):
        return None
    # A device's few lanes would be lost below the deep call stacks of the host.
    lanes = sorted(lanes, key=lambda lane: lane.thread.device is None)[:_MOST_LANES]
    lanes, cut_at = _beginning(lanes, max(int(_MOST_SLICES * room), 100))
    symbols = np.unique(np.concatenate([lane.launches.symbol[lane.rows] for lane in lanes]))
    indexes = {id(thread): index for index, thread in enumerate(profile.threads)}
    tracks: dict[tuple[int, str], dict[str, Any]] = {}
    for lane in lanes:
        if (key := (indexes[id(lane.thread)], lane.track)) not in tracks:
            is_device = lane.thread.device is not None
            has_stream = is_device or lane.launches.stream_column is not None
            name = lane.track if has_stream else shorten(lane.thread.metadata.get("thread", "host thread"), 80)
            tracks[key] = {
                "label": printable(f"{label_of(lane.thread)}, {name}"),
                "side": "device" if is_device else "host",
                "scopes": scopes.holding(key[0]),
                "isDamaged": lane.thread.lost_rows,
                "lanes": [],
            }
        tracks[key]["lanes"].append(_lane(lane, symbols, profile.metrics))
    return {
        "tracks": list(tracks.values()),
        "symbols": symbols,
        "names": [fitted(profile.symbols[index].short_name, 90) for index in symbols],
        "waiting": [at for at, index in enumerate(symbols) if analysis.is_waiting(profile.symbols[index])],
        "count": sum(len(thread.launches) for thread in profile.threads if thread.launches),
        "held": sum(len(lane.rows) for lane in lanes),
        "cutAt": cut_at,
    }


def _beginning(lanes: list[Lane], most: int) -> tuple[list[Lane], int | None]:
    """The `most` earliest slices, and the time from which others are left out."""
    starts = np.concatenate([lane.start for lane in lanes])
    if len(starts) <= most:
        return lanes, None
    order = np.argsort(starts, kind="stable")
    lane_of_slice = np.repeat(np.arange(len(lanes)), [len(lane.rows) for lane in lanes])
    counts = np.bincount(lane_of_slice[order[:most]], minlength=len(lanes))
    kept = [
        lane._replace(rows=lane.rows[:count], start=lane.start[:count], end=lane.end[:count])
        for lane, count in zip(lanes, counts, strict=True)
        if count
    ]
    return kept, int(starts[order[most]])


def _lane(lane: Lane, symbols: Indexes, metrics: Sequence[Metric]) -> dict[str, Any]:
    columns = lane.launches.columns
    return {
        "gap": lane.start - np.concatenate([[0], lane.end[:-1]]),
        "length": lane.end - lane.start,
        "name": np.searchsorted(symbols, lane.launches.symbol[lane.rows]),
        "values": {str(at): columns[each.name][lane.rows] for at, each in enumerate(metrics) if each.name in columns},
    }
