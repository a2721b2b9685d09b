"""Paths as plain strings, which serve for members of archives too. Nothing here touches the disk."""

import posixpath
import re
from collections.abc import Iterator

_DIGITS = re.compile(r"(\d{1,30})", re.ASCII)


def parent(path: str) -> str:
    """As `posixpath.dirname`, which is too slow for a call on each of a hundred thousand files."""
    folder, slash, _ = path.rpartition("/")
    return folder.rstrip("/") or folder + slash or "."


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def join(folder: str, name: str) -> str:
    if folder == "." or not folder or name.startswith("/"):
        return name
    return folder + name if folder.endswith("/") else f"{folder}/{name}"


def relative(path: str, folder: str) -> str:
    return posixpath.relpath(path, folder)


def has_archive_suffix(path: str) -> bool:
    """The names that results are packed under. A jar or a wheel is an archive too, but never of profiles."""
    tars = (".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst", ".tgz", ".tbz", ".tbz2", ".txz", ".tzst")
    return path.lower().endswith((*tars, ".zip")) and not base_name(path).startswith("._")


def lineage(path: str) -> Iterator[str]:
    """The path, then each folder above it."""
    yield path
    while (above := parent(path)) != path:
        yield (path := above)


def natural_order(path: str) -> str:
    """A sort key that puts `profile.9` before `profile.10`, and a folder's files together."""
    return _DIGITS.sub(lambda number: f"0{len(number[0]):02}{number[0]}", path).replace("/", "\0")
