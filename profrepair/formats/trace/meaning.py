"""What each writer means by its categories and its tracks."""

import re
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from profrepair.formats.trace.events import Events, Id, Label, as_text


class Work(IntEnum):
    """What a slice stands for."""

    NOTHING = 0
    ROUTINE = 1
    REGION = 2
    """It marks a stretch of time whose work other slices measure."""
    KERNEL = 3
    COPY = 4


class Sense(NamedTuple):
    work: Work
    is_on_device: bool = False


_KERNEL, _COPY, _DEVICE_REGION = Sense(Work.KERNEL, True), Sense(Work.COPY, True), Sense(Work.REGION, True)
_ROUTINE, _REGION = Sense(Work.ROUTINE), Sense(Work.REGION)
COUNTER_RANGE = "cuda_profiler_range"
_MTIA = "mtia_ccp_events"
_BY_CATEGORY = {
    "kernel": _KERNEL,
    **dict.fromkeys(["gpu_memcpy", "gpu_memset", "memcpy", "memset"], _COPY),
    **dict.fromkeys(["gpu_user_annotation", "cuda_sync", COUNTER_RANGE], _DEVICE_REGION),
    "user_annotation": _REGION,
    _MTIA: Sense(Work.ROUTINE, True),
}
_DEVICE_CATEGORIES = {"GPU", "gpu_op"}
"""Those of APEX and unitrace, which hold both kernels and copies."""
_COPY_NAME = re.compile(r"Mem(?:cpy|set)|Memory ?(?:Copy|Fill)|MEMCPY")
_XLA_DEVICE = re.compile(r"(?:\S+ )?/device:[GT]PU:\d+(?:/(?P<part>\S+))?")
_ROCPROF_DEVICE = re.compile(r"GPU ?\d+")
_ROCPROF_OTHERS = {"COPY": _COPY, "Markers and Ranges": _REGION}
_RUNTIME_CATEGORIES = {"cuda_runtime", "cuda_driver", "runtime"}
_OPERATOR_CATEGORIES = {"cpu_op", "operator"}
STEP = re.compile(r"ProfilerStep#([0-9]{1,18})")
TAU_ROOT = ".TAU application"


def sense_of(label: Label, tid: Id, events: Events) -> Sense:
    """`tid` is the label's thread, or the one that its spare track stands for."""
    category = label.category.lower()
    # Kineto has tracks for its own window and for its own overhead, which are no threads of the program.
    if (category == "trace" and label.pid in ("Spans", "Traces")) or (category, label.pid) == ("overhead", -1):
        return Sense(Work.NOTHING)
    if category in _BY_CATEGORY and (category != "kernel" or label.phase == "X"):
        return _BY_CATEGORY[category]
    if label.category in _DEVICE_CATEGORIES:
        return _kernel_or_copy(label.name)
    if category in _OPERATOR_CATEGORIES and (STEP.fullmatch(label.name) or label.name.startswith("Optimizer.")):
        # Before 2022, Kineto gave annotations no category of their own.
        return _REGION
    process = events.process_names.get(label.pid, label.pid if isinstance(label.pid, str) else "")
    return _sense_in_process(process, events.thread_names.get((label.pid, tid), ""), label.name)


def _sense_in_process(process: str, thread: str, name: str) -> Sense:
    if xla := _XLA_DEVICE.match(process):
        # The other tracks of a device show the same kernels again, grouped by step, module or operation.
        if thread.startswith("Stream #") or re.fullmatch(r"stream:\d+", xla["part"] or ""):
            return _kernel_or_copy(name)
        return Sense(Work.ROUTINE, True) if "TPU" in process and thread == "XLA Ops" else _DEVICE_REGION
    if _ROCPROF_DEVICE.fullmatch(process):
        return _KERNEL
    if process.startswith("GPU Barriers") or process == "CUDA functions":
        return _DEVICE_REGION
    return _ROCPROF_OTHERS.get(process, _ROUTINE)


def _kernel_or_copy(name: str) -> Sense:
    return _COPY if _COPY_NAME.search(name) else _KERNEL


def is_runtime_call(label: Label) -> bool:
    return label.category.lower() in _RUNTIME_CATEGORIES


def is_operator(label: Label) -> bool:
    return label.category.lower() in _OPERATOR_CATEGORIES


def is_waiting(label: Label) -> bool:
    """The calls of well-known libraries that only wait are known by their names, in every format."""
    return (label.category, label.name) == (_MTIA, "event_wait")


def is_xla(events: Events) -> bool:
    return any("/host:CPU" in name for name in events.process_names.values())


def device_name(pid: Id, events: Events, metadata: Mapping[str, object]) -> str:
    """Kineto numbers the process of a GPU as the GPU, and lists their models in its header."""
    devices = metadata.get("deviceProperties") or metadata.get("computeProperties")
    for device in devices if isinstance(devices, list) else ():
        if isinstance(device, dict) and device.get("id") == pid and isinstance(name := device.get("name"), str):
            return as_text(name)
    if "schemaVersion" in metadata or pid not in events.process_names:
        return pid if isinstance(pid, str) else f"GPU {pid}"
    return events.process_names[pid]
