"""Copies every row that can be read from a damaged database into a new one."""

import contextlib
import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from profrepair.core.errors import ProfrepairError
from profrepair.core.repairs import Mark, MarkKind
from profrepair.formats.nsight.database.connection import Database, quoted
from profrepair.formats.nsight.database.orphans import Vacancy, assign
from profrepair.formats.nsight.database.pages import PageReader, Row

MARKS_TABLE = "PROFREPAIR_MARKS"
_MARKS_VERSION = 1
_SCHEMA_ROOT, _SCHEMA_WIDTH = 1, range(5, 6)
_DEFINITIONS = {"table": re.compile("CREATE TABLE "), "index": re.compile(r"CREATE (?:UNIQUE )?INDEX ")}
_CODE = {sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE}


def salvage(path: str, target: sqlite3.Connection) -> int:
    """Gives the number of pages that held something else than they should. Views and triggers are not copied."""
    target.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA ignore_check_constraints = ON")
    with open(path, "rb") as file:
        pages = PageReader(file)
        schema = [values for _, values in pages.rows(_SCHEMA_ROOT, _SCHEMA_WIDTH)]
        pages.take_gaps()
        vacancies: dict[str, Vacancy] = {}
        for kind, _, _, root, definition in schema:
            if kind == "table" and isinstance(root, int) and _create(target, kind, definition):
                # By its definition, because a damaged name could lead the rows into another table.
                made = target.execute("SELECT name FROM sqlite_master WHERE sql = ?", (definition,)).fetchall()
                for (name,) in made:
                    widths = _widths(_columns(target, name))
                    _insert(target, name, pages.rows(root, widths))
                    vacancies[name] = Vacancy(widths, pages.take_gaps())
        for name, leaves in assign(pages.orphans(), vacancies).items():
            for leaf in leaves:
                _insert(target, name, pages.rows_of_orphan(leaf, vacancies[name].widths))
        for kind, *_, definition in schema:
            if kind == "index":
                _create(target, kind, definition)
    target.commit()
    return pages.bad_pages


def write_salvaged(mark: Mark, path: str, target_path: str) -> None:
    try:
        with contextlib.closing(sqlite3.connect(target_path)) as target:
            salvage(path, target)
            earlier = marks_in(Database(target))
            target.execute(f"DROP TABLE IF EXISTS {MARKS_TABLE}")
            target.execute(f"CREATE TABLE {MARKS_TABLE} (format_version INTEGER, kind TEXT, text TEXT)")
            rows = [(_MARKS_VERSION, str(kind), text) for kind, text, _ in dict.fromkeys([*earlier, mark])]
            target.executemany(f"INSERT INTO {MARKS_TABLE} VALUES (?, ?, ?)", rows)
            target.commit()
    except sqlite3.Error as error:
        raise ProfrepairError(f"nothing was changed, because the new database cannot be written: {error}") from error


def marks_in(database: Database) -> list[Mark]:
    rows = database.select(MARKS_TABLE, "format_version", "kind", "text")
    if any(isinstance(version, int) and version > _MARKS_VERSION for version, _, _ in rows):
        raise ProfrepairError("its marks were written by a later profrepair; upgrade to read them")
    return [
        Mark(MarkKind.ESTIMATED if kind == MarkKind.ESTIMATED else MarkKind.LOST, str(text)) for _, kind, text in rows
    ]


def _create(target: sqlite3.Connection, kind: str, definition: object) -> bool:
    """False for what SQLite keeps itself, for a damaged definition, and for one that would compute something."""
    if not isinstance(definition, str) or not _DEFINITIONS[kind].match(definition) or "\0" in definition:
        return False
    target.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY if action in _CODE else sqlite3.SQLITE_OK)
    try:
        target.execute(definition)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise
        return False
    finally:
        target.set_authorizer(None)
    return True


def _columns(target: sqlite3.Connection, table: str) -> list[Any]:
    return target.execute(f"PRAGMA table_info({quoted(table)})").fetchall()


def _widths(columns: list[Any]) -> range:
    """Users add columns to an export, as NVIDIA's examples do. The rows that were there before do not get them."""
    needed = [index for index, _, _, not_null, default, is_key in columns if not_null or is_key or default is not None]
    return range(max(needed, default=0) + 1, len(columns) + 1)


def _insert(target: sqlite3.Connection, table: str, rows: Iterable[Row]) -> None:
    columns = _columns(target, table)
    keys = [(index, kind.upper()) for index, _, kind, _, _, is_key in columns if is_key]
    # SQLite stores such a column as the rowid.
    rowid_column = keys[0][0] if len(keys) == 1 and keys[0][1] == "INTEGER" else None

    def whole_rows() -> Iterator[list[Any]]:
        for rowid, values in rows:
            if rowid_column is not None:
                values[rowid_column] = rowid
            yield values

    values = ", ".join("CAST(? AS TEXT)" if kind.upper() == "TEXT" else "?" for _, _, kind, *_ in columns)
    target.executemany(f"INSERT OR IGNORE INTO {quoted(table)} VALUES ({values})", whole_rows())
