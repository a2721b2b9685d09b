"""A line of a table is read or reported, and a table that is not read gives a warning. All inputs are constructed."""

import re

import pytest

import profrepair
from tests.support import FIXTURES, load, measured_values, rules_of, run_cli

SAMPLES = {path.name: path.read_text() for path in sorted((FIXTURES / "nvprof/constructed").iterdir())}
SUMMARY, METRICS = SAMPLES["summary.txt"], SAMPLES["metrics.txt"]
HEAD = SUMMARY[: SUMMARY.index("            Type")]
IPC = f"{4:>11}{'ipc':>42}{'Executed IPC':>42}    1.200000    1.400000    1.300000\n"
OLD_CSV = """Time(%),Time,Calls,Avg,Min,Max,Name
50.00%,500.00ms,50,10.000ms,9.0000ms,11.000ms,[CUDA memcpy HtoD]
40.00%,400.00ms,100,4.0000ms,3.0000ms,5.0000ms,{}
10.00%,100.00ms,10,10.000ms,9.0000ms,11.000ms,[CUDA memcpy DtoH]
"""


@pytest.fixture
def log(tmp_path):
    return tmp_path / "job.out"


@pytest.fixture
def read(log):
    def read(text):
        log.write_text(text)
        return load(log, format="nvprof")

    return read


def counters(profile):
    return {row.name.partition(" : ")[0]: (row.calls, row.mean) for row in profile.rows()}


def places(pattern):
    return [
        pytest.param(name, index, id=f"{name}:{index + 1}")
        for name, text in SAMPLES.items()
        for index, line in enumerate(text.splitlines())
        if re.search(pattern, line)
    ]


def with_line_changed(name, index, change):
    lines = SAMPLES[name].splitlines()
    lines[index] = change(lines[index])
    return "\n".join(lines) + "\n"


def test_a_metric_with_a_short_name(read):
    profile = read(METRICS + IPC)
    assert (counters(profile)["ipc"], profile.findings) == ((4, 1.3), [])


@pytest.mark.parametrize(
    "output", ["10 its 0.5 0.7 0.6", "10 steps 0.5 0.7 0.6", "1,2,3,4,5,6,7,8", "min 1.2ms avg 1.5ms max 2.0ms"]
)
@pytest.mark.parametrize("name", SAMPLES)
def test_the_programs_output_after_a_table_is_no_row(read, name, output):
    table = SAMPLES[name].partition("\n\n==4021== Unified")[0].rstrip() + "\n"
    profile = read(f"{table}{output}\n")
    assert measured_values(profile) == measured_values(read(table))
    assert [(each.rule, each.severity) for each in profile.findings] in ([], [("line-not-read", "note")])
    assert not read(f"{table}\n{output}\n").findings


@pytest.mark.parametrize("kernel", ["step(float*, float*, int)", "void step<int, 2>(float*)"])
def test_a_name_with_commas_and_no_quotes(read, kernel):
    profile = read(OLD_CSV.format(kernel))
    assert not profile.findings
    assert {row.name: row.exclusive for row in profile.rows() if row.kind == "kernel"} == {kernel: 400_000}
    assert sum(row.exclusive for row in profile.rows()) == 1_000_000


def test_extra_cells_that_are_no_part_of_the_name(read):
    assert [(each.rule, each.line) for each in read(OLD_CSV.format("step,7")).findings] == [("unreadable-row", 3)]


def test_an_event_and_a_metric_of_one_name_stay_apart(read):
    profile = read(METRICS.replace("warps_launched", "inst_executed").replace("gld_efficiency", "inst_executed"))
    assert counters(profile)["inst_executed"] == (4, 8200)
    assert counters(profile)["inst_executed (metric)"] == (4, 49.75)


@pytest.mark.parametrize(
    "table",
    [
        '"Device","Context","Stream","Kernel","Executed IPC","Achieved Occupancy","Executed IPC"\n,,,,,,\n'
        '"Tesla T4 (0)","1","7","step(float*, int)",1.250000,0.500000,1.750000\n',
        "      Device  Context  Stream  Kernel  Executed IPC  Achieved Occupancy  Executed IPC\n"
        "Tesla T4 (0)        1       7    step      1.250000            0.500000      1.750000\n",
    ],
)
def test_two_columns_of_one_name(read, table):
    profile = read(HEAD + table)
    assert not profile.findings
    assert counters(profile) == {
        "Executed IPC": (1, 1.25),
        "Achieved Occupancy": (1, 0.5),
        "Executed IPC (2)": (1, 1.75),
    }


@pytest.mark.parametrize("log_text", [SUMMARY, SUMMARY.partition("\n==4021== NVTX")[0]], ids=["inside", "last"])
def test_page_faults_without_a_table(read, log_text):
    profile = read(re.sub(r'Device "Tesla.*\n.*\n.*\n.*\n', "", log_text))
    assert (profile.findings, profile.threads[0].metadata["Total CPU Page faults"]) == ([], "12")


@pytest.mark.parametrize(
    "warning",
    [
        'One or more events or metrics can\'t be profiled. Rerun with "--print-gpu-trace" for detail.',
        "One or more events or metrics overflowed.",
    ],
)
def test_a_metric_that_was_not_profiled(read, warning):
    assert rules_of(read(f"{METRICS}==4021== Warning: {warning}\n"), "warning") == {"incomplete-table"}


def test_rows_under_a_damaged_kernel_line_are_not_added_to_the_kernel_before(read):
    profile = read(METRICS + IPC + "    kernel fill(int)\n" + IPC.replace("1.3", "1.25"))
    assert (counters(profile)["ipc"], rules_of(profile, "error")) == ((4, 1.3), {"unreadable-row"})


ROW_DAMAGE = {
    "output before it": lambda line: "step 3 " + line,
    "letter in its first number": lambda line: re.sub(r"\d", r"x\g<0>", line, count=1),
    "letter in its last number": lambda line: re.sub(r"(.*[ ,]\d+\.)", r"\1x", line),
    "first half gone": lambda line: line[len(line) // 2 :],
}


@pytest.mark.parametrize("damage", ROW_DAMAGE)
@pytest.mark.parametrize(("name", "index"), places(r"\d\.\d.*\d\.\d|8200|Low|fault groups"))
def test_a_damaged_row_is_read_or_reported(read, name, index, damage):
    profile = read(with_line_changed(name, index, ROW_DAMAGE[damage]))
    if measured_values(profile) != measured_values(read(SAMPLES[name])):
        is_still_a_row = damage != "first half gone"
        assert rules_of(profile, "error", "warning") if is_still_a_row else profile.findings


HEADER_DAMAGE = {
    "lower case": str.lower,
    "upper case": str.upper,
    "extra blanks": lambda line: re.sub(r"(?<=\w)(?=\(| \w)|(?<=,)", " ", line),
    "a column renamed": lambda line: re.sub("Min|Duration", "Least", line),
}


@pytest.mark.parametrize("damage", HEADER_DAMAGE)
@pytest.mark.parametrize(("name", "index"), places("Min|Duration"))
def test_a_header_that_is_not_understood_makes_load_warn(log, name, index, damage):
    log.write_text(with_line_changed(name, index, HEADER_DAMAGE[damage]))
    with pytest.warns(profrepair.DamagedProfileWarning):
        profrepair.load(log)
    assert rules_of(profrepair.check(log), "warning", "error")


@pytest.mark.parametrize("command", [["show"], ["convert", "--to", "csv"]])
def test_commands_warn_of_a_table_that_was_not_read(log, command):
    log.write_text(METRICS.replace("Metric Name", "metric name"))
    done = run_cli(*command, log)
    assert "warning" in done.stdout + done.stderr
    assert "table-not-read" in done.stdout + done.stderr


def test_rows_after_much_other_output_are_reported(read):
    *start, last = SAMPLES["trace.txt"].partition("\n\n")[0].splitlines(True)
    profile = read("".join([*start, "step done\n" * 250, last, "\n"]))
    assert rules_of(profile, "warning") == {"table-not-read"}
