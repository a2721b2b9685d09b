"""What the rules about a run need to know of one trace."""

from dataclasses import dataclass, field

from profrepair.formats.api.format import KernelTime


@dataclass
class Summary:
    rank: int | None = None
    world_size: int | None = None
    period_ns: tuple[int, int] | None = None
    """Its first and last moment, counted from 1970. None where its clock starts elsewhere."""
    first_step: int | None = None
    """The lowest N of its annotations `ProfilerStep#N`."""
    has_gpu_data: bool = False
    kernels: list[KernelTime] = field(default_factory=list)
