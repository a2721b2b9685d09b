"""The data of the page's flame graphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from profrepair.analysis.hot_spots import ProfileAnalysis
from profrepair.analysis.stacks import Stacks, describe_gap, sum_rows
from profrepair.core.text import printable
from profrepair.model import Kind, Role
from profrepair.model.totals import Floats, Indexes, Side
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
        indexes = [
            index
            for index, thread in enumerate(profile.threads)
            if side is Side.SAMPLES or (side is Side.DEVICE) is (thread.device is not None)
        ]
        is_wanted = stacks.has_callpaths and side in analysis.totals.sides
        if is_wanted and (flame := _flame(analysis, stacks, np.array(indexes, np.int32), scopes, room)):
            graphs.append({"side": side.value, **flame})
    return graphs


def _flame(
    analysis: ProfileAnalysis, stacks: Stacks, indexes: Indexes, scopes: Scopes, room: float
) -> dict[str, Any] | None:
    """Of the threads with these indexes. None where they have no stack."""
    symbols, width = analysis.profile.symbols, len(analysis.profile.metrics)
    threads = [analysis.profile.threads[index] for index in indexes]
    sums = np.zeros((2 * len(symbols), width))
    for _, found in stacks.of_threads(threads):
        np.add.at(sums, found.stacks, np.maximum(found.values[:, :width], 0))
    if not (is_used := np.asarray(sums.any(axis=1))).any():
        return None
    heat = np.nan_to_num(sums / np.maximum(sums.sum(axis=0), 1e-300)).max(axis=1)
    ranked = [key for key in np.argsort(-heat, kind="stable").tolist() if is_used[key]]
    whole = [(_IDLE,) if symbols[stacks.symbol_of(key)].role is Role.IDLE else stacks.frames_of(key) for key in ranked]
    paths: dict[Path, int] = {}
    row_of = np.zeros(len(sums), np.intp)
    row_of[ranked] = [paths.setdefault(path, len(paths)) for path in _folded(whole, max(int(_MOST_STACKS * room), 50))]

    def columns(table: Floats) -> list[Floats]:
        """For each metric, a value for each path."""
        return [np.ascontiguousarray(column) for column in table.T]

    def by_scope() -> dict[str, list[Floats]]:
        tables = np.zeros((len(scopes), len(paths), width))
        for owners, found in stacks.of_threads(threads):
            for scope in scopes.of_threads(indexes[owners]):
                np.add.at(tables, (scope, row_of[found.stacks]), np.maximum(found.values[:, :width], 0))
        return {str(scope): columns(table) for scope, table in enumerate(tables) if table.any()}

    frames = {frame: index for index, frame in enumerate(dict.fromkeys(frame for path in paths for frame in path))}
    waits = {symbol.name for symbol in symbols if symbol.kind is not Kind.CALLPATH and analysis.is_waiting(symbol)}
    has_room = 1 < len(scopes) <= _MOST_SCOPE_VALUES * room / (len(paths) * width)
    return {
        "frames": [_OWN_NAMES.get(frame) or fitted(stacks.frames[frame].title, 120) for frame in frames],
        "gap": frames.get(_GAP),
        "smaller": frames.get(_SMALLER),
        "idle": frames.get(_IDLE),
        "waiting": [index for frame, index in frames.items() if frame > 0 and stacks.frames[frame].name in waits],
        "note": printable(describe_gap(analysis.profile)) if _GAP in frames else "",
        "stacks": [[frames[frame] for frame in path] for path in paths],
        "values": columns(sum_rows(row_of, sums, len(paths))),
        "byScope": by_scope() if has_room else None,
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
