"""What all of nvprof's tables share: a header, in CSV perhaps a row of units, and then rows."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from typing import NamedTuple

from profrepair.formats.api.blocks import Line
from profrepair.formats.api.common_rules import CUT_SHORT, UNREADABLE_ROW
from profrepair.formats.nvprof import cells
from profrepair.formats.nvprof.process import Process, Remark

LAUNCH_COLUMNS = ["Device", "Context", "Stream", "Kernel"]

_MOST_COLUMNS = 1000
_FIRST_COLUMN = re.compile(
    r"[\s>]*\"?(?:Type|Time\(%\)|Start|Invocations|Device|Count)(?:\"?(?P<delimiter>[,;])|\"?(?P<tab>\t)|\s)"
)
# Only known names tell where one column of a text table ends, once pasting has made single blanks of the gaps.
_TEXT_COLUMN = re.compile(
    r"(?:Grid|Block|Avg|Min|Max|Total) Size|Total Time|(?:Src|Dst) (?:Dev|Ctx)|(?:Metric|Event) Name"
    r"|Metric Description|Unified Memory|Virtual Address|[^\s>]+"
)
_DESCRIPTION = re.compile(r"[A-Z][^_]*")
# Matched without blanks, quotes and delimiters. These runs of columns are in no other profiler's header.
_CHANGED_HEADER = re.compile(
    r"(?:type)?time\(%\)timecalls|.{0,16}timecallsavgminmax|startduration(?:grid|name)"
    r"|.{0,24}invocations(?:metric|event)name|devicecontextstreamkernel|(?:device)?countavgsize",
    re.IGNORECASE,
)
_PUNCTUATION = re.compile(r"[\s>|\"',;]+")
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
    if len(columns) > _MOST_COLUMNS:
        return None
    if columns[:4] == LAUNCH_COLUMNS:
        columns[4:] = _numbered(columns[4:] if delimiter else _counter_columns(text.partition("Kernel")[2]))
    return Header(columns, delimiter) if len(set(columns)) == len(columns) else None


def is_changed_header(text: str) -> bool:
    """Is it one of nvprof's headers, apart from letter case, blanks and quotes?"""
    return _CHANGED_HEADER.match(_PUNCTUATION.sub("", text[:300])) is not None


def _counter_columns(text: str) -> list[str]:
    """Some versions print a metric's description, such as `Executed IPC`, in place of its name."""
    pieces = re.split(r"\s{2,}", text.strip())
    return [name for piece in pieces for name in ([piece] if _DESCRIPTION.fullmatch(piece) else piece.split())]


def _numbered(names: list[str]) -> list[str]:
    """Two metrics can have the same description. The second becomes `Executed IPC (2)`."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


class Table(ABC):
    """What the readers of all kinds of table share."""

    may_be_empty = False

    def __init__(self, header: Header, process: Process, at: int) -> None:
        self.header, self.process, self.at = header, process, at
        self.findings = process.reading
        self.units: dict[str, str] = {}
        self.rows = 0
        self.is_damaged = False
        """A row could not be read, so the others are not expected to add up."""

    @abstractmethod
    def take(self, text: str, line: Line) -> bool:
        """Read a line, and say whether it was the table's."""

    def resembles_row(self, text: str) -> bool:
        """Is this line, which `take` did not want, a damaged row rather than the program's own output?"""
        if self.header.delimiter is None:
            return self._resembles_text_row(text[:1000])
        values = [cell.strip('" ') for cell in text.split(self.header.delimiter)]
        has_name = any(re.search("[A-Za-z]{3}", cell) for cell in values)
        numbers = sum(cells.quantity(cell) is not None for cell in values)
        return len(values) >= len(self.header.columns) - 1 and has_name and numbers >= 2

    def _resembles_text_row(self, text: str) -> bool:
        return False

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
        if len(values) > len(columns) and columns[-1] == "Name" and '"' not in text:
            # A name that has lost its quotes falls apart at the commas between its parameters.
            name = text.split(self.header.delimiter, len(columns) - 1)[-1].rstrip(",;\t ").strip()
            if _has_open_bracket(values[len(columns) - 1]) and name.endswith((")", ">", "]")):
                values[len(columns) - 1 :] = [name]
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

    def refuse(self, line: Line, message: str = "the values of this row cannot be read") -> bool:
        """Report a row that cannot be read."""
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
            self.findings.flag(CUT_SHORT, f"nvprof's table is cut short: {evidence}", line=line, effect=effect)


def _has_open_bracket(name: str) -> bool:
    return name.count("(") > name.count(")") or name.count("<") > name.count(">")


def is_unclosed(name: str, line: Line) -> bool:
    """Does the file end within a name's brackets?"""
    return not line.text.endswith(b"\n") and (name.count("(") > name.count(")") or name.count("[") > name.count("]"))
