"""The experiment folder, and a `.cubex` among the other files of its job."""

import shutil

import pytest

import profrepair
from tests.formats.cubex.samples import HEALTHY, WHOLE
from tests.formats.cubex.writing import SETTINGS, archive, gpu_members
from tests.support import FIXTURES, rules_of

KILLED = "slurmstepd: error: *** JOB 4711 ON node07 CANCELLED AT 2024-05-06T07:08:09 DUE TO TIME LIMIT ***\n"


@pytest.mark.parametrize(
    ("folder", "other_file", "says"),
    [
        ("scorep-measurement-tmp", "MANIFEST.md", "died or is still running"),
        ("scorep-failed-20260105_1000_123", "MANIFEST.md", "the next run moved its folder aside"),
        ("scorep-20260105_1000_123", "MANIFEST.md", "was removed later"),
        ("my-experiment", "profile.3.0.core", "rank 3 became inconsistent"),
    ],
)
def test_a_folder_without_its_profile_is_explained(folder, other_file, says, saved, tmp_path):
    saved(SETTINGS, f"{folder}/scorep.cfg")
    saved("", f"{folder}/{other_file}")
    saved(WHOLE, "another-run/profile.cubex")
    report = profrepair.check(tmp_path)
    [finding] = report.findings
    assert (report.exit_status, finding.rule, says in finding.message) == (1, "experiment-without-profile", True)


def test_an_empty_temporary_folder_is_explained(tmp_path):
    (tmp_path / "scorep-measurement-tmp").mkdir()
    assert rules_of(profrepair.check(tmp_path), "error") == {"experiment-without-profile"}


def test_the_settings_name_the_profile_that_is_missing(saved):
    path = saved(SETTINGS.replace("'profile'", "'heat'"), "run/scorep.cfg")
    assert "there is no heat.cubex" in profrepair.check(path.parent).findings[0].message


@pytest.mark.parametrize(("old", "new"), [("PROFILING=true", "PROFILING=false"), ("'cube4'", "'tau_snapshot'")])
def test_a_run_that_asked_for_no_profile_gets_a_note(old, new, saved):
    report = profrepair.check(saved(SETTINGS.replace(old, new), "run/scorep.cfg").parent)
    assert ([each.severity for each in report.findings], report.exit_status) == (["note"], 2)


def test_a_users_own_settings_are_no_experiment(saved):
    saved("SCOREP_TOTAL_MEMORY=1G\n", "scorep.cfg")
    assert not profrepair.check(saved(WHOLE).parent.parent).findings


def test_a_whole_experiment_passes_and_loads(saved):
    saved(SETTINGS, "run/scorep.cfg")
    folder = saved(WHOLE, "run/renamed.cubex").parent
    assert (profrepair.check(folder).findings, profrepair.load(folder).format) == ((), "cubex")


@pytest.mark.parametrize(
    ("profile", "rule"), [(None, "experiment-without-profile"), (WHOLE[:3000], "cut-short")], ids=["none", "cut"]
)
def test_the_log_in_the_folder_above_gives_the_cause(profile, rule, saved, tmp_path):
    saved(SETTINGS, "results/scorep.cfg")
    saved(KILLED, "slurm-4711.out")
    if profile:
        saved(profile, "results/profile.cubex")
    findings = {each.rule: each for each in profrepair.check(tmp_path).findings}
    assert findings["job-killed"].severity == "error"
    assert findings[rule].details == ("likely cause: the job hit its time limit (slurm-4711.out:1)",)


def test_expectations(saved):
    heat, gpu = saved(WHOLE), saved(HEALTHY["gpu"], "gpu/profile.cubex")
    assert not profrepair.check(heat, expect_ranks=2, expect_format=["cubex"]).findings
    assert not profrepair.check(gpu, expect_ranks=1, expect_gpu=True).findings
    assert rules_of(profrepair.check(heat, expect_ranks=4, expect_gpu=True)) == {"wrong-rank-count", "no-expected-gpu"}


@pytest.mark.parametrize(("launch_seconds", "is_mismatch"), [(3562e-6, True), (4.7e-6, False)])
def test_its_kernel_times_disprove_a_report_in_the_jobs_output(launch_seconds, is_mismatch, saved, tmp_path):
    for path in (FIXTURES / "pgi" / "constructed" / "kernel-time-wrong").iterdir():
        if profrepair.check(path).profiles[0].format == "acc-time":
            shutil.copyfile(path, tmp_path / "job.out")
    saved(archive(gpu_members(launch_seconds)), "scorep-20260105_1000_123/profile.cubex")
    assert ("kernel-time-mismatch" in rules_of(profrepair.check(tmp_path))) == is_mismatch


def test_a_folder_still_gives_the_profile_that_it_gave_before(saved, tmp_path):
    shutil.copyfile(next((FIXTURES / "tau" / "constructed").rglob("profile.0.0.0")), tmp_path / "profile.0.0.0")
    saved(WHOLE, "profile.cubex")
    with pytest.warns(profrepair.SeveralProfilesWarning):
        assert profrepair.load(tmp_path).format == "tau"
