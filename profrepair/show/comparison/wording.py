"""The words and figures that all forms of a comparison share."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from profrepair.analysis import figures
from profrepair.analysis.comparison.remarks import unjudged_growth
from profrepair.core.comparison import Change, ComparedProfile, Comparison
from profrepair.core.text import duration, listed, plural
from profrepair.names.display import fitted

CAUSES = {
    "more-calls": "called more often",
    "fewer-calls": "called less often",
    "slower-calls": "slower each time",
    "faster-calls": "faster each time",
    "less-balanced": "less balanced",
    "better-balanced": "better balanced",
}
OUTCOMES = {
    "not-comparable": "cannot be compared",
    "slower": "slower",
    "faster": "faster",
    "same": "not slower",
    "skipped": "not compared",
}
"""In the order in which profiles are shown."""
SAMPLES_REMARK = "They repeat the time of the rows above, and decide nothing."

_MOST_ROWS = 8
_MOST_SLOWER_ROWS = 40
_MOST_SAMPLES = 5
_LONGEST_NAME = 60


class Section(NamedTuple):
    """All that a comparison says of one profile."""

    profile: ComparedProfile
    totals: list[Change]
    rows: list[Change]
    samples: list[Change]

    @property
    def slower(self) -> list[Change]:
        """What makes it fail, the likeliest cause first."""
        wholes = {total.side: total.baseline or 1 for total in self.totals}
        rows = [row for row in self.rows if row.verdict == "slower" and not self.profile.scaling]
        rows.sort(key=lambda row: (row.is_waiting, -row.growth / wholes[row.side]))
        return [*rows, *(total for total in self.totals if total.verdict == "slower")]

    def largest(self, side: str) -> list[Change]:
        """Each row that is slower, then the largest other changes."""
        rows = [row for row in self.rows if row.side == side]
        slower = [row for row in rows if row.verdict == "slower"][:_MOST_SLOWER_ROWS]
        others = [row for row in rows if row.verdict != "slower"]
        others.sort(key=lambda row: row.verdict != "faster" and not row.causes)
        shown = others[: max(_MOST_ROWS - len(slower), 3)]
        return slower + sorted(shown, key=lambda row: -abs(row.growth))

    def left_over(self, side: str) -> str:
        rows, shown = [row for row in self.rows if row.side == side], self.largest(side)
        slower = sum(row.verdict == "slower" for row in rows) - sum(row.verdict == "slower" for row in shown)
        rest = len(rows) - len(shown)
        return f"and {plural(rest, 'more row')}{f', {slower:,} of them slower' if slower else ''}" if rest else ""

    def changed_samples(self) -> list[Change]:
        """Only where they can say more of a timer that changed."""
        has_change = any(each.verdict in ("slower", "faster") for each in (*self.totals, *self.rows))
        return self.samples[:_MOST_SAMPLES] if has_change else []


def sections(comparison: Comparison) -> list[Section]:
    """The worst come first."""
    parts: dict[str, tuple[list[Change], list[Change], list[Change]]] = defaultdict(lambda: ([], [], []))
    for at, changes in enumerate((comparison.totals, comparison.rows, comparison.samples)):
        for change in changes:
            parts[change.profile][at].append(change)
    ordered = sorted(comparison.profiles, key=lambda profile: list(OUTCOMES).index(profile.verdict))
    return [Section(profile, *parts[profile.name]) for profile in ordered]


def headline(comparison: Comparison, found: list[Section]) -> tuple[str, str]:
    """The verdict in a word or two, and the rest of its sentence."""
    counts = {outcome: sum(each.profile.verdict == outcome for each in found) for outcome in OUTCOMES}
    slower = f"{counts['slower']:,} of {plural(len(found), 'profile')}"
    if comparison.exit_status == 2:
        if not comparison.totals:
            return "The runs cannot be compared", "."
        parts = [
            counts["not-comparable"]
            and f"{counts['not-comparable']:,} of {plural(len(found), 'profile')} cannot be compared",
            comparison.problems and f"{plural(len(comparison.problems), 'input')} could not be read",
            counts["slower"]
            and f"{plural(counts['slower'], 'profile')} {'is' if counts['slower'] == 1 else 'are'} slower",
        ]
        return "The comparison is not complete", f": {listed(part for part in parts if isinstance(part, str))}."
    compared = [each for each in found if each.totals]
    if comparison.exit_status == 1:
        return "Slower", f": {what_is_slower(found[0])}." if len(compared) == 1 else f": {slower}."
    if len(compared) == 1 and compared[0].profile.scaling:
        total = compared[0].totals[-1]
        return (
            f"Speed-up {speed_up(total)}",
            f" {compared[0].profile.scaling}, at an efficiency of {efficiency(total)}.",
        )
    changes = (*comparison.rows, *comparison.totals)
    rest = f" in {plural(len(compared), 'profile')}" if len(compared) > 1 else ""
    uneven = _slowest_rank(compared)
    if noisy := sum(each.is_noisy and each.verdict == "same" for each in changes):
        return (
            "Nothing is proven slower",
            f"{rest}, but the baselines are too noisy to decide on {plural(noisy, 'row')}."
            + (uneven and f" Also, {uneven}."),
        )
    faster = [fitted(each.name, _LONGEST_NAME) for each in changes if each.verdict == "faster"]
    rest += uneven and f" in sum, but {uneven}"
    return "Nothing is slower", f"{rest}. Faster: {listed(dict.fromkeys(faster), 3)}." if faster else f"{rest}."


def _slowest_rank(compared: list[Section]) -> str:
    """The sums decide, but a job lasts as long as its slowest rank."""
    grown = [(growth, each, total) for each in compared for total in each.totals if (growth := unjudged_growth(total))]
    if not grown:
        return ""
    most, section, total = max(grown, key=lambda each: each[0])
    where = f" of {section.profile.name}" * (len(compared) > 1)
    more = f"takes {most:.0%} longer" if total.unit == "us" else f"has {most:.0%} more {total.metric}"
    side = " on the device" * (total.side == "device")
    return f"the slowest {section.profile.spread_over.removesuffix('s')}{where} {more}{side}"


def what_is_slower(section: Section) -> str:
    def phrase(each: Change) -> str:
        name = f"the {each.name}" if each.kind == "total" else fitted(each.name, _LONGEST_NAME)
        return f"{name} (speed-up {speed_up(each)})" if section.profile.scaling else f"{name} ({growth(each)})"

    rows, totals = (
        [phrase(each) for each in section.slower if (each.kind == "total") is wanted] for wanted in (False, True)
    )
    if len(rows) > 3:
        rows[2:] = [plural(len(rows) - 2, "more row")]
    return listed([*rows, *totals])


def basis(profile: ComparedProfile) -> str:
    """Such as `tau, 4 ranks, against the median of a, b and c`."""
    against = f"against {'the median of ' * (len(profile.baselines) > 1)}{listed(profile.baselines, 3)}"
    ranks = plural(profile.ranks, "rank") if profile.ranks and profile.ranks > 1 else ""
    return ", ".join(
        filter(None, [profile.format, profile.scaling or ranks, against if profile.baselines and profile.path else ""])
    )


def rule_of(profile: ComparedProfile) -> str:
    if profile.scaling:
        return "Each figure is that of the rank or thread that took longest. Only the totals decide."
    outside = ", and lies above every baseline" * (len(profile.baselines) > 1)
    return (
        f"A row is slower if it grew by more than {profile.max_slowdown:g}% "
        f"and by at least {profile.min_change:g}% of the baseline's total{outside}."
    )


def amount(value: float | None, unit: str) -> str:
    if value is None:
        return figures.MISSING
    if unit != "us" or not value:
        return figures.count(value)
    return f"{value * 1000:.4g} ns" if abs(value) < 1 else duration(value)


def growth(change: Change) -> str:
    if not change.baseline or change.new is None:
        return f"{'+' * (change.growth > 0)}{amount(change.growth, change.unit)}" if change.growth else "0%"
    ratio = change.new / change.baseline
    if ratio >= 2:
        return f"{ratio:,.1f}x" if ratio < 1e6 else f"{ratio:.2g}x"
    return "0%" if abs(ratio - 1) < 0.0005 else f"{ratio - 1:+.1%}"


def speed_up(change: Change) -> str:
    return figures.MISSING if change.speed_up is None else f"{change.speed_up:,.2f}"


def efficiency(change: Change) -> str:
    return figures.MISSING if change.efficiency is None else f"{change.efficiency:,.0%}"


def verdict_of(change: Change) -> str:
    return "too noisy" if change.is_noisy and change.verdict == "same" else change.verdict


def columns(change: Change, profile: ComparedProfile) -> dict[str, str]:
    """The figures of a table's row, by their headings."""
    if profile.scaling:
        old, new = (amount(each, change.unit) for each in (change.baseline_maximum, change.new_maximum))
        return {"baseline": old, "new": new, "speed-up": speed_up(change), "efficiency": efficiency(change)}
    old, new = (amount(each, change.unit) for each in (change.baseline, change.new))
    return {"baseline": old, "new": new, "change": growth(change), "verdict": verdict_of(change)}


def title_of(total: Change) -> str:
    return f"{total.side.capitalize()}: {'self time' if total.unit == 'us' else 'self'} ({total.metric})"


def causes_of(change: Change) -> str:
    waits = ["while waiting for work elsewhere"] * (change.is_waiting and change.verdict == "slower")
    return ", ".join([*(CAUSES[cause] for cause in change.causes), *waits])


def evidence(change: Change, profile: ComparedProfile) -> Iterator[str]:
    """The figures that tell the causes apart."""

    def both(old: float | None, new: float | None, unit: str) -> str:
        return " -> ".join(dict.fromkeys([amount(old, unit), amount(new, unit)]))

    if change.baseline_calls is not None and change.new_calls is not None:
        yield f"calls {both(change.baseline_calls, change.new_calls, 'count')}"
        yield f"one call {both(change.baseline_per_call, change.new_per_call, change.unit)}"
    if change.new_mean != change.new or change.baseline_mean != change.baseline:
        yield f"mean over {profile.spread_over} {both(change.baseline_mean, change.new_mean, change.unit)}"
        yield f"maximum {both(change.baseline_maximum, change.new_maximum, change.unit)}"
    if change.baseline_lowest != change.baseline_highest:
        lowest, highest = (amount(each, change.unit) for each in (change.baseline_lowest, change.baseline_highest))
        yield f"baselines {lowest} to {highest}"


def needs_explaining(change: Change, profile: ComparedProfile) -> bool:
    is_matched = change.verdict not in ("added", "removed")
    return not profile.scaling and is_matched and (change.verdict != "same" or change.is_noisy or bool(change.causes))


def sentence(text: str) -> str:
    """A path at its start stays as it is."""
    first, _, rest = text.partition(" ")
    is_word = first in ("the", "it", "a", "so", "rank", "ranks", "ambiguous:", "ignored,")
    return f"{first.capitalize() if is_word else first} {rest}."
