"""Backslashes that happen to be valid JSON, as in `torch\\nn`, in a file whose writer escapes none."""

import re
from array import array
from collections.abc import Collection

from profrepair.core.repairs import Edit
from profrepair.formats.trace import mending, rules
from profrepair.formats.trace.faults import Faults, Place

_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_AS_WRITTEN = str.maketrans({"\b": "\\b", "\f": "\\f", "\n": "\\n", "\r": "\\r", "\t": "\\t"})


class Backslashes:
    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._positions = array("q")
        self._writer_escapes = False

    @property
    def are_all_bare(self) -> bool:
        return not self._writer_escapes and self._faults.has(rules.BARE_BACKSLASH)

    def note(self, text: bytes, offset: int, edits: Collection[Edit] = ()) -> None:
        """Takes bytes that stay in the file, and the edits that they get already."""
        if self._writer_escapes or b"\\" not in text:
            return
        edited = {edit.start for edit in edits}
        for found in _ESCAPE.finditer(text):
            if found.start() + offset not in edited:
                self._positions.append(found.start() + offset)
                self._writer_escapes |= found[0][1:] in b'\\"u'

    def double_if_bare(self) -> None:
        if self.are_all_bare:
            edits = (Edit(at, at + 1, b"\\\\") for at in self._positions)
            self._faults.add(mending.BACKSLASH, Place(None, None), edits, count=0)

    @staticmethod
    def as_written(name: str) -> str:
        """A name whose backslashes were taken for escapes, as it stands in the file."""
        return name.translate(_AS_WRITTEN)
