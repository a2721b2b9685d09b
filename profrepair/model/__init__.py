"""One model for every format. docs/python.md describes it."""

from profrepair.kinds import Kind
from profrepair.model.profile import (
    Events,
    Launches,
    Metric,
    Profile,
    RawField,
    Row,
    State,
    Statistic,
    Symbol,
    Thread,
    Timers,
)

__all__ = [
    "Events",
    "Kind",
    "Launches",
    "Metric",
    "Profile",
    "RawField",
    "Row",
    "State",
    "Statistic",
    "Symbol",
    "Thread",
    "Timers",
]
