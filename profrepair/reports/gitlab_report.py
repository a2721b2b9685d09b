"""GitLab's Code Quality report."""

import json

from profrepair.core.findings import Finding, Severity
from profrepair.core.results import Report
from profrepair.core.text import printable
from profrepair.reports.annotations import annotations, findings_and_problems
from profrepair.reports.rendering import Context
from profrepair.reports.text_report import ignored_errors_of

# GitLab states no limit, but a merge request shows them all in one list.
_MOST_ISSUES = 1000
_SEVERITIES = {Severity.ERROR: "critical", Severity.WARNING: "minor", Severity.NOTE: "info"}


def render(report: Report, context: Context) -> str:
    findings = findings_and_problems(report)
    if ignored := ignored_errors_of(report):
        # This format has no place for a summary, so the count is an issue of its own.
        path = report.profiles[0].path if report.profiles else context.root
        findings.append(Finding(rule="ignored-errors", severity=Severity.NOTE, path=path, message=ignored))
    issues = [
        {
            "description": annotation.message,
            "check_name": annotation.rule,
            "fingerprint": annotation.fingerprint,
            "severity": _SEVERITIES[annotation.severity],
            "location": {"path": printable(annotation.file), "lines": {"begin": annotation.line or 1}},
        }
        for annotation in annotations(findings, context.root, _MOST_ISSUES)
    ]
    return json.dumps(issues, indent=2) + "\n"
