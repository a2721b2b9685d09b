"""The first screen: what ran, what a check found, and where its time went."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from profrepair.analysis import facts, figures
from profrepair.analysis.details import INSIDE, Details
from profrepair.analysis.events import event_sums
from profrepair.analysis.hot_spots import HEADINGS, ProfileAnalysis
from profrepair.analysis.imbalance import Peers, Spread, most_uneven
from profrepair.analysis.places import location_of
from profrepair.core.findings import Finding, Severity
from profrepair.core.text import listed, plural, printable
from profrepair.model import MetricRole, Profile
from profrepair.model.totals import Side, Sum, weight
from profrepair.names.display import clipped, fitted
from profrepair.reports.folding import fold, place_of
from profrepair.reports.styled import Line, Span
from profrepair.reports.text_report import Invocation
from profrepair.show.content import ShowContent
from profrepair.show.heading import heading_facts
from profrepair.show.terminal import layout
from profrepair.show.terminal.layout import LABEL_WIDTH, Measure, Named, View, aside, labelled

_STYLES = {None: "green", Severity.NOTE: "cyan", Severity.WARNING: "yellow", Severity.ERROR: "red"}
_TONES = {"sound": "green", "warning": "yellow", "error": "red"}
_MOST_FINDINGS = 8


def overview(analysis: ProfileAnalysis, showing: ShowContent, view: View) -> Iterator[Line]:
    profile = analysis.profile
    yield from heading(analysis, showing, view)
    for highlight in analysis.highlights():
        symbol = profile.symbols[highlight.symbol]
        name = fitted(symbol.short_name, view.width - LABEL_WIDTH)
        yield labelled(highlight.label, name, view, f"bold {layout.COLOURS[highlight.side]}")
        yield from (labelled("", text, view) for text in (highlight.figures, highlight.remark) if text)
    if not analysis.totals.sides:
        yield labelled("Holds", "no timed routines or kernels", view)
        yield from _events(profile, view)
    is_raw = profile.layout == "tagged" and any(thread.raw_fields for thread in profile.threads)
    for side, metric in analysis.metrics.items():
        if metric is not None or not is_raw:
            yield from _side_table(analysis, side, view)
    yield from _balance(analysis, view)
    yield from _imbalance(analysis, view)
    if is_raw:
        yield from _raw_fields(analysis, view)


def heading(analysis: ProfileAnalysis, showing: ShowContent, view: View) -> Iterator[Line]:
    kind = f"  {facts.kind_of(analysis.profile)}"
    yield Line((_end_of(analysis.profile.path, view.width - len(kind)), "bold"), (kind, "dim"), wraps=False)
    for fact in heading_facts(analysis, showing):
        if fact.is_command:
            yield Line((fact.label.ljust(LABEL_WIDTH), "bold"), fact.text, wraps=False)
            continue
        parts = textwrap.wrap(printable(fact.text), view.width - LABEL_WIDTH, max_lines=3, break_on_hyphens=False)
        style = _TONES.get(fact.tone, "")
        yield from (labelled("" if at else fact.label, text, view, style) for at, text in enumerate(parts))


def _end_of(path: str, width: int) -> str:
    return clipped(printable(path)[::-1], max(width, 20))[::-1]


def listing(analyses: Sequence[ProfileAnalysis], view: View) -> Iterator[Line]:
    """Two lines for each of many profiles."""
    for analysis in analyses:
        profile, checked = analysis.profile, facts.check_summary(analysis.profile.findings)
        verdict = f"  {checked.counts}" if checked.severity else ""
        path = _end_of(profile.path, view.width - len(profile.format) - len(verdict) - 2)
        yield Line((path, "bold"), (f"  {profile.format}", "dim"), (verdict, _STYLES[checked.severity]), wraps=False)
        for hottest in analysis.highlights()[:1]:
            size = f"  {hottest.figures.partition(', ')[0]}"
            name = fitted(profile.symbols[hottest.symbol].short_name, max(view.width - len(size) - 2, 12))
            yield Line((name, layout.COLOURS[hottest.side]), size, indent=2, wraps=False)


def findings_in_brief(findings: Sequence[Finding], view: View) -> Iterator[Line]:
    entries = [entry.first for entries in fold(findings).values() for entry in entries]
    for finding in entries[:_MOST_FINDINGS]:
        severity = f"{finding.severity}: "
        place = _end_of(f"{place_of(finding)} ({finding.rule})", view.width - len(severity))
        yield Line((severity, f"bold {_STYLES[finding.severity]}"), place, wraps=False)
        yield from layout.wrapped(finding.message, view, indent=2)
    if len(entries) > _MOST_FINDINGS:
        yield aside(f"and {len(entries) - _MOST_FINDINGS:,} more", view)


def next_steps(path: str, has_findings: bool, has_rows: bool) -> Iterator[Line]:
    if has_findings or has_rows:
        yield Line()
    if has_findings:
        yield Line(("For the findings: ", "dim"), Invocation([path]).command("check"), wraps=False)
    if has_rows:
        yield Line(("Add --routine NAME to look inside one, or --html FILE for a page to explore.", "dim"))


def measure_of(analysis: ProfileAnalysis, side: Side) -> Measure:
    return Measure(side, analysis.metrics.get(side), analysis.metric(side), analysis.total(side))


def named(analysis: ProfileAnalysis, side: Side, rows: Sequence[Sum]) -> list[Named]:
    too_low = analysis.too_low(side)
    return [
        Named(symbol.short_name, row, location_of(symbol, True), 0, analysis.is_waiting(symbol), row.symbol in too_low)
        for row in rows
        for symbol in [analysis.profile.symbols[row.symbol]]
    ]


class SideTable(NamedTuple):
    title: str
    rows: list[Named]
    measure: Measure
    extent: str
    """What the rows that are not shown hold, and the total."""


def side_table(analysis: ProfileAnalysis, side: Side, view: View) -> SideTable:
    measure = measure_of(analysis, side)
    rows = measure.ordered(named(analysis, side, analysis.ranked(side)), view.order)
    shown, rest = rows[: view.top or None], rows[view.top or len(rows) :]
    parts = [f"{len(rest):,} more"] if rest else []
    if measure.whole and len(rows) > 1:
        remainder = figures.amount(sum(weight(row.values, measure.index) for row in rest), measure.metric)
        whole = "at least " * analysis.lacks_rows(side) + figures.amount(measure.whole, measure.metric)
        overlap = ", which the timers count too" if side is Side.SAMPLES else ""
        parts = [*(f"{part} with {remainder}" for part in parts), f"{whole} in all{overlap}"]
    if side is Side.REGIONS and len(rows) > 1:
        parts.append("regions may overlap, so they do not add up")
    if measure.metric and measure.metric.role is MetricRole.RATIO:
        parts.append("a ratio does not add up, so each value is a mean over threads")
    title = HEADINGS[side] + (f": {measure.metric.name}" if measure.metric else "")
    return SideTable(title, shown, measure, "; ".join(parts))


def _side_table(analysis: ProfileAnalysis, side: Side, view: View) -> Iterator[Line]:
    title, rows, measure, extent = side_table(analysis, side, view)
    yield from layout.timer_table(title, rows, measure, view)
    if extent:
        yield from layout.wrapped(extent, view, "dim")
    if waiting := [row.name for row in rows if row.is_dim]:
        yield aside(f"Only waiting, so never the hot spot: {listed(waiting, 3)}", view)


def _events(profile: Profile, view: View) -> Iterator[Line]:
    if events := event_sums(profile):
        rows = [(event.name, list(map(figures.count, event[1:]))) for event in events[: view.top or None]]
        yield from layout.table("Events", ["samples", "min", "mean", "max"], rows, view)
        yield from [aside(f"{len(events) - len(rows):,} more", view)] if len(rows) < len(events) else []


def _balance(analysis: ProfileAnalysis, view: View) -> Iterator[Line]:
    if not (shares := analysis.balance()):
        return
    longest, metric = max(share.value for share in shares), analysis.metric(Side.HOST) or analysis.metric(Side.DEVICE)
    has_both = len({share.side for share in shares}) > 1
    width = max(min(view.width - 40, 40), 4)
    rows: list[tuple[str, list[Span]]] = [
        (
            f"{share.side:6}  {share.activity}" if has_both else share.activity,
            [
                figures.amount(share.value, metric),
                (layout.bar(share.value / longest, width), layout.COLOURS[share.side]),
            ],
        )
        for share in shares
    ]
    yield from layout.table("Host against device" if has_both else "By activity", ["", ""], rows, view)
    if remark := analysis.idle_remark():
        yield aside(f"{remark.capitalize()}.", view)


ONLY_THOSE_THAT_RAN = "Threads that never ran a routine are left out of its mean and its ratio."


def imbalance_title(side: Side, peers: Peers, found: Sequence[Spread] = ()) -> str:
    """Such as `Imbalance: 2 of 3 threads`, where one of them ran none of the routines."""
    count = len(peers.labels)
    ran = [count - spread.absent for spread in found] or [count]
    part = " to ".join(f"{each:,}" for each in sorted({min(ran), max(ran)})) + " of " if min(ran) < count else ""
    return f"{'Device imbalance' if side is Side.DEVICE else 'Imbalance'}: {part}{plural(count, peers.noun)}"


def no_imbalance(analysis: ProfileAnalysis, side: Side) -> str:
    return "none that the values which are left can prove" if analysis.lacks_rows(side) else "none worth a look"


def _imbalance(analysis: ProfileAnalysis, view: View) -> Iterator[Line]:
    for side, peers, found in most_uneven(analysis):
        if found:
            yield from spread_table(imbalance_title(side, peers, found), analysis, side, peers, found, view)
        elif peers.noun == "rank":
            yield from (Line(), Line((imbalance_title(side, peers), "bold"), f"  {no_imbalance(analysis, side)}"))


def spread_table(
    title: str, analysis: ProfileAnalysis, side: Side, peers: Peers, found: Sequence[Spread], view: View
) -> Iterator[Line]:
    metric, sums = analysis.metric(side), {row.symbol: row for row in analysis.totals.sides[side].sums}
    names = named(analysis, side, [sums[spread.symbol] for spread in found])
    cells: list[tuple[Named, list[Span]]] = [
        (
            name._replace(is_too_low=False),
            [
                figures.amount(spread.mean, metric),
                figures.amount(spread.maximum, metric),
                figures.factor(spread.ratio),
                spread.slowest,
                (layout.sparkline(spread.values, 12 if view.width < 100 else 32), layout.COLOURS[side]),
            ],
        )
        for name, spread in zip(names, found, strict=True)
    ]
    yield from layout.table(title, ["mean", "max", "ratio", peers.noun, ""], cells, view)
    if any(spread.lost for spread in found):
        yield aside(f"Lost values ({layout.LOST}) are left out of the mean and the ratio.", view)
    if any(spread.absent for spread in found):
        yield aside(ONLY_THOSE_THAT_RAN, view)


def _raw_fields(analysis: ProfileAnalysis, view: View) -> Iterator[Line]:
    """Each routine with its parts. Where a file's values have no known meaning, they are all that there is to see."""
    profile, details = analysis.profile, Details(analysis)
    yield Line()
    yield Line(("Raw fields", "bold"), ("  under the file's own names; their meaning is not known", "dim"))
    yield from field_lines(details.fields(None), view, indent=0)
    routines = [row for index, row in details.sums.items() if profile.symbols[index].parent is None]
    for row in routines[: view.top or None]:
        parts = details.around(row.symbol).get(INSIDE, [])
        shown = [(part.name, part.values, part.depth + 1) for part in parts[: view.top or None]]
        for name, values, depth in [(profile.symbols[row.symbol].short_name, row, 0), *shown]:
            symbol, indent = profile.symbols[values.symbol], 2 * min(depth, 4)
            place = f"  {symbol.kind} {clipped(location_of(symbol, is_brief=True), 24)}".rstrip()
            yield Line(fitted(name, view.width - indent - len(place)), (place, "dim"), indent=indent, wraps=False)
            yield from field_lines(details.fields(values.symbol), view, indent + 4)
        if len(shown) < len(parts):
            yield aside(f"  {len(parts) - len(shown):,} more inside it", view)
    if view.top and len(routines) > view.top:
        yield aside(f"{len(routines) - view.top:,} more", view)


def field_lines(fields: dict[str, str], view: View, indent: int = 2) -> Iterator[Line]:
    """As many pairs of name and value on a line as fit."""
    spans: list[tuple[str, str]] = []
    for name, value in fields.items():
        key = clipped(printable(name), view.width // 3)
        pair = [(f"{key}=", "dim"), (clipped(printable(value), max(view.width - indent - len(key) - 1, 8)), "")]
        if spans and sum(len(text) for text, _ in [*spans, *pair]) + indent + 2 > view.width:
            yield Line(*spans, indent=indent, wraps=False)
            spans = []
        spans += [("  ", ""), *pair] if spans else pair
    if spans:
        yield Line(*spans, indent=indent, wraps=False)
