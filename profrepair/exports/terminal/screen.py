"""Puts the terminal's views together, for one profile or for all that a job left."""

import difflib
from collections.abc import Iterator, Sequence

from profrepair.errors import ProfrepairError
from profrepair.exports.analysis.details import Details
from profrepair.exports.analysis.names import bare, title_of
from profrepair.exports.showing import Showing
from profrepair.exports.terminal import overview, routine
from profrepair.exports.terminal.layout import View, aside, wrapped
from profrepair.findings import Finding, Severity
from profrepair.reports.styled import Line
from profrepair.text import listed, plural

_MOST_IN_FULL = 4


def summary(showing: Showing, view: View) -> Iterator[Line]:
    digests = [digest for digest in showing.digests if digest.profile.threads]
    bare_profiles = [digest.profile for digest in showing.digests if not digest.profile.threads]
    if len(digests) > _MOST_IN_FULL:
        yield from overview.listing(digests, view)
        yield from (Line(), aside(f"{plural(len(digests), 'profile')}; name one to see it in full.", view))
    else:
        for at, digest in enumerate(digests):
            yield from [Line(), Line()] if at else []
            yield from overview.overview(digest, view)
    yield from (line for note in showing.notes for line in wrapped(note, view, "yellow"))
    if bare_profiles:
        yield from [Line()] if digests else []
        names = listed(f"{profile.path} ({profile.format})" for profile in bare_profiles)
        yield from wrapped(f"No measurements in {names}.", view)
    beside = [*(finding for profile in bare_profiles for finding in profile.findings), *_grave(showing.findings)]
    if beside:
        yield Line()
        yield from overview.findings_in_brief(beside, view)
    has_findings = bool(beside) or any(_grave(digest.profile.findings) for digest in digests)
    yield from overview.next_steps(showing.path, has_findings, any(digest.metrics for digest in digests))


def inside(showing: Showing, wanted: str, view: View) -> Iterator[Line]:
    is_first = True
    for digest in showing.digests:
        details = Details(digest.totals, showing.sources)
        if not (found := routine.matches(digest, details, wanted)):
            continue
        yield from [] if is_first else [Line(), Line()]
        is_first = False
        yield from overview.heading(digest.profile, view)
        # More of the name would not tell equal names apart.
        if len({title_of(digest.profile.symbols[row.symbol]) for _, row in found}) > _MOST_IN_FULL:
            yield from routine.choices(digest, found, view)
        else:
            for match in found[: view.top or None]:
                yield from routine.routine(digest, details, match, view)
    if is_first:
        names = {bare(title_of(symbol)) for digest in showing.digests for symbol in digest.profile.symbols}
        close = difflib.get_close_matches(wanted, sorted(names))
        hint = f"; the closest: {listed(close)}" if close else ""
        raise ProfrepairError(f"{showing.path}: it has no routine or kernel named {wanted}{hint}")


def _grave(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is not Severity.NOTE]
