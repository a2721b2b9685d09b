"""A recording as CUDA's command-line profiler would log it: a row for each launch and copy."""

from math import nan

import numpy as np

from profrepair.core.meaning import Kind
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.cuda_log.columns import CPUTIME, OCCUPANCY, STREAM
from profrepair.model import Launches, Profile
from profrepair.workload.device import Task, Work
from profrepair.workload.measuring import Measurement

_METHODS = {Work.COPY_IN: "memcpyHtoD", Work.COPY_OUT: "memcpyDtoH"}
_DIRECTIONS = {Work.COPY_IN: 1, Work.COPY_OUT: 2}


def log_profile(measurement: Measurement, *, in_full: bool) -> Profile:
    """With the profiler's default columns, or `in_full` with those that nvvp shows as well."""
    operations = measurement.recording.operations
    builder = ProfileBuilder()
    tasks = [operation.task for operation in operations]
    symbols = [
        builder.symbol(_METHODS[task.work], Kind.COPY) if task.work.is_copy else builder.symbol(task.name, Kind.KERNEL)
        for task in tasks
    ]
    cells = {task: _cells(task, in_full) for task in set(tasks)}
    columns = {name: np.array([cells[task][name] for task in tasks], float) for name in cells[tasks[0]]}
    origin = operations[0].device.start
    thread = builder.thread(0, 1, 0)
    thread.device = measurement.device
    thread.launches = Launches(
        symbol=np.array(symbols, np.int32),
        duration=np.array([operation.device_time for operation in operations]),
        start=np.array([(operation.device.start - origin) / 1000 for operation in operations]) if in_full else None,
        origin_ns=origin,
        columns={
            CPUTIME: np.array([operation.host.call / 1000 for operation in operations]),
            **{name: column for name, column in columns.items() if not np.isnan(column).all()},
        },
    )
    return builder.build("", "cuda-log")


def _cells(task: Task, in_full: bool) -> dict[str, float]:
    """NaN where a column does not apply."""
    occupancy = {OCCUPANCY: task.occupancy or nan}
    if not in_full:
        return occupancy
    sizes = (*task.geometry.grid, 1, task.geometry.block, 1, 1) if task.geometry else (nan,) * 6
    names = [f"{what}size{axis}" for what in ("grid", "threadblock") for axis in "XYZ"]
    return {
        **dict(zip(names, sizes, strict=True)),
        **occupancy,
        # All work is in one stream.
        STREAM: 1,
        "memtransfersize": task.bytes or nan,
        "memtransferdir": _DIRECTIONS.get(task.work, nan),
    }
