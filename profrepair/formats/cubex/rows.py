"""The two members of a metric: `N.index` lists row numbers, and `N.data` has a row of values for each of them."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.core.limits import MIB
from profrepair.core.repairs import Edit
from profrepair.formats.cubex.anchor import Indexes, Metric
from profrepair.formats.cubex.container import Archive, Member

INDEX_MAGIC = b"CUBEX.INDEX"
PLAIN_MAGIC = b"CUBEX.DATA"
PACKED_MAGIC = b"ZCUBEX.DATA"

ByteOrder = Literal["<", ">"]

_BYTE_ORDERS: dict[bytes, ByteOrder] = {b"\1\0\0\0": "<", b"\0\0\0\1": ">"}
_INDEX_HEADER_BYTES = len(INDEX_MAGIC) + 7
_DENSE, _SPARSE = 0, 1
_BATCH_BYTES = MIB // 2
_SPELLINGS = {
    "f8": ("DOUBLE", "FLOAT", "MINDOUBLE", "MAXDOUBLE"),
    "i8": ("INT64", "INTEGER", "SIGNED INTEGER"),
    "u8": ("UINT64", "UNSIGNED INTEGER"),
    "i4": ("INT32", "INT", "SIGNED INT"),
    "u4": ("UINT32", "UNSIGNED INT"),
    "i2": ("INT16", "SHORT INT", "SIGNED SHORT INT"),
    "u2": ("UINT16", "UNSIGNED SHORT INT"),
    "i1": ("INT8",),
    "u1": ("UINT8", "CHAR"),
}
_VALUE_TYPES: dict[str, np.dtype[Any]] = {
    **{name: np.dtype(code) for code, names in _SPELLINGS.items() for name in names},
    "TAU_ATOMIC": np.dtype([("count", "u4"), ("least", "f8"), ("most", "f8"), ("sum", "f8"), ("squares", "f8")]),
}


def is_understood(metric: Metric) -> bool:
    """False for histograms, rates and the like, which have no single number that adds up."""
    return metric.value_type in _VALUE_TYPES


def row_bytes(metric: Metric, locations: int) -> int:
    return _VALUE_TYPES[metric.value_type].itemsize * locations


class Index(NamedTuple):
    byte_order: ByteOrder
    """Of the data too."""
    rows: Indexes

    def encoded(self) -> bytes:
        header = struct.pack(f"{self.byte_order}IHBI", 1, 0, _SPARSE, len(self.rows))
        return INDEX_MAGIC + header + self.rows.astype(f"{self.byte_order}u4").tobytes()


def read_index(archive: Archive, member: Member, nodes: int) -> Index | None:
    """None unless it is whole, and lists only rows that the call tree has, each once."""
    content = archive.content(member, _INDEX_HEADER_BYTES + 4 * (nodes + 1))
    byte_order = _BYTE_ORDERS.get(content[len(INDEX_MAGIC) :][:4])
    if not content.startswith(INDEX_MAGIC) or not byte_order or not _INDEX_HEADER_BYTES <= len(content) == member.size:
        return None
    kind, listing = content[_INDEX_HEADER_BYTES - 1], content[_INDEX_HEADER_BYTES:]
    if kind == _DENSE and not listing:
        return Index(byte_order, np.arange(nodes))
    if kind != _SPARSE or not listing or len(listing) % 4:
        return None
    numbers = np.frombuffer(listing, f"{byte_order}u4").astype(np.intp)
    rows = numbers[1:]
    is_sound = numbers[0] == len(rows) and rows.max(initial=-1) < nodes and np.bincount(rows).max(initial=0) <= 1
    return Index(byte_order, rows) if is_sound else None


class Batch(NamedTuple):
    """Whole rows, as the file stores them."""

    positions: Indexes
    """In the index."""
    cells: NDArray[Any]

    @property
    def values(self) -> NDArray[Any]:
        """A view with one number for each cell. A count past 2**63 is the negative number that it was."""
        if self.cells.dtype.names:
            return self.cells["sum"]
        return self.cells.view(self.cells.dtype.str.replace("u8", "i8"))


@dataclass
class Rows:
    """The values of one metric."""

    archive: Archive
    metric: Metric
    member: Member
    index: Index
    locations: int

    @property
    def row_bytes(self) -> int:
        return row_bytes(self.metric, self.locations)

    def batches(self) -> Iterator[Batch]:
        """The rows that are whole."""
        raise NotImplementedError

    def keeping(self, positions: Indexes) -> list[Edit]:
        """The edits of the data that leave only these of its whole rows."""
        raise NotImplementedError

    def overwriting(self, batches: list[Batch]) -> list[Edit]:
        """The edits of the data that give these rows new values."""
        raise NotImplementedError

    @property
    def _rows_in_a_batch(self) -> int:
        return max(_BATCH_BYTES // self.row_bytes, 1)

    def _batch(self, positions: Indexes, content: bytes) -> Batch:
        dtype = _VALUE_TYPES[self.metric.value_type].newbyteorder(self.index.byte_order)
        return Batch(positions, np.frombuffer(content, dtype).reshape(len(positions), self.locations))


class PlainRows(Rows):
    def batches(self) -> Iterator[Batch]:
        whole = min((self.member.present_bytes - len(PLAIN_MAGIC)) // self.row_bytes, len(self.index.rows))
        for first in range(0, whole, self._rows_in_a_batch):
            end = min(first + self._rows_in_a_batch, whole)
            yield self._batch(np.arange(first, end), self.archive.read(self._offset_of(first), self._offset_of(end)))

    def keeping(self, positions: Indexes) -> list[Edit]:
        return self.member.shortened(self._offset_of(len(positions)) - self.member.offset)

    def overwriting(self, batches: list[Batch]) -> list[Edit]:
        return [
            Edit(self._offset_of(position), self._offset_of(position + 1), row.tobytes())
            for batch in batches
            for position, row in zip(batch.positions.tolist(), batch.cells, strict=True)
        ]

    def _offset_of(self, position: int) -> int:
        return self.member.offset + len(PLAIN_MAGIC) + position * self.row_bytes


@dataclass
class PackedRows(Rows):
    """Each row is a zlib block with its own checksum. A table gives their places, which need not be in order."""

    blocks: dict[int, tuple[int, int]]
    """The start and end in the file, by position in the index."""

    @classmethod
    def of(cls, rows: Rows) -> "PackedRows | None":
        """None where the table is damaged, or lists a row that the index does not."""
        archive, member, number = rows.archive, rows.member, f"{rows.index.byte_order}u8"
        start, end = member.offset + len(PACKED_MAGIC) + 8, member.offset + member.present_bytes
        count = int(np.frombuffer(archive.read(start - 8, start), number)[0]) if start <= end else end
        if (first_block := start + 24 * count) > end:
            return None
        table = np.frombuffer(archive.read(start, first_block), number).reshape(count, 3)
        entries = table[table[:, 2] > 0].tolist()
        blocks = {plain // rows.row_bytes: (first_block + at, first_block + at + size) for plain, at, size in entries}
        spans = sorted(blocks.values())
        is_sound = (
            len(blocks) == len(entries)
            and max(blocks, default=0) < len(rows.index.rows)
            and not any(plain % rows.row_bytes for plain, _, _ in entries)
            and all(one[1] <= other[0] for one, other in pairwise(spans))
        )
        return cls(archive, rows.metric, member, rows.index, rows.locations, blocks) if is_sound else None

    @property
    def is_in_order(self) -> bool:
        spans = list(self.blocks.values())
        return list(self.blocks) == sorted(self.blocks) and spans == sorted(spans)

    def batches(self) -> Iterator[Batch]:
        positions = sorted(self.blocks)
        for first in range(0, len(positions), self._rows_in_a_batch):
            unpacked = {at: self._unpacked(at) for at in positions[first : first + self._rows_in_a_batch]}
            if whole := {at: row for at, row in unpacked.items() if row}:
                yield self._batch(np.array(list(whole)), b"".join(whole.values()))

    def keeping(self, positions: Indexes) -> list[Edit]:
        return self._rewritten(list(map(self._block, positions.tolist())))

    def overwriting(self, batches: list[Batch]) -> list[Edit]:
        changed = {at: row for batch in batches for at, row in zip(batch.positions.tolist(), batch.cells, strict=True)}
        return self._rewritten(
            [zlib.compress(changed[at].tobytes()) if at in changed else self._block(at) for at in sorted(self.blocks)]
        )

    def _block(self, position: int) -> bytes:
        start, end = self.blocks[position]
        return self.archive.read(start, min(end, self.member.offset + self.member.present_bytes))

    def _unpacked(self, position: int) -> bytes | None:
        unpacker = zlib.decompressobj()
        try:
            row = unpacker.decompress(self._block(position), self.row_bytes + 1)
        except zlib.error:
            return None
        return row if unpacker.eof and len(row) == self.row_bytes else None

    def _rewritten(self, blocks: list[bytes]) -> list[Edit]:
        sizes = np.array(list(map(len, blocks)), np.int64)
        table = np.column_stack([np.arange(len(blocks)) * self.row_bytes, np.cumsum(sizes) - sizes, sizes])
        numbers = np.append(len(blocks), table).astype(f"{self.index.byte_order}u8")
        return [self.member.replaced(b"".join([PACKED_MAGIC, numbers.tobytes(), *blocks]))]
