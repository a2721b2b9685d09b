"""Writes a profile of any format as a TAU text run, in the shape that TAU's runtime gives it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from profrepair.core.meaning import Kind
from profrepair.core.repairs import Mark
from profrepair.formats.tau import gpu, metadata, names
from profrepair.formats.tau.facts import Place
from profrepair.formats.tau.metrics import folder_of
from profrepair.formats.tau.numbers import spell
from profrepair.formats.tau.text.grammar import AGGREGATES_LINE, EVENTS_HEADING_LINE, HEADING

if TYPE_CHECKING:
    from profrepair.model import Profile, Symbol, Thread

IDLE_TIMER = names.ROOT
"""On a GPU's thread, TAU keeps the idle time in the root, and every other timer is work."""
_GROUPS = {Kind.KERNEL: names.KERNEL_GROUP, Kind.COPY: names.COPY_GROUP, Kind.CALLPATH: "TAU_CALLPATH"}


def text_run(
    profile: "Profile", marks_of: Callable[["Thread"], Sequence[Mark]] = lambda _: ()
) -> Iterator[tuple[str, bytes]]:
    """The relative path and the content of each file. Several metrics each get a MULTI__ folder.

    TAU has no way to leave a value out: one that the profile does not give is written as 0.
    """
    labels = [_label(profile, symbol) for symbol in profile.symbols]
    metrics = [metric.name for metric in profile.metrics] or ["TIME"]
    folders = [f"{folder_of(metric)}/" for metric in metrics] if len(metrics) > 1 else [""]
    for column, (metric, folder) in enumerate(zip(metrics, folders, strict=True)):
        if folders.index(folder) < column:
            folder = f"{folder[:-1]}_{column}/"
        for thread in profile.threads:
            attributes = _attributes(profile, thread, marks_of(thread))
            content = _file(metric, attributes, _timer_rows(thread, column, labels), _event_rows(thread, labels))
            yield f"{folder}profile.{Place(thread.node, thread.context, thread.thread)}", content


def empty_profile(metric: str, mark: Mark | None = None) -> bytes:
    return _file(metric, dict(metadata.mark_attributes([mark] if mark else [])), [], [])


def _file(metric: str, attributes: dict[str, str], timers: list[bytes], events: list[bytes]) -> bytes:
    # hatchet takes the first value for the metric's name.
    pairs = [(metadata.METRIC_NAME, metric), *(pair for pair in attributes.items() if pair[0] != metadata.METRIC_NAME)]
    lines = [
        b"%d templated_functions_MULTI_%b" % (len(timers), _on_one_line(metric).replace(b" ", b"_")),
        b"%b # <metadata>%b</metadata>" % (HEADING, metadata.attributes_xml(pairs)),
        *timers,
        AGGREGATES_LINE,
        *([b"%d userevents" % len(events), EVENTS_HEADING_LINE, *events] if events else []),
    ]
    return b"\n".join(lines) + b"\n"


def _attributes(profile: "Profile", thread: "Thread", marks: Sequence[Mark]) -> dict[str, str]:
    attributes = {**profile.metadata, **thread.metadata}
    is_told_by_rows = profile.format == "tau" and thread.device == gpu.UNNAMED_DEVICE.title
    if thread.device and not (gpu.device_of(attributes) or is_told_by_rows):
        attributes.update({"CUDA Device": "0", "GPU[0] Name": thread.device})
    present = metadata.marks_in(attributes)
    attributes.update(metadata.mark_attributes((mark for mark in marks if mark not in present), len(present)))
    return attributes


def _label(profile: "Profile", symbol: "Symbol") -> tuple[bytes, bytes]:
    """A row's name and group. A part of a routine becomes a callpath, which viewers know not to count twice."""
    name, group = symbol.name, _GROUPS.get(symbol.kind, "TAU_DEFAULT")
    if profile.format == "tau":
        group = symbol.group or group
    elif symbol.repeats and symbol.parent is not None:
        name = f"{_label(profile, profile.symbols[symbol.parent])[0].decode()} {names.PATH_ARROW} {name}"
        group = _GROUPS[Kind.CALLPATH]
    elif symbol.repeats and symbol.kind is not Kind.CALLPATH:
        group = names.PARAMETER_GROUP
    return _on_one_line(name) or b"(unnamed)", _on_one_line(group).replace(b'"', b"'")


def _on_one_line(text: str) -> bytes:
    return b" ".join(text.encode("utf-8", "backslashreplace").replace(b"\0", b" ").split())


def _timer_rows(thread: "Thread", column: int, labels: list[tuple[bytes, bytes]]) -> list[bytes]:
    timers = thread.timers
    if not len(timers):
        return []
    exclusive, inclusive = np.full((2, len(timers)), np.nan)
    if timers.exclusive.shape[1]:
        exclusive, inclusive = timers.exclusive[:, column], timers.inclusive[:, column]
    inclusive = np.where(np.isnan(inclusive), exclusive, inclusive)
    values = np.column_stack([timers.calls, timers.subcalls, exclusive, inclusive])
    rows = zip(timers.symbol.tolist(), np.where(np.isnan(values), 0, values).tolist(), strict=True)
    return [b'"%b" %b 0 GROUP="%b" ' % (labels[symbol][0], _numbers(row), labels[symbol][1]) for symbol, row in rows]


def _event_rows(thread: "Thread", labels: list[tuple[bytes, bytes]]) -> list[bytes]:
    events = thread.events
    values = np.column_stack([events.samples, events.maximum, events.minimum, events.mean, events.sum_of_squares])
    rows = zip(events.symbol.tolist(), values.tolist(), strict=True)
    return [b'"%b" %b' % (labels[symbol][0], _numbers(row)) for symbol, row in rows]


def _numbers(values: Iterable[float]) -> bytes:
    return b" ".join(map(spell, values))
