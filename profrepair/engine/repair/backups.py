"""A backup is a zip file that holds the originals whole, and a manifest of what one fix did to one run."""

import hashlib
import json
import os
import time
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import PurePosixPath

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.repairs import STATE_FOLDER
from profrepair.engine.input import stored_acceptances
from profrepair.engine.input.streams import chunks_of

FORMAT_VERSION = 1
BACKUPS_FOLDER = f"{STATE_FOLDER}/backups"
SUFFIX = ".backup.zip"
_MANIFEST = "manifest.json"


@dataclass
class Entry:
    """One path, relative to the run's folder. A SHA-256 is None where there was no file."""

    path: str
    before: str | None = None
    after: str | None = None
    between: str | None = None
    """What it holds if the fix was killed between moving a file and editing it, in either order."""
    member: str | None = None
    """The original's name in the zip."""
    mode: int = 0o644
    modified_ns: int = 0


@dataclass
class Manifest:
    fix_id: int
    """Shared by the runs of one fix, and greater than that of any fix before it."""
    folder: str
    """Where the run was. Only a backup that is kept elsewhere is found by it."""
    entries: list[Entry] = field(default_factory=list)
    removed_folders: list[str] = field(default_factory=list)
    format_version: int = FORMAT_VERSION


@dataclass
class Backup:
    path: str
    folder: str
    """Where the run is."""
    manifest: Manifest

    def original(self, entry: Entry) -> Iterator[bytes]:
        try:
            with zipfile.ZipFile(self.path) as archive, archive.open(entry.member or "") as member:
                yield from chunks_of(member)  # type: ignore[arg-type]
        except (zipfile.BadZipFile, KeyError, EOFError) as error:
            raise ProfrepairError(f"the backup {self.path} is damaged: {error}") from error


def backups_in(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [paths.join(folder, name) for name in sorted(names) if name.endswith(SUFFIX)]


def new_fix_id(backup_folders: Iterable[str], run_folders: Iterable[str] = ()) -> int:
    """The time in microseconds, or more if another node's clock was ahead of this one's. `accept` takes one too."""
    run_folders = set(run_folders)
    folders = {*backup_folders, *(paths.join(folder, BACKUPS_FOLDER) for folder in run_folders)}
    found = [path for folder in folders for path in backups_in(folder)]
    found += [path for folder in run_folders for path in stored_acceptances.records_on_disk(folder)]
    names = map(paths.base_name, found)
    earlier = [int(digits) for name in names if (digits := name.partition("-")[0]).isdecimal()]
    return max([time.time_ns() // 1000, *(fix_id + 1 for fix_id in earlier)])


def backup_name(fix_id: int, run_identity: str) -> str:
    return f"{fix_id}-{hashlib.sha256(os.fsencode(run_identity)).hexdigest()[:12]}{SUFFIX}"


def add_originals(archive: zipfile.ZipFile, entries: dict[str, Entry]) -> None:
    for path, entry in entries.items():
        _add_original(archive, path, entry)


def _add_original(archive: zipfile.ZipFile, path: str, entry: Entry) -> None:
    # The name is only for someone who unzips it by hand, and a zip's names must be text.
    entry.member = f"files/{ascii(entry.path)[1:-1]}"
    digest = hashlib.sha256()
    with open(path, "rb") as file, archive.open(entry.member, "w", force_zip64=True) as member:
        status = os.fstat(file.fileno())
        for chunk in chunks_of(file):
            digest.update(chunk)
            member.write(chunk)
    entry.before, entry.mode, entry.modified_ns = digest.hexdigest(), status.st_mode & 0o777, status.st_mtime_ns


def add_manifest(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    archive.writestr(_MANIFEST, json.dumps(asdict(manifest), indent=1))


def read_manifest(path: str) -> Manifest:
    from pydantic import TypeAdapter

    try:
        with zipfile.ZipFile(path) as archive:
            document = json.loads(archive.read(_MANIFEST))
        if document["format_version"] != FORMAT_VERSION:
            raise ProfrepairError("this backup was written by a later profrepair; upgrade to use it")
        manifest = TypeAdapter(Manifest).validate_python(document)
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError) as error:
        raise ProfrepairError("this backup is damaged; `unzip` may still get the originals out of it") from error
    for name in [*(entry.path for entry in manifest.entries), *manifest.removed_folders]:
        parts = PurePosixPath(name).parts
        if not parts or name.startswith("/") or ".." in parts or "\0" in name:
            raise ProfrepairError(f"this backup names {name!r}, which is outside its run, and so was not used")
    return manifest
