"""What `compare` returns. The JSON report is `Comparison`, field for field."""

from dataclasses import dataclass
from typing import Literal

from profrepair.core.results import Problem

Verdict = Literal["slower", "faster", "same", "added", "removed"]
Cause = Literal["more-calls", "fewer-calls", "slower-calls", "faster-calls", "less-balanced", "better-balanced"]
Outcome = Literal["slower", "faster", "same", "not-comparable", "skipped"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """One name's self time, or a total, in the baseline and in the new run.

    Of several baselines, each figure is the median. None is a figure that a run does not have.
    """

    name: str
    """The shortest spelling that tells it from the other rows."""
    kind: Literal["routine", "kernel", "copy", "region", "line", "sample", "total"]
    baseline: float | None
    """Summed over all ranks and threads. A time is in microseconds."""
    new: float | None
    verdict: Verdict
    profile: str
    """The `name` of the profile that it belongs to."""
    full_name: str
    """As the profile spells it."""
    side: Literal["device", "host", "samples"]
    """The sides overlap in time, so each has a total of its own."""
    metric: str
    unit: Literal["us", "count"]
    baseline_lowest: float | None = None
    baseline_highest: float | None = None
    baseline_calls: float | None = None
    new_calls: float | None = None
    baseline_per_call: float | None = None
    new_per_call: float | None = None
    baseline_mean: float | None = None
    """Over what the profile's `spread_over` names."""
    new_mean: float | None = None
    baseline_maximum: float | None = None
    new_maximum: float | None = None
    causes: tuple[Cause, ...] = ()
    """Which of those figures changed by more than the slowdown that is allowed."""
    is_waiting: bool = False
    """It only waits, so the cause of its change lies in another rank, thread or device."""
    is_noisy: bool = False
    """The baselines differ among themselves by more than the thresholds, so `same` proves little."""
    is_ambiguous: bool = False
    """It is the sum of several names that could not be matched one to one."""
    speed_up: float | None = None
    """With `scaling`: the baseline's maximum over the new one."""
    efficiency: float | None = None
    """With `scaling`: the speed-up, divided by the factor by which the ranks or threads grew."""

    @property
    def growth(self) -> float:
        return (self.new or 0) - (self.baseline or 0)


@dataclass(frozen=True, slots=True, kw_only=True)
class ComparedProfile:
    """A new profile and its baselines."""

    name: str
    """Its path within the named folder, or else the named path."""
    path: str | None
    """None where a baseline has no new profile."""
    baselines: tuple[str, ...]
    format: str
    verdict: Outcome
    """`not-comparable` gives the exit status 2. A profile is `skipped` where it has no baseline, or no times."""
    reasons: tuple[str, ...] = ()
    """Why it was not compared."""
    notes: tuple[str, ...] = ()
    max_slowdown: float
    """In percent, as is `min_change`."""
    min_change: float
    ranks: int | None = None
    """Those that were compared."""
    baseline_ranks: int | None = None
    ranks_left_out: tuple[int, ...] = ()
    """Of every run, because one run lost their data and that was accepted."""
    spread_over: Literal["ranks", "threads"] = "ranks"
    """What the means and maxima are taken over."""
    scaling: str | None = None
    """With `scaling`: how the sizes of the runs differ, such as `from 4 to 8 ranks`."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What became slower or faster."""

    schema_version: Literal[1] = 1
    exit_status: Literal[0, 1, 2]
    """0: nothing is slower. 1: something is. 2: some profile could not be compared."""
    profiles: tuple[ComparedProfile, ...] = ()
    totals: tuple[Change, ...] = ()
    """For each profile, that of the device and that of the host."""
    rows: tuple[Change, ...] = ()
    """Each name's self time. Within a profile, the largest change comes first."""
    samples: tuple[Change, ...] = ()
    """Sampled functions whose time is in `rows` too. They say where a timer changed, and decide nothing."""
    problems: tuple[Problem, ...] = ()
    """Inputs that could not be read."""

    @property
    def ok(self) -> bool:
        """Everything was compared, and nothing is slower."""
        return self.exit_status == 0
