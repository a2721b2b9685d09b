"""A recording as TAU with CUPTI would show it: a host thread, and a thread that stands for the GPU."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from profrepair.core.meaning import Kind, MetricRole
from profrepair.formats.api.builder import ProfileBuilder, ThreadBuilder
from profrepair.formats.tau.names import COPY_GROUP, KERNEL_GROUP, ROOT
from profrepair.model import Profile
from profrepair.workload.choices import DeviceKind
from profrepair.workload.device import Work
from profrepair.workload.measuring import Measurement
from profrepair.workload.recording import Operation, Recording

STARTED, ENDED, PROCESS_ID = "Starting Timestamp", "Ending Timestamp", "pid"

_WAYS = {Work.COPY_IN: "Host to Device", Work.COPY_OUT: "Device to Host"}
# The calls that CuPy makes. Their times include CuPy's own part.
_LAUNCH, _COPY, _WAIT = "cuLaunchKernel", "cudaMemcpy", "cudaStreamSynchronize"
_ON_THE_CPU = "NumPy did the work. Timers and metadata that are named after CUDA stand for its calls."


def tau_profile(measurement: Measurement) -> Profile:
    recording = measurement.recording
    builder = ProfileBuilder()
    builder.metric("TAUGPU_TIME", MetricRole.WALL_TIME)
    builder.metadata.update(
        {
            "Origin": measurement.label,
            **({"No GPU": _ON_THE_CPU} if measurement.request.device is DeviceKind.CPU else {}),
            "Executable": measurement.program.name,
            STARTED: str(recording.started // 1000),
            ENDED: str((recording.started + recording.duration) // 1000),
            PROCESS_ID: str(measurement.process_id),
        }
    )
    host, device = _Thread(builder, 0), _Thread(builder, 1)
    device.thread.device = measurement.device
    _add_host_timers(host, recording)
    _add_device_timers(device, recording)
    launches = [operation for operation in recording.operations if not operation.task.work.is_copy]
    host.add_event("Microseconds from launch to completion", [launch.elapsed_time for launch in launches])
    for work, way in _WAYS.items():
        if sizes := [operation.task.bytes for operation in recording.operations if operation.task.work is work]:
            for thread in (host, device):
                thread.add_event(f"Bytes copied from {way}", sizes)
    return builder.build("", "tau")


class _Thread:
    def __init__(self, builder: ProfileBuilder, number: int) -> None:
        self._builder = builder
        self.thread: ThreadBuilder = builder.thread(0, 0, number)

    def add_timer(self, name: str, group: str, row: Sequence[float], kind: Kind = Kind.ROUTINE) -> None:
        symbol = self._builder.symbol(name, kind, group=group)
        self.thread.tables.add_timers([symbol], [0], np.round(row, 3))

    def add_leaf(self, name: str, group: str, times: Sequence[float], kind: Kind = Kind.ROUTINE) -> None:
        if times:
            self.add_timer(name, group, [len(times), 0, sum(times), sum(times)], kind)

    def add_event(self, name: str, samples: Sequence[float]) -> None:
        values = np.array(samples, float)
        row = [len(values), values.max(), values.min(), values.mean(), values @ values]
        self.thread.tables.add_events([self._builder.symbol(name, Kind.EVENT)], row)


def _add_host_timers(host: _Thread, recording: Recording) -> None:
    whole = recording.duration / 1000
    program = max(routine.inclusive for routine in recording.routines) / 1000
    host.add_timer(ROOT, "TAU_UTILITY", [1, 1, whole - program, whole])
    for routine in recording.routines:
        calls, calls_made, exclusive, inclusive = routine.timer_row()
        of_cuda = _cuda_calls([operation for site in routine.sites() for operation in site.operations]).values()
        row = [calls, calls_made + sum(map(len, of_cuda)), exclusive - sum(map(sum, of_cuda)), inclusive]
        place = f"[{{{recording.file}}} {{{routine.line},1}}-{{{routine.line + routine.line_count - 1},1}}]"
        host.add_timer(f"{routine.name} {place}", "TAU_DEFAULT", row)
    for name, times in _cuda_calls(recording.operations).items():
        host.add_leaf(name, COPY_GROUP if name == _COPY else "TAU_GPU_API", times)


def _cuda_calls(operations: Sequence[Operation]) -> dict[str, list[float]]:
    return {
        _LAUNCH: [each.host.call / 1000 for each in operations if not each.task.work.is_copy],
        _COPY: [each.host.call / 1000 for each in operations if each.task.work.is_copy],
        _WAIT: [each.host.wait / 1000 for each in operations if each.host.wait],
    }


def _add_device_timers(device: _Thread, recording: Recording) -> None:
    times: dict[tuple[str, Kind], list[float]] = defaultdict(list)
    for operation in recording.operations:
        way = _WAYS.get(operation.task.work)
        key = (f"Memory copy {way}", Kind.COPY) if way else (operation.task.name, Kind.KERNEL)
        times[key].append(operation.device_time)
    whole, busy = recording.duration / 1000, sum(map(sum, times.values()))
    device.add_timer(ROOT, "TAU_UTILITY", [1, len(recording.operations), whole - busy, whole])
    for (name, kind), each in times.items():
        device.add_leaf(name, KERNEL_GROUP if kind is Kind.KERNEL else COPY_GROUP, each, kind)
