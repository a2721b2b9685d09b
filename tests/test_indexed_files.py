"""Every row of both index.tsv files: its verdict, its totals, and what `fix` and `undo` do with it."""

import numpy as np
import pytest

import profrepair
from profrepair.engine.repair.undoing import undo
from tests.support import (
    CORPUS,
    FIXTURES,
    corpus_stand_in,
    index_rows,
    load,
    needs_corpus,
    rules_of,
    tree_of,
    writable_copy,
)

RECORDED = FIXTURES / "tau" / "recorded"
ROWS = [(top / row["path"], row) for top in (RECORDED, CORPUS) for row in index_rows(top / "index.tsv")]
MISSING_FILES = {"missing-rank", "missing-thread"}
REPAIRABLE_FORMATS = {"tau", "cuda-log", "pgprof"}


def rows_where(test):
    cases = [pytest.param(*each, id=each[1]["path"]) for each in ROWS if test(each[1])]
    return pytest.mark.parametrize(("path", "row"), cases + corpus_stand_in(2))


@needs_corpus
def test_the_corpus_has_its_index():
    assert len(ROWS) > len(index_rows(RECORDED / "index.tsv"))


@rows_where(lambda row: True)
def test_verdict(path, row):
    report = profrepair.check(path)
    errors, warnings = rules_of(report, "error"), rules_of(report, "warning")
    complaints = [*report.findings, *report.problems]
    holds = {
        "healthy": report.profiles and not errors and not warnings and report.exit_status == 0,
        "damaged": errors and report.exit_status == 1,
        "incomplete": (errors or warnings) and not report.problems,
        "explains": (errors or warnings) and not report.problems,
        "harmless": not errors,
        "not-a-profile": report.exit_status != 0 and any("it is " in each.message for each in complaints),
        "unclear": report.profiles or report.problems,
    }
    assert holds[row["verdict"]], report


@rows_where(lambda row: row["total"])
def test_totals(path, row):
    profile = load(path)
    kinds = {"routine"} if profile.format == "pgprof" else {"routine", "kernel", "copy"}
    is_plain = np.array([symbol.kind in kinds for symbol in profile.symbols])
    metrics = slice(None) if profile.format == "tau" else slice(1)
    tables = [(thread.timers, is_plain[thread.timers.symbol]) for thread in profile.threads]
    total = sum(np.nansum(timers.exclusive[plain, metrics]) for timers, plain in tables)
    count = sum(timers.calls[plain].sum() if profile.format == "cuda-log" else plain.sum() for timers, plain in tables)
    assert total == pytest.approx(float(row["total"]), rel=1e-9 if profile.format == "tau" else 1e-6)
    assert count == int(row["rows"])
    assert len(profile.threads) == int(row["threads"] or len(profile.threads))


@rows_where(lambda row: row["verdict"] == "healthy")
def test_fix_changes_no_byte_of_a_healthy_one(path, row, tmp_path):
    copy = writable_copy(path, tmp_path)
    before = tree_of(tmp_path)
    assert profrepair.fix(copy, unsafe=True).exit_status == 0
    assert tree_of(tmp_path) == before


@rows_where(lambda row: row["verdict"] in ("damaged", "incomplete", "unclear"))
def test_an_unsafe_fix_leaves_only_losses_and_undo_takes_it_back(path, row, tmp_path):
    (tmp_path / "input").mkdir()
    copy = writable_copy(path, tmp_path / "input")
    before, first = tree_of(copy.parent), profrepair.check(copy)
    needs_output = any(finding.needs_output for finding in first.findings)
    report = profrepair.fix(copy, unsafe=True, output=tmp_path / "output" if needs_output else None)
    assert report.problems == first.problems
    after = profrepair.check(tmp_path / "output" if needs_output else copy)
    if {profile.format for profile in after.profiles} <= REPAIRABLE_FORMATS:
        assert rules_of(after, "error") <= {"data-lost", *MISSING_FILES}
    if report.backups:
        assert not undo([str(copy)]).problems
    assert tree_of(copy.parent) == before
