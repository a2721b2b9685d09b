"""Tables and bars that fit the terminal's width."""

import math
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from rich.cells import cell_len, set_cell_size

from profrepair.analysis import figures
from profrepair.core.text import printable
from profrepair.model import Metric
from profrepair.model.totals import Floats, Side, Sum, adds_up, or_zero, weight
from profrepair.names.display import bare, clipped, fitted
from profrepair.reports.styled import Line, Span
from profrepair.show.heading import TOO_LOW

COLOURS = {Side.DEVICE: "green", Side.HOST: "blue", Side.SAMPLES: "magenta", Side.REGIONS: "cyan"}
LABEL_WIDTH = 13
LOST = "?"
_MOST_WRAPPED_LINES = 12
_EIGHTHS = " ▏▎▍▌▋▊▉"
_HEIGHTS = "▁▂▃▄▅▆▇█"
_LEAST_NAME_WIDTH, _WANTED_NAME_WIDTH = 12, 30
_ASCII = str.maketrans(_EIGHTHS[1:] + _HEIGHTS + "…µ", "|||####" + "_.-=+*%#" + "~u")


@dataclass(frozen=True)
class View:
    """What the user asked to see."""

    width: int = 80
    top: int = 10
    """How many rows a table has; 0 for all."""
    order: str = "self"


class Named(NamedTuple):
    name: str
    values: Sum
    place: str = ""
    """Tells it from others of its name."""
    depth: int = 0
    is_dim: bool = False
    is_too_low: bool = False


def bar(share: float, width: int) -> str:
    eighths = round(min(max(or_zero(share), 0), 1) * width * 8) or (share > 0)
    return ("█" * (eighths // 8) + _EIGHTHS[eighths % 8]).rstrip().ljust(width)


def sparkline(values: Floats, width: int) -> str:
    """Where there are more values than columns, each column shows the greatest of its own. NaN is a lost value."""
    peaks = np.array([np.fmax.reduce(part) for part in np.array_split(values, min(width, len(values)))])
    known = np.nan_to_num(peaks)
    heights = np.clip(known / (known.max() if known.max() > 0 else 1), 0, 1) * (len(_HEIGHTS) - 1)
    marks = (LOST if np.isnan(peak) else _HEIGHTS[round(height)] for peak, height in zip(peaks, heights, strict=True))
    return "".join(marks)


def labelled(label: str, text: str, view: View, style: str = "") -> Line:
    fitting = clipped(printable(text), view.width - LABEL_WIDTH)
    return Line((label.ljust(LABEL_WIDTH), "bold"), (fitting, style), wraps=False)


def wrapped(text: str, view: View, style: str = "", indent: int = 0) -> Iterator[Line]:
    parts = textwrap.wrap(printable(text), view.width - indent, break_on_hyphens=False, max_lines=_MOST_WRAPPED_LINES)
    return (Line((part, style), indent=indent, wraps=False) for part in parts)


def aside(text: str, view: View) -> Line:
    return Line((clipped(printable(text), view.width), "dim"), wraps=False)


def table(
    title: str, heads: Sequence[str], rows: Sequence[tuple[Named | str, Sequence[Span]]], view: View
) -> Iterator[Line]:
    """The names take the room that the figures leave."""
    cells = [[(cell, "") if isinstance(cell, str) else cell for cell in row] for _, row in rows]
    widths = [max(cell_len(head), *(cell_len(row[at][0]) for row in cells)) for at, head in enumerate(heads)]
    room = max(view.width - sum(widths) - 2 * len(widths), _LEAST_NAME_WIDTH)
    names = _names([name for name, _ in rows], room)
    room = min(room, max(map(cell_len, [printable(title), *names])))

    def line(name: str, style: str, row: Sequence[tuple[str, str]]) -> Line:
        padded = [
            (" " * (2 + width - cell_len(text)) + text, own) for (text, own), width in zip(row, widths, strict=True)
        ]
        spans = [(set_cell_size(name, room), style), *padded]
        while len(spans) > 1 and not spans[-1][0].strip():
            spans.pop()
        return Line(*spans[:-1], (spans[-1][0].rstrip(), spans[-1][1]), wraps=False)

    yield Line()
    yield line(clipped(printable(title), room), "bold", [(head, "dim") for head in heads])
    for name, (given, _), row in zip(names, rows, cells, strict=True):
        is_dim = isinstance(given, Named) and given.is_dim
        yield line(name, "dim" if is_dim else "", [(text, "dim" if is_dim else style) for text, style in row])


def _names(given: Sequence[Named | str], room: int) -> list[str]:
    def written(name: Named | str, has_place: bool) -> str:
        if isinstance(name, str):
            return clipped(printable(name), room)
        indent = "  " * min(name.depth, 3)
        place = f" {clipped(name.place, room // 2)}" if has_place and name.place else ""
        place += f" {TOO_LOW}" * name.is_too_low
        return indent + fitted(name.name, max(room - len(indent) - cell_len(place), 2)) + place

    short = [written(name, False) for name in given]
    counts = Counter(short)
    return [written(name, True) if counts[text] > 1 else text for name, text in zip(given, short, strict=True)]


@dataclass(frozen=True)
class Measure:
    """How the rows of one table are measured."""

    side: Side
    index: int | None
    metric: Metric | None
    whole: float
    """What a full share is."""

    def own(self, row: Sum) -> float:
        return math.nan if self.index is None else row.exclusive[self.index]

    def inclusive(self, row: Sum) -> float:
        return math.nan if self.index is None else row.inclusive[self.index]

    def mean(self, row: Sum) -> float:
        """With callees, as TAU's pprof gives it. A ratio, a minimum or a maximum has none."""
        if self.metric and not adds_up(self.metric.role):
            return math.nan
        whole = self.inclusive(row)
        return figures.ratio(self.own(row) if math.isnan(whole) else whole, row.calls)

    def ordered(self, rows: Sequence[Named], order: str) -> list[Named]:
        if order == "name":
            return sorted(rows, key=lambda row: row.name.lower())
        keys: dict[str, Callable[[Sum], float]] = {
            "total": self.inclusive,
            "calls": lambda row: row.calls,
            "mean": self.mean,
        }
        key = keys.get(order, lambda row: weight(row, self.index))
        return sorted(rows, key=lambda row: -or_zero(key(row.values)))


def timer_columns(rows: Sequence[Named], measure: Measure, bar_width: int) -> dict[str, list[str]]:
    """By their headings; the bars have none. A column that would be empty, or repeat another, is left out."""
    sums, metric = [row.values for row in rows], measure.metric
    longest = max(or_zero(measure.own(row)) for row in sums)
    own = [figures.amount(measure.own(row), metric) for row in sums]
    inclusive = [figures.amount(measure.inclusive(row), metric) for row in sums]
    is_sampled = measure.side is Side.SAMPLES
    # A region that has only one time holds whatever ran inside it.
    first = "total" if measure.side is Side.REGIONS and inclusive == own else "self"
    columns = {
        first: own,
        "": [bar(figures.ratio(measure.own(row), longest), bar_width) for row in sums] if longest > 0 else [],
        "share": [figures.percent(figures.ratio(measure.own(row), measure.whole)) for row in sums],
        **({"total": inclusive} if inclusive != own else {}),
        "samples" if is_sampled else "calls": [figures.count(row.calls) for row in sums],
        "mean": [] if is_sampled else [figures.amount(measure.mean(row), metric) for row in sums],
    }
    return {head: cells for head, cells in columns.items() if set(cells) - {figures.MISSING}}


def timer_table(title: str, rows: Sequence[Named], measure: Measure, view: View) -> Iterator[Line]:
    """One column gives way where the names need its room."""
    columns = timer_columns(rows, measure, 6 if view.width < 100 else 16)
    room = view.width - sum(2 + max(map(len, [head, *cells])) for head, cells in columns.items())
    if "self" in columns and room < min(max(cell_len(bare(row.name)) for row in rows), _WANTED_NAME_WIDTH):
        columns.pop("share" if view.order == "total" else "total", None)
    styles = ["" if head else COLOURS[measure.side] for head in columns]
    cells = [list(zip((column[at] for column in columns.values()), styles, strict=True)) for at in range(len(rows))]
    yield from table(title, list(columns), list(zip(rows, cells, strict=True)), view)


def in_ascii(line: Line) -> Line:
    """For a terminal whose encoding has no blocks."""
    return Line(*((text.translate(_ASCII), style) for text, style in line.spans), indent=line.indent, wraps=line.wraps)
