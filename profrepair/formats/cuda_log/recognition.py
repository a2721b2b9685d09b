"""Is a file a log from its start, and has a spreadsheet saved it?"""

import re
from itertools import islice

from profrepair.formats.cuda_log import faults, header
from profrepair.formats.cuda_log.grammar import Grammar, Row, guessed_columns
from profrepair.formats.textio.lines import BYTE_ORDER_MARK

_SIGNS = (b"gputime", b"CUDA_", b"OPENCL_", b"TIMESTAMPFACTOR", b"NV_Warning", b"memcpy")
_MAX_HEADER_LINES = 200


def has_usual_name(name: str) -> bool:
    return name.endswith(".log") and bool(re.fullmatch(r"(?:cuda|opencl)_profile(?:_\d+)?\.log", name))


def begins_as_a_log(name: str, head: bytes) -> bool:
    head = head.removeprefix(BYTE_ORDER_MARK)
    written = head.rstrip(b"\0")
    if has_usual_name(name) and (not head or (b"\n" not in written and header.begins_a_header_line(written))):
        return True
    return any(sign in head for sign in _SIGNS) and _has_the_first_lines(head, has_usual_name(name))


def _has_the_first_lines(head: bytes, is_named_so: bool) -> bool:
    """A version line settles it. Other header lines could be anyone's, so more must follow."""
    grammar, is_damaged = Grammar(in_other_text=True), False
    tags: set[str] = set()
    for match in islice(re.finditer(rb"[^\r\n\0]+", head), _MAX_HEADER_LINES):
        text = match[0]
        if line := header.header_line(text):
            is_own = line.tag == header.WARNING and header.OWN_WARNING in line.value
            ends_a_header = line.tag == header.COLUMNS and bool(tags - {header.WARNING})
            if is_named_so or is_own or ends_a_header or line.tag == header.VERSION:
                return True
            if line.tag == header.COLUMNS:
                is_from_spreadsheet = line.fault is faults.SPREADSHEET
                grammar = Grammar(
                    tuple(line.value.split(",")), None, line.separator, is_from_spreadsheet, in_other_text=True
                )
            tags.add(line.tag)
            continue
        verdict = grammar.read(text)
        if isinstance(verdict, Row) or (tags and guessed_columns(text)):
            return True
        touches_a_hole = b"\0" in (head[match.start() - 1 : match.start()], head[match.end() : match.end() + 1])
        if is_named_so and touches_a_hole:
            continue
        if tags and verdict.lost:
            is_damaged = True
        elif verdict is not faults.BLANK:
            is_cut_version_line = bool(tags) and b"_PROFILE_" in text and header.begins_a_header_line(text)
            return is_cut_version_line or _is_csv_without_header(text, head)
    return header.COLUMNS in tags and not is_damaged


def _is_csv_without_header(first_line: bytes, head: bytes) -> bool:
    """Any table can have a name and two numbers. Only a log has the driver's names for copies."""
    return bool(guessed_columns(first_line) and re.search(rb"\bmemcpy[HD]to[HD](?:async)?,\d+\.\d{3},\d+\.\d{3}", head))


def has_lost_its_zeros(head: bytes) -> bool:
    """Has a program that keeps no trailing zeros written these CSV rows anew?"""
    whole_lines = head[: head.rfind(b"\n") + 1]
    if b"=[" in whole_lines or re.search(rb"\.\d\d0\b", whole_lines):
        return False
    short = re.finditer(rb"(?m)(?:^|,)[A-Za-z_]\w*+,(?:\d++\.\d{3},)?\d++(?:\.\d\d?)?(?:,|\r?$)", whole_lines)
    return len(list(islice(short, 2))) == 2 and not re.search(rb"[A-Za-z_]\w{0,9},\d++,\d\d0,\d++,\d{3}\b", whole_lines)
