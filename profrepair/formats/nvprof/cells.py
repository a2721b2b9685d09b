"""Numbers with their units. nvprof picks a unit for each cell of a text table, and for each column of a CSV one."""

import csv
import re
from typing import NamedTuple

MICROSECONDS = {"ns": 1e-3, "us": 1.0, "µs": 1.0, "ms": 1e3, "s": 1e6}
BYTES = {f"{prefix}B": 1024.0**power for power, prefix in enumerate(["", "K", "M", "G", "T"])}

NUMBER = r"-?\d{1,30}(?:[.,]\d{0,30})?(?:[eE][+-]?\d{1,2})?"
"""A spreadsheet, or a program that calls `setlocale`, can make a comma of the point."""
TIME = rf"{NUMBER}(?:ns|us|µs|ms|s)"

_QUANTITY = re.compile(r"(-?\d{1,30}(?:[.,](\d{0,30}))?(?:[eE]([+-]?\d{1,2}))?)([A-Za-zµ/%]*)", re.ASCII)
_COUNT = re.compile(r"(\d{1,20})(?:\.0)?", re.ASCII)
_LEVEL = re.compile(r"[A-Za-z]+ \((\d+)\)", re.ASCII)
_DEVICE_NUMBER = re.compile(r"(.*) \((\d{1,9})\)", re.ASCII)


class Quantity(NamedTuple):
    value: float
    unit: str
    step: float
    """What one unit in the last printed digit is worth."""


def quantity(cell: str, column_unit: str = "") -> Quantity | None:
    """Times become `us`, sizes `B` and rates `B/s`. A level, such as `Low (1)`, is its number."""
    found = _QUANTITY.fullmatch(cell)
    if not found:
        level = _LEVEL.fullmatch(cell)
        return Quantity(float(level[1]), "level", 1) if level else None
    digits, decimals, exponent, unit = found.groups()
    unit = unit or column_unit
    if unit in MICROSECONDS:
        scale, unit = MICROSECONDS[unit], "us"
    elif (size := unit.removesuffix("/s")) in BYTES:
        scale, unit = BYTES[size], "B" + unit[len(size) :]
    else:
        scale = 1
    step = 10.0 ** (int(exponent or 0) - len(decimals or ""))
    # Rounding undoes the noise of scaling: 1.1 ms is 1100 µs.
    return Quantity(round(float(digits.replace(",", ".")) * scale, 9), unit, step * scale)


def time_of(cell: str, column_unit: str = "") -> Quantity | None:
    found = quantity(cell, column_unit)
    return found if found and found.unit == "us" else None


def units_in(text: str) -> list[str]:
    """The unit of each word that is a number: empty for a bare number, and `us` for any time."""
    return [found.unit for found in map(quantity, text.split()) if found]


def count_of(cell: str) -> int | None:
    """pandas and spreadsheets can write 100 as `100.0`."""
    found = _COUNT.fullmatch(cell)
    return int(found[1]) if found else None


def split(text: str, delimiter: str) -> list[str]:
    """The cells of a CSV line, or none where a quote is left open."""
    if text.count('"') % 2:
        return []
    try:
        return [cell.strip() for cell in next(csv.reader([text.strip(" ")], delimiter=delimiter), [])]
    except csv.Error:
        return []


def device_and_number(text: str) -> tuple[str, int | None]:
    """A text trace cuts `Tesla T4 (0)` to 15 characters, which can take the number with it."""
    found = _DEVICE_NUMBER.fullmatch(text)
    return (found[1], int(found[2])) if found else (text.partition(" (")[0], None)
