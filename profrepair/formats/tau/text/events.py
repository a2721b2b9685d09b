"""What follows the timers of a text profile: its aggregates, and its user events if it has any."""

import itertools
import re
from dataclasses import dataclass, field

from profrepair.core.repairs import Edit, safe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.blocks import Line
from profrepair.formats.tau import rules
from profrepair.formats.tau.text import pprof_limits
from profrepair.formats.tau.text.cursor import is_ended, is_hole
from profrepair.formats.tau.text.grammar import (
    AGGREGATES,
    AGGREGATES_LINE,
    EVENTS_COUNT,
    EVENTS_HEADING,
    EVENTS_HEADING_LINE,
    STRUCTURE,
)
from profrepair.formats.tau.text.header import flag_indent
from profrepair.formats.tau.text.lint import GARBLED_STRUCTURE, flag_stray, skip_hole
from profrepair.formats.tau.text.rows import TextRows, parse_row
from profrepair.formats.tau.text.section import Section, lowered
from profrepair.formats.tau.text.table import Table
from profrepair.formats.tau.text.tail import check_tail
from profrepair.formats.tau.values import flag_garbage

_START_OF_EVENTS_COUNT = re.compile(rb"\d{1,12}( u?s?e?r?e?v?e?n?t?s?)?\r?")
_BROKEN_EVENTS_COUNT = re.compile(rb"\d{1,12} us")
_MOST_LINES_BEFORE_EVENTS = 100


@dataclass
class EventSection(Section):
    _lacks_aggregates: bool = False
    _garbage: list[tuple[Line, str, Edit]] = field(default_factory=list)

    def read(self) -> None:
        if self._read_aggregates():
            self._read_events()

    def _take_events(self, rows: TextRows) -> None:
        self._reading.checksum_values(rows.values, "event")
        for row in self._audit.add_events(rows):
            self._garbage.append(
                (
                    Line(rows.excerpt(row), rows.dropped(row).start, rows.line(row)),
                    rows.name(row).text,
                    rows.dropped(row),
                )
            )
        pprof_limits.check_rows(rows, self._reading)
        if self._loader:
            self._loader.add_events(rows)
        if self._hatchet:
            self._hatchet.add_events(rows)

    def _read_aggregates(self) -> bool:
        """Says whether user events follow."""
        line = self._cursor.peek()
        assert line is not None
        match = AGGREGATES.fullmatch(line.text)
        if match is None:
            self._lacks_aggregates = True
            if not EVENTS_COUNT.fullmatch(line.text):
                # The count is missing too, and one repair must write both.
                return True
            self._flag_missing(line, AGGREGATES_LINE, "ParaProf drops all user events, and pprof refuses the file.")
            return True
        goes_on = self._pass_structure(line, match.end(1))
        is_after_hole = self._cursor.offset > line.end
        self._pass_aggregate_rows(line, match)
        if not goes_on:
            if not is_ended(line):
                message = "the last line has no line end, so user events may have followed"
                self._reading.flag(common_rules.MAYBE_CUT, message, line=line.number, effect="")
            return False
        if self._events_follow(is_after_hole):
            return True
        check_tail(self._cursor, self._reading, self._header.line_end, follows_aggregates=True)
        return False

    def _pass_aggregate_rows(self, line: Line, match: re.Match[bytes]) -> None:
        declared, present = int(match[2]), 0
        while present < declared and (row := self._cursor.peek()) and is_ended(row):
            if STRUCTURE.fullmatch(row.text):
                break
            self._cursor.pass_over(row.text)
            present += 1
        if present < declared:
            count = lowered(Edit(line.offset + match.start(2), line.offset + match.end(2)), declared, present)
            lost = f"{declared - present:,} of the {plural(declared, 'aggregate')} that were declared are not there"
            self._reading.flag(
                common_rules.WRONG_COUNT,
                f"the count is {declared:,}, but the file has {plural(present, 'aggregate')}",
                line=line.number,
                repair=safe("corrected the count of aggregates", *count, lost=lost),
                effect="ParaProf drops all user events, and pprof crashes.",
            )
        if present:
            message = "pprof does not skip aggregate rows, and may crash"
            self._reading.flag(rules.NOT_FOR_PPROF, message, line=line.number, remedy="Use ParaProf.")

    def _pass_structure(self, line: Line, indent: int) -> bool:
        """Says whether the file goes on."""
        flag_indent(line, indent, self._reading)
        self._cursor.pass_over(line.text)
        return skip_hole(self._cursor, self._reading, self._header.line_end)

    def _events_follow(self, is_after_hole: bool) -> bool:
        """They do unless a row of another write comes first. A hole or a broken count explains a missing heading."""
        is_explained = is_after_hole
        for line in itertools.islice(self._cursor.ahead(), _MOST_LINES_BEFORE_EVENTS):
            if EVENTS_COUNT.fullmatch(line.text) or EVENTS_HEADING.fullmatch(line.text):
                return True
            if not is_ended(line) and _START_OF_EVENTS_COUNT.fullmatch(line.text):
                return True
            if row := parse_row(line.text, 5):
                return is_explained and not row.has_group
            if STRUCTURE.fullmatch(line.text):
                break
            is_explained |= is_hole(line) or _BROKEN_EVENTS_COUNT.match(line.text) is not None
        return False

    def _is_first_event(self, line: Line) -> bool:
        following = itertools.islice(self._cursor.ahead(), 1, 4)
        return _begins_a_row(line) and (
            parse_row(line.text, 5) is not None or not any(EVENTS_HEADING.fullmatch(each.text) for each in following)
        )

    def _skip_to_events(self) -> Line | None:
        while skip_hole(self._cursor, self._reading, self._header.line_end) and (line := self._cursor.peek()):
            if STRUCTURE.fullmatch(line.text) or self._is_first_event(line) or self._cursor.is_at_last_line():
                return line
            self._cursor.pass_over(line.text)
            flag_stray(line, self._reading)
        return None

    def _read_events(self) -> None:
        first = self._skip_to_events()
        if first is None:
            return
        match = EVENTS_COUNT.fullmatch(first.text)
        if not is_ended(first) and not _begins_a_row(first):
            self._cursor.pass_over(first.text)
            if not skip_hole(self._cursor, self._reading, self._header.line_end):
                repair = safe(
                    "dropped the start of the user events", Edit(first.offset, first.end), lost=_events_gone(0, None)
                )
                self._flag_cut("the file ends where its user events begin", first, repair)
                return
        elif match:
            self._pass_structure(first, match.end(1))
        declared = int(match[2]) if match else None
        count_site = Edit(first.offset + match.start(2), first.offset + match.end(2)) if match else None
        if not self._read_events_heading(declared, count_site):
            return
        events = Table(self._cursor, self._header, self._reading, False, declared, self._take_events)
        events.read()
        self._flag_unreadable(events, count_site)
        if count_site is None:
            self._flag_missing_count(events, first)
        else:
            self._flag_garbage(events, count_site)
            self._check_event_count(events, count_site, first.number)
        check_tail(self._cursor, self._reading, self._header.line_end, follows_aggregates=False)

    def _read_events_heading(self, declared: int | None, count_site: Edit | None) -> bool:
        """Says whether the file goes on."""
        start = self._cursor.offset
        line = self._skip_to_events()
        match = EVENTS_HEADING.fullmatch(line.text) if line else None
        if line and (is_ended(line) or _begins_a_row(line)):
            if match:
                self._pass_structure(line, match.end(1))
            elif count_site:
                self._flag_missing(
                    line, EVENTS_HEADING_LINE, "ParaProf takes the first user event for it, and drops that."
                )
            return True
        if line:
            self._cursor.pass_over(line.text)
            if skip_hole(self._cursor, self._reading, self._header.line_end):
                return True
        ending = Edit(
            line.offset if line else start, line.end if line else start, EVENTS_HEADING_LINE + self._header.line_end
        )
        lost = _events_gone(0, declared) if declared != 0 else None
        operations = (*lowered(count_site, declared, 0), ending)
        repair = safe("closed the file after its timers", *operations, lost=lost, proof="it declares no user event")
        self._flag_cut("the file ends where its user events begin", line, repair)
        return False

    def _loss_if_garbled(self) -> str | None:
        """A stray line may be what is left of the missing one."""
        return GARBLED_STRUCTURE if self._reading.has_flagged(common_rules.STRAY_LINES) else None

    def _flag_missing(self, before: Line, text: bytes, effect: str) -> None:
        repair = safe(
            f"wrote the line `{text.decode()}`",
            Edit(before.offset, before.offset, text + self._header.line_end),
            lost=self._loss_if_garbled(),
            proof="the counts show any row that went with it",
        )
        message = f"the line `{text.decode()}` is missing"
        self._reading.flag(rules.MISSING_HEADING, message, line=before.number, repair=repair, effect=effect)

    def _flag_missing_count(self, events: Table, before: Line) -> None:
        line_end = self._header.line_end
        text = b"%d userevents%b" % (events.whole + bool(events.partial), line_end)
        if self._lacks_aggregates:
            text = AGGREGATES_LINE + line_end + text
        lost = self._loss_if_garbled()
        if not EVENTS_HEADING.fullmatch(before.text):
            lost = "the count and the heading of the user events are gone, and perhaps some of their rows"
            text += EVENTS_HEADING_LINE + line_end
        edit, proof = Edit(before.offset, before.offset, text), "no row stands before the heading, which is whole"
        repair = safe("wrote the count of the user events", edit, lost=lost, proof=proof)
        message, effect = "the count of the user events is missing", "ParaProf drops all user events."
        self._reading.flag(rules.MISSING_HEADING, message, line=before.number, repair=repair, effect=effect)

    def _flag_garbage(self, events: Table, count_site: Edit) -> None:
        count = lowered(count_site, events.declared, events.whole - len(self._garbage))
        for line, name, removal in self._garbage:
            flag_garbage(self._reading, name, line.number, line.text, removal, *count)

    def _check_event_count(self, events: Table, count_site: Edit, count_line: int) -> None:
        declared, present = events.declared or 0, events.present
        lost = _events_gone(present, declared) if declared > present else None
        if events.partial or (events.unended and lost):
            operations = (*lowered(count_site, declared, events.whole), self._ending(events, b""))
            lost = lost or "the file was cut short in a user event"
            repair = safe(f"kept the {plural(events.whole, 'whole user event')}", *operations, lost=lost)
            self._flag_cut(
                f"the file ends after {present:,} of its {plural(declared, 'user event')}", events.partial, repair
            )
            if present <= declared:
                return
        if present > declared:
            self._flag_surplus(events, count_site, count_line, "ParaProf drops the surplus without a warning.")
        elif present < declared:
            self._reading.flag(
                common_rules.WRONG_COUNT,
                f"the count is {declared:,}, but the file has {plural(present, 'user event')}",
                line=count_line,
                repair=safe(
                    "corrected the count of user events", *lowered(count_site, declared, events.whole), lost=lost
                ),
                effect="ParaProf warns, and pprof stops.",
            )
        if (last := events.unended) and not last.text[-1:].isspace():
            message = "the last row has no line end, so its last number may lack digits"
            self._reading.flag(common_rules.MAYBE_CUT, message, line=last.number, excerpt=last.text)


def _begins_a_row(line: Line) -> bool:
    return line.text.lstrip().startswith(b'"')


def _events_gone(present: int, declared: int | None) -> str:
    if declared is None:
        return "the file was cut short: its user events are gone"
    return f"{declared - present:,} of the {plural(declared, 'user event')} that were declared are not there"
