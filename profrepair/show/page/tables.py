"""The rows of the page's tables and heat map: over all threads, and for each thread and rank."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import orjson

from profrepair.analysis.details import NESTED, REMARKS, Details, Related
from profrepair.analysis.hot_spots import HEADINGS, ProfileAnalysis
from profrepair.analysis.imbalance import peers_of, spreads
from profrepair.analysis.places import location_of
from profrepair.core.text import printable, shorten
from profrepair.model import Kind, MetricRole
from profrepair.model.totals import Cells, Floats, Side, Sum, add_up, adds_up, or_zero, weight
from profrepair.names.display import fitted
from profrepair.show.page.scopes import Scopes

Json = dict[str, Any]

_ROW_BYTES = 1_500_000
_SCOPE_VALUES = 240_000
_HOTTEST_OF_A_SCOPE = 10
_MOST_SINGLE_FIGURES = 100_000
_MOST_RELATED = 50
_LONGEST_NAME = 600


def texts(fields: dict[str, str]) -> dict[str, str]:
    return {printable(name): printable(shorten(text, 2000)) for name, text in fields.items()}


def side_content(
    analysis: ProfileAnalysis,
    details: Details,
    side: Side,
    scopes: Scopes,
    named: Mapping[int | None, set[int]],
    room: float,
) -> Json:
    """`named` has each metric that the side can be measured by, with the symbols that its cards name."""
    cells, losses = analysis.totals.sides[side], analysis.losses(side)
    metrics = range(len(analysis.profile.metrics))
    in_full = _rows_in_full(analysis, side, scopes, named, room) if len(scopes) > 1 else {}
    is_all_held = all(len(symbols) == len(cells.sums) for symbols in in_full.values())
    hottest = [] if is_all_held else list(_hottest_of_scopes(cells, scopes, list(named), room))
    needed = {row.symbol for _, row in hottest}.union(*named.values(), *in_full.values())
    rows = _rows(analysis, details, cells, needed, room)
    for metric in named:
        for symbol in losses.too_low(metric) & rows.keys():
            rows[symbol].setdefault("tooLow", []).append(metric)
    _add_rows_in_full(analysis, side, scopes, in_full, rows)
    for scope, row in hottest:
        if len(rows[row.symbol].get("byScope", ())) < len(named):
            rows[row.symbol].setdefault("inScope", {})[str(scope)] = _values(row)
    if peers := peers_of(analysis, side):
        columns = {label: column for column, label in enumerate(peers.labels)}
        for metric in (metric for metric in named if metric is not None):
            for each in spreads(analysis, side, peers, list(rows), metric):
                spread = {"mean": each.mean, "ratio": each.ratio, "slowest": columns[each.slowest]}
                rows[each.symbol].setdefault("spread", {})[str(metric)] = spread
    has_total = side is not Side.REGIONS
    return {
        "heading": HEADINGS[side],
        "rows": list(rows.values()),
        "count": len(cells.sums),
        "wholes": [analysis.totals.total(side, metric) for metric in metrics],
        "scopeWholes": [
            _scope_sums(cells, scopes, cells.exclusive[:, at]) if has_total and adds_up(cells.roles[at]) else None
            for at in metrics
        ],
        "scopeRows": _scope_sums(cells, scopes, np.ones(len(cells))),
        "lacksRows": analysis.lacks_rows(side),
        "damagedScopes": sorted({at for each in np.flatnonzero(losses.is_damaged) for at in scopes.holding(int(each))}),
        "peers": peers and {"noun": peers.noun, "labels": peers.labels, "scopes": scopes.of_peers(peers)},
    }


def _scope_sums(cells: Cells, scopes: Scopes, values: Floats) -> Floats:
    by_thread = np.bincount(cells.thread, np.nan_to_num(values, posinf=0, neginf=0), len(scopes.groupings[0]))
    return np.concatenate([np.bincount(columns, by_thread) for columns in scopes.groupings])


def _rows(analysis: ProfileAnalysis, details: Details, cells: Cells, needed: set[int], room: float) -> dict[int, Json]:
    """By symbol: the hottest that fit, and those that are needed."""
    wholes = [cells.total(metric) for metric in range(len(analysis.profile.metrics))]

    def heat(row: Sum) -> float:
        return max((weight(row, metric) / whole for metric, whole in enumerate(wholes) if whole), default=0)

    rows, left = {}, _ROW_BYTES * room
    for row in sorted(cells.sums, key=lambda row: -or_zero(heat(row))):
        if left >= 0 or row.symbol in needed:
            rows[row.symbol] = _row(analysis, details, row)
            left -= len(orjson.dumps(rows[row.symbol]))
    return rows


def _rows_in_full(
    analysis: ProfileAnalysis, side: Side, scopes: Scopes, named: Mapping[int | None, set[int]], room: float
) -> dict[int | None, list[int]]:
    """For each metric, the symbols whose values the page holds for every scope."""
    values = int(_SCOPE_VALUES * room) // len(scopes)
    count = max(values // (1 + 2 * len(named)), min(values, _HOTTEST_OF_A_SCOPE), 1)
    return {
        metric: sorted(symbols.union(row.symbol for row in analysis.totals.ranked(side, metric)[:count]))
        for metric, symbols in named.items()
    }


def _add_rows_in_full(
    analysis: ProfileAnalysis,
    side: Side,
    scopes: Scopes,
    in_full: Mapping[int | None, list[int]],
    rows: dict[int, Json],
) -> None:
    cells, losses = analysis.totals.sides[side], analysis.losses(side)

    def grid(symbols: list[int], values: Floats, role: MetricRole | None = None) -> Floats:
        return np.hstack([cells.grid(symbols, values, columns, role) for columns in scopes.groupings])

    if symbols := sorted(set().union(*in_full.values())):
        for symbol, calls in zip(symbols, grid(symbols, cells.calls), strict=True):
            rows[symbol] |= {"scopeCalls": calls, "byScope": {}}
    for metric, symbols in in_full.items():
        lost = np.hstack([losses.grid(symbols, metric, columns) for columns in scopes.groupings])
        columns = {"self": cells.exclusive, "total": cells.inclusive}
        grids = (
            {}
            if metric is None
            else {key: grid(symbols, values[:, metric], cells.roles[metric]) for key, values in columns.items()}
        )
        for at, symbol in enumerate(symbols):
            values = {key: each[at] for key, each in grids.items()}
            rows[symbol]["byScope"]["null" if metric is None else str(metric)] = {
                **values,
                "lost": np.flatnonzero(lost[at]),
            }


def _hottest_of_scopes(
    cells: Cells, scopes: Scopes, metrics: Sequence[int | None], room: float
) -> Iterator[tuple[int, Sum]]:
    """What is hot on one rank can be cold in the sum of a thousand."""
    figures = len(scopes) * len(metrics) * (1 + 2 * len(cells.roles))
    count = min(max(int(_MOST_SINGLE_FIGURES * room) // figures, 1), _HOTTEST_OF_A_SCOPE)
    for scope_of_cell in scopes.of_threads(cells.thread):
        width = int(cells.symbol.max()) + 1
        pairs, places = np.unique(scope_of_cell.astype(np.int64) * width + cells.symbol, return_inverse=True)
        scope_of_pair = pairs // width
        # The pairs are sorted by scope, and stay so when each scope's own are sorted by weight.
        is_among_first = np.arange(len(pairs)) - np.searchsorted(scope_of_pair, scope_of_pair) < count
        is_kept = np.zeros(len(pairs), bool)
        for metric in metrics:
            weights = add_up(places, cells.calls if metric is None else cells.exclusive[:, metric])
            is_kept[np.lexsort((-weights, scope_of_pair))[is_among_first]] = True
        for row in replace(cells, symbol=places.astype(np.int32)).where(is_kept[places]).sums:
            scope, symbol = divmod(int(pairs[row.symbol]), width)
            yield scope, row._replace(symbol=symbol)


def _values(row: Sum) -> Json:
    return {"calls": row.calls, "self": row.exclusive, "total": row.inclusive}


def _row(analysis: ProfileAnalysis, details: Details, row: Sum) -> Json:
    symbol = analysis.profile.symbols[row.symbol]
    excerpt, name = details.excerpt(row.symbol), symbol.short_name
    extras = {
        "short": (short := fitted(name, 50)) != name and short,
        "place": location_of(symbol),
        "group": printable(symbol.group),
        "idle": analysis.is_waiting(symbol),
        "fields": texts(details.fields(row.symbol)),
        "around": {title: _related(details, title, rows) for title, rows in details.around(row.symbol).items()},
        "source": excerpt and {"first": excerpt.first_line, "lines": [printable(line[:200]) for line in excerpt.lines]},
    }
    known = {key: value for key, value in extras.items() if value}
    return {"symbol": row.symbol, "name": shorten(name, _LONGEST_NAME), "kind": symbol.kind, **_values(row), **known}


def _related(details: Details, title: str, rows: list[Related]) -> Json:
    kept = rows
    if title not in NESTED:
        kept = sorted(rows, key=lambda each: -or_zero(sum(each.values.inclusive[:1])))[:_MOST_RELATED]

    def fields(symbol: int) -> dict[str, str]:
        is_noise = details.profile.symbols[symbol].kind is Kind.LINE and details.profile.layout != "tagged"
        return {} if is_noise else texts(details.fields(symbol))

    return {
        "isNested": title in NESTED,
        "remark": REMARKS.get(title),
        "more": len(rows) - len(kept),
        "rows": [
            {
                "name": shorten(each.name, _LONGEST_NAME),
                "depth": each.depth,
                "line": each.line,
                "fields": fields(each.values.symbol),
                **_values(each.values),
            }
            for each in kept
        ],
    }
