"""Supplies the line counts that a profile lacks, and replaces lower bounds once the source is found."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from profrepair.core.findings import Safety
from profrepair.core.repairs import Mark, MarkKind, Repair, safe
from profrepair.core.text import plural, shorten
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import WRONG_COUNT
from profrepair.formats.api.reading import Reading
from profrepair.formats.pgprof import invariants, rules
from profrepair.formats.pgprof.extents import Extents
from profrepair.formats.pgprof.records import Contents, LineCountSpan, Routine, RoutineKey

_ESTIMATE = "a routine's line count is a lower bound"
_NO_VALUE = "a line count describes the source, and counts no records"
_DOUBTFUL_NAME = Mark(MarkKind.ESTIMATED, "a routine had lost its line count, and perhaps the end of its name with it")
_MAY_REMAIN = "PGI 14.9 also showed no accelerator times, for an unknown reason: that problem may remain"


class KnownLineCount(NamedTuple):
    """A routine that has a line count, which may be an earlier repair's lower bound."""

    profile_line: int
    line_count: int
    minimum: int
    count_spans: list[LineCountSpan]


def check_linecounts(contents: Contents, reading: Reading) -> dict[RoutineKey, KnownLineCount]:
    by_key: dict[RoutineKey, list[Routine]] = defaultdict(list)
    for routine in contents.routines:
        # `[System_Time]` and routines of libraries have no source.
        if routine.key.line:
            by_key[routine.key].append(routine)
    checker = _LineCountChecker(contents, reading)
    line_counts = {}
    for key, copies in by_key.items():
        minimum = max(routine.min_line_count for routine in copies)
        for routine in copies:
            if routine.line_count is not None:
                checker.check_range(routine)
        if without_count := [routine for routine in copies if routine.line_count is None and _needs_count(routine)]:
            checker.flag_missing(without_count, copies, minimum)
        if with_count := [routine for routine in copies if routine.line_count]:
            count_spans = [routine.count_span for routine in with_count if routine.count_span]
            line_counts[key] = KnownLineCount(
                with_count[0].profile_line,
                with_count[0].line_count or 0,
                _min_source_lines(copies, minimum),
                count_spans,
            )
    return line_counts


def _min_source_lines(copies: list[Routine], minimum: int) -> int:
    """How many lines the routine must have in a source."""
    return 1 if all(routine.has_guessed_lines for routine in copies) else minimum


def _needs_count(routine: Routine) -> bool:
    # PGI 10.9's count is a plain subtraction, which may give 0 for a routine of one line.
    is_one_line = routine.has_accelerator_data and routine.min_line_count == 1
    return not (is_one_line and routine.count_span and not routine.count_span.before)


def _described(key: RoutineKey) -> str:
    return f"{shorten(key.name, 60)} ({shorten(key.file, 60) + ':' if key.file else 'line '}{key.line})"


def _mark(key: RoutineKey) -> Mark:
    return Mark(MarkKind.ESTIMATED, _ESTIMATE, json.dumps(key))


class _LineCountChecker:
    """Reports the line counts that are missing or too small, each with its repair."""

    def __init__(self, contents: Contents, reading: Reading) -> None:
        self._contents, self._reading = contents, reading
        self._extents = Extents(reading.sources, reading.path)
        # A writer that leaves the line count out does so in every record.
        self._has_whole_records = not all(routine.lacks_field for routine in contents.routines)
        self._records_last_lines = invariants.records_last_lines(contents.routines)

    def _has_last_line_record(self, routine: Routine) -> bool:
        lines = [line.line for line in routine.lines]
        return self._records_last_lines and invariants.lines_add_up(routine) and lines == sorted(lines)

    def flag_missing(self, without_count: list[Routine], copies: list[Routine], minimum: int) -> None:
        first = without_count[0]
        count, origin = self._exact(copies, minimum)
        details = [f"{origin} gives {count}" if count else f"{origin}; the recorded lines give at least {minimum}"]
        description = "added the exact line count" if count else "added a lower bound for the line count"
        if first.is_tagged and not self._contents.has_wrong_threadid:
            description += f" ({_MAY_REMAIN})"
            if not self._reading.has_flagged(rules.MISSING_LINECOUNT):
                details.append(_MAY_REMAIN)
        edits = [routine.count_span.edit_to(count or minimum) for routine in without_count if routine.count_span]
        marks: tuple[Mark, ...] = () if count else (_mark(first.key),)
        safety = Safety.SAFE
        is_doubtful = self._has_whole_records and any(routine.lacks_field for routine in without_count)
        if is_doubtful and not self._extents.line_count(first.key, minimum)[0]:
            safety, marks = Safety.UNSAFE, (*marks, _DOUBTFUL_NAME)
            details.append("the record lacks a field, and may have lost the end of its name with it")
        repair = Repair(safety, description, edits, marks, proof=_NO_VALUE)
        if len(edits) < len(without_count):
            details = ["it is not clear from the tags where it belongs, so nothing is changed"]
        self._reading.flag(
            rules.MISSING_LINECOUNT,
            f"routine {_described(first.key)} has no {'linecount' if first.is_tagged else 'line count'}",
            line=first.profile_line,
            excerpt=first.excerpt,
            repair=repair if len(edits) == len(without_count) else None,
            details=details,
            remedy="Add the line count." if count or not edits else None,
        )

    def _exact(self, copies: list[Routine], minimum: int) -> tuple[int | None, str]:
        """The count and where it comes from, or why there is none. The profile comes first: a source may be edited."""
        if (given := max(routine.line_count or 0 for routine in copies)) >= minimum:
            return given, "another record of this routine"
        if all(map(self._has_last_line_record, copies)):
            return minimum, "the record of its last line"
        return self._extents.line_count(copies[0].key, _min_source_lines(copies, minimum))

    def check_range(self, routine: Routine) -> None:
        first, count = routine.key.line, routine.line_count or 0
        # Whether PGI 10.9 counts the last line is not known.
        end = first + count + routine.has_accelerator_data
        outside = [part for part in routine.parts if part.line and not first <= part.line < end]
        if not outside:
            return
        if routine.count_span and self._has_last_line_record(routine) and all(part.line >= first for part in outside):
            minimum = routine.min_line_count
            self._reading.flag(
                WRONG_COUNT,
                f"routine {_described(routine.key)} declares {plural(count, 'line')}, and its records span {minimum}",
                line=routine.profile_line,
                excerpt=routine.excerpt,
                repair=safe(
                    "set the line count to the lines that are recorded",
                    routine.count_span.edit_to(minimum),
                    proof=_NO_VALUE,
                ),
                effect=rules.LINE_OUTSIDE_ROUTINE.effect,
            )
            return
        self._reading.flag(
            rules.LINE_OUTSIDE_ROUTINE,
            f"line {outside[0].line} is outside routine {_described(routine.key)}, which ends on {first + count - 1}",
            line=outside[0].profile_line,
            count=len(outside),
        )


def flag_estimates(
    marks: Iterable[Mark], line_counts: dict[RoutineKey, KnownLineCount], extents: Extents, findings: Collector
) -> list[Mark]:
    """Report the lower bounds that earlier repairs wrote, and give the marks that are about something else."""
    waiting = dict.fromkeys(marks)
    for key, routine in line_counts.items() if waiting else ():
        if (mark := _mark(key)) not in waiting:
            continue
        del waiting[mark]
        count, origin = extents.line_count(key, routine.minimum)
        repair = None
        if count and routine.count_spans:
            edits = [count_span.edit_to(count) for count_span in routine.count_spans if count != routine.line_count]
            description = "made the line count exact" if edits else "confirmed the line count from the source"
            repair = Repair(Safety.SAFE, description, edits, clears=(mark,), proof=_NO_VALUE)
        findings.flag(
            rules.ESTIMATED_LINECOUNT,
            f"the line count of {_described(key)}, {routine.line_count}, is an estimate: a lower bound",
            line=routine.profile_line,
            repair=repair,
            details=[f"{origin} gives {count}" if count else origin],
            remedy="Take the exact count from the source." if repair else None,
        )
    return list(waiting)
