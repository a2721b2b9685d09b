"""NumPy in the place of a GPU. Its "device memory" is a second array, and its times are the host's."""

import time
from functools import partial
from typing import Any

import numpy as np

from profrepair.workload.device import Device, HostTimes, Interval, Prepared, Task, Work
from profrepair.workload.expressions import Applied, Array, Buffer, Constant, Expression, Reals, Reducer


class Cpu(Device):
    name = "CPU (NumPy, no GPU)"
    timing = "host-clock"

    def __init__(self) -> None:
        self._intervals: list[Interval] = []
        self._epoch = time.time_ns() - time.perf_counter_ns()

    def allocate(self, like: Reals) -> Buffer:
        # Filled, so that no kernel is timed with the page faults of a first touch.
        return np.full_like(like, np.nan)

    def copy_in(self, source: Reals, target: Buffer) -> Prepared:
        return Prepared(Task(Work.COPY_IN, bytes=source.nbytes), partial(np.copyto, target, source))

    def copy_out(self, source: Buffer, target: Reals) -> Prepared:
        return Prepared(Task(Work.COPY_OUT, bytes=source.nbytes), partial(np.copyto, target, source))

    def assignment(self, name: str, target: Array, value: Expression) -> Prepared:
        return Prepared(Task(Work.KERNEL, name), partial(_store, value, target.device))

    def reduction(
        self, names: tuple[str, str], reducer: Reducer, value: Expression, result: Buffer
    ) -> tuple[Prepared, Prepared]:
        columns = []

        def reduce_columns() -> None:
            columns.append(reducer.ufunc.reduce(_evaluate(value), axis=0, keepdims=True))

        def join_columns() -> None:
            result[0] = reducer.ufunc.reduce(columns.pop(), axis=None, dtype=np.float64)

        return (
            Prepared(Task(Work.KERNEL, names[0]), reduce_columns),
            Prepared(Task(Work.REDUCTION, names[1]), join_columns),
        )

    def run(self, prepared: Prepared) -> HostTimes:
        called = time.perf_counter_ns()
        start = time.perf_counter_ns()
        prepared.issue()
        end = time.perf_counter_ns()
        self._intervals.append(Interval(self._epoch + start, self._epoch + end))
        return HostTimes(call=time.perf_counter_ns() - called, wait=0)

    def take_intervals(self) -> list[Interval]:
        intervals, self._intervals = self._intervals, []
        return intervals


def _evaluate(expression: Expression, out: Buffer | None = None) -> Any:
    if isinstance(expression, Applied):
        return expression.operator.ufunc(*map(_evaluate, expression.operands), out=out)
    assert isinstance(expression, Array | Constant)
    return expression.device if isinstance(expression, Array) else expression.value


def _store(value: Expression, target: Buffer) -> None:
    if (computed := _evaluate(value, out=target)) is not target:
        np.copyto(target, computed)
