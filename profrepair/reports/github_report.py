"""Workflow commands, which GitHub Actions shows as annotations."""

from profrepair.core.findings import Severity
from profrepair.core.results import Report
from profrepair.core.text import printable
from profrepair.reports.annotations import Annotation, annotations, findings_and_problems
from profrepair.reports.rendering import Context
from profrepair.reports.styled import plain_text
from profrepair.reports.text_report import count_lines

# The runner keeps ten annotations of each level from a step, and 4,096 characters of each.
_MOST_PER_LEVEL = 10
_LONGEST_MESSAGE = 4096
_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.NOTE: "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def render(report: Report, context: Context) -> str:
    findings = findings_and_problems(report)
    commands = [
        _command(annotation)
        for severity in Severity
        for annotation in annotations([f for f in findings if f.severity is severity], context.root, _MOST_PER_LEVEL)
    ]
    return "".join(commands) + plain_text(count_lines(report))


def _command(annotation: Annotation) -> str:
    properties = {"file": printable(annotation.file), "line": annotation.line, "title": f"profrepair {annotation.rule}"}
    listing = ",".join(f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in properties.items() if value)
    message = "\n".join([annotation.message, *annotation.advice])[:_LONGEST_MESSAGE]
    return f"::{_COMMANDS[annotation.severity]} {listing}::{message.translate(_IN_MESSAGE)}\n"
