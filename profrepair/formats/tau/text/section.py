"""What the readers of a text profile's timers and of its user events share."""

from collections.abc import Sequence
from dataclasses import dataclass

from profrepair.formats import common_rules
from profrepair.formats.lines import Line
from profrepair.formats.reading import Reading
from profrepair.formats.tau.facts import ThreadFacts
from profrepair.formats.tau.text.cursor import Cursor
from profrepair.formats.tau.text.hatchet_limits import HatchetCheck
from profrepair.formats.tau.text.header import Header
from profrepair.formats.tau.text.lint import DROPS_THE_REST
from profrepair.formats.tau.text.loader import ThreadLoader
from profrepair.formats.tau.text.table import Table
from profrepair.formats.tau.values import ThreadAudit
from profrepair.repairs import Edit, Repair, safe
from profrepair.text import plural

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
            self._facts.is_partial = True
            # Rows that are missing as well are for another rule to report, from the count that is left.
            left = max((table.declared or 0) - len(table.unreadable), table.whole)
            repair = safe(
                "dropped rows that cannot be read", Edit(line.offset, line.end), *recount(count_site, left), lost=lost
            )
            message = f"this {noun} row is not a name and its numbers"
            self._reading.flag(
                common_rules.UNREADABLE_ROW,
                message,
                line=line.number,
                excerpt=line.text,
                repair=repair,
                effect=DROPS_THE_REST,
            )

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


def recount(count_site: Edit | None, count: int) -> Sequence[Edit]:
    return [count_site._replace(text=b"%d" % count)] if count_site else []
