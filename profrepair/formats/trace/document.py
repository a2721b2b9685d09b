"""Reads what stands around the events: the start of the file, its metadata, and its end."""

import codecs
import json
import re
from enum import Enum, auto
from typing import Any

from profrepair.core.findings import Safety
from profrepair.core.repairs import END_OF_FILE, Edit
from profrepair.core.text import decode
from profrepair.formats.api import common_rules
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.trace import mending, rules
from profrepair.formats.trace.backslashes import Backslashes
from profrepair.formats.trace.event_array import EVENT_START, HOLE, PART_OF_AN_EVENT, Ending, EventArray
from profrepair.formats.trace.events import MARK_NAME, Events
from profrepair.formats.trace.faults import Fault, Faults, Place
from profrepair.formats.trace.recognition import ROCPROF_TRACK_NAME
from profrepair.formats.trace.window import CHUNK_BYTES, Window

_BYTE_ORDER_MARK = Fault(
    common_rules.BYTE_ORDER_MARK,
    "the file begins with a byte-order mark",
    "removed the byte-order mark",
    "a byte-order mark holds no event",
)
_NOT_JSON = Fault(
    rules.METADATA_NOT_JSON,
    "the value of a metadata key is not JSON",
    "made a string of metadata that is not JSON",
    "the text is kept, and the keys before and after it are whole",
)
_BROKEN_HEADER = Fault(
    rules.METADATA_NOT_JSON,
    "a part of the header is broken",
    "dropped the broken part of the header",
    lost="the start of the trace was broken, so metadata and events may be gone",
)
_BROKEN_TAIL = Fault(
    rules.METADATA_NOT_JSON,
    "the metadata after the last event is broken",
    "dropped the broken metadata, and closed the trace",
    lost="the end of the trace was broken, so metadata and events may be gone",
)
_CUT = Fault(
    common_rules.CUT_SHORT,
    "the file ends before the last event",
    "kept every whole event, and closed the trace",
    lost="the trace was cut short, and its last events are gone",
)
_CUT_BEFORE_EVENTS = _CUT._replace(
    message="the file ends before its first whole event",
    description="closed it as a trace with no events",
    lost="the trace was cut short before its first event",
    safety=Safety.UNSAFE,
)
_CUT_AFTER_EVENTS = Fault(
    common_rules.CUT_SHORT,
    "the file ends in the metadata after the last event",
    "dropped the broken metadata, and closed the trace",
    "the array of events is closed",
)
_LEFTOVER = Fault(
    rules.LEFTOVER_AFTER_END,
    "other bytes follow the end of the trace",
    "dropped the bytes after the end",
    "the trace is closed, and what follows is no part of a slice",
)
_LEFTOVER_PIECE = _LEFTOVER._replace(proof="", lost="a piece of another trace stood after the end, and was dropped")
_SECOND_TRACE = Fault(
    rules.MIXED_TRACES,
    "events of a second write follow, from byte {:,} on",
    "kept the first trace, and dropped the second",
    lost="the file held events of a second write, which were dropped",
    safety=Safety.UNSAFE,
)

_EVENTS_KEY = "traceEvents"
_KEPT_KEY_BYTES = 64 * 1024
_PLAIN_LINES = re.compile(rb'(?:[^\n{}\[\]"\0]*\n)+')
_AFTER_VALUE = re.compile(rb'[ \t\r\n]*(?:,[ \t\r\n,]*(?:"[^"\n]*"[ \t]*:|"[^"\n]*"?\s*\Z|\}|\Z)|\}|\Z)')
_SURPLUS_COMMAS = re.compile(rb'[ \t\r\n,]*(?=,[ \t\r\n]*"[^"\n]*"[ \t]*:)|[ \t\r\n,]*,(?=[ \t\r\n]*\}\s*\Z)')
_METADATA_END = re.compile(rb',\r?\n\s*"[^"\n]*": ')
_WRITER_KEYS = (
    rb"schemaVersion|deviceProperties|distributedInfo|baseTimeNanoseconds|displayTimeUnit|traceName|traceEvents|%s"
    % MARK_NAME.encode()
)
_WRITER_KEY = re.compile(rb'"(?:%s)"\s*:' % _WRITER_KEYS)
_HEADER_LANDMARK = re.compile(rb'%s|\{(?=[^{}]{0,1000}"ph"\s*:)' % _WRITER_KEY.pattern)
_NOT_METADATA = re.compile(rb'\0|"ph"\s*:|%s' % _WRITER_KEY.pattern)
_TIMED_EVENT = re.compile(rb'\{[^{}]{0,4000}"ph"\s*:\s*"[XBE]"')
_CLOSED_BY_ITS_WRITER = "CPU functions"
"""The process of PyTorch's first profiler, which writes a bare array in one piece."""


class Shape(Enum):
    OBJECT = auto()
    ARRAY = auto()
    OPEN_ARRAY = auto()


class Document:
    def __init__(self, source: Source, reading: Reading) -> None:
        self._packing = source.packing
        self.window = Window(source.stream)
        self.faults = Faults(self.window, reading)
        self.events = Events(self.window, self.faults, reading)
        self.backslashes = Backslashes(self.faults)
        self.array = EventArray(self.window, self.faults, self.events, self.backslashes)
        self.shape = Shape.OBJECT
        self.metadata: dict[str, Any] = {}
        self.value_spans: dict[str, tuple[int, bytes]] = {}
        """The start and the text of each value in `metadata`."""
        self.events_at: int | None = None
        """Where the key of the events stands, or the bracket of a bare array. None if that is lost."""
        self.size = 0

    @property
    def is_kineto(self) -> bool:
        return "schemaVersion" in self.metadata

    @property
    def base_time_ns(self) -> int:
        """The moment from which Kineto counts its times, since 2024."""
        base = self.metadata.get("baseTimeNanoseconds")
        return base if type(base) is int and 0 <= base < 2**62 else 0

    def read(self) -> None:
        window = self.window
        position = len(codecs.BOM_UTF8) if window.data.startswith(codecs.BOM_UTF8) else 0
        if position:
            self.faults.add(_BYTE_ORDER_MARK, Place(1, None), [Edit(0, position)])
        position = window.after_blanks(position)
        if window.byte(position) not in b"{[" and (end := window.after(_PLAIN_LINES, position)):
            self.faults.add(mending.STRAY_LINE, position, [Edit(position, end)])
            position = window.after_blanks(end)
        if window.byte(position) == b"[":
            self.shape, self.events_at = Shape.ARRAY, position
            self._read_events(position + 1)
        elif (start := self._read_header(position)) is not None:
            self._read_events(start)
        while not window.holds_the_end:
            window.move_to(window.end)
        self.size = window.end
        self.backslashes.double_if_bare()

    def _read_header(self, position: int) -> int | None:
        """Gives the place after the bracket that opens the events, unless the file ends before."""
        window = self.window
        is_open = window.byte(position) == b"{"
        kept_until, joint = position + is_open, b"" if is_open else b"{"
        position, is_sound = window.after_blanks(kept_until), is_open
        while True:
            key = self._key(position) if is_sound else None
            if key and key[0] == _EVENTS_KEY and window.byte(key[1]) == b"[":
                self.events_at = position
                return key[1] + 1
            if key and key[0] != _EVENTS_KEY and (end := self._member(*key)):
                end = self._after_surplus_commas(end)
                kept_until, joint, position = end, b",", window.after_blanks(end)
                if is_sound := window.byte(position) == b",":
                    position = window.after_blanks(position + 1)
                continue
            place, landmark = self.faults.place(position), self._next_landmark(position + bool(key))
            opening = joint + b'\n  "%s": [' % _EVENTS_KEY.encode()
            if landmark is None:
                self.faults.add(_CUT_BEFORE_EVENTS, place, [Edit(kept_until, END_OF_FILE, opening + b"]\n}\n")])
                return None
            is_event = window.byte(landmark) == b"{"
            text = opening + b"\n  " if is_event else joint + b"\n  "
            self._drop_from_header(place, Edit(kept_until, landmark, text))
            if is_event:
                return landmark
            kept_until, joint, position, is_sound = landmark, b"", landmark, True
            if not self._key(position):
                position += 1

    def _after_surplus_commas(self, position: int) -> int:
        """Takes the end of a top-level value."""
        end = self.window.after(_SURPLUS_COMMAS, position) or position
        if b"," not in self.window.between(position, end):
            return position
        self.faults.add(mending.SURPLUS_COMMA, position, [Edit(position, end)])
        return end

    def _drop_from_header(self, place: Place, edit: Edit) -> None:
        has_nuls = b"\0" in self.window.between(edit.start, edit.end)
        self.faults.add(HOLE if has_nuls else _BROKEN_HEADER, place, [edit])

    def _next_landmark(self, position: int) -> int | None:
        """The next key that the writer itself puts into the header, or the first event."""
        window = self.window
        while True:
            window.move_to(position)
            if found := _HEADER_LANDMARK.search(window.data, position - window.start):
                window.move_to(landmark := found.start() + window.start)
                return landmark
            if window.holds_the_end:
                return None
            position = window.end - 2000

    def _key(self, position: int) -> tuple[str, int] | None:
        """A key, and where its value starts."""
        end = self.window.after(mending.KEY, position)
        name = self.window.value(position) if end else None
        return (json.loads(self.window.between(position, name.end)), end) if name and end else None

    def _member(self, key: str, start: int) -> int | None:
        """Read the value of a top-level key, and give its end."""
        window = self.window
        edits: list[tuple[Fault, Edit]] = []
        value = window.value(start)
        # At the end of the file, a number may lack digits.
        if (
            value
            and window.after(_AFTER_VALUE, value.end)
            and not (value.end == window.end and window.byte(start).isdigit())
        ):
            end, text = value.end, window.between(start, value.end)
        elif mended := self._mended_value(key, start):
            end, text, edits = mended
        else:
            return None
        self.faults.add_edits(edits)
        self.backslashes.note(window.between(start, end), start, [edit for _, edit in edits])
        if len(text) <= _KEPT_KEY_BYTES or key == "distributedInfo":
            self.metadata[key], self.value_spans[key] = json.loads(text), (start, b"" if edits else text)
        return end

    def _mended_value(self, key: str, start: int) -> mending.Mended | None:
        window = self.window
        mended = mending.mend(window, start, is_event=False)
        if mended and (not mended.edits or not window.after(_AFTER_VALUE, mended.end) or not _is_json(mended.text)):
            mended = None
        if mended and _NOT_METADATA.search(window.between(start, mended.end)):
            mended = None
        is_users_own = (
            self.is_kineto and self.events_at is None and not _WRITER_KEY.match(b'"%s":' % ascii(key)[1:-1].encode())
        )
        if not is_users_own or (mended and not any(fault.lost for fault, _ in mended.edits)):
            return mended
        # Kineto writes the key, the user's text as it is, a comma and a line end.
        for line_end in _METADATA_END.finditer(
            window.data, start - window.start, start - window.start + CHUNK_BYTES // 4
        ):
            raw = window.between(start, end := line_end.start() + window.start)
            if _NOT_METADATA.search(raw):
                break
            if raw.count(b"{") + raw.count(b"[") == raw.count(b"}") + raw.count(b"]") or raw.startswith(b'"'):
                inner = raw[1:-1] if len(raw) > 1 and raw[:1] == raw[-1:] == b'"' else raw
                text = json.dumps(decode(inner), ensure_ascii=False).encode()
                return mending.Mended(end, text, [(_NOT_JSON, Edit(start, end, text))])
        return mended

    def _read_events(self, start: int) -> None:
        array = self.array
        ending = array.read(start, self.is_kineto)
        if ending is Ending.CLOSED:
            self._read_tail(array.position + 1)
            return
        is_bare = self.shape is Shape.ARRAY
        if is_bare and ending is Ending.OPEN and not self._packing.damage and self._may_stay_open():
            self.shape = Shape.OPEN_ARRAY
            return
        closing = b"\n  ]\n}\n" if not is_bare else b",\n" if self._writer_leaves_it_open() else b"\n]\n"
        place = array.damage.place if array.damage else self.faults.place(array.last_end)
        if ending is Ending.SECOND_TRACE:
            fault = _second_trace(array.position)
        elif not self.events.count:
            fault = _CUT_BEFORE_EVENTS
        else:
            fault = HOLE if array.damage and array.damage.has_nuls else _CUT
        self.faults.add(fault, place, [Edit(array.last_end, END_OF_FILE, closing)])

    def _may_stay_open(self) -> bool:
        return not any(label.pid == _CLOSED_BY_ITS_WRITER for label in self.events.labels)

    def _writer_leaves_it_open(self) -> bool:
        """TAU does, and Horovod, whose events have no thread."""
        labels = self.events.labels
        return any(label.category == "TAU" or (label.phase == "B" and label.tid is None) for label in labels)

    def _read_tail(self, position: int) -> None:
        window = self.window
        while self.shape is Shape.OBJECT:
            kept_until = self._after_surplus_commas(position)
            position = window.after_blanks(kept_until)
            if window.byte(position) == b"}":
                position += 1
                break
            key = self._key(window.after_blanks(position + 1)) if window.byte(position) == b"," else None
            if not key or key[0] == _EVENTS_KEY or not (end := self._member(*key)):
                self._drop_the_rest(kept_until, position, b"\n}\n")
                return
            position = end
        if window.byte(rest := window.after_blanks(position)):
            self._drop_the_rest(position, rest, b"\n")

    def _drop_the_rest(self, kept_until: int, position: int, closing: bytes) -> None:
        window, start = self.window, position
        place = self.faults.place(position)
        is_plain, has_slices, has_events, last_byte = True, False, False, b""
        while True:
            window.move_to(position)
            text = window.between(position, window.end)
            has_slices |= bool(_TIMED_EVENT.search(text))
            text = ROCPROF_TRACK_NAME.sub(b"", text)
            has_events |= bool(EVENT_START.search(text))
            is_plain &= not PART_OF_AN_EVENT.search(text.replace(b"\0", b""))
            last_byte = text.rstrip()[-1:] or last_byte
            if window.holds_the_end:
                break
            position = window.end - 4096
        if has_slices:
            fault = _second_trace(start)
        elif closing == b"\n":
            fault = _LEFTOVER if is_plain else _LEFTOVER_PIECE
        elif has_events or last_byte == b"}":
            fault = _BROKEN_TAIL
        else:
            fault = _CUT_AFTER_EVENTS
        self.faults.add(fault, place, [Edit(kept_until, END_OF_FILE, closing)])


def _second_trace(position: int) -> Fault:
    return _SECOND_TRACE._replace(message=_SECOND_TRACE.message.format(position))


def _is_json(text: bytes) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
