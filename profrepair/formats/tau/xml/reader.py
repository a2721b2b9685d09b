"""Reads one of TAU's XML files, and judges how its elements fit together.

TAU's runtime writes a series of `<profile_xml>` blocks with no root. They hold threads with their metadata,
definitions of names, profiles, and in a merged file statistics over all threads. Units are ignored.
"""

from functools import partial

from profrepair.findings import Severity
from profrepair.formats import common_rules
from profrepair.formats.reading import Reading, Source
from profrepair.formats.tau import container_rules, encoding, metadata
from profrepair.formats.tau.compression import check_compression
from profrepair.formats.tau.facts import FileFacts, Place
from profrepair.formats.tau.xml import elements, statistics
from profrepair.formats.tau.xml.content import Content
from profrepair.formats.tau.xml.junk import WHOLE_ROW, flag_junk
from profrepair.formats.tau.xml.rows import LOADS_NOTHING
from profrepair.formats.tau.xml.scanner import BLOCK_END, BLOCK_START, JUNK, Piece, Scanner
from profrepair.repairs import END_OF_FILE, Edit, MarkKind, safe, unsafe
from profrepair.text import plural

_DERIVED = "statistics follow from the threads, which all come before them"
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
        self._has_begun = False
        self._block_has_data = False
        self._block_is_derived = False
        self._derived_spans: list[Edit] = []
        self._held: list[Piece] = []
        """The declarations of a block, until a profile or the block's end shows that they stay."""
        self._last = Piece(JUNK, b"", 0, 1)

    def read(self) -> None:
        inspect = partial(encoding.check_utf8, findings=self._reading, severity=Severity.ERROR, effect=LOADS_NOTHING)
        pieces = Scanner(self._source.stream, inspect).pieces()
        last = next(pieces, None)
        for piece in pieces:
            assert last is not None
            self._take(last)
            last = piece
        is_cut = self._finish(last)
        content = self._content
        # One thread's snapshots under another name are not a run that has lost the other ranks.
        is_one_of_a_run = not content.shares_definitions and len(content.measured) == 1
        content.finish()
        self._reading.summary = FileFacts(
            content.measured, lacks_ranks=self._place is None and (is_cut or self._is_marked_lost or is_one_of_a_run)
        )
        if not is_cut:
            self._check_statistics()
        if not content.has_threads and self._derived_spans:
            # A summary that has lost its only thread needs one again, to hold the marks.
            site = Edit(self._derived_spans[0].start, self._derived_spans[0].start, _THREAD_FOR_MARKS)
            self._reading.place_marks = partial(metadata.insert_marks, site, b"</metadata></thread>" + _CLOSE_BLOCK, 0)
        if (builder := self._reading.builder) and not content.measured:
            builder.metadata.update(builder.known_names.get("first metadata", {}))
        check_compression(self._source.packing, self._reading, must_be_gzipped=False, is_content_cut=is_cut)

    @property
    def _is_marked_lost(self) -> bool:
        return any(mark.kind is MarkKind.LOST for mark in self._reading.marks)

    def _take(self, piece: Piece) -> None:
        self._last = piece
        if piece.kind != JUNK and not self._has_begun:
            self._has_begun = True
            self._check_start(piece)
        if piece.kind == JUNK:
            flag_junk(piece, self._reading)
        elif piece.kind == BLOCK_START:
            if self._block:
                self._flag_broken(
                    piece, "the block before this is never closed", Edit(piece.offset, piece.offset, _CLOSE_BLOCK)
                )
                self._close_block(piece.offset)
            self._block = piece
        elif piece.kind == BLOCK_END:
            if self._block is None:
                self._flag_broken(piece, "this closes a block that was never opened", Edit(piece.offset, piece.end))
            self._close_block(piece.end)
        elif piece.kind in (b"thread", b"definitions"):
            self._held.append(piece)
        else:
            self._release()
            self._take_values(piece)

    def _check_start(self, first: Piece) -> None:
        """ParaProf knows the format by a line that begins `<profile_xml>`, among the first ten."""
        head = self._source.head
        if first.kind != BLOCK_START or not 0 < first.offset < len(head):
            return
        if any(line.startswith(b"<profile_xml>") for line in head.splitlines()[:10]):
            return
        if not any(diagnosis.finding.severity is Severity.ERROR for diagnosis in self._reading.diagnoses):
            repair = safe(
                "removed what stood before the first block", Edit(0, first.offset), proof="no element is there"
            )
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
            parsed = elements.parse_declaration(piece)
            if parsed.mending and WHOLE_ROW.search(piece.text) and not WHOLE_ROW.search(parsed.mending.text):
                lost = "a profile had run into the element before it, and its rows had to be dropped"
                repair = unsafe("mended the XML", parsed.mending, lost=lost)
                message = f"this <{piece.kind.decode()}> runs into rows that belong to no known thread"
                self._reading.flag(container_rules.BROKEN_XML, message, line=piece.line, repair=repair)
            elif parsed.mending:
                fault = "is not well formed" if piece.is_whole else "breaks off"
                is_escaped = parsed.mending.text == metadata.with_markup_escaped(piece.text)
                proof = "only markup in its text is escaped" if is_escaped else ""
                self._flag_broken(piece, f"this <{piece.kind.decode()}> {fault}", parsed.mending, proof)
            else:
                encoding.check_control_bytes(piece.text, piece.offset, piece.line, self._reading)
            if piece.kind == b"definitions":
                self._content.define(piece, parsed)
            elif not self._content.declare_thread(piece, parsed):
                self._flag_broken(piece, "this <thread> does not say which it is", Edit(piece.offset, piece.end))
        self._held = []

    def _take_values(self, piece: Piece) -> None:
        if piece.kind != b"profile":
            self._block_is_derived = True
            self._derived_spans.append(Edit(piece.offset, piece.end))
        if piece.kind == b"derivedentity":
            if mending := elements.parse_declaration(piece).mending:
                self._flag_broken(piece, "this <derivedentity> is not well formed", mending)
            return
        parts = elements.split_profile(piece)
        if parts.mendings:
            is_loss = (not piece.is_whole or parts.drops_rows) and (
                piece.kind == b"profile" or not self._content.measured
            )
            repair = (unsafe if parts.drops_rows else safe)(
                "mended the XML", *parts.mendings, lost="a profile broke off, and lacks rows" if is_loss else None
            )
            message = f"this profile {'is not well formed' if piece.is_whole else 'breaks off'}"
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

    def _flag_broken(self, piece: Piece, message: str, edit: Edit, proof: str = "") -> None:
        excerpt = piece.opening or None
        self._reading.flag(
            container_rules.BROKEN_XML,
            message,
            line=piece.line,
            excerpt=excerpt,
            repair=safe("mended the XML", edit, proof=proof),
        )

    def _finish(self, last: Piece | None) -> bool:
        """Take the last piece, and say whether the file is cut."""
        is_partial_tag = (
            last is not None
            and last.kind == JUNK
            and (self._block is not None or b"<profile_xml>".startswith(last.text))
        )
        if last and last.is_whole and not is_partial_tag:
            self._take(last)
            last = None
        if last is None and self._block is None and not self._ends_too_early():
            return False
        self._flag_cut(last)
        return True

    def _ends_too_early(self) -> bool:
        """The file ends between two blocks."""
        content = self._content
        if not content.measured and not content.derived:
            return True
        if self._place is not None:
            is_whole = content.last_state_names == {"final"}
            if not is_whole and not self._reading.marks and self._source.packing.damage is None:
                self._reading.flag(
                    container_rules.NO_FINAL_SNAPSHOT, "the last snapshot is not the final one", line=self._last.line
                )
            return not is_whole and self._source.packing.damage == "cut"
        if content.derived:
            # Older versions stop after the fifth.
            return (
                tuple(content.derived) in [statistics.NAMES[:count] for count in (1, 2, 3, 4, 6)]
                and not self._is_marked_lost
            )
        if not content.shares_definitions or content.has_merge_time or self._is_marked_lost:
            return False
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
            "kept all that is whole, and closed the file", *edits, lost=lost, proof=_DERIVED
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
            last = parts.mendings[-1]
            return [
                *parts.mendings[:-1],
                Edit(last.start, END_OF_FILE, last.text + (_CLOSE_BLOCK if block else b"\n")),
            ], False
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
            "made a profile with no timers of a file with no whole row",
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

    def _check_statistics(self) -> None:
        content, was_repaired = self._content, bool(self._reading.marks)
        total = content.derived.get("total")
        if total is None or not content.measured or not content.statistics.is_known:
            return
        calls = content.statistics.compare(total, is_exact=was_repaired)
        if calls is None:
            return
        claimed, present = calls
        is_loss = claimed > present and not self._is_marked_lost
        lost = (
            "its statistics counted more calls than its threads have, so rows or threads are gone" if is_loss else None
        )
        edits = [*self._derived_spans, Edit(self._last.end, self._last.end, b"\n" + self._new_statistics())]
        repair = safe("derived the statistics again", *edits, lost=lost, proof=_DERIVED)
        detail = f": {claimed:,.0f} calls against {present:,.0f}" if claimed != present else ""
        message = f"the total over all threads is not that of the threads in the file{detail}"
        self._reading.flag(container_rules.STATISTICS_DISAGREE, message, line=total.text.first_line, repair=repair)
