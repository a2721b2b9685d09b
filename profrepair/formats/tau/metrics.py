"""What a metric's name says. ParaProf and PerfExplorer name a derived metric after its formula, such as `A / B`."""

import re
from functools import lru_cache

from profrepair.core.meaning import MetricRole

# The names of hardware counters hold dashes, and those with `::` can hold slashes too.
_SPACED_OPERATOR = re.compile(r" ([-+*/]) ")
_BARE_OPERATOR = re.compile(r"([*/])")
_OPERATOR_IN_BRACKETS = re.compile(r"([*/+]|(?<!\d[eE])-)")
_CONSTANT = re.compile(r"-?[\d.]+(?:[eE]-?\d+)?")


@lru_cache(maxsize=256)
def role_of(metric: str) -> MetricRole:
    operands, operators = _formula(metric)
    if not operators:
        if "time" not in metric.lower():
            return MetricRole.BYTES if "bytes" in metric.lower() else MetricRole.COUNT
        return MetricRole.CPU_TIME if re.search("cpu|virtual", metric, re.IGNORECASE) else MetricRole.WALL_TIME
    is_constant = [_CONSTANT.fullmatch(operand) is not None for operand in operands]
    if all(operator in "+-" for operator in operators) and not any(is_constant):
        return MetricRole.DERIVED_TIME if all("time" in each.lower() for each in operands) else MetricRole.COUNT
    # A metric times a constant still adds up, but is in microseconds no longer.
    is_scaled = all(operator in "*/" for operator in operators) and all(is_constant[1:])
    return MetricRole.COUNT if is_scaled else MetricRole.RATIO


def is_derived(metric: str) -> bool:
    """Its values may be negative or not finite, and an exclusive one may be above the inclusive one."""
    return bool(_formula(metric)[1])


def is_time(metric: str) -> bool:
    """Is it a clock that TAU read? That its name holds the word is pprof's own test."""
    return role_of(metric) in (MetricRole.WALL_TIME, MetricRole.CPU_TIME)


def rank_as_clock(metric: str) -> tuple[bool, bool]:
    """Highest for the metric that a user most likely wants to see: wall-clock time."""
    return metric.removeprefix("MULTI__") == "TIME", is_time(metric)


def folder_of(metric: str) -> str:
    return "MULTI__" + re.sub(r'[\s/\\?%*:|"<>=\0]', "_", metric)[:200]


@lru_cache(maxsize=256)
def _formula(metric: str) -> tuple[list[str], list[str]]:
    """The operands and the operators."""
    parts = _SPACED_OPERATOR.split(metric)
    if len(parts) == 1 and metric.startswith(("(", '"')):
        parts = _OPERATOR_IN_BRACKETS.split(metric)
    elif len(parts) == 1 and "::" not in metric:
        parts = _BARE_OPERATOR.split(metric)
    return [part.strip('()" ') for part in parts[::2]], parts[1::2]
