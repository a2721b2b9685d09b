"""GitLab's Code Quality report."""

import json

from profrepair.core.findings import Severity
from profrepair.core.results import Report
from profrepair.core.text import printable
from profrepair.reports.annotations import annotations, findings_and_problems
from profrepair.reports.rendering import Context

# GitLab states no limit, but a merge request shows them all in one list.
_MOST_ISSUES = 1000
_SEVERITIES = {Severity.ERROR: "critical", Severity.WARNING: "minor", Severity.NOTE: "info"}


def render(report: Report, context: Context) -> str:
    issues = [
        {
            "description": annotation.message,
            "check_name": annotation.rule,
            "fingerprint": annotation.fingerprint,
            "severity": _SEVERITIES[annotation.severity],
            "location": {"path": printable(annotation.file), "lines": {"begin": annotation.line or 1}},
        }
        for annotation in annotations(findings_and_problems(report), context.root, _MOST_ISSUES)
    ]
    return json.dumps(issues, indent=2) + "\n"
