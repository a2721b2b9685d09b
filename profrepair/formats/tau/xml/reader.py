"""Reads one of TAU's XML files, and judges how its elements fit together.

TAU's runtime writes a series of `<profile_xml>` blocks with no root. They hold threads with their metadata,
definitions of names, profiles, and in a merged file statistics over all threads. Units are ignored.
"""

from bisect import bisect_right
from collections import deque
from functools import partial

import numpy as np

from profrepair.core.findings import Safety, Severity
from profrepair.core.repairs import END_OF_FILE, Edit, MarkKind, Repair, safe, unsafe
from profrepair.core.text import decode, plural
from profrepair.formats.api import common_rules
from profrepair.formats.api.blocks import Block
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.tau import container_rules, encoding, metadata
from profrepair.formats.tau.compression import check_compression
from profrepair.formats.tau.facts import FileFacts, Place
from profrepair.formats.tau.xml import elements, statistics
from profrepair.formats.tau.xml.content import SHARED, Content
from profrepair.formats.tau.xml.junk import (
    WHOLE_ROW,
    check_ending,
    flag_hole,
    flag_junk,
    flag_remains,
    holds_measured_rows,
    is_remains,
)
from profrepair.formats.tau.xml.rows import LOADS_NOTHING
from profrepair.formats.tau.xml.scanner import BLOCK_END, BLOCK_START, JUNK, Piece, Scanner
from profrepair.formats.tau.xml.states import marking

_DERIVED = "statistics follow from the threads, which all come before them"
_BLOCK_START_LOST = "the start of a block was gone, and rows may have gone with it"
_BLOCK_END_LOST = "the end of a block was gone, and rows may have gone with it"
_DECLARATION_LOST = {
    b"thread": "the metadata of a thread was damaged: part of it is gone, and rows may have gone with it",
    b"definitions": "its definitions were damaged: names are gone, and rows may have gone with them",
    b"derivedentity": "its statistics were damaged, so they cannot confirm that its threads are whole",
}
_SHARED_OPENING = b'<definitions thread="*">'
_OPEN_BLOCK = b"<profile_xml>\n"
_CLOSE_BLOCK = b"\n</profile_xml>\n"
_THREAD_FOR_MARKS = b'<profile_xml>\n<thread id="0.0.0.0" node="0" context="0" thread="0"><metadata>'
_EMPTY_PROFILE = """<profile_xml>
<thread id="{0}.{1}.{2}.0" node="{0}" context="{1}" thread="{2}">
</thread>
<definitions thread="{0}.{1}.{2}.0">
<metric id="0"><name>TIME</name></metric>
</definitions>
<profile thread="{0}.{1}.{2}.0">
<interval_data metrics="0 ">
</interval_data>
</profile>
</profile_xml>
"""


def read_xml(source: Source, reading: Reading, place: Place | None) -> None:
    """`place` is the one in a snapshot file's name."""
    _Reader(source, reading, place).read()


class _Reader:
    def __init__(self, source: Source, reading: Reading, place: Place | None) -> None:
        self._source, self._reading, self._place = source, reading, place
        self._content = Content(reading, is_snapshot=place is not None)
        self._block: Piece | None = None
        """The opening of the block that is not yet closed."""
        self._first: Piece | None = None
        """The first piece that is no junk."""
        self._headers: set[bytes] = set()
        self._block_has_data = False
        self._block_is_derived = False
        self._derived_spans: list[Edit] = []
        self._entities: set[str] = set()
        self._held: list[Piece] = []
        """The declarations of a block, until a profile or the block's end shows that they stay."""
        self._junk: list[Piece] = []
        self._not_ascii: deque[Block] = deque()
        """They wait until it is known which of their bytes are junk."""
        self._last = Piece(JUNK, b"", 0, 1)
        self._unfinished_at: int | None = None

    def read(self) -> None:
        scanner = Scanner(self._source.stream, self._hold_if_not_ascii)
        pieces = scanner.pieces()
        last, second_write = next(pieces, None), None
        for piece in pieces:
            assert last is not None
            if self._header_of(last) in self._headers:
                second_write = last.line, self._without_one_write(last)
                if second_write[1].safety is Safety.UNSAFE:
                    # Two writes are never added together: only the first that has rows is loaded.
                    deque(pieces, maxlen=0)
                    break
            self._take(last)
            if self._not_ascii:
                self._check_utf8(last.end)
            last = piece
        else:
            is_cut = self._finish(last, scanner)
        if second_write:
            # The other defects belong to one write or the other, so they wait until only one is left.
            (line, repair), is_cut = second_write, True
            self._reading.forget()
            self._reading.place_marks = None
            message = "a second write begins here"
            self._reading.flag(container_rules.CONFLICTING_RECORDS, message, line=line, repair=repair)
        elif not is_cut:
            self._check_statistics()
        self._conclude(is_cut)

    def _conclude(self, is_cut: bool) -> None:
        content = self._content
        # One thread's snapshots under another name are not a run that has lost the other ranks.
        is_one_of_a_run = not content.shares_definitions and len(content.measured) == 1
        content.finish()
        self._reading.summary = FileFacts(
            content.measured,
            lacks_ranks=self._place is None and (is_cut or self._is_marked_lost or is_one_of_a_run),
            unfinished_at=self._unfinished_at,
        )
        if not content.has_threads and self._derived_spans:
            # A summary that has lost its only thread needs one again, to hold the marks.
            site = Edit(self._derived_spans[0].start, self._derived_spans[0].start, _THREAD_FOR_MARKS)
            self._reading.place_marks = partial(metadata.insert_marks, site, b"</metadata></thread>" + _CLOSE_BLOCK, 0)
        if (builder := self._reading.builder) and not content.measured:
            builder.metadata.update(content.first_metadata)
        check_compression(self._source.packing, self._reading, must_be_gzipped=False, is_content_cut=is_cut)

    @property
    def _is_marked_lost(self) -> bool:
        return any(mark.kind is MarkKind.LOST for mark in self._reading.marks)

    def _header_of(self, piece: Piece) -> bytes | None:
        """What a write begins with: the definitions of all threads, or in a snapshot file the thread's metadata."""
        if piece.kind == b"definitions":
            is_header = piece.attribute(b"thread") == SHARED and not self._block_is_derived and b"<metric" in piece.text
            return SHARED if is_header else None
        is_of_a_snapshot = piece.kind == b"thread" and self._place and SHARED not in self._headers
        if is_of_a_snapshot and metadata.has_more_than_marks(piece.text):
            return b".".join(map(piece.attribute, (b"node", b"context", b"thread")))
        return None

    def _without_one_write(self, header: Piece) -> Repair:
        """`header` begins the second. Where the first has no row, reading starts again from it."""
        content = self._content
        lost = "the file held two writes, and one of them was dropped"
        without_first = Edit(0, header.offset, _OPEN_BLOCK)
        if content.derived or (content.measured and content.has_merge_time) or content.last_state_names == {"final"}:
            start = self._last.offset if self._last.kind == BLOCK_START else header.offset
            return unsafe("kept the first of two writes", Edit(start, END_OF_FILE), lost=lost)
        if content.measured:
            return unsafe("dropped an unfinished write, and kept the next", without_first, lost=lost)
        self._content, self._held = Content(self._reading, is_snapshot=self._place is not None), []
        return safe("dropped a write that ended before its first row", without_first, lost=lost)

    def _hold_if_not_ascii(self, block: Block) -> None:
        if not block.data.isascii():
            self._not_ascii.append(block)

    def _check_utf8(self, end: int) -> None:
        while self._not_ascii and self._not_ascii[0].offset + len(self._not_ascii[0].data) <= end:
            encoding.check_utf8(self._not_ascii.popleft(), self._reading, Severity.ERROR, LOADS_NOTHING, self._is_junk)

    def _is_junk(self, offset: int) -> bool:
        following = bisect_right(self._junk, offset, key=lambda piece: piece.offset)
        return following > 0 and offset < self._junk[following - 1].end

    def _take(self, piece: Piece) -> None:
        if piece.kind == JUNK and self._is_rest_of_header(piece):
            piece = piece._replace(kind=b"definitions", is_whole=False, lost_opening=_SHARED_OPENING)
        self._last = piece
        if piece.kind == JUNK:
            if is_remains(piece):
                flag_remains(piece, self._reading, bool(self._content.measured))
            else:
                self._junk.append(piece)
            return
        self._first = self._first or piece
        if piece.kind == BLOCK_START:
            if self._block:
                edit = Edit(piece.offset, piece.offset, _CLOSE_BLOCK)
                self._flag_broken(piece, "the block before this is never closed", edit, _BLOCK_END_LOST)
                self._close_block(piece.offset)
            self._block = piece
        elif piece.kind == BLOCK_END:
            if self._block is None:
                edit = Edit(piece.offset, piece.end)
                self._flag_broken(piece, "this closes a block that was never opened", edit, _BLOCK_START_LOST)
            self._close_block(piece.end)
        else:
            if self._block is None:
                self._open_block(piece)
            if piece.kind in (b"thread", b"definitions"):
                if header := self._header_of(piece):
                    self._headers.add(header)
                self._held.append(piece)
            else:
                self._release()
                self._take_values(piece)

    def _is_rest_of_header(self, junk: Piece) -> bool:
        """Definitions that stand before every thread can only be the shared ones of a merged file."""
        is_first = self._place is None and not (self._held or self._headers or self._content.has_threads)
        return is_first and junk.text.rstrip().endswith(b"</definitions>") and b"</thread>" not in junk.text

    def _open_block(self, piece: Piece) -> None:
        self._block = Piece(BLOCK_START, b"", piece.offset, piece.line)
        # It replaces a byte, so that it is not made together with a removal of this element.
        edit = Edit(piece.offset, piece.offset + 1, _OPEN_BLOCK + piece.text[:1])
        is_after_threads = piece.kind == b"derivedentity" and bool(self._content.derived and self._content.measured)
        lost = None if is_after_threads else _BLOCK_START_LOST
        self._flag_broken(piece, "this element is outside a block", edit, lost, _DERIVED)

    def _check_start(self) -> None:
        """ParaProf knows the format by a line that begins `<profile_xml>`, among the first ten."""
        head, first = self._source.head, self._first
        if first is None or first.kind != BLOCK_START or first.offset == 0:
            return
        if any(line.startswith(b"<profile_xml>") for line in head.splitlines()[:10]):
            return
        if not any(diagnosis.finding.severity is Severity.ERROR for diagnosis in self._reading.diagnoses):
            repair = safe("removed the text before the first block", Edit(0, first.offset), proof="it has no element")
            message = "none of the first ten lines begins with <profile_xml>"
            effect = "ParaProf does not recognise the file."
            self._reading.flag(
                container_rules.JUNK_BETWEEN_BLOCKS, message, line=first.line, repair=repair, effect=effect
            )

    def _close_block(self, end: int) -> None:
        self._release()
        if self._block and self._block_is_derived and not self._block_has_data:
            start = self._block.offset
            self._derived_spans = [*(span for span in self._derived_spans if span.start < start), Edit(start, end)]
        self._block, self._block_has_data, self._block_is_derived = None, False, False

    def _release(self) -> None:
        for piece in self._held:
            self._block_has_data = True
            parsed = self._parse_declaration(piece)
            if piece.kind == b"definitions":
                self._content.define(piece, parsed)
            elif not self._content.declare_thread(piece, parsed) and not parsed.mending:
                lost = "the declaration of a thread was damaged, and its metadata had to be dropped"
                self._flag_broken(piece, "this <thread> has no usable id", Edit(piece.offset, piece.end), lost)
        self._held = []

    def _parse_declaration(self, piece: Piece) -> elements.Parsed:
        parsed, tag = elements.parse_declaration(piece), f"<{piece.kind.decode()}>"
        has_threads = bool(parsed.mending and self._content.measured)
        if parsed.mending is None:
            encoding.check_control_bytes(piece.text, piece.offset, piece.line, self._reading)
        elif not WHOLE_ROW.search(parsed.mending.text) and holds_measured_rows(piece.text, has_threads):
            lost = "a profile had run into the element before it, and its rows had to be dropped"
            repair = unsafe("repaired the XML", parsed.mending, lost=lost)
            message = f"this {tag} runs into rows that belong to no known thread"
            self._reading.flag(container_rules.BROKEN_XML, message, line=piece.line, repair=repair)
        else:
            message = f"this {tag} {_fault_of(piece)}"
            self._flag_broken(
                piece, message, parsed.mending, None if parsed.proof else _DECLARATION_LOST[piece.kind], parsed.proof
            )
        return parsed

    def _take_values(self, piece: Piece) -> None:
        if piece.kind != b"profile":
            self._block_is_derived = True
            self._derived_spans.append(Edit(piece.offset, piece.end))
        if piece.kind == b"derivedentity":
            self._entities.add(decode(piece.attribute(b"id")))
            self._parse_declaration(piece)
            return
        parts = elements.split_profile(piece)
        if parts.mendings:
            is_measured = piece.kind == b"profile" or not self._content.measured
            lost = "a profile was damaged, and may lack rows" if is_measured else _DECLARATION_LOST[b"derivedentity"]
            repair = (unsafe if parts.drops_rows and is_measured else safe)(
                "repaired the XML", *parts.mendings, lost=None if parts.proof else lost, proof=parts.proof
            )
            message = f"this profile {_fault_of(piece)}"
            self._reading.flag(
                container_rules.BROKEN_XML, message, line=piece.line, excerpt=piece.opening, repair=repair
            )
        self._add(piece, parts)

    def _add(self, piece: Piece, parts: elements.ProfileParts) -> None:
        if piece.kind == b"profile":
            self._block_has_data = True
            self._content.add_profile(piece, parts)
        else:
            self._content.add_derived(piece, parts)

    def _flag_broken(self, piece: Piece, message: str, edit: Edit, lost: str | None, proof: str = "") -> None:
        repair = safe("repaired the XML", edit, lost=lost, proof=proof)
        excerpt = piece.opening or None
        self._reading.flag(container_rules.BROKEN_XML, message, line=piece.line, excerpt=excerpt, repair=repair)

    def _finish(self, last: Piece | None, scanner: Scanner) -> bool:
        """Take the last piece, judge what stands outside the elements, and say whether the file is cut."""
        is_partial_tag = (
            last is not None
            and last.kind == JUNK
            and not (is_remains(last) and b"</" in last.text)
            and (self._block is not None or b"<profile_xml>".startswith(last.text))
        )
        if last and last.is_whole and not is_partial_tag:
            self._take(last)
            last = None
        content = self._content
        is_cut = last is not None or self._block is not None or self._ends_too_early()
        self._check_utf8(END_OF_FILE)
        flag_junk(self._junk, self._reading, self._first.offset if self._first else END_OF_FILE, bool(content.measured))
        for hole in scanner.holes:
            is_at_end = hole.start >= (last or self._last).end
            if not (is_at_end and is_cut):
                is_whole = set(content.derived) == set(statistics.NAMES) or content.last_state_names == {"final"}
                flag_hole(hole, self._reading, is_padding=is_at_end and is_whole)
        self._check_start()
        if content.measured and content.derived and not content.shares_definitions and self._first:
            edit = Edit(0, 0, _OPEN_BLOCK + _SHARED_OPENING + b"\n</definitions>" + _CLOSE_BLOCK)
            lost = "the definitions that all threads share were gone"
            self._flag_broken(
                self._first, "the file has statistics, but not the definitions that they need", edit, lost
            )
        if is_cut:
            self._flag_cut(last)
        elif not (scanner.holes and scanner.holes[-1].end == scanner.offset):
            check_ending(scanner.last_bytes, scanner.offset, self._last.line, self._reading)
        return is_cut

    def _ends_too_early(self) -> bool:
        """The file ends between two blocks."""
        content = self._content
        if not content.measured and not content.derived:
            return True
        if self._place is not None:
            is_whole = content.last_state_names == {"final"}
            if not is_whole and not self._reading.marks and self._source.packing.damage is None:
                self._unfinished_at = self._last.line
            return not is_whole and self._source.packing.damage == "cut"
        if content.derived:
            # Older versions stop after the fifth.
            return (
                tuple(content.derived) in [statistics.NAMES[:count] for count in (1, 2, 3, 4, 6)]
                and not self._is_marked_lost
            )
        if not content.shares_definitions or self._is_marked_lost:
            return False
        if content.has_merge_time:
            # The other threads of rank 0 come after this block, and only the statistics show that all are there.
            return content.announces_statistics
        if self._source.packing.damage == "cut" or all(thread.place.node > 0 for thread in content.measured):
            return True
        message = "the file ends without the block that TAU writes after the last rank"
        remedy = "Compare its threads with those that the program ran."
        self._reading.flag(common_rules.MAYBE_CUT, message, line=self._last.line, effect="", remedy=remedy)
        return False

    def _flag_cut(self, partial: Piece | None) -> None:
        content = self._content
        # All threads come before the statistics, which can be derived again.
        is_after_threads = bool(content.measured) and (bool(content.derived) or self._block_is_derived)
        edits, drops_rows = self._salvage(partial)
        line = partial.line + partial.text.count(b"\n") if partial else self._last.line
        if not content.measured and not content.derived:
            self._flag_no_record(line)
            return
        lost: str | None
        if self._place is not None:
            message, lost = "the file ends inside a snapshot", "the file was cut short: its last snapshot is gone"
        elif is_after_threads or not content.measured:
            message = "the file ends inside its statistics over all threads"
            lost = None if content.measured else "the file was cut short: some of its statistics are gone"
            if content.measured and content.derived and content.statistics.is_known:
                lost = self._loss_by_statistics()
        else:
            ranks = plural(len({thread.place.node for thread in content.measured}), "rank")
            message = f"the file ends after {ranks}; TAU writes rank 0 last"
            lost = f"the file was cut short after {ranks}: whatever followed is gone, and rank 0 comes last"
        if content.measured and content.shares_definitions and content.statistics.is_known:
            edits = [
                *(span for span in self._derived_spans if span.end <= edits[0].start),
                *edits[:-1],
                edits[-1]._replace(text=edits[-1].text + self._new_statistics()),
            ]
        repair = (unsafe if drops_rows else safe)(
            "kept the whole records, and closed the file", *edits, lost=lost, proof=_DERIVED
        )
        effect = LOADS_NOTHING if partial or self._block else "ParaProf shows what is there as if it were all."
        self._reading.flag(common_rules.CUT_SHORT, message, line=line, repair=repair, effect=effect)

    def _salvage(self, partial: Piece | None) -> tuple[list[Edit], bool]:
        """The edits that end the file properly, the last of which is at its end, and whether they drop whole rows."""
        content, block = self._content, self._block
        end = partial.offset if partial else self._last.end
        has_rows = (
            partial is not None and partial.kind.endswith(b"profile") and WHOLE_ROW.search(partial.text) is not None
        )
        is_derived = self._block_is_derived or (partial is not None and b"derived" in partial.kind)
        can_derive = bool(content.measured) and content.statistics.is_known
        # Half of a later snapshot would hide the whole one before it.
        if partial and has_rows and not content.has_state(partial) and not (is_derived and can_derive):
            self._release()
            parts = elements.split_profile(partial)
            self._add(partial, parts)
            content.note_cut_in(partial)
            last = parts.mendings[-1]
            return [
                *parts.mendings[:-1],
                Edit(last.start, END_OF_FILE, last.text + (_CLOSE_BLOCK if block else b"\n")),
            ], parts.drops_rows
        if block and not self._block_has_data and not (is_derived and content.derived and not can_derive):
            return [Edit(block.offset, END_OF_FILE)], has_rows and not is_derived
        # A thread with no profile would only lower the means.
        end = self._held[0].offset if self._held else end
        return [
            Edit(end, END_OF_FILE, _CLOSE_BLOCK if block else b"" if partial else b"\n")
        ], has_rows and not is_derived

    def _flag_no_record(self, line: int) -> None:
        empty = _EMPTY_PROFILE.format(*(self._place or Place(0, 0, 0)))
        self._reading.forget()
        repair = unsafe(
            "replaced a file that had no whole row with a placeholder",
            Edit(0, END_OF_FILE, empty.encode()),
            lost="the file held no whole record: all of its data is gone",
        )
        if self._source.head.strip(b"\0 \r\n") or self._source.packing.damage:
            message = "the file ends before its first row"
            self._reading.flag(common_rules.CUT_SHORT, message, line=line, repair=repair, effect=LOADS_NOTHING)
        else:
            self._reading.flag(common_rules.EMPTY_FILE, "the file is empty", repair=repair, effect=LOADS_NOTHING)

    def _new_statistics(self) -> bytes:
        return self._content.statistics.blocks() if self._reading.repairing else b""

    def _loss_by_statistics(self) -> str | None:
        """What the stored statistics show to be gone or changed. Ask before they are derived again."""
        content, sums = self._content, self._content.statistics
        total, means = content.derived.get("total"), content.derived.get("mean_all")
        if self._is_marked_lost:
            return None
        if total and sums.calls < total.values[:, 0].sum() and not self._is_confirmed():
            return "its statistics counted more calls than its threads have, so rows or threads are gone"
        if self._reading.marks:
            # A repair has corrected values since TAU summed them.
            return None
        if not self._is_confirmed():
            return "its statistics did not match its threads, so rows are gone or values have changed"
        if total and means and sums.agree_with(total, 1, is_exact=False):
            with np.errstate(all="ignore"):
                threads = float(np.round(total.values[:, 0].sum() / means.values[:, 0].sum()))
            if not sums.agree_with(means, threads, is_exact=False):
                return "its means did not match its totals, so part of the file is damaged or from another write"
            if content.mean_events and not sums.has_samples_of(content.mean_events, threads):
                return "its statistics counted more samples than its user events have, so rows are gone"
        return None

    def _is_confirmed(self) -> bool:
        """The stored totals are those of the threads, or else the means show that only the totals are damaged."""
        sums, derived = self._content.statistics, self._content.derived
        total, means = derived.get("total"), derived.get("mean_all")
        if total is None or sums.agree_with(total, 1, is_exact=False):
            return total is not None
        # Where all ranks are alike, the means stay the same when one is lost.
        is_within = total.values[:, 0].sum() <= sums.calls
        return bool(is_within and means and sums.agree_with(means, sums.threads, is_exact=False))

    def _check_statistics(self) -> None:
        content, sums = self._content, self._content.statistics
        if not content.derived and not self._entities:
            return
        is_complete = set(content.derived) == self._entities and self._entities in statistics.COMPLETE_SETS
        message = "some blocks of the statistics over all threads are missing"
        if not content.measured:
            if not is_complete and not self._is_marked_lost:
                repair = marking(self._last, "some of its statistics are gone")
                self._reading.flag(container_rules.MISSING_ROWS, message, line=self._last.line, repair=repair)
            return
        if not sums.is_known or not content.shares_definitions or sums.metrics is None:
            return
        total, lost = content.derived.get("total"), self._loss_by_statistics()
        if total and not sums.agree_with(total, 1, is_exact=bool(self._reading.marks)):
            claimed = total.values[:, 0].sum()
            detail = f": {claimed:,.0f} calls against {sums.calls:,.0f}" if claimed != sums.calls else ""
            message = f"the total over all threads is not that of the threads in the file{detail}"
        elif total and is_complete:
            if lost is None:
                return
            message = "the means over all threads are not those of the threads in the file"
        edits = [*self._derived_spans, Edit(self._last.end, self._last.end, b"\n" + self._new_statistics())]
        proof = "the stored statistics confirm the threads, or a mark already says why they differ"
        repair = safe("derived the statistics again", *edits, lost=lost, proof=proof)
        line = total.text.first_line if total else self._last.line
        self._reading.flag(container_rules.STATISTICS_DISAGREE, message, line=line, repair=repair)


def _fault_of(piece: Piece) -> str:
    if b"\0" in piece.text:
        return "has NUL bytes in it"
    return "is not well formed" if piece.is_whole else "lacks its start" if piece.lost_opening else "is cut short"
