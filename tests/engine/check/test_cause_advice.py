"""The cause that a log gives, and advice that fits it and the profiles beside it."""

import os
import shutil

import pytest

import profrepair
from tests.support import FIXTURES, rules_of

MESSAGES = FIXTURES / "job-log" / "messages"
REPORTS = FIXTURES / "job-log" / "failures"
TAU = (FIXTURES / "tau" / "recorded" / "flat" / "profile.0.0.0").read_bytes()


def add_log(folder, *names):
    (folder / "job.out").write_text("".join((MESSAGES / f"{name}.log").read_text() for name in names))


def advice_in(report):
    return " ".join(finding.remedy for finding in report.findings)


@pytest.mark.parametrize(
    ("case", "rule", "cause", "remedy"),
    [
        ("nvprof-no-permission", "profiler-failed", "no permission", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("nvprof-device-error", "profiler-failed", "device error", "nvidia-smi"),
        ("ncu-driver-incompatible", "profiler-failed", "CUDA driver", "fits the driver"),
        ("ncu-prepare-failed", "profiler-failed", "failed to prepare a kernel", "supports the GPU"),
        ("ncu-no-kernels-no-stop", "nothing-profiled", "no kernel", "runs GPU code"),
        ("cupti-privileges", "profiler-failed", "no permission", "NVreg_RestrictProfilingToAdminUsers=0"),
        ("nsys-no-kernel-data", "nothing-profiled", "no CUDA kernel", "--trace"),
        ("nsys-importer", "profiler-failed", "importer", "QdstrmImporter"),
        ("acc-not-present", "gpu-call-failed", "PRESENT clause", "enter data"),
        ("tau-max-metrics", "profiler-failed", "25 metrics", "TAU_MAX_METRICS"),
        ("srun-segfault", "program-failed", "rank 3 died of a signal (Segmentation fault)", "Fix the crash"),
        ("srun-memory-limit", "job-killed", "memory limit", "--mem"),
        ("pbs-job-memory", "job-killed", "memory limit", "qsub -l mem"),
    ],
)
def test_a_failure_gets_its_cause_and_no_other_advice(case, rule, cause, remedy):
    report = profrepair.check(REPORTS / case)
    [finding] = report.findings
    assert (finding.rule, finding.severity, report.exit_status) == (rule, "error", 1)
    assert cause in finding.message
    assert remedy in finding.remedy


def test_the_cgroup_message_is_no_error_alone_and_explains_damage_beside_it(tmp_path):
    shutil.copy(REPORTS / "pbs-cgroup" / "job.out", tmp_path)
    assert [finding.severity for finding in profrepair.check(tmp_path).findings] == ["warning"]
    (tmp_path / "profile.0.0.0").write_bytes(TAU)
    assert profrepair.check(tmp_path).exit_status == 0
    (tmp_path / "profile.0.0.0").write_bytes(TAU[:-150])
    [cut] = [finding for finding in profrepair.check(tmp_path).findings if finding.rule == "cut-short"]
    assert cut.details[-1].startswith("likely cause: the job reached its memory limit")


def test_a_cuda_log_of_a_killed_job_may_be_cut():
    report = profrepair.check(REPORTS / "killed-beside-cuda-log")
    found = {finding.rule: finding for finding in report.findings}
    assert (os.path.basename(found["maybe-cut"].path), found["maybe-cut"].severity) == ("cuda_profile_0.log", "warning")
    assert found["job-killed"].message == "cuda_profile_0.log may be cut short; the job hit its time limit"
    assert "USR1" not in advice_in(report)


@pytest.mark.parametrize(("name", "is_old"), [("slurm-time-limit", True), ("srun-exit-code", False)])
def test_a_cuda_log_is_trusted_unless_its_own_job_was_killed(name, is_old, tmp_path):
    shutil.copyfile(REPORTS / "killed-beside-cuda-log" / "cuda_profile_0.log", tmp_path / "cuda_profile_0.log")
    add_log(tmp_path, name)
    if is_old:
        os.utime(tmp_path / "job.out", (1e9, 1e9))
    assert "maybe-cut" not in rules_of(profrepair.check(tmp_path))


@pytest.mark.parametrize(("name", "advice"), [("slurm-time-limit", "USR1"), ("disk-quota", "TAU_PROFILE_FORMAT")])
def test_advice_for_tau_needs_a_sign_of_tau(name, advice, tmp_path):
    add_log(tmp_path, name)
    assert advice not in advice_in(profrepair.check(tmp_path))
    add_log(tmp_path, "tau-no-bfd", name)
    assert advice in advice_in(profrepair.check(tmp_path))
    (tmp_path / "profile.0.0.0").write_bytes(TAU)
    once = advice_in(profrepair.check(tmp_path))
    add_log(tmp_path, name)
    assert once.count(advice) == advice_in(profrepair.check(tmp_path)).count(advice) > 0


@pytest.mark.parametrize("content", [TAU[:-150], b""], ids=["cut", "empty"])
def test_the_quota_is_not_blamed_once_the_time_limit_is_named(content, tmp_path):
    (tmp_path / "profile.0.0.0").write_bytes(TAU)
    (tmp_path / "profile.1.0.0").write_bytes(content)
    assert "quota" in advice_in(profrepair.check(tmp_path))
    add_log(tmp_path, "slurm-time-limit")
    report = profrepair.check(tmp_path)
    assert "quota" not in advice_in(report)
    assert all("--time" in finding.remedy for finding in report.findings if finding.severity == "error")


def test_srun_names_the_last_rank_that_wrote_no_profile(tmp_path):
    for rank in range(3):
        (tmp_path / f"profile.{rank}.0.0").write_bytes(TAU)
    add_log(tmp_path, "srun-signal")
    [finding] = [finding for finding in profrepair.check(tmp_path).findings if finding.severity == "error"]
    assert finding.message == "rank 3 wrote no profile; rank 3 died of a signal (Segmentation fault)"


def test_a_trace_gets_the_remedy_of_each_cause_that_the_log_names(tmp_path):
    trace = next((FIXTURES / "rules" / "missing-kernels").rglob("*.json"))
    shutil.copyfile(trace, tmp_path / "trace.json")
    add_log(tmp_path, "cupti-in-use", "kineto-buffers-full")
    [finding] = [finding for finding in profrepair.check(tmp_path).findings if finding.rule == "missing-kernels"]
    assert finding.remedy.startswith("Use one tool at a time.")
    assert "Profile fewer steps" in finding.remedy
