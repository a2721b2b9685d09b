"""What all conversions share: the user's choices, and the account of what a target cannot hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from profrepair.analysis.stacks import Stacks, describe_gap
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Finding, Severity
from profrepair.core.text import listed
from profrepair.formats.api.common_rules import ACCEPTED_LOSS
from profrepair.model import Kind, Profile
from profrepair.model.totals import is_sample


class Part(Enum):
    """Something that a profile may hold beside its timers."""

    EVENTS = auto()
    LAUNCHES = auto()
    SNAPSHOTS = auto()
    STATISTICS = auto()
    RAW_FIELDS = auto()
    METADATA = auto()
    LINES = auto()


_PARTS: dict[Part, tuple[str, Callable[[Profile], bool]]] = {
    Part.EVENTS: ("user events", lambda profile: any(len(thread.events) for thread in profile.threads)),
    Part.LAUNCHES: ("single launches", lambda profile: any(thread.launches for thread in profile.threads)),
    Part.SNAPSHOTS: ("earlier snapshots", lambda profile: any(len(thread.states) > 1 for thread in profile.threads)),
    Part.STATISTICS: ("the writer's statistics", lambda profile: bool(profile.statistics)),
    Part.RAW_FIELDS: ("raw fields", lambda profile: any(thread.raw_fields for thread in profile.threads)),
    Part.METADATA: ("metadata", lambda profile: any([profile.metadata, *(each.metadata for each in profile.threads)])),
    Part.LINES: (
        "rows that are parts of a routine",
        lambda profile: any(each.repeats and each.kind not in (Kind.CALLPATH, Kind.SAMPLE) for each in profile.symbols),
    ),
}


@dataclass
class Conversion:
    """One profile on its way into another format. The writer adds to `notes` whatever the user should know."""

    profile: Profile
    metric: int | None = None
    of_samples: bool = False
    notes: list[str] = field(default_factory=list)
    beside: Sequence[Finding] = ()
    """Findings about the files beside the profile, such as its job's log."""
    losses: frozenset[str] = frozenset()
    """The rules that the reader knows to have cost this profile data."""

    def leave_out(self, target: str, parts: Iterable[Part], *others: str) -> None:
        held = [name for name, is_there in (_PARTS[part] for part in parts) if is_there(self.profile)]
        if names := [*others, *held]:
            self.notes.append(f"not carried into {target}: {listed(names, 20)}; --to json holds everything")

    def warnings(self) -> Iterator[str]:
        for findings, severities, outcome in (
            (self.profile.findings, [Severity.ERROR], " Only whole records are converted."),
            (self.profile.findings, [Severity.WARNING], ""),
            (self.beside, [Severity.ERROR, Severity.WARNING], ""),
        ):
            if found := [finding for finding in findings if finding.severity in severities]:
                more = f", and {len(found) - 1:,} more that `profrepair check` lists" if len(found) > 1 else ""
                yield f"{found[0].path}: {found[0].message} ({found[0].rule}){more}.{outcome}"

    def doubts(self) -> str:
        """For a title or a comment, so that a warning travels with the converted file."""
        findings = self.profile.findings
        serious = [each for each in findings if each.severity is not Severity.NOTE or each.rule == ACCEPTED_LOSS.name]
        return f"profrepair found {listed(dict.fromkeys(finding.rule for finding in serious))}" if serious else ""

    def stacks(self) -> Stacks:
        profile = self.profile
        if self.metric is not None and (metric := profile.metrics[self.metric]).role.is_extreme:
            raise ProfrepairError(f"{profile.path}: {metric.name} does not add up along a stack; try --to csv")
        has_samples = any(map(is_sample, profile.symbols))
        if self.of_samples and not has_samples:
            raise ProfrepairError(f"{profile.path}: it holds no samples, so leave out --samples")
        if has_samples:
            self.notes.append(
                "the timers are left out, because the samples measure the same time"
                if self.of_samples
                else "the samples are left out, because they measure the timers' time again; --samples converts them"
            )
        if any(np.isinf(thread.timers.exclusive).any() for thread in profile.threads):
            self.notes.append("infinite values are left out")
        return Stacks(profile, self.of_samples)

    def note_depth(self, stacks: Stacks) -> None:
        if stacks.is_cut:
            self.notes.append(describe_gap(self.profile))
        elif not stacks.has_callpaths:
            self.notes.append("the profile has no callpaths, so each stack is one name with its exclusive value")
