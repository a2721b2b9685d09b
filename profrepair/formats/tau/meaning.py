"""What TAU's tags and arrows say about a timer, as data for the model."""

import re
from itertools import dropwhile

from profrepair.core.meaning import Category, Kind, Meaning, Role
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.tau import gpu, metrics, names
from profrepair.formats.tau.facts import ThreadSort
from profrepair.formats.tau.names import Name
from profrepair.names.libraries import only_waits

_SAMPLE, _CONTEXT = "[SAMPLE]", "[CONTEXT]"
_NO_CALLS = (*names.SAMPLING_TAGS, names.OLD_CONTEXT_TAG, names.GPU_SAMPLE_TAG, names.CALL_SITE_TAG)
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
    r"OpenACC wait\b",
)
_WAITING = re.compile("|".join(_WAITS))
_CATEGORY = re.compile(
    r"(?P<UNKNOWN_CODE>\[SAMPLE\] UNRESOLVED (?:UNKNOWN|ADDR))|(?P<UNRESOLVED>\[SAMPLE\] UNRESOLVED)"
    r"|(?P<UNNAMED_THREAD>\[PTHREAD\] .{0,80}(?:UNKNOWN|UNRESOLVED|libcuda))"
    r"|(?P<ENTRY_POINT>\[PTHREAD\]|taupreload_main(?: \[\{|$))|(?P<ROOT>\.TAU application$)"
)


def timer_symbol(builder: ProfileBuilder, name: Name, sort: ThreadSort | None = None) -> int:
    """Without `sort`, the timer is on an ordinary host thread."""
    sort = sort or ThreadSort()
    location = _LOCATION.search(name.text.rpartition(names.PATH_ARROW)[2])
    first = int(location[2]) if location else 0
    last = int(location[3] or 0) if location else 0
    kind = _kind_of(name, sort)
    return builder.symbol(
        name.text,
        kind,
        group=name.group,
        file=location[1] if location else None,
        line=first or None,
        line_count=last - first + 1 if 0 < first <= last else None,
        meaning=_meaning_of(name, kind, sort),
    )


def metric_index(builder: ProfileBuilder, metric: str) -> int:
    return builder.metric(metric, metrics.role_of(metric))


def note_call_path_limit(builder: ProfileBuilder) -> None:
    places = (builder.metadata, *(thread.metadata for thread in builder.threads.values()))
    depth = next((metadata[_DEPTH_SETTING] for metadata in places if _DEPTH_SETTING in metadata), "")
    if re.fullmatch(r"[0-9]{1,9}", depth):
        builder.call_path_limit = _DEPTH_SETTING, int(depth)


def _kind_of(name: Name, sort: ThreadSort) -> Kind:
    text = name.text
    if names.PATH_ARROW in text or names.CALL_SITE_TAG in text:
        return Kind.CALLPATH
    if any(tag in text for tag in (*names.SAMPLING_TAGS, names.GPU_SAMPLE_TAG)):
        return Kind.SAMPLE
    return gpu.kind_of(name, sort.is_gpu)


def _meaning_of(name: Name, kind: Kind, sort: ThreadSort) -> Meaning:
    # A callpath spells a timer's name with other blanks, and without the tag of a throttled timer.
    path = [" ".join(part.replace(names.THROTTLED_TAG, "").split()) for part in name.text.split(names.PATH_ARROW)]
    found = _CATEGORY.match(path[0]) if len(path) == 1 else None
    category = Category[found.lastgroup] if found and found.lastgroup else None
    meaning = Meaning(category=category, routine=None if path[-1] == name.text else path[-1])
    if len(path) == 1 and name.text.startswith(_CONTEXT):
        meaning = meaning._replace(label=name.text.removeprefix(_CONTEXT).strip())
    if names.traits_of(name) & (names.IS_PATH | names.OVERLAPS):
        return _as_repeat(meaning, path, sort.has_phases)
    if kind is not Kind.ROUTINE:
        label = gpu.kernel_name(name.text)
        return meaning if label == name.text else meaning._replace(label=label)
    is_from_gpu = sort.is_gpu or gpu.is_record(name)
    if sort.repeats_host or (is_from_gpu and gpu.repeats_a_host_call(name)):
        return meaning._replace(role=Role.REPEAT)
    if category is Category.ROOT and sort.is_gpu:
        return meaning._replace(role=Role.IDLE)
    if category is None and gpu.is_runtime_call(name):
        meaning = meaning._replace(category=Category.GPU_CALL)
    waits = _WAITING.match(path[0]) or only_waits(path[0]) or (is_from_gpu and gpu.waits(name))
    return meaning._replace(role=Role.WAITING) if waits else meaning


def _as_repeat(meaning: Meaning, path: list[str], has_phases: bool) -> Meaning:
    *callers, own = path
    contexts = [part.removeprefix(_CONTEXT).strip() for part in path if part.startswith(_CONTEXT)]
    meaning = meaning._replace(role=Role.REPEAT, sampled_in=contexts[-1] if contexts else None)
    if own.startswith(_SAMPLE):
        if has_phases:
            callers = list(dropwhile(lambda part: not part.startswith(_CONTEXT), callers))
        # A context only repeats the name of the timer before it.
        callers = [part for depth, part in enumerate(callers) if not depth or not part.startswith(_CONTEXT)]
        return meaning._replace(role=Role.SAMPLE, label=own.removeprefix(_SAMPLE).strip(), callers=tuple(callers))
    # The sampler's other rows are sums of its samples, and a call site's row is a part of a call path's.
    is_timed = not any(part.startswith(_NO_CALLS) for part in path)
    # A phase may lie any number of calls above the timer.
    return meaning._replace(callers=tuple(callers)) if is_timed and not has_phases else meaning
