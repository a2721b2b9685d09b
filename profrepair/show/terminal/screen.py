"""Puts the terminal's views together, for one profile or for all that a job left."""

import difflib
from collections.abc import Iterator

from profrepair.analysis.details import Details
from profrepair.core.errors import ProfrepairError
from profrepair.core.text import listed, plural
from profrepair.names.display import bare
from profrepair.reports.styled import Line
from profrepair.show.content import MOST_IN_FULL, ShowContent, serious
from profrepair.show.terminal import overview, routine
from profrepair.show.terminal.layout import View, aside, wrapped


def summary(showing: ShowContent, view: View) -> Iterator[Line]:
    analyses = [analysis for analysis in showing.analyses if analysis.profile.threads]
    bare_profiles = [analysis.profile for analysis in showing.analyses if not analysis.profile.threads]
    if len(analyses) > MOST_IN_FULL:
        yield from overview.listing(analyses, view)
        yield from (Line(), aside(f"{plural(len(analyses), 'profile')}; name one to see it in full.", view))
    else:
        for at, analysis in enumerate(analyses):
            yield from [Line(), Line()] if at else []
            yield from overview.overview(analysis, showing, view)
    yield from (line for note in showing.notes for line in wrapped(note, view, "yellow"))
    if bare_profiles:
        yield from [Line()] if analyses else []
        names = listed(f"{profile.path} ({profile.format})" for profile in bare_profiles)
        yield from wrapped(f"No measurements in {names}.", view)
    beside = [*(finding for profile in bare_profiles for finding in profile.findings), *serious(showing.findings)]
    if beside:
        yield Line()
        yield from overview.findings_in_brief(beside, view)
    has_findings = bool(beside) or any(serious(analysis.profile.findings) for analysis in analyses)
    yield from overview.next_steps(showing.path, has_findings, any(analysis.metrics for analysis in analyses))


def inside(showing: ShowContent, wanted: str, view: View) -> Iterator[Line]:
    is_first = True
    for analysis in showing.analyses:
        details = Details(analysis, showing.sources)
        if not (found := routine.matches(analysis, details, wanted)):
            continue
        yield from [] if is_first else [Line(), Line()]
        is_first = False
        yield from overview.heading(analysis, showing, view)
        # More of the name would not tell equal names apart.
        if len({analysis.profile.symbols[row.symbol].short_name for _, row in found}) > MOST_IN_FULL:
            yield from routine.choices(analysis, found, view)
        else:
            for match in found[: view.top or None]:
                yield from routine.routine(analysis, details, match, view)
    if is_first:
        names = {bare(symbol.short_name) for analysis in showing.analyses for symbol in analysis.profile.symbols}
        close = difflib.get_close_matches(wanted, sorted(names))
        hint = f"; the closest: {listed(close)}" if close else ""
        raise ProfrepairError(f"{showing.path}: it has no routine or kernel named {wanted}{hint}")
