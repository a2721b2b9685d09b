"""What one run of a workload measured. Every file of a set is made from this and nothing else."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.workload.device import HostTimes, Interval, Task


class Construct(StrEnum):
    """In the words of an ACC_TIME report."""

    COMPUTE = "compute region"
    DATA = "data region"
    UPDATE = "update directive"


@dataclass(eq=False)
class Routine:
    """All calls of a routine. Times are the host's, in nanoseconds."""

    name: str
    line: int
    line_count: int
    calls: int = 0
    inclusive: int = 0
    in_callees: int = 0
    calls_made: int = 0
    regions: dict[int, "Region"] = field(default_factory=dict)
    """By line."""

    def timer_row(self) -> list[float]:
        """Calls, calls made, and exclusive and inclusive microseconds."""
        return [self.calls, self.calls_made, (self.inclusive - self.in_callees) / 1000, self.inclusive / 1000]

    def sites(self) -> Iterator["Site"]:
        for region in self.regions.values():
            yield from region.sites.values()


@dataclass(eq=False)
class Region:
    """All passes through one directive."""

    construct: Construct
    line: int
    times: list[int] = field(default_factory=list)
    """The host's nanoseconds for each pass. Those of a data region are its entry and exit, without its body."""
    sites: dict[tuple[int, object], "Site"] = field(default_factory=dict)
    """By line and kind of work."""


@dataclass(eq=False)
class Operation:
    """One launch or copy."""

    task: Task
    called: int
    """When the host began it, in nanoseconds after the start of the run."""
    host: HostTimes
    device: Interval = Interval(0, 0)  # noqa: RUF009
    """Known only after the run."""

    @property
    def device_time(self) -> float:
        """In microseconds."""
        return (self.device.end - self.device.start) / 1000

    @property
    def elapsed_time(self) -> float:
        """Microseconds from the call until the host knew that the device was done."""
        return sum(self.host) / 1000


@dataclass(eq=False)
class Site:
    """All launches of one kernel, or all copies one way at one line."""

    line: int
    operations: list[Operation] = field(default_factory=list)

    @property
    def task(self) -> Task:
        return self.operations[0].task

    def device_times(self) -> NDArray[np.float64]:
        return np.array([operation.device_time for operation in self.operations])

    def elapsed_times(self) -> NDArray[np.float64]:
        return np.array([operation.elapsed_time for operation in self.operations])


class Call(NamedTuple):
    """One call of a routine. Times are the host's, in nanoseconds after the start of the run."""

    name: str
    start: int
    duration: int


class Recording(NamedTuple):
    file: str
    routines: list[Routine]
    """In the order of the source."""
    operations: list[Operation]
    """In the order in which they ran."""
    calls: list[Call]
    started: int
    """Nanoseconds since 1970."""
    duration: int

    def sites(self) -> Iterator[Site]:
        for routine in self.routines:
            yield from routine.sites()

    def kernels(self) -> list[Site]:
        return [site for site in self.sites() if not site.task.work.is_copy]
