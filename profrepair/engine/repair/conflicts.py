"""Picks the repairs of one file that can be made together."""

from collections.abc import Sequence
from typing import TypeGuard

from profrepair.core.repairs import Convert, Edit, Move, Operation, PackedEdits, Repair, unpacked

_OwnedEdit = tuple[Edit | PackedEdits, int]
"""With the index of its repair."""


def compatible(repairs: Sequence[Repair]) -> tuple[set[int], list[Edit | PackedEdits]]:
    """The indexes of the repairs to make now, and their edits in order. The rest wait for the next pass."""
    moves = [index for index, repair in enumerate(repairs) if _is(repair, Move)]
    if moves:
        return {moves[0]}, []
    chosen = {index for index, repair in enumerate(repairs) if not _is(repair, Convert)}
    if not chosen:
        return ({0} if repairs else set()), []
    operations = ((op, index) for index in chosen for op in repairs[index].operations)
    edits = _unpacked_where_crowded(sorted(each for each in operations if _is_edit(each)))
    chosen -= _clashing(edits)
    return chosen, list(dict.fromkeys(edit for edit, index in edits if index in chosen))


def _is_edit(owned: tuple[Operation, int]) -> TypeGuard[_OwnedEdit]:
    return isinstance(owned[0], Edit | PackedEdits)


def _unpacked_where_crowded(edits: list[_OwnedEdit]) -> list[_OwnedEdit]:
    """Where another edit lies among packed ones, only the single edits can show whether they clash."""
    result: list[_OwnedEdit] = []
    reach = -1
    for position, (edit, index) in enumerate(edits, 1):
        is_followed_closely = position < len(edits) and edits[position][0].start <= edit.end
        if isinstance(edit, PackedEdits) and (edit.start <= reach or is_followed_closely):
            result += ((single, index) for single in unpacked([edit]))
        else:
            result.append((edit, index))
        reach = max(reach, edit.end)
    return sorted(result) if len(result) > len(edits) else result


def _is(repair: Repair, kind: type) -> bool:
    return bool(repair.operations) and isinstance(repair.operations[0], kind)


def _clashing(edits: list[_OwnedEdit]) -> set[int]:
    """Of two repairs that touch the same bytes, or insert at the same place, the later one waits."""
    waiting: set[int] = set()
    last: Edit | PackedEdits = Edit(-1, -1)
    last_owners: list[int] = []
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
