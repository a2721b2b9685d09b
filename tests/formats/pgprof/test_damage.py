"""What a safe `fix` makes of damage other than a plain cut: it restores the original, marks a loss, or refuses."""

import re

import pytest

import profrepair
from tests.support import FIXTURES, load, rules_of

CASES = FIXTURES / "pgi" / "constructed"
LINES = (CASES / "text-lines" / "pgprof.out").read_bytes()
SIDE_FILE = (CASES / "text-10.9" / "pgpacc.out").read_bytes()
TAGGED = (CASES / "pgprof-13.10" / "pgprof.out").read_bytes()
OWN_TAGGED = (FIXTURES / "generated" / "pgprof.out").read_bytes()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "pgprof.out"


def changed(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def fixed(file, damaged, **options):
    """The rules that are left after `fix`, and the bytes."""
    file.write_bytes(damaged)
    report = profrepair.fix(file, **options)
    assert not report.problems
    return rules_of(report), file.read_bytes()


def folded(text, width):
    return re.sub(rb"(.{%d})(?=.)" % width, rb"\1\n", text)


RESTORED = {
    "wrapped by a terminal": (SIDE_FILE, folded(SIDE_FILE, 40)),
    "wrapped at a blank in a label": (SIDE_FILE, changed(SIDE_FILE, b"Transfer Time", b"Transfer\nTime")),
    "words in a repeat": (LINES, LINES[:-2] + changed(LINES[LINES.index(b"r norm") :], b"r save", b"done\nr save")),
    "a blank line after a side file stays": (SIDE_FILE + b"\n", SIDE_FILE + b"\n"),
    "CRLF": (LINES.replace(b"\n", b"\r\n"), changed(LINES, b"r step", b"r st\nep").replace(b"\n", b"\r\n")),
    "a kernel twice": (SIDE_FILE, SIDE_FILE + SIDE_FILE[SIDE_FILE.rindex(b"k ") :]),
    "two repeats and a break": (LINES, re.sub(rb"l (6|25) .*\n", rb"\g<0>\g<0>", LINES).replace(b"save", b"sa\nve")),
    "a break in a tag": (TAGGED, changed(TAGGED, b"</kernel>", b"</ker\nnel>")),
    "a break in a tagged number": (TAGGED, changed(TAGGED, b"1561", b"15\n61")),
    "a break in a tagged name": (TAGGED, changed(TAGGED, b">init", b">in\nit")),
    "words among own tags": (OWN_TAGGED, changed(OWN_TAGGED, b"</calls>\n", b"</calls>\nWriting step 7\n")),
}


@pytest.mark.parametrize(("original", "damaged"), RESTORED.values(), ids=RESTORED)
def test_the_original_is_restored_without_a_mark(file, original, damaged):
    assert fixed(file, damaged) == (set(), original)


STEP_12 = b"l 12 0 100 0.1 0.1 2 0\n"
MARKED = {
    "output in a number": (changed(LINES, b"0.1 0.1 2", b"0.1 0.done\n1 2"), changed(LINES, STEP_12, b"")),
    "a number in a number": (changed(LINES, b"0.1 0.1 2", b"0.1 0.42\n1 2"), changed(LINES, STEP_12, b"")),
    "two pieces run together": (changed(LINES, b"0.1 0.1 2", b"0.1 0 100 0.1 0.1 2"), changed(LINES, STEP_12, b"")),
    "bare numbers between rows": (changed(LINES, STEP_12, STEP_12 + b"17 0.5\n"), LINES),
    "numbers after a cut": (LINES[: LINES.rindex(b" 3 0")] + b"17 0.5 0.25\n", LINES[: LINES.index(b"l 32")] + b"z\n"),
    "a lost kernel": (re.sub(rb"k 3.611564 1000.*\n", b"", SIDE_FILE), re.sub(rb"l 19.*\n.*\n", b"", SIDE_FILE)),
    "a cut last digit": (SIDE_FILE[:-2] + b"\n", SIDE_FILE[: SIDE_FILE.index(b"l 9")]),
    "a repeat and a cut": (
        changed(LINES, STEP_12, STEP_12 * 2)[:-5],
        LINES[: LINES.index(b"l 32")] + b"z\n",
    ),
    "NULs after tags with no root": (TAGGED[10:-11] + bytes(64), TAGGED[10:-11]),
}


@pytest.mark.parametrize(("damaged", "result"), MARKED.values(), ids=MARKED)
def test_what_may_be_lost_is_marked(file, damaged, result):
    assert fixed(file, damaged) == ({"data-lost"}, result)


SHORTER = changed(LINES[: LINES.index(b"f solve.c")], b"t 1 5", b"t 1 1") + b"z\n"
LEFT_ALONE = {
    "cut in the first tag": (OWN_TAGGED[:111] + b"\n", "cut-short"),
    "output in a routine": (changed(LINES, b"r step 11 ", b"r step 11 saving\n"), "unreadable-row"),
    "written over": (SHORTER + LINES[LINES.index(b"r step") :], "unreadable-row"),
    "routines of another write": (LINES[:-2] + b"r more 1 40 1 0.5 0.5 0 0\nz\n", "wrong-count"),
    "a side file twice": (SIDE_FILE * 2, "joined-pgprof-runs"),
    "output after a side file": (SIDE_FILE + b"job cancelled\n", "stray-lines"),
    "a broken head of a side file": (SIDE_FILE[:46] + LINES[LINES.index(b"7 4678") :], "stray-lines"),
    "tags twice": (TAGGED * 2, "joined-pgprof-runs"),
    "tags after a cut": (TAGGED[:300] + TAGGED, "broken-tags"),
    "no first tag": (TAGGED[10:], "broken-tags"),
    "a piece of a tag": (changed(TAGGED, b"<count>1<", b""), "broken-tags"),
    "no name": (changed(TAGGED, b"<name>sub</name>", b""), "ambiguous-structure"),
    "output in a tagged value": (changed(TAGGED, b"1561", b"15saving it\n61"), "unreadable-row"),
    "an own field lost": (changed(OWN_TAGGED, b"<calls>1</calls>", b""), "unreadable-row"),
    "an own field twice": (changed(OWN_TAGGED, b"<calls>1</calls>", b"<calls>1</calls>" * 2), "unreadable-row"),
    "junk in an own number": (changed(OWN_TAGGED, b"<calls>1<", b"<calls>1done<"), "unreadable-row"),
}


@pytest.mark.parametrize(("damaged", "rule"), LEFT_ALONE.values(), ids=LEFT_ALONE)
def test_what_has_no_safe_repair_is_reported(file, damaged, rule):
    rules, result = fixed(file, damaged)
    assert (rule in rules, result) == (True, damaged)


def test_routines_of_two_writes_are_not_counted_together_even_on_request(file):
    damaged, rule = LEFT_ALONE["routines of another write"]
    rules, result = fixed(file, damaged, unsafe=True)
    assert (rule in rules, result) == (True, damaged)


def test_a_lost_routine_that_took_almost_no_time_is_a_loss(file):
    healthy = changed(changed(LINES, b"t 1 5", b"t 1 6"), b"z\n", b"r tiny 1 40 1 1e-06 1e-06 0 0\nz\n")
    assert fixed(file, healthy) == (set(), healthy)
    assert fixed(file, re.sub(rb"r tiny.*\n", b"", healthy)) == ({"data-lost"}, LINES)


def test_a_name_may_have_lost_its_end_with_the_line_count(file):
    damaged = changed(LINES, b"r step 11", b"r step")
    assert fixed(file, damaged) == ({"missing-linecount"}, damaged)
    assert fixed(file, damaged, unsafe=True) == ({"estimated-values"}, LINES)


def test_the_source_confirms_a_name_whose_line_count_is_gone(file):
    (file.parent / "solve.c").write_text("\n" * 9 + "void step(void) {" + "\n" * 10 + "}\n")
    assert fixed(file, changed(LINES, b"r step 11", b"r step")) == (set(), LINES)


@pytest.mark.parametrize("first", [LINES[:250], TAGGED, SIDE_FILE])
def test_two_writes_load_apart(file, first):
    second = TAGGED if first is TAGGED else changed(LINES, b"1458661002", b"1458669999")
    rules, _ = fixed(file, first + second)
    assert ("joined-pgprof-runs" in rules, "data-lost" in rules) == (True, first == LINES[:250])
    assert [thread.context for thread in load(file).threads] == [0, 1]


def test_findings_after_a_repeat_have_the_lines_of_the_users_file(file):
    file.write_bytes(changed(changed(LINES, STEP_12, STEP_12 * 2), b"r save 6", b"r save 0"))
    found = {(finding.rule, finding.line) for finding in profrepair.check(file).findings}
    assert found == {("repeated-records", 15), ("missing-linecount", 19)}


def test_a_name_that_could_fill_the_memory_is_not_demangled(file, tmp_path, monkeypatch):
    demangled = []
    monkeypatch.setattr("pycxxfilt.demangle", demangled.append)
    (tmp_path / "step.cc").write_text("void step() {\n}\n")
    for name in (b"_Z4stepv", b"_Z4stepPi" + b"S_" * 40):
        file.write_bytes(b"PROF NODALL 0 a.out 1 0\nf step.cc\nr %s 0 1 1 0.5 0.5 0 0\nz\n" % name)
        assert "missing-linecount" in rules_of(profrepair.check(file))
    assert demangled == ["_Z4stepv"]
