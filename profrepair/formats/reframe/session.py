"""The tests of a ReFrame session, whatever layout they were read from, and the rules about them."""

import math
import re
from dataclasses import asdict, dataclass, field
from typing import Literal

from profrepair.core.findings import Severity
from profrepair.core.text import shorten
from profrepair.formats.api.reading import Reading
from profrepair.formats.reframe.rules import IMPOSSIBLE_METRIC, MISSING_METRIC, TEST_FAILED

Result = Literal["pass", "fail", "skip", "abort"]

RESULTS: dict[str, Result] = {
    **dict.fromkeys(("ok", "pass", "success", "xfail"), "pass"),
    **dict.fromkeys(("fail", "failure", "error", "xpass"), "fail"),
    **dict.fromkeys(("skip", "skipped", "fail_deps"), "skip"),
    **dict.fromkeys(("abort", "aborted"), "abort"),
}
_SIZE_OR_RATE = r"(?i)[kmgtpe]?i?(?:b|bytes?|bits?|flops?|hz)|.+/s(?:ec)?"
_TIME = r"(?i)[mnuµ]?s(?:ecs?|econds?)?|min(?:utes?)?|h(?:ours?)?|cycles"
_NO_VALUE = ("", "none", "null", "n/a", "nan", "inf", "infinity")


@dataclass
class Metric:
    name: str
    text: str
    """The value as it was written."""
    unit: str
    line: int | None = None
    reference: float | None = None
    lower: float | None = None
    upper: float | None = None


@dataclass
class Case:
    name: str
    system: str
    environment: str
    line: int | None = None
    result: Result | None = None
    failed_phase: str | None = None
    reason: str | None = None
    tasks: int | None = None
    metrics: dict[str, Metric] = field(default_factory=dict)

    @property
    def title(self) -> str:
        place = "+".join(filter(None, [self.system, self.environment]))
        return shorten(f"{self.name} on {place}" if place else self.name)


@dataclass
class Session:
    version: str | None = None
    cases: list[Case] = field(default_factory=list)
    command: str = ""

    def replaces(self, earlier: Result | None, later: Result | None) -> bool:
        """Does a test's later result count? A retry does, but where a session is repeated, every failure counts."""
        # ReFrame accepts an option that is shortened.
        if earlier is None or not re.search(r"\s--(?:rer\w*[= ]+0*[1-9]|dur\w*[= ])", self.command):
            return True
        # --duration ends by aborting the tests that are running.
        return later == "fail" or (earlier != "fail" and later == "pass")

    def hand_over(self, reading: Reading) -> None:
        """Apply the rules, and fill the model if it is wanted."""
        for case in self.cases:
            if case.result in ("fail", "abort"):
                _flag_failure(case, reading)
            elif case.result != "skip":
                for metric in case.metrics.values():
                    _check_metric(case, metric, reading)
        if reading.builder:
            from profrepair.model import ReframeReport

            tests = [_fields_of(case) for case in self.cases]
            reading.builder.companion = ReframeReport.model_validate({"version": self.version, "tests": tests})


def number_of(value: object) -> float | None:
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _flag_failure(case: Case, reading: Reading) -> None:
    outcome = "was aborted" if case.result == "abort" else "failed"
    phase = f" in its {case.failed_phase} phase" if case.failed_phase else ""
    details = [shorten(case.reason, 400)] if case.reason else []
    reading.flag(TEST_FAILED, f"{case.title} {outcome}{phase}", line=case.line, details=details)


def _check_metric(case: Case, metric: Metric, reading: Reading) -> None:
    subject = f"{case.title} {'passed with' if case.result else 'reports'}"
    value = number_of(metric.text)
    if metric.text.lower().lstrip("+-") in _NO_VALUE:
        reading.flag(MISSING_METRIC, f"{subject} no value for {shorten(metric.name)}", line=metric.line)
    elif value is not None and value < 0 and (metric.reference or 0) >= 0:
        is_time = re.fullmatch(_TIME, metric.unit) is not None
        is_certain = re.fullmatch(_SIZE_OR_RATE, metric.unit) is not None or (is_time and value == -1)
        if is_certain or is_time or value == -1:
            message = shorten(f"{subject} {metric.name} = {metric.text} {metric.unit}".rstrip(), 400)
            reading.flag(
                IMPOSSIBLE_METRIC, message, line=metric.line, severity=None if is_certain else Severity.WARNING
            )


def _fields_of(case: Case) -> dict[str, object]:
    fields = asdict(case)
    del fields["line"]
    fields["metrics"] = list(fields["metrics"].values())
    for metric in fields["metrics"]:
        del metric["line"]
        metric["value"] = number_of(metric.pop("text"))
    return fields
