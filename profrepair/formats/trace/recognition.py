"""Tells a trace from other JSON by its first bytes."""

import codecs
import re

from profrepair.formats.api.reading import HEAD_BYTES

_USUAL_NAME = re.compile(r"\.pt\.trace\.json(?:\.gz)?(?:\.tmp)?$")
_LIKELY_NAME = re.compile(r"(?:^|\.)trace\.json(?:\.gz)?(?:\.tmp)?$")
_JSON_NAME = re.compile(r"\.json(?:\.tmp)?$")
_RANK_IN_NAME = re.compile(r"(?:(?<![a-z])rank[-_]?|^trace_events\.)(\d{1,7})(?!\d)", re.IGNORECASE)

_STRING = re.compile(rb'"(?>(?:[^"\\]|\\.)*)"')
_EVENTS_KEY = re.compile(rb'"traceEvents"\s*:\s*\[')
_TIME_UNIT = re.compile(rb'"displayTimeUnit"\s*:\s*"[mn]s"')
_KINETO = re.compile(rb'\s*\{\s*"schemaVersion": ?1,')
_KINETO_KEY = re.compile(rb'"(?:deviceProperties|computeProperties|distributedInfo|traceEvents)"\s*:')
_KINETO_EVENT = re.compile(rb'\n  \{\r?\n    "ph": "X",\s+"cat": "')
_EVENT_ON_A_LINE = re.compile(rb'\n,?\{[^{}\n]{0,2000}"ph": ?"[XBE]"')
_KINETO_OPENING = b'{"schemaVersion":1,"deviceProperties":'
_FIRST_EVENT = re.compile(rb"\s*\[\s*(?:\{\s*\}\s*,\s*)?\{((?>(?:[^{}]|\{(?>(?:[^{}]|\{[^{}]*+\})*)\})*))")
_PHASE = re.compile(rb'"ph"\s*:\s*"[A-Za-z]"')
_PLACE = re.compile(rb'"(?:pid|tid)"\s*:')
_PLAIN_LINES = re.compile(rb'(?:[^\n{}\[\]"\0]*\n){1,5}')
ROCPROF_TRACK_NAME = re.compile(rb',\{"args":\{"name":"[^"\n]*"\},"ph":"M",[^{}\n]*\}\s*')


def has_usual_name(name: str) -> bool:
    return bool(_USUAL_NAME.search(name))


def rank_in_name(name: str) -> int | None:
    found = _RANK_IN_NAME.search(name)
    return int(found[1]) if found else None


def is_trace(name: str, head: bytes) -> bool:
    head = head.removeprefix(codecs.BOM_UTF8)
    if _begins_as_a_trace(head) or ROCPROF_TRACK_NAME.match(head):
        return True
    if not _JSON_NAME.search(name):
        return False
    if _LIKELY_NAME.search(name) and _is_too_short_to_tell(head):
        return True
    # Only under such a name, since a job's log may quote a trace, and a log is never edited.
    if (lines := _PLAIN_LINES.match(head)) and _begins_as_a_trace(head[lines.end() :]):
        return True
    # Its start is a hole, or its first event is broken.
    if b"\0" in head[:4096]:
        return bool(_KINETO_EVENT.search(head) or _EVENT_ON_A_LINE.search(head))
    return bool(_LIKELY_NAME.search(name) and head.startswith(b"[\n") and _EVENT_ON_A_LINE.search(head))


def _begins_as_a_trace(head: bytes) -> bool:
    first = head.lstrip()[:1]
    if first == b"[":
        event = _FIRST_EVENT.match(head)
        return bool(event and _PHASE.search(event[1]) and _PLACE.search(event[1]))
    if first != b"{":
        return False
    if _KINETO.match(head) and _KINETO_KEY.search(head):
        return True
    # `find` is ten times as fast as a pattern, which counts in a long head.
    first_key = head.find(b'"traceEvents"')
    if first_key < 0 or not (key := _EVENTS_KEY.search(head, first_key)):
        # A tool that sorts keys puts the events last, after metadata that can be longer than the head.
        is_full = len(head) >= HEAD_BYTES - len(codecs.BOM_UTF8)
        return is_full and _is_at_top_level(head, _TIME_UNIT.search(head, 0, HEAD_BYTES))
    return _is_at_top_level(head, key) or bool(_KINETO_EVENT.match(head, key.end()))


def _is_at_top_level(head: bytes, key: re.Match[bytes] | None) -> bool:
    before = _STRING.sub(b"", head[: key.start()]) if key else b""
    return before.count(b"{") - before.count(b"}") == 1 and before.count(b"[") == before.count(b"]")


def _is_too_short_to_tell(head: bytes) -> bool:
    return _KINETO_OPENING.startswith(b"".join(head.split()))
