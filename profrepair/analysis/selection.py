"""The part of a profile that the user asked for."""

import re
from collections.abc import Sequence

from profrepair.core.errors import ProfrepairError
from profrepair.core.text import listed
from profrepair.model import Profile, Thread

ONLY_A_SUMMARY = "the file holds only a summary, so thread 0.0.0 stands for the total of all threads"

_THREAD = re.compile(r"-?\d{1,10}(?:[.,]\d{1,20}){0,2}", re.ASCII)


def place_of(thread: Thread) -> tuple[int, int, int]:
    return thread.node, thread.context, thread.thread


def label_of(thread: Thread) -> str:
    place = ".".join(map(str, place_of(thread)))
    return f"{place} ({thread.device})" if thread.device else place


def with_threads(profile: Profile, wanted: Sequence[str]) -> Profile:
    """Each of `wanted` is a rank, or node.context.thread."""
    kept: set[int] = set()
    for text in wanted:
        if not _THREAD.fullmatch(text):
            raise ProfrepairError(
                f"--thread takes a rank, such as 3, or node.context.thread, such as 3.0.1: not {text}"
            )
        start = tuple(map(int, re.split("[.,]", text)))
        found = {index for index, thread in enumerate(profile.threads) if place_of(thread)[: len(start)] == start}
        if not found:
            held = listed(map(label_of, profile.threads), 8) or "none"
            raise ProfrepairError(f"{profile.path}: it has no thread {text}, but {held}")
        kept |= found
    if not wanted:
        return profile
    # The statistics are those of all threads.
    return profile.model_copy(update={"threads": [profile.threads[index] for index in sorted(kept)], "statistics": []})
