"""Holds the states of one thread against each other. Each snapshot is a state, and a merged file usually has one."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from profrepair.core.repairs import Edit, Repair, safe, unsafe
from profrepair.core.text import shorten
from profrepair.formats.api import common_rules
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau import container_rules, names
from profrepair.formats.tau.xml.rows import XmlRows
from profrepair.formats.tau.xml.scanner import Piece


class _State(NamedTuple):
    digest: int
    start: int
    end: int


class Snapshot(NamedTuple):
    timers: XmlRows | None
    events: XmlRows | None
    adds_up: bool
    """Its calls and times prove that no timer is missing."""


@dataclass(slots=True)
class States:
    """Of one node, context and thread."""

    identity: bytes
    _by_moment: dict[tuple[str, int], _State] = field(default_factory=dict)
    _previous: Snapshot | None = None

    def is_repeat(
        self, piece: Piece, name: str, timestamp: int | None, tables: list[XmlRows | None], reading: Reading
    ) -> bool:
        """Flags a second profile of the same moment, and says whether it is an exact copy of the first."""
        if timestamp is None:
            return False
        digest = hash(tuple(array.tobytes() for rows in tables if rows for array in (rows.ids, rows.values)))
        state = _State(digest, piece.offset, piece.end)
        earlier = self._by_moment.setdefault((name, timestamp), state)
        if earlier is state:
            return False
        if earlier.digest == digest:
            proof = "an earlier profile has the same thread, timestamp and rows"
            repair = safe("dropped a profile that appeared twice", Edit(piece.offset, piece.end), proof=proof)
            message, effect = "this profile repeats an earlier one", "ParaProf shows it as an extra snapshot."
            reading.flag(common_rules.REPEATED_RECORDS, message, line=piece.line, repair=repair, effect=effect)
            return True
        lost = "a thread had two different profiles of one moment, and the first was dropped"
        repair = unsafe("kept the last of two profiles of one moment", Edit(earlier.start, earlier.end), lost=lost)
        message = "an earlier profile has the same thread and timestamp, and other rows"
        reading.flag(container_rules.CONFLICTING_RECORDS, message, line=piece.line, repair=repair)
        self._by_moment[name, timestamp] = state
        return False

    def check_nothing_vanished(self, snapshot: Snapshot, where: str, piece: Piece, reading: Reading) -> None:
        """Snapshots are cumulative, so a row stays once it is there, unless the program resets its counts."""
        previous, self._previous, line = self._previous, snapshot, piece.line
        if previous is None or previous.timers is None or reading.marks:
            return
        if timer := _first_vanished(previous.timers, snapshot.timers):
            if previous.adds_up and not snapshot.adds_up:
                repair = marking(piece, "a snapshot lacks timers that the one before it has")
                message = f'{where}"{timer}" is gone, though the snapshot before has it, and the rest do not add up'
                reading.flag(container_rules.MISSING_ROWS, message, line=line, repair=repair)
        elif (event := _first_vanished(previous.events, snapshot.events)) and snapshot.timers:
            calls = snapshot.timers.values[np.isin(snapshot.timers.ids, previous.timers.ids), 0]
            if (calls >= previous.timers.values[:, 0]).all() and calls.sum() > previous.timers.values[:, 0].sum():
                repair = marking(piece, "a snapshot lacks user events that the one before it has")
                message = f'{where}"{event}" is gone, though the snapshot before has it, and the timers kept running'
                reading.flag(container_rules.MISSING_ROWS, message, line=line, repair=repair)


def adds_up(timers: XmlRows | None) -> bool:
    """Every call but the root's is some timer's subcall, and all the root's time is some timer's own."""
    flat = timers.values[timers.traits() & (names.IS_PATH | names.OVERLAPS) == 0] if timers else None
    if flat is None or not len(flat):
        return False
    with np.errstate(all="ignore"):
        calls, subcalls, exclusive = flat[:, :3].sum(axis=0).tolist()
    root = flat[flat[:, 3].argmax()].tolist()
    return bool(calls - root[0] == subcalls and math.isclose(exclusive, root[3], rel_tol=1e-12))


def marking(piece: Piece, lost: str) -> Repair:
    """A repair that only leaves a mark. The engine writes marks together with an edit, so it has an empty one."""
    return safe("marked the loss", Edit(piece.offset, piece.offset), lost=lost)


def _first_vanished(before: XmlRows | None, after: XmlRows | None) -> str | None:
    if before is None or (after and np.array_equal(before.ids, after.ids)):
        return None
    gone = np.flatnonzero(~np.isin(before.ids, after.ids if after else []))
    return shorten(before.name(int(gone[0])).text, 60) if len(gone) else None
