import pytest

import profrepair
from tests.packing import members_of, saved, tar_of
from tests.support import FIXTURES, rules_of, run_cli, writable_copy

RECORDED = FIXTURES / "tau/recorded"
PGI = FIXTURES / "pgi/constructed"


def messages(report):
    return [(finding.rule, finding.message) for finding in report.findings if finding.severity == "error"]


def test_a_run_without_its_last_rank_fails_only_with_the_expectation(tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    assert profrepair.check(run, expect_ranks=4).exit_status == 0
    (run / "profile.3.0.0").unlink()
    assert profrepair.check(run).exit_status == 0
    assert messages(profrepair.check(run, expect_ranks=4)) == [
        ("wrong-rank-count", "the tau profile has 3 ranks, not 4")
    ]
    assert profrepair.check(run, expect_ranks=2).exit_status == 1


@pytest.mark.parametrize(
    ("name", "ranks"), [("threads", 1), ("multi", 2), ("gpu", 1), ("merged", 4), ("packed", 4), ("snapshot", 2)]
)
def test_ranks_are_processes_whatever_the_layout(name, ranks):
    assert not messages(profrepair.check(RECORDED / name, expect_ranks=ranks))
    assert rules_of(profrepair.check(RECORDED / name, expect_ranks=ranks + 1), "error") == {"wrong-rank-count"}


def test_a_dump_of_some_ranks_beside_the_run_is_not_counted(tmp_path):
    run = writable_copy(RECORDED / "flat", tmp_path)
    writable_copy(RECORDED / "dump/dump.0.0.0", run)
    assert not messages(profrepair.check(run, expect_ranks=4))


def test_ranks_that_nothing_can_count_do_not_pass():
    assert rules_of(profrepair.check(PGI / "kernel-time-right", expect_ranks=2), "error") == {"wrong-rank-count"}


@pytest.mark.parametrize(
    ("path", "has_gpu_data"),
    [
        (RECORDED / "gpu", True),
        (RECORDED / "gpu-merged", True),
        (PGI / "kernel-time-right", True),
        (RECORDED / "flat", False),
        (RECORDED / "gpu-nocupti", False),
    ],
)
def test_gpu_data(path, has_gpu_data):
    assert ("no-expected-gpu" in rules_of(profrepair.check(path, expect_gpu=True))) != has_gpu_data


def test_one_run_with_gpu_data_does_not_vouch_for_another(tmp_path):
    writable_copy(RECORDED / "gpu", tmp_path)
    flat = writable_copy(RECORDED / "flat", tmp_path)
    report = profrepair.check(tmp_path, expect_gpu=True)
    assert [finding.path for finding in report.findings if finding.rule == "no-expected-gpu"] == [str(flat)]
    writable_copy(PGI / "kernel-time-right/cuda_profile_0.log", flat)
    assert "no-expected-gpu" not in rules_of(profrepair.check(tmp_path, expect_gpu=True))


def test_each_folder_and_archive_must_hold_the_format_and_files_count_together(tmp_path):
    archive = saved(tmp_path / "a.tar", tar_of(members_of(RECORDED / "flat", "deep/run/")))
    report = profrepair.check([archive, PGI / "pgprof-13.10"], expect_format="tau")
    assert [(finding.path, finding.message) for finding in report.findings if finding.severity == "error"] == [
        (str(PGI / "pgprof-13.10"), "no tau profile was found in it, only pgprof")
    ]
    files = [RECORDED / "flat/profile.0.0.0", PGI / "pgprof-13.10/pgprof.out"]
    assert profrepair.check(files, expect_format=["tau", "pgprof"]).exit_status == 0


def test_select_does_not_switch_an_expectation_off_but_ignore_does():
    assert profrepair.check(RECORDED / "flat", expect_ranks=5, select="cut-short").exit_status == 1
    assert profrepair.check(RECORDED / "flat", expect_ranks=5, ignore="wrong-rank-count").exit_status == 0


def test_fix_holds_its_result_to_them(tmp_path):
    report = profrepair.fix(RECORDED / "flat", expect_ranks=5, output=tmp_path)
    assert [(finding.rule, finding.path) for finding in report.findings] == [("wrong-rank-count", str(tmp_path))]


def test_the_flags():
    done = run_cli("check", RECORDED / "flat", "--expect-ranks", 8, "--expect-gpu", "--expect-format", "tau,pgprof")
    assert done.returncode == 1
    assert all(rule in done.stdout for rule in ("wrong-rank-count", "no-expected-gpu", "no-expected-format"))
    done = run_cli("check", RECORDED / "flat", "--expect-format", "TAU")
    assert (done.returncode, done.stderr) == (2, "profrepair: there is no format named 'TAU'; did you mean tau?\n")


def test_a_folder_with_nothing_recognised_exits_2(tmp_path):
    saved(tmp_path / "notes.txt", b"nothing here\n")
    assert profrepair.check([tmp_path, RECORDED / "flat"]).exit_status == 2
