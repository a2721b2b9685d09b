"""How evenly the work is spread: over ranks, or over the threads of a run with one rank."""

from typing import NamedTuple

import numpy as np

from profrepair.exports.analysis.choosing import place_of
from profrepair.exports.analysis.totals import Cells, Floats, Indexes
from profrepair.model import Profile


class Peers(NamedTuple):
    """What is compared. A rank whose file is empty is none of them: it would lower every mean."""

    noun: str
    labels: list[str]
    of_thread: Indexes


class Spread(NamedTuple):
    symbol: int
    values: Floats
    """One for each peer. NaN where it never ran."""
    mean: float
    maximum: float
    slowest: str


def peers_of(profile: Profile, cells: Cells) -> Peers | None:
    present = np.flatnonzero(np.bincount(cells.thread))
    places = [place_of(profile.threads[index]) for index in present]
    by_rank = len({place[0] for place in places}) > 1
    names = [str(place[0]) if by_rank else ".".join(map(str, place)) for place in places]
    columns = {name: column for column, name in enumerate(dict.fromkeys(names))}
    of_thread = np.zeros(len(profile.threads), np.int32)
    of_thread[present] = [columns[name] for name in names]
    return Peers("rank" if by_rank else "thread", list(columns), of_thread) if len(columns) > 1 else None


def spreads(cells: Cells, peers: Peers, symbols: list[int], metric: int) -> list[Spread]:
    """Ranks are meant to do alike, so one that never ran a routine counts as zero. Threads have their own jobs."""
    found = []
    for symbol, values in zip(symbols, cells.grid(symbols, cells.exclusive[:, metric], peers.of_thread), strict=True):
        filled = np.nan_to_num(values)
        compared = len(values) if peers.noun == "rank" else np.count_nonzero(~np.isnan(values))
        if compared > 1:
            slowest = int(filled.argmax())
            found.append(Spread(symbol, values, (filled / compared).sum(), filled[slowest], peers.labels[slowest]))
    return found
