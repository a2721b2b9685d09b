"""Finds the table of a page whose parent page is lost.

When a table grows, SQLite puts its new inner pages at the end of the file. A cut therefore takes away the way to tens
of thousands of earlier rows that are still there. A page does not name its table, so it is used only where no other
table can have held it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from profrepair.formats.nsight.database.pages import Leaf


class Vacancy(NamedTuple):
    """The rows that a table lacks."""

    widths: range
    gaps: list[range]
    """Of rowids, in rising order."""

    def fits(self, leaf: Leaf) -> bool:
        after = bisect_right(self.gaps, leaf.first_rowid, key=lambda gap: gap.start)
        return leaf.width in self.widths and after > 0 and leaf.last_rowid < self.gaps[after - 1].stop


def assign(orphans: list[Leaf], vacancies: Mapping[str, Vacancy]) -> dict[str, list[Leaf]]:
    """The pages of each table, in the order of their rows."""
    claimed = defaultdict(list)
    for leaf in sorted(orphans):
        tables = [table for table, vacancy in vacancies.items() if vacancy.fits(leaf)]
        if len(tables) == 1:
            claimed[tables[0]].append(leaf)
    return {table: list(_in_sequence(leaves)) for table, leaves in claimed.items()}


def _in_sequence(leaves: list[Leaf]) -> Iterator[Leaf]:
    """A page that continues no other, or repeats another's rowids, may be a small table whose definition is lost."""
    reached = None
    for leaf, following in zip(leaves, [*leaves[1:], None], strict=True):
        steps = [] if reached is None else [leaf.first_rowid - reached]
        steps += [following.first_rowid - leaf.last_rowid] if following else []
        if min(steps, default=0) == 1:
            yield leaf
        reached = leaf.last_rowid if reached is None else max(reached, leaf.last_rowid)
