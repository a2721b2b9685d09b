"""SARIF 2.1.0, with what GitHub's code scanning requires and within what it shows."""

import json
import os
from typing import Any
from urllib.parse import quote

from profrepair.core.findings import Rule
from profrepair.core.results import Report
from profrepair.core.text import shorten
from profrepair.core.version import __version__
from profrepair.reports.annotations import NOT_CHECKED, Annotation, annotations, findings_and_problems
from profrepair.reports.rendering import Context
from profrepair.reports.text_report import ignored_errors_of

_MOST_RESULTS = 5000
_LONGEST_DESCRIPTION = 1024


def render(report: Report, context: Context) -> str:
    found = annotations(findings_and_problems(report), context.root, _MOST_RESULTS)
    rules = {**context.rules, NOT_CHECKED.name: NOT_CHECKED}
    indexes = {name: index for index, name in enumerate(sorted({annotation.rule for annotation in found}))}
    driver = {"name": "profrepair", "version": __version__, "rules": [_rule(rules[name]) for name in indexes]}
    # Code scanning rejects the whole upload where this is false. What could not be done is among the results.
    invocation: dict[str, Any] = {"executionSuccessful": context.is_finished, "exitCode": report.exit_status}
    if ignored := ignored_errors_of(report):
        invocation["toolExecutionNotifications"] = [{"level": "note", "message": _message(f"{ignored}.")}]
        invocation["properties"] = {"ignoredErrors": report.ignored_errors}
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result(annotation, indexes[annotation.rule], context.root) for annotation in found],
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2) + "\n"


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.name,
        "shortDescription": _message(f"{rule.summary}."),
        "fullDescription": _message(shorten(rule.explanation, _LONGEST_DESCRIPTION - 24)),
        "help": _message(" ".join(filter(None, [rule.effect, rule.remedy])) or rule.explanation),
        "defaultConfiguration": {"level": rule.severity},
    }


def _result(annotation: Annotation, rule_index: int, root: str) -> dict[str, Any]:
    uri = quote(os.fsencode(annotation.file))
    if annotation.file.split("/")[0] == "..":
        uri = "file://" + quote(os.fsencode(os.path.normpath(os.path.join(os.path.realpath(root), annotation.file))))
    line = annotation.line or 1
    return {
        "ruleId": annotation.rule,
        "ruleIndex": rule_index,
        "level": annotation.severity,
        "message": _message("\n".join([f"{annotation.message}.", *annotation.advice])),
        "locations": [
            {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line, "endLine": line}}}
        ],
        # GitHub's own key, primaryLocationLineHash, is computed by upload-sarif, which warns of any other value.
        "partialFingerprints": {"profrepair/v1": annotation.fingerprint},
    }


def _message(text: str) -> dict[str, str]:
    """Even in SARIF's plain text, `{0}` is a placeholder and `[a](b)` a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}
