"""One table of a text profile: its timers, or its user events."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from profrepair.findings import Rule
from profrepair.formats import common_rules
from profrepair.formats.lines import Line
from profrepair.formats.reading import Reading
from profrepair.formats.tau import rules
from profrepair.formats.tau.numbers import PLAIN, Spelling
from profrepair.formats.tau.text.bulk import MOST_LINES_IN_A_NAME, Shape, parse_flawed, parse_sound
from profrepair.formats.tau.text.cursor import Cursor, is_ended, is_hole
from profrepair.formats.tau.text.grammar import LIKE_A_ROW, STRUCTURE
from profrepair.formats.tau.text.header import Header, flag_indent
from profrepair.formats.tau.text.lint import DROPS_THE_REST, flag_stray, skip_hole
from profrepair.formats.tau.text.rows import Row, TextRows, parse_row
from profrepair.repairs import Edit, Repair, for_viewer, safe, unsafe
from profrepair.text import plural

_NAME_THEN_NUMBER = re.compile(rb'.+?" +\d[\d.]*(?: +\d|\s*$)')
_ROW_AFTER_A_ROW = re.compile(rb' GROUP="[^"]*"[ \t]*(?=")')
_CALL_LINE = re.compile(rb"[ \t]*" + PLAIN + rb"[ \t]+" + PLAIN + rb"\s*")
_LINE_BREAKS = re.compile(rb"[\r\n]+")
_RULES_OF_FLAWS = (common_rules.DECIMAL_COMMA, rules.MISSPELT_NAN, rules.LINE_BREAK_IN_NAME, common_rules.STRAY_LINES)
_VALUES_STAY = "the row is whole, and keeps its values"
_LEAST_ROWS_FOR_BULK = 10
_ROWS_PER_BATCH = 8192


@dataclass
class Table:
    """Reads rows until a line that belongs to no row. It never relies on the declared count to stop."""

    cursor: Cursor
    header: Header
    reading: Reading
    is_timers: bool
    declared: int | None
    take: Callable[[TextRows], None]
    """Is given each batch of whole rows."""
    whole: int = 0
    unreadable: list[Line] = field(default_factory=list)
    partial: Line | None = None
    """What stands of a row where the file ends."""
    unended: Line | None = None
    """A last row that is taken for whole, though the file ends before its line end."""
    has_groups: bool = False
    _pending: list[tuple[int, int, int, int, list[float]]] = field(default_factory=list)
    _pending_buffer: tuple[bytes, int] = (b"", 0)
    _careful_until_line: int = 0
    _poor_attempts: int = 0
    _follows_hole: bool = False

    @property
    def present(self) -> int:
        return self.whole + len(self.unreadable)

    @property
    def _width(self) -> int:
        return self.header.width if self.is_timers else 5

    def read(self) -> None:
        while (line := self.cursor.peek()) and not self._is_past_the_end(line):
            if is_hole(line):
                skip_hole(self.cursor, self.reading, self.header.line_end)
                self._follows_hole = True
            elif not self._read_bulk(line):
                self._read_carefully(line)
        self._flush()

    def _is_past_the_end(self, line: Line) -> bool:
        text = line.text
        if not text.startswith(b'"') and STRUCTURE.fullmatch(text):
            return True
        if self.is_timers:
            # A row with no GROUP is an event then, and the lines before the events are gone.
            is_due = self._follows_hole or self.present >= (self.declared or 0)
            row = is_due and self.has_groups and is_ended(line) and parse_row(text, 5)
            return bool(row and not row.has_group)
        if self.declared is None or self.present < self.declared or is_hole(line) or not text.strip():
            return False
        # Past the count, only another event shows that the count is too low.
        _, row = self._row_at(line)
        return row is None or row.has_group

    def _read_bulk(self, line: Line) -> bool:
        cursor = self.cursor
        if line.number < self._careful_until_line or (self.declared or 0) - self.whole < _LEAST_ROWS_FOR_BULK:
            return False
        has_groups = self.is_timers and (self.has_groups or b' GROUP="' in line.text)
        shape = Shape(self._width, has_groups, self.is_timers and self.header.has_profile_calls)
        place = (cursor.data, cursor.base, cursor.position, line.number)
        rows = self._flawed_rows(place, shape) if self._poor_attempts and has_groups else None
        rows = rows or parse_sound(*place, shape)
        # An attempt looks at the whole buffer, so after each poor one the next waits longer.
        count = 0 if rows is None else len(rows.ends)
        self._poor_attempts += count < 200
        self._careful_until_line = line.number + count + (4 << 2 * min(self._poor_attempts, 5) if count < 200 else 1)
        if rows is None:
            return False
        self._flush()
        cursor.skip(int(rows.ends[-1]) - cursor.position, rows.line(-1) - line.number + rows.excerpt(-1).count(b"\n"))
        self.whole += count
        self.has_groups |= has_groups
        self._hand_over(rows)
        return True

    def _flawed_rows(self, place: tuple[bytes, int, int, int], shape: Shape) -> TextRows | None:
        """A check only counts the rest of the faults of a kind that it has listed. A repair must visit each."""
        found = None if self.reading.repairing else parse_flawed(*place, shape)
        if found is None:
            return None
        rows, flaws = found
        counts = {rule: count for rule, count in zip(_RULES_OF_FLAWS, flaws, strict=True) if count}
        return rows if self.reading.count_more(counts) else None

    def _read_carefully(self, first: Line) -> None:
        line, row = self._row_at(first)
        # The line must be noted before the cursor moves on and perhaps lets go of its buffer.
        buffer = (self.cursor.data, self.cursor.base)
        self.cursor.pass_over(line.text)
        is_last = not is_ended(line) and not self._goes_on_after(line, first)
        if row and not is_ended(line) and not self._is_surely_whole(line, row, is_last):
            row = None
        if row:
            self.unended = line if is_last else None
            self._accept(line, row, buffer)
        elif is_last:
            self.partial = line
        elif LIKE_A_ROW.match(line.text):
            self.unreadable.append(line)
        else:
            flag_stray(line, self.reading)

    def _goes_on_after(self, line: Line, first: Line) -> bool:
        if line.end < first.end:
            repair = safe("put a line end between rows", Edit(line.end, line.end, self.header.line_end))
            self._flag(common_rules.UNREADABLE_ROW, "two rows stand on one line", first, repair)
            return True
        self._follows_hole = True
        return skip_hole(self.cursor, self.reading, self.header.line_end)

    def _is_surely_whole(self, line: Line, row: Row, is_last: bool) -> bool:
        """A row with no line end may have lost digits, unless something follows its last number."""
        if self.is_timers:
            return row.has_group or row.has_bare_group
        is_followed = row.numbers_end < len(line.text)
        return is_followed or (is_last and self.present + 1 >= (self.declared or 0))

    def _row_at(self, line: Line) -> tuple[Line, Row | None]:
        """The row that begins at this line, and its text, which may be more or less than the line."""
        fused = self.is_timers and line.text.count(b'"') > 4 and _ROW_AFTER_A_ROW.search(line.text)
        if fused and (row := parse_row(line.text[: fused.end()], self._width)):
            return line._replace(text=line.text[: fused.end()]), row
        row = parse_row(line.text, self._width)
        if row or not line.text.lstrip().startswith(b'"') or _NAME_THEN_NUMBER.match(line.text.lstrip()):
            return line, row
        text = line.text
        for following in itertools.islice(self.cursor.ahead(), 1, MOST_LINES_IN_A_NAME):
            if is_hole(following) or STRUCTURE.fullmatch(following.text) or parse_row(following.text, self._width):
                break
            text += following.text
            if (row := parse_row(text, self._width)) or not is_ended(following):
                return line._replace(text=text), row
        return line, None

    def _accept(self, line: Line, row: Row, buffer: tuple[bytes, int]) -> None:
        if buffer[0] is not self._pending_buffer[0] or len(self._pending) == _ROWS_PER_BATCH:
            self._flush()
            self._pending_buffer = buffer
        start = line.offset - buffer[1]
        self._pending.append(
            (start + row.name_start, start + row.name_end, start + len(line.text), line.number, row.numbers)
        )
        self.whole += 1
        self.has_groups |= row.has_group
        flag_indent(line, row.name_start - 1, self.reading)
        self._check_name(line, row)
        if row.respellings:
            self._flag_spellings(line, row)
        if self.is_timers and self.header.has_profile_calls and row.numbers[-1] > 0:
            self._pass_call_lines(line, row)

    def _check_name(self, line: Line, row: Row) -> None:
        name, start = line.text[row.name_start : row.name_end], line.offset + row.name_start
        if not name:
            repair = safe('named rows "(unnamed)"', Edit(start, start, b"(unnamed)"), proof=_VALUES_STAY)
            self._flag(rules.UNREADABLE_NAME, "this row's name is empty", line, repair)
        elif b"\n" in name or b"\r" in name:
            edits = (Edit(start + found.start(), start + found.end(), b" ") for found in _LINE_BREAKS.finditer(name))
            repair = safe("joined names that were broken over lines", *edits, proof=_VALUES_STAY)
            self._flag(rules.LINE_BREAK_IN_NAME, "this name has a line break in it", line, repair)
        elif self.is_timers and not row.has_group and b'"' in name:
            end = line.offset + row.numbers_end
            if row.has_bare_group:
                end = line.offset + line.text.index(b'"', row.numbers_end)
            edit = Edit(end, end, b"GROUP=" if row.has_bare_group else b' GROUP="TAU_DEFAULT" ')
            message = "this name has quotes in it, and no GROUP shows where it ends"
            self._flag(
                rules.UNREADABLE_NAME, message, line, safe("gave rows with quotes a GROUP", edit, proof=_VALUES_STAY)
            )

    def _flag_spellings(self, line: Line, row: Row) -> None:
        for spelling in dict.fromkeys(spelling for spelling, _ in row.respellings):
            found = [edit for kind, edit in row.respellings if kind is spelling]
            edits = (Edit(line.offset + edit.start, line.offset + edit.end, edit.text) for edit in found)
            token = line.text[found[0].start : found[0].end].decode()
            if spelling is Spelling.DECIMAL_COMMA:
                repair = safe("wrote decimal points for commas", *edits, proof=_VALUES_STAY)
                self._flag(common_rules.DECIMAL_COMMA, f"{token} has a decimal comma", line, repair)
            else:
                repair = safe("respelt NAN and INF as NaN and Infinity", *edits, proof=_VALUES_STAY)
                self._flag(rules.MISSPELT_NAN, f"ParaProf cannot read {token}", line, repair)

    def _pass_call_lines(self, line: Line, row: Row) -> None:
        start, count = self.cursor.offset, 0
        while (
            count < row.numbers[-1]
            and (call := self.cursor.peek())
            and is_ended(call)
            and _CALL_LINE.fullmatch(call.text)
        ):
            self.cursor.pass_over(call.text)
            count += 1
        end = line.offset + row.numbers_end
        zero = Edit(end - len(line.text[: row.numbers_end].split()[-1]), end, b"0")
        repair = unsafe(
            "dropped the times of single calls",
            zero,
            Edit(start, self.cursor.offset),
            lost="the times of single calls were dropped; their timers' totals are whole" if count else None,
        )
        message = f"{plural(count, 'line')} with the times of single calls follow this row"
        self._flag(rules.CALL_LINES, message, line, for_viewer(repair))

    def _flag(self, rule: Rule, message: str, line: Line, repair: Repair) -> None:
        self.reading.flag(rule, message, line=line.number, excerpt=line.text, repair=repair, effect=DROPS_THE_REST)

    def _flush(self) -> None:
        if self._pending:
            *positions, values = zip(*self._pending, strict=True)
            name_starts, name_ends, ends, lines = np.array(positions, np.intp)
            self._pending = []
            self._hand_over(TextRows(*self._pending_buffer, name_starts, name_ends, ends, lines, np.array(values)))

    def _hand_over(self, rows: TextRows) -> None:
        if self.is_timers:
            rows.values = rows.values[:, :4]
        self.take(rows)
