"""The bulk path: reads a stretch of a log's lines at once, and stops at the first that needs more care."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from profrepair.formats.cuda_log import faults
from profrepair.formats.cuda_log.careful import moved, needs_care, removal
from profrepair.formats.cuda_log.contents import Contents
from profrepair.formats.cuda_log.endings import without_line_end
from profrepair.formats.cuda_log.faults import Fault
from profrepair.formats.cuda_log.forms import Form
from profrepair.formats.cuda_log.gaps import is_harmless_between_rows, stands_alone
from profrepair.formats.cuda_log.grammar import KEY_FAULTS, Grammar, Row
from profrepair.formats.cuda_log.ledger import Ledger
from profrepair.formats.cuda_log.rows import Integers, Rows
from profrepair.formats.cuda_log.scanning import Text
from profrepair.repairs import Edit

_SHAPE = bytes.maketrans(b"123456789", b"000000000")
"""Lines that differ only in which digits they have get one verdict."""
_MOST_FORMS = 100
_MOST_NEW_FORMS = 12
"""In one stretch: each costs a pass over what is left of it."""
_MOST_SHAPE_BYTES = 16 << 20
_UNKNOWN = -1


@dataclass
class _Knowledge:
    """What was learnt of the lines under one header."""

    grammar: Grammar
    forms: dict[Form, int] = field(default_factory=dict)
    """With the number of rows that each read last time."""
    faults: dict[Fault, int] = field(default_factory=dict)
    verdicts: dict[bytes, int] = field(default_factory=dict)
    """By shape, the number in `faults` of what is wrong with a line that is no row."""
    shape_bytes: int = 0

    def numbers_of(self, *wanted: Fault) -> list[int]:
        return [self.faults[fault] for fault in wanted if fault in self.faults]

    def remember(self, shape: bytes, fault: Fault) -> int:
        number = self.faults.setdefault(fault, len(self.faults))
        if self.shape_bytes > _MOST_SHAPE_BYTES:
            self.verdicts, self.shape_bytes = {}, 0
        if fault.message not in KEY_FAULTS:
            self.verdicts[shape] = number
            self.shape_bytes += len(shape) + 100
        return number


@dataclass
class _Stretch:
    """Lines are known by their indexes in the block."""

    text: Text
    first: int
    end: int
    left: Integers
    """The lines that no form has read."""
    parts: list[tuple[Rows, tuple[Fault, ...]]] = field(default_factory=list)
    new_forms: int = 0


class BulkReader:
    def __init__(self, contents: Contents, ledger: Ledger, wanted: Container[str] | None) -> None:
        self._contents = contents
        self._ledger = ledger
        self._wanted = wanted
        self._known = _Knowledge(contents.grammar)

    def read(self, text: Text, first: int, end: int) -> tuple[int, bool]:
        """Read the lines from index `first`. Give the index of the first that was not read, and if `end` was seen.

        Unless the log stands in other text, the last row is left for the line reader, with the lines that follow
        it: they can be judged only with what comes next.
        """
        if self._known.grammar is not self._contents.grammar:
            self._known = _Knowledge(self._contents.grammar)
        known, stretch = self._known, _Stretch(text, first, end, np.arange(first, end))
        for form in sorted(known.forms, key=known.forms.__getitem__, reverse=True):
            self._try(form, stretch)
        if len(known.forms) > _MOST_FORMS:
            known.forms = {form: count for form, count in known.forms.items() if count > 1}
        while (verdicts := self._judge_the_rest(stretch)) is None:
            pass
        saw_the_end = stretch.end == end
        if not known.grammar.in_other_text:
            is_in_a_gap = np.zeros(stretch.end - first, np.bool_)
            is_in_a_gap[stretch.left[np.isin(verdicts, known.numbers_of(faults.STRAY, faults.BLANK))] - first] = True
            stretch.end = first if is_in_a_gap.all() else stretch.end - 1 - int(is_in_a_gap[::-1].argmin())
            is_read = stretch.left < stretch.end
            stretch.left, verdicts = stretch.left[is_read], verdicts[is_read]
        self._add_rows(stretch)
        self._add_faults(stretch, verdicts)
        return stretch.end, saw_the_end

    def _try(self, form: Form, stretch: _Stretch) -> None:
        names = self._contents.logs[-1].names
        has_rivals = any(other.delimiter_count == form.delimiter_count for other in self._known.forms if other != form)
        rows = form.read(stretch.text, stretch.left, names, self._wanted, has_rivals) if len(stretch.left) else None
        self._known.forms[form] = len(rows or ())
        if rows:
            stretch.parts.append((rows, form.faults))
            is_left = np.ones(stretch.end, np.bool_)
            is_left[rows.lines - stretch.text.block.first_line] = False
            stretch.left = stretch.left[is_left.take(stretch.left)]

    def _judge_the_rest(self, stretch: _Stretch) -> Integers | None:
        """A fault's number for each line that is left, or `_UNKNOWN` for a row. None if a new form took some."""
        known, text, left = self._known, stretch.text, stretch.left
        shapes = _shapes(text, left)
        verdicts = np.array(list(map(known.verdicts.get, shapes, repeat(_UNKNOWN))), np.intp)
        unknown = np.flatnonzero(verdicts == _UNKNOWN)
        singles: dict[tuple[Fault, ...], list[tuple[int, Row]]] = defaultdict(list)
        for place in unknown.tolist():
            if shapes[place] in known.verdicts:
                verdicts[place] = known.verdicts[shapes[place]]
                continue
            line = text.line(text.block.first_line + left[place])
            verdict = None if needs_care(line.text) else known.grammar.read(without_line_end(line.text))
            if isinstance(verdict, Row) and known.grammar.layout and faults.STRAY_TEXT not in verdict.edits:
                if self._learns_from(verdict, line.text, stretch):
                    return None
                singles[tuple(verdict.edits)].append((line.number, verdict))
            elif not isinstance(verdict, Fault) or not _needs_no_context(line.text, verdict, known.grammar):
                stretch.end, stretch.left, verdicts = int(left[place]), left[:place], verdicts[:place]
                break
            else:
                verdicts[place] = known.remember(shapes[place], verdict)
        names = self._contents.logs[-1].names
        stretch.parts += [(Rows.of(rows, names), row_faults) for row_faults, rows in singles.items()]
        return verdicts

    def _learns_from(self, row: Row, line: bytes, stretch: _Stretch) -> bool:
        if stretch.new_forms == _MOST_NEW_FORMS:
            return False
        stretch.new_forms += 1
        form = Form.of(row, line)
        if form is None or form in self._known.forms:
            return False
        self._try(form, stretch)
        return True

    def _add_rows(self, stretch: _Stretch) -> None:
        text = stretch.text
        until_line = text.block.first_line + stretch.end
        for rows, row_faults in stretch.parts:
            for fault in row_faults:
                numbers = rows.lines[rows.lines < until_line]
                edits = self._edits(text, numbers - text.block.first_line, fault)
                self._ledger.add_many(fault, numbers, lambda number: text.line(number).text, edits)
        if rows := Rows.merged((rows for rows, _ in stretch.parts), until_line):
            self._contents.add_rows(rows, text.line)

    def _edits(self, text: Text, indexes: Integers, fault: Fault) -> Iterator[Edit]:
        by_shape: dict[bytes, list[Edit]] = {}
        for line, shape in zip(text.lines(indexes), _shapes(text, indexes), strict=True):
            if shape not in by_shape:
                row = self._known.grammar.read(without_line_end(line.text))
                assert isinstance(row, Row)
                by_shape[shape] = row.edits[fault]
            yield from moved(by_shape[shape], line.offset)

    def _add_faults(self, stretch: _Stretch, verdicts: Integers) -> None:
        """Also tell which of the lines belong to the log."""
        contents, text, first = self._contents, stretch.text, stretch.first
        is_own, last_stray = np.ones(stretch.end - first, np.bool_), -1
        for fault, number in self._known.faults.items():
            indexes = stretch.left[verdicts == number]
            if not len(indexes):
                continue
            is_own[indexes - first] = bool(fault.lost)
            last_stray = int(indexes[-1]) if fault is faults.STRAY else last_stray
            if not contents.grammar.in_other_text:
                numbers = indexes + text.block.first_line
                edits = self._removals(text, indexes, fault)
                self._ledger.add_many(fault, numbers, lambda number: text.line(number).text, edits)
        bounds = np.flatnonzero(np.diff(is_own, prepend=False, append=False)) + first
        offsets = text.starts.take(bounds if contents.keeps_spans else bounds[-2:]) + text.block.offset
        for start, end in offsets.reshape(-1, 2).tolist():
            contents.claim(start, end)
        if last_stray >= 0:
            contents.pass_other_text()
            contents.follows_own_line = bool(len(bounds) and bounds[-1] > last_stray)

    def _removals(self, text: Text, indexes: Integers, fault: Fault) -> Iterator[Edit]:
        for line in text.lines(indexes):
            yield from removal(line, fault, self._contents)


def _needs_no_context(text: bytes, fault: Fault, grammar: Grammar) -> bool:
    """Can a line that is no row be judged without the lines around it?"""
    if grammar.in_other_text:
        return not fault.lost
    return stands_alone(text, fault, grammar) or is_harmless_between_rows(text, fault, grammar)


def _shapes(text: Text, indexes: Integers) -> list[bytes]:
    if not len(indexes):
        return []
    first, end = int(indexes[0]), int(indexes[-1]) + 1
    if 8 * len(indexes) < end - first:
        return [line.text[:-1].translate(_SHAPE) for line in text.lines(indexes)]
    shapes = text.block.data[text.starts[first] : text.starts[end] - 1].translate(_SHAPE).split(b"\n")
    return shapes if len(shapes) == len(indexes) else list(map(shapes.__getitem__, (indexes - first).tolist()))
