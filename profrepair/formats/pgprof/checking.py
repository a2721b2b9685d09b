"""The order in which a file is read and checked."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

from profrepair.core.meaning import Kind
from profrepair.core.repairs import MarkKind
from profrepair.formats.api import common_rules
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileResult, KernelTime, Overview
from profrepair.formats.api.reading import Reading, Source, SourceFinder
from profrepair.formats.pgprof import invariants, linecounts, restoring, rules
from profrepair.formats.pgprof.document import Document, EditedDocument
from profrepair.formats.pgprof.extents import Extents
from profrepair.formats.pgprof.loading import load_contents, part_names
from profrepair.formats.pgprof.reader import read_contents
from profrepair.formats.pgprof.recognition import stays_recognisable
from profrepair.formats.pgprof.records import Contents, Part, RoutineKey
from profrepair.formats.textio.lines import whole_file

_SIGNS_OF_DAMAGE = {
    common_rules.CUT_SHORT.name,
    common_rules.DOUBTFUL_VALUE.name,
    common_rules.SUMS_DISAGREE.name,
    common_rules.UNREADABLE_ROW.name,
    common_rules.WRONG_COUNT.name,
    rules.AMBIGUOUS_STRUCTURE.name,
    rules.BROKEN_TAGS.name,
    rules.LINE_OUTSIDE_ROUTINE.name,
}
_MOST_RESTORING_STEPS = 6
"""Each reads the file again, and takes `fix` one pass."""


class _TooMuchDamageError(Exception):
    """The file needs more restoring steps than are allowed, so none is made."""


@dataclass
class Summary:
    """What `check_marks` needs: the findings that depend on the marks of earlier repairs."""

    line_counts: dict[RoutineKey, linecounts.KnownLineCount]
    shortfalls: list[invariants.Shortfall]
    incomplete_records: list[tuple[int, str]]
    is_empty: bool
    overview: Overview


def check_file(source: Source, reading: Reading) -> None:
    document = Document(whole_file(source.stream))
    contents = _check(document, reading)
    with suppress(_TooMuchDamageError):
        contents = _restore(document, contents, reading, _MOST_RESTORING_STEPS)
    if reading.builder:
        load_contents(contents, reading.builder)


def _check(document: Document, reading: Reading) -> Contents:
    contents = read_contents(document, reading)
    line_counts = linecounts.check_linecounts(contents, reading)
    shortfalls = invariants.check_values(contents.routines, reading)
    is_empty = not (contents.routines or contents.has_lost_records or contents.is_ambiguous)
    gaps = ([], []) if contents.has_lost_records else (shortfalls, contents.incomplete_records)
    reading.summary = Summary(line_counts, *gaps, is_empty, _overview(contents))
    return contents


def _restore(document: Document, contents: Contents, reading: Reading, steps_left: int) -> Contents:
    """Undo line breaks and repeated writes, where the file then shows less damage, and give its contents after that.

    The findings about the restored bytes take the place of those in `reading`.
    """
    if not (damage := _amount_of_damage(reading)):
        return contents
    for guess in restoring.guesses(document, is_tagged=reading.layout == "tagged"):
        restored = EditedDocument(document, guess.edits)
        if not stays_recognisable(reading.path, restored.data):
            continue
        trial = Reading(reading.path, reading.viewer, reading.repairing, sources=reading.sources)
        restored_contents = _check(restored, trial)
        has_wrong_sums = trial.summary_as(Summary).shortfalls or trial.has_flagged(common_rules.SUMS_DISAGREE)
        if _amount_of_damage(trial) >= damage or (guess.rule is rules.SPLIT_RECORD and has_wrong_sums):
            continue
        if not steps_left:
            raise _TooMuchDamageError
        restored_contents = _restore(restored, restored_contents, trial, steps_left - 1)
        reading.forget()
        restoring.flag(guess, document, reading)
        _take_over(trial, reading)
        return restored_contents
    return contents


def _amount_of_damage(reading: Reading) -> int:
    """How many places show a fault that is neither one of PGI's own defects nor harmless to the records."""
    summary = reading.summary_as(Summary)
    places = sum(each.count for each in reading.diagnoses if each.is_loss or each.finding.rule in _SIGNS_OF_DAMAGE)
    return places + len(summary.shortfalls) + len(summary.incomplete_records)


def _take_over(trial: Reading, reading: Reading) -> None:
    """The offsets of `trial` are those of the restored bytes, so its repairs wait until `fix` has written these."""
    reading.diagnoses += [replace(diagnosis, repairs=[]) for diagnosis in trial.diagnoses]
    reading.checksum, reading.summary = trial.checksum, trial.summary
    for line_counts in trial.summary_as(Summary).line_counts.values():
        line_counts.count_spans.clear()


def check_marks(file: FileResult, sources: SourceFinder, findings: Collector) -> None:
    summary = file.summary_as(Summary)
    others = linecounts.flag_estimates(file.marks, summary.line_counts, Extents(sources, file.path), findings)
    common_rules.flag_marks(file.path, others, findings)
    if not any(mark.kind is MarkKind.LOST for mark in file.marks):
        if summary.is_empty:
            findings.flag(rules.NO_ROUTINES, "the file names no routine")
        for line, message in summary.shortfalls:
            findings.flag(common_rules.SUMS_DISAGREE, message, line=line, remedy=invariants.SUMS_REMEDY)
        for line, message in summary.incomplete_records:
            findings.flag(common_rules.UNREADABLE_ROW, message, line=line, effect=rules.MAY_BE_REFUSED)


def _overview(contents: Contents) -> Overview:
    kernels: dict[str, list[Part]] = defaultdict(list)
    has_gpu_data = False
    for routine in contents.routines:
        has_gpu_data |= routine.has_accelerator_data or any(part.kind is not Kind.LINE for part in routine.parts)
        for part, name in part_names(routine).items():
            # Under unknown tags neither a time nor its unit is known.
            if part.kind is Kind.KERNEL and math.isfinite(part.time) and 0 <= part.calls < 2**63:
                kernels[name].append(part)
    threads = {*contents.threads, *(routine.thread for routine in contents.routines)}
    return Overview(
        kernels=[
            KernelTime(name, int(sum(p.calls for p in parts)), sum(p.time for p in parts), line=parts[0].profile_line)
            for name, parts in kernels.items()
        ],
        ranks=len({node for node, _, _ in threads}) or None,
        has_gpu_data=has_gpu_data,
        executable=contents.metadata.get("executable"),
    )
