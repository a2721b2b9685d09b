"""Where rules put what they find."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from profrepair.core.findings import Finding, Rule, Severity, Viewer
from profrepair.core.repairs import Convert, MarkKind, Repair
from profrepair.core.text import EXCERPT_LENGTH, decode, shorten


@dataclass(slots=True)
class Diagnosis:
    """A finding, with the repairs of all the places that it stands for."""

    finding: Finding
    count: int
    repairs: list[Repair] = field(default_factory=list)
    is_loss: bool = False
    """Its repair would record that data is gone."""


class Collector:
    """Takes the findings about one file, or about one run."""

    def __init__(self, path: str, viewer: Viewer | None = None, repairing: bool = False) -> None:
        self.path = path
        self.viewer = viewer
        """The viewer that `--for` names."""
        self.repairing = repairing
        """When false, only a repair's safety is used, so a costly list of edits may be left empty."""
        self.diagnoses: list[Diagnosis] = []
        self._alike: dict[tuple[object, ...], list[Diagnosis]] = {}

    def flag(
        self,
        rule: Rule,
        message: str,
        *,
        line: int | None = None,
        excerpt: bytes | None = None,
        repair: Repair | None = None,
        path: str | None = None,
        count: int = 1,
        details: Sequence[str] = (),
        severity: Severity | None = None,
        effect: str | None = None,
        remedy: str | None = None,
        breaks: Sequence[Viewer] | None = None,
    ) -> None:
        """Report a defect. The last four arguments replace the rule's own, for a rule that formats share.

        `message` is a lower-case phrase with no full stop. `count` reports many places at once.
        """
        if self.viewer in (rule.breaks if breaks is None else breaks):
            severity = Severity.ERROR
        elif repair is not None and repair.viewer_only:
            repair = None
        safety = repair.safety if repair else None
        alike = self._alike.setdefault((rule.name, path, severity, safety), [])
        if len(alike) < rule.most_listed:
            finding = Finding(
                rule=rule.name,
                severity=severity or rule.severity,
                path=path or self.path,
                line=line,
                message=message,
                fix=safety,
                effect=rule.effect if effect is None else effect,
                remedy=rule.remedy if remedy is None else remedy,
                excerpt=None if excerpt is None else _excerpt(excerpt),
                details=tuple(details),
                needs_output=repair is not None and any(isinstance(op, Convert) for op in repair.operations[:1]),
            )
            alike.append(Diagnosis(finding, 0))
            self.diagnoses.append(alike[-1])
        alike[-1].count += count
        if repair is not None and repair.marks:
            alike[-1].is_loss |= any(mark.kind is MarkKind.LOST for mark in repair.marks)
        if repair is not None and self.repairing:
            alike[-1].repairs.append(repair)

    def count_more(self, counts: Mapping[Rule, int], repairs: Mapping[Rule, Repair]) -> bool:
        """Add places to the latest finding of each rule, if none of the rules has room to list another.

        While repairing, each rule needs a repair, of the same safety as that finding's.
        """
        latest = {key[0]: alike for key, alike in self._alike.items()}
        if any(len(latest.get(rule.name, ())) < rule.most_listed for rule in counts):
            return False
        if self.repairing and not counts.keys() <= repairs.keys():
            return False
        for rule, count in counts.items():
            latest[rule.name][-1].count += count
            latest[rule.name][-1].repairs += [repairs[rule]] if self.repairing else []
        return True

    def forget(self) -> None:
        """Drop what has been flagged, when one finding about the whole file takes its place."""
        self.diagnoses, self._alike = [], {}

    def has_flagged(self, *rules: Rule) -> bool:
        names = {rule.name for rule in rules}
        return any(key[0] in names for key in self._alike)


def _excerpt(raw: bytes) -> str:
    raw = raw.rstrip(b"\r\n")
    if len(raw) > 8 * EXCERPT_LENGTH:
        raw = raw[: 4 * EXCERPT_LENGTH] + raw[-4 * EXCERPT_LENGTH :]
    return shorten(decode(raw))
