"""Chooses what to compare the runs by, so that like meets like."""

from collections.abc import Sequence

import numpy as np

from profrepair.analysis.comparison.runs import ComparedRun, NotComparableError
from profrepair.core.text import listed
from profrepair.model import Kind, MetricRole, Side
from profrepair.model.totals import adds_up

_CLOCKS = {
    Side.DEVICE: (MetricRole.DEVICE_TIME, MetricRole.WALL_TIME),
    Side.HOST: (MetricRole.WALL_TIME, MetricRole.CPU_TIME),
    Side.SAMPLES: (MetricRole.WALL_TIME, MetricRole.CPU_TIME),
}


class NothingMeasuredError(NotComparableError):
    """None of the runs has such values, or all are ignored, so there is nothing that could have become slower."""


def choose_metrics(runs: Sequence[ComparedRun], name: str | None) -> dict[Side, list[int]]:
    """For each side that can be compared, the index of each run's metric. `runs` has the new run first."""
    offers = [{side: _offers(run, side, name) for side in _CLOCKS} for run in runs]
    chosen = {}
    for side in _CLOCKS:
        if shared := [key for key in offers[0][side] if all(key in each[side] for each in offers)]:
            chosen[side] = [each[side][shared[0]] for each in offers]
        elif side is not Side.SAMPLES and all(each[side] for each in offers):
            raise NotComparableError(_no_shared_metric(runs, name))
    if not chosen:
        is_empty = not any(offer for each in offers for offer in each.values())
        raise (NothingMeasuredError if is_empty else NotComparableError)(_no_shared_metric(runs, name))
    for side in (Side.DEVICE, Side.HOST):
        if not offers[0][side] and all(each[side] for each in offers[1:]):
            rows = "kernels or copies" if side is Side.DEVICE else "routines on the host"
            raise NotComparableError(f"{runs[1].path} has times of {rows}, and {runs[0].path} has none")
    return chosen


def _offers(run: ComparedRun, side: Side, name: str | None) -> dict[tuple[object, ...], int]:
    """The metrics that would do, the best first. Two runs measure the same where they have the same key."""
    if side not in run.sides:
        return {}
    metrics, measured = run.profile.metrics, _measured(run, side)
    if name is not None:
        named = [at for at in measured if metrics[at].name == name]
        named = named or [at for at in measured if metrics[at].name.lower() == name.lower()]
        if named and not adds_up(metrics[named[0]].role):
            raise NotComparableError(f"{name} does not add up over calls and ranks, so it has no totals to compare")
        return {(metrics[at].unit,): at for at in named[:1]}
    roles = [metric.role for metric in metrics]
    if side is Side.DEVICE and MetricRole.DEVICE_TIME not in roles:
        roles = [MetricRole.DEVICE_TIME if role is MetricRole.WALL_TIME else role for role in roles]
    offers: dict[tuple[object, ...], int] = {}
    for clock in _CLOCKS[side]:
        fitting = [at for at in measured if roles[at] is clock]
        offers |= {(clock, metrics[at].name): at for at in fitting} | ({(clock,): fitting[0]} if fitting else {})
    return offers


def _measured(run: ComparedRun, side: Side) -> list[int]:
    """Copies count only where there is nothing else: without CUPTI, PGI times them on the device, and no kernel."""
    cells = run.sides[side]
    if side is Side.DEVICE:
        is_copy = np.array([symbol.kind is Kind.COPY for symbol in run.profile.symbols])[cells.symbol]
        cells = cells if is_copy.all() else cells.where(~is_copy)
    return [at for at, column in enumerate(cells.exclusive.T) if (column > 0).any()]


def _no_shared_metric(runs: Sequence[ComparedRun], name: str | None) -> str:
    def held(run: ComparedRun) -> str:
        used = sorted({at for side in run.sides for at in _measured(run, side)})
        return listed((run.profile.metrics[at].name for at in used), 8)

    has = {run.path: held(run) for run in runs}
    nothing = "no times of kernels" if runs[0].kernels_only else "no measured values"
    each = "; ".join(f"{path} has {names or nothing}" for path, names in list(has.items())[:4])
    if runs[0].kernels_only:
        formats = listed(dict.fromkeys(run.profile.format for run in runs))
        each += f". Across formats ({formats}), only kernels can be compared"
    if name is not None:
        return f"the runs do not share the metric {name}: {each}"
    advice = ". --metric names another metric" if len(set(has.values())) == 1 and has[runs[0].path] else ""
    return f"the runs share no metric of wall time or device time: {each}{advice}"
