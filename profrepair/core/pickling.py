"""Quick pickling for the small records that workers send back, one or more for each file."""

import copyreg
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from operator import attrgetter
from typing import TypeVar

_NamedTuple = TypeVar("_NamedTuple", bound=tuple[object, ...])


def pickled_as_tuple(kind: type[_NamedTuple]) -> type[_NamedTuple]:
    """For a named tuple. pickle's own way runs Python code on both sides, and takes twice as long."""
    make = tuple.__new__
    copyreg.pickle(kind, lambda values: (make, (kind, tuple(values))))
    return kind


class PickledByFields:
    """For a dataclass with slots and several fields. pickle's own way with slots takes five times as long."""

    __slots__ = ()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        kind: type = type(self)
        return kind, _getter_of_fields(kind)(self)


@cache
def _getter_of_fields(kind: type) -> Callable[[object], tuple[object, ...]]:
    return attrgetter(*(field.name for field in fields(kind)))
