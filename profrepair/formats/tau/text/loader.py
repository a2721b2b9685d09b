"""Puts the rows of one text file into the model."""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal

from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.tau import meaning, names
from profrepair.formats.tau.facts import Place, ThreadFacts, ThreadSort
from profrepair.formats.tau.text.cursor import KEPT_BYTES
from profrepair.formats.tau.text.rows import TextRows


class _LoadedSoFar:
    def __init__(self) -> None:
        self.files: set[tuple[Place, str | None]] = set()
        self.symbols: dict[ThreadSort | Literal["events"], dict[bytes, int]] = defaultdict(dict)
        """By raw name: for the timers of each sort of thread, and for the events."""


class ThreadLoader:
    """Holds rows back until `finish`, as long as the file may still be read again without a repeated part."""

    def __init__(self, builder: ProfileBuilder, facts: ThreadFacts, metadata: dict[str, str]) -> None:
        self._builder, self._facts, self._metadata = builder, facts, metadata
        self._timers: list[TextRows] = []
        self._events: list[TextRows] = []
        self._is_wanted: bool | None = None

    def add_timers(self, rows: TextRows) -> None:
        self._timers.append(rows)
        if rows.base > KEPT_BYTES:
            self.finish()

    def add_events(self, rows: TextRows) -> None:
        self._events.append(rows)
        if rows.base > KEPT_BYTES:
            self.finish()

    def finish(self) -> None:
        timers, events, self._timers, self._events = self._timers, self._events, [], []
        if self._is_wanted is None:
            self._is_wanted = self._start()
        if not self._is_wanted:
            return
        builder, thread = self._builder, self._builder.thread(*self._facts.place)
        metric, sort = meaning.metric_index(builder, self._facts.metric or ""), self._facts.sort
        # The file of another metric may have said so, where this one has lost its metadata.
        if thread.device is not None:
            sort = sort._replace(is_gpu=True)
        for rows in timers:
            symbols = self._symbols(rows, sort, lambda rows, row: meaning.timer_symbol(builder, rows.name(row), sort))
            thread.tables.add_timers(symbols, [metric], rows.values.copy())
        for rows in events:
            symbols = self._symbols(rows, "events", lambda rows, row: names.event_symbol(builder, rows.name(row).text))
            thread.tables.add_events(symbols, rows.values, copy=metric)

    def _start(self) -> bool:
        """False for a second copy of a file, such as one beside its MULTI__ folder, which must not count twice."""
        facts = self._facts
        loaded = self._builder.cache(_LoadedSoFar).files
        if (facts.place, facts.metric) in loaded:
            return False
        loaded.add((facts.place, facts.metric))
        thread = self._builder.thread(*facts.place)
        thread.device = thread.device or facts.device
        thread.metadata = self._metadata | thread.metadata if thread.metadata else self._metadata
        return True

    def _symbols(
        self, rows: TextRows, table: ThreadSort | Literal["events"], new_symbol: Callable[[TextRows, int], int]
    ) -> list[int]:
        known = self._builder.cache(_LoadedSoFar).symbols[table]
        raw_names = rows.raw_names()
        try:
            return list(map(known.__getitem__, raw_names))
        except KeyError:
            known.update({raw: new_symbol(rows, row) for row, raw in enumerate(raw_names) if raw not in known})
            return list(map(known.__getitem__, raw_names))
