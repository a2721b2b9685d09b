"""The reports for CI, held against their consumers, their schemas and their documented limits."""

import gzip
import json
import os
import re
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

import junitparser
import pytest
import sarif.loader
from lxml import etree, html
from markdown_it import MarkdownIt

import profrepair
from profrepair import CheckedProfile, Finding, Problem, Report, Severity
from profrepair.core.text import printable
from profrepair.engine.config.rulebook import RULES
from profrepair.reports.rendering import Context, ReportFormat, render
from profrepair.reports.text_report import Invocation
from tests.packing import members_of, saved, tar_of
from tests.support import FIXTURES, ROOT

RECORDED = FIXTURES / "tau/recorded"
NAME = "a,b: %0A\n::error::x ##[error]y <img src=x> ]]> [l](http://e.test) {0} `` ` | @me \x1b[31m\0\udce9\ufffe é"


def rendered(report, format, fail_on=Severity.ERROR, root=ROOT):
    return render(report, ReportFormat(format), Context(Invocation(["."]), fail_on, RULES, str(root)))


def report_of(findings, problems=()):
    profiles = tuple(CheckedProfile(path=path, format="tau") for path in dict.fromkeys(f.profile for f in findings))
    return Report(profiles=profiles, findings=tuple(findings), problems=problems, exit_status=2 if problems else 1)


def finding(path, profile, rule="cut-short", severity=Severity.ERROR, message="it ends early", **more):
    return Finding(rule=rule, severity=severity, path=f"{ROOT}/{path}", profile=profile, message=message, **more)


@pytest.fixture(scope="module")
def real():
    return profrepair.check([RECORDED, FIXTURES / "pgi", FIXTURES / "absent"])


@pytest.fixture(scope="module")
def hostile():
    path = NAME.replace("\0", "")
    one = finding(path, path, message=NAME, excerpt=NAME, details=(NAME,), effect=NAME, remedy=NAME, line=3)
    return report_of([one], (Problem(path=f"other {path}", message=NAME),))


@pytest.fixture(scope="module")
def huge():
    """More runs than any consumer takes, with long names, of every rule and severity."""
    rules, levels = list(RULES), list(Severity)
    return report_of(
        [
            finding(f"run{n}/p", f"run{n}", rules[n % len(rules)], levels[n // 100 % 3], f"{n} " + "<é>" * 500)
            for n in range(7000)
        ]
    )


@pytest.fixture(scope="module")
def one_fault_in_every_rank():
    return report_of([finding(f"run/profile.{n}.0.0", "run", line=9) for n in range(20_000)])


@pytest.fixture(params=["real", "hostile", "huge", "one_fault_in_every_rank"])
def report(request):
    return request.getfixturevalue(request.param)


def places_in(messages):
    counts = (re.search(r"\(([\d,]+) places in [\d,]+ files?[,)]", message) for message in messages)
    return sum(int(count[1].replace(",", "")) if count else 1 for count in counts)


def places_of(report):
    return sum(each.count for each in report.findings) + len(report.problems)


def test_junit_is_valid_for_ants_schema_and_within_gitlabs_limits(report):
    schema = etree.XMLSchema(file=str(Path(find_spec("reframe").origin).parent / "schemas/junit.xsd"))
    content = rendered(report, "junit", Severity.NOTE).encode("ascii")
    schema.assertValid(etree.fromstring(content))
    assert len(content) < 30_000_000
    [suite] = junitparser.JUnitXml.fromstring(content)
    names = [case.name for case in suite]
    assert len(names) == len(set(names)) == suite.tests
    assert suite.errors == len(report.problems)
    assert suite.failures == sum(case.is_failure for case in suite) > 0


def test_junit_fails_just_the_profiles_that_reach_the_level(real):
    for level in Severity:
        [suite] = junitparser.JUnitXml.fromstring(rendered(real, "junit", level).encode())
        assert {case.name for case in suite} >= {profile.path for profile in real.profiles}
        failing = {each.profile for each in real.findings if each.severity.reaches(level)}
        assert {case.name for case in suite if case.is_failure} == failing


def test_sarif_loads_in_a_consumer_and_keeps_to_githubs_rules(report, tmp_path):
    content = rendered(report, "sarif").encode("ascii")
    records = sarif.loader.load_sarif_file(str(saved(tmp_path / "r.sarif", content))).get_records()
    [run] = json.loads(content)["runs"]
    assert 0 < len(records) == len(run["results"]) <= 5000
    assert len(gzip.compress(content)) < 10_000_000
    assert places_in(result["message"]["text"] for result in run["results"]) == places_of(report)
    assert run["invocations"][0]["executionSuccessful"] is True
    for rule in run["tool"]["driver"]["rules"]:
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        assert list(result["partialFingerprints"]) == ["profrepair/v1"]
        assert re.fullmatch(r"[\w%/.~-]+", result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], re.A)
        assert not re.search(r"\]\(|[{}]", result["message"]["text"].replace("{{", "").replace("}}", ""))


def commands_in(output):
    """Reads workflow commands as GitHub's runner does."""
    commands = []
    for line in output.splitlines():
        if found := re.match(r"\s*::(\w+) (.*?)::(.*)", line):
            properties = dict(pair.split("=", 1) for pair in found[2].split(","))
            commands.append((found[1], {key: unquote(text) for key, text in properties.items()}, unquote(found[3])))
        else:
            assert "##[" not in line
    return commands


def test_github_keeps_to_what_a_step_shows_and_counts_the_rest(report):
    commands = commands_in(rendered(report, "github"))
    levels = [level for level, _, _ in commands]
    assert set(levels) <= {"error", "warning", "notice"}
    assert max(map(levels.count, levels)) <= 10
    assert all(set(properties) <= {"file", "line", "title"} and len(text) <= 4096 for _, properties, text in commands)
    assert places_in(text for _, _, text in commands) == places_of(report)


def test_a_name_stays_text_on_github(hostile):
    _, (_, properties, text) = commands_in(rendered(hostile, "github"))
    assert properties["file"].startswith("a,b: %0A\\n::error::x")
    assert properties["line"] == "3"
    assert "\x1b" not in text


def test_gitlab_has_the_documented_fields(report):
    issues = json.loads(rendered(report, "gitlab"))
    assert 0 < len({issue["fingerprint"] for issue in issues}) == len(issues) <= 1000
    assert places_in(issue["description"] for issue in issues) == places_of(report)
    for issue in issues:
        assert issue["check_name"] in {*RULES, "not-checked"}
        assert issue["severity"] in ("info", "minor", "major", "critical", "blocker")
        assert not issue["location"]["path"].startswith(("./", "/"))
        assert issue["location"]["lines"]["begin"] >= 1
        assert issue["description"].isprintable()


def test_a_fingerprint_outlives_a_change_of_line_figures_and_checkout():
    before = report_of([finding("a/p", "a", line=3, message="4 rows are gone")])
    after = report_of([finding("x/b/p", "b"), finding("x/a/p", "a", line=5, message="2 rows are gone")])
    [old] = json.loads(rendered(before, "gitlab"))
    assert json.loads(rendered(after, "gitlab", root=ROOT / "x"))[1]["fingerprint"] == old["fingerprint"]


def test_a_finding_in_an_archive_points_at_the_archive(tmp_path):
    archive = saved(tmp_path / "ci/a b.tar", tar_of(members_of(RECORDED / "full-disk-rows")))
    report = profrepair.check(archive)
    [issue] = json.loads(rendered(report, "gitlab", root=tmp_path))
    assert issue["location"] == {"path": "ci/a b.tar", "lines": {"begin": 1}}
    assert f"a b.tar/profile.1.0.0:{report.findings[0].line}: " in issue["description"]
    assert '"uri": "ci/a%20b.tar"' in rendered(report, "sarif", root=tmp_path)
    assert f'"uri": "file://{os.path.realpath(tmp_path)}/ci/a%20b.tar"' in rendered(report, "sarif")


def test_markdown_fits_a_comment_and_holds_no_markup_from_a_profile(report):
    content = rendered(report, "markdown")
    assert len(content.encode()) < 65_536
    page = html.fragment_fromstring(MarkdownIt().enable(["table", "strikethrough"]).render(content), "div")
    own = {"div", "h2", "h3", "p", "ul", "li", "strong", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert {element.tag for element in page.iter()} <= own
    assert sum(int(row[3].text.replace(",", "")) for row in page.findall(".//tbody/tr")) == sum(
        each.count for each in report.findings if each.severity is not Severity.NOTE or not RULES[each.rule].breaks
    )


def test_markdown_shows_a_name_as_it_is(hostile):
    page = html.fragment_fromstring(MarkdownIt().render(rendered(hostile, "markdown")), "div")
    assert printable(NAME) in [code.text.strip() for code in page.iter("code")]


def test_one_fault_in_every_rank_is_one_screen(one_fault_in_every_rank):
    for format in ("text", "markdown", "github"):
        assert len(rendered(one_fault_in_every_rank, format).splitlines()) <= 24
