"""Reports a file, or a profile within it, that ends too early, and offers to close it."""

from profrepair.core.repairs import Edit, Operation, Repair, safe, unsafe
from profrepair.core.text import EXCERPT_LENGTH, plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.reading import Reading
from profrepair.formats.pgprof import counts, rules, vocabulary
from profrepair.formats.pgprof.candidates import THREADID
from profrepair.formats.pgprof.recognition import stays_recognisable
from profrepair.formats.pgprof.scanning import Scan
from profrepair.formats.pgprof.tagged import closing_tags
from profrepair.formats.pgprof.text_syntax import is_whole_record

_CUT = "the file was cut short, and the records after the cut are gone"
_EMPTY_HEADER = f"PROF NODALL 0 {vocabulary.UNKNOWN} 0 0".encode()


def flag_later_profiles(scan: Scan, reading: Reading) -> None:
    for header in scan.text.later_starts:
        reading.flag(rules.JOINED_RUNS, "another profile begins here", line=header.number, excerpt=header.text)
    for header in () if scan.blocks else scan.text.early_headers:
        scan.contents.has_lost_records = True
        edit = Edit(header.offset, header.offset, b"z" + scan.document.line_end)
        is_on_its_own_line = scan.document.data[header.offset - 1 : header.offset] == b"\n"
        reading.flag(
            common_rules.CUT_SHORT,
            "the profile before this line ends without its z record",
            line=header.number,
            excerpt=header.text,
            repair=safe("closed a profile after its last record", edit, lost=_CUT) if is_on_its_own_line else None,
            effect=rules.MAY_BE_REFUSED,
        )


def flag_end(scan: Scan, reading: Reading) -> None:
    document, last = scan.document, scan.last_record
    block = scan.blocks[-1][0] if scan.blocks else None
    # Whether a `z` follows tags that end the file is not known.
    ends_in_tags = block and block.roots and (last is None or last.offset < block.start)
    lacks_z = bool(scan.text.headers) and not scan.text.is_ended
    z = b"z" + document.line_end
    if block and block.is_cut:
        kept = len(document.data[: block.complete_until].rstrip())
        closing = b"".join(closing_tags(document, block)) + (document.line_end if kept else b"")
        _flag_cut(scan, reading, "the file ends within its tags", kept, closing + z * lacks_z)
    elif line := scan.cut_line:
        closing = _EMPTY_HEADER + document.line_end + z if line.text.startswith(b"PROF") else z * lacks_z
        _flag_cut(scan, reading, "the file ends within a record", line.offset, closing)
    elif lacks_z and not ends_in_tags:
        _flag_cut(scan, reading, "the file ends without its z record", document.end, z, _lacks_only_z(scan))
    elif scan.is_empty:
        _flag_cut(scan, reading, "the file ends before its first record", 0, b"")
    elif document.end < len(document.data):
        _flag_final_nuls(scan, reading)


def _lacks_only_z(scan: Scan) -> bool:
    document, last = scan.document, scan.last_record
    is_undamaged = document.end == len(document.data) and not scan.contents.has_lost_records
    return is_undamaged and last is not None and is_whole_record(last.text) and counts.is_complete(scan.text)


def _flag_cut(scan: Scan, reading: Reading, message: str, kept: int, closing: bytes, is_lossless: bool = False) -> None:
    """The repair keeps the first `kept` bytes, and adds `closing`."""
    document, contents = scan.document, scan.contents
    contents.has_lost_records |= not is_lossless
    ending = Edit(kept, len(document.data), closing)
    operations: list[Operation] = [ending, *counts.recounts_after_cut(scan.text, contents)]
    repair: Repair | None
    # Lines may be dropped in the same pass, or may be left.
    removals = [edit for edit in scan.line_removals if edit.end <= kept]
    outcomes = (document.edited([*edits, ending]) for edits in ([], removals))
    if scan.has_broken_tags or not all(stays_recognisable(reading.path, outcome) for outcome in outcomes):
        repair = None
    elif is_lossless:
        repair = safe(
            "added the z record", *operations, proof="the count of routines and the last routine's sums are right"
        )
    elif contents.routines and not contents.is_ambiguous:
        repair = safe("closed the file after its last whole record", *operations, lost=_CUT)
    else:
        repair = unsafe("closed the file, in which no whole routine was found", *operations, lost=_CUT)
    last = max(document.end - 1, 0)
    reading.flag(
        common_rules.CUT_SHORT,
        message,
        line=document.line_at(last),
        excerpt=document.data[document.data.rfind(b"\n", 0, last) + 1 : document.end].strip()[-EXCERPT_LENGTH:],
        repair=repair,
        effect=rules.MAY_BE_REFUSED,
    )


def _flag_final_nuls(scan: Scan, reading: Reading) -> None:
    document = scan.document
    edit = Edit(document.end, len(document.data))
    if scan.text.is_closed or _is_one_element(scan):
        repair = safe("removed the NUL bytes", edit, proof="the profile is closed before them")
    else:
        repair = safe("removed the NUL bytes", edit, lost=_CUT)
    reading.flag(
        common_rules.NUL_BYTES,
        f"the file ends in {plural(len(document.data) - document.end, 'NUL byte')}",
        line=document.line_at(document.end),
        repair=repair,
        effect=rules.EFFECT_UNKNOWN,
    )


def _is_one_element(scan: Scan) -> bool:
    """Tags without one element around them all do not show where they end."""
    roots = [root for block, _ in scan.blocks for root in block.roots]
    return len(roots) == 1 and any(node.key == THREADID for child in roots[0].children for node in child.walk())
