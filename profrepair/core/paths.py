"""Paths as plain strings, which serve for members of archives too. Nothing here touches the disk."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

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
    parts = _DIGITS.split(path)
    parts[1::2] = map(_with_its_length, parts[1::2])
    return "".join(parts).replace("/", "\0")


@lru_cache(maxsize=1024)
def _with_its_length(digits: str) -> str:
    return f"0{len(digits):02}{digits}"
