"""Which message is the cause, where a log has several."""

import pytest

import profrepair
from tests.support import FIXTURES, load

MESSAGES = FIXTURES / "job-log" / "messages"
FAR = "step done\n" * 100


def causes_in(folder, *parts):
    text = "".join(part if "\n" in part else (MESSAGES / f"{part}.log").read_text() for part in parts)
    (folder / "job.out").write_text(text)
    return load(folder, format="job-log").companion.messages


@pytest.mark.parametrize(
    ("cause", "log"),
    [
        ("slurm-time-limit", "srun-step-aborted slurm-time-limit intel-fortran-terminated srun-terminated"),
        ("slurm-out-of-memory", "srun-killed slurm-cancelled FAR slurm-out-of-memory srun-out-of-memory"),
        ("slurm-cancelled", "slurm-cancelled intel-fortran-terminated srun-killed"),
        ("srun-killed", "srun-killed slurm-cancelled srun-terminated"),
        ("gnu-fortran-signal", "gnu-fortran-signal srun-signal mpich-fatal-error slurm-task-failure srun-exit-code"),
        ("cray-mpich-abort", "cray-mpich-abort mpich-fatal-error srun-signal slurm-cancelled"),
        ("amd-memory-fault", "amd-memory-fault FAR srun-signal"),
        ("pytorch-out-of-memory", "pytorch-out-of-memory FAR torchrun-worker-failed srun-exit-code"),
        ("openacc-not-present", "srun-exit-code openacc-not-present"),
        ("openacc-wrong-gpu", "openacc-fatal-error openacc-wrong-gpu open-mpi-exit-code"),
        ("scorep-out-of-memory", "scorep-out-of-memory scorep-fatal open-mpi-signal open-mpi-rank-killed"),
        ("tau-too-many-metrics", "tau-too-many-metrics srun-exit-code"),
        ("cupti-privileges", "cupti-privileges cupti-call-failed cupti-initialization kineto-no-gpu-work"),
        ("cupti-in-use", "cupti-in-use srun-exit-code"),
        ("ncu-counters-busy", "ncu-error ncu-counters-busy ncu-exit-code no-kernels-profiled ncu-child-processes"),
        ("open-mpi-rank-killed", "open-mpi-signal open-mpi-rank-killed"),
        ("pals-exit-code", "pals-terminated pals-exit-code"),
    ],
)
def test_one_failure_gives_one_cause(cause, log, tmp_path):
    names = log.split()
    [message] = causes_in(tmp_path, *(FAR if name == "FAR" else name for name in names))
    assert message.name == cause
    assert [symptom.name for symptom in message.symptoms] == [name for name in names if name not in (cause, "FAR")]


@pytest.mark.parametrize(
    "log",
    [
        "srun-signal slurm-time-limit",
        "srun-exit-code FAR openacc-not-present",
        "cupti-privileges FAR srun-signal",
        "tau-records-dropped srun-exit-code",
    ],
)
def test_separate_failures_stay_separate(log, tmp_path):
    messages = causes_in(tmp_path, *(FAR if name == "FAR" else name for name in log.split()))
    assert [message.name for message in messages] == log.replace("FAR ", "").split()


def test_the_cgroup_message_is_an_error_once_a_process_was_killed(tmp_path):
    causes_in(tmp_path, "open-mpi-rank-killed", "pbs-cgroup")
    report = profrepair.check(tmp_path)
    assert [(each.rule, each.severity) for each in report.findings] == [("memory-limit-reached", "error")]
    assert report.exit_status == 1


def test_the_tasks_that_srun_lists_are_ranks(tmp_path):
    [message] = causes_in(tmp_path, "srun-exit-code")
    assert (message.cause, message.ranks) == ("ranks 0-1,3 exited with status 1", [0, 1, 3])


def test_an_absurd_list_of_tasks_is_not_expanded(tmp_path):
    [message] = causes_in(tmp_path, "srun: error: n1: tasks 0-999999999: Killed\n")
    assert message.ranks == []


@pytest.mark.parametrize("repeats", [1, 300, 5000])
def test_a_fallback_takes_only_the_lines_that_no_other_entry_knows(repeats, tmp_path):
    known = "Accelerator Fatal Error: call to cuMemAlloc returned error 2: Out of memory\n"
    [message] = causes_in(tmp_path, known * repeats)
    assert (message.name, message.count) == ("openacc-out-of-memory", repeats)


@pytest.mark.parametrize(
    "form",
    [
        "WARNING:2024-05-06 07:08:09 7:7 init.cpp:146] function cbapi->getCuptiStatus() failed with error %s (9)",
        "E cupti_tracer.cc:1441] function cupti_interface_->Subscribe( &subscriber_, this)failed with error %s",
        "[Score-P] scorep_cupti.c:9: Warning: [CUPTI] Call to 'cuptiX( a )' failed with message: '%s'",
        "CUPTI ERROR: cuptiActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL) returned: %s,",
        "E cupti_error_manager.cc:163] cuptiEnableCallback: error 9: %s",
    ],
)
@pytest.mark.parametrize("code", ["INSUFFICIENT_PRIVILEGES", "MIG_DEVICE_NOT_SUPPORTED", "INVALID_KIND", "OF_TOMORROW"])
def test_a_cupti_code_is_found_once_whoever_prints_it(form, code, tmp_path):
    [message] = causes_in(tmp_path, form % f"CUPTI_ERROR_{code}" + "\n")
    assert message.name.startswith("cupti-")
    assert not message.symptoms
