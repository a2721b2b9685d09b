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

import io
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from profrepair.core.findings import Viewer
from profrepair.core.repairs import MarkKind, safe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.collector import Diagnosis
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.tau import encoding, rules
from profrepair.formats.tau.facts import FileFacts, Place, ThreadFacts
from profrepair.formats.tau.metadata import shared_strings
from profrepair.formats.tau.text import rewrites
from profrepair.formats.tau.text.cursor import Cursor
from profrepair.formats.tau.text.events import EventSection
from profrepair.formats.tau.text.hatchet_limits import HatchetCheck
from profrepair.formats.tau.text.header import read_header
from profrepair.formats.tau.text.lint import forget_repairs
from profrepair.formats.tau.text.loader import ThreadLoader
from profrepair.formats.tau.text.tail import flag_another_write
from profrepair.formats.tau.text.timers import TimerSection
from profrepair.formats.tau.values import ThreadAudit

_FIRST_LINE_WITH_RETURN = re.compile(rb"\d{1,12} templated_functions[^\r\n]*\r")
_FAULTS_OF_STRUCTURE = (
    common_rules.WRONG_COUNT,
    common_rules.UNREADABLE_ROW,
    common_rules.STRAY_LINES,
    common_rules.CUT_SHORT,
    common_rules.NUL_BYTES,
    rules.LEFTOVER_TAIL,
    rules.MISSING_HEADING,
    rules.BROKEN_METADATA,
)


def read_text(source: Source, reading: Reading, place: Place, is_final: bool) -> None:
    """`is_final` is false for a dump, which may hold only some timers."""
    cursor, loader = _read(source.stream, reading, place, is_final)
    if reading.diagnoses and reading.has_flagged(*_FAULTS_OF_STRUCTURE) and (data := cursor.whole_file()):
        loader = _read_without_rewrites(data, reading, place, is_final) or loader
    _withhold_repairs_if_writes_are_mixed(reading)
    if loader:
        loader.finish()
    # Of two repairs of the same bytes the earlier is made first, and bytes are escaped only in rows that are whole.
    reading.diagnoses.sort(key=lambda diagnosis: diagnosis.finding.rule == rules.NOT_UTF8.name)


def _read(stream: BinaryIO, reading: Reading, place: Place, is_final: bool) -> tuple[Cursor, ThreadLoader | None]:
    facts = ThreadFacts(place)
    reading.summary = file_facts = FileFacts([facts])
    # Every whole row adds to this.
    reading.holds_no_records()
    cursor = Cursor(stream, partial(encoding.check_utf8, findings=reading))
    header = read_header(cursor, reading)
    if header is None:
        facts.is_partial = True
        _note_stub(cursor, reading, file_facts)
        return cursor, None
    facts.metric = header.metric
    facts.note_metadata(header.metadata)
    audit = ThreadAudit(facts, header.metadata, reading)
    builder = reading.builder
    loader = ThreadLoader(builder, facts, shared_strings(header.metadata, builder)) if builder else None
    hatchet = HatchetCheck(header, reading) if reading.viewer is Viewer.HATCHET else None
    shared = (cursor, header, facts, reading, audit, loader, hatchet)
    if TimerSection(*shared).read():
        EventSection(*shared).read()
    cursor.stops_at_another_write = False
    if cursor.peek():
        # A surplus of rows may come from the other write, so no count is raised.
        _withhold_repairs(filter(_is_surplus, reading.diagnoses))
        # What else is wrong with the first write can be repaired only once the second has gone.
        forget_repairs(reading)
        flag_another_write(cursor, reading)
    facts.is_partial |= any(mark.kind is MarkKind.LOST for mark in reading.marks)
    facts.is_partial |= reading.has_flagged(common_rules.WRONG_COUNT, common_rules.UNREADABLE_ROW)
    if is_final and not facts.is_partial and not reading.marks:
        audit.check_sums()
    if hatchet:
        hatchet.finish()
    return cursor, loader


def _read_without_rewrites(data: bytes, reading: Reading, place: Place, is_final: bool) -> ThreadLoader | None:
    """Where bytes that were written twice explain the surplus, report them, and take the rows of the rest."""
    explained = []
    for proposal in rewrites.proposals(data, has_rows=bool(reading.summary_as(FileFacts).threads[0].timers)):
        trial = Reading(reading.path, reading.viewer, reading.repairing, reading.builder)
        _, loader = _read(io.BytesIO(proposal.applied_to(data)), trial, place, is_final)
        has_records = not trial.summary_as(FileFacts).stub
        if has_records and not trial.has_flagged(*_FAULTS_OF_STRUCTURE):
            explained = [(proposal, trial, loader)]
            break
        if proposal.is_repeat and _has_surplus(reading) and not _has_surplus(trial) and has_records:
            explained.append((proposal, trial, loader))
    if not explained:
        return None
    proposal, trial, loader = explained[0]
    reading.forget()
    reading.summary, reading.checksum, reading.marks = trial.summary, trial.checksum, trial.marks
    reading.place_marks = None
    _flag_rewrite(data, proposal, reading)
    for diagnosis in trial.diagnoses:
        # Their places are those of the shorter file, so their repairs wait until that is read.
        reading.diagnoses.append(replace(diagnosis, finding=replace(diagnosis.finding, line=None), repairs=[]))
    return loader


def _has_surplus(reading: Reading) -> bool:
    return reading.has_flagged(rules.LEFTOVER_TAIL) or any(map(_is_surplus, reading.diagnoses))


def _is_surplus(diagnosis: Diagnosis) -> bool:
    return diagnosis.finding.rule == common_rules.WRONG_COUNT.name and not diagnosis.is_loss


def _withhold_repairs_if_writes_are_mixed(reading: Reading) -> None:
    """Where it is not known which rows belong to the profile, every byte is evidence."""
    stay = {each.finding.rule for each in reading.diagnoses if each.finding.fix is None}
    if not stay.isdisjoint((common_rules.WRONG_COUNT.name, rules.MISSING_HEADING.name)):
        _withhold_repairs(reading.diagnoses)


def _withhold_repairs(diagnoses: Iterable[Diagnosis]) -> None:
    for diagnosis in diagnoses:
        diagnosis.finding, diagnosis.repairs = replace(diagnosis.finding, fix=None), []


def _flag_rewrite(data: bytes, proposal: rewrites.Proposal, reading: Reading) -> None:
    size = plural(sum(edit.end - edit.start for edit in proposal.removals), "byte")
    start = proposal.removals[0].start
    line, excerpt = data.count(b"\n", 0, start) + 1, data[start : start + 200].partition(b"\n")[0]
    if proposal.is_repeat:
        proof = "the same bytes stay in the file, and without the repeat there is no surplus"
        is_proven = all(rewrites.is_one_write(data, removal) for removal in proposal.removals)
        lost = None if is_proven else "repeated bytes were dropped, which may be left from a write that is gone"
        repair = safe("dropped what was written twice", *proposal.removals, lost=lost, proof=proof)
        reading.flag(
            common_rules.REPEATED_RECORDS, f"it repeats {size} from here on", line=line, excerpt=excerpt, repair=repair
        )
    else:
        lost = "the file began with the start of an earlier write, whose rest is gone"
        repair = safe("removed the start of an earlier write", *proposal.removals, lost=lost)
        message = f"a whole profile follows {size} of an earlier write"
        reading.flag(
            rules.LEFTOVER_TAIL, message, line=line, repair=repair, effect="Viewers stop before the whole profile."
        )


def _note_stub(cursor: Cursor, reading: Reading, file_facts: FileFacts) -> None:
    """The rules about the run flag a file that holds no record, since only they can tell its metric."""
    has_text = has_rows = False
    has_odd_line_ends = (first := cursor.peek()) is not None and _FIRST_LINE_WITH_RETURN.match(first.text)
    while line := cursor.peek():
        has_text |= bool(line.text.strip(b"\0 \t\r\n"))
        has_rows |= line.text.count(b'"') > 1
        cursor.pass_over(line.text)
    reading.forget()
    if has_rows and has_odd_line_ends:
        message = "its lines end in CR or CR CR LF, so its first line cannot be found, and its rows are not read"
        remedy = "Give it Unix line ends with `tr -s '\\r\\n' '\\n'`, or copy it again in binary mode."
        reading.flag(rules.MISSING_HEADING, message, line=1, effect="ParaProf or pprof fails on it.", remedy=remedy)
    elif has_rows:
        message = "the first line, with the count and the metric, is missing, so its rows are not read"
        remedy = "Copy the first two lines from another rank, and run fix."
        reading.flag(rules.MISSING_HEADING, message, line=1, effect="No viewer reads the file.", remedy=remedy)
    else:
        file_facts.stub = ("cut" if has_text else "blank" if cursor.offset else "empty", cursor.offset)
