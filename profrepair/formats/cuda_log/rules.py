"""The rules of CUDA and OpenCL logs."""

from profrepair.core.findings import Rule, Safety, Severity, Symptom, Viewer

FUSED_ROWS = Rule(
    name="fused-rows",
    severity=Severity.ERROR,
    summary="Parts of two rows are on one line",
    explanation="One row is cut short and another begins on the same line. Most likely several processes, such as MPI "
    "ranks, wrote to one log, so its other rows may be a mixture too. Nothing on the line counts as a measurement. "
    "The unsafe repair keeps each key/value row on it that is whole, drops the rest, and leaves the mark that "
    "`data-lost` reports.",
    effect="nvvp refuses the whole file and names no line. A script that sums a column gets a wrong total.",
    remedy="Give each process its own log: put its rank or host name in COMPUTE_PROFILE_LOG.",
    fixes=(Safety.UNSAFE,),
    means_lost_data=True,
)
PASTED_LOG = Rule(
    name="pasted-log",
    severity=Severity.WARNING,
    summary="A log was changed by pasting it into a forum, an email or an editor",
    explanation="Lines are indented, quoted or numbered, header lines have lost their `#`, or there is a `>` inside "
    "brackets. The values are still read. The repair gives the lines the form that the profiler writes. For a log "
    "inside other text, this is a note. A paste changes many lines. Where only one or two rows under an unchanged "
    "header differ, lost bytes may have joined parts of two rows, so the repair is unsafe and leaves a warning.",
    effect="nvvp refuses the file. Scripts that expect the profiler's own form miss the header or the values.",
    remedy="Use the original log, if there is one.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    breaks=(Viewer.NVVP,),
)
SPLIT_LOG_LINE = Rule(
    name="split-log-line",
    severity=Severity.ERROR,
    summary="Line breaks split a row or a header line of a log",
    explanation="A terminal, a mail program or an editor has wrapped long lines. The repair joins the pieces. It is "
    "safe where the break is in a key, among the three decimals or in a name that other rows have, or where other "
    "lines are wrapped too. A single break in a whole number or in an unknown name could also be the end of a "
    "program's output, so that repair is unsafe and leaves a warning.",
    effect="nvvp refuses the whole file. A script reads only a piece of a name or of a number.",
    remedy="Use the original log, if there is one.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
)
SAVED_BY_SPREADSHEET = Rule(
    name="saved-by-spreadsheet",
    severity=Severity.WARNING,
    summary="A spreadsheet has rewritten a CSV log",
    explanation="Lines are padded with separators, cells are quoted, the separator is a semicolon or a tab, or times "
    "have lost their trailing zeros. The repair restores the profiler's own format; it cannot restore digits that were "
    "rounded away. It is unsafe only where it would complete a last number that may be cut.",
    effect="Long numbers may have been rounded. nvvp shows the padding as part of the device's name.",
    remedy="Use the original log, if there is one.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    breaks=(Viewer.NVVP,),
)
MISSING_HEADER = Rule(
    name="missing-header",
    severity=Severity.WARNING,
    summary="A log's rows have no header above them",
    explanation="The device line or the line of column names is missing, as in the output of `tail` or in a forum "
    "post, or a later log of the file lacks the version line that the first has. "
    "The rows are read, but they may be only a part of the log. In CSV rows without column names, the "
    "cells after `cputime` load as `column4`, `column5` and so on.",
    effect="nvvp refuses the file. Totals cover only the rows that are here.",
    remedy="Use the whole log, if there is one.",
)
DROPPED_COLUMNS = Rule(
    name="dropped-columns",
    severity=Severity.WARNING,
    summary="The profiler left out a column that was asked for",
    explanation="The driver ignores an option that it does not know, and a counter that does not fit into the run "
    "with the others. It says so only in an `NV_Warning` line of the log. The rows are correct.",
    effect="The column is absent.",
    remedy="Check the spelling in the file that COMPUTE_PROFILE_CONFIG names, or spread the counters over more runs.",
)
PROFILER_WARNING = Rule(
    name="profiler-warning",
    severity=Severity.NOTE,
    summary="The profiler wrote a warning into the log",
    explanation="An `NV_Warning` line that no other rule explains. The notice that the command-line profiler is "
    "deprecated is not reported.",
    effect="",
    remedy="",
)
EMPTY_LOG = Rule(
    name="empty-log",
    severity=Severity.WARNING,
    summary="A log has a header and no rows",
    explanation="The program ended before the driver wrote its buffer, or this context did no work. The driver "
    "writes a log for every context, so this is only a note where there are other logs: in the same file, or "
    "beside it under a name that differs in its numbers.",
    effect="nvvp shows a blank timeline.",
    remedy="If the context did work, call cudaDeviceSynchronize and cudaDeviceReset before the program ends.",
    symptom=Symptom("gpu", "has no rows", "have no rows"),
)
NO_KERNEL_ROWS = Rule(
    name="no-kernel-rows",
    severity=Severity.WARNING,
    summary="Counters were asked for, but the log holds only copies",
    explanation="Hardware counters are recorded for kernels only, and no kernel has a row. The log does not say why.",
    effect="No counter has a value.",
    remedy="Check that the kernels launch without an error, and that the program synchronises before it ends.",
)
JOINED_LOGS = Rule(
    name="joined-logs",
    severity=Severity.NOTE,
    summary="One file holds several logs",
    explanation="The logs of several contexts or runs were joined, as by `cat`. Each is read under its own header, "
    "and loads as a thread of its own.",
    effect="A script that sums a column adds them all up.",
    remedy="",
)
ROWS_OUT_OF_ORDER = Rule(
    name="rows-out-of-order",
    severity=Severity.NOTE,
    summary="A row starts before the row above it",
    explanation="Within one stream, start times only rise. Where the log has no `streamid`, several streams may "
    "explain it. So may a sorted file, or two processes that wrote to one log.",
    effect="",
    remedy="",
)
NVVP_CANNOT_IMPORT = Rule(
    name="nvvp-cannot-import",
    severity=Severity.NOTE,
    summary="The log is not in the one form that nvvp imports",
    explanation="nvvp imports only CUDA logs in CSV that have a device line and the columns `gpustarttimestamp` and "
    "`streamid`. With `--for nvvp --output DIR`, the repair writes such a file for each log, with the durations "
    "unchanged. Start times come from `gpustarttimestamp` or `timestamp`. Where the log has neither, they are made "
    "up, back to back, which hides gaps and overlap. That and a made-up device line are unsafe, and leave the mark "
    "that `estimated-values` reports.",
    effect="nvvp refuses the file, and does not say why.",
    remedy="For nvvp, convert it: profrepair fix LOG --for nvvp --unsafe --output DIR.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    breaks=(Viewer.NVVP,),
)
