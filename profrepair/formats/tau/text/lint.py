"""What all parts of a text profile share: lines that do not belong, and how to remove them."""

from profrepair.findings import Severity, Viewer
from profrepair.formats import common_rules
from profrepair.formats.lines import Line
from profrepair.formats.reading import Reading
from profrepair.formats.tau.text.cursor import Cursor, is_ended, is_hole
from profrepair.repairs import Edit, safe
from profrepair.text import plural

DROPS_THE_REST = "ParaProf drops the rest of the file, and still counts the thread in its means."
NO_DATA = "ParaProf shows this thread with no data, and still counts it in its means."


def flag_stray(line: Line, reading: Reading, effect: str = DROPS_THE_REST, is_harmless: bool = False) -> None:
    reading.flag(
        common_rules.STRAY_LINES,
        "this line is no part of the profile" if line.text.strip() else "this line is blank",
        line=line.number,
        excerpt=line.text.strip() or None,
        repair=safe("removed lines that are no part of the profile", Edit(line.offset, line.end)),
        severity=Severity.WARNING if is_harmless else None,
        effect=effect,
        breaks=[Viewer.HATCHET],
    )


def skip_hole(cursor: Cursor, reading: Reading, line_end: bytes) -> bool:
    """Flag and pass the NULs that come next, if any. Says whether the file goes on."""
    start, number, follows_text = cursor.offset, cursor.line_number, cursor.is_inside_a_line
    while (line := cursor.peek()) and is_hole(line):
        cursor.skip(len(line.text), 0)
    if cursor.offset > start:
        finds_line_end = follows_text and line is not None and is_ended(line) and not line.text.strip()
        needs_line_end = follows_text and line is not None and not finds_line_end
        reading.flag(
            common_rules.NUL_BYTES,
            f"{plural(cursor.offset - start, 'NUL byte')} {'among the lines' if line else 'at the end of the file'}",
            line=number,
            repair=safe("removed NUL bytes", Edit(start, cursor.offset, line_end if needs_line_end else b"")),
            effect="ParaProf calls the file corrupt, and drops what follows.",
        )
        if line and finds_line_end:
            # It ends the line before the hole, and is no stray line.
            cursor.pass_over(line.text)
    return line is not None
