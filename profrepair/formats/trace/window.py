"""The part of a stream that is in memory. Positions count from the start of the file."""

import json
import re
from typing import BinaryIO, NamedTuple

import numpy as np

from profrepair.core import limits
from profrepair.core.errors import LimitError
from profrepair.formats.textio.lines import keep_freed_memory

CHUNK_BYTES = limits.MIB
HISTORY_BYTES = 64 * 1024
_FIRST_TRY_BYTES = 4096
# An error this near the end of a piece of text may only mean that the piece ends inside a number or an escape.
_LONGEST_TOKEN = 16
_BLANKS = re.compile(rb"[ \t\r\n]*")


def _refuse_constant(word: str) -> None:
    raise ValueError(word)


_STRICT = json.JSONDecoder(parse_constant=_refuse_constant)


class Value(NamedTuple):
    parsed: object
    end: int


def too_deep() -> LimitError:
    return LimitError(f"its JSON is nested more than {limits.TAG_DEPTH} levels deep, which is the limit")


def is_utf8(raw: bytes) -> bool:
    try:
        return raw.isascii() or bool(raw.decode())
    except UnicodeDecodeError:
        return False


class Window:
    def __init__(self, stream: BinaryIO) -> None:
        keep_freed_memory()
        self._stream = stream
        self.data = b""
        self.start = 0
        self.holds_the_end = False
        self._line = 1
        self.move_to(0)

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    def move_to(self, position: int, ahead: int = CHUNK_BYTES // 2) -> None:
        """Hold at least `ahead` bytes from this position on, and a few before it."""
        if self.holds_the_end or self.end - position >= ahead:
            return
        dropped = max(position - self.start - HISTORY_BYTES, 0)
        self._line += int(np.count_nonzero(np.frombuffer(self.data, np.uint8, dropped) == ord("\n")))
        wanted = max(position + ahead - self.end, CHUNK_BYTES)
        more = self._stream.read(wanted)
        self.holds_the_end = len(more) < wanted
        self.data, self.start = b"".join([memoryview(self.data)[dropped:], more]), self.start + dropped

    def between(self, start: int, end: int) -> bytes:
        return self.data[max(start - self.start, 0) : end - self.start]

    def byte(self, position: int) -> bytes:
        return self.between(position, position + 1)

    def line_of(self, position: int) -> int:
        return self._line + self.data.count(b"\n", 0, max(position - self.start, 0))

    def excerpt(self, position: int) -> bytes:
        """The line around a position, or as much of a long one as helps."""
        before, after = self.between(position - 80, position), self.between(position, position + 80)
        return (before.rpartition(b"\n")[2] + after.partition(b"\n")[0]).strip()

    def after(self, pattern: re.Pattern[bytes], position: int) -> int | None:
        """Where the pattern ends, if it matches here."""
        found = pattern.match(self.data, position - self.start)
        return found.end() + self.start if found else None

    def after_blanks(self, position: int) -> int:
        while True:
            self.move_to(position)
            position = self.after(_BLANKS, position) or position
            if position < self.end or self.holds_the_end:
                self.move_to(position)
                return position

    def value(self, position: int) -> Value | None:
        """The strict JSON value that starts here. Its strings are read as Latin-1, so that offsets stay bytes."""
        size = _FIRST_TRY_BYTES
        while True:
            self.move_to(position, size)
            raw = self.between(position, position + size)
            try:
                parsed, length = _STRICT.raw_decode(raw.decode("latin-1"))
                return Value(parsed, position + length) if is_utf8(raw[:length]) else None
            except json.JSONDecodeError as error:
                if len(raw) < size or not (error.pos > size - _LONGEST_TOKEN or error.msg.startswith("Unterminated")):
                    return None
            except ValueError:
                return None
            except RecursionError:
                raise too_deep() from None
            if size >= limits.WHOLE_FILE_BYTES:
                most = limits.WHOLE_FILE_BYTES // limits.MIB
                raise LimitError(f"one event or one item of its metadata is over {most} MiB, which is the limit")
            size *= 4
