import csv
import io
import re

import numpy as np
import pytest

import profrepair
from profrepair.formats.textio import lines
from tests.support import CORPUS, FIXTURES, every, load, measured_values, needs_corpus, rules_of

SAMPLES = {path.name: path.read_bytes() for path in sorted((FIXTURES / "nvprof/constructed").iterdir())}
SUMMARY, TRACE = SAMPLES["summary.txt"], SAMPLES["trace.txt"]
HEAD = SUMMARY[: SUMMARY.index(b"            Type")]
MAIN_TABLE = SUMMARY[len(HEAD) : SUMMARY.index(b" OpenACC")]
EVERY_SAMPLE = pytest.mark.parametrize("name", SAMPLES)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "job.out").write_bytes(content)
        return load(tmp_path / "job.out", format="nvprof")

    return read


def times(profile, metric="time", repeats=False):
    return {
        (row.kind, row.name): (row.calls, row.exclusive)
        for row in profile.rows()
        if row.metric == metric and row.repeats == repeats
    }


def each_line(content, change):
    return b"".join(change(line) + b"\n" for line in content.splitlines())


def test_a_text_summary_counts_nothing_twice(read):
    profile = read(SUMMARY)
    assert (profile.layout, profile.findings) == ("text", [])
    assert times(profile) == {
        ("kernel", "relax_23_gpu"): (100, 1_200_000),
        ("copy", "[CUDA memcpy HtoD]"): (4, 300_000),
        ("copy", "[Unified Memory] Host To Device"): (8, 110.5),
        ("routine", "cuStreamSynchronize"): (100, 1_498_500),
        ("routine", "cuLaunchKernel"): (100, 1500),
    }
    assert times(profile, repeats=True) == {
        ("region", "acc_wait@heat.c:23"): (100, 1_510_000),
        ("event", "[Unified Memory] Gpu page fault groups"): (3, 2250),
        ("region", "sweep"): (1, 610_000),
        ("kernel", "relax_23_gpu"): (50, 600_000),
    }
    host, gpu = profile.threads
    assert (host.device, gpu.device, profile.metrics[0].name) == (None, "Tesla T4", "time")
    assert host.metadata == {"pid": "4021", "command": "./heat 100", "Total CPU Page faults": "12"}


def test_a_cpu_profile_gives_self_times_and_stacks(read):
    profile = read(SUMMARY)
    sampled = {row.name: (row.exclusive, row.inclusive) for row in profile.rows() if row.metric == "sampled_time"}
    assert sampled == {
        "cuStreamSynchronize": (1.5e6, 1.5e6),
        "fill(double*, int)": (5e5, 5e5),
        "relax": (0, 1e6),
        "main": (0, 2e6),
        "main => relax => cuStreamSynchronize": (1e6, 1e6),
        "main => cuStreamSynchronize": (5e5, 5e5),
        "main => fill(double*, int)": (5e5, 5e5),
    }


@pytest.mark.parametrize(
    ("metric", "scale", "rows"),
    [
        (
            "sampled_time",
            1e4,
            b"Time(%) Time Name\n100.00%  1.00s  main\n 70.00%  700ms  | relax\n  5.00%  50ms  |   sin\n",
        ),
        ("sampled_percent", 1, b"100.00% main\n| 70.00% relax\n|   5.00% sin\n"),
    ],
)
def test_a_top_down_cpu_profile(read, metric, scale, rows):
    profile = read(b"======== CPU profiling result (top down):\n" + rows)
    own = {name: time / scale for (_, name), (_, time) in times(profile, metric).items()}
    assert (own, profile.findings) == ({"main": 30, "relax": 65, "sin": 5}, [])


def test_each_column_of_csv_has_its_unit(read):
    profile = read(SAMPLES["summary.csv"])
    assert (profile.layout, profile.findings) == ("csv", [])
    assert times(profile)["kernel", "void relax<float>(float*, int)"] == (100, 1_200_000)
    assert [field.value for field in profile.threads[1].raw_fields[:2]] == ["11500", "12900"]


@pytest.mark.parametrize("name", ["summary.csv", "trace.csv"])
def test_no_unit_is_guessed(read, name):
    profile = read(re.sub(rb"(?m)^(,%|s,us).*\n", b"", SAMPLES[name]))
    assert rules_of(profile) == {"unreadable-row"}
    assert "no unit" in profile.findings[0].message
    assert not times(profile)


def test_older_summaries_name_their_group_above_the_table(read):
    header = b"Time(%)      Time     Calls       Avg       Min       Max  Name\n"
    row = b"100.00%  1e+03us         2  500.00us  400.00us  600.00us  %b\n".replace(b"0%", b"0%%", 1)
    profile = read(HEAD + header + row % b"step" + b"\n==4021== API calls:\n" + header + row % b"cudaLaunch")
    assert (times(profile), profile.findings) == (
        {("kernel", "step"): (2, 1e3), ("routine", "cudaLaunch"): (2, 1e3)},
        [],
    )


@pytest.mark.parametrize("name", ["trace.txt", "trace.csv"])
def test_a_trace_gives_launches_with_their_starts(read, name):
    profile = read(SAMPLES[name])
    (gpu,) = profile.threads
    launches = gpu.launches
    assert (profile.findings, gpu.device[:15], launches.start_is_made_up) == ([], "GeForce GTX 106", False)
    assert launches.start.tolist() == [999_500, 1_000_250, 1_013_000]
    assert launches.duration.tolist() == [250, 12_500, 0.75]
    assert launches.columns["streamid"].tolist() == [7, 7, 13]
    np.testing.assert_array_equal(launches.columns["gridsizeY"], [np.nan, 16, 16])
    np.testing.assert_array_equal(launches.columns["stasmemperblock"], [np.nan, 1536, 1536])
    np.testing.assert_array_equal(launches.columns["memtransfersize"], [2 << 20, np.nan, np.nan])
    assert times(profile)["kernel", "relax(float*, int)"] == (2, 12_500.75)


def test_an_api_trace_is_the_hosts(read):
    profile = read(HEAD + b"   Start  Duration  Name\n" + b"100.00ms  2.0000us  cudaLaunch (relax(float*) [12])\n" * 2)
    assert (times(profile), profile.threads[0].device) == ({("routine", "cudaLaunch"): (2, 4)}, None)


def test_a_summary_of_traced_launches_is_not_added_to_them(read):
    profile = read(TRACE + MAIN_TABLE)
    assert {name for kind, name in times(profile) if kind != "routine"} == {"relax(float*, int)", "[CUDA memcpy HtoD]"}
    assert times(profile)["copy", "[CUDA memcpy HtoD]"] == (1, 250)
    assert profile.statistics[0].timers.calls.tolist() == [100, 4]


@pytest.mark.parametrize("block_bytes", [700, 50_000])
def test_a_long_trace_keeps_its_order_and_line_numbers(read, monkeypatch, block_bytes):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
    top, row = TRACE.splitlines(True)[:5], TRACE.splitlines(True)[6]
    rows = [row.replace(b"12.500ms", b"%.2fus" % number) for number in range(3000)]
    rows[1000] += b"step done\n"
    rows[2000] = row.replace(b"12.500ms", b"-2.50us")
    rows[2500] = row.replace(b"12.500ms", b"12.5step done")
    profile = read(b"".join(top + rows))
    assert {(each.rule, each.line) for each in profile.findings} == {
        ("line-not-read", 1007),
        ("impossible-value", 2007),
        ("unreadable-row", 2507),
    }
    expected = [-2.5 if number == 2000 else number for number in range(3000) if number != 2500]
    assert profile.threads[0].launches.duration.tolist() == expected


def test_events_and_metrics(read):
    profile = read(SAMPLES["metrics.txt"])
    values = {row.name.split()[0]: (row.calls, row.minimum, row.maximum, row.mean) for row in profile.rows()}
    assert not profile.findings
    assert values == {
        "warps_launched": (4, 8000, 8400, 8200),
        "dram_read_throughput": (4, 2**29, 2**31, 2**30),
        "l2_utilization": (4, 1, 4, 2),
        "gld_efficiency": (4, 49.5, 50, 49.75),
    }
    assert [field.value for field in profile.threads[0].raw_fields] == ["32800", "B/s", "level", "%"]


@pytest.mark.parametrize(
    "table",
    [
        b"""         Device  Context  Stream  Kernel  ipc  l2_utilization
GeForce GTX 106  1  7  void relax<int>(int)  1.50  Low (1)
GeForce GTX 106  1  7  void relax<int>(int)  0.50  Low (3)
""",
        b""""Device","Context","Stream","Kernel","Correlation_ID","ipc","l2_utilization","sm_efficiency"
,,,,,
"GeForce GTX 1060 (0)","1","7","void relax<int>(int)",43,1.500000,"Low (1)",N/A
"GeForce GTX 1060 (0)","1","7","void relax<int>(int)",49,0.500000,"Low (3)",N/A
""",
    ],
)
def test_counters_of_single_launches_are_summed_up(read, table):
    profile = read(HEAD + table)
    assert not profile.findings
    assert [(row.name, row.calls, row.minimum, row.maximum, row.mean) for row in profile.rows()] == [
        ("ipc : void relax<int>(int)", 2, 0.5, 1.5, 1),
        ("l2_utilization : void relax<int>(int)", 2, 1, 3, 2),
    ]


def test_a_comment_after_a_metric_is_no_value(read):
    content = SAMPLES["metrics.txt"]
    assert read(content.replace(b"Low (2)", b"Low (2)  <-- was 3")).threads == read(content).threads


def test_no_metric_is_put_under_the_wrong_kernel(read):
    content = SAMPLES["metrics.txt"]
    assert read(content.replace(b"    Kernel:", b"slow    Kernel:")).threads == read(content).threads
    assert rules_of(read(content.replace(b"    Kernel: relax(float*, int)\n", b""))) == {"unreadable-row"}


AS_PEOPLE_HAVE_IT = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "carriage returns": lambda text: text.replace(b"\n", b"\r"),
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text,
    "trailing blanks": lambda text: each_line(text, lambda line: line + b"  ") + b" ",
    "blank lines": lambda text: text.replace(b"\n", b"\n\n"),
    "indented": lambda text: each_line(text, lambda line: b"    " + line),
    "no banner": lambda text: text[len(HEAD) :],
    "overwritten banner": lambda text: b"   11000\n" + text[14:],
    "imported": lambda text: text.replace(b"==4021==", b"========").partition(b"done\n")[2],
    "labelled": lambda text: each_line(text, lambda line: b"[1,0]<stderr>:" + line),
    "other output": lambda text: text.replace(b"\n", b"\nstep 3 of 8: 37.50% done\n"),
}


@EVERY_SAMPLE
@pytest.mark.parametrize("change", AS_PEOPLE_HAVE_IT)
def test_a_pasted_table_has_the_same_values(read, name, change):
    expected = measured_values(read(SAMPLES[name]))
    profile = read(AS_PEOPLE_HAVE_IT[change](SAMPLES[name]))
    assert measured_values(profile) == expected
    assert rules_of(profile) == ({"line-not-read"} if change == "other output" else set())
    assert not rules_of(profile, "error", "warning")


@pytest.mark.parametrize("content", [HEAD + MAIN_TABLE, TRACE, SAMPLES["metrics.txt"]])
def test_text_tables_need_no_alignment(read, content):
    profile = read(each_line(content, lambda line: b" ".join(line.split())))
    assert (measured_values(profile), profile.findings) == (measured_values(read(content)), [])


@pytest.mark.parametrize("name", ["summary.csv", "trace.csv"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_csv_as_a_spreadsheet_saves_it(read, name, delimiter):
    def saved(cell):
        if not re.fullmatch(r"\d+\.\d+", cell):
            return cell
        return f"{float(cell):.10g}".replace(".", "," if delimiter == ";" else ".")

    output = io.StringIO()
    rows = csv.reader(SAMPLES[name].decode().splitlines())
    csv.writer(output, delimiter=delimiter).writerows([*map(saved, row), *[""] * (22 - len(row))] for row in rows)
    profile = read(output.getvalue().encode())
    assert (measured_values(profile), profile.findings) == (measured_values(read(SAMPLES[name])), [])


def test_each_process_is_a_node_even_where_ids_repeat(read):
    one = HEAD + MAIN_TABLE
    profile = read(one + one.replace(b"4021", b"77") + one)
    assert [thread.metadata["pid"] for thread in profile.threads if thread.device] == ["4021", "77", "4021"]
    assert not profile.findings


def test_labelled_ranks_may_be_mixed(read):
    profile = read(each_line(SUMMARY, lambda line: b"0: " + line + b"\n1: " + line.replace(b"4021", b"77")))
    assert (len(profile.threads), profile.findings) == (4, [])


@pytest.mark.parametrize(
    ("right", "wrong", "rule"),
    [
        (b"1.20000s       100", b"1.20000s       101", "wrong-arithmetic"),
        (b"11.500ms", b"12.500ms", "wrong-arithmetic"),
        (b"150.00ms", b"350.00ms", "wrong-arithmetic"),
        (b"   900ns", b"  -900ns", "impossible-value"),
        (b"80.00%", b"70.00%", "sums-disagree"),
        (b"75.000ms", b"75.0step done", "unreadable-row"),
        (b"  | ", b"  ", "sums-disagree"),
    ],
)
def test_a_changed_number_is_found(read, right, wrong, rule):
    assert rules_of(read(SUMMARY.replace(right, wrong))) == {rule}


@pytest.mark.parametrize(
    ("after_head", "severity"),
    [
        (b"No kernels were profiled.\nNo API activities were profiled.\n", "error"),
        (b"No kernels were profiled.\n" + re.sub(rb" GPU act.*\n.*\n", b"", MAIN_TABLE), "warning"),
        (b"No kernels were profiled.\n" + SUMMARY[SUMMARY.index(b"======== CPU") :], "note"),
        (TRACE.splitlines(True)[4] + b"\nRegs: Number of registers used per CUDA thread.\n", "error"),
    ],
)
def test_an_empty_table_is_as_severe_as_what_is_missing(read, after_head, severity):
    assert [finding.severity for finding in read(HEAD + after_head).findings] == [severity]


def test_a_process_without_a_result(read):
    banner = HEAD.partition(b"\n")[0] + b"\n"
    assert [(each.rule, each.severity) for each in read(banner + b"step 1\n").findings] == [("empty-table", "error")]
    assert rules_of(read(banner + b"==4021== Generated result file: a.nvvp\n")) == {"result-in-other-file"}


@EVERY_SAMPLE
def test_a_cut_at_any_byte_invents_nothing_and_is_seen_within_a_row(read, name):
    content = SAMPLES[name]
    whole = read(content)
    durations = set(measured_values(whole)[1])
    for size in every(range(len(HEAD), len(content)), 7):
        profile = read(content[:size])
        kept, rest = content[:size].rpartition(b"\n")[2], content[size:].partition(b"\n")[0]
        is_row = re.search(rb"\d\.\d|\d{4}  |\(2\)", kept + rest) and b"==" not in kept + rest
        if is_row and kept.strip() and rest and not kept.endswith((b"int)", b"int) ")):
            assert rules_of(profile) & {"cut-short", "maybe-cut"}, kept
        assert rules_of(profile) <= {"cut-short", "maybe-cut"}, kept
        assert set(measured_values(profile)[1]) <= durations
        if "summary" in name and "maybe-cut" not in rules_of(profile):
            assert set(times(profile).values()) <= set(times(whole).values()), kept


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("valgrind.txt", b"==12== Warning: set address range perms\n==12== Time(%) is not ours\n"),
        ("nsys.txt", b" Time(%)  Total Time (ns)  Instances  Name\n  100.0  4,261  1  add\n"),
        ("notes.txt", b"Look for `==1== Profiling result:` in the log.\nThen read on.\n"),
        ("notes.txt", b'It says "==1== NVPROF is profiling process 1, command: ./a.out" first.\n'),
        ("notes.txt", MAIN_TABLE.partition(b"\n")[0] + b"\n"),
        ("notes.txt", MAIN_TABLE.partition(b"\n")[0] + b"\nis its header.\n"),
        ("notes.md", HEAD + b"No kernels were profiled.\n"),
        ("notes.md", SUMMARY.replace(b"20.00%", b"...")),
        ("add.cu", b"/*\n" + SUMMARY + b"*/\n"),
    ],
)
def test_a_walk_passes_over_quotations_and_other_tools(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    report = profrepair.check(tmp_path)
    assert (report.profiles, report.findings) == ((), ())


@needs_corpus
def test_real_files_with_a_garbled_banner_or_a_conflict():
    profile = load(CORPUS / "pgprof/junqjr+OpenACC/pgprof.multi.out")
    assert (profile.format, profile.findings, profile.threads[0].metadata["pid"]) == ("nvprof", [], "9724")
    assert times(profile)["kernel", "para_37_gpu"] == (1000, 1434.1)
    profile = load(CORPUS / "pgprof/junqjr+OpenACC/pgprof.out")
    assert (profile.format, profile.findings) == ("nvprof", [])
    assert sum(time for _, time in times(profile, "sampled_time").values()) == 30.4e6
    profile = load(CORPUS / "nvprof/sankarmanoj+thrust2D/gradient/native.profile.time")
    assert ({thread.node for thread in profile.threads}, rules_of(profile)) == ({0, 1}, {"merge-conflict"})
