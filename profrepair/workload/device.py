"""What the OpenACC-like layer needs of a device."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal, NamedTuple

from profrepair.workload.expressions import Array, Buffer, Expression, Reals, Reducer

TimingMethod = Literal["cupti", "events", "host-clock"]


class Work(Enum):
    KERNEL = auto()
    REDUCTION = auto()
    """The second kernel of a reduction, which joins what the blocks of the first have found."""
    COPY_IN = auto()
    COPY_OUT = auto()

    @property
    def is_copy(self) -> bool:
        return self in (Work.COPY_IN, Work.COPY_OUT)


class Geometry(NamedTuple):
    grid: tuple[int, int]
    block: int


@dataclass(frozen=True, slots=True)
class Task:
    """A launch or a copy. The CPU has no geometry and no occupancy."""

    work: Work
    name: str = ""
    bytes: int = 0
    geometry: Geometry | None = None
    occupancy: float | None = None


class Prepared(NamedTuple):
    """A task that is compiled and has its arguments, so that neither is timed."""

    task: Task
    issue: Callable[[], object]


class HostTimes(NamedTuple):
    """Nanoseconds that the host spent on a task."""

    call: int
    wait: int


class Interval(NamedTuple):
    """When the device worked on a task, in nanoseconds since 1970."""

    start: int
    end: int


class Device(ABC):
    """It does one task at a time, and the host waits for each, as for OpenACC with no `async` clause."""

    name: str
    timing: TimingMethod

    @abstractmethod
    def allocate(self, like: Reals) -> Buffer: ...

    @abstractmethod
    def copy_in(self, source: Reals, target: Buffer) -> Prepared: ...

    @abstractmethod
    def copy_out(self, source: Buffer, target: Reals) -> Prepared: ...

    @abstractmethod
    def assignment(self, name: str, target: Array, value: Expression) -> Prepared: ...

    @abstractmethod
    def reduction(
        self, names: tuple[str, str], reducer: Reducer, value: Expression, result: Buffer
    ) -> tuple[Prepared, Prepared]:
        """The two kernels that leave one number in `result`."""

    @abstractmethod
    def run(self, prepared: Prepared) -> HostTimes:
        """Do the task, to its end."""

    @abstractmethod
    def take_intervals(self) -> list[Interval]:
        """One for each task that has run since the last call, in order."""
