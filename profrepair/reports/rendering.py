"""The forms that a report can take."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module

from profrepair.core.findings import Rule, Severity
from profrepair.core.results import FixReport, Report
from profrepair.reports.json_report import render_json
from profrepair.reports.styled import Line, plain_text
from profrepair.reports.text_report import Invocation, render_text
from profrepair.reports.workflow_commands import with_brackets_as, without_commands, xml_without_commands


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
    is_finished: bool = True
    """False for the report that stands in until the work is done."""


def render(report: Report, format: ReportFormat, context: Context) -> str:
    """Any report may be printed into a CI log, so only GitHub's own form holds commands for the runner.

    Markdown has no other spelling for a name in a code span. It is changed only where it is printed.
    """
    content = _content(report, format, context)
    match format:
        case ReportFormat.JSON | ReportFormat.SARIF | ReportFormat.GITLAB:
            return with_brackets_as("\\u005b", content)
        case ReportFormat.JUNIT:
            return xml_without_commands(content)
        case ReportFormat.GITHUB | ReportFormat.MARKDOWN:
            return content
    return without_commands(content)


def _content(report: Report, format: ReportFormat, context: Context) -> str:
    if format is ReportFormat.JSON:
        return render_json(report)
    if format is ReportFormat.TEXT:
        # A file has no standard error beside it.
        problems = plain_text(Line(f"{problem.path}: {problem.message}") for problem in report.problems)
        diff = f"{report.diff}\n" if isinstance(report, FixReport) and report.diff else ""
        return problems + diff + plain_text(render_text(report, context.invocation))
    content: str = import_module(f"profrepair.reports.{format}_report").render(report, context)
    return content
