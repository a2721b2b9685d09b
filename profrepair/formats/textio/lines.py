"""Reading a stream in bounded pieces that end at a line end."""

from collections.abc import Iterator
from functools import cache
from typing import BinaryIO

import numpy as np

from profrepair.core import limits
from profrepair.core.errors import LimitError
from profrepair.formats.api.blocks import Block

BLOCK_BYTES = limits.MIB
_REDRAW_BYTES = 4096
BYTE_ORDER_MARK = b"\xef\xbb\xbf"


def blocks(stream: BinaryIO, redrawn: bool = False) -> Iterator[Block]:
    """`redrawn` is for a program's output, where a progress bar makes an endless line: that comes in pieces."""
    keep_freed_memory()
    offset, line, previous = 0, 1, b""
    while data := stream.read(BLOCK_BYTES):
        # Counted late, so that a file of one block is never counted at all.
        line += int(np.count_nonzero(np.frombuffer(previous, np.uint8) == 10)) if previous else 0
        if redrawn and b"\n" not in data[-_REDRAW_BYTES:] and b"\r" in data[-_REDRAW_BYTES:]:
            data += _rest_of_drawing(stream)
        elif not data.endswith(b"\n"):
            data += _rest_of_line(stream, data, line)
        yield Block(data, offset, line)
        offset, previous = offset + len(data), data


def _rest_of_drawing(stream: BinaryIO) -> bytes:
    rest = b""
    while len(rest) < _REDRAW_BYTES and not rest.endswith((b"\r", b"\n")) and (byte := stream.read(1)):
        rest += byte
    return rest


@cache
def keep_freed_memory() -> None:
    """glibc hands freed arrays back to the kernel until it has seen a larger one freed.

    Faulting their pages in again for each block would take a third of the time.
    """
    np.empty(16 << 20, np.uint8)


def _rest_of_line(stream: BinaryIO, data: bytes, first_line: int) -> bytes:
    room = limits.LINE_BYTES - (len(data) - data.rfind(b"\n") - 1)
    rest = stream.readline(max(room, 0) + 1)
    # A crash can leave any number of NULs at the end of a file. They are not a line: give them in pieces.
    if len(rest) > room and not rest.endswith((b"\n", b"\0" * 64)):
        number = first_line + data.count(b"\n")
        raise LimitError(f"line {number:,} is longer than the limit of {limits.LINE_BYTES // limits.MIB} MiB")
    return rest


def whole_file(stream: BinaryIO) -> bytes:
    """For formats whose files are small and have no lines to go by."""
    data = stream.read(limits.WHOLE_FILE_BYTES + 1)
    if len(data) > limits.WHOLE_FILE_BYTES:
        raise LimitError(f"it is larger than the limit of {limits.WHOLE_FILE_BYTES // limits.MIB} MiB for its format")
    return data


def line_end_of(text: bytes) -> bytes:
    """The line end that a repair should write: the one that the text's first line has."""
    return b"\r\n" if text.partition(b"\n")[0].endswith(b"\r") else b"\n"
