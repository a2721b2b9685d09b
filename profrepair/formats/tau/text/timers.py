"""The timers of a text profile, held against their count."""

from profrepair.core.findings import Viewer
from profrepair.core.repairs import END_OF_FILE, Edit, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.tau.facts import FileFacts
from profrepair.formats.tau.text import pprof_limits
from profrepair.formats.tau.text.grammar import (
    AGGREGATES_LINE,
)
from profrepair.formats.tau.text.lint import forget_repairs
from profrepair.formats.tau.text.rows import TextRows
from profrepair.formats.tau.text.section import CUT_EFFECT, Section, lowered
from profrepair.formats.tau.text.table import Table


class TimerSection(Section):
    def read(self) -> bool:
        """Says whether the file goes on."""
        timers = Table(self._cursor, self._header, self._reading, True, self._header.declared, self._take_timers)
        timers.read()
        self._flag_unreadable(timers, self._header.count_site)
        if timers.has_groups:
            pprof_limits.check_groups(timers.ends_before_first_group, self._reading)
        elif timers.ends_before_first_group:
            # That is right, unless another file of the run has groups.
            file = self._reading.summary_as(FileFacts)
            file.has_groups = False
            wants_edits = self._reading.repairing and self._reading.viewer is Viewer.PPROF
            file.group_repair = pprof_limits.group_repair(timers.ends_before_first_group if wants_edits else [])
        if self._cursor.peek() is None:
            self._flag_cut_timers(timers)
            if timers.whole > self._header.declared:
                self._check_timer_count(timers)
            return False
        self._check_timer_count(timers)
        return True

    def _take_timers(self, rows: TextRows) -> None:
        self._reading.checksum_values(rows.values, "timer")
        self._audit.add_timers(rows)
        pprof_limits.check_rows(rows, self._reading)
        if self._loader:
            self._loader.add_timers(rows)
        if self._hatchet:
            self._hatchet.add_timers(rows)

    def _flag_cut_timers(self, timers: Table) -> None:
        header = self._header
        self._facts.is_partial = True
        closing = AGGREGATES_LINE + header.line_end
        if header.cut:
            ending, where = Edit(header.cut.start, END_OF_FILE, header.cut.text + closing), "inside its second line"
            if self._reading.has_flagged(common_rules.NUL_BYTES):
                where += ", and NUL bytes follow"
            # No other repair can be made before this one, since there is no place for a mark.
            forget_repairs(self._reading)
        else:
            ending = self._ending(timers, closing)
            where = f"after {timers.present:,} of its {plural(max(header.declared, timers.present), 'timer')}"
        missing = header.declared - timers.present
        gone = (
            f"{missing:,} of {plural(header.declared, 'timer')} and any user events"
            if missing > 0
            else "any user events"
        )
        operations, lost = (
            (*lowered(header.count_site, header.declared, timers.whole), ending),
            f"the file was cut short: {gone} are gone",
        )
        if timers.whole or not header.declared:
            repair = safe(
                f"kept the {plural(timers.whole, 'whole timer')}, and closed the file", *operations, lost=lost
            )
        else:
            repair = unsafe("replaced a file that had no whole row with a placeholder", *operations, lost=lost)
        effect = "pprof never returns, and ParaProf shows the thread with no data." if header.cut else CUT_EFFECT
        self._flag_cut(f"the file ends {where}", timers.partial, repair, effect)

    def _check_timer_count(self, timers: Table) -> None:
        declared, count_site = self._header.declared, self._header.count_site
        if timers.whole > declared:
            self._flag_surplus(timers, count_site, 1, "ParaProf drops the surplus timers and all user events.")
        elif timers.present < declared:
            lost = f"{declared - timers.present:,} of the {declared:,} timers that were declared are not there"
            self._reading.flag(
                common_rules.WRONG_COUNT,
                f"the count is {declared:,}, but the file has {plural(timers.present, 'timer')}",
                line=1,
                repair=safe("corrected the count of timers", *lowered(count_site, declared, timers.whole), lost=lost),
                effect="ParaProf drops all user events.",
            )
