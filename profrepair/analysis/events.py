"""User events and counters, combined over threads."""

from typing import NamedTuple

import numpy as np

from profrepair.model import Profile
from profrepair.model.totals import add_up
from profrepair.names.display import readable


class EventSum(NamedTuple):
    name: str
    samples: float
    minimum: float
    mean: float
    maximum: float


def event_sums(profile: Profile) -> list[EventSum]:
    tables = [thread.events for thread in profile.threads if thread.events]
    if not tables:
        return []
    present, places = np.unique(np.concatenate([table.symbol for table in tables]), return_inverse=True)
    samples, minimum, mean, maximum = np.hstack(
        [[each.samples, each.minimum, each.mean, each.maximum] for each in tables]
    )
    # A thread that never saw the event has no extremes, whatever its row holds.
    seen = samples != 0
    least, greatest = np.full((2, len(present)), np.nan)
    with np.errstate(all="ignore"):
        np.fmin.at(least, places[seen], minimum[seen])
        np.fmax.at(greatest, places[seen], maximum[seen])
        counts = add_up(places, samples)
        means = np.bincount(places[seen], (samples * mean)[seen], len(present)) / counts
    names = [readable(profile.symbols[index].name) for index in present]
    return list(map(EventSum, names, counts.tolist(), least.tolist(), means.tolist(), greatest.tolist()))
