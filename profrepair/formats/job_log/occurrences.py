"""The known messages that were found in a log."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from profrepair.core.findings import Damage
from profrepair.formats.api.causes import Cause, Impact
from profrepair.formats.job_log import catalogue, rules
from profrepair.formats.job_log.catalogue import Entry

_IMPACTS = {
    rules.MEASUREMENTS_DROPPED: Impact.MEASUREMENTS_DROPPED,
    rules.NOTHING_PROFILED: Impact.NOTHING_PROFILED,
    rules.PROFILER_NOTICE: Impact.HARMLESS,
}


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

    @property
    def entry(self) -> Entry:
        return catalogue.entries()[self.name]

    @property
    def explains(self) -> set[Damage]:
        return {damage for occurrence in (self, *self.symptoms) for damage in occurrence.entry.explains}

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
            impact=_IMPACTS.get(entry.rule, Impact.FAILURE),
            explains=self.explains,
            lines={each.line for each in related},
            ranks={rank for each in related for rank in each.ranks},
            reported_by=set(entry.told_by),
            without_profile=entry.without_profile,
            is_kernel_fault=entry.kernel_fault,
        )


@dataclass
class LogSummary:
    causes: list[Occurrence]
    """One for each finding, in their order."""
