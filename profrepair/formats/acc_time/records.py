"""What a report says, as it says it. Times are whole microseconds; `at` is a line of the log, `line` of the source."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

UNKNOWN = "(unknown)"
"""What the runtime prints for a file or a routine that it has no name for."""


class Timing(NamedTuple):
    total: int
    maximum: int
    minimum: int
    average: int
    at: int = 0


@dataclass
class Operation:
    """All launches of one kernel, or all copies in one direction at one line."""

    kind: str
    """`kernel`, `reduction kernel`, `copyin` or `copyout`."""
    line: int
    count: int
    device: Timing | None = None
    elapsed: Timing | None = None
    grid: str | None = None
    block: str | None = None
    at: int = 0

    @property
    def is_kernel(self) -> bool:
        return self.kind.endswith("kernel")

    @property
    def never_finished(self) -> bool:
        """The runtime prints zeros, and no elapsed time, for a kernel that the program died in."""
        return self.is_kernel and self.elapsed is None and self.device is not None and not any(self.device[:4])

    @property
    def grid_widths(self) -> tuple[int, int] | None:
        """The range of the first size of a grid such as `16-20x4`."""
        bounds = (self.grid or "").partition("x")[0].split("-")
        return (int(bounds[0]), int(bounds[-1])) if all(map(str.isdecimal, bounds)) else None

    @property
    def measured(self) -> Timing | None:
        return None if self.never_finished else self.device


@dataclass
class Region:
    kind: str
    """Such as `compute region` or `update directive`. In the old layout, `region`."""
    line: int
    count: int
    operations: list[Operation] = field(default_factory=list)
    times: dict[str, int | None] = field(default_factory=dict)
    """The old layout's `total`, `init`, `region`, `kernels` and `data`. The runtime can leave a number out."""
    without_init: Timing | None = None
    at: int = 0


@dataclass
class Routine:
    name: str
    file: str | None = None
    device_type: str = "NVIDIA"
    device_number: int | None = 0
    """None in the old layout, which names no device."""
    host_thread: int | None = None
    total: int | None = None
    regions: list[Region] = field(default_factory=list)
    at: int = 0

    @property
    def is_old(self) -> bool:
        return self.device_number is None

    def operations(self) -> Iterator[Operation]:
        return (operation for region in self.regions for operation in region.operations)

    def name_of(self, operation: Operation) -> str:
        """A kernel gets the name that the compiler gives it, and other profilers show."""
        if not operation.is_kernel:
            return f"{self.name}:{operation.line} {operation.kind}"
        return f"{self.name}_{operation.line}_gpu{'' if operation.kind == 'kernel' else '__red'}"
