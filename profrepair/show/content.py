"""All that one `show` has to show, in the terminal or on a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from profrepair.analysis import selection
from profrepair.analysis.hot_spots import ProfileAnalysis
from profrepair.analysis.losses import with_damage
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Finding, Severity
from profrepair.formats.api.reading import SourceFinder
from profrepair.model import Profile
from profrepair.model.profile import summary_as_thread
from profrepair.model.totals import metric_named

MOST_IN_FULL = 4
"""More profiles than this are only listed."""


@dataclass
class ShowContent:
    """The analysis of each profile, and the notes that go with them."""

    path: str
    findings: Sequence[Finding] = ()
    """Those that belong to none of the profiles, such as a job log's."""
    sources: SourceFinder | None = None
    flags: Sequence[str] = ()
    """What `fix` must be given too, to find what `show` found."""
    analyses: list[ProfileAnalysis] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, profiles: Sequence[Profile], threads: Sequence[str], metric: str | None) -> None:
        """Of a job's profiles, those that lack the chosen thread or metric are left out."""
        refusals = []
        for profile in profiles:
            profile, damage = with_damage(profile)
            try:
                profile = selection.with_threads(profile, threads)
                index = None if metric is None else metric_named(profile, metric)
            except ProfrepairError as refusal:
                refusals.append(refusal)
                self.notes.append(f"Not shown: {refusal}.")
                continue
            if summary := summary_as_thread(profile):
                self.notes.append(f"{profile.path}: {selection.ONLY_A_SUMMARY}.")
            self.analyses.append(ProfileAnalysis(summary or profile, index, damage=damage))
        if not self.analyses:
            raise refusals[0]


def serious(findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity is not Severity.NOTE]
