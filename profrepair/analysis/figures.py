"""Numbers as people read them. The page's figures.js writes the same digits."""

import math
from decimal import Decimal

from profrepair.model import Metric

MISSING = "-"
_HUGE = 1e15
_TIME_UNITS = (("days", 864e8, 2), ("h", 36e8, 2), ("min", 6e7, 5), ("s", 1e6, 1), ("ms", 1e3, 1), ("µs", 1, 0))


def count(value: float) -> str:
    if not math.isfinite(value):
        return MISSING
    if abs(value) >= _HUGE:
        return _four_digits(value)
    for suffix, size in (("T", 1e12), ("G", 1e9)):
        if abs(value) >= size:
            return f"{_four_digits(value / size)} {suffix}"
    return f"{value:,.0f}" if abs(value) >= 1000 else _four_digits(value)


def amount(value: float, metric: Metric | None) -> str:
    if not metric or metric.unit != "us" or not value or not math.isfinite(value):
        return count(value)
    if abs(value) < 1:
        return f"{_four_digits(value * 1000)} ns"
    unit, size = next((unit, size) for unit, size, least in _TIME_UNITS if abs(value) >= size * least)
    return f"{_four_digits(value / size)} {unit}"


def _four_digits(value: float) -> str:
    rounded = Decimal(f"{value:.3e}").normalize()
    return f"{rounded:,f}" if not value or 1e-4 <= abs(value) < 1e6 else f"{rounded:e}".replace("+", "")


def ratio(part: float, whole: float) -> float:
    return part / whole if whole and math.isfinite(whole) else math.nan


def factor(value: float | None) -> str:
    return f"{value:,.2f}" if value is not None and math.isfinite(value) else MISSING


def percent(share: float) -> str:
    if not math.isfinite(share) or abs(share) > 100:
        return MISSING
    if 0.9995 <= share < 1 - 1e-9:
        return "99.9%"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:,.1%}".replace("100.0", "100")
