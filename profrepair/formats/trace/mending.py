"""Reads a value that is almost JSON, and works out the edits that make it JSON.

Bytes that a disk or a copy lost can look like a writer's mistake: the start of one name runs into the end of another,
and seems to hold a quote. So each mistake is accepted only in the form in which a writer makes it. What is left
has a doubt, and is marked as a loss; or it is refused, and the caller drops the event.
"""

import re
from typing import NamedTuple

from profrepair.core import limits
from profrepair.core.repairs import Edit
from profrepair.formats.api import common_rules
from profrepair.formats.trace import rules
from profrepair.formats.trace.faults import Fault
from profrepair.formats.trace.window import Window, is_utf8, too_deep

_ONLY_SPELLING = "only the spelling of a value changes, and all around it is whole"
_DOUBT = "the arguments of an event were damaged, so events may be gone"
QUOTE = Fault(rules.BARE_QUOTE, "a quote in a string is not escaped", "escaped quotes", _ONLY_SPELLING)
BACKSLASH = Fault(rules.BARE_BACKSLASH, "a backslash in a string is not escaped", "doubled backslashes", _ONLY_SPELLING)
CONTROL_BYTE = Fault(rules.UNESCAPED_BYTES, "a string holds a control byte", "escaped control bytes", _ONLY_SPELLING)
NOT_UTF8 = Fault(rules.UNESCAPED_BYTES, "a string is not UTF-8", "spelt invalid bytes as text", _ONLY_SPELLING)
BARE_WORD = Fault(rules.BARE_VALUE, "a value is a word with no quotes", "quoted bare words", _ONLY_SPELLING)
NO_VALUE = Fault(rules.BARE_VALUE, "a key has no value", "wrote null for missing values", _ONLY_SPELLING)
DECIMAL_COMMA = Fault(
    common_rules.DECIMAL_COMMA, "a number has a decimal comma", "wrote decimal points", _ONLY_SPELLING
)
SURPLUS_COMMA = Fault(
    rules.MISPLACED_COMMA,
    "a comma has no key or item after it",
    "removed surplus commas",
    "only a comma goes, and the metadata on both sides of it is whole",
)
_LINE_IN_A_NAME = Fault(
    common_rules.STRAY_LINES,
    "a line of other text stands inside the name of an event",
    "kept the event, with the line in its name",
    lost="other output was written into the name of an event, so its time counts under a wrong name",
)
STRAY_LINE = Fault(
    common_rules.STRAY_LINES,
    "other text stands between the lines of the trace",
    "removed stray lines",
    "a line with no quote or brace is no part of an event, and the JSON around it is whole",
)

_LONGEST_STRING = 64 * 1024
_BLANKS = re.compile(rb"[ \t\r\n]*")
_STRAY_LINE = re.compile(rb'(?<=\n)(?!null|true|false)[A-Za-z][^\n"{}\[\]\0]*\n')
_VALID_TEXT = rb'(?>(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)'
_STRING = re.compile(rb'"%s"' % _VALID_TEXT)
KEY = re.compile(rb'"(%s)"[ \t\r\n]*:[ \t\r\n]*' % _VALID_TEXT)
_NUMBER = re.compile(rb"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?(?![\w.])|(?:true|false|null)\b")
_COMMA_NUMBER = re.compile(rb'-?(?:0|[1-9]\d*)(,)(\d+)(?:[eE][-+]?\d+)?(?=[ \t\r\n]*(?:\}|,[ \t\r\n]*"))')
_COMMA_IN_A_FRACTION = re.compile(
    rb'"(?:ts|dur|[\w .]{0,20}(?:per SM|bandwidth|occupancy)[\w ()/%]{0,20})": ?\d++(,)\d{1,6}+(?=\s*(?:\}|,\s*"))'
)
_WORD = re.compile(rb"[-+]?[A-Za-z][\w/.]{0,40}(?:\(ind\))?(?=[ \t\r\n]*[,}\]])")
_KNOWN_WORD = re.compile(rb"[-+]?(?:inf|infinity|nan|nan\(ind\))|n/a|none|true|false", re.IGNORECASE)

_AFTER_MEMBER = re.compile(rb'"(?=[ \t\r\n]*(?:,[ \t\r\n]*"[^"\n]{0,200}"[ \t]*:|\}[ \t\r\n]*(?:[,}\]]|\Z)))')
_AFTER_ITEM = re.compile(rb'"(?=[ \t\r\n]*(?:,[ \t\r\n]*["\d\[{-]|\][ \t\r\n]*[,}\]]))')
_AFTER_NAME = re.compile(rb'"(?=,\s+"pid": )')
_DELIMITER = re.compile(rb"[ \t]*[,}\]\r\n]")
_EVENT_KEY = re.compile(rb'"(?:ph|cat|pid|tid|ts|dur|args|traceEvents)": |\n\s*[{}]')
_NAME_KEY = re.compile(rb'[^"]*(?:(?<!\{)|"[, ]*)"name": "')
_HOLE = bytes(8)
_VALID_ESCAPES = re.compile(rb'(?>(?:[^\\]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)')
_SPECIAL = re.compile(rb'["\\\x00-\x1f]')
_SPECIAL_OR_ESCAPE = re.compile(rb'\\.|["\x00-\x1f]')
_UNDECODED = re.compile("[\udc80-\udcff]")

_FRACTIONS = re.compile(rb"^ts$|^dur$|per SM|bandwidth|occupancy")
_ALWAYS_FILLED = re.compile(
    rb".* id|id|Ev Idx|Sequence number|Trace .*|Input .*|Concrete Inputs|name|labels|sort_index|Op count|c?b?id|queued"
    rb"|device|context|stream|correlation|bytes|grid|block|.* per (?:SM|thread)|.*memory.*|est\. .*|Total .*|Addr|Bytes"
    rb"|Device .*|kind|ph|cat|pid|tid|ts|dur|args",
    re.IGNORECASE,
)
_LABEL_CATEGORY = re.compile(rb'"[^"]*(?:annotation|python)[^"]*"')


class Mended(NamedTuple):
    end: int
    text: bytes
    """The value as strict JSON."""
    edits: list[tuple[Fault, Edit]]


class _NotMendableError(Exception):
    pass


def mend(window: Window, position: int, is_event: bool) -> Mended | None:
    """The event or the value of a top-level key that starts here."""
    mender, start = _Mender(window, is_event), position - window.start
    try:
        end = mender.value(start, b"", 0)
    except _NotMendableError:
        return None
    pieces, kept_from = [], position
    mender.edits.sort(key=lambda pair: pair[1])
    for _, edit in mender.edits:
        pieces += [window.between(kept_from, edit.start), edit.text]
        kept_from = edit.end
    end += window.start
    return Mended(end, b"".join([*pieces, window.between(kept_from, end)]), mender.edits)


def decimal_commas(text: bytes) -> list[int]:
    """Where they surely stand in a stretch of events. `mend` finds these too, far more slowly."""
    return [found.start(1) for found in _COMMA_IN_A_FRACTION.finditer(text)]


class _Mender:
    """Positions count from the start of the window. `key` is None for the items of an array."""

    def __init__(self, window: Window, is_event: bool) -> None:
        self._data, self._offset = window.data, window.start
        self._is_event = is_event
        self._is_label = False
        self._has_category = False
        self.edits: list[tuple[Fault, Edit]] = []

    def value(self, at: int, key: bytes | None, depth: int) -> int:
        if depth > limits.TAG_DEPTH:
            raise too_deep()
        match self._data[at : at + 1]:
            case b"{":
                return self._object(at + 1, depth + 1)
            case b"[":
                return self._array(at + 1, depth + 1)
            case b'"':
                return self._string(at, key, depth)
            case b"," | b"}" if key is not None:
                self._edit(self._proven(NO_VALUE, not _ALWAYS_FILLED.fullmatch(key), depth), at, at, b"null")
                return at
        return self._scalar(at, key, depth)

    def _edit(self, fault: Fault, start: int, end: int, text: bytes) -> None:
        self.edits.append((fault, Edit(start + self._offset, end + self._offset, text)))

    def _is_own_field(self, depth: int) -> bool:
        """The fields of the event itself hold what was measured. Its arguments do not."""
        return self._is_event and depth == 1

    def _proven(self, fault: Fault, is_proven: bool, depth: int) -> Fault:
        if not is_proven and self._is_own_field(depth):
            raise _NotMendableError
        return fault if is_proven else fault._replace(proof="", lost=_DOUBT)

    def _skip(self, at: int) -> int:
        while True:
            blanks = _BLANKS.match(self._data, at)
            at = blanks.end() if blanks else at
            if not (stray := _STRAY_LINE.match(self._data, at)):
                return at
            self._edit(STRAY_LINE, at, at := stray.end(), b"")

    def _object(self, at: int, depth: int) -> int:
        keys: set[bytes] = set()
        at = self._skip(at)
        while self._data[at : at + 1] != b"}":
            key = KEY.match(self._data, at)
            if not key or not is_utf8(key[1]) or (key[1] in keys and self._is_own_field(depth)):
                raise _NotMendableError
            keys.add(key[1])
            at = self._skip(self.value(key.end(), key[1], depth))
            if self._data[at : at + 1] != b",":
                break
            at = self._after_comma(at, b",}", depth)
        return self._closed(at, b"}")

    def _array(self, at: int, depth: int) -> int:
        at = self._skip(at)
        while self._data[at : at + 1] != b"]":
            at = self._skip(self.value(at, None, depth))
            if self._data[at : at + 1] != b",":
                break
            at = self._after_comma(at, b"]", depth)
        return self._closed(at, b"]")

    def _after_comma(self, comma: int, surplus_before: bytes, depth: int) -> int:
        """In an event, a surplus comma may be where lost bytes joined its start to the end of a later one."""
        while True:
            at = self._skip(comma + 1)
            if not (following := self._data[at : at + 1]) or following not in surplus_before:
                return at
            if self._is_own_field(depth) and b"\n" in self._data[comma:at]:
                raise _NotMendableError
            fault = SURPLUS_COMMA._replace(proof="", lost=_DOUBT) if self._is_event else SURPLUS_COMMA
            self._edit(fault, comma, comma + 1, b"")
            if following != b",":
                return at
            comma = at

    def _closed(self, at: int, bracket: bytes) -> int:
        if self._data[at : at + 1] != bracket:
            raise _NotMendableError
        return at + 1

    def _scalar(self, at: int, key: bytes | None, depth: int) -> int:
        if key is not None and (number := _COMMA_NUMBER.match(self._data, at)):
            is_proven = bool(_FRACTIONS.search(key)) and (key not in (b"ts", b"dur") or len(number[2]) <= 6)
            is_proven |= not _ALWAYS_FILLED.fullmatch(key) and not self._is_own_field(depth)
            self._edit(self._proven(DECIMAL_COMMA, is_proven, depth), *number.span(1), b".")
            return number.end()
        if number := _NUMBER.match(self._data, at):
            return number.end()
        if not (word := _WORD.match(self._data, at)):
            raise _NotMendableError
        is_proven = bool(_KNOWN_WORD.fullmatch(word[0])) or not _ALWAYS_FILLED.fullmatch(key or b"")
        self._edit(self._proven(BARE_WORD, is_proven, depth), at, word.end(), b'"%s"' % word[0])
        return word.end()

    def _string(self, at: int, key: bytes | None, depth: int) -> int:
        is_own_field, valid = self._is_own_field(depth), _STRING.match(self._data, at)
        if is_own_field and key != b"name":
            if not valid or not is_utf8(valid[0]):
                raise _NotMendableError
            self._has_category |= key == b"cat"
            self._is_label |= bool(_LABEL_CATEGORY.fullmatch(valid[0]))
            return valid.end()
        close = self._end_of_name(at) if is_own_field else None
        if close is None and valid and _DELIMITER.match(self._data, valid.end()):
            close = valid.end() - 1
        if close is None:
            close = self._end_of_string(at, _AFTER_ITEM if key is None else _AFTER_MEMBER)
        if not valid or close != valid.end() - 1 or not is_utf8(valid[0]):
            self._escape(at + 1, close, depth)
        return close + 1

    def _end_of_name(self, at: int) -> int | None:
        """Kineto writes `"pid"` after the name of a slice."""
        found = _AFTER_NAME.search(self._data, at + 1, at + _LONGEST_STRING)
        return found.start() if found and not _EVENT_KEY.search(self._data, at, found.start()) else None

    def _end_of_string(self, at: int, ending: re.Pattern[bytes]) -> int:
        """The first quote that could end it, or a later one on its line at which its own quotes and braces pair up."""
        first = ending.search(self._data, at + 1, at + _LONGEST_STRING)
        if not first:
            raise _NotMendableError
        for found in ending.finditer(self._data, first.start(), first.start() + 4096):
            text = self._data[at + 1 : found.start()]
            if b"\n" in text or _EVENT_KEY.search(text):
                break
            if b'"' not in text or (text.count(b'"') % 2 == 0 and text.count(b"{") == text.count(b"}")):
                return found.start()
        return first.start()

    def _escape(self, start: int, end: int, depth: int) -> None:
        text = self._data[start:end]
        if _HOLE in text or _EVENT_KEY.search(text):
            raise _NotMendableError
        has_escapes = _VALID_ESCAPES.fullmatch(text) is not None
        specials = list((_SPECIAL_OR_ESCAPE if has_escapes else _SPECIAL).finditer(text))
        quotes = [found.start() for found in specials if found[0] == b'"']
        quote_fault = self._proven(QUOTE, self._are_written_quotes(text, quotes), depth) if quotes else QUOTE
        # Kineto turns the backslash of an escaped quote in metadata into a slash.
        had_backslashes = not self._is_event and all(text[:at].endswith(b"/") for at in quotes)
        # Only a user's label or a Python frame has a line end of its own.
        is_one_line = self._is_own_field(depth) and self._has_category and not self._is_label
        control_fault = _LINE_IN_A_NAME if is_one_line and b"\n" in text else CONTROL_BYTE
        for found in specials:
            at = start + found.start()
            if found[0] == b'"':
                self._edit(quote_fault, at - had_backslashes, at + 1, b'\\"')
            elif found[0] == b"\\":
                self._edit(BACKSLASH, at, at + 1, b"\\\\")
            elif len(found[0]) == 1:
                self._edit(control_fault, at, at + 1, b"\\u%04x" % found[0][0])
        decoded = text.decode("utf-8", "surrogateescape")
        at, done = start, 0
        for invalid in _UNDECODED.finditer(decoded):
            at += len(decoded[done : invalid.start()].encode("utf-8", "surrogateescape"))
            done = invalid.start()
            self._edit(NOT_UTF8, at, at + 1, b"\\\\x%02x" % self._data[at])

    def _are_written_quotes(self, text: bytes, quotes: list[int]) -> bool:
        """False where the first quote may be that of another string, which lost or repeated bytes joined to this."""
        before, after = text[: quotes[0]], text[quotes[0] + 1 :]
        if after.startswith((b":", b", ", b",\n", b',"')) or _NAME_KEY.match(text):
            return False
        if len(quotes) % 2 == 0:
            return b"\n" not in text or self._is_label
        # No name begins with a blank, and no word follows the end of a string.
        if len(quotes) == 1 and after[:1] == b" " and after[1:2].isalnum():
            return b"\n" not in text or self._is_label
        return self._is_label and not (before.rstrip(b": ") and after.startswith(before.rstrip(b": ")))
