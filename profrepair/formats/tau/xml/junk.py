"""What stands outside the elements of one of TAU's XML files."""

import re

from profrepair.findings import Severity
from profrepair.formats import common_rules
from profrepair.formats.lines import BYTE_ORDER_MARK
from profrepair.formats.reading import Reading
from profrepair.formats.tau import container_rules
from profrepair.formats.tau.xml.scanner import Piece
from profrepair.repairs import Edit, safe, unsafe
from profrepair.text import plural

WHOLE_ROW = re.compile(rb"^\d+(?: [-+\d.E]+){4,} ?\r?\n", re.MULTILINE)
_REMAINS_OF_AN_ELEMENT = re.compile(rb"</(?:attribute|event|userevent|thread|definitions|profile|\w+_data)>")
_HARMLESS_JUNK = re.compile(rb"(?:[^<&\x80-\xff]|</?[A-Za-z_][^<>&]*>|<!--[^<>]*-->)*")


def flag_junk(piece: Piece, reading: Reading) -> None:
    removal = Edit(piece.offset, piece.end)
    if piece.text.strip() == BYTE_ORDER_MARK and piece.offset == 0:
        repair = safe("removed the byte-order mark", removal, proof="it stands before all data")
        effect = "ParaProf may not recognise the file."
        reading.flag(
            common_rules.BYTE_ORDER_MARK,
            "the file begins with a byte-order mark",
            line=1,
            repair=repair,
            effect=effect,
        )
    elif WHOLE_ROW.search(piece.text) or _REMAINS_OF_AN_ELEMENT.search(piece.text):
        lost = "a hole in the file swallowed the start of an element, and the rest of it had to be dropped"
        repair = (unsafe if WHOLE_ROW.search(piece.text) else safe)(
            "removed the remains of an element", removal, lost=lost
        )
        message = "this is the end of an element whose start is gone, so it belongs to no known thread"
        reading.flag(container_rules.BROKEN_XML, message, line=piece.line, excerpt=piece.text, repair=repair)
    else:
        is_harmless = len(piece.text) < 4096 and _HARMLESS_JUNK.fullmatch(piece.text) is not None
        what = (
            "an XML declaration"
            if b"<?xml" in piece.text[:10]
            else plural(len(piece.text.rstrip()), "byte") + " of junk"
        )
        reading.flag(
            container_rules.JUNK_BETWEEN_BLOCKS,
            f"{what} outside TAU's own elements",
            line=piece.line,
            excerpt=piece.text,
            repair=safe("removed what stood between the blocks", removal, proof="it holds no row and no element"),
            severity=Severity.WARNING if is_harmless else None,
            effect="ParaProf opens the file." if is_harmless else None,
        )
