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
from functools import partial

from profrepair.findings import Viewer
from profrepair.formats.reading import Reading, Source
from profrepair.formats.tau import encoding, rules
from profrepair.formats.tau.facts import FileFacts, Place, ThreadFacts
from profrepair.formats.tau.text.cursor import Cursor
from profrepair.formats.tau.text.events import EventSection
from profrepair.formats.tau.text.hatchet_limits import HatchetCheck
from profrepair.formats.tau.text.header import read_header
from profrepair.formats.tau.text.loader import ThreadLoader
from profrepair.formats.tau.text.timers import TimerSection
from profrepair.formats.tau.values import ThreadAudit
from profrepair.repairs import MarkKind

_FIRST_LINE_WITH_RETURN = re.compile(rb"\d{1,12} templated_functions[^\r\n]*\r")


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
    audit = ThreadAudit(facts, header.metadata, reading)
    loader = ThreadLoader.start(reading.builder, facts, header.metadata) if reading.builder else None
    hatchet = HatchetCheck(header, reading) if reading.viewer is Viewer.HATCHET else None
    shared = (cursor, header, facts, reading, audit, loader, hatchet)
    if TimerSection(*shared).read():
        EventSection(*shared).read()
    facts.is_partial |= any(mark.kind is MarkKind.LOST for mark in reading.marks)
    if is_final and not facts.is_partial and not reading.marks:
        audit.check_sums()
    if hatchet:
        hatchet.finish()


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
