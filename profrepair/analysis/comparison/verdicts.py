"""Says of each row whether it is slower, and why."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from profrepair.analysis.comparison.ranks import Size
from profrepair.analysis.comparison.table import Figures
from profrepair.core.comparison import Cause, Verdict
from profrepair.engine.config.thresholds import Thresholds
from profrepair.model.totals import Floats, Mask

# Exactly 10% more is not more than 10%, whatever the rounding of the sums.
_ROUNDING = 1e-9


class _Limits(NamedTuple):
    factor: float
    least: float

    def exceeded(self, larger: Floats, smaller: Floats) -> Mask:
        return (larger > smaller * self.factor * (1 + _ROUNDING)) & (larger - smaller >= self.least * (1 - _ROUNDING))

    def moves(self, values: Floats) -> tuple[Mask, Mask]:
        """Which rows grew, and which shrank. A run that lacks a row spent no time in it."""
        new, old = np.nan_to_num(values[:, 0]), np.nan_to_num(values[:, 1:])
        median = np.median(old, axis=1)
        grew = self.exceeded(new, median) & (new > old.max(axis=1))
        return grew, self.exceeded(median, new) & (new < old.min(axis=1))


def judge_rows(
    figures: Figures, whole: Figures, thresholds: Thresholds, size: Size | None, follows_total: Mask | None = None
) -> list[dict[str, Any]]:
    """For each row, the fields of a `Change` that follow from its figures. `whole` is the total of its side.

    A row that `follows_total` counts as changed only if that total moved the same way, by the least change that counts.
    """
    factor = 1 + thresholds.max_slowdown / 100

    def limits(total: Floats) -> _Limits:
        return _Limits(factor, float(np.median(total[0, 1:])) * thresholds.min_change / 100)

    grew, shrank = limits(whole.value).moves(figures.value)
    if follows_total is not None:
        total_grew, total_shrank = limits(whole.value)._replace(factor=1).moves(whole.value)
        grew, shrank = grew & (~follows_total | total_grew), shrank & (~follows_total | total_shrank)
    longer, shorter = limits(whole.maximum).moves(figures.maximum)
    if size:
        # More ranks may cost more in sum, and fewer ranks may take longer.
        grew, shrank = grew & longer, shorter
    absent = np.isnan(figures.value)
    verdicts: list[Verdict] = np.select(
        [absent[:, 1:].all(axis=1), absent[:, 0], grew, shrank], ["added", "removed", "slower", "faster"], "same"
    ).tolist()
    old = np.nan_to_num(figures.value[:, 1:])
    is_noisy = limits(whole.value).exceeded(old.max(axis=1), old.min(axis=1))
    columns = _columns(figures, size) | {"verdict": verdicts, "is_noisy": is_noisy.tolist()}
    rows = [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
    for at in np.flatnonzero((grew | shrank | longer) & ~absent[:, 0] & ~absent[:, 1:].all(axis=1)).tolist():
        rows[at]["causes"] = () if size else tuple(_causes(rows[at], factor))
    return rows


def _columns(figures: Figures, size: Size | None) -> dict[str, list[Any]]:
    absent = np.isnan(figures.value[:, 1:])
    is_added = absent.all(axis=1)

    def median(values: Floats, counts_absent: bool = True) -> Floats:
        old = np.where(absent, 0, values[:, 1:]) if counts_absent else values[:, 1:]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return np.where(
                is_added, np.nan, np.nanmedian(old, axis=1) if np.isnan(old).any() else np.median(old, axis=1)
            )

    per_call, old = figures.value / figures.calls, np.nan_to_num(figures.value[:, 1:])
    columns = {
        "baseline": median(figures.value),
        "new": figures.value[:, 0],
        "baseline_lowest": np.where(is_added, np.nan, old.min(axis=1)),
        "baseline_highest": np.where(is_added, np.nan, old.max(axis=1)),
        "baseline_calls": median(figures.calls),
        "new_calls": figures.calls[:, 0],
        "baseline_per_call": median(per_call, counts_absent=False),
        "new_per_call": per_call[:, 0],
        "baseline_mean": median(figures.mean),
        "new_mean": figures.mean[:, 0],
        "baseline_maximum": median(figures.maximum),
        "new_maximum": figures.maximum[:, 0],
    }
    if size:
        columns["speed_up"] = columns["baseline_maximum"] / columns["new_maximum"]
        columns["efficiency"] = columns["speed_up"] * size.baseline / size.new
    return {name: np.where(np.isfinite(column), column, None).tolist() for name, column in columns.items()}  # type: ignore[call-overload]


def _causes(row: dict[str, Any], factor: float) -> Iterator[Cause]:
    def ratio(figure: str) -> float:
        old, new = row[f"baseline_{figure}"], row[f"new_{figure}"]
        return float(new / old) if old and new else 1.0

    # A mean over fewer threads lies nearer to their maximum, although none of them did less.
    peers = {round(row[run] / row[f"{run}_mean"]) for run in ("baseline", "new") if row[run] and row[f"{run}_mean"]}
    balance = ratio("maximum") / ratio("mean") if len(peers) == 1 else 1.0
    ratios: list[tuple[float, Cause, Cause]] = [
        (ratio("calls"), "more-calls", "fewer-calls"),
        (ratio("per_call"), "slower-calls", "faster-calls"),
        (balance, "less-balanced", "better-balanced"),
    ]
    # Where the calls and their time each grew too little, their product is the cause.
    is_shared = all(1 / factor <= each <= factor for each, _, _ in ratios[:2]) and row["verdict"] != "same"
    for at, (each, up, down) in enumerate(ratios):
        least = 1.01 if is_shared and at < 2 else factor
        if not 1 / least <= each <= least:
            yield up if each > 1 else down
