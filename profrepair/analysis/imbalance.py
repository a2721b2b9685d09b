"""How evenly the work is spread: over ranks, or over the threads of a run with one rank."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from profrepair.analysis.hot_spots import ProfileAnalysis
from profrepair.analysis.selection import place_of
from profrepair.model import Category, Profile
from profrepair.model.totals import Cells, Floats, Indexes, Side, weight

_CELLS_AT_ONCE = 1_000_000
_MOST_UNEVEN = 5


class Peers(NamedTuple):
    """What is compared. A rank whose file is empty is none of them: it would lower every mean."""

    noun: str
    labels: list[str]
    of_thread: Indexes


class Spread(NamedTuple):
    """How one name's value is spread over the ranks or threads."""

    symbol: int
    values: Floats
    """One for each peer."""
    mean: float
    maximum: float
    slowest: str

    @property
    def ratio(self) -> float | None:
        """None where negative values make it meaningless."""
        return round(float(self.maximum / self.mean), 3) if self.mean > 0 and self.values.min() >= 0 else None

    @property
    def excess(self) -> float:
        return self.maximum - self.mean


def peers_of(profile: Profile, cells: Cells) -> Peers | None:
    present = np.flatnonzero(np.bincount(cells.thread))
    places = [place_of(profile.threads[index]) for index in present]
    by_rank = len({place[0] for place in places}) > 1
    names = [str(place[0]) if by_rank else ".".join(map(str, place)) for place in places]
    columns = {name: column for column, name in enumerate(dict.fromkeys(names))}
    of_thread = np.zeros(len(profile.threads), np.int32)
    of_thread[present] = [columns[name] for name in names]
    return Peers("rank" if by_rank else "thread", list(columns), of_thread) if len(columns) > 1 else None


def spreads(cells: Cells, peers: Peers, symbols: list[int], metric: int) -> Iterator[Spread]:
    """Ranks are meant to do alike, so one that never ran a routine counts as zero. Threads have their own jobs."""
    step = max(_CELLS_AT_ONCE // len(peers.labels), 1)
    for batch in (symbols[start : start + step] for start in range(0, len(symbols), step)):
        for symbol, values in zip(batch, cells.grid(batch, cells.exclusive[:, metric], peers.of_thread), strict=True):
            filled = np.where(np.isfinite(values), values, 0)
            compared = len(values) if peers.noun == "rank" else np.count_nonzero(~np.isnan(values))
            if compared > 1:
                slowest = int(filled.argmax())
                yield Spread(symbol, filled, (filled / compared).sum(), filled[slowest], peers.labels[slowest])


def most_uneven(analysis: ProfileAnalysis) -> Iterator[tuple[Side, Peers, list[Spread]]]:
    """For the host and the devices, the routines whose slowest rank is furthest above the mean."""
    symbols = analysis.profile.symbols
    for side in (Side.HOST, Side.DEVICE):
        metric = analysis.metrics.get(side)
        if metric is None or not (peers := peers_of(analysis.profile, cells := analysis.totals.sides[side])):
            continue
        # Worth a look: a twentieth above the mean, and a thousandth of all that a rank does.
        least = analysis.total(side) / len(peers.labels) / 1000
        rows = [row.symbol for row in cells.sums if weight(row, metric) > least]
        busy = [symbol for symbol in rows if not analysis.is_waiting(symbols[symbol])]
        # The root timer of a main thread does other work than those of the threads that it starts.
        alike = [symbol for symbol in busy if peers.noun == "rank" or symbols[symbol].category is not Category.ROOT]
        found = (each for each in spreads(cells, peers, alike, metric) if each.excess > max(each.mean / 20, least))
        yield side, peers, heapq.nlargest(_MOST_UNEVEN, found, key=lambda spread: spread.excess)
