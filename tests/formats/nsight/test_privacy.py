"""These files hold the job's environment, arguments and output. None of that may reach anything that is written."""

import gzip

import pytest
from typer.testing import CliRunner

from profrepair.cli.app import app
from profrepair.cli.convert import Target
from profrepair.reports.rendering import ReportFormat
from tests.formats.nsight.samples import CONSTRUCTED, KERNELS, changed, export, fake_nsys, report

SECRET = "hunter2"
HIDE_IN_EXPORT = f"""
    UPDATE StringIds SET value = 'TOKEN={SECRET}' || char(0) || 'HOME=/home/user' WHERE value LIKE '%PATH=%';
    UPDATE StringIds SET value = 'TOKEN={SECRET}'
        WHERE id IN (SELECT contentId FROM ProcessStreams) AND value NOT LIKE 'TOKEN%';
    UPDATE TARGET_INFO_SYSTEM_ENV SET value = 'TOKEN={SECRET}';
    UPDATE META_DATA_CAPTURE SET value = 'TOKEN={SECRET}' WHERE name LIKE 'PROCESS_0:%' OR name LIKE 'DEVICE%';
    UPDATE META_DATA_EXPORT SET value = '{SECRET}' WHERE name LIKE '%USER' OR name LIKE '%HOST' OR name LIKE '%PATH%';
    UPDATE DIAGNOSTIC_EVENT SET text = text || ' TOKEN={SECRET}';
    UPDATE PROCESSES SET name = '{SECRET}' WHERE name <> './decay';
    UPDATE PROCESSES SET name = '/home/{SECRET}/decay' WHERE name = './decay';
    UPDATE {KERNELS} SET demangledName = (SELECT id FROM StringIds WHERE instr(value, 'HOME=')) WHERE rowid = 1;
"""


def with_secret(data):
    assert b"/home/user" in data
    return data.replace(b"/home/user", SECRET.encode().ljust(10, b"_"))


def cut(path):
    path.write_bytes(path.read_bytes()[:-5000])


CASES = {
    "export": lambda job: export(job, HIDE_IN_EXPORT, "quit-early"),
    "no-kernels": lambda job: export(job, HIDE_IN_EXPORT.rpartition("UPDATE")[0], "killed-program"),
    "cut-export": lambda job: cut(export(job, HIDE_IN_EXPORT)),
    "cut-report": lambda job: report(job, lambda data: with_secret(data)[:600]),
    "bytes-before-report": lambda job: report(job, lambda data: b"junk" + with_secret(data)),
    "nvprof": lambda job: changed(
        CONSTRUCTED / "timeline.nvvp",
        job / "a.nvvp",
        f"UPDATE StringTable SET value = './a --token {SECRET}' WHERE _id_ = 1",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_no_output_holds_the_environment(tmp_path, monkeypatch, case):
    job, out = tmp_path / "job", tmp_path / "out"
    CASES[case](job)
    assert SECRET.encode() in next(job.iterdir()).read_bytes()
    exported = export(tmp_path / "exported", HIDE_IN_EXPORT)
    nsys = fake_nsys(tmp_path / "bin", f'echo TOKEN={SECRET}; cp "{exported}" "$5"')
    monkeypatch.setenv("PATH", str(nsys.parent))
    out.mkdir()
    commands = [
        ["check", job, "--nsys", nsys, *(f"--report={each}={out}/report-{each}" for each in ReportFormat)],
        ["fix", job, "--diff", "--unsafe"],
        ["show", job, "--top", "0"],
        ["show", job, "--html", out / "page.html"],
        *(["convert", job, "--to", each, "--output", out / f"converted-{each}"] for each in Target),
    ]
    for command in commands:
        done = CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False)
        assert done.exit_code in (0, 1)
        assert SECRET not in done.output
    written = [path.read_bytes() for path in out.rglob("*") if path.is_file()]
    assert len(written) >= len(ReportFormat) + len(Target) + 1
    for content in written:
        assert SECRET.encode() not in (gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content)
