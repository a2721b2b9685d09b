"""A small OpenACC: data regions, kernels regions, reductions and `update host`, each recorded as it runs.

Each `line` is that of the directive or statement in the Fortran that a workload stands for.
"""

import contextlib
import re
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from profrepair.workload.device import Device, Prepared
from profrepair.workload.expressions import MAXVAL, SUM, Array, Expression, Reducer, arrays_in, expression_of
from profrepair.workload.recording import Call, Construct, Operation, Recording, Region, Routine, Site

_ROUTINE = re.compile(r"^ *(program|subroutine) (\w+).*?^ *end \1 \2$", re.MULTILINE | re.DOTALL)


class Accelerator:
    """One run of one program on a device."""

    def __init__(self, device: Device, file: str, source: str, on_step: Callable[[], None] = lambda: None) -> None:
        self._device = device
        self._file = file
        self._routines = {
            found[2]: Routine(found[2], source.count("\n", 0, found.start()) + 1, found[0].count("\n") + 1)
            for found in _ROUTINE.finditer(source)
        }
        self._on_step = on_step
        self._callers: list[Routine] = []
        self._operations: list[Operation] = []
        self._calls: list[Call] = []
        self._started = time.time_ns()
        self._start = self._end = time.perf_counter_ns()

    def steps(self, count: int) -> Iterator[None]:
        """`do step = 1, count`."""
        for _ in range(count):
            yield
            self._on_step()

    @contextlib.contextmanager
    def routine(self, name: str) -> Iterator[None]:
        routine = self._routines[name]
        self._callers.append(routine)
        start = time.perf_counter_ns()
        yield
        self._end = time.perf_counter_ns()
        self._callers.pop()
        self._calls.append(Call(name, start - self._start, self._end - start))
        routine.calls += 1
        routine.inclusive += self._end - start
        if self._callers:
            self._callers[-1].calls_made += 1
            self._callers[-1].in_callees += self._end - start

    @contextlib.contextmanager
    def data(
        self,
        *,
        line: int,
        end: int,
        create: Sequence[Array] = (),
        copyin: Sequence[Array] = (),
        copyout: Sequence[Array] = (),
        present: Sequence[Array] = (),
    ) -> Iterator[None]:
        """`!$acc data`. As in OpenACC, an array that is present already is neither made nor copied."""
        _require_present(present)
        with self._region(Construct.DATA, line) as region:
            new = {array.storage for array in (*create, *copyin, *copyout) if array.storage.device is None}
            for storage in new:
                storage.device = self._device.allocate(storage.host)
            for array in copyin:
                if array.storage in new:
                    self._run(region, line, self._device.copy_in(_in_one_piece(array).host, array.device))
            entered = time.perf_counter_ns()
            yield
            body = time.perf_counter_ns() - entered
            for array in copyout:
                if array.storage in new:
                    self._run(region, end, self._device.copy_out(_in_one_piece(array).device, array.host))
            for storage in new:
                storage.device = None
        region.times[-1] -= body

    @contextlib.contextmanager
    def kernels(self, *, line: int, present: Sequence[Array] = ()) -> Iterator["Kernels"]:
        """`!$acc kernels`. Its arrays must be on the device."""
        _require_present(present)
        with self._region(Construct.COMPUTE, line) as region:
            yield Kernels(self._device, self._callers[-1].name, lambda line, task: self._run(region, line, task))

    def update_host(self, array: Array, *, line: int) -> None:
        """`!$acc update host`."""
        with self._region(Construct.UPDATE, line) as region:
            self._run(region, line, self._device.copy_out(_in_one_piece(array).device, array.host))

    def finish(self) -> Recording:
        for operation, interval in zip(self._operations, self._device.take_intervals(), strict=True):
            operation.device = interval
        called = [routine for routine in self._routines.values() if routine.calls]
        return Recording(self._file, called, self._operations, self._calls, self._started, self._end - self._start)

    @contextlib.contextmanager
    def _region(self, construct: Construct, line: int) -> Iterator[Region]:
        region = self._callers[-1].regions.setdefault(line, Region(construct, line))
        start = time.perf_counter_ns()
        yield region
        region.times.append(time.perf_counter_ns() - start)

    def _run(self, region: Region, line: int, prepared: Prepared) -> None:
        operation = Operation(prepared.task, time.perf_counter_ns() - self._start, self._device.run(prepared))
        self._operations.append(operation)
        region.sites.setdefault((line, prepared.task.work), Site(line)).operations.append(operation)


class Kernels:
    """The statements of a kernels region. Each is a kernel, named as PGI names it."""

    def __init__(self, device: Device, routine: str, run: Callable[[int, Prepared], None]) -> None:
        self._device = device
        self._routine = routine
        self._run = run

    def assign(self, target: Array, value: Expression | float, *, line: int) -> None:
        """`target = value`."""
        value = expression_of(value)
        _require_one_shape([target, *arrays_in(value)])
        if any(array.storage is target.storage and array != target for array in arrays_in(value)):
            raise ValueError(f"threads would race: {target.storage.name} is written here and read elsewhere")
        self._run(line, self._device.assignment(self._kernel_name(line), target, value))

    def sum(self, value: Expression, *, line: int, joined_at: int) -> float:
        """A loop with `reduction(+:...)`. `joined_at` is the line of the statement, which names the second kernel."""
        return self._reduce(SUM, value, line, joined_at)

    def maxval(self, value: Expression, *, line: int, joined_at: int) -> float:
        """A loop with `reduction(max:...)`."""
        return self._reduce(MAXVAL, value, line, joined_at)

    def _reduce(self, reducer: Reducer, value: Expression, line: int, joined_at: int) -> float:
        _require_one_shape(list(arrays_in(value)))
        result = np.empty(1, np.float32)
        on_device = self._device.allocate(result)
        names = self._kernel_name(line), f"{self._kernel_name(joined_at)}__red"
        looping, joining = self._device.reduction(names, reducer, value, on_device)
        self._run(line, looping)
        self._run(joined_at, joining)
        self._run(joined_at, self._device.copy_out(on_device, result))
        return float(result[0])

    def _kernel_name(self, line: int) -> str:
        return f"{self._routine}_{line}_gpu"


def _require_present(arrays: Sequence[Array]) -> None:
    for array in arrays:
        _ = array.device


def _require_one_shape(arrays: Sequence[Array]) -> None:
    if len(shapes := {array.host.shape for array in arrays}) != 1:
        raise ValueError(f"the arrays of one statement differ in shape: {sorted(shapes)}")


def _in_one_piece(array: Array) -> Array:
    if not array.host.flags.f_contiguous:
        raise ValueError(f"a section of {array.storage.name} that has gaps cannot be copied")
    return array
