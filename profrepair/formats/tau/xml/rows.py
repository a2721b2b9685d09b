"""The rows of numbers inside `<interval_data>` and `<atomic_data>`."""

import itertools
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from profrepair.core.findings import Rule
from profrepair.core.repairs import Edit, Repair, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.blocks import Block, Line
from profrepair.formats.api.builder import Floats
from profrepair.formats.api.collector import Collector
from profrepair.formats.tau import container_rules, numbers, rules
from profrepair.formats.tau.definitions import HIGHEST_ID, Definitions, NumberedRows
from profrepair.formats.tau.numbers import Spelling

LOADS_NOTHING = "ParaProf loads nothing from the file."

_TOKEN = re.compile(rb"\S+")
_PIECE_OF_A_ROW = re.compile(rb"[-+.\deE\s]+")
_ONE_PIECE = re.compile(rb"(?=.*[\d.])[-+.\deE]+\s*")
_END_OF_A_TAG = re.compile(rb'[\w"]>\s*$')

_Row = tuple[Line, list[float]]


def spell(value: float) -> bytes:
    """ParaProf splits numbers at the letter t here, so infinity must be a number that overflows."""
    return b"%b1E+999" % (b"-" * (value < 0)) if math.isinf(value) else numbers.spell(value)


@dataclass
class XmlRows(NumberedRows):
    text: Block
    sound_lines: list[Line] | None = None
    """The line of each row, where that is not simply each line of the text."""
    repeats: tuple[tuple[Line, bool], ...] = ()
    """The rows whose id comes again later, and whether the values are the same there."""

    def set_repeats_aside(self) -> None:
        """Keep the last row of each id, as ParaProf does."""
        last = {number: row for row, number in enumerate(self.ids.tolist())}
        lines, kept = self._lines, sorted(last.values())
        self.repeats = tuple(
            (lines[row], np.array_equal(self.values[row], self.values[last[number]], equal_nan=True))
            for row, number in enumerate(self.ids.tolist())
            if last[number] != row
        )
        self.ids, self.values, self._lines = self.ids[kept], self.values[kept], [lines[row] for row in kept]

    def line(self, row: int) -> int:
        return self._lines[row].number

    def excerpt(self, row: int) -> bytes:
        return self._lines[row].text

    def dropped(self, row: int) -> Edit:
        return Edit(self._lines[row].offset, self._lines[row].end)

    def changed(self, row: int, values: Mapping[int, float]) -> list[Edit]:
        line = self._lines[row]
        tokens = list(_TOKEN.finditer(line.text))[1:]
        return [
            Edit(line.offset + tokens[column].start(), line.offset + tokens[column].end(), spell(value))
            for column, value in values.items()
        ]

    @cached_property
    def _lines(self) -> list[Line]:
        if self.sound_lines is not None:
            return self.sound_lines
        return [line for line in self.text.lines() if line.text.strip()]


def parse_rows(text: Block, width: int, definitions: Definitions, findings: Collector) -> XmlRows:
    """`width` is how many numbers follow a row's id."""
    table, lines = _parse_bulk(text.data, width + 1), None
    if table is None:
        found = _parse_lines(text, width + 1, findings)
        table, lines = np.array([values for _, values in found]).reshape(-1, width + 1), [line for line, _ in found]
    rows = XmlRows(definitions, table[:, 0].astype(np.intp), table[:, 1:], text, lines)
    if not (rows.ids[1:] > rows.ids[:-1]).all():
        rows.set_repeats_aside()
    return rows


def flag_repeats(rows: XmlRows, findings: Collector, is_proven: bool, can_be_derived_again: bool = False) -> None:
    """`is_proven` says that something else shows the table to be complete without them."""
    for line, is_identical in rows.repeats:
        removal = Edit(line.offset, line.end)
        if is_identical:
            rule, message = common_rules.REPEATED_RECORDS, "this row appears twice in its table"
            lost = None if is_proven else "rows appeared twice in a table, which may be the remains of two tables"
            repair = safe("dropped rows that appeared twice", removal, lost=lost, proof="an identical row stays")
        else:
            rule, message = container_rules.CONFLICTING_RECORDS, "a later row of this table has the same id"
            lost = "a table had different rows for one id, and only the last of each was kept"
            repair = (safe if can_be_derived_again else unsafe)("kept the last row of each id", removal, lost=lost)
        effect = "ParaProf shows the last row of each id."
        findings.flag(rule, message, line=line.number, excerpt=line.text, repair=repair, effect=effect)


def _parse_bulk(data: bytes, width: int) -> Floats | None:
    data = data.lstrip(b" \r\n").replace(b"\r\n", b"\n").replace(b" \n", b"\n")
    text = np.frombuffer(data, np.uint8)
    gaps = text[text <= ord(" ")]
    if not data.endswith(b"\n") or len(gaps) % width:
        return None
    if (gaps.reshape(-1, width) != [*b" " * (width - 1), ord("\n")]).any():
        return None
    values = numbers.parse_many(data)
    if values is None:
        return None
    ids = values[::width]
    return values.reshape(-1, width) if ((ids >= 0) & (ids <= HIGHEST_ID) & (ids % 1 == 0)).all() else None


def _parse_lines(text: Block, width: int, findings: Collector) -> list[_Row]:
    lines = [line for line in text.lines() if line.text.strip(b" \r\n")]
    rows = [_rows_on(line, width) for line in lines]
    if not all(rows) and (wrapped := _joined_at_blanks(lines, text, width)):
        lines, rows = wrapped, [_rows_on(line, width) for line in wrapped]
    for index in range(len(lines) - 1):
        if rows[index] and not rows[index + 1] and _is_broken_by(lines[index], lines[index + 1], lines[index - 1]):
            rows[index] = []
    is_sound = [bool(found) or _is_plain_text(line.text) for line, found in zip(lines, rows, strict=True)]
    for index, line in enumerate(lines):
        if rows[index]:
            _flag_spellings(line, findings)
        elif b"\0" in line.text:
            rows[index] = _take_before_hole(line, width, findings)
        elif all(is_sound[max(index - 1, 0) : index + 2]):
            proof = "it has no piece of a row, and the rows around it are whole"
            repair = safe("removed lines that are not part of the profile", Edit(line.offset, line.end), proof=proof)
            _flag(common_rules.STRAY_LINES, "this line is not part of the profile", line, repair, findings)
        else:
            lost = "rows that lacked values, or had junk among them, had to be dropped"
            repair = safe("dropped rows that cannot be read", Edit(line.offset, line.end), lost=lost)
            _flag(common_rules.UNREADABLE_ROW, f"this row is not an id and {width - 1} numbers", line, repair, findings)
    return [row for found in rows for row in found]


def _rows_on(line: Line, width: int) -> list[_Row]:
    """ParaProf counts numbers, not lines, so a tool may have put several rows on one."""
    tokens = list(_TOKEN.finditer(line.text))
    if len(tokens) % width or not all(each[0].isdigit() and float(each[0]) <= HIGHEST_ID for each in tokens[::width]):
        return []
    values = [number[0] for token in tokens if (number := numbers.parse_number(token[0]))]
    if len(values) < len(tokens):
        return []
    rows = []
    for first in range(0, len(tokens), width):
        start = tokens[first].start() if first else 0
        end = tokens[first + width].start() if first + width < len(tokens) else len(line.text)
        rows.append((Line(line.text[start:end], line.offset + start, line.number), values[first : first + width]))
    return rows


def _joined_at_blanks(lines: list[Line], text: Block, width: int) -> list[Line]:
    """Each row as one `Line`, where line breaks stand between its numbers. Empty unless that explains every line."""
    joined, first, count = [], None, 0
    for line in lines:
        first, count = first or line, count + len(line.text.split())
        if count >= width:
            joined.append(first._replace(text=text.data[first.offset - text.offset : line.end - text.offset]))
            first, count = None, 0
    rows = [_rows_on(line, width) for line in joined]
    if first or any(len(found) != 1 for found in rows):
        return []
    return joined if all(a[0][1][0] < b[0][1][0] for a, b in itertools.pairwise(rows)) else []


def _is_broken_by(line: Line, following: Line, other: Line) -> bool:
    """A line that looks whole is not, if the next one may hold the rest of its last number.

    TAU ends a timer's row with a blank, so where `other` has one, a line without it ends too early.
    """
    if _ends_in_a_blank(line) or not _PIECE_OF_A_ROW.fullmatch(following.text):
        return False
    return _ONE_PIECE.fullmatch(following.text) is not None or (_ends_in_a_blank(following) and _ends_in_a_blank(other))


def _ends_in_a_blank(line: Line) -> bool:
    return line.text.rstrip(b"\r\n").endswith(b" ")


def _is_plain_text(text: bytes) -> bool:
    """It begins as no row does, has a word, and does not end in what is left of a row or a tag."""
    words = text.split()
    is_number = [numbers.parse_number(word) is not None or _ONE_PIECE.fullmatch(word) is not None for word in words]
    if not words:
        return True
    if is_number[0] or words[0][:1].isdigit() or b"\0" in text or _END_OF_A_TAG.search(text):
        return False
    return not is_number[-1] or not (is_number[-2] or text.endswith((b" \n", b" \r\n")))


def _take_before_hole(line: Line, width: int, findings: Collector) -> list[_Row]:
    """A row before the hole is whole if a blank ends it. One after the hole may have lost digits of its id."""
    head = line._replace(text=line.text.partition(b"\0")[0])
    rows = _rows_on(head, width) if head.text.endswith(b" ") else []
    edit = Edit(head.end, line.end, b"\n") if rows else Edit(line.offset, line.end)
    repair = safe("removed the NUL bytes, and the rows that they broke", edit, lost="NUL bytes had replaced rows")
    message = f"{plural(line.text.count(0), 'NUL byte')} among the rows"
    effect = "ParaProf misreads the rest of this table, or loads nothing."
    findings.flag(common_rules.NUL_BYTES, message, line=line.number, repair=repair, effect=effect)
    return rows


def _flag(rule: Rule, message: str, line: Line, repair: Repair, findings: Collector) -> None:
    findings.flag(rule, message, line=line.number, excerpt=line.text, repair=repair, effect=LOADS_NOTHING)


def _flag_spellings(line: Line, findings: Collector) -> None:
    commas, non_finite = [], []
    for token in _TOKEN.finditer(line.text):
        value, spelling = numbers.parse_number(token[0]) or (0, Spelling.SOUND)
        site = Edit(line.offset + token.start(), line.offset + token.end())
        if spelling is Spelling.DECIMAL_COMMA:
            commas.append(site._replace(text=token[0].replace(b",", b".")))
        elif spelling is Spelling.NON_FINITE or b"t" in token[0]:
            non_finite.append(site._replace(text=spell(value)))
    tabs = [Edit(line.offset + tab.start(), line.offset + tab.end(), b" ") for tab in re.finditer(rb"\t+", line.text)]
    faults = (
        (commas, common_rules.DECIMAL_COMMA, "a number has a decimal comma", "replaced decimal commas with points"),
        (
            non_finite,
            rules.MISSPELT_NAN,
            "ParaProf cannot read this NAN or INF",
            "respelt NAN and INF as NaN and 1E+999",
        ),
        (tabs, container_rules.BROKEN_XML, "there are tabs between the numbers", "replaced the tabs with blanks"),
    )
    for edits, rule, message, description in faults:
        if edits:
            repair = safe(description, *edits, proof="each number keeps its value and its place")
            _flag(rule, message, line, repair, findings)
