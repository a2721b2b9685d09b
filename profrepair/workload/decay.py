"""The program of the PGI bug report: many values, each multiplied many times."""

import numpy as np

from profrepair.workload.acc import Accelerator
from profrepair.workload.choices import WorkloadName
from profrepair.workload.expressions import Array
from profrepair.workload.program import Memory, Program, Result

START = 1.2345
FACTOR = 0.9995


def init(acc: Accelerator, values: Array) -> None:
    with acc.routine("init"), acc.kernels(line=8) as region:
        region.assign(values, START, line=9)


def sub(acc: Accelerator, values: Array) -> None:
    with acc.routine("sub"), acc.kernels(line=18, present=[values]) as region:
        region.assign(values, values * FACTOR, line=19)


class Decay(Program):
    name = WorkloadName.DECAY
    default_size = 100_000_000
    least_size = 1
    default_steps = 1000
    caption = "A(N)="

    def memory(self) -> Memory:
        # The host's array is never touched, but for its last value.
        return Memory(host=0, device=4 * self.size)

    def run(self, acc: Accelerator) -> None:
        with acc.routine("decay"):
            values = Array.allocate("values", self.size)
            # The page fault of a first touch is no part of the copy.
            values.host[-1] = np.nan
            with acc.data(line=35, end=41, create=[values]):
                init(acc, values)
                for _ in acc.steps(self.steps):
                    sub(acc, values)
                acc.update_host(values[-1:], line=40)
            self._last = float(values.host[-1])

    def result(self) -> Result:
        reference = np.float32(START)
        for _ in range(self.steps):
            reference *= np.float32(FACTOR)
        return Result(self._last, float(reference), is_right=self._last == float(reference))
