"""The first two lines of a text profile: the count and the metric, then the heading and the metadata."""

import itertools
import re
from dataclasses import dataclass, field
from functools import partial

from profrepair.core import limits
from profrepair.core.repairs import Edit, safe
from profrepair.core.text import decode
from profrepair.formats.api import common_rules
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau import encoding, metadata, rules
from profrepair.formats.tau.text import pprof_limits
from profrepair.formats.tau.text.cursor import Cursor, is_ended, is_hole
from profrepair.formats.tau.text.grammar import FIRST_LINE, HEADING, MOST_LINES_ABOVE, SECOND_FIRST_LINE
from profrepair.formats.tau.text.lint import GARBLED_STRUCTURE, NO_DATA, flag_stray, may_be_a_piece, skip_hole
from profrepair.formats.tau.text.rows import parse_row
from profrepair.formats.textio.lines import BYTE_ORDER_MARK, line_end_of

_HEADING = re.compile(rb"([ \t]*)# Name Calls Subrs Excl Incl( SumExclSqr)?( ProfileCalls)?")
_NO_ROW = "the second line holds no row, and the count shows any that went with it"
_METRIC_VALUE = re.compile(rb"(?<=<name>Metric Name</name><value>)[^<]*")
_LATER_LINE = re.compile(rb'ProfileCalls|</\w+>|"')
_LEAST_WRAP_COLUMN = 40
_BODY_LINE = re.compile(rb'[ \t]*(?:".*"[ \t]+[\d.]+[ \t]+[\d.]+[ \t]|\d+ aggregates)')


@dataclass
class Header:
    declared: int
    count_site: Edit
    """The digits of the count."""
    metric: str
    line_end: bytes
    width: int = 5
    """How many numbers a timer row has."""
    has_profile_calls: bool = True
    metadata: dict[str, str] = field(default_factory=dict)
    heading: Line | None = None
    wrap_column: int | None = None
    """Where the metadata shows that every longer line was wrapped at one column."""
    cut: Edit | None = None
    """Where the file ends inside its second line: the edit that makes that line whole."""

    @property
    def is_from_runtime(self) -> bool:
        """TAU's runtime gives every timer a GROUP."""
        return "TAU Version" in self.metadata and self.heading is not None and b" # <" in self.heading.text[:60]


def read_header(cursor: Cursor, reading: Reading) -> Header | None:
    """None where there is no whole first line."""
    found = _first_line(cursor, reading)
    if found is None:
        return None
    line, match = found
    tag = match[3]
    _, is_multi, metric = tag.partition(b"_MULTI_")
    if not is_multi:
        metric = tag.removeprefix(b"templated_functions").removeprefix(b"_") or b"Time"
    count_site = Edit(line.offset + match.start(2), line.offset + match.end(2))
    header = Header(int(match[2]), count_site, decode(metric), line_end_of(line.text))
    cursor.stops_at_another_write = True
    if SECOND_FIRST_LINE.search(tag):
        message = "the first line is cut short, and that of another write follows it"
        reading.flag(rules.LEFTOVER_TAIL, message, line=line.number, excerpt=line.text)
    elif _LATER_LINE.search(tag):
        message = "the first line runs into a later one, so the metric's name is not known"
        remedy = "Copy the first two lines from another rank, and run fix."
        reading.flag(rules.MISSING_HEADING, message, line=line.number, excerpt=line.text, remedy=remedy)
    strays = _second_line(cursor, header, reading)
    for stray in strays:
        # One word may be the rest of the first line, unless the metadata confirms that line.
        is_rest = len(stray.text.split()) == 1 and header.metadata.get(metadata.METRIC_NAME) != header.metric
        flag_stray(stray, reading, is_piece=is_rest or may_be_a_piece(stray.text))
    header.metric = header.metadata.get(metadata.METRIC_NAME) or header.metric
    pprof_limits.check_tag(line, match.span(3), header.metric, metadata.METRIC_NAME in header.metadata, reading)
    return header


def _first_line(cursor: Cursor, reading: Reading) -> tuple[Line, re.Match[bytes]] | None:
    if (line := cursor.peek()) and line.text.startswith(BYTE_ORDER_MARK):
        repair = safe(
            "removed the byte-order mark", Edit(0, len(BYTE_ORDER_MARK)), proof="it stands before the first line"
        )
        message = "the file begins with a byte-order mark"
        reading.flag(common_rules.BYTE_ORDER_MARK, message, line=1, repair=repair, effect=NO_DATA)
        cursor.skip(len(BYTE_ORDER_MARK), 0)
    if not any(FIRST_LINE.fullmatch(line.text) for line in itertools.islice(cursor.ahead(), 2 * MOST_LINES_ABOVE + 1)):
        return None
    while skip_hole(cursor, reading, b"\n", is_outside=True) and (line := cursor.peek()):
        cursor.pass_over(line.text)
        if match := FIRST_LINE.fullmatch(line.text):
            flag_indent(line, match.end(1), reading)
            return line, match
        flag_stray(line, reading, NO_DATA)
    return None


def flag_indent(line: Line, width: int, reading: Reading) -> None:
    if width:
        repair = safe(
            "removed blanks from the start of lines",
            Edit(line.offset, line.offset + width),
            proof="the blanks stand outside the name",
        )
        reading.flag(rules.INDENTED_LINE, "this line is indented", line=line.number, excerpt=line.text, repair=repair)


def _second_line(cursor: Cursor, header: Header, reading: Reading) -> list[Line]:
    """Gives the stray lines before it."""
    plain_heading = HEADING + header.line_end
    strays: list[Line] = []
    while True:
        start = cursor.offset
        if not skip_hole(cursor, reading, header.line_end) or (line := cursor.peek()) is None:
            header.cut = Edit(start, start, plain_heading)
            return strays
        is_last = cursor.is_at_last_line()
        if (
            line.text.startswith(b"#")
            and metadata.OPENING not in line.text
            and _join_heading(cursor, line, header, reading)
        ):
            return strays
        heading = _HEADING.match(line.text)
        if heading and _is_whole(heading, cursor) and not (is_last and metadata.OPENING not in line.text):
            _heading_line(cursor, line, heading, header, reading, is_last)
            return strays
        if is_last and not _BODY_LINE.match(line.text):
            cursor.pass_over(line.text)
            header.cut = Edit(line.offset, line.end, plain_heading)
            return strays
        if line.text.lstrip().startswith(b'"') or _BODY_LINE.match(line.text) or metadata.OPENING in line.text:
            _missing_heading(cursor, line, header, reading)
            return strays
        cursor.pass_over(line.text)
        strays.append(line)


def _is_whole(heading: re.Match[bytes], cursor: Cursor) -> bool:
    """A heading without its last word says that rows have a number less, which a row must confirm."""
    width = 4 + bool(heading[2])
    return bool(heading[3]) or any(parse_row(line.text, width) for line in itertools.islice(cursor.ahead(), 1, 3))


def _join_heading(cursor: Cursor, line: Line, header: Header, reading: Reading) -> bool:
    """Read a second line that has a line break before its metadata. Says whether it is one."""
    following = next(cursor.ahead(len(line.text)), None)
    left = line.text.rstrip(b"\r\n")
    if following is None or metadata.OPENING not in left + following.text:
        return False
    # A timer's name may hold the same text, as `size<metadata>()` does.
    if following.text.lstrip().startswith((b"# Name", b'"')):
        return False
    text = max(_joined_lines(cursor), line.text + following.text, key=len)
    cursor.pass_over(text)
    joined = left + text[len(line.text) :]
    sound = _mended(joined[joined.index(metadata.OPENING) :].rstrip(), 0, header) if metadata.OPENING in joined else b""
    header.metadata = metadata.parse_metadata(sound) or {}
    reading.marks += metadata.marks_in(header.metadata)
    has_squares = b"SumExclSqr" in joined[: 2 * len(HEADING)]
    header.width += has_squares
    words = HEADING.replace(b"Incl", b"Incl SumExclSqr") if has_squares else HEADING
    edit = Edit(line.offset, cursor.offset, words + b" # " + sound + header.line_end * text.endswith(b"\n"))
    repair = safe("repaired the metadata", edit, proof=_NO_ROW)
    reading.flag(rules.BROKEN_METADATA, "the second line has a line break in it", line=line.number, repair=repair)
    return True


def _missing_heading(cursor: Cursor, line: Line, header: Header, reading: Reading) -> None:
    opening = -1 if line.text.lstrip().startswith(b'"') else line.text.find(metadata.OPENING)
    if opening < 0:
        edit, message = (
            Edit(line.offset, line.offset, HEADING + header.line_end),
            "the line `# Name Calls ...` is missing",
        )
        effect = "ParaProf takes the first timer for the heading, and drops it."
    else:
        edit, message = Edit(line.offset, line.offset + opening, HEADING + b" # "), "the heading's words are garbled"
        effect = "pprof refuses the file."
        _metadata(cursor, line, opening, header, reading, is_last=False)
    lost = GARBLED_STRUCTURE if opening >= 0 else None
    repair = safe("wrote the heading of the timers", edit, lost=lost, proof=_NO_ROW)
    reading.flag(rules.MISSING_HEADING, message, line=line.number, repair=repair, effect=effect)


def _heading_line(
    cursor: Cursor, line: Line, heading: re.Match[bytes], header: Header, reading: Reading, is_last: bool
) -> None:
    flag_indent(line, heading.end(1), reading)
    header.heading = line
    header.has_profile_calls = bool(heading[3])
    header.width = 4 + bool(heading[2]) + bool(heading[3])
    if not header.has_profile_calls:
        message = "the heading lacks ProfileCalls, so pprof refuses the file"
        reading.flag(rules.NOT_FOR_PPROF, message, line=line.number, remedy="Use ParaProf.")
    opening = line.text.find(metadata.OPENING)
    if opening >= 0:
        _metadata(cursor, line, opening, header, reading, is_last)
        return
    cursor.pass_over(line.text)
    if not is_ended(line):
        skip_hole(cursor, reading, header.line_end)
    # hatchet takes the first value for the metric's name.
    start = b" # " + metadata.OPENING + metadata.attributes_xml([(metadata.METRIC_NAME, header.metric)])
    site = Edit(line.offset + heading.end(), line.offset + len(line.text.rstrip(b"\r\n")), start)
    reading.place_marks = partial(metadata.insert_marks, site, metadata.CLOSING, 0)


def _metadata(cursor: Cursor, line: Line, opening: int, header: Header, reading: Reading, is_last: bool) -> None:
    text = line.text if metadata.CLOSING in line.text else _joined_lines(cursor)
    closing = text.rfind(metadata.CLOSING)
    end = len(text.rstrip(b"\r\n")) if closing < 0 else closing + len(metadata.CLOSING)
    raw, span = text[opening:end], (line.offset + opening, line.offset + end)
    plain = metadata.parse_plain(raw)
    attributes = plain or (None if b"\n" in raw or b"\r" in raw else metadata.parse_metadata(raw))
    is_fused = bool(text[end:].strip())
    cursor.pass_over(text[:end] if is_fused else text)
    sound = raw if attributes is not None else _mended(raw, opening, header)
    header.metadata = attributes if attributes is not None else metadata.parse_metadata(sound) or {}
    if b"profrepair" in raw:
        reading.marks += metadata.marks_in(header.metadata)
    if is_last:
        header.cut = Edit(span[0], cursor.offset, sound + header.line_end)
        return
    if attributes is None or is_fused:
        _flag_broken(line, raw, Edit(*span, sound + (header.line_end if is_fused else b"")), reading)
    else:
        site = Edit(span[1] - len(metadata.CLOSING), span[1] - len(metadata.CLOSING))
        reading.place_marks = partial(metadata.insert_marks, site, b"", len(reading.marks))
        if not plain:
            encoding.check_control_bytes(raw, span[0], line.number, reading)
        pprof_limits.check_metadata(raw, span[0], line.number, reading)
    if not is_fused and not text.endswith(b"\n"):
        skip_hole(cursor, reading, header.line_end)


def _mended(raw: bytes, column: int, header: Header) -> bytes:
    """`column` is where `raw` begins in its first line."""
    *full, last = raw.splitlines()
    widths = {len(line) + column * (not index) for index, line in enumerate(full)}
    if len(full) > 1 and len(widths) == 1 and max(len(last), _LEAST_WRAP_COLUMN) <= min(widths):
        header.wrap_column = min(widths)
        raw = b"".join([*full, last])
    sound = metadata.mended(raw)
    # ParaProf prefers this name to that of line 1, so a line break in it must not rename the metric.
    found = _METRIC_VALUE.search(sound)
    if found and found[0] not in raw and len(header.metric) < pprof_limits.LONGEST_METRIC:
        return sound[: found.start()] + metadata.escaped(header.metric) + sound[found.end() :]
    return sound


def _joined_lines(cursor: Cursor) -> bytes:
    """Metadata that line breaks have spread over several lines; only the first, where it never closes."""
    lines: list[bytes] = []
    size = 0
    for line in cursor.ahead():
        size += len(line.text)
        if lines and (is_hole(line) or _BODY_LINE.match(line.text) or size > limits.LINE_BYTES):
            break
        lines.append(line.text)
        if metadata.CLOSING in b"".join(each.rstrip(b"\r\n") for each in lines[-2:]):
            return b"".join(lines)
    return lines[0]


def _flag_broken(line: Line, raw: bytes, edit: Edit, reading: Reading) -> None:
    is_closed = b"".join(raw.splitlines()).endswith(metadata.CLOSING)
    if not is_closed:
        message = "the metadata is cut short"
    elif b"\n" in raw or b"\r" in raw:
        message = "the metadata has a line break in it"
    else:
        message = (
            "the metadata lacks its line end" if edit.text.startswith(raw) else "the metadata is not well-formed XML"
        )
    if not is_closed or edit.text.count(b"<name>") < raw.count(b"<name>"):
        # What is dropped may be the mark of an earlier loss, or the place where two writes meet.
        lost = "a part of the metadata was broken, and had to be dropped"
        repair = safe("kept the metadata's whole attributes", edit, lost=lost)
    else:
        repair = safe("repaired the metadata", edit, proof=_NO_ROW)
    reading.flag(rules.BROKEN_METADATA, message, line=line.number, repair=repair)
