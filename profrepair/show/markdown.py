"""The overview for a merge request or a job summary. Text from a profile stands in code spans, so it stays text."""

from collections.abc import Iterable, Iterator, Sequence

from profrepair.analysis import facts, figures
from profrepair.analysis.events import event_sums
from profrepair.analysis.hot_spots import ProfileAnalysis
from profrepair.analysis.imbalance import most_uneven
from profrepair.core.text import plural
from profrepair.model.totals import Side
from profrepair.names.display import fitted
from profrepair.reports.folding import fold, place_of
from profrepair.reports.markdown_report import code_span
from profrepair.show.content import MOST_IN_FULL, ShowContent, serious
from profrepair.show.heading import TOO_LOW, heading_facts
from profrepair.show.terminal import layout, overview
from profrepair.show.terminal.layout import View

_NAME_WIDTH = 100
_BAR_WIDTH = 8
# With these, the default overview fits the 65,536 characters of a comment on GitHub.
_MOST_LISTED = 80
_MOST_FINDINGS = 8


def markdown(showing: ShowContent, view: View) -> str:
    analyses = [analysis for analysis in showing.analyses if analysis.profile.threads]
    bare_profiles = [analysis.profile for analysis in showing.analyses if not analysis.profile.threads]
    if len(analyses) > MOST_IN_FULL:
        blocks = list(_listing(showing.path, analyses))
    else:
        blocks = [block for analysis in analyses for block in _overview(analysis, showing, view)]
    remarks = [f"No measurements in {code_span(profile.path)}." for profile in bare_profiles[:_MOST_FINDINGS]]
    remarks += map(code_span, showing.notes[:_MOST_FINDINGS])
    beside = [*(finding for profile in bare_profiles for finding in profile.findings), *serious(showing.findings)]
    firsts = [entry.first for entries in fold(beside).values() for entry in entries]
    remarks += [
        f"**{each.severity}** {code_span(each.rule)} in {code_span(place_of(each))}: {code_span(each.message)}"
        for each in firsts[:_MOST_FINDINGS]
    ]
    remarks += [f"and {len(firsts) - _MOST_FINDINGS:,} more"] * (len(firsts) > _MOST_FINDINGS)
    if remarks:
        blocks += [f"## Also in {code_span(showing.path)}", "\n".join(f"- {remark}" for remark in remarks)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _overview(analysis: ProfileAnalysis, showing: ShowContent, view: View) -> Iterator[str]:
    yield f"## Profile {code_span(analysis.profile.path)}"
    yield "\n".join(_facts(analysis, showing))
    for side in analysis.metrics:
        yield from _side(analysis, side, view)
    if not analysis.totals.sides:
        yield "It holds no timed routines or kernels."
        if events := event_sums(analysis.profile)[: view.top or None]:
            rows = ([_name(event.name), *map(figures.count, event[1:])] for event in events)
            yield _table(["Event", "samples", "min", "mean", "max"], rows)
    if shares := analysis.balance():
        metric = analysis.metric(Side.HOST) or analysis.metric(Side.DEVICE)
        rows = ([f"{each.side}: {each.activity}", figures.amount(each.value, metric)] for each in shares)
        yield from ("### By activity", _table(["activity", "self"], rows))
        yield (remark := analysis.idle_remark()) and f"{remark.capitalize()}."
    yield from _imbalance(analysis)


def _facts(analysis: ProfileAnalysis, showing: ShowContent) -> Iterator[str]:
    yield f"- **Format:** {code_span(facts.kind_of(analysis.profile))}"
    previous = ""
    for fact in heading_facts(analysis, showing):
        start = f"- **{fact.label}:**" if fact.label else "  -"
        if fact.is_command:
            # A code span would be shortened. No line of a quoted command can close this fence.
            yield f"{start}\n  ```sh\n  {fact.text}\n  ```"
        elif fact.label or previous == "Ran":
            yield f"{start} {code_span(fact.text)}"
        else:
            yield f"{start} {_own_words(fact.text)}"
        previous = fact.label or previous
    for highlight in analysis.highlights():
        name = _name(analysis.profile.symbols[highlight.symbol].short_name)
        yield f"- **{highlight.label}:** {name}"
        yield from (f"  - {code_span(text)}" for text in (highlight.figures, highlight.remark) if text)


def _side(analysis: ProfileAnalysis, side: Side, view: View) -> Iterator[str]:
    title, rows, measure, extent = overview.side_table(analysis, side, view)
    heading, _, metric = title.partition(": ")
    yield f"### {heading}: {code_span(metric)}" if metric else f"### {heading}"
    columns = layout.timer_columns(rows, measure, _BAR_WIDTH)
    if "" in columns:
        columns[""] = [bar.rstrip() for bar in columns[""]]
    spellings = [fitted(row.name, _NAME_WIDTH) for row in rows]
    names = [
        code_span(f"{name} {row.place}".rstrip() if spellings.count(name) > 1 else name)
        + f" {_own_words(TOO_LOW)}" * row.is_too_low
        + " (waits)" * row.is_dim
        for name, row in zip(spellings, rows, strict=True)
    ]
    yield _table(["name", *columns], zip(names, *columns.values(), strict=True))
    yield extent and f"{extent[0].upper()}{extent[1:]}."


def _imbalance(analysis: ProfileAnalysis) -> Iterator[str]:
    for side, peers, found in most_uneven(analysis):
        if not found and peers.noun != "rank":
            continue
        yield f"### {overview.imbalance_title(side, peers, found)}"
        rows = (
            [
                _name(analysis.profile.symbols[spread.symbol].short_name),
                *(figures.amount(value, analysis.metric(side)) for value in (spread.mean, spread.maximum)),
                figures.factor(spread.ratio),
                spread.slowest,
            ]
            for spread in found
        )
        none = f"{overview.no_imbalance(analysis, side).capitalize()}."
        yield _table(["name", "mean", "max", "ratio", peers.noun], rows) if found else none
        if any(spread.lost for spread in found):
            yield "Lost values are left out of the mean and the ratio."
        if any(spread.absent for spread in found):
            yield overview.ONLY_THOSE_THAT_RAN


def _listing(path: str, analyses: Sequence[ProfileAnalysis]) -> Iterator[str]:
    def row(analysis: ProfileAnalysis) -> list[str]:
        profile, hottest = analysis.profile, analysis.highlights()[:1]
        return [
            code_span(profile.path),
            facts.check_summary(profile.findings).counts,
            "".join(_name(profile.symbols[each.symbol].short_name) for each in hottest),
            "".join(code_span(each.figures.partition(", ")[0]) for each in hottest),
        ]

    yield f"## {plural(len(analyses), 'profile')} in {code_span(path)}"
    yield _table(["profile", "checked", "hot spot", "self"], map(row, analyses[:_MOST_LISTED]), text_columns=3)
    if len(analyses) > _MOST_LISTED:
        yield f"And {len(analyses) - _MOST_LISTED:,} more."


def _name(name: str) -> str:
    return code_span(fitted(name, _NAME_WIDTH) or " ")


def _own_words(text: str) -> str:
    return text.replace("*", "\\*")


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """A bar in a cell ends the cell, even inside a code span, unless it is escaped."""
    rule = ["---" if at < text_columns or not head else "--:" for at, head in enumerate(heads)]
    escaped = ([cell.replace("|", "\\|") for cell in row] for row in (heads, rule, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)
