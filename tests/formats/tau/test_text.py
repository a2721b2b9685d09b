"""The dialects of the text layout, files as people save them, and the agreement of the bulk and careful paths."""

import re
from collections import Counter
from unittest import mock

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import profrepair
from profrepair.formats.tau import names
from profrepair.formats.tau.text import table
from profrepair.formats.tau.text.bulk import Shape, parse_sound
from profrepair.formats.tau.text.rows import parse_row
from profrepair.formats.textio import lines
from tests.support import FIXTURES, every, load, measured_values, rules_of

RECORDED = FIXTURES / "tau" / "recorded"
TEXT = (FIXTURES / "tau" / "constructed" / "profile.0.0.0").read_bytes()
CALLPATHS = (RECORDED / "callpath" / "profile.0.0.0").read_bytes()
METADATA = TEXT[TEXT.index(b" # <metadata>") : TEXT.index(b"</metadata>") + len(b"</metadata>")]


def written(folder, content, name="profile.0.0.0"):
    (folder / name).write_bytes(content)
    return folder / name


def values_of(folder, content):
    return measured_values(load(written(folder, content)))


def test_values_are_read_into_their_columns(tmp_path):
    profile = profrepair.load(written(tmp_path, TEXT, "profile.3.1.2"))
    (thread,) = profile.threads
    assert (thread.node, thread.context, thread.thread, thread.metadata["pid"]) == (3, 1, 2, "100")
    assert [(metric.name, metric.unit) for metric in profile.metrics] == [("TIME", "us")]
    assert thread.timers.calls.tolist() == [1, 10, 1]
    assert thread.timers.subcalls.tolist() == [11, 0, 0]
    assert thread.timers.exclusive[:, 0].tolist() == [100, 600.5, 299.5]
    assert thread.timers.inclusive[:, 0].tolist() == [1000, 600.5, 299.5]
    events = thread.events
    assert [each[0] for each in (events.samples, events.maximum, events.minimum, events.mean)] == [4, 2, 0.5, 1]


DIALECTS = {
    "apex": lambda text: text.replace(METADATA, b" #").replace(b'" \n', b'"\n').replace(b"1000", b"1e+03"),
    "converter": lambda text: text.replace(METADATA, b""),
    "paraprof-dump": lambda text: (
        text.replace(b" # <meta", b"<meta").replace(b"1000", b"1.0E3").replace(b'" 4 ', b'" 4.0 ')
    ),
    "monitoring": lambda text: text.replace(b" # <meta", b" % <meta"),
    "statistics": lambda text: text.replace(b"Incl Prof", b"Incl SumExclSqr Prof").replace(
        b" 0 GROUP", b" 7.5 0 GROUP"
    ),
    "no-group": lambda text: text.replace(b' GROUP="TAU_USER" ', b""),
    "empty-group": lambda text: text.replace(b"TAU_USER", b""),
    "bare-group": lambda text: text.replace(b"GROUP=", b""),
    "aggregates": lambda text: text.replace(b"0 aggregates\n", b'1 aggregates\n"collection" 1 2\n'),
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "trailing-blanks": lambda text: text.replace(b"\n", b" \t \n"),
    "no-trailing-blanks": lambda text: text.replace(b" \n", b"\n"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dialect_gives_the_same_values_and_no_alarm(dialect, tmp_path):
    assert values_of(tmp_path, DIALECTS[dialect](TEXT)) == values_of(tmp_path, TEXT)
    assert not rules_of(profrepair.check(written(tmp_path, DIALECTS[dialect](TEXT))), "error", "warning")


MISHAPS = {
    "byte-order-mark": lambda text: b"\xef\xbb\xbf" + text,
    "stray-lines": lambda text: b"\n$ cat profile.0.0.0\n" + text.replace(b"\n", b"\n\n"),
    "indented-line": lambda text: b"".join(b"  " + line for line in text.splitlines(keepends=True)),
    "nul-bytes": lambda text: text + bytes(5000),
    "decimal-comma": lambda text: re.sub(rb"(?<= \d)\.(?=\d{10})", b",", text),
}


@pytest.mark.parametrize("rule", MISHAPS)
@pytest.mark.parametrize("block_bytes", [7, 1000, 1 << 20])
def test_a_mishap_is_found_and_its_repair_gives_the_clean_file(rule, block_bytes, tmp_path, monkeypatch):
    clean = values_of(tmp_path, CALLPATHS)
    monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
    assert values_of(tmp_path, MISHAPS[rule](CALLPATHS)) == clean
    assert rules_of(profrepair.check(tmp_path)) == {rule}
    assert profrepair.fix(tmp_path).exit_status == 0
    assert (tmp_path / "profile.0.0.0").read_bytes() == CALLPATHS


def test_fewer_rows_than_declared_are_a_loss_even_if_they_add_up(tmp_path):
    count, rest = CALLPATHS.split(b" ", 1)
    path = written(tmp_path, b"%d %b" % (int(count) + 3, rest))
    assert rules_of(profrepair.fix(path)) == {"data-lost"}
    assert path.read_bytes().splitlines()[2:] == CALLPATHS.splitlines()[2:]


@pytest.mark.parametrize("row", range(2, 2 + int(CALLPATHS.split()[0])))
def test_any_deleted_row_is_a_loss(row, tmp_path):
    rows = CALLPATHS.splitlines(keepends=True)
    del rows[row]
    assert "data-lost" in rules_of(profrepair.fix(written(tmp_path, b"".join(rows))))


def test_a_repaired_file_has_the_runtimes_own_shape(tmp_path):
    path = written(tmp_path, TEXT[: TEXT.index(b"numevents")])
    profrepair.fix(path)
    assert path.read_bytes().endswith(b"0 aggregates\n0 userevents\n# eventname numevents max min mean sumsqr\n")


def test_a_mark_in_a_file_without_metadata_comes_after_the_metrics_name(tmp_path):
    path = written(tmp_path, TEXT.replace(METADATA, b"")[:-70])
    profrepair.fix(path)
    assert next(iter(load(path).threads[0].metadata.items())) == ("Metric Name", "TIME")
    assert rules_of(profrepair.check(path)) == {"data-lost"}


def test_names_that_differ_in_blanks_are_added_and_events_combined(tmp_path):
    content = TEXT.replace(b'"write"', b'"solve  "').replace(b"bytes sent", b"residual")
    thread = load(written(tmp_path, content)).threads[0]
    assert thread.timers.exclusive[:, 0].tolist() == [100, 900]
    assert (thread.events.samples[0], thread.events.maximum[0], thread.events.mean[0]) == (6, 8, 20 / 6)


def test_a_note_that_quotes_a_profile_is_not_one(tmp_path):
    written(tmp_path, b"# Results\n\nTAU wrote this:\n\n" + TEXT[:-20], "notes.md")
    written(tmp_path, TEXT)
    assert profrepair.check(tmp_path).findings == ()


NAMES = st.lists(
    st.sampled_from(
        [
            "a",
            " ",
            "=>",
            "=",
            ">",
            "[",
            "{",
            "[SAMPLE]",
            "[UNWIND",
            "cuda",
            "cu",
            "[CONTEXT]",
            "_P",
            "TAU_PARAM",
            "GROUP=",
            "é",
            '"',
            "1",
        ]
    ),
    max_size=5,
).map("".join)
NUMBERS = st.one_of(
    st.integers(0, 2**70).map(str),
    st.floats(allow_nan=False, allow_infinity=False).map("{:.16G}".format),
    st.sampled_from(["NAN", "1,5", "007", "1.", "1E+999", "true", "", "[1]", "1 2", "-0", "\t1"]),
)
ROWS = st.builds(
    '"{}" {} {} {} {} 0{}{}'.format,
    NAMES,
    *[NUMBERS | st.just("1")] * 4,
    st.sampled_from([' GROUP="TAU_USER"', ' GROUP="TAU_PARAM | A"', ' GROUP="TAU_GPU_KERNEL"', "", ' GROUP=""']),
    st.sampled_from([" \n", "\n", " \r\n", "  \n", " x\n"]),
)


@given(st.lists(ROWS, min_size=1, max_size=6), st.booleans(), st.booleans())
def test_what_the_bulk_path_accepts_the_careful_path_reads_alike(texts, has_groups, ends_in_zero):
    rows = parse_sound("".join(texts).encode() + b"0 aggregates\n", 0, 0, 1, Shape(5, has_groups, ends_in_zero))
    for index in range(len(rows.ends) if rows else 0):
        text = texts[index].encode()
        careful = parse_row(text, 5)
        assert not careful.respellings
        assert rows.raw_name(index) == text[careful.name_start : careful.name_end]
        assert rows.values[index].tolist() + [0] * ends_in_zero == careful.numbers
        assert rows.traits()[index] == names.traits_of(rows.name(index))


@given(st.lists(st.floats(0, 1e300), min_size=4, max_size=400))
def test_the_bulk_path_takes_all_that_the_runtime_writes(values):
    written = np.array(values[: len(values) // 4 * 4]).reshape(-1, 4)
    text = "".join('"timer" {:.16G} {:.16G} {:.16G} {:.16G} 0 GROUP="A" \n'.format(*row) for row in written)
    rows = parse_sound(text.encode(), 0, 0, 1, Shape(5, has_groups=True))
    assert rows.values[:, :4].tolist() == [[float(f"{value:.16G}") for value in row] for row in written]


SPOILERS = [
    lambda row: row,
    lambda row: row.replace(".5", ",5"),
    lambda row: row.replace("2.5", "NAN"),
    lambda row: row.replace("2.5", "-inf").replace("1.5", "NaN"),
    lambda row: row.replace("timer", "tim\ner\n"),
    lambda row: row + "\nstep done\n",
]
RARE_SPOILERS = [
    lambda row: row.replace("2.5", "1E-NAN"),
    lambda row: row.replace("2.5", "2NAN"),
    lambda row: row.replace("2.5", "1,2,5"),
    lambda row: row.replace(" 2.5", ""),
    lambda row: row.replace(" 2.5", "\n2.5"),
    lambda row: row.replace("timer", 'say "hi"'),
    lambda row: row.replace("timer", "tim\rer"),
    lambda row: row.replace("timer", "tim\n0 aggregates\ner"),
    lambda row: row.replace("\n", ""),
    lambda row: "  " + row,
    lambda row: row + 'x "y" z\n',
    lambda row: row + "3 userevents\n",
    lambda row: row + "</value></attribute></metadata>\n",
    lambda row: row[:9] + "\0\0" + row[9:],
]


@settings(max_examples=settings().max_examples // 4)
@example([SPOILERS[0]], {})
@example([SPOILERS[0], SPOILERS[-1]], {})
@example([SPOILERS[-1]], {300: RARE_SPOILERS[-2]})
@given(
    st.lists(st.sampled_from(SPOILERS), min_size=1, max_size=3),
    st.dictionaries(st.integers(0, 399), st.sampled_from(RARE_SPOILERS), max_size=2),
)
def test_a_file_with_faults_in_every_row_reads_alike_in_bulk_and_with_care(tmp_path_factory, spoilers, rare):
    rows = [f'"timer {number}" {number} 0 1.5 2.5 0 GROUP="A" \n' for number in range(400)]
    rows = [rare.get(number, spoilers[number % len(spoilers)])(row) for number, row in enumerate(rows)]
    first, second = TEXT.decode().splitlines(keepends=True)[:2]
    content = "".join([first.replace("3", "400"), second, *rows, "0 aggregates\n"])
    path = written(tmp_path_factory.mktemp("run"), content.encode())

    def outcome():
        counts = Counter()
        for finding in profrepair.check(path).findings:
            counts[finding.rule] += finding.count
        values = measured_values(load(path))
        report = profrepair.fix(path)
        repaired = path.read_bytes()
        path.write_text(content)
        return counts, values, report.problems, {(each.rule, each.count) for each in report.fixed}, repaired

    in_bulk = outcome()
    with mock.patch.object(table, "_LEAST_ROWS_FOR_BULK", 10**9):
        assert outcome() == in_bulk


def test_junk_above_the_first_line_is_not_glued_to_it_when_the_nuls_between_them_go(tmp_path):
    path = written(tmp_path, b"caf\xe9\0\0" + TEXT)
    assert profrepair.fix(path).exit_status == 0
    assert path.read_bytes() == TEXT


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_carriage_return_in_a_name_is_found_on_the_bulk_path_too(line_end, tmp_path):
    assert int(CALLPATHS.split()[0]) >= 24
    path = written(tmp_path, CALLPATHS.replace(b"\n", line_end).replace(b'"halo"', b'"ha\rlo"'))
    assert rules_of(profrepair.check(path)) == {"line-break-in-name"}
    profrepair.fix(path)
    assert b'"ha lo"' in path.read_bytes()


@pytest.mark.parametrize("line_end", [b"\r", b"\r\r\n"])
def test_odd_line_ends_are_named_as_the_cause(line_end, tmp_path):
    (finding,) = profrepair.check(written(tmp_path, TEXT.replace(b"\n", line_end))).findings
    assert (finding.severity, "end in CR" in finding.message) == ("error", True)


def test_aggregates_that_are_declared_and_absent_are_counted_anew(tmp_path):
    path = written(tmp_path, TEXT.replace(b"0 aggregates", b"2 aggregates"))
    assert rules_of(profrepair.check(path)) == {"wrong-count"}
    assert rules_of(profrepair.fix(path)) == {"data-lost"}
    assert path.read_bytes().splitlines()[2:] == TEXT.splitlines()[2:]


def test_aggregate_rows_are_a_limit_of_pprof(tmp_path):
    path = written(tmp_path, TEXT.replace(b"0 aggregates\n", b'1 aggregates\n"sum" 1 2 3\n'))
    assert profrepair.check(path).exit_status == 0
    assert rules_of(profrepair.check(path, viewer="pprof"), "error") == {"not-for-pprof"}


@pytest.mark.parametrize(
    ("row", "is_doubtful"),
    [
        (b'"Heap Memory Used (KB)" 2 4 -2 1 20', True),
        (b'"Message size for all-reduce : main" 2 4 -2 1 20', True),
        (b'"Heap Memory Used (KB) (diff)" 2 4 -2 1 20', False),
        (b'"temperature" 2 4 -2 1 20', False),
        (b'"temperature" 2 4 2 3 -20', True),
    ],
)
def test_only_a_size_or_a_sum_of_squares_cannot_be_negative(row, is_doubtful, tmp_path):
    events = b"0 aggregates\n1 userevents\n# eventname numevents max min mean sumsqr\n%b\n" % row
    path = written(tmp_path, TEXT.partition(b"0 aggregates")[0] + events)
    assert rules_of(profrepair.check(path)) == ({"doubtful-value"} if is_doubtful else set())


@pytest.mark.parametrize("size", [1, 2, 30])
def test_a_hole_anywhere_after_the_heading_is_repaired_and_invents_nothing(size, tmp_path):
    clean = set(values_of(tmp_path, TEXT)[0])
    for start in every(range(TEXT.index(b'".TAU'), len(TEXT) - size), 5):
        path = written(tmp_path, TEXT[:start] + bytes(size) + TEXT[start + size :])
        output = tmp_path / f"from-{start}"
        report = profrepair.fix(path, unsafe=True, output=output)
        assert (report.problems, rules_of(report, "error") - {"data-lost"}) == ((), set()), start
        kept = set(measured_values(load(output))[0])
        assert kept <= clean or "maybe-cut" in rules_of(report), start
        assert kept == clean or rules_of(report) & {"data-lost", "maybe-cut"}, start
