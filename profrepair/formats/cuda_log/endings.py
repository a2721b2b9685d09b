"""What can be said of a line that has lost its end or its start."""

import re
from enum import Enum
from itertools import pairwise

from profrepair.formats.cuda_log import faults
from profrepair.formats.cuda_log.columns import (
    CLOCKS,
    DECIMALS,
    LEADING,
    METHOD,
    OCCUPANCY,
    TIMESTAMP,
    columns_of_kind,
    is_surely_a_kernel,
    kind_of,
)
from profrepair.formats.cuda_log.grammar import PLAIN_NAME, Grammar, Row
from profrepair.formats.cuda_log.header import MARGIN
from profrepair.formats.cuda_log.rows import Names


class Ending(Enum):
    """What the bytes show of one end of a row."""

    WHOLE = "whole"
    CUT = "cut"
    UNSURE = "unsure"


def without_line_end(text: bytes) -> bytes:
    return text.removesuffix(b"\n").removesuffix(b"\r")


def ending_of(row: Row, grammar: Grammar, names: Names) -> Ending:
    """A row with no line end reads well, but may have had more values, or more digits in its last."""
    texts = row.texts()
    name = texts[METHOD]
    earlier_width = names.latest_width(name)
    missing = columns_of_kind(grammar.columns or (), kind_of(name)) - texts.keys()
    if len(texts) < earlier_width or (OCCUPANCY in missing and is_surely_a_kernel(name) and not earlier_width):
        return Ending.CUT
    if not earlier_width and (missing or not grammar.columns):
        return Ending.CUT if row.text.endswith(b",") and not grammar.is_from_spreadsheet else Ending.UNSURE
    column, _, end = row.cells[-1]
    if row.layout == "key-value" or end < len(row.text):
        return Ending.WHOLE
    has_all_digits = re.search(rb"[.,]\d{3}\Z", texts[column]) if column in DECIMALS else None
    return Ending.WHOLE if has_all_digits or (column in CLOCKS and len(texts[column]) == 16) else Ending.UNSURE


def begins_a_row(text: bytes, grammar: Grammar) -> bool:
    """Could a cut have left this of a row, although it is too short to look like one?"""
    margin = re.match(MARGIN, text)
    start = text[margin.end() :] if margin else text
    if grammar.layout != "csv" and start and any(f"{key}=[".encode().startswith(start) for key in LEADING):
        return True
    if grammar.layout == "key-value" or not grammar.columns:
        return False
    if grammar.columns[0] == METHOD:
        return bool(re.fullmatch(rb'"?%b(?:[<(].*)?' % PLAIN_NAME, start))
    return bool(re.fullmatch(rb"[0-9a-f.,]++(?:%b)?" % PLAIN_NAME, start))


def has_its_start(row: Row, names: Names) -> bool:
    """A row after a hole reads well, but a CSV row may have lost the start of its first cell."""
    first, start, end = row.cells[0]
    if row.layout == "key-value":
        return not row.edits
    name = row.text[start:end]
    return start == 0 and ((first == METHOD and names.latest_width(name) > 0) or (first in CLOCKS and len(name) == 16))


def whole_rows_in(fused: bytes, grammar: Grammar) -> list[bytes]:
    """The key/value rows of a fused line that have their start and all their pairs."""
    first = grammar.columns[0] if grammar.columns else TIMESTAMP if b"timestamp=[" in fused else METHOD
    starts = [match.start() for match in re.finditer(rb"(?<!gpustart)(?<!gpuend)%b=\[" % first.encode(), fused)]
    whole = []
    for start, end in pairwise([*starts, len(fused)]):
        row = grammar.read(fused[start:end])
        is_row = isinstance(row, Row) and faults.STRAY_TEXT not in row.edits
        if isinstance(row, Row) and is_row and (end == len(fused) or ending_of(row, grammar, Names()) is Ending.WHOLE):
            whole.append(row.text)
    return whole
