"""A row for each thread, name and metric, for spreadsheets and data frames."""

import csv
from functools import lru_cache
from typing import TextIO

from profrepair.model import Profile, Row
from profrepair.model.rows import plain_rows
from profrepair.text import printable


def write_csv(profile: Profile, stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(Row.model_fields)
    writer.writerows(map(_cell, row) for row in plain_rows(profile))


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
