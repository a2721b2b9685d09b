"""Numbers as people read them. The page's script writes them in the same way."""

import math

from profrepair.core.text import duration
from profrepair.model import Metric

MISSING = "-"
_HUGE = 1e15


def count(value: float) -> str:
    if not math.isfinite(value):
        return MISSING
    if abs(value) >= _HUGE:
        return f"{value:.4g}"
    for suffix, size in (("T", 1e12), ("G", 1e9)):
        if abs(value) >= size:
            return f"{value / size:.4g} {suffix}"
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 1000 else f"{value:.4g}"


def amount(value: float, metric: Metric | None) -> str:
    if not math.isfinite(value):
        return MISSING
    if not metric or metric.unit != "us" or not value:
        return count(value)
    return f"{value * 1000:.4g} ns" if abs(value) < 1 else duration(value)


def ratio(part: float, whole: float) -> float:
    return part / whole if whole and math.isfinite(whole) else math.nan


def percent(share: float) -> str:
    if not math.isfinite(share) or abs(share) > 100:
        return MISSING
    if 0.9995 <= share < 1 - 1e-9:
        return "99.9%"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}".replace("100.0", "100")
