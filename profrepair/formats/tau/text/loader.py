"""Puts the rows of one text file into the model."""

from collections.abc import Callable

from profrepair.formats.builder import ProfileBuilder
from profrepair.formats.tau import names
from profrepair.formats.tau.facts import ThreadFacts
from profrepair.formats.tau.metadata import shared_strings
from profrepair.formats.tau.text.rows import TextRows


class ThreadLoader:
    def __init__(self, builder: ProfileBuilder, facts: ThreadFacts, metadata: dict[str, str]) -> None:
        self._builder = builder
        self._metric = names.metric_index(builder, facts.metric or "")
        self._thread = builder.thread(*facts.place)
        self._thread.device = self._thread.device or facts.device
        self._thread.metadata = shared_strings(metadata, builder) | self._thread.metadata

    @classmethod
    def start(cls, builder: ProfileBuilder, facts: ThreadFacts, metadata: dict[str, str]) -> "ThreadLoader | None":
        """None for a second copy of a file, such as one beside its MULTI__ folder, which must not count twice."""
        loaded: set[object] = builder.known_names.setdefault("files", set())
        if (facts.place, facts.metric) in loaded:
            return None
        loaded.add((facts.place, facts.metric))
        return cls(builder, facts, metadata)

    def add_timers(self, rows: TextRows) -> None:
        is_gpu = self._thread.device is not None
        symbols = self._symbols(rows, is_gpu, lambda row: names.timer_symbol(self._builder, rows.name(row), is_gpu))
        self._thread.tables.add_timers(symbols, [self._metric], rows.values.copy())

    def add_events(self, rows: TextRows) -> None:
        symbols = self._symbols(rows, "events", lambda row: names.event_symbol(self._builder, rows.name(row).text))
        self._thread.tables.add_events(symbols, rows.values, copy=self._metric)

    def _symbols(self, rows: TextRows, table: object, new_symbol: Callable[[int], int]) -> list[int]:
        known: dict[bytes, int] = self._builder.known_names.setdefault(table, {})
        raw_names = rows.raw_names()
        try:
            return list(map(known.__getitem__, raw_names))
        except KeyError:
            known.update({raw: new_symbol(row) for row, raw in enumerate(raw_names) if raw not in known})
            return list(map(known.__getitem__, raw_names))
