"""All that one `show` has to show, in the terminal or on a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from profrepair.analysis import selection
from profrepair.analysis.hot_spots import ProfileAnalysis
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Finding
from profrepair.formats.api.reading import SourceFinder
from profrepair.model import Profile
from profrepair.model.profile import summary_as_thread
from profrepair.model.totals import metric_named


@dataclass
class ShowContent:
    """The analysis of each profile, and the notes that go with them."""

    path: str
    findings: Sequence[Finding] = ()
    """Those that belong to none of the profiles, such as a job log's."""
    sources: SourceFinder | None = None
    analyses: list[ProfileAnalysis] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, profiles: Sequence[Profile], threads: Sequence[str], metric: str | None) -> None:
        """Of a job's profiles, those that lack the chosen thread or metric are left out."""
        refusals = []
        for profile in profiles:
            try:
                profile = selection.with_threads(profile, threads)
                index = None if metric is None else metric_named(profile, metric)
            except ProfrepairError as refusal:
                refusals.append(refusal)
                self.notes.append(f"Not shown: {refusal}.")
                continue
            if summary := summary_as_thread(profile):
                self.notes.append(f"{profile.path}: {selection.ONLY_A_SUMMARY}.")
            self.analyses.append(ProfileAnalysis(summary or profile, index))
        if not self.analyses:
            raise refusals[0]
