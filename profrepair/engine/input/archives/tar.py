"""The members of a tar archive. `tarfile` reads the headers; it would take a cut or broken one for the end."""

import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO, cast

from profrepair.core import limits
from profrepair.engine.input.archives.members import Damage, Directory, File, Link, Member
from profrepair.engine.input.streams import CHUNK_BYTES, chunks_of

if TYPE_CHECKING:
    import tarfile

BLOCK_BYTES = 512
_MAGIC = b"ustar"
_CHECKSUM = re.compile(rb"[ 0-7]{5}[0-7](?:\0 | \0|[0-7][\0 ])")
_ANY_DIGIT = bytes.maketrans(b"123456789", b"0" * 9)


def is_tar(head: bytes) -> bool:
    if not _CHECKSUM.match(head, 148) or b"\0" not in head[:BLOCK_BYTES]:
        return False
    # The oldest tars have no magic, only the sum of the header's bytes.
    total = sum(head[:148]) + 8 * ord(" ") + sum(head[156:BLOCK_BYTES])
    return head.startswith(_MAGIC, 257) or head[148:156].strip(b" \0").lstrip(b"0") == b"%o" % total


class _Tape:
    """A stream that only goes forward, as `tarfile` must see it."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._position = 0
        self.last_read = b""
        self.is_at_end = False
        self.header_room: int | None = limits.MEMBER_HEADER_BYTES
        """None while a member's data is read."""

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def seek(self, position: int) -> None:
        if position < self._position:
            raise ValueError("a size is negative")
        if self._stream.seekable():
            self._stream.seek(position - self._position, io.SEEK_CUR)
        else:
            while self._position < position and (
                piece := self._stream.read(min(position - self._position, CHUNK_BYTES))
            ):
                self._position += len(piece)
        self._position = position

    def read(self, size: int) -> bytes:
        if self.header_room is not None:
            if not 0 <= size <= self.header_room:
                raise ValueError("a header is too long")
            self.header_room -= size
        data = self.last_read = self._stream.read(size)
        self._position += len(data)
        self.is_at_end |= len(data) < size
        # Before Python 3.11.10 `tarfile` takes quadratic time over a long number in an extended header.
        if self.header_room is not None and size > BLOCK_BYTES and b"0" * 256 in data.translate(_ANY_DIGIT):
            raise ValueError("a number is too long")
        return data


def tar_members(stream: BinaryIO) -> Iterator[Member | Damage]:
    import tarfile

    tape = _Tape(stream)
    archive, last = None, None
    while True:
        tape.header_room = limits.MEMBER_HEADER_BYTES
        try:
            archive = archive or tarfile.TarFile(fileobj=cast(BinaryIO, tape))
            header = archive.next()
        except (tarfile.TarError, ValueError, IndexError, OverflowError, RecursionError):
            tape.last_read = b""
            break
        if header is None:
            break
        # It would keep every header.
        archive.members.clear()  # type: ignore[attr-defined]
        archive.pax_headers = {}
        tape.header_room, last = None, header.name
        if header.isdir():
            yield Directory(header.name)
        elif header.issym() or header.islnk():
            yield Link(header.name, header.linkname, header.islnk())
        elif header.isreg():
            pieces = _filled(archive, header) if header.issparse() else _plain(tape, header.size)
            yield File(header.name, pieces, header.size)
    if damage := _damage_at_end(tape, stream, last):
        yield damage


def _plain(tape: _Tape, size: int) -> Iterator[bytes]:
    while size > 0 and (piece := tape.read(min(size, CHUNK_BYTES))):
        size -= len(piece)
        yield piece


def _filled(archive: "tarfile.TarFile", header: "tarfile.TarInfo") -> Iterator[bytes]:
    """A sparse file, with NULs in its holes."""
    import tarfile

    try:
        yield from chunks_of(cast(BinaryIO, archive.extractfile(header)))
    except (tarfile.TarError, ValueError):
        return


def _damage_at_end(tape: _Tape, stream: BinaryIO, last: str | None) -> Damage | None:
    place = f"in or after {last}" if last else "before its first member"
    if tape.is_at_end:
        return Damage(f"it is cut short, {place}")
    if tape.last_read != bytes(BLOCK_BYTES):
        return Damage(f"it is damaged {place}, and nothing can be read from there on")
    # Reading to the end also brings out the checksum of any compression.
    if any(_MAGIC in chunk for chunk in chunks_of(stream)):
        return Damage(f"tar would stop after {last}, but more members follow")
    return None
