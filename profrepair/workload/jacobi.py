"""Jacobi's iteration for Laplace's equation on a square, with copies both ways and reductions."""

import numpy as np
from numpy.typing import NDArray

from profrepair.workload.acc import Accelerator
from profrepair.workload.choices import WorkloadName
from profrepair.workload.expressions import Array
from profrepair.workload.program import Memory, Program, Result

_INNER = np.s_[1:-1, 1:-1]
_EPSILON = float(np.finfo(np.float32).eps)


def relax(acc: Accelerator, grid: Array, fresh: Array) -> float:
    with acc.routine("relax"), acc.kernels(line=11, present=[grid, fresh]) as region:
        neighbours = grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]
        region.assign(fresh[_INNER], 0.25 * neighbours, line=12)
        change = region.maxval(abs(fresh[_INNER] - grid[_INNER]), line=13, joined_at=15)
        region.assign(grid[_INNER], fresh[_INNER], line=18)
    return change


def average(acc: Accelerator, grid: Array) -> float:
    with acc.routine("average"), acc.kernels(line=30, present=[grid]) as region:
        total = region.sum(grid, line=31, joined_at=33)
    return total / grid.host.size


class Jacobi(Program):
    name = WorkloadName.JACOBI
    default_size = 2048
    least_size = 3
    default_steps = 100
    caption = "MEAN="

    def memory(self) -> Memory:
        # The host's share is mostly the reference and its temporaries, in double precision.
        return Memory(host=36 * self.size**2, device=8 * self.size**2)

    def run(self, acc: Accelerator) -> None:
        with acc.routine("jacobi"):
            grid = Array.allocate("grid", self.size, self.size)
            fresh = Array.allocate("fresh", self.size, self.size)
            grid.host[...] = self._first_guess()
            with acc.data(line=55, end=60, copyin=[grid], copyout=[grid], create=[fresh]):
                for _ in acc.steps(self.steps):
                    self._change = relax(acc, grid, fresh)
                self._mean = average(acc, grid)
            self._grid = grid.host

    def result(self) -> Result:
        grid = self._first_guess()
        for _ in range(self.steps):
            fresh = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
            change = np.abs(fresh - grid[_INNER]).max()
            grid[_INNER] = fresh
        # No value is above 1, and a step adds its rounding to earlier errors without enlarging them.
        tolerance = _EPSILON * (2 * self.steps + 32)
        errors = np.abs(self._grid - grid).max(), abs(self._change - change), abs(self._mean - grid.mean())
        return Result(self._mean, float(grid.mean()), is_right=all(error <= tolerance for error in errors))

    def _first_guess(self) -> NDArray[np.float64]:
        """Rough and lopsided, so that a wrong index shows."""
        index = np.arange(1, self.size + 1)
        return np.asarray(np.add.outer(7 * index, 13 * index) % 32 / 32, order="F")
