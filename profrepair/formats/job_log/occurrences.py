"""The known messages that were found in a log."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from profrepair.core.findings import Damage
from profrepair.formats.api.causes import Cause, Impact
from profrepair.formats.job_log import catalogue, rules
from profrepair.formats.job_log.catalogue import Entry

_IMPACTS = {
    rules.MEASUREMENTS_DROPPED: Impact.MEASUREMENTS_DROPPED,
    rules.MEMORY_LIMIT_REACHED: Impact.POSSIBLE_FAILURE,
    rules.NOTHING_PROFILED: Impact.NOTHING_PROFILED,
    rules.PROFILER_NOTICE: Impact.HARMLESS,
}
_ORDERLY_STAGES = ("", "error", "fatal", "exit")
"""After these, a process still runs its exit handlers and flushes its files."""


@dataclass
class Occurrence:
    """All the places where one message stands in a log."""

    name: str
    """Of its entry in the catalogue."""
    line: int
    text: bytes
    causes: list[str]
    """The entry's cause, in each wording that the message's values give it."""
    context: list[str]
    """What the lines after the first place add."""
    count: int = 0
    ranks: set[int] = field(default_factory=set)
    symptoms: list["Occurrence"] = field(default_factory=list)
    advised_for: set[str] = field(default_factory=set)
    """The formats whose own advice belongs to the remedy."""

    @property
    def entry(self) -> Entry:
        return catalogue.entries()[self.name]

    @property
    def explains(self) -> set[Damage]:
        return {damage for occurrence in (self, *self.symptoms) for damage in occurrence.entry.explains}

    @property
    def impact(self) -> Impact:
        impact = _IMPACTS.get(self.entry.rule, Impact.FAILURE)
        # The results show that it was a failure.
        return Impact.FAILURE if impact is Impact.POSSIBLE_FAILURE and self.symptoms else impact

    @property
    def remedy(self) -> str:
        return " ".join([self.entry.remedy, *(self.entry.remedy_for[name] for name in sorted(self.advised_for))])

    def details(self) -> Iterator[str]:
        yield from self.context
        yield from (f"also: {cause}" for cause in self.causes[1:])
        for symptom in self.symptoms:
            times = f" ({symptom.count:,} times)" if symptom.count > 1 else ""
            yield f"as a result, line {symptom.line}: {symptom.causes[0]}{times}"

    def as_cause(self) -> Cause:
        entry, related = self.entry, (self, *self.symptoms)
        return Cause(
            text=self.causes[0],
            impact=self.impact,
            explains=self.explains,
            lines={each.line for each in related},
            ranks={rank for each in related for rank in each.ranks},
            reported_by=set(entry.told_by),
            without_profile=entry.without_profile,
            is_kernel_fault=entry.kernel_fault,
            is_abrupt=self.impact is Impact.FAILURE
            and any(each.entry.stage not in _ORDERLY_STAGES for each in related),
            advice={name: text for name, text in entry.remedy_for.items() if name not in self.advised_for},
        )


@dataclass
class LogSummary:
    causes: list[Occurrence]
    """One for each finding, in their order."""
