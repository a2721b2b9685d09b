"""The counts that the text layout declares: of routines in `t`, of fields in `I`, of columns in `G` and `K`."""

from collections import Counter

from profrepair.core.repairs import Recount, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api.common_rules import DOUBTFUL_VALUE, WRONG_COUNT
from profrepair.formats.api.reading import Reading
from profrepair.formats.pgprof import invariants
from profrepair.formats.pgprof.records import Contents
from profrepair.formats.pgprof.text_records import Count, Section, TextRecords, word_span


def check_counts(text: TextRecords, contents: Contents, reading: Reading) -> None:
    for count in text.counts:
        if count.declared != count.found:
            _flag(count, reading)
    has_other_damage = contents.has_lost_records
    for section in _miscounted_sections(text, contents):
        is_short = section.count.declared > section.count.found
        if is_short and has_other_damage:
            continue  # The damage that explains it is reported, and the count is corrected after it.
        # More routines than declared are those of two writes, which are never added together.
        _flag(section.count, reading, may_repair=is_short or invariants.are_of_one_run(section.routines))
        contents.has_lost_records |= is_short
    for line in text.records_without_line:
        message = "this record has no l record of its own, so one was lost, or this one is a repeat"
        reading.flag(DOUBTFUL_VALUE, message, line=line.number, excerpt=line.text)


def recounts_after_cut(text: TextRecords, contents: Contents) -> list[Recount]:
    counts = (section.count for section in _miscounted_sections(text, contents) if section is text.sections[-1])
    return [_recount(count) for count in counts if count.found < count.declared]


def is_complete(text: TextRecords) -> bool:
    """Does a file without its `z` prove that nothing else is gone?"""
    if not text.sections or text.has_accelerator_columns:
        return False
    section = text.sections[-1]
    routines = section.routines
    if section.threads != 1 or not routines or section.count.declared != len(routines):
        return False
    if not routines[-1].parts:
        return len(routines) > 1 and not any(routine.parts for routine in routines)
    return invariants.ends_on_last_line(routines[-1]) and invariants.lines_add_up(routines[-1])


def _miscounted_sections(text: TextRecords, contents: Contents) -> list[Section]:
    """Only a file of one thread and no tags shows what `t` counts, so any way of counting that fits is accepted."""
    if any(routine.is_tagged for routine in contents.routines) or contents.is_ambiguous:
        return []
    found = []
    for section in text.sections:
        routines = section.routines
        threads = Counter(routine.thread for routine in routines)
        on_host = [each for each in routines if each.calls or each.cost or not each.has_accelerator_data]
        section.count.found = len(routines)
        readings = {len(routines), len(on_host)}
        # The accelerator's record of a routine may stand beside the host's, but an equal record is a repeat.
        if text.has_accelerator_columns and len({(each.key, each.calls) for each in routines}) == len(routines):
            readings.add(len({each.key for each in routines}))
        if section.count.declared not in readings and len(threads) <= 1:
            found.append(section)
    return found


def _recount(count: Count) -> Recount:
    return Recount(*word_span(count.line, count.word), count.declared, count.found)


def _flag(count: Count, reading: Reading, may_repair: bool = True) -> None:
    description = f"set the count of {count.noun}s to {count.found}"
    if count.found < count.declared:
        repair = safe(description, _recount(count), lost=f"the file had fewer {count.noun}s than it declared")
    else:
        repair = unsafe(description, _recount(count), estimated=f"the file had more {count.noun}s than it declared")
    reading.flag(
        WRONG_COUNT,
        f"this record declares {plural(count.declared, count.noun)}, and there are {count.found:,}",
        line=count.line.number,
        excerpt=count.line.text,
        repair=repair if may_repair else None,
        effect="pgprof may drop records, or refuse the file.",
    )
