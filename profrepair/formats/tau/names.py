"""What TAU's names mean. Everything else about a name is opaque."""

import re
from typing import NamedTuple

from profrepair.core.meaning import Kind
from profrepair.core.text import decode
from profrepair.formats.api.builder import ProfileBuilder

ROOT = ".TAU application"
PATH_ARROW = "=>"
SAMPLING_TAGS = ("[SAMPLE]", "[CONTEXT]", "[SUMMARY]", "[UNWIND]")
PARAMETER_GROUP = "TAU_PARAM"
KERNEL_GROUP = "TAU_GPU_KERNEL"
COPY_GROUP = "TAU_GPU_MEMORY_COPY"
GPU_INITIALS = ("cuda", "cuLa", "cuMe", "cuGr", "CUre", "clEn", "cl_i", "Memo", "GPU:")
"""On a host thread, only a name that begins so, or is in `KERNEL_GROUP`, tells of a GPU."""

# Traits of a timer, as bits.
IS_PATH = 1
OVERLAPS = 2
"""A sample or a parameter's row: its time is in another timer's too."""
MAY_BE_GPU = 4

_DEVICE_COPY = re.compile(r"(?:GPU: )?(?:Memory copy|Memcpy|Copy(?:Host|Device)|(?:Read|Write|Copy)(?:Buffer|Image))")
_DEVICE_WAIT = re.compile(r"(?:GPU: )?(?:Context|Stream|Event) (?:Synchronize|Wait)")
_GPU_WORK_CALL = re.compile(
    r"(?:\w+ )?(?:cu(?:da)?(?:Graph)?Launch|cu(?:da)?Memcpy|cudaConfigureCall"
    r"|clEnqueue(?:NDRangeKernel|Task|ReadBuffer|WriteBuffer))\w*(?:\(|$| \[| C$)"
)
_SIZE_EVENT = re.compile(
    r"Message size (?:for|sent to|received from) |(?:Bytes|Memory) copied from |Heap (?:Allocate|Free)(?:$| [<:])"
    r"|(?:Heap Memory Used|Memory Footprint \(VmRSS\)) \(KB\)(?:$| at E| :)"
)


class Name(NamedTuple):
    text: str
    group: str = ""


def tidy(raw: bytes) -> str:
    """Both viewers take names that differ only in their blanks for one."""
    return decode(b" ".join(raw.split())) or "(unnamed)"


def tidy_group(raw: bytes) -> str:
    return "|".join(filter(None, (decode(group.strip()) for group in raw.split(b"|"))))


def traits_of(name: Name) -> int:
    overlaps = PARAMETER_GROUP in name.group or any(tag in name.text for tag in SAMPLING_TAGS)
    may_be_gpu = name.text.startswith(GPU_INITIALS) or KERNEL_GROUP in name.group
    return IS_PATH * (PATH_ARROW in name.text) | OVERLAPS * overlaps | MAY_BE_GPU * may_be_gpu


def kind_of(name: Name, on_gpu_thread: bool) -> Kind:
    text = name.text
    if PATH_ARROW in text:
        return Kind.CALLPATH
    if any(tag in text for tag in SAMPLING_TAGS):
        return Kind.SAMPLE
    # APEX has one thread, and tells GPU work by its name alone.
    if not (on_gpu_thread or KERNEL_GROUP in name.group or text.startswith(("GPU: ", "Memory copy "))):
        return Kind.ROUTINE
    if _DEVICE_COPY.match(text) or COPY_GROUP in name.group:
        return Kind.COPY
    if text == ROOT or "TAU_REMOTE" in name.group or _DEVICE_WAIT.match(text):
        return Kind.ROUTINE
    return Kind.KERNEL


def gives_gpu_work(name: str) -> bool:
    """Is it a call of CUDA or OpenCL that launches or copies? A query about devices is not."""
    return _GPU_WORK_CALL.match(name) is not None


def is_size(event: str) -> bool:
    """Is it one of TAU's own user events that count bytes? A program's own may rightly be negative."""
    return _SIZE_EVENT.match(event) is not None


def event_symbol(builder: ProfileBuilder, name: str) -> int:
    return builder.symbol(name, Kind.EVENT)


def is_time(metric: str) -> bool:
    """pprof's own test."""
    return "time" in metric.lower()


def rank_as_clock(metric: str) -> tuple[bool, bool]:
    """Highest for the metric that a user most likely wants to see: wall-clock time."""
    return metric.removeprefix("MULTI__") == "TIME", is_time(metric)


def metric_folder(metric: str) -> str:
    return "MULTI__" + re.sub(r'[\s/\\?%*:|"<>=\0]', "_", metric)[:200]
