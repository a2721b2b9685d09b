"""All that one `show` has to show, in the terminal or on a page."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from profrepair.errors import ProfrepairError
from profrepair.exports.analysis import choosing
from profrepair.exports.analysis.digest import Digest
from profrepair.exports.analysis.totals import Totals
from profrepair.findings import Finding
from profrepair.formats.reading import SourceFinder
from profrepair.model import Profile


@dataclass
class Showing:
    path: str
    findings: Sequence[Finding] = ()
    """Those that belong to none of the profiles, such as a job log's."""
    sources: SourceFinder | None = None
    digests: list[Digest] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, profiles: Sequence[Profile], threads: Sequence[str], metric: str | None) -> None:
        """Of a job's profiles, those that lack the chosen thread or metric are left out."""
        refusals = []
        for profile in profiles:
            try:
                profile = choosing.with_threads(profile, threads)
                index = None if metric is None else choosing.metric_named(profile, metric)
            except ProfrepairError as refusal:
                refusals.append(refusal)
                self.notes.append(f"Not shown: {refusal}.")
                continue
            if summary := choosing.summary_as_thread(profile):
                self.notes.append(f"{profile.path}: {choosing.ONLY_A_SUMMARY}.")
            self.digests.append(Digest(Totals(summary or profile), index))
        if not self.digests:
            raise refusals[0]
