"""Gathers the defects in a file's structure, whose repairs depend on each other."""

from dataclasses import replace
from typing import NamedTuple

from profrepair.core.findings import Rule, Safety, Severity
from profrepair.core.repairs import Repair
from profrepair.formats.api.collector import Collector


class _Defect(NamedTuple):
    rule: Rule
    message: str
    repair: Repair | None
    severity: Severity | None


class Defects:
    def __init__(self) -> None:
        self._found: list[_Defect] = []

    def __bool__(self) -> bool:
        return bool(self._found)

    def add(self, rule: Rule, message: str, repair: Repair | None = None, severity: Severity | None = None) -> None:
        self._found.append(_Defect(rule, message, repair, severity))

    def flag(self, findings: Collector) -> None:
        """While damaged bytes may still hold values, nothing near them is dropped safely: it may be their index."""
        in_doubt = any(each.repair and each.repair.safety is Safety.UNSAFE for each in self._found)
        for rule, message, repair, severity in self._found:
            if in_doubt and repair and repair.marks:
                repair = replace(repair, safety=Safety.UNSAFE) if Safety.UNSAFE in rule.fixes else None
            findings.flag(rule, message, repair=repair, severity=severity)
