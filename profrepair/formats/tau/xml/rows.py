"""The rows of numbers inside `<interval_data>` and `<atomic_data>`."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from profrepair.formats import common_rules
from profrepair.formats.builder import Floats
from profrepair.formats.collector import Collector
from profrepair.formats.lines import Block, Line
from profrepair.formats.tau import container_rules, numbers, rules
from profrepair.formats.tau.definitions import HIGHEST_ID, Definitions, NumberedRows
from profrepair.formats.tau.numbers import Spelling
from profrepair.repairs import Edit, safe

LOADS_NOTHING = "ParaProf loads nothing from the file."

_TOKEN = re.compile(rb"\S+")


def spell(value: float) -> bytes:
    """ParaProf splits numbers at the letter t here, so infinity must be a number that overflows."""
    return b"%b1E+999" % (b"-" * (value < 0)) if math.isinf(value) else numbers.spell(value)


@dataclass
class XmlRows(NumberedRows):
    text: Block
    sound_lines: list[Line] | None = None
    """The line of each row, where that is not simply each line of the text."""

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


def parse_rows(text: Block, width: int, definitions: Definitions, findings: Collector, is_derived: bool) -> XmlRows:
    """`width` is how many numbers follow a row's id."""
    table, lines = _parse_bulk(text.data, width + 1), None
    if table is None:
        found = [row for line in text.lines() for row in _parse_line(line, width + 1, findings, is_derived)]
        table, lines = np.array([values for _, values in found]).reshape(-1, width + 1), [line for line, _ in found]
    return XmlRows(definitions, table[:, 0].astype(np.intp), table[:, 1:], text, lines)


def _parse_bulk(data: bytes, width: int) -> Floats | None:
    data = data.lstrip().replace(b"\r\n", b"\n").replace(b" \n", b"\n")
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


def _parse_line(line: Line, width: int, findings: Collector, is_derived: bool) -> list[tuple[Line, list[float]]]:
    tokens = list(_TOKEN.finditer(line.text))
    parsed = [number for token in tokens if (number := numbers.parse_number(token[0]))]
    ids = [token[0] for token in tokens[::width]]
    # ParaProf counts numbers, not lines, so a tool may have put several rows on one.
    if len(parsed) < len(tokens) or len(tokens) % width or not all(i.isdigit() and float(i) <= HIGHEST_ID for i in ids):
        _flag_unreadable(line, len(parsed), width, findings, is_derived)
        return []
    _flag_spellings(line, tokens, parsed, findings)
    rows = []
    for first in range(0, len(tokens), width):
        start = tokens[first].start() if first else 0
        end = tokens[first + width].start() if first + width < len(tokens) else len(line.text)
        values = [value for value, _ in parsed[first : first + width]]
        rows.append((Line(line.text[start:end], line.offset + start, line.number), values))
    return rows


def _flag_unreadable(line: Line, count: int, width: int, findings: Collector, is_derived: bool) -> None:
    removal = Edit(line.offset, line.end)
    if count:
        lost = None if is_derived else "rows that lacked values, or had junk among them, had to be dropped"
        rule, repair = common_rules.UNREADABLE_ROW, safe("dropped rows that cannot be read", removal, lost=lost)
        message = f"this row is not an id and {width - 1} numbers"
    else:
        rule, repair = common_rules.STRAY_LINES, safe("removed lines that are no part of the profile", removal)
        message = "this line is no part of the profile"
    findings.flag(rule, message, line=line.number, excerpt=line.text, repair=repair, effect=LOADS_NOTHING)


def _flag_spellings(
    line: Line, tokens: list[re.Match[bytes]], parsed: list[tuple[float, Spelling]], findings: Collector
) -> None:
    commas, non_finite = [], []
    for token, (value, spelling) in zip(tokens, parsed, strict=True):
        site = Edit(line.offset + token.start(), line.offset + token.end())
        if spelling is Spelling.DECIMAL_COMMA:
            commas.append(site._replace(text=token[0].replace(b",", b".")))
        elif spelling is Spelling.NON_FINITE or b"t" in token[0]:
            non_finite.append(site._replace(text=spell(value)))
    tabs = [
        Edit(line.offset + tab.start(), line.offset + tab.end(), b" ")
        for tab in re.finditer(rb"(?<=\S)\t+(?=\S)", line.text)
    ]
    faults = (
        (commas, common_rules.DECIMAL_COMMA, "a number has a decimal comma", "wrote decimal points for commas"),
        (
            non_finite,
            rules.MISSPELT_NAN,
            "ParaProf cannot read this NAN or INF",
            "respelt NAN and INF as NaN and 1E+999",
        ),
        (tabs, container_rules.BROKEN_XML, "tabs stand between the numbers", "wrote blanks for tabs"),
    )
    for edits, rule, message, description in faults:
        if edits:
            repair = safe(description, *edits, proof="each number keeps its value and its place")
            findings.flag(rule, message, line=line.number, excerpt=line.text, repair=repair, effect=LOADS_NOTHING)
