"""The little that is kept of each thread for the rules about a run."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from profrepair.core.pickling import PickledByFields, pickled_as_tuple
from profrepair.core.repairs import Repair
from profrepair.formats.api.format import FileResult, KernelTime, Run
from profrepair.formats.tau import gpu
from profrepair.formats.tau.gpu import Device


@pickled_as_tuple
class Place(NamedTuple):
    node: int
    context: int
    thread: int

    def __str__(self) -> str:
        return f"{self.node}.{self.context}.{self.thread}"

    @property
    def main_thread(self) -> "Place":
        """The first thread of the same process."""
        return self._replace(thread=0) if self.thread else self

    @property
    def in_words(self) -> str:
        """Such as `rank 1, thread 2`. Context 0 and thread 0 go without saying."""
        numbers = [
            f"{noun} {number}" for noun, number in (("context", self.context), ("thread", self.thread)) if number
        ]
        return ", ".join([f"rank {self.node}", *numbers])


@dataclass(slots=True)
class ThreadFacts(PickledByFields):
    place: Place
    metric: str | None = None
    """The first, where a file has several. None if too little is left to tell."""
    host: str | None = None
    pid: str | None = None
    executable: str | None = None
    started: int | None = None
    """In microseconds since 1970."""
    ended: int | None = None
    last_seen: int | None = None
    """A moment at which it was surely still running."""
    uses_mpi: bool = False
    built_for_gpu: bool = False
    gpu: Device | None = None
    """Set on a thread that stands for a GPU."""
    holds_calls: bool = False
    has_phases: bool = False
    """TAU was built for phases. It then writes `phase => timer` where others write `caller => timer`."""
    timers: int = 0
    calls: float = 0.0
    events: int = 0
    longest_time: float = 0.0
    """The largest inclusive value of the first metric."""
    gpu_call: str | None = None
    """A call by which it gives a GPU work."""
    has_gpu_data: bool = False
    kernels: tuple[KernelTime, ...] = ()
    throttled: tuple[str, ...] = ()
    """The timers that TAU stopped measuring."""
    is_partial: bool = False
    """Rows are missing, and a finding says so."""

    def with_no_rows(self, metric: str | None) -> "ThreadFacts":
        """A copy of what the metadata gave, to count one snapshot's rows in."""
        return replace(self, metric=metric)

    def note_metadata(self, metadata: Mapping[str, str]) -> None:
        self.host = _shared(metadata.get("Hostname") or metadata.get("Node Name"))
        self.pid = metadata.get("pid")
        self.executable = _shared(metadata.get("Executable"))
        self.started = _integer(metadata.get("Starting Timestamp")) or None
        # 0 in dumps, and in healthy merged files.
        self.ended = _integer(metadata.get("Ending Timestamp")) or None
        self.last_seen = _integer(metadata.get("Timestamp"))
        self.uses_mpi = "MPI Processor Name" in metadata
        self.built_for_gpu = gpu.is_built_in(metadata)
        self.gpu = gpu.device_of(metadata)
        self.has_gpu_data = self.gpu is not None and self.gpu.has_only_samples
        self.holds_calls = gpu.is_thread_of_calls(metadata)
        self.has_phases = "-PROFILEPHASE" in metadata.get("TAU Config", "")

    @property
    def device(self) -> str | None:
        return self.gpu and self.gpu.title

    @property
    def sort(self) -> "ThreadSort":
        return ThreadSort(self.gpu is not None, self.holds_calls and self.gpu is None, self.has_phases)


class ThreadSort(NamedTuple):
    """What, apart from its name, decides the meaning of a timer."""

    is_gpu: bool = False
    repeats_host: bool = False
    has_phases: bool = False


@dataclass(slots=True)
class FileFacts(PickledByFields):
    threads: list[ThreadFacts]
    stub: tuple[str, int] | None = None
    """What is wrong with a text file that is too short to name its metric, and its size."""
    lacks_ranks: bool = False
    """Ranks are missing from the file, and either a finding says so or it never had them."""
    unfinished_at: int | None = None
    """The line of the last snapshot, where that is not the final one."""
    has_groups: bool = True
    """False for a text file in which no timer has a GROUP."""
    group_repair: Repair | None = None
    """Gives the timers of such a file one."""


def threads_of(run: Run) -> Iterator[tuple[FileResult, ThreadFacts]]:
    return ((file, thread) for file in run.files for thread in file.summary_as(FileFacts).threads)


def _integer(text: str | None) -> int | None:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 20 else None


def _shared(text: str | None) -> str | None:
    """A hundred thousand ranks hold the same few strings."""
    return sys.intern(text) if text else None
