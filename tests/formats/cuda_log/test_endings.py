"""Logs that are cut, that end in NULs, or that another log follows after a cut."""

import pytest

import profrepair
from tests.formats.cuda_log.samples import COUNTERS, KEY_VALUE, LOGS, faults_in, header_and_rows, launches_in, saved
from tests.support import every, rules_of


def whole_rows_before(log, size):
    """How many rows have all their values within the first `size` bytes, and whether another has begun."""
    header, rows = header_and_rows(log)
    position, count = len(header), 0
    for row in rows:
        if size < position + len(row.rstrip()):
            return count, size > position
        position, count = position + len(row), count + 1
    return count, False


@pytest.mark.parametrize("name", LOGS)
def test_a_cut_at_any_byte(tmp_path, name):
    log = LOGS[name]
    everything = launches_in(saved(tmp_path, log))
    for size in every(range(len(log)), 11):
        path = saved(tmp_path, log[:size])
        count, is_in_a_row = whole_rows_before(log, size)
        found = faults_in(profrepair.check(path))
        assert found or (count and not is_in_a_row), size
        report = profrepair.fix(path, unsafe=True)
        assert not report.problems, size
        assert rules_of(report, "error") == ({"data-lost"} if found & {"cut-short", "empty-file"} else set()), size
        kept = launches_in(path)
        assert kept[:count] == everything[:count], size
        assert len(kept) == count or (len(kept) == count + 1 and "maybe-cut" in faults_in(report)), size


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("follows", ["nuls", "another log"])
def test_what_follows_a_cut_makes_no_row(tmp_path, name, follows):
    log = LOGS[name]
    everything = launches_in(saved(tmp_path, log))
    tail, tail_rows = (bytes(100), []) if follows == "nuls" else (log, everything)
    near_the_end = len(log) - len(log.splitlines()[-1]) - 20
    for size in every([*range(1, near_the_end, 7), *range(near_the_end, len(log))], 9):
        path = saved(tmp_path, log[:size] + tail)
        count, is_in_a_row = whole_rows_before(log, size)
        report = profrepair.fix(path, unsafe=True)
        assert not report.problems, size
        assert rules_of(report, "error") <= {"data-lost"}, size
        assert "data-lost" in rules_of(report) or not is_in_a_row, size
        # A row that only just reaches the cut cannot always be told from a partial one.
        counts = [count, count - 1] if log[size] in b" \n" else [count]
        assert launches_in(path) in [everything[:kept] + tail_rows for kept in counts], size


@pytest.mark.parametrize(
    ("log", "last", "rule"),
    [
        (KEY_VALUE, b"method=[ other ] gputime=[ 1.000 ] cputime=[ 2.000 ] occupancy=[ 0.500 ]", None),
        (KEY_VALUE, b"method=[ other ] gputime=[ 1.000 ] cputime=[ 2.000 ] ", "cut-short"),
        (KEY_VALUE, b"method=[ memcpyDtoD ] gputime=[ 1.000 ] cputime=[ 2.000 ]", None),
        (KEY_VALUE, b"user@node:~$ ", "stray-lines"),
        (COUNTERS, b"memcpyDtoH,1.000,2.000", None),
        (COUNTERS, b"memcpyDtoH,1.000,2.00", "cut-short"),
        (COUNTERS, b"_Z4stepPfi,1.000,2.000,14,0.750", "cut-short"),
        (COUNTERS, b"other,1.000,2.000,14,0.750", "maybe-cut"),
        (COUNTERS, b"_Z4stepPfi,1.000,2.000,14,0.750,12", "maybe-cut"),
    ],
)
def test_a_last_line_without_a_line_end(tmp_path, log, last, rule):
    assert faults_in(profrepair.check(saved(tmp_path, log + last))) == ({rule} if rule else set())


def test_no_repair_ends_a_line_that_may_be_cut(tmp_path):
    path = saved(tmp_path, COUNTERS + b"_Z4stepPfi,1.000,2.000,14,0.750,12")
    assert not profrepair.fix(path, unsafe=True).fixed


def test_a_row_after_a_hole_counts_only_if_its_start_is_there(tmp_path):
    header, rows = header_and_rows(COUNTERS)
    path = saved(tmp_path, header + rows[0] + rows[1] + bytes(50) + rows[2] + bytes(50) + rows[3][3:])
    assert faults_in(profrepair.fix(path)) == {"data-lost"}
    assert path.read_bytes().partition(b"\n")[2] == header + b"".join(rows[:3])


def test_a_nul_tail_of_many_blocks_is_removed(tmp_path):
    path = saved(tmp_path, KEY_VALUE + bytes(40 << 20))
    assert faults_in(profrepair.fix(path)) == {"data-lost"}
    assert path.read_bytes().partition(b"\n")[2] == KEY_VALUE
