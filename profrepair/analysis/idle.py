"""How long a trace lasted, and for how much of that time its GPUs ran nothing."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from profrepair.analysis.timeline import has_real_starts
from profrepair.model import Kind, Launches, MetricRole, Profile
from profrepair.model.totals import Floats, Side, Totals

_CLOCKS = (MetricRole.WALL_TIME, MetricRole.DEVICE_TIME)


class IdleTime(NamedTuple):
    """Summed over the GPU contexts."""

    value: float = 0
    period: float = 0
    """The time that it is a part of. Streams overlap, so this can be less than the work and the idle time together."""
    may_be_lost_work: bool = False


def traced_periods(profile: Profile) -> dict[int, float]:
    """For each rank with real start times: the microseconds from its first event to the end of its last.

    The clocks of two ranks need not agree, so they are never compared.
    """
    origins: dict[int, int] = {}
    edges: dict[int, list[float]] = {}
    for thread in profile.threads:
        if (launches := thread.launches) and has_real_starts(launches):
            offset = (launches.origin_ns - origins.setdefault(thread.node, launches.origin_ns)) / 1000
            starts, ends = _starts_and_ends(launches)
            if len(starts):
                edges.setdefault(thread.node, []).extend([offset + starts.min(), offset + ends.max()])
    periods = {node: float(max(times) - min(times)) for node, times in edges.items()}
    return {node: period for node, period in periods.items() if math.isfinite(period)}


def idle_time(profile: Profile, totals: Totals, metric: int, periods: Mapping[int, float]) -> IdleTime:
    """As the profile states it, or else from the gaps between the launches of all streams."""
    traced = [(thread, thread.launches) for thread in profile.threads if thread.device is not None and thread.launches]
    is_doubtful = any(thread.lost_rows for thread, _ in traced)
    if len(totals.idle):
        idle, around = totals.idle.total(metric), float(np.nansum(totals.idle.inclusive[:, metric]))
        # An idle row either encloses the device's work, or stands beside it.
        return IdleTime(idle, around if around > idle else idle + totals.total(Side.DEVICE, metric), is_doubtful)
    if profile.metrics[metric].role not in _CLOCKS:
        return IdleTime()
    idle = whole = 0.0
    for thread, launches in traced:
        # Some writers show all copies as a device of their own.
        runs_kernels = any(profile.symbols[index].kind is Kind.KERNEL for index in thread.timers.symbol)
        if runs_kernels and thread.node in periods and has_real_starts(launches):
            whole += periods[thread.node]
            idle += periods[thread.node] - _busy_time(launches)
            is_doubtful |= launches.start is not None and bool(np.isnan(launches.start).any())
    # What is left below a nanosecond is rounding.
    return IdleTime(idle, whole, is_doubtful) if idle >= 0.001 else IdleTime()


def _starts_and_ends(launches: Launches) -> tuple[Floats, Floats]:
    """Of those whose times are times."""
    starts = np.empty(0) if launches.start is None else launches.start
    ends = starts + launches.duration
    is_sound = np.isfinite(ends) & (launches.duration >= 0)
    return (starts, ends) if is_sound.all() else (starts[is_sound], ends[is_sound])


def _busy_time(launches: Launches) -> float:
    """The time in which at least one launch ran. Nothing runs between the nth end and the start after the nth."""
    starts, ends = _starts_and_ends(launches)
    if not len(starts):
        return 0
    gaps = np.sort(starts)
    ends.sort()
    extent = ends[-1] - gaps[0]
    gaps[1:] -= ends[:-1]
    return float(extent - gaps[1:].sum(where=gaps[1:] > 0))
