"""Puts a process into the model. docs/formats/nvprof.md says where each value goes."""

import re
from collections import defaultdict
from math import nan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.core.meaning import Kind, Meaning, MetricRole, Role
from profrepair.formats.api.builder import Floats, ProfileBuilder, Tables, ThreadBuilder
from profrepair.formats.nvprof.cells import Quantity, device_and_number
from profrepair.formats.nvprof.rows import (
    API,
    COUNTERS,
    CPU,
    GPU,
    UNIFIED_MEMORY,
    CounterRow,
    SummaryRow,
    kind_of_activity,
)

_SOURCE_PLACE = re.compile(r"\w+@([^:]+):(\d{1,9})(?: .*)?")
_UNNAMED_DEVICE = "GPU"


class _Summed(NamedTuple):
    """A row of a summary, which waits to see whether a trace holds the same launches."""

    device: str | None
    symbol: int
    calls: float
    time: float
    fields: dict[str, float]
    group: str


class _Traced(NamedTuple):
    symbols: NDArray[np.int32]
    columns: dict[str, Floats]


class ProcessLoader:
    """A process is a node. Its host is context 0, and its devices follow."""

    def __init__(self, builder: ProfileBuilder, nodes: list["ProcessLoader"]) -> None:
        self._builder, self._nodes = builder, nodes
        self._node: int | None = None
        self.metadata: dict[str, str] = {}
        self._threads: dict[str | None, ThreadBuilder] = {}
        self._summed: list[_Summed] = []
        self._traced: dict[str, list[_Traced]] = defaultdict(list)
        self._traced_groups: set[str] = set()
        self._counters: set[tuple[str | None, int]] = set()
        self._first_sorts: dict[str, str] = {}

    def add_summary(self, row: SummaryRow, group: str, device: str | None, range_name: str | None) -> None:
        symbol, parent = self._builder.symbol, None
        if range_name is not None:
            parent = symbol(range_name, Kind.REGION, group="Range", repeats=True)
        if group in (GPU, API):
            self._time()  # It comes before the metric of any samples.
            kind = kind_of_activity(row.name) if group == GPU else Kind.ROUTINE
            index = symbol(row.name, kind, group=group, parent=parent, repeats=parent is not None or kind is Kind.EVENT)
        else:
            # OpenACC and OpenMP constructs and NVTX ranges all contain API calls.
            place = _SOURCE_PLACE.fullmatch(row.name)
            file, line = (place[1], int(place[2])) if place else (None, None)
            parent = None if group == "Range" else parent
            index = symbol(row.name, Kind.REGION, group=group, file=file, line=line, parent=parent, repeats=True)
        fields = {"time min": row.minimum.value, "time max": row.maximum.value}
        device = (device or _UNNAMED_DEVICE) if group == GPU else None
        self._summed.append(_Summed(device, index, row.calls, row.time.value, fields, group if parent is None else ""))

    def add_memory(
        self, name: str, count: Quantity | None, time: Quantity | None, sizes: dict[str, float], device: str | None
    ) -> None:
        # The time of page faults is also that of the kernels that wait for them.
        kind = Kind.COPY if " To " in name or name.startswith("Transfers") else Kind.EVENT
        symbol = self._builder.symbol(
            f"[Unified Memory] {name}", kind, group=UNIFIED_MEMORY, repeats=kind is Kind.EVENT
        )
        calls, total = (value.value if value else nan for value in (count, time))
        self._summed.append(_Summed(device or _UNNAMED_DEVICE, symbol, calls, total, sizes, UNIFIED_MEMORY))

    def add_trace(
        self,
        activities: list[tuple[str, str | None, bool]],
        places: NDArray[np.intp],
        starts: Floats,
        durations: Floats,
        columns: dict[str, Floats],
    ) -> None:
        """Each activity is a name, a device, and whether it is an API call. `places` gives each row's."""
        symbols, devices, are_launches = [], [], []
        for name, device, is_call in activities:
            kind = Kind.ROUTINE if is_call else kind_of_activity(name)
            group = API if is_call else UNIFIED_MEMORY if name.startswith("[Unified Memory") else GPU
            self._traced_groups.add(group)
            symbols.append(self._builder.symbol(name, kind, group=group, repeats=kind is Kind.EVENT))
            are_launches.append(kind in (Kind.KERNEL, Kind.COPY))
            devices.append(device or _UNNAMED_DEVICE if are_launches[-1] else device)
        row_symbols, is_launch = np.array(symbols, np.int32)[places], np.array(are_launches)[places]
        values = np.column_stack([np.ones(len(places)), np.full(len(places), nan), durations, durations])
        for device in dict.fromkeys(devices):
            rows = np.array([each == device for each in devices])[places]
            self._thread(device).tables.add_timers(row_symbols[rows], [self._time()], values[rows])
            rows &= is_launch
            if device and rows.any():
                numbers = {"start": starts, "duration": durations, **columns}
                self._traced[device].append(_Traced(row_symbols[rows], {n: c[rows] for n, c in numbers.items()}))

    def add_counter(self, row: CounterRow, device: str | None) -> None:
        thread = self._thread(device or _UNNAMED_DEVICE)
        kernel = self._builder.symbol(row.kernel, Kind.KERNEL, group=GPU)
        # `inst_executed` is the name of an event and of a metric.
        name = row.name
        if row.sort and self._first_sorts.setdefault(name, row.sort) != row.sort:
            name += f" ({row.sort})"
        symbol = self._builder.symbol(f"{name} : {row.kernel}", Kind.EVENT, group=COUNTERS, parent=kernel)
        most, least, mean = (row.values[name].value if name in row.values else nan for name in ("Max", "Min", "Avg"))
        thread.tables.add_events([symbol], [row.launches, most, least, mean, nan])
        fields = {"unit": next((value.unit for value in row.values.values()), ""), "instances": row.instances}
        fields["total"] = f"{row.values['Total'].value:.17g}" if "Total" in row.values else ""
        if (device, symbol) not in self._counters or row.instances:
            thread.raw_fields += [(symbol, field, value) for field, value in fields.items() if value]
        self._counters.add((device, symbol))

    def add_samples(self, stack: list[str], value: float, exclusive: float, is_time: bool) -> None:
        """`value` was sampled in just this stack, whose last routine gets `exclusive` as its own."""
        builder, tables = self._builder, self._thread(None).tables
        # A metric of their own, because the samples also cover the time of the API calls.
        metric = [
            builder.metric("sampled_time", MetricRole.WALL_TIME)
            if is_time
            else builder.metric("sampled_percent", MetricRole.COUNT)
        ]
        for name in dict.fromkeys(stack) if value else stack[-1:]:
            own = exclusive if name == stack[-1] else 0
            tables.add_timers([builder.symbol(name, Kind.ROUTINE, group=CPU)], metric, [nan, nan, own, value])
        if value and len(stack) > 1:
            meaning = Meaning(Role.REPEAT, routine=stack[-1], callers=tuple(stack[:-1]))
            path = builder.symbol(" => ".join(stack), Kind.CALLPATH, group=CPU, meaning=meaning)
            tables.add_timers([path], metric, [nan, nan, value, value])

    def finish(self) -> None:
        devices = {device for device in self._threads if device} | {row.device for row in self._summed if row.device}
        named = devices - {_UNNAMED_DEVICE}
        for row in self._summed:
            # A summary names no device. Where other tables name just one, it is that one.
            device = next(iter(named)) if row.device == _UNNAMED_DEVICE and len(named) == 1 else row.device
            if row.group in self._traced_groups:
                tables = self._builder.statistics.setdefault(f"summary of node {self._node}", Tables())
            else:
                tables = (thread := self._thread(device)).tables
                thread.raw_fields += [(row.symbol, name, f"{value:.15g}") for name, value in row.fields.items()]
            tables.add_timers([row.symbol], [self._time()], [row.calls, nan, row.time, row.time])
        for device, parts in self._traced.items():
            self._set_launches(self._thread(device), parts)
        for thread in self._threads.values():
            thread.metadata.update(self.metadata)

    def _time(self) -> int:
        return self._builder.metric("time", MetricRole.WALL_TIME)

    def _thread(self, device: str | None) -> ThreadBuilder:
        if self._node is None:
            self._node = len(self._nodes)
            self._nodes.append(self)
        if device not in self._threads:
            context = 1 + sum(each is not None for each in self._threads) if device else 0
            thread = self._threads[device] = self._builder.thread(self._node, context, 0)
            if device:
                thread.device, number = device_and_number(device)
                thread.metadata.update({} if number is None else {"device number": str(number)})
        return self._threads[device]

    @staticmethod
    def _set_launches(thread: ThreadBuilder, parts: list[_Traced]) -> None:
        from profrepair.model import Launches

        columns = {
            name: np.concatenate([part.columns.get(name, np.full(len(part.symbols), nan)) for part in parts])
            for name in dict.fromkeys(name for part in parts for name in part.columns)
        }
        columns = {
            name: each for name, each in columns.items() if name in ("start", "duration") or not np.isnan(each).all()
        }
        thread.launches = Launches(
            symbol=np.concatenate([part.symbols for part in parts]),
            duration=columns.pop("duration"),
            start=columns.pop("start"),
            columns=columns,
            stream_column=next((name for name in columns if name.lower() == "stream"), None),
        )
