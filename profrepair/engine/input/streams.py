"""Streams that are read once from their start: made of pieces, peeked at, recorded or counted."""

import contextlib
import io
import itertools
import sys
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO, cast

from profrepair.core import limits
from profrepair.core.errors import ExpansionError, ProfrepairError
from profrepair.formats.api.reading import HEAD_BYTES

CHUNK_BYTES = limits.MIB
_SUSPECT_BYTES = 8 * limits.MIB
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


def peek_further(stream: BinaryIO, size: int) -> tuple[bytes, BinaryIO]:
    """As `peek`, for a longer head."""
    start = stream.read(size)
    return start, stream_of(itertools.chain([start], chunks_of(stream)))


def drain(stream: BinaryIO) -> None:
    for _ in chunks_of(stream):
        pass


class StreamGoneError(ProfrepairError):
    """What has gone by was not kept."""


class Rewindable:
    """Lets a stream be read again. One that cannot seek is recorded as it goes by."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self._start = stream.tell() if stream.seekable() else None
        self._most_bytes = sys.maxsize
        self._refusal: str | None = None
        self._record = tempfile.SpooledTemporaryFile(limits.SPOOL_MEMORY_BYTES)  # noqa: SIM115
        if self._start is None:
            self.stream = stream_of(self._recorded(stream))

    def __enter__(self) -> "Rewindable":
        return self

    def __exit__(self, *error: object) -> None:
        with contextlib.suppress(OSError):
            self._record.close()

    def keep_at_most(self, size: int) -> None:
        self._most_bytes = size

    def again(self) -> BinaryIO:
        if self._start is not None:
            self.stream.seek(self._start)
            return self.stream
        drain(self.stream)
        if self._refusal:
            raise StreamGoneError(self._refusal)
        self._record.seek(0)
        return cast(BinaryIO, self._record)

    def _recorded(self, stream: BinaryIO) -> Iterator[bytes]:
        for chunk in chunks_of(stream):
            self._refusal = self._refusal or self._keep(chunk)
            yield chunk

    def _keep(self, chunk: bytes) -> str | None:
        if self._record.tell() + len(chunk) > self._most_bytes:
            return (
                f"a stream of over {self._most_bytes // limits.MIB} MiB is read only once; save the archive to a file"
            )
        try:
            self._record.write(chunk)
        except OSError as error:
            return (
                f"no copy could be kept in the temporary folder ({error.strerror}); set TMPDIR to one with free space"
            )
        return None


class Expansion:
    """Refuses an input that unpacks to too much, for as much of it as has been read."""

    def __init__(self) -> None:
        self._bytes_at_depth: Counter[int] = Counter()
        self._announced: Counter[int] = Counter()
        self._input: BinaryIO | None = None
        self._input_size = 0
        self.look_ahead: Callable[[], None] | None = None
        """Called once, if the input begins as a bomb would. It may refuse it before all that is parsed."""

    def watching(self, stream: BinaryIO) -> BinaryIO:
        """Takes the input itself, and gives the stream to read it from."""
        if not stream.seekable():
            return stream_of(self.counted(0, chunks_of(stream)))
        position = stream.tell()
        self._input, self._input_size = stream, stream.seek(0, io.SEEK_END)
        stream.seek(position)
        return stream

    def count(self, depth: int, size: int) -> None:
        if depth > limits.ARCHIVE_DEPTH:
            raise ExpansionError(
                f"its archives are nested more than {limits.ARCHIVE_DEPTH} levels deep, which is the limit"
            )
        self._bytes_at_depth[depth] += size
        if self._input:
            self._bytes_at_depth[0] = max(self._bytes_at_depth[0], self._input.tell())
        self._refuse_past(self._bytes_at_depth[depth], self._bytes_at_depth[0])
        if self._bytes_at_depth[depth] > _SUSPECT_BYTES and self.is_past_ratio(depth):
            self._refuse_early()

    def is_past_ratio(self, depth: int) -> bool:
        return self._bytes_at_depth[depth] > limits.EXPANSION_RATIO * self._bytes_at_depth[0]

    def announce(self, depth: int, size: int) -> None:
        """Takes the size that a member's header states. That alone refuses nothing: the archive may be cut."""
        self._announced[depth] = self._bytes_at_depth[depth] + size

    def _refuse_early(self) -> None:
        if self._input:
            self._refuse_past(max(self._announced.values(), default=0), self._input_size)
        if self.look_ahead:
            look_ahead, self.look_ahead = self.look_ahead, None
            look_ahead()

    def count_member(self, depth: int, name: str) -> None:
        """Even an empty member costs time and memory, and one with a long name more."""
        self.count(depth, max(limits.MEMBER_BYTES, 16 * len(name)))

    def foresee(self, size: int) -> None:
        """For a size that is known before it is unpacked."""
        self._refuse_past(size, max(self._bytes_at_depth[0], self._input.tell() if self._input else 0))

    def _refuse_past(self, size: int, packed_size: int) -> None:
        if size > max(limits.EXPANSION_FLOOR_BYTES, limits.EXPANSION_RATIO * packed_size):
            raise ExpansionError(
                f"it unpacks to over {limits.EXPANSION_FLOOR_BYTES // limits.MIB:,} MiB and over "
                f"{limits.EXPANSION_RATIO} times its size, which is the limit; unpack it yourself if you trust it"
            )

    def counted(self, depth: int, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            self.count(depth, len(piece))
            yield piece


def gzipped(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """With no name and no date in the header, so that equal content gives equal bytes."""
    packer = zlib.compressobj(wbits=31)
    yield from map(packer.compress, pieces)
    yield packer.flush()
