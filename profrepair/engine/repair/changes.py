"""What a plan comes to on disk."""

from dataclasses import dataclass

from profrepair.engine.input.stored_marks import encode_marks, marks_path
from profrepair.engine.repair.patched_file import PatchedFile
from profrepair.engine.repair.planning import Plan


@dataclass(frozen=True)
class Change:
    """A file is edited, made (no `was`), removed (no `now`) or moved."""

    was: str | None
    now: str | None
    patched: PatchedFile | None = None
    """None where the bytes stay as they are."""


def file_changes(plan: Plan) -> list[Change]:
    """In an order that loses nothing if it is broken off: what is taken out of a file is kept first."""
    changes = [Change(file.was, path, file.patched) for path, file in plan.files.items()]
    changes = [change for change in changes if change.patched is not None or change.was != change.now]
    vacated = {change.was for change in changes if change.was != change.now}
    return sorted(changes, key=lambda change: (change.now in vacated, change.was is not None))


def marks_files(plan: Plan) -> dict[str, bytes | None]:
    """What each marks file, and each record of `accept`, must hold; None for one that must not be there."""
    return plan.acceptance_records | {
        marks_path(path, file.result.digest): encode_marks(file.result.marks) if file.result.marks else None
        for path, file in plan.files.items()
        if file.result and file.result.digest
    }
