"""Cut a small file of each layout at every byte."""

import gzip
import shutil

import pytest

import profrepair
from tests.support import FIXTURES, every, load, measured_values, rules_of

CONSTRUCTED = FIXTURES / "tau" / "constructed"
TEXT = (CONSTRUCTED / "profile.0.0.0").read_bytes()
MERGED = (CONSTRUCTED / "tauprofile.xml").read_bytes()
SNAPSHOT = (CONSTRUCTED / "snapshot.0.0.0").read_bytes()
PACKED = (CONSTRUCTED / "run.ppk").read_bytes()
PAYLOAD = gzip.decompress(PACKED)


def is_whole_merged_file(content):
    """Statistics can be switched off, and older versions write five blocks of them."""
    blocks = content.count(b"<derivedentity ")
    return content.endswith(b"</profile_xml>\n") and b"Merge Time" in content and blocks in (0, 5, 7)


LAYOUTS = {
    "text": ("profile.0.0.0", TEXT, bytes, lambda content: content.endswith(b"0 aggregates\n")),
    "text-crlf": (
        "profile.0.0.0",
        TEXT.replace(b"\n", b"\r\n"),
        bytes,
        lambda c: c.endswith((b"aggregates\r\n", b"128\r")),
    ),
    "merged": ("tauprofile.xml", MERGED, bytes, is_whole_merged_file),
    "snapshot": ("snapshot.0.0.0", SNAPSHOT, bytes, lambda content: False),
    "packed": ("run.ppk", PACKED, bytes, lambda content: False),
    "packed-payload": ("run.ppk", PAYLOAD, gzip.compress, lambda content: False),
}


def rows_of(path):
    return measured_values(load(path))[0]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("quarter", range(4))
def test_every_cut_is_reported_and_repaired(layout, quarter, tmp_path):
    name, whole, wrap, is_whole = LAYOUTS[layout]
    path = tmp_path / name
    path.write_bytes(wrap(whole))
    # A snapshot's first state is what is left when its second is cut.
    true_rows = rows_of(path)
    if layout == "snapshot":
        path.write_bytes(whole[: whole.rindex(b"<profile_xml>")])
        true_rows += rows_of(path)
    kept_before = 0
    for size in every(range(quarter, len(whole), 4), 53):
        path.write_bytes(wrap(whole[:size]))
        report = profrepair.check(path)
        assert not report.problems, size
        assert bool(rules_of(report, "error", "warning")) != is_whole(whole[:size]), size
        before = rows_of(path)
        shutil.rmtree(tmp_path / "repaired", ignore_errors=True)
        repaired = profrepair.fix(path, unsafe=True, output=tmp_path / "repaired")
        assert not repaired.problems, size
        assert rules_of(repaired, "error") <= {"data-lost"}, size
        after = rows_of(tmp_path / "repaired" / name)
        assert after == before, size
        if "maybe-cut" not in rules_of(report):
            assert set(after) <= set(true_rows), size
        if len(after) < len(true_rows) and layout != "snapshot" and rules_of(report, "error"):
            assert "data-lost" in rules_of(repaired), size
        assert len(after) >= kept_before, size
        kept_before = len(after)


def test_a_row_is_kept_as_soon_as_its_group_is_closed(tmp_path):
    end = TEXT.index(b'"TAU_USER"') + len(b'"TAU_USER"')
    path = tmp_path / "profile.0.0.0"
    for size, names in ((end - 1, [".TAU application"]), (end, [".TAU application", "solve"])):
        path.write_bytes(TEXT[:size])
        assert [symbol.name for symbol in load(path).symbols] == names


def test_a_cut_merged_file_gets_statistics_of_the_ranks_that_are_left(tmp_path):
    path = tmp_path / "tauprofile.xml"
    path.write_bytes(MERGED[: MERGED.index(b'<thread id="0.')].replace(b"600.5 600.5", b"200.5 200.5", 1))
    profrepair.fix(path)
    statistics = {each.name: each.timers.exclusive[1, 0] for each in load(path).statistics}
    assert statistics == {
        "total": 801,
        "mean_all": 400.5,
        "mean_no_null": 400.5,
        "stddev_all": 200,
        "stddev_no_null": 200,
        "min_no_null": 200.5,
        "max_no_null": 600.5,
    }
