"""Two ways to learn when a GPU worked. The host's clock cannot tell: a launch returns before its kernel starts."""

import time
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np

from profrepair.core.errors import ProfrepairError
from profrepair.workload.device import Interval, Task, TimingMethod

_BUFFER_BYTES = 8 << 20
_HOLD_CYCLES = 60_000
_HOLD_SOURCE = """\
extern "C" __global__ void hold(long long cycles) {
  const long long start = clock64();
  while (clock64() - start < cycles) {}
}
"""


class Clock(ABC):
    method: ClassVar[TimingMethod]

    def __init__(self, cupy: Any) -> None:
        self._stream = cupy.cuda.Stream.null
        self._hold_kernel = cupy.RawKernel(_HOLD_SOURCE, "hold")

    def before(self) -> None:  # noqa: B027
        """A task is about to be issued."""

    def after(self) -> None:  # noqa: B027
        """It has been issued, and may still be running."""

    @abstractmethod
    def finished(self, task: Task) -> None:
        """The device is idle again."""

    @abstractmethod
    def take_intervals(self) -> list[Interval]: ...

    def stop(self) -> None:  # noqa: B027
        """Leave the device as it was found."""

    def _hold(self) -> None:
        self._hold_kernel((1,), (1,), (np.int64(_HOLD_CYCLES),))


class CuptiClock(Clock):
    """The start and end that the driver itself notes for each kernel and copy."""

    method = "cupti"

    def __init__(self, cupy: Any) -> None:
        from cupti import cupti

        super().__init__(cupy)
        self._cupti = cupti
        self._kinds = (cupti.ActivityKind.CONCURRENT_KERNEL, cupti.ActivityKind.MEMCPY)
        self._records: list[tuple[int, int, str | int]] = []
        self._expected: list[str | int] = []
        cupti.activity_register_callbacks(lambda: (_BUFFER_BYTES, 0), self._receive)
        try:
            for kind in self._kinds:
                cupti.activity_enable(kind)
            self._prime()
            # Under another profiler, or on a GPU newer than itself, CUPTI may start and then deliver nothing.
            self.take_intervals()
        except Exception:
            self.stop()
            raise

    def _prime(self) -> None:
        """The first launch after a flush waits a millisecond or two for a new buffer. Let that be one of our own."""
        self._records, self._expected = [], ["hold"]
        self._hold()
        self._stream.synchronize()

    def _receive(self, activities: list[Any]) -> None:
        for activity in activities:
            if activity.kind in self._kinds:
                is_copy = activity.kind == self._cupti.ActivityKind.MEMCPY
                self._records.append((activity.start, activity.end, activity.bytes if is_copy else activity.name))

    def finished(self, task: Task) -> None:
        self._expected.append(task.bytes if task.work.is_copy else task.name)

    def take_intervals(self) -> list[Interval]:
        self._cupti.activity_flush_all(1)
        records, expected = sorted(self._records, key=lambda record: record[0]), self._expected
        if [what for _, _, what in records] != expected or not all(0 < start < end for start, end, _ in records):
            raise ProfrepairError(
                f"CUPTI's {len(records):,} records do not match the {len(expected):,} launches and copies that "
                "were made. Run under no other profiler, or give --timing events"
            )
        self._prime()
        return [Interval(start, end) for start, end, _ in records[1:]]

    def stop(self) -> None:
        for kind in self._kinds:
            self._cupti.activity_disable(kind)
        self._cupti.activity_flush_all(1)


class EventClock(Clock):
    """A CUDA event on each side of a task. They add a few microseconds to it."""

    method = "events"

    def __init__(self, cupy: Any) -> None:
        super().__init__(cupy)
        self._milliseconds_between = cupy.cuda.get_elapsed_time
        self._start, self._end, self._last_end = (cupy.cuda.Event() for _ in range(3))
        self._intervals: list[Interval] = []
        self._last_end.record(self._stream)
        self._last_end.synchronize()
        self._last_end_ns = time.time_ns()

    def before(self) -> None:
        # An idle GPU would pass the first event at once, and the time that the host takes to launch would count as
        # the kernel's. So it is kept busy until the task is in the queue.
        self._hold()
        self._start.record(self._stream)

    def after(self) -> None:
        self._end.record(self._stream)

    def finished(self, task: Task) -> None:
        # From one event to the next, because CUDA gives the time in single precision.
        start = self._last_end_ns + round(1e6 * self._milliseconds_between(self._last_end, self._start))
        self._last_end_ns = start + round(1e6 * self._milliseconds_between(self._start, self._end))
        self._intervals.append(Interval(start, self._last_end_ns))
        self._end, self._last_end = self._last_end, self._end

    def take_intervals(self) -> list[Interval]:
        intervals, self._intervals = self._intervals, []
        return intervals
