"""One routine, from inside: its lines, regions and kernels, its callers and callees, and its source."""

from collections.abc import Iterator
from dataclasses import replace

from profrepair.analysis import figures
from profrepair.analysis.details import CALLS, INSIDE, NESTED, PART_OF, REMARKS, SAMPLED_LINES, Details, Related
from profrepair.analysis.hot_spots import ProfileAnalysis
from profrepair.analysis.imbalance import peers_of, spreads
from profrepair.analysis.places import location_of
from profrepair.core.text import plural, printable
from profrepair.model import Kind, Role
from profrepair.model.totals import Side, Sum, or_zero
from profrepair.names.display import bare, clipped, fitted, readable
from profrepair.reports.styled import Line
from profrepair.show.terminal import layout
from profrepair.show.terminal.layout import Measure, Named, View, aside
from profrepair.show.terminal.overview import field_lines, measure_of, named, spread_table

Match = tuple[Side, Sum]


def matches(analysis: ProfileAnalysis, details: Details, wanted: str) -> list[Match]:
    """The closest kind of match that there is: the whole name, the function's own, or a part of either."""
    symbols = analysis.profile.symbols
    rows = [(side, row) for side in analysis.metrics for row in analysis.ranked(side)]
    shown = {row.symbol for _, row in rows}
    # An ACC_TIME report's routines only hold kernels, so they are in no table of their own.
    rows += [
        (next(iter(analysis.metrics), Side.HOST), row)
        for index, row in details.sums.items()
        if index not in shown
        and symbols[index].kind in (Kind.ROUTINE, Kind.REGION)
        and symbols[index].role is not Role.IDLE
    ]
    wanted = wanted.strip()
    names = [(symbols[row.symbol].name.strip(), symbols[row.symbol].short_name) for _, row in rows]
    owns = [bare(readable(each.label or each.call_path[-1])) for each in (symbols[row.symbol] for _, row in rows)]
    for flags in (
        (wanted in (*both, own) for both, own in zip(names, owns, strict=True)),
        (own.lower().rpartition("::")[2] == wanted.lower() for own in owns),
        (any(wanted.lower() in name.lower() for name in both) for both in names),
    ):
        if found := [row for row, is_match in zip(rows, flags, strict=True) if is_match]:
            return found
    return []


def routine(analysis: ProfileAnalysis, details: Details, match: Match, view: View) -> Iterator[Line]:
    side, row = match
    symbol, measure = analysis.profile.symbols[row.symbol], measure_of(analysis, side)
    yield from (Line(), *layout.wrapped(symbol.short_name, view, f"bold {layout.COLOURS[side]}"))
    span = f", {plural(symbol.line_count, 'line')}" if symbol.line_count else ""
    yield aside("  ".join(filter(None, [symbol.kind, location_of(symbol) + span, symbol.group])), view)
    yield from field_lines(details.fields(row.symbol), view, indent=0)
    if measure.metric or or_zero(row.calls):
        yield from layout.timer_table(
            measure.metric.name if measure.metric else "", named(analysis, side, [row]), measure, view
        )
    around = details.around(row.symbol)
    for title, related in around.items():
        yield from _related_table(analysis, details, title, related, match, view)
    yield from _spread(analysis, match, measure, view)
    inner = [*around.get(INSIDE, ()), *around.get(SAMPLED_LINES, ())]
    yield from _source(details, row, inner, measure, view)


def _related_table(
    analysis: ProfileAnalysis, details: Details, title: str, related: list[Related], match: Match, view: View
) -> Iterator[Line]:
    measure = measure_of(analysis, match[0])
    # Shares are of the routine: a callee's of all that it took, a line's or a caller's of its own time.
    is_inner = title in (CALLS, "Sampled inside it") or not or_zero(measure.own(match[1]))
    measure = replace(measure, whole=(measure.inclusive if is_inner else measure.own)(match[1]))
    if title == PART_OF:
        measure = replace(measure, whole=0)
    # Whether a damaged thread lost one of these rows is not known.
    lacks_rows = analysis.lacks_rows(match[0])
    rows = [Named(each.name, each.values, depth=each.depth, is_too_low=lacks_rows) for each in related]
    if title not in NESTED:
        measure = replace(measure, side=Side.SAMPLES if title.startswith("Sampled") else measure.side)
        rows = measure.ordered(rows, view.order)
        yield from layout.timer_table(title, rows[: view.top or None], measure, view)
        if view.top and len(rows) > view.top:
            yield aside(f"{len(rows) - view.top:,} more", view)
        if title in REMARKS:
            yield from layout.wrapped(f"{REMARKS[title].capitalize()}.", view, "dim")
        return
    lines = layout.timer_table(title, rows, measure, view)
    yield from (next(lines), next(lines))
    for line, each in zip(lines, related, strict=True):
        yield line
        # A text pgprof.out numbers every line's statement and block, which would bury the table.
        if analysis.profile.symbols[each.values.symbol].kind is not Kind.LINE or analysis.profile.layout == "tagged":
            yield from field_lines(details.fields(each.values.symbol), view, 2 * min(each.depth, 3) + 4)


def _spread(analysis: ProfileAnalysis, match: Match, measure: Measure, view: View) -> Iterator[Line]:
    side, row = match
    if side not in analysis.totals.sides or measure.index is None or not (peers := peers_of(analysis, side)):
        return
    for spread in spreads(analysis, side, peers, [row.symbol], measure.index):
        if spread.maximum > 0:
            yield from spread_table(f"By {peers.noun}", analysis, side, peers, [spread], view)


def _source(details: Details, row: Sum, inner: list[Related], measure: Measure, view: View) -> Iterator[Line]:
    if not (excerpt := details.excerpt(row.symbol)):
        if details.source_files:
            yield from (Line(), aside("Its source was not found.", view))
        return
    values: dict[int | None, float] = {}
    for part in inner:
        values[part.line] = values.get(part.line, 0) + or_zero(measure.own(part.values))
    longest = max(values.values(), default=0)
    yield from (Line(), Line((clipped(printable(excerpt.path), view.width), "bold"), wraps=False))
    for number, text in enumerate(excerpt.lines, excerpt.first_line):
        value = values.get(number, 0)
        size = f"{figures.amount(value, measure.metric) if value else '':>9} " if longest else ""
        bar = layout.bar(figures.ratio(value, longest), 4) if longest else ""
        room, code = view.width - len(size) - len(bar) - 7, printable(text)
        code = code if len(code) <= room else code[: room - 1] + "…"
        yield Line(size, (bar, layout.COLOURS[measure.side]), (f"{number:5}  ", "dim"), code, wraps=False)


def choices(analysis: ProfileAnalysis, found: list[Match], view: View) -> Iterator[Line]:
    """For a name that means too many."""
    yield from (Line(), Line((f"{len(found):,} names match; give more of one:", "bold")))
    for _, row in found[: view.top or None]:
        yield Line(fitted(analysis.profile.symbols[row.symbol].short_name, view.width - 2), indent=2, wraps=False)
