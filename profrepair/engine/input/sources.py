"""Finds the source files that a profile refers to."""

import contextlib
import itertools
import operator
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from profrepair.core import limits, paths
from profrepair.formats.api.reading import SourceCode


class Sources:
    """Looks by name under the folders of `--source`, then at the path that the profile records."""

    def __init__(self, folders: tuple[str, ...] = (), only_in_folders: bool = False) -> None:
        self._folders = folders
        self._only_in_folders = only_in_folders
        self.unpacked: dict[str, bytes] = {}
        """Source files that were taken out of archives, by path."""
        self._asked: list[str] | None = None

    @contextlib.contextmanager
    def noting_requests(self) -> Iterator[list[str]]:
        """Gives the recorded paths that are looked for meanwhile."""
        outer, self._asked = self._asked, []
        try:
            yield self._asked
        finally:
            self._asked = outer

    def find(self, recorded_path: str, profile_path: str) -> Iterator[SourceCode]:
        if "\0" in recorded_path:
            return
        parts = recorded_path.replace("\\", "/").split("/")[::-1]
        by_name = sorted(
            self._by_name.get(parts[0], ()),
            key=lambda path: (-_parts_in_common(parts, path), path),
        )
        recorded = [] if self._only_in_folders else [paths.join(paths.parent(profile_path), recorded_path)]
        if self._asked is not None:
            self._asked += recorded
        for path in dict.fromkeys([*by_name, *recorded]):
            if path in self.unpacked:
                yield SourceCode(path, self.unpacked[path])
                continue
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
