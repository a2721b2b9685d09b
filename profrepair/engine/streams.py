"""Streams that are read once from their start: made of pieces, peeked at, or unpacked."""

import gzip
import io
import itertools
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from profrepair import limits
from profrepair.errors import LimitError
from profrepair.formats.reading import HEAD_BYTES, Packing

CHUNK_BYTES = limits.MIB
GZIP_MAGIC = b"\x1f\x8b\x08"
_SMALL_FILE_BYTES = 4 * HEAD_BYTES


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = filter(None, pieces)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        if not self._rest:
            self._rest = memoryview(next(self._pieces, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count


def stream_of(pieces: Iterable[bytes]) -> BinaryIO:
    return io.BufferedReader(_Pieces(pieces))


def chunks_of(stream: BinaryIO) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk


def peek(stream: BinaryIO) -> tuple[bytes, BinaryIO]:
    """The head of a stream, and a stream that still begins with it."""
    start = stream.read(_SMALL_FILE_BYTES)
    if len(start) < _SMALL_FILE_BYTES:
        return start[:HEAD_BYTES], io.BytesIO(start)
    if stream.seekable():
        stream.seek(-len(start), io.SEEK_CUR)
        return start[:HEAD_BYTES], stream
    return start[:HEAD_BYTES], stream_of(itertools.chain([start], chunks_of(stream)))


class Expansion:
    """Refuses an input that unpacks to too much. Depth 0 is the input itself, as far as it has been read."""

    def __init__(self) -> None:
        self._bytes_at_depth: Counter[int] = Counter()

    def count(self, depth: int, size: int) -> None:
        if depth > limits.ARCHIVE_DEPTH:
            raise LimitError(f"it is packed more than {limits.ARCHIVE_DEPTH} levels deep, which is the limit")
        self._bytes_at_depth[depth] += size
        allowed = max(limits.EXPANSION_FLOOR_BYTES, limits.EXPANSION_RATIO * self._bytes_at_depth[0])
        if self._bytes_at_depth[depth] > allowed:
            raise LimitError(
                f"it unpacks to over {limits.EXPANSION_FLOOR_BYTES // limits.MIB:,} MiB and over "
                f"{limits.EXPANSION_RATIO} times its size, which is the limit; unpack it yourself if you trust it"
            )

    def counted(self, depth: int, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self.count(depth, len(piece))
            yield piece


def gunzipped(stream: BinaryIO, packing: Packing) -> Iterator[bytes]:
    """All that can be unpacked. Damage ends it early, and is noted in `packing`."""
    packing.layers += 1
    reader = gzip.GzipFile(fileobj=stream)
    try:
        # `read` would throw away what it had unpacked before the damage.
        while piece := reader.read1(CHUNK_BYTES):
            yield piece
    except EOFError:
        packing.damage = packing.damage or "cut"
    except zlib.error:
        packing.damage = packing.damage or "corrupt"
    except gzip.BadGzipFile as error:
        # Junk after a whole stream whose checksum was right is no damage: gzip ignores it too.
        if not str(error).startswith("Not a gzipped file"):
            packing.damage = packing.damage or "checksum"


def gzipped(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """With no name and no date in the header, so that equal content gives equal bytes."""
    packer = zlib.compressobj(wbits=31)
    yield from map(packer.compress, pieces)
    yield packer.flush()
