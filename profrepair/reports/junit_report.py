"""JUnit XML, after Apache Ant's schema. Each profile is one test, so that it keeps its name from run to run."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

from profrepair.core.findings import Finding
from profrepair.core.results import Report
from profrepair.core.text import listed, printable, shorten
from profrepair.reports.rendering import Context
from profrepair.reports.styled import plain_text
from profrepair.reports.text_report import finding_lines, render_text

# GitLab takes files under 30 MB, and libxml2 no text over 10 MB.
_MOST_BYTES_PER_OUTCOME = 8_000_000
_LONGEST_TEXT = 100_000
_LONGEST_MESSAGE = 400


@dataclass
class _Case:
    findings: list[Finding] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def render(report: Report, context: Context) -> str:
    cases: dict[str, _Case] = defaultdict(_Case, {profile.path: _Case() for profile in report.profiles})
    for finding in report.findings:
        cases[finding.profile].findings.append(finding)
    for problem in report.problems:
        cases[problem.path].problems.append(problem.message)
    tests = list(_within_limits(_test(path, case, context) for path, case in cases.items()))
    outcomes = [_outcome(test) for test in tests]
    root = etree.Element("testsuites")
    suite = etree.SubElement(root, "testsuite", name="profrepair", package="profrepair", id="0", time="0")
    # The schema requires these two. They are fixed, so that the same input gives the same report.
    suite.attrib.update({"timestamp": "1970-01-01T00:00:00", "hostname": "localhost"})
    counts = {"tests": len(tests), "failures": outcomes.count("failure"), "errors": outcomes.count("error")}
    suite.attrib.update({name: str(count) for name, count in counts.items()})
    properties = etree.SubElement(suite, "properties")
    if report.ignored_errors:
        etree.SubElement(properties, "property", name="ignored_errors", value=str(report.ignored_errors))
    suite.extend(tests)
    # Jenkins attaches the file that a line of output names in this way.
    output = plain_text(render_text(report, context.invocation)).replace("[[ATTACHMENT|", "[ [ATTACHMENT|")
    etree.SubElement(suite, "system-out").text = shorten(output, _LONGEST_TEXT)
    etree.SubElement(suite, "system-err")
    # Pure ASCII is right whatever the encoding of standard output.
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + etree.tostring(root, pretty_print=True).decode("ascii")


def _test(path: str, case: _Case, context: Context) -> etree._Element:
    test = _named(printable(path))
    failing = [finding for finding in case.findings if finding.severity.reaches(context.fail_on)]
    text = plain_text(finding_lines(case.findings))
    if case.problems:
        message = printable("; ".join(case.problems))
        _add_outcome(test, "error", "not-checked", message, f"{message}\n{text}")
    elif failing:
        rules = listed(dict.fromkeys(finding.rule for finding in failing))
        _add_outcome(test, "failure", failing[0].rule, printable(f"{rules}: {failing[0].message}"), text)
    return test


def _named(name: str) -> etree._Element:
    return etree.Element("testcase", classname="profrepair", name=name, time="0")


def _add_outcome(test: etree._Element, outcome: str, kind: str, message: str, text: str) -> None:
    element = etree.SubElement(test, outcome, type=kind, message=shorten(message, _LONGEST_MESSAGE))
    element.text = shorten(text, _LONGEST_TEXT)


def _outcome(test: etree._Element) -> str:
    return str(test[0].tag) if len(test) else "pass"


def _within_limits(tests: Iterator[etree._Element]) -> Iterator[etree._Element]:
    """The tests that find no room become one for each outcome."""
    used: dict[str, int] = defaultdict(int)
    folded: dict[str, list[str]] = defaultdict(list)
    for test in tests:
        used[_outcome(test)] += len(etree.tostring(test))
        if used[_outcome(test)] <= _MOST_BYTES_PER_OUTCOME:
            yield test
        else:
            folded[_outcome(test)].append(test.get("name", ""))
    for outcome, names in folded.items():
        test = _named(f"further profiles ({outcome})")
        if outcome != "pass":
            message = f"{len(names):,} more; --format json lists them all"
            _add_outcome(test, outcome, "folded", message, "\n".join([message, *names]))
        yield test
