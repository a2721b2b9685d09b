"""Tells whose database a file is. The first bytes cannot, because SQLite puts its schema anywhere."""

import contextlib
from collections.abc import Set

from profrepair.core.limits import MIB
from profrepair.formats.nsight.database.connection import SQLITE_ERRORS, Database, connect_read_only
from profrepair.formats.nsight.summary import DATABASE, EXPORT

_CUPTI = "CUPTI_ACTIVITY_KIND_"
_EXPORT_TABLES = (_CUPTI, "TARGET_INFO_", "NVTX_EVENTS", "OSRT_API", "ProcessStreams")
_NVPROF_ENDINGS = (".nvvp", ".nvprof")
_SEARCHED_BYTES = 4 * MIB


def layout_of_database(path: str, name: str) -> str | None:
    """The `name` counts only where nothing is left to tell by."""
    try:
        with contextlib.closing(connect_read_only(path)) as connection:
            return layout_of_tables(Database(connection).tables)
    except SQLITE_ERRORS:
        with open(path, "rb") as file:
            return _layout_of_remains(file.read(_SEARCHED_BYTES)) or (
                DATABASE if name.endswith(_NVPROF_ENDINGS) else None
            )


def layout_of_tables(tables: Set[str]) -> str | None:
    has_activities = any(str(name).startswith(_CUPTI) for name in tables)
    if "StringTable" in tables:
        return DATABASE if has_activities else None
    is_named = "StringIds" in tables and any(str(name).startswith(_EXPORT_TABLES) for name in tables)
    return EXPORT if is_named or has_activities or "TARGET_INFO_SYSTEM_ENV" in tables else None


def _layout_of_remains(content: bytes) -> str | None:
    if b"TABLE StringTable" in content and _CUPTI.encode() in content:
        return DATABASE
    # The last two are rows that every export has near its start.
    signs = (
        b"TABLE StringIds",
        b"TABLE TARGET_INFO_",
        b"TABLE " + _CUPTI.encode(),
        b"SupportsXmcClients",
        b"CpuSpeedMhz",
    )
    return EXPORT if any(sign in content for sign in signs) else None
