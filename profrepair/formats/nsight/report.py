"""Checks and repairs the container of a report or a stream, and has nsys decode a report where that is allowed."""

import itertools
import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import BinaryIO, NamedTuple

from profrepair.core.errors import ProfrepairError
from profrepair.core.limits import MIB
from profrepair.core.repairs import END_OF_FILE, Edit, Mark, MarkKind, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api.common_rules import CUT_SHORT
from profrepair.formats.api.reading import DecoderCall, Reading, Source
from profrepair.formats.nsight import container, rules
from profrepair.formats.nsight.container import REPORT_MAGIC, TRAILER_BYTES, TRAILER_MAGIC, Section
from profrepair.formats.nsight.summary import STREAM, Summary

_OPTIONS, _EVENTS, _MARKS = b"Analysis Options Data", b"Raw Sampling Data", b"profrepair marks"
_MARKS_VERSION = 1
_EVENTS_MAGIC = b"QDTEXT00"
_COLLECTING = b"\0\xff" * 4
_REPORT_HEADER = re.compile(REPORT_MAGIC + rb"(\d[\w@-]{0,80})\.")
_STREAM_HEADER = re.compile(rb"(?s).{8}" + container.STREAM_MAGIC + rb"([\w.@-]{1,80})!")
# Field 77 of the options, with a length of 36.
_SESSION = re.compile(rb"\xea\x04\$([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")
_MOST_TRAILERS_TRIED = 100
_CUT = Mark(MarkKind.LOST, "the report was cut short, so its later events may be gone")
_EXPORT = DecoderCall(
    "report.nsys-rep", "report.sqlite", ("export", "--type", "sqlite", "--output", "report.sqlite", "report.nsys-rep")
)
_REFUSAL = "nsys refuses the report with `Section Table Reference magic number mismatch`, and nsys stats exits 0."


class _Table(NamedTuple):
    """Its offsets count from the report's first byte, which need not be the file's."""

    sections: list[Section]
    start: int
    end: int
    """That of the trailer."""


class _Mended(NamedTuple):
    """The report as nsys can read it: a range of the file, and bytes to add."""

    start: int
    end: int
    ending: bytes = b""


def read_container(source: Source, reading: Reading) -> None:
    summary = reading.summary = Summary()
    with open(str(source.path), "rb") as stream:
        file = _File(stream)
        if reading.layout == STREAM:
            _read_stream(file, source.head, reading, summary)
            return
        mended = _read_report(file, source.head, reading, summary)
        summary.is_broken = bool(reading.diagnoses or reading.marks)
        if reading.decode and mended:
            _decode(itertools.chain(file.pieces(mended.start, mended.end), [mended.ending]), reading, summary)
        elif reading.decode:
            summary.export_failure = "the report is too damaged for nsys to export it: see `profrepair check`"


class _File:
    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.size = stream, os.fstat(stream.fileno()).st_size

    def read(self, start: int, end: int) -> bytes:
        self._stream.seek(start)
        return self._stream.read(end - start)

    def pieces(self, start: int, end: int) -> Iterator[bytes]:
        return (self.read(at, min(at + MIB, end)) for at in range(start, end, MIB))

    def places_of(self, text: bytes, start: int, end: int) -> Iterator[int]:
        for at in range(start, end, MIB):
            piece, found = self.read(at, min(at + MIB + len(text) - 1, end)), -1
            while (found := piece.find(text, found + 1)) >= 0:
                yield at + found

    def holds(self, text: bytes, start: int, end: int) -> bool:
        return next(self.places_of(text, start, end), None) is not None

    def table(self, header: re.Match[bytes], end: int) -> _Table | None:
        """The table whose trailer ends at `end`, if it accounts for every byte after the header."""
        base = header.start()
        if end - TRAILER_BYTES < header.end() or self.read(end - len(TRAILER_MAGIC), end) != TRAILER_MAGIC:
            return None
        start = int.from_bytes(self.read(end - TRAILER_BYTES, end - len(TRAILER_MAGIC)), "little")
        size = end - TRAILER_BYTES - base - start
        if not 0 < size <= container.LARGEST_TABLE:
            return None
        sections, used = container.leading_sections(self.read(base + start, base + start + size))
        is_whole = used == size and container.are_gapless(sections, len(header[0]), start)
        return _Table(sections, start, end - base) if is_whole and self._events_are_in_place(base, sections) else None

    def _events_are_in_place(self, base: int, sections: list[Section]) -> bool:
        """Where a shorter report was written over a longer one, the old table still adds up."""
        events = next((base + section.start for section in sections if section.name == _EVENTS), None)
        if events is None or self.read(events, events + len(_EVENTS_MAGIC)) == _EVENTS_MAGIC:
            return True
        return not self.holds(_EVENTS_MAGIC, base, min(events + MIB, self.size))


def _read_stream(file: _File, head: bytes, reading: Reading, summary: Summary) -> None:
    header = _STREAM_HEADER.match(head)
    summary.version = header[1].decode().partition("-")[0] if header else None
    if head.startswith(_COLLECTING):
        reading.flag(rules.STREAM_UNFINISHED, f"collection never ended; the stream has {plural(file.size, 'byte')}")
    elif not header or not file.holds(TRAILER_MAGIC, header.end(), file.size):
        effect, remedy = "The stream cannot be imported.", "Copy it again from where it was written."
        reading.flag(CUT_SHORT, "the stream was finished, but its end is missing", effect=effect, remedy=remedy)
    elif not file.table(header, file.size):
        reading.flag(rules.WRONG_SECTION_TABLE, "the section table does not fit the bytes of the stream")
    summary.is_broken = bool(reading.diagnoses)


def _read_report(file: _File, head: bytes, reading: Reading, summary: Summary) -> _Mended | None:
    if not (header := _REPORT_HEADER.search(head)):
        if file.holds(TRAILER_MAGIC, 0, file.size):
            reading.flag(rules.WRONG_SECTION_TABLE, "the report's header has no version")
        else:
            reading.flag(CUT_SHORT, "the report ends in its header", effect=_REFUSAL)
        return None
    release = re.match(rb"(20\d\d)@(\d+)", header[1])
    summary.version = b".".join(release.groups()).decode() if release else None
    trailers = itertools.islice(file.places_of(TRAILER_MAGIC, header.end(), file.size), _MOST_TRAILERS_TRIED)
    ends = itertools.chain([file.size], (place + len(TRAILER_MAGIC) for place in trailers))
    if table := next(filter(None, (file.table(header, end) for end in ends)), None):
        _read_sections(file, header.start(), table.sections, reading, summary)
        if not header.start() and table.end == file.size:
            reading.place_marks = partial(_marking_edits, table, list(reading.marks))
        _flag_surplus(file, header.start(), header.start() + table.end, reading)
        return _Mended(header.start(), header.start() + table.end)
    if header.start() or any(file.holds(magic, header.end(), file.size) for magic in (TRAILER_MAGIC, REPORT_MAGIC)):
        reading.flag(rules.WRONG_SECTION_TABLE, "no section table fits the bytes of the report")
        return None
    return _read_cut_report(file, header.end(), reading, summary)


def _read_sections(file: _File, base: int, sections: list[Section], reading: Reading, summary: Summary) -> None:
    reading.holds_no_records()
    for name, start, length in sections:
        pieces = file.pieces(base + start, base + start + length)
        if name == _MARKS:
            reading.marks = _decoded_marks(next(pieces, b""))
        elif name == _OPTIONS and (session := _SESSION.search(next(pieces, b""))):
            summary.session = session[1].decode()
        elif name == _EVENTS and reading.repairing:
            checksum = 0
            for piece in pieces:
                checksum = zlib.crc32(piece, checksum)
            reading.checksum_values([length, checksum], "events")


def _flag_surplus(file: _File, start: int, end: int, reading: Reading) -> None:
    for where, first, last in (("before", 0, start), ("after", end, file.size)):
        if first == last:
            continue
        description, edit = f"removed the bytes {where} the report", Edit(first, last)
        message = f"{plural(last - first, 'byte stands', 'bytes stand')} {where} the report"
        ends_as_a_report = TRAILER_MAGIC.endswith(file.read(max(first, last - len(TRAILER_MAGIC)), last))
        if file.holds(REPORT_MAGIC, first, last):
            message += ", and another report begins among them"
            repair = unsafe(description, edit, lost="a second report in the same file was removed")
        elif ends_as_a_report or any(file.holds(magic, first, last) for magic in (TRAILER_MAGIC, _EVENTS_MAGIC)):
            repair = safe(description, edit, lost="the remains of another report in the same file were removed")
        else:
            repair = safe(description, edit, proof="the section table accounts for every byte of the report")
        reading.flag(rules.BYTES_AROUND_REPORT, message, repair=repair)


def _read_cut_report(file: _File, header_end: int, reading: Reading, summary: Summary) -> _Mended | None:
    remedy = (
        "First look for a whole nsys-report-*.qdstrm in the node's temporary folder: its import has every event. "
        "Check the job's time limit and disk quota."
    )
    flag = partial(reading.flag, CUT_SHORT, effect=_REFUSAL, remedy=remedy)
    if found := _table_before_cut_trailer(file, header_end):
        sections, missing = found
        _read_sections(file, 0, sections, reading, summary)
        edit = Edit(file.size, file.size, missing)
        repair = safe("completed the trailer", edit, proof="the section table is whole, and accounts for every byte")
        flag(f"the report lacks the last {plural(len(missing), 'byte')} of its trailer", repair=repair, remedy=None)
        return _Mended(0, file.size, missing)
    events = next(file.places_of(_EVENTS_MAGIC, header_end, file.size), None)
    if events is None:
        flag("the report ends before its first event")
        return None
    sections = [Section(_OPTIONS, header_end, events - header_end), Section(_EVENTS, events, file.size - events)]
    sections = [section for section in sections if section.length]
    _read_sections(file, 0, sections, reading, summary)
    ending = _ending_with_marks(sections, file.size, [_CUT])
    repair = safe("appended a new section table", Edit(file.size, file.size, ending), lost=_CUT.text)
    flag(f"the report ends after {plural(file.size, 'byte')}, without its section table", repair=repair)
    return _Mended(0, file.size, ending)


def _table_before_cut_trailer(file: _File, header_end: int) -> tuple[list[Section], bytes] | None:
    """Where the cut is inside the trailer: the sections, and the bytes that are missing."""
    first = max(header_end, file.size - 4096)
    tail = file.read(first, file.size)
    for entry in re.finditer(rb"(?s)\n(?=.\n)", tail):
        sections, used = container.leading_sections(tail[entry.start() :])
        rest, trailer = tail[entry.start() + used :], container.trailer(first + entry.start())
        if rest and trailer.startswith(rest) and container.are_gapless(sections, header_end, first + entry.start()):
            return sections, trailer[len(rest) :]
    return None


def _marking_edits(table: _Table, present: list[Mark], marks: Sequence[Mark]) -> list[Edit]:
    sections, start = table.sections, table.start
    if sections[-1].name == _MARKS and sections[-1].end == start:
        sections, start = sections[:-1], sections[-1].start
    return [Edit(start, END_OF_FILE, _ending_with_marks(sections, start, [*present, *marks]))]


def _ending_with_marks(sections: list[Section], start: int, marks: list[Mark]) -> bytes:
    """nsys passes over a section that it does not know."""
    document = {"format_version": _MARKS_VERSION, "marks": [{"kind": kind, "text": text} for kind, text, _ in marks]}
    content = json.dumps(document).encode()
    table = [*sections, Section(_MARKS, start, len(content))]
    return content + container.table_and_trailer(table, start + len(content))


def _decoded_marks(content: bytes) -> list[Mark]:
    try:
        document = json.loads(content)
        if document["format_version"] != _MARKS_VERSION:
            raise ProfrepairError("its marks were written by a later profrepair; upgrade to read them")
        return [Mark(MarkKind(mark["kind"]), str(mark["text"])) for mark in document["marks"]]
    except (ValueError, KeyError, TypeError, RecursionError):
        return [Mark(MarkKind.LOST, "the report was repaired, and the record of that repair is damaged")]


def _decode(content: Iterator[bytes], reading: Reading, summary: Summary) -> None:
    from profrepair.formats.nsight.database.reader import read_temporary_export

    assert reading.decode
    has_loss = bool(reading.marks) or any(each.is_loss for each in reading.diagnoses)
    with reading.decode(_EXPORT, content) as decoded:
        if decoded.path and read_temporary_export(decoded.path, reading, summary, is_partial=decoded.status != 0):
            if decoded.status and not has_loss:
                reading.flag(rules.UNREADABLE_EVENTS, f"nsys export stopped early, with status {decoded.status}")
            return
    summary.export_failure = f"nsys could not export the report: {_cause(decoded.output, decoded.status, summary)}"
    # Of a report with a known loss, nothing may be left to export.
    if not has_loss:
        raise ProfrepairError(summary.export_failure)


def _cause(output: str, status: int, summary: Summary) -> str:
    """In words of our own, because what nsys prints can quote the report."""
    if "version" in output.lower():
        return f"it needs {f'nsys {summary.version} or later' if summary.version else 'a later nsys'}"
    return f"it ended with status {status} and left no events. Run `nsys export --type sqlite` on it to see why"
