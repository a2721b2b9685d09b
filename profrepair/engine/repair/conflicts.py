"""Picks the repairs of one file that can be made together."""

from collections.abc import Sequence

from profrepair.core.repairs import Convert, Edit, Move, Repair


def compatible(repairs: Sequence[Repair]) -> tuple[set[int], list[Edit]]:
    """The indexes of the repairs to make now, and their edits in order. The rest wait for the next pass."""
    moves = [index for index, repair in enumerate(repairs) if _is(repair, Move)]
    if moves:
        return {moves[0]}, []
    chosen = {index for index, repair in enumerate(repairs) if not _is(repair, Convert)}
    if not chosen:
        return ({0} if repairs else set()), []
    edits = sorted((op, index) for index in chosen for op in repairs[index].operations if isinstance(op, Edit))
    chosen -= _clashing(edits)
    return chosen, list(dict.fromkeys(edit for edit, index in edits if index in chosen))


def _is(repair: Repair, kind: type) -> bool:
    return bool(repair.operations) and isinstance(repair.operations[0], kind)


def _clashing(edits: list[tuple[Edit, int]]) -> set[int]:
    """Of two repairs that touch the same bytes, or insert at the same place, the later one waits."""
    waiting: set[int] = set()
    last, last_owners = Edit(-1, -1), []
    for edit, index in edits:
        if index in waiting:
            continue
        if edit == last:
            last_owners.append(index)
            continue
        owners = [owner for owner in last_owners if owner not in waiting]
        if owners and (edit.start < last.end or last.start == last.end == edit.end):
            if index > min(owners):
                waiting.add(index)
                continue
            waiting.update(owner for owner in owners if owner != index)
        last, last_owners = edit, [index]
    return waiting
