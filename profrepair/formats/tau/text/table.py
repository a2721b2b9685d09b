"""One table of a text profile: its timers, or its user events."""

import itertools
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from profrepair.core.findings import Rule, Safety, Viewer
from profrepair.core.repairs import Edit, Mark, MarkKind, PackedEdits, Repair, for_viewer, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau import rules
from profrepair.formats.tau.numbers import PLAIN, Spelling
from profrepair.formats.tau.text.broken_rows import (
    is_wrapped,
    joined_row,
    may_go_on,
    rest_of_numbers,
    squares_are_cut,
    squares_fit,
)
from profrepair.formats.tau.text.bulk import Flaws, Shape, parse_flawed, parse_sound
from profrepair.formats.tau.text.cursor import Cursor, is_ended, is_hole
from profrepair.formats.tau.text.grammar import END_OF_A_ROW, LIKE_A_ROW, STRUCTURE
from profrepair.formats.tau.text.header import Header, flag_indent
from profrepair.formats.tau.text.lint import DROPS_THE_REST, flag_stray, may_be_a_piece, skip_hole, without_stray_lines
from profrepair.formats.tau.text.rows import JoinedRow, Positions, Row, TextRows, parse_row
from profrepair.formats.textio.packing import same_edit_at

_TIMER_THEN_MORE = re.compile(rb'"(?: +[^\s"]+){4,6} GROUP="[^"\n]*"[ \t]*(?=\S)')
_CALL_LINE = re.compile(rb"[ \t]*" + PLAIN + rb"[ \t]+" + PLAIN + rb"\s*")
_LINE_BREAKS = re.compile(rb"[\r\n]+")
_RULES_OF_FLAWS = (common_rules.DECIMAL_COMMA, rules.MISSPELT_NAN, rules.LINE_BREAK_IN_NAME, common_rules.STRAY_LINES)
_VALUES_STAY = "the row is whole, and keeps its values"
_NAME_MADE_UP = Mark(MarkKind.ESTIMATED, "rows were called (unnamed): the program gave them no name, or it was lost")
_LEAST_ROWS_FOR_BULK = 10
_ROWS_PER_BATCH = 8192
_MOST_LINES_WITHOUT_GROUP = 200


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
    is_damaged: bool = False
    """It has a hole, or a line that is or may be a broken row."""
    ends_before_first_group: list[Positions] = field(default_factory=list)
    """Where the text of each timer ends that comes before the first with a GROUP."""
    run_together: list[Line] = field(default_factory=list)
    """Rows that can be read, but have the numbers of another row in their name."""
    _pending: list[tuple[int, int, int, int, list[float]]] = field(default_factory=list)
    _pending_buffer: tuple[bytes, int] = (b"", 0)
    _careful_until_line: int = 0
    _poor_attempts: int = 0
    _damage_ends_at: int = -1
    _timers_go_on_until: int = -1

    @property
    def present(self) -> int:
        """The whole rows, and as many of the unreadable ones as the count has room for."""
        return max(self.whole, min(self.whole + len(self.unreadable), self.declared or 0))

    @property
    def is_full(self) -> bool:
        return self.declared is not None and self.whole >= self.declared

    @property
    def _width(self) -> int:
        return self.header.width if self.is_timers else 5

    def read(self) -> None:
        if self.is_timers and self.reading.has_flagged(common_rules.NUL_BYTES, rules.BROKEN_METADATA):
            self._damage_ends_at = self.cursor.offset
        while line := self.cursor.peek():
            if is_hole(line):
                self._skip_hole()
                continue
            is_structure = not line.text.startswith(b'"') and STRUCTURE.fullmatch(line.text)
            if is_structure or not (self._read_bulk(line) or self._read_carefully(line)):
                break
        self._flush()

    def _skip_hole(self) -> bool:
        is_outside = not self.is_timers and self.is_full and not self.cursor.is_inside_a_line
        goes_on = skip_hole(self.cursor, self.reading, self.header.line_end, is_outside)
        if not is_outside:
            self._note_damage()
        return goes_on

    def _note_damage(self) -> None:
        self.is_damaged, self._damage_ends_at = True, self.cursor.offset

    def _read_bulk(self, line: Line) -> bool:
        cursor = self.cursor
        if line.number < self._careful_until_line or (self.declared or 0) - self.whole < _LEAST_ROWS_FOR_BULK:
            return False
        has_groups = self.is_timers and (self.has_groups or b' GROUP="' in line.text)
        if self.is_timers and not has_groups and (self.is_damaged or self.header.is_from_runtime):
            return False
        shape = Shape(self._width, has_groups, self.is_timers and self.header.has_profile_calls)
        place = (cursor.data, cursor.base, cursor.position, line.number)
        rows = self._flawed_rows(place, shape) if self._poor_attempts and has_groups else None
        rows = rows or parse_sound(*place, shape)
        if rows is not None and not has_groups and not self._is_last_row_whole(rows):
            rows = rows.without_last()
        # An attempt looks at the whole buffer, so after each poor one the next waits longer.
        count = 0 if rows is None else len(rows.ends)
        self._poor_attempts += count < 200
        self._careful_until_line = line.number + count + (4 << 2 * min(self._poor_attempts, 5) if count < 200 else 1)
        if rows is None:
            return False
        self._flush()
        line_count = rows.line(-1) - line.number + rows.excerpt(-1).count(b"\n")
        cursor.skip(rows.base + int(rows.ends[-1]) - cursor.offset, line_count)
        if self.is_timers and not has_groups:
            self.ends_before_first_group.append(rows.base + rows.ends - len(self.header.line_end))
        self.whole += count
        self.has_groups |= has_groups
        self._hand_over(rows)
        return True

    def _is_last_row_whole(self, rows: TextRows) -> bool:
        """A row that ends in a number may go on in the next line, or have been cut."""
        following = next(self.cursor.ahead(rows.base + int(rows.ends[-1]) - self.cursor.offset), None)
        if following is None:
            return self.whole + len(rows.ends) == self.declared
        return following.text.startswith(b'"') or STRUCTURE.fullmatch(following.text) is not None

    def _flawed_rows(self, place: tuple[bytes, int, int, int], shape: Shape) -> TextRows | None:
        """Once enough faults of a kind are listed, the rest are only counted, and repaired in bulk if they can be."""
        found = parse_flawed(*place, shape)
        if found is None:
            return None
        rows, flaws = found
        counts = {rule: count for rule, count in zip(_RULES_OF_FLAWS, flaws[:4], strict=True) if count}
        repairs = _repairs_in_bulk(rows, flaws) if self.reading.repairing else {}
        return rows if self.reading.count_more(counts, repairs) else None

    def _read_carefully(self, first: Line) -> bool:
        """Says whether the line belongs to this table."""
        line, text, row = self._row_at(first)
        if self.is_timers:
            is_event = self._looks_like_an_event(line, text, row)
            if is_event and not self._do_timers_go_on():
                # Where bytes were lost without a trace, a timer's start and an event's end make one line.
                if self.is_full or line.offset == self._damage_ends_at:
                    return False
                row = None
            elif is_event and row and row.numbers[-1]:
                row = None
        elif (row and row.has_group) or (self.is_full and not row and not self._does_an_event_follow()):
            return False
        elif row and is_ended(line):
            line, row = self._if_last_number_is_whole(line, text, row)
        self._pass(first, line, text, row)
        return True

    def _pass(self, first: Line, line: Line, text: bytes, row: Row | None) -> None:
        # The line must be noted before the cursor moves on and perhaps lets go of its buffer.
        buffer = (self.cursor.data, self.cursor.base)
        self.cursor.pass_over(line.text)
        is_last = not is_ended(line) and not self._goes_on_after(line, first)
        if row and not is_ended(line) and not self._is_surely_whole(line, text, row, is_last):
            row = None
        if row:
            self.unended = line if is_last else None
            self._accept(line, text, row, buffer)
        elif is_last and (self.is_timers or not self.is_full):
            self.partial = line
        elif LIKE_A_ROW.match(line.text):
            self.unreadable.append(line)
            self._note_damage()
        else:
            ends_in_groups = self.is_timers and (self.has_groups or self.header.is_from_runtime)
            is_piece = may_be_a_piece(line.text, rows_end_in_numbers=not ends_in_groups)
            flag_stray(line, self.reading, is_piece=is_piece)
            if is_piece or line.offset == self._damage_ends_at:
                self._note_damage()

    def _looks_like_an_event(self, line: Line, text: bytes, row: Row | None) -> bool:
        """It has no GROUP, and its last number is a sum of squares, where a timer has 0."""
        if self._width != 5:
            row = None if row else parse_row(text, 5)
        if row is None or row.has_group or row.has_bare_group:
            return False
        if self._width != 5:
            return True
        if row.numbers[-1]:
            following = next(self.cursor.ahead(len(line.text)), None)
            return following is None or not _CALL_LINE.fullmatch(following.text)
        return not any(row.numbers[1:]) and (self.has_groups or self.is_damaged or self.header.is_from_runtime)

    def _do_timers_go_on(self) -> bool:
        if self.cursor.offset < self._timers_go_on_until:
            return True
        for line in itertools.islice(self.cursor.ahead(), 1, _MOST_LINES_WITHOUT_GROUP):
            if b' GROUP="' in line.text or STRUCTURE.fullmatch(line.text):
                self._timers_go_on_until = line.offset
                return True
        return False

    def _does_an_event_follow(self) -> bool:
        """Past the count, only an event after nothing but plain lines shows that the count is too low."""
        for line in itertools.islice(self.cursor.ahead(), _MOST_LINES_WITHOUT_GROUP):
            if b'"' in line.text or may_be_a_piece(line.text) or STRUCTURE.fullmatch(line.text):
                row = parse_row(line.text, 5)
                return row is not None and not row.has_group
        return False

    def _if_last_number_is_whole(self, line: Line, text: bytes, row: Row) -> tuple[Line, Row | None]:
        """Nothing closes a user event, so the lines after it must show that it is not broken off."""
        following = next(self.cursor.ahead(len(line.text)), None)
        if row.has_bare_group:
            return line, None
        if following is None:
            is_cut = self.present + 1 < (self.declared or 0) and row.numbers[-1] and not squares_fit(row.numbers)
            return line, None if is_cut else row
        rest = [] if following.text.startswith(b'"') else rest_of_numbers(self.cursor.ahead(len(line.text)))
        if rest and (not squares_fit(row.numbers) or may_go_on(text, row, rest[-1].text)):
            return line._replace(text=line.text + b"".join(each.text for each in rest)), None
        # A cut leaves a sum of squares that is too small, and whatever was written next follows it.
        is_before_output = not following.text.startswith(b'"') and bool(following.text.strip(b"\0 \r\n"))
        return line, None if is_before_output and squares_are_cut(row.numbers) else row

    def _goes_on_after(self, line: Line, first: Line) -> bool:
        if line.end < first.end:
            edit = Edit(line.end, line.end, self.header.line_end)
            repair = safe("put a line end after rows", edit, proof="the row's GROUP is closed, and no byte goes")
            self._flag(common_rules.UNREADABLE_ROW, "this line has more text after its row", first, repair)
            return True
        return self._skip_hole() if self.cursor.peek() else False

    def _is_surely_whole(self, line: Line, text: bytes, row: Row, is_last: bool) -> bool:
        """A row with no line end may have lost digits, unless something follows its last number."""
        if self.is_timers:
            return row.has_group or row.has_bare_group
        is_before_a_hole = self.cursor.offset > line.end
        return row.numbers_end < len(text) or (
            is_last and not is_before_a_hole and self.present + 1 >= (self.declared or 0)
        )

    def _row_at(self, line: Line) -> tuple[Line, bytes, Row | None]:
        """The row that begins at this line: its bytes, which may be more or less than the line, and its own text."""
        more = self.is_timers and _TIMER_THEN_MORE.search(line.text)
        if more and (row := parse_row(text := line.text[: more.end()], self._width)):
            return line._replace(text=text), text, row
        row = parse_row(line.text, self._width)
        if row:
            following = None if row.has_group else next(self.cursor.ahead(len(line.text)), None)
            if following is None or not is_wrapped(line, following, self.header.wrap_column):
                return line, line.text, row
        elif not line.text.lstrip().startswith(b'"'):
            return line, line.text, None
        joined = joined_row(self.cursor.ahead(), self._width, self.header.wrap_column)
        if joined and (self.is_timers or joined[0].text == joined[1] or squares_fit(joined[2].numbers)):
            return joined
        return line, line.text, row

    def _accept(self, line: Line, text: bytes, row: Row, buffer: tuple[bytes, int]) -> None:
        self.whole += 1
        self.has_groups |= row.has_group
        if text != line.text:
            self._accept_joined(line, text, row)
            return
        if buffer[0] is not self._pending_buffer[0] or len(self._pending) == _ROWS_PER_BATCH:
            self._flush()
            self._pending_buffer = buffer
        start = line.offset - buffer[1]
        self._pending.append(
            (start + row.name_start, start + row.name_end, start + len(line.text), line.number, row.numbers)
        )
        if self.is_timers and not self.has_groups and not row.has_bare_group and text.count(b'"') == 2:
            self.ends_before_first_group.append(np.array([line.offset + row.numbers_end]))
        if text.count(b'"') > 2 and END_OF_A_ROW.search(text, row.name_start, row.name_end):
            self.run_together.append(line)
        flag_indent(line, row.name_start - 1, self.reading)
        self._check_name(line, row)
        if row.respellings:
            self._flag_spellings(line, row)
        if self.is_timers and self.header.has_profile_calls and row.numbers[-1] > 0:
            self._pass_call_lines(line, row)

    def _accept_joined(self, line: Line, text: bytes, row: Row) -> None:
        """Any other fault of the row is found once it stands on one line."""
        self._flush()
        one_line = _LINE_BREAKS.sub(b" ", text[: row.name_end]) + text[row.name_end :]
        proof = "the pieces make exactly one row, and no other output can be among its numbers"
        repair = safe("joined rows that were wrapped", Edit(line.offset, line.end, one_line), proof=proof)
        self._flag(rules.WRAPPED_ROW, "this row is wrapped over several lines", line, repair)
        starts, name_ends, ends, lines = np.array([[row.name_start], [row.name_end], [len(text)], [line.number]])
        values = np.array([row.numbers])
        self._hand_over(JoinedRow(text, line.offset, starts, name_ends, ends, lines, values, len(line.text)))

    def _check_name(self, line: Line, row: Row) -> None:
        name, start = line.text[row.name_start : row.name_end], line.offset + row.name_start
        if not name:
            repair = Repair(Safety.SAFE, 'named rows "(unnamed)"', [Edit(start, start, b"(unnamed)")], (_NAME_MADE_UP,))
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
                repair = _decimal_points(edits)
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
            lost="the times of single calls were dropped; their timers' totals are whole",
        )
        message = f"{plural(count, 'line')} with the times of single calls follow this row"
        # pprof takes as many lines as the row declares, whatever they hold.
        breaks = [*rules.CALL_LINES.breaks, *[Viewer.PPROF] * (count != row.numbers[-1])]
        self.reading.flag(
            rules.CALL_LINES,
            message,
            line=line.number,
            excerpt=line.text,
            repair=for_viewer(repair),
            effect=DROPS_THE_REST,
            breaks=breaks,
        )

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


def _decimal_points(edits: Iterable[Edit | PackedEdits]) -> Repair:
    return safe("replaced decimal commas with points", *edits, proof=_VALUES_STAY)


def _repairs_in_bulk(rows: TextRows, flaws: Flaws) -> dict[Rule, Repair]:
    """For the flaws that need no closer look."""
    commas = rows.base + flaws.commas
    repairs = {common_rules.DECIMAL_COMMA: _decimal_points(same_edit_at(commas, commas + 1, b"."))}
    spans = zip(flaws.stray_starts.tolist(), flaws.stray_ends.tolist(), strict=True)
    # These lines have no quote, so they can be judged all together.
    if not may_be_a_piece(b"".join([rows.data[start:end] for start, end in spans]), rows_end_in_numbers=False):
        removals = same_edit_at(rows.base + flaws.stray_starts, rows.base + flaws.stray_ends)
        repairs[common_rules.STRAY_LINES] = without_stray_lines(removals)
    return repairs
