import json

import pytest

from profrepair.reports.rendering import ReportFormat
from tests.packing import saved, zip_of
from tests.support import FIXTURES, run_cli, tree_of, writable_copy

RECORDED = FIXTURES / "tau/recorded"


@pytest.mark.parametrize("format", ReportFormat)
def test_a_file_holds_what_standard_output_would_and_the_status_is_the_same(format, tmp_path):
    reports = [f"--report={each}={tmp_path}/new/{each}" for each in ReportFormat]
    done = run_cli("check", RECORDED / "full-disk-rows", "--format", format, *reports)
    assert done.returncode == 1
    assert "cut-short" in done.stdout
    assert (tmp_path / "new" / format).read_text() == done.stdout


def test_fix_reports_what_it_did_and_what_is_left(tmp_path):
    run = writable_copy(RECORDED / "full-disk-rows", tmp_path)
    done = run_cli("fix", run, "--format", "markdown", "--report", f"gitlab={tmp_path}/quality.json")
    assert "### Repaired\n\n- `cut-short`" in done.stdout
    assert [issue["check_name"] for issue in json.loads((tmp_path / "quality.json").read_text())] == ["data-lost"]


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ("report.xml", "write FORMAT=FILE"),
        ("xml=report.xml", "write FORMAT=FILE"),
        ("json=flat", "that is a folder"),
        ("json=-", "--format chooses"),
        ("json=./first", "another report goes to that file"),
        ("json=flat/profile.9.0.0", "that is the name of a profile"),
        ("json=renamed", "would overwrite"),
        ("json=a.zip", "would overwrite"),
        ("json=job.log", "would overwrite"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_is_written(request_, words, tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    saved(tmp_path / "renamed", (run / "profile.0.0.0").read_bytes())
    saved(tmp_path / "a.zip", zip_of([]))
    saved(tmp_path / "job.log", b"done\n")
    before = tree_of(tmp_path)
    done = run_cli("check", "flat", "job.log", "--report", "text=first", "--report", request_, cwd=tmp_path)
    assert (done.returncode, tree_of(tmp_path)) == (2, before)
    assert words in done.stderr


def test_a_report_that_cannot_be_written_is_exit_2(tmp_path):
    done = run_cli("check", RECORDED / "flat", "--report", f"json={saved(tmp_path / 'file', b'')}/report")
    assert done.returncode == 2
    assert "the report could not be written" in done.stderr


def test_an_earlier_report_in_the_folder_is_not_taken_for_a_job_log(tmp_path):
    writable_copy(RECORDED / "flat", tmp_path)
    saved(
        tmp_path / "job.log",
        b"slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2024-01-01T00:00:00 DUE TO TIME LIMIT ***\n",
    )
    reports = [f"--report={each}=report.{each}" for each in ReportFormat]
    first, second = (run_cli("check", ".", *reports, cwd=tmp_path) for _ in range(2))
    assert (second.stdout, second.stderr) == (first.stdout, "")


def test_a_complaint_holds_no_command_for_github():
    done = run_cli("check", "a##[stop-commands]b", "--format", "github")
    assert done.stderr.startswith("profrepair: a## [stop-commands]b: ")


def test_an_earlier_pass_does_not_outlive_a_run_that_ends_early(tmp_path):
    arguments = ("check", RECORDED / "flat", "--report", "json=report.json")
    assert run_cli(*arguments, cwd=tmp_path).returncode == 0
    saved(tmp_path / "profrepair.toml", b"fail-on = ")
    assert run_cli(*arguments, cwd=tmp_path).returncode == 2
    assert json.loads((tmp_path / "report.json").read_text())["exit_status"] == 2


def test_sarif_says_that_the_run_failed_only_where_it_did_not_finish(tmp_path):
    arguments = ("check", RECORDED / "flat", "absent", "--report", "sarif=report.sarif")

    def outcome():
        assert run_cli(*arguments, cwd=tmp_path).returncode == 2
        [run] = json.loads((tmp_path / "report.sarif").read_text())["runs"]
        return run["invocations"][0]["executionSuccessful"], [result["ruleId"] for result in run["results"]]

    assert outcome() == (True, ["not-checked"])
    saved(tmp_path / "profrepair.toml", b"fail-on = ")
    assert outcome() == (False, ["not-checked"])
