import pytest

import profrepair
from profrepair.formats.acc_time.records import Operation, Region, Routine, Timing
from profrepair.formats.acc_time.writer import render
from tests.support import CORPUS, FIXTURES, needs_corpus, run_cli, tree_of, writable_copy

MISMATCH, GAP = "kernel-time-mismatch", "kernel-time-gap"
CASES = FIXTURES / "pgi/constructed"


def timing(times):
    return times and Timing(sum(times), max(times), min(times), sum(times) // len(times))


def report(device=(5,) * 10, elapsed=(25,) * 10, name="sub", file="/src/decay.c", number=0, is_async=False):
    kernel = Operation("kernel", 19, 10, timing(device), timing(elapsed), "64x2", "128")
    return render(
        [Routine(name, file, device_number=number, regions=[Region("compute region", 18, 10, [kernel])])], is_async
    )


def trace(time, names=("sub_19_gpu",), device="Tesla K20 (0)", program="./decay", grid="64 2 1"):
    rows = [f"1.00000s  {time}us  ({grid})  {device}  1  7  {name}\n" for name in names]
    header = "   Start  Duration  Grid Size  Device  Context  Stream  Name\n"
    return f"==7== Profiling application: {program}\n==7== Profiling result:\n{header}{''.join(rows)}".encode()


def cuda_log(time, name="sub_19_gpu", device="0 Tesla K20"):
    row = f"method=[ {name} ] gputime=[ {time:.3f} ] cputime=[ 8.000 ] occupancy=[ 1.000 ]"
    return (
        f"# CUDA_PROFILE_LOG_VERSION 2.0\n# CUDA_DEVICE {device}\n# CUDA_CONTEXT 1\n# TIMESTAMPFACTOR 1\n"
        f"method,gputime,cputime,occupancy\n{row}\n"
    ).encode()


def compared(folder):
    return [finding for finding in profrepair.check(folder).findings if finding.rule in (MISMATCH, GAP)]


@pytest.fixture
def verdict(tmp_path):
    def verdict(*contents):
        for index, content in enumerate(contents):
            (tmp_path / f"{index}.log").write_bytes(content)
        assert len(profrepair.check(tmp_path).profiles) >= len(contents)
        return [finding.rule for finding in compared(tmp_path)]

    return verdict


def test_the_right_report_agrees_with_a_log_of_four_launches():
    checked = profrepair.check(CASES / "kernel-time-right")
    assert (len(checked.profiles), compared(CASES / "kernel-time-right"), checked.exit_status) == (2, [], 0)


@pytest.mark.parametrize("case", ["wrong", "pasted"])
def test_the_false_report_is_an_error_with_both_figures_and_the_remedy(case):
    (finding,) = compared(CASES / f"kernel-time-{case}")
    assert (finding.rule, finding.severity, finding.fix) == (MISMATCH, "error", None)
    assert finding.path.endswith("job.out")
    assert finding.message == (
        "cuda_profile_0.log says that a launch of sub_19_gpu took 3,562 µs, but the report gives 4.7 µs on the device "
        "and 24.6 µs elapsed; believe cuda_profile_0.log"
    )
    assert "CUDA_PROFILE=1" in finding.remedy
    assert "15.1" not in finding.remedy, "the same report can come from NVHPC"


def test_fix_leaves_the_false_report_and_its_error(tmp_path):
    folder = writable_copy(CASES / "kernel-time-wrong", tmp_path)
    before = tree_of(folder)
    assert MISMATCH in {finding.rule for finding in profrepair.fix(folder, unsafe=True).findings}
    assert tree_of(folder)["job.out"] == before["job.out"]


@needs_corpus
def test_the_healthy_sincos_pair_is_matched_and_agrees(tmp_path):
    inner = "dmikushin+kernelgen/tests/perf/sincos/malloc"
    writable_copy(CORPUS / "acc-time" / inner / "README.excerpt1.txt", tmp_path)
    log = writable_copy(CORPUS / "cuda-log" / inner / "cuda_profile_0.log", tmp_path)
    assert compared(tmp_path) == []
    # Only a kernel that is matched can be found to differ.
    log.write_bytes(log.read_bytes().replace(b"3552.064", b"355206.400"))
    (finding,) = compared(tmp_path)
    assert finding.rule == MISMATCH
    assert "sincos_15_gpu took 355,206 µs" in finding.message
    assert "3,575 µs" in finding.message


@pytest.mark.parametrize(("time", "rules"), [(5, []), (9, []), (12, [GAP]), (249.9, [GAP]), (250, [MISMATCH])])
@pytest.mark.parametrize("witness", [trace, cuda_log])
def test_ten_times_the_elapsed_time_is_the_line(verdict, witness, time, rules):
    assert verdict(report(), witness(time)) == rules


def test_taus_device_times_in_a_run_below_are_a_witness(tmp_path):
    writable_copy(FIXTURES / "tau/recorded/gpu", tmp_path)
    (tmp_path / "job.out").write_bytes(report(elapsed=(20,) * 10))
    (finding,) = compared(tmp_path)
    assert finding.rule == MISMATCH
    assert finding.message.startswith("gpu says that a launch of ")
    assert "took 247 µs" in finding.message


def test_a_report_and_a_trace_in_one_file_are_compared(verdict):
    assert verdict(report() + trace(900)) == [MISMATCH]


def test_profiles_of_other_folders_are_not_compared(tmp_path):
    for name, content in (("a/job.out", report()), ("b/trace.txt", trace(900))):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(content)
    assert compared(tmp_path) == []


@pytest.mark.parametrize(
    ("routine", "kernel"),
    [
        ("sub", "_7decay_c_sub_19_gpu"),
        ("sub", "decay_mod_sub_19_gpu"),
        ("sub", "nvkernel_sub_F1L19_2"),
        ("_Z3subPfi", "sub_19_gpu(float*, int)"),
        ("_Z3subPfi", "_Z10sub_19_gpuPfi"),
    ],
)
def test_names_are_matched_however_they_are_spelt(verdict, routine, kernel):
    assert verdict(report(name=routine), trace(900, [kernel])) == [MISMATCH]


@pytest.mark.parametrize(
    "witness",
    [
        trace(900, ["sub_20_gpu"]),
        trace(900, ["mysub_19_gpu"]),
        trace(900, ["sub_19_gpu__red"]),
        trace(900, ["_7other_c_sub_19_gpu"]),
        trace(900, ["sub_19_gpu", "sub_40_gpu"]),
        trace(900, device="Tesla K20 (1)"),
        trace(900, grid="6400 2 1"),
        cuda_log(900, device="1 Tesla K20"),
    ],
)
def test_another_kernel_program_device_or_size_is_no_witness(verdict, witness):
    assert verdict(report(), witness) == []


def test_a_report_without_device_times_is_held_to_its_elapsed_time(verdict):
    assert verdict(report(device=None), trace(4)) == []
    assert verdict(report(device=None), trace(900)) == [MISMATCH]


def test_an_asynchronous_launch_proves_nothing_by_its_elapsed_time(verdict):
    assert verdict(report(is_async=True), trace(900)) == [GAP]


def test_a_log_of_only_the_slow_launch_is_no_contradiction(verdict):
    uneven = report(device=(90_000, *(0,) * 9), elapsed=(90_000, *(0,) * 9))
    assert MISMATCH not in verdict(uneven, trace(90_000))


def test_one_witness_that_agrees_clears_the_report(verdict):
    assert verdict(report(), trace(900), trace(5)) == []


def test_each_report_is_judged_by_itself(verdict):
    assert verdict(report(), report(device=(900,) * 10, elapsed=(920,) * 10), trace(900)) == [MISMATCH]


def test_other_formats_get_a_gap_and_one_format_nothing(verdict):
    assert verdict(trace(900), trace(5)) == []
    assert verdict(trace(900), cuda_log(5)) == [GAP]
    assert verdict(trace(900), cuda_log(5, device="0 Tesla C2070")) == []


@pytest.mark.parametrize(("file", "rules"), [("decay.c", [MISMATCH]), ("other.c", [])])
def test_nvprofs_openacc_table_names_the_source_file(verdict, file, rules):
    times = "100.00%  900.00us  1  900.00us  900.00us  900.00us"
    summary = (
        f"Type  Time(%)  Time  Calls  Avg  Min  Max  Name\nGPU activities:  {times}  sub_19_gpu\n"
        f"OpenACC (excl):  {times}  acc_enqueue_launch@{file}:19 (sub_19_gpu)\n"
    )
    assert verdict(report(), summary.encode()) == rules


def test_two_profiles_in_one_file_are_told_apart(tmp_path):
    case = FIXTURES / "pgi" / "constructed" / "kernel-time-wrong"
    (tmp_path / "job.out").write_bytes((case / "job.out").read_bytes() + (case / "cuda_profile_0.log").read_bytes())
    [finding] = profrepair.check(tmp_path, select=["kernel-time-mismatch"]).findings
    assert finding.message.endswith("believe the cuda-log part of job.out")


def severities(folder, *contents, **options):
    for index, content in enumerate(contents):
        (folder / f"{index}.log").write_bytes(content)
    return [finding.severity for finding in profrepair.check(folder, select=[MISMATCH, GAP], **options).findings]


STEADY = report(device=(100,) * 10, elapsed=(110,) * 10)


@pytest.mark.parametrize(
    ("time", "expected"),
    [(149, []), (150, ["note"]), (199, ["note"]), (200, ["warning"]), (890, ["warning"]), (50, ["warning"])],
)
@pytest.mark.parametrize("other", [STEADY, trace(100)])
def test_twice_the_time_is_a_warning(tmp_path, other, time, expected):
    assert severities(tmp_path, other, cuda_log(time)) == expected


@pytest.mark.parametrize(
    ("time", "options", "expected"),
    [
        (130, {"kernel_warning_ratio": 1.25}, ["warning"]),
        (300, {"kernel_warning_ratio": 4}, ["note"]),
        (400, {"kernel_error_ratio": 3}, ["error"]),
        (2000, {"kernel_error_ratio": 50}, ["warning"]),
    ],
)
def test_the_ratios_can_be_set(tmp_path, time, options, expected):
    assert severities(tmp_path, STEADY, cuda_log(time), **options) == expected


def test_a_flag_wins_over_the_ratio_in_the_settings(tmp_path):
    assert severities(tmp_path, STEADY, cuda_log(400)) == ["warning"]
    (tmp_path / "profrepair.toml").write_text("kernel-error-ratio = 3\nkernel-warning-ratio = 2.5\n")
    assert run_cli("check", ".", cwd=tmp_path).returncode == 1
    flags = ["--kernel-error-ratio", "5.5", "--kernel-warning-ratio", "5", "--fail-on", "warning"]
    assert run_cli("check", ".", *flags, cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("ratio", [1, 0, -2, float("nan")])
def test_a_ratio_must_be_more_than_one(ratio):
    with pytest.raises(profrepair.ProfrepairError, match="kernel warning ratio must be more than 1"):
        profrepair.check(CASES / "kernel-time-right", kernel_warning_ratio=ratio)


@pytest.mark.parametrize(("longest", "expected"), [("900.00us", ["note"]), ("110.00us", ["warning"])])
def test_a_log_of_a_summarys_longest_launch_is_only_a_note(tmp_path, longest, expected):
    row = f"GPU activities:  100.00%  10.000ms  100  100.00us  90.000us  {longest}  sub_19_gpu\n"
    summary = f"Type  Time(%)  Time  Calls  Avg  Min  Max  Name\n{row}".encode()
    assert severities(tmp_path, summary, cuda_log(900)) == expected
