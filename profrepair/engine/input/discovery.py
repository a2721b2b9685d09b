"""Finds the files under the paths that the user named."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError, cause_of, describe_fault
from profrepair.core.pickling import pickled_as_tuple
from profrepair.core.repairs import STATE_FOLDER, TEMPORARY_SUFFIX
from profrepair.core.results import Problem
from profrepair.engine.config.patterns import Exclusions
from profrepair.engine.config.rules import LINK_NOT_FOLLOWED
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import Folder
from profrepair.formats.registry import FORMATS

PASSED_OVER_FOLDERS = frozenset({STATE_FOLDER, ".git", "__MACOSX"})
STANDARD_INPUT = "-"


@pickled_as_tuple
class Input(NamedTuple):
    """A file to read."""

    path: str
    size: int
    named: bool = False
    is_stream: bool = False
    """Standard input or a pipe, which only this process can read."""
    members: tuple[str, ...] = ()
    """The paths in this archive that were named, if it was not named whole."""


class Folders(dict[str, Folder]):
    """Listings by path. A folder that was not walked is listed when it is first asked for."""

    def __missing__(self, path: str) -> Folder:
        folder = self[path] = Folder()
        with contextlib.suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                (folder.folders if os.path.isdir(entry.path) else folder.files).add(entry.name)
        return folder


@dataclass
class Inventory:
    """The files and folders under the named paths."""

    roots: list[str] = field(default_factory=list)
    """The paths that were named and exist."""
    inputs: list[Input] = field(default_factory=list)
    folders: Folders = field(default_factory=Folders)
    walked: set[str] = field(default_factory=set)
    findings: Collector = field(default_factory=lambda: Collector("."))
    problems: list[Problem] = field(default_factory=list)


def has_usual_name(name: str) -> bool:
    return any(format.has_usual_name(name) for format in FORMATS)


def problem_of(path: str, error: Exception) -> Problem:
    """One bad input never stops the others, even through a fault of ours."""
    if isinstance(error, OSError):
        return Problem(path=path, message=cause_of(error))
    return Problem(path=path, message=str(error) if isinstance(error, ProfrepairError) else describe_fault(error))


def discover(
    named_paths: Iterable[str], leave_out: Iterable[str] = (), exclusions: Exclusions | None = None
) -> Inventory:
    """`leave_out` holds files and folders that are profrepair's own, such as the one that output goes to."""
    walk = _Walk(set(map(os.path.realpath, leave_out)), exclusions or Exclusions())
    files = []
    for given in named_paths:
        if given == STANDARD_INPUT:
            walk.inventory.roots.append(given)
            files.append(Input(given, 0, named=True, is_stream=True))
            continue
        path = str(PurePosixPath(given)) if given else given
        try:
            status = os.stat(path)
        except OSError as error:
            if archive := next(filter(os.path.isfile, paths.lineage(path)), None):
                walk.inventory.roots.append(path)
                files.append(Input(archive, os.path.getsize(archive), named=True, members=(path,)))
            else:
                walk.inventory.problems.append(Problem(path=path, message=_cause_at(path, error)))
            continue
        walk.inventory.roots.append(path)
        if stat.S_ISDIR(status.st_mode):
            walk.enter(path)
        else:
            files.append(Input(path, status.st_size, named=True, is_stream=not stat.S_ISREG(status.st_mode)))
    walk.add_named(files)
    return walk.inventory


def _cause_at(path: str, error: OSError) -> str:
    if error.errno == errno.ENOENT and os.path.islink(path):
        return f"it is a link to {os.readlink(path)}, which does not exist"
    return cause_of(error)


class _Walk:
    """Adds folders and named files to one inventory."""

    def __init__(self, leave_out: set[str], exclusions: Exclusions) -> None:
        self.inventory = Inventory()
        self._exclusions = exclusions
        self._left_out_names: dict[str, set[str]] = {}
        """By the real path of their folder."""
        for path in leave_out:
            self._left_out_names.setdefault(paths.parent(path), set()).add(paths.base_name(path))
        self._spellings: dict[str, str] = {}
        """How each folder was first written, by its real path: a folder that is named twice is read once."""

    def enter(self, root: str) -> None:
        real_root = os.path.realpath(root)
        exclusions = self._exclusions.within(root)
        waiting = [(root, real_root)]
        while waiting:
            path, real_path = waiting.pop()
            if real_path in self._spellings:
                continue
            self._spellings[real_path] = path
            try:
                with os.scandir(path) as scan:
                    entries = list(scan)
            except OSError as error:
                self.inventory.problems.append(Problem(path=path, message=cause_of(error)))
                continue
            self.inventory.walked.add(path)
            folder = self.inventory.folders[path] = Folder()
            left_out = self._left_out_names.get(real_path, ())
            entries.reverse()
            while entries:
                # An entry keeps its file's status, which is larger than all else that is kept of a file.
                entry = entries.pop()
                if entry.name in left_out:
                    continue
                inner, is_folder = paths.join(path, entry.name), entry.is_dir(follow_symlinks=False)
                if exclusions.cover(inner, is_folder):
                    # It is still there: not missing from its run, and not free to be written over.
                    (folder.folders if is_folder else folder.files).add(entry.name)
                elif not is_folder:
                    self._add(entry, inner, folder, real_root)
                elif entry.name not in PASSED_OVER_FOLDERS:
                    folder.folders.add(entry.name)
                    waiting.append((inner, paths.join(real_path, entry.name)))

    def add_named(self, files: list[Input]) -> None:
        named: dict[str, Input] = {}
        spellings: dict[str, str] = {}
        for file in files:
            folder = paths.parent(file.path)
            if folder not in spellings:
                spellings[folder] = self._spellings.setdefault(os.path.realpath(folder), folder)
            path = file.path if file.is_stream else paths.join(spellings[folder], paths.base_name(file.path))
            earlier = named.get(path)
            members = earlier.members + file.members if earlier else file.members
            is_whole = (
                not file.members or (earlier and not earlier.members) or spellings[folder] in self.inventory.walked
            )
            named[path] = file._replace(path=path, members=() if is_whole else members)
        walked = [file for file in self.inventory.inputs if file.path not in named]
        self.inventory.inputs = sorted([*walked, *named.values()], key=lambda file: paths.natural_order(file.path))

    def _add(self, entry: os.DirEntry[str], path: str, folder: Folder, real_root: str) -> None:
        try:
            status = entry.stat()
        except OSError as error:
            if has_usual_name(entry.name) or not entry.is_symlink():
                self.inventory.problems.append(Problem(path=path, message=_cause_at(path, error)))
            elif error.errno == errno.ELOOP:
                self.inventory.findings.flag(LINK_NOT_FOLLOWED, cause_of(error), path=path)
            return
        if stat.S_ISDIR(status.st_mode):
            self._note_folder_link(path, real_root)
        elif stat.S_ISREG(status.st_mode) and not entry.name.endswith(TEMPORARY_SUFFIX):
            folder.files.add(entry.name)
            self.inventory.inputs.append(Input(path, status.st_size))

    def _note_folder_link(self, path: str, real_root: str) -> None:
        target = os.path.realpath(path)
        if target in paths.lineage(os.path.realpath(paths.parent(path))):
            self.inventory.findings.flag(
                LINK_NOT_FOLLOWED, "the link points to a folder above it, which makes a loop", path=path
            )
        elif real_root not in paths.lineage(target):
            self.inventory.findings.flag(LINK_NOT_FOLLOWED, f"the link points to the folder {target}", path=path)
