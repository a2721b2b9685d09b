"""Reads the array of events. A sound stretch is parsed in bulk; one that fails is read an event at a time."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from profrepair.core.repairs import Edit
from profrepair.formats.api import common_rules
from profrepair.formats.trace import mending, rules
from profrepair.formats.trace.backslashes import Backslashes
from profrepair.formats.trace.events import WINDOW_END, Event, Events, decode_batch, decode_unusual, spans_in
from profrepair.formats.trace.faults import Fault, Faults, Place
from profrepair.formats.trace.window import CHUNK_BYTES, HISTORY_BYTES, Window, is_utf8

HOLE = Fault(
    common_rules.NUL_BYTES,
    "NUL bytes stand where events should be",
    "removed the NUL bytes and the events that they broke",
    lost="the trace had a hole, and the events in it are gone",
)
_BROKEN_EVENT = Fault(
    common_rules.UNREADABLE_ROW,
    "an event is broken: bytes are missing from it, or others stand in it",
    "dropped broken events, and kept the whole ones after them",
    lost="events in the middle of the trace were broken or missing",
)
_COMMA = Fault(
    rules.MISPLACED_COMMA,
    "a comma between events is missing, or there is one too many",
    "left one comma between each two events",
    "only blanks and commas stand between whole events",
)
_COMMA_BEFORE_LOSS = _COMMA._replace(proof="", lost="the last events of the trace were missing")

_FIRST_KEY = rb'\{\s*"(?:ph|name|cat|pid|tid|ts|dur|args|id)"\s*:'
EVENT_START = re.compile(_FIRST_KEY)
_JOINT = re.compile(rb"\}\s*,\s*(?=%s)" % _FIRST_KEY)
SECOND_START = rb'\{\s*"schemaVersion"\s*:|(?:\{\s*)?"traceEvents"\s*:|\[\s*(?=\{[^\n]*"ph"\s*:)'
_TAIL_KEY = rb'"(?:traceName|INFO|WARNING|ERROR|displayTimeUnit|baseTimeNanoseconds|otherData|viztracer_metadata)"'
_LANDMARK = re.compile(
    rb"(?P<event>%s)|(?P<second>%s)|(?P<close>\](?=\s*,\s*%s\s*:)|(?<=[\n ])\](?=\s*\}?\s*\Z))"
    % (_FIRST_KEY, SECOND_START, _TAIL_KEY)
)
_LANDMARK_BYTES = 4096
_COMMAS = re.compile(rb"[ \t\r\n,]*")
_SURPLUS_BRACE = re.compile(rb"\s*\}")
PART_OF_AN_EVENT = re.compile(rb'["{}\0]')
_USUAL_GAP = b",\n  "
_MANY_DECIMAL_COMMAS = 100


class Ending(Enum):
    CLOSED = auto()
    OPEN = auto()
    """The file ends after a whole event, or after the comma that follows one."""
    BROKEN = auto()
    """No whole event follows the last damage."""
    SECOND_TRACE = auto()


@dataclass
class Damage:
    """Bytes that hold no whole event."""

    place: Place
    has_nuls: bool = False
    is_plain_text: bool = True


class _WholeEvent(NamedTuple):
    start: int
    end: int
    text: bytes
    edits: list[tuple[Fault, Edit]]


class EventArray:
    def __init__(self, window: Window, faults: Faults, events: Events, backslashes: Backslashes) -> None:
        self._window, self._faults, self._events, self._backslashes = window, faults, events, backslashes
        self.first_start = 0
        self.last_end = 0
        """Where the last whole event ends, or else the opening bracket."""
        self.position = 0
        """After `read`: where the closing bracket or the second trace stands, or the size of the file."""
        self.damage: Damage | None = None
        """What has been passed over since `last_end`."""
        self.has_inner_loss = False
        self._has_event = False
        self._commas = 0
        self._careful_until = 0
        self._waiting: list[_WholeEvent] = []
        self._end_before_waiting: int | None = None
        self._before_damage = b""

    def read(self, position: int, is_kineto: bool) -> Ending:
        window, self.last_end, self.position = self._window, position, position
        while True:
            self._skip_commas()
            first = window.byte(self.position)
            if not first:
                return self._ended(Ending.BROKEN if self.damage else Ending.OPEN)
            if first == b"]" and not self.damage:
                return self._closed(is_kineto)
            if first == b"{" and (self._take_batch() or self._take_one()):
                continue
            match self._pass_over_damage(is_kineto):
                case "second":
                    return self._ended(Ending.SECOND_TRACE)
                case "close":
                    return self._closed(is_kineto)

    def _move_window(self) -> None:
        if not self._window.holds_the_end and self._window.end - self.position < CHUNK_BYTES // 2:
            self._flush()
            self._window.move_to(self.position)

    def _skip_commas(self) -> None:
        while True:
            self._move_window()
            end = self._window.after(_COMMAS, self.position) or self.position
            self._commas += self._window.between(self.position, end).count(b",")
            if end == self.position:
                return
            self.position = end

    def _ended(self, ending: Ending) -> Ending:
        self._flush()
        return ending

    def _closed(self, is_kineto: bool) -> Ending:
        self._flush()
        may_lack_events = is_kineto and not any(label.name == WINDOW_END for label in self._events.labels)
        self._mend_gap(0, b"\n", _COMMA_BEFORE_LOSS if may_lack_events else _COMMA)
        return Ending.CLOSED

    def _take_batch(self) -> bool:
        """All the events up to the last one that starts in the window, if they are sound."""
        window, start = self._window, self.position
        if start < self._careful_until or self.damage:
            return False
        self._careful_until = end = self._last_joint()
        if end <= start:
            self._careful_until = window.end - HISTORY_BYTES // 2 if not window.holds_the_end else window.end
            return False
        array = b"".join([b"[", memoryview(window.data)[start - window.start : end - window.start], b"]"])
        if not is_utf8(array):
            return False
        events, commas = decode_batch(array), []
        # A locale puts them everywhere. A few may be what is left of lost bytes, and get the closer look.
        if not events and len(commas := mending.decimal_commas(array)) >= _MANY_DECIMAL_COMMAS:
            array = _with_points(array, commas)
            events = decode_batch(array)
        if not events:
            return False
        self._flush()
        if commas:
            self._add_decimal_commas(array, commas, start - 1)

        def spans() -> Iterator[tuple[int, int]]:
            yield from spans_in(array, start - 1)

        self._backslashes.note(array, start - 1)
        self._events.add(events, spans(), self.last_end if self._has_event else None)
        self._step_over(end)
        self._careful_until = window.end if window.holds_the_end else end
        return True

    def _add_decimal_commas(self, array: bytes, commas: list[int], offset: int) -> None:
        events = np.searchsorted([start for start, _ in spans_in(array, 0)], commas)
        edits = (Edit(offset + at, offset + at + 1, b".") for at in commas)
        self._faults.add(mending.DECIMAL_COMMA, offset + commas[0], edits, count=len(np.unique(events)))

    def _last_joint(self) -> int:
        """The likely end of an event near the end of the window. A wrong guess fails to parse, and costs only time."""
        data, first = self._window.data, self.position - self._window.start
        for size in (4096, HISTORY_BYTES, len(data)):
            joints = list(_JOINT.finditer(data, max(first, len(data) - size)))
            for joint in reversed(joints):
                if b'"ph"' in data[joint.end() : joint.end() + 512].partition(b"{")[2].partition(b"{")[0]:
                    return joint.start() + 1 + self._window.start
            if joints:
                return joints[-1].start() + 1 + self._window.start
        return 0

    def _take_one(self) -> bool:
        # A large event moves the window, which then keeps only so much of what came before.
        if self._waiting and self.position - self._waiting[0].start > HISTORY_BYTES:
            self._flush()
        if not (event := self._whole_event()):
            return False
        if not self._waiting:
            self._end_before_waiting = self.last_end if self._has_event else None
        self._waiting.append(event)
        self._faults.add_edits(event.edits)
        original = self._window.between(event.start, event.end)
        self._backslashes.note(original, event.start, [edit for _, edit in event.edits])
        self._step_over(event.end)
        return True

    def _whole_event(self) -> _WholeEvent | None:
        window, start = self._window, self.position
        if value := window.value(start):
            fields, event = value.parsed, _WholeEvent(start, value.end, window.between(start, value.end), [])
        elif mended := mending.mend(window, start, is_event=True):
            try:
                fields, event = json.loads(mended.text), _WholeEvent(start, *mended)
            except ValueError:
                return None
        else:
            return None
        assert isinstance(fields, dict)
        # With a brace too many after it, the event was closed by the brace of its own or another's arguments.
        if window.after(_SURPLUS_BRACE, event.end) or (self.damage and event.text in self._before_damage):
            return None
        needed = {"ph", "tid" if "tid" in fields and "pid" not in fields and "ts" in fields else "pid"}
        needed |= {"name", "ts", "dur"} if fields.get("ph") == "X" else set()
        return event if needed <= fields.keys() or not (self.damage or event.edits) else None

    def _step_over(self, end: int) -> None:
        """The events from `position` up to `end` are whole."""
        self._mend_gap(int(self._has_event), _USUAL_GAP if self._has_event else _USUAL_GAP[1:], _COMMA)
        self.first_start = self.first_start if self._has_event else self.position
        self.last_end = self.position = end
        self._has_event = True

    def _mend_gap(self, commas: int, gap: bytes, comma_fault: Fault) -> None:
        """Of the bytes from `last_end` up to `position`."""
        if self.damage or self._commas != commas:
            edit = Edit(self.last_end, self.position, gap)
            if damage := self.damage:
                is_stray = damage.is_plain_text and (commas or comma_fault.proof)
                fault = HOLE if damage.has_nuls else mending.STRAY_LINE if is_stray else _BROKEN_EVENT
                self.has_inner_loss |= bool(fault.lost)
                self._faults.add(fault, damage.place, [edit])
            else:
                self._faults.add(comma_fault, self.position, [edit])
        self.damage, self._commas = None, 0

    def _pass_over_damage(self, is_kineto: bool) -> str | None:
        """Go on to the next place where reading may resume, and say what stands there."""
        window = self._window
        if not self.damage:
            self.damage = Damage(self._faults.place(self.position))
            # Bytes that were written twice repeat events, and no two events of Kineto are the same.
            self._before_damage = window.between(self.position - HISTORY_BYTES, self.position) if is_kineto else b""
        passed = self.position
        search_from = passed + bool(window.after(EVENT_START, passed))
        while True:
            found = _LANDMARK.search(window.data, search_from - window.start)
            sure_until = window.end if window.holds_the_end else window.end - _LANDMARK_BYTES
            found = found if found and found.start() + window.start < sure_until else None
            self.position = found.start() + window.start if found else sure_until
            text = window.between(passed, self.position)
            self.damage.has_nuls |= b"\0" in text
            self.damage.is_plain_text &= not PART_OF_AN_EVENT.search(text)
            if found or window.holds_the_end:
                return found.lastgroup if found else None
            self._move_window()
            passed = search_from = self.position

    def _flush(self) -> None:
        if not self._waiting:
            return
        texts = [event.text for event in self._waiting]
        events: list[Event] = decode_batch(b"[%s]" % b",".join(texts)) or list(map(decode_unusual, texts))
        self._events.add(events, ((event.start, event.end) for event in self._waiting), self._end_before_waiting)
        self._waiting = []


def _with_points(array: bytes, commas: list[int]) -> bytes:
    text = np.frombuffer(array, np.uint8).copy()
    text[commas] = ord(".")
    return text.tobytes()
