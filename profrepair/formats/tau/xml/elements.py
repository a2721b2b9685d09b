"""The content of one top-level element, as far as it is whole, and the edit that mends it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from profrepair.formats.lines import Block
from profrepair.formats.tau import metadata, names
from profrepair.formats.tau.definitions import HIGHEST_ID
from profrepair.formats.tau.names import Name
from profrepair.formats.tau.xml.scanner import Piece
from profrepair.repairs import Edit

if TYPE_CHECKING:
    from lxml.etree import _Element

_CHILD = re.compile(rb"<(?=(?:attribute|metric|event|userevent)[\s>])")
_CHILD_END = re.compile(rb"</(?:attribute|metric|event|userevent)>")
_DATA = re.compile(rb"<((?:derived)?(interval|atomic)_data)(\s[^<>]*)?>([^<]*)(</\1>)?")
_NAME = re.compile(rb"<name>.*</name>", re.DOTALL)
_TIMESTAMP = re.compile(rb"<timestamp>\s*(\d{1,19})\s*</timestamp>")


class Parsed(NamedTuple):
    element: "_Element"
    mending: Edit | None
    """None where it is well formed as it stands."""


def parse_declaration(piece: Piece) -> Parsed:
    """A `<thread>` or `<definitions>`, with each child that is whole."""
    if piece.is_whole and (element := metadata.parse_xml(piece.text)) is not None:
        return Parsed(element, None)
    text = metadata.with_markup_escaped(piece.text)
    if not piece.is_whole or metadata.parse_xml(text) is None:
        children = b"".join(child + b"\n" for child in _whole_children(text))
        if piece.kind == b"thread":
            children = b"%b\n%b%b\n" % (metadata.OPENING, children, metadata.CLOSING)
        text = b"%b\n%b</%b>" % (_sound_opening(piece), children, piece.kind)
    element = metadata.parse_xml(text)
    assert element is not None
    return Parsed(element, Edit(piece.offset, piece.end, text))


def _whole_children(text: bytes) -> Iterator[bytes]:
    for part in _CHILD.split(text)[1:]:
        if (end := _CHILD_END.search(part)) and metadata.parse_xml(child := b"<" + part[: end.end()]) is not None:
            yield child


def _sound_opening(piece: Piece) -> bytes:
    known = (b"id", b"node", b"context", b"thread", b"derivedentity")
    values = ((name, re.sub(rb"[^\w.*-]", b"", piece.attribute(name))) for name in known)
    return b"<%b%b>" % (piece.kind, b"".join(b' %b="%b"' % pair for pair in values if pair[1]))


def definitions_in(element: "_Element") -> Iterator[tuple[str, int, Name]]:
    """The tag, the id and the name of each metric, event and user event."""
    for child in element.iterchildren("metric", "event", "userevent"):
        number = child.get("id") or ""
        if number.isascii() and number.isdigit() and float(number) <= HIGHEST_ID:
            name, group = ((child.findtext(tag) or "").encode() for tag in ("name", "group"))
            yield str(child.tag), int(number), Name(names.tidy(name), names.tidy_group(group))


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


def split_profile(piece: Piece) -> ProfileParts:
    """lxml sees only the tags: the rows, which are nearly all of a file, are read in bulk."""
    parts, text = ProfileParts(), piece.text
    tables = [match for match in _DATA.finditer(text) if not (match[3] or b"").endswith(b"/")]
    kept: list[tuple[int, int, bytes, bytes]] = []
    for match in tables:
        metrics = tuple(map(int, re.findall(rb"""(?<=["' ])\d{1,6}(?=["' ])""", match[3] or b"")))
        is_timers = match[2] == b"interval"
        if (parts.timers or not metrics) if is_timers else parts.events:
            parts.drops_rows |= bool(match[4].strip())
            continue
        # Without its closing tag, a last line with no line end may have lost digits.
        start, end = (
            match.start(4),
            match.end(4) if match[5] else text.rfind(b"\n", *match.span(4)) + 1 or match.start(4),
        )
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
    if not piece.is_whole or parts.drops_rows or metadata.parse_xml(skeleton) is None:
        parts.drops_rows |= re.search(rb"^\d+ [-\d.]+ [-\d.]+ \S+ \S+.*\n", skeleton, re.MULTILINE) is not None
        closings = [_sound_head(piece, parts), *(closing for *_, closing in kept)]
        openings = [*(opening for _, _, opening, _ in kept), b"</%b>" % piece.kind]
        parts.mendings = tuple(
            Edit(piece.offset + start, piece.offset + end, closing + opening)
            for (start, end), closing, opening in zip(between, closings, openings, strict=True)
        )
    return parts


def _read_name_and_time(head: bytes, parts: ProfileParts) -> None:
    if found := _NAME.search(head):
        element = metadata.parse_xml(metadata.with_markup_escaped(found[0]))
        parts.name = "" if element is None else element.text or ""
    if found := _TIMESTAMP.search(head):
        parts.timestamp = int(found[1])


def _sound_head(piece: Piece, parts: ProfileParts) -> bytes:
    name = b"<name>%b</name>\n" % metadata.escaped(parts.name) if parts.name else b""
    timestamp = b"" if parts.timestamp is None else b"<timestamp>%d</timestamp>\n" % parts.timestamp
    return b"%b\n%b%b" % (_sound_opening(piece), name, timestamp)
