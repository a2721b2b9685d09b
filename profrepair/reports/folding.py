"""Folds findings that are alike, so that one fault in a thousand ranks is one entry."""

from collections.abc import Iterable
from dataclasses import dataclass

from profrepair.core.findings import Finding, Severity
from profrepair.formats.api.common_rules import UNREAD_PROFILE

_ORDER = list(Severity)


@dataclass
class Entry:
    """The findings of one rule in one profile."""

    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def places(self) -> int:
        return sum(finding.count for finding in self.findings)

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(finding.path for finding in self.findings))


def fold(findings: Iterable[Finding]) -> dict[str, list[Entry]]:
    """The entries of each profile, errors first."""
    profiles: dict[str, dict[tuple[object, ...], Entry]] = {}
    for finding in findings:
        key = (finding.rule, finding.severity, finding.fix, finding.effect, finding.remedy)
        profiles.setdefault(finding.profile, {}).setdefault(key, Entry([])).findings.append(finding)
    return {
        profile: sorted(entries.values(), key=lambda entry: _ORDER.index(entry.first.severity))
        for profile, entries in profiles.items()
    }


def kind_of(finding: Finding) -> str:
    """What keeps findings of one rule apart in the shortest report. Only its message names an unread format."""
    return finding.message if finding.rule == UNREAD_PROFILE.name else ""


def place_of(finding: Finding) -> str:
    place = finding.path if finding.line is None else f"{finding.path}:{finding.line}"
    return place if finding.rank is None else f"{place}: rank {finding.rank}"
