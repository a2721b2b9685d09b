"""Gathers a file's faults. They are reported at its end, since what comes later can make their repairs unsafe."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from profrepair.core.findings import Rule, Safety
from profrepair.core.repairs import Edit, Mark, MarkKind, Operation, Repair
from profrepair.formats.api.reading import Reading
from profrepair.formats.trace.window import Window


class Fault(NamedTuple):
    """A kind of fault, and how it is repaired. It has a `proof` that no event is lost, or says what is `lost`."""

    rule: Rule
    message: str
    description: str
    proof: str = ""
    lost: str = ""
    safety: Safety = Safety.SAFE


class Place(NamedTuple):
    line: int | None
    excerpt: bytes | None


@dataclass
class _Occurrences:
    first: Place
    count: int = 0
    operations: list[Operation] = field(default_factory=list)


class Faults:
    def __init__(self, window: Window, reading: Reading) -> None:
        self._window = window
        self._reading = reading
        self._found: dict[Fault, _Occurrences] = {}

    def __bool__(self) -> bool:
        return bool(self._found)

    def has(self, *rules: Rule) -> bool:
        return any(fault.rule in rules for fault in self._found)

    @property
    def has_loss(self) -> bool:
        return any(fault.lost for fault in self._found)

    def place(self, position: int) -> Place:
        return Place(self._window.line_of(position), self._window.excerpt(position) or None)

    def add(self, fault: Fault, where: int | Place, operations: Iterable[Operation], count: int = 1) -> None:
        if fault not in self._found:
            self._found[fault] = _Occurrences(where if isinstance(where, Place) else self.place(where))
        found = self._found[fault]
        found.count += count
        if self._reading.repairing:
            found.operations += operations

    def add_edits(self, edits: Iterable[tuple[Fault, Edit]]) -> None:
        """The edits of one event or one item of metadata, which counts as one place for each kind of fault."""
        by_fault: dict[Fault, list[Edit]] = {}
        for fault, edit in edits:
            by_fault.setdefault(fault, []).append(edit)
        for fault, own in by_fault.items():
            self.add(fault, own[0].start, own)

    def report(self, doubt: Mark | None) -> None:
        """With a `doubt` about the whole file, every repair is unsafe and leaves that mark."""
        for fault, found in self._found.items():
            marks = (*[Mark(MarkKind.LOST, fault.lost)] * bool(fault.lost), *filter(None, [doubt]))
            safety = Safety.UNSAFE if doubt else fault.safety
            repair = Repair(safety, fault.description, found.operations, marks, proof=fault.proof)
            line, excerpt = found.first
            self._reading.flag(fault.rule, fault.message, line=line, excerpt=excerpt, repair=repair, count=found.count)
