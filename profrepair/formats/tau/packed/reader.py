"""Reads a `.ppk`, which ParaProf writes: gzip around big-endian fields.

magic, version, lowest compatible version, the header's length
header: reserved bytes, the trial's metadata, each thread's metadata
metrics, groups, timers with their groups, user events
threads: node, context, thread, rows of timers, rows of user events
"""

import struct
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Severity
from profrepair.core.repairs import END_OF_FILE, Edit, MarkKind, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.tau import meaning, metadata, names, rules
from profrepair.formats.tau.compression import check_compression
from profrepair.formats.tau.definitions import Definitions, NumberedRows
from profrepair.formats.tau.facts import FileFacts, Place, ThreadFacts
from profrepair.formats.tau.names import Name
from profrepair.formats.tau.packed import MAGIC, fields
from profrepair.formats.tau.packed.fields import Count, EndOfDataError, Fields
from profrepair.formats.tau.values import ThreadAudit, flag_garbage

# The minimum comes before the maximum, the reverse of the other layouts.
_EVENT_ROW = np.dtype([("id", ">i4"), ("samples", ">i4"), ("values", ">f8", 4)])
_DOUBTFUL_BYTES = 20
"""From the end of a table to the end of the next id, which can be in the next thread."""
_LOADS_NOTHING = "ParaProf loads nothing from the file."


def read_packed(source: Source, reading: Reading) -> None:
    _Reader(source, reading).read()


@dataclass
class _PackedRows(NumberedRows):
    offset: int
    row_size: int

    def changed(self, row: int, values: Mapping[int, float]) -> list[Edit]:
        starts = {self.offset + row * self.row_size + 4 + 8 * column: value for column, value in values.items()}
        return [Edit(start, start + 8, struct.pack(">d", value)) for start, value in starts.items()]

    def dropped(self, row: int) -> Edit:
        return Edit(self.offset + row * self.row_size, self.offset + (row + 1) * self.row_size)


class _Reader:
    def __init__(self, source: Source, reading: Reading) -> None:
        self._source, self._reading, self._fields = source, reading, Fields(source.stream)
        self._trial: dict[str, str] = {}
        self._thread_metadata: dict[Place, tuple[dict[str, str], Edit]] = {}
        """With the edit that removes it."""
        self._header_length = 0
        self._described_threads: Count | None = None
        self._metrics: list[str] = []
        self._timers, self._events = Definitions(), Definitions()
        self._threads: list[ThreadFacts] = []
        self._declared = 0
        self._is_garbled = False
        self._ending: list[Edit] = []
        """The edits that would end the file properly after what has been read."""

    def read(self) -> None:
        declared = None
        try:
            self._read_header()
            self._read_definitions()
            declared = self._fields.count()
            self._declared = declared.value
            for _ in range(declared.value):
                self._read_thread()
            is_cut = False
        except EndOfDataError:
            is_cut = True
        following = self._fields.up_to(len(MAGIC))
        rest = len(following) + self._fields.skip_rest()
        if rest and self._source.packing.damage == "cut" and following != MAGIC:
            self._source.packing.damage = "corrupt"
        if self._reading.checksum is None:
            self._reading.holds_no_records()
        if is_cut:
            self._flag_cut(declared, rest)
        elif following == MAGIC:
            message, effect = "a second packed run follows the last thread", "ParaProf shows only the first run."
            self._reading.flag(rules.LEFTOVER_TAIL, message, effect=effect, remedy="Keep each run in its own file.")
        elif rest:
            message, effect = f"{plural(rest, 'byte')} follow the last thread", "ParaProf ignores them."
            self._reading.flag(
                rules.LEFTOVER_TAIL, message, severity=Severity.WARNING, effect=effect, remedy="Pack the run again."
            )
        is_marked = any(mark.kind is MarkKind.LOST for mark in self._reading.marks)
        self._reading.summary = FileFacts(self._threads, lacks_ranks=is_cut or is_marked)
        if self._source.head or self._source.packing.layers:
            check_compression(self._source.packing, self._reading, must_be_gzipped=True, is_content_cut=is_cut)

    def _read_header(self) -> None:
        read = self._fields
        read.exactly(len(MAGIC))
        version, lowest = read.integer(), read.integer()
        if lowest > fields.VERSION:
            raise ProfrepairError(
                f"it is packed in version {lowest} of the format, and the latest known is {fields.VERSION}"
            )
        self._header_length, pairs = read.count().value, None
        if version >= fields.VERSION:
            read.exactly(read.count().value)
            pairs = read.count()
            self._trial = read.pairs(pairs.value)
            self._described_threads = read.count()
            for _ in range(self._described_threads.value):
                start, place = read.offset, Place(read.integer(), read.integer(), read.integer())
                self._thread_metadata[place] = (read.pairs(read.count().value), Edit(start, read.offset))
        if version != fields.VERSION:
            read.exactly(fields.HEADER_OFFSET + self._header_length - read.offset)
        # A run that was repaired before it was packed has its marks among its threads' metadata.
        marks = metadata.marks_in(self._trial)
        self._reading.place_marks = partial(fields.insert_marks, self._header_length, pairs, len(marks))
        marks += [mark for attributes, _ in self._thread_metadata.values() for mark in metadata.marks_in(attributes)]
        self._reading.marks += dict.fromkeys(marks)
        if self._reading.builder:
            self._reading.builder.metadata.update(self._trial)

    def _read_definitions(self) -> None:
        read = self._fields
        self._metrics = [names.tidy(read.string()) for _ in range(read.count().value)]
        groups = [names.tidy_group(read.string()) for _ in range(read.count().value)]
        for number in range(read.count().value):
            name, indexes = names.tidy(read.string()), [read.integer() for _ in range(read.count().value)]
            if not all(0 <= index < len(groups) for index in indexes):
                raise EndOfDataError
            self._timers.define(number, Name(name, "|".join(groups[index] for index in indexes)))
        for number in range(read.count().value):
            self._events.define(number, Name(names.tidy(read.string())))
        if not self._metrics:
            raise EndOfDataError

    def _read_thread(self) -> None:
        read = self._fields
        self._ending = [Edit(read.offset, END_OF_FILE)]
        facts = ThreadFacts(Place(read.integer(), read.integer(), read.integer()), self._metrics[0])
        own = self._thread_metadata.get(facts.place, ({}, None))[0]
        attributes = {**self._trial, **own}
        facts.note_metadata(attributes)
        audit = ThreadAudit(facts, attributes, self._reading, f"{facts.place.in_words}: ", self._metrics)
        count, layout = read.count(), np.dtype([("id", ">i4"), ("values", ">f8", 2 + 2 * len(self._metrics))])
        records = self._sound_records(count, layout, self._timers)
        if count.value and not len(records):
            raise EndOfDataError
        self._threads.append(facts)
        timers = _PackedRows(
            self._timers,
            records["id"].astype(np.intp),
            records["values"].astype(float),
            count.offset + 4,
            layout.itemsize,
        )
        self._take_timers(timers, audit, own)
        self._end_after(count, records, fields.integers(0))
        count = read.count()
        records = self._sound_records(count, _EVENT_ROW, self._events)
        values = np.column_stack([records["samples"], records["values"][:, [1, 0, 2, 3]]]).astype(float)
        self._take_events(
            _PackedRows(self._events, records["id"].astype(np.intp), values, count.offset + 4, _EVENT_ROW.itemsize),
            audit,
            count,
        )
        self._end_after(count, records, b"")

    def _sound_records(self, count: Count, layout: np.dtype[Any], definitions: Definitions) -> NDArray[Any]:
        """ParaProf writes rows in the order of their ids, so the first that breaks this order is garbage."""
        records = self._fields.records(count.value, layout)
        ids = records["id"].astype(np.intp)
        if count.value > len(definitions.names):
            self._is_garbled = True
            return records[:0]
        if len(ids) and not (ids[0] >= 0 and ids[-1] < len(definitions.names) and (ids[1:] > ids[:-1]).all()):
            is_sound = (np.diff(ids, prepend=-1) > 0) & (ids < len(definitions.names))
            # The garbage may begin anywhere in the row before.
            self._is_garbled = True
            return records[: max(int(is_sound.argmin()) - 1, 0)]
        is_at_a_cut = not self._fields.has_left(_DOUBTFUL_BYTES) and self._source.packing.damage == "cut"
        is_last_table = layout is _EVENT_ROW and len(self._threads) == self._declared and len(records) == count.value
        # Bytes that were written after a cut unpack to wrong values, and only a sound id after a row rules that out.
        return records[:-1] if is_at_a_cut and not is_last_table and not self._ends_here(count, records) else records

    def _ends_here(self, count: Count, records: NDArray[Any]) -> bool:
        """The timers of the last thread are whole, and just its count of user events is left."""
        is_last = len(self._threads) + 1 == self._declared and len(records) == count.value
        return is_last and records.dtype != _EVENT_ROW and self._fields.has_left(4)

    def _end_after(self, count: Count, records: NDArray[Any], closing: bytes) -> None:
        self._ending = [count.changed_to(len(records)), Edit(count.offset + 4 + records.nbytes, END_OF_FILE, closing)]
        if len(records) < count.value:
            raise EndOfDataError

    def _take_timers(self, rows: _PackedRows, audit: ThreadAudit, attributes: dict[str, str]) -> None:
        self._reading.checksum_values(rows.values, "timer")
        if len(rows.ids):
            audit.add_timers(rows)
        if builder := self._reading.builder:
            thread = builder.thread(*audit.facts.place)
            thread.device, thread.metadata = audit.facts.device, attributes
            symbols = self._timers.timer_symbols(rows.ids, builder, audit.facts.sort)
            thread.tables.add_timers(
                symbols, [meaning.metric_index(builder, metric) for metric in self._metrics], rows.values
            )

    def _take_events(self, rows: _PackedRows, audit: ThreadAudit, count: Count) -> None:
        self._reading.checksum_values(rows.values, "event")
        garbage = audit.add_events(rows)
        for row in garbage:
            flag_garbage(
                self._reading,
                rows.name(row).text,
                None,
                None,
                rows.dropped(row),
                count.changed_to(count.value - len(garbage)),
            )
        if builder := self._reading.builder:
            builder.thread(*audit.facts.place).tables.add_events(
                self._events.event_symbols(rows.ids, builder), rows.values
            )

    def _flag_cut(self, declared: Count | None, rest: int) -> None:
        is_garbled = self._is_garbled or rest > 0 or self._source.packing.damage in ("checksum", "corrupt")
        fault = "becomes unreadable" if is_garbled else "ends"
        if declared is None or not self._threads:
            lost = "the file held no whole record: all of its data is gone"
            edit = Edit(0, END_OF_FILE, fields.empty_payload())
            repair = unsafe("replaced a file that had no whole row with a placeholder", edit, lost=lost)
            is_empty = not self._source.head and not self._source.packing.layers
            rule, message = (
                (common_rules.EMPTY_FILE, "the file is empty")
                if is_empty
                else (common_rules.CUT_SHORT, f"the data {fault} before its first row")
            )
            self._reading.flag(rule, message, repair=repair, effect=_LOADS_NOTHING)
            return
        where = f"in or after thread {len(self._threads):,} of {declared.value:,}"
        edits = [*self._without_metadata_of_lost_threads(), declared.changed_to(len(self._threads)), *self._ending]
        lost = f"the file was cut short {where}: the rest is gone"
        repair = (unsafe if is_garbled else safe)("kept the whole records, and closed the file", *edits, lost=lost)
        self._reading.flag(common_rules.CUT_SHORT, f"the data {fault} {where}", repair=repair, effect=_LOADS_NOTHING)

    def _without_metadata_of_lost_threads(self) -> list[Edit]:
        """ParaProf would make an empty thread of each, which lowers its means."""
        kept = {thread.place for thread in self._threads}
        removals = [edit for place, (_, edit) in self._thread_metadata.items() if place not in kept]
        if not removals or self._described_threads is None:
            return []
        length = self._header_length - sum(edit.end - edit.start for edit in removals)
        count = self._described_threads.changed_to(self._described_threads.value - len(removals))
        return [fields.header_length_edit(length), count, *removals]
