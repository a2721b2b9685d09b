"""Takes gzip, bzip2, xz and zstd off a stream, as far as it is whole."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import BinaryIO, NamedTuple, cast

from profrepair.engine.input.streams import CHUNK_BYTES, Expansion, chunks_of, peek, stream_of
from profrepair.formats.api.reading import Packing, Source

_Opened = tuple[io.BufferedIOBase, type[Exception]]
"""A reader, and what it raises for data that makes no sense."""


class Compression(NamedTuple):
    suffix: str
    magic: re.Pattern[bytes]
    open: Callable[[BinaryIO], _Opened]


def _open_gzip(stream: BinaryIO) -> _Opened:
    return gzip.GzipFile(fileobj=stream, mode="rb"), zlib.error


def _open_bzip2(stream: BinaryIO) -> _Opened:
    import bz2

    return bz2.BZ2File(stream), OSError


def _open_xz(stream: BinaryIO) -> _Opened:
    import lzma

    return lzma.LZMAFile(stream), lzma.LZMAError


def _open_zstd(stream: BinaryIO) -> _Opened:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    # What `zstd --long=31` writes is not damaged.
    return zstd.ZstdFile(stream, options={zstd.DecompressionParameter.window_log_max: 31}), zstd.ZstdError


GZIP = Compression(".gz", re.compile(rb"\x1f\x8b\x08"), _open_gzip)
BZIP2 = Compression(".bz2", re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"), _open_bzip2)
XZ = Compression(".xz", re.compile(rb"\xfd7zXZ\0"), _open_xz)
# pzstd begins with a frame that is to be skipped.
ZSTD = Compression(".zst", re.compile(rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18"), _open_zstd)
_ALL = (GZIP, BZIP2, XZ, ZSTD)


def compression_of(head: bytes) -> Compression | None:
    return next((each for each in _ALL if each.magic.match(head)), None)


def without_suffix(path: str) -> str:
    stem, dot, suffix = path.rpartition(".")
    return stem if any(dot + suffix == each.suffix for each in _ALL) and stem[-1:] not in ("", "/") else path


class _NulTail:
    """Tells when a reader has come to the NULs that end a stream.

    They may be padding after a whole gzip stream. They may also stand where data never reached the disk, and
    gzip then unpacks them to bytes that were never written.
    """

    _LEAST_BYTES = 16
    """A whole gzip stream ends in at most nine."""

    def __init__(self, stream: BinaryIO) -> None:
        self.is_reached = False
        self._nuls = 0
        self._before = stream_of(self._pieces_before(stream))

    def read(self, size: int) -> bytes:
        if data := self._before.read(size):
            return data
        self.is_reached |= self._nuls > 0
        size = min(size, self._nuls)
        self._nuls -= size
        return bytes(size)

    def _pieces_before(self, stream: BinaryIO) -> Iterator[bytes]:
        nuls = 0
        while chunk := stream.read(io.DEFAULT_BUFFER_SIZE):
            if body := chunk.rstrip(b"\0"):
                yield from (bytes(min(left, CHUNK_BYTES)) for left in range(nuls, 0, -CHUNK_BYTES))
                yield body
                nuls = 0
            nuls += len(chunk) - len(body)
        if nuls < self._LEAST_BYTES:
            yield bytes(nuls)
        else:
            self._nuls = self._LEAST_BYTES


def decompressed(stream: BinaryIO, compression: Compression, packing: Packing) -> Iterator[bytes]:
    """All that can be unpacked. Damage ends it early, and is noted in `packing`."""
    watched = _NulTail(stream)
    reader, corruption = compression.open(cast(BinaryIO, watched) if compression is GZIP else stream)
    doubtful = []
    try:
        # `read` would throw away what it had unpacked before the damage.
        while piece := reader.read1(CHUNK_BYTES):
            if watched.is_reached:
                doubtful.append(piece)
            else:
                yield piece
        yield from doubtful
    except EOFError:
        packing.damage = packing.damage or "cut"
    except gzip.BadGzipFile as error:
        # Junk after a whole stream whose checksum was right is no damage: gzip ignores it too.
        if not str(error).startswith("Not a gzipped file"):
            packing.damage = packing.damage or "checksum"
    except corruption as error:
        if isinstance(error, OSError) and error.errno:
            raise
        packing.damage = packing.damage or ("cut" if watched.is_reached else "corrupt")


def without_layer(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Takes off one layer that an earlier reading found."""
    head, stream = peek(stream_of(pieces))
    compression = compression_of(head)
    yield from decompressed(stream, compression, Packing()) if compression else chunks_of(stream)


@dataclass
class Unwrapped:
    source: Source
    """Its `packing` tells of the gzip layers, which a format may have as its own."""
    depth: int
    layers: list[Compression] = field(default_factory=list)
    """From the outside in."""
    other_packing: Packing = field(default_factory=Packing)

    @property
    def damage(self) -> str | None:
        """Known once the stream has been read to its end."""
        return self.other_packing.damage or self.source.packing.damage


def unwrap(source: Source, expansion: Expansion, depth: int) -> Unwrapped:
    unwrapped = Unwrapped(source, depth)
    while compression := compression_of(source.head):
        unwrapped.depth += 1
        unwrapped.layers.append(compression)
        packing = source.packing if compression is GZIP else unwrapped.other_packing
        packing.layers += 1
        pieces = expansion.counted(unwrapped.depth, decompressed(source.stream, compression, packing))
        head, stream = peek(stream_of(pieces))
        source = replace(source, name=source.name.removesuffix(compression.suffix), head=head, stream=stream)
    unwrapped.source = source
    return unwrapped
