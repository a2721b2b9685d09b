"""Closed streams change no exit status, and nothing that is printed is a command for a CI runner."""

import json
import os
import re
import subprocess

import pytest
from lxml import etree

from profrepair.reports.rendering import ReportFormat
from profrepair.reports.workflow_commands import without_commands
from tests.support import FIXTURES, run_cli, tree_of, writable_copy

RECORDED = FIXTURES / "tau" / "recorded"
HEALTHY, DAMAGED = RECORDED / "flat", RECORDED / "full-disk-rows"
FOLDER = "::stop-commands::x ##[error]y"


def run_without(descriptors, *arguments):
    return run_cli(*arguments, preexec_fn=lambda: [os.close(each) for each in descriptors])


@pytest.mark.parametrize(
    ("closed", "arguments", "status"),
    [
        ([1], ["check", DAMAGED], 1),
        ([2], ["check", HEALTHY], 0),
        ([2], ["check", "absent"], 2),
        ([2], ["rules", "no-such-rule"], 2),
        ([0, 1, 2], ["show", HEALTHY], 0),
        ([0, 1, 2], ["convert", HEALTHY, "--to", "pprof"], 0),
        ([0, 1, 2], ["--help"], 0),
    ],
)
def test_a_closed_stream_changes_no_status(closed, arguments, status):
    done = run_without(closed, *arguments)
    assert (done.returncode, done.stderr) == (status, "")
    assert "profrepair:" not in done.stdout


def test_a_fix_without_streams_writes_the_same_files(tmp_path):
    run = writable_copy(DAMAGED, tmp_path)
    assert run_cli("fix", run, "--output", tmp_path / "open").returncode == 1
    assert run_without([0, 1, 2], "fix", run, "--output", tmp_path / "closed").returncode == 1
    assert tree_of(tmp_path / "closed") == tree_of(tmp_path / "open") != {}


def test_a_complaint_that_cannot_be_written_loses_no_report():
    with open(os.devnull) as read_only:
        done = run_cli("check", HEALTHY, "absent", capture_output=False, stdout=subprocess.PIPE, stderr=read_only)
    assert done.returncode == 2
    assert "Checked 1 profile" in done.stdout


def commands_in(log):
    """The lines in which GitHub's runner looks for the name of a command."""
    lines = re.split(r"[\r\n]", log)
    return [line for line in lines if "##[" in line or (line.lstrip().startswith("::") and line.count("::") > 1)]


@pytest.fixture
def workspace(tmp_path):
    run = writable_copy(HEALTHY, tmp_path).rename(tmp_path / FOLDER)
    first, second, third, *rest = (run / "profile.0.0.0").read_text().splitlines(keepends=True)
    strays = "::error::stray words\nsome ##[error]words\n"
    (run / "profile.0.0.0").write_text("".join([first, second, '"::error::##[error]', third[1:], strays, *rest]))
    return tmp_path


@pytest.mark.parametrize(
    "arguments",
    [
        ["fix", FOLDER, "--diff"],
        ["fix", FOLDER, "--report", "text=/dev/stdout"],
        ["check", FOLDER, "--format", "markdown", "--report", "markdown=/dev/stderr"],
        ["show", FOLDER, "--top", "0"],
        ["undo", FOLDER],
        ["rules", FOLDER],
        ["check", "--##[error]"],
    ],
    ids=" ".join,
)
def test_no_text_is_a_command(arguments, workspace):
    done = run_cli(*arguments, cwd=workspace)
    assert "error" in done.stdout + done.stderr
    assert commands_in(done.stdout) + commands_in(done.stderr) == []


def test_reports_for_programs_keep_the_name(workspace):
    reports = [f"--report={each}=report.{each}" for each in ReportFormat if each not in ("github", "markdown")]
    done = run_cli("check", FOLDER, *reports, "--format", "json", cwd=workspace)
    assert json.loads(done.stdout)["profiles"][0]["path"] == FOLDER
    assert FOLDER in etree.parse(workspace / "report.junit").xpath("//@*")
    assert [commands_in(path.read_text()) for path in workspace.glob("report.*")] == [[]] * len(reports)


def test_annotations_are_still_commands(workspace):
    assert run_cli("check", FOLDER, "--format", "github", cwd=workspace).stdout.startswith("::")


def test_the_suggested_command_names_the_same_folder(workspace):
    words = re.search(r"profrepair fix (.*)", run_cli("check", FOLDER, cwd=workspace).stdout)[1]
    assert subprocess.check_output(["bash", "-c", f"printf '%s\\n' {words}"], text=True).splitlines()[0] == FOLDER


@pytest.mark.parametrize("text", ["std::vector::size", "::main", "# # [1]", "a\n  b::c::d\n"])
def test_other_text_stays(text):
    assert without_commands(text) == text


def test_each_spelling_is_broken_up():
    text = "a\r\u00a0 ::group::b\n:::c::d ###[e] ##vso[f]"
    assert without_commands(text) == "a\r\u00a0 : :group::b\n: ::c::d ### [e] ##vso [f]"
