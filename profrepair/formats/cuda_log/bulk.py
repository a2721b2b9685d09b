"""The bulk path: reads a range of a log's lines at once, and stops at the first that needs the line reader."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import repeat

import numpy as np

from profrepair.core.repairs import Edit, PackedEdits
from profrepair.formats.cuda_log import faults
from profrepair.formats.cuda_log.contents import Contents
from profrepair.formats.cuda_log.endings import without_line_end
from profrepair.formats.cuda_log.fault_collector import FaultCollector
from profrepair.formats.cuda_log.faults import Fault
from profrepair.formats.cuda_log.gaps import is_harmless_between_rows, stands_alone
from profrepair.formats.cuda_log.grammar import KEY_FAULTS, Grammar, Row
from profrepair.formats.cuda_log.line_reader import moved, needs_line_reader, removal
from profrepair.formats.cuda_log.rows import Integers, Rows
from profrepair.formats.cuda_log.scanning import Text
from profrepair.formats.cuda_log.templates import RowTemplate
from profrepair.formats.textio.packing import packed, removals_of

_SHAPE = bytes.maketrans(b"123456789", b"000000000")
"""Lines that differ only in which digits they have get one verdict."""
_MAX_TEMPLATES = 100
_MAX_NEW_TEMPLATES = 12
"""In one range of lines: each costs a pass over what is left of it."""
_MAX_SHAPE_BYTES = 16 << 20
_UNKNOWN = -1


@dataclass
class _Cache:
    """The templates and verdicts that were learnt from the lines under one header."""

    grammar: Grammar
    templates: dict[RowTemplate, int] = field(default_factory=dict)
    """With the number of rows that each read last time."""
    faults: dict[Fault, int] = field(default_factory=dict)
    verdicts: dict[bytes, int] = field(default_factory=dict)
    """By shape, the number in `faults` of what is wrong with a line that is no row."""
    shape_bytes: int = 0

    def numbers_of(self, *wanted: Fault) -> list[int]:
        return [self.faults[fault] for fault in wanted if fault in self.faults]

    def remember(self, shape: bytes, fault: Fault) -> int:
        number = self.faults.setdefault(fault, len(self.faults))
        if self.shape_bytes > _MAX_SHAPE_BYTES:
            self.verdicts, self.shape_bytes = {}, 0
        if fault.message not in KEY_FAULTS:
            self.verdicts[shape] = number
            self.shape_bytes += len(shape) + 100
        return number


@dataclass
class _LineRange:
    """The lines that one call of `BulkReader.read` works on, by their indexes in the block."""

    text: Text
    first: int
    end: int
    left: Integers
    """The lines that no template has read."""
    parts: list[tuple[Rows, tuple[Fault, ...]]] = field(default_factory=list)
    new_templates: int = 0


class BulkReader:
    """Learns a template from each new kind of row, and matches all lines against it with numpy."""

    def __init__(self, contents: Contents, collector: FaultCollector, wanted: Container[str] | None) -> None:
        self._contents = contents
        self._collector = collector
        self._wanted = wanted
        self._cache = _Cache(contents.grammar)

    def read(self, text: Text, first: int, end: int) -> tuple[int, bool]:
        """Read the lines from index `first`. Give the index of the first that was not read, and if `end` was seen.

        Unless the log stands in other text, the last row is left for the line reader, with the lines that follow
        it: they can be judged only with what comes next.
        """
        if self._cache.grammar is not self._contents.grammar:
            self._cache = _Cache(self._contents.grammar)
        cache, line_range = self._cache, _LineRange(text, first, end, np.arange(first, end))
        for template in sorted(cache.templates, key=cache.templates.__getitem__, reverse=True):
            self._try(template, line_range)
        if len(cache.templates) > _MAX_TEMPLATES:
            cache.templates = {template: count for template, count in cache.templates.items() if count > 1}
        while (verdicts := self._classify_the_rest(line_range)) is None:
            pass
        saw_the_end = line_range.end == end
        if not cache.grammar.in_other_text:
            is_in_a_gap = np.zeros(line_range.end - first, np.bool_)
            is_in_a_gap[line_range.left[np.isin(verdicts, cache.numbers_of(faults.STRAY, faults.BLANK))] - first] = True
            line_range.end = first if is_in_a_gap.all() else line_range.end - 1 - int(is_in_a_gap[::-1].argmin())
            is_read = line_range.left < line_range.end
            line_range.left, verdicts = line_range.left[is_read], verdicts[is_read]
        self._add_rows(line_range)
        self._add_faults(line_range, verdicts)
        return line_range.end, saw_the_end

    def _try(self, template: RowTemplate, line_range: _LineRange) -> None:
        names = self._contents.logs[-1].names
        has_similar_templates = any(
            other.delimiter_count == template.delimiter_count for other in self._cache.templates if other != template
        )
        rows = (
            template.read(line_range.text, line_range.left, names, self._wanted, has_similar_templates)
            if len(line_range.left)
            else None
        )
        self._cache.templates[template] = len(rows or ())
        if rows:
            line_range.parts.append((rows, template.faults))
            is_left = np.ones(line_range.end, np.bool_)
            is_left[rows.lines - line_range.text.block.first_line] = False
            line_range.left = line_range.left[is_left.take(line_range.left)]

    def _classify_the_rest(self, line_range: _LineRange) -> Integers | None:
        """A fault's number for each line that is left, or `_UNKNOWN` for a row. None if a new template took some."""
        cache, text, left = self._cache, line_range.text, line_range.left
        shapes = _shapes(text, left)
        verdicts = np.array(list(map(cache.verdicts.get, shapes, repeat(_UNKNOWN))), np.intp)
        unknown = np.flatnonzero(verdicts == _UNKNOWN)
        singles: dict[tuple[Fault, ...], list[tuple[int, Row]]] = defaultdict(list)
        for place in unknown.tolist():
            if shapes[place] in cache.verdicts:
                verdicts[place] = cache.verdicts[shapes[place]]
                continue
            line = text.line(text.block.first_line + left[place])
            verdict = None if needs_line_reader(line.text) else cache.grammar.read(without_line_end(line.text))
            if isinstance(verdict, Row) and cache.grammar.layout and faults.STRAY_TEXT not in verdict.edits:
                if self._learns_template(verdict, line.text, line_range):
                    return None
                singles[tuple(verdict.edits)].append((line.number, verdict))
            elif not isinstance(verdict, Fault) or not _needs_no_context(line.text, verdict, cache.grammar):
                line_range.end, line_range.left, verdicts = int(left[place]), left[:place], verdicts[:place]
                break
            else:
                verdicts[place] = cache.remember(shapes[place], verdict)
        names = self._contents.logs[-1].names
        line_range.parts += [(Rows.of(rows, names), row_faults) for row_faults, rows in singles.items()]
        return verdicts

    def _learns_template(self, row: Row, line: bytes, line_range: _LineRange) -> bool:
        if line_range.new_templates == _MAX_NEW_TEMPLATES:
            return False
        line_range.new_templates += 1
        template = RowTemplate.of(row, line)
        if template is None or template in self._cache.templates:
            return False
        self._try(template, line_range)
        return True

    def _add_rows(self, line_range: _LineRange) -> None:
        text = line_range.text
        until_line = text.block.first_line + line_range.end
        for rows, row_faults in line_range.parts:
            for fault in row_faults:
                numbers = rows.lines[rows.lines < until_line]
                edits = self._edits(text, numbers - text.block.first_line, fault)
                self._collector.add_many(fault, numbers, lambda number: text.line(number).text, edits)
        if rows := Rows.merged((rows for rows, _ in line_range.parts), until_line):
            self._contents.add_rows(rows, text.line)

    def _edits(self, text: Text, indexes: Integers, fault: Fault) -> Iterator[Edit | PackedEdits]:
        yield from packed(self._single_edits(text, indexes, fault))

    def _single_edits(self, text: Text, indexes: Integers, fault: Fault) -> Iterator[Edit]:
        by_shape: dict[bytes, list[Edit]] = {}
        for line, shape in zip(text.lines(indexes), _shapes(text, indexes), strict=True):
            if shape not in by_shape:
                row = self._cache.grammar.read(without_line_end(line.text))
                assert isinstance(row, Row)
                by_shape[shape] = row.edits[fault]
            yield from moved(by_shape[shape], line.offset)

    def _add_faults(self, line_range: _LineRange, verdicts: Integers) -> None:
        """Also tell which of the lines belong to the log."""
        contents, text, first = self._contents, line_range.text, line_range.first
        is_own, last_stray = np.ones(line_range.end - first, np.bool_), -1
        for fault, number in self._cache.faults.items():
            indexes = line_range.left[verdicts == number]
            if not len(indexes):
                continue
            is_own[indexes - first] = bool(fault.lost)
            last_stray = int(indexes[-1]) if fault is faults.STRAY else last_stray
            if not contents.grammar.in_other_text:
                numbers = indexes + text.block.first_line
                edits = self._removals(text, indexes, fault)
                self._collector.add_many(fault, numbers, lambda number: text.line(number).text, edits)
        bounds = np.flatnonzero(np.diff(is_own, prepend=False, append=False)) + first
        offsets = text.starts.take(bounds if contents.keeps_spans else bounds[-2:]) + text.block.offset
        for start, end in offsets.reshape(-1, 2).tolist():
            contents.claim(start, end)
        if last_stray >= 0:
            contents.pass_other_text()
            contents.follows_own_line = bool(len(bounds) and bounds[-1] > last_stray)

    def _removals(self, text: Text, indexes: Integers, fault: Fault) -> Iterator[Edit | PackedEdits]:
        if fault is faults.FUSED:
            yield from packed(edit for line in text.lines(indexes) for edit in removal(line, fault, self._contents))
        else:
            yield from removals_of(*(text.starts[at] + text.block.offset for at in (indexes, indexes + 1)))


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
