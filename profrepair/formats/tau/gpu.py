"""How TAU's GPU back ends name their threads and timers. docs/formats/tau.md has them in a table.

TAU gives each stream or queue of a GPU a thread of its own. Some back ends say so in its metadata, and some do not.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from profrepair.core.meaning import Kind
from profrepair.formats.tau import names
from profrepair.formats.tau.names import Name

THREAD_ATTRIBUTES = rb"(?:CUDA|OpenCL) Device|ROCM_(?:GPU|THREAD|CU)_ID|L0_GPU_|NCCL_RANK_ID|CUPTI SAMPLES"
"""A pattern for the metadata that this module needs."""

_BUILD = re.compile(r"-(?:cupti|cuda|opencl|rocm|rocprof\w*|roctracer|level_zero)\b")
_TAG = re.compile(r"GPU: |\[L0\] GPU: |\[ROCm Kernel\] ")
_KERNEL_PREFIX = re.compile(rf"{_TAG.pattern}|(?:KernelExecution|hip\w*Launch\w*) (?=\S)")
_COPY_OF_ANY_THREAD = ("Memory copy ", "MEMORY_COPY")
_COPY = re.compile(
    r"Memory copy|MEMORY_COPY|(?:hip)?Memcpy|Copy(?:Host|Device)|(?:Read|Write|Copy)(?:Buffer|Image)"
    r"|zeCommandListAppend(?:Memory(?:Copy|Fill)|ImageCopy)|OpenMP Target DataOp Xfer"
)
_WAIT = re.compile(r"(?:Context|Stream|Event) (?:Synchronize|Wait)|(?:zeCommandListAppend)?Barrier$|Marker$")
_UPKEEP = re.compile(r"OpenMP Target DataOp |zeCommandListAppend")
# rocprofiler 2 and CUPTI's OpenACC records put calls by the host on a GPU's thread.
_HOST_CALL = re.compile(r"(?!hipMemcpy)(?:hip[A-Z]|hsa_)\w*$|OpenACC [a-z ]+$")
_OTHER_RUNTIME_CALL = re.compile(r"ze[A-Z]\w+$|hsa_\w+$")
_WORK_CALL = re.compile(
    r"(?:\w+ )?(?:(?:cu(?:da)?|hip(?:Ext)?(?:Module)?)(?:(?:Graph)?Launch(?!HostFunc)|Memcpy)|cudaConfigureCall"
    r"|clEnqueue(?:NDRangeKernel|Task|ReadBuffer|WriteBuffer)|zeCommandListAppend(?:Launch|MemoryCopy))"
    r"\w*(?:\(|$| \[| C$)|hip\w*Launch\w* "
)


class Device(NamedTuple):
    title: str
    name: str | None = None
    """The product's name, where TAU gives it."""
    number: int | None = None
    """As other profilers count devices. ROCm's ids are those of its agents, which include the CPUs."""
    has_only_samples: bool = False


UNNAMED_DEVICE = Device("GPU")


def device_of(metadata: Mapping[str, str]) -> Device | None:
    """The GPU that a thread stands for, if its metadata says so."""
    if (text := metadata.get("CUDA Device")) is not None:
        number = int(text) if re.fullmatch(r"[0-9]{1,19}", text) else None
        name = metadata.get(f"GPU[{number}] Name")
        return Device(name or f"CUDA device {text}", name, number)
    if "OpenCL Device" in metadata:
        return Device(f"OpenCL device {metadata['OpenCL Device']}")
    if "ROCM_GPU_ID" in metadata:
        return Device(f"ROCm device {metadata['ROCM_GPU_ID']}", has_only_samples="ROCM_CU_ID" in metadata)
    if "L0_GPU_ID" in metadata:
        name = metadata.get("L0_GPU_NAME")
        return Device(name or f"Level Zero device {metadata['L0_GPU_ID']}", name)
    return UNNAMED_DEVICE._replace(has_only_samples=True) if "CUPTI SAMPLES" in metadata else None


def is_thread_of_calls(metadata: Mapping[str, str]) -> bool:
    """Did TAU make this thread for the HIP, HSA, RCCL or NCCL calls of a real thread, whose timers cover them too?

    The thread for the copies of rocprofiler-sdk has the same metadata. Only its rows tell it apart.
    """
    return "ROCM_THREAD_ID" in metadata or "NCCL_RANK_ID" in metadata


def is_built_in(metadata: Mapping[str, str]) -> bool:
    return _BUILD.search(metadata.get("TAU Makefile", "").rpartition("/")[2]) is not None


def is_record(name: Name) -> bool:
    """Does the row itself say that a GPU back end recorded it? APEX, with its one thread, has only such rows."""
    return names.KERNEL_GROUP in name.group or name.text.startswith(_COPY_OF_ANY_THREAD) or bool(_TAG.match(name.text))


def kind_of(name: Name, on_gpu_thread: bool) -> Kind:
    """Of a timer that is no call path and no sample."""
    if not (on_gpu_thread or is_record(name)):
        return Kind.ROUTINE
    text = _untagged(name.text)
    if _COPY.match(text) or names.COPY_GROUP in name.group:
        return Kind.COPY
    is_other = text == names.ROOT or "TAU_REMOTE" in name.group or _WAIT.match(text) or _UPKEEP.match(text)
    return Kind.ROUTINE if is_other or repeats_a_host_call(name) else Kind.KERNEL


def waits(name: Name) -> bool:
    return _WAIT.match(_untagged(name.text)) is not None


def repeats_a_host_call(name: Name) -> bool:
    """For a row that a GPU back end recorded."""
    return _HOST_CALL.match(name.text) is not None


def is_runtime_call(name: Name) -> bool:
    """Is it a call of a GPU's runtime that `names.libraries` does not know?"""
    return "TAU_GPU" in name.group or _OTHER_RUNTIME_CALL.match(name.text) is not None


def kernel_name(text: str) -> str:
    """As the program and other profilers call it."""
    prefix = _KERNEL_PREFIX.match(text)
    return text[prefix.end() :] if prefix else text


def gives_work(name: str) -> bool:
    """Is it a call of CUDA, HIP, OpenCL or Level Zero that launches or copies? A query about devices is not."""
    return _WORK_CALL.match(name) is not None


def remedy_for_missing_data(call: str) -> str:
    """`call` is one that `gives_work`."""
    options = {"hip": "-rocm", "ze": "-l0", "cl": "-opencl"}
    if option := next((option for start, option in options.items() if call.startswith(start)), None):
        return f"Run the program under `tau_exec {option}`, and let it wait for the GPU before it ends."
    return "Run the program under `tau_exec -cupti`, and call cudaDeviceReset() or cudaThreadExit() at its end."


def _untagged(text: str) -> str:
    """A kernel keeps ROCm's tag, which is on kernels only."""
    return text.removeprefix("[L0] ").removeprefix("GPU: ")
