"""The folders and links that an archive would leave on disk. No name in it can lead out of it."""

import posixpath
from enum import Enum, auto

from profrepair.core import limits, paths
from profrepair.core.errors import ExpansionError
from profrepair.formats.api.format import Folder

_MOST_LINKS_IN_A_ROW = 40


class DeadEnd(Enum):
    LOOP = auto()
    OUTSIDE = auto()


def within_limits(name: str) -> str:
    if len(name) > limits.MEMBER_NAME_BYTES or name.count("/") > limits.MEMBER_FOLDERS:
        raise ExpansionError(
            f"a member's name has over {limits.MEMBER_NAME_BYTES:,} characters or {limits.MEMBER_FOLDERS} folders, "
            "which is the limit"
        )
    return name


def inner_path(name: str) -> str:
    """A member's path from the top of its archive, without `./`, `../` or a leading slash. The top is `.`."""
    return posixpath.normpath("/" + within_limits(name).partition("\0")[0]).lstrip("/") or "."


class Tree:
    """Its paths are inner paths."""

    def __init__(self) -> None:
        self.folders = {".": Folder()}
        self.links: dict[str, str] = {}
        """The targets of the symbolic links."""

    def add_folder(self, path: str) -> list[str]:
        """Gives the folders that are new: an archive need not list those above a file."""
        new = []
        while path not in self.folders:
            new.append(path)
            path = paths.parent(path)
        for folder in reversed(new):
            self.folders[folder] = Folder()
            self.folders[paths.parent(folder)].folders.add(paths.base_name(folder))
        return new

    def list_file(self, path: str) -> None:
        self.folders[paths.parent(path)].files.add(paths.base_name(path))

    def resolve(self, path: str) -> str | DeadEnd:
        waiting, reached, followed = path.split("/")[::-1], ".", 0
        while waiting:
            part = waiting.pop()
            if part == "..":
                if reached == ".":
                    return DeadEnd.OUTSIDE
                reached = paths.parent(reached)
            elif (target := self.links.get(paths.join(reached, part))) is not None:
                followed += 1
                if followed > _MOST_LINKS_IN_A_ROW:
                    return DeadEnd.LOOP
                if target.startswith("/"):
                    return DeadEnd.OUTSIDE
                waiting += target.split("/")[::-1]
            elif part not in ("", "."):
                reached = paths.join(reached, part)
        return reached
