"""Counts the faults of a file's lines, so that a fault in every row costs little more than one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from profrepair.core.findings import Safety, Severity, Viewer
from profrepair.core.repairs import Edit, Mark, MarkKind, PackedEdits, Repair
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.reading import Reading
from profrepair.formats.cuda_log.faults import Fault
from profrepair.formats.cuda_log.rows import Integers

_REFUSED = "nvvp refuses the whole file, and names no line."
_EFFECTS = {
    common_rules.CUT_SHORT.name: "The rows after the cut are gone. nvvp refuses a file whose last row is partial.",
    common_rules.STRAY_LINES.name: _REFUSED,
    common_rules.UNREADABLE_ROW.name: _REFUSED,
    common_rules.NUL_BYTES.name: _REFUSED,
    common_rules.DECIMAL_COMMA.name: "In CSV, nvvp reads the decimals as the next column, without a warning.",
    common_rules.BYTE_ORDER_MARK.name: _REFUSED,
    common_rules.IMPOSSIBLE_VALUE.name: "Totals that include it are wrong. nvvp drops a row with a negative gputime.",
    common_rules.EMPTY_FILE.name: "There is nothing to show.",
}
_REMEDIES = {
    common_rules.CUT_SHORT.name: "Check the job's time limit and disk quota, and that the program calls "
    "cudaDeviceReset before it ends. Only a new run brings back what is gone.",
}
_MAX_EXCERPT_BYTES = 4096


@dataclass
class _Entry:
    """The lines that have one fault: their number, the first few of them, and the edits for all."""

    count: int = 0
    places: list[tuple[int, bytes]] = field(default_factory=list)
    edits: list[Edit | PackedEdits] = field(default_factory=list)


class FaultCollector:
    """Groups the lines of a file by their fault, and reports each group as findings with one repair."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._entries: dict[Fault, _Entry] = {}
        self.severities: dict[Fault, Severity] = {}
        """Where the rest of the file makes a fault matter less than its rule says."""
        self.unsafe: set[Fault] = set()
        """Where the rest of the file makes a repair unsafe."""

    def __iter__(self) -> Iterator[Fault]:
        return iter(self._entries)

    def add(self, fault: Fault, line: int, text: bytes, edits: Iterable[Edit] = ()) -> None:
        self.add_many(fault, [line], lambda _: text, edits)

    def add_many(
        self,
        fault: Fault,
        lines: Sequence[int] | Integers,
        text_of: Callable[[int], bytes],
        edits: Iterable[Edit | PackedEdits] = (),
    ) -> None:
        """`edits` is consumed only for a repair, so it may be a costly generator."""
        if not len(lines):
            return
        entry = self._entries.get(fault) or self._entries.setdefault(fault, _Entry())
        entry.count += len(lines)
        most = fault.rule.most_listed
        if len(entry.places) < most or lines[0] < entry.places[-1][0]:
            places = [(int(line), text_of(int(line))[:_MAX_EXCERPT_BYTES]) for line in lines[:most]]
            entry.places = sorted(entry.places + places)[:most]
        if self._reading.repairing and fault.repair:
            entry.edits += edits

    def count(self, fault: Fault) -> int:
        return self._entries[fault].count if fault in self._entries else 0

    def reclassify(self, old: Fault, new: Fault) -> None:
        """Where only the whole file shows which fault some lines have."""
        if moved := self._entries.pop(old, None):
            entry = self._entries.setdefault(new, _Entry())
            entry.count += moved.count
            entry.places = sorted(entry.places + moved.places)[: new.rule.most_listed]
            entry.edits += moved.edits

    def needs_a_guess(self) -> bool:
        """Was a row read in a way that only an unsafe repair may make final?"""
        return any(fault.doubt and fault.safety is Safety.UNSAFE for fault in self._entries)

    def loses_whole_rows(self) -> bool:
        """Would reading only the whole rows leave out what no safe repair may drop?"""
        return any(fault.lost and self._safety(fault) is Safety.UNSAFE for fault in self._entries)

    def marks(self) -> list[Mark]:
        """Those that the repairs would leave."""
        return list(dict.fromkeys(mark for fault in self._entries for mark in self._marks(fault)))

    def flag_all(self) -> None:
        for fault, entry in sorted(self._entries.items(), key=lambda item: (item[1].places[0][0], item[0].message)):
            repair = Repair(self._safety(fault), fault.repair, entry.edits, self._marks(fault), proof=fault.proof)
            # What is in every line is shown once, and what strikes single rows is shown for each.
            places = entry.places if fault.lost or not fault.repair else entry.places[:1]
            for index, (line, text) in enumerate(places):
                self._reading.flag(
                    fault.rule,
                    fault.message,
                    line=line,
                    excerpt=text if text.strip() else None,
                    repair=(replace(repair, operations=()) if index else repair) if fault.repair else None,
                    count=entry.count - index if index == len(places) - 1 else 1,
                    severity=self.severities.get(fault),
                    effect=_EFFECTS.get(fault.rule.name),
                    remedy=_REMEDIES.get(fault.rule.name),
                    breaks=(Viewer.NVVP,) if fault in self.severities else None,
                )

    def _safety(self, fault: Fault) -> Safety:
        return Safety.UNSAFE if fault in self.unsafe else fault.safety

    def _marks(self, fault: Fault) -> tuple[Mark, ...]:
        if not (fault.lost or fault.doubt):
            return ()
        entry = self._entries[fault]
        first = f"line {entry.places[0][0]:,} of the original"
        where = f"at {first}" if entry.count == 1 else f"in {plural(entry.count, 'place')}, from {first}"
        return (Mark(MarkKind.LOST if fault.lost else MarkKind.ESTIMATED, f"{fault.lost or fault.doubt} {where}"),)
