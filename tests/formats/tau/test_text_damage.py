"""Damage other than a cut. Each repair is held against the recorded file, through the ground truth's row reader."""

import re
import textwrap
from collections import Counter

import pytest

import profrepair
from tests.ground_truth.readers.tau_text import rows
from tests.support import FIXTURES, every, load, measured_values, rules_of

RUN = FIXTURES / "tau" / "recorded" / "callpath"
WHOLE, OTHER_RANK = ((RUN / f"profile.{rank}.0.0").read_bytes() for rank in (0, 1))
LINES = WHOLE.splitlines(keepends=True)
SMALL = (FIXTURES / "tau" / "constructed" / "profile.0.0.0").read_bytes()


def rows_of(content):
    return Counter(row._replace(name=b"".join(row.name.split())) for row in rows(content))


@pytest.fixture
def fixed(tmp_path):
    """Repairs some bytes, and gives the rules that are left and the new bytes."""

    def fix(content, **options):
        path = tmp_path / "profile.0.0.0"
        path.write_bytes(content)
        report = profrepair.fix(path, **options)
        assert not report.problems
        return rules_of(report, "error", "warning"), path.read_bytes()

    return fix


@pytest.mark.parametrize("width", [40, 56, 72, 80])
def test_a_file_from_a_mail_gets_its_rows_back(width, fixed):
    wrap = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False).fill
    lines = WHOLE.decode().splitlines()
    left, content = fixed("".join((wrap(line) if line[0] == '"' else line) + "\n" for line in lines).encode())
    assert (left, rows_of(content)) == (set(), rows_of(WHOLE))


@pytest.mark.parametrize("width", [55, 64, 72, 80, 100])
def test_a_file_wrapped_at_a_column_gets_its_lines_back(width, fixed):
    left, content = fixed(re.sub(rb"(.{%d})(?=.)" % width, rb"\1\n", WHOLE))
    assert (left, content.replace(b" \n", b"\n")) == (set(), WHOLE.replace(b" \n", b"\n"))


@pytest.mark.parametrize("output", [b"\n", b"42\n", b"\ndone\n", b'wrote "a.h5", 3 of 4\n'])
def test_output_inside_a_row_changes_no_value_unmarked(output, fixed):
    clean = Counter((row.kind, row.values) for row in rows(SMALL))
    for at in every(range(SMALL.index(b'"write"'), len(SMALL) - 1, 1 if output[:1].isdigit() else 3), 2):
        if output[:1].isdigit() and SMALL[at - 3 : at + 1] == b"5.5\n":
            continue  # This gives a well-formed row with more decimals, and then a blank line.
        left, content = fixed(SMALL[:at] + output + SMALL[at:])
        kept = Counter((row.kind, row.values) for row in rows(content))
        assert kept == clean or left, at
        assert kept <= clean or left - {"data-lost"}, at


@pytest.mark.parametrize("digits", [1, 2, 13, 14, 15, 16])
def test_a_line_break_in_the_last_number_drops_that_row(digits, fixed):
    at = len(WHOLE) - 1 - digits
    left, content = fixed(WHOLE[:at] + b"\n" + WHOLE[at:])
    assert (left, rows_of(content)) == ({"data-lost"}, rows_of(b"".join(LINES[:-1])))


@pytest.mark.parametrize("start", [WHOLE.index(b"TAU_CALLPATH_DEPTH"), WHOLE.index(b'"halo"') + 9])
@pytest.mark.parametrize("filler", [b"\0", b""])
def test_user_events_do_not_become_timers_when_the_lines_between_are_gone(start, filler, fixed):
    end = len(WHOLE) - len(LINES[-1]) - 10
    left, content = fixed(WHOLE[:start] + filler * (end - start) + WHOLE[end:])
    assert left == {"data-lost"}
    assert rows_of(content) <= rows_of(WHOLE)
    assert content.endswith(b"sumsqr\n" + LINES[-1])


@pytest.mark.parametrize("unsafe", [False, True])
@pytest.mark.parametrize("size", [len(b"".join(LINES[:8])), len(WHOLE) - 20, len(WHOLE)])
def test_two_writes_are_never_added(size, unsafe, fixed):
    left, content = fixed(WHOLE[:size] + OTHER_RANK, unsafe=unsafe)
    if unsafe:
        assert left == {"data-lost"}
        assert Counter() < rows_of(content) <= rows_of(WHOLE)
    else:
        assert (left, content) == ({"leftover-tail"}, WHOLE[:size] + OTHER_RANK)


def test_rows_of_another_rank_without_its_first_lines_are_not_counted_in(fixed):
    content = b"".join(LINES[:8] + OTHER_RANK.splitlines(keepends=True)[2:])
    left, after = fixed(content, unsafe=True)
    assert ("wrong-count" in left, after) == (True, content)


def test_a_whole_profile_after_a_write_with_no_row_is_kept_and_marked(fixed):
    left, content = fixed(WHOLE[: WHOLE.index(b"<name>pid")] + b"17" + OTHER_RANK)
    assert (left, rows_of(content)) == ({"data-lost"}, rows_of(OTHER_RANK))


REPEATS = {
    "block": WHOLE[:-300] + WHOLE[-812:],
    "row": b"".join(LINES[:6] + LINES[5:]),
    "rows-further-down": b"".join(LINES[:12] + LINES[4:7] + LINES[12:]),
    "two-places": b"".join(LINES[:6] + LINES[5:] + LINES[-1:]),
    "metadata": b"".join(LINES[:2] + LINES[1:]),
}


@pytest.mark.parametrize("repeat", REPEATS)
def test_a_repeat_is_not_loaded_and_goes_without_a_mark(repeat, fixed, tmp_path):
    path = tmp_path / "profile.0.0.0"
    path.write_bytes(REPEATS[repeat])
    assert rules_of(profrepair.check(path)) == {"repeated-records"}
    values = measured_values(load(path))
    assert fixed(REPEATS[repeat]) == (set(), WHOLE)
    assert measured_values(load(path)) == values


@pytest.mark.parametrize("shorter_by", [1, 2, 5, 13, 20, 60])
@pytest.mark.parametrize("whole", [WHOLE, WHOLE[: WHOLE.index(b"0 aggregates\n") + 13]], ids=["events", "no-events"])
def test_the_end_of_a_longer_write_never_goes_in_silence(whole, shorter_by, fixed):
    assert fixed(whole + whole[-shorter_by:])[0]


def test_a_repeat_hides_no_other_warning(fixed):
    content = SMALL.replace(b"4 2 0.5 1 5.5", b"4 2 0.5 1 0.5")
    assert fixed(content + content.splitlines(keepends=True)[-1]) == ({"doubtful-value"}, content)


def test_a_repeat_beside_other_damage_is_repaired_too(fixed):
    assert fixed(b"".join([*LINES[:6], *LINES[5:9], b"done\n", *LINES[9:]])) == (set(), WHOLE)


def test_a_higher_count_needs_unsafe_and_is_marked(fixed):
    content = b"2" + SMALL[1:]
    assert fixed(content) == ({"wrong-count"}, content)
    assert fixed(content, unsafe=True)[0] == {"estimated-values"}


def test_plain_output_between_rows_needs_no_mark(fixed):
    assert fixed(WHOLE.replace(b"\n", b'\nstep 7, dt = 0.25: wrote "a.h5"\n')) == (set(), WHOLE)


def test_metadata_of_many_short_values_is_shortened_for_pprof(fixed):
    many = b"".join(b"<attribute><name>VAR_%d</name><value>%b</value></attribute>" % (n, b"x" * 90) for n in range(600))
    left, content = fixed(SMALL.replace(b"<attribute><name>pid", many + b"<attribute><name>pid"), viewer="pprof")
    second = content.splitlines()[1]
    assert (left, rows_of(content)) == (set(), rows_of(SMALL))
    assert 60_000 < len(second) < 65_536
    assert second.endswith(b"<name>pid</name><value>100</value></attribute></metadata>")


SEAMS = {
    "in the metadata": WHOLE[:900] + WHOLE[WHOLE.index(b'" 1 ') :],
    "in the count of user events": WHOLE.replace(b" userevents", b" revents"),
    "in the heading of the user events": WHOLE.replace(b"numevents", b"numevevents"),
    "in the heading of the timers": WHOLE.replace(b"Name Calls Subrs", b"Name Calbrs"),
}


@pytest.mark.parametrize("case", SEAMS)
def test_garbled_structure_may_be_where_two_writes_meet(case, fixed):
    assert "data-lost" in fixed(SEAMS[case])[0]


def test_a_last_number_that_was_cut_before_a_line_of_output_is_dropped(fixed):
    digits = len(WHOLE.split()[-1])
    left, content = fixed(WHOLE[:-digits] + b"\nJob finished\n")
    assert (left, rows_of(content)) == ({"data-lost"}, rows_of(b"".join(LINES[:-1])))
    assert fixed(WHOLE + b"Job finished\n") == (set(), WHOLE)


def test_indents_do_not_hide_repeated_rows(fixed):
    damaged = b"".join(b"  " + line for line in (SMALL + SMALL[-60:]).splitlines(keepends=True))
    left, content = fixed(damaged)
    assert ("wrong-count" in left, content) == (True, damaged)
