"""Findings as remarks on the files of a checkout, which is how GitHub, GitLab and SARIF take them."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from profrepair.core import paths
from profrepair.core.findings import NOT_CHECKED_NAME, Finding, Rule, Safety, Severity
from profrepair.core.results import Report
from profrepair.core.text import listed, plural, printable, shorten
from profrepair.reports.folding import kind_of, place_of

NOT_CHECKED = Rule(
    name=NOT_CHECKED_NAME,
    severity=Severity.ERROR,
    summary="An input could not be checked or repaired",
    explanation="A path could not be read or held no profile, or a repair could not be made. The exit status is 2.",
    effect="",
    remedy="Remove the cause that the message names, and run profrepair again.",
)
"""Stands for a report's problems, where a consumer would otherwise show that all is well. It cannot be ignored."""

_LONGEST_PART = 600
_ORDER = list(Severity)
# Ever coarser ways to fold.
_KEYS: Sequence[Callable[[Finding], tuple[str, ...]]] = (
    lambda finding: (finding.rule, finding.severity, finding.path),
    lambda finding: (finding.rule, finding.severity, finding.profile),
    lambda finding: (finding.rule, finding.severity, kind_of(finding)),
    lambda finding: (finding.rule, finding.severity),
)


class Annotation(NamedTuple):
    rule: str
    severity: Severity
    file: str
    """Relative to the root. For a member of an archive, the archive."""
    line: int | None
    message: str
    """One line."""
    advice: list[str]
    """Further lines."""
    fingerprint: str
    """The same in the next run, though lines and figures change."""


def findings_and_problems(report: Report) -> list[Finding]:
    problems = [
        Finding(rule=NOT_CHECKED.name, severity=Severity.ERROR, path=each.path, profile=each.path, message=each.message)
        for each in report.problems
    ]
    return [*problems, *report.findings]


def annotations(findings: Sequence[Finding], root: str, most: int) -> list[Annotation]:
    """At most `most`, errors first. Findings are folded only as far as that needs, and none goes uncounted."""
    groups = [[finding] for finding in findings]
    for key in _KEYS:
        if len(groups) > most:
            groups = _grouped(findings, key)
    groups.sort(key=lambda group: _ORDER.index(group[0].severity))
    if len(groups) > most:
        groups[most - 1 :] = [[finding for group in groups[most - 1 :] for finding in group]]
    seen: Counter[tuple[str, str]] = Counter()
    made = []
    for group in groups:
        first = group[0]
        identity = first.rule, _from_root(first.path, root)
        seen[identity] += 1
        made.append(
            Annotation(
                rule=first.rule,
                severity=first.severity,
                file=_from_root(first.archive or first.path, root),
                line=None if first.archive else first.line,
                message=_part(f"{place_of(first)}: {first.message}") + _others(group),
                advice=[_part(line) for line in _advice(first)],
                fingerprint=hashlib.sha256(ascii((*identity, seen[identity])).encode()).hexdigest()[:32],
            )
        )
    return made


def repair_of(finding: Finding) -> str:
    """The command that repairs a finding, without its path."""
    unsafe = " --unsafe" if finding.fix is Safety.UNSAFE else ""
    return f"profrepair fix{unsafe}{' --output DIR' if finding.needs_output else ''}" if finding.fix else ""


def _grouped(findings: Iterable[Finding], key: Callable[[Finding], tuple[str, ...]]) -> list[list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        groups[key(finding)].append(finding)
    return list(groups.values())


def _from_root(path: str, root: str) -> str:
    return paths.relative(os.path.realpath(path), os.path.realpath(root))


def _part(text: str) -> str:
    return shorten(printable(text), _LONGEST_PART)


def _others(group: list[Finding]) -> str:
    places = sum(finding.count for finding in group)
    if places == 1:
        return ""
    files, rules = {finding.path for finding in group}, list(dict.fromkeys(finding.rule for finding in group))
    of_rules = f", of the rules {listed(rules, 12)}" if len(rules) > 1 else ""
    return f" ({places:,} places in {plural(len(files), 'file')}{of_rules})"


def _advice(finding: Finding) -> list[str]:
    repair = f"`{repair_of(finding)}` repairs this. " if finding.fix else ""
    labelled = {"Found": finding.excerpt, "Effect": finding.effect, "Remedy": (repair + finding.remedy).strip()}
    return [*finding.details[:2], *(f"{label}: {text}" for label, text in labelled.items() if text)]
