"""Says what a file is, when it is not a profile. `foreign_profiles` knows the profiles of other tools."""

import codecs
import re
from typing import NamedTuple


class Foreign(NamedTuple):
    what: str
    advice: str = ""
    may_be_a_log: bool = False


PUTTY_KEY = Foreign("a PuTTY key")
"""Its name ends in .ppk too, but it is no damaged profile."""

_BY_SIGNATURE = [
    (
        rb"version https://git-lfs",
        Foreign("a Git LFS pointer, not the real file", "Run `git lfs pull` in the checkout."),
    ),
    (rb"/annex/objects/", Foreign("a git-annex pointer, not the real file", "Run `git annex get`.")),
    (rb"SQLite format 3\0", Foreign("an SQLite database without the tables of Nsight Systems or nvprof")),
    (
        rb'<\?xml[^>]*>\s*<session version="\d+" name="[^"]*\.nvvp"',
        Foreign("a session file of NVIDIA's Visual Profiler, which holds only settings"),
    ),
    (rb"\d+ dynamic_trace_events", Foreign("the event file of a TAU trace", "Run with TAU_PROFILE=1 for profiles.")),
    # These two quote findings, which must not be taken for a job's own messages.
    (
        rb'\{\s*"schema_version": ?\d+,\s*"path"',
        Foreign("a profile saved as JSON by `profrepair convert`", "`show` and `convert` read it as a plain file."),
    ),
    (rb"<!doctype html>\s*<!-- profrepair", Foreign("a page that `profrepair show` wrote", "Open it in a browser.")),
    (rb"PuTTY-User-Key-File-", PUTTY_KEY),
    (rb"\x7fELF", Foreign("a program, a library or a core dump")),
    (rb"\x89HDF", Foreign("an HDF5 file")),
    (rb"%PDF-", Foreign("a PDF document")),
    (rb"\x89PNG|\xff\xd8\xff", Foreign("an image")),
    (
        rb"(?i)\s*(?:<!doctype html|<html)",
        Foreign("a web page", "A download may have saved a login or error page. Download it again.", may_be_a_log=True),
    ),
]
_CONTROL_BYTES = bytes(set(range(1, 32)) - set(b"\a\b\t\n\v\f\r\x1b"))
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def describe(head: bytes) -> Foreign:
    if not head:
        return Foreign("an empty file", "Check that the job ended normally and that the disk was not full.")
    if is_utf16(head):
        return Foreign("text saved as UTF-16, which no viewer reads", "Convert it with `iconv -f UTF-16 -t UTF-8`.")
    for signature, foreign in _BY_SIGNATURE:
        if re.match(signature, head):
            return foreign
    text = head.replace(b"\0", b"")
    if not text:
        # A log that was truncated under its writer begins so too.
        return Foreign("full of NUL bytes", "Its data never reached the disk.", may_be_a_log=True)
    if len(text) - len(text.translate(None, _CONTROL_BYTES)) > len(text) / 50:
        return Foreign("binary data in a format that profrepair does not know")
    return Foreign("text in a format that profrepair does not know", may_be_a_log=True)


def is_utf16(head: bytes) -> bool:
    return head.startswith(_UTF16_MARKS)
