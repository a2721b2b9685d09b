import csv
import io
import re

import pytest

import profrepair
from profrepair.engine.config.options import Options
from profrepair.engine.load.loading import LoadedInputs
from tests.formats.cuda_log.samples import (
    COUNTERS,
    KEY_VALUE,
    LOGS,
    NVVP,
    OPENCL,
    faults_in,
    header_and_rows,
    launches_in,
    saved,
)
from tests.support import FIXTURES, every, load, rules_of


def each_line(change):
    return lambda log: b"".join(change(number, line) for number, line in enumerate(log.splitlines(True), 1))


def through_a_spreadsheet(log, delimiter=",", point=".", quoting=csv.QUOTE_MINIMAL):
    rows = [line.split(",") for line in log.decode().splitlines()]
    width, text = max(map(len, rows)), io.StringIO()
    for row in rows:
        cells = [
            cell.rstrip("0").rstrip(".").replace(".", point) if re.fullmatch(r"\d+\.\d+", cell) else cell
            for cell in row
        ]
        csv.writer(text, delimiter=delimiter, quoting=quoting).writerow(cells + [""] * (width - len(row)))
    return text.getvalue().encode()


AS_PEOPLE_SAVE_IT = {
    "indented": (each_line(lambda _, line: b"    " + line), {"pasted-log"}),
    "cat -n": (each_line(lambda number, line: b"%6d\t%b" % (number, line)), {"pasted-log"}),
    "grep -n": (each_line(lambda number, line: b"%d:%b" % (number, line)), {"pasted-log"}),
    "quoted": (each_line(lambda _, line: b"> > " + line), {"pasted-log"}),
    "no hashes": (lambda log: log.replace(b"# ", b""), {"pasted-log"}),
    "blank lines": (lambda log: b"\n" + log.replace(b"\n", b"\n\n"), {"stray-lines"}),
    "byte-order mark": (lambda log: b"\xef\xbb\xbf" + log, {"byte-order-mark"}),
    "decimal commas": (lambda log: re.sub(rb"\.(\d{3})", rb",\1", log), {"decimal-comma"}),
    "program output": (
        each_line(lambda number, line: b"step %d, t = 0.125, dt\n" % number * (number > 1) + line),
        {"stray-lines"},
    ),
}


def test_what_a_log_loads_as(tmp_path):
    profile = load(saved(tmp_path, OPENCL))
    (thread,) = profile.threads
    assert (profile.format, profile.layout, thread.context, thread.device) == ("cuda-log", "key-value", 2, "Tesla K20X")
    assert (thread.metadata["api"], thread.metadata["device_number"]) == ("OPENCL", "1")
    assert [(row.kind, row.name, row.metric, row.calls, row.exclusive) for row in profile.rows()][1:4] == [
        ("copy", "memcpyHtoDasync", "cputime", 1, 23),
        ("kernel", "relax", "gputime", 1, 270.88),
        ("kernel", "relax", "cputime", 1, 12),
    ]
    assert thread.launches.start.tolist() == [9020, 9052.5, 9637]
    kernel = {name: values[1] for name, values in thread.launches.columns.items()}
    assert (kernel["ndrangesizeX"], kernel["ndrangesizeY"], kernel["cacheconfigexecuted"]) == (512, 4, 1)


def test_clocks_load_to_the_nanosecond(tmp_path):
    assert [start for _, _, start, _ in launches_in(saved(tmp_path, NVVP))][:2] == [
        0x13E224F5A60F82E0,
        0x13E224F5A6111680,
    ]


def test_joined_logs_are_threads_and_their_kernels_add_up_by_device(tmp_path):
    path = saved(tmp_path, KEY_VALUE + OPENCL + COUNTERS)
    assert [(thread.context, thread.thread, len(thread.launches)) for thread in load(path).threads] == [
        (1, 0, 4),
        (1, 1, 4),
        (2, 0, 3),
    ]
    (checked,) = LoadedInputs(str(path), Options()).runs
    assert [kernel[:7] for kernel in checked.run.format.overview(checked.run).kernels] == [
        ("_Z4stepPfi", 4, pytest.approx(6247.232), None, "Tesla K40c", 0, 7),
        ("relax", 1, 270.88, None, "Tesla K20X", 1, 16),
    ]


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_healthy_log_is_left_alone(tmp_path, name, line_end):
    clean = launches_in(saved(tmp_path, LOGS[name]))
    path = saved(tmp_path, LOGS[name].replace(b"\n", line_end), "any name")
    report = profrepair.fix(path, unsafe=True)
    assert (faults_in(report), report.fixed, launches_in(path)) == (set(), (), clean)


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("way", AS_PEOPLE_SAVE_IT)
def test_a_log_as_people_save_it_has_the_clean_values_and_is_restored(tmp_path, name, way):
    change, rules = AS_PEOPLE_SAVE_IT[way]
    clean = launches_in(saved(tmp_path, LOGS[name]))
    path = saved(tmp_path, change(LOGS[name]), "saved.txt")
    assert (faults_in(profrepair.check(path)), launches_in(path)) == (rules, clean)
    assert faults_in(profrepair.fix(path)) == set()
    assert path.read_bytes() == LOGS[name]


@pytest.mark.parametrize("log", [NVVP, COUNTERS])
@pytest.mark.parametrize(
    "dialect", [{}, {"delimiter": ";", "point": ","}, {"delimiter": "\t"}, {"quoting": csv.QUOTE_ALL}]
)
def test_a_log_from_a_spreadsheet_has_the_clean_values_and_is_restored(tmp_path, log, dialect):
    clean = launches_in(saved(tmp_path, log))
    path = saved(tmp_path, through_a_spreadsheet(log, **dialect), "sheet.csv")
    assert (faults_in(profrepair.check(path)), launches_in(path)) == ({"saved-by-spreadsheet"}, clean)
    assert faults_in(profrepair.fix(path)) == set()
    assert path.read_bytes() == log.replace(b"\n", b"\r\n")


def test_a_clock_that_a_spreadsheet_rounded_is_named(tmp_path):
    path = saved(tmp_path, through_a_spreadsheet(NVVP).replace(b"13e224f5a6111680", b"1.32241E+15"))
    assert any("scientific notation" in finding.message for finding in profrepair.check(path).findings)


def test_the_forum_paste_has_the_values_of_its_original():
    pasted, original = (FIXTURES / f"pgi/constructed/kernel-time-{it}/cuda_profile_0.log" for it in ("pasted", "wrong"))
    assert launches_in(pasted) == launches_in(original)


def test_lines_that_end_in_a_carriage_return_alone_are_named(tmp_path):
    (problem,) = profrepair.check(saved(tmp_path, KEY_VALUE.replace(b"\n", b"\r"))).problems
    assert "carriage return" in problem.message


@pytest.mark.parametrize("name", LOGS)
def test_a_log_in_other_text_is_read_and_only_taken_out(tmp_path, name):
    clean = launches_in(saved(tmp_path, LOGS[name]))
    indented = each_line(lambda _, line: b"  " + line)(LOGS[name])
    post = b"My rows begin with method=[ and I see\nCUDA_DEVICE 3 twice\nin it:\n\n%b\nNote,1,2\nThanks" % indented
    path = saved(tmp_path, post, "post.md")
    assert (faults_in(profrepair.fix(path, unsafe=True)), launches_in(path), path.read_bytes()) == (set(), clean, post)
    profrepair.fix(path, output=tmp_path / "out")
    assert (tmp_path / "out" / "post.cuda-log.txt").read_bytes() == LOGS[name]


@pytest.mark.parametrize(
    "log",
    [
        b"method;gputime;cputime\nk;1.5;2\n",
        b"method,gputime,cputime\nj,1.000,2.0\nk,1.500,2.000\n",
        b"# CUDA_DEVICE 0 Tesla K40c\nk,1.500,2.000\n",
    ],
)
def test_what_is_taken_out_of_other_text_is_a_log_from_its_start(tmp_path, log):
    path = saved(tmp_path, b"The columns are method,gputime and more:\n" + log, "post.md")
    assert not profrepair.fix(path, output=tmp_path / "out").problems
    assert [row[:2] for row in launches_in(tmp_path / "out" / "post.cuda-log.txt")] == [("k", "1.5")]


def test_a_csv_log_in_other_text_goes_on_over_blocks(tmp_path):
    header, rows = header_and_rows(COUNTERS)
    path = saved(tmp_path, b"$ cat log\n" + header + b"".join(rows) * 30_000 + b"$ exit\n", "session.txt")
    assert len(load(path).threads[0].launches) == len(rows) * 30_000


@pytest.mark.parametrize(
    "text",
    [
        b"A log begins with `# CUDA_PROFILE_LOG_VERSION 2.0`, then method,gputime,cputime.\n",
        b"Notes\n# CUDA_PROFILE_LOG_VERSION 2.0\nis its first line.\n",
        b"A row such as method=[ k ] gputime=[ 1.000 ] cputime=[ 2.000 ] is one launch.\n",
        b"method=[ NAME ] gputime=[ T ] cputime=[ T ]\n",
        b'print("method=[ k ] gputime=[ 1.000 ] cputime=[ 2.000 ]")\n',
        b"method,gputime,cputime\nnaive,1.25,30.5\ntiled,0.5,31\n",
        b"NV_Warning: a line of a job's output\nstep 1\n",
        b"CUDA_DEVICE 0\nTHREADS 4\n",
    ],
)
def test_text_that_only_mentions_a_log_is_none(tmp_path, text):
    saved(tmp_path, text, "notes.txt")
    report = profrepair.check(tmp_path)
    assert (report.profiles, report.findings) == ((), ())


@pytest.mark.parametrize("name", LOGS)
def test_no_splice_of_two_rows_passes_for_a_new_measurement(tmp_path, name):
    """One row breaks off anywhere, and the next begins. At most the second is read, under whatever name."""
    header, rows = header_and_rows(LOGS[name])
    clean = [duration for _, duration, _, _ in launches_in(saved(tmp_path, LOGS[name]))]
    for size in every(range(1, min(len(rows[1]), 90)), 5):
        path = saved(tmp_path, header + rows[0] + rows[1][:size] + rows[2])
        durations = [duration for _, duration, _, _ in launches_in(path)]
        if b"," in rows[1][:size] or b"=[" in rows[1]:
            assert (durations, profrepair.check(path).exit_status) == (clean[:1], 1), size
            assert faults_in(profrepair.fix(path, unsafe=True)) == {"data-lost"}, size
        assert set(durations) <= set(clean), size


def test_the_unsafe_repair_keeps_the_whole_rows_of_a_fused_line(tmp_path):
    header, rows = header_and_rows(KEY_VALUE)
    path = saved(tmp_path, header + rows[0][:-1] + rows[1][:40] + rows[2])
    assert not profrepair.fix(path).fixed
    profrepair.fix(path, unsafe=True)
    assert path.read_bytes().partition(b"\n")[2] == header + rows[0] + rows[2]


def test_output_beside_a_row_costs_no_row(tmp_path):
    header, rows = header_and_rows(KEY_VALUE)
    path = saved(tmp_path, header + b"[rank 0] solving... " + rows[0] + rows[1][:-1] + b"done\n" + b"".join(rows[2:]))
    assert faults_in(profrepair.fix(path)) == set()
    assert path.read_bytes().replace(b" \n", b"\n") == KEY_VALUE.replace(b" \n", b"\n")


@pytest.mark.parametrize("has_tags", [True, False])
def test_csv_rows_without_their_column_line_are_kept(tmp_path, has_tags):
    header, rows = header_and_rows(COUNTERS)
    path = saved(tmp_path, (header.partition(b"method")[0] if has_tags else b"") + b"".join(rows), "tail.txt")
    report = profrepair.fix(path, unsafe=True)
    assert (faults_in(report), report.fixed) == ({"missing-header"}, ())
    assert launches_in(path)[1][1::2] == (
        "1561.184",
        [("column4", 14), ("column5", 0.75), ("column6", 711168), ("cputime", 12.55)],
    )


@pytest.mark.parametrize("log", [KEY_VALUE, COUNTERS])
def test_names_that_were_demangled(tmp_path, log):
    name = "void step<pair<int, 2> >(float (*) [3], int)"
    path = saved(tmp_path, log.replace(b"_Z4stepPfi", name.encode()))
    assert (faults_in(profrepair.check(path)), launches_in(path)[1][:2]) == (set(), (name, "1561.184"))


def test_a_fault_in_every_row_is_counted_and_repaired(tmp_path):
    header, rows = header_and_rows(KEY_VALUE)
    path = saved(tmp_path, header + (rows[1] + rows[1][:30] + b"\n") * 2000)
    findings = [finding for finding in profrepair.check(path).findings if finding.rule == "unreadable-row"]
    assert (len(findings), sum(finding.count for finding in findings)) == (10, 2000)
    assert [fixed.count for fixed in profrepair.fix(path).fixed] == [2000]
    assert path.read_bytes().partition(b"\n")[2] == header + rows[1] * 2000


@pytest.mark.parametrize(
    "table",
    [
        b"gputime,method,cputime\n3.680,memcpyHtoD,17.972\n",
        b"method,gputime\nmemcpyHtoD,3.680\n",
        b"Method,GPU Time,CPU Time\nmemcpyHtoD,3.680,17.972\n",
        b"method,gputime,cputime\nk,1.000,2.000\nk,NA,2.000,3.000\nk,1.5e+03,2.000\n",
    ],
)
def test_no_safe_repair_drops_from_a_table_that_someone_edited(tmp_path, table):
    report = profrepair.fix(saved(tmp_path, COUNTERS.partition(b"method")[0] + table))
    assert (rules_of(report, "error"), report.fixed) == ({"unreadable-row"}, ())


def test_rows_in_other_text_need_not_fit_an_earlier_header(tmp_path):
    path = saved(tmp_path, b"First:\n%b\nThen:\n%b" % (KEY_VALUE, b"".join(header_and_rows(OPENCL)[1])), "post.md")
    assert (faults_in(profrepair.check(path)), len(launches_in(path))) == (set(), 7)


def test_dropped_columns_are_named(tmp_path):
    warnings = b"".join(b"NV_Warning: Signal %b can not be profiled in this run.\n" % it for it in (b"branch", b"l2_a"))
    (message,) = [each.message for each in profrepair.check(saved(tmp_path, warnings + NVVP)).findings]
    assert message == "branch and l2_a could not be profiled in this run"


def test_an_empty_log_beside_those_of_other_contexts_is_only_a_note(tmp_path):
    path = saved(tmp_path, header_and_rows(NVVP)[0])
    assert rules_of(profrepair.check(path), "warning") == {"empty-log"}
    saved(tmp_path, NVVP, "cuda_profile_1.log")
    assert rules_of(profrepair.check(tmp_path), "note") == {"empty-log"}


@pytest.mark.parametrize(
    ("gputime", "end", "is_doubtful"),
    [("1.000", 1002, False), ("1.000", 1100, True), ("9000001.000", 9_000_000_512, False), ("0.000", 0, True)],
)
def test_clocks_must_agree_with_gputime_within_single_precision(tmp_path, gputime, end, is_doubtful):
    row = f"gpustarttimestamp,gpuendtimestamp,method,gputime,cputime\n{2**60:x},{2**60 + end:x},k,{gputime},1.000\n"
    path = saved(tmp_path, NVVP.partition(b"gpustart")[0] + row.encode())
    assert faults_in(profrepair.check(path)) == ({"doubtful-value"} if is_doubtful else set())


@pytest.mark.parametrize("piece", [b"a", b"1", b"1,", b" ", b"a(", b"method=[ ", b"a=[ 1 ] ", b"[1]", b"\0a", b">"])
@pytest.mark.parametrize("log", [KEY_VALUE, COUNTERS], ids=["key-value", "csv"])
def test_a_very_long_line_is_no_trouble(tmp_path, log, piece):
    path = saved(tmp_path, log + piece * 10_000 + b",=[\n" + piece * 10_000 + b"\n")
    assert profrepair.fix(path, unsafe=True).fixed
    assert len(launches_in(path)) == 4


def with_numbers(log, spell, delimiter=","):
    rows = [line.split(",") for line in log.decode().splitlines()]
    width, text = max(map(len, rows)), io.StringIO()
    for row in rows:
        cells = [spell(cell) if re.fullmatch(r"\d+\.\d{3}", cell) else cell for cell in row]
        csv.writer(text, delimiter=delimiter).writerow(cells + [""] * (width - len(row)))
    return text.getvalue().encode()


TIMED = (
    b"# CUDA_PROFILE_LOG_VERSION 1.5\n# CUDA_DEVICE 0 Tesla C1060\n# CUDA_PROFILE_CSV 1\n"
    b"timestamp,method,gputime,cputime\n" + b"2400.500,memcpyHtoD,1003.680,1012.500\n4100.250,step,1561.184,1590.250\n"
)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (with_numbers(TIMED, lambda cell: cell.rstrip("0").replace(".", ",")), "decimal commas"),
        (with_numbers(TIMED, lambda cell: f"{float(cell):,.3f}"), "thousands separators"),
        (with_numbers(TIMED, lambda cell: f"{cell[0]}.{cell[1:]}", ";"), "as a thousands separator"),
        (re.sub(rb"(?m)^.*,.*$", rb'"\g<0>"', TIMED), "one cell"),
    ],
)
def test_rows_that_a_spreadsheet_garbled_are_named_and_no_safe_fix_drops_them(tmp_path, content, cause):
    path = saved(tmp_path, content)
    assert [each.line for each in profrepair.fix(path).findings if cause in each.message] == [5, 6]
    assert path.read_bytes() == content


def test_times_without_their_decimal_points_are_refused(tmp_path):
    path = saved(tmp_path, with_numbers(TIMED, lambda cell: cell.replace(".", ""), ";"))
    (problem,) = profrepair.check(path).problems
    assert "1,000 times too large" in problem.message


@pytest.mark.parametrize("repeats", [1, 500])
@pytest.mark.parametrize("time", [b"3552064.0", b"3552064", b"3552064.25"])
def test_a_time_typed_without_three_decimals_is_doubted_and_kept(tmp_path, time, repeats):
    head, _ = header_and_rows(KEY_VALUE)
    content = head + b"method=[ step ] gputime=[ %b ] cputime=[ 8.233 ] occupancy=[ 1.000 ] \n" % time * repeats
    path = saved(tmp_path, content)
    assert faults_in(profrepair.fix(path, unsafe=True)) == {"doubtful-value"}
    assert path.read_bytes() == content
    assert load(path).threads[0].launches.duration.tolist() == [float(time)] * repeats
    profrepair.fix(path, unsafe=True, viewer="nvvp", output=tmp_path / "out")
    (converted,) = (tmp_path / "out").glob("*.csv")
    assert load(converted).threads[0].launches.duration.tolist() == [float(time)] * repeats
