"""SQLite reads the databases. Only nsys can decode a report, so its rows are blocks of its events."""

import contextlib
import sqlite3
import struct

from tests.formats.nsight.samples import sections
from tests.ground_truth.layout import Layout, Row

BLOCK = 64
MOST_ROWS = 700
ERRORS = (sqlite3.Error, UnicodeDecodeError, MemoryError)


def database_rows(data):
    if len(data) < 512 or not (page_size := struct.unpack(">H", data[16:18])[0]):
        return
    pages = len(data) // page_size
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.text_factory = lambda text: text.decode("utf-8", "backslashreplace")
        tables = []
        with contextlib.suppress(*ERRORS):
            database.deserialize(data[:28] + struct.pack(">I", pages) + data[32 : pages * page_size])
            database.execute("PRAGMA writable_schema = ON")
            for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
                tables.append(str(table))
        for table in (table for table in tables if table not in ("PROFREPAIR_MARKS", "sqlite_sequence")):
            yield from (Row(table, b"", values) for values in _rows_of(database, table))


def _rows_of(database, table):
    with contextlib.suppress(*ERRORS):
        return database.execute(f'SELECT * FROM "{table}"').fetchall()
    rows = []
    for rowid in range(MOST_ROWS):
        with contextlib.suppress(*ERRORS):
            rows += database.execute(f'SELECT * FROM "{table}" WHERE rowid = ?', (rowid,)).fetchall()
    return rows


def report_rows(data):
    events = data[data.find(b"QDTEXT00") :]
    with contextlib.suppress(IndexError, KeyError, TypeError):
        events = sections(data)[b"Raw Sampling Data"]
    for at in range(0, len(events) - BLOCK + 1, BLOCK):
        yield Row("events", events[at : at + BLOCK], (at,))


def _is_database_with(table):
    return lambda data: data.startswith(b"SQLite format 3\0") and b"CREATE TABLE " + table in data


LAYOUTS = {
    "nsight-report": Layout("report.nsys-rep", lambda data: data.startswith(b"NVIDIA Tegra Profiler"), report_rows),
    "nsight-export": Layout("report.sqlite", _is_database_with(b"StringIds"), database_rows),
    "nvprof-database": Layout("timeline.nvvp", _is_database_with(b"StringTable"), database_rows),
}
