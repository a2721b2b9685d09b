"""Where the time went: the hot spot, and host against device."""

from collections.abc import Iterator
from typing import NamedTuple

from profrepair.analysis import figures
from profrepair.core.text import listed
from profrepair.model import Category, Kind, Metric, MetricRole, Profile, Role, Symbol
from profrepair.model.totals import Side, Sum, Totals, or_zero, weight

HEADINGS = {Side.DEVICE: "Device", Side.HOST: "Host", Side.SAMPLES: "Samples", Side.REGIONS: "Regions"}

_CATCH_ALL = (Category.ROOT, Category.ENTRY_POINT, Category.UNNAMED_THREAD)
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

    def __init__(self, profile: Profile, metric: int | None = None, totals: Totals | None = None) -> None:
        self.profile = profile
        self.totals = totals or Totals(profile)
        self.metrics = self.totals.metrics_of_sides(metric)
        """For each side that has rows. None where they have only calls, or nothing."""

    def metric(self, side: Side) -> Metric | None:
        index = self.metrics.get(side)
        return None if index is None else self.profile.metrics[index]

    def ranked(self, side: Side) -> list[Sum]:
        return self.totals.ranked(side, self.metrics[side]) if side in self.metrics else []

    def total(self, side: Side) -> float:
        return self.totals.total(side, self.metrics.get(side))

    def is_waiting(self, symbol: Symbol) -> bool:
        """Does it only wait for other threads? Then the time is spent there."""
        is_drivers_thread = symbol.category is Category.UNNAMED_THREAD and Side.DEVICE in self.totals.sides
        return symbol.role is Role.WAITING or is_drivers_thread

    def highlights(self) -> list[Highlight]:
        """The hot spot, then the leaders of the other sides."""
        symbols = self.profile.symbols
        device, host, samples = (self._measured(side) for side in (Side.DEVICE, Side.HOST, Side.SAMPLES))
        # While kernels run, the host's calls to the GPU wait for them.
        working = [
            row
            for row in host
            if not self.is_waiting(symbols[row.symbol])
            and not (device and symbols[row.symbol].category is Category.GPU_CALL)
        ]
        kernels = [row for row in device if symbols[row.symbol].kind is not Kind.COPY]
        leaders = [
            (label, side, rows[0])
            for label, side, rows in (
                ("Top copy", Side.DEVICE, device if device[:1] != kernels[:1] else []),
                ("Top kernel", Side.DEVICE, kernels),
                ("Top sample", Side.SAMPLES, samples),
                ("Top timer" if samples else "Host's own", Side.HOST, working or ([] if device else host)),
            )
            if rows
        ]
        if not leaders:
            return []
        hottest = max(leaders, key=lambda leader: self._claim(*leader[1:]))
        others = [leader for leader in leaders if leader is not hottest and leader[0] != "Top copy"]
        return [self._highlight(*leader) for leader in [("Hot spot", *hottest[1:]), *others]]

    def balance(self) -> list[Share]:
        """Empty where all the time is of one sort, or where host and device are not measured alike.

        Threads that only wait are left out: their time is no work. Waiting in an MPI or GPU call is part of those.
        """
        units = {metric.unit for side in (Side.HOST, Side.DEVICE) if (metric := self.metric(side))}
        shares = [share for share in (*self._host_shares(), *self._device_shares()) if share.value > 0]
        has_contrast = any(share.side is Side.DEVICE or "calls" in share.activity for share in shares)
        return shares if len(shares) > 1 and len(units) == 1 and has_contrast else []

    def _measured(self, side: Side) -> list[Sum]:
        metric = self.metrics.get(side)
        return [] if metric is None else [row for row in self.ranked(side) if weight(row, metric) > 0]

    def _claim(self, side: Side, row: Sum) -> tuple[bool, float]:
        """Samples see inside timers, so they name the host's hot spot wherever they cover most of its work."""
        is_time = (metric := self.metric(side)) is not None and metric.unit == "us"
        symbols, host = self.profile.symbols, self.metrics.get(Side.HOST)
        busy = sum(
            weight(each, host) for each in self._measured(Side.HOST) if not self.is_waiting(symbols[each.symbol])
        )
        # A sample with neither a symbol nor a library says less than any timer.
        named = [
            each
            for each in self._measured(Side.SAMPLES)[:1]
            if symbols[each.symbol].category is not Category.UNKNOWN_CODE
        ]
        overruled = Side.HOST if self.total(Side.SAMPLES) >= busy / 2 and (named or not busy) else Side.SAMPLES
        return is_time, 0 if side is overruled else weight(row, self.metrics[side])

    def _highlight(self, label: str, side: Side, row: Sum) -> Highlight:
        value, metric = weight(row, self.metrics[side]), self.metric(side)
        size = figures.amount(value, metric) + (f" {metric.name}" if metric and metric.unit != "us" else "")
        noun = "sample" if side is Side.SAMPLES else "call"
        calls = f" in {figures.count(row.calls)} {noun}{'' if row.calls == 1 else 's'}" if or_zero(row.calls) else ""
        share = figures.percent(figures.ratio(value, self.total(side)))
        remark = self._remark(side, self.profile.symbols[row.symbol])
        whole = "the total" if side is Side.HOST and Side.DEVICE not in self.metrics else _WHOLES[side]
        # Negative values in a damaged file can make a total smaller than its parts.
        portion = f", {share} of {whole}" if value <= self.total(side) * 1.001 else ""
        return Highlight(label, side, row.symbol, size + calls + portion, remark)

    def _remark(self, side: Side, symbol: Symbol) -> str:
        if side is Side.SAMPLES and symbol.category in (Category.UNRESOLVED, Category.UNKNOWN_CODE):
            around = (each for each in self.profile.symbols if each.kind is Kind.SAMPLE and each.sampled_in)
            timers = listed((each.short_name for each in around), 3)
            return "no symbol was found" + (f"; sampled inside {timers}" if timers else "")
        return "code that no timer of its own covers" if symbol.category in _CATCH_ALL else ""

    def _host_shares(self) -> Iterator[Share]:
        sums = dict.fromkeys(["own work", "GPU calls", "MPI calls"], 0.0)
        for row in self._measured(Side.HOST):
            symbol = self.profile.symbols[row.symbol]
            if self.is_waiting(symbol) and symbol.category not in _ACTIVITIES:
                continue
            sums[_ACTIVITIES.get(symbol.category, "own work")] += weight(row, self.metrics[Side.HOST])
        yield from (Share(Side.HOST, activity, value) for activity, value in sums.items())
        # Where there are no host rows, each launch may give the time that the host spent in its call.
        for index, metric in enumerate(self.profile.metrics):
            if metric.role is MetricRole.LAUNCH_TIME and self.metrics.get(Side.DEVICE) not in (None, index):
                yield Share(Side.HOST, "GPU calls", self.totals.sides[Side.DEVICE].total(index))

    def _device_shares(self) -> Iterator[Share]:
        if (metric := self.metrics.get(Side.DEVICE)) is None:
            return
        rows = self._measured(Side.DEVICE)
        for activity, wanted in (("kernels", False), ("copies", True)):
            chosen = (row for row in rows if (self.profile.symbols[row.symbol].kind is Kind.COPY) is wanted)
            yield Share(Side.DEVICE, activity, sum(weight(row, metric) for row in chosen))
        yield Share(Side.DEVICE, "idle", self.totals.idle.total(metric))
