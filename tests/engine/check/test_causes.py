import os
import shutil
import typing

import pytest

import profrepair
from profrepair.core.findings import Damage
from profrepair.engine.config.rulebook import RULES, RULES_BY_TOPIC
from tests.support import CORPUS, FIXTURES, needs_corpus, rules_of, writable_copy

MESSAGES = FIXTURES / "job-log" / "messages"
RECORDED = FIXTURES / "tau" / "recorded"


def add_log(folder, *names, to="job.out"):
    (folder / to).write_text("".join((MESSAGES / f"{name}.log").read_text() for name in names))
    return folder / to


def add_ranks(folder, count, cut=()):
    folder.mkdir(exist_ok=True)
    content = (RECORDED / "flat" / "profile.0.0.0").read_bytes()
    for rank in range(count):
        (folder / f"profile.{rank}.0.0").write_bytes(content[:-150] if rank in cut else content)


def finding_of(report, rule):
    [finding] = [finding for finding in report.findings if finding.rule == rule]
    return finding


def test_each_kind_of_damage_has_a_rule_that_can_be_explained():
    assert {rule.symptom.damage for rule in RULES.values() if rule.symptom} == set(typing.get_args(Damage))


@pytest.mark.parametrize("run", [".", "tau"])
def test_a_cause_is_tied_to_the_damage_beside_it(run, tmp_path):
    add_ranks(tmp_path / run, 4, cut=[3])
    add_log(tmp_path, "slurm-time-limit")
    report = profrepair.check(tmp_path)
    cause = finding_of(report, "job-killed")
    assert (cause.severity, cause.message) == ("error", "rank 3 is cut short; the job hit its time limit")
    assert finding_of(report, "cut-short").details[-1] == "likely cause: the job hit its time limit (job.out:2)"


def test_many_ranks_are_folded(tmp_path):
    add_ranks(tmp_path, 12, cut=range(2, 12))
    add_log(tmp_path, "disk-quota")
    message = finding_of(profrepair.check(tmp_path), "write-failed").message
    assert message == "ranks 2, 3, 4 and 7 more are cut short; the disk quota was used up"


def test_the_tie_outlives_a_repair_and_the_log_is_not_edited(tmp_path):
    add_ranks(tmp_path, 2, cut=[1])
    log = add_log(tmp_path, "slurm-time-limit")
    before = log.read_bytes()
    report = profrepair.fix(tmp_path, unsafe=True)
    assert finding_of(report, "job-killed").message == "rank 1 has lost records; the job hit its time limit"
    assert log.read_bytes() == before


def test_a_crashed_last_rank_is_missed_though_the_files_show_no_gap(tmp_path):
    add_ranks(tmp_path, 3)
    add_log(tmp_path, "open-mpi-rank-killed")
    cause = finding_of(profrepair.check(tmp_path), "program-failed")
    assert (cause.severity, cause.message) == ("error", "rank 3 wrote no profile; rank 3 died of a signal")


def test_a_cause_is_not_tied_to_damage_of_another_kind(tmp_path):
    add_ranks(tmp_path, 1, cut=[0])
    add_log(tmp_path, "tau-unknown-metric")
    assert not finding_of(profrepair.check(tmp_path), "cut-short").details


def test_the_log_of_another_folder_explains_nothing_here(tmp_path):
    add_ranks(tmp_path / "first", 1, cut=[0])
    (tmp_path / "second").mkdir()
    add_log(tmp_path / "second", "slurm-time-limit")
    report = profrepair.check(tmp_path)
    assert not finding_of(report, "cut-short").details
    assert finding_of(report, "job-killed").details == ("this job left no profile in this folder",)


def test_nothing_is_said_of_files_that_were_not_read(tmp_path):
    add_ranks(tmp_path, 1)
    assert not finding_of(profrepair.check(add_log(tmp_path, "slurm-time-limit")), "job-killed").details


@pytest.mark.parametrize(
    ("name", "severity"),
    [
        ("tau-device-reset", "note"),
        ("tau-no-bfd", "note"),
        ("nvprof-no-cuda-application", "note"),
        ("no-kernels-profiled", "note"),
        ("tau-records-dropped", "warning"),
        ("slurm-time-limit", "warning"),
    ],
)
def test_beside_a_healthy_profile_nothing_is_an_error(name, severity, tmp_path):
    add_ranks(tmp_path, 1)
    add_log(tmp_path, name)
    report = profrepair.check(tmp_path)
    assert [finding.severity for finding in report.findings if finding.path.endswith("job.out")] == [severity]
    assert report.exit_status == 0


def test_the_recorded_gpu_run_and_its_log_give_a_note_at_most():
    report = profrepair.check(RECORDED / "gpu")
    assert "profiler-notice" in rules_of(report, "note")
    assert not rules_of(report, "error", "warning")


def test_the_log_of_an_earlier_job_is_a_note(tmp_path):
    add_ranks(tmp_path, 1)
    os.utime(add_log(tmp_path, "open-mpi-rank-killed"), (1e9, 1e9))
    assert finding_of(profrepair.check(tmp_path), "program-failed").severity == "note"


def test_the_latest_log_takes_the_blame(tmp_path):
    add_ranks(tmp_path, 1, cut=[0])
    os.utime(add_log(tmp_path, "disk-full", to="slurm-1.out"), (1e9, 1e9))
    add_log(tmp_path, "slurm-time-limit", to="slurm-2.out")
    report = profrepair.check(tmp_path)
    assert finding_of(report, "cut-short").details == ("likely cause: the job hit its time limit (slurm-2.out:2)",)
    assert finding_of(report, "write-failed").severity == "note"


def test_a_harmless_log_does_not_make_a_folder_without_a_profile_pass(tmp_path):
    add_log(tmp_path, "tau-device-reset")
    report = profrepair.check(tmp_path)
    assert [problem.message for problem in report.problems] == ["no profile was found in it"]
    assert "_exit()" in finding_of(report, "profiler-notice").details[0]


def test_kept_ptx_is_explained_only_where_a_kernel_faulted(tmp_path):
    folder = writable_copy(FIXTURES / "ptx" / "open64", tmp_path)
    add_log(folder, "openacc-out-of-memory")
    assert "kept-ptx" not in rules_of(profrepair.check(folder))
    add_log(folder, "cuda-fortran-kernel-fault")
    note = finding_of(profrepair.check(folder), "kept-ptx")
    assert [detail.partition(":")[0] for detail in note.details if detail.startswith("wave")] == [
        "wave.002.ptx",
        "wave.003.ptx",
        "wave.001.gpu",
        "wave.001.h",
    ]
    assert "different GPUs" in note.details[2]
    assert "leaves device code at -O3" in note.remedy
    assert "-Mcuda=O0" in note.remedy


def test_a_debug_build_needs_no_other_switch(tmp_path):
    shutil.copy(FIXTURES / "ptx" / "nvvm" / "scale-debug.ptx", tmp_path)
    add_log(tmp_path, "openacc-kernel-fault")
    assert "already" in finding_of(profrepair.check(tmp_path), "kept-ptx").remedy


def test_a_job_is_warned_of_the_debugger_once(tmp_path):
    folder = writable_copy(FIXTURES / "ddt", tmp_path)
    add_ranks(folder / "tau", 1)
    warning = finding_of(profrepair.check(folder), "timed-under-debugger")
    assert warning.details == ("this holds for tau too, if from the same run",)


def test_what_nvprofs_table_says_of_itself_is_not_said_again(tmp_path):
    (tmp_path / "job.out").write_text(
        "==7== NVPROF is profiling process 7, command: ./wave\n==7== Profiling application: ./wave\n"
        "==7== Warning: 2 records have invalid timestamps due to insufficient device buffer space.\n"
        "==7== Profiling result:\nNo kernels were profiled.\n"
    )
    [finding] = profrepair.check(tmp_path).findings
    assert (finding.rule, finding.remedy) == ("empty-table", "Raise nvprof's --device-buffer-size.")


def test_an_empty_table_stands_under_the_fault_that_emptied_it(tmp_path):
    (tmp_path / "job.out").write_text(
        "==7== NVPROF is profiling process 7, command: ./wave\n"
        + (MESSAGES / "openacc-kernel-fault.log").read_text()
        + "==7== Profiling application: ./wave\n==7== Profiling result:\nNo kernels were profiled.\n"
    )
    [finding] = profrepair.check(tmp_path).findings
    assert (finding.rule, finding.severity) == ("gpu-call-failed", "error")
    assert finding.details == ("as a result, line 6: the profiler saw no kernel",)


UNTIMED_REPORT = """
Accelerator Kernel Timing data
/src/wave.c
  step  NVIDIA  devicenum=0
    time(us): 0
    9: compute region reached 1 time
        9: kernel launched 1 time
            grid: [8]  block: [128]
            elapsed time(us): total=50 max=50 min=50 avg=50
"""


def test_a_report_without_device_times_gets_the_cause_and_remedy_of_its_own_log(tmp_path):
    (tmp_path / "job.out").write_text((MESSAGES / "cupti-no-permission.log").read_text() + UNTIMED_REPORT)
    [finding] = profrepair.check(tmp_path).findings
    assert finding.rule == "no-device-time"
    assert finding.details[-1].startswith("likely cause: this user may not profile the GPU")
    assert finding.remedy.startswith("Ask an administrator")


@pytest.mark.parametrize(("name", "is_tied"), [("wave.e12", True), ("wave.e13", False)])
def test_a_report_in_a_log_belongs_to_that_job_alone(name, is_tied, tmp_path):
    (tmp_path / "wave.o12").write_text("step 1 done\n" + UNTIMED_REPORT)
    add_log(tmp_path, "cupti-not-found", to=name)
    cause = finding_of(profrepair.check(tmp_path), "measurements-dropped")
    assert cause.message.startswith("wave.o12 has kernels without device time") == is_tied
    assert cause.severity == ("warning" if is_tied else "error")


@needs_corpus
def test_no_line_of_a_real_file_is_reported_by_two_formats():
    report = profrepair.check([CORPUS / kind for kind in ("job-logs", "nvprof", "acc-time", "cuda-log")])
    ours = {rule.name for rule in RULES_BY_TOPIC["Job logs"]}
    places = [
        {(each.path, each.line) for each in report.findings if (each.rule in ours) == side} for side in (True, False)
    ]
    assert places[0]
    assert not places[0] & places[1]
