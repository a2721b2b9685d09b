"""The data of the page's flame graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from profrepair.analysis.hot_spots import ProfileAnalysis
from profrepair.analysis.stacks import Stacks, ThreadStacks, describe_gap
from profrepair.core.text import printable
from profrepair.model import Kind, Role
from profrepair.model.totals import Side
from profrepair.names.display import fitted
from profrepair.show.page.scopes import Scopes

_MOST_STACKS = 3_000
_MOST_SCOPE_VALUES = 100_000
# Frames of the page's own, beside those of `Stacks.frames`. The first of those is the gap.
_GAP, _SMALLER, _IDLE = 0, -1, -2
_OWN_NAMES = {_SMALLER: "[smaller stacks]", _IDLE: "idle"}

Path = tuple[int, ...]


def flames(analysis: ProfileAnalysis, scopes: Scopes, room: float) -> list[dict[str, Any]]:
    """One for each side that has callpaths."""
    profile = analysis.profile
    if not profile.metrics or not any(symbol.kind is Kind.CALLPATH for symbol in profile.symbols):
        return []
    graphs = []
    timers, samples = Stacks(profile), Stacks(profile, of_samples=True)
    for side, stacks in ((Side.HOST, timers), (Side.DEVICE, timers), (Side.SAMPLES, samples)):
        found = {
            index: stacks.of(thread)
            for index, thread in enumerate(profile.threads)
            if stacks.has_callpaths and (side is Side.SAMPLES or (side is Side.DEVICE) is (thread.device is not None))
        }
        if side in analysis.totals.sides and any(len(each.stacks) for each in found.values()):
            graphs.append({"side": side.value, **_flame(analysis, stacks, found, scopes, room)})
    return graphs


def _flame(
    analysis: ProfileAnalysis, stacks: Stacks, found: dict[int, ThreadStacks], scopes: Scopes, room: float
) -> dict[str, Any]:
    symbols, width = analysis.profile.symbols, len(analysis.profile.metrics)
    sums = np.zeros((2 * len(symbols), width))
    for each in found.values():
        np.add.at(sums, each.stacks, np.maximum(each.values[:, :width], 0))
    heat = np.nan_to_num(sums / np.maximum(sums.sum(axis=0), 1e-300)).max(axis=1)
    ranked = np.argsort(-heat, kind="stable")[: np.count_nonzero(heat)].tolist()
    whole = [(_IDLE,) if symbols[stacks.symbol_of(key)].role is Role.IDLE else stacks.frames_of(key) for key in ranked]
    paths: dict[Path, int] = {}
    row_of = np.zeros(len(sums), np.intp)
    row_of[ranked] = [paths.setdefault(path, len(paths)) for path in _folded(whole, max(int(_MOST_STACKS * room), 50))]

    def values(parts: list[ThreadStacks]) -> list[Any]:
        """For each metric, a value for each path."""
        table = np.zeros((max(len(paths), 1), width))
        for part in parts:
            np.add.at(table, row_of[part.stacks], np.maximum(part.values[:, :width], 0))
        return [np.ascontiguousarray(column) for column in table.T]

    frames = {frame: index for index, frame in enumerate(dict.fromkeys(frame for path in paths for frame in path))}
    waits = {symbol.name for symbol in symbols if symbol.kind is not Kind.CALLPATH and analysis.is_waiting(symbol)}
    parts = {at: [found[index] for index in scope.threads if index in found] for at, scope in enumerate(scopes)}
    parts = {at: own for at, own in parts.items() if own}
    has_room = len(parts) * len(paths) * width <= _MOST_SCOPE_VALUES * room
    return {
        "frames": [_OWN_NAMES.get(frame) or fitted(stacks.frames[frame].title, 120) for frame in frames],
        "gap": frames.get(_GAP),
        "smaller": frames.get(_SMALLER),
        "idle": frames.get(_IDLE),
        "waiting": [index for frame, index in frames.items() if frame > 0 and stacks.frames[frame].name in waits],
        "note": printable(describe_gap(analysis.profile)) if _GAP in frames else "",
        "stacks": [[frames[frame] for frame in path] for path in paths],
        "values": values(list(found.values())),
        "byScope": {str(at): values(own) for at, own in parts.items()} if has_room and len(scopes) > 1 else None,
    }


def _folded(paths: Sequence[Path], most: int) -> list[Path]:
    """The first `most` stay whole. Each other ends where it leaves those, so that no frame that is drawn loses time."""
    tree: dict[int, Any] = {}
    for path in paths[:most]:
        node = tree
        for frame in path:
            node = node.setdefault(frame, {})

    def fold(path: Path) -> Path:
        node = tree
        for depth, frame in enumerate(path):
            if frame not in node:
                return path if frame == _IDLE else (*path[:depth], _SMALLER)
            node = node[frame]
        return path

    return [*paths[:most], *map(fold, paths[most:])]
