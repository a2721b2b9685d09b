"""The members of a zip archive, even of one that is cut.

`zipfile` reads the directory only. It needs that to be whole, gives nothing of a damaged member, and sets no
bound on what bzip2 and LZMA unpack at once.
"""

import io
import itertools
import os
import stat
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple, cast

from profrepair.core import limits
from profrepair.engine.input.archives.members import Damage, Directory, File, Link, Member, Unreadable
from profrepair.engine.input.compression import BZIP2, XZ, ZSTD, decompressed
from profrepair.engine.input.streams import CHUNK_BYTES, Expansion, stream_of
from profrepair.formats.api.reading import Packing

_MEMBER, _DIRECTORY, _END, _DESCRIPTOR = b"PK\3\4", b"PK\1\2", b"PK\5\6", b"PK\7\x08"
_HEADER = struct.Struct("<4s2xHH4xIIIHH")
_ENCRYPTED, _HAS_DESCRIPTOR, _UTF8 = 0x1, 0x8, 0x800
_STORED, _DEFLATED, _LZMA = 0, 8, 14
_COMPRESSIONS = {12: BZIP2, _LZMA: XZ, 93: ZSTD, 95: XZ}
_LEAST_DIRECTORY_ENTRY_BYTES = 46
_READ_BYTES = 64 * 1024


class _Entry(NamedTuple):
    name: str
    flags: int
    method: int
    checksum: int | None
    packed_size: int
    size: int
    start: int
    """Where its data begins."""
    is_link: bool = False


def is_zip(head: bytes) -> bool:
    return head.startswith((_MEMBER, _END))


def zip_members(file: BinaryIO, expansion: Expansion) -> Iterator[Member | Damage]:
    """`file` can seek, and holds the archive from its first byte."""
    entries = _listed(file, expansion)
    for entry in _salvaged(file) if entries is None else entries:
        if isinstance(entry, Damage):
            yield entry
            continue
        packing = Packing()
        yield _member(file, entry, packing)
        if packing.damage and entry.checksum is not None:
            yield Damage(f"its member {entry.name} is damaged, and may be cut short or corrupt")


def _member(file: BinaryIO, entry: _Entry, packing: Packing) -> Member:
    # PowerShell writes backslashes.
    name = entry.name.replace("\\", "/")
    if name.endswith("/"):
        return Directory(name)
    if entry.flags & _ENCRYPTED:
        return Unreadable(name, "it is encrypted; unzip the archive with its password, and check the folder")
    if entry.method not in (_STORED, _DEFLATED, *_COMPRESSIONS):
        return Unreadable(name, f"it uses zip method {entry.method}, which profrepair does not read; unzip it first")
    pieces = _verified(_unpacked(file, entry, packing), entry, packing)
    if entry.is_link:
        return Link(name, os.fsdecode(stream_of(pieces).read(limits.MEMBER_NAME_BYTES)))
    return File(name, pieces, entry.size)


class _DirectoryReader:
    """Refuses a directory of too many members before `zipfile` has made an object of each."""

    def __init__(self, file: BinaryIO, expansion: Expansion) -> None:
        self._file, self._expansion = file, expansion
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int = -1) -> bytes:
        position = self.tell()
        size = min(size, self.seek(0, io.SEEK_END) - position)
        self._expansion.foresee(size // _LEAST_DIRECTORY_ENTRY_BYTES * limits.MEMBER_BYTES // 4)
        self.seek(position)
        return self._file.read(size)


def _listed(file: BinaryIO, expansion: Expansion) -> Iterator[_Entry | Damage] | None:
    import zipfile

    try:
        infos = zipfile.ZipFile(cast(BinaryIO, _DirectoryReader(file, expansion))).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError, struct.error):
        return None
    infos.sort(key=lambda info: info.header_offset)
    # In a zip that is cut after a zip inside it, the directory that is found is the inner one's.
    if infos[0].header_offset != 0 if infos else _read_at(file, 0, 4) != _END:
        return None

    def entry_of(info: zipfile.ZipInfo) -> _Entry | Damage:
        name = os.fsdecode(info.orig_filename.encode("utf-8" if info.flag_bits & _UTF8 else "cp437"))
        local = _local_entry(file, info.header_offset)
        if local is None:
            return Damage(f"its member {name} is damaged, and cannot be read")
        sizes = info.CRC, info.compress_size, info.file_size
        is_link = stat.S_ISLNK(info.external_attr >> 16)
        return _Entry(name, info.flag_bits, info.compress_type, *sizes, local.start, is_link)

    return map(entry_of, infos)


def _salvaged(file: BinaryIO) -> Iterator[_Entry | Damage]:
    """Goes from header to header, for want of a directory."""
    end = file.seek(0, io.SEEK_END)
    position, last = 0, None
    while entry := _local_entry(file, position):
        position, last = entry.start + entry.packed_size, entry.name
        if entry.flags & _HAS_DESCRIPTOR:
            entry, position = _described(file, entry, end)
        yield entry if position <= end else entry._replace(checksum=None)
    if _read_at(file, position, 4) == _DIRECTORY:
        yield Damage("its directory, at the end, is cut or damaged; the members are all there", loses_data=False)
    else:
        place = f"in or after {last}" if last else "before its first member"
        yield Damage(f"it is cut short or damaged, {place}")


def _described(file: BinaryIO, entry: _Entry, end: int) -> tuple[_Entry, int]:
    """A zip that was written to a pipe gives a member's size after its data. Also gives where the next one begins."""
    for offset in range(entry.start, end, _READ_BYTES):
        chunk = _read_at(file, offset, _READ_BYTES + 11)
        found = -1
        while 0 <= (found := chunk.find(_DESCRIPTOR, found + 1)) <= len(chunk) - 12:
            checksum, low_size = struct.unpack_from("<II", chunk, found + 4)
            size = offset + found - entry.start
            if low_size == size & 0xFFFFFFFF:
                after = offset + found + 16
                after += 0 if _read_at(file, after, 4) in (_MEMBER, _DIRECTORY) else 8
                return entry._replace(checksum=checksum, packed_size=size), after
    return entry._replace(packed_size=end - entry.start), end + 1


def _local_entry(file: BinaryIO, position: int) -> _Entry | None:
    header = _read_at(file, position, _HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(_MEMBER):
        return None
    _, flags, method, checksum, packed_size, size, name_length, extra_length = _HEADER.unpack(header)
    name, extra = file.read(name_length), file.read(extra_length)
    if len(name) < name_length or len(extra) < extra_length:
        return None
    while packed_size == 0xFFFFFFFF and len(extra) >= 20:
        kind, length, *large_sizes = struct.unpack_from("<HHQQ", extra)
        if kind == 1:
            size, packed_size = large_sizes
        extra = extra[4 + length :]
    return _Entry(os.fsdecode(name), flags, method, checksum, packed_size, size, file.tell())


def _read_at(file: BinaryIO, position: int, size: int) -> bytes:
    if position >= file.seek(0, io.SEEK_END):
        return b""
    file.seek(position)
    return file.read(size)


def _unpacked(file: BinaryIO, entry: _Entry, packing: Packing) -> Iterator[bytes]:
    packed = _packed(file, entry)
    if entry.method == _STORED:
        return packed
    if entry.method == _DEFLATED:
        return _inflated(packed, packing)
    if entry.method == _LZMA:
        # Turn zip's header into that of a .lzma file. Bit 1 says that the data marks its own end.
        first = next(packed, b"")
        size = b"\xff" * 8 if entry.flags & 0x2 else struct.pack("<Q", entry.size)
        packed = itertools.chain([first[4:9], size, first[9:]], packed)
    return decompressed(stream_of(packed), _COMPRESSIONS[entry.method], packing)


def _packed(file: BinaryIO, entry: _Entry) -> Iterator[bytes]:
    file.seek(entry.start)
    left = entry.packed_size
    while left and (piece := file.read(min(left, _READ_BYTES))):
        left -= len(piece)
        yield piece


def _inflated(packed: Iterator[bytes], packing: Packing) -> Iterator[bytes]:
    inflater = zlib.decompressobj(wbits=-15)
    try:
        for data in packed:
            while not inflater.eof and (piece := inflater.decompress(data, CHUNK_BYTES)):
                yield piece
                data = inflater.unconsumed_tail
    except zlib.error:
        packing.damage = "corrupt"


def _verified(pieces: Iterator[bytes], entry: _Entry, packing: Packing) -> Iterator[bytes]:
    checksum = 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
        yield piece
    packing.damage = None if checksum == entry.checksum else "checksum"
