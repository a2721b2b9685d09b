"""What Score-P's metrics, regions and locations mean, as data for the model."""

import re
from collections import Counter

from profrepair.core.meaning import Category, Meaning, MetricRole, Role
from profrepair.formats.cubex.anchor import Anchor, Location, Metric, Region

TIME = "time"
COLLAPSE = "COLLAPSE"

_MICROSECONDS = {"sec": 1e6, "s": 1e6, "seconds": 1e6, "msec": 1e3, "ms": 1e3, "usec": 1.0, "us": 1.0}
_GPU_PARADIGMS = ("cuda", "hip", "opencl", "openacc")
_IDLE_NAMES = ("COMPUTE IDLE", "IDLE")
# Old files give no role.
_ARTIFICIAL_NAMES = (*_IDLE_NAMES, "KERNELS", "THREADS", "TASKS", "BUFFER FLUSH", "TRACE BUFFER FLUSH", COLLAPSE)
_WAITING_ROLES = ("barrier", "implicit barrier", "taskwait", "thread wait")
# MPI goes by name: MPI_Ibarrier has the role of a barrier and does not wait, and MPI_Wait has no such role.
_WAITING_NAME = re.compile(
    r"MPI_(?:Barrier|Wait(?:all|any|some)?|Probe|Mprobe|Win_wait|Win_fence)$"
    r"|!\$omp (?:implicit barrier|ibarrier|barrier|taskwait)\b|pthread_(?:join|barrier_wait|cond_(?:timed)?wait)$"
)


def is_time(metric: Metric) -> bool:
    return metric.name.lower() == TIME and metric.unit in _MICROSECONDS


def counts_calls(metric: Metric) -> bool:
    """`CALLS` is the name in a file that was converted from TAU."""
    return metric.name.lower() in ("visits", "calls")


def scale_of(metric: Metric) -> float:
    return _MICROSECONDS.get(metric.unit, 1.0)


def role_of(metric: Metric) -> MetricRole:
    has_time_unit = metric.unit in _MICROSECONDS
    if metric.value_type == "MINDOUBLE":
        return MetricRole.MINIMUM_TIME if has_time_unit else MetricRole.MINIMUM
    if metric.value_type == "MAXDOUBLE":
        return MetricRole.MAXIMUM_TIME if has_time_unit else MetricRole.MAXIMUM
    if has_time_unit:
        return MetricRole.WALL_TIME if is_time(metric) else MetricRole.DERIVED_TIME
    return MetricRole.BYTES if metric.unit in ("byte", "bytes") else MetricRole.COUNT


def is_artificial(region: Region) -> bool:
    """Score-P made it up, to group call paths or to account for its own work."""
    return region.role == "artificial" or (not region.role and region.name in _ARTIFICIAL_NAMES)


def may_be_a_kernel(region: Region) -> bool:
    """It is one if it ran on a GPU's stream."""
    return not is_artificial(region) and region.role not in _WAITING_ROLES


def meaning_of(region: Region, is_only_root: bool) -> Meaning:
    if is_artificial(region) and region.name in _IDLE_NAMES:
        return Meaning(Role.IDLE)
    if is_only_root and is_artificial(region):
        return Meaning(category=Category.ROOT)
    is_waiting = _WAITING_NAME.match(region.name) or (region.role in _WAITING_ROLES and region.paradigm != "mpi")
    category = Category.GPU_CALL if region.paradigm in _GPU_PARADIGMS and not is_artificial(region) else None
    return Meaning(Role.WAITING if is_waiting else Role.WORK, category)


def is_on_gpu(location: Location) -> bool:
    """Score-P 8 renamed the type."""
    return location.type in ("gpu", "accelerator stream", "accelerator")


def executable_of(anchor: Anchor) -> str | None:
    """Since Score-P 5, the root of the call tree is named after the program."""
    roots = [anchor.regions[anchor.tree.regions[root]] for root in anchor.tree.roots[:1]]
    names = (root.name for root in roots if root.paradigm == "measurement" and root.name not in _ARTIFICIAL_NAMES)
    return next(names, None)


def places_of(anchor: Anchor) -> list[tuple[int, int, int]]:
    """The node, context and thread of each location. A GPU's context becomes a further context of its process."""
    rank_of_process = {group.name: group.rank for group in anchor.groups if group.type == "process"}
    contexts: Counter[int] = Counter()
    of_group: dict[int, tuple[int, int]] = {}
    for number, group in sorted(enumerate(anchor.groups), key=lambda pair: pair[1].type != "process"):
        node = group.rank if group.type == "process" else rank_of_process.get(group.creator, group.rank)
        of_group[number] = node, contexts[node]
        contexts[node] += 1
    places = [(*of_group[location.group], location.rank) for location in anchor.locations]
    if len(set(places)) < len(places):
        return [(node, context, number) for number, (node, context, _) in enumerate(places)]
    return places
