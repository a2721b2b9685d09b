"""One model for every format. docs/python.md describes it."""

from profrepair.core.meaning import Category, Kind, MetricRole, Role
from profrepair.model.companions import (
    DdtMessage,
    DdtReport,
    DdtTracepoint,
    JobLog,
    LogMessage,
    Ptx,
    ReframeMetric,
    ReframeReport,
    ReframeTest,
)
from profrepair.model.parts import (
    CallPathLimit,
    Events,
    Launches,
    Metric,
    RawField,
    Row,
    State,
    Statistic,
    Symbol,
    Thread,
    Timers,
)
from profrepair.model.profile import Profile
from profrepair.model.totals import Side, Total

__all__ = [
    "CallPathLimit",
    "Category",
    "DdtMessage",
    "DdtReport",
    "DdtTracepoint",
    "Events",
    "JobLog",
    "Kind",
    "Launches",
    "LogMessage",
    "Metric",
    "MetricRole",
    "Profile",
    "Ptx",
    "RawField",
    "ReframeMetric",
    "ReframeReport",
    "ReframeTest",
    "Role",
    "Row",
    "Side",
    "State",
    "Statistic",
    "Symbol",
    "Thread",
    "Timers",
    "Total",
]
