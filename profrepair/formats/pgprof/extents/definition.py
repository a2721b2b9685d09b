"""What each language's reader gives."""

from collections.abc import Callable
from typing import NamedTuple


class Definition(NamedTuple):
    """Where a source file defines a routine."""

    first_lines: range
    """The lines that a compiler may call its first: from where it begins to where its name stands."""
    last_line: int
    matches_name: Callable[[str], bool]
    """Could a profile know it by this name?"""
