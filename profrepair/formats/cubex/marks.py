"""The marks of repairs. They go into a member of their own, which readers pass over, and the anchor stays as it is."""

import json
import re
from collections.abc import Sequence

from profrepair.core.errors import ProfrepairError
from profrepair.core.limits import MIB
from profrepair.core.repairs import Edit, Mark, MarkKind
from profrepair.formats.cubex.container import Archive, Member, new_member

FORMAT_VERSION = 1
_NAME = re.compile(r"profrepair-(\d{1,9})\.marks")
_UNREADABLE = Mark(MarkKind.LOST, "the marks of an earlier repair are damaged, so a loss may be hidden")


def is_marks_member(member: Member) -> bool:
    return _NAME.fullmatch(member.plain_name) is not None


def read_marks(archive: Archive) -> list[Mark]:
    members = filter(is_marks_member, archive.members)
    return list(dict.fromkeys(mark for member in members for mark in _decoded(archive.content(member, MIB))))


def free_name(archive: Archive) -> str:
    found = filter(None, (_NAME.fullmatch(member.plain_name) for member in archive.members))
    return f"profrepair-{max((int(each[1]) for each in found), default=0) + 1}.marks"


def place_marks(name: str, offset: int, marks: Sequence[Mark]) -> list[Edit]:
    """`offset` is that of the anchor, so that no cut can take the marks and leave a profile."""
    document = {"format_version": FORMAT_VERSION, "marks": [mark._asdict() for mark in marks]}
    return [Edit(offset, offset, new_member(name, json.dumps(document, indent=2).encode() + b"\n"))]


def _decoded(content: bytes) -> list[Mark]:
    try:
        document = json.loads(content)
        if document["format_version"] != FORMAT_VERSION:
            raise ProfrepairError("its marks were written by a later profrepair; upgrade to read them")
        return [Mark(MarkKind(mark["kind"]), str(mark["text"]), str(mark["subject"])) for mark in document["marks"]]
    except (ValueError, KeyError, TypeError, RecursionError):
        return [_UNREADABLE]
