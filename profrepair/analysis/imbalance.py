"""How evenly the work is spread: over ranks, or over the threads of a run with one rank."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from profrepair.analysis.hot_spots import CATCH_ALL, ProfileAnalysis
from profrepair.analysis.selection import place_of
from profrepair.model import Category
from profrepair.model.totals import Floats, Indexes, Side, adds_up, weight

_CELLS_AT_ONCE = 1_000_000
_MOST_UNEVEN = 5
_LEAST_SHARED = 0.8


class Peers(NamedTuple):
    """What is compared: those that have rows on one side, or may have lost them."""

    noun: str
    labels: list[str]
    of_thread: Indexes
    """For each thread that is part of one, its index in `labels`."""
    threads: Indexes
    """For each, its first thread."""


class Spread(NamedTuple):
    """How one name's value is spread over the ranks or threads. Lost values are left out of every figure."""

    symbol: int
    values: Floats
    """One for each peer. NaN where it is lost."""
    mean: float
    maximum: float
    slowest: str
    certain_excess: float
    """How far the slowest is above the mean, whatever the lost values were."""
    absent: int
    """How many threads never ran it, and so are left out of every figure too."""

    @property
    def ratio(self) -> float | None:
        """None where negative values make it meaningless."""
        return self.maximum / self.mean if self.mean > 0 and not (self.values < 0).any() else None

    @property
    def lost(self) -> int:
        return int(np.isnan(self.values).sum())


def peers_of(analysis: ProfileAnalysis, side: Side) -> Peers | None:
    threads, losses = analysis.profile.threads, analysis.losses(side)
    present = np.flatnonzero(losses.is_damaged | (np.bincount(losses.cells.thread, minlength=len(threads)) > 0))
    places = [place_of(threads[index]) for index in present]
    by_rank = len({place[0] for place in places}) > 1
    names = [str(place[0]) if by_rank else ".".join(map(str, place)) for place in places]
    columns = {name: column for column, name in enumerate(dict.fromkeys(names))}
    of_thread = np.zeros(len(threads), np.int32)
    of_thread[present] = [columns[name] for name in names]
    first = present[np.unique(of_thread[present], return_index=True)[1]].astype(np.int32)
    return Peers("rank" if by_rank else "thread", list(columns), of_thread, first) if len(columns) > 1 else None


def spreads(analysis: ProfileAnalysis, side: Side, peers: Peers, symbols: list[int], metric: int) -> Iterator[Spread]:
    """Ranks are meant to do alike, so one that never ran a routine counts as zero. Threads have their own jobs."""
    if not adds_up(analysis.profile.metrics[metric].role):
        return
    losses = analysis.losses(side)
    step = max(_CELLS_AT_ONCE // len(peers.labels), 1)
    for batch in (symbols[start : start + step] for start in range(0, len(symbols), step)):
        grid = losses.cells.grid(batch, losses.cells.exclusive[:, metric], peers.of_thread)
        for symbol, values, is_lost in zip(batch, grid, losses.grid(batch, metric, peers.of_thread), strict=True):
            has_value = np.isfinite(values)
            is_compared = ~is_lost & (has_value | (peers.noun == "rank"))
            if (compared := int(is_compared.sum())) < 2:
                continue
            filled = np.where(has_value, values, 0)
            slowest = int(np.where(is_compared, filled, -np.inf).argmax())
            mean, maximum = float((filled[is_compared] / compared).sum()), float(filled[slowest])
            # The spread would be most even if each lost value equalled the greatest.
            excess = (maximum - mean) * compared / (compared + int(is_lost.sum()) + losses.unplaced)
            absent = int((~is_compared & ~is_lost).sum())
            known = np.where(is_lost, np.nan, filled)
            yield Spread(symbol, known, mean, maximum, peers.labels[slowest], excess, absent)


def uneven(analysis: ProfileAnalysis, side: Side, peers: Peers, metric: int) -> Iterator[Spread]:
    """The work that is worth a look: a twentieth above the mean, and a thousandth of all that a rank does."""
    if peers.noun != "rank" and not _share_their_work(analysis, side):
        return
    symbols, least = analysis.profile.symbols, _work_of_one(analysis, side, peers, metric) / 1000
    rows = [row.symbol for row in analysis.totals.sides[side].sums if weight(row, metric) > least]
    busy = [symbol for symbol in rows if not analysis.is_waiting(symbols[symbol])]
    # The root timer of a main thread does other work than those of the threads that it starts.
    alike = [symbol for symbol in busy if peers.noun == "rank" or symbols[symbol].category is not Category.ROOT]
    for spread in spreads(analysis, side, peers, alike, metric):
        if spread.certain_excess > max((spread.maximum - spread.certain_excess) / 20, least):
            yield spread


def _share_their_work(analysis: ProfileAnalysis, side: Side) -> bool:
    """Does some thread run hardly any routine of its own, as in an OpenMP team? Others have different jobs."""
    losses = analysis.losses(side)
    is_code = np.array([each.category not in CATCH_ALL for each in analysis.profile.symbols], bool)
    cells = losses.cells.where(is_code[losses.cells.symbol] & ~losses.is_damaged[losses.cells.thread])
    shared = np.bincount(cells.thread, np.bincount(cells.symbol)[cells.symbol] > 1)
    return bool(((shared > 0) & (shared >= _LEAST_SHARED * np.bincount(cells.thread))).any())


def _work_of_one(analysis: ProfileAnalysis, side: Side, peers: Peers, metric: int) -> float:
    """Of ranks, the least that an undamaged one does: unlike their mean, no loss can lower that."""
    if peers.noun != "rank":
        return analysis.total(side) / len(peers.labels)
    losses, count = analysis.losses(side), len(peers.labels)
    values = np.nan_to_num(losses.cells.exclusive[:, metric], posinf=0, neginf=0)
    sums = np.bincount(peers.of_thread[losses.cells.thread], values, count)
    whole = np.delete(sums, peers.of_thread[losses.is_damaged])
    return float(whole.min() if len(whole) else sums.mean())


def most_uneven(analysis: ProfileAnalysis) -> Iterator[tuple[Side, Peers, list[Spread]]]:
    """For the host and the devices, the routines whose slowest rank is furthest above the mean."""
    for side in (Side.HOST, Side.DEVICE):
        metric = analysis.metrics.get(side)
        if metric is not None and analysis.adds_up(side) and (peers := peers_of(analysis, side)):
            found = uneven(analysis, side, peers, metric)
            yield side, peers, heapq.nlargest(_MOST_UNEVEN, found, key=lambda spread: spread.certain_excess)
