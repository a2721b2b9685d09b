"""Rules about the events of a database."""

from profrepair.core.findings import Severity
from profrepair.core.meaning import Kind
from profrepair.core.text import duration, plural
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import IMPOSSIBLE_VALUE, REPEATED_RECORDS
from profrepair.formats.nsight import calls, rules
from profrepair.formats.nsight.database.connection import UNNAMED
from profrepair.formats.nsight.database.contents import Contents


def check_events(contents: Contents, findings: Collector, is_partial: bool) -> bool:
    """Says whether GPU events are missing. What the loss in a file that `is_partial` explains is not reported."""
    schema = contents.schema
    if schema.stopped_early and not is_partial:
        kernels = sum(sums.events for sums in contents.sums if sums.activity.kind is Kind.KERNEL)
        message = f"the export stopped early, after {plural(kernels, 'kernel')}"
        if schema.lacks_names:
            findings.flag(rules.EXPORT_STOPPED_EARLY, f"{message} and before their names", severity=Severity.ERROR)
        else:
            findings.flag(rules.EXPORT_STOPPED_EARLY, message)
    is_partial |= schema.stopped_early
    if not (is_partial or schema.may_omit_names):
        _check_names(contents, findings)
    if contents.repeats:
        message = f"the database holds {plural(contents.repeats, 'GPU event')} a second time"
        remedy = "Export the report again, or copy the file again from where it was written."
        findings.flag(REPEATED_RECORDS, message, effect="Every total counts them twice.", remedy=remedy)
    has_dropped = _check_dropped(contents, findings)
    has_untimed = _check_times(contents, findings)
    if not (contents.gpu_processes or has_dropped or has_untimed or is_partial):
        _explain_no_gpu_data(contents, findings)
    elif not has_dropped and (unflushed := contents.gpu_processes & schema.diagnostics.unflushed_processes):
        message = f"the last CUDA events of {plural(len(unflushed), 'process', 'processes')} may be missing"
        findings.flag(rules.EVENTS_NOT_FLUSHED, message)
    for graphs in (sums for sums in contents.on_device if sums.activity.kind is Kind.REGION and sums.events):
        launches, time = plural(graphs.events, "graph launch", "graph launches"), duration(graphs.nanoseconds / 1000)
        findings.flag(rules.KERNELS_IN_GRAPHS, f"{launches} took {time}, which the kernel total leaves out")
    if lost := schema.diagnostics.lost_cpu_events:
        findings.flag(rules.CPU_SAMPLES_LOST, f"nsys lost {plural(lost, 'event')} of its CPU sampling")
    return is_partial or has_dropped or has_untimed


def _check_names(contents: Contents, findings: Collector) -> None:
    named = (sums for sums in contents.sums if sums.activity.kind is Kind.KERNEL or sums.activity.group == calls.API)
    counts = (sums.by_key[key][0] for sums in named for key, name in sums.names.items() if name.startswith(UNNAMED))
    if count := int(sum(counts)):
        findings.flag(
            rules.DAMAGED_DATABASE,
            f"its table of names lacks those of {plural(count, 'kernel or call', 'kernels and calls')}",
            effect="The profiler's own tables leave these events out, or show them without names.",
            remedy="Export the report again, or copy the file again from where it was written.",
        )


def _check_dropped(contents: Contents, findings: Collector) -> bool:
    (total, missing), dropped = contents.launched, contents.schema.diagnostics.dropped_events
    said = f"nsys dropped {plural(dropped, 'GPU event')} that had not finished when collection stopped"
    if missing:
        message = f"{missing:,} of {plural(total, 'launch', 'launches')} {'has' if missing == 1 else 'have'} no kernel"
        findings.flag(rules.KERNELS_DROPPED, message, details=[said] if dropped else [])
    elif dropped and not contents.schema.selection:
        findings.flag(rules.KERNELS_DROPPED, said, severity=Severity.WARNING)
    return findings.has_flagged(rules.KERNELS_DROPPED)


def _check_times(contents: Contents, findings: Collector) -> bool:
    for sums in (sums for sums in contents.sums if sums.untimed):
        rows = plural(sums.untimed, "row")
        findings.flag(
            IMPOSSIBLE_VALUE,
            f"{sums.activity.table} has {rows} with a time of zero or an end before the start, left out of the sums",
            # A call that never returned has no end.
            severity=None if sums.activity.is_on_device else Severity.NOTE,
            effect="Such a row can stretch the timeline, and makes the totals of nsys and nvprof wrong.",
            remedy="Check that the profiler's buffers are large enough, and that the program waits for the GPU.",
        )
    return any(sums.untimed for sums in contents.on_device)


def _explain_no_gpu_data(contents: Contents, findings: Collector) -> None:
    schema, said = contents.schema, contents.schema.diagnostics
    severity, remedy = None, None
    if schema.selection or not schema.traces_cuda:
        cause, severity, remedy = schema.selection or "CUDA tracing was off", Severity.NOTE, ""
    elif said.unsupported_driver:
        cause = f"the CUDA driver ({said.unsupported_driver}) is newer than this nsys supports"
        remedy = "Profile with an Nsight Systems that is at least as new as the driver."
    elif said.failed_to_process:
        cause, remedy = "nsys failed while it processed the events", "Profile with a later Nsight Systems."
    elif said.unflushed_processes:
        cause = "the program ended without handing over its CUDA events, as when it is killed"
        remedy = "Let the program exit normally, or have it call cudaProfilerStop() before it is killed."
    elif count := sum(sums.events for sums in contents.sums if sums.activity.group == calls.API):
        cause = f"none of its {plural(count, 'CUDA call')} launched a kernel"
    elif said.saw_no_cuda:
        cause = "the traced processes made no CUDA call"
    else:
        cause = "it has no CUDA call, and does not say why"
    message = f"no kernel or copy was recorded: {cause}"
    findings.flag(rules.NO_KERNELS_RECORDED, message, severity=severity, remedy=remedy, effect="" if severity else None)
