"""The parts of a run that the page can show alone: each thread, and each rank where ranks have several threads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from profrepair.analysis.imbalance import Peers
from profrepair.analysis.selection import label_of
from profrepair.model import Profile
from profrepair.model.totals import Indexes


class Scope(NamedTuple):
    label: str
    """In the page's list."""
    name: str
    """In a sentence."""
    threads: list[int]


class Scopes:
    """The threads come first, so a thread's index is that of its scope."""

    def __init__(self, profile: Profile) -> None:
        ranks: dict[int, list[int]] = {}
        for index, thread in enumerate(profile.threads):
            ranks.setdefault(thread.node, []).append(index)
        is_rank = 1 < len(ranks) == len(profile.threads)
        self._scopes = [
            Scope(label_of(thread), f"rank {thread.node}" if is_rank else f"thread {label_of(thread)}", [index])
            for index, thread in enumerate(profile.threads)
        ]
        self.groupings: list[Indexes] = [np.arange(len(profile.threads), dtype=np.int32)]
        """Each gives every thread a column. Their columns, one after the other, are the scopes."""
        if 1 < len(ranks) < len(profile.threads):
            self._scopes += [Scope(f"rank {node}", f"rank {node}", threads) for node, threads in ranks.items()]
            columns = {node: column for column, node in enumerate(ranks)}
            self.groupings.append(np.array([columns[thread.node] for thread in profile.threads], np.int32))

    def __len__(self) -> int:
        return len(self._scopes)

    def __iter__(self) -> Iterator[Scope]:
        return iter(self._scopes)

    def holding(self, thread: int) -> list[int]:
        """The thread's own scope, then its rank's if it has one."""
        return [thread, *(len(ranks) + int(ranks[thread]) for ranks in self.groupings[1:])]

    def of_threads(self, threads: Indexes) -> list[Indexes]:
        """As `holding`, for many threads at once."""
        return [threads, *(len(ranks) + ranks[threads] for ranks in self.groupings[1:])]

    def of_peers(self, peers: Peers) -> list[int]:
        return [self.holding(thread)[-1 if peers.noun == "rank" else 0] for thread in peers.threads.tolist()]
