"""Works out from the times of a thread's slices which one called which."""

from typing import NamedTuple

import numpy as np

from profrepair.formats.trace.events import Integers

ROOT = 0


class Calls(NamedTuple):
    """A value for each slice."""

    path: Integers
    own_time: Integers
    subcalls: Integers


class CallTree:
    """The call paths of one trace. Each is a number, with a parent and the symbol of its last routine."""

    def __init__(self) -> None:
        self.parents, self.symbols, self.depths = [ROOT], [-1], [0]
        self.is_recursive = [False]
        """The routine stands above itself in the path, so its inclusive time is counted there already."""
        self._paths: dict[tuple[int, int], int] = {}

    def child(self, parent: int, symbol: int, is_recursive: bool = False) -> int:
        path = self._paths.setdefault((parent, symbol), len(self.parents))
        if path == len(self.parents):
            self.parents.append(parent)
            self.symbols.append(symbol)
            self.depths.append(self.depths[parent] + 1)
            self.is_recursive.append(is_recursive)
        return path

    def add_thread(self, symbols: Integers, starts: Integers, durations: Integers) -> Calls:
        """The slices must be in order of time. Each moment belongs to the slice that began last of those then open."""
        count, known = len(symbols), self._paths
        paths, parents = [ROOT] * (count + 1), [count] * count
        ends, symbol_of = [*(starts + durations).tolist(), 2**63], symbols.tolist()
        times_open = dict.fromkeys(symbol_of, 0)
        covered_until = starts + durations
        top = count
        for index, start in enumerate(starts.tolist()):
            end = ends[index]
            while ends[top] <= start or ends[top] < end:
                if ends[top] > start:
                    # The two cross, and neither called the other.
                    covered_until[top] = start
                times_open[symbol_of[top]] -= 1
                top = parents[top]
            symbol = symbol_of[index]
            paths[index] = known.get((paths[top], symbol)) or self.child(paths[top], symbol, times_open[symbol] > 0)
            times_open[symbol] += 1
            parents[index], top = top, index
        covered, parent = covered_until - starts, np.array(parents, np.int64)
        in_callees = np.zeros(count + 1, np.int64)
        np.add.at(in_callees, parent, covered)
        subcalls = np.bincount(parent, minlength=count + 1)[:count].astype(np.int64)
        return Calls(np.array(paths[:count], np.int64), covered - in_callees[:count], subcalls)
