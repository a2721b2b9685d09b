"""The tables that `nsys stats` prints. The recorded ones are of `recorded/plain`, whose export is the judge."""

import re

import pytest

import profrepair
from tests.formats.nsight.samples import PLAIN_KERNELS, PLAIN_TOTAL, RECORDED, export, kernel_total, sums
from tests.support import load, rules_of

STATS = RECORDED / "stats"
SUMMARIES, CSV = (STATS / "plain-summaries.txt").read_text(), (STATS / "plain.csv").read_text()
PARTS = [f"Processing{part}" for part in SUMMARIES.split("Processing")[1:]]
KERNEL_TABLE = next(part for part in PARTS if "(cuda_gpu_kern_sum)" in part)
WHOLE = (PLAIN_KERNELS, PLAIN_TOTAL)
OLD = """Generating CUDA Kernel Statistics...
CUDA Kernel Statistics (nanoseconds)

Time(%)      Total Time   Instances         Average         Minimum         Maximum  Name
-------  --------------  ----------  --------------  --------------  --------------  --------
   75.0       3,000,000           2     1,500,000.0       1,400,000       1,600,000  relax
   25.0       1,000,000       1,000         1,000.0             900           1,100  norm
"""


def log(folder, text):
    (folder / "job.out").write_text(text)
    return folder / "job.out"


@pytest.mark.parametrize("name", ["plain-summaries.txt", "plain.csv", "plain-ruled.txt", "plain-trace.txt"])
def test_each_form_gives_the_sums_of_the_export(name):
    profile, exported = load(STATS / name), load(RECORDED / "plain")
    assert not profile.findings
    for kind in ("kernel", "copy"):
        assert sums(profile, kind) == {name: pytest.approx(each) for name, each in sums(exported, kind).items()}


@pytest.mark.parametrize("report", ["cuda_gpu_kern_gb_sum", "cuda_gpu_sum", "cuda_api_gpu_sum", "cuda_kern_exec_sum"])
def test_each_table_of_kernels_is_read_alone(tmp_path, report):
    profile = load(log(tmp_path, next(part for part in PARTS if f"({report})" in part)))
    assert (kernel_total(profile), profile.findings) == (pytest.approx(WHOLE, abs=0.006), [])


def test_a_trace_gives_single_launches():
    (thread,) = load(STATS / "plain-trace.txt").threads
    assert (thread.device, len(thread.launches)) == ("NVIDIA H200", 113)
    assert (thread.launches.start[0], thread.launches.duration[0]) == pytest.approx((684555.987, 5.632))


def each_line(prefix):
    return lambda text: re.sub("(?m)^", prefix, text)


@pytest.mark.parametrize("text", [SUMMARIES, CSV], ids=["text", "csv"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "step 1 2 3\n" * 2000 + text + "1 2 3 4\n" * 2000,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\n\n"),
        lambda text: text.rstrip(),
        lambda text: re.sub(r"(?m)^ +|(?<= ) +", "", text.replace("KAvg", "Other")),
        lambda text: re.sub(r"(?m)^(Processing| \*\*).*\n", "", text),
        lambda text: re.sub(r"(?m)^(?=.*scale<double>)", "Writing restart file\n", text),
        lambda text: text * 2,
        each_line("2026-01-05T10:00:00.1234567Z "),
        each_line("3: "),
    ],
)
def test_a_log_as_people_save_it_gives_the_same(tmp_path, text, change):
    profile = load(log(tmp_path, change(text)))
    assert (kernel_total(profile), profile.findings) == (WHOLE, [])


@pytest.mark.parametrize("text", [OLD, OLD[:72] + OLD[72:].translate(str.maketrans(",.", ".,"))], ids=["en", "de"])
def test_old_titles_and_the_numbers_of_a_locale(tmp_path, text):
    profile = load(log(tmp_path, text))
    assert (sums(profile, "kernel"), profile.findings) == ({"relax": (2, 3000), "norm": (1000, 1000)}, [])


def test_the_mixed_lines_of_two_ranks_are_two_processes(tmp_path):
    first, second = (
        each_line(f"{rank}: ")(text).splitlines(True) for rank, text in enumerate([KERNEL_TABLE, OLD + "\n" * 3])
    )
    profile = load(log(tmp_path, "".join(one + other for one, other in zip(first[:-1], second[:-1], strict=True))))
    assert sorted(thread.timers.exclusive.sum() for thread in profile.threads) == pytest.approx([4000, PLAIN_TOTAL])


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda text: text.replace("5737514", "5747514"), "wrong-arithmetic"),
        (lambda text: text.replace("59456", "57000"), "wrong-arithmetic"),
        (lambda text: re.sub(".*scale<double>.*\n", "", text), "sums-disagree"),
        (lambda text: text.replace("Avg (ns)", "Mean(ns)"), "stats-table-not-read"),
        (lambda text: text.replace("41776.0", "417step"), "unreadable-row"),
        (lambda text: text[: text.index("41776.0")], "cut-short"),
        (lambda text: text[: text.index("\n", text.index("scale<double>")) + 1], "cut-short"),
    ],
)
def test_damage_is_found(tmp_path, change, rule):
    assert rules_of(profrepair.check(log(tmp_path, change(KERNEL_TABLE)))) == {rule}


def test_no_cut_passes_with_other_kernel_times(tmp_path):
    text = KERNEL_TABLE.rstrip()
    for size in range(text.index("Name") + 4, len(text), 7):
        path = log(tmp_path, text[:size])
        assert profrepair.check(path).exit_status or kernel_total(load(path)) == WHOLE, size


def test_launches_without_kernels(tmp_path):
    text = (STATS / "job.out").read_text()
    assert rules_of(profrepair.check(STATS / "job.out"), "warning") == {"kernels-dropped"}
    assert not profrepair.check(
        log(tmp_path, text.replace("cuModuleGetLoadingMode", "cudaStreamBeginCapture"))
    ).findings
    one_failed = SUMMARIES.replace("cudaStreamCreate", "cudaLaunchKernelExC")
    result = profrepair.check(log(tmp_path, one_failed))
    assert rules_of(result) == rules_of(result, "note") == {"kernels-dropped"}


def test_the_export_wins_over_the_tables_that_were_printed_from_it(tmp_path):
    log(tmp_path, SUMMARIES)
    export(tmp_path)
    assert profrepair.load(tmp_path).format == "nsight"
    assert profrepair.load(tmp_path, format="nsys-stats").layout == "text"


def test_the_tables_of_other_programs_are_not_taken_for_these(tmp_path):
    log(
        tmp_path,
        "Time(%)  Total Time  Instances  Routine\n  50.0   12  3  relax\nTotal Time (s): 4\nDuration (ms), 3\n",
    )
    assert not profrepair.check(tmp_path).profiles


def test_a_column_that_a_later_release_adds_does_no_harm(tmp_path):
    text = re.sub(r"(?m)^(\d.*)$", r"7,\1,", re.sub(r"(?m)^(Time.*)$", r"Q1 (ns),\1,", CSV))
    profile = load(log(tmp_path, text))
    assert (kernel_total(profile), profile.findings) == (WHOLE, [])


def test_ranges_that_never_ended_have_no_times_and_are_no_damage(tmp_path):
    ranges = """ ** NVTX Range Summary (nvtx_sum):

 Time (%)  Total Time (ns)  Instances  Avg (ns)  Med (ns)  Min (ns)  Max (ns)  StdDev (ns)   Style    Range
 --------  ---------------  ---------  --------  --------  --------  --------  -----------  --------  -----
                                    1                                                  0.0  StartEnd  solve

"""
    for text in (ranges + KERNEL_TABLE, KERNEL_TABLE + ranges):
        profile = load(log(tmp_path, text))
        assert (kernel_total(profile), profile.findings) == (WHOLE, [])


def test_the_rows_of_a_kernels_grid_sizes_are_compared_as_one_kernel(tmp_path):
    log(
        tmp_path,
        "Time (%),Total Time (ns),Instances,Avg (ns),GridXYZ,BlockXYZ,Name\n"
        "50.0,4000000,1,4000000.0,99 1 1,1 1 1,main_9_gpu\n"
        "50.0,4000000,99,40404.0,1 1 1,1 1 1,main_9_gpu\n",
    )
    (tmp_path / "cuda.log").write_text(
        "# CUDA_PROFILE_LOG_VERSION 2.0\nmethod,gputime,cputime\n"
        + "method=[ main_9_gpu ] gputime=[ 80.000 ] cputime=[ 9.000 ]\n" * 100
    )
    result = profrepair.check(tmp_path)
    assert (len(result.profiles), "kernel-time-gap" in rules_of(result)) == (2, False)


@pytest.mark.parametrize("text", [SUMMARIES, CSV], ids=["text", "csv"])
def test_a_row_whose_total_is_no_number_is_reported_as_such(tmp_path, text):
    assert rules_of(profrepair.check(log(tmp_path, text.replace("5737514", "#VALUE!")))) == {"unreadable-row"}
