"""The lines above a log's rows, as the profiler writes them and as pastes and spreadsheets leave them."""

import re
from typing import NamedTuple

from profrepair.core.repairs import Mark, MarkKind
from profrepair.core.text import decode
from profrepair.formats.cuda_log import faults
from profrepair.formats.cuda_log.columns import CPUTIME
from profrepair.formats.cuda_log.faults import Fault

BLANK = rb"(?:[ \t\r]|\xc2\xa0)"
MARGIN = rb"(?>(?:%b|>)*)(?:(?P<line>\d++)(?:[:|]|%b)(?>(?:%b|[>|])*))?" % (BLANK, BLANK, BLANK)
"""What a paste puts before a line: an indent, quotation marks, a line number."""

WARNING, VERSION, DEVICE, CONTEXT, CSV, FACTOR, COLUMNS = (
    "NV_Warning:",
    "PROFILE_LOG_VERSION",
    "DEVICE",
    "CONTEXT",
    "PROFILE_CSV",
    "TIMESTAMPFACTOR",
    "columns",
)
OWN_WARNING = "profrepair: "
"""nvvp skips warnings, so that is how profrepair writes into a log."""
MADE_UP_STARTS = Mark(MarkKind.ESTIMATED, "the start times are made up, back to back: gaps and overlap do not show")
MADE_UP_DEVICE = Mark(MarkKind.ESTIMATED, "the device line is made up")

_VALUES = {
    VERSION: r"\d+(?:\.\d+)?",
    DEVICE: r"\d{1,9}(?: .*)?",
    CONTEXT: r"\d{1,9}",
    CSV: r"\d",
    FACTOR: r"[0-9a-fA-F]+",
}
_TAG = MARGIN + (
    rb'(?P<quote>")?(?P<hash>\\?#%b*+)?(?P<body>(?:(?P<api>CUDA|OPENCL)_(?P<tag>%b)|(?P<bare>%b|%b))%b++(?P<value>.*))'
    % (BLANK, "|".join([VERSION, DEVICE, CONTEXT, CSV]).encode(), FACTOR.encode(), WARNING.encode(), BLANK)
)
_COLUMNS = MARGIN + (
    rb'(?P<body>(?:"?(?:gpustart|gpuend)?timestamp"? *+[,;\t] *+){0,3}"?method"? *+(?P<separator>[,;\t]) *+"?gputime"?'
    rb'(?>(?: *+(?P=separator) *+"?[A-Za-z_][\w.:]*+"?){1,500}))(?P<padding>[,;\t]*+)%b*+' % BLANK
)


class HeaderLine(NamedTuple):
    """A warning, a `#` line or the line of column names."""

    tag: str
    value: str
    clean: bytes
    """As the profiler writes it, without a line end."""
    fault: Fault | None
    api: str = ""
    separator: bytes = b","


def header_line(text: bytes) -> HeaderLine | None:
    """`text` has no line end."""
    if match := re.fullmatch(_TAG, text):
        return _tag_line(text, match)
    if b"gputime" in text and (match := re.fullmatch(_COLUMNS, text)):
        names = re.findall(rb"[\w.:]+", match["body"])
        if CPUTIME.encode() not in names or len(set(names)) < len(names):
            return None
        clean = b",".join(names)
        is_from_spreadsheet = match["padding"] or match["body"].replace(b" ", b"") != clean
        fault = faults.SPREADSHEET if is_from_spreadsheet else faults.PASTED if text != clean else None
        return HeaderLine(COLUMNS, decode(clean), clean, fault, separator=match["separator"])
    return None


def _tag_line(text: bytes, match: re.Match[bytes]) -> HeaderLine | None:
    tag = decode(match["tag"] or match["bare"])
    given = match["value"].replace(b"\xc2\xa0", b" ").rstrip(b" \r")
    bare = given.rstrip(b",;\t" + (match["quote"] or b""))
    value = decode(bare).strip()
    if tag != WARNING and not re.fullmatch(_VALUES[tag], value):
        return None
    api = decode(match["api"] or b"")
    prefix = b"# " if tag != WARNING or match["hash"] else b""
    clean = b"%b%b %b" % (prefix, (f"{api}_{tag}" if api else tag).encode(), bare.strip())
    is_from_spreadsheet = match["quote"] or (bare != given and tag != WARNING)
    is_as_written = text.rstrip(b" ") == clean or (tag == WARNING and text.startswith(clean))
    return HeaderLine(
        tag, value, clean, faults.SPREADSHEET if is_from_spreadsheet else None if is_as_written else faults.PASTED, api
    )


def begins_a_header_line(text: bytes) -> bool:
    """Could a cut have left this of one?"""
    tags = [f"{api}_{tag}" for api in ("CUDA", "OPENCL") for tag in (VERSION, DEVICE, CONTEXT, CSV)]
    starts = [WARNING, *(f"# {tag} " for tag in (*tags, FACTOR, WARNING))]
    return bool(text) and any(start.encode().startswith(text) or text.startswith(start.encode()) for start in starts)


def own_warning(text: str) -> bytes:
    """A line for profrepair's own words, without a line end."""
    return f"{WARNING} {OWN_WARNING}{' '.join(text.split())}".encode()


def mark_line(mark: Mark) -> bytes:
    return own_warning(f"{mark.kind}: {mark.text}")


def mark_in(warning: str) -> Mark | None:
    kind, _, text = warning.removeprefix(OWN_WARNING).partition(": ")
    return Mark(MarkKind(kind), text) if warning.startswith(OWN_WARNING) and kind in list(MarkKind) else None
