"""What lies below and around one name: its lines, regions and kernels, its callers and callees, its raw fields."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from profrepair.analysis.figures import amount
from profrepair.analysis.hot_spots import ProfileAnalysis
from profrepair.analysis.places import location_of
from profrepair.core import limits
from profrepair.core.text import decode, listed
from profrepair.formats.api.reading import SourceFinder
from profrepair.model import Kind, Metric
from profrepair.model.totals import Floats, Sum, combine, is_sample
from profrepair.names.display import readable

INSIDE, PART_OF, SAMPLED_LINES = "Inside it", "Part of", "Sampled lines"
CALLED_BY, CALLS = "Called by", "Calls"
NESTED = (INSIDE, PART_OF)
"""The tables whose rows have an order of their own."""
REMARKS = {CALLED_BY: "the figures are this routine's own, split by its callers; they are not the callers' time"}
"""What a table needs said, so that it is not misread."""

_TIME = Metric(name="time", unit="us")
_MOST_SOURCE_LINES = 400
_LINES_WITHOUT_A_COUNT = 20


class Related(NamedTuple):
    name: str
    values: Sum
    depth: int = 0
    line: int | None = None


class Excerpt(NamedTuple):
    path: str
    first_line: int
    lines: list[str]


class Details:
    """Looks up what belongs to a symbol, over all threads."""

    def __init__(self, analysis: ProfileAnalysis, sources: SourceFinder | None = None) -> None:
        self.profile, totals = analysis.profile, analysis.totals
        self.sums = {row.symbol: row for row in totals.sums_with_call_paths}
        self.source_files: dict[str, tuple[str, list[str]] | None] = {}
        """The path and lines of each source file that was looked for, by the name that the profile gives it."""
        self._totals, self._sources = totals, sources

    def around(self, symbol: int) -> dict[str, list[Related]]:
        """Tables by their headings. Parts keep the order of the source; the rest are for the caller to sort."""
        own = self.profile.symbols[symbol]
        if is_sample(own):
            tables = {SAMPLED_LINES: self._sampled_lines[symbol]}
        else:
            tables = {PART_OF: self._owners(symbol), INSIDE: list(self._parts(symbol, 0))}
        for heading, names in self._neighbours.get(own.call_path[-1], {}).items():
            tables[heading] = [Related(name, _merged(rows, self.profile.metrics)) for name, rows in names.items()]
        return {heading: rows for heading, rows in tables.items() if rows}

    def fields(self, symbol: int | None) -> dict[str, str]:
        """Raw fields under the file's own names, and the range of each number that single launches have."""
        fields = {name: listed(values, 6) for name, values in self._raw_fields.get(symbol, {}).items()}
        for name, extremes in self._launch_ranges.get(-1 if symbol is None else symbol, {}).items():
            metric = _TIME if name == "duration" else next((m for m in self.profile.metrics if m.name == name), None)
            fields[name] = " to ".join(dict.fromkeys(amount(value, metric) for value in extremes))
        return fields

    def excerpt(self, symbol: int) -> Excerpt | None:
        own = self.profile.symbols[symbol]
        inner = [*self._parts(symbol, 0), *self._sampled_lines.get(symbol, ())]
        marked = [line for line in (own.line, *(part.line for part in inner)) if line and line > 0]
        if not own.file or not marked or not (source := self._source(own.file)):
            return None
        first = min(marked) if own.line_count else max(min(marked) - 3, 1)
        last = max(*marked, first + (own.line_count or _LINES_WITHOUT_A_COUNT) - 1)
        lines = source[1][first - 1 : min(last, first + _MOST_SOURCE_LINES - 1)]
        return Excerpt(source[0], first, lines) if lines else None

    def _source(self, file: str) -> tuple[str, list[str]] | None:
        if self._sources and file not in self.source_files:
            found = next(self._sources.find(file, self.profile.path), None)
            # A sampler names the executable where it has no source file.
            is_text = found is not None and b"\0" not in found.content[:4096]
            lines = decode(found.content).removeprefix("\ufeff").split("\n") if found and is_text else []
            self.source_files[file] = (found.path, [line.rstrip().expandtabs() for line in lines]) if found else None
        return self.source_files.get(file)

    def _owners(self, symbol: int) -> list[Related]:
        owners: list[int] = []
        while (parent := self.profile.symbols[symbol].parent) is not None and len(owners) < limits.TAG_DEPTH:
            owners.insert(0, symbol := parent)
        known = (index for index in owners if index in self.sums)
        return [
            Related(readable(self.profile.symbols[at].name), self.sums[at], depth) for depth, at in enumerate(known)
        ]

    def _parts(self, symbol: int, depth: int) -> Iterator[Related]:
        for child in self._children.get(symbol, ()) if depth < limits.TAG_DEPTH else ():
            part = self.profile.symbols[child]
            name = f"line {part.line}" if part.kind is Kind.LINE and part.line else readable(part.name)
            if child in self.sums:
                yield Related(name, self.sums[child], depth, part.line)
            yield from self._parts(child, depth + 1)

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        symbols, children = self.profile.symbols, defaultdict(list)
        for index in sorted(range(len(symbols)), key=lambda index: symbols[index].line or 0):
            if (parent := symbols[index].parent) is not None:
                children[parent].append(index)
        return children

    @cached_property
    def _sampled_lines(self) -> dict[int, list[Related]]:
        lines = defaultdict(list)
        for row in self._totals.samples.sums:
            if (sample := self.profile.symbols[row.symbol]).line:
                function = int(self._totals.function_of_sample[row.symbol])
                lines[function].append(Related(location_of(sample, is_brief=True), row, line=sample.line))
        return lines

    @cached_property
    def _neighbours(self) -> dict[str, dict[str, dict[str, list[Sum]]]]:
        """The last two names of a callpath are exact, however short it was cut."""
        found: dict[str, dict[str, dict[str, list[Sum]]]] = {}

        def add(owner: str, heading: str, name: str, row: Sum) -> None:
            found.setdefault(owner, {}).setdefault(heading, {}).setdefault(name, []).append(row)

        for index, row in self.sums.items():
            symbol = self.profile.symbols[index]
            if not symbol.callers:
                continue
            *_, caller, leaf = symbol.call_path
            if symbol.sampled_in is not None:
                add(symbol.sampled_in, "Sampled inside it", symbol.short_name, row)
            else:
                add(leaf, CALLED_BY, readable(caller), row)
                add(caller, CALLS, readable(leaf), row)
        return found

    @cached_property
    def _raw_fields(self) -> dict[int | None, dict[str, dict[str, None]]]:
        found: dict[int | None, dict[str, dict[str, None]]] = {}
        for field in (field for thread in self.profile.threads for field in thread.raw_fields):
            found.setdefault(field.symbol, {}).setdefault(field.name, {})[field.value] = None
        return found

    @cached_property
    def _launch_ranges(self) -> dict[int, dict[str, tuple[float, float]]]:
        extremes: dict[str, Floats] = defaultdict(lambda: np.full((2, len(self.profile.symbols)), np.nan))
        for launches in filter(None, (thread.launches for thread in self.profile.threads)):
            for name, values in {"duration": launches.duration, **launches.columns}.items():
                np.fmin.at(extremes[name][0], launches.symbol, values)
                np.fmax.at(extremes[name][1], launches.symbol, values)
        ranges: dict[int, dict[str, tuple[float, float]]] = defaultdict(dict)
        for name, (least, greatest) in extremes.items():
            for symbol in np.flatnonzero(~np.isnan(least)).tolist():
                ranges[symbol][name] = float(least[symbol]), float(greatest[symbol])
        return ranges


def _merged(rows: list[Sum], metrics: Sequence[Metric]) -> Sum:
    if len(rows) == 1:
        return rows[0]
    values, one_place = np.array([(row.exclusive, row.inclusive) for row in rows]), np.zeros(len(rows), np.intp)
    exclusive, inclusive = (
        [float(combine(one_place, values[:, part, at], metric.role)[0]) for at, metric in enumerate(metrics)]
        for part in (0, 1)
    )
    return Sum(rows[0].symbol, sum(row.calls for row in rows), exclusive, inclusive)
