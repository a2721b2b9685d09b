"""A comparison as JUnit XML, after Apache Ant's schema, with a test for each profile."""

from collections import Counter

from lxml import etree

from profrepair.core.comparison import Comparison
from profrepair.core.text import printable, shorten
from profrepair.reports.styled import plain_text
from profrepair.show.comparison import terminal, wording
from profrepair.show.terminal.layout import View

_SUITE = "profrepair.compare"
# GitLab takes files under 30 MB.
_MOST_CHARACTERS = 4_000_000
_LONGEST_MESSAGE = 400
_ELEMENTS = {"slower": "failure", "not-comparable": "error", "skipped": "skipped"}


def render(comparison: Comparison) -> str:
    sections = wording.sections(comparison)
    longest = max(_MOST_CHARACTERS // max(len(sections), 1), _LONGEST_MESSAGE)
    tests = [_test(each.path, "error", "not-read", each.message, each.message) for each in comparison.problems]
    for section in sections:
        profile = section.profile
        element = _ELEMENTS.get(profile.verdict)
        message = "; ".join(profile.reasons) or f"slower: {wording.what_is_slower(section)}"
        text = shorten(plain_text(terminal.section_lines(section, View(120))), longest) if element else ""
        tests.append(_test(profile.name, element, profile.verdict, message, text))
    counts = Counter(str(test[0].tag) for test in tests if len(test))
    root = etree.Element("testsuites")
    suite = etree.SubElement(root, "testsuite", name=_SUITE, package=_SUITE, id="0", time="0")
    # The schema requires these two. They are fixed, so that the same input gives the same report.
    suite.attrib.update({"timestamp": "1970-01-01T00:00:00", "hostname": "localhost", "tests": str(len(tests))})
    suite.attrib.update({name: str(counts[name.removesuffix("s")]) for name in ("failures", "errors", "skipped")})
    etree.SubElement(suite, "properties")
    suite.extend(tests)
    # Jenkins attaches the file that a line of output names in this way.
    output = plain_text(terminal.render(comparison)).replace("[[ATTACHMENT|", "[ [ATTACHMENT|")
    etree.SubElement(suite, "system-out").text = shorten(output, _MOST_CHARACTERS // 40)
    etree.SubElement(suite, "system-err")
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + etree.tostring(root, pretty_print=True).decode("ascii")


def _test(name: str, element: str | None, kind: str, message: str, text: str) -> etree._Element:
    test = etree.Element("testcase", classname=_SUITE, name=printable(name), time="0")
    if element:
        outcome = etree.SubElement(test, element, message=shorten(printable(message), _LONGEST_MESSAGE))
        if element != "skipped":
            outcome.set("type", kind)
            outcome.text = "\n".join(map(printable, text.splitlines()))
    return test
