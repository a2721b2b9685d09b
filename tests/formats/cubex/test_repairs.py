"""Damaged files: what is found, what `fix` does, and what other readers make of the result."""

import gzip
import math
import struct

import numpy as np
import pytest

import profrepair
from tests.formats.cubex import judges, writing
from tests.formats.cubex.samples import DAMAGED, HEALTHY, HEAT, ROW_BYTES, WHOLE, changed
from tests.formats.cubex.writing import archive, heat_members, member
from tests.ground_truth.readers.cubex import rows
from tests.support import load, measured_values, rules_of, run_cli

COMPRESSED = heat_members(order=">", compress=True)
WITH_ALL_TIMES = [
    "wrong-tar-checksum/32-too-low",
    "wrong-tar-checksum/one-header",
    "missing-tar-end/after-the-anchor",
    "bytes-after-tar-end/text",
    "bytes-after-tar-end/older-file",
    "broken-member/index-without-data",
    "broken-member/data-without-index",
    "cut-short/cubex-after-the-anchor",
    "repeated-records/cubex-member",
    "wrapped-counter/bytes-sent",
    "unordered-compressed-rows/backwards",
    "cubex-not-for-paraprof/member-names",
]


def found(path, **options):
    return [(each.rule, each.severity, each.fix) for each in profrepair.check(path, **options).findings]


@pytest.mark.parametrize("judge", ["pycubexr", "paraprof"])
@pytest.mark.parametrize("case", WITH_ALL_TIMES)
def test_other_readers_get_the_original_times_from_the_repaired_file(case, judge, saved):
    path = saved(DAMAGED[case][0])
    assert profrepair.fix(path, unsafe=True, viewer="paraprof").fixed
    assert "anchor.xml" in judges.tar_names(path)
    expected = judges.pycubexr_times(saved(WHOLE, "whole.cubex"))
    judges.assert_same_times(getattr(judges, f"{judge}_times")(path), expected, with_roots=judge == "pycubexr")


@pytest.mark.parametrize(
    "case", ["wrong-tar-checksum/32-too-low", "missing-tar-end/after-the-anchor", "repeated-records/cubex-member"]
)
def test_a_safe_repair_gives_the_very_bytes_of_the_healthy_file(case, saved):
    path = saved(DAMAGED[case][0])
    assert profrepair.fix(path).exit_status == 0
    assert path.read_bytes() == WHOLE


def test_tar_refuses_the_wrong_checksums(saved):
    assert judges.tar_names(saved(DAMAGED["wrong-tar-checksum/32-too-low"][0])) is None


def test_rows_out_of_order_mislead_pycubexr_and_not_profrepair(saved):
    path, whole = saved(DAMAGED["unordered-compressed-rows/backwards"][0]), saved(WHOLE, "whole.cubex")
    assert measured_values(load(path)) == measured_values(load(whole))
    assert found(path, viewer="hatchet") == [("unordered-compressed-rows", "error", "safe")]
    with pytest.raises((AssertionError, writing.zlib.error)):
        judges.assert_same_times(judges.pycubexr_times(path), judges.pycubexr_times(whole))


@pytest.mark.parametrize("judge", ["pycubexr", "paraprof"])
def test_short_data_keeps_its_whole_rows(judge, saved):
    path = saved(changed({"1.data": HEAT["1.data"][: -ROW_BYTES - 5]}))
    assert rules_of(profrepair.fix(path)) == {"data-lost"}
    assert set(rows(WHOLE)) - set(rows(path.read_bytes())) == {
        row for row in rows(WHOLE) if row.name in (b"time 9", b"time 10")
    }
    times = getattr(judges, f"{judge}_times")(path)
    assert times[0, ("heat", "main", "solve", "exchange", "MPI_Isend")] == 0.25e6


@pytest.mark.parametrize("is_repaired", [False, True])
def test_a_lost_row_is_unknown_and_so_is_the_own_time_of_its_caller(is_repaired, saved):
    path = saved(changed({"1.data": HEAT["1.data"][:-5]}))
    if is_repaired:
        profrepair.fix(path)
    profile = load(path)
    times = judges.own_times(profile)
    assert math.isnan(times[0, ("heat", "main", "refine", "refine")])
    assert math.isnan(times[0, ("heat", "main", "refine")])
    assert times[0, ("heat", "main", "solve")] == 1e6
    assert all(thread.lost_rows for thread in profile.threads)


def test_a_member_with_a_damaged_name_may_become_the_first(saved):
    others = {name.replace("3.data", "3.d"): content for name, content in HEAT.items() if name != "1.data"}
    report = profrepair.fix(saved(archive(others)), unsafe=True)
    assert (report.problems, rules_of(report)) == ((), {"data-lost"})


def test_a_mark_names_the_metric(saved):
    [finding] = profrepair.fix(saved(DAMAGED["wrong-count/cubex-short-data"][0])).findings
    assert finding.message == "the metric time (id 1) lost 2 of its 11 rows"


def test_a_diff_shows_no_bytes(saved):
    path = saved(DAMAGED["wrong-tar-checksum/32-too-low"][0])
    shown = run_cli("fix", "--diff", path).stdout
    assert ("Binary files" in shown, "ustar" in shown) == (True, False)


def test_a_damaged_compressed_row_costs_only_that_row(saved):
    data = bytearray(COMPRESSED["1.data"])
    data[19 + 24 * 11 + 40] ^= 0xFF
    path = saved(changed({"1.data": bytes(data)}, COMPRESSED))
    assert found(path) == [("wrong-count", "error", "safe")]
    assert rules_of(profrepair.fix(path)) == {"data-lost"}
    assert [row.name for row in set(rows(HEALTHY["compressed"])) - set(rows(path.read_bytes()))] == [b"time 1"]
    assert judges.pycubexr_times(path)[0, ("heat", "main", "solve")] == 1e6


@pytest.mark.parametrize("pack", [writing.plain, writing.packed])
def test_an_impossible_value_concerns_one_metric_and_is_zeroed_only_unsafely(pack, saved):
    content = changed({"5.data": pack(np.array([[2**64 - 2, 0, 8192, 0]], "<u8"))})
    path = saved(content)
    [finding] = profrepair.fix(path).findings
    assert "bytes_sent" in finding.message
    assert "2^64 - 2 in MPI_Isend on rank 0, thread 0" in finding.message
    assert path.read_bytes() == content
    assert rules_of(profrepair.fix(path, unsafe=True)) == {"estimated-values"}
    assert sum(judges.pycubexr_times(path, "bytes_sent").values()) == 8192


@pytest.mark.parametrize("name", ["0.data", "1.data", "3.data"])
def test_a_hole_in_the_values_breaks_their_relations(name, saved):
    holed = HEAT[name][: 10 + 4 * ROW_BYTES] + bytes(ROW_BYTES) + HEAT[name][10 + 5 * ROW_BYTES :]
    assert set(found(saved(changed({name: holed})))) == {("doubtful-value", "warning", None)}


def test_values_that_may_have_moved_are_neither_loaded_nor_dropped_safely(saved):
    content = DAMAGED["broken-member/lost-bytes"][0]
    path = saved(content)
    assert "time" not in [metric.name for metric in load(path).metrics]
    assert rules_of(profrepair.fix(path)) == {"broken-member"}
    assert path.read_bytes() == content


def test_score_p_always_writes_times_and_other_metrics_may_have_no_members(saved):
    assert found(saved(changed({"1.data": None, "1.index": None}))) == [("broken-member", "error", None)]
    assert found(saved(changed({"5.data": None, "5.index": None}))) == []


def test_the_anchor_of_another_run_is_not_taken_for_lost_rows(saved):
    other = writing.anchor(writing.heat(), writing.system(3, 2)[0])
    [finding] = profrepair.check(saved(changed({"anchor.xml": other}))).findings
    assert (finding.rule, finding.fix) == ("broken-anchor", None)
    assert "has 6 locations, but all values are for 4" in finding.message


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (b'calleeId="3"', b'calleeId="99"', "does not declare"),
        (b'<location Id="2"', b'<location Id="1"', "two locations"),
        (b'<location Id="2"', b'<location Id="7"', "lacks some"),
        (b'<metric id="2"', b'<metric id="1"', "two metrics"),
        (b'<metric id="2"', b'<metric id="two"', "no number"),
        (b"relax", b"r\xe9lax", "not well-formed"),
        (b"relax", b"r\0lax", "NUL bytes"),
    ],
)
def test_a_broken_anchor_names_its_fault(old, new, says, saved):
    [finding] = profrepair.check(saved(changed({"anchor.xml": HEAT["anchor.xml"].replace(old, new)}))).findings
    assert (finding.rule, says in finding.message) == ("broken-anchor", True)


@pytest.mark.parametrize("numbers", [[6, 6], [6, 11]], ids=["repeated", "past-the-tree"])
def test_an_index_with_impossible_rows_is_not_used(numbers, saved):
    path = saved(changed({"5.index": writing.index(numbers), "5.data": writing.plain(np.ones((2, 4), "<u8"))}))
    assert found(path) == [("broken-member", "error", "unsafe")]


@pytest.mark.parametrize(
    ("second", "kept"), [(HEALTHY["heat-slower"], "heat-slower"), (HEALTHY["heat-slower"][:3000], "heat")]
)
def test_two_profiles_in_one_file_are_never_mixed(second, kept, saved):
    path = saved(WHOLE + second)
    assert measured_values(load(path)) == measured_values(load(saved(HEALTHY[kept], "kept.cubex")))
    assert not profrepair.fix(path).fixed
    assert rules_of(profrepair.fix(path, unsafe=True)) == {"data-lost"}
    assert set(rows(path.read_bytes())) == set(rows(HEALTHY[kept]))


def test_a_second_loss_adds_a_mark_and_a_damaged_mark_still_counts(saved):
    path = saved(changed({"5.data": None}))
    profrepair.fix(path)
    path.write_bytes(path.read_bytes().replace(member("3.data", HEAT["3.data"]), b""))
    assert [each.rule for each in profrepair.fix(path).findings] == ["data-lost"] * 2
    path.write_bytes(path.read_bytes().replace(b'"marks"', b"-------"))
    assert rules_of(profrepair.check(path)) == {"data-lost"}


def test_the_size_of_a_member_may_stand_in_an_extended_header(saved):
    record = b"12 size=%d\n" % len(HEAT["1.data"])
    extended = writing.tarfile.TarInfo("1.data")
    extended.type, extended.size = writing.tarfile.XHDTYPE, len(record)
    header = extended.tobuf(writing.tarfile.USTAR_FORMAT) + record.ljust(512, b"\0") + member("1.data", b"")
    path = saved(header + WHOLE[512:])
    assert (found(path), measured_values(load(path))) == ([], measured_values(load(saved(WHOLE, "a.cubex"))))


def test_a_table_that_claims_huge_rows_is_no_bomb(saved):
    block = writing.zlib.compress(bytes(50_000_000))
    data = b"ZCUBEX.DATA" + struct.pack("<4Q", 1, 0, 0, len(block)) + block
    assert found(saved(changed({"5.data": data}))) == [("broken-member", "error", "unsafe")]


def cut_places(content):
    """Around the edges of every block and of every member's content."""
    edges = {*range(0, len(content), 512), len(content.rstrip(b"\0"))}
    return sorted({edge + step for edge in edges for step in (-1, 0, 1, 3, 30, 300)} & set(range(len(content))))


@pytest.mark.parametrize("name", ["heat", "compressed", "summary"])
def test_every_cut_is_an_error_and_passes_afterwards_only_with_all_rows(name, saved):
    whole, restored = HEALTHY[name], 0
    for size in cut_places(whole):
        path = saved(whole[:size])
        before = profrepair.check(path)
        assert (before.exit_status, len(before.profiles)) == (1, 1), size
        if not any(finding.fix for finding in before.findings):
            assert not list(rows(whole[:size])), size
            continue
        report = profrepair.fix(path)
        assert not report.problems, size
        assert judges.tar_names(path), size
        assert rules_of(report) == (set() if path.read_bytes() == whole else {"data-lost"}), size
        assert set(rows(whole[:size])) <= set(rows(path.read_bytes())) <= set(rows(whole)), size
        restored += path.read_bytes() == whole
    assert restored > 10


def test_a_compressed_file_is_unpacked_for_paraprof(saved, tmp_path):
    path = saved(gzip.compress(WHOLE), "run/profile.cubex.gz")
    assert (found(path), found(path, viewer="hatchet")) == ([], [])
    assert found(path, viewer="paraprof") == [("cubex-not-for-paraprof", "error", None)]
    assert profrepair.fix(path, viewer="paraprof", output=tmp_path / "plain").exit_status == 0
    assert (tmp_path / "plain" / "profile.cubex").read_bytes() == WHOLE


def test_the_file_gets_the_ending_that_paraprof_needs(saved):
    path = saved(WHOLE, "run/profile.tar")
    assert profrepair.fix(path.parent, viewer="paraprof").exit_status == 0
    assert path.with_name("profile.tar.cubex").read_bytes() == WHOLE


@pytest.mark.parametrize(
    ("content", "viewer", "says"),
    [
        (HEALTHY["gpu"], "paraprof", "1 GPU stream"),
        (HEALTHY["gpu"], "hatchet", "further ranks"),
        (archive(writing.members([writing.Call("main", 1, 1, [writing.Call("f", 1, 1)])])), "hatchet", "single"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_viewers_limits_count_only_for_that_viewer(content, viewer, says, saved):
    path = saved(content)
    [finding] = profrepair.check(path, viewer=viewer).findings
    assert (found(path), finding.severity, says in finding.message) == ([], "error", True)


def test_open_starts_the_viewer_on_a_repaired_copy(saved, tmp_path):
    path = saved(DAMAGED["missing-tar-end/after-the-anchor"][0])
    cube = saved(f'#!/bin/sh\n/bin/cp "$1" "{tmp_path}/seen"\n', "bin/cube")
    cube.chmod(0o755)
    assert run_cli("open", path.parent, env={"PATH": str(cube.parent), "DISPLAY": ":0"}).returncode == 0
    assert ((tmp_path / "seen").read_bytes(), path.read_bytes()) == (WHOLE, WHOLE.rstrip(b"\0"))
