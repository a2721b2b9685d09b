"""One model for every format. docs/python.md describes it."""

from profrepair.core.kinds import Kind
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
    "DdtMessage",
    "DdtReport",
    "DdtTracepoint",
    "Events",
    "JobLog",
    "Kind",
    "Launches",
    "LogMessage",
    "Metric",
    "Profile",
    "Ptx",
    "RawField",
    "ReframeMetric",
    "ReframeReport",
    "ReframeTest",
    "Row",
    "State",
    "Statistic",
    "Symbol",
    "Thread",
    "Timers",
]
