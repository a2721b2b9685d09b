"""What is known of one profiled process, whatever table it came from."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from profrepair.core.limits import REPORT_ENTRIES
from profrepair.formats.api.format import KernelTime
from profrepair.formats.api.reading import Reading

if TYPE_CHECKING:
    from profrepair.formats.nvprof.loading import ProcessLoader

KernelTotals = dict[tuple[str, str | None], KernelTime]
"""By name and device, as nvprof prints them."""


class Remark(NamedTuple):
    line: int
    text: str


class UnreadTable(NamedTuple):
    line: int
    message: str
    is_lost: bool
    """It is of a kind that is read when it is intact."""


@dataclass
class Process:
    reading: Reading
    loader: "ProcessLoader | None"
    at: int
    pid: str | None = None
    command: str | None = None
    device: str | None = None
    """The device that the tables from here on are about, where nvprof names one."""
    range: str | None = None
    """The NVTX range that the tables from here on are about. Their rows repeat those of the main summary."""
    rows: Counter[str] = field(default_factory=Counter)
    """How many rows it has in each group."""
    summed: KernelTotals = field(default_factory=dict)
    traced: KernelTotals = field(default_factory=dict)
    source_files: dict[str, str] = field(default_factory=dict)
    """By kernel, as far as the table of OpenACC constructs names them."""
    has_banner: bool = False
    has_results: bool = False
    has_failed: bool = False
    """nvprof printed an error, which says why results are missing."""
    result_file: Remark | None = None
    loss: Remark | None = None
    emptiness: Remark | None = None
    unread: list[UnreadTable] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"process {self.pid}" if self.pid else "the program"


def add_kernel(totals: KernelTotals, kernel: KernelTime) -> None:
    key = (kernel.name, kernel.device)
    if first := totals.get(key):
        time = (first.device_time or 0) + (kernel.device_time or 0)
        longest = max(first.longest or 0, kernel.longest or 0) or None
        totals[key] = first._replace(launches=first.launches + kernel.launches, device_time=time, longest=longest)
    elif len(totals) < REPORT_ENTRIES:
        totals[key] = kernel
