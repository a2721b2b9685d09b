"""Keeps Python's search for reference cycles out of the way while a model is built."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS_BETWEEN_SEARCHES = 200_000


@contextmanager
def rare_garbage_collection() -> Iterator[None]:
    """A model has many objects and no cycles. The caller's setting is restored, also where threads overlap."""
    before = gc.get_threshold()
    if not 0 < before[0] < _NEW_OBJECTS_BETWEEN_SEARCHES:
        yield
        return
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_SEARCHES)
    try:
        yield
    finally:
        gc.set_threshold(*before)
