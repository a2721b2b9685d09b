"""Runs a workload on the device that was asked for, and gathers all that was measured."""

import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from profrepair.errors import ProfrepairError
from profrepair.workload.acc import Accelerator
from profrepair.workload.choices import MOST_STEPS, DeviceKind, Launch, Request, WorkloadName
from profrepair.workload.cpu import Cpu
from profrepair.workload.decay import FACTOR, Decay
from profrepair.workload.device import Device, TimingMethod
from profrepair.workload.gpu import open_gpu
from profrepair.workload.jacobi import Jacobi
from profrepair.workload.program import Program, Result
from profrepair.workload.recording import Recording

Progress = Callable[[int, int], None]

_PROGRAMS: dict[WorkloadName, type[Program]] = {program.name: program for program in (Decay, Jacobi)}
_WARM_UP_STEPS = 10


class Yardsticks(NamedTuple):
    """Microseconds that others take to read and write as many bytes as the tuned kernel does."""

    device_copy: float
    cupy_multiply: float


@dataclass(frozen=True, kw_only=True)
class Measurement:
    request: Request
    program: Program
    device: str
    timing: TimingMethod
    recording: Recording
    result: Result
    process_id: int = field(default_factory=os.getpid)
    versions: dict[str, str] = field(default_factory=dict)
    """Of what drove the GPU."""
    why_not_cupti: str | None = None
    second_opinions: dict[str, float] = field(default_factory=dict)
    """Microseconds for a launch of each kernel, measured in another way."""
    yardsticks: Yardsticks | None = None


def measure(request: Request, progress: Progress | None = None) -> Measurement:
    program = _program_for(request)
    try:
        if request.device is DeviceKind.GPU:
            return _measure_on_gpu(request, program, progress)
        if request.timing or request.launch is not Launch.PGI:
            raise ProfrepairError("--launch and --timing are for a GPU: leave them out with --device cpu")
        _require_memory("this machine has", _host_bytes(), sum(program.memory()))
        cpu = Cpu()
        _warm_up(program, cpu)
        return _record(request, program, cpu, progress)
    except MemoryError:
        raise ProfrepairError("the host ran out of memory. Give a smaller --size") from None


def _measure_on_gpu(request: Request, program: Program, progress: Progress | None) -> Measurement:
    has_yardsticks = request.launch is Launch.TUNED and isinstance(program, Decay)
    with open_gpu(request.launch, request.timing) as gpu:
        needed = program.memory().device * (2 if has_yardsticks else 1)
        _require_memory(f"the {gpu.name} has free", gpu.free_bytes(), needed)
        _require_memory("this machine has", _host_bytes(), program.memory().host)
        _warm_up(program, gpu)
        gpu.forget_launches()
        measurement = _record(request, program, gpu, progress)
        gpu.stop_clock()
        second_opinions = gpu.time_kernels_again()
        gpu.forget_launches()
        return replace(
            measurement,
            versions=gpu.versions(),
            why_not_cupti=gpu.why_not_cupti,
            second_opinions=second_opinions,
            yardsticks=Yardsticks(*gpu.time_yardsticks(program.size, FACTOR)) if has_yardsticks else None,
        )


def _program_for(request: Request) -> Program:
    kind = _PROGRAMS[request.workload]
    size = kind.default_size if request.size is None else request.size
    steps = kind.default_steps if request.steps is None else request.steps
    if size < kind.least_size:
        raise ProfrepairError(f"--size must be at least {kind.least_size} for {kind.name}")
    if not 1 <= steps <= MOST_STEPS:
        raise ProfrepairError(f"--steps must be from 1 to {MOST_STEPS:,}")
    return kind(size, steps)


def _warm_up(program: Program, device: Device) -> None:
    """Compile and load every kernel, fill the memory pool and wake the clocks, in a run that is thrown away."""
    rehearsal = type(program)(program.size, min(program.steps, _WARM_UP_STEPS))
    acc = Accelerator(device, rehearsal.file, rehearsal.source())
    rehearsal.run(acc)
    acc.finish()


def _record(request: Request, program: Program, device: Device, progress: Progress | None) -> Measurement:
    done = itertools.count(1)
    report = progress or (lambda done, total: None)
    acc = Accelerator(device, program.file, program.source(), lambda: report(next(done), program.steps))
    program.run(acc)
    recording, result = acc.finish(), program.result()
    if not result.is_right:
        raise ProfrepairError(
            f"nothing was written, because what the {device.name} computed differs from NumPy's reference "
            f"(its result is {result.value:.9g}, NumPy's {result.reference:.9g}). Try another device"
        )
    return Measurement(
        request=request, program=program, device=device.name, timing=device.timing, recording=recording, result=result
    )


def _host_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _require_memory(holder: str, available: int, needed: int) -> None:
    if needed > available:
        # Whole numbers, because a size that was typed may be too large for a float.
        raise ProfrepairError(
            f"too little memory: the workload needs {-(-needed // 10**6):,} MB, and {holder} "
            f"{available // 10**6:,} MB. Give a smaller --size"
        )
