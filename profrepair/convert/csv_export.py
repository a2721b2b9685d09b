"""A row for each thread, name and metric, for spreadsheets and data frames."""

import csv
import io
import itertools
from collections.abc import Iterator
from functools import lru_cache

from profrepair.convert.conversion import Conversion, Part
from profrepair.core.text import printable
from profrepair.model import Row
from profrepair.model.rows import plain_rows

_ROWS_AT_ONCE = 10_000


def to_csv(conversion: Conversion) -> Iterator[bytes]:
    conversion.leave_out("CSV", [Part.LAUNCHES, Part.SNAPSHOTS, Part.STATISTICS, Part.RAW_FIELDS, Part.METADATA])
    rows = itertools.chain([tuple(Row.model_fields)], plain_rows(conversion.profile))
    while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in batch)
        yield text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 1e16 else value
    if isinstance(value, bool):
        return "true" if value else "false"
    return _text_cell(value) if isinstance(value, str) else value


@lru_cache(maxsize=1 << 16)
def _text_cell(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula. A leading apostrophe keeps it text."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
