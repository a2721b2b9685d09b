"""The call paths of the runs, side by side."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from profrepair.analysis.comparison.profiles import ProfileComparison
from profrepair.analysis.comparison.runs import ComparedRun
from profrepair.analysis.stacks import GAP, Stacks, describe_gap
from profrepair.model import Kind, Role, Side
from profrepair.model.totals import Floats
from profrepair.names.matching import Name, match_names

SMALLER = "[smaller stacks]"

Path = tuple[int, ...]


class ComparedStacks(NamedTuple):
    side: Side
    frames: list[str]
    stacks: list[Path]
    """Indexes into `frames`, the outermost first."""
    new: list[float]
    """The self value of each stack."""
    baseline: list[float]
    note: str


def compared_stacks(result: ProfileComparison, most: int) -> Iterator[ComparedStacks]:
    """One for each side on which every run has call paths. Past the `most` largest, stacks are cut short."""
    profiles = [run.profile for run in result.runs]
    if result.runs[0].kernels_only or not all(
        any(each.kind is Kind.CALLPATH for each in own.symbols) for own in profiles
    ):
        return
    for side, metrics in result.metrics.items():
        stacks = [Stacks(profile, of_samples=side is Side.SAMPLES) for profile in profiles]
        if not all(each.has_callpaths for each in stacks):
            continue
        sums = [_sums(*each, side) for each in zip(result.runs, stacks, metrics, strict=True)]
        frames, paths, values = _matched(stacks, sums)
        if not paths:
            continue
        both = np.column_stack([values[:, 0], np.median(values[:, 1:], axis=1)])
        # With more ranks, the time of each is what can be compared.
        both /= (result.size.new, result.size.baseline) if result.size else 1
        paths, both = _folded(paths, both, most, smaller=len(frames))
        note = describe_gap(profiles[0]) if GAP in frames else ""
        yield ComparedStacks(side, [*frames, SMALLER], paths, both[:, 0].tolist(), both[:, 1].tolist(), note)


def _sums(run: ComparedRun, stacks: Stacks, metric: int, side: Side) -> dict[Path, float]:
    symbols = run.profile.symbols
    sums = np.zeros(2 * len(symbols))
    for thread in run.profile.threads:
        if side is Side.SAMPLES or (side is Side.DEVICE) is (thread.device is not None):
            found = stacks.of(thread)
            np.add.at(sums, found.stacks, np.maximum(found.values[:, metric], 0))
    by_path: dict[Path, float] = defaultdict(float)
    for key in np.flatnonzero(sums).tolist():
        if symbols[stacks.symbol_of(key)].role is not Role.IDLE:
            by_path[stacks.frames_of(key)] += sums[key]
    return by_path


def _matched(stacks: list[Stacks], sums: list[dict[Path, float]]) -> tuple[list[str], list[Path], Floats]:
    """The frames and the paths of all runs, and each path's value in every run."""
    used = [sorted(set().union(*own)) for own in sums]
    frames = [[own.frames[at] for at in indexes] for own, indexes in zip(stacks, used, strict=True)]
    matches = match_names([[Name(frame.name, "", frame.file, frame.line) for frame in own] for own in frames])
    values: dict[Path, list[float]] = defaultdict(lambda: [0.0] * len(sums))
    for run, own in enumerate(sums):
        shared = {used[run][index]: at for at, match in enumerate(matches) for index in match.members[run]}
        for path, value in own.items():
            values[tuple(map(shared.__getitem__, path))][run] += value
    return [match.title for match in matches], list(values), np.array(list(values.values()))


def _folded(paths: list[Path], values: Floats, most: int, smaller: int) -> tuple[list[Path], Floats]:
    """A small stack ends where it leaves the large ones, so that no frame that is drawn loses time."""
    nodes: dict[tuple[int, int], int] = {}
    kept: dict[Path, int] = {}
    row_of = np.zeros(len(paths), np.intp)
    for rank, at in enumerate(np.argsort(-values.max(axis=1), kind="stable").tolist()):
        path, node = paths[at], -1
        for depth, frame in enumerate(path):
            if rank >= most and (node, frame) not in nodes:
                path = (*path[:depth], smaller)
                break
            node = nodes.setdefault((node, frame), len(nodes))
        row_of[at] = kept.setdefault(path, len(kept))
    return list(kept), np.column_stack([np.bincount(row_of, column) for column in values.T])
