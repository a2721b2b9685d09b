"""What the columns of a log mean, and which rows have them."""

import re
from collections.abc import Iterable
from typing import Literal

from profrepair.core.meaning import Kind

Layout = Literal["key-value", "csv"]

METHOD, GPUTIME, CPUTIME, OCCUPANCY, STREAM = "method", "gputime", "cputime", "occupancy", "streamid"
TIMESTAMP, GPU_START, GPU_END = "timestamp", "gpustarttimestamp", "gpuendtimestamp"

CLOCKS = (GPU_START, GPU_END)
"""Nanoseconds, in hexadecimal."""
DECIMALS = (TIMESTAMP, GPUTIME, CPUTIME, OCCUPANCY)
"""Written with exactly three decimals. Every other number is an integer."""
LEADING = (TIMESTAMP, *CLOCKS, METHOD)
"""What a row can begin with."""
AXES = "XYZ"

_OF_EVERY_ROW = (*LEADING, GPUTIME, CPUTIME, STREAM)
_SETTINGS = ("size", "perblock", "perthread", "perworkgroup", "perworkitem", "cacheconfig", "memtransfer", "gridlaunch")


def key_of(column: str) -> str:
    """The key under which a key/value row gives a column: `gridsizeY` is the second number of `gridsize`."""
    return column[:-1] if column[-1] in AXES and column[:-1].lower().endswith("size") else column


def kind_of(name: bytes) -> Kind:
    # `memset128` and `memcpy32_post` are kernels of the driver's own.
    return Kind.COPY if re.fullmatch(rb"memcpy[A-Z]to[A-Z](?:async)?|memcopy", name) else Kind.KERNEL


def is_surely_a_kernel(name: bytes) -> bool:
    """A driver may have names for copies and fills that no known log shows."""
    return not name.startswith(b"mem")


def columns_of_kind(columns: Iterable[str], kind: Kind) -> set[str]:
    """Those that a whole row of this kind can have."""
    return {
        column
        for column in columns
        if column in _OF_EVERY_ROW or column.lower().startswith("memtransfer") == (kind is Kind.COPY)
    }


def is_counter(column: str) -> bool:
    return column not in (*_OF_EVERY_ROW, OCCUPANCY) and not any(word in column.lower() for word in _SETTINGS)
