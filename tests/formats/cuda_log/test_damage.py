"""Program output, cuts and line breaks: a safe `fix` restores the log, or leaves a mark."""

import textwrap

import pytest

import profrepair
from tests.formats.cuda_log.samples import (
    COUNTERS,
    KEY_VALUE,
    LOGS,
    NVVP,
    faults_in,
    header_and_rows,
    launches_in,
    saved,
)

SLURM = b"slurmstepd: error: *** JOB 12 ON n1 CANCELLED DUE TO TIME LIMIT ***\n"
OUTPUT = b"step 4 done\n"
TIMED = (
    b"# CUDA_PROFILE_LOG_VERSION 1.5\n# CUDA_DEVICE 0 Tesla C1060\n# CUDA_PROFILE_CSV 1\n"
    b"timestamp,method,gputime,cputime,occupancy\n"
    b"2100.250,memcpyHtoD,11.072,37.500\n2400.125,memcpyHtoD,10.432,48.250\n2900.500,relax,80.000,9.000,0.500\n"
)
PLAIN_NAMES = COUNTERS.replace(b"_Z4stepPfi", b"relax_grid")


def fixed(tmp_path, content, **options):
    """The rules that are left, and the file without its marks."""
    path = saved(tmp_path, content)
    left = faults_in(profrepair.fix(path, **options)) - {"job-killed"}
    return left, b"".join(line for line in path.read_bytes().splitlines(True) if b"profrepair:" not in line)


@pytest.mark.parametrize("follows", [b"\n", SLURM])
@pytest.mark.parametrize(
    ("log", "piece"),
    [
        (NVVP, b"13e224f5a64"),
        (NVVP, b"13e224f5a6520720,_Z4stepPfi,15.184,12.5"),
        (COUNTERS, b"_Z4ste"),
        (PLAIN_NAMES, b"relax_g"),
        (TIMED, b"3100.2"),
        (KEY_VALUE, b"meth"),
        (KEY_VALUE, b"method=[ _Z4stepPfi ] gputime=[ 1.000 ] cputime=[ 2."),
    ],
)
def test_a_cut_is_marked_whatever_follows_it(tmp_path, log, piece, follows):
    assert fixed(tmp_path, log + piece + follows) == ({"data-lost"}, log)


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize(
    ("last", "left"), [(SLURM, {"estimated-values"}), (b"\n", {"estimated-values"}), (b"user@n1:~$ ", set())]
)
def test_only_a_prompt_after_the_last_row_leaves_no_warning(tmp_path, name, last, left):
    assert fixed(tmp_path, LOGS[name] + last) == (left, LOGS[name])


@pytest.mark.parametrize("copies", [1, 300])
@pytest.mark.parametrize(
    ("log", "row", "at"),
    [(TIMED, 1, 1), (COUNTERS, 1, 4), (PLAIN_NAMES, 1, 5), (NVVP, 1, 6), (KEY_VALUE, 1, 71), (KEY_VALUE, 1, 63)],
)
def test_a_row_with_output_inside_is_dropped_and_marked(tmp_path, log, row, at, copies):
    header, rows = header_and_rows(log)
    before, after = header + rows[0] * copies, b"".join(rows[row + 1 :])
    left, result = fixed(tmp_path, before + rows[row][:at] + OUTPUT + rows[row][at:] + after)
    assert (left - {"doubtful-value"}, result) == ({"data-lost"}, before + after)


@pytest.mark.parametrize("log", [*LOGS.values(), TIMED, PLAIN_NAMES])
def test_plain_words_between_whole_rows_leave_no_mark(tmp_path, log):
    header, rows = header_and_rows(log)
    assert fixed(tmp_path, header + b"".join(b"Writing restart file\n" + row for row in rows)) == (set(), log)


def test_output_above_a_name_that_no_other_row_has_leaves_a_warning(tmp_path):
    row = b"grid,1.000,2.000,14,0.750,3\n"
    assert fixed(tmp_path, COUNTERS + OUTPUT + row) == ({"estimated-values"}, COUNTERS + row)


def test_a_hole_over_the_column_names_costs_only_the_row_that_it_broke(tmp_path):
    start, end = TIMED.index(b"pancy"), TIMED.index(b"cpyHtoD")
    path = saved(tmp_path, TIMED[:start] + bytes(end - start) + TIMED[end:])
    assert faults_in(profrepair.fix(path)) == {"data-lost", "missing-header"}
    assert [row[:2] for row in launches_in(path)] == [("memcpyHtoD", "10.432"), ("relax", "80.0")]


def test_a_hole_at_the_start_is_a_loss(tmp_path):
    header, rows = header_and_rows(KEY_VALUE)
    size = len(header) + 30
    assert fixed(tmp_path, bytes(size) + KEY_VALUE[size:]) == ({"data-lost", "missing-header"}, b"".join(rows[1:]))


@pytest.mark.parametrize("log", [KEY_VALUE, COUNTERS, NVVP])
def test_a_line_break_in_a_known_name_is_joined(tmp_path, log):
    assert fixed(tmp_path, log.replace(b"_Z4step", b"_Z4st\nep", 1)) == (set(), log)


@pytest.mark.parametrize("at_blanks", [False, True])
def test_a_wrapped_log_is_restored(tmp_path, at_blanks):
    log = LOGS["opencl.log"]
    lines = log.decode().splitlines()
    pieces = (
        textwrap.wrap(it, 72) if at_blanks else [it[at : at + 72] for at in range(0, len(it), 72)] for it in lines
    )
    assert fixed(tmp_path, "".join(f"{piece}\n" for line in pieces for piece in line).encode()) == (set(), log)


def test_digits_that_a_program_printed_never_safely_become_part_of_a_time(tmp_path):
    damaged = KEY_VALUE.replace(b"1561", b"1542\n61")
    assert fixed(tmp_path, damaged) == ({"split-log-line"}, damaged)
    assert fixed(tmp_path, damaged, unsafe=True)[0] == {"estimated-values"}


def test_a_number_before_one_row_is_not_safely_taken_for_a_line_number(tmp_path):
    damaged = TIMED.replace(b"2400", b"217 400")
    assert fixed(tmp_path, damaged) == ({"pasted-log"}, damaged)


@pytest.mark.parametrize(
    "log",
    [
        COUNTERS.replace(b",0.750,98", b",0.750"),
        NVVP + header_and_rows(NVVP)[1][-1],
        TIMED + header_and_rows(TIMED)[1][0],
    ],
)
def test_a_row_that_lacks_values_or_repeats_another_is_doubted(tmp_path, log):
    assert fixed(tmp_path, log) == ({"doubtful-value"}, log)


@pytest.mark.parametrize("between", [b"\n", b"me,occupancy\n"])
@pytest.mark.parametrize("count", [1, 4])
def test_what_is_left_between_two_copies_of_rows_leaves_a_warning(tmp_path, between, count):
    rows = b"".join(header_and_rows(KEY_VALUE)[1][-count:])
    assert fixed(tmp_path, KEY_VALUE + between + rows) == ({"estimated-values"}, KEY_VALUE + rows)


def test_a_long_run_of_pieces_after_many_rows_is_read_to_its_end(tmp_path):
    header, rows = header_and_rows(COUNTERS)
    path = saved(tmp_path, header + rows[1] * 200 + b"1,2,x\n" * 200 + rows[1])
    assert len(launches_in(path)) == 201


@pytest.mark.parametrize(
    "log",
    [
        NVVP.replace(b"fffff68311f26108", b"13e224f5a6200000"),
        NVVP + header_and_rows(NVVP)[0].replace(b"CUDA_", b"OPENCL_"),
    ],
)
def test_what_nvvp_would_refuse_or_drop_fails_for_nvvp_and_is_converted(tmp_path, log):
    path = saved(tmp_path, log)
    assert faults_in(profrepair.check(path, viewer="nvvp")) == {"nvvp-cannot-import"}
    assert faults_in(profrepair.fix(path, viewer="nvvp", output=tmp_path / "out")) == set()
    assert launches_in(tmp_path / "out") == launches_in(path)


@pytest.mark.parametrize("piece", [b"# CUDA_DEV", b"timestamp,method,gpu"])
def test_a_row_after_a_broken_header_is_not_taken_for_whole(tmp_path, piece):
    row = b"method=[ relax ] gputime=[ 13.056 ] cputime=[ 6.000 ]\n"
    left, content = fixed(tmp_path, b"# CUDA_PROFILE_LOG_VERSION 2.0\n" + piece + row)
    assert left - {"missing-header"}
    assert row not in content.splitlines(keepends=True)


def test_a_message_that_a_repair_joins_into_a_warning_is_not_reported_as_a_job_log(tmp_path):
    warning = b"# NV_Warning: The legacy Command Line Profiler is deprecated and will be no longer available "
    path = saved(tmp_path, warning + SLURM + b"as of the next major release\n" + COUNTERS)
    assert faults_in(profrepair.fix(path)) == faults_in(profrepair.check(path))
