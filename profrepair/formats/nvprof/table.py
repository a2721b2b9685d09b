"""What all of nvprof's tables share: a header, in CSV perhaps a row of units, and then rows."""

import re
from abc import ABC, abstractmethod
from typing import NamedTuple

from profrepair.formats.api.blocks import Line
from profrepair.formats.api.common_rules import CUT_SHORT, UNREADABLE_ROW
from profrepair.formats.nvprof import cells
from profrepair.formats.nvprof.process import Process, Remark

_MOST_COLUMNS = 1000
_FIRST_COLUMN = re.compile(
    r"[\s>]*\"?(?:Type|Time\(%\)|Start|Invocations|Device|Count)(?:\"?(?P<delimiter>[,;])|\"?(?P<tab>\t)|\s)"
)
# Only known names tell where one column of a text table ends, once pasting has made single blanks of the gaps.
_TEXT_COLUMN = re.compile(
    r"(?:Grid|Block|Avg|Min|Max|Total) Size|Total Time|(?:Src|Dst) (?:Dev|Ctx)|(?:Metric|Event) Name"
    r"|Metric Description|Unified Memory|Virtual Address|[^\s>]+"
)
_UNIT = re.compile(r"|%|[nuµm]?s|[KMGT]?B(?:/s)?")


class Header(NamedTuple):
    columns: list[str]
    delimiter: str | None
    """None for a text table."""


def header_of(text: str) -> Header | None:
    """The columns of a line that begins as a header does."""
    found = _FIRST_COLUMN.match(text)
    if not found:
        return None
    delimiter = found["delimiter"] or found["tab"]
    columns = cells.split(text, delimiter) if delimiter else _TEXT_COLUMN.findall(text)
    while columns and not columns[-1]:
        columns.pop()
    is_header = len(set(columns)) == len(columns) <= _MOST_COLUMNS
    return Header(columns, delimiter) if is_header else None


class Table(ABC):
    """What the readers of all kinds of table share."""

    may_be_empty = False

    def __init__(self, header: Header, process: Process, at: int) -> None:
        self.header, self.process, self.at = header, process, at
        self.findings = process.reading
        self.units: dict[str, str] = {}
        self.rows = 0
        self.is_damaged = False
        """A row could not be read, so it is no news that the others do not add up."""

    @abstractmethod
    def take(self, text: str, line: Line) -> bool:
        """Read a line, and say whether it was the table's."""

    def close(self, cut_at: int | None) -> None:
        """`cut_at` is the file's last line, where the table runs up to it."""
        if self.rows or self.is_damaged:
            return
        if cut_at:
            self.flag_cut("it has a header and no row", cut_at)
        elif not self.may_be_empty:
            self.process.emptiness = self.process.emptiness or Remark(self.at, "a table has no row")

    def named_cells(self, text: str) -> dict[str, str] | None:
        """The cells of a CSV row. A spreadsheet pads rows with empty cells."""
        values, columns = cells.split(text, self.header.delimiter or ","), self.header.columns
        if len(values) < len(columns) or any(values[len(columns) :]):
            return None
        return dict(zip(columns, values, strict=False))

    def take_units(self, text: str) -> bool:
        if self.header.delimiter is None or self.units or self.rows:
            return False
        values = cells.split(text, self.header.delimiter)
        if any(values) and all(map(_UNIT.fullmatch, values)):
            self.units = dict(zip(self.header.columns, values, strict=False))
        return bool(self.units)

    def refuse(self, line: Line, message: str = "the values of this row cannot be told") -> bool:
        """Report a line that began as a row."""
        if not line.text.endswith(b"\n"):
            self.flag_cut("its last row is not whole", line.number)
        else:
            effect = "The row is left out of what is loaded."
            self.findings.flag(UNREADABLE_ROW, message, line=line.number, excerpt=line.text, effect=effect)
        self.is_damaged = True
        return True

    def flag_cut(self, evidence: str, line: int) -> None:
        if not self.findings.has_flagged(CUT_SHORT):
            effect = "The rows and tables that came later are missing."
            self.findings.flag(CUT_SHORT, f"nvprof's table breaks off: {evidence}", line=line, effect=effect)


def is_unclosed(name: str, line: Line) -> bool:
    """Does the file end within a name's brackets?"""
    return not line.text.endswith(b"\n") and (name.count("(") > name.count(")") or name.count("[") > name.count("]"))
