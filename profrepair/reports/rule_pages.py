"""The rules' own text, for the terminal and for docs/rules.md."""

from collections.abc import Iterator, Mapping, Sequence

from profrepair.core.findings import Rule
from profrepair.core.text import listed
from profrepair.reports.styled import Line
from profrepair.reports.text_report import SEVERITY_STYLES

Topics = Mapping[str, Sequence[Rule]]


def rule_list(topics: Topics) -> Iterator[Line]:
    width = max(len(rule.name) for rules in topics.values() for rule in rules) + 2
    for topic, rules in topics.items():
        yield Line((topic, "bold underline"))
        for rule in rules:
            severity = (f"{rule.severity:9}", SEVERITY_STYLES[rule.severity])
            fixes = (f"{'fix' if rule.fixes else '':5}", "green")
            yield Line((f"{rule.name:{width}}", "bold"), severity, fixes, rule.summary, indent=2, wraps=False)
        yield Line()
    yield Line("To read about one: ", ("profrepair rules RULE", "bold"))


def rule_page(rule: Rule) -> Iterator[Line]:
    yield Line((rule.name, "bold"), f": {rule.summary}")
    yield from (Line(), Line(rule.explanation), Line())
    for label, text in _facts(rule):
        yield Line((f"{label}: ", "bold"), text)


def rules_markdown(topics: Topics) -> str:
    lines = [
        "# Rules",
        "",
        "`profrepair rules RULE` prints the same text. `python -m tests.regenerate` writes this page.",
    ]
    for topic, rules in topics.items():
        lines += ["", f"## {topic}"]
        for rule in rules:
            lines += ["", f"### {rule.name}", "", f"{rule.summary}.", "", rule.explanation, ""]
            lines += [f"- **{label}:** {text}" for label, text in _facts(rule)]
    return "\n".join(lines) + "\n"


def _facts(rule: Rule) -> list[tuple[str, str]]:
    stricter = f"; error with {listed(f'`--for {viewer}`' for viewer in rule.breaks)}" if rule.breaks else ""
    facts = {
        "Severity": f"{rule.severity}{stricter}",
        "Effect": rule.effect,
        "Remedy": rule.remedy,
        "Repair": " or ".join(rule.fixes) or "none",
    }
    return [(label, text) for label, text in facts.items() if text]
