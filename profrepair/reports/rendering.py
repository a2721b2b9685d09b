"""The forms that a report can take."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module

from profrepair.findings import Rule, Severity
from profrepair.reports.json_report import render_json
from profrepair.reports.styled import Line, plain_text
from profrepair.reports.text_report import Invocation, render_text
from profrepair.results import FixReport, Report


class ReportFormat(StrEnum):
    """Each but the first two has a module `NAME_report` with a function `render`."""

    TEXT = "text"
    JSON = "json"
    JUNIT = "junit"
    SARIF = "sarif"
    GITHUB = "github"
    GITLAB = "gitlab"
    MARKDOWN = "markdown"


@dataclass(frozen=True)
class Context:
    """What a form may need beyond the report."""

    invocation: Invocation
    fail_on: Severity
    rules: Mapping[str, Rule]
    root: str
    """The folder that a CI service takes paths from."""


def render(report: Report, format: ReportFormat, context: Context) -> str:
    if format is ReportFormat.JSON:
        return render_json(report)
    if format is ReportFormat.TEXT:
        # A file has no standard error beside it.
        problems = plain_text(Line(f"{problem.path}: {problem.message}") for problem in report.problems)
        diff = f"{report.diff}\n" if isinstance(report, FixReport) and report.diff else ""
        return problems + diff + plain_text(render_text(report, context.invocation))
    content: str = import_module(f"profrepair.reports.{format}_report").render(report, context)
    return content
