"""Packs the edits that a reader finds in bulk."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from profrepair.core.repairs import Edit, PackedEdits

_LEAST_WORTH_PACKING = 32


def same_edit_at(starts: NDArray[np.intp], ends: NDArray[np.intp], text: bytes = b"") -> Sequence[Edit | PackedEdits]:
    """Edits that put `text` in place of each of these ranges of one block."""
    bounds = np.column_stack([starts, ends]).ravel()
    if len(starts) < _LEAST_WORTH_PACKING or (starts[1:] <= ends[:-1]).any():
        return [Edit(start, end, text) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    return [PackedEdits(int(bounds[0]), int(bounds[-1]), text, (bounds - bounds[0]).astype(np.uint32).tobytes())]


def removals_of(starts: NDArray[np.intp], ends: NDArray[np.intp]) -> Sequence[Edit | PackedEdits]:
    """Ranges that touch, such as two lines in a row, are removed as one."""
    is_apart = starts[1:] > ends[:-1]
    return same_edit_at(starts[np.append(True, is_apart)], ends[np.append(is_apart, True)]) if len(starts) else []


def packed(edits: Iterable[Edit]) -> Sequence[Edit | PackedEdits]:
    """The edits of one block, packed if they all put in the same text."""
    found = list(edits)
    if len(found) < _LEAST_WORTH_PACKING:
        return found
    starts, ends, texts = zip(*found, strict=True)
    return same_edit_at(np.array(starts), np.array(ends), texts[0]) if len(set(texts)) == 1 else found
