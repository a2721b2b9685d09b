"""Knows a table by its headings. Their words and order change with the release, and units stand in them."""

import csv
import re
from enum import IntEnum
from typing import NamedTuple


class Shape(IntEnum):
    """Several tables can describe the same events. The first of these is the one that is loaded."""

    SUMMARY = 0
    BY_CATEGORY = 1
    BY_GRID = 2
    TRACE = 3
    MEANS = 4
    """`cuda_kern_exec_sum`, which has no totals."""


class Header(NamedTuple):
    shape: Shape
    columns: dict[str, int]
    """The place of each column, by the name that it has in recent releases."""
    microseconds: float
    """Those in one unit of its times."""
    delimiter: str | None
    """None for columns that blanks keep apart."""
    count_heading: str


_SYNONYMS = {
    **dict.fromkeys(["Num Calls", "Calls", "Instances", "Operations"], "Count"),
    "Total Time": "Total",
    "Average": "Avg",
    "Minimum": "Min",
    "Maximum": "Max",
    "Median": "Med",
    "Kernel Name": "Name",
    "KAvg": "Avg",
    "KMin": "Min",
    "KMax": "Max",
    "CorrID": "CorrId",
}
_COLUMNS_OF_OTHER_TABLES = {"Source", "PID", "TID", "NVTX Range"}
_MICROSECONDS = {
    "ns": 1e-3,
    "nsec": 1e-3,
    "us": 1,
    "usec": 1,
    "µs": 1,
    "μs": 1,
    "ms": 1e3,
    "msec": 1e3,
    "s": 1e6,
    "sec": 1e6,
}
_HEADING = re.compile(r"(?:Total Time|Num Calls|NVTX Range|(?:API|Kernel|Thread) Name|[^\s(]+)(?: ?\([^()]*\))?")
_NAME_AND_UNIT = re.compile(r"(.*?) ?(?:\(([^()]*)\))?")
_LONGEST_HEADER = 4000


def header_of(line: str) -> Header | None:
    if len(line) > _LONGEST_HEADER or not ("Time" in line or "Duration" in line or "KAvg" in line):
        return None
    delimiter = next((each for each in "|,;\t" if line.count(each) > 3), None)
    headings = cells_of(line, delimiter) if delimiter else _HEADING.findall(line)
    columns, units, count_heading = {}, {}, ""
    for place, heading in enumerate(headings):
        name, unit = found.groups() if (found := _NAME_AND_UNIT.fullmatch(heading)) else (heading, None)
        column = "%" if unit == "%" else "Total" if name == "Time" and unit else _SYNONYMS.get(name, name)
        column = column or f"column {place}"
        columns[column], units[column] = place, unit or "ns"
        count_heading = name if column == "Count" else count_heading
    shape = _shape_of(set(columns)) if len(columns) == len(headings) else None
    unit = units.get("Duration" if shape is Shape.TRACE else "Avg")
    if shape is None or unit not in _MICROSECONDS:
        return None
    return Header(shape, columns, _MICROSECONDS[unit], delimiter, count_heading)


def cells_of(line: str, delimiter: str) -> list[str]:
    if delimiter == "|":
        return [cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), [])]
    except csv.Error:
        return []


def _shape_of(columns: set[str]) -> Shape | None:
    if {"%", "Total", "Count", "Avg"} <= columns and columns.isdisjoint(_COLUMNS_OF_OTHER_TABLES):
        if len(columns & {"Name", "Range", "Operation"}) != 1:
            return None
        return Shape.BY_CATEGORY if "Category" in columns else Shape.BY_GRID if "GridXYZ" in columns else Shape.SUMMARY
    if {"Start", "Duration", "CorrId", "Name"} <= columns and columns & {"Strm", "Result"}:
        return Shape.TRACE
    return Shape.MEANS if {"Count", "TAvg", "Avg", "Name"} <= columns else None
