"""The rows of one side in all runs, matched by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.analysis.comparison.runs import ComparedRun
from profrepair.model import Kind, Metric, Side, Symbol
from profrepair.model.totals import Cells, Floats, Mask, add_up
from profrepair.names.matching import Match, Name, match_names

_MOST_CELLS = 8_000_000


class Figures(NamedTuple):
    """Each has a row for each name, and a column for each run with the new one first. NaN where a run lacks it."""

    value: Floats
    calls: Floats
    mean: Floats
    maximum: Floats


class Row(NamedTuple):
    match: Match
    symbols: list[Symbol]
    """Those of the new run first."""


@dataclass
class SideTable:
    side: Side
    metric: Metric
    rows: list[Row]
    figures: Figures
    _cells: Sequence["_Placed"]

    def total(self, chosen: Mask) -> Figures:
        """The sum of some rows, as a table of one row."""
        columns = []
        for cells in self._cells:
            values = cells.values if chosen.all() else np.where(chosen[cells.row], cells.values, 0)
            by_peer = np.bincount(cells.peer, values, cells.peers)
            columns.append([by_peer.sum(), np.nan, by_peer.mean(), by_peer.max()])
        return Figures(*np.array(columns).T[:, np.newaxis])


class _Placed(NamedTuple):
    """A run's values, each with its row and its rank or thread."""

    values: Floats
    row: NDArray[np.intp]
    peer: NDArray[np.intp]
    peers: int


def side_table(runs: Sequence[ComparedRun], side: Side, metrics: Sequence[int], by_thread: bool) -> SideTable:
    cells = [_measured(run.sides[side], metric) for run, metric in zip(runs, metrics, strict=True)]
    calls = [add_up(each.symbol, each.calls, len(run.profile.symbols)) for run, each in zip(runs, cells, strict=True)]
    present = [np.flatnonzero(np.bincount(each.symbol)) for each in cells]
    symbols = [[run.profile.symbols[at] for at in own.tolist()] for run, own in zip(runs, present, strict=True)]
    names = [
        [_name_of(symbol, side, count) for symbol, count in zip(own, counts[indexes].tolist(), strict=True)]
        for own, counts, indexes in zip(symbols, calls, present, strict=True)
    ]
    matches = match_names(names, across_formats=runs[0].kernels_only)
    placed, columns = [], []
    for at, run in enumerate(runs):
        row_of = np.zeros(len(run.profile.symbols), np.intp)
        members = [(index, row) for row, match in enumerate(matches) for index in match.members[at]]
        row_of[present[at][[index for index, _ in members]]] = [row for _, row in members]
        own = _Placed(cells[at].exclusive[:, metrics[at]], row_of[cells[at].symbol], *_peers(run, cells[at], by_thread))
        sums = add_up(own.row, own.values, len(matches))
        counts = add_up(row_of[present[at]], calls[at][present[at]], len(matches))
        columns.append([sums, counts, sums / own.peers, np.where(np.isnan(sums), np.nan, _maxima(own, len(matches)))])
        placed.append(own)
    rows = [
        Row(match, [symbols[at][index] for at, own in enumerate(match.members) for index in own]) for match in matches
    ]
    figures = Figures(*np.array(columns).transpose(1, 2, 0))
    return SideTable(side, runs[0].profile.metrics[metrics[0]], rows, figures, placed)


def _measured(cells: Cells, metric: int) -> Cells:
    return cells.where(np.isfinite(cells.exclusive[:, metric]))


def _name_of(symbol: Symbol, side: Side, calls: float) -> Name:
    # A function's samples are listed under its first line that was hit, which changes from run to run.
    text, line = (symbol.short_name, None) if side is Side.SAMPLES else (symbol.name, symbol.line)
    group = symbol.kind if symbol.kind in (Kind.KERNEL, Kind.COPY) else ""
    return Name(text, group, symbol.file, line, calls if calls == calls else None)


def _peers(run: ComparedRun, cells: Cells, by_thread: bool) -> tuple[NDArray[np.intp], int]:
    """The rank or thread of each cell, counted from 0 among those that have rows, and their number."""
    present = np.flatnonzero(np.bincount(cells.thread))
    labels = present if by_thread else np.array([run.profile.threads[at].node for at in present.tolist()])
    distinct, places = np.unique(labels, return_inverse=True)
    of_thread = np.zeros(len(run.profile.threads), np.intp)
    of_thread[present] = places
    return of_thread[cells.thread], len(distinct)


def _maxima(cells: _Placed, rows: int) -> Floats:
    """A rank can have several values in one row, from its threads or from names that were joined."""
    places = cells.row * cells.peers + cells.peer
    if rows * cells.peers <= _MOST_CELLS:
        return np.asarray(np.bincount(places, cells.values, rows * cells.peers).reshape(rows, -1).max(axis=1))
    distinct, inverse = np.unique(places, return_inverse=True)
    maxima = np.zeros(rows)
    np.maximum.at(maxima, distinct // cells.peers, np.bincount(inverse, cells.values))
    return maxima
