"""Turns whole events into columns, a batch at a time."""

import json
import math
import re
import struct
from collections.abc import Iterator, Sequence, Set
from enum import IntEnum
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from profrepair.core.findings import Viewer
from profrepair.formats.api.reading import Reading
from profrepair.formats.trace.faults import Faults, Place
from profrepair.formats.trace.window import Window

Id = int | str | None
"""A process or a thread, as the file gives it."""
Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

LONGEST_US = 2.0**61 / 1000
"""Times are counted in nanoseconds, and a start plus a duration must fit into 63 bits."""
LONG_US = 100_000
"""A slice of this length may turn out to be longer than the whole recording."""
WINDOW_END = "Record Window End"
MARK_NAME = "profrepair"
SPARE_TRACK_KEY = "profrepair_spare_track_of"


class Arguments(msgspec.Struct, gc=False, frozen=True):
    correlation: int = 0
    bytes: float = math.nan
    name: Any = None
    spare_track_of: Any = msgspec.field(default=msgspec.UNSET, name=SPARE_TRACK_KEY)


class Event(msgspec.Struct, gc=False):
    """All other fields are checked to be JSON, and passed over."""

    ph: str | None = None
    cat: str | None = None
    name: str | None = None
    pid: Id = None
    tid: Id = None
    ts: float = math.nan
    dur: float = math.nan
    args: Arguments = Arguments()


class Label(NamedTuple):
    """All that an event says apart from its numbers. A trace has few of these, and many events."""

    phase: str
    category: str
    name: str
    pid: Id
    tid: Id


class Phase(IntEnum):
    OTHER = 0
    TRACK_NAME = 1
    ARROW = 2
    SLICE = 3
    BEGIN = 4
    END = 5
    WINDOW_END = 6
    NONE = 7


_PHASES = {"M": Phase.TRACK_NAME, "X": Phase.SLICE, "B": Phase.BEGIN, "E": Phase.END, "": Phase.NONE}
_ARROW_PHASES, _NO_PHASES = frozenset("stf"), frozenset[str]()
_PHASES |= dict.fromkeys(_ARROW_PHASES, Phase.ARROW)
_ANY_ARROW = ("s", None, None, None, None)
# Most events are of these, and fetching a field from each takes time.
_NEVER_CORRELATED = {"cpu_op", "python_function", "Operator", "FEE"}
# rocprof and TAU write numbers as strings.
_BATCH = msgspec.json.Decoder(list[Event], strict=False)
_RAW_BATCH = msgspec.json.Decoder(list[msgspec.Raw])
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")
_TID = re.compile(rb'"tid"\s*:\s*("[^"]*"|[-\w.]+)|"(?>(?:[^"\\]|\\.)*)"|([{}])')


def as_id(value: object) -> Id:
    """`"7"` and `7` are the same thread to a viewer."""
    if isinstance(value, str):
        return int(value) if _WHOLE_NUMBER.fullmatch(value) else as_text(value)
    return value if value is None or isinstance(value, int) else str(value)


def as_text(value: object) -> str:
    """JSON can spell half of a surrogate pair, which no other file can hold."""
    return "" if value is None else str(value).encode("utf-8", "backslashreplace").decode()


def _as_number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def decode_batch(array: bytes) -> list[Event] | None:
    """None unless it is a strict JSON array of events whose fields have the usual types."""
    try:
        return _BATCH.decode(array)
    except (ValueError, RecursionError):
        return None


def decode_unusual(text: bytes) -> Event:
    """A valid JSON object, whose fields may have any type."""
    if usual := decode_batch(b"[%s]" % text):
        return usual[0]
    fields = json.loads(text)
    given = fields["args"] if isinstance(fields.get("args"), dict) else {}
    correlation = given.get("correlation")
    arguments = Arguments(correlation if isinstance(correlation, int) else 0, name=given.get("name"))
    phase, category, name = (as_text(fields.get(key)) for key in ("ph", "cat", "name"))
    start, duration = _as_number(fields.get("ts")), _as_number(fields.get("dur"))
    return Event(phase, category, name, as_id(fields.get("pid")), as_id(fields.get("tid")), start, duration, arguments)


def spans_in(array: bytes, offset: int) -> list[tuple[int, int]]:
    """Where each event of an array stands in the file, if the array's bracket stands at `offset`."""
    spans, end = [], 0
    for raw in _RAW_BATCH.decode(array):
        start = array.index(b"{", end)
        end = start + len(raw)
        spans.append((start + offset, end + offset))
    return spans


class _Labels:
    """The index of each label, by the fields as they are spelt."""

    def __init__(self) -> None:
        self._indexes: dict[tuple[Any, ...], int] = {}
        self.labels: list[Label] = []
        self.phases = bytearray()
        self.has_correlation = bytearray()

    def indexes(self, events: Sequence[Event], alike: Set[str]) -> NDArray[np.int32]:
        """Events with a phase in `alike` share one label. The first pass is the hottest loop of a check."""
        known, arrow = self._indexes.get, self._indexes.get(_ANY_ARROW, -1)
        given = [arrow if it.ph in alike else known((it.ph, it.cat, it.name, it.pid, it.tid), -1) for it in events]
        found = _packed(given, "i").copy()
        for place in np.flatnonzero(found < 0).tolist():
            new = events[place]
            fields = _ANY_ARROW if new.ph in alike else (new.ph, new.cat, new.name, new.pid, new.tid)
            found[place] = self._indexes[fields] if fields in self._indexes else self._add(fields)
        return found

    def _add(self, fields: tuple[Any, ...]) -> int:
        phase, category, name, pid, tid = fields
        self.labels.append(Label(phase or "", category or "", name or "", as_id(pid), as_id(tid)))
        self.phases.append(Phase.WINDOW_END if name == WINDOW_END else _PHASES.get(phase or "", Phase.OTHER))
        self.has_correlation.append(phase == "X" and category not in _NEVER_CORRELATED)
        self._indexes[fields] = len(self.labels) - 1
        return len(self.labels) - 1


class Columns(NamedTuple):
    """A row for each event that a rule or the model needs, in the file's order."""

    label: NDArray[np.int32]
    start: Floats
    duration: Floats
    correlation: Integers
    size: Floats
    """The bytes of a copy. Empty unless the profile is being loaded."""
    tid_span: Integers
    """Where the value of `tid` stands. Empty unless the file is being repaired for Perfetto."""


class Suspect(NamedTuple):
    """A slice whose times may prove impossible."""

    place: Place
    removal: tuple[int, int]
    """Its bytes and the comma before it. For the first event, the start is negative, and there is no comma."""


class Events:
    def __init__(self, window: Window, faults: Faults, reading: Reading) -> None:
        self._window, self._faults, self._reading = window, faults, reading
        self._moves_slices = reading.repairing and reading.viewer is Viewer.PERFETTO
        self._labels = _Labels()
        self._batches: list[Columns] = []
        self._rows = 0
        self.count = 0
        self.counts = np.zeros(len(Phase), np.int64)
        self.process_names: dict[Id, str] = {}
        self.thread_names: dict[tuple[Id, Id], str] = {}
        self.spare_tracks: dict[tuple[Id, Id], Id] = {}
        """The thread that each track stands for which an earlier repair added."""
        self.mark_texts: list[str] = []
        self.suspects: dict[int, Suspect] = {}
        """By row."""

    @property
    def labels(self) -> list[Label]:
        return self._labels.labels

    @property
    def phases(self) -> NDArray[np.uint8]:
        """Of each label."""
        return np.frombuffer(bytes(self._labels.phases), np.uint8)

    def add(self, events: Sequence[Event], spans: Iterator[tuple[int, int]], previous_end: int | None) -> None:
        """`spans` is used only where the place of an event is needed. The window must still hold the events."""
        label = self._labels.indexes(events, _NO_PHASES if self._moves_slices else _ARROW_PHASES)
        start, duration = _packed([each.ts for each in events], "d"), _packed([each.dur for each in events], "d")
        phase = np.frombuffer(self._labels.phases, np.uint8)[label]
        # The last event of JAX is `{}`, but one with a time and no phase has lost a line.
        phase[(phase == Phase.NONE) & np.isnan(start)] = Phase.TRACK_NAME
        self.count += len(events)
        self.counts += np.bincount(phase, minlength=len(Phase))
        for index in np.flatnonzero(phase == Phase.TRACK_NAME).tolist():
            self._note_track(events[index])
        if self._reading.repairing:
            self._reading.checksum_values(np.column_stack([phase, start, duration])[phase != Phase.TRACK_NAME], "event")
        kept = np.flatnonzero(phase >= (Phase.ARROW if self._moves_slices else Phase.SLICE))
        is_sound = (start > 0) & (start < LONGEST_US) & (duration >= 0)
        is_sound &= duration < (LONG_US if self._reading.repairing else LONGEST_US)
        suspects = np.flatnonzero((((phase == Phase.SLICE) & ~is_sound) | (phase == Phase.NONE))[kept])
        places = list(spans) if len(suspects) or self._moves_slices else []
        for row, index in zip(suspects.tolist(), kept[suspects].tolist(), strict=True):
            self._suspect(self._rows + row, places[index], places[index - 1][1] if index else previous_end)
        tid_spans = [self._tid_span(*places[index]) for index in kept.tolist()] if self._moves_slices else []
        sizes = _packed([each.args.bytes for each in events], "d")[kept] if self._reading.builder else np.empty(0)
        self._rows += len(kept)
        self._batches.append(
            Columns(
                label[kept],
                start[kept],
                duration[kept],
                _correlations(events, np.frombuffer(self._labels.has_correlation, np.bool_)[label])[kept],
                sizes,
                np.array(tid_spans, np.int64).reshape(-1, 2),
            )
        )

    def columns(self) -> Columns:
        """Call it once, when all events are in."""
        floats, integers = np.empty(0), np.empty(0, np.int64)
        empty = Columns(np.empty(0, np.int32), floats, floats, integers, floats, integers.reshape(0, 2))
        parts = [list(column) for column in zip(empty, *self._batches, strict=True)]
        self._batches = []
        # One column at a time, so that only that one is in memory twice.
        return Columns(*(np.concatenate(parts.pop(0)) for _ in Columns._fields))

    def _suspect(self, row: int, span: tuple[int, int], previous_end: int | None) -> None:
        text = self._window.between(*span)
        time = max(text.find(b'"ts"'), 0)
        # Counting lines is slow, and only the first few are shown.
        place = self._faults.place(span[0] + time) if len(self.suspects) < 100 else Place(None, None)
        self.suspects[row] = Suspect(place, (-span[0] if previous_end is None else previous_end, span[1]))

    def _tid_span(self, start: int, end: int) -> tuple[int, int]:
        """For an event without a `tid`, the empty span after its opening brace."""
        depth, offset = 0, self._window.start
        for token in _TID.finditer(self._window.data, start - offset, end - offset):
            if token[2]:
                depth += 1 if token[2] == b"{" else -1
            elif token[1] and depth == 1:
                return token.start(1) + offset, token.end(1) + offset
        return start + 1, start + 1

    def _note_track(self, event: Event) -> None:
        name, track = event.args.name, (as_id(event.pid), as_id(event.tid))
        if not isinstance(name, str):
            return
        if event.name == "process_name":
            self.process_names[track[0]] = as_text(name)
        elif event.name == MARK_NAME:
            self.mark_texts.append(name)
        elif event.name == "thread_name":
            self.thread_names[track] = as_text(name).strip()
            if event.args.spare_track_of is not msgspec.UNSET:
                self.spare_tracks[track] = as_id(event.args.spare_track_of)


def _packed(values: Sequence[float], code: str) -> NDArray[Any]:
    """`struct` converts a list of numbers in a third of the time that numpy takes."""
    return np.frombuffer(struct.pack(f"{len(values)}{code}", *values), code)


def _correlations(events: Sequence[Event], has_one: NDArray[np.bool_]) -> Integers:
    numbers = np.zeros(len(events), np.int64)
    given = [events[index].args.correlation for index in np.flatnonzero(has_one).tolist()]
    try:
        numbers[has_one] = given
    except OverflowError:
        numbers[has_one] = [number % 2**63 for number in given]
    return numbers
