"""The rules about the tar archive itself: its checksums, repeated members, gaps and end."""

import re
from collections.abc import Sequence

from profrepair.core.findings import Severity
from profrepair.core.repairs import Edit, safe, unsafe
from profrepair.core.text import listed, plural, shorten
from profrepair.formats.api.common_rules import CUT_SHORT, REPEATED_RECORDS
from profrepair.formats.cubex import meaning, rules
from profrepair.formats.cubex.anchor import Anchor
from profrepair.formats.cubex.container import BLOCK_BYTES, END_BYTES, WRITERS_CHECKSUM_ERROR, Archive, Member
from profrepair.formats.cubex.defects import Defects

ANCHOR_NAME = "anchor.xml"

_VALUES_NAME = re.compile(r"(?:ghost_)?\d+\.(?:data|index)")
_START_OF_A_HEADER = re.compile(rb"(?:\./)?(?:ghost_|\d+\.[di]|remapping)")
# Without angle brackets, which the end of another anchor would have.
_PLAIN_TEXT = re.compile(rb"[^\x01-\x08\x0e-\x1a<>]*")
_LONGEST_TEXT = 1 << 20
_DAMAGED_BYTES = "bytes that may have held values were damaged"


def title(member: Member) -> str:
    return shorten(member.plain_name, 60) or "a member with no name"


def current_members(archive: Archive, defects: Defects) -> dict[str, Member]:
    """By name, the members that count. Of two with one name that is the later, as for tar."""
    stale = _other_write(archive)
    if stale:
        lost = "the file held two profiles, and one was dropped"
        repair = unsafe("dropped the other profile", *(member.dropped() for member in stale), lost=lost)
        defects.add(rules.BROKEN_MEMBER, "it holds the members of two different profiles", repair)
    starts = {member.start for member in stale}
    members = [member for member in archive.members if member.start not in starts]
    by_name = {member.plain_name: member for member in members}
    for member in (member for member in members if by_name[member.plain_name] is not member):
        if _is_same(archive, member, by_name[member.plain_name]) and _is_zero(archive, member.content_end, member.end):
            repair = safe("dropped a repeated member", member.dropped(), proof="the same bytes stand in a later member")
            defects.add(REPEATED_RECORDS, f"{title(member)} stands twice", repair)
        else:
            repair = unsafe("dropped the earlier of two members", member.dropped(), lost=_DAMAGED_BYTES)
            defects.add(rules.BROKEN_MEMBER, f"{title(member)} stands twice, with different content", repair)
    return by_name


def _other_write(archive: Archive) -> list[Member]:
    """Where the first metric comes again with other values, the members of the write that is not used."""
    members = [each for each in archive.members if _VALUES_NAME.fullmatch(each.plain_name) or _is_anchor(each)]
    values = [each for each in members if not _is_anchor(each)]
    again = next((each for each in reversed(values) if each.plain_name == values[0].plain_name), None)
    if again is None or again is values[0] or _is_same(archive, values[0], again):
        return []
    earlier = [each for each in members if each.start < again.start]
    later = members[len(earlier) :]
    return earlier if any(_is_anchor(each) and not each.is_cut for each in later) else later


def check_checksums(archive: Archive, defects: Defects) -> None:
    """Call it last: other defects show that the file was damaged after it was written."""
    wrong = [member for member in archive.members if member.checksum_error != 0]
    # A writer's fault is the same in every header: one error, or one filler.
    errors, fields = {each.checksum_error for each in wrong}, {each.checksum_field for each in wrong}
    is_one_fault = (len(errors) == 1 and None not in errors) or len(fields) == 1
    are_all_alike = is_one_fault and len(wrong) == len(archive.members) and not defects
    written_so = [each for each in wrong if are_all_alike or each.checksum_error == WRITERS_CHECKSUM_ERROR]
    if written_so:
        is_known = all(each.checksum_error == WRITERS_CHECKSUM_ERROR for each in written_so)
        how = "32 too low, as some versions of Cube's writer make them" if is_known else "wrong"
        edits = (member.with_right_checksum() for member in written_so)
        repair = safe("corrected the tar checksums", *edits, proof="the writer got them wrong, and no value is touched")
        count = f"{len(written_so):,} of {plural(len(archive.members), 'member')}"
        defects.add(rules.WRONG_TAR_CHECKSUM, f"the checksums of {count} are {how}", repair)
    if not are_all_alike and (damaged := [each for each in wrong if each.checksum_error != WRITERS_CHECKSUM_ERROR]):
        doubt = "a tar header was damaged, so the values near it may be too"
        repair = unsafe("corrected a tar checksum", *(each.with_right_checksum() for each in damaged), estimated=doubt)
        defects.add(rules.WRONG_TAR_CHECKSUM, f"the header of {listed(map(title, damaged), 3)} is damaged", repair)


def check_gaps(archive: Archive, kept: Sequence[Member], defects: Defects) -> None:
    """`kept` holds the members that no other repair drops or rewrites."""
    if start := archive.members[0].start:
        _add_gap(archive, Edit(0, start), "its first header is damaged, or other bytes stand before it", defects)
    for member in kept:
        if member.present_bytes < member.size:
            repair = safe("dropped a partial member", member.dropped(), lost="a member was not whole")
            defects.add(CUT_SHORT if member.is_cut else rules.BROKEN_MEMBER, f"{title(member)} is not whole", repair)
        elif member.is_displaced:
            message = f"the bytes after {title(member)} are damaged, so a member may be gone"
            _add_gap(archive, member.ended_cleanly(), message, defects)


def _add_gap(archive: Archive, edit: Edit, message: str, defects: Defects) -> None:
    is_small = edit.end - edit.start <= 3 * BLOCK_BYTES and b"CUBEX.DATA" not in archive.read(edit.start, edit.end)
    repair = (safe if is_small else unsafe)("dropped damaged bytes between members", edit, lost=_DAMAGED_BYTES)
    defects.add(rules.BROKEN_MEMBER, message, repair)


def check_end(archive: Archive, anchor: Anchor, by_name: dict[str, Member], defects: Defects) -> None:
    """For a last member that is whole and is kept."""
    last = archive.members[-1]
    whole_size, edit = last.padded_end + END_BYTES, last.ended_cleanly()
    is_all_zero = _is_zero(archive, last.content_end, archive.size)
    if is_all_zero and archive.size >= whole_size:
        return
    has_end = archive.size >= whole_size and _is_zero(archive, last.content_end, whole_size)
    is_whole = has_end or _nothing_is_missing(archive, anchor, by_name)
    lost = None if is_whole else "the end of the file was cut or damaged, and members may be gone"
    proof = "all members are whole, and none is missing" if is_whole else ""
    if is_all_zero:
        message = f"it ends after {title(last)}, without the end blocks of a tar archive"
        defects.add(rules.MISSING_TAR_END, message, safe("added the end of the archive", edit, lost=lost, proof=proof))
    elif archive.size - last.padded_end < BLOCK_BYTES and _START_OF_A_HEADER.match(_after(archive, last)):
        repair = safe("dropped a partial header", edit, lost="the file was cut, and its last members are gone")
        defects.add(CUT_SHORT, f"it is cut short, in the header after {title(last)}", repair)
    else:
        is_text = archive.size - last.content_end <= _LONGEST_TEXT and _PLAIN_TEXT.fullmatch(
            archive.read(last.content_end, archive.size)
        )
        if is_text and (has_end or not _is_anchor(last) or anchor.ends_as_written):
            repair = safe("dropped text after the last member", edit, lost=lost, proof=proof)
        else:
            repair = unsafe("dropped the bytes after the last member", edit, lost=_DAMAGED_BYTES)
        place = "after the end of the archive" if has_end else "in place of the end of the archive"
        defects.add(
            rules.BYTES_AFTER_TAR_END, f"other bytes stand {place}", repair, None if has_end else Severity.ERROR
        )


def _nothing_is_missing(archive: Archive, anchor: Anchor, by_name: dict[str, Member]) -> bool:
    """A metric with no members is normal, so it matters whether its members could have stood after the last one."""
    last = archive.members[-1]
    # Plain values have no checksum. Had some been lost, the zeros of the end would now stand in their place.
    if last.plain_name.endswith(".data"):
        return False
    absent = [each for each in anchor.metrics if each.is_stored and f"{each.stem}.index" not in by_name]
    # Cube's tools write the hidden metrics after the anchor. All writers put the others before it.
    if any(each.is_ghost or meaning.is_time(each) or meaning.counts_calls(each) for each in absent):
        return False
    return not absent or _is_anchor(last) or last.plain_name.startswith("ghost_") or _after(archive, last)[:1] == b"\0"


def _after(archive: Archive, member: Member) -> bytes:
    return archive.read(member.padded_end, member.padded_end + BLOCK_BYTES)


def _is_anchor(member: Member) -> bool:
    return member.plain_name == ANCHOR_NAME


def _is_zero(archive: Archive, start: int, end: int) -> bool:
    return all(chunk.count(0) == len(chunk) for chunk in archive.chunks(start, end))


def _is_same(archive: Archive, one: Member, other: Member) -> bool:
    if not one.size == other.size == one.present_bytes == other.present_bytes:
        return False
    ours, theirs = archive.chunks(one.offset, one.content_end), archive.chunks(other.offset, other.content_end)
    return all(left == right for left, right in zip(ours, theirs, strict=True))
