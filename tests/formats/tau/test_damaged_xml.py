"""Damage to merged, snapshot and packed files that a safe repair must neither hide nor make worse."""

import re

import pytest

import profrepair
from tests.ground_truth.readers import tau_packed, tau_xml
from tests.support import FIXTURES, load, measured_values, rules_of
from tests.viewers.real_viewers import needs_paraprof, own_totals, paraprof

RECORDED = FIXTURES / "tau" / "recorded"
MERGED = (RECORDED / "merged" / "tauprofile.xml").read_bytes()
WITH_THREADS = (RECORDED / "gpu-merged" / "tauprofile.xml").read_bytes()
SNAPSHOT = (RECORDED / "snapshot" / "snapshot.0.0.0").read_bytes()
PACKED = (RECORDED / "packed" / "callpath.ppk").read_bytes()
ROW = b"16 40 40 169 2944 \n"
STATE = re.findall(rb"<profile_xml>.*?</profile_xml>\n", SNAPSHOT, re.DOTALL)[1]


def placed(content, folder):
    path = folder / ("tauprofile.xml" if b'"*"' in content or b"<derived" in content else "snapshot.0.0.0")
    path.write_bytes(content)
    return path


def rows(content):
    return sorted(tau_xml.rows(content))


def without(content, start, size):
    at = content.index(start)
    return content[:at] + content[at + size :]


def zeroed(content, start, size):
    at = content.index(start)
    return content[:at] + bytes(size) + content[at + size :]


def folded(content, width):
    return re.sub(rb"([^\n]{%d})(?=[^\n])" % width, rb"\1\n", content)


NOTHING_LOST = {
    "last byte gone": (MERGED, MERGED[:-1]),
    "crlf": (MERGED, MERGED.replace(b"\n", b"\r\n")),
    "crlf in a snapshot": (SNAPSHOT, SNAPSHOT.replace(b"\n", b"\r\n")),
    "padded with nuls": (MERGED, MERGED + bytes(512)),
    "words between rows": (MERGED, MERGED.replace(ROW, ROW + b"Iteration 120 residual 3.5e-07\n")),
    "row twice": (MERGED, MERGED.replace(ROW, ROW * 2)),
    "state twice": (SNAPSHOT, SNAPSHOT.replace(STATE, STATE * 2)),
    "definitions folded": (MERGED, folded(MERGED, 100)),
}
SOMETHING_LOST = {
    "16 nuls among the rows": zeroed(MERGED, b"9 2944 \n", 16),
    "one digit gone": MERGED.replace(ROW, b"16 40 40 169 294 \n"),
    "user event gone": MERGED.replace(b"\n0 40 8 8 8 2560\n", b"\n", 1),
    "row gone, and a cut in the statistics": MERGED.replace(ROW, b"")[:-500],
    "output before a row": MERGED.replace(ROW, b"Writing restart file" + ROW),
    "start of the file zeroed": zeroed(MERGED, b"<profile_xml>", 512),
    "start time garbled": MERGED.replace(b"<value>1798220596", b"<value>1798Writing restart file\n220596", 1),
    "cut before the other threads of rank 0": WITH_THREADS[
        : WITH_THREADS.index(b"<profile_xml>", WITH_THREADS.index(b"Merge Time"))
    ],
    "512 bytes of a snapshot gone": without(SNAPSHOT, b"nterval_data>\n<atomic_data>\n0 20 ", 512),
    "value of the first attribute gone": SNAPSHOT.replace(b"<value>2</value>\n", b"", 1),
    "row of a snapshot gone": SNAPSHOT.replace(b"6 20 0 1104 1104 \n", b""),
    "line break in a last number": SNAPSHOT.replace(b"8 8 8 1280\n", b"8 8 8 12\n80\n"),
    "metadata run into rows": without(SNAPSHOT, b"CYCLE_THREADS</name>", 4096),
}


@pytest.mark.parametrize("case", NOTHING_LOST)
def test_it_is_an_error_and_is_repaired_with_no_mark(case, tmp_path):
    original, damaged = NOTHING_LOST[case]
    path = placed(damaged, tmp_path)
    assert rules_of(profrepair.check(path), "error")
    assert not rules_of(profrepair.fix(path), "error")
    assert rows(path.read_bytes()) == rows(original)


@pytest.mark.parametrize("case", SOMETHING_LOST)
def test_a_loss_stays_visible(case, tmp_path):
    path = placed(SOMETHING_LOST[case], tmp_path)
    report = profrepair.fix(path)
    assert not report.problems
    assert "data-lost" in rules_of(report, "error")
    assert set(rows(path.read_bytes())) <= set(rows(SOMETHING_LOST[case]))
    assert rules_of(profrepair.fix(path, unsafe=True), "error") == {"data-lost"}


@needs_paraprof
@pytest.mark.parametrize(
    "content",
    [MERGED[:-1], NOTHING_LOST["crlf in a snapshot"][1], SOMETHING_LOST["16 nuls among the rows"]],
    ids=["last byte gone", "crlf", "nuls"],
)
def test_paraprof_complains_before_the_repair_and_loads_everything_after(content, tmp_path):
    path = placed(content, tmp_path)
    assert paraprof(path, tmp_path)[0]
    profrepair.fix(path)
    assert paraprof(path, tmp_path) == ([], pytest.approx(own_totals(load(path))))


@pytest.mark.parametrize(("size", "broken"), [(16, 2), (100, 6)])
def test_a_hole_in_a_table_costs_only_the_rows_that_it_touches(size, broken, tmp_path):
    path = placed(zeroed(MERGED, b"9 2944 \n", size), tmp_path)
    assert rules_of(profrepair.fix(path), "error") == {"data-lost"}
    assert len(rows(MERGED)) - broken <= len(rows(path.read_bytes())) < len(rows(MERGED))


def test_a_line_break_between_the_numbers_of_a_row_does_no_harm(tmp_path):
    path = placed(MERGED.replace(ROW, b"16 40 40\n169 2944 \n"), tmp_path)
    assert not rules_of(profrepair.check(path), "error", "warning")
    assert measured_values(load(path)) == measured_values(load(RECORDED / "merged"))


def test_a_number_that_a_line_break_has_split_is_not_loaded_short(tmp_path):
    path = placed(SOMETHING_LOST["line break in a last number"], tmp_path)
    profrepair.fix(path)
    assert set(rows(path.read_bytes())) < set(rows(SNAPSHOT))


@pytest.mark.parametrize(("first", "kept"), [(MERGED, MERGED), (MERGED[:15000], WITH_THREADS)], ids=["whole", "cut"])
def test_two_writes_are_never_added_together(first, kept, tmp_path):
    path = placed(first + WITH_THREADS, tmp_path)
    assert rules_of(profrepair.fix(path), "error") == {"conflicting-records"}
    assert path.read_bytes() == first + WITH_THREADS
    assert rules_of(profrepair.fix(path, unsafe=True), "error") == {"data-lost"}
    assert rows(path.read_bytes()) == rows(kept)


def test_threads_that_ran_on_until_tau_summed_them_are_healthy(tmp_path):
    merged = (FIXTURES / "tau" / "constructed" / "tauprofile.xml").read_bytes()
    as_worker = merged.replace(b'node="2" context="0" thread="0"', b'node="1" context="0" thread="1"')
    path = placed(as_worker.replace(b"600.5 600.5", b"600.25 600.25", 1), tmp_path)
    assert not rules_of(profrepair.check(path), "error", "warning")


@pytest.mark.parametrize("junk", [b"\n", b"Writing restart file\n"])
def test_what_follows_a_cut_in_a_packed_file_is_not_unpacked_into_rows(junk, tmp_path):
    path, true_rows, repaired = tmp_path / "run.ppk", set(tau_packed.rows(PACKED)), 0
    for size in range(len(PACKED) - 400, len(PACKED) - 10, 7):
        path.write_bytes(PACKED[:size] + junk)
        assert not profrepair.fix(path).problems
        if path.read_bytes() != PACKED[:size] + junk:
            repaired += 1
            assert set(tau_packed.rows(path.read_bytes())) <= true_rows, size
    assert repaired


def test_a_packed_file_without_its_checksum_keeps_a_warning(tmp_path):
    path = tmp_path / "run.ppk"
    path.write_bytes(PACKED[:-8])
    assert rules_of(profrepair.fix(path), "error", "warning") == {"estimated-values"}
    assert list(tau_packed.rows(path.read_bytes())) == list(tau_packed.rows(PACKED))


def test_an_opening_tag_that_stutters_keeps_its_thread(tmp_path):
    opening = re.search(rb'<profile thread="[^"]*"', MERGED)[0]
    path = placed(MERGED.replace(opening, opening[:21] + opening[5:], 1), tmp_path)
    assert rules_of(profrepair.fix(path), "error") == {"data-lost"}
    assert rows(path.read_bytes()) == rows(MERGED)
