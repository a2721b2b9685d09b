"""Finds the E event that ends each B event, on one track."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.trace.events import Integers

NO_PARTNER = -1
NO_NAME = 0
_MOST_TIES = 64


class Edges(NamedTuple):
    """The B and E events of a track, in the file's order."""

    time: Integers
    is_begin: NDArray[np.bool_]
    name: Integers
    """A number for each name. An E event need not have one."""


def pair_up(edges: Edges) -> tuple[Integers, Integers]:
    """For each B event, the index of its E event: as the writer meant it, and as a viewer has it.

    A viewer sorts by time, and leaves events of one time in the file's order. That can put the start of one slice
    before the end of the last, so the names and the file's own order count too.
    """
    by_time = np.argsort(edges.time, kind="stable")
    partners = in_a_viewer = _nested(edges, by_time)
    if not _are_sound(partners, edges):
        partners = _nested(edges, by_time, minds_names=True)
    if (np.diff(edges.time) < 0).any():
        as_written = _nested(edges, np.arange(len(by_time)))
        if _are_sound(as_written, edges) and np.sum(as_written != NO_PARTNER) >= np.sum(partners != NO_PARTNER):
            partners = as_written
    return partners, in_a_viewer


def _nested(edges: Edges, order: NDArray[np.intp], minds_names: bool = False) -> Integers:
    stack, begins, ends = [], [], []
    for index, is_begin in zip(order.tolist(), edges.is_begin[order].tolist(), strict=True):
        if is_begin:
            stack.append(index)
        elif stack:
            begins.append(stack.pop(_place_of_partner(edges, stack, index) if minds_names else -1))
            ends.append(index)
    partners = np.full(len(order), NO_PARTNER, np.int64)
    partners[begins] = ends
    return partners


def _place_of_partner(edges: Edges, stack: list[int], end: int) -> int:
    """The innermost slice of the same name, if only the order of equal times has put others above it."""
    times_above: set[int] = set()
    for depth, begin in enumerate(reversed(stack[-_MOST_TIES:]), 1):
        if edges.name[end] == NO_NAME or not times_above <= {edges.time[begin], edges.time[end]}:
            break
        if edges.name[begin] == edges.name[end]:
            return -depth
        times_above.add(edges.time[begin])
    return -1


def _are_sound(partners: Integers, edges: Edges) -> bool:
    begins = np.flatnonzero(partners != NO_PARTNER)
    ends = partners[begins]
    names_agree = (edges.name[ends] == NO_NAME) | (edges.name[ends] == edges.name[begins])
    return bool((names_agree & (edges.time[begins] <= edges.time[ends])).all())
