"""What a producer's module says about one of its databases."""

from collections.abc import Callable
from dataclasses import dataclass, field

from profrepair.formats.nsight.database.activities import Activity


@dataclass
class Diagnostics:
    """The few of nsys's own messages that mean something. None is ever quoted: they can hold the job's paths."""

    dropped_events: int = 0
    lost_cpu_events: int = 0
    unflushed_processes: set[int] = field(default_factory=set)
    unsupported_driver: str | None = None
    failed_to_process: bool = False
    saw_no_cuda: bool = False


@dataclass(kw_only=True)
class Schema:
    activities: list[Activity]
    device_name: Callable[[int, int], str | None]
    """Takes a process and the number of a device."""
    pid_of: Callable[[int], int | None]
    programs: dict[int, str] = field(default_factory=dict)
    """By process."""
    metadata: dict[str, str] = field(default_factory=dict)
    session: str | None = None
    diagnostics: Diagnostics = field(default_factory=Diagnostics)
    selection: str | None = None
    """Why it holds only a chosen part of the run, in which a launch needs no kernel."""
    traces_cuda: bool = True
    stopped_early: bool = False
    lacks_names: bool = False
    may_omit_names: bool = False
    """Only chosen tables were exported, and that of the names need not be one."""
