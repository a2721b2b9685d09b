"""The migration of model JSON from version 1, which kept the meaning of a row in its name.

This is how profrepair 1.0.0 read those names. It stays as it is when the readers learn more.
"""

import re
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from profrepair.core.findings import Finding
from profrepair.core.meaning import Category, Kind, MetricRole, Role
from profrepair.model.parts import CallPathLimit, Measurements, Metric, State, Symbol, Thread
from profrepair.names.libraries import library_call

_ROOT, _SAMPLE, _CONTEXT, _DEPTH = ".TAU application", "[SAMPLE]", "[CONTEXT]", "TAU_CALLPATH_DEPTH"
_SAMPLING = (_SAMPLE, _CONTEXT, "[UNWIND]", "[SUMMARY]")
_TIMES = {"gputime": MetricRole.DEVICE_TIME, "device_time": MetricRole.DEVICE_TIME, "cputime": MetricRole.LAUNCH_TIME}
_CATEGORIES = {
    r"\[SAMPLE\] UNRESOLVED (UNKNOWN|ADDR)": Category.UNKNOWN_CODE,
    r"\[SAMPLE\] UNRESOLVED": Category.UNRESOLVED,
    r"\[PTHREAD\] .{0,80}(UNKNOWN|UNRESOLVED|libcuda)": Category.UNNAMED_THREAD,
    r"\[PTHREAD\]|taupreload_main( \[\{|$)": Category.ENTRY_POINT,
    r"\.TAU application$": Category.ROOT,
}
_LOSSES = {"data-lost", "cut-short", "nul-bytes", "unreadable-row", "fused-rows", "lost-lines"}

_Holder = TypeVar("_Holder", Thread, State)


def upgraded_fields(profile: Measurements, metadata: dict[str, str], findings: Sequence[Finding]) -> dict[str, Any]:
    """The fields of a `Profile` that differ in version 2."""
    symbols = [symbol.model_copy(update=_meaning(symbol)) for symbol in profile.symbols]
    damaged = {finding.path for finding in findings if finding.rule in _LOSSES and finding.severity == "error"}
    places = {found[1] if (found := re.search(r"\.(-?\d+\.\d+\.\d+)$", path)) else None for path in damaged}
    # The root timer of a GPU's thread becomes a symbol of its own, since it is idle time.
    on_device = np.arange(len(symbols), dtype=np.int32)
    for index, symbol in enumerate(list(symbols) if any(each.device is not None for each in profile.threads) else ()):
        if symbol.category is Category.ROOT and not symbol.repeats:
            on_device[index] = len(symbols)
            symbols.append(symbol.model_copy(update={"role": Role.IDLE}))
    threads = [_upgraded_thread(thread, on_device, places) for thread in profile.threads]
    depth = next((each[_DEPTH] for each in (metadata, *(each.metadata for each in threads)) if _DEPTH in each), "")
    return {
        "schema_version": 2,
        "metrics": [metric.model_copy(update={"role": _role_of(metric)}) for metric in profile.metrics],
        "symbols": symbols,
        "threads": threads,
        "call_path_limit": CallPathLimit(depth=int(depth), setting=_DEPTH) if re.fullmatch(r"\d{1,9}", depth) else None,
    }


def _role_of(metric: Metric) -> MetricRole:
    if metric.unit != "us":
        return MetricRole.BYTES if "bytes" in metric.name.lower() else MetricRole.COUNT
    is_cpu_time = re.search("cpu|virtual", metric.name, re.IGNORECASE)
    return _TIMES.get(metric.name, MetricRole.CPU_TIME if is_cpu_time else MetricRole.WALL_TIME)


def _meaning(symbol: Symbol) -> dict[str, Any]:
    names = symbol.name.split("=>") if symbol.kind is Kind.CALLPATH else [symbol.name]
    *callers, own = path = [" ".join(name.replace("[THROTTLED]", "").split()) for name in names]
    fields: dict[str, Any] = {"routine": None if own == symbol.name else own}
    if symbol.kind is Kind.EVENT:
        return {}
    if not callers:
        fields["category"] = next((found for form, found in _CATEGORIES.items() if re.match(form, own)), None)
    if not symbol.repeats:
        call = Category.GPU_CALL if "TAU_GPU" in symbol.group else library_call(symbol.name)
        fields["category"] = fields.get("category") or (call if symbol.kind is Kind.ROUTINE else None)
        return fields | {"role": Role.WAITING if re.match(r"pthread_join( \[\{|$)", symbol.name) else Role.WORK}
    if contexts := [name.removeprefix(_CONTEXT).strip() for name in path if name.startswith(_CONTEXT)]:
        fields["sampled_in"] = contexts[-1]
        fields["label"] = None if callers else symbol.name.removeprefix(_CONTEXT).strip()
    if own.startswith(_SAMPLE):
        callers = [name for depth, name in enumerate(callers) if not depth or not name.startswith(_CONTEXT)]
        fields |= {"role": Role.SAMPLE, "label": own.removeprefix(_SAMPLE).strip()}
    elif any(name.startswith(_SAMPLING) for name in path):
        callers = []
    return fields | {"callers": tuple(callers)}


def _upgraded_thread(thread: Thread, on_device: Any, damaged_places: set[str | None]) -> Thread:
    def renumbered(holder: _Holder) -> _Holder:
        timers = holder.timers.model_copy(update={"symbol": on_device[holder.timers.symbol]})
        return holder.model_copy(update={"timers": timers})

    if thread.device is not None:
        thread = renumbered(thread).model_copy(update={"states": list(map(renumbered, thread.states))})
    if launches := thread.launches:
        stream = next((name for name in launches.columns if name.lower() in ("streamid", "stream")), None)
        thread = thread.model_copy(update={"launches": launches.model_copy(update={"stream_column": stream})})
    is_damaged = not damaged_places.isdisjoint([None, f"{thread.node}.{thread.context}.{thread.thread}"])
    return thread.model_copy(update={"lost_rows": is_damaged})
