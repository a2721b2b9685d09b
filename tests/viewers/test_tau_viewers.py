"""The viewer is the judge: each damaged run must open after its repair, with the totals that profrepair has."""

import pytest

import profrepair
from tests.support import CORPUS, FIXTURES, corpus_stand_in, index_rows, load, rules_of
from tests.viewers.real_viewers import needs_paraprof, needs_pprof, own_totals, paraprof, pprof

RECORDED = FIXTURES / "tau" / "recorded"
DAMAGED = [
    pytest.param(top / row["path"], id=row["path"])
    for top in (RECORDED, CORPUS)
    for row in index_rows(top / "index.tsv")
    if row["verdict"] in ("damaged", "unclear") and (top is RECORDED or row["path"].startswith("tau/"))
] + corpus_stand_in()
# A summary has no thread's data, which is all that pprof shows.
WITH_THREADS = [case for case in DAMAGED if case.id != "summary"]
LOSSES = {"data-lost", "missing-rank", "missing-thread"}


def repaired_for(viewer, path, scratch):
    report = profrepair.fix(path, unsafe=True, viewer=viewer, output=scratch / "repaired")
    assert not report.problems
    assert rules_of(report, "error") <= LOSSES
    return report.profiles[0].path


@needs_paraprof
@pytest.mark.parametrize("path", DAMAGED)
def test_paraprof_opens_it(path, tmp_path):
    repaired = repaired_for("paraprof", path, tmp_path)
    complaints, totals = paraprof(repaired, tmp_path)
    assert not complaints
    assert totals == pytest.approx(own_totals(load(repaired)), rel=1e-9)


@needs_pprof
@pytest.mark.parametrize("path", [*WITH_THREADS, RECORDED / "packed", RECORDED / "snapshot", RECORDED / "gpu-merged"])
def test_pprof_opens_it(path, tmp_path):
    repaired = repaired_for("pprof", path, tmp_path)
    complaints, totals = pprof(repaired)
    assert not complaints
    assert totals == pytest.approx(own_totals(load(repaired)), rel=1e-9)


@needs_paraprof
@pytest.mark.parametrize("name", ["full-disk-merged", "merged-nan", "merged-latin1", "nan", "newline"])
def test_paraprof_does_complain_of_the_original(name, tmp_path):
    run = RECORDED / name
    complaints, _ = paraprof(next(run.glob("*.xml"), run), tmp_path)
    assert complaints


@needs_pprof
def test_pprof_crashes_until_the_first_timer_has_a_group(tmp_path):
    content = (RECORDED / "callpath" / "profile.0.0.0").read_bytes()
    (tmp_path / "profile.0.0.0").write_bytes(content.replace(b' GROUP="TAU_UTILITY" ', b"", 1))
    assert pprof(tmp_path)[0]
    assert rules_of(profrepair.check(tmp_path, viewer="pprof"), "error") == {"not-for-pprof"}
    assert profrepair.fix(tmp_path, viewer="pprof").exit_status == 0
    assert pprof(tmp_path) == ([], pytest.approx(own_totals(load(tmp_path))))
