"""Opens a database that nobody vouches for: nothing is written to it or beside it, and none of its code is run."""

import sqlite3
from collections.abc import Iterable, Iterator, Set
from pathlib import Path
from typing import Any

from profrepair.core.text import decode

SQLITE_ERRORS = (sqlite3.DatabaseError, UnicodeDecodeError)
"""The second is what Python makes of an error message that quotes a damaged schema."""
UNNAMED = "unnamed "
"""How the name begins that stands in for a lost one."""

# SQLite groups rows by sorting them. Pieces that fit in the processor's cache take less than half the time.
_ROWS_AT_ONCE = 8000
_LARGEST_ROWID = (1 << 63) - 1


def connect_read_only(path: str) -> sqlite3.Connection:
    # Without `immutable`, SQLite takes locks, and replays or makes journals beside the file.
    connection = sqlite3.connect(f"{Path(path).absolute().as_uri()}?mode=ro&immutable=1", uri=True)
    connection.text_factory = decode
    return connection


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Database:
    """Its plain tables and their stored columns. Views, virtual tables and computed columns count as absent."""

    def __init__(self, connection: sqlite3.Connection, path: str | None = None) -> None:
        self.connection, self.path = connection, path
        """The path lets another thread open it too."""
        connection.text_factory = decode
        connection.set_authorizer(_outside_views_and_triggers)
        for setting in ("trusted_schema = OFF", "ignore_check_constraints = ON", "cell_size_check = ON"):
            connection.execute(f"PRAGMA {setting}")
        self.tables = set(self.column("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0"))

    def columns(self, table: str) -> list[str]:
        if table not in self.tables:
            return []
        return [row[1] for row in self.rows(f"PRAGMA table_xinfo({quoted(table)})") if not row[-1]]

    def has(self, table: str, *columns: str) -> bool:
        """Is there such a table, with these columns and with a row?"""
        if table not in self.tables or not set(columns) <= set(self.columns(table)):
            return False
        return self.value(f"SELECT 1 FROM {quoted(table)} LIMIT 1") is not None

    def select(self, table: str, *columns: str) -> list[Any]:
        """These columns of a small table, or no rows where it or one of them is absent."""
        return self.rows(f"SELECT {', '.join(columns)} FROM {table}").fetchall() if self.has(table, *columns) else []

    def rows(self, query: str, *parameters: object) -> sqlite3.Cursor:
        return self.connection.execute(query, parameters)

    def column(self, query: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, *parameters)]

    def value(self, query: str, *parameters: object) -> Any:
        return next(iter(self.column(query, *parameters)), None)

    def is_sound(self, but_for: Set[str]) -> bool:
        # Only since 3.33 can SQLite check single tables.
        if not but_for or sqlite3.sqlite_version_info < (3, 33):
            return self.column("PRAGMA quick_check(1)") == ["ok"]
        return all(self.column(f"PRAGMA quick_check({quoted(table)})") == ["ok"] for table in self.tables - but_for)

    def rowid_ranges(self, table: str) -> Iterator[tuple[int, int]]:
        last, largest = -_LARGEST_ROWID, self.value(f"SELECT max(rowid) FROM {table}")
        while (first := self.value(f"SELECT min(rowid) FROM {table} WHERE rowid > ?", last)) is not None:
            if not last < first <= largest:
                raise sqlite3.DatabaseError("the rows are out of order")
            last = min(first + _ROWS_AT_ONCE - 1, largest)
            yield first, last


class Strings:
    """The table of names. It also holds the job's environment and output, so only what a row names is fetched."""

    def __init__(self, database: Database, table: str, key: str) -> None:
        self._database, self._known = database, dict[int, str | None]()
        self._query = f"SELECT value FROM {table} WHERE {key} = ?" if database.has(table, key, "value") else None

    def get(self, index: int) -> str | None:
        if index not in self._known:
            text = self._database.value(self._query, index) if self._query else None
            # No name holds a NUL. The environment does, and a damaged row can point at it.
            self._known[index] = text if isinstance(text, str) and "\0" not in text else None
        return self._known[index]

    def name(self, index: int, noun: str) -> str:
        return self.get(index) or f"{UNNAMED}{noun} {index}"


def integers(numbers: Iterable[int]) -> str:
    """For `IN`."""
    return f"({', '.join(f'{number:d}' for number in numbers)})"


def _outside_views_and_triggers(action: int, *details: str | None) -> int:
    is_inside = details[-1] is not None
    return sqlite3.SQLITE_DENY if is_inside else sqlite3.SQLITE_OK
