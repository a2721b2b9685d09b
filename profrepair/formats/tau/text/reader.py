"""Reads one text profile, part by part, and judges how the parts fit together.

    <count> templated_functions_MULTI_<metric>
    # Name Calls Subrs Excl Incl ProfileCalls # <metadata>...</metadata>
    "<name>" <calls> <subcalls> <exclusive> <inclusive> 0 GROUP="<groups>"
    0 aggregates
    <count> userevents
    # eventname numevents max min mean sumsqr
    "<name>" <samples> <maximum> <minimum> <mean> <sum of squares>

TAU's runtime writes it, and so do APEX, ParaProf and the trace converters. The user events are optional.
SumExclSqr, the times of single calls and aggregate rows are kept in the file, but not loaded.
"""

import re
from collections.abc import Sequence
from functools import partial

from profrepair.findings import Viewer
from profrepair.formats import common_rules
from profrepair.formats.lines import Line
from profrepair.formats.reading import Reading, Source
from profrepair.formats.tau import encoding, rules
from profrepair.formats.tau.facts import FileFacts, Place, ThreadFacts
from profrepair.formats.tau.text import pprof_limits
from profrepair.formats.tau.text.cursor import Cursor, is_ended
from profrepair.formats.tau.text.grammar import (
    AGGREGATES,
    AGGREGATES_LINE,
    EVENTS_COUNT,
    EVENTS_HEADING,
    EVENTS_HEADING_LINE,
    LIKE_A_ROW,
    STRUCTURE,
)
from profrepair.formats.tau.text.hatchet_limits import HatchetCheck
from profrepair.formats.tau.text.header import Header, flag_indent, read_header
from profrepair.formats.tau.text.lint import DROPS_THE_REST, flag_stray, skip_hole
from profrepair.formats.tau.text.loader import ThreadLoader
from profrepair.formats.tau.text.rows import TextRows
from profrepair.formats.tau.text.table import Table
from profrepair.formats.tau.text.tail import check_tail
from profrepair.formats.tau.values import ThreadAudit, flag_garbage
from profrepair.repairs import Edit, MarkKind, Repair, safe, unsafe
from profrepair.text import plural

_START_OF_EVENTS_COUNT = re.compile(rb"\d{1,12}( u?s?e?r?e?v?e?n?t?s?)?\r?")
_FIRST_LINE_WITH_RETURN = re.compile(rb"\d{1,12} templated_functions[^\r\n]*\r")
_CUT_EFFECT = "ParaProf shows the rows before the cut as if they were all; pprof stops at this file."
_MOST_LINES_BEFORE_EVENTS = 100


def read_text(source: Source, reading: Reading, place: Place, is_final: bool) -> None:
    """`is_final` is false for a dump, which may hold only some timers."""
    facts = ThreadFacts(place)
    reading.summary = FileFacts([facts])
    cursor = Cursor(source.stream, partial(encoding.check_utf8, findings=reading))
    header = read_header(cursor, reading)
    if header is None:
        facts.is_partial = True
        _note_stub(cursor, reading)
        return
    facts.metric = header.metric
    facts.note_metadata(header.metadata)
    _Body(cursor, header, facts, reading).read(is_final)


def _note_stub(cursor: Cursor, reading: Reading) -> None:
    """The rules about the run flag a file that holds no record, since only they can tell its metric."""
    has_text = has_rows = False
    has_odd_line_ends = (first := cursor.peek()) is not None and _FIRST_LINE_WITH_RETURN.match(first.text)
    while line := cursor.peek():
        has_text |= bool(line.text.strip(b"\0 \t\r\n"))
        has_rows |= line.text.count(b'"') > 1
        cursor.pass_over(line.text)
    reading.forget()
    if has_rows and has_odd_line_ends:
        message = "its lines end in CR or CR CR LF, so its first line cannot be told, and its rows are not read"
        remedy = "Give it Unix line ends with `tr -s '\\r\\n' '\\n'`, or copy it again in binary mode."
        reading.flag(rules.MISSING_HEADING, message, line=1, effect="ParaProf or pprof fails on it.", remedy=remedy)
    elif has_rows:
        message = "the first line, with the count and the metric, is missing, so its rows are not read"
        remedy = "Copy the first two lines from another rank, and run fix."
        reading.flag(rules.MISSING_HEADING, message, line=1, effect="No viewer reads the file.", remedy=remedy)
    else:
        reading.summary.stub = ("cut" if has_text else "blank" if cursor.offset else "empty", cursor.offset)


class _Body:
    def __init__(self, cursor: Cursor, header: Header, facts: ThreadFacts, reading: Reading) -> None:
        self._cursor, self._header, self._facts, self._reading = cursor, header, facts, reading
        self._audit = ThreadAudit(facts, header.metadata, reading)
        self._loader = ThreadLoader.start(reading.builder, facts, header.metadata) if reading.builder else None
        self._hatchet = HatchetCheck(header, reading) if reading.viewer is Viewer.HATCHET else None
        self._lacks_aggregates = False
        self._garbage: list[tuple[Line, str]] = []

    def read(self, is_final: bool) -> None:
        timers = Table(self._cursor, self._header, self._reading, True, self._header.declared, self._take_timers)
        timers.read()
        self._flag_unreadable(timers, self._header.count_site)
        if self._cursor.peek() is None:
            self._flag_cut_timers(timers)
        else:
            self._check_timer_count(timers)
            if self._read_aggregates():
                self._read_events()
        self._facts.is_partial |= any(mark.kind is MarkKind.LOST for mark in self._reading.marks)
        if is_final and not self._facts.is_partial and not self._reading.marks:
            self._audit.check_sums()
        if self._hatchet:
            self._hatchet.finish()

    def _take_timers(self, rows: TextRows) -> None:
        self._reading.tally(rows.values)
        self._audit.add_timers(rows)
        pprof_limits.check_rows(rows, self._reading)
        if self._loader:
            self._loader.add_timers(rows)
        if self._hatchet:
            self._hatchet.add_timers(rows)

    def _take_events(self, rows: TextRows) -> None:
        self._reading.tally(rows.values)
        for row in self._audit.add_events(rows):
            self._garbage.append(
                (Line(rows.excerpt(row), rows.dropped(row).start, rows.line(row)), rows.name(row).text)
            )
        pprof_limits.check_rows(rows, self._reading)
        if self._loader:
            self._loader.add_events(rows)
        if self._hatchet:
            self._hatchet.add_events(rows)

    def _flag_unreadable(self, table: Table, count_site: Edit | None) -> None:
        noun = "timer" if table.is_timers else "user event"
        lost = f"{plural(len(table.unreadable), noun + ' row')} could not be read, and had to be dropped"
        for line in table.unreadable:
            self._facts.is_partial = True
            # Rows that are missing as well are for another rule to report, from the count that is left.
            left = max((table.declared or 0) - len(table.unreadable), table.whole)
            repair = safe(
                "dropped rows that cannot be read", Edit(line.offset, line.end), *_recount(count_site, left), lost=lost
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

    def _flag_cut_timers(self, timers: Table) -> None:
        header = self._header
        self._facts.is_partial = True
        closing = AGGREGATES_LINE + header.line_end
        if header.cut:
            ending, where = header.cut._replace(text=header.cut.text + closing), "inside its second line"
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
            (*_recount(header.count_site, timers.present), ending),
            f"the file was cut short: {gone} are gone",
        )
        if timers.whole or not header.declared:
            repair = safe(
                f"kept the {plural(timers.whole, 'whole timer')}, and closed the file", *operations, lost=lost
            )
        else:
            repair = unsafe("made a profile with no timers of a file with no whole row", *operations, lost=lost)
        effect = "pprof never returns, and ParaProf shows the thread with no data." if header.cut else _CUT_EFFECT
        self._flag_cut(f"the file ends {where}", timers.partial, repair, effect)

    def _ending(self, table: Table, closing: bytes) -> Edit:
        """The edit that drops a partial last row, and ends the file properly."""
        if table.partial:
            return Edit(table.partial.offset, table.partial.end, closing)
        if table.unended:
            line_end = b"\n" if table.unended.text.endswith(b"\r") else self._header.line_end
            return Edit(table.unended.end, table.unended.end, line_end + closing)
        return Edit(self._cursor.offset, self._cursor.offset, closing)

    def _flag_cut(self, message: str, partial: Line | None, repair: Repair, effect: str = _CUT_EFFECT) -> None:
        line = partial.number if partial else self._cursor.line_number
        excerpt = partial.text if partial else None
        self._reading.flag(common_rules.CUT_SHORT, message, line=line, excerpt=excerpt, repair=repair, effect=effect)

    def _check_timer_count(self, timers: Table) -> None:
        declared = self._header.declared
        if declared == timers.present:
            return
        is_loss = declared > timers.present and not self._audit.proves_no_timer_missing()
        self._facts.is_partial |= is_loss
        lost = (
            f"{declared - timers.present:,} of the {declared:,} timers that were declared are not there"
            if is_loss
            else None
        )
        self._reading.flag(
            common_rules.WRONG_COUNT,
            f"the count is {declared:,}, but the file has {plural(timers.present, 'timer')}",
            line=1,
            repair=safe("corrected the count of timers", *_recount(self._header.count_site, timers.present), lost=lost),
            effect=f"ParaProf drops {'' if declared > timers.present else 'the surplus timers and '}all user events.",
        )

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
        if not self._pass_structure(line, match.end(1)):
            if not is_ended(line):
                message = "the last line has no line end, so user events may have followed"
                self._reading.flag(common_rules.MAYBE_CUT, message, line=line.number, effect="")
            return False
        self._pass_aggregate_rows(line, match)
        if self._events_follow():
            return True
        check_tail(self._cursor, self._reading, self._header.line_end, follows_aggregates=True)
        return False

    def _pass_aggregate_rows(self, line: Line, match: re.Match[bytes]) -> None:
        declared, present = int(match[2]), 0
        while present < declared and (row := self._cursor.peek()) and is_ended(row):
            if STRUCTURE.fullmatch(row.text):
                count = Edit(line.offset + match.start(2), line.offset + match.end(2), b"%d" % present)
                self._reading.flag(
                    common_rules.WRONG_COUNT,
                    f"the count is {declared:,}, but the file has {plural(present, 'aggregate')}",
                    line=line.number,
                    repair=safe("corrected the count of aggregates", count),
                    effect="ParaProf drops all user events, and pprof crashes.",
                )
                break
            self._cursor.pass_over(row.text)
            present += 1
        if present:
            message = "pprof does not pass over aggregate rows, and may crash"
            self._reading.flag(rules.NOT_FOR_PPROF, message, line=line.number, remedy="Use ParaProf.")

    def _pass_structure(self, line: Line, indent: int) -> bool:
        """Says whether the file goes on."""
        flag_indent(line, indent, self._reading)
        self._cursor.pass_over(line.text)
        return skip_hole(self._cursor, self._reading, self._header.line_end)

    def _events_follow(self) -> bool:
        """They do unless a row of another write comes first."""
        for _, line in zip(range(_MOST_LINES_BEFORE_EVENTS), self._cursor.ahead(), strict=False):
            if EVENTS_COUNT.fullmatch(line.text) or EVENTS_HEADING.fullmatch(line.text):
                return True
            if not is_ended(line) and _START_OF_EVENTS_COUNT.fullmatch(line.text):
                return True
            if LIKE_A_ROW.match(line.text) or STRUCTURE.fullmatch(line.text):
                break
        return False

    def _skip_to_events(self) -> Line | None:
        while skip_hole(self._cursor, self._reading, self._header.line_end) and (line := self._cursor.peek()):
            if STRUCTURE.fullmatch(line.text) or LIKE_A_ROW.match(line.text) or not is_ended(line):
                return line
            self._cursor.pass_over(line.text)
            flag_stray(line, self._reading)
        return None

    def _read_events(self) -> None:
        first = self._skip_to_events()
        assert first is not None
        match = EVENTS_COUNT.fullmatch(first.text)
        if not is_ended(first) and not LIKE_A_ROW.match(first.text):
            self._cursor.pass_over(first.text)
            if not skip_hole(self._cursor, self._reading, self._header.line_end):
                repair = safe(
                    "dropped the start of the user events", Edit(first.offset, first.end), lost=_events_gone(0, None)
                )
                self._flag_cut("the file ends where its user events begin", first, repair)
                return
            if match is None:
                flag_stray(first, self._reading)
        elif match:
            self._pass_structure(first, match.end(1))
        declared = int(match[2]) if match else None
        count_site = Edit(first.offset + match.start(2), first.offset + match.end(2)) if match else None
        heading_offset = self._cursor.offset
        if not self._read_events_heading(declared, count_site):
            return
        events = Table(self._cursor, self._header, self._reading, False, declared, self._take_events)
        events.read()
        self._flag_unreadable(events, count_site)
        if count_site is None:
            self._flag_missing_count(events, first if is_ended(first) else Line(b"", heading_offset, first.number))
        else:
            self._flag_garbage(events, count_site)
            self._check_event_count(events, count_site, first.number)
        check_tail(self._cursor, self._reading, self._header.line_end, follows_aggregates=False)

    def _read_events_heading(self, declared: int | None, count_site: Edit | None) -> bool:
        """Says whether the file goes on."""
        start = self._cursor.offset
        line = self._skip_to_events()
        match = EVENTS_HEADING.fullmatch(line.text) if line else None
        if line and (is_ended(line) or LIKE_A_ROW.match(line.text)):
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
                if match is None:
                    flag_stray(line, self._reading)
                return match is not None or self._read_events_heading(declared, count_site)
        ending = Edit(
            line.offset if line else start, line.end if line else start, EVENTS_HEADING_LINE + self._header.line_end
        )
        lost = _events_gone(0, declared) if declared != 0 else None
        repair = safe("closed the file after its timers", *_recount(count_site, 0), ending, lost=lost)
        self._flag_cut("the file ends where its user events begin", line, repair)
        return False

    def _flag_missing(self, before: Line, text: bytes, effect: str) -> None:
        repair = safe(
            f"wrote the line `{text.decode()}`", Edit(before.offset, before.offset, text + self._header.line_end)
        )
        message = f"the line `{text.decode()}` is missing"
        self._reading.flag(rules.MISSING_HEADING, message, line=before.number, repair=repair, effect=effect)

    def _flag_missing_count(self, events: Table, before: Line) -> None:
        line_end = self._header.line_end
        text = b"%d userevents%b" % (events.present + bool(events.partial), line_end)
        if self._lacks_aggregates:
            text = AGGREGATES_LINE + line_end + text
        if not EVENTS_HEADING.fullmatch(before.text):
            text += EVENTS_HEADING_LINE + line_end
        is_after_hole = self._reading.has_flagged(common_rules.NUL_BYTES)
        lost = "a hole swallowed the count of the user events, and perhaps some of them" if is_after_hole else None
        repair = safe("wrote the count of the user events", Edit(before.offset, before.offset, text), lost=lost)
        message, effect = "the count of the user events is missing", "ParaProf drops all user events."
        self._reading.flag(rules.MISSING_HEADING, message, line=before.number, repair=repair, effect=effect)

    def _flag_garbage(self, events: Table, count_site: Edit) -> None:
        count = _recount(count_site, max(events.declared or 0, events.present) - len(self._garbage))
        for line, name in self._garbage:
            flag_garbage(self._reading, name, line.number, line.text, Edit(line.offset, line.end), *count)

    def _check_event_count(self, events: Table, count_site: Edit, count_line: int) -> None:
        declared, present = events.declared or 0, events.present
        lost = _events_gone(present, declared) if declared > present else None
        if events.partial or (events.unended and lost):
            operations = (*_recount(count_site, present), self._ending(events, b""))
            repair = safe(f"kept the {plural(events.whole, 'whole user event')}", *operations, lost=lost)
            self._flag_cut(
                f"the file ends after {present:,} of its {plural(declared, 'user event')}", events.partial, repair
            )
            return
        if declared != present:
            self._reading.flag(
                common_rules.WRONG_COUNT,
                f"the count is {declared:,}, but the file has {plural(present, 'user event')}",
                line=count_line,
                repair=safe("corrected the count of user events", *_recount(count_site, present), lost=lost),
                effect="ParaProf warns, and pprof stops." if lost else "ParaProf drops the surplus without a word.",
            )
        if (last := events.unended) and not last.text[-1:].isspace():
            message = "the last row has no line end, so its last number may lack digits"
            self._reading.flag(common_rules.MAYBE_CUT, message, line=last.number, excerpt=last.text)


def _recount(count_site: Edit | None, count: int) -> Sequence[Edit]:
    return [count_site._replace(text=b"%d" % count)] if count_site else []


def _events_gone(present: int, declared: int | None) -> str:
    if declared is None:
        return "the file was cut short: its user events are gone"
    return f"{declared - present:,} of the {plural(declared, 'user event')} that were declared are not there"
