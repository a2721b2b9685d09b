"""Reports the lines that are damaged or do not belong, and offers to remove them."""

import re
from collections.abc import Iterator

from profrepair.core.findings import Safety, Severity
from profrepair.core.repairs import Edit, Repair, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.reading import Reading
from profrepair.formats.pgprof import rules
from profrepair.formats.pgprof.recognition import stays_recognisable
from profrepair.formats.pgprof.scanning import Damage, Scan
from profrepair.formats.pgprof.text_syntax import RECORD_TYPES, is_whole_record, may_be_piece_of_record

_DECIMAL_COMMA = re.compile(rb"(?<=\s)(\d++),(?=\d++(?:[eE][-+]?\d++)?(?!\S))")
_HOLDS_RECORD = re.compile(rb"(?:l|r \S{1,4096}+)(?: [-+.,\de]++){5} \d++ \d++(?![.,])")
_DROPPED = "damaged records were dropped"
_DROPPED_PIECE = "a line that may have been part of a record was dropped"


def flag_lines(scan: Scan, reading: Reading) -> None:
    _flag_commas(scan, reading)
    _flag_byte_order_mark(scan, reading)
    # A file with no record at all is reported as cut short.
    strays = [] if scan.is_empty else [line for line in scan.strays if _is_reported(line, scan)]
    if unwanted := [*strays, *(line for damage in scan.damages for line in damage.lines)]:
        # Without its first lines, or its only threadid, the file would no longer be recognised.
        removals = sorted(Edit(line.offset, line.end) for line in unwanted)
        may_remove = not scan.has_broken_tags and stays_recognisable(reading.path, scan.document.edited(removals))
        scan.line_removals = removals if may_remove else []
        _flag_damages(scan, reading, may_remove)
        _flag_strays(strays, scan, reading, may_remove)


def _flag_commas(scan: Scan, reading: Reading) -> None:
    for line in scan.lines_with_commas:
        if commas := [line.offset + match.end(1) for match in _DECIMAL_COMMA.finditer(line.text)]:
            edits = (Edit(comma, comma + 1, b".") for comma in commas)
            reading.flag(
                common_rules.DECIMAL_COMMA,
                "a number has a decimal comma",
                line=line.number,
                excerpt=line.text,
                repair=safe("wrote decimal points", *edits, proof="no digit changes"),
                effect=rules.MAY_BE_REFUSED,
            )


def _flag_damages(scan: Scan, reading: Reading, may_remove: bool) -> None:
    for damage in scan.damages:
        scan.contents.has_lost_records = True
        line, repair = damage.lines[0], _removal(damage)
        consequence = (
            f", so {plural(len(damage.orphans), 'record')} after it cannot be placed" if damage.orphans else ""
        )
        is_hole = b"\0" in line.text and repair.safety is Safety.SAFE
        reading.flag(
            common_rules.NUL_BYTES if is_hole else common_rules.UNREADABLE_ROW,
            damage.message + consequence,
            line=line.number,
            excerpt=line.text,
            repair=repair if may_remove and not any(each.text.startswith(b"PROF") for each in damage.lines) else None,
            effect=rules.MAY_BE_REFUSED,
        )


def _removal(damage: Damage) -> Repair:
    edits = [Edit(line.offset, line.end) for line in (*damage.lines, *damage.orphans)]
    if damage.orphans:
        return unsafe("dropped a damaged line and the records that belonged to it", *edits, lost=_DROPPED)
    if any(_holds_record(line.text) for line in damage.lines):
        return unsafe("dropped a damaged line that holds a record", *edits, lost=_DROPPED)
    return safe("dropped a damaged line", *edits, lost=_DROPPED)


def _holds_record(text: bytes) -> bool:
    return bool(_HOLDS_RECORD.search(text)) or (text.startswith((b"g", b"k")) and is_whole_record(text))


def _flag_byte_order_mark(scan: Scan, reading: Reading) -> None:
    if scan.document.start and not scan.blocks:
        edit = Edit(0, scan.document.start)
        reading.flag(
            common_rules.BYTE_ORDER_MARK,
            "the file begins with a byte-order mark",
            line=1,
            repair=safe("removed the byte-order mark", edit, proof="it comes before the first record"),
            severity=Severity.WARNING,
            effect=rules.EFFECT_UNKNOWN,
        )


def _flag_strays(strays: list[Line], scan: Scan, reading: Reading, may_remove: bool) -> None:
    """Nobody can test pgprof any more, so a line that harms no record is only a warning."""
    damaged = {line.offset for each in scan.damages for line in (*each.lines, *each.orphans)}
    for group in _adjacent(strays):
        is_harmless = _are_harmless(group, scan, damaged)
        scan.contents.has_lost_records |= not is_harmless
        for line in group:
            edit, is_blank = Edit(line.offset, line.end), not line.text.strip()
            repair: Repair | None
            if is_harmless and not is_blank and _may_follow_cut(line, scan):
                message, repair = "this line is not a record, and the file may have been cut short before it", None
            elif is_harmless:
                message = "this line is blank" if is_blank else "this line is not a record"
                repair = safe("removed stray lines", edit, proof="it is not part of a record, and breaks none")
            else:
                message = "this line may be part of a broken record"
                repair = safe("removed what may be pieces of records", edit, lost=_DROPPED_PIECE)
            reading.flag(
                common_rules.STRAY_LINES,
                message,
                line=line.number,
                excerpt=None if is_blank else line.text,
                repair=repair if may_remove else None,
                severity=Severity.WARNING if is_harmless else None,
                effect=rules.EFFECT_UNKNOWN,
            )


def _is_reported(line: Line, scan: Scan) -> bool:
    is_blank = not line.text.strip()
    if scan.blocks:
        # What text may stand around tags is not known, unless it is a prompt that comes before them all.
        return line.offset < scan.blocks[0][0].start and b"cat " in line.text and b"<" not in line.text
    is_last = scan.last_record is None or line.offset > scan.last_record.offset
    lacks_z = bool(scan.text.headers) and not scan.text.is_ended
    return not (is_blank and is_last) or (lacks_z and line.text.endswith(b"\n"))


def _may_follow_cut(line: Line, scan: Scan) -> bool:
    """A side file has no `z`, so other output at its end may stand in place of its last records."""
    return not scan.text.headers and scan.last_record is not None and line.offset > scan.last_record.offset


def _adjacent(lines: list[Line]) -> Iterator[list[Line]]:
    group: list[Line] = []
    for line in lines:
        if group and group[-1].end != line.offset:
            yield group
            group = []
        group.append(line)
    if group:
        yield group


def _are_harmless(group: list[Line], scan: Scan, damaged: set[int]) -> bool:
    """None of the lines can be part of a record, and the records on both sides are whole."""
    document = scan.document
    before = document.line_before(group[0].offset)
    after = document.line_from(group[-1].end)
    if any(may_be_piece_of_record(line.text, before) for line in group):
        return False
    if (before and group[0].offset - len(before) in damaged) or group[-1].end in damaged:
        return False
    # Whether an unknown record or a comment is whole cannot be told, but it holds no value that is read.
    return all(is_whole_record(text) or not RECORD_TYPES.intersection(text.split()[:1]) for text in (before, after))
