"""The defects that only a pgprof.out has."""

from profrepair.core.findings import Rule, Safety, Severity, Viewer

EFFECT_UNKNOWN = "What pgprof does with this is not known."
MAY_BE_REFUSED = "pgprof may refuse the file, or show only a part of it."

WRONG_THREADID = Rule(
    name="wrong-threadid",
    severity=Severity.ERROR,
    summary="The only thread is numbered 1, not 0",
    explanation="PGI 15.1 and 15.4 write `threadid` 1 for a single-threaded program, where 13.10 wrote 0 "
    "(TPR 21367). The repair sets it to 0. A file that has threads 0 and 1 is healthy.",
    effect="pgprof shows no accelerator times.",
    remedy="Set threadid to 0.",
    fixes=(Safety.SAFE,),
    breaks=(Viewer.PGPROF,),
)
MISSING_LINECOUNT = Rule(
    name="missing-linecount",
    severity=Severity.ERROR,
    spares_times=True,
    summary="A routine does not say how many source lines it spans",
    explanation="PGI 14.9, 15.1 and 15.4 leave out each routine's `linecount` (TPR 21368). The repair takes the count "
    "from the source, if that has the routine at the recorded line: at the path that the profile records, or by name "
    "under `--source`. Otherwise it writes the lower bound that the recorded lines give, and `estimated-linecount` "
    "is reported from then on. PGI 14.9 also showed no accelerator times, for a reason that was never found "
    "(TPR 20904); that may remain after the repair. Where one text record lacks the field itself, the end of its name "
    "may be gone too, so the repair is unsafe unless the source confirms the name.",
    effect='Opening the routine in pgprof ends in "Internal Error. Couldn\'t find line information".',
    remedy="Add the line count. With --source DIR the repair takes the exact one from the source.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    breaks=(Viewer.PGPROF,),
)
ESTIMATED_LINECOUNT = Rule(
    name="estimated-linecount",
    severity=Severity.WARNING,
    summary="A repair wrote a lower bound for a routine's line count",
    explanation="The routine's source was not found when its line count was added, so the count reaches only to the "
    "last recorded line. No time or call count is affected. The mark is kept under `.profrepair/`, and the repair "
    "removes it once the source gives the exact count.",
    effect="pgprof may show the routine without its last lines.",
    remedy="Run fix with --source DIR, on the source as it was when the program was built.",
    fixes=(Safety.SAFE,),
)
AMBIGUOUS_STRUCTURE = Rule(
    name="ambiguous-structure",
    severity=Severity.WARNING,
    summary="The tags do not show with certainty where the routines are",
    explanation="No real tagged pgprof.out is known, so routines are found by structure alone: a name, then a first "
    "line, then nested line records. Where nothing fits that, or several things do, no tag is changed.",
    effect="Not known: the file may be healthy, or lack its line counts.",
    remedy="Check by hand that each routine has a linecount after its first line, and that the first threadid is 0.",
)
BROKEN_TAGS = Rule(
    name="broken-tags",
    severity=Severity.ERROR,
    summary="Opening and closing tags do not pair up",
    explanation="A tag is closed that was never opened, or is left open before the end of the file. Lines were "
    "lost, an edit went wrong, or a second profile was written after one that was cut short. What belongs to which "
    "routine is then a guess, so no tag is changed.",
    effect="pgprof is likely to refuse the file.",
    remedy="Correct the tag by hand, or get the original, and check again.",
)
SPLIT_RECORD = Rule(
    name="split-record",
    severity=Severity.ERROR,
    summary="There is a line break inside a record or a tag of a pgprof.out",
    explanation="A terminal, a mail program or an editor wrapped the lines. The repair joins the pieces. It is offered "
    "only where they fit together in one way, and the times then add up.",
    effect=MAY_BE_REFUSED,
    remedy="Copy the file itself, not its text from a terminal or a mail.",
    fixes=(Safety.SAFE,),
    breaks=(Viewer.PGPROF,),
)
NO_ROUTINES = Rule(
    name="no-routines",
    severity=Severity.WARNING,
    summary="A pgprof.out is whole, and names no routine",
    explanation="The file has its first and last records, and nothing between them. No profiled code ran, or none was "
    "recorded.",
    effect="pgprof has nothing to show.",
    remedy="Build with -Mprof or run under pgcollect, and check that the program ends normally.",
)
NO_THREAD_ZERO = Rule(
    name="no-threadid-zero",
    severity=Severity.WARNING,
    summary="No thread is numbered 0, and the known PGI defect does not explain it",
    explanation="PGI is known to write 1 for 0 in a single-threaded program. Other numberings without a 0 may come "
    "from the same defect or from a lost thread, so nothing is renumbered.",
    effect="pgprof may show no accelerator times.",
    remedy="If no thread is missing, number them from 0 in a copy of the file.",
)
LINE_OUTSIDE_ROUTINE = Rule(
    name="line-outside-routine",
    severity=Severity.WARNING,
    summary="A line record lies outside its routine",
    explanation="Each recorded line lies between its routine's first line and the end that the line count gives. "
    "Where one does not, the count, the first line or the record is wrong, or a routine's own record is lost.",
    effect="pgprof may not show the line, or show its time under the wrong routine.",
    remedy="Compare the routine's first line and line count with the source.",
)
UNUSUAL_LINES = Rule(
    name="unusual-line-records",
    severity=Severity.NOTE,
    summary="A routine's line records differ from those of all other routines",
    explanation="With `-Mprof=lines`, a routine's first line record counts its calls, and its last one is on its last "
    "line. A routine that never returns, or that has inlined code, may differ in a healthy file.",
    effect="None.",
    remedy="",
)
JOINED_RUNS = Rule(
    name="joined-pgprof-runs",
    severity=Severity.WARNING,
    summary="One pgprof.out holds several profiles",
    explanation="A second `PROF` record, or a second outermost element with the same routines, starts another "
    "profile: files were joined, or output was appended. Each is loaded under a context of its own.",
    effect="pgprof may show only the first.",
    remedy="Split the file where each profile begins.",
)
