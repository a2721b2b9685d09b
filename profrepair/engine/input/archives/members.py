"""What the readers of tar and zip yield."""

from collections.abc import Iterable
from typing import NamedTuple


class File(NamedTuple):
    name: str
    """As the archive spells it."""
    pieces: Iterable[bytes]
    """Can be read until the next member is asked for. Damage ends it early."""
    size: int
    """As the archive states it."""


class Directory(NamedTuple):
    name: str


class Link(NamedTuple):
    name: str
    target: str
    is_hard: bool = False
    """The target is another member's name, not a path from the link's folder."""


class Unreadable(NamedTuple):
    name: str
    cause: str


class Damage(NamedTuple):
    message: str
    loses_data: bool = True


Member = File | Directory | Link | Unreadable
