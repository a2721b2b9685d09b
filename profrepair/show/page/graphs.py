"""The data of the page's flame graphs and timeline."""

from typing import Any

import numpy as np

from profrepair.analysis.selection import label_of
from profrepair.analysis.stacks import Stacks, ThreadStacks, describe_gap
from profrepair.analysis.timeline import has_real_starts, lanes_of
from profrepair.core.text import printable
from profrepair.model import Kind, Profile
from profrepair.names.display import fitted, readable

_MOST_STACKS = 1_500
_MOST_THREAD_VALUES = 40_000
_MOST_LAUNCHES = 20_000
_MOST_LANES = 48
_SMALLER = "[smaller stacks]"


def flames(profile: Profile, room: float) -> list[dict[str, Any]]:
    """One for each side that has callpaths."""
    if not profile.metrics or not any(symbol.kind is Kind.CALLPATH for symbol in profile.symbols):
        return []
    graphs = []
    timers, samples = Stacks(profile), Stacks(profile, of_samples=True)
    for side, stacks in (("host", timers), ("device", timers), ("samples", samples)):
        found = {
            index: stacks.of(thread)
            for index, thread in enumerate(profile.threads)
            if stacks.has_callpaths and (side == "samples" or (side == "device") is (thread.device is not None))
        }
        if any(len(each.stacks) for each in found.values()):
            graphs.append({"side": side, **_flame(profile, stacks, found, room)})
    return graphs


def _flame(profile: Profile, stacks: Stacks, found: dict[int, ThreadStacks], room: float) -> dict[str, Any]:
    width = len(profile.metrics)
    sums = np.zeros((2 * len(profile.symbols), width))
    for each in found.values():
        np.add.at(sums, each.stacks, np.maximum(each.values[:, :width], 0))
    heat = (sums / np.maximum(sums.sum(axis=0), 1e-300)).max(axis=1)
    kept = np.argsort(-heat, kind="stable")[: min(np.count_nonzero(heat), max(int(_MOST_STACKS * room), 50))]
    row_of = np.full(len(sums), len(kept))
    row_of[kept] = range(len(kept))

    def values(parts: list[ThreadStacks]) -> list[Any]:
        """For each metric, a value for each kept stack, and one for all the others."""
        table = np.zeros((len(kept) + 1, width))
        for part in parts:
            np.add.at(table, row_of[part.stacks], np.maximum(part.values[:, :width], 0))
        return [np.ascontiguousarray(column) for column in table.T]

    paths = [stacks.frames_of(stack) for stack in kept.tolist()]
    frames = {frame: index for index, frame in enumerate(dict.fromkeys(frame for path in paths for frame in path))}
    has_room = len(found) * len(kept) * width <= _MOST_THREAD_VALUES * room
    return {
        "frames": [*(fitted(stacks.frames[frame].title, 120) for frame in frames), _SMALLER],
        "gap": frames.get(0),
        "note": printable(describe_gap(profile)) if 0 in frames else "",
        "stacks": [*([frames[frame] for frame in path] for path in paths), [len(frames)]],
        "values": values(list(found.values())),
        "byThread": {str(index): values([each]) for index, each in found.items()} if has_room else None,
    }


def timeline(profile: Profile, room: float) -> dict[str, Any] | None:
    """Only real start times are drawn. Of a long trace, the beginning."""
    traced = [thread for thread in profile.threads if thread.launches and has_real_starts(thread.launches)]
    if not (lanes := lanes_of(profile.model_copy(update={"threads": traced}))[:_MOST_LANES]):
        return None
    most = max(int(_MOST_LAUNCHES * room), 100)
    starts = np.concatenate([lane.start[:most] for lane in lanes])
    shown = np.argsort(starts, kind="stable")[:most]
    ends = np.concatenate([lane.end[:most] for lane in lanes])[shown]
    symbols = np.concatenate([lane.launches.symbol[lane.rows[:most]] for lane in lanes])[shown]
    distinct, names = np.unique(symbols, return_inverse=True)
    return {
        "lanes": [
            printable(f"{label_of(lane.thread)} {lane.name}" if len(traced) > 1 else lane.name) for lane in lanes
        ],
        "names": [fitted(readable(profile.symbols[index].name), 48) for index in distinct],
        "lane": np.repeat(np.arange(len(lanes)), [len(lane.start[:most]) for lane in lanes])[shown],
        "name": names,
        "start": starts[shown] / 1000,
        "duration": (ends - starts[shown]) / 1000,
        "count": sum(len(thread.launches) for thread in profile.threads if thread.launches),
    }
