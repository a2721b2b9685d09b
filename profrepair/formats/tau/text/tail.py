"""What follows the end of a whole text profile."""

from profrepair import paths
from profrepair.formats.lines import Line
from profrepair.formats.reading import Reading
from profrepair.formats.tau import rules
from profrepair.formats.tau.file_names import run_folder
from profrepair.formats.tau.text.cursor import Cursor, is_ended
from profrepair.formats.tau.text.grammar import FIRST_LINE, LIKE_A_ROW, STRUCTURE
from profrepair.formats.tau.text.lint import flag_stray, skip_hole
from profrepair.formats.tau.text.rows import parse_row
from profrepair.repairs import SET_ASIDE_FOLDER, Create, Edit, safe, unsafe
from profrepair.text import plural

_MOST_KEPT_FOR_CHECK = 100


def check_tail(cursor: Cursor, reading: Reading, line_end: bytes, follows_aggregates: bool) -> None:
    lines: list[Line] = []
    count = whole_rows = 0
    is_profile_text = False
    while skip_hole(cursor, reading, line_end) and (line := cursor.peek()):
        cursor.pass_over(line.text)
        count += 1
        if reading.repairing or count <= _MOST_KEPT_FOR_CHECK:
            lines.append(line)
        is_profile_text = is_profile_text or bool(LIKE_A_ROW.match(line.text) or STRUCTURE.fullmatch(line.text))
        whole_rows += is_profile_text and is_ended(line) and parse_row(line.text, 5) is not None
    if is_profile_text:
        _flag_leftover(lines, count, whole_rows, reading)
        return
    effect = "ParaProf calls the file corrupt, though it loses nothing." if follows_aggregates else "Viewers ignore it."
    for line in lines:
        flag_stray(line, reading, effect, is_harmless=True)


def _flag_leftover(lines: list[Line], count: int, whole_rows: int, reading: Reading) -> None:
    removal = [Edit(line.offset, line.end) for line in lines]
    if whole_rows:
        name = paths.relative(reading.path, run_folder(reading.path)).replace("/", ".")
        aside = paths.join(run_folder(reading.path), f"{SET_ASIDE_FOLDER}/tail-of-{name}.txt")
        repair = unsafe(
            f"moved the other write's rows to {SET_ASIDE_FOLDER}/",
            *removal,
            Create(aside, b"".join(line.text for line in lines)),
            lost=f"{plural(whole_rows, 'row')} of another write to this file had to be taken off its end",
        )
    else:
        repair = safe("removed the end of another write", *removal)
    is_second_profile = FIRST_LINE.fullmatch(lines[0].text) is not None
    what = "a second profile" if is_second_profile else f"{plural(count, 'line')} of another write"
    message = f"the profile is whole, and is followed by {what}"
    reading.flag(rules.LEFTOVER_TAIL, message, line=lines[0].number, excerpt=lines[0].text, repair=repair)
