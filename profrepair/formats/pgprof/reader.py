"""Reads a pgprof.out line by line, hands tags and text records to their readers, and mends the bytes between."""

import re
from dataclasses import dataclass, field

from profrepair import limits
from profrepair.errors import LimitError, ProfrepairError
from profrepair.findings import Safety, Severity
from profrepair.formats import common_rules
from profrepair.formats.lines import Line
from profrepair.formats.pgprof import counts, rules, tags, vocabulary
from profrepair.formats.pgprof.document import Document
from profrepair.formats.pgprof.recognition import is_pgprof
from profrepair.formats.pgprof.records import Contents
from profrepair.formats.pgprof.tagged import TaggedReader, closing_tags
from profrepair.formats.pgprof.text_records import NUMBER, NoRecordError, TextRecords, UnreadableError
from profrepair.formats.reading import HEAD_BYTES, Reading
from profrepair.paths import base_name
from profrepair.repairs import Edit, Repair, safe, unsafe
from profrepair.text import decode, plural

_UNTESTED = "What pgprof does with this is not known."
_REFUSED = "pgprof may refuse the file, or show only a part of it."
_DECIMAL_COMMA = re.compile(rb"(?<=\s)(\d++),(?=\d++(?:[eE][-+]?\d++)?(?!\S))")
_WHOLE_RECORD = re.compile(rb"(?:l|r \S{1,4096}+)(?: [-+.,\de]++){7}")
_WHOLE_REAL = re.compile(rb"(?:\.\d{6}| N/A 0 0 0)\s*\Z")
_RECORD_STARTS = (b"\nr ", b"\nl ", b"\nz")
_CUT = "the file was cut short, and the records after the cut are gone"
_EMPTY_HEADER = f"PROF NODALL 0 {vocabulary.UNKNOWN} 0 0".encode()


@dataclass
class _Damage:
    """A line that cannot be read, and the whole records after it that have lost their routine with it."""

    line: Line
    message: str
    orphans: list[Line] = field(default_factory=list)


def read_contents(data: bytes, reading: Reading) -> Contents:
    return _Reader(Document(data), reading).read()


class _Reader:
    def __init__(self, document: Document, reading: Reading) -> None:
        self._document, self._reading = document, reading
        self._contents = Contents()
        self._text = TextRecords(self._contents)
        self._blocks: list[tuple[tags.Block, str | None]] = []
        self._damages: list[_Damage] = []
        self._open_damage: _Damage | None = None
        self._strays: list[Line] = []
        self._partial: Line | None = None
        self._last_record: Line | None = None
        self._has_counted_tags = False
        data = document.data
        self._only_text = range(max(map(data.rfind, (b"</", b"/>"))) + 1, max(map(data.rfind, _RECORD_STARTS)) + 1)
        """From the last tag that closes to the last text record."""

    def read(self) -> Contents:
        self._read_lines()
        cut_line = self._unfinished_line()
        self._tally()
        has_tags = any(block.roots or block.is_cut or block.fault for block, _ in self._blocks)
        self._reading.layout = "tagged" if has_tags or self._document.data.lstrip()[:1] == b"<" else "text"
        if has_tags:
            TaggedReader(self._document, self._contents, self._reading).read(self._blocks)
        self._flag_damage()
        self._flag_extras()
        self._check_end(cut_line)
        counts.check_counts(self._text, self._contents, self._reading)
        return self._contents

    def _read_lines(self) -> None:
        data, position, end = self._document.data, self._document.start, self._document.end
        number = 1
        while position < end:
            if (block := self._block_at(position)) is not None:
                self._blocks.append((block, self._text.file))
                rest = data.find(b"\n", block.end, end) + 1 or end
                position = block.end if data[block.end : rest].strip() else rest
                number = self._document.line_at(position)
                continue
            line = Line(data[position : data.find(b"\n", position, end) + 1 or end], position, number)
            if len(line.text) > limits.LINE_BYTES:
                raise LimitError(f"line {number:,} is longer than the limit of {limits.LINE_BYTES // limits.MIB} MiB")
            self._take(line)
            position, number = line.end, number + 1

    def _block_at(self, position: int) -> tags.Block | None:
        data = self._document.data
        if not tags.OPENING.match(data, position) or (self._blocks and self._blocks[-1][0].fault):
            return None
        # A lone `<unknown>` among text records opens nothing.
        if position in self._only_text:
            return None
        if not self._has_counted_tags and data.count(b"<") + data.count(b"=") > limits.TAGS:
            raise LimitError(f"it has more tags and attributes than the limit of {limits.TAGS:,}")
        self._has_counted_tags = True
        block = tags.scan(data, position, self._document.end)
        return block if block.end > position else None

    def _take(self, line: Line) -> None:
        words = line.text.split()
        if words[:1] == [b"PROF"] and b"r" in words[6:]:
            raise ProfrepairError("its records stand on one line, so its line ends were lost in a copy or a paste")
        if not words:
            self._strays.append(line)
        elif not line.text.endswith(b"\n") and not self._is_whole_without_line_end(line, words):
            self._partial = line
        elif b"\0" in line.text:
            self._damage(line, "NUL bytes stand where records should be")
        elif self._open_damage and self._is_orphan(words):
            self._open_damage.orphans.append(line)
        else:
            self._take_record(line, words)

    def _take_record(self, line: Line, words: list[bytes]) -> None:
        try:
            self._text.take(line, words)
        except UnreadableError as error:
            self._damage(line, f"this {decode(words[0])} record {error}")
            if words[0] == b"r":
                self._text.routine = None
        except NoRecordError:
            if len(words) > 5 and all(map(NUMBER.match, words[-5:])):
                self._damage(line, "this line ends as a record does, but does not begin as one")
            else:
                self._strays.append(line)
        else:
            self._last_record = line
            if words[0] in (b"r", b"f", b"p", b"z", b"PROF"):
                self._open_damage = None
            if b"," in line.text and words[0] in (b"r", b"l", b"g", b"k"):
                self._check_commas(line)

    def _is_whole_without_line_end(self, line: Line, words: list[bytes]) -> bool:
        text = self._text
        if words == [b"z"] or text.is_ended:
            return True
        if self._blocks and not text.headers:
            return not words[0].startswith(b"<")
        # The runtime's side file has no `z`, but its reals have a fixed number of digits.
        width = {b"g": len(vocabulary.REGION_COLUMNS), b"k": len(vocabulary.KERNEL_COLUMNS)}.get(words[0])
        return not text.headers and len(words) - 1 == width and bool(_WHOLE_REAL.search(line.text))

    def _damage(self, line: Line, message: str) -> None:
        self._open_damage = _Damage(line, message)
        self._damages.append(self._open_damage)

    def _is_orphan(self, words: list[bytes]) -> bool:
        """After damage that may have hidden an `r` record, only lines that fit the last routine are its own."""
        routine = self._text.routine
        assert self._open_damage is not None
        if words[0] not in (b"l", b"g", b"k"):
            return False
        # An accelerator record takes its line from the record before it.
        if routine is None or self._open_damage.orphans or words[0] != b"l":
            is_next = self._last_record is None or self._last_record.offset < self._open_damage.line.offset
            return routine is None or bool(self._open_damage.orphans) or is_next
        if len(words) < 2 or not words[1].isdigit() or len(words[1]) > 18 or routine.line_count is None:
            return False
        return not 0 <= int(words[1]) - routine.key.line <= routine.line_count

    def _check_commas(self, line: Line) -> None:
        if commas := [line.offset + match.end(1) for match in _DECIMAL_COMMA.finditer(line.text)]:
            self._reading.flag(
                common_rules.DECIMAL_COMMA,
                "a number has a decimal comma",
                line=line.number,
                excerpt=line.text,
                repair=safe(
                    "wrote decimal points",
                    *(Edit(comma, comma + 1, b".") for comma in commas),
                    proof="no digit changes",
                ),
                effect=_REFUSED,
            )

    def _unfinished_line(self) -> Line | None:
        """The line from which a cut has left nothing whole. An `l` is nothing without the `g` or `k` it announces."""
        last = self._last_record
        if last is None or last is not self._text.announcement or self._open_damage:
            return self._partial
        self._strays = [line for line in self._strays if line.offset < last.offset]
        return last

    def _tally(self) -> None:
        if self._reading.repairing:
            self._reading.holds_no_records()
            records = (each for routine in self._contents.routines for each in routine.records)
            self._reading.checksum_values([(record.calls, record.time, record.cost) for record in records])

    def _flag_damage(self) -> None:
        lost = "damaged records were dropped"
        # Without its first line, or its only threadid, the file would no longer be recognised.
        stays_a_profile = not self._damages or self._can_be_told_without_damage()
        for damage in self._damages:
            line, has_nuls = damage.line, b"\0" in damage.line.text
            self._contents.has_lost_records = True
            edits = [Edit(each.offset, each.end) for each in (line, *damage.orphans)]
            if damage.orphans:
                message = f"{damage.message}, so {plural(len(damage.orphans), 'record')} after it cannot be placed"
                repair = unsafe("dropped a damaged line and the records that it leaves unplaced", *edits, lost=lost)
            elif _WHOLE_RECORD.search(line.text):
                message, repair = (
                    damage.message,
                    unsafe("dropped a damaged line that holds a record", *edits, lost=lost),
                )
            else:
                message, repair = damage.message, safe("dropped a damaged line", *edits, lost=lost)
            self._reading.flag(
                common_rules.NUL_BYTES if has_nuls and repair.safety is Safety.SAFE else common_rules.UNREADABLE_ROW,
                message,
                line=line.number,
                excerpt=line.text,
                repair=repair if stays_a_profile and not line.text.startswith(b"PROF") else None,
                effect=_REFUSED,
            )

    def _can_be_told_without_damage(self) -> bool:
        bounds = [0, *(bound for each in self._damages for bound in (each.line.offset, each.line.end)), None]
        kept = (self._document.data[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
        return self._can_be_told(b"".join(kept))

    def _flag_extras(self) -> None:
        """What harms no record. No one can test pgprof any more, so these are warnings."""
        flag, warning = self._reading.flag, Severity.WARNING
        if self._document.start and not self._blocks:
            repair = safe(
                "removed the byte-order mark", Edit(0, self._document.start), proof="it is before all records"
            )
            message = "the file begins with a byte-order mark"
            flag(common_rules.BYTE_ORDER_MARK, message, line=1, repair=repair, severity=warning, effect=_UNTESTED)
        for line in self._strays:
            is_blank = not line.text.strip()
            # What text may stand around tags is not known, unless it comes before them all.
            if self._blocks and (is_blank or line.offset > self._blocks[0][0].start or b"cat " not in line.text):
                continue
            if is_blank and (self._text.is_ended or not line.text.endswith(b"\n")) and self._is_after_records(line):
                continue
            is_harmless = is_blank or (not self._damages and (self._text.is_ended or not self._partial))
            proof = "every record is whole" if is_harmless else ""
            flag(
                common_rules.STRAY_LINES,
                "this line is blank" if is_blank else "this line is no record",
                line=line.number,
                excerpt=None if is_blank else line.text,
                repair=safe("removed stray lines", Edit(line.offset, line.end), proof=proof),
                severity=warning,
                effect=_UNTESTED,
            )
        for header in self._text.headers[1:]:
            flag(rules.JOINED_RUNS, "another profile begins here", line=header.number, excerpt=header.text)

    def _is_after_records(self, line: Line) -> bool:
        return self._last_record is None or line.offset > self._last_record.offset

    def _check_end(self, cut_line: Line | None) -> None:
        document, text = self._document, self._text
        block = self._blocks[-1][0] if self._blocks else None
        # Whether a `z` follows tags that end the file is not known.
        ends_in_tags = block and block.roots and (self._last_record is None or self._last_record.offset < block.start)
        lacks_end = bool(text.headers) and not text.is_ended
        if block and block.is_cut:
            kept = len(document.data[: block.whole_until].rstrip())
            closing = b"".join(closing_tags(document, block)) + (document.line_end if kept else b"")
            self._flag_cut("the file ends within its tags", kept, closing, lacks_end, is_lossless=False)
        elif cut_line:
            header = _EMPTY_HEADER + document.line_end if cut_line.text.startswith(b"PROF") else b""
            message = "the file ends within a record"
            self._flag_cut(message, cut_line.offset, header, lacks_end or bool(header), is_lossless=False)
        elif lacks_end and not ends_in_tags:
            is_lossless = document.end == len(document.data) and counts.is_complete(text)
            self._flag_cut("the file ends without its z record", document.end, b"", True, is_lossless)
        elif self._last_record is None and not any(block.roots for block, _ in self._blocks):
            self._flag_cut("the file ends before its first record", 0, b"", False, is_lossless=False)
        elif document.end < len(document.data):
            lost, proof = (None, "the profile ends before them") if text.is_ended or self._blocks else (_CUT, "")
            self._reading.flag(
                common_rules.NUL_BYTES,
                f"the file ends in {plural(len(document.data) - document.end, 'NUL byte')}",
                line=document.line_at(document.end),
                repair=safe("removed the NUL bytes", Edit(document.end, len(document.data)), lost=lost, proof=proof),
                effect=_UNTESTED,
            )

    def _flag_cut(self, message: str, kept: int, closing: bytes, lacks_end: bool, is_lossless: bool) -> None:
        document, contents = self._document, self._contents
        contents.has_lost_records |= not is_lossless
        closing += b"z" + document.line_end if lacks_end else b""
        edits = [Edit(kept, len(document.data), closing), *counts.edits_after_cut(self._text, contents)]
        repair: Repair | None
        is_broken = any(block.fault for block, _ in self._blocks)
        if is_broken or not self._can_be_told(document.data[:kept] + closing):
            repair = None
        elif contents.routines and not contents.is_ambiguous:
            description = "added the z record" if is_lossless else "closed the file after its last whole record"
            proof = "the count of routines and the last routine's sums are met" if is_lossless else ""
            repair = safe(description, *edits, lost=None if is_lossless else _CUT, proof=proof)
        else:
            repair = unsafe("closed the file, in which no whole routine was found", *edits, lost=_CUT)
        last = max(document.end - 1, 0)
        self._reading.flag(
            common_rules.CUT_SHORT,
            message,
            line=document.line_at(last),
            excerpt=document.data[document.data.rfind(b"\n", 0, last) + 1 : document.end].strip()[-160:],
            repair=repair,
            effect=_REFUSED,
        )

    def _can_be_told(self, repaired: bytes) -> bool:
        """Would the repaired file still be recognised?"""
        return bool(repaired.strip()) and is_pgprof(base_name(self._reading.path), repaired[:HEAD_BYTES])
