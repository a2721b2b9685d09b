"""A file as it would be after repairs. Its bytes are made anew whenever they are needed, and never held whole."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import BinaryIO

from profrepair.core.repairs import END_OF_FILE, Edit, PackedEdits, unpacked
from profrepair.engine.input.compression import without_layer
from profrepair.engine.input.streams import CHUNK_BYTES, chunks_of, gzipped, stream_of

_ENDLESS = 8 * END_OF_FILE


@dataclass(frozen=True)
class PatchedFile:
    """An original, and the edits that are applied to it while it is read."""

    base: str | bytes
    """The path of a file on disk, or content."""
    size: int
    layers: int = 0
    """Layers of compression, taken off the base before the edits apply."""
    edits: Sequence[Edit | PackedEdits] = ()
    """In order, and apart from one another."""
    gzip: bool = False

    @classmethod
    def of(cls, content: bytes) -> "PatchedFile":
        return cls(content, len(content))

    def edited(self, edits: Sequence[Edit | PackedEdits]) -> "PatchedFile":
        """With further edits, whose offsets are those of this file's content."""
        return replace(self, edits=compose(unpacked(self.edits), unpacked(edits)) if self.edits else edits)

    def original(self) -> Iterator[bytes]:
        with io.BytesIO(self.base) if isinstance(self.base, bytes) else open(self.base, "rb") as file:
            pieces: Iterator[bytes] = chunks_of(file)
            for _ in range(self.layers):
                pieces = without_layer(pieces)
            yield from pieces

    def content(self) -> Iterator[bytes]:
        return apply_edits(stream_of(self.original()), self.edits) if self.edits else self.original()

    def stored(self) -> Iterator[bytes]:
        """The bytes that go to disk."""
        return gzipped(self.content()) if self.gzip else self.content()


def apply_edits(stream: BinaryIO, edits: Iterable[Edit | PackedEdits]) -> Iterator[bytes]:
    position, gathered = 0, bytearray()
    for edit in (*edits, Edit(_ENDLESS, _ENDLESS)):
        start, end = edit.start, edit.end
        while position < start and (piece := stream.read(min(start - position, CHUNK_BYTES))):
            position += len(piece)
            if not gathered and len(piece) == CHUNK_BYTES:
                yield piece
                continue
            gathered += piece
            if len(gathered) >= CHUNK_BYTES:
                yield bytes(gathered)
                gathered.clear()
        if isinstance(edit, PackedEdits):
            yield bytes(gathered) + _with_packed_edits(stream.read(end - start), edit)
            position, gathered = end, bytearray()
            continue
        gathered += edit.text
        while position < end and (piece := stream.read(min(end - position, CHUNK_BYTES))):
            position += len(piece)
    yield bytes(gathered)


def _with_packed_edits(original: bytes, edits: PackedEdits) -> bytes:
    """`original` reaches from the start of the first edit to the end of the last."""
    kept = [original[end:start] for (_, end), (start, _) in pairwise(edits.spans())]
    return edits.text.join([b"", *kept, b""])


def compose(first: Iterable[Edit], second: Iterable[Edit]) -> list[Edit]:
    """The edits of the original that give what `first` and then `second` give."""
    pieces = _pieces(first)
    piece: range | bytes = b""
    position = 0

    def take(until: int) -> Iterator[range | bytes]:
        nonlocal piece, position
        while position < until:
            piece = piece or next(pieces)
            part, piece = piece[: until - position], piece[until - position :]
            position += len(part)
            yield part

    edits, kept_until, inserted = [], 0, bytearray()
    for start, end, text in (*second, Edit(_ENDLESS // 2, _ENDLESS // 2)):
        for part in take(start):
            if isinstance(part, bytes):
                inserted += part
                continue
            if inserted or part.start != kept_until:
                edits.append(Edit(kept_until, part.start, bytes(inserted)))
                inserted.clear()
            kept_until = part.stop
        inserted += text
        for _ in take(end):
            pass
    return edits


def _pieces(edits: Iterable[Edit]) -> Iterator[range | bytes]:
    """The edited content, as ranges of the original and inserted text."""
    position = 0
    for start, end, text in edits:
        yield from filter(None, (range(position, start), text))
        position = end
    yield range(position, _ENDLESS)


def keeping_only(spans: Iterable[tuple[int, int]]) -> list[Edit]:
    edits, position = [], 0
    for start, end in (*spans, (END_OF_FILE, 0)):
        if start > position:
            edits.append(Edit(position, start))
        position = end
    return edits
