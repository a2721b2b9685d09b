"""Small files of each layout, cut at every byte."""

import re

import pytest

import profrepair
from tests.support import FIXTURES, every, load, rules_of

CASES = FIXTURES / "pgi" / "constructed"
TAGGED = (CASES / "pgprof-15.1" / "pgprof.out").read_bytes()
SHORT = b'<?xml version="1.0"?>' + re.sub(rb"\n *|<region>.*?</region>(?=.*<region>)", b"", TAGGED, flags=re.S)
FILES = {
    "text": (CASES / "text-lines" / "pgprof.out").read_bytes(),
    "side file": (CASES / "text-10.9" / "pgpacc.out").read_bytes(),
    "tagged": TAGGED,
    "one line among text": b"PROF NODALL 0 a.out 1 0\r\n" + SHORT + b"\r\nz\r\n",
}


def values(path):
    profile = load(path)
    rows = {(row.name, row.calls, row.exclusive, row.inclusive) for row in profile.rows()}
    fields = (each for thread in profile.threads for each in thread.raw_fields if each.symbol is not None)
    if profile.layout == "tagged":
        return {(profile.symbols[each.symbol].line, each.name, each.value) for each in fields}
    return rows


def may_be_whole(name, left):
    """The side file has no end mark, and tags may end a file."""
    if name == "side file":
        return left.endswith(b"\n") or left + b"\n" in FILES[name][: len(left) + 1]
    return left.rstrip().endswith((b"\nz", b"</profile>"))


@pytest.mark.parametrize("name", FILES)
def test_a_cut_at_any_byte(name, tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)  # Thousands of repairs need not each reach the disk.
    whole = FILES[name]
    (tmp_path / "pgprof.out").write_bytes(whole)
    all_values, most = values(tmp_path / "pgprof.out"), 0
    for size in every(range(len(whole)), 29):
        file = tmp_path / str(size) / "pgprof.out"
        file.parent.mkdir()
        file.write_bytes(left := whole[:size])
        report = profrepair.check(file)
        if not report.profiles:
            assert size <= 20, left
            assert rules_of(report) == {"not-a-profile"}
            continue
        is_reported = "cut-short" in rules_of(report)
        assert is_reported or may_be_whole(name, left), left
        kept = values(file)
        assert kept <= all_values, left
        assert len(kept) >= most, left
        most = len(kept)
        fixed = profrepair.fix(file, unsafe=True)
        assert not fixed.problems, left
        assert values(file) == kept, left
        if name == "tagged" and b"</threadid>" not in left:
            continue  # Too little is left to tell the format.
        assert rules_of(fixed, "error") <= {"data-lost"}, left
        assert "data-lost" in rules_of(fixed) or not is_reported or kept == all_values, left
    assert most == len(all_values)


def test_closing_tags_are_indented_as_their_opening_tags(tmp_path):
    whole = (CASES / "pgprof-13.10" / "pgprof.out").read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / "pgprof.out").write_bytes(whole[: whole.rindex(b"</kernel>") + 4] + b"\0" * 100)
    assert rules_of(profrepair.fix(tmp_path)) == {"data-lost"}
    assert (tmp_path / "pgprof.out").read_bytes() == whole


def test_a_cut_in_tags_that_do_not_pair_up_is_left_alone(tmp_path):
    (tmp_path / "pgprof.out").write_bytes(damaged := TAGGED.replace(b"</kernel>", b"", 1)[:-5])
    report = profrepair.fix(tmp_path, unsafe=True)
    assert ({"broken-tags", "cut-short"} - rules_of(report), report.problems) == (set(), ())
    assert (tmp_path / "pgprof.out").read_bytes() == damaged
