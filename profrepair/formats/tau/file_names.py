"""TAU keeps a thread's numbers in its file's name, and a metric's name in its folder's."""

import re
from functools import lru_cache

from profrepair.core import paths
from profrepair.formats.tau.facts import Place

METRIC_FOLDER_PREFIX = "MULTI__"
FINAL_PREFIX = "profile"

_NUMBERED = re.compile(r"(.+?)\.(-1|\d{1,9})\.(\d{1,9})\.(\d{1,9})", re.ASCII | re.DOTALL)


@lru_cache(maxsize=16)
def split_name(name: str) -> tuple[str, Place] | None:
    """`profile.3.0.1` gives "profile" and the thread's place."""
    match = _NUMBERED.fullmatch(name)
    return (match[1], Place(int(match[2]), int(match[3]), int(match[4]))) if match else None


def prefix_of(name: str) -> str | None:
    match = _NUMBERED.fullmatch(name)
    return match and match[1]


def run_folder(path: str) -> str:
    folder = paths.parent(path)
    if METRIC_FOLDER_PREFIX not in folder:
        return folder
    return paths.parent(folder) if paths.base_name(folder).startswith(METRIC_FOLDER_PREFIX) else folder
