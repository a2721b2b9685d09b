"""The content of one top-level element, as far as it is whole, and the edit that mends it."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from profrepair.core.repairs import Edit
from profrepair.formats.api.blocks import Block
from profrepair.formats.tau import metadata, names
from profrepair.formats.tau.definitions import HIGHEST_ID
from profrepair.formats.tau.names import Name
from profrepair.formats.tau.xml.scanner import Piece

if TYPE_CHECKING:
    from lxml.etree import _Element

_CHILD = re.compile(rb"<(?=(?:attribute|metric|event|userevent)[\s>])")
_CHILD_END = re.compile(rb"</(?:attribute|metric|event|userevent)>")
_DATA = re.compile(rb"<((?:derived)?(interval|atomic)_data)(\s[^<>]*)?>([^<]*)(</\1>)?")
_NAME = re.compile(rb"<name>.*</name>", re.DOTALL)
_TIMESTAMP = re.compile(rb"<timestamp>\s*(\d{1,18})\s*</timestamp>")
_METRICS = re.compile(rb"""\s+metrics\s*=\s*["']\s*((?:\d{1,6}\s+)*\d{1,6})\s*["']\s*""")
# ParaProf loads nothing unless these are integers. It gives a value that has no name the name before it.
_BAD_TIMESTAMP = re.compile(rb"<timestamp>(?!-?\d{1,18}</timestamp>)")
_BAD_START_TIME = re.compile(
    rb"<name>Starting Timestamp</name>"
    rb"(?![^<]*<value>-?\d{1,18}</value>(?![^<]*</attribute>[^<]*<attribute>[^<]*<value>))"
)
_LINE_BREAK_IN_TEXT = re.compile(rb"(?<![>\r\n])[\r\n]+|[\r\n]+(?![<\r\n])")
# A `<` that opens no template, or what is left of TAU's `=&gt;`, may be where bytes were lost.
_SPLICE_IN_A_NAME = re.compile(rb"&lt;(?![^<>\n]*>)|&lt;/|=&amp;")
_TEXT_OUTSIDE_NAMES = "(text() | */text())[normalize-space()]"
_HOLE = re.compile(rb"\0+")
_SMALL_HOLE = 64
"""The tags between the rows of two profiles are longer than this."""
_ROW_OF_ANY_SPELLING = re.compile(rb"^\d+ [-\d.]+ [-\d.]+ \S+ \S+.*\n", re.MULTILINE)
_ROW = re.compile(rb"^(\d{1,9}) [^\n<\0]*\n", re.MULTILINE)


class Parsed(NamedTuple):
    element: "_Element"
    mending: Edit | None
    """None where ParaProf reads it as it stands."""
    proof: str = ""
    """Why the mending loses nothing, where the bytes show that."""


def parse_declaration(piece: Piece) -> Parsed:
    """A `<thread>`, `<definitions>` or `<derivedentity>`, with each child that is whole."""
    if piece.is_whole and (element := _readable(piece.text)) is not None:
        return Parsed(element, None)
    escaped = metadata.with_markup_escaped(piece.text)
    if piece.is_whole:
        joined = _LINE_BREAK_IN_TEXT.sub(b"", piece.text)
        if (element := _readable(joined)) is not None:
            return Parsed(element, Edit(piece.offset, piece.end, joined), "only line breaks are removed")
        if (element := _readable(escaped)) is not None:
            is_spliced = len(_SPLICE_IN_A_NAME.findall(escaped)) > len(_SPLICE_IN_A_NAME.findall(piece.text))
            is_spliced |= piece.kind == b"definitions" and bool(element.xpath(_TEXT_OUTSIDE_NAMES))
            is_proven = not is_spliced or (piece.kind == b"thread" and b"&lt;/" not in escaped)
            return Parsed(element, Edit(piece.offset, piece.end, escaped), "only text is escaped" * is_proven)
    children = b"".join(child + b"\n" for child in _whole_children(escaped, piece.kind))
    if piece.kind == b"thread":
        children = b"%b\n%b%b\n" % (metadata.OPENING, children, metadata.CLOSING)
    text = b"%b\n%b</%b>" % (_sound_opening(piece), children, piece.kind)
    element = metadata.parse_xml(text)
    assert element is not None
    return Parsed(element, Edit(piece.offset, piece.end, text))


def _readable(text: bytes) -> "_Element | None":
    """None unless it is well formed, has no hole, and has an integer wherever ParaProf needs one."""
    if b"\0" in text or _has(_BAD_START_TIME, b"<name>Starting T", text) or _has(_BAD_TIMESTAMP, b"<timestamp>", text):
        return None
    element = metadata.parse_xml(text)
    if element is None or not all(_is_id(each.get("id")) for each in element.iter("metric", "event", "userevent")):
        return None
    # In later attributes ParaProf makes do with the name or the value of the one before.
    first = next(element.iter("attribute"), None)
    return element if first is None or {"name", "value"} <= {child.tag for child in first} else None


def _has(pattern: re.Pattern[bytes], start: bytes, text: bytes) -> bool:
    """`find` skips ahead much faster than a search for the pattern does."""
    at = text.find(start)
    while at >= 0 and not pattern.match(text, at):
        at = text.find(start, at + 1)
    return at >= 0


def _is_id(text: str | None) -> bool:
    return text is not None and text.isascii() and text.isdigit() and float(text) <= HIGHEST_ID


def _whole_children(text: bytes, kind: bytes) -> Iterator[bytes]:
    for part in _CHILD.split(text)[1:] if kind != b"derivedentity" else ():
        end = _CHILD_END.search(part)
        if end and part.startswith(b"attribute") == (kind == b"thread"):
            child = b"<" + part[: end.end()]
            if b"<name>" in child and (b"<value" in child or kind != b"thread") and _readable(child) is not None:
                yield child


def _sound_opening(piece: Piece) -> bytes:
    known = (b"id", b"node", b"context", b"thread", b"derivedentity")
    # Leaving a stray byte out would turn the damaged id `1,0.0.0` into that of rank 10.
    values = ((name, re.sub(rb"[^\w.*-]", b"?", piece.attribute(name))) for name in known)
    return b"<%b%b>" % (piece.kind, b"".join(b' %b="%b"' % pair for pair in values if pair[1]))


def definitions_in(element: "_Element") -> Iterator[tuple[str, int, Name, bool]]:
    """The tag, the id and the name of each metric, event and user event, and whether the name has a line break."""
    for child in element.iterchildren("metric", "event", "userevent"):
        name, group = ((child.findtext(tag) or "").encode() for tag in ("name", "group"))
        yield (
            str(child.tag),
            int(child.attrib["id"]),
            Name(names.tidy(name), names.tidy_group(group)),
            b"\n" in name.strip(),
        )


@dataclass
class ProfileParts:
    """A `<profile>` or a derived profile."""

    name: str = ""
    timestamp: int | None = None
    metrics: tuple[int, ...] = ()
    timers: Block | None = None
    events: Block | None = None
    mendings: tuple[Edit, ...] = ()
    """Empty where it is well formed as it stands. They leave the whole rows alone."""
    drops_rows: bool = False
    """The mending takes away text that may be rows."""
    proof: str = ""
    """Why the mending loses nothing, where the bytes show that."""


def split_profile(piece: Piece) -> ProfileParts:
    """lxml sees only the tags: the rows, which are nearly all of a file, are read in bulk."""
    parts, text = ProfileParts(), piece.text
    has_holes = b"\0" in text
    own_end = _end_of_own_text(text) if has_holes else len(text)
    has_bad_metrics = False
    tables = [match for match in _DATA.finditer(text, 0, own_end) if not (match[3] or b"").endswith(b"/")]
    kept: list[tuple[int, int, bytes, bytes]] = []
    for match in tables:
        is_timers = match[2] == b"interval"
        metrics: tuple[int, ...] = ()
        if is_timers:
            listed = _METRICS.fullmatch(match[3] or b"")
            metrics = tuple(map(int, listed[1].split())) if listed else _metrics_by_width(match[4])
            has_bad_metrics |= listed is None
        if (parts.timers or not metrics) if is_timers else parts.events:
            parts.drops_rows |= bool(match[4].strip())
            continue
        # Without its closing tag, a last line with no line end may have lost digits.
        start, end = (
            match.start(4),
            match.end(4) if match[5] else text.rfind(b"\n", *match.span(4)) + 1 or match.start(4),
        )
        if not match[5] and text.startswith(b"</derived", match.end(4)) and piece.kind == b"profile":
            end = _end_of_first_table(text, start, end)
        rows = Block(text[start:end], piece.offset + start, piece.line + text.count(b"\n", 0, start))
        attribute = b' metrics="%b"' % b"".join(b"%d " % metric for metric in metrics) if is_timers else b""
        kept.append((start, end, b"<%b%b>" % (match[1], attribute), b"</%b>\n" % match[1]))
        if is_timers:
            parts.timers, parts.metrics = rows, metrics
        else:
            parts.events = rows
    bounds = [0, *(bound for start, end, _, _ in kept for bound in (start, end)), len(text)]
    between = list(zip(bounds[::2], bounds[1::2], strict=True))
    head = text[: between[0][1]]
    _read_name_and_time(head, parts)
    skeleton = b"".join(text[start:end] for start, end in between)
    is_broken = not piece.is_whole or parts.drops_rows or has_bad_metrics or b"\0" in skeleton
    if is_broken or _BAD_TIMESTAMP.search(skeleton) or metadata.parse_xml(skeleton) is None:
        is_measured = piece.kind != b"profile" or b"</derived" not in skeleton or b"</interval_data>" in text[own_end:]
        parts.drops_rows |= is_measured and _ROW_OF_ANY_SPELLING.search(skeleton) is not None
        if not is_broken and (name := _NAME.search(head)) and b"\n" not in name[0] and b"</" not in name[0][:-7]:
            escaped = skeleton.replace(name[0], metadata.with_markup_escaped(name[0]))
            parts.proof = "only its name is escaped" if _readable(escaped) is not None else ""
        closings = [_sound_head(piece, parts), *(closing for *_, closing in kept)]
        openings = [*(opening for _, _, opening, _ in kept), b"</%b>" % piece.kind]
        parts.mendings = tuple(
            Edit(piece.offset + start, piece.offset + end, closing + opening)
            for (start, end), closing, opening in zip(between, closings, openings, strict=True)
        )
    return parts


def _end_of_own_text(text: bytes) -> int:
    """Where the first hole begins that may reach into another profile."""
    for hole in _HOLE.finditer(text):
        size = hole.end() - hole.start()
        if size > _SMALL_HOLE and not _fits_between_rows(text[: hole.start()], size, text[hole.end() :]):
            return hole.start()
    return len(text)


def _fits_between_rows(before: bytes, size: int, after: bytes) -> bool:
    """The ids of a table ascend, so a hole inside one is no larger than the rows of the ids that it skips."""
    above = list(_ROW.finditer(before, max(before.rfind(b">"), len(before) - 2000, 0)))
    below = list(_ROW.finditer(after[:2000].partition(b"<")[0], 1))
    if not above or not below or len(above[-1][0].split()) != len(below[0][0].split()):
        return False
    mean_length = sum(len(row[0]) for row in above + below) / len(above + below)
    return size <= 1.5 * mean_length * (int(below[0][1]) - int(above[-1][1]))


def _end_of_first_table(text: bytes, start: int, end: int) -> int:
    """For a thread's table that runs into statistics. Its own rows are alike, and their ids ascend."""
    rows = list(_ROW.finditer(text, start, end))
    for row, following in itertools.pairwise(rows):
        is_alike = following.start() == row.end() and len(following[0].split()) == len(row[0].split())
        if not is_alike or int(following[1]) <= int(row[1]):
            return row.end()
    return end


def _metrics_by_width(rows: bytes) -> tuple[int, ...]:
    """For a table whose list of metrics is garbled. TAU always lists all of them, in order."""
    widths = Counter(len(row[0].split()) for row in _ROW.finditer(rows))
    width = max(widths, key=widths.__getitem__, default=0)
    return tuple(range((width - 3) // 2)) if width % 2 else ()


def _read_name_and_time(head: bytes, parts: ProfileParts) -> None:
    if (found := _NAME.search(head)) and b"\0" not in found[0]:
        element = metadata.parse_xml(metadata.with_markup_escaped(found[0]))
        parts.name = "" if element is None else element.text or ""
    if found := _TIMESTAMP.search(head):
        parts.timestamp = int(found[1])


def _sound_head(piece: Piece, parts: ProfileParts) -> bytes:
    name = b"<name>%b</name>\n" % metadata.escaped(parts.name) if parts.name else b""
    timestamp = b"" if parts.timestamp is None else b"<timestamp>%d</timestamp>\n" % parts.timestamp
    return b"%b\n%b%b" % (_sound_opening(piece), name, timestamp)
