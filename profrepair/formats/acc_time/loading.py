"""Puts a report into the model. docs/formats/acc-time.md says where each value goes."""

from math import nan

from profrepair.core.meaning import Kind, MetricRole
from profrepair.formats.acc_time.records import Operation, Region, Routine, Timing
from profrepair.formats.api.builder import ProfileBuilder, ThreadBuilder

DEVICE_TIME, ELAPSED_TIME = "device_time", "elapsed_time"
METRICS = {DEVICE_TIME: MetricRole.DEVICE_TIME, ELAPSED_TIME: MetricRole.WALL_TIME}


class Loader:
    """Each report is a node, each device a context, and each host thread a thread."""

    def __init__(self, builder: ProfileBuilder) -> None:
        self._builder = builder
        self._fields: dict[tuple[int, int, str], int] = {}
        """Where each raw field stands in its thread's list."""

    def add(self, routine: Routine, report: int, label: str, is_async: bool) -> None:
        thread = self._builder.thread(report, routine.device_number or 0, routine.host_thread or 0)
        thread.device = routine.device_type
        thread.metadata.update({"label": label} if label else {})
        thread.metadata.update({"asynchronous": "true"} if is_async else {})
        symbol = self._builder.symbol(routine.name, Kind.ROUTINE, file=routine.file, repeats=True)
        self._add_row(thread, symbol, None, _inclusive(routine.total))
        for region in routine.regions:
            self._add_region(thread, routine, region, symbol)

    def _add_region(self, thread: ThreadBuilder, routine: Routine, region: Region, parent: int) -> None:
        def symbol_for(name: str, kind: Kind, group: str, line: int, parent: int) -> int:
            return self._builder.symbol(
                name, kind, group=group, file=routine.file, line=line, parent=parent, repeats=kind is Kind.REGION
            )

        place = f"{routine.name}:{region.line}"
        symbol = symbol_for(f"{place} {region.kind}", Kind.REGION, region.kind, region.line, parent)
        self._add_row(thread, symbol, region.count, (nan, nan), (nan, _float(region.times.get("total"))))
        for name in ("init", "region", "kernels"):
            if region.times.get(name) is not None:
                self._add_field(thread, symbol, name, str(region.times[name]))
        self._add_extremes(thread, symbol, "region", region.without_init)
        if (data := region.times.get("data")) is not None:
            self._add_row(
                thread, symbol_for(f"{place} data", Kind.COPY, "data", region.line, symbol), None, (data, data)
            )
        for operation in region.operations:
            kind = Kind.KERNEL if operation.is_kernel else Kind.COPY
            child = symbol_for(routine.name_of(operation), kind, operation.kind, operation.line, symbol)
            self._add_operation(thread, child, operation)

    def _add_operation(self, thread: ThreadBuilder, symbol: int, operation: Operation) -> None:
        self._add_row(thread, symbol, operation.count, _own(operation.measured), _own(operation.elapsed))
        if operation.grid and operation.block:
            self._add_field(thread, symbol, "grid", operation.grid)
            self._add_field(thread, symbol, "block", operation.block)
        self._add_extremes(thread, symbol, DEVICE_TIME, operation.measured)
        self._add_extremes(thread, symbol, ELAPSED_TIME, operation.elapsed)

    def _add_row(
        self,
        thread: ThreadBuilder,
        symbol: int,
        calls: int | None,
        device: tuple[float, float],
        elapsed: tuple[float, float] = (nan, nan),
    ) -> None:
        metrics = [self._builder.metric(*metric) for metric in METRICS.items()]
        thread.tables.add_timers([symbol], metrics, [_float(calls), nan, *device, *elapsed])

    def _add_extremes(self, thread: ThreadBuilder, symbol: int, clock: str, timing: Timing | None) -> None:
        if timing:
            self._add_field(thread, symbol, f"{clock} max", str(timing.maximum))
            self._add_field(thread, symbol, f"{clock} min", str(timing.minimum))

    def _add_field(self, thread: ThreadBuilder, symbol: int, name: str, value: str) -> None:
        """A line of the source can be listed twice. Its rows are added up, so their extremes are merged."""
        fields = thread.raw_fields
        index = self._fields.setdefault((id(thread), symbol, name), len(fields))
        if index == len(fields):
            fields.append((symbol, name, value))
        elif name not in ("grid", "block"):
            both = [int(value), int(fields[index][2])]
            merged = max(both) if name.endswith("max") else min(both) if name.endswith("min") else sum(both)
            fields[index] = (symbol, name, str(merged))


def _float(value: int | None) -> float:
    return nan if value is None else float(value)


def _own(timing: Timing | None) -> tuple[float, float]:
    return (timing.total, timing.total) if timing else (nan, nan)


def _inclusive(total: int | None) -> tuple[float, float]:
    """All of a routine's device time is that of its kernels and copies."""
    return (nan, nan) if total is None else (0, total)
