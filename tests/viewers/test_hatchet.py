"""hatchet, which CI installs, must read each repaired run with a row for all the time that its threads took."""

import numpy as np
import pytest

import profrepair
from tests.support import CORPUS, FIXTURES, corpus_stand_in, index_rows, load, rules_of

hatchet = pytest.importorskip("hatchet", reason="hatchet is not installed")
pandas = pytest.importorskip("pandas")

RECORDED = FIXTURES / "tau" / "recorded"
CASES = sorted(case for case in (FIXTURES / "rules" / "not-for-hatchet").iterdir() if case.name != "side-file")
WITH_THREADS = sorted(run for run in RECORDED.glob("*/") if run.name != "summary")
REAL = [
    CORPUS / row["path"]
    for row in index_rows(CORPUS / "index.tsv")
    if row["verdict"] == "healthy" and (CORPUS / row["path"] / "profile.0.0.0").exists()
] + corpus_stand_in()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("run", [*CASES, *WITH_THREADS], ids=lambda path: path.name)
def test_hatchet_reads_all_of_the_repaired_run(run, tmp_path):
    report = profrepair.fix(run, unsafe=True, viewer="hatchet", output=tmp_path)
    assert rules_of(report, "error") <= {"data-lost", "missing-rank"}
    # hatchet fills text columns with 0, which the string type of pandas 3 refuses, whatever the files hold.
    with pandas.option_context("future.infer_string", False):
        profile, frame = load(tmp_path), hatchet.GraphFrame.from_tau(str(tmp_path))
    counts = np.array([not symbol.repeats for symbol in profile.symbols])
    totals = sum(thread.timers.exclusive[counts[thread.timers.symbol]].sum(axis=0) for thread in profile.threads)
    rows = frame.dataframe[~frame.dataframe["name"].str.match(r"\[(?:SAMPLE|CONTEXT|SUMMARY|UNWIND)\]")]
    assert rows[frame.exc_metrics[0]].sum() in [pytest.approx(total, rel=1e-6) for total in totals]


def test_hatchet_does_drop_the_rows_of_a_flat_run():
    assert set(hatchet.GraphFrame.from_tau(str(RECORDED / "flat")).dataframe["name"]) == {".TAU application"}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("run", REAL, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_hatchet_opens_each_real_text_run_once_repaired(run, tmp_path):
    assert not profrepair.fix(run, unsafe=True, viewer="hatchet", output=tmp_path).problems
    assert profrepair.check(tmp_path, viewer="hatchet").exit_status == 0
    with pandas.option_context("future.infer_string", False):
        frame = hatchet.GraphFrame.from_tau(str(tmp_path))
    assert len(frame.dataframe) >= min(2, len(load(run).symbols))


def test_a_repaired_flat_run_whose_ranks_are_alike_needs_no_option_of_pandas(tmp_path):
    profrepair.fix(RECORDED / "flat", unsafe=True, viewer="hatchet", output=tmp_path)
    assert "MPI_Sendrecv()" in set(hatchet.GraphFrame.from_tau(str(tmp_path)).dataframe["name"])


@pytest.mark.filterwarnings("ignore")
def test_hatchet_prints_the_tree_of_a_repaired_run(tmp_path):
    profrepair.fix(RECORDED / "flat", unsafe=True, viewer="hatchet", output=tmp_path)
    assert "MPI_Sendrecv()" in hatchet.GraphFrame.from_tau(str(tmp_path)).tree()
