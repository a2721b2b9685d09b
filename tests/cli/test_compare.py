import json

import jsonschema
import junitparser
import pytest
from markdown_it import MarkdownIt

import profrepair
from profrepair.show.comparison.rendering import render
from tests.comparing import TAU, tau_run
from tests.making import saved
from tests.support import ROOT, load, run_cli

SCHEMA = json.loads((ROOT / "schemas/comparison.schema.json").read_text())
HOSTILE = "<b>x|y</b> `a` [link](b) @all ##[error]e \x1b[31m"


@pytest.fixture
def jobs(tmp_path):
    """One job of each outcome."""
    old = {"work": (10, 1000), HOSTILE: 1000}
    for name in ("slow", "fine", "gone"):
        tau_run(tmp_path / "old" / name, old, old)
    tau_run(tmp_path / "new/slow", {"work": (20, 2000), HOSTILE: 1500}, {"work": (10, 1000), HOSTILE: 1500})
    for name in ("fine", "extra"):
        tau_run(tmp_path / "new" / name, old, old)
    return tmp_path


def test_the_verdict_comes_first_and_every_report_is_written(tmp_path):
    reports = [f"--report={format}=out/report.{format}" for format in ("json", "junit", "markdown", "text")]
    done = run_cli("compare", TAU / "slower", "--baseline", TAU / "before1", *reports, "--html=page.html", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith("Slower: relax (+40.2%) and the host total (+25.0%).\n")
    assert "slower each time: calls 200; one call 2.258 ms -> 3.164 ms" in done.stdout
    assert (tmp_path / "out/report.text").read_text() == done.stdout
    assert "relax" in (tmp_path / "page.html").read_text()
    report = json.loads((tmp_path / "out/report.json").read_text())
    jsonschema.validate(report, SCHEMA)
    contract = {"name": "relax", "kind": "routine", "baseline": 451504, "new": 632837, "verdict": "slower"}
    assert (report["schema_version"], report["rows"][0].items() >= contract.items()) == (1, True)


def test_flags_and_the_nearest_settings(tmp_path):
    (tmp_path / "profrepair.toml").write_text("max-slowdown = 50\n")
    command = ["compare", TAU / "slower", "--baseline", TAU / "before1", "--baseline", TAU / "before2"]
    assert run_cli(*command, cwd=tmp_path).stdout.startswith("Nothing is slower.")
    assert run_cli(*command, "--max-slowdown", "30%", cwd=tmp_path).returncode == 1
    done = run_cli(*command, "--min-change", "ten", cwd=tmp_path)
    assert (done.returncode, "write a percentage" in done.stderr) == (2, True)


def test_a_refusal_is_in_the_report_and_on_standard_error(tmp_path):
    done = run_cli("compare", tau_run(tmp_path, {"a": 1}, {"a": 1}), "--baseline", TAU / "same", "--format", "json")
    jsonschema.validate(report := json.loads(done.stdout), SCHEMA)
    assert (done.returncode, report["exit_status"], report["rows"]) == (2, 2, [])
    assert "has 2 ranks" in done.stderr


@pytest.mark.parametrize("flag", ["--report=json=old/x.json", "--html=old/x.json", "--report=sarif=x"])
def test_a_report_never_replaces_a_saved_baseline(tmp_path, flag):
    (tmp_path / "old").mkdir()
    content = saved(load(TAU / "before1"), tmp_path / "old/x.json").read_bytes()
    done = run_cli("compare", TAU / "same", "--baseline", "old", flag, cwd=tmp_path)
    assert (done.returncode, done.stdout, (tmp_path / "old/x.json").read_bytes()) == (2, "", content)


def test_a_run_that_stops_early_leaves_no_earlier_pass_behind(tmp_path):
    (report := tmp_path / "report.json").write_text('{"exit_status": 0}')
    command = ["compare", TAU / "same", "--baseline", TAU / "before1", f"--report=json={report}"]
    assert run_cli(*command, "--settings", tmp_path / "absent.toml").returncode == 2
    assert json.loads(report.read_text())["exit_status"] == 2


def test_junit_has_a_test_for_each_profile(jobs):
    comparison = profrepair.compare(jobs / "new", jobs / "old")
    text = render(comparison, "junit")
    (suite,) = junitparser.JUnitXml.fromstring(text.encode())
    outcomes = {test.name: [type(each).__name__ for each in test.result] for test in suite}
    assert outcomes == {"slow": ["Failure"], "fine": [], "gone": ["Error"], "extra": ["Skipped"]}
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (4, 1, 1, 1)
    assert "##[" not in text


def test_text_puts_the_worst_first_and_tells_the_causes(jobs):
    text = render(profrepair.compare(jobs / "new", jobs / "old"), "text")
    assert text.startswith(
        "The comparison is not complete: 1 of 4 profiles cannot be compared and 1 profile is slower."
    )
    assert text.index("gone  cannot be compared") < text.index("slow  slower") < text.index("fine  not slower")
    assert "called more often, less balanced: calls 20 -> 30; one call 100 µs; mean over ranks 1 ms -> 1.5 ms\n" in text
    assert "\x1b" not in text
    assert "##[" not in text


@pytest.mark.parametrize("runs", [("new", "old"), ("new/slow", "old/slow"), ("old/slow", "new/slow")])
def test_markdown_keeps_a_name_as_text(jobs, runs):
    text = render(profrepair.compare(jobs / runs[0], jobs / runs[1]), "markdown")
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert HOSTILE.replace("\x1b", "\\x1b") in [each.content for each in inline if each.type == "code_inline"]
    assert not [each for each in inline if each.type in ("html_inline", "link_open")]
    assert not [each for each in inline if each.type == "text" and "@all" in each.content]


def test_markdown_fits_a_comment_however_many_profiles_there_are(tmp_path):
    for run, time in (("old", 100), ("new", 200)):
        for job in range(20):
            tau_run(tmp_path / run / f"job{job}", {f"{'long_' * 14}{at}": time for at in range(45)})
    text = render(profrepair.compare(tmp_path / "new", tmp_path / "old"), "markdown")
    assert len(text) < 65_536
    assert "There is no room for" in text
    assert "5 more rows, 5 of them slower" in text


def test_scaling_and_noise_are_in_the_first_line(tmp_path):
    two, four = tau_run(tmp_path / "2", *[{"a": 1000}] * 2), tau_run(tmp_path / "4", *[{"a": 625}] * 4)
    text = render(profrepair.compare(four, two, scaling=True), "text")
    assert text.startswith("Speed-up 1.60 from 2 to 4 ranks, at an efficiency of 80%.")
    text = render(profrepair.compare(two, [two, tau_run(tmp_path / "x", *[{"a": 1500}] * 2)]), "text")
    assert text.startswith("Nothing is proven slower, but the baselines are too noisy to decide on 2 rows.")
