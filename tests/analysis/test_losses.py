"""Cutting one rank's file, at any byte, never changes another rank's figures and never creates an imbalance."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from profrepair.analysis.imbalance import peers_of, spreads, uneven
from profrepair.model.totals import Side
from tests.show.support import content_of
from tests.support import load

NAMES = ["a", "b", "c", "MPI_Send()"]
TIMES = st.integers(1, 3) | st.integers(1000, 1100) | st.integers(1, 100_000)
RANK = st.fixed_dictionaries({"main": TIMES}, optional=dict.fromkeys(NAMES, TIMES))
# Most real ranks run the same routines for about as long.
EVEN_RANK = st.fixed_dictionaries(dict.fromkeys(["main", *NAMES], st.integers(1000, 1080)))


def file_of(rows):
    lines = [f'"{name}" 1 0 {time} {time} 0 GROUP="TAU_USER" \n' for name, time in rows.items()]
    head = f"{len(rows)} templated_functions_MULTI_TIME\n# Name Calls Subrs Excl Incl ProfileCalls #\n"
    events = '1 userevents\n# eventname numevents max min mean sumsqr\n"size" 1 8 8 8 64\n'
    return f"{head}{''.join(lines)}0 aggregates\n{events}"


def analysed(files):
    with tempfile.TemporaryDirectory() as folder:
        for rank, text in enumerate(files):
            Path(folder, f"profile.{rank}.0.0").write_text(text)
        return content_of(load(folder)).analyses[0]


def conclusions(analysis):
    """Each name's spread, the ranks that it is over, and the names that are called uneven."""
    names, peers = [symbol.name for symbol in analysis.profile.symbols], peers_of(analysis, Side.HOST)
    found = spreads(analysis, Side.HOST, peers, [row.symbol for row in analysis.ranked(Side.HOST)], 0)
    by_name = {names[spread.symbol]: spread for spread in found}
    return by_name, list(map(int, peers.labels)), {names[each.symbol] for each in uneven(analysis, Side.HOST, peers, 0)}


@settings(max_examples=max(settings.default.max_examples // 2, 1))
@given(
    st.lists(RANK, min_size=3, max_size=5) | st.lists(EVEN_RANK, min_size=3, max_size=5),
    st.integers(0, 4),
    st.floats(0, 1),
)
@example([{"main": 9, "a": 1000}, {"main": 9, "a": 1060}, {"main": 9, "a": 1060}], 2, 0)
@example([{"main": 9, "a": 1000}, {"main": 9, "a": 1120}, {"main": 9, "a": 1120}], 1, 0.5)
def test_a_cut_rank_changes_no_other(ranks, victim, part):
    files, victim = list(map(file_of, ranks)), victim % len(ranks)
    whole = analysed(files)
    assert not whole.profile.findings
    *_, uneven_before = conclusions(whole)
    files[victim] = files[victim][: int(part * len(files[victim]))]
    by_name, numbers, uneven_after = conclusions(analysed(files))
    assert uneven_after <= uneven_before
    assert {name for rank, rows in enumerate(ranks) if rank != victim for name in rows} <= set(by_name)
    for name, spread in by_name.items():
        known = {rank: value for rank, value in zip(numbers, spread.values, strict=True) if not np.isnan(value)}
        assert set(known) | {victim} == set(range(len(ranks)))
        assert known == {rank: ranks[rank].get(name, 0) for rank in known}
        assert spread.mean == pytest.approx(np.mean(list(known.values())))


def test_a_cut_that_loses_no_row_makes_no_figure_too_low():
    file = file_of({"main": 5})
    analysis = analysed([file, file.partition("1 userevents")[0] + "0 userevents\n"])
    assert [finding.rule for finding in analysis.profile.findings] == ["cut-short"]
    assert not analysis.too_low(Side.HOST)
    assert not analysis.lacks_rows(Side.HOST)
