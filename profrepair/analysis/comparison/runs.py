"""One run as it takes part in a comparison."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from profrepair.core.errors import ProfrepairError
from profrepair.engine.load.soundness import JudgedRun
from profrepair.model import Category, Kind, Profile, Side
from profrepair.model.totals import Cells, Totals


class NotComparableError(ProfrepairError):
    """The runs cannot be compared. Each argument is a reason."""


@dataclass(frozen=True)
class ComparedRun:
    judged: JudgedRun
    profile: Profile
    """Without the ranks that are left out."""
    kernels_only: bool = False
    is_summary: bool = False
    """The profiler kept only the sum of all threads."""

    @property
    def path(self) -> str:
        return self.judged.path

    @cached_property
    def sides(self) -> dict[Side, Cells]:
        """The rows to compare. Within a side none repeats the time of another, and none is idle time."""
        totals, symbols = Totals(self.profile), self.profile.symbols
        sides = {side: cells for side, cells in totals.sides.items() if side is not Side.REGIONS}
        if Side.DEVICE in sides:
            # The GPU driver's own thread sleeps for as long as the run lasts.
            drivers = {at for at, symbol in enumerate(symbols) if symbol.category is Category.UNNAMED_THREAD}
            if drivers and Side.HOST in sides:
                sides[Side.HOST] = _without(sides[Side.HOST], drivers)
            if self.kernels_only:
                others = {at for at, symbol in enumerate(symbols) if symbol.kind is not Kind.KERNEL}
                sides[Side.DEVICE] = _without(sides[Side.DEVICE], others)
        return {
            side: cells
            for side, cells in sides.items()
            if len(cells) and (side is Side.DEVICE or not self.kernels_only)
        }


def _without(cells: Cells, symbols: set[int]) -> Cells:
    return cells.where(~np.isin(cells.symbol, list(symbols)))
