"""The text layout, on the real file where the corpus is there, and on constructed ones."""

import pytest

import profrepair
from tests.support import CORPUS, FIXTURES, load, measured_values, needs_corpus, rules_of

REAL = CORPUS / "pgprof" / "SimVergara+AutomatedMandelbulbExplorer" / "pgprof.out"
LINES = (FIXTURES / "pgi" / "constructed" / "text-lines" / "pgprof.out").read_bytes()
SIDE_FILE = (FIXTURES / "pgi" / "constructed" / "text-10.9" / "pgpacc.out").read_bytes()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "pgprof.out"


def total(profile):
    return sum(row.exclusive for row in profile.rows() if not row.repeats)


def changed(old, new, text=LINES):
    assert old in text
    return text.replace(old, new, 1)


@needs_corpus
def test_the_real_file():
    profile = profrepair.load(REAL)
    kinds = [symbol.kind for symbol in profile.symbols]
    assert (profile.layout, profile.findings, len(profile.threads)) == ("text", [], 1)
    assert (kinds.count("routine"), kinds.count("line")) == (24, 135)
    assert total(profile) == pytest.approx(25428880, abs=5)
    assert (profile.symbols[0].file, profile.symbols[0].line, profile.symbols[0].line_count) == ("3d.cc", 29, 23)
    assert (profile.metadata["host"], profile.metadata["executable"]) == ("tesla", "a.out")


@needs_corpus
@pytest.mark.parametrize(("lost", "rules"), [([b"0"], set()), ([], {"estimated-values"})])
def test_each_line_count_of_the_real_file_is_rebuilt(file, lost, rules):
    lines = REAL.read_bytes().split(b"\n")
    for index, words in enumerate(line.split() for line in lines):
        if words[:1] == [b"r"]:
            file.write_bytes(b"\n".join([*lines[:index], b" ".join(words[:2] + lost + words[3:]), *lines[index + 1 :]]))
            assert rules_of(profrepair.fix(file, unsafe=not lost)) == rules
            assert file.read_bytes() == REAL.read_bytes()


@needs_corpus
def test_console_output_under_the_name_is_no_pgprof_file():
    report = profrepair.check(CORPUS / "pgprof" / "junqjr+OpenACC")
    assert "pgprof" not in {profile.format for profile in report.profiles}


def test_accelerator_records(file):
    file.write_bytes(SIDE_FILE)
    profile = profrepair.load(file)
    assert profile.findings == []
    assert [(row.kind, row.name, row.calls, row.exclusive, row.repeats) for row in profile.rows()][:3] == [
        ("routine", "sub", 0, 0, False),
        ("region", "sub:18", 1000, 3624984, False),
        ("kernel", "sub_19_gpu", 1000, 3611564, True),
    ]
    assert {each.name: each.value for each in profile.threads[0].raw_fields if each.symbol == 2}["grid"] == "1-65535x2"
    assert (profile.symbols[3].name, profile.symbols[3].file) == ("<unknown>", "<unknown>")


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        (LINES.replace(b"\n", b"\r\n"), set()),
        (LINES.replace(b"\n", b"\r"), set()),
        (LINES.replace(b"\n", b"  \n"), set()),
        (LINES.replace(b" ", b"\t"), set()),
        (LINES.rstrip(), set()),
        (LINES + b"\n\n", set()),
        (changed(b"p 0\n", b"p 0\nx 1 2\n"), set()),
        (changed(b" 0 0\nl", b" 7 8 9\nl"), set()),
        (b"\xef\xbb\xbf" + LINES, {"byte-order-mark"}),
        (b"user@login1:~/run$ cat pgprof.out\n" + LINES + b"user@login1:~/run$ ", {"stray-lines"}),
        (LINES.replace(b"\n", b"\n\n"), {"stray-lines"}),
        (changed(b"f solve.c\n", b"f solve.c\nI am done\n<unknown>\nstep 5 of 9\n"), {"stray-lines"}),
        (LINES.replace(b" 0.", b" 0,"), {"decimal-comma"}),
        (LINES + b"\0" * 4096, {"nul-bytes"}),
        (LINES.removesuffix(b"z\n"), {"cut-short"}),
        (changed(b"r step 11", b"r step 2"), {"wrong-count"}),
        (changed(b"r step 11", b"r step 0"), {"missing-linecount"}),
        (changed(b"p 0\n", b"p 0\nt = 0.5\nIteration 120 residual 3.5e-07\n"), {"stray-lines"}),
        (changed(b"r step", b"r st\nep"), {"split-record"}),
        (changed(b"0.7 0.5 3", b"0.7 0.\n5 3"), {"split-record"}),
        (changed(b"0.7 0.5 3", b"0.7\n0.5 3"), {"split-record"}),
        (changed(b"solve.c", b"sol\nve.c"), {"split-record"}),
        (changed(b"r step", b"r step 11 10 100 0.8 0.6 0 0\nr step"), {"repeated-records"}),
        (changed(b"l 25", b"l 25 0 100 0.2 0.2 2 0\nl 25"), {"repeated-records"}),
        (LINES[:300] + LINES[200:], {"repeated-records"}),
        (LINES + LINES[-100:], {"repeated-records"}),
    ],
)
def test_a_file_that_lost_nothing_gives_the_clean_values(file, text, rules):
    file.write_bytes(LINES)
    clean = measured_values(load(file))
    file.write_bytes(text)
    profile = load(file)
    assert (rules_of(profile), measured_values(profile)) == (rules, clean)
    assert profrepair.fix(file).findings == ()
    assert file.read_bytes().strip() == (LINES if rules else text).strip()


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (changed(b"l 12 0 100 0.1 0.1", b"l 12 0 100 0.1 0.05"), "sums-disagree"),
        (changed(b"l 12 0 100 0.1 0.1 2 0\n", b""), "sums-disagree"),
        (changed(b"l 12 0 100 0.1 0.1", b"l 12 0 100 0.1 0.2"), "doubtful-value"),
        (changed(b"l 12 0 100 0.1 0.1 2", b"l 12 0 100 0.1 0.1 3"), "doubtful-value"),
        (changed(b"l 12 0 100", b"l 20 0 100"), "doubtful-value"),
        (changed(b"l 12 0 100 0.1 0.1", b"l 12 0 100 0.1 -0.1"), "impossible-value"),
        (changed(b"l 12 0 100 0.1 0.1", b"l 12 0 100 nan nan"), "impossible-value"),
        (changed(b"l 12 0 100", b"l 2 0 100"), "line-outside-routine"),
        (LINES + LINES, "joined-pgprof-runs"),
    ],
)
def test_doubtful_values_are_reported_and_kept(file, text, rule):
    file.write_bytes(text)
    assert rule in rules_of(profrepair.fix(file, unsafe=True))
    assert file.read_bytes() == text


@pytest.mark.parametrize("text", [changed(b"t 1 5", b"t 1 2"), changed(b"I 6", b"I 4")])
def test_no_safe_repair_raises_a_count(file, text):
    file.write_bytes(text)
    assert rules_of(profrepair.fix(file)) == {"wrong-count"}
    assert file.read_bytes() == text


def test_fewer_routines_than_declared_are_a_loss_even_where_the_times_add_up(file):
    file.write_bytes(changed(b"t 1 5", b"t 1 9"))
    assert rules_of(profrepair.fix(file)) == {"data-lost"}
    assert file.read_bytes() == LINES


def test_a_deleted_routine_is_a_loss(file):
    file.write_bytes(LINES[: LINES.index(b"r step")] + LINES[LINES.index(b"r norm") :])
    assert rules_of(profrepair.fix(file)) == {"data-lost"}
    assert b"\nt 1 4\n" in file.read_bytes()


@pytest.mark.parametrize("damage", [b"r step 11 1# 100", b"\0" * 16, b"xr step 11 10 100"])
def test_lines_that_lost_their_routine_go_to_no_other(file, damage):
    file.write_bytes(text := changed(b"r step 11 10 100", damage))
    assert not [row for row in load(file).rows() if row.file == "solve.c" and row.line in (12, 20)]
    profrepair.fix(file)
    assert file.read_bytes() == text
    assert rules_of(profrepair.fix(file, unsafe=True)) == {"data-lost"}


def test_each_process_is_a_node(file):
    body = LINES[LINES.index(b"f ") : -2]
    file.write_bytes(LINES[:-2] + b"p 1\n" + body + b"z\n")
    profile = profrepair.load(file)
    assert ([thread.node for thread in profile.threads], profile.findings) == ([0, 1], [])
    assert total(profile) == pytest.approx(2e6)


def test_a_name_with_blanks(file):
    file.write_bytes(changed(b"r step", b"r step(double, int) const").replace(b"solve.c", b"my code/solve.c"))
    assert ("step(double, int) const", "my code/solve.c") in {(row.name, row.file) for row in load(file).rows()}


def test_a_cut_after_a_line_that_announces_nothing(file):
    text = SIDE_FILE[: SIDE_FILE.index(b"l 19")]
    file.write_bytes(text + b"l 19 0 0 0 0 0\nl 20 0 0 0 0 0\nk 3.611564 1000 [1] [128] 0.003702 0")
    assert rules_of(profrepair.fix(file)) == {"data-lost"}
    assert file.read_bytes() == text


def test_a_damaged_header_is_kept(file):
    file.write_bytes(text := changed(b"a.out", b"\0\0\0"))
    report = profrepair.fix(file, unsafe=True)
    assert (rules_of(report), report.problems, file.read_bytes()) == ({"nul-bytes"}, (), text)


def test_fused_records_are_dropped_only_when_asked(file):
    file.write_bytes(text := changed(b"2 0\nl 20", b"2 0l 20"))
    profrepair.fix(file)
    assert file.read_bytes() == text
    assert rules_of(profrepair.fix(file, unsafe=True)) == {"data-lost"}


def test_a_file_that_lost_its_line_ends_is_refused(file):
    file.write_bytes(text := LINES.replace(b"\n", b" "))
    assert "line ends were lost" in profrepair.fix(file, unsafe=True).problems[0].message
    assert file.read_bytes() == text


def test_two_kernels_of_one_line_keep_their_own_times(tmp_path):
    kernels = "".join(f"l 19 0 0 0 0 0\nk {time} 10 [64] [128] 0.1 0.1 0.1\n" for time in ("1.000000", "0.002000"))
    (tmp_path / "pgpacc.out").write_text(
        f"h node7 4678\nK 1 DTA[][][Accelerator Kernel Time]\nf decay.f90\nr sub 9 14 0 0 0 0 0\n{kernels}"
    )
    rows = [(row.name, row.calls, row.exclusive) for row in load(tmp_path).rows() if row.kind == "kernel"]
    assert rows == [("sub_19_gpu", 10, 1e6), ("sub_19_gpu.2", 10, 2000)]
