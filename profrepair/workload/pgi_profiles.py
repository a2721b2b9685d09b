"""A recording as the two PGI tools would show it: routines, their regions, and the kernels and copies in those."""

from math import nan

import numpy as np
from numpy.typing import NDArray

from profrepair.core.meaning import Kind, MetricRole
from profrepair.formats.acc_time.loading import DEVICE_TIME, ELAPSED_TIME, METRICS
from profrepair.formats.api.builder import ProfileBuilder, ThreadBuilder
from profrepair.model import Profile
from profrepair.workload.choices import DeviceKind
from profrepair.workload.device import Work
from profrepair.workload.measuring import Measurement
from profrepair.workload.recording import Region, Routine, Site

_REPORT_WORDS = {
    Work.KERNEL: "kernel",
    Work.REDUCTION: "reduction kernel",
    Work.COPY_IN: "copyin",
    Work.COPY_OUT: "copyout",
}


def pgprof_profile(measurement: Measurement) -> Profile:
    """Routines and regions have the host's time, and kernels the device's."""
    recording = measurement.recording
    builder = ProfileBuilder()
    builder.metadata.update(
        label=measurement.label,
        executable=measurement.program.name,
        timestamp=str(recording.started // 10**9),
        pid=str(measurement.process_id),
    )
    thread, metrics = builder.thread(0, 0, 0), [builder.metric("time", MetricRole.WALL_TIME)]
    for routine in recording.routines:
        parent = _routine_symbol(builder, recording.file, routine)
        thread.tables.add_timers([parent], metrics, routine.timer_row())
        for region in routine.regions.values():
            symbol = _region_symbol(builder, recording.file, routine, region, parent)
            _add_pgprof_row(thread, symbol, np.array(region.times) / 1000)
            copying = sum(site.device_times().sum() for site in region.sites.values() if site.task.work.is_copy)
            thread.raw_fields.append((symbol, "data", _seconds(copying)))
            for site in (site for site in region.sites.values() if not site.task.work.is_copy):
                kernel = builder.symbol(site.task.name, Kind.KERNEL, file=recording.file, line=site.line, parent=symbol)
                _add_pgprof_row(thread, kernel, site.device_times())
                _add_geometry(thread, kernel, site)
    return builder.build("", "pgprof")


def _add_pgprof_row(thread: ThreadBuilder, symbol: int, times: NDArray[np.float64]) -> None:
    total = round(times.sum(), 3)
    thread.tables.add_timers([symbol], [0], [len(times), nan, total, total])
    thread.raw_fields += [(symbol, "max", _seconds(times.max())), (symbol, "min", _seconds(times.min()))]


def acc_time_profile(measurement: Measurement, kernel_time_factor: float = 1) -> Profile:
    recording = measurement.recording
    builder = ProfileBuilder()
    thread = builder.thread(0, 0, 0)
    thread.device = "NVIDIA" if measurement.request.device is DeviceKind.GPU else "CPU"
    metrics = [builder.metric(*metric) for metric in METRICS.items()]
    for routine in recording.routines:
        parent = _routine_symbol(builder, recording.file, routine)
        for region in routine.regions.values():
            symbol = _region_symbol(builder, recording.file, routine, region, parent)
            thread.tables.add_timers([symbol], metrics, [len(region.times), *[nan] * 5])
            for site in region.sites.values():
                words, is_copy = _REPORT_WORDS[site.task.work], site.task.work.is_copy
                kind = Kind.COPY if is_copy else Kind.KERNEL
                child = builder.symbol(site.task.name or words, kind, group=words, line=site.line, parent=symbol)
                _add_report_row(thread, child, site, 1 if is_copy else kernel_time_factor)
    return builder.build("", "acc-time")


def _add_report_row(thread: ThreadBuilder, symbol: int, site: Site, factor: float) -> None:
    device = _whole(site.device_times() * factor)
    # Rounded by itself, an elapsed time could fall below the device time that it includes.
    elapsed = device + _whole(np.maximum(site.elapsed_times() - site.device_times(), 0) * factor)
    clocks = {DEVICE_TIME: device} if site.task.work.is_copy else {DEVICE_TIME: device, ELAPSED_TIME: elapsed}
    totals = [clocks[clock].sum() if clock in clocks else nan for clock in (DEVICE_TIME, ELAPSED_TIME)]
    thread.tables.add_timers([symbol], [0, 1], [len(device), nan, *np.repeat(totals, 2)])
    for clock, times in clocks.items():
        thread.raw_fields += [(symbol, f"{clock} max", str(times.max())), (symbol, f"{clock} min", str(times.min()))]
    _add_geometry(thread, symbol, site)


def _whole(times: NDArray[np.float64]) -> NDArray[np.int64]:
    """Whole microseconds. What rounding takes from one launch goes to the next, so that the total stays true."""
    return np.diff(np.rint(np.cumsum(times)), prepend=0).astype(np.int64)


def _routine_symbol(builder: ProfileBuilder, file: str, routine: Routine) -> int:
    return builder.symbol(routine.name, Kind.ROUTINE, file=file, line=routine.line, line_count=routine.line_count)


def _region_symbol(builder: ProfileBuilder, file: str, routine: Routine, region: Region, parent: int) -> int:
    name = f"{routine.name}:{region.line} {region.construct}"
    return builder.symbol(name, Kind.REGION, group=region.construct, file=file, line=region.line, parent=parent)


def _add_geometry(thread: ThreadBuilder, symbol: int, site: Site) -> None:
    if geometry := site.task.geometry:
        across, down = geometry.grid
        grid = str(across) if down == 1 else f"{across}x{down}"
        thread.raw_fields += [(symbol, "grid", grid), (symbol, "block", str(geometry.block))]


def _seconds(microseconds: float) -> str:
    return f"{microseconds / 1e6:f}"
