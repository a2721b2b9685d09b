"""Rules about nvprof's output."""

from profrepair.core.findings import Rule, Severity, Symptom

EMPTY_TABLE = Rule(
    name="empty-table",
    severity=Severity.WARNING,
    summary="nvprof recorded no kernels, or none of the events and metrics asked for",
    explanation="nvprof says so in place of a table, or its trace has no row, or it started on a process and "
    "printed no result for it. This is an error where the file holds no measurement at all. It is a note beside a "
    "CPU or OpenACC profile with no CUDA calls, which is what a multicore build gives.",
    effect="There are no kernel measurements to look at.",
    remedy="Look for an earlier fault. End the program with cudaDeviceReset(), and if a child process does the "
    "work, add --profile-child-processes.",
    symptom=Symptom("gpu", "has no kernels", "have no kernels", quotes_the_cause=True),
)
INCOMPLETE_TABLE = Rule(
    name="incomplete-table",
    severity=Severity.WARNING,
    summary="nvprof says that its tables lack records",
    explanation="nvprof drops records when its buffer fills, when a kernel faults, and when the program exits "
    "without flushing them or is stopped. It warns, and then prints tables that look normal and add up to 100%. "
    "An event or metric that overflowed, or could not be profiled, is reported here too.",
    effect="Kernels are missing or have too few calls, and the other percentages are too high.",
    remedy="Remove the cause that nvprof names, and profile again.",
    symptom=Symptom("gpu", "has incomplete tables", "have incomplete tables", quotes_the_cause=True),
)
TABLE_NOT_READ = Rule(
    name="table-not-read",
    severity=Severity.NOTE,
    summary="A table of nvprof was neither checked nor loaded",
    explanation="Summaries, traces, event, metric and unified-memory tables and CPU profiles are read. Others, "
    "such as a dependency analysis, are skipped. This is a warning where a table's header was changed or lost, "
    "and where nothing else of the process was read.",
    effect="",
    remedy="If the header was edited, go back to the original log.",
    load_warns=True,
)
LINE_NOT_READ = Rule(
    name="line-not-read",
    severity=Severity.NOTE,
    summary="A line inside an nvprof table, or directly after it, was skipped",
    explanation="It does not look like a row, so it is probably the output of the program or of another rank. "
    "The table's rows were read.",
    effect="",
    remedy="Keep nvprof's output apart with `--log-file nvprof.%p.log`.",
    most_listed=3,
)
RESULT_IN_OTHER_FILE = Rule(
    name="result-in-other-file",
    severity=Severity.NOTE,
    summary="nvprof wrote its result to a binary file, and printed no table",
    explanation="With `-o`, nvprof writes an SQLite database and says only where. The measurements are in that file.",
    effect="",
    remedy="Check that file too.",
)
MERGE_CONFLICT = Rule(
    name="merge-conflict",
    severity=Severity.WARNING,
    summary="Two versions of nvprof's output are between conflict markers",
    explanation="A merge in git left `<<<<<<<` and `>>>>>>>` in the file. Both sides are read.",
    effect="Totals over the file add up two different runs.",
    remedy="Keep one side, or save each to a file of its own.",
    most_listed=1,
)
