"""A recording as PyTorch's profiler would trace it: the host's routines and calls, and the device's work."""

from collections.abc import Iterator, Mapping

from profrepair.formats.trace.writer import Slice, trace_bytes
from profrepair.workload.device import Work
from profrepair.workload.measuring import Measurement
from profrepair.workload.recording import Operation

_GPU, _STREAM = 0, 1
_COPIES = {Work.COPY_IN: "Memcpy HtoD", Work.COPY_OUT: "Memcpy DtoH"}


def trace_file(measurement: Measurement, remarks: Mapping[str, str] | None = None, has_kernels: bool = True) -> bytes:
    recording, pid = measurement.recording, measurement.process_id
    base = (recording.started // 10**9 - 1) * 10**9
    start = recording.started - base
    slices = [Slice("user_annotation", measurement.program.name, pid, pid, start, recording.duration, {"Ev Idx": 0})]
    slices += [
        Slice("cpu_op", call.name, pid, pid, start + call.start, call.duration, {"Ev Idx": number})
        for number, call in enumerate(recording.calls, 1)
    ]
    slices += [
        each
        for number, operation in enumerate(recording.operations, 1)
        for each in _slices_of(operation, number, pid, start, base)
        if has_kernels or each.category != "kernel"
    ]
    header = {
        "deviceProperties": [{"id": _GPU, "name": measurement.device}],
        "origin": measurement.label,
        **(remarks or {}),
        "displayTimeUnit": "ms",
        "baseTimeNanoseconds": base,
    }
    end = max(each.start_ns + each.duration_ns for each in slices)
    return trace_bytes(header, slices, {pid: measurement.program.name, _GPU: f"GPU {_GPU}"}, end)


def _slices_of(operation: Operation, number: int, pid: int, start: int, base: int) -> Iterator[Slice]:
    task, host, called = operation.task, operation.host, start + operation.called
    call = "cudaMemcpy" if task.work.is_copy else "cuLaunchKernel"
    yield Slice("cuda_runtime", call, pid, pid, called, host.call, {"correlation": number})
    arguments: dict[str, object] = {"device": _GPU, "stream": _STREAM, "correlation": number}
    if task.work.is_copy:
        arguments["bytes"] = task.bytes
    elif task.geometry:
        arguments |= {"grid": [*task.geometry.grid, 1], "block": [task.geometry.block, 1, 1]}
    category, name = ("gpu_memcpy", _COPIES[task.work]) if task.work.is_copy else ("kernel", task.name)
    first, last = operation.device
    yield Slice(category, name, _GPU, _STREAM, first - base, last - first, arguments)
    if host.wait:
        yield Slice("cuda_runtime", "cudaStreamSynchronize", pid, pid, called + host.call, host.wait, {"cbid": 131})
