"""What TAU's tags and arrows say about a timer, as data for the model."""

import re

from profrepair.core.meaning import Category, Kind, Meaning, MetricRole, Role
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.tau import names
from profrepair.formats.tau.names import Name
from profrepair.names.libraries import only_waits

_SAMPLE, _CONTEXT = "[SAMPLE]", "[CONTEXT]"
_DEPTH_SETTING = "TAU_CALLPATH_DEPTH"
_LOCATION = re.compile(r"\[\{([^{}]+)\} \{(\d{1,9})(?:,\d+)?\}(?:-\{(\d{1,9})(?:,\d+)?\})?\]")
_WAITS = (
    # OMPT, in TauOMPT.cpp. A reduction is a sync region too, but it computes.
    r"OpenMP_(?:Sync_Region_(?:Barrier|Task(?:wait|group))|Mutex_Waiting_)",
    # The collector API, which the GOMP wrapper feeds, and drafts of OMPT, in TauOpenMPCollectorAPI.cpp.
    r"OpenMP_(?:(?:IMPLICIT_|EXPLICIT_|WAIT_)?BARRIER|(?:WAIT_)?TASKWAIT|WAIT_TASKGROUP|[A-Z_]+_WAIT)\b",
    # Opari, in pomp2_lib.cpp. The body of a critical or ordered section has a timer of its own, "begin/end".
    r"(?:\w+ \()?(?:(?:barrier|critical|ordered) enter/exit|taskwait begin/end)\)? +\[OpenMP",
    r"(?:barrier|taskwait) +\[OpenMP location",
    # The barrier that TAU puts before a collective call, to measure the wait for the other ranks.
    r"MPI Collective Sync",
)
_WAITING = re.compile("|".join(_WAITS))
_CATEGORY = re.compile(
    r"(?P<UNKNOWN_CODE>\[SAMPLE\] UNRESOLVED (?:UNKNOWN|ADDR))|(?P<UNRESOLVED>\[SAMPLE\] UNRESOLVED)"
    r"|(?P<UNNAMED_THREAD>\[PTHREAD\] .{0,80}(?:UNKNOWN|UNRESOLVED|libcuda))"
    r"|(?P<ENTRY_POINT>\[PTHREAD\]|taupreload_main(?: \[\{|$))|(?P<ROOT>\.TAU application$)"
)


def timer_symbol(builder: ProfileBuilder, name: Name, on_gpu_thread: bool) -> int:
    location = _LOCATION.search(name.text.rpartition(names.PATH_ARROW)[2])
    first = int(location[2]) if location else 0
    last = int(location[3] or 0) if location else 0
    kind = names.kind_of(name, on_gpu_thread)
    return builder.symbol(
        name.text,
        kind,
        group=name.group,
        file=location[1] if location else None,
        line=first or None,
        line_count=last - first + 1 if 0 < first <= last else None,
        meaning=_meaning_of(name, kind, on_gpu_thread),
    )


def metric_index(builder: ProfileBuilder, metric: str) -> int:
    if not names.is_time(metric):
        return builder.metric(metric, MetricRole.BYTES if "bytes" in metric.lower() else MetricRole.COUNT)
    is_cpu_time = re.search("cpu|virtual", metric, re.IGNORECASE)
    return builder.metric(metric, MetricRole.CPU_TIME if is_cpu_time else MetricRole.WALL_TIME)


def note_call_path_limit(builder: ProfileBuilder) -> None:
    places = (builder.metadata, *(thread.metadata for thread in builder.threads.values()))
    depth = next((metadata[_DEPTH_SETTING] for metadata in places if _DEPTH_SETTING in metadata), "")
    if re.fullmatch(r"[0-9]{1,9}", depth):
        builder.call_path_limit = _DEPTH_SETTING, int(depth)


def _meaning_of(name: Name, kind: Kind, on_gpu_thread: bool) -> Meaning:
    # A callpath spells a timer's name with other blanks, and without the tag of a throttled timer.
    path = [" ".join(part.replace("[THROTTLED]", "").split()) for part in name.text.split(names.PATH_ARROW)]
    found = _CATEGORY.match(path[0]) if len(path) == 1 else None
    category = Category[found.lastgroup] if found and found.lastgroup else None
    meaning = Meaning(category=category, routine=None if path[-1] == name.text else path[-1])
    if len(path) == 1 and name.text.startswith(_CONTEXT):
        meaning = meaning._replace(label=name.text.removeprefix(_CONTEXT).strip())
    if names.traits_of(name) & (names.IS_PATH | names.OVERLAPS):
        return _as_repeat(meaning, path)
    if category is Category.ROOT and on_gpu_thread:
        return meaning._replace(role=Role.IDLE)
    if category is None and kind is Kind.ROUTINE and "TAU_GPU" in name.group:
        meaning = meaning._replace(category=Category.GPU_CALL)
    waits = kind is Kind.ROUTINE and (_WAITING.match(path[0]) or only_waits(path[0]))
    return meaning._replace(role=Role.WAITING) if waits else meaning


def _as_repeat(meaning: Meaning, path: list[str]) -> Meaning:
    *callers, own = path
    contexts = [part.removeprefix(_CONTEXT).strip() for part in path if part.startswith(_CONTEXT)]
    meaning = meaning._replace(role=Role.REPEAT, sampled_in=contexts[-1] if contexts else None)
    if own.startswith(_SAMPLE):
        # A context only repeats the name of the timer before it.
        callers = [part for depth, part in enumerate(callers) if not depth or not part.startswith(_CONTEXT)]
        return meaning._replace(role=Role.SAMPLE, label=own.removeprefix(_SAMPLE).strip(), callers=tuple(callers))
    # The sampler's other rows are sums of its samples, and no calls.
    is_timed = not any(part.startswith(names.SAMPLING_TAGS) for part in path)
    return meaning._replace(callers=tuple(callers)) if is_timed else meaning
