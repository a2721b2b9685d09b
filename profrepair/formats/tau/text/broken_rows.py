"""Rows that stand on several lines, and what shows that a user event's last number is whole.

A line break may have come with other output. So a row is joined only where no such output could have changed a value.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence

from profrepair.formats.api.blocks import Line
from profrepair.formats.tau.numbers import parse_number
from profrepair.formats.tau.text.bulk import MOST_LINES_IN_A_NAME
from profrepair.formats.tau.text.cursor import is_hole
from profrepair.formats.tau.text.grammar import END_OF_A_ROW, NUMBERS_ALONE, STRUCTURE
from profrepair.formats.tau.text.rows import Row, parse_row

_MOST_WRAPPED_LINES = 2000
_MOST_LINES_AFTER_A_NAME = 8
_PRINTED_DIGITS = 16
_CLOSING_QUOTE = re.compile(rb'"(?:\s*$| +[-\dNI])')
_GROUPS = re.compile(rb' (?:GROUP=)?"(?:[^\s"|]*(?: *\| *[^\s"|]*)*)"\s*')


def joined_row(lines: Iterator[Line], width: int, wrap_column: int | None) -> tuple[Line, bytes, Row] | None:
    """The lines that hold one row, that row's text, and the row. Line breaks that belong to the name stay in it."""
    first = next(lines)
    parts, quotes, attempts = [first.text], first.text.count(b'"'), 0
    most = _MOST_WRAPPED_LINES if wrap_column else MOST_LINES_IN_A_NAME
    for line, following in itertools.pairwise(itertools.chain(itertools.islice(lines, most - 1), [None])):
        if line is None or not parts[-1].endswith(b"\n") or not _may_continue(parts[-1], line, width):
            break
        parts.append(line.text)
        quotes += line.text.count(b'"')
        if quotes > 1:
            text = _joined(parts, wrap_column)
            if text and (row := parse_row(text, width)) and _is_one_row(text, row):
                if following and not row.has_group and is_wrapped(line, following, wrap_column):
                    continue
                return first._replace(text=b"".join(parts)), text, row
            if (attempts := attempts + 1) == _MOST_LINES_AFTER_A_NAME:
                break
    return None


def is_wrapped(line: Line, following: Line, wrap_column: int | None) -> bool:
    """Does a line that looks like a whole row with no GROUP go on?"""
    if following.text.lstrip().startswith(b"GROUP="):
        return True
    return _is_full(line.text, wrap_column) and NUMBERS_ALONE.fullmatch(following.text) is not None


def _is_full(text: bytes, wrap_column: int | None) -> bool:
    return wrap_column is not None and len(text.rstrip(b"\r\n")) == wrap_column


def _may_continue(previous: bytes, line: Line, width: int) -> bool:
    if is_hole(line) or STRUCTURE.fullmatch(line.text):
        return False
    text = line.text.lstrip()
    if row := parse_row(text, width):
        # A break before a quote in a name leaves what looks like a row.
        return text.count(b'"') % 2 == 1 or row.name_start == row.name_end
    return not text.startswith(b'"') or bool(_CLOSING_QUOTE.match(text)) or previous.rstrip().endswith(b"GROUP=")


def _joined(parts: Sequence[bytes], wrap_column: int | None) -> bytes | None:
    """None where a break stands next to a digit that other output may have brought."""
    whole = b"".join(parts)
    name_end = _end_of_name(whole)
    pieces, position = [], 0
    for part, following in itertools.pairwise(parts):
        left, position = part.rstrip(b"\r\n"), position + len(part)
        if _is_full(part, wrap_column) or 0x80 <= following[0] < 0xC0:
            pieces.append(left)
        elif position <= name_end:
            pieces.append(part)
        elif left[-1:].isspace() or b"G" in whole[name_end:position]:
            pieces.append(left)
        elif not following[:1].isspace():
            # The blank that a mail program took. If none was there, the row now has a number too many.
            pieces.append(left + b" ")
        elif left.endswith((b'"', b" 0")):
            pieces.append(left)
        else:
            return None
    return b"".join([*pieces, parts[-1]])


def _end_of_name(text: bytes) -> int:
    last = text.rfind(b'"')
    return text.rfind(b'"', 0, text.rfind(b'"', 0, last)) if not text[last + 1 :].strip() else last


def _is_one_row(text: bytes, row: Row) -> bool:
    if END_OF_A_ROW.search(text, row.name_start, row.name_end):
        return False
    if row.has_group or row.has_bare_group:
        return row.numbers[-1] == 0 and _GROUPS.fullmatch(text, row.numbers_end) is not None
    return True


def squares_fit(numbers: Sequence[float]) -> bool:
    """Does a user event's sum of squares lie between what its mean and its extremes allow?"""
    samples, maximum, minimum, mean, squares = numbers
    if not all(map(math.isfinite, numbers)):
        return True
    largest = max(abs(maximum), abs(minimum))
    return samples * mean * mean * 0.999 <= squares <= samples * largest * largest * 1.001


def squares_are_cut(numbers: Sequence[float]) -> bool:
    """Is a user event's sum of squares less than its mean allows? A program can switch it off, which gives 0."""
    samples, _, _, mean, squares = numbers
    return squares > 0 and not squares_fit(numbers) and squares < samples * mean * mean


def may_go_on(text: bytes, row: Row, digits: bytes) -> bool:
    """Could `digits` be the rest of this user event's last number?"""
    longer = text[: row.numbers_end].split()[-1] + digits.strip()
    parsed = parse_number(longer)
    significant = re.sub(rb"[eE].*|\D", b"", longer).lstrip(b"0")
    return parsed is not None and len(significant) <= _PRINTED_DIGITS and squares_fit([*row.numbers[:4], parsed[0]])


def rest_of_numbers(lines: Iterator[Line]) -> list[Line]:
    """The next few lines up to one that holds only numbers, if that comes before the next row."""
    passed = []
    for line in itertools.islice(lines, 4):
        if b'"' in line.text or is_hole(line):
            break
        passed.append(line)
        if NUMBERS_ALONE.fullmatch(line.text):
            return passed
    return []
