"""What follows the end of a text profile."""

import re

from profrepair.core import paths
from profrepair.core.findings import Severity, Viewer
from profrepair.core.repairs import END_OF_FILE, SET_ASIDE_FOLDER, Create, Edit, Repair, for_viewer, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau import rules
from profrepair.formats.tau.file_names import run_folder
from profrepair.formats.tau.text.cursor import Cursor, is_ended
from profrepair.formats.tau.text.grammar import AGGREGATES_LINE, EVENTS_HEADING_LINE, LIKE_A_ROW, STRUCTURE
from profrepair.formats.tau.text.lint import may_be_a_piece, skip_hole, stray_message, stray_removal
from profrepair.formats.tau.text.rows import parse_row

_MOST_KEPT_FOR_CHECK = 100
_PROMPT = re.compile(rb"(?:\(\S+\) )?(?:\[[^\]]*\]|\S*)(?: ~\S*)? ?[$%#>](?: |\s*$)|```")
_LAST_WORDS = (AGGREGATES_LINE, EVENTS_HEADING_LINE, b"NAN", b"INF")


def check_tail(cursor: Cursor, reading: Reading, line_end: bytes, follows_aggregates: bool) -> None:
    lines: list[Line] = []
    count = whole_rows = 0
    is_profile_text = False
    while skip_hole(cursor, reading, line_end, not follows_aggregates and not count) and (line := cursor.peek()):
        cursor.pass_over(line.text)
        count += 1
        if reading.repairing or count <= _MOST_KEPT_FOR_CHECK:
            lines.append(line)
        is_profile_text = is_profile_text or _is_profile_text(line.text)
        whole_rows += is_profile_text and is_ended(line) and parse_row(line.text, 5) is not None
    if is_profile_text:
        _flag_leftover(lines, count, whole_rows, reading)
        return
    # A write that is one byte shorter than the one before it leaves just this, and so does an editor.
    is_unsettled = count == 1 and lines[0].text == b"\n" and not reading.diagnoses and not reading.marks
    for line in lines:
        _flag_stray(line, reading, follows_aggregates, is_unsettled)


def flag_another_write(cursor: Cursor, reading: Reading) -> None:
    """The cursor stands at the line in which a second profile begins."""
    first = cursor.peek()
    assert first is not None
    parts = []
    while line := cursor.peek():
        cursor.pass_over(line.text)
        parts += [line.text] * reading.repairing
    lost = "another write to this file had to be removed from its end"
    repair = _set_aside([Edit(first.offset, END_OF_FILE)], b"".join(parts), lost, reading)
    message = "a second profile begins here, so the file holds two writes"
    reading.flag(rules.LEFTOVER_TAIL, message, line=first.number, excerpt=first.text, repair=repair)


def _is_profile_text(text: bytes) -> bool:
    if LIKE_A_ROW.match(text) or STRUCTURE.fullmatch(text) or may_be_a_piece(text):
        return True
    return bool(text.strip()) and any(words.endswith(text.strip()) for words in _LAST_WORDS)


def _flag_stray(line: Line, reading: Reading, follows_aggregates: bool, is_unsettled: bool) -> None:
    message, repair, remedy = stray_message(line), stray_removal(line), None
    if is_unsettled:
        message, repair = (
            "the last line is blank: an editor added it, or it is left from an earlier write",
            for_viewer(repair),
        )
        remedy = "Delete the line, unless two processes may have written to this file."
    elif follows_aggregates and line.text.strip() and not _PROMPT.match(line.text):
        lost = "there was other text where the user events begin, so any that the run had are gone"
        repair = safe("removed text from the place of the user events", Edit(line.offset, line.end), lost=lost)
    effect = "ParaProf calls the file corrupt, and pprof stops at it." if follows_aggregates else "Viewers ignore it."
    reading.flag(
        common_rules.STRAY_LINES,
        message,
        line=line.number,
        excerpt=line.text.strip() or None,
        repair=repair,
        severity=Severity.WARNING,
        effect=effect,
        remedy=remedy,
        breaks=[Viewer.HATCHET, *[Viewer.PARAPROF, Viewer.PPROF] * follows_aggregates],
    )


def _flag_leftover(lines: list[Line], count: int, whole_rows: int, reading: Reading) -> None:
    removal = [Edit(line.offset, line.end) for line in lines]
    if whole_rows:
        lost = f"{plural(whole_rows, 'row')} of another write to this file had to be removed from its end"
        repair = _set_aside(removal, b"".join(line.text for line in lines), lost, reading)
    else:
        lost = "a piece of another write was at the end of the file, and the rest of that write is gone"
        repair = safe("removed the end of another write", *removal, lost=lost)
    message = f"the profile is followed by {plural(count, 'line')} of another write"
    reading.flag(rules.LEFTOVER_TAIL, message, line=lines[0].number, excerpt=lines[0].text, repair=repair)


def _set_aside(removal: list[Edit], text: bytes, lost: str, reading: Reading) -> Repair:
    name = paths.relative(reading.path, run_folder(reading.path)).replace("/", ".")
    aside = paths.join(run_folder(reading.path), f"{SET_ASIDE_FOLDER}/tail-of-{name}.txt")
    return unsafe(f"moved the other write's rows to {SET_ASIDE_FOLDER}/", *removal, Create(aside, text), lost=lost)
