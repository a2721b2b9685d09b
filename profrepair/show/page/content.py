"""The data behind the page. A large run is cut down to what is hottest, and the page says what it leaves out."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import orjson

from profrepair.analysis import facts, figures
from profrepair.analysis.details import NESTED, Details, Related
from profrepair.analysis.events import event_sums
from profrepair.analysis.hot_spots import HEADINGS, Highlight, ProfileAnalysis
from profrepair.analysis.imbalance import most_uneven, peers_of, spreads
from profrepair.analysis.places import location_of
from profrepair.analysis.selection import label_of
from profrepair.core.findings import Finding, Severity
from profrepair.core.text import printable, shorten
from profrepair.model import Kind
from profrepair.model.totals import Floats, Side, Sum, or_zero, weight
from profrepair.names.display import fitted
from profrepair.reports.folding import fold, place_of
from profrepair.show.page.graphs import flames, timeline

Json = dict[str, Any]

_ROW_BYTES = 1_500_000
_THREAD_VALUES = 240_000
_MOST_FINDINGS = 100
_MOST_EVENTS = 1_000
_MOST_RELATED = 50
_LONGEST_NAME = 600


def profile_content(analysis: ProfileAnalysis, details: Details, room: float) -> Json:
    """`room` is this profile's share of the page."""
    profile = analysis.profile
    views = [ProfileAnalysis(profile, metric, analysis.totals) for metric in range(len(profile.metrics))]
    views = [view for view in views if view.metrics]
    if all(view.metrics != analysis.metrics for view in views):
        views.insert(0, analysis)
    events = event_sums(profile)
    sides = list(analysis.totals.sides)
    peers = {side: found for side in sides if (found := peers_of(profile, analysis.totals.sides[side]))}
    return {
        "path": printable(profile.path),
        "kind": facts.kind_of(profile),
        "ran": [printable(text) for text in (facts.what_ran(profile), facts.what_it_ran_on(profile)) if text],
        "label": printable(facts.label_text(profile)),
        "findings": findings_of(profile.findings),
        "metrics": [{"name": printable(metric.name), "unit": metric.unit} for metric in profile.metrics],
        "threads": [printable(label_of(thread)) for thread in profile.threads],
        "views": list(map(_view, views)),
        "firstView": [view.metrics for view in views].index(analysis.metrics),
        "sides": {side.value: _side(views, details, side, room / len(sides)) for side in sides},
        "peers": {side.value: each._asdict() for side, each in peers.items() if profile.metrics},
        "fields": _texts(details.fields(None)),
        "events": [[shorten(event.name), *event[1:]] for event in events[: max(int(_MOST_EVENTS * room), 10)]],
        "eventCount": len(events),
        "flames": flames(profile, room),
        "timeline": timeline(profile, room),
    }


def findings_of(findings: Sequence[Finding]) -> list[Json]:
    entries = [entry for entries in fold(findings).values() for entry in entries]
    entries.sort(key=lambda entry: list(Severity).index(entry.first.severity))
    return [
        {
            "severity": first.severity,
            "rule": printable(first.rule),
            "place": printable(place_of(first)),
            "places": entry.places,
            "number": len(entry.findings),
            "fix": first.fix,
            "texts": _texts({"message": first.message, "effect": first.effect, "remedy": first.remedy}),
            "details": [printable(text) for text in (first.excerpt, *first.details[:8]) if text],
            "others": [printable(f"{place_of(each)}: {each.message}") for each in entry.findings[1:9]],
        }
        for entry in entries[:_MOST_FINDINGS]
        for first in [entry.first]
    ]


def _texts(fields: dict[str, str]) -> dict[str, str]:
    return {printable(name): printable(shorten(text, 2000)) for name, text in fields.items()}


def _view(analysis: ProfileAnalysis) -> Json:
    names = (metric.name for side in analysis.metrics if (metric := analysis.metric(side)))
    return {
        "name": printable(" and ".join(dict.fromkeys(names))),
        "metrics": {side.value: metric for side, metric in analysis.metrics.items()},
        "highlights": [
            {
                **each._asdict(),
                "figures": printable(each.figures),
                "name": fitted(analysis.profile.symbols[each.symbol].short_name, 90),
            }
            for each in (*analysis.highlights(), *_most_uneven(analysis))
        ],
        "balance": [share._asdict() for share in analysis.balance()],
    }


def _most_uneven(analysis: ProfileAnalysis) -> Iterator[Highlight]:
    for side, peers, found in itertools.islice(most_uneven(analysis), 1):
        for worst in found[:1]:
            most, mean = (figures.amount(value, analysis.metric(side)) for value in (worst.maximum, worst.mean))
            text = f"{most} on {peers.noun} {worst.slowest}, against a mean of {mean}"
            yield Highlight("Most uneven", side, worst.symbol, text, "")


def _side(views: list[ProfileAnalysis], details: Details, side: Side, room: float) -> Json:
    analysis, cells = views[0], views[0].totals.sides[side]
    metrics, thread_count = range(len(analysis.profile.metrics)), len(analysis.profile.threads)
    wholes = [cells.total(metric) for metric in metrics]

    def heat(row: Sum) -> float:
        return max((weight(row, metric) / wholes[metric] for metric in metrics if wholes[metric]), default=0)

    rows, left = [], _ROW_BYTES * room
    for row in sorted(cells.sums, key=lambda row: -or_zero(heat(row))):
        rows.append(_row(analysis, details, row))
        if (left := left - len(orjson.dumps(rows[-1]))) < 0:
            break
    symbols = [row["symbol"] for row in rows]
    if peers := peers_of(analysis.profile, cells):
        by_symbol = dict(zip(symbols, rows, strict=True))
        for metric in metrics:
            for spread in spreads(cells, peers, symbols, metric):
                by_symbol[spread.symbol].setdefault("ratio", [None] * len(metrics))[metric] = spread.ratio
    if thread_count > 1:
        hottest = symbols[: max(int(_THREAD_VALUES * room) // (thread_count * (1 + 2 * len(metrics))), 1)]
        threads = np.arange(thread_count, dtype=np.int32)
        columns = [cells.calls, *cells.exclusive.T, *cells.inclusive.T]
        calls, *values = (cells.grid(hottest, column, threads) for column in columns)
        for at, content in enumerate(rows[: len(hottest)]):
            own = _compact(each[at] for each in values)
            content["byThread"] = {"calls": calls[at], "self": own[: len(metrics)], "total": own[len(metrics) :]}
    by_thread = [
        np.bincount(cells.thread, np.nan_to_num(column, posinf=0, neginf=0), thread_count)
        for column in cells.exclusive.T
    ]
    return {
        "heading": HEADINGS[side],
        "rows": rows,
        "count": len(cells.sums),
        "wholes": [] if side is Side.REGIONS else wholes,
        "threadWholes": [] if side is Side.REGIONS else by_thread,
    }


def _compact(columns: Iterable[Floats]) -> list[Any]:
    """Seven digits are more than the page shows."""
    with np.errstate(over="ignore"):
        return [column.astype(np.float32) for column in columns]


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
        "fields": _texts(details.fields(row.symbol)),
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
        return {} if is_noise else _texts(details.fields(symbol))

    return {
        "isNested": title in NESTED,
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
