"""What a format gives to join the ground-truth test. No row reader imports profrepair."""

from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    kind: str
    name: bytes
    values: tuple


class Layout(NamedTuple):
    file_name: str
    """The name under which a file is tried."""
    is_one: Callable
    """Takes the bytes of any file, and says whether it has this layout."""
    rows: Callable
    """Takes bytes, which may be damaged, and yields each well-formed `Row` in them."""
    names_hold_line_breaks: bool = False
    """A line of other output inside a name then looks like a part of that name."""


def numbers(words):
    """As text, so that NaN equals NaN. None if a word is no number."""
    try:
        return tuple(repr(float(word)) for word in words)
    except ValueError:
        return None
