"""Bytes that TAU passes through from the program, and that some readers refuse."""

import re
from collections.abc import Callable, Iterator

from profrepair.core.findings import Severity
from profrepair.core.repairs import Edit, safe
from profrepair.core.text import decode
from profrepair.formats.api.blocks import Block, Line
from profrepair.formats.api.collector import Collector
from profrepair.formats.tau import rules
from profrepair.formats.tau.metadata import CONTROL_BYTES, has_control_bytes, without_control_bytes

_NOT_UTF8 = re.compile("[\udc80-\udcff]+")
_ESCAPES_KEEP_ALL = "each escape names the byte that it replaces"


def check_utf8(
    block: Block,
    findings: Collector,
    severity: Severity | None = None,
    effect: str | None = None,
    is_junk: Callable[[int], bool] = lambda offset: False,
) -> None:
    """A byte at an offset that `is_junk` is in no name, and has a finding of its own."""
    if block.data.isascii() or not _NOT_UTF8.search(block.data.decode("utf-8", "surrogateescape")):
        return
    for line in block.lines():
        if edits := [edit for edit in _escapes(line) if not is_junk(edit.start)]:
            findings.flag(
                rules.NOT_UTF8,
                f"the byte {decode(edits[0].text[:4])} is not UTF-8",
                line=line.number,
                excerpt=line.text[max(0, edits[0].start - line.offset - 60) :][:140],
                repair=safe("escaped the bytes that are not UTF-8", *edits, proof=_ESCAPES_KEEP_ALL),
                severity=severity,
                effect=effect,
            )


def _escapes(line: Line) -> Iterator[Edit]:
    text, offset, position = line.text.decode("utf-8", "surrogateescape"), line.offset, 0
    for found in _NOT_UTF8.finditer(text):
        start = offset + len(text[position : found.start()].encode())
        offset, position = start + len(found[0]), found.end()
        yield Edit(start, offset, decode(found[0].encode("utf-8", "surrogateescape")).encode())


def check_control_bytes(xml: bytes, offset: int, line: int, findings: Collector) -> None:
    if has_control_bytes(xml):
        found = list(CONTROL_BYTES.finditer(xml))
        edits = (Edit(offset + each.start(), offset + each.end(), without_control_bytes(each[0])) for each in found)
        findings.flag(
            rules.CONTROL_BYTES,
            f"the byte {decode(without_control_bytes(found[0][0]))} is not allowed in XML",
            line=line + xml.count(b"\n", 0, found[0].start()),
            excerpt=xml[max(0, found[0].start() - 60) :][:140].replace(b"\n", b" "),
            repair=safe("escaped the control bytes", *edits, proof=_ESCAPES_KEEP_ALL),
        )
