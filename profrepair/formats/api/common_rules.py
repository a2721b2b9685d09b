"""Defects that several formats share. A format says in each finding what its own viewers do."""

from collections.abc import Iterable

from profrepair.core.findings import Rule, Safety, Severity, Symptom
from profrepair.core.repairs import Mark, MarkKind
from profrepair.formats.api.collector import Collector

DATA_LOST = Rule(
    name="data-lost",
    severity=Severity.ERROR,
    summary="A repaired file lacks records that could not be recovered",
    explanation="A repair never hides a loss. Where records are gone, `fix` leaves a mark, and this rule "
    "reports it at every later check, so that CI fails until someone accepts the loss with `profrepair accept`. "
    "`--ignore data-lost` passes too, but it also hides the next loss. This rule also reports files that are gone "
    "from a run since `accept` listed them.",
    effect="The file opens, and its totals are too low.",
    remedy="Profile again, or accept this loss with `profrepair accept PATH --reason TEXT`.",
    symptom=Symptom("cut", "has lost records", "have lost records"),
)
ACCEPTED_LOSS = Rule(
    name="accepted-loss",
    severity=Severity.NOTE,
    summary="Data is lost, and someone has accepted that",
    explanation="`profrepair accept` has recorded this loss, or this log message that explains it, in the run's "
    "`.profrepair/accepted/`. The note takes the place of the error, and shows the reason that was given. The "
    "record is tied to the bytes of the run, so a new loss, or the same loss in a new run, is an error again.",
    effect="The totals are still too low.",
    remedy="To make it an error again, run `profrepair undo PATH`.",
)
ESTIMATED_VALUES = Rule(
    name="estimated-values",
    severity=Severity.WARNING,
    summary="A repair left values that may not be the measured ones",
    explanation="Where a repair estimates, corrects or makes up a value, `fix` leaves a mark that says "
    "which. It also leaves one where a removed line may have been part of a row. This rule reports the "
    "mark at every later check.",
    effect="A viewer shows the profile as if it were exact and complete.",
    remedy="Do not rely on these values. To hide this warning, use --ignore estimated-values.",
)
NOT_A_PROFILE = Rule(
    name="not-a-profile",
    severity=Severity.ERROR,
    summary="A file has a profile's name and holds something else",
    explanation="The file is named as a profile is, such as `profile.0.0.0` or `run.ppk`, but holds a Git LFS "
    "pointer, a web page from a failed download, text saved as UTF-16, or junk. In a folder, such files with "
    "other names are skipped.",
    effect="No viewer opens it.",
    remedy="Get the real file from where this one came from.",
    means_lost_data=True,
)
UNREAD_PROFILE = Rule(
    name="unread-profile",
    severity=Severity.NOTE,
    summary="A profile is in a format that profrepair does not read",
    explanation="The file was written by Nsight Compute, rocprof, Caliper, HPCToolkit, Darshan, gprof or perf, or is "
    "an OTF2 trace or an XPlane profile. It was recognised and not checked, so a pass says nothing about it. Files of "
    "one format in one folder share a note. If you name such a file, or a folder with no other profile, the exit "
    "status is 2.",
    effect="",
    remedy="",
)
CUT_SHORT = Rule(
    name="cut-short",
    severity=Severity.ERROR,
    summary="The file ends before its data does",
    explanation="The writer was killed, the disk or quota was full, or a copy was interrupted. The repair keeps every "
    "whole record, drops the partial one, corrects the counts and closes the file. It leaves a mark, so "
    "`data-lost` is reported from then on. It is unsafe where no whole record is left, or where whole records "
    "must be dropped too.",
    effect="Viewers drop the rest of the file, refuse it or hang.",
    remedy="Check the job's time limit and disk quota. Only a new run brings back what is gone.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    symptom=Symptom("cut", "is cut short", "are cut short"),
    means_lost_data=True,
)
MAYBE_CUT = Rule(
    name="maybe-cut",
    severity=Severity.WARNING,
    summary="The file may be cut short, but that cannot be proved",
    explanation="The file ends in a number with no line end. An editor or a paste may have dropped the line end, or "
    "the file was cut and the number lacks digits. Or the file has no end marker, and the job's log says that the "
    "program was killed. Nothing is repaired.",
    effect="A viewer shows the last number as it is.",
    remedy="Compare with the original. If the last row is whole, add the line end.",
    symptom=Symptom("cut", "may be cut short", "may be cut short"),
)
EMPTY_FILE = Rule(
    name="empty-file",
    severity=Severity.ERROR,
    summary="A profile's file has no content",
    explanation="The profiler made the file and wrote nothing into it, mostly because the disk or quota was full. "
    "For TAU, the unsafe repair writes a profile with no timers, marked as lost, so that viewers get past it. "
    "Such a thread lowers a viewer's means.",
    effect="Viewers fail on it, or count it as a thread that did nothing.",
    remedy="Check the disk quota, and profile again.",
    fixes=(Safety.UNSAFE,),
    symptom=Symptom("cut", "is empty", "are empty"),
    means_lost_data=True,
)
WRONG_COUNT = Rule(
    name="wrong-count",
    severity=Severity.ERROR,
    summary="A declared count differs from the records that follow",
    explanation="Rows were lost or deleted, or the file holds rows of another write. Where there are fewer records "
    "than the count says, the safe repair lowers the count, and leaves the mark that `data-lost` reports. Raising a "
    "count is never safe, since the extra records may belong to another write.",
    effect="A viewer that trusts the count drops records.",
    remedy="Compare with the original, if there is one.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
)
REPEATED_RECORDS = Rule(
    name="repeated-records",
    severity=Severity.ERROR,
    summary="Part of the file was written twice",
    explanation="A write or a copy was repeated, so the file has the same bytes twice. Where the repeats are exactly "
    "the extra records, the repair drops them and nothing is lost. It leaves a mark only where another rank could "
    "have written the same bytes.",
    effect="A viewer counts these records twice, or drops the last ones.",
    remedy="Copy the file again from where it was written.",
    fixes=(Safety.SAFE,),
)
STRAY_LINES = Rule(
    name="stray-lines",
    severity=Severity.ERROR,
    summary="The file has lines that do not belong to the profile",
    explanation="Blank lines, a pasted prompt or a program's own output are before, among or after the records. "
    "The repair removes them. It leaves no mark only where a line cannot be part of a record and the records on both "
    "sides are whole. Where viewers are not affected, this is only a warning.",
    effect="Viewers stop at the first such line, or refuse the file.",
    remedy="Remove the lines, and keep other output out of the profile's file.",
    fixes=(Safety.SAFE,),
)
UNREADABLE_ROW = Rule(
    name="unreadable-row",
    severity=Severity.ERROR,
    summary="A row lacks values, or has junk among them",
    explanation="The line began as a record, but its values cannot be read with certainty. The repair drops it, "
    "and leaves the mark that `data-lost` reports.",
    effect="Viewers stop at this row, refuse the file, or show another row's values.",
    remedy="Compare with the original, if there is one.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    means_lost_data=True,
)
NUL_BYTES = Rule(
    name="nul-bytes",
    severity=Severity.ERROR,
    summary="The file has NUL bytes where text should be",
    explanation="After a crash, a file system fills with zeros the blocks that never reached the disk. Two writers "
    "on one file leave such holes too. The repair removes them, with any record that they broke, and marks "
    "the loss where records are gone.",
    effect="Viewers stop at the NULs, or refuse the file.",
    remedy="Look for a node or file system failure at the time of the run.",
    fixes=(Safety.SAFE,),
    symptom=Symptom("cut", "has holes", "have holes"),
)
BYTE_ORDER_MARK = Rule(
    name="byte-order-mark",
    severity=Severity.ERROR,
    summary="An editor put a byte-order mark before the first line",
    explanation="Some editors and spreadsheets begin a UTF-8 file with three invisible bytes. The repair removes them.",
    effect="Viewers do not recognise the first line.",
    remedy="Save the file as UTF-8 without a byte-order mark.",
    fixes=(Safety.SAFE,),
)
DECIMAL_COMMA = Rule(
    name="decimal-comma",
    severity=Severity.ERROR,
    summary="Numbers are written with a decimal comma",
    explanation="A program that calls `setlocale`, or a spreadsheet, writes `1,5` for 1.5. The repair writes a point.",
    effect="Viewers stop at the first such number, or misread it.",
    remedy="Run with LC_NUMERIC=C.",
    fixes=(Safety.SAFE,),
)
IMPOSSIBLE_VALUE = Rule(
    name="impossible-value",
    severity=Severity.ERROR,
    summary="A value cannot have been measured",
    explanation="A time or a count is negative or not finite. Clocks that differ between host and device, and "
    "counters that overflow, do this. For TAU, the unsafe repair sets such a value to 0, and leaves the mark that "
    "`estimated-values` reports.",
    effect="Totals and means that include it are wrong.",
    remedy="Do not trust this row, or the totals that include it.",
    fixes=(Safety.UNSAFE,),
    symptom=Symptom("values", "has impossible values", "have impossible values"),
    means_lost_data=False,
)
DOUBTFUL_VALUE = Rule(
    name="doubtful-value",
    severity=Severity.WARNING,
    summary="The values of one row disagree",
    explanation="A row breaks a relation that holds in healthy files, such as exclusive time being at most "
    "inclusive time. Overhead compensation and counters that can fall may explain it, so nothing is repaired.",
    effect="A viewer shows the values as they are.",
    remedy="Do not trust this row.",
)
WRONG_ARITHMETIC = Rule(
    name="wrong-arithmetic",
    severity=Severity.ERROR,
    summary="A total, count, average, minimum and maximum cannot all be true",
    explanation="In ACC_TIME reports and nvprof tables, the average is the total divided by the count, and lies "
    "between the minimum and the maximum. The old ACC_TIME layout has sums of its own, such as total = init + "
    "region. The check allows for the digits that were printed.",
    effect="At least one of the numbers is not the one that was measured.",
    remedy="Compare with the original log, and do not trust this row.",
)
SUMS_DISAGREE = Rule(
    name="sums-disagree",
    severity=Severity.WARNING,
    summary="The parts do not add up to their total",
    explanation="In healthy files the time of the parts adds up to that of the whole. Where it does not, rows are "
    "missing, timers overlapped, or a number was changed. Nothing is repaired.",
    effect="A viewer's percentages do not add up to 100.",
    remedy="Look for deleted rows, and for timers that were stopped out of order.",
)


def flag_marks(path: str, marks: Iterable[Mark], findings: Collector) -> None:
    for mark in marks:
        findings.flag(DATA_LOST if mark.kind is MarkKind.LOST else ESTIMATED_VALUES, mark.text, path=path)
