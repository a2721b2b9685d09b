"""The CPU profile: a tree of sampled call stacks, printed bottom up, top down or flat."""

import re
from dataclasses import dataclass

from profrepair.core.limits import TAG_DEPTH
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.common_rules import SUMS_DISAGREE
from profrepair.formats.nvprof import cells
from profrepair.formats.nvprof.process import Process
from profrepair.formats.nvprof.rows import CPU
from profrepair.formats.nvprof.table import Header, Table, is_unclosed

# Before CUDA 8 there is no Time column, and the tree's bars stand before the percentage.
_ROW = re.compile(rf"([ |]*+)(\d{{1,3}}[.,]\d\d)%(?:\s+({cells.TIME}))?(\s[\s|]*+)(\S.*)", re.ASCII)
_ROW_START = re.compile(r"[ |]*+\d+\.\d\d%", re.ASCII)
_SHARE_AND_TIME = re.compile(rf"\d% +{cells.TIME} {{2}}|\| +\S+% ", re.ASCII)


@dataclass
class Frame:
    name: str
    indent: int
    value: float
    """Microseconds, or a percentage where the table has no times."""
    own: float
    """What the frames under it leave of `value`."""


class CpuProfile(Table):
    """The tree or list of sampled host routines."""

    may_be_empty = True

    def __init__(self, process: Process, at: int, is_top_down: bool) -> None:
        super().__init__(Header([], None), process, at)
        self._is_top_down = is_top_down
        self._stack: list[Frame] = []
        self._has_times: bool | None = None
        self._percent = self._slack = 0.0

    def take(self, text: str, line: Line) -> bool:
        if text.split() == ["Time(%)", "Time", "Name"]:
            self._has_times = True
            return True
        found = _ROW.fullmatch(text)
        time = cells.time_of(found[3] or "") if found else None
        if self._has_times is None and found:
            self._has_times = time is not None
        if not found or self._has_times != (time is not None) or is_unclosed(found[5], line):
            return bool(_ROW_START.match(text) and self.refuse(line))
        percent = float(found[2].replace(",", "."))
        value = time.value if time else percent
        indent = len(found[4] if time else found[1])
        # A level is two columns deep. An indent of one is the padding of a number.
        self._unwind(indent - 1)
        if self._stack:
            self._stack[-1].own -= value
        else:
            self._percent += percent
            self._slack += 0.01
        self.rows += 1
        self.process.rows[CPU] += 1
        self.findings.checksum_values([value])
        self._stack.append(Frame(found[5], indent, value, value))
        return True

    def for_next_thread(self, at: int) -> "CpuProfile":
        """Each thread's tree adds up to 100% by itself."""
        self.close(None)
        return CpuProfile(self.process, at, self._is_top_down)

    def close(self, cut_at: int | None) -> None:
        self._unwind(-1)
        super().close(cut_at)
        # Less than 100 is normal: a threshold hides the small routines.
        if self._percent > 100 + self._slack:
            self.findings.flag(
                SUMS_DISAGREE,
                f"the routines of the CPU profile add up to {self._percent:.6g}%",
                line=self.at,
                effect="Callers are counted as routines with time of their own.",
                remedy="The tree has lost its indents. Go back to the original log.",
            )
        elif cut_at and self._percent < 100 - self._slack:
            self.flag_cut(f"the CPU profile has no last line, and adds up to {self._percent:.6g}%", cut_at)

    def _resembles_text_row(self, text: str) -> bool:
        return _SHARE_AND_TIME.search(text) is not None

    def _unwind(self, indent: int) -> None:
        stack, loader = self._stack, self.process.loader
        while stack and stack[-1].indent >= indent:
            if loader:
                names, frame = [each.name for each in stack[:TAG_DEPTH]], stack[-1]
                # What is left of a frame can be no more than the rounding of those under it.
                own = frame.own if frame.own > 1e-4 * frame.value else 0
                if self._is_top_down:
                    loader.add_samples(names, own, own, bool(self._has_times))
                else:
                    loader.add_samples(names[::-1], own, frame.value * (len(stack) == 1), bool(self._has_times))
            stack.pop()
