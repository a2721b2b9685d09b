"""Every row of both index.tsv files of traces, judged by Python's json, by Perfetto and by PyTorch's own totals."""

import json

import pytest

import profrepair
from tests.formats.trace.judges import (
    content_of,
    events_of_ranks_in_hta,
    in_perfetto,
    kernel_time_in,
    needs_hta,
    needs_perfetto,
    slices_in,
    strict_json,
)
from tests.formats.trace.samples import PUBLIC, RECORDED, complaints, kernel_time, saved
from tests.support import corpus_stand_in, index_rows, load, rules_of, tree_of, writable_copy

ROWS = [(RECORDED / row["path"], row) for row in index_rows(RECORDED / "index.tsv")]
ROWS += [
    (PUBLIC.parent / row["path"], row) for row in index_rows(PUBLIC.parent / "index.tsv") if "public/" in row["path"]
]
needs_public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="no public traces beside the corpus")


def rows_where(test):
    cases = [pytest.param(*each, id=each[1]["path"][-50:]) for each in ROWS if test(each[1])]
    return pytest.mark.parametrize(("path", "row"), cases + corpus_stand_in(2))


@rows_where(lambda row: True)
def test_verdict_total_and_fix(path, row, tmp_path):
    copy = writable_copy(path, tmp_path)
    before, report = tree_of(tmp_path), profrepair.fix(copy, unsafe=True, diff=True)
    found = profrepair.check(copy) if report.fixed else report
    errors, warnings = rules_of(found, "error"), rules_of(found, "warning")
    expected = {"healthy": not errors | warnings, "damaged": errors, "incomplete": warnings, "harmless": not errors}
    assert expected[row["verdict"]], found
    assert not report.problems
    assert "trace" in {profile.format for profile in found.profiles}
    assert kernel_time(copy) == pytest.approx(float(row["total"] or 0), abs=0.001)
    assert row["verdict"] == "damaged" or not report.fixed
    if report.fixed:
        assert profrepair.fix(copy).fixed
        assert not profrepair.undo(tmp_path).problems
    assert tree_of(tmp_path) == before


@pytest.mark.parametrize("path", sorted(RECORDED.glob("*/kernels.json")), ids=lambda path: path.parent.name)
def test_kernel_totals_equal_those_of_pytorch(path):
    counted = json.loads(path.read_text())
    kernels = [total for total in load(path.parent).totals() if total.kind == "kernel"]
    assert sum(total.calls for total in kernels) == counted["launches"]
    assert sum(total.exclusive for total in kernels) == pytest.approx(counted["total_us"], abs=0.001)


@needs_perfetto
def test_each_repaired_trace_is_strict_json_and_loads_whole_in_perfetto(tmp_path):
    repaired = []
    for number, (path, row) in enumerate(ROWS):
        if row["verdict"] == "damaged" and "rocprof" not in row["note"]:
            profrepair.fix(path, viewer="perfetto", output=tmp_path / str(number))
            repaired += [each for each in (tmp_path / str(number)).rglob("*") if ".json" in each.name]
    assert len(repaired) >= 7
    for path, shown in zip(repaired, in_perfetto(*repaired), strict=True):
        document = strict_json(path)
        assert path.suffix != ".tmp"
        assert complaints(path) == ({"data-lost"} if "profrepair" in document else set())
        assert shown.slices >= len(slices_in(document)), path
        assert shown.kernel_ns / 1000 == pytest.approx(kernel_time(path), abs=0.001)
        assert kernel_time(path) == pytest.approx(kernel_time_in(document), abs=0.001)


@needs_perfetto
@pytest.mark.parametrize(
    ("path", "dropped"),
    [
        (RECORDED / "jax" / "host.trace.json.gz", 14),
        (RECORDED / "stack" / "trace.json.gz", 3),
        pytest.param(PUBLIC / "AMD-AGI+TraceLens" / "eager_trace.json.gz", 42, marks=needs_public),
        pytest.param(PUBLIC / "dleebrown+ANNA" / "timeline_01.json", 20, marks=needs_public),
    ],
    ids=["jax", "stack", "b200", "tensorflow-1"],
)
def test_for_perfetto_brings_back_the_slices_that_it_drops(path, dropped, tmp_path):
    copy = writable_copy(path, tmp_path)
    (finding,) = profrepair.check(copy, viewer="perfetto").findings
    assert (finding.severity, finding.message.split()[0]) == ("error", str(dropped))
    assert not profrepair.fix(copy, viewer="perfetto").findings
    before, after = in_perfetto(path, copy)
    assert after.slices == before.slices + dropped
    assert after.arrows >= before.arrows
    assert after.kernel_ns == pytest.approx(1000 * kernel_time_in(strict_json(path)), abs=0.5)
    old, new = (slices_in(strict_json(each)) for each in (path, copy))
    assert [{**event, "tid": 0} for event in new] == [{**event, "tid": 0} for event in old]
    assert list(load(copy).rows()) == list(load(path).rows())


@needs_hta
def test_hta_loads_three_ranks_after_one_was_cut_and_repaired(tmp_path):
    for path in (RECORDED / "ranks").iterdir():
        content = content_of(path)
        saved(tmp_path, content[:190_000] if path.name.startswith("rank1") else content, path.stem)
    assert events_of_ranks_in_hta(tmp_path) is None
    assert rules_of(profrepair.fix(tmp_path, viewer="hta", expect_ranks=3), "error") == {"data-lost"}
    events = events_of_ranks_in_hta(tmp_path)
    assert sorted(events) == ["0", "1", "2"]
    assert all(events.values())


@needs_hta
def test_hta_tells_ranks_apart_once_they_have_their_blank(tmp_path):
    for path in (RECORDED / "ranks").iterdir():
        saved(tmp_path, content_of(path).replace(b'"rank": ', b'"rank":'), path.stem)
    assert sorted(events_of_ranks_in_hta(tmp_path)) == ["0"]
    assert not profrepair.fix(tmp_path, viewer="hta").findings
    assert sorted(events_of_ranks_in_hta(tmp_path)) == ["0", "1", "2"]
