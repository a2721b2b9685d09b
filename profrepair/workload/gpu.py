"""A GPU, through CuPy. Nothing else in profrepair imports CuPy."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

from profrepair.core.errors import ProfrepairError
from profrepair.workload.choices import Launch, Timing
from profrepair.workload.cuda_source import Kernel, assignment_kernel, reduction_kernels
from profrepair.workload.device import Device, HostTimes, Interval, Prepared, Task, Work
from profrepair.workload.expressions import Array, Buffer, Expression, Reals, Reducer
from profrepair.workload.gpu_clocks import Clock, CuptiClock, EventClock

_INSTEAD = "or give --device cpu to run on NumPy"
_BURST_NS = 100_000_000
_LONGEST_BURST = 1000


class Gpu(Device):
    """The current CUDA device."""

    def __init__(self, cupy: Any, launch: Launch, timing: Timing | None) -> None:
        self._cupy = cupy
        self._launch = launch
        self._stream = cupy.cuda.Stream.null
        self._compiled: dict[str, tuple[Any, float]] = {}
        self._latest_launches: dict[str, Callable[[], object]] = {}
        self._properties = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())
        self.name = self._properties["name"].decode()
        self.why_not_cupti: str | None = None
        # A missing compiler must not be taken for a fault of CUPTI's.
        cupy.RawKernel('extern "C" __global__ void nothing() {}', "nothing").compile()
        self._clock = self._start_clock(timing)
        self.timing = self._clock.method

    def _start_clock(self, timing: Timing | None) -> Clock:
        if timing is not Timing.EVENTS:
            try:
                return CuptiClock(self._cupy)
            except Exception as error:  # cupti-python's errors share no base class.
                is_absent = isinstance(error, ModuleNotFoundError) and error.name == "cupti"
                cause = "cupti-python is not installed" if is_absent else f"CUPTI does not work ({_gist(error)})"
                if timing is Timing.CUPTI:
                    remedy = "Install the cupti-python that matches your CUDA, or give --timing events"
                    raise ProfrepairError(f"{cause}. {remedy}") from None
                self.why_not_cupti = cause
        return EventClock(self._cupy)

    def versions(self) -> dict[str, str]:
        runtime = self._cupy.cuda.runtime
        cuda = {"cuda_runtime": runtime.runtimeGetVersion(), "cuda_driver": runtime.driverGetVersion()}
        return {
            "cupy": self._cupy.__version__,
            **{name: f"{number // 1000}.{number % 1000 // 10}" for name, number in cuda.items()},
            **({"cupti_python": metadata.version("cupti-python")} if self.timing == "cupti" else {}),
        }

    def free_bytes(self) -> int:
        return int(self._cupy.cuda.runtime.memGetInfo()[0])

    def allocate(self, like: Reals) -> Buffer:
        return self._cupy.empty(like.shape, like.dtype, order="F")

    def copy_in(self, source: Reals, target: Buffer) -> Prepared:
        issue = partial(target.data.copy_from_host, source.ctypes.data, source.nbytes)
        return Prepared(Task(Work.COPY_IN, bytes=source.nbytes), issue)

    def copy_out(self, source: Buffer, target: Reals) -> Prepared:
        issue = partial(source.data.copy_to_host, target.ctypes.data, target.nbytes)
        return Prepared(Task(Work.COPY_OUT, bytes=target.nbytes), issue)

    def assignment(self, name: str, target: Array, value: Expression) -> Prepared:
        kernel = assignment_kernel(name, target, value, self._launch)
        return self._prepare(Work.KERNEL, kernel, [array.device for array in kernel.arrays])

    def reduction(
        self, names: tuple[str, str], reducer: Reducer, value: Expression, result: Buffer
    ) -> tuple[Prepared, Prepared]:
        first, second = reduction_kernels(names, reducer, value, self._launch)
        of_blocks = self._cupy.empty(second.shape[0], np.float32)
        return (
            self._prepare(Work.KERNEL, first, [array.device for array in first.arrays], of_blocks),
            self._prepare(Work.REDUCTION, second, [of_blocks], result),
        )

    def _prepare(self, work: Work, kernel: Kernel, arrays: Sequence[Buffer], *results: Buffer) -> Prepared:
        function, occupancy = self._compile(kernel)
        arguments: list[Any] = [np.int64(extent) for extent in kernel.shape]
        for array in arrays:
            arguments += [array, np.int64(array.strides[-1] // array.itemsize)]
        issue = partial(function, kernel.geometry.grid, (kernel.geometry.block,), (*arguments, *results))
        self._latest_launches[kernel.name] = issue
        return Prepared(Task(work, kernel.name, geometry=kernel.geometry, occupancy=occupancy), issue)

    def _compile(self, kernel: Kernel) -> tuple[Any, float]:
        if kernel.source not in self._compiled:
            # Each operation is rounded by itself, as in NumPy.
            function = self._cupy.RawKernel(kernel.source, kernel.name, options=("--fmad=false",)).kernel
            threads = kernel.geometry.block
            blocks = self._cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(function.ptr, threads, 0)
            self._compiled[kernel.source] = function, blocks * threads / self._properties["maxThreadsPerMultiProcessor"]
        return self._compiled[kernel.source]

    def run(self, prepared: Prepared) -> HostTimes:
        self._clock.before()
        called = time.perf_counter_ns()
        prepared.issue()
        returned = time.perf_counter_ns()
        self._clock.after()
        self._stream.synchronize()
        finished = time.perf_counter_ns()
        self._clock.finished(prepared.task)
        return HostTimes(call=returned - called, wait=finished - returned)

    def take_intervals(self) -> list[Interval]:
        return self._clock.take_intervals()

    def forget_launches(self) -> None:
        """Let go of the arrays that the latest launches used."""
        self._latest_launches.clear()

    def stop_clock(self) -> None:
        self._clock.stop()

    def time_kernels_again(self) -> dict[str, float]:
        """Microseconds for a launch of each kernel, measured with neither CUPTI nor events."""
        return {name: self._time_in_bursts(issue) for name, issue in self._latest_launches.items()}

    def time_yardsticks(self, size: int, factor: float) -> tuple[float, float]:
        """Microseconds for a copy of `size` values within the device, and for CuPy's own `*=` on them."""
        values = self._cupy.full(size, 1.2345, np.float32)
        twin = self._cupy.empty_like(values)
        copy = partial(twin.data.copy_from_device_async, values.data, values.nbytes, self._stream)
        return self._time_in_bursts(copy), self._time_in_bursts(partial(values.__imul__, np.float32(factor)))

    def _time_in_bursts(self, issue: Callable[[], object]) -> float:
        """The host's clock around many launches in a row, with the device idle at both ends."""

        def burst(count: int) -> float:
            self._stream.synchronize()
            start = time.perf_counter_ns()
            for _ in range(count):
                issue()
            self._stream.synchronize()
            return (time.perf_counter_ns() - start) / count

        burst(1)
        count = min(max(int(_BURST_NS / burst(2)), 2), _LONGEST_BURST)
        return statistics.median(burst(count) for _ in range(3)) / 1000


@contextlib.contextmanager
def open_gpu(launch: Launch, timing: Timing | None) -> Iterator[Gpu]:
    """Whatever keeps the GPU from working, then or later, is a `ProfrepairError` with a remedy."""
    cupy = _import_cupy()
    try:
        cupy.cuda.runtime.getDeviceCount()
    except RuntimeError as error:
        raise ProfrepairError(
            f"CUDA finds no driver or no GPU ({_gist(error)}). Run on a node that has a GPU and a driver as new "
            f"as CuPy's CUDA, look at CUDA_VISIBLE_DEVICES, {_INSTEAD}"
        ) from None
    try:
        gpu = Gpu(cupy, launch, timing)
        try:
            yield gpu
        finally:
            gpu.stop_clock()
            gpu.forget_launches()
            cupy.get_default_memory_pool().free_all_blocks()
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise ProfrepairError(f"the GPU ran out of memory ({_gist(error)}). Give a smaller --size") from None
    except (RuntimeError, OSError, cupy.cuda.compiler.CompileException) as error:
        raise ProfrepairError(
            f"CuPy cannot run kernels here ({_gist(error)}). It needs a GPU that no other job has taken, and the "
            f"CUDA toolkit of its own version: load that module, {_INSTEAD}"
        ) from None


def _import_cupy() -> Any:
    try:
        import cupy
    except ImportError as error:
        is_absent = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        cause = "CuPy is not installed" if is_absent else f"CuPy cannot be imported ({_gist(error.__cause__ or error)})"
        raise ProfrepairError(
            f"{cause}. Install profrepair with the extra [cuda12] or [cuda13], whichever matches the CUDA version "
            f"that nvidia-smi shows, {_INSTEAD}"
        ) from None
    return cupy


def _gist(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
