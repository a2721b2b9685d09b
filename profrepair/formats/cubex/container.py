"""The tar archive around a profile: where its members lie, also after damage, and the edits that change them."""

import io
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from profrepair.core.errors import LimitError
from profrepair.core.limits import MIB
from profrepair.core.repairs import Edit
from profrepair.formats.cubex import limits

BLOCK_BYTES = tarfile.BLOCKSIZE
END_BYTES = 2 * BLOCK_BYTES
WRITERS_CHECKSUM_ERROR = -32
"""What Cube's faulty writer adds to each checksum."""

_MAGIC, _MAGIC_OFFSET = b"ustar", 257
_NAME, _SIZE, _CHECKSUM = slice(0, 100), slice(124, 136), slice(148, 156)
_EXTENDED_SIZE = re.compile(rb"(?:^|\n)\d+ size=(\d{1,18})\n")


@dataclass
class Member:
    """A file in the archive. It owns all bytes up to the next header that was found."""

    name: str
    start: int
    """Of its header, or of the extended header before that."""
    offset: int
    """Of its content."""
    size: int
    header: bytes
    end: int = 0
    """The start of the next member, or the end of the file."""
    is_last: bool = False

    @property
    def plain_name(self) -> str:
        return self.name.removeprefix("./")

    @property
    def content_end(self) -> int:
        return self.offset + self.size

    @property
    def padded_end(self) -> int:
        return self.offset + padded(self.size)

    @property
    def is_cut(self) -> bool:
        return self.is_last and self.end < self.content_end

    @property
    def is_displaced(self) -> bool:
        """The next header is not where it should be: bytes were lost or added, or that header was destroyed."""
        return not self.is_last and self.end != self.padded_end

    @property
    def present_bytes(self) -> int:
        return max(min(self.size, self.end - self.offset), 0)

    @property
    def checksum_field(self) -> bytes:
        return self.header[_CHECKSUM]

    @property
    def checksum_error(self) -> int | None:
        return _checksum_error(self.header)

    def with_right_checksum(self) -> Edit:
        start = self.offset - BLOCK_BYTES
        return Edit(start + _CHECKSUM.start, start + _CHECKSUM.stop, _sealed(self.header)[_CHECKSUM])

    def dropped(self) -> Edit:
        return Edit(self.start, self.end, self._archive_end)

    def replaced(self, content: bytes) -> Edit:
        return Edit(self.start, self.end, self._header_with(len(content)) + _with_padding(content) + self._archive_end)

    def renamed(self, name: str) -> Edit:
        header = _sealed(name.encode().ljust(_NAME.stop, b"\0") + self.header[_NAME.stop :])
        return Edit(self.offset - BLOCK_BYTES, self.offset, header)

    def shortened(self, size: int) -> list[Edit]:
        return [Edit(self.start, self.offset, self._header_with(size)), self._ended_at(size)]

    def ended_cleanly(self) -> Edit:
        """With only zeros after its content."""
        return self._ended_at(self.size)

    def _ended_at(self, size: int) -> Edit:
        return Edit(self.offset + size, self.end, bytes(padded(size) - size) + self._archive_end)

    @property
    def _archive_end(self) -> bytes:
        return bytes(END_BYTES if self.is_last else 0)

    def _header_with(self, size: int) -> bytes:
        if size >= 8**11:
            return _new_header(self.name, size)
        return _sealed(self.header[: _SIZE.start] + b"%011o\0" % size + self.header[_SIZE.stop :])


class Archive:
    """The members of a file. After damage, the next header is searched for at every offset."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = file.seek(0, io.SEEK_END)
        self.members: list[Member] = []
        member = self._member_at(0) or self._next_member(0)
        while member:
            if len(self.members) == limits.MEMBERS:
                raise LimitError(f"it has more than {limits.MEMBERS:,} members, which is the limit")
            following = self._member_at(member.padded_end) or self._next_member(member.offset)
            member.end, member.is_last = (following.start, False) if following else (self.size, True)
            self.members.append(member)
            member = following

    def read(self, start: int, end: int) -> bytes:
        if start >= min(end, self.size):
            return b""
        self._file.seek(start)
        return self._file.read(min(end, self.size) - start)

    def content(self, member: Member, most: int) -> bytes:
        return self.read(member.offset, member.offset + min(member.present_bytes, most))

    def chunks(self, start: int, end: int) -> Iterator[bytes]:
        return (self.read(at, min(at + MIB, end)) for at in range(start, min(end, self.size), MIB))

    def _member_at(self, start: int) -> Member | None:
        header = self.read(start, start + BLOCK_BYTES)
        if not (info := _parsed(header)):
            return None
        member = Member(info.name, start, start + BLOCK_BYTES, info.size, header)
        if info.type != tarfile.XHDTYPE:
            return member
        # Only an extended header can hold the size of a member of 8 GiB or more.
        size = _EXTENDED_SIZE.search(self.read(member.offset, member.offset + min(info.size, BLOCK_BYTES)))
        header = self.read(member.padded_end, member.padded_end + BLOCK_BYTES)
        if not (info := _parsed(header)):
            return None
        return Member(info.name, start, member.padded_end + BLOCK_BYTES, int(size[1]) if size else info.size, header)

    def _next_member(self, start: int) -> Member | None:
        """Away from where it is expected, only its checksum shows that a block is a header."""
        step = 16 * BLOCK_BYTES
        while start < self.size:
            window = self.read(start, start + step + BLOCK_BYTES)
            found = window.find(_MAGIC, _MAGIC_OFFSET)
            while found >= 0:
                header = window[found - _MAGIC_OFFSET :][:BLOCK_BYTES]
                is_header = _checksum_error(header) in (0, WRITERS_CHECKSUM_ERROR)
                if is_header and (member := self._member_at(start + found - _MAGIC_OFFSET)):
                    return member
                found = window.find(_MAGIC, found + 1)
            start += step
        return None


def padded(size: int) -> int:
    return size + -size % BLOCK_BYTES


def new_member(name: str, content: bytes) -> bytes:
    return _new_header(name, len(content)) + _with_padding(content)


def _new_header(name: str, size: int) -> bytes:
    info = tarfile.TarInfo(name)
    info.size = size
    return info.tobuf(tarfile.PAX_FORMAT)


def _with_padding(content: bytes) -> bytes:
    return content.ljust(padded(len(content)), b"\0")


def _parsed(header: bytes) -> tarfile.TarInfo | None:
    if len(header) < BLOCK_BYTES or not header.startswith(_MAGIC, _MAGIC_OFFSET):
        return None
    try:
        info = tarfile.TarInfo.frombuf(_sealed(header), "utf-8", "backslashreplace")
    except (tarfile.HeaderError, ValueError):
        return None
    return info if info.size >= 0 else None


def _right_checksum(header: bytes) -> int:
    return sum(header) - sum(header[_CHECKSUM]) + sum(b" " * 8)


def _checksum_error(header: bytes) -> int | None:
    """None where the field holds no number."""
    digits = header[_CHECKSUM].strip(b" \0")
    return int(digits, 8) - _right_checksum(header) if re.fullmatch(rb"[0-7]+", digits) else None


def _sealed(header: bytes) -> bytes:
    return header[: _CHECKSUM.start] + b"%06o\0 " % _right_checksum(header) + header[_CHECKSUM.stop :]
