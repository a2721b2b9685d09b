import json

import pytest

import profrepair
from profrepair.model import ReframeMetric
from tests.support import CORPUS, FIXTURES, every, load, needs_corpus, rules_of

REFRAME = FIXTURES / "reframe"
LAYOUTS = {
    "stars.txt": "stars",
    "brackets.txt": "brackets",
    "table.txt": "table",
    "table-plain.txt": "table",
    "table-csv.txt": "table",
    "run-report-3.5.json": "json",
    "run-report-4.0.json": "json",
    "run-report-4.8.json": "json",
}
CONSOLE = [name for name in LAYOUTS if name.endswith(".txt")]
STARS = "PERFORMANCE REPORT\n" + "-" * 78 + "\ncheck\n- cluster:gpu\n   - gnu\n      * metric: %s\n"


def by_name(path):
    return {test.name: test for test in load(path).companion.tests}


def values_of(test):
    return [(metric.name, metric.value, metric.unit) for metric in test.metrics]


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_session(name):
    profile, tests = load(REFRAME / name), by_name(REFRAME / name)
    assert (profile.format, profile.layout, len(profile.companion.tests)) == ("reframe", LAYOUTS[name], 4)
    assert profile.companion.version in ("3.5.0", "4.0.5", "4.8.0")
    assert {(test.system, test.environment) for test in tests.values()} == {("generic:default", "builtin")}
    assert {name: (test.result, test.failed_phase) for name, test in tests.items()} == {
        "Good": ("pass", None),
        "Sentinel": ("pass", None),
        "Slow": ("fail", "performance"),
        "Wrong": ("fail", "sanity"),
    }
    assert values_of(tests["Good"]) == [("bandwidth", 1250.5, "MB/s"), ("copied", 64, "KiB")]
    assert values_of(tests["Slow"]) == [("bandwidth", 300, "MB/s")]
    assert "pattern 'done' not found" in tests["Wrong"].reason
    assert sorted(finding.message for finding in profile.findings) == [
        "Sentinel on generic:default+builtin passed with copied = -1 KiB",
        "Slow on generic:default+builtin failed in its performance phase",
        "Wrong on generic:default+builtin failed in its sanity phase",
    ]


@pytest.mark.parametrize("name", ["brackets.txt", "run-report-4.0.json", "run-report-4.8.json"])
def test_references_and_bounds_are_loaded(name):
    good = by_name(REFRAME / name)["Good"]
    assert good.tasks == 1
    assert good.metrics == [
        ReframeMetric(name="bandwidth", value=1250.5, unit="MB/s", reference=1200, lower=-0.1, upper=0.1),
        ReframeMetric(name="copied", value=64, unit="KiB", reference=0),
    ]


@pytest.mark.parametrize("name", CONSOLE)
def test_the_performance_report_is_read_without_the_lines_above_it(name, tmp_path):
    text = (REFRAME / name).read_text()
    (tmp_path / name).write_text(text[text.index("PERFORMANCE REPORT") :])
    assert values_of(by_name(tmp_path / name)["Sentinel"]) == [("bandwidth", 980.25, "MB/s"), ("copied", -1, "KiB")]


@pytest.mark.parametrize("name", CONSOLE)
def test_colours_and_windows_line_ends_change_nothing(name, tmp_path):
    content = (REFRAME / name).read_bytes().replace(b"    FAIL ]", b"\x1b[31m    FAIL\x1b[0m ]")
    (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + content.replace(b"\n", b" \r\n"))
    assert load(tmp_path / name).companion == load(REFRAME / name).companion


@pytest.mark.parametrize(
    ("value", "found"),
    [
        ("-1 KiB", [("impossible-metric", "error")]),
        ("-3.5 GB/s", [("impossible-metric", "error")]),
        ("-1 s", [("impossible-metric", "error")]),
        ("-0.02 s", [("impossible-metric", "warning")]),
        ("-1 %", [("impossible-metric", "warning")]),
        ("None s", [("missing-metric", "warning")]),
        ("inf GB/s", [("missing-metric", "warning")]),
        ("-76.4 Hartree", []),
        ("0 s", []),
        ("94 (wave.hpp)", []),
    ],
)
def test_which_values_are_doubted(value, found, tmp_path):
    (tmp_path / "reframe.out").write_text(STARS % value)
    report = profrepair.check(tmp_path)
    assert report.profiles
    assert [(finding.rule, finding.severity) for finding in report.findings] == found


def test_a_test_that_passes_on_a_retry_has_passed(tmp_path):
    report = json.loads((REFRAME / "run-report-4.8.json").read_text())
    failed = [case for case in report["runs"][0]["testcases"] if case["result"] == "fail"]
    report["runs"].append({"testcases": [{**case, "result": "pass"} for case in failed]})
    (tmp_path / "report.json").write_text(json.dumps(report))
    (tmp_path / "reframe.out").write_text(
        "[     FAIL ] (1/1) a @c:p+gnu\nRetrying 1 failed check(s)\n[  OK ] a @c:p+gnu\n"
    )
    checked = profrepair.check(tmp_path)
    assert len(checked.profiles) == 2
    assert rules_of(checked) == {"impossible-metric", "missing-metric"}


@pytest.mark.parametrize("name", CONSOLE)
def test_a_cut_invents_no_value(name, tmp_path):
    content, whole = (REFRAME / name).read_bytes(), by_name(REFRAME / name)
    for length in every(range(content.index(b"PERFORMANCE REPORT"), len(content)), 17):
        (tmp_path / name).write_bytes(content[:length])
        for test in load(tmp_path / name).companion.tests:
            assert test.result == whole[test.name].result
            assert {each[:2] for each in values_of(test)} <= {each[:2] for each in values_of(whole[test.name])}


@pytest.mark.parametrize(
    ("name", "length"), [("stars.txt", 800), *(("run-report-4.8.json", n) for n in range(80, 15000, 911))]
)
def test_a_cut_is_reported(name, length, tmp_path):
    (tmp_path / name).write_bytes((REFRAME / name).read_bytes()[:length])
    assert "cut-short" in rules_of(profrepair.check(tmp_path))


def test_a_line_that_nearly_matches_again_and_again_does_not_hang(tmp_path):
    (tmp_path / "reframe.out").write_text("PERFORMANCE REPORT\n[a @c:p:gnu]\n- " + "a: b (r: 1 l: " * 280 + "\n")
    assert load(tmp_path).companion.tests[0].metrics == []


@pytest.mark.parametrize("end", [" oops\n}}\n", "}}"])
def test_broken_json_gets_a_message_and_is_not_taken_for_a_cut(end, tmp_path):
    (tmp_path / "report.json").write_text('{"session_info": {"data_version": "4.1",\n' + end)
    [problem] = profrepair.check(tmp_path).problems
    assert "not valid JSON at line 2" in problem.message


def test_other_programs_reports_are_not_reframes(tmp_path):
    (tmp_path / "a.out").write_text("PERFORMANCE REPORT\n----------\nsolver\n- fast\n * time: -1 s\n")
    (tmp_path / "b.out").write_text("Running 2 check(s)\n[ RUN      ] Suite.Case\n[  FAILED  ] Suite.Case (0 ms)\n")
    (tmp_path / "c.json").write_text('{"session_info": {"user": 1}, "runs": []}')
    (tmp_path / "d.rst").write_text((REFRAME / "stars.txt").read_text())
    assert not profrepair.check(tmp_path).profiles


@needs_corpus
@pytest.mark.parametrize(
    ("name", "layout", "tests", "metrics", "rules"),
    [
        ("eth-cscs+hpctools/cuda_ddt.res", "stars", 1, 1, []),
        ("eth-cscs+hpctools/intel_advisor.res", "stars", 1, 3, []),
        ("eth-cscs+hpctools/nvprof_cuda.res", "stars", 1, 26, ["impossible-metric"] * 2),
        ("eth-cscs+hpctools/scorep_openacc.res", "stars", 5, 160, []),
        ("reframe-hpc+reframe/stream1.txt", "brackets", 1, 4, []),
        ("reframe-hpc+reframe/stream4_daint.txt", "brackets", 12, 48, []),
    ],
)
def test_real_reports(name, layout, tests, metrics, rules):
    profile = load(CORPUS / "reframe" / name)
    found = profile.companion.tests
    assert (profile.layout, len(found), sum(len(test.metrics) for test in found)) == (layout, tests, metrics)
    assert [finding.rule for finding in profile.findings] == rules


def test_a_failure_in_any_rerun_counts():
    [finding] = profrepair.check(REFRAME / "reruns-4.10.json").findings
    assert (finding.rule, finding.severity) == ("test-failed", "error")
    assert finding.message.startswith("Flaky on generic:default+builtin failed")


@pytest.mark.parametrize(
    ("option", "results", "outcome"),
    [
        ("--reruns 2", ["pass", "fail", "pass"], "fail"),
        ("--duration=1h", ["fail", "pass", "abort"], "fail"),
        ("--duration=1h", ["pass", "abort"], "pass"),
        ("--reruns=0 --max-retries=1", ["fail", "pass"], "pass"),
    ],
)
def test_repeated_sessions_are_judged_as_reframe_judges_them(option, results, outcome, tmp_path):
    report = json.loads((REFRAME / "reruns-4.10.json").read_text())
    case = report["runs"][1]["testcases"][0]
    report["session_info"]["cmdline"] = f"reframe -r {option}"
    report["runs"] = [{"testcases": [{**case, "result": result}]} for result in results]
    (tmp_path / "report.json").write_text(json.dumps(report))
    lines = [f"[ {result.replace('pass', 'ok').upper()} ] (1/1) Flaky @c:p+gnu\n" for result in results]
    (tmp_path / "out").write_text(
        f"[ReFrame Setup]\n version: 4.10.4\n command: 'reframe -r {option}'\n{''.join(lines)}"
    )
    assert [by_name(tmp_path / name)["Flaky"].result for name in ("report.json", "out")] == [outcome] * 2


def test_a_walk_passes_over_the_listings_of_a_manual(tmp_path):
    listing = tmp_path / "docs" / "listings" / "run.txt"
    listing.parent.mkdir(parents=True)
    listing.write_text((REFRAME / "table.txt").read_text())
    assert not profrepair.check(tmp_path).profiles
    assert "test-failed" in rules_of(profrepair.check(listing))
