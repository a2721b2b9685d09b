"""A comparison as text: the verdict, then the largest changes."""

from collections.abc import Iterator, Sequence

from profrepair.core.comparison import Change, ComparedProfile, Comparison
from profrepair.model.totals import Sum
from profrepair.reports.styled import Line, Span
from profrepair.show.comparison import wording
from profrepair.show.comparison.wording import Section
from profrepair.show.terminal import layout
from profrepair.show.terminal.layout import Named, View

WIDEST = 110

_STYLES = {"slower": "bold red", "faster": "green", "added": "cyan", "removed": "cyan", "too noisy": "yellow"}
_STYLES |= {"same": "dim", "skipped": "dim", "not-comparable": "bold yellow"}
_HEADLINES = {0: "bold green", 1: "bold red", 2: "bold yellow"}
_INDENT = 4
_NO_VALUES = Sum(0, 0, [], [])


def render(comparison: Comparison, width: int = WIDEST) -> Iterator[Line]:
    sections, view = wording.sections(comparison), View(width)
    verdict, rest = wording.headline(comparison, sections)
    yield Line((verdict, _HEADLINES[comparison.exit_status]), rest)
    yield from (Line(f"{each.path}: {each.message}", indent=2) for each in comparison.problems)
    is_one = sum(bool(each.totals) for each in sections) == 1
    was_brief = False
    for section in sections:
        is_brief = section.profile.verdict == "skipped" or (
            section.profile.verdict == "same" and not is_one and not section.profile.scaling
        )
        if not (is_brief and was_brief):
            yield Line()
        yield from _brief(section) if is_brief else section_lines(section, view)
        was_brief = is_brief
    if rules := dict.fromkeys(wording.rule_of(each.profile) for each in sections if each.totals):
        yield Line()
        yield Line((next(iter(rules)) + " The settings give some profiles other limits." * (len(rules) > 1), "dim"))


def _brief(section: Section) -> Iterator[Line]:
    profile = section.profile
    totals = ", ".join(f"{total.name} {wording.growth(total)}" for total in section.totals)
    yield Line(
        (profile.name, "bold"), f"  {wording.OUTCOMES[profile.verdict]}", (f"  {totals}" if totals else "", "dim")
    )
    yield from _remarks(profile)


def section_lines(section: Section, view: View) -> Iterator[Line]:
    profile = section.profile
    outcome = wording.OUTCOMES[profile.verdict], _STYLES[profile.verdict]
    yield Line((profile.name, "bold"), "  ", outcome, (f"  ({wording.basis(profile)})", "dim"))
    yield from _remarks(profile)
    for total in section.totals:
        yield from _table(
            wording.title_of(total), [*section.largest(total.side), total], profile, view, section.left_over(total.side)
        )
    if samples := section.changed_samples():
        yield from _table("Samples", samples, profile, view, "")
        yield Line((wording.SAMPLES_REMARK, "dim"))


def _remarks(profile: ComparedProfile) -> Iterator[Line]:
    yield from (Line(wording.sentence(reason), indent=2) for reason in profile.reasons)
    yield from (Line(("Note: ", "yellow"), f"{note}.", indent=2) for note in profile.notes)


def _table(title: str, changes: Sequence[Change], profile: ComparedProfile, view: View, rest: str) -> Iterator[Line]:
    def cells(change: Change) -> list[Span]:
        style = _STYLES[wording.verdict_of(change)]
        figures = wording.columns(change, profile)
        return [(text, "" if head in ("baseline", "new") else style) for head, text in figures.items()]

    heads = list(wording.columns(changes[0], profile))
    blank, heading, *lines = layout.table(
        title, heads, [(Named(each.name, _NO_VALUES), cells(each)) for each in changes], view
    )
    yield from (blank, heading)
    for change, line in zip(changes, lines, strict=True):
        if change.kind == "total":
            yield from [Line((rest, "dim"))] * bool(rest)
            line.spans[0] = line.spans[0][0], "bold"
        yield line
        if change.kind != "sample" and wording.needs_explaining(change, profile):
            yield from _explanation(change, profile, view.width - _INDENT)


def _explanation(change: Change, profile: ComparedProfile, width: int) -> Iterator[Line]:
    """A line breaks only between two figures."""
    causes, figures = wording.causes_of(change), list(wording.evidence(change, profile))
    lead, shown = f"{causes}: " if causes and figures else causes, list[str]()
    for figure in figures:
        if shown and len(lead + "; ".join([*shown, figure])) > width:
            yield Line(lead, ("; ".join(shown), "dim"), indent=_INDENT)
            lead, shown = "", []
        shown.append(figure)
    if lead or shown:
        yield Line(lead, ("; ".join(shown), "dim"), indent=_INDENT)
