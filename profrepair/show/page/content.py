"""The data behind the page. A large run is cut down to what is hottest, and the page says what it leaves out."""

from collections.abc import Iterator, Sequence
from typing import Any

from profrepair.analysis import facts, figures
from profrepair.analysis.details import Details
from profrepair.analysis.events import event_sums
from profrepair.analysis.hot_spots import Highlight, ProfileAnalysis
from profrepair.analysis.imbalance import most_uneven
from profrepair.core.findings import Finding, Severity
from profrepair.core.text import printable, shorten
from profrepair.model.totals import Side, adds_up
from profrepair.names.display import fitted
from profrepair.reports.folding import fold, place_of
from profrepair.show.content import ShowContent
from profrepair.show.heading import damage_facts
from profrepair.show.page.flames import flames
from profrepair.show.page.scopes import Scopes
from profrepair.show.page.tables import side_content, texts
from profrepair.show.page.timeline import timeline

Json = dict[str, Any]

_MOST_FINDINGS = 100
_MOST_EVENTS = 1_000
_MOST_SCOPED_CARDS = 128
_MOST_SCOPED_SYMBOLS = 200_000


def profile_content(analysis: ProfileAnalysis, details: Details, showing: ShowContent, room: float) -> Json:
    """`room` is this profile's share of the page."""
    profile, scopes = analysis.profile, Scopes(analysis.profile)
    analyses = [ProfileAnalysis(profile, at, analysis.totals, analysis.damage) for at in range(len(profile.metrics))]
    analyses = [each for each in analyses if each.metrics]
    for each in analyses:
        each.periods = analysis.periods
    if all(each.metrics != analysis.metrics for each in analyses):
        analyses.insert(0, analysis)
    # Each scope's own cards take a pass over all names. Where that is too much, the cards say that they cover all.
    cards = len(scopes) * len(analyses)
    has_room = cards <= _MOST_SCOPED_CARDS * room and cards * len(profile.symbols) <= _MOST_SCOPED_SYMBOLS * room
    named: dict[Side, dict[int | None, set[int]]] = {side: {} for side in analysis.totals.sides}
    views = [_view(each, scopes if has_room and len(scopes) > 1 else None, named) for each in analyses]
    events = event_sums(profile)
    return {
        "path": printable(profile.path),
        "kind": facts.kind_of(profile),
        "ran": list(map(printable, facts.run_summary(analysis))),
        "label": printable(facts.label_text(profile)),
        "findings": findings_of(profile.findings),
        "damage": [{**fact._asdict(), "text": printable(fact.text)} for fact in damage_facts(analysis, showing)],
        "metrics": [
            {"name": printable(each.name), "unit": each.unit, "role": each.role, "addsUp": adds_up(each.role)}
            for each in profile.metrics
        ],
        "scopes": [{"label": printable(scope.label), "name": printable(scope.name)} for scope in scopes],
        "threadCount": len(profile.threads),
        "views": views,
        "firstView": [each.metrics for each in analyses].index(analysis.metrics),
        "sides": {
            side.value: side_content(analysis, details, side, scopes, symbols, room / len(named))
            for side, symbols in named.items()
        },
        "fields": texts(details.fields(None)),
        "events": [[shorten(event.name), *event[1:]] for event in events[: max(int(_MOST_EVENTS * room), 10)]],
        "eventCount": len(events),
        "flames": flames(analysis, scopes, room),
        "timeline": timeline(analysis, scopes, room),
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
            "texts": texts({"message": first.message, "effect": first.effect, "remedy": first.remedy}),
            "details": [printable(text) for text in (first.excerpt, *first.details[:8]) if text],
            "others": [printable(f"{place_of(each)}: {each.message}") for each in entry.findings[1:9]],
        }
        for entry in entries[:_MOST_FINDINGS]
        for first in [entry.first]
    ]


def _view(analysis: ProfileAnalysis, scopes: Scopes | None, named: dict[Side, dict[int | None, set[int]]]) -> Json:
    """The cards of one choice of metric. The rows that they name are added to `named`, so that the page keeps them."""

    def cards(highlights: Sequence[Highlight]) -> list[Json]:
        for each in highlights:
            named[each.side].setdefault(analysis.metrics[each.side], set()).add(each.symbol)
        return [
            {
                **each._asdict(),
                "figures": printable(each.figures),
                "remark": printable(each.remark),
                "name": fitted(analysis.profile.symbols[each.symbol].short_name, 64),
            }
            for each in highlights
        ]

    def summary(part: ProfileAnalysis) -> Json:
        balance = [share._asdict() for share in part.balance()]
        return {"highlights": cards(part.highlights()), "balance": balance, "idleRemark": part.idle_remark()}

    for side, index in analysis.metrics.items():
        named[side].setdefault(index, set())
    names = (metric.name for side in analysis.metrics if (metric := analysis.metric(side)))
    return {
        "name": printable(" and ".join(dict.fromkeys(names))),
        "metrics": {side.value: metric for side, metric in analysis.metrics.items()},
        **summary(analysis),
        # Only the first gets a card; the heat map has a row for each.
        "uneven": cards(list(_most_uneven(analysis))),
        "byScope": scopes and [summary(analysis.of_threads(scope.threads)) for scope in scopes],
    }


def _most_uneven(analysis: ProfileAnalysis) -> Iterator[Highlight]:
    for side, peers, found in most_uneven(analysis):
        for spread in found:
            most, mean = (figures.amount(value, analysis.metric(side)) for value in (spread.maximum, spread.mean))
            text = f"{most} on {peers.noun} {spread.slowest}, against a mean of {mean}"
            text += f" over the {len(peers.labels) - spread.absent:,} threads that ran it" * bool(spread.absent)
            yield Highlight("Most uneven", side, spread.symbol, text, "lost values are left out" * bool(spread.lost))
