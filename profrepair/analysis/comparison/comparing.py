"""`compare`: every pair of profiles, and the report of them all."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from profrepair.analysis.comparison.metrics import NothingMeasuredError
from profrepair.analysis.comparison.profiles import ProfileComparison, compare_runs
from profrepair.analysis.comparison.ranks import rank_count
from profrepair.analysis.comparison.runs import NotComparableError
from profrepair.core.comparison import Change, ComparedProfile, Comparison
from profrepair.core.errors import NotLoadableError
from profrepair.core.text import plural
from profrepair.engine.config.thresholds import CompareOptions
from profrepair.engine.load.pairing import Pair, Pairing


def compare(
    pairing: Pairing, options: CompareOptions, observe: Callable[[ProfileComparison], None] | None = None
) -> Comparison:
    """`observe` sees each profile's runs, which are let go afterwards."""
    profiles: list[ComparedProfile] = []
    totals: list[Change] = []
    rows: list[Change] = []
    samples: list[Change] = []
    for pair in pairing.pairs:
        with np.errstate(all="ignore"):
            profile, result = _compare_pair(pair, options, pairing.baseline_count)
        profiles.append(profile)
        if result:
            totals += result.totals
            rows += result.rows
            samples += result.samples
            if observe:
                observe(result)
    if not totals:
        # To have compared nothing is no pass.
        profiles = [replace(each, verdict="not-comparable") if each.baselines else each for each in profiles]
    verdicts = {each.verdict for each in profiles}
    is_incomplete = pairing.problems or not totals or "not-comparable" in verdicts
    return Comparison(
        exit_status=2 if is_incomplete else 1 if "slower" in verdicts else 0,
        profiles=tuple(profiles),
        totals=tuple(totals),
        rows=tuple(rows),
        samples=tuple(samples),
        problems=tuple(pairing.problems),
    )


def _compare_pair(
    pair: Pair, options: CompareOptions, baseline_count: int
) -> tuple[ComparedProfile, ProfileComparison | None]:
    listed = [*filter(None, [pair.new]), *pair.baselines]
    thresholds = options.thresholds_at(each.path for each in listed)
    profile = ComparedProfile(
        name=pair.name,
        path=pair.new.path if pair.new else None,
        baselines=tuple(each.path for each in pair.baselines),
        format=listed[0].format,
        verdict="not-comparable",
        max_slowdown=thresholds.max_slowdown,
        min_change=thresholds.min_change,
    )
    if not pair.new:
        return replace(profile, reasons=(f"the new run has no profile for the baseline {listed[0].path}",)), None
    if not pair.baselines:
        return replace(profile, verdict="skipped", reasons=("it has no baseline",)), None
    try:
        result = compare_runs(pair.name, [each.build() for each in listed], thresholds, options)
    except (NotComparableError, NotLoadableError) as error:
        is_empty = isinstance(error, NothingMeasuredError)
        return replace(profile, verdict="skipped" if is_empty else "not-comparable", reasons=error.args), None
    size, count = result.size, len(pair.baselines)
    fewer: Sequence[str] = [f"it is in only {count} of the {plural(baseline_count, 'baseline')}"] * (
        count < baseline_count
    )
    profile = replace(
        profile,
        verdict=result.outcome,
        notes=tuple(dict.fromkeys([*fewer, *result.notes])),
        ranks=rank_count(result.runs[0]),
        baseline_ranks=rank_count(result.runs[1]),
        ranks_left_out=tuple(result.ranks_left_out),
        spread_over="threads" if result.by_thread else "ranks",
        scaling=size and f"from {size.baseline:,} to {size.new:,} {size.noun}",
    )
    return profile, result
