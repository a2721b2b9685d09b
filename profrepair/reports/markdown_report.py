"""Markdown for a job summary or a comment. What comes from a profile stands in code spans, where it stays text."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from profrepair.core.findings import Finding, Severity
from profrepair.core.results import FixReport, Report
from profrepair.core.text import listed, plural, printable, shorten
from profrepair.formats.registry import PROFILE_FORMAT_NAMES
from profrepair.reports.annotations import repair_of
from profrepair.reports.folding import Entry, fold, place_of
from profrepair.reports.rendering import Context
from profrepair.reports.styled import plain_text
from profrepair.reports.text_report import count_lines, ignored_errors_of, unfinished_of

# A comment on GitHub holds 65,536 characters, and a job summary 1 MiB.
_MOST_BYTES = 60_000
_MOST_LINES = 20
_MOST_PLACES = 3
_LONGEST_SPAN = 400
_ORDER = list(Severity)
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~$!#@:]|(?<=www)\.")


def render(report: Report, context: Context) -> str:
    heading = _verdict(report, context)
    report = replace(report, findings=tuple(each for each in report.findings if not _is_viewer_limit(each, context)))
    parts = [
        f"## {heading}",
        " ".join(plain_text(count_lines(report)).splitlines()),
        _table(report.findings),
        _list(
            "Not checked or not repaired" if isinstance(report, FixReport) else "Not checked",
            (f"{code_span(problem.path)}: {code_span(problem.message)}" for problem in report.problems),
        ),
        _repairs(report) if isinstance(report, FixReport) else "",
    ]
    room = _MOST_BYTES - sum(len(part.encode()) for part in parts)
    profiles = sorted(fold(report.findings).items(), key=lambda item: _ORDER.index(item[1][0].first.severity))
    for index, (path, entries) in enumerate(profiles):
        section = "\n".join([f"### {code_span(path)}\n", *(line for entry in entries for line in _entry(entry))])
        room -= len(section.encode()) + 2
        if room < 0:
            parts.append(f"Findings in {plural(len(profiles) - index, 'more profile')} are only counted above.")
            break
        parts.append(section)
    return "\n\n".join(filter(None, parts)) + "\n"


def _verdict(report: Report, context: Context) -> str:
    if report.problems:
        return unfinished_of(report)
    failing = [finding for finding in report.findings if finding.severity.reaches(context.fail_on)]
    if not failing:
        if report.exit_status:
            return "Repairs are needed"
        return ", with ".join(filter(None, ["The check passed", ignored_errors_of(report)]))
    kinds = listed(f"{severity}s" for severity in Severity if any(each.severity is severity for each in failing))
    profiles = {profile.path for profile in report.profiles if profile.format in PROFILE_FORMAT_NAMES}
    faulty = {finding.profile for finding in failing}
    counts = {
        "profile": len(faulty & profiles),
        "other input" if faulty & profiles else "input": len(faulty - profiles),
    }
    subjects = listed(plural(count, noun) for noun, count in counts.items() if count)
    return f"{subjects} {'has' if len(faulty) == 1 else 'have'} {kinds}"


def _is_viewer_limit(finding: Finding, context: Context) -> bool:
    """Healthy runs have such notes at every build. They stay only where they are what fails it."""
    rule = context.rules.get(finding.rule)
    is_limit = rule is not None and bool(rule.breaks) and finding.severity is Severity.NOTE
    return is_limit and not finding.severity.reaches(context.fail_on)


def _repairs(report: FixReport) -> str:
    made = dict.fromkeys((fixed.profile, fixed.rule, fixed.safety) for fixed in report.fixed)
    lines = (f"`{rule}` in {code_span(profile)} ({safety})" for profile, rule, safety in made)
    return _list("Repaired" if report.diff is None else "Would be repaired", lines)


def _list(title: str, items: Iterable[str]) -> str:
    lines = list(items)
    sizes = itertools.accumulate(len(line.encode()) for line in lines[:_MOST_LINES])
    shown = sum(size < _MOST_BYTES // 4 for size in sizes)
    if len(lines) > shown:
        lines[shown:] = [f"and {len(lines) - shown:,} more"]
    return "\n".join([f"### {title}\n", *(f"- {line}" for line in lines)]) if lines else ""


def _table(findings: Iterable[Finding]) -> str:
    by_rule: dict[tuple[Severity, str], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda finding: _ORDER.index(finding.severity)):
        by_rule[finding.severity, finding.rule].append(finding)
    rows = ["| Severity | Rule | Profiles | Places | Repair |", "|---|---|--:|--:|---|"]
    for (severity, rule), alike in by_rule.items():
        profiles, places = len({finding.profile for finding in alike}), Entry(alike).places
        repairs = " or ".join(sorted({finding.fix for finding in alike if finding.fix})) or "none"
        rows.append(f"| {severity} | `{rule}` | {profiles:,} | {places:,} | {repairs} |")
    return "\n".join(rows) if by_rule else ""


def _entry(entry: Entry) -> Iterator[str]:
    first, shown = entry.first, entry.findings[:_MOST_PLACES]
    extent = f": {entry.places:,} places in {plural(len(entry.paths), 'file')}" if entry.places > len(shown) else ""
    yield f"- **{first.severity}** `{first.rule}`{extent}"
    for finding in shown:
        yield f"  - {code_span(place_of(finding))}: {code_span(finding.message)}"
    yield from (f"  - {code_span(line)}" for line in (first.excerpt, *first.details[:_MOST_PLACES]) if line)
    if first.effect and first.severity is not Severity.NOTE:
        yield f"  - Effect: {_prose(first.effect)}"
    if first.fix or first.remedy:
        repair = f"`{repair_of(first)}` repairs this. " if first.fix else ""
        yield f"  - Remedy: {repair}{_prose(first.remedy)}".rstrip()


def code_span(text: str) -> str:
    text = shorten(printable(text), _LONGEST_SPAN)
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _prose(text: str) -> str:
    """A rule's own sentences. Their commands stand in backticks already, but a name may have been put in."""
    pieces = re.split("`([^`]+)`(?!`)", printable(text))
    return "".join(
        code_span(piece) if index % 2 else _MARKUP.sub(r"\\\g<0>", piece) for index, piece in enumerate(pieces)
    )
