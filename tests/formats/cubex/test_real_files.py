"""Every row of the index of real `.cubex` files, which is not part of the repository."""

import lzma

import pytest

import profrepair
from tests.formats.cubex import judges
from tests.support import CORPUS, index_rows, load, rules_of, tree_of, writable_copy

TOP = CORPUS.parent / "cubex"
ROWS = index_rows(TOP / "index.tsv")

pytestmark = pytest.mark.skipif(not ROWS, reason="no real .cubex files beside the corpus: set PROFREPAIR_CORPUS")


def rows_where(test):
    return pytest.mark.parametrize("row", [pytest.param(row, id=row["path"]) for row in ROWS if test(row)])


def plain_copy(row, folder):
    content = (TOP / row["path"]).read_bytes()
    (folder / "profile.cubex").write_bytes(lzma.decompress(content) if row["path"].endswith(".xz") else content)
    return folder / "profile.cubex"


@rows_where(lambda row: True)
def test_verdict(row):
    report = profrepair.check(TOP / row["path"])
    errors, warnings = rules_of(report, "error"), rules_of(report, "warning")
    assert not report.problems
    assert {
        "healthy": report.profiles and not errors and not warnings,
        "damaged": errors,
        "incomplete": errors == {"experiment-without-profile"},
        "unclear": not errors and warnings == {"unordered-compressed-rows"},
    }[row["verdict"]]


@rows_where(lambda row: row["total"])
def test_total(row):
    profile = load(TOP / row["path"])
    total = sum(judges.own_times(profile).values())
    assert total == pytest.approx(float(row["total"]), rel=1e-12, abs=1e-3)
    assert len(profile.threads) == int(row["note"].split()[0])


@rows_where(lambda row: row["verdict"] == "healthy" and not row["path"].endswith(".xz"))
def test_fix_changes_no_byte_of_a_healthy_one(row, tmp_path):
    writable_copy(TOP / row["path"], tmp_path)
    before = tree_of(tmp_path)
    assert profrepair.fix(tmp_path, unsafe=True).exit_status == 0
    assert tree_of(tmp_path) == before


@rows_where(lambda row: row["total"] and "roots" not in row["note"])
def test_pycubexr_gives_each_call_path_the_same_time_after_a_repair(row, tmp_path):
    path = plain_copy(row, tmp_path)
    ours = judges.own_times(load(path))
    assert profrepair.fix(path, unsafe=True).exit_status == 0
    assert "anchor.xml" in judges.tar_names(path)
    judges.assert_same_times(ours, judges.pycubexr_times(path))


@rows_where(lambda row: row["total"] and (row["verdict"] != "healthy" or "3 roots" in row["note"]))
def test_paraprof_gives_each_call_path_the_same_time_after_a_repair(row, tmp_path):
    path = plain_copy(row, tmp_path)
    ours = judges.own_times(load(path))
    assert profrepair.fix(path, unsafe=True, viewer="paraprof").exit_status == 0
    judges.assert_same_times(ours, judges.paraprof_times(path), with_roots=False)
