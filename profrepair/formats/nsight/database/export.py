"""The tables of an export of Nsight Systems. Times are in nanoseconds, and every name is an id in `StringIds`."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PureWindowsPath

from profrepair.core.meaning import Kind
from profrepair.formats.nsight import calls
from profrepair.formats.nsight.database.activities import Activity, device_columns, has_rows
from profrepair.formats.nsight.database.connection import Database, Strings
from profrepair.formats.nsight.database.schema import Diagnostics, Schema

_CUPTI = "CUPTI_ACTIVITY_KIND_"
_KERNELS, _CALLS, _RANGES = f"{_CUPTI}KERNEL", f"{_CUPTI}RUNTIME", "NVTX_EVENTS"
# A global id holds a thread in its low 24 bits, a process in the next 24, and the machine above them.
_ID_BITS, _ID_MASK = 24, 0xFFFFFF
_PROCESS, _THREAD = f"globalTid >> {_ID_BITS}", f"globalTid & {_ID_MASK}"
_BACKTRACE_CLASS = 67
"""Such a row repeats a call that has a row of its own."""
_RANGE_TYPES, _DOMAIN_TYPE = "(59, 60, 70, 71)", 75
_COPY_KINDS = (
    *("Unknown", "Host-to-Device", "Device-to-Host", "Host-to-Array", "Array-to-Host", "Array-to-Array"),
    *("Array-to-Device", "Device-to-Array", "Device-to-Device", "Host-to-Host", "Peer-to-Peer"),
    *("Unified Host-to-Device", "Unified Device-to-Host", "Unified Device-to-Device"),
)


def schema_of(database: Database) -> Schema:
    strings = Strings(database, "StringIds", "id")
    about = dict(
        database.select("META_DATA_EXPORT", "name", "value") or database.select("EXPORT_META_DATA", "name", "value")
    )
    event_types = _capture_settings(database, "CAPTURE_EVENT_TYPE")
    selection = None
    has_chosen_tables = bool(about.get("EXPORT_PARAM_TABLES_TO_EXPORT")) or not (
        about or _describes_its_machine(database)
    )
    if about.get("EXPORT_PARAM_TIMES_TO_EXPORT"):
        selection = "only a time window was exported"
    elif has_chosen_tables:
        selection = None if database.has(_KERNELS) else "only some tables were exported"
    versions = {"nsys version": "EXPORT_PRODUCT_VERSION", "export schema": "EXPORT_SCHEMA_VERSION"}
    return Schema(
        activities=[*_device_activities(database, strings), *_host_activities(database, strings)],
        device_name=_device_names(database),
        pid_of=lambda process: process & _ID_MASK if process > 0 else None,
        programs={
            # Its folder would give away the values of HOME and PWD.
            process >> _ID_BITS: PureWindowsPath(name).name
            for process, name in database.select("PROCESSES", "globalPid", "name")
            if isinstance(process, int) and isinstance(name, str)
        },
        metadata={name: str(about[key]) for name, key in versions.items() if key in about},
        session=next(iter(_capture_settings(database, "PROFILING_SESSION_UUID")), None),
        diagnostics=_diagnostics(database),
        selection=selection,
        traces_cuda=not event_types or "Cuda" in event_types,
        stopped_early=database.has("ANALYSIS_DETAILS") and not about and _describes_its_machine(database),
        lacks_names=not database.has("StringIds") and _describes_its_machine(database),
        may_omit_names=has_chosen_tables,
    )


def _describes_its_machine(database: Database) -> bool:
    """nsys writes these tables first, so only an export of chosen tables lacks both."""
    return "TARGET_INFO_SYSTEM_ENV" in database.tables or "ProcessStreams" in database.tables


def _capture_settings(database: Database, name: str) -> list[str]:
    """By name, because the same table holds the environment."""
    if not database.has("META_DATA_CAPTURE", "name", "value"):
        return []
    return list(map(str, database.column("SELECT value FROM META_DATA_CAPTURE WHERE name = ? AND value <> ''", name)))


def _device_activities(database: Database, strings: Strings) -> Iterator[Activity]:
    # The clock starts with the session, so zero is a time, but not one at which the GPU can work before any call.
    first_call = database.value(f"SELECT start FROM {_CALLS} LIMIT 1") if database.has(_CALLS, "start") else None
    kernel_name = next(
        (name for name in ("demangledName", "shortName") if name in database.columns(_KERNELS)), "demangledName"
    )
    tables: list[tuple[str, Kind, list[str], Callable[..., str]]] = [
        (_KERNELS, Kind.KERNEL, [kernel_name], partial(strings.name, noun="kernel")),
        (f"{_CUPTI}MEMCPY", Kind.COPY, ["copyKind"], _copy_name),
        (f"{_CUPTI}MEMSET", Kind.COPY, [], lambda: "[CUDA memset]"),
        (f"{_CUPTI}GRAPH_TRACE", Kind.REGION, ["graphId"], "[CUDA graph {}]".format),
    ]
    for table, kind, name_parts, name in tables:
        if has_rows(database, table, "start", "end", *name_parts):
            present = database.columns(table)
            yield Activity(
                table=table,
                kind=kind,
                group=calls.GPU,
                process=f"globalPid >> {_ID_BITS}" if "globalPid" in present else "0",
                place="deviceId" if "deviceId" in present else "0",
                name_parts=name_parts,
                name=name,
                correlation="correlationId" if kind is Kind.KERNEL and "correlationId" in present else "0",
                columns=device_columns(database, table),
                zero_is_no_time=isinstance(first_call, int) and first_call > 0,
            )


def _copy_name(kind: int) -> str:
    return f"[CUDA memcpy {_COPY_KINDS[kind if 0 <= kind < len(_COPY_KINDS) else 0]}]"


def _host_activities(database: Database, strings: Strings) -> Iterator[Activity]:
    on_host = partial(Activity, process=_PROCESS, place=_THREAD)
    if has_rows(database, _CALLS, "start", "end", "globalTid", "nameId"):
        yield on_host(
            table=_CALLS,
            kind=Kind.ROUTINE,
            group=calls.API,
            name_parts=["nameId"],
            name=lambda index: calls.plain_name(strings.name(index, "call")),
            where=f"eventClass IS NOT {_BACKTRACE_CLASS}" if "eventClass" in database.columns(_CALLS) else "1",
        )
    if has_rows(database, _RANGES, "start", "end", "globalTid", "eventType", "text"):
        yield _ranges(database, strings)

    def construct_name(name: int, file: int, line: int) -> str:
        return strings.name(name, "construct") + (f"@{path}:{line}" if (path := strings.get(file)) else "")

    for table in (f"{_CUPTI}OPENACC_{part}" for part in ("DATA", "LAUNCH", "OTHER")):
        parts = ["nameId", "srcFile", "lineNo"]
        if has_rows(database, table, "start", "end", "globalTid", *parts):
            yield on_host(table=table, kind=Kind.REGION, group=calls.OPENACC, name_parts=parts, name=construct_name)


def _ranges(database: Database, strings: Strings) -> Activity:
    """A range has its name in its own row, or in `StringIds`. One that never ended lasts to the last NVTX event."""
    present = database.columns(_RANGES)
    text_id, domain_id = (name if name in present else "NULL" for name in ("textId", "domainId"))
    numbers: dict[str, int] = {}
    texts: list[str] = []

    def number_of(text: bytes | None) -> int:
        name = (text or b"").decode("utf-8", "backslashreplace")
        if numbers.setdefault(name, len(texts)) == len(texts):
            texts.append(name)
        return numbers[name]

    database.connection.create_function("number_of", 1, number_of, deterministic=True)
    created = f"SELECT {_PROCESS}, {domain_id}, {text_id}, text FROM {_RANGES} WHERE eventType = {_DOMAIN_TYPE}"
    domains = {(process, domain): strings.get(index) or text for process, domain, index, text in database.rows(created)}

    def name(process: int, domain: int, index: int, number: int) -> str:
        prefix = f"{domains[process, domain]}:" if domains.get((process, domain)) else ""
        return prefix + (strings.get(index) or texts[number] or f"unnamed range {max(index, 0)}")

    last = database.value(f"SELECT max(ifnull(max(start | 0), 0), ifnull(max(end | 0), 0)) FROM {_RANGES}")
    return Activity(
        table=_RANGES,
        kind=Kind.REGION,
        group=calls.NVTX,
        process=_PROCESS,
        place=_THREAD,
        name_parts=[_PROCESS, domain_id, text_id, "number_of(CAST(text AS BLOB))"],
        name=name,
        end=f"ifnull(end, {last:d})",
        where=f"eventType IN {_RANGE_TYPES}",
    )


def _device_names(database: Database) -> Callable[[int, int], str | None]:
    """A process numbers only the devices that it can see."""
    names = dict(database.select("TARGET_INFO_GPU", "id", "name"))
    in_process = {
        (pid, number): gpu for pid, number, gpu in database.select("TARGET_INFO_CUDA_DEVICE", "pid", "cudaId", "gpuId")
    }
    on_machine = dict(database.select("TARGET_INFO_GPU", "cuDevice", "id"))

    def name(process: int, number: int) -> str | None:
        found = names.get(in_process.get((process & _ID_MASK, number), on_machine.get(number, number)))
        return found.strip() if isinstance(found, str) else None

    return name


def _diagnostics(database: Database) -> Diagnostics:
    found = Diagnostics()
    for process, text in database.select("DIAGNOSTIC_EVENT", "globalPid", "text"):
        if not isinstance(text, str):
            continue
        if match := re.match(r"Number of incomplete CUPTI events dropped:\s*(\d{1,18})", text):
            found.dropped_events += int(match[1])
        elif match := re.match(r"Some events \(\s*(\d{1,18})\) were lost", text):
            found.lost_cpu_events += int(match[1])
        elif match := re.match(r"Installed CUDA driver version \(([\d.]{1,10})\) is not supported", text):
            found.unsupported_driver = match[1]
        elif text.startswith("Not all CUDA events might have been collected") and isinstance(process, int):
            found.unflushed_processes.add(process >> _ID_BITS)
        found.failed_to_process |= text.startswith("Error when processing events")
        found.saw_no_cuda |= text.startswith(("No CUDA events collected", "Zero CUDA events were collected"))
    return found
