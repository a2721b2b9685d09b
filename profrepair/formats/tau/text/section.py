"""What the readers of a text profile's timers and of its user events share."""

from collections.abc import Sequence
from dataclasses import dataclass

from profrepair.core.repairs import Edit, MarkKind, Operation, Recount, Repair, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau.facts import ThreadFacts
from profrepair.formats.tau.text.cursor import Cursor
from profrepair.formats.tau.text.hatchet_limits import HatchetCheck
from profrepair.formats.tau.text.header import Header
from profrepair.formats.tau.text.lint import DROPS_THE_REST
from profrepair.formats.tau.text.loader import ThreadLoader
from profrepair.formats.tau.text.rewrites import has_repeated_names
from profrepair.formats.tau.text.table import Table
from profrepair.formats.tau.values import ThreadAudit

CUT_EFFECT = "ParaProf shows the rows before the cut as if they were all; pprof stops at this file."


@dataclass
class Section:
    _cursor: Cursor
    _header: Header
    _facts: ThreadFacts
    _reading: Reading
    _audit: ThreadAudit
    _loader: ThreadLoader | None
    _hatchet: HatchetCheck | None

    def _flag_unreadable(self, table: Table, count_site: Edit | None) -> None:
        noun = "timer" if table.is_timers else "user event"
        lost = f"{plural(len(table.unreadable), noun + ' row')} could not be read, and had to be dropped"
        for line in table.unreadable:
            removal = (Edit(line.offset, line.end), *lowered(count_site, table.declared, table.whole))
            repair = safe("dropped rows that cannot be read", *removal, lost=lost)
            self._flag_row(f"this {noun} row is not a name and its numbers", line, repair, DROPS_THE_REST)
        for line in table.run_together:
            lost = f"{noun} rows that had run together with others were dropped"
            repair = unsafe("dropped rows that had run together", Edit(line.offset, line.end), lost=lost)
            message = f"the name of this {noun} holds the numbers of a row, so bytes are missing or repeated"
            self._flag_row(message, line, repair, "Viewers show a row that was never measured.")

    def _flag_row(self, message: str, line: Line, repair: Repair, effect: str) -> None:
        rule = common_rules.UNREADABLE_ROW
        self._reading.flag(rule, message, line=line.number, excerpt=line.text, repair=repair, effect=effect)

    def _flag_surplus(self, table: Table, count_site: Edit, line: int, effect: str) -> None:
        """The count is raised only where nothing else points to a second write."""
        noun = "timer" if table.is_timers else "user event"
        message = f"the count is {table.declared:,}, but the file has {plural(table.whole, noun)}"
        rows = (self._cursor.whole_file() or b"")[count_site.end : self._cursor.offset]
        was_damaged = any(mark.kind is MarkKind.LOST for mark in self._reading.marks)
        if table.is_damaged or was_damaged or has_repeated_names(rows):
            message += ", and some seem to come from another write"
            self._reading.flag(common_rules.WRONG_COUNT, message, line=line, effect=effect)
            return
        repair = unsafe(
            f"raised the count of {noun}s",
            Recount(count_site.start, count_site.end, table.declared or 0, table.whole),
            estimated=f"the count of {noun}s was raised, so rows of another write may be counted",
        )
        self._reading.flag(common_rules.WRONG_COUNT, message, line=line, repair=repair, effect=effect)

    def _ending(self, table: Table, closing: bytes) -> Edit:
        """The edit that drops a partial last row, and ends the file properly."""
        if table.partial:
            return Edit(table.partial.offset, table.partial.end, closing)
        if table.unended:
            line_end = b"\n" if table.unended.text.endswith(b"\r") else self._header.line_end
            return Edit(table.unended.end, table.unended.end, line_end + closing)
        return Edit(self._cursor.offset, self._cursor.offset, closing)

    def _flag_cut(self, message: str, partial: Line | None, repair: Repair, effect: str = CUT_EFFECT) -> None:
        line = partial.number if partial else self._cursor.line_number
        excerpt = partial.text if partial else None
        self._reading.flag(common_rules.CUT_SHORT, message, line=line, excerpt=excerpt, repair=repair, effect=effect)


def lowered(count_site: Edit | None, declared: int | None, count: int) -> Sequence[Operation]:
    """Nothing, unless `count` is the lower: only `_flag_surplus` raises a count."""
    if count_site is None or declared is None or count >= declared:
        return []
    return [Recount(count_site.start, count_site.end, declared, count)]
