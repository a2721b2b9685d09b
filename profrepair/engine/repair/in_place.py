"""Carries out a plan on the user's own files: write the new ones aside, save the old ones, then swap them."""

import contextlib
import os
import zipfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import and_
from pathlib import Path

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError, cause_of
from profrepair.core.repairs import SET_ASIDE_FOLDER
from profrepair.engine.check import runs
from profrepair.engine.input.read_results import Origin, Stamp
from profrepair.engine.repair import backups
from profrepair.engine.repair.backups import Entry, Manifest
from profrepair.engine.repair.changes import Change, file_changes, marks_files
from profrepair.engine.repair.patched_file import PatchedFile
from profrepair.engine.repair.planning import Plan
from profrepair.engine.system import disk

_USE_OUTPUT = "Use --output DIR to write the repaired run elsewhere"


@dataclass
class InPlaceWriter:
    """Writes the plans of one fix."""

    fix_id: int
    backup_folder: str | None
    origins: Mapping[str, Origin]

    def carry_out(self, plan: Plan) -> tuple[list[str], str]:
        """The files that were written, and the backup."""
        folder = runs.folder_of(plan.run)
        # Marks come first: a repaired file must never be there without the record of its loss.
        changes = [*_marks_changes(plan), *file_changes(plan)]
        backup = paths.join(
            self.backup_folder or paths.join(folder, backups.BACKUPS_FOLDER),
            backups.backup_name(self.fix_id, f"{os.path.abspath(plan.run.key.path)}\0{next(iter(plan.files))}"),
        )
        places = [paths.parent(path) for change in changes for path in (change.was, change.now) if path]
        own_places = places if self.backup_folder else [*places, paths.parent(backup)]
        with disk.locked(folder, leftovers_in=own_places), disk.Staging() as staging:
            self._refuse_if_unfit(changes)
            try:
                staged = _stage_and_save(
                    changes, plan, staging, Manifest(self.fix_id, os.path.realpath(folder)), backup
                )
            except OSError as error:
                cause = f"the repaired files or the backup cannot be written: {cause_of(error)}"
                raise ProfrepairError(f"nothing was changed, because {cause}. {_USE_OUTPUT}") from error
            try:
                self._refuse_if_changed(changes)
            except ProfrepairError:
                os.unlink(backup)
                raise
            for step, hidden in _steps(changes, plan, staged):
                _swap(step, hidden, staging)
            for empty in plan.removed_folders:
                # One that something has been put into since is no longer at fault.
                with contextlib.suppress(OSError):
                    os.rmdir(empty)
            for place in set(places):
                disk.sync_folder(place)
        return [change.now for change in changes if change.now], backup

    @cached_property
    def _writers(self) -> dict[str, int]:
        return disk.writers_on_this_machine()

    def _refuse_if_unfit(self, changes: list[Change]) -> None:
        self._refuse_if_changed(changes)
        for change in changes:
            if change.was and change.now != change.was and os.path.islink(change.was):
                # A relative link would lead nowhere from another folder, and a backup holds only files.
                raise ProfrepairError(
                    f"nothing was changed, because {change.was} is a link and would have to be moved. {_USE_OUTPUT}"
                )
        for path in (change.was for change in changes if change.was):
            if not os.access(path, os.W_OK):
                raise ProfrepairError(f"nothing was changed, because {path} is read-only. {_USE_OUTPUT}")
            if writer := self._writers.get(os.path.realpath(path)):
                raise ProfrepairError(f"nothing was changed, because process {writer} is still writing {path}")

    def _refuse_if_changed(self, changes: list[Change]) -> None:
        leaving = {change.was for change in changes}
        for change in changes:
            origin = self.origins.get(change.was or "")
            if (
                change.was
                and origin
                and not (os.path.exists(change.was) and Stamp.of(os.stat(change.was)) == origin.stamp)
            ):
                raise ProfrepairError(f"nothing was changed, because {change.was} has changed since it was read")
            if change.now and change.now not in leaving and os.path.lexists(change.now):
                raise ProfrepairError(f"nothing was changed, because the repair would write over {change.now}")


def _marks_changes(plan: Plan) -> Iterator[Change]:
    wanted = marks_files(plan)
    has_marks = any(content for path, content in wanted.items() if path not in plan.acceptance_records)
    if has_marks and (link := next(filter(os.path.islink, plan.files), None)):
        raise ProfrepairError(f"nothing was changed: {link} is a link, and its marks belong beside the file. Name that")
    for path, content in wanted.items():
        present = Path(path).read_bytes() if os.path.exists(path) else None
        if content != present:
            yield Change(
                None if present is None else path,
                path if content else None,
                PatchedFile.of(content) if content else None,
            )


def _stage_and_save(
    changes: list[Change], plan: Plan, staging: disk.Staging, manifest: Manifest, backup: str
) -> dict[str, str]:
    """The hidden file that holds each path's new bytes. When this returns, the backup is safely on disk."""
    folder = runs.folder_of(plan.run)
    touched = dict.fromkeys(path for change in changes for path in (change.was, change.now) if path)
    entries = {path: Entry(paths.relative(path, folder)) for path in touched}
    originals = [change.was for change in changes if change.was]
    # Nobody may read in the backup what they could not read in the files.
    mode = reduce(and_, (os.stat(path).st_mode for path in originals), 0o666) | 0o600
    hidden_backup = staging.reserve(backup, mode)
    staged = {}
    with open(hidden_backup, "wb") as file:
        with zipfile.ZipFile(file, "w") as archive, ThreadPoolExecutor(1) as beside:
            saving = beside.submit(backups.add_originals, archive, {path: entries[path] for path in originals})
            for change in changes:
                if change.now and change.patched:
                    staged[change.now], entries[change.now].after = staging.write(
                        os.path.realpath(change.was or change.now), change.patched.stored(), like=change.was
                    )
            saving.result()
            for change in changes:
                if change.was and change.now and change.was != change.now:
                    entry = entries[change.now]
                    entry.between = entries[change.was].before
                    if _is_edited_before_its_move(change, plan):
                        entries[change.was].between = entry.after
                    entry.after = entry.after or entry.between
            manifest.entries = list(entries.values())
            manifest.removed_folders = [paths.relative(path, folder) for path in plan.removed_folders]
            backups.add_manifest(archive, manifest)
        file.flush()
        os.fsync(file.fileno())
    os.replace(hidden_backup, backup)
    disk.sync_folder(paths.parent(backup))
    return staged


def _steps(changes: list[Change], plan: Plan, staged: Mapping[str, str]) -> list[tuple[Change, str | None]]:
    """Each with the hidden file that it puts in place, in an order that a second fix can take up after a kill."""
    vacated = {change.was for change in changes if change.was and change.was != change.now}
    edits: list[tuple[Change, str | None]] = []
    departures, moves = edits.copy(), edits.copy()
    for change in changes:
        hidden = staged.get(change.now or "")
        if _is_edited_before_its_move(change, plan):
            edits.append((Change(change.was, change.was), hidden))
            moves.append((change, None))
        elif change.now in vacated:
            moves.append((change, hidden))
        elif not change.was or not change.now or change.was == change.now:
            edits.append((change, hidden))
        else:
            (departures if f"/{SET_ASIDE_FOLDER}/" in f"/{change.now}" else moves).append((change, hidden))
    # The first file of a process leaves last, since it may be the only one that says whose the others are.
    return [*edits, *reversed(departures), *moves]


def _is_edited_before_its_move(change: Change, plan: Plan) -> bool:
    """A file that holds its own marks must not have its new name without them. They also show a move to be due."""
    if not (change.was and change.now and change.patched) or change.was == change.now:
        return False
    result = plan.files[change.now].result
    return result is not None and bool(result.marks) and not result.format.keeps_marks_aside


def _swap(change: Change, staged: str | None, staging: disk.Staging) -> None:
    if change.was and not change.now:
        os.unlink(change.was)
    elif change.was and change.now and change.was != change.now:
        staging.make_folder(paths.parent(change.now))
        os.rename(change.was, change.now)
    if staged and change.now:
        # A link stays a link: the file that it leads to is repaired.
        os.replace(staged, os.path.realpath(change.now))
