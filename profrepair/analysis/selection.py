"""The part of a profile that the user asked for."""

import re
from collections.abc import Sequence

import numpy as np

from profrepair.core.errors import ProfrepairError
from profrepair.core.text import listed
from profrepair.model import Kind, Profile, Thread
from profrepair.model.totals import Cells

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


def summary_as_thread(profile: Profile) -> Profile | None:
    """Where the writer kept only statistics, as with TAU_SUMMARY, a profile whose one thread holds the total."""
    total = next((statistic for statistic in profile.statistics if statistic.name == "total"), None)
    if total is None or any(len(thread.timers) for thread in profile.threads):
        return None
    metadata = profile.threads[0].metadata if profile.threads else {}
    thread = Thread(node=0, context=0, thread=0, metadata=metadata, timers=total.timers, events=total.events)
    return profile.model_copy(update={"threads": [thread], "statistics": []})


def metric_named(profile: Profile, name: str) -> int:
    names = [metric.name for metric in profile.metrics]
    found = [index for index, each in enumerate(names) if each == name]
    found = found or [index for index, each in enumerate(names) if each.lower() == name.lower()]
    if not found:
        raise ProfrepairError(f"{profile.path}: it has no metric {name}, but {listed(names, 12) or 'none'}")
    return found[0]


def usual_metric(profile: Profile, cells: Cells) -> int | None:
    """The first metric that these rows have values for, a time before any count.

    Copies decide only where there is nothing else: without CUPTI, PGI times them on the device, and no kernel.
    """
    is_copy = np.array([symbol.kind is Kind.COPY for symbol in profile.symbols], bool)
    others = cells.where(~is_copy[cells.symbol])
    measured = [metric for metric in range(len(profile.metrics)) if cells.has(metric)]
    return min(measured, key=lambda at: (not others.total(at), profile.metrics[at].unit != "us"), default=None)
