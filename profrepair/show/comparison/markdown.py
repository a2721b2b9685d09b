"""A comparison for a merge request. What comes from a profile stands in code spans, where it stays text."""

from collections.abc import Iterator, Sequence

from profrepair.core.comparison import Change, ComparedProfile, Comparison
from profrepair.core.text import plural
from profrepair.names.display import fitted
from profrepair.reports.markdown_report import code_span
from profrepair.show.comparison import wording
from profrepair.show.comparison.wording import Section

# A comment on GitHub holds 65,536 characters.
_MOST_BYTES = 60_000
_MOST_LISTED = 20
_LONGEST_NAME = 80
_TITLES = {0: "nothing is slower", 1: "slower", 2: "could not compare everything"}


def render(comparison: Comparison) -> str:
    sections = wording.sections(comparison)
    verdict, rest = wording.headline(comparison, sections)
    parts = [
        f"## profrepair compare: {_TITLES[comparison.exit_status]}",
        f"**{verdict}**{_rest(rest, comparison, sections)}",
    ]
    problems = (f"{code_span(each.path)}: {code_span(each.message)}" for each in comparison.problems)
    parts += ["\n".join(_listed(list(problems)))]
    is_one = sum(bool(each.totals) for each in sections) == 1
    room = _MOST_BYTES - sum(len(part.encode()) for part in parts)
    for index, section in enumerate(sections):
        text = "\n".join(_section(section, is_open=is_one or section.profile.verdict in ("slower", "not-comparable")))
        if (room := room - len(text.encode()) - 2) < 0:
            parts.append(
                f"There is no room for {plural(len(sections) - index, 'more profile')}. The JSON report has all."
            )
            break
        parts.append(text)
    return "\n\n".join(filter(None, parts)) + "\n"


def _rest(rest: str, comparison: Comparison, sections: list[Section]) -> str:
    """Only these two headlines hold names."""
    if comparison.exit_status == 1 and sum(bool(each.totals) for each in sections) == 1:
        return f": {code_span(wording.what_is_slower(sections[0]))}"
    before, found, names = rest.partition(" Faster: ")
    return f"{before} Faster: {code_span(names.removesuffix('.'))}" if found else rest


def _listed(items: list[str]) -> list[str]:
    if len(items) > _MOST_LISTED:
        items[_MOST_LISTED:] = [f"and {len(items) - _MOST_LISTED:,} more"]
    return [f"- {item}" for item in items]


def _section(section: Section, is_open: bool) -> Iterator[str]:
    profile = section.profile
    yield f"### {code_span(profile.name)}: {wording.OUTCOMES[profile.verdict]}\n"
    yield f"{code_span(wording.basis(profile))}\n"
    yield from _listed([*map(code_span, profile.reasons), *(f"Note: {code_span(note)}" for note in profile.notes)])
    if not section.totals:
        return
    yield from [] if is_open else ["\n<details><summary>The largest changes</summary>"]
    for total in section.totals:
        yield from _table(wording.title_of(total), [*section.largest(total.side), total], profile)
        yield from [f"\nNot listed: {rest.removeprefix('and ')}."] if (rest := section.left_over(total.side)) else []
    if samples := section.changed_samples():
        yield from _table("Samples", samples, profile)
        yield f"\n{wording.SAMPLES_REMARK}"
    yield f"\n{wording.rule_of(profile)}"
    yield from [] if is_open else ["\n</details>"]


def _table(title: str, changes: Sequence[Change], profile: ComparedProfile) -> Iterator[str]:
    heads = [head.capitalize() for head in wording.columns(changes[0], profile)]
    has_details = any(_details(change, profile) for change in changes)
    yield f"\n| {' | '.join([_cell(title), *heads, *['Why'] * has_details])} |"
    yield f"|---|{'--:|' * len(heads)}{'---|' * has_details}"
    for change in changes:
        name = f"**{change.name}**" if change.kind == "total" else _cell(fitted(change.name, _LONGEST_NAME))
        cells = [f"**{text}**" if text == "slower" else text for text in wording.columns(change, profile).values()]
        yield f"| {' | '.join([name, *cells, *[_details(change, profile)] * has_details])} |"


def _details(change: Change, profile: ComparedProfile) -> str:
    if change.kind == "sample" or not wording.needs_explaining(change, profile):
        return ""
    figures = "; ".join(wording.evidence(change, profile)).replace("->", "→")
    return ": ".join(filter(None, [wording.causes_of(change), figures]))


def _cell(text: str) -> str:
    """A bar ends a cell even within a code span."""
    return code_span(text).replace("|", "\\|")
