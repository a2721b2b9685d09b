"""The rules about traces. Cuts, holes, decimal commas and impossible values use the common rules."""

from profrepair.core.findings import Rule, Safety, Severity, Symptom, Viewer

_NOT_JSON = "It is not JSON: chrome://tracing, TensorBoard and HolisticTraceAnalysis refuse the whole file."

BARE_QUOTE = Rule(
    name="bare-quote",
    severity=Severity.ERROR,
    summary="A string in a trace holds a quote that is not escaped",
    explanation="PyTorch's profiler copies labels, Python frame names and metadata into the file as they are. The "
    "repair finds the string's end from what must follow it, and escapes the quotes inside.",
    effect="It is not JSON: viewers refuse the whole file, or silently show only its start.",
    remedy="Keep quotes out of the text that you give to record_function and add_metadata.",
    fixes=(Safety.SAFE,),
)
BARE_BACKSLASH = Rule(
    name="bare-backslash",
    severity=Severity.ERROR,
    summary="A string in a trace holds a backslash that is not escaped",
    explanation="Until 2023, PyTorch wrote Windows paths as they are. The repair doubles each backslash. Where the "
    "file shows that its writer escapes none, that includes those which happen to be valid, as in `torch\\nn`.",
    effect=_NOT_JSON,
    remedy="Use PyTorch 2.1 or later.",
    fixes=(Safety.SAFE,),
)
UNESCAPED_BYTES = Rule(
    name="unescaped-bytes",
    severity=Severity.ERROR,
    summary="A string in a trace holds control bytes or invalid UTF-8",
    explanation="With `with_stack=True`, PyTorch 2.2 to 2.4 could read frame names from freed memory. The repair "
    "escapes control bytes, and spells a byte that is not UTF-8 as text, such as `\\xe9`. The times are not affected.",
    effect="Python's json module refuses the whole file, and so do the tools that use it.",
    remedy="Use a later PyTorch, or profile without with_stack.",
    fixes=(Safety.SAFE,),
)
BARE_VALUE = Rule(
    name="bare-value",
    severity=Severity.ERROR,
    summary="A value in a trace is a bare word, or is missing",
    explanation="PyTorch writes some arguments as `inf`, `nan` or `N/A` with no quotes, and an empty one as nothing. "
    "The repair quotes the word, or writes `null`. Where the writer never leaves that value out, bytes are gone, "
    "and the repair leaves the mark that `data-lost` reports.",
    effect=_NOT_JSON,
    remedy="Repair the file before you open it.",
    fixes=(Safety.SAFE,),
)
METADATA_NOT_JSON = Rule(
    name="metadata-not-json",
    severity=Severity.ERROR,
    summary="A trace's metadata is not JSON",
    explanation="`add_metadata_json` copies its text into the file unchecked, even the repr of a Python dict. The "
    "repair keeps that text as a string. Any other part of the header that cannot be read is dropped, and the repair "
    "leaves the mark that `data-lost` reports.",
    effect=_NOT_JSON,
    remedy="Pass add_metadata_json the result of json.dumps.",
    fixes=(Safety.SAFE,),
)
MISPLACED_COMMA = Rule(
    name="misplaced-comma",
    severity=Severity.ERROR,
    summary="A comma between a trace's events is missing, or the trace has one too many",
    explanation="Scripts that write or join traces as text do this. The repair leaves one comma between each two "
    "events, and none after the last key or item. Inside an event, lost bytes look the same, so the repair there "
    "leaves the mark that `data-lost` reports.",
    effect=_NOT_JSON,
    remedy="Write the file with a JSON library.",
    fixes=(Safety.SAFE,),
)
LEFTOVER_AFTER_END = Rule(
    name="leftover-after-end",
    severity=Severity.ERROR,
    summary="Other bytes follow the end of a trace",
    explanation="rocprof appends to the result of an earlier run, and a shorter file that is written over a longer "
    "one can keep its tail. The repair drops these bytes. It leaves the mark that `data-lost` reports, unless they "
    "are plain lines, NULs or the names of tracks.",
    effect=_NOT_JSON,
    remedy="Give each run an output name of its own.",
    fixes=(Safety.SAFE,),
)
MIXED_TRACES = Rule(
    name="mixed-traces",
    severity=Severity.ERROR,
    summary="More than one process wrote to a trace's file",
    explanation="Ranks that export to one path write over or after each other. Where a second trace follows the "
    "first, the unsafe repair keeps the first. Where their events are interleaved, it keeps all that are whole, "
    "which may be those of several ranks. Both leave the mark that `data-lost` reports.",
    effect="Viewers refuse the file, or show a part of it as if it were all.",
    remedy="Put the rank into the name of the file.",
    fixes=(Safety.UNSAFE,),
    symptom=Symptom("mixed", "holds more than one trace", "hold more than one trace"),
    means_lost_data=True,
)
DAMAGED_GZIP = Rule(
    name="damaged-gzip",
    severity=Severity.ERROR,
    summary="The gzip stream of a trace is damaged",
    explanation="If only the checksum at its end is cut off, or the file is gzipped twice, the repair is safe. If the "
    "checksum is wrong or the stream is corrupt, any value may differ from what was measured. Every repair of such a "
    "file is unsafe, and leaves the mark that `estimated-values` reports.",
    effect="Viewers refuse the file, or show nothing.",
    remedy="Copy the file again. If several ranks export it, put the rank into its name.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    symptom=Symptom("cut", "has a damaged gzip stream", "have damaged gzip streams"),
)
TEMPORARY_NAME = Rule(
    name="temporary-name",
    severity=Severity.NOTE,
    summary="A damaged trace still has the name that it had while it was written",
    explanation="PyTorch writes `NAME.tmp`, and renames it when all went well. A trace that is repaired gets the "
    "name `NAME`, if no file has it.",
    effect="TensorBoard and HolisticTraceAnalysis pass over the file.",
    remedy="Make sure that the job has ended before you repair the file.",
    fixes=(Safety.SAFE,),
)
EMPTY_TRACE = Rule(
    name="empty-trace",
    severity=Severity.WARNING,
    summary="A trace records nothing that the program did",
    explanation="The file names its tracks, and holds no work on them. It is an error where rocprof wrote only the "
    "names of tracks, with no trace around them.",
    effect="A viewer shows an empty timeline, or refuses the file.",
    remedy="Check that the profiler is active while the work runs: with a schedule, call step() often enough. Give "
    "rocprof a trace option, such as --hip-trace.",
    symptom=Symptom("missing", "records no work", "record no work"),
)
MISSING_KERNELS = Rule(
    name="missing-kernels",
    severity=Severity.WARNING,
    summary="A trace has kernel launches whose kernels are not in it",
    explanation="Each launch and its kernel share a correlation number. Kernels go missing where CUPTI fails, its "
    "buffers fill up, or their times fall outside the recorded window. Launches during graph capture run no kernel, "
    "and the counter mode records none, so neither is reported. A trace with no GPU event at all looks the same "
    "whether they were lost or never asked for. It is reported if it has launches, or if other ranks have GPU events.",
    effect="The GPU looks idle where it worked, and kernel totals are too low.",
    remedy="Ask for ProfilerActivity.CUDA, look for CUPTI's messages in the job's log, and profile fewer steps.",
    symptom=Symptom("gpu", "lacks kernels", "lack kernels"),
)
EVENTS_DROPPED = Rule(
    name="events-dropped",
    severity=Severity.WARNING,
    summary="The profiler reached a limit, and dropped events from the trace",
    explanation="JAX and TensorFlow keep a million events in the JSON file. PyTorch stops recording the GPU when its "
    "buffers are full, and some versions say so in the trace.",
    effect="The timeline ends early or has gaps, and totals are too low.",
    remedy="Profile fewer steps.",
    symptom=Symptom("gpu", "lacks events", "lack events"),
)
UNFINISHED_SLICES = Rule(
    name="unfinished-slices",
    severity=Severity.WARNING,
    summary="Slices of a trace have only a beginning or only an end",
    explanation="TAU and Horovod may leave their array of events open, so only this shows that the writer stopped "
    "early. In a trace that its writer closed, it is a note: the recording began or ended while these slices ran.",
    effect="Viewers drop these slices, or stretch them to the end. profrepair leaves them out of its totals.",
    remedy="Check that the job ended well.",
    symptom=Symptom("cut", "may be cut short", "may be cut short"),
)
STALE_RANK = Rule(
    name="stale-rank",
    severity=Severity.ERROR,
    summary="A rank's trace is left from an earlier run",
    explanation="A run writes over the traces of the ranks that it profiles, and leaves the others. A trace is stale "
    "if it is named like those of the latest run, has a rank that they lack, and ended before they began: by over 10 "
    "minutes, by over 60 s if its rank is higher than all of theirs, or by any time if it has another world size. It "
    "is left out of the loaded profile, and the repair moves it to `.profrepair/set-aside/`. A wrong clock could "
    "explain any other gap of over 60 s, so that is a warning, and the trace stays in the run.",
    effect="HolisticTraceAnalysis and TensorBoard blend the two runs and give no warning.",
    remedy="Give each run a folder of its own.",
    fixes=(Safety.UNSAFE,),
    symptom=Symptom("mixed", "is from an earlier run", "are from an earlier run"),
)
SEVERAL_WINDOWS = Rule(
    name="several-windows",
    severity=Severity.NOTE,
    summary="A folder holds the traces of the same ranks from several windows or runs",
    explanation="A profiler's schedule writes a trace for each window. Each window is checked as a run of its own. "
    "The folder's name stands for the latest, and an earlier one goes by the name of its first file.",
    effect="HolisticTraceAnalysis keeps one file for each rank, which may be of any window.",
    remedy="To see an earlier window, put its files into a folder of their own.",
    breaks=(Viewer.HTA,),
)
CROSSING_SLICES = Rule(
    name="crossing-slices",
    severity=Severity.NOTE,
    summary="Slices on one track overlap, and neither holds the other",
    explanation="Healthy traces have them: a dependent launch starts a kernel before the last one ends, and "
    "annotations need not nest. With `--for perfetto`, the repair moves each such slice and its arrows to a spare "
    "track beside its own. It does the same for `B` and `E` events of one time that stand in the wrong order. "
    "No time changes, and profrepair still counts the slice on its own track.",
    effect="Perfetto 51 to 56 drops these slices, so its totals are too low.",
    remedy="For Perfetto, repair a copy with --for perfetto.",
    fixes=(Safety.SAFE,),
    breaks=(Viewer.PERFETTO,),
)
VIEWER_LIMIT = Rule(
    name="viewer-limit",
    severity=Severity.NOTE,
    summary="A valid trace is too large for a viewer, or has times that it drops",
    explanation="TensorBoard's trace viewer goes blank near 500 MB of JSON, and Perfetto in a browser runs out of "
    "memory at about 2 GB. Perfetto also drops events whose time is negative.",
    effect="The viewer shows nothing, or only a part.",
    remedy="Open the smaller copy that `profrepair convert --to perfetto` writes.",
    breaks=(Viewer.PERFETTO,),
)
NOT_FOR_HTA = Rule(
    name="not-for-hta",
    severity=Severity.NOTE,
    summary="HolisticTraceAnalysis cannot find a trace's rank, or its end",
    explanation='It looks for the text `"rank": N`, with the blank, and needs a JSON object. With `--for hta`, the '
    "repair adds the blank, or a rank: the one in the file's name, or else 0. It also closes an open array and puts "
    "it into an object. A trace that states no rank is reported only with `--for hta`.",
    effect="HolisticTraceAnalysis takes each such file for rank 0 and keeps only one of them, or fails.",
    remedy="For HolisticTraceAnalysis, repair a copy with --for hta.",
    fixes=(Safety.SAFE,),
    breaks=(Viewer.HTA,),
)
