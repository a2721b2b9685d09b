"""Tells a pgprof.out from other files, and above all from other XML."""

import re

from profrepair.core.errors import LimitError
from profrepair.core.paths import base_name
from profrepair.formats.api.reading import HEAD_BYTES
from profrepair.formats.textio.lines import BYTE_ORDER_MARK

USUAL_NAMES = ("pgprof.out", "pgpacc.out")

# A pasted prompt, and blank lines, may come first.
_PROMPT = rb"(?:\s*+[^\n]{0,200}\b(?:cat|more|less|head|type) [^\n]{0,200}\.out\S*+[ \t\r]*+\n)?\s*+"
_HEADER = rb"(?:PROF[ \t]++[A-Z]++[ \t]++\d++[ \t]++\S|h \S++ \d++\s++[GK] \d++ [A-Z]{3}\[)"
_TEXT = re.compile(_PROMPT + _HEADER)
_TAGS = re.compile(_PROMPT + rb"(?>(?:[hItpf] [^\n<]*+\n\s*+)*)(?=<[A-Za-z_?!])")
_KEY = re.compile(rb"(?i)[<\s:](?:thread[_.-]?id|line[_.-]?count)[\s>=/]")


def is_pgprof(name: str, head: bytes) -> bool:
    is_whole = len(head) < HEAD_BYTES
    head = head.removeprefix(BYTE_ORDER_MARK).rstrip(b"\0")
    if _TEXT.match(head):
        return True
    if name.lower() in USUAL_NAMES:
        return _is_pgprof_under_usual_name(head, is_whole)
    start = _TAGS.match(head)
    return start is not None and _KEY.search(head) is not None and _has_profile_structure(head, start.end(), name)


def stays_recognisable(path: str, repaired: bytes) -> bool:
    return bool(repaired.strip()) and is_pgprof(base_name(path), repaired[:HEAD_BYTES])


def _is_pgprof_under_usual_name(head: bytes, is_whole: bool) -> bool:
    from profrepair.formats.pgprof import structure, tags

    # Too short to tell, or with some other lines first.
    if re.match(rb"PROF(?:\s|\Z)|h \S++ \d++\s++(?:[GK][ \dA-Z]*+)?\Z", head) or re.search(
        rb"(?m)^" + _HEADER, head[:4096]
    ):
        return True
    start = re.search(rb"(?m)^[ \t]*+<[A-Za-z_?!]", head)
    if start is None or re.search(rb"(?i)<html[\s>]", head):
        return False
    if _KEY.search(head):
        return True
    try:
        block = tags.scan(head, start.start(), len(head))
    except LimitError:
        return True
    is_cut = is_whole and (block.is_cut or not block.roots) and not head[: start.start()].strip()
    found = structure.find_structure([(block.roots, None)])
    return is_cut or (bool(found.lines) and any(header.element.file for header in found.headers))


def _has_profile_structure(head: bytes, start: int, name: str) -> bool:
    """Logs and stack traces have a `threadid`, and code metrics a `linecount`, so more must agree."""
    from profrepair.formats.pgprof import candidates, structure, tags, vocabulary

    try:
        block = tags.scan(head, start, len(head))
    except LimitError:
        return False
    if block.roots and vocabulary.OWN_ROOT.items() <= {n.key: n.value for n in block.roots[0].children}.items():
        return True
    keys = {node.key for root in block.roots for node in root.walk()}
    found = structure.find_structure([(block.roots, None)])
    has_threadid, has_lines = candidates.THREADID in keys, bool(found.lines)
    if "pgprof" in name.lower() and name.lower().endswith(".out"):
        return has_threadid or bool(found.headers)
    if not has_threadid:
        return False
    has_linecount = any(candidates.field_of(header.element.node, candidates.LINECOUNT) for header in found.headers)
    is_under_file = any(each.element.is_under_file and not each.line.is_attribute for each in found.headers)
    has_file = any(header.element.file for header in found.headers)
    return is_under_file or sum((has_linecount, has_file, has_lines, found.shares_line_tag)) >= 2
