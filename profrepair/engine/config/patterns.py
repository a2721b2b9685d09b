"""Patterns for paths, written as in a .gitignore file."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns:
    """Patterns that are relative to one folder."""

    def __init__(self, lines: Iterable[str], folder: str = ".") -> None:
        """A pattern with a slash in it starts at `folder`."""
        self._lines = tuple(lines)
        self._folder = os.path.realpath(folder)
        self._relative_folders: dict[str, str] = {}
        if self._lines:
            _compiled(self._lines)

    def __reduce__(self) -> tuple[object, ...]:
        return Patterns, (self._lines, self._folder)

    def match(self, path: str, is_folder: bool = False) -> bool:
        if not self._lines:
            return False
        folder, name = paths.parent(path), paths.base_name(path)
        if name in (".", ".."):
            folder, name, is_folder = path, "", False
        if folder not in self._relative_folders:
            relative = paths.relative(os.path.realpath(folder), self._folder)
            self._relative_folders[folder] = "" if relative == "." else f"{relative}/"
        relative_path = self._relative_folders[folder] + name + ("/" if is_folder else "")
        return bool(relative_path) and _compiled(self._lines).match_file(relative_path)


@dataclass(frozen=True)
class Exclusions:
    """What a walk passes over, in folders and in archives alike."""

    patterns: tuple[Patterns, ...] = ()
    all_but: tuple[str, ...] = ()
    """Where only some paths in an archive were named."""

    def cover(self, path: str, is_folder: bool = False) -> bool:
        if self.all_but and not any(_is_in_line(path, named) for named in self.all_but):
            return True
        return bool(self.patterns) and any(each.match(path, is_folder) for each in self.patterns)

    def within(self, root: str) -> "Exclusions":
        """What the user names is checked, even where it is excluded."""
        return replace(self, patterns=tuple(each for each in self.patterns if not each.match(root, is_folder=True)))


def _is_in_line(one: str, other: str) -> bool:
    return f"{one}/".startswith(f"{other}/") or other.startswith(f"{one}/")


@cache
def _compiled(lines: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    for line in lines:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):
            raise ProfrepairError(f"{line!r} is not a valid pattern for paths") from None
    # People write ./build, which git would never match.
    return GitIgnoreSpec.from_lines(re.sub(r"^(!?)\./", r"\1/", line) for line in lines)
