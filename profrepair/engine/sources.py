"""Finds the source files that a profile refers to."""

import itertools
import operator
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from profrepair import limits, paths
from profrepair.formats.reading import SourceCode


class Sources:
    """Looks by name under the folders of `--source`, then at the path that the profile records."""

    def __init__(self, folders: tuple[str, ...] = (), only_in_folders: bool = False) -> None:
        self._folders = folders
        self._only_in_folders = only_in_folders

    def find(self, recorded_path: str, profile_path: str) -> Iterator[SourceCode]:
        if "\0" in recorded_path:
            return
        parts = recorded_path.replace("\\", "/").split("/")[::-1]
        by_name = sorted(
            self._by_name.get(parts[0], ()),
            key=lambda path: (-_parts_in_common(parts, path), path),
        )
        recorded = [] if self._only_in_folders else [paths.join(paths.parent(profile_path), recorded_path)]
        for path in dict.fromkeys([*by_name, *recorded]):
            try:
                # A profile may name any path, and a device or a pipe would never end.
                if not os.path.isfile(path) or os.path.getsize(path) > limits.WHOLE_FILE_BYTES:
                    continue
                with open(path, "rb") as file:
                    content = file.read()
            except OSError:
                continue
            yield SourceCode(path, content)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for top in self._folders:
            for folder, _, names in os.walk(top):
                for name in names:
                    found[name].append(os.path.join(folder, name))
        return found


def _parts_in_common(last_parts_first: list[str], path: str) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, last_parts_first, reversed(path.split("/")))))
