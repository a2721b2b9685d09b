"""Where the time went: the hot spot, and host against device."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from profrepair.analysis import figures
from profrepair.analysis.idle import IdleTime, idle_time, traced_periods
from profrepair.analysis.losses import Damage, Losses
from profrepair.core.text import listed
from profrepair.model import Category, Kind, Metric, MetricRole, Profile, Role, Symbol
from profrepair.model.totals import Side, Sum, Totals, adds_up, or_zero, weight

HEADINGS = {Side.DEVICE: "Device", Side.HOST: "Host", Side.SAMPLES: "Samples", Side.REGIONS: "Regions"}
CATCH_ALL = (Category.ROOT, Category.ENTRY_POINT, Category.UNNAMED_THREAD)
"""Timers that hold whatever no other timer covers."""

_INTACT = Damage()
_ACTIVITIES: dict[Category | None, str] = {Category.GPU_CALL: "GPU calls", Category.MPI_CALL: "MPI calls"}
_WHOLES = {Side.DEVICE: "the device's work", Side.HOST: "the host's total", Side.SAMPLES: "all samples"}


class Highlight(NamedTuple):
    """A row that the overview names, such as the hot spot."""

    label: str
    side: Side
    symbol: int
    figures: str
    remark: str


class Share(NamedTuple):
    """The time that a side spent on one sort of activity."""

    side: Side
    activity: str
    value: float


class ProfileAnalysis:
    """The rankings and totals of one profile. With no `metric`, each side is measured by the one that suits it."""

    def __init__(
        self, profile: Profile, metric: int | None = None, totals: Totals | None = None, damage: Damage = _INTACT
    ) -> None:
        self.profile, self.damage = profile, damage
        self._losses: dict[Side, Losses] = {}
        self.totals = totals or Totals(profile)
        self.metrics = self.totals.metrics_of_sides(metric)
        """For each side that has rows. None where they have only calls, or nothing."""
        self._has_device_work = Side.DEVICE in self.totals.sides

    def of_threads(self, indexes: Sequence[int]) -> "ProfileAnalysis":
        """A part of the same run, measured by the same metrics."""
        profile = self.profile.model_copy(update={"threads": [self.profile.threads[index] for index in indexes]})
        part = ProfileAnalysis(profile, damage=self.damage._replace(unplaced=0))
        part.metrics = {side: metric for side, metric in self.metrics.items() if side in part.totals.sides}
        part._has_device_work, part.periods = self._has_device_work, self.periods
        return part

    @cached_property
    def periods(self) -> dict[int, float]:
        """How long each rank was traced."""
        return traced_periods(self.profile)

    @cached_property
    def idle(self) -> IdleTime:
        metric = self.metrics.get(Side.DEVICE)
        return IdleTime() if metric is None else idle_time(self.profile, self.totals, metric, self.periods)

    def idle_remark(self) -> str:
        """Empty where the idle time is not known, or is no time."""
        metric, idle = self.metric(Side.DEVICE), self.idle
        if not metric or metric.unit != "us" or not 0 < idle.value <= idle.period:
            return ""
        share = "at most " * idle.may_be_lost_work + figures.percent(figures.ratio(idle.value, idle.period))
        return f"the device ran nothing for {share} of the recorded time"

    def metric(self, side: Side) -> Metric | None:
        index = self.metrics.get(side)
        return None if index is None else self.profile.metrics[index]

    def ranked(self, side: Side) -> list[Sum]:
        return self.totals.ranked(side, self.metrics[side]) if side in self.metrics else []

    def total(self, side: Side) -> float:
        return self.totals.total(side, self.metrics.get(side))

    def adds_up(self, side: Side) -> bool:
        """A ratio, a minimum or a maximum has no total, and so no share, hot spot or imbalance."""
        metric = self.metric(side)
        return metric is None or adds_up(metric.role)

    def losses(self, side: Side) -> Losses:
        if side not in self._losses:
            self._losses[side] = Losses(self.profile, self.totals, side, self.damage)
        return self._losses[side]

    def too_low(self, side: Side) -> frozenset[int]:
        """The symbols whose sums may lack a lost value."""
        return self.losses(side).too_low(self.metrics[side]) if side in self.metrics else frozenset()

    def lacks_rows(self, side: Side) -> bool:
        """Then its total may be too low."""
        return side in self.totals.sides and bool(self.damage.unplaced or self.losses(side).is_damaged.any())

    @cached_property
    def launched_regions(self) -> list[Sum]:
        """Device work whose kernels were not recorded, such as a CUDA graph. It is in no total. The longest first."""
        metric, threads = self.metrics.get(Side.REGIONS), self.profile.threads
        launches = [thread.launches for thread in threads if thread.device is not None and thread.launches]
        if metric is None or not launches:
            return []
        is_launched = np.zeros(len(self.profile.symbols), bool)
        for each in launches:
            is_launched[each.symbol] = True
        return [row for row in self._measured(Side.REGIONS) if is_launched[row.symbol]]

    @property
    def _graph_time(self) -> float:
        return sum(weight(row, self.metrics[Side.REGIONS]) for row in self.launched_regions)

    def is_waiting(self, symbol: Symbol) -> bool:
        """Does it only wait for other threads, ranks or a device? Then the work is done there."""
        if symbol.role is Role.SAMPLE:
            return symbol.short_name in self._sampled_while_waiting
        return symbol.role is Role.WAITING or self._is_drivers_thread(symbol)

    def _is_drivers_thread(self, symbol: Symbol) -> bool:
        return symbol.category is Category.UNNAMED_THREAD and self._has_device_work

    @cached_property
    def _sampled_while_waiting(self) -> frozenset[str]:
        """The functions that have most of their samples inside timers that wait, such as a barrier's spin loop."""
        symbols = self.profile.symbols
        waits = {each.call_path[-1] for each in symbols if each.role is not Role.SAMPLE and self.is_waiting(each)}
        lead: Counter[str] = Counter()
        for row in self.totals.sums_with_call_paths if waits else ():
            if (symbol := symbols[row.symbol]).role is Role.SAMPLE and symbol.sampled_in is not None:
                lead[symbol.short_name] += round(or_zero(row.calls)) * (1 if symbol.sampled_in in waits else -1)
        return frozenset(+lead)

    def highlights(self) -> list[Highlight]:
        """The hot spot, then the leaders of the other sides, then a wait or a GPU call that is longer than any work."""
        symbols = self.profile.symbols
        device, host, samples = (self._measured(side) for side in (Side.DEVICE, Side.HOST, Side.SAMPLES))
        # While kernels run, the host's calls to the GPU wait for them.
        working = [
            row
            for row in host
            if not self.is_waiting(symbols[row.symbol])
            and not (device and symbols[row.symbol].category is Category.GPU_CALL)
        ]
        samples = [row for row in samples if not self.is_waiting(symbols[row.symbol])]
        kernels = [row for row in device if symbols[row.symbol].kind is not Kind.COPY]
        leaders = [
            (label, side, rows[0])
            for label, side, rows in (
                ("Top copy", Side.DEVICE, device if device[:1] != kernels[:1] else []),
                ("Top kernel", Side.DEVICE, kernels),
                ("Top graph", Side.REGIONS, self.launched_regions),
                ("Top sample", Side.SAMPLES, samples),
                ("Top timer" if samples else "Host's own", Side.HOST, working),
            )
            if rows
        ]
        if leaders:
            hottest = max(leaders, key=lambda leader: self._claim(*leader[1:]))
            others = [each for each in leaders if each is not hottest and each[0] != "Top copy"]
            others = [each for each in others if each[1] is not Side.HOST or not self._is_negligible(each[2])]
            leaders = [("Hot spot", *hottest[1:]), *others]
        if first := next((row for row in host if not self._is_drivers_thread(symbols[row.symbol])), None):
            if symbols[first.symbol].role is Role.WAITING:
                leaders.append(("Longest wait", Side.HOST, first))
            elif symbols[first.symbol].category is Category.GPU_CALL and self._outlasts_the_device(first):
                leaders.append(("Top GPU call", Side.HOST, first))
        return [self._highlight(*leader) for leader in leaders]

    def balance(self) -> list[Share]:
        """Empty where all the time is of one sort, or where host and device are not measured alike.

        Waiting in an MPI or GPU call is part of those. The threads of a GPU's driver are left out.
        """
        units = {metric.unit for side in (Side.HOST, Side.DEVICE) if (metric := self.metric(side))}
        shares = [share for share in (*self._host_shares(), *self._device_shares()) if share.value > 0]
        return shares if len(shares) > 1 and len(units) == 1 else []

    def _measured(self, side: Side) -> list[Sum]:
        metric = self.metrics.get(side)
        if metric is None or not self.adds_up(side):
            return []
        return [row for row in self.ranked(side) if weight(row, metric) > 0]

    def _outlasts_the_device(self, host_row: Sum) -> bool:
        """Then waiting for the device does not explain it. Often it is the call that set the GPU up."""
        host, device = self.metric(Side.HOST), self.metric(Side.DEVICE)
        if not host or not device or host.unit != device.unit or self.lacks_rows(Side.DEVICE):
            return False
        return 0 < 2 * (self.total(Side.DEVICE) + self._graph_time) < weight(host_row, self.metrics[Side.HOST])

    def _is_negligible(self, host_row: Sum) -> bool:
        return weight(host_row, self.metrics[Side.HOST]) < self.total(Side.HOST) / 10_000

    def _claim(self, side: Side, row: Sum) -> tuple[bool, float]:
        """Samples see inside timers, so they name the host's hot spot wherever they cover most of its work."""
        is_time = (metric := self.metric(side)) is not None and metric.unit == "us"
        symbols, host = self.profile.symbols, self.metrics.get(Side.HOST)
        busy = sum(
            weight(each, host) for each in self._measured(Side.HOST) if not self.is_waiting(symbols[each.symbol])
        )
        # A sample with neither a symbol nor a library says less than any timer.
        samples = [each for each in self._measured(Side.SAMPLES) if not self.is_waiting(symbols[each.symbol])]
        is_named = any(symbols[each.symbol].category is not Category.UNKNOWN_CODE for each in samples[:1])
        sampled = sum(weight(each, self.metrics[Side.SAMPLES]) for each in samples)
        overruled = Side.HOST if sampled >= busy / 2 and (is_named or not busy) else Side.SAMPLES
        return is_time, 0 if side is overruled else weight(row, self.metrics[side])

    def _highlight(self, label: str, side: Side, row: Sum) -> Highlight:
        value, metric = weight(row, self.metrics[side]), self.metric(side)
        size = figures.amount(value, metric) + (f" {metric.name}" if metric and metric.unit != "us" else "")
        noun = "sample" if side is Side.SAMPLES else "call"
        calls = f" in {figures.count(row.calls)} {noun}{'' if row.calls == 1 else 's'}" if or_zero(row.calls) else ""
        share = figures.percent(figures.ratio(value, self.total(side)))
        remark = self._remark(side, self.profile.symbols[row.symbol])
        whole = "the total" if side is Side.HOST and Side.DEVICE not in self.metrics else _WHOLES.get(side, "")
        whole += " outside graphs" if side is Side.DEVICE and self.launched_regions else ""
        whole += " as recorded" if self.lacks_rows(side) else ""
        size = f"at least {size}" if row.symbol in self.too_low(side) else size
        # Negative values in a damaged file can make a total smaller than its parts.
        portion = f", {share} of {whole}" if value <= self.total(side) * 1.001 else ""
        return Highlight(label, side, row.symbol, size + calls + portion, remark)

    def _remark(self, side: Side, symbol: Symbol) -> str:
        if side is Side.SAMPLES and symbol.category in (Category.UNRESOLVED, Category.UNKNOWN_CODE):
            around = (each for each in self.profile.symbols if each.kind is Kind.SAMPLE and each.sampled_in)
            timers = listed((each.short_name for each in around), 3)
            return "no symbol was found" + (f"; sampled inside {timers}" if timers else "")
        if side is Side.REGIONS:
            return "its kernels were not recorded, so the Device table leaves them out"
        if symbol.role is Role.WAITING:
            return "it only waits, so look at what it waits for"
        if symbol.category is Category.GPU_CALL and self._measured(Side.DEVICE):
            return "it took longer than all the device's work together"
        return "code that no timer of its own covers" if symbol.category in CATCH_ALL else ""

    def _host_shares(self) -> Iterator[Share]:
        sums = dict.fromkeys(["own work", "GPU calls", "MPI calls", "waiting"], 0.0)
        for row in self._measured(Side.HOST):
            symbol = self.profile.symbols[row.symbol]
            if not self._is_drivers_thread(symbol):
                activity = _ACTIVITIES.get(symbol.category, "waiting" if symbol.role is Role.WAITING else "own work")
                sums[activity] += weight(row, self.metrics[Side.HOST])
        yield from (Share(Side.HOST, activity, value) for activity, value in sums.items())
        # Where there are no host rows, each launch may give the time that the host spent in its call.
        for index, metric in enumerate(self.profile.metrics):
            is_beside = self.metrics.get(Side.DEVICE) not in (None, index) and self.adds_up(Side.DEVICE)
            if metric.role is MetricRole.LAUNCH_TIME and is_beside:
                yield Share(Side.HOST, "GPU calls", self.totals.sides[Side.DEVICE].total(index))

    def _device_shares(self) -> Iterator[Share]:
        if (metric := self.metrics.get(Side.DEVICE)) is None:
            return
        rows = self._measured(Side.DEVICE)
        for activity, wanted in (("kernels", False), ("copies", True)):
            chosen = (row for row in rows if (self.profile.symbols[row.symbol].kind is Kind.COPY) is wanted)
            yield Share(Side.DEVICE, activity, sum(weight(row, metric) for row in chosen))
        yield Share(Side.DEVICE, "graphs", self._graph_time)
        yield Share(Side.DEVICE, "idle or lost" if self.idle.may_be_lost_work else "idle", self.idle.value)
