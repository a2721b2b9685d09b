"""Tells a message that a program printed from one that source code, a document or a report only quotes."""

import re

from profrepair.formats.api.reading import Source

REACH = 1000
"""How far from a key string a line is looked at. Progress bars make lines of megabytes."""

_CODE_NAME = (
    r"(?i)\.(?:[ch](?:c|h|pp|xx|\+\+)?|cuh?|cuf|cl|f(?:or|pp|77|9[05]|0[38])?|inc|py[ix]?|ipynb|java|scala|kt|go|rs|jl"
    r"|[jt]sx?|p[lm]|rb|lua|tcl|r|m|(?:ba|t?c|k|z)?sh|bats|awk|cmake|mk|am|ac|m4|in|patch|diff|po|toml|ya?ml|json|sarif"
    r"|xml|x?html?|tex|texi|sbatch|slurm|pbs|lsf)$|^(?:gnu)?makefile|^dockerfile|^cmakelists\.txt$"
)
_DOCUMENT_NAME = (
    r"(?i)\.(?:mdx?|markdown|[rq]md|rst(?:\.txt)?|a(?:scii)?doc|org|wiki|pod|man)$"
    r"|^(?:readme|change(?:s|log)|news|faq|install|todo|troubleshooting)(?:\.\w+)?$"
)
# A manual includes the output of its examples from such files.
_LISTING = r"(?:^|/)docs?/(?:[^/]+/)?[^/]+\.txt$"
_MANUAL_PAGE = rb"""[.']\\"|\.(?:TH|Dd) """
_CODE_START = rb"(?:\xef\xbb\xbf)?\s*(?:#include\b|/\*|<\?xml|<(?i:!doctype|html|testsuite)|\{\s*\"[^\n]*\n\s+\")"
_COLOUR = rb"\x1b\[[0-9;]*[A-Za-z]"
# `set -x`, and the findings, excerpts and annotations in profrepair's own reports.
_EXCERPT = (
    rb"(?:\S+: )?\++ |::(?:error|warning|notice) "
    rb"|(?:[^\s|]+ )? {4}(?:\S+:\d+: |  (?:\| |also: |as a result, |likely cause: |the log goes on: ))"
)
_ECHO = _EXCERPT + rb"|\| "
_MARKUP = rb"\s*(?:#|//|/\*|\*+ |- |> |! |\d+\. |\||(?:echo|e?grep) )"
# Slurm writes into the middle of a line that was still being buffered. HDF5 and Score-P put an error in quotes.
_PRINTED = rb"(?:(?<!\\)[\w.,%\]]slurmstepd[\w.-]*: error: |errno = \d+, error message = '|failed with message: ')$"
# Two words before a message make a sentence, except in "failed with error".
_PROSE = (
    rb"\b[A-Za-z][a-z]* (?!(?:error|status|code|with) $)[a-z]+,? $|\b(?:[Yy]ou|[Ww]e|I) (?:\w+ )?(?:see|saw|get|got)\b"
    rb"|\b(?:says|said|prints|printed|such as|looks like|[Ff]or example|e\.g\.|the message)[:,]? "
)


def holds_quotations(source: Source, path: str = "") -> bool:
    """Is it source code or a document that a walk came across? What the user names is taken as a log."""
    if source.named:
        return False
    if _is_code(source):
        return True
    # LSF signs its reports, whatever name `bsub -o` gave them.
    is_lsf_report = b"\nSender: LSF System" in b"\n" + source.head and b"```" not in source.head
    if re.search(_DOCUMENT_NAME, source.name) or re.search(_LISTING, path) or re.match(_MANUAL_PAGE, source.head):
        return not is_lsf_report
    return source.name.endswith(".txt") and b"\n```" in source.head


def is_quoted_report(source: Source, is_whole: bool) -> bool:
    """Should a walk pass over the report in this file? Source code only quotes reports, and documents shorten them."""
    return holds_quotations(source) and (not is_whole or _is_code(source))


def _is_code(source: Source) -> bool:
    if re.search(_CODE_NAME, source.name) or re.match(_CODE_START, source.head):
        return True
    # A script can be told by its first line, but jobs often print their script at the top of their log.
    return source.head.startswith(b"#!") and not re.search(r"\.(?:out|err|log|[oe]\d+)$", source.name)


def line_around(data: bytes, position: int) -> tuple[int, int]:
    """The start and end of the line, within reach. A carriage return ends a line too: progress is redrawn so."""
    floor, ceiling = max(position - REACH, 0), min(position + REACH, len(data))
    start = max(data.rfind(b"\n", floor, position), data.rfind(b"\r", floor, position), floor - 1) + 1
    ends = (data.find(b"\n", position, ceiling), data.find(b"\r", position, ceiling))
    return start, min((end for end in ends if end >= 0), default=ceiling)


def without_colours(text: bytes) -> bytes:
    return re.sub(_COLOUR, b"", text) if b"\x1b" in text else text


def is_quoted(before: bytes, named: bool) -> bool:
    """Judge a message by what stands before it on its line.

    Launchers put a rank or a time there, and output that lacked its line end can be anything. So whatever does not
    show a quotation passes.
    """
    if not before:
        return False
    if re.search(_PRINTED, before[-100:]) and not re.match(_EXCERPT, before):
        return False
    if (
        re.match(_ECHO, before)
        or (before.count(b'"') - before.count(b'\\"')) % 2
        or re.search(rb"(?:^|[(\[=, ])[bfru]?'[^']*$", before)
    ):
        return True
    if named:
        return False
    # Older tools quote a file's name `so'.
    is_in_code_span = re.sub(rb"`[^\s`']*'", b"", before).count(b"`") % 2
    return bool(is_in_code_span or re.match(_MARKUP, before) or re.search(_PROSE, before[-200:]))
