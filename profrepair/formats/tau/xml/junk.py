"""What stands outside the elements of one of TAU's XML files, and how the file ends."""

import re
from collections.abc import Sequence

from profrepair.core.findings import Severity
from profrepair.core.repairs import Edit, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau import container_rules, metadata
from profrepair.formats.tau.xml.scanner import Hole, Piece
from profrepair.formats.textio.lines import BYTE_ORDER_MARK

WHOLE_ROW = re.compile(rb"(?:^|_data[^<>]{0,200}>)\d+(?: [-+\d.E]+){4,} ?\r?\n", re.MULTILINE)
_TAGS_OF_TAU = (
    rb"(?:attribute|name|value|metadata|metric|units|group|timestamp|\w*event|thread|definitions|\w*profile"
    rb"|derivedentity|\w+_data)"
)
_REMAINS_OF_AN_ELEMENT = re.compile(rb"</?" + _TAGS_OF_TAU + rb"[\s>]")
_FOREIGN_MARKUP = re.compile(rb"</?[A-Za-z_][^<>]*>|<!--[^<>]*-->|<\?[^<>]*\?>")
_NOT_FOR_PARAPROF = re.compile(rb"[&\x80-\xff]|<\?xml|<!DOCTYPE")
# ParaProf wraps the file in a root element, and reports the end of the file once before it closes that element.
# Its parser gets past the early end only while it looks ahead from a last character that it reads on its own.
_ENDING_FOR_PARAPROF = re.compile(rb"[>\r\n][^>\n]|[^\r][\r\n]")


def holds_measured_rows(text: bytes, has_threads: bool) -> bool:
    """Rows of statistics are measurements only in a file that has no thread's rows."""
    is_derived = b"</derived" in text and b"</interval_data>" not in text and b"</atomic_data>" not in text
    return not (is_derived and has_threads) and WHOLE_ROW.search(text) is not None


def is_remains(piece: Piece) -> bool:
    return any(pattern.search(piece.text) for pattern in (_REMAINS_OF_AN_ELEMENT, WHOLE_ROW))


def flag_remains(piece: Piece, reading: Reading, has_threads: bool) -> None:
    lost = "the start of an element was gone, and the rest of it had to be dropped"
    repair = (unsafe if holds_measured_rows(piece.text, has_threads) else safe)(
        "removed the remains of an element", Edit(piece.offset, piece.end), lost=lost
    )
    message = "this is the end of an element whose start is gone, so it belongs to no known thread"
    reading.flag(container_rules.BROKEN_XML, message, line=piece.line, excerpt=piece.text, repair=repair)


def flag_junk(pieces: Sequence[Piece], reading: Reading, first_element: int, has_threads: bool) -> None:
    """They are judged together, since a tag that one of them opens may be closed in another."""
    is_well_formed = metadata.parse_xml(b"<a>%b</a>" % b"".join(piece.text for piece in pieces)) is not None
    for piece in pieces:
        text, removal = piece.text, Edit(piece.offset, piece.end)
        if text.strip() == BYTE_ORDER_MARK and piece.offset == 0:
            repair = safe("removed the byte-order mark", removal, proof="it comes before all data")
            message, effect = "the file begins with a byte-order mark", "ParaProf may not recognise the file."
            reading.flag(common_rules.BYTE_ORDER_MARK, message, line=1, repair=repair, effect=effect)
            continue
        # With TAU_SUMMARY=1, TAU itself writes one byte of any value.
        may_be_a_tag = len(text) > 1 and re.search(rb"[<>\0]", _FOREIGN_MARKUP.sub(b"", text)) is not None
        is_loss = may_be_a_tag and (piece.offset > first_element or b"\0" in text)
        repair = safe(
            "removed the extra bytes between the blocks",
            removal,
            lost="a piece of a tag was between the elements, so one of them may be gone" if is_loss else None,
            proof="it is between whole elements, and holds no row and no piece of a tag",
        )
        is_harmless = is_well_formed and not is_loss and len(text) < 4096 and not _NOT_FOR_PARAPROF.search(text)
        what = "an XML declaration" if b"<?xml" in text[:10] else plural(len(text.rstrip()), "byte") + " of junk"
        remedy = None if b"<" in text else "Check whether another program writes to this file."
        if len(text.rstrip()) == 1 and piece.offset > first_element and not has_threads:
            remedy = "TAU itself writes this byte with TAU_SUMMARY=1. No data is lost."
        reading.flag(
            container_rules.JUNK_BETWEEN_BLOCKS,
            f"{what} outside TAU's own elements",
            line=piece.line,
            excerpt=text,
            repair=repair,
            severity=Severity.WARNING if is_harmless else None,
            effect="ParaProf opens the file." if is_harmless else None,
            remedy=remedy,
        )


def flag_hole(hole: Hole, reading: Reading, is_padding: bool) -> None:
    repair = safe(
        "removed the NUL bytes",
        Edit(hole.start, hole.end),
        lost=None if is_padding else "there were NUL bytes where elements may have been",
        proof="they follow the last block that TAU writes",
    )
    message = f"{plural(hole.end - hole.start, 'NUL byte')} {'end the file' if is_padding else 'between the elements'}"
    effect = "ParaProf loads nothing, or shows what is left as if it were all."
    reading.flag(common_rules.NUL_BYTES, message, line=hole.line, repair=repair, effect=effect)


def check_ending(last_bytes: bytes, size: int, line: int, reading: Reading) -> None:
    """`last_bytes` are the last two of a file whose last block is closed."""
    if _ENDING_FOR_PARAPROF.fullmatch(last_bytes):
        return
    is_crlf = last_bytes == b"\r\n"
    edit = Edit(size - 2 * is_crlf, size, b"\n")
    repair = safe("ended the last line with a line feed", edit, proof="the closing tag before it is whole")
    message = "the last line ends in CRLF" if is_crlf else "the last line has no line end"
    reading.flag(container_rules.WRONG_LAST_LINE_END, message, line=line, repair=repair)
