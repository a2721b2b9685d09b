"""What these files do to the other profiles and the logs of their folder."""

import shutil

import pytest

import profrepair
from tests.formats.nsight.samples import (
    CONSTRUCTED,
    KERNELS,
    PLAIN_KERNELS,
    PLAIN_TOTAL,
    RECORDED,
    export,
    exporting,
    fake_nsys,
    kernel_total,
    report,
)
from tests.support import FIXTURES, load, rules_of, run_cli, writable_copy

pytestmark = pytest.mark.usefixtures("no_nsys")


def test_a_database_that_cannot_be_read_does_not_stop_the_loading_of_an_older_format(tmp_path):
    run = writable_copy(FIXTURES / "tau" / "recorded" / "nan", tmp_path)
    path = export(run, f"ALTER TABLE {KERNELS} RENAME COLUMN start TO begins")
    with pytest.warns(profrepair.SeveralProfilesWarning, match="no column start"):
        assert load(run).format == "tau"
    done = run_cli("convert", run, "--to", "csv")
    assert (done.returncode, "report.sqlite" in done.stderr) == (0, True)
    assert profrepair.check(run).exit_status == 2
    with pytest.raises(profrepair.ProfrepairError, match="no column start"):
        load(path)


def test_printed_tables_stand_in_for_a_report_that_nothing_can_decode(tmp_path, monkeypatch):
    job = report(tmp_path / "job").parent
    shutil.copy(RECORDED / "stats" / "plain.csv", job)
    profile = load(job)
    assert (profile.format, kernel_total(profile)) == ("nsys-stats", (PLAIN_KERNELS, PLAIN_TOTAL))
    monkeypatch.setenv("PATH", str(fake_nsys(tmp_path / "bin", exporting("plain")).parent))
    assert load(job).format == "nsight"


def test_the_tables_of_one_run_are_not_held_against_the_export_of_another(tmp_path):
    export(tmp_path)
    shutil.copy(RECORDED / "stats" / "job.out", tmp_path / "larger-problem.out")
    assert rules_of(profrepair.check(tmp_path)) == {"kernels-dropped"}


def test_the_log_says_why_a_stream_was_never_imported(tmp_path):
    shutil.copy(CONSTRUCTED / "whole.qdstrm", tmp_path)
    shutil.copy(FIXTURES / "job-log" / "failures" / "nsys-importer" / "job.out", tmp_path)
    (failure,) = (each for each in profrepair.check(tmp_path).findings if each.rule == "profiler-failed")
    assert (failure.severity, failure.message.startswith("whole.qdstrm was never imported")) == ("error", True)
