"""A pass says what it left out, in plain words."""

import json
import re

import junitparser
import pytest
from typer.main import get_command

import profrepair
from profrepair import Severity
from profrepair.cli.app import app
from profrepair.engine.config.rulebook import RULES
from profrepair.reports.annotations import NOT_CHECKED
from profrepair.reports.rendering import ReportFormat
from tests.reports.test_ci_formats import rendered
from tests.support import FIXTURES, ROOT, writable_copy

RECORDED = FIXTURES / "tau" / "recorded"


@pytest.fixture(scope="module")
def ignored(tmp_path_factory):
    run = writable_copy(RECORDED / "flat", tmp_path_factory.mktemp("job"))
    for rank in (1, 2, 3):
        (run / f"profile.{rank}.0.0").write_bytes(b"")
    profrepair.fix(run, unsafe=True)
    return profrepair.check(run, ignore=["data-lost"])


@pytest.mark.parametrize("format", ReportFormat)
def test_every_format_counts_the_ignored_errors(ignored, format):
    content = rendered(ignored, format)
    assert (ignored.ok, "no defect found" in content) == (True, False)
    if format == "json":
        assert (json.loads(content)["ignored_errors"], json.loads(content)["ignored_rules"]) == (3, ["data-lost"])
    else:
        assert "3 errors ignored (data-lost)" in content
    assert not re.search(r"errors? ignored", rendered(profrepair.check(RECORDED / "flat"), format))


def test_ignored_errors_fail_nothing_in_a_consumer(ignored):
    [suite] = junitparser.JUnitXml.fromstring(rendered(ignored, "junit").encode())
    assert (suite.failures, suite.errors, [each.value for each in suite.properties()]) == (0, 0, ["3"])
    assert json.loads(rendered(ignored, "sarif"))["runs"][0]["results"] == []
    assert [issue["severity"] for issue in json.loads(rendered(ignored, "gitlab"))] == ["info"]


def test_errors_that_were_not_selected_count_and_ignored_notes_do_not():
    assert profrepair.check(RECORDED / "full-disk-rows", select=["stray-lines"]).ignored_errors == 1
    assert profrepair.check(RECORDED / "merged", ignore=["not-for-pprof"]).ignored_errors == 0


@pytest.mark.parametrize("format", ReportFormat)
def test_every_format_names_a_profile_that_was_not_read(format):
    report = profrepair.check(FIXTURES / "rules" / "unread-profile" / "beside-a-run")
    content = rendered(report, format)
    assert ("a Linux perf recording, which profrepair does not read" in content, report.ok) == (True, True)
    assert "no defect found" not in content


def test_markdown_drops_a_viewers_ordinary_limits_unless_they_fail_the_check():
    report = profrepair.check(RECORDED / "merged")
    assert "not-for-pprof" in rendered(report, "text")
    assert rendered(report, "markdown") == "## The check passed\n\nChecked 1 profile: no defect found.\n"
    assert "not-for-pprof" in rendered(report, "markdown", Severity.NOTE)
    assert "not-for-pprof" in rendered(profrepair.check(RECORDED / "merged", viewer="pprof"), "markdown")


def test_the_heading_and_the_summary_say_what_failed():
    report = profrepair.check([RECORDED / "full-disk-rows", RECORDED / "full-disk-empty", RECORDED / "flat"])
    assert rendered(report, "markdown").startswith("## 2 profiles have errors\n")
    report = profrepair.check([RECORDED / "flat", RECORDED / "absent"])
    assert rendered(report, "markdown").startswith("## 1 input could not be checked\n")
    assert rendered(report, "text").endswith("1 input could not be checked.\n")


@pytest.mark.parametrize("format", ["text", "markdown", "junit", "sarif", "github", "gitlab"])
def test_a_finding_names_the_rank_as_well_as_the_file(format):
    content = rendered(profrepair.check(RECORDED / "full-disk-rows"), format)
    assert re.search(r"(?<!from )rank 1\b", content)
    assert "profile.1.0.0" in content


def test_rules_help_and_manual_avoid_the_words_that_confused_readers():
    texts = [
        f"{rule.summary} {rule.explanation} {rule.effect} {rule.remedy}" for rule in [*RULES.values(), NOT_CHECKED]
    ]
    for command in get_command(app).commands.values():
        texts += [command.help or "", *(getattr(parameter, "help", None) or "" for parameter in command.params)]
    texts += [path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]]
    confusing = r"(?i)of the job could not be done|spelt as a|this grave|profrepair failed|use a later TAU\."
    assert [found for text in texts for found in re.findall(confusing, text)] == []
