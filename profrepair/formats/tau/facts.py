"""The little that is kept of each thread for the rules about a run."""

import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from profrepair.formats.api.format import FileResult, KernelTime, Run

_GPU_BUILD = re.compile(r"-(cupti|cuda|opencl)\b")


class Place(NamedTuple):
    node: int
    context: int
    thread: int

    def __str__(self) -> str:
        return f"{self.node}.{self.context}.{self.thread}"


@dataclass(slots=True)
class ThreadFacts:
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
    device: str | None = None
    """Set on a thread that stands for a GPU."""
    device_number: int | None = None
    timers: int = 0
    calls: float = 0
    events: int = 0
    longest_time: float = 0
    """The largest inclusive value of the first metric."""
    gpu_call: str | None = None
    """A call by which it gives a GPU work."""
    has_gpu_data: bool = False
    kernels: tuple[KernelTime, ...] = ()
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
        self.built_for_gpu = _GPU_BUILD.search(metadata.get("TAU Makefile", "").rpartition("/")[2]) is not None
        if "CUDA Device" in metadata:
            self.device_number = _integer(metadata["CUDA Device"])
            self.device = metadata.get(f"GPU[{self.device_number}] Name", f"CUDA device {metadata['CUDA Device']}")
        elif "OpenCL Device" in metadata:
            self.device = f"OpenCL device {metadata['OpenCL Device']}"


@dataclass(slots=True)
class FileFacts:
    threads: list[ThreadFacts]
    stub: tuple[str, int] | None = None
    """What is wrong with a text file that is too short to name its metric, and its size."""
    lacks_ranks: bool = False
    """Ranks are missing from the file, and either a finding says so or it never had them."""


def threads_of(run: Run) -> Iterator[tuple[FileResult, ThreadFacts]]:
    return ((file, thread) for file in run.files for thread in file.summary_as(FileFacts).threads)


def _integer(text: str | None) -> int | None:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 20 else None


def _shared(text: str | None) -> str | None:
    """A hundred thousand ranks hold the same few strings."""
    return sys.intern(text) if text else None
