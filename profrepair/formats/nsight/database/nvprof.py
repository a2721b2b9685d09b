"""The tables of nvprof's database, which holds one process. Times are nanoseconds since 1970."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import resources

from profrepair.core import paths
from profrepair.core.meaning import Kind
from profrepair.formats.nsight import calls
from profrepair.formats.nsight.database.activities import Activity, device_columns, has_rows
from profrepair.formats.nsight.database.connection import Database, Strings
from profrepair.formats.nsight.database.schema import Schema
from profrepair.names.mangling import demangled

_CUPTI = "CUPTI_ACTIVITY_KIND_"
_COPY_KINDS = ("Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP")
_MIGRATIONS = {1: "HtoD", 2: "DtoH", 8: "DtoD"}
"""The kinds of unified-memory counter that are copies."""
_CONSTRUCTS = (
    *("invalid", "device_init", "device_shutdown", "runtime_shutdown", "enqueue_launch", "enqueue_upload"),
    *("enqueue_download", "wait", "implicit_wait", "compute_construct", "update", "enter_data", "exit_data"),
    *("create", "delete", "alloc", "free"),
)
_RANGE_START, _RANGE_END = 2, 4
_COUNTER_TABLES = ("METRIC", "METRIC_INSTANCE", "EVENT", "EVENT_INSTANCE")


def schema_of(database: Database) -> Schema:
    strings = Strings(database, "StringTable", "_id_")
    devices = {number: strings.get(name) for number, name in database.select(f"{_CUPTI}DEVICE", "id", "name")}
    with_pid = [table for table in (f"{_CUPTI}RUNTIME", f"{_CUPTI}DRIVER") if database.has(table, "processId")]
    pid = database.value(f"SELECT processId | 0 FROM {with_pid[0]} LIMIT 1") if with_pid else None
    counts_events = any(database.has(_CUPTI + name) for name in _COUNTER_TABLES)
    versions = database.select("Version", "version")
    return Schema(
        activities=[*_device_activities(database, strings), *_host_activities(database, strings)],
        device_name=lambda _, number: devices.get(number),
        pid_of=lambda _: pid,
        metadata={"database version": str(versions[0][0])} if versions else {},
        selection="nvprof collected events or metrics" if counts_events else None,
    )


def _device_activities(database: Database, strings: Strings) -> Iterator[Activity]:
    def kernel_name(index: int) -> str:
        return demangled(strings.name(index, "kernel"))

    tables: list[tuple[str, Kind, list[str], Callable[..., str]]] = [
        *((name, Kind.KERNEL, ["name"], kernel_name) for name in ("CONCURRENT_KERNEL", "KERNEL", "CDP_KERNEL")),
        *((name, Kind.COPY, ["copyKind"], _copy_name) for name in ("MEMCPY", "MEMCPY2")),
        ("MEMSET", Kind.COPY, [], lambda: "[CUDA memset]"),
    ]
    on_device = partial(Activity, group=calls.GPU, process="0", zero_is_no_time=True)
    for suffix, kind, name_parts, name in tables:
        if has_rows(database, table := _CUPTI + suffix, "start", "end", "deviceId", "correlationId", *name_parts):
            yield on_device(
                table=table,
                kind=kind,
                place="deviceId",
                name_parts=name_parts,
                name=name,
                correlation="correlationId" if kind is Kind.KERNEL else "0",
                columns=device_columns(database, table),
            )
    if database.has(
        table := f"{_CUPTI}UNIFIED_MEMORY_COUNTER", "start", "end", "counterKind", "srcId", "dstId", "value"
    ):
        yield on_device(
            table=table,
            kind=Kind.COPY,
            place="CASE counterKind WHEN 2 THEN srcId ELSE dstId END",
            name_parts=["counterKind"],
            name=lambda kind: f"[Unified Memory Memcpy {_MIGRATIONS.get(kind)}]",
            where=f"counterKind IN {tuple(_MIGRATIONS)}",
            columns={"bytes": "value"},
        )


def _copy_name(kind: int) -> str:
    return f"[CUDA memcpy {_COPY_KINDS[kind if 0 <= kind < len(_COPY_KINDS) else 0]}]"


def _host_activities(database: Database, strings: Strings) -> Iterator[Activity]:
    # The same thread is signed in one table and unsigned in another.
    thread = "{} & 0xFFFFFFFF".format
    on_host = partial(Activity, process="0")
    for api in ("RUNTIME", "DRIVER"):
        if has_rows(database, table := _CUPTI + api, "start", "end", "threadId", "cbid"):
            name = partial(_call_name, api.lower())
            yield on_host(
                table=table,
                kind=Kind.ROUTINE,
                group=calls.API,
                place=thread("threadId"),
                name_parts=["cbid"],
                name=name,
            )

    def construct_name(kind: int, file: int, line: int) -> str:
        path = strings.get(file) if file else None
        place = f"@{paths.base_name(path)}:{line}" if path else ""
        return f"acc_{_CONSTRUCTS[kind] if 0 <= kind < len(_CONSTRUCTS) else kind}{place}"

    region = partial(on_host, kind=Kind.REGION)
    for table in (f"{_CUPTI}OPENACC_{part}" for part in ("DATA", "LAUNCH", "OTHER")):
        parts = ["eventKind", "srcFile", "lineNo"]
        if database.has(table, "start", "end", "cuThreadId", *parts):
            yield region(
                table=table, group=calls.OPENACC, place=thread("cuThreadId"), name_parts=parts, name=construct_name
            )
    if database.has(table := f"{_CUPTI}MARKER", "flags", "timestamp", "id", "objectId", "name"):
        _pair_markers(database, table)
        name = partial(strings.name, noun="range")
        yield region(table="temp.ranges", group=calls.NVTX, place="thread", name_parts=["name"], name=name)


def _pair_markers(database: Database, table: str) -> None:
    """The start and the end of an NVTX range are two rows with one id. Its owner is a process id and a thread id."""
    database.connection.create_function("thread_of", 1, lambda owner: int.from_bytes((owner or b"")[4:8], "little"))
    starts, ends = (f"CASE WHEN flags & {flag} THEN {{}} END".format for flag in (_RANGE_START, _RANGE_END))
    database.rows(
        f"CREATE TEMP TABLE ranges AS SELECT min({starts('timestamp')}) AS start, max({ends('timestamp')}) AS end, "
        f"max({starts('name')}) AS name, max({starts('thread_of(CAST(objectId AS BLOB))')}) AS thread "
        f"FROM {table} GROUP BY id HAVING start NOT NULL AND end NOT NULL"
    )


def _call_name(api: str, callback: int) -> str:
    names = _call_names(api)
    return names[callback] if 0 < callback < len(names) else f"unknown {api} call {callback}"


@cache
def _call_names(api: str) -> list[str]:
    """nvprof stores only CUPTI's callback id. The file has the name for each id, from 0 on, as CUPTI 12.9 gives it."""
    return resources.files(__package__).joinpath(f"{api}_calls.txt").read_text("ascii").split()
