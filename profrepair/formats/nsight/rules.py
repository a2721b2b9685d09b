"""Rules about the files of Nsight Systems, and about nvprof's databases."""

from profrepair.core.findings import Rule, Safety, Severity, Symptom

KERNELS_DROPPED = Rule(
    name="kernels-dropped",
    severity=Severity.ERROR,
    summary="Kernels were launched, and are not in the profile",
    explanation="Collection stopped before the GPU had finished, mostly because the program exited without waiting "
    "for it. In a database, each successful launch is matched to a kernel of the same process and correlation id. "
    "Failed launches, launches that were captured into a graph, and exports of a time window are left out. The "
    "tables of `nsys stats` give only counts and cannot show that a launch failed, so there this is a warning or a "
    "note. It is also a warning where nsys dropped GPU events, yet every launch has its kernel.",
    effect="nsys stats and the timeline show the remaining kernels as if they were the whole run.",
    remedy="Call cudaDeviceSynchronize() before the program exits or stops the profiler, and profile again.",
    symptom=Symptom("gpu", "lacks kernels", "lack kernels"),
    means_lost_data=True,
)
NO_KERNELS_RECORDED = Rule(
    name="no-kernels-recorded",
    severity=Severity.WARNING,
    summary="An Nsight Systems or nvprof profile has no GPU activity",
    explanation="It has no kernel, copy or graph. The finding gives the cause where the file shows one: a driver "
    "that is newer than nsys, a program that was killed before its events were saved, or a program that made no "
    "CUDA call. This is a note where CUDA tracing was off, or where only some tables or times were exported.",
    effect="nsys stats skips its CUDA tables and exits 0, and nvprof says that no kernels were profiled.",
    remedy="If the program uses the GPU, check that the process which does so is traced, and that it ends normally.",
    symptom=Symptom("gpu", "has no kernels", "have no kernels", quotes_the_cause=True),
)
EVENTS_NOT_FLUSHED = Rule(
    name="events-not-flushed",
    severity=Severity.NOTE,
    summary="nsys cannot tell whether it got the last CUDA events of a process",
    explanation="The process did not hand over its last buffer of events, as happens when it is killed, calls "
    "`_exit` or outlives the collection. Launches and kernels are then lost together, so no count shows the loss. "
    "It is said only of a process that has GPU activity.",
    effect="",
    remedy="If the end of the run is missing, let the program exit normally, or call cudaProfilerStop() first.",
)
KERNELS_IN_GRAPHS = Rule(
    name="kernels-in-graphs",
    severity=Severity.NOTE,
    summary="Kernels ran inside CUDA graphs, and are not in the kernel total",
    explanation="By default nsys records a graph's launch as one event, and not the kernels in it. The model holds "
    "each graph's time as a region.",
    effect="The kernel summary leaves out the work of the graphs.",
    remedy="To record each kernel, profile with --cuda-graph-trace=node.",
)
CPU_SAMPLES_LOST = Rule(
    name="cpu-samples-lost",
    severity=Severity.WARNING,
    summary="nsys lost events of its CPU sampling",
    explanation="The operating system produced samples faster than nsys took them. Kernels, copies and API calls "
    "are collected in another way, and are not affected.",
    effect="CPU utilization and the sampled call stacks may be wrong. The GPU data is not affected.",
    remedy="Lower the sampling rate, or profile with --sample=none.",
)
EXPORT_STOPPED_EARLY = Rule(
    name="export-stopped-early",
    severity=Severity.WARNING,
    summary="An export of Nsight Systems lacks the tables that nsys writes last",
    explanation="An export that fails leaves a valid database with the events up to the failure. It has the table "
    "ANALYSIS_DETAILS and those of the machine, and no metadata of the export. This is an error where the table "
    "of names is missing too.",
    effect="nsys stats uses this database again, and shows a part of the run as the whole, or nothing.",
    remedy="Run `nsys export --type sqlite --force-overwrite true` on the report, and look at its exit status. "
    "If the report was cut short, no export of it can be whole.",
    symptom=Symptom("cut", "is a partial export", "are partial exports"),
    means_lost_data=True,
)
DAMAGED_DATABASE = Rule(
    name="damaged-database",
    severity=Severity.ERROR,
    summary="Pages of an SQLite database are corrupt, or its names are gone",
    explanation="SQLite's own check fails, or the first page is still empty because the export was killed. The "
    "repair copies the rows of all sound pages into a new database, and leaves the mark that `data-lost` reports. "
    "It is safe where the bad pages hold only zeros. It is unsafe where they hold other bytes, because rows that "
    "may be whole go with them, and pages may have moved. A sound database whose kernels or calls are not in its "
    "table of names has no repair.",
    effect="nsys and nvprof refuse the file, or show only some of its rows.",
    remedy="Export the report again if you have it, or copy the file again from where it was written.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
    symptom=Symptom("cut", "is corrupt", "are corrupt"),
    means_lost_data=True,
)
EXPORT_AGAIN = Rule(
    name="export-again",
    severity=Severity.NOTE,
    summary="A damaged export has its report beside it",
    explanation="The report holds every event that the export had. A new export is better than any repair.",
    effect="",
    remedy="Export the report again.",
)
STALE_EXPORT = Rule(
    name="stale-export",
    severity=Severity.WARNING,
    summary="The export beside a report comes from another run",
    explanation="The two files have the same name and different session ids. nsys stats uses any newer `.sqlite` "
    "of the report's name without looking at its origin. The export is not loaded in place of the report.",
    effect="nsys stats may print the other run's tables.",
    remedy="Give nsys stats the option --force-export=true, or delete the export.",
)
EVENTS_NOT_CHECKED = Rule(
    name="events-not-checked",
    severity=Severity.NOTE,
    summary="Only the container of an Nsight Systems report was checked",
    explanation="Only nsys can decode the events of a report. They are checked where the report's export lies "
    "beside it under the same name, or where `--nsys PROGRAM` allows a temporary export. Without them, dropped "
    "kernels and a hole among the events cannot be seen.",
    effect="",
    remedy="Check with `--nsys nsys`, or put the report's export beside it.",
)
UNREADABLE_EVENTS = Rule(
    name="unreadable-events",
    severity=Severity.ERROR,
    summary="nsys stopped in the middle of a report's events",
    explanation="The container is sound, but the export that `--nsys` started has failed part of the way, as it "
    "does at a hole. The events before that place are checked and loaded.",
    effect="nsys export fails, and nsys stats shows the earlier events as the whole run.",
    remedy="Copy the report again from where it was written. Also check that the temporary folder is not full.",
    symptom=Symptom("cut", "has unreadable events", "have unreadable events"),
    means_lost_data=True,
)
BYTES_AROUND_REPORT = Rule(
    name="bytes-around-report",
    severity=Severity.ERROR,
    summary="Other bytes stand before or after a whole Nsight Systems report",
    explanation="A download added headers or padding, or output was appended to the file. The repair removes them "
    "where the report's section table accounts for every byte that remains. Remains of another report leave the "
    "mark that `data-lost` reports, and to remove a second report is unsafe.",
    effect="nsys refuses the report, often with `Section Table Reference magic number mismatch`.",
    remedy="Download the file as binary data, and keep other output out of it.",
    fixes=(Safety.SAFE, Safety.UNSAFE),
)
WRONG_SECTION_TABLE = Rule(
    name="wrong-section-table",
    severity=Severity.ERROR,
    summary="The section table of a report or a stream does not fit its bytes",
    explanation="The file has a trailer, but bytes were lost, added or changed before it, as in a transfer in text "
    "mode or by two writers. Where that happened cannot be told, so nothing is repaired.",
    effect="nsys refuses the file.",
    remedy="Copy the file again from where it was written, as binary data.",
    means_lost_data=True,
)
STREAM_UNFINISHED = Rule(
    name="stream-unfinished",
    severity=Severity.ERROR,
    summary="nsys was stopped while it collected into a .qdstrm",
    explanation="The stream still has the marker of a running collection. The job hit its time limit, or nsys was "
    "killed with the program. The importer refuses such a stream even with a new section table, so there is no repair.",
    effect="The stream cannot be imported, so there is no report.",
    remedy="Profile again, and let nsys end before the job does: use --duration, or signal the program and not nsys.",
    symptom=Symptom("cut", "was never finished", "were never finished"),
    means_lost_data=True,
)
STREAM_NOT_IMPORTED = Rule(
    name="stream-not-imported",
    severity=Severity.NOTE,
    summary="A whole .qdstrm has no report beside it",
    explanation="nsys collects into a stream, and then imports it into a report. The stream is left where the node "
    "has no importer, or where the import fails. Only the importer of the same release is sure to read it.",
    effect="",
    remedy="Import it with the QdstrmImporter of the same release.",
    symptom=Symptom("missing", "was never imported", "were never imported"),
)
STATS_TABLE_NOT_READ = Rule(
    name="stats-table-not-read",
    severity=Severity.WARNING,
    summary="A table of kernels, copies, calls or ranges that nsys stats printed cannot be read",
    explanation="Its title is known, but its headings were changed or are those of an unknown release, or none of its "
    "rows fits them. Tables of other subjects, such as graphics or the sizes of copies, are passed over in silence.",
    effect="Its rows are missing from what profrepair shows and converts.",
    remedy="Use the export itself, or print the table again with `nsys stats --format csv`.",
)
