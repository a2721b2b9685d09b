"""What all parts of a text profile share: lines that do not belong, and how to remove them."""

import re
from collections.abc import Iterable

from profrepair.core.findings import Viewer
from profrepair.core.repairs import Edit, PackedEdits, Repair, safe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau.text.cursor import Cursor, is_ended, is_hole
from profrepair.formats.tau.text.grammar import NUMBERS_ALONE

DROPS_THE_REST = "ParaProf drops the rest of the file, and still counts the thread in its means."
NO_DATA = "ParaProf shows this thread with no data, and still counts it in its means."

GARBLED_STRUCTURE = "a count or a heading was garbled, so the rows around it may be of different writes"

_PIECE = re.compile(
    rb'="[^"]*"\s*$|"[-+\d.eE \t]*\d\s*$|</(?:name|value|attribute|metadata)>|etadata>|templated_functions'
)
_LOST_PIECE = "a piece of the profile was on a line of its own, and had to be dropped"


def may_be_a_piece(text: bytes, rows_end_in_numbers: bool = True) -> bool:
    """Could this line be the end of a row, or of the first two lines? A row's start is told by its quote."""
    if rows_end_in_numbers and NUMBERS_ALONE.fullmatch(text):
        return True
    return text.count(b'"') % 2 == 1 or _PIECE.search(text) is not None


def flag_stray(line: Line, reading: Reading, effect: str = DROPS_THE_REST, is_piece: bool | None = None) -> None:
    """`is_piece` is for a caller that knows more than the line's own text shows."""
    edit = Edit(line.offset, line.end)
    if may_be_a_piece(line.text) if is_piece is None else is_piece:
        message = "this line is not a row, but may be a piece of the profile"
        repair = safe("removed pieces of broken lines", edit, lost=_LOST_PIECE)
    else:
        message, repair = stray_message(line), stray_removal(line)
    excerpt = line.text.strip() or None
    reading.flag(
        common_rules.STRAY_LINES,
        message,
        line=line.number,
        excerpt=excerpt,
        repair=repair,
        effect=effect,
        breaks=[Viewer.HATCHET],
    )


def stray_message(line: Line) -> str:
    return "this line is not part of the profile" if line.text.strip() else "this line is blank"


def stray_removal(line: Line) -> Repair:
    return without_stray_lines([Edit(line.offset, line.end)])


def without_stray_lines(removals: Iterable[Edit | PackedEdits]) -> Repair:
    proof = "no row begins or ends as this line does, and a broken row beside it leaves its own mark"
    return safe("removed lines that are not part of the profile", *removals, proof=proof)


def forget_repairs(reading: Reading) -> None:
    """Drop the findings that have a repair, because another repair must come first. They are found again after it."""
    lasting = [diagnosis for diagnosis in reading.diagnoses if diagnosis.finding.fix is None]
    reading.forget()
    reading.diagnoses += lasting


def skip_hole(cursor: Cursor, reading: Reading, line_end: bytes, is_outside: bool = False) -> bool:
    """Flag and pass the NULs that come next, if any. Says whether the file goes on.

    `is_outside` says that no row can be here: the first line is still to come, or all declared user events are read.
    """
    start, number, follows_text = cursor.offset, cursor.line_number, cursor.is_inside_a_line
    while (line := cursor.peek()) and is_hole(line):
        cursor.skip(len(line.text), 0)
    if cursor.offset > start:
        finds_line_end = follows_text and line is not None and is_ended(line) and not line.text.strip()
        needs_line_end = follows_text and line is not None and not finds_line_end
        edit = Edit(start, cursor.offset, line_end if needs_line_end else b"")
        if is_outside:
            repair = safe("removed NUL bytes", edit, proof="they stand outside the profile")
        else:
            repair = safe("removed NUL bytes", edit, lost="NUL bytes had replaced a part of the file")
        reading.flag(
            common_rules.NUL_BYTES,
            f"{plural(cursor.offset - start, 'NUL byte')} {'among the lines' if line else 'at the end of the file'}",
            line=number,
            repair=repair,
            effect="ParaProf calls the file corrupt, and drops what follows.",
        )
        if line and finds_line_end:
            # It ends the line before the hole, and is no stray line.
            cursor.pass_over(line.text)
    return line is not None
