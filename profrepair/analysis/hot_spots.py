"""Where the time went: the hot spot, and host against device."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from profrepair.analysis import figures
from profrepair.analysis.selection import usual_metric
from profrepair.core.text import listed
from profrepair.model import Kind, Metric, Profile, Symbol
from profrepair.model.totals import Side, Sum, Totals, or_zero, weight
from profrepair.names.display import CONTEXT, ROOT, readable, title_of

HEADINGS = {Side.DEVICE: "Device", Side.HOST: "Host", Side.SAMPLES: "Samples", Side.REGIONS: "Regions"}

_GPU_CALL = re.compile(r"(?:\w{1,40} \*?)?(?:cuda|cu|cl|hip)[A-Z]")
_UNNAMED_THREAD = re.compile(r"\[PTHREAD\] .{0,80}(?:UNKNOWN|UNRESOLVED|libcuda)")
_NAMELESS = re.compile("UNRESOLVED (?:UNKNOWN|ADDR)")
_WHOLES = {Side.DEVICE: "the device's work", Side.HOST: "the host's total", Side.SAMPLES: "all samples"}


class Highlight(NamedTuple):
    label: str
    side: Side
    symbol: int
    figures: str
    remark: str


class Share(NamedTuple):
    side: Side
    activity: str
    value: float


class ProfileAnalysis:
    """With no `metric`, each side is measured by the one that suits it."""

    def __init__(self, totals: Totals, metric: int | None = None) -> None:
        self.totals = totals
        self.profile: Profile = totals.profile
        self.metrics = {
            side: usual_metric(self.profile, cells) if metric is None else metric
            for side, cells in totals.sides.items()
            if metric is None or cells.has(metric)
        }
        """For each side that has rows. None where they have only calls, or nothing."""

    def metric(self, side: Side) -> Metric | None:
        index = self.metrics.get(side)
        return None if index is None else self.profile.metrics[index]

    def ranked(self, side: Side) -> list[Sum]:
        if side not in self.metrics:
            return []
        return sorted(self.totals.sides[side].sums, key=lambda row: -weight(row, self.metrics[side]))

    def total(self, side: Side) -> float:
        metric = self.metrics.get(side)
        return 0 if metric is None or side is Side.REGIONS else self.totals.sides[side].total(metric)

    def is_idle(self, symbol: Symbol) -> bool:
        """Does it only wait for other threads? Then the time is spent there."""
        return self._is_drivers_thread(symbol) or readable(symbol.name) == "pthread_join"

    def highlights(self) -> list[Highlight]:
        """The hot spot, then the leaders of the other sides."""
        symbols = self.profile.symbols
        device, host, samples = (self._measured(side) for side in (Side.DEVICE, Side.HOST, Side.SAMPLES))
        # While kernels run, the host's calls to the GPU wait for them.
        working = [
            row
            for row in host
            if not self.is_idle(symbols[row.symbol]) and not (device and _is_gpu_call(symbols[row.symbol]))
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

        Threads that only wait are left out: their time is no work.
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
        busy = sum(weight(each, host) for each in self._measured(Side.HOST) if not self.is_idle(symbols[each.symbol]))
        # A sample with neither a symbol nor a library says less than any timer.
        named = [
            each for each in self._measured(Side.SAMPLES)[:1] if not _NAMELESS.match(title_of(symbols[each.symbol]))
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
        name = title_of(symbol)
        if side is Side.SAMPLES and name.startswith("UNRESOLVED"):
            contexts = [readable(each.name) for each in self.profile.symbols if each.kind is Kind.SAMPLE]
            timers = listed((each.removeprefix(CONTEXT).strip() for each in contexts if each.startswith(CONTEXT)), 3)
            return "no symbol was found" + (f"; sampled inside {timers}" if timers else "")
        if name in (ROOT, "taupreload_main") or name.startswith("[PTHREAD]"):
            return "code that no timer of its own covers"
        return ""

    def _is_drivers_thread(self, symbol: Symbol) -> bool:
        return Side.DEVICE in self.totals.sides and bool(_UNNAMED_THREAD.match(symbol.name))

    def _host_shares(self) -> Iterator[Share]:
        sums = dict.fromkeys(["own work", "GPU calls", "MPI calls"], 0.0)
        for row in self._measured(Side.HOST):
            symbol = self.profile.symbols[row.symbol]
            if self.is_idle(symbol):
                continue
            activity = "MPI calls" if symbol.name.startswith(("MPI_", "MPI ")) else "own work"
            sums["GPU calls" if _is_gpu_call(symbol) else activity] += weight(row, self.metrics[Side.HOST])
        yield from (Share(Side.HOST, activity, value) for activity, value in sums.items())
        names = [metric.name for metric in self.profile.metrics]
        # A CUDA log has no host rows: it gives each launch the time that the host spent in its call.
        if "cputime" in names and self.metrics.get(Side.DEVICE) not in (None, names.index("cputime")):
            yield Share(Side.HOST, "GPU calls", self.totals.sides[Side.DEVICE].total(names.index("cputime")))

    def _device_shares(self) -> Iterator[Share]:
        if (metric := self.metrics.get(Side.DEVICE)) is None:
            return
        rows = self._measured(Side.DEVICE)
        for activity, wanted in (("kernels", False), ("copies", True)):
            chosen = (row for row in rows if (self.profile.symbols[row.symbol].kind is Kind.COPY) is wanted)
            yield Share(Side.DEVICE, activity, sum(weight(row, metric) for row in chosen))
        yield Share(Side.DEVICE, "idle", self.totals.idle.total(metric))


def _is_gpu_call(symbol: Symbol) -> bool:
    return "TAU_GPU" in symbol.group or bool(_GPU_CALL.match(symbol.name))
