"""What a row and a metric mean. Apart from the model, so that `check` need not import pydantic."""

from enum import StrEnum
from typing import NamedTuple


class Kind(StrEnum):
    """What a name in a profile stands for."""

    ROUTINE = "routine"
    KERNEL = "kernel"
    COPY = "copy"
    CALLPATH = "callpath"
    SAMPLE = "sample"
    LINE = "line"
    REGION = "region"
    EVENT = "event"


class Role(StrEnum):
    """How a row's time counts. Work, waiting and idle time add up to a thread's time; the others measure it again."""

    WORK = "work"
    WAITING = "waiting"
    IDLE = "idle"
    SAMPLE = "sample"
    REPEAT = "repeat"

    @property
    def repeats(self) -> bool:
        return self in (Role.SAMPLE, Role.REPEAT)


class Category(StrEnum):
    """What sort of code a row measures, where that matters to a reader of the profile."""

    GPU_CALL = "gpu-call"
    """A call by the host to CUDA, HIP or OpenCL."""
    MPI_CALL = "mpi-call"
    ROOT = "root"
    """The timer around a whole thread. Its own time is that of code which no other timer covers."""
    ENTRY_POINT = "entry-point"
    """The same for a program's or a thread's first function, which the profiler wrapped."""
    UNNAMED_THREAD = "unnamed-thread"
    """The entry point of a thread whose code is unknown. In a run with GPU work, that is the driver's thread."""
    UNRESOLVED = "unresolved"
    """A sample in a known library, for which no symbol was found."""
    UNKNOWN_CODE = "unknown-code"
    """A sample with neither a symbol nor a library."""


class MetricRole(StrEnum):
    """What a metric measures."""

    WALL_TIME = "wall-time"
    """Where no metric is device time, a kernel's wall time is its time on the device."""
    CPU_TIME = "cpu-time"
    DEVICE_TIME = "device-time"
    LAUNCH_TIME = "launch-time"
    """For a kernel or a copy: the time that the host spent in the call that started it."""
    COUNT = "count"
    BYTES = "bytes"
    RATIO = "ratio"
    """It does not add up over rows or threads."""
    DERIVED_TIME = "derived-time"
    """A time that an analysis worked out from the wall time, such as the part of it that was spent in barriers."""
    MINIMUM_TIME = "minimum-time"
    """The shortest call. Minima and maxima do not add up, and have only inclusive values."""
    MAXIMUM_TIME = "maximum-time"
    MINIMUM = "minimum"
    """The least value of something that is no time."""
    MAXIMUM = "maximum"

    @property
    def is_time(self) -> bool:
        return self.endswith("-time")

    @property
    def is_minimum(self) -> bool:
        return self in (MetricRole.MINIMUM, MetricRole.MINIMUM_TIME)

    @property
    def is_extreme(self) -> bool:
        return self.is_minimum or self in (MetricRole.MAXIMUM, MetricRole.MAXIMUM_TIME)


class Meaning(NamedTuple):
    """What a reader states about a name. `model.Symbol` has the same fields, and describes them."""

    role: Role = Role.WORK
    category: Category | None = None
    label: str | None = None
    routine: str | None = None
    callers: tuple[str, ...] = ()
    sampled_in: str | None = None
