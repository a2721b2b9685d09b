"""The defects that are particular to TAU."""

from profrepair.core.findings import Rule, Safety, Severity, Symptom, Viewer

BROKEN_METADATA = Rule(
    name="broken-metadata",
    severity=Severity.ERROR,
    summary="The metadata is not well-formed XML",
    explanation="A value holds a line break or a bare `&` or `<`, or the metadata is cut short. The repair joins the "
    "lines and escapes the characters. Where that is not enough, it keeps every attribute that is whole.",
    effect="ParaProf shows this thread with no data, and still counts it in its means.",
    remedy="Keep line breaks out of the values given to TAU_METADATA.",
    fixes=(Safety.SAFE,),
)
MISSING_HEADING = Rule(
    name="missing-heading",
    severity=Severity.ERROR,
    summary="The first line of a section of the file is missing",
    explanation="Viewers find the timers, the aggregates and the user events by their first lines. The repair "
    "writes the missing line. A file that lacks its very first line is not repaired, because that names its metric.",
    effect="ParaProf drops rows, and pprof refuses the file.",
    remedy="Keep the lines that are not rows when editing a profile.",
    fixes=(Safety.SAFE,),
)
INDENTED_LINE = Rule(
    name="indented-line",
    severity=Severity.ERROR,
    summary="A line begins with blanks",
    explanation="The profile was pasted from an email or a web page that indented it. The repair removes the blanks.",
    effect="ParaProf reads the blanks as a name, and drops the rest of the file.",
    remedy="Copy the file itself, not its text.",
    fixes=(Safety.SAFE,),
)
LINE_BREAK_IN_NAME = Rule(
    name="line-break-in-name",
    severity=Severity.ERROR,
    summary="A name is broken over lines",
    explanation="TAU writes a timer's or an event's name as the program gave it. The repair replaces the line break "
    "with a blank.",
    effect="ParaProf drops the rest of the file; pprof shows junk.",
    remedy="Strip the line break from the name in the program.",
    fixes=(Safety.SAFE,),
)
WRAPPED_ROW = Rule(
    name="wrapped-row",
    severity=Severity.ERROR,
    summary="A row is wrapped over several lines",
    explanation="A mail program, a terminal or an editor broke long lines. The repair joins the pieces where they can "
    "make only one row. A row that is broken inside a number is joined only if the whole file was wrapped at that "
    "column; otherwise it is an `unreadable-row`.",
    effect="ParaProf drops the rest of the file.",
    remedy="Copy the file itself, not its text.",
    fixes=(Safety.SAFE,),
)
UNREADABLE_NAME = Rule(
    name="unreadable-name",
    severity=Severity.ERROR,
    summary="A name is empty, or has quotes in a row with no GROUP",
    explanation="ParaProf splits a row at its quotes, and needs the `GROUP` to find the end of a name that has quotes "
    "of its own. The repair adds the group, or calls an empty name `(unnamed)` and leaves the mark that "
    "`estimated-values` reports.",
    effect="ParaProf drops the rest of the file.",
    remedy="Give the timer another name in the program.",
    fixes=(Safety.SAFE,),
)
MISSPELT_NAN = Rule(
    name="misspelt-nan",
    severity=Severity.ERROR,
    summary="NAN or INF is written in a form that ParaProf cannot read",
    explanation="C prints `NAN` and `INF`, and Java reads neither. The repair writes the same values as `NaN` and "
    "`Infinity`. In XML it writes infinity as `1E+999`, because ParaProf splits numbers there at the letter t.",
    effect="ParaProf drops the rest of a text file, and loads nothing from an XML one.",
    remedy="Find where the program gives TAU such a value.",
    fixes=(Safety.SAFE,),
)
NON_FINITE_EVENT = Rule(
    name="non-finite-event",
    severity=Severity.WARNING,
    summary="A user event recorded a value that is NaN or infinite",
    explanation="One such value makes the event's mean and its sum of squares useless. After a NaN its maximum and "
    "minimum are still correct. Timers are not affected.",
    effect="The event's mean is NaN or infinite, on this thread and over all threads.",
    remedy="Find where the program gives TAU such a value.",
)
GARBAGE_EVENT = Rule(
    name="garbage-event",
    severity=Severity.ERROR,
    spares_times=True,
    summary="A user event holds freed memory, not measurements",
    explanation="It shows at least two signs: the name `(null)`, a count like a pointer, a denormal number, or a mean "
    "outside its range. TAU wrote an event that had been destroyed. The repair drops the row, and marks the loss.",
    effect="Viewers show the garbage as an event, and its huge values distort their scales.",
    remedy="Use TAU 2.26.1 or later. Older versions could free an event before they wrote it.",
    fixes=(Safety.UNSAFE,),
    means_lost_data=False,
)
UNCLOSED_TIMER = Rule(
    name="unclosed-timer",
    severity=Severity.ERROR,
    summary="A timer was still running when the profile was written",
    explanation="Its inclusive value is 0, and its exclusive value is minus the time of its children. The repair makes "
    "the children's time its inclusive value, which is a lower bound, and marks the estimate.",
    effect="ParaProf shows negative times, and they cancel the children's in every total.",
    remedy="Let threads end before the profile is written.",
    fixes=(Safety.UNSAFE,),
)
LEFTOVER_TAIL = Rule(
    name="leftover-tail",
    severity=Severity.ERROR,
    summary="The file holds a part of another write",
    explanation="Two processes wrote to one path, so the longer write's end survives, or one write follows the other. "
    "Their rows are never added together. The repair keeps the first write, or the second where the first has no row "
    "of its own, and marks the loss. If the other write has whole rows, the repair is unsafe, and keeps them under "
    "`.profrepair/set-aside/`.",
    effect="ParaProf gives no warning, and shows only one of the processes. TAU's Python parser fails.",
    remedy="Give each process its own node number or its own PROFILEDIR.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
)
CALL_LINES = Rule(
    name="call-lines",
    severity=Severity.WARNING,
    summary="Rows are followed by the times of single calls",
    explanation="Old builds of TAU with PROFILE_CALLS write them. The file is valid, and pprof reads it. With "
    "`--for paraprof` the repair drops those lines and keeps each timer's totals.",
    effect="ParaProf drops the rest of the file.",
    remedy="Use pprof, or repair a copy with --for paraprof.",
    fixes=(Safety.UNSAFE,),
    breaks=(Viewer.PARAPROF, Viewer.HATCHET),
)
NOT_UTF8 = Rule(
    name="not-utf8",
    severity=Severity.WARNING,
    summary="A name or a value holds bytes that are not UTF-8",
    explanation="TAU passes on the program's bytes, such as Latin-1. The repair writes each as an escape such as "
    "`\\xe9`, and guesses no encoding. In XML this is an error, since ParaProf then loads nothing.",
    effect="hatchet and TAU's Python parser fail on the file. ParaProf and pprof open it.",
    remedy="Give TAU names in UTF-8.",
    fixes=(Safety.SAFE,),
    breaks=(Viewer.HATCHET,),
)
CONTROL_BYTES = Rule(
    name="control-bytes",
    severity=Severity.WARNING,
    summary="The XML holds control bytes, which XML forbids",
    explanation="TAU writes them raw. The repair writes each as an escape such as `\\x1b`.",
    effect="Strict XML parsers refuse the file. ParaProf opens it.",
    remedy="Keep control bytes out of names and metadata.",
    fixes=(Safety.SAFE,),
)
STALE_FILE = Rule(
    name="stale-file",
    severity=Severity.ERROR,
    summary="A file is left from an earlier run",
    explanation="TAU writes over the files that it needs and removes no other, so a smaller run inherits the highest "
    "ranks or threads of a larger one. The processes of one run overlap in time: a file is stale if its process "
    "ended over 2 s before the latest run began on the same host, or over 60 s on another. If both runs have the same "
    "rank, any gap is enough. Where clocks or contexts could explain the gap, this is a warning with no repair. The "
    "repair moves the file to `.profrepair/set-aside/`, and deletes nothing.",
    effect="ParaProf and pprof mix the two runs without a warning.",
    remedy="Give each run a fresh PROFILEDIR.",
    fixes=(Safety.UNSAFE,),
    symptom=Symptom("mixed", "is from an earlier run", "are from an earlier run"),
)
MISSING_RANK = Rule(
    name="missing-rank",
    severity=Severity.ERROR,
    summary="The run lacks a rank below its highest",
    explanation="A process died before it wrote its profile, or a file was not copied. No file records how many ranks "
    "there were, so only `--expect-ranks` can show that the highest are missing. With `--for pprof` the repair fills "
    "the gap with empty profiles that are marked as lost.",
    effect="ParaProf gives no warning, and its means leave the rank out. pprof stops at the gap without a warning.",
    remedy="Look in the job's log for what ended that rank, and for files on a node's own disk.",
    fixes=(Safety.UNSAFE,),
    breaks=(Viewer.PPROF,),
    symptom=Symptom("missing", "lacks ranks", "lack ranks"),
    means_lost_data=True,
)
MISSING_THREAD = Rule(
    name="missing-thread",
    severity=Severity.ERROR,
    summary="A rank lacks a thread below its highest",
    explanation="Without thread 0 the main thread's time is gone. Another gap is a warning, since a thread that starts "
    "no timer leaves no file. With `--for pprof` the repair fills the gap with marked, empty profiles.",
    effect="ParaProf gives no warning. pprof stops at the gap, and does not start without profile.0.0.0.",
    remedy="Look for the missing file where the run was made.",
    fixes=(Safety.UNSAFE,),
    breaks=(Viewer.PPROF,),
    symptom=Symptom("missing", "lacks threads", "lack threads"),
    means_lost_data=True,
)
UNSET_NODE = Rule(
    name="unset-node",
    severity=Severity.ERROR,
    summary="A file is named profile.-1.0.0",
    explanation="The program never called MPI_Init or TAU_PROFILE_SET_NODE. The content is correct, and the repair "
    "renames it to node 0. Where there is a rank 0 already, the file is from another process, and the unsafe repair "
    "moves it to `.profrepair/set-aside/`.",
    effect="ParaProf finds no profile, or ignores this one without a warning.",
    remedy="Run a program without MPI under `tau_exec -T serial`, or set TAU_SET_NODE=0.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
)
OVERWRITTEN_RANK = Rule(
    name="overwritten-rank",
    severity=Severity.WARNING,
    summary="Another process seems to have written over a rank",
    explanation="A launcher or a child process that runs under TAU also writes as node 0. It shows as a rank 0 of "
    "another program, or as one rank with several process ids. A rank 0 that uses MPI as the others do gets a note.",
    effect="Viewers show the other process as that rank, whose own data is gone.",
    remedy="Put tau_exec after the launcher: `mpirun tau_exec ./program`.",
)
MIXED_METRICS = Rule(
    name="mixed-metrics",
    severity=Severity.ERROR,
    summary="The files of one folder measure different things",
    explanation="Files from runs with different TAU_METRICS share a folder. The repair moves those of the rarer metric "
    "to `.profrepair/set-aside/`. Two clocks, such as TIME and TAUGPU_TIME, get only a note.",
    effect="ParaProf shows all of them under one metric's name.",
    remedy="Give each run a fresh PROFILEDIR.",
    fixes=(Safety.UNSAFE,),
)
METRICS_DISAGREE = Rule(
    name="metrics-disagree",
    severity=Severity.ERROR,
    summary="The MULTI__ folders of a run do not hold the same threads and timers",
    explanation="Each metric's folder repeats the same threads, timers and calls. A difference that a reported cut "
    "explains is not reported again. One that a thread still running could explain is a warning. With `--for pprof` "
    "the repair puts marked, empty profiles in place of missing files.",
    effect="ParaProf shows 0 for what one metric lacks, and takes the calls from whichever folder it lists first.",
    remedy="Look for the missing files, or move the folder that differs out of the run.",
    fixes=(Safety.UNSAFE,),
    symptom=Symptom("missing", "has metric folders that disagree", "have metric folders that disagree"),
    means_lost_data=True,
)
SHADOWED_METRICS = Rule(
    name="shadowed-metrics",
    severity=Severity.ERROR,
    summary="Profiles next to the MULTI__ folders make ParaProf ignore those folders",
    explanation="A run with one metric and a run with several share a folder, or files were copied up for pprof. The "
    "repair moves the files beside the folders to `.profrepair/set-aside/`. Where timestamps show which are older, "
    "`stale-file` moves those instead.",
    effect="ParaProf ignores every MULTI__ folder without a warning.",
    remedy="Give each run a fresh PROFILEDIR.",
    fixes=(Safety.UNSAFE,),
)
EMPTY_METRIC_FOLDER = Rule(
    name="empty-metric-folder",
    severity=Severity.ERROR,
    summary="A MULTI__ folder holds no profile",
    explanation="TAU makes the folder even for a counter that then fails. The repair removes it, if it holds no file "
    "at all.",
    effect="If ParaProf lists it first, a metric shows 0 and all user events vanish, without a warning.",
    remedy="Move the folder out of the run, and look in the job's log for the counter's error.",
    fixes=(Safety.SAFE,),
    symptom=Symptom("missing", "is empty", "are empty"),
)
ONLY_DUMPS = Rule(
    name="only-dumps",
    severity=Severity.WARNING,
    summary="The run left dumps, but no final profile",
    explanation="A dump is the state at some moment of the run. The program was killed after it, or left without "
    "MPI_Finalize. For a viewer that looks only for `profile.*`, the repair renames the files and marks what they are.",
    effect="ParaProf shows the run up to the dump. pprof finds nothing without `-f dump`.",
    remedy="Let the program end normally.",
    fixes=(Safety.SAFE,),
    breaks=(Viewer.PPROF, Viewer.HATCHET),
    symptom=Symptom("missing", "has dumps but no final profile", "have dumps but no final profile"),
)
ONLY_TRACES = Rule(
    name="only-traces",
    severity=Severity.WARNING,
    summary="A folder holds a TAU trace and no profile",
    explanation="TAU_TRACE=1 turns profiling off unless TAU_PROFILE=1 is set too. profrepair does not read traces.",
    effect="ParaProf ends in a Java exception.",
    remedy="Run with TAU_PROFILE=1, or convert the trace to profiles with tau_treemerge.pl and tau2profile.",
)
NO_GPU_DATA = Rule(
    name="no-gpu-data",
    severity=Severity.WARNING,
    summary="The program used a GPU, but the run has no kernel and no copy",
    explanation="The host's timers show CUDA, HIP, Level Zero or OpenCL calls that launch or copy. Either the GPU's "
    "records were never flushed, or GPU measurement was off. Where only the TAU Makefile hints at a GPU, this is a "
    "note.",
    effect="Viewers show only the host's times.",
    remedy="Give tau_exec its GPU option: -cupti, -rocm, -l0 or -opencl. With CUDA, call cudaDeviceReset() or "
    "cudaThreadExit() at the program's end.",
    symptom=Symptom("gpu", "has no GPU data", "have no GPU data"),
)
THROTTLED_TIMER = Rule(
    name="throttled-timer",
    severity=Severity.NOTE,
    summary="TAU stopped measuring a timer that was short and was called very often",
    explanation="By default TAU turns a timer off after 100,000 calls that took less than 10 µs on average, and adds "
    "`[THROTTLED]` to its name. The profile is valid. The time of all later calls is charged to the caller.",
    effect="The timer's calls and time are too low, and its caller's exclusive time is too high.",
    remedy="To measure every call, set TAU_THROTTLE=0. That slows the program down.",
)
TOO_LONG_FOR_PPROF = Rule(
    name="too-long-for-pprof",
    severity=Severity.WARNING,
    summary="A name or the metadata overflows one of pprof's buffers",
    explanation="pprof has 64 KiB for a line and 37 characters for a metric's name. Since TAU 2.28, the line of "
    "the metadata may be longer. The file is valid. With "
    "`--for pprof` the repair shortens the text; a shortened name ends in a hash, so that names stay apart. Where "
    "shorter values are not enough, it leaves out the metadata's last attributes.",
    effect="pprof crashes. ParaProf opens the file.",
    remedy="Use ParaProf, or repair a copy with --for pprof.",
    fixes=(Safety.SAFE,),
    breaks=(Viewer.PPROF,),
)
NOT_FOR_PPROF = Rule(
    name="not-for-pprof",
    severity=Severity.NOTE,
    summary="The run is valid, but pprof cannot read it as it is",
    explanation="pprof reads text files of one metric, numbered from 0 without a gap. With `--for pprof` the repair "
    "writes a merged, snapshot or packed run as text into the output folder, fills unused contexts with marked, "
    "empty profiles, and gives the first timers a `GROUP` where only later ones have one.",
    effect="pprof finds nothing, or stops early without a warning.",
    remedy="Use ParaProf, or `profrepair open --viewer pprof`.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    breaks=(Viewer.PPROF,),
)
NOT_FOR_HATCHET = Rule(
    name="not-for-hatchet",
    severity=Severity.NOTE,
    summary="The run is valid, but hatchet fails on it or drops rows",
    explanation="Looked for only with `--for hatchet`. hatchet reads text files, treats the first row as the root, and "
    "reads only that row and callpaths. It opens every file called `profile.*`, in every subfolder. The repairs give "
    "it the heading and the root that it expects, and connect shortened callpaths to the root through a step called "
    "`...`. The unsafe ones round the root's values, repeat flat timers as such callpaths, and add a row for each "
    "caller that has none, without which `tree` fails; each leaves a mark.",
    effect="`GraphFrame.from_tau` raises an exception, or leaves rows out without a warning.",
    remedy="Profile with TAU_CALLPATH=1 and TAU_CALLPATH_DEPTH=100, or use `profrepair.load`.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    breaks=(Viewer.HATCHET,),
)
