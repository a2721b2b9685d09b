"""Reads a database. A damaged one is first salvaged into a temporary one, just as its repair would do."""

import contextlib
import os
import sqlite3
from functools import partial
from typing import NamedTuple

from profrepair.core.errors import ProfrepairError
from profrepair.core.repairs import Mark, MarkKind, Rewrite, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api.common_rules import CUT_SHORT
from profrepair.formats.api.reading import Reading
from profrepair.formats.nsight import rules
from profrepair.formats.nsight.database import loading
from profrepair.formats.nsight.database.checks import check_events
from profrepair.formats.nsight.database.connection import SQLITE_ERRORS, Database, connect_read_only, quoted
from profrepair.formats.nsight.database.contents import Contents
from profrepair.formats.nsight.database.pages import HEADER_BYTES, header_of
from profrepair.formats.nsight.database.producers import layout_of_tables
from profrepair.formats.nsight.database.salvage import MARKS_TABLE, marks_in, salvage, write_salvaged
from profrepair.formats.nsight.summary import EXPORT, Summary

_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_NOMEM)


class _Damage(NamedTuple):
    size: int
    declared_size: int
    is_cut: bool
    has_empty_header: bool


def read_database(path: str, layout: str, reading: Reading) -> None:
    summary = reading.summary = Summary()
    with open(path, "rb") as file:
        start, size = file.read(HEADER_BYTES), os.fstat(file.fileno()).st_size
        header = header_of(start)
        declared_size = header.declared_pages * header.page_size if header else 0
        file.seek(min(declared_size or size, size))
        has_second_database = header_of(file.read(HEADER_BYTES)) is not None
    is_cut = size < max(declared_size, HEADER_BYTES)
    if not is_cut and _read_if_sound(path, layout, reading, summary):
        if has_second_database:
            message, remedy = "a second database follows the first", f"Split the file after byte {declared_size:,}."
            reading.flag(rules.DAMAGED_DATABASE, message, effect="Only the first is read.", remedy=remedy)
    else:
        _read_damaged(path, layout, reading, summary, _Damage(size, declared_size, is_cut, not any(start)))


def _read_damaged(path: str, layout: str, reading: Reading, summary: Summary, damage: _Damage) -> None:
    size, declared_size, is_cut, has_empty_header = damage
    summary.is_broken = summary.is_incomplete = True
    try:
        # With no name, SQLite makes a private database, which moves to the temporary folder as it grows.
        with contextlib.closing(sqlite3.connect("")) as connection:
            bad_pages = salvage(path, connection)
            database = Database(connection)
            is_usable = layout_of_tables(database.tables) == layout
            events = _read_contents(database, layout, reading, summary, is_partial=True) if is_usable else 0
            reading.marks = marks_in(database)
            _checksum(database, reading)
    except sqlite3.Error as error:
        raise ProfrepairError(f"it is damaged, and its rows cannot be copied to a temporary file: {error}") from error
    mark = Mark(MarkKind.LOST, f"the database was {'cut short' if is_cut else 'corrupt'}, so some of its rows are gone")
    make = unsafe if bad_pages else safe
    repair = make(
        "copied every readable row into a new database", Rewrite(partial(write_salvaged, mark)), lost=mark.text
    )
    left = f"{plural(events, 'event')} can still be read" if events else "no event can be read"
    remedy = "Export the report again if you have it. " * (layout == EXPORT)
    if is_cut and not bad_pages:
        reading.flag(
            CUT_SHORT,
            f"the database has {size:,} of its {plural(declared_size, 'byte')}; {left}",
            repair=repair if events else None,
            effect="nsys refuses it."
            if layout == EXPORT
            else "nvprof says that no kernels were profiled, and exits 0.",
            remedy=f"{remedy}Check the disk quota, and that any copy of the file was finished.",
        )
    elif not has_empty_header:
        message = f"the database is corrupt{', and shorter than it declares' * is_cut}; {left}"
        remedy += "Copy the file again from where it was written."
        reading.flag(rules.DAMAGED_DATABASE, message, repair=repair if events else None, remedy=remedy)
    else:
        reading.flag(rules.DAMAGED_DATABASE, "its first page is empty, as when the export is killed")


def read_temporary_export(path: str, reading: Reading, summary: Summary, is_partial: bool) -> bool:
    """Read what nsys has made of a report as the report's own events. Says whether there were any tables."""
    with contextlib.closing(connect_read_only(path)) as connection:
        try:
            database = Database(connection, path)
            if layout_of_tables(database.tables) == EXPORT:
                _read_contents(database, EXPORT, reading, summary, is_partial or bool(reading.marks))
        except SQLITE_ERRORS as error:
            _refuse_if_no_room(error)
    return summary.has_events


def _read_if_sound(path: str, layout: str, reading: Reading, summary: Summary) -> bool:
    with contextlib.closing(connect_read_only(path)) as connection:
        try:
            database = Database(connection, path)
            marks = marks_in(database)
            try:
                contents = Contents.of(database, layout, bool(marks), keeps_events=reading.builder is not None)
            except ProfrepairError:
                # What seems to be an unknown layout may be damage.
                if database.is_sound(but_for=set()):
                    raise
                return False
            if not database.is_sound(but_for=contents.tables_proven_sound()):
                return False
            if marks:
                _checksum(database, reading)
        except SQLITE_ERRORS as error:
            _refuse_if_no_room(error)
            reading.checksum = None
            return False
    _report(contents, reading, summary, is_partial=bool(marks))
    reading.marks = marks
    summary.is_broken = bool(marks) or reading.has_flagged(rules.EXPORT_STOPPED_EARLY)
    return True


def _refuse_if_no_room(error: Exception) -> None:
    """Such an error says nothing about the database."""
    if getattr(error, "sqlite_errorcode", 0) & 0xFF in _NO_ROOM:
        raise ProfrepairError(f"SQLite cannot read it, or cannot write to the temporary folder: {error}") from error


def _read_contents(database: Database, layout: str, reading: Reading, summary: Summary, is_partial: bool) -> int:
    """Gives the number of events."""
    contents = Contents.of(database, layout, is_partial, keeps_events=reading.builder is not None)
    _report(contents, reading, summary, is_partial)
    return sum(sums.events for sums in contents.sums)


def _report(contents: Contents, reading: Reading, summary: Summary, is_partial: bool) -> None:
    if reading.builder:
        loading.add_to_model(contents, reading.builder)
    summary.overview, summary.has_events = contents.overview(), True
    summary.session = summary.session or contents.schema.session
    summary.is_incomplete = check_events(contents, reading, is_partial)


def _checksum(database: Database, reading: Reading) -> None:
    """Only a damaged database and its repair need one, which saves a healthy one the time."""
    for table in sorted(database.tables - {MARKS_TABLE}) if reading.repairing else ():
        totals = "".join(f", total({quoted(column)})" for column in database.columns(table))
        reading.checksum_values(database.rows(f"SELECT count(*){totals} FROM {quoted(table)}").fetchone(), table)
