"""What the rest of a log shows about a CSV row or a piece of one. Nothing in CSV marks the start of a row."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from profrepair.core.meaning import Kind
from profrepair.formats.cuda_log.columns import CLOCKS, GPU_START, METHOD, TIMESTAMP, kind_of
from profrepair.formats.cuda_log.contents import Contents
from profrepair.formats.cuda_log.endings import Ending
from profrepair.formats.cuda_log.grammar import Row
from profrepair.formats.cuda_log.rows import value_of

_WHOLE_NAME = rb"(?m)method=\[ (\S++) \]|(?:^|,)([A-Za-z_$][\w$]*+)(?=,\d++\.\d{3},)"
_TYPICAL_START = rb"_Z[\dNL]|memcpy"
"""Of a mangled name, or of the driver's name for a copy."""
_MIN_SHARED_LETTERS = 6
"""A line that shares fewer with a kernel's name may do so by chance."""
_MAX_SEARCHED_LETTERS = 4096


class Neighbours:
    """Knows the names of the rows so far and of the current block, and the latest row's start time."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._block = b""
        self._counts: Counter[bytes] | None = None
        self._uncounted_names: set[bytes] = set()
        self._latest: dict[str, bytes] = {}

    def begin_block(self, data: bytes) -> None:
        self._block, self._counts = data, None

    def add(self, row: Row) -> None:
        """Note a row that its log has not counted yet."""
        self._latest = row.texts()
        self._uncounted_names.add(self._latest[METHOD])

    def rows_were_counted(self) -> None:
        self._latest, self._uncounted_names = {}, set()

    def has_key(self, key: bytes) -> bool:
        return key + b"=[" in self._block

    def has_name(self, name: bytes, times: int = 1) -> bool:
        """Is it the driver's, or that of an earlier row, or found in the block so many times?"""
        logs = self._contents.logs
        if name in self._uncounted_names or (logs and logs[-1].names.latest_width(name)):
            return True
        return kind_of(name) is Kind.COPY or self._names_in_block()[name] >= times

    def has_only_mangled_kernels(self) -> bool:
        names = self._names_in_block()
        return any(name.startswith(b"_Z") for name in names) and all(re.match(_TYPICAL_START, it) for it in names)

    def begins_like_a_name(self, text: bytes) -> bool:
        """Is the text the start of a name in the log, with or without other text after it?"""
        if re.match(_TYPICAL_START, text):
            return True
        return any(name.startswith(text[:_MIN_SHARED_LETTERS]) for name in (b"memcpy", b"_Z", *self._names_in_block()))

    def start_of(self, row: Row, lines_above: Sequence[bytes]) -> Ending:
        """Does one of the lines above the row, which are no rows, begin with the row's first characters?"""
        column, start, end = row.cells[0]
        cell = row.text[start:end]
        if row.layout != "csv" or start:
            return Ending.WHOLE
        if column == METHOD:
            return self._start_of_name(cell, lines_above)
        if column in CLOCKS and len(cell) == 16:
            return Ending.WHOLE
        if not any(re.match(rb"[0-9a-f]" if column in CLOCKS else rb"\d", line) for line in lines_above):
            return Ending.WHOLE
        latest = self._latest_start()
        if latest is None:
            return Ending.CUT if column in CLOCKS else Ending.UNSURE
        return Ending.CUT if value_of(column, cell) < latest else Ending.UNSURE

    def _start_of_name(self, name: bytes, lines_above: Sequence[bytes]) -> Ending:
        is_known = self.has_name(name, times=2)
        if any(self.has_name(start + name) for line in lines_above for start in _starts_of_a_name(line)):
            return Ending.UNSURE if is_known else Ending.CUT
        if re.match(_TYPICAL_START, name):
            return Ending.WHOLE
        if any(re.match(_TYPICAL_START, line) for line in lines_above):
            return Ending.UNSURE if is_known else Ending.CUT
        return (
            Ending.WHOLE if is_known or not any(re.match(rb"[A-Za-z_$]", it) for it in lines_above) else Ending.UNSURE
        )

    def _latest_start(self) -> float | None:
        """In the first column's unit, or None."""
        contents = self._contents
        columns = contents.grammar.columns or ()
        column = GPU_START if GPU_START in columns else TIMESTAMP
        if contents.waiting or not contents.logs or columns[0] != column:
            return None
        if column in self._latest:
            return value_of(column, self._latest[column])
        last = contents.logs[-1].last_start
        return last[1] if last else None

    def _names_in_block(self) -> Counter[bytes]:
        if self._counts is None:
            self._counts = Counter(pair or cell for pair, cell in re.findall(_WHOLE_NAME, self._block))
        return self._counts


def _starts_of_a_name(line: bytes) -> Iterator[bytes]:
    word = re.match(rb"[\w$]*+", line[:_MAX_SEARCHED_LETTERS])
    return (line[:size] for size in range(1, word.end() + 1 if word else 0))
