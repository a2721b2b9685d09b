"""Writes a report in the new layout. `write` takes the model, and `render` the records of one report."""

from collections.abc import Iterable, Iterator
from math import isnan
from typing import TYPE_CHECKING

from profrepair.core.errors import ProfrepairError
from profrepair.core.meaning import Kind
from profrepair.formats.acc_time.loading import DEVICE_TIME, ELAPSED_TIME
from profrepair.formats.acc_time.records import UNKNOWN, Operation, Region, Routine, Timing

if TYPE_CHECKING:
    from profrepair.model import Profile, Thread


def write(profile: "Profile") -> bytes:
    """A report for each node. Kernels and copies need a region as their parent, and that a routine.

    The metrics are `device_time` and `elapsed_time`. Extremes come from raw fields such as `device_time max`, or
    from the thread's launches, where elapsed times are the column `elapsed_time`. Times are cut to microseconds.
    """
    reports: dict[int, list[Thread]] = {}
    for thread in profile.threads:
        reports.setdefault(thread.node, []).append(thread)
    return b"".join(
        render(
            [routine for thread in threads for routine in _Records(profile, thread).routines()],
            is_async=any("asynchronous" in thread.metadata for thread in threads),
        )
        for threads in reports.values()
    )


def render(routines: Iterable[Routine], is_async: bool = False) -> bytes:
    """Each routine's time(us) is worked out from the device times under it."""
    lines = ["", "Accelerator Kernel Timing data"]
    if is_async:
        lines.append("    Timing may be affected by asynchronous behavior")
        lines.append("    set PGI_ACC_SYNCHRONOUS to 1 to disable async() clauses")
    lines += [line for routine in routines for line in _routine_lines(routine)]
    return "".join(f"{line}\n" for line in lines).encode()


def _routine_lines(routine: Routine) -> Iterator[str]:
    thread = "" if routine.host_thread is None else f"  thread={routine.host_thread}"
    yield routine.file or UNKNOWN
    yield f"  {routine.name}{thread}  {routine.device_type}  devicenum={routine.device_number or 0}"
    yield f"    time(us): {sum(each.device.total for each in routine.operations() if each.device):,}"
    for region in routine.regions:
        yield f"    {region.line}: {region.kind} reached {_times(region.count)}"
        for operation in region.operations:
            yield from _operation_lines(operation)


def _operation_lines(operation: Operation) -> Iterator[str]:
    if operation.is_kernel:
        yield f"        {operation.line}: {operation.kind} launched {_times(operation.count)}"
    else:
        yield f"        {operation.line}: data {operation.kind} transfers: {operation.count}"
    if operation.grid and operation.block:
        yield f"            grid: [{operation.grid}]  block: [{operation.block}]"
    for clock, timing in (("device", operation.device), ("elapsed", operation.elapsed)):
        if timing:
            yield "{:>19} time(us): total={:,} max={:,} min={:,} avg={:,}".format(clock, *timing[:4])


def _times(count: int) -> str:
    return f"{count} {'time' if count == 1 else 'times'}"


class _Records:
    """One thread of the model, as routines."""

    def __init__(self, profile: "Profile", thread: "Thread") -> None:
        self._symbols, self._thread = profile.symbols, thread
        self._metrics = {metric.name: index for index, metric in enumerate(profile.metrics)}
        self._rows = {symbol: row for row, symbol in enumerate(thread.timers.symbol.tolist())}
        self._fields = {(field.symbol, field.name): field.value for field in thread.raw_fields}
        self._routines: dict[int, Routine] = {}
        self._regions: dict[int, Region] = {}

    def routines(self) -> list[Routine]:
        for index in self._rows:
            kind = self._symbols[index].kind
            if kind is Kind.REGION:
                self._region(index)
            elif kind in (Kind.KERNEL, Kind.COPY):
                self._region(self._parent(index, Kind.REGION)).operations.append(self._operation(index))
        return list(self._routines.values())

    def _parent(self, index: int, kind: Kind) -> int:
        symbol = self._symbols[index]
        if symbol.parent is None or self._symbols[symbol.parent].kind is not kind:
            raise ProfrepairError(f"an ACC_TIME report has no place for {symbol.name}, which is part of no {kind}")
        return symbol.parent

    def _region(self, index: int) -> Region:
        if index not in self._regions:
            symbol, thread = self._symbols[index], self._thread
            parent = self._parent(index, Kind.ROUTINE)
            name, file = self._symbols[parent].name, self._symbols[parent].file
            routine = Routine(name, file, device_number=thread.context, host_thread=thread.thread or None)
            if thread.device and thread.device.isascii() and thread.device.isalpha():
                routine.device_type = thread.device
            self._regions[index] = Region(symbol.group or "compute region", symbol.line or 0, self._count(index))
            self._routines.setdefault(parent, routine).regions.append(self._regions[index])
        return self._regions[index]

    def _operation(self, index: int) -> Operation:
        symbol = self._symbols[index]
        kinds = ("kernel", "reduction kernel") if symbol.kind is Kind.KERNEL else ("copyin", "copyout")
        if symbol.kind is Kind.COPY and symbol.group not in kinds:
            raise ProfrepairError(f"an ACC_TIME report needs the direction of {symbol.name}: copyin or copyout")
        return Operation(
            symbol.group if symbol.group in kinds else kinds[0],
            symbol.line or 0,
            self._count(index),
            self._timing(index, DEVICE_TIME),
            self._timing(index, ELAPSED_TIME),
            self._fields.get((index, "grid")),
            self._fields.get((index, "block")),
        )

    def _count(self, index: int) -> int:
        if index not in self._rows or isnan(calls := self._thread.timers.calls[self._rows[index]]):
            raise ProfrepairError(f"an ACC_TIME report needs the count of {self._symbols[index].name}")
        return int(calls)

    def _timing(self, index: int, clock: str) -> Timing | None:
        if clock not in self._metrics:
            return None
        total = self._thread.timers.exclusive[self._rows[index], self._metrics[clock]]
        if isnan(total):
            return None
        count, launches = max(self._count(index), 1), self._thread.launches
        maximum, minimum = (self._fields.get((index, f"{clock} {name}")) for name in ("max", "min"))
        if maximum and minimum:
            return Timing(int(total), int(maximum), int(minimum), int(total) // count)
        if count == 1:
            return Timing(int(total), int(total), int(total), int(total))
        columns = {**launches.columns, DEVICE_TIME: launches.duration} if launches else {}
        if not launches or clock not in columns or (launches.symbol == index).sum() != count:
            raise ProfrepairError(
                f"an ACC_TIME report needs the minimum and maximum time of {self._symbols[index].name}"
            )
        # Each launch is cut to microseconds first, or the total would not fit the extremes.
        times = [int(time) for time in columns[clock][launches.symbol == index]]
        return Timing(sum(times), max(times), min(times), sum(times) // count)
