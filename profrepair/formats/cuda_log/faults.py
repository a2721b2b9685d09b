"""The kinds of fault that a line can have. Each is reported with its count, and repaired in one go."""

from typing import NamedTuple

from profrepair.core.findings import Rule, Safety
from profrepair.formats.api import common_rules
from profrepair.formats.cuda_log import rules


class Fault(NamedTuple):
    """One thing that can be wrong with a line, and how it is repaired."""

    rule: Rule
    message: str
    repair: str = ""
    """What the repair does. Without it there is none."""
    safety: Safety = Safety.SAFE
    lost: str = ""
    """The mark that the repair leaves."""
    proof: str = ""
    """Why a repair that leaves no mark loses no record."""
    doubt: str = ""
    """The mark that the repair leaves where the bytes cannot settle that. Later checks give it as a warning."""


_ONLY_SPELLING = "every name and value keeps its digits and letters"
_NO_PART_OF_A_ROW = "the text cannot be part of a row, and the rows around it are whole"

BLANK = Fault(
    common_rules.STRAY_LINES,
    "there is a blank line in the log",
    "removed blank lines",
    proof="a blank line holds no row",
)
STRAY = Fault(
    common_rules.STRAY_LINES,
    "this line is not part of the log",
    "removed stray lines",
    proof=_NO_PART_OF_A_ROW,
)
STRAY_TEXT = Fault(
    common_rules.STRAY_LINES, "other text shares a line with a row", "removed text beside rows", proof=_NO_PART_OF_A_ROW
)
MAYBE_ROW_PIECE = Fault(
    common_rules.STRAY_LINES,
    "a line is not a row, but may hold a piece of one",
    "removed lines that may hold a piece of a row",
    doubt="a row may be missing or may lack its first characters, since a line that could be part of it was removed",
)
_MAYBE_CUT = "the log may be cut short, since something else was written after its last row"
TEXT_AT_THE_END = Fault(
    common_rules.STRAY_LINES, "other text follows the last row", "removed the text after the last row", doubt=_MAYBE_CUT
)
BLANK_AT_THE_END = Fault(
    common_rules.STRAY_LINES, "a blank line follows the last row", "removed the last, blank line", doubt=_MAYBE_CUT
)
BLANK_BEFORE_REPEATS = Fault(
    common_rules.STRAY_LINES,
    "there is a blank line between two copies of the same rows",
    "removed the blank line",
    doubt="rows may be counted twice, since the same rows came before and after a blank line",
)
ROW_PIECE = Fault(
    common_rules.UNREADABLE_ROW,
    "a row is broken into pieces, or only a piece of it is left",
    "dropped the pieces of broken rows",
    lost="rows were broken",
)
SPLIT = Fault(
    rules.SPLIT_LOG_LINE,
    "a line break splits a line of the log",
    "joined split lines",
    proof="the pieces make one whole line, and no other text can be hidden in it",
)
MAYBE_SPLIT = Fault(
    rules.SPLIT_LOG_LINE,
    "a line break seems to split a name or a number, but a program's output could look the same",
    "joined lines that seem to be split",
    Safety.UNSAFE,
    doubt="a name or a number may be wrong, since it was joined from two lines",
)
ODD_SPELLING = Fault(
    rules.PASTED_LOG,
    "a row has a different form from the other lines, so it was edited or is made of parts of two rows",
    "gave single rows the usual form",
    Safety.UNSAFE,
    doubt="a row may be made of parts of two rows, since it had a different form from the rest",
)
BYTE_ORDER_MARK = Fault(
    common_rules.BYTE_ORDER_MARK,
    "the log begins with a byte-order mark",
    "removed the byte-order mark",
    proof="the mark comes before the line",
)
DECIMAL_COMMA = Fault(
    common_rules.DECIMAL_COMMA, "times have a decimal comma", "wrote decimal points", proof=_ONLY_SPELLING
)
PASTED = Fault(
    rules.PASTED_LOG,
    "pasting has changed the form of the log's lines",
    "restored the form of pasted lines",
    proof=_ONLY_SPELLING,
)
SPREADSHEET = Fault(
    rules.SAVED_BY_SPREADSHEET,
    "the log was saved by a spreadsheet",
    "restored the profiler's own format",
    proof=_ONLY_SPELLING,
)
FUSED = Fault(
    rules.FUSED_ROWS,
    "a row runs into another on the same line",
    "dropped the broken parts of rows that shared a line",
    Safety.UNSAFE,
    "rows had run into each other",
)
CUT_ROW = Fault(
    common_rules.CUT_SHORT,
    "the log ends in the middle of a row",
    "dropped the partial row",
    lost="the log was cut short",
)
CUT_HEADER = Fault(
    common_rules.CUT_SHORT,
    "the log ends in the middle of its header",
    "closed the header",
    lost="the log was cut short",
)
EMPTY = Fault(
    common_rules.EMPTY_FILE, "the file is empty", "wrote a log with no rows", Safety.UNSAFE, "the file was empty"
)
MAYBE_CUT = Fault(common_rules.MAYBE_CUT, "the last line has no line end, and may lack digits or values")
NO_LINE_END = Fault(
    common_rules.STRAY_LINES,
    "the next log begins on the line of this one's last row",
    "began a new line",
    doubt=_MAYBE_CUT,
)
NUL_HOLE = Fault(
    common_rules.NUL_BYTES,
    "NUL bytes have replaced part of the log",
    "removed NUL bytes and the rows that they broke",
    lost="NUL bytes had replaced rows",
)
FEW_NULS = Fault(
    common_rules.NUL_BYTES,
    "there are a few NUL bytes between lines",
    "removed NUL bytes",
    proof="no row is as short as the NUL bytes",
)
FEW_DECIMALS = Fault(
    common_rules.DOUBTFUL_VALUE, "a value lacks the profiler's three decimals, so it was edited or has lost digits"
)
IMPOSSIBLE_TIME = Fault(
    common_rules.IMPOSSIBLE_VALUE,
    "a duration is negative or not finite",
    "dropped rows with impossible durations",
    Safety.UNSAFE,
    "rows had impossible durations",
)


def unreadable(reason: str, may_be_whole: bool) -> Fault:
    safety = Safety.UNSAFE if may_be_whole else Safety.SAFE
    return Fault(common_rules.UNREADABLE_ROW, reason, "dropped unreadable rows", safety, "rows were unreadable")


MAYBE_INTERRUPTED = unreadable("other text follows a row that may lack its last values", may_be_whole=True)


def doubtful(reason: str) -> Fault:
    return Fault(common_rules.DOUBTFUL_VALUE, reason)
