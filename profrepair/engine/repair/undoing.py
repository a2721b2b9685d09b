"""`undo`: take back the latest fix or `accept`, or drop the backups."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError, cause_of
from profrepair.core.repairs import STATE_FOLDER
from profrepair.core.results import Problem, UndoReport
from profrepair.engine.input import stored_acceptances
from profrepair.engine.input.discovery import PASSED_OVER_FOLDERS
from profrepair.engine.repair import backups
from profrepair.engine.repair.backups import Backup, Entry
from profrepair.engine.system import disk


def undo(named_paths: Iterable[str], discard: bool = False, backup_folder: str | None = None) -> UndoReport:
    undone = UndoReport()
    chosen: dict[str, Backup] = {}
    withdrawn: dict[str, str] = {}
    earlier: set[int] = set()
    for path in named_paths:
        problems_before = len(undone.problems)
        found = list(_backups_of(path, backup_folder, undone.problems))
        if len(undone.problems) > problems_before and not discard:
            # The backup that cannot be read may be the latest.
            continue
        records = {} if discard else dict(_acceptances_of(path))
        if not found and not records:
            hint = "" if backup_folder else "; if you ran fix with --backup-dir, give the same flag here"
            message = f"there is no backup of it{hint}" if os.path.lexists(path) else "no such file or directory"
            undone.problems.append(Problem(path=path, message=message))
        latest = max([*(backup.manifest.fix_id for backup in found), *records.values()], default=0)
        withdrawn.update((os.path.realpath(record), record) for record, number in records.items() if number == latest)
        earlier.update(backup.manifest.fix_id for backup in found if backup.manifest.fix_id != latest)
        chosen.update((os.path.realpath(b.path), b) for b in found if discard or b.manifest.fix_id == latest)
    for backup in sorted(chosen.values(), key=lambda backup: -backup.manifest.fix_id):
        try:
            _use(backup, discard, undone)
        except OSError as error:
            undone.problems.append(Problem(path=backup.folder, message=f"{cause_of(error)}; run undo again"))
        except ProfrepairError as error:
            undone.problems.append(Problem(path=backup.folder, message=str(error)))
    for record in withdrawn.values():
        _withdraw(record, undone)
    undone.earlier_fixes = 0 if discard else len(earlier)
    return undone


def _backups_of(path: str, backup_folder: str | None, problems: list[Problem]) -> Iterator[Backup]:
    """The backups that hold anything at or under `path`."""
    target = os.path.realpath(path) if os.path.isdir(path) else _real_place(path)
    places: list[tuple[str | None, str]] = [(None, backup_folder)] if backup_folder else _own_backup_folders(path)
    for folder, place in places:
        for backup_path in backups.backups_in(place):
            try:
                manifest = backups.read_manifest(backup_path)
            except (OSError, ProfrepairError) as error:
                message = cause_of(error) if isinstance(error, OSError) else str(error)
                problems.append(Problem(path=backup_path, message=message))
                continue
            backup = Backup(backup_path, folder or manifest.folder, manifest)
            real_folder = os.path.realpath(backup.folder)
            # A backup that is kept elsewhere says itself where its run is, so it must be where the user points.
            is_near = target in paths.lineage(real_folder) or real_folder in list(paths.lineage(target))[:3]
            names = [*(entry.path for entry in manifest.entries), *manifest.removed_folders]
            if is_near and any(target in paths.lineage(os.path.join(real_folder, name)) for name in names):
                yield backup


def _acceptances_of(path: str) -> Iterator[tuple[str, int]]:
    """The records of `accept` about anything at or under `path`, with their ids."""
    target = os.path.realpath(path) if os.path.isdir(path) else _real_place(path)
    for folder in _run_folders(path):
        real_folder = os.path.realpath(folder)
        for record in stored_acceptances.records_on_disk(folder):
            places = [real_folder]
            # A record that cannot be read still goes with its whole run.
            with contextlib.suppress(OSError, ProfrepairError):
                losses = stored_acceptances.decode(Path(record).read_bytes()).losses
                places += [stored_acceptances.place_of(loss.path, real_folder) for loss in losses]
            if any(target in paths.lineage(place) for place in places):
                yield record, stored_acceptances.id_of(record) or 0


def _withdraw(record: str, undone: UndoReport) -> None:
    try:
        Path(record).unlink(missing_ok=True)
    except OSError as error:
        undone.problems.append(Problem(path=record, message=f"it could not be removed: {cause_of(error)}"))
    else:
        undone.withdrawn.append(record)
        _prune(paths.parent(record))


def _real_place(path: str) -> str:
    return os.path.join(os.path.realpath(paths.parent(path)), paths.base_name(path))


def _own_backup_folders(path: str) -> list[tuple[str | None, str]]:
    return [(folder, paths.join(folder, backups.BACKUPS_FOLDER)) for folder in _run_folders(path)]


def _run_folders(path: str) -> list[str]:
    """The folders whose `.profrepair/` may hold something about `path`."""
    path = os.path.normpath(path)
    # A run's folder is at most two above its files, as with TAU's MULTI__ folders.
    above = os.path.normpath(os.path.join(path, ".."))
    folders = [above]
    if not os.path.isdir(path):
        folders.append(os.path.normpath(os.path.join(above, "..")))
    for folder, inner, _ in os.walk(path):
        if STATE_FOLDER in inner:
            folders.append(os.path.normpath(folder))
        inner[:] = sorted(set(inner) - PASSED_OVER_FOLDERS)
    return list(dict.fromkeys(folders))


def _use(backup: Backup, discard: bool, undone: UndoReport) -> None:
    if discard:
        os.unlink(backup.path)
        undone.discarded.append(backup.path)
    else:
        places = {paths.parent(paths.join(backup.folder, entry.path)) for entry in backup.manifest.entries}
        _refuse_if_outside(backup, places)
        with disk.locked(backup.folder, leftovers_in=places):
            _restore(backup, undone)
            os.unlink(backup.path)
    _prune(paths.parent(backup.path))


def _refuse_if_outside(backup: Backup, places: set[str]) -> None:
    run = os.path.realpath(backup.folder)
    removed = (paths.join(backup.folder, name) for name in backup.manifest.removed_folders)
    for place in [*places, *removed]:
        if run not in paths.lineage(os.path.realpath(place)):
            raise ProfrepairError(f"nothing was restored, because {place} leads outside the run")


def _restore(backup: Backup, undone: UndoReport) -> None:
    entries = {paths.join(backup.folder, entry.path): entry for entry in backup.manifest.entries}
    entries = {path: entry for path, entry in entries.items() if _differs(path, entry, backup)}
    with disk.Staging() as staging:
        staged = {path: _stage(path, entry, backup, staging) for path, entry in entries.items() if entry.before}
        for name in backup.manifest.removed_folders:
            os.makedirs(paths.join(backup.folder, name), exist_ok=True)
        for path, hidden in staged.items():
            os.replace(hidden, os.path.realpath(path))
            undone.restored.append(path)
    for folder in {paths.parent(os.path.realpath(path)) for path in staged}:
        disk.sync_folder(folder)
    # Last, so that at no moment is a file missing from both its places, or a loss without its mark.
    for path in sorted(entries.keys() - staged.keys()):
        os.unlink(path)
        _prune(paths.parent(path))
        undone.removed.append(path)


def _differs(path: str, entry: Entry, backup: Backup) -> bool:
    """Is there anything to take back? There is not, if the fix or an earlier undo was killed half way."""
    digest = disk.digest_of(path)
    is_dangling_link = digest is None and os.path.islink(path)
    if is_dangling_link or digest not in (entry.before, entry.after, entry.between, None):
        raise ProfrepairError(
            f"nothing was restored, because {path} has changed since the fix. The originals are in {backup.path}"
        )
    return digest != entry.before


def _stage(path: str, entry: Entry, backup: Backup, staging: disk.Staging) -> str:
    like = path if os.path.exists(path) else None
    hidden, digest = staging.write(os.path.realpath(path), backup.original(entry), like)
    if digest != entry.before:
        raise ProfrepairError(f"nothing was restored, because the copy of {entry.path} in {backup.path} is damaged")
    with contextlib.suppress(OSError, OverflowError):
        if not like:
            os.chmod(hidden, entry.mode & 0o777)
        os.utime(hidden, ns=(entry.modified_ns, entry.modified_ns))
    return hidden


def _prune(folder: str) -> None:
    """Remove profrepair's own folders once they are empty."""
    with contextlib.suppress(OSError):
        for above in paths.lineage(folder):
            if STATE_FOLDER not in above.split("/"):
                break
            os.rmdir(above)
