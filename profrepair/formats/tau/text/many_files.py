"""Reads many text profiles in one pass, since a numpy call on one small file costs more than its rows do.

The rows of all files are joined, parsed and screened together. This takes only files that are just as TAU's runtime
writes them, and in which no rule finds anything. Every other file is left to `reader.read_text`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from profrepair.core.repairs import Edit
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import SmallFile
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau import metadata
from profrepair.formats.tau.facts import FileFacts, ThreadFacts
from profrepair.formats.tau.file_names import FINAL_PREFIX, split_name
from profrepair.formats.tau.metadata_templates import MetadataParser
from profrepair.formats.tau.text import pprof_limits
from profrepair.formats.tau.text.bulk import Shape, parse_sound
from profrepair.formats.tau.text.grammar import AGGREGATES_LINE, EVENTS_HEADING_LINE, HEADING
from profrepair.formats.tau.text.loader import ThreadLoader
from profrepair.formats.tau.text.rows import Positions, TextRows
from profrepair.formats.tau.values import ThreadAudit, have_odd_events, note_plain_threads

_START = re.compile(
    rb"([1-9]\d{0,8}) templated_functions_MULTI_((?!.*ProfileCalls)[\w:.-]{1,%d})\n%b # (?=<metadata>)"
    % (pprof_limits.LONGEST_METRIC, HEADING)
)
_AGGREGATES = b"\n%b\n" % AGGREGATES_LINE
_EVENTS_START = re.compile(rb"([1-9]\d{0,8}) userevents\n%b\n" % EVENTS_HEADING_LINE)
_TIMERS, _EVENTS = Shape(5, has_groups=True, ends_in_zero=True), Shape(5, has_groups=False)
_FIRST_TIMER_LINE = 3
_PARTS = 10


class _JoinedRows(NamedTuple):
    """One table of several files."""

    rows: TextRows
    bounds: Positions
    """The first row of each file, and then the number of rows."""

    def of_file(self, index: int, first_line: int) -> TextRows:
        return self.rows.part(int(self.bounds[index]), int(self.bounds[index + 1]), first_line)


@dataclass(slots=True)
class _File:
    facts: ThreadFacts
    metadata: dict[str, str]
    metadata_end: int
    timer_count: int
    timer_text: bytes
    event_count: int
    event_text: bytes


def parse_together(files: Sequence[SmallFile]) -> list[Callable[[Reading], None] | None]:
    """See `Format.parse_together`."""
    parser = MetadataParser()
    split = [_split(file, parser) for file in files]
    parsed = iter(_parsed([file for file in split if file]))
    return [next(parsed) if file else None for file in split]


def _split(file: SmallFile, parser: MetadataParser) -> _File | None:
    """Takes a file apart at the lines that are no rows."""
    data, numbered = file.content, split_name(file.name)
    start = _START.match(data)
    if start is None or numbered is None or numbered[0] != FINAL_PREFIX or not data.isascii():
        return None
    timers_start = data.find(b"\n", start.end()) + 1
    timers_end = data.rfind(_AGGREGATES, timers_start) + 1
    raw = data[start.end() : timers_start].rstrip(b" \n")
    if not timers_end or not raw.endswith(metadata.CLOSING) or len(raw) >= pprof_limits.LONGEST_METADATA:
        return None
    events_start = timers_end + len(_AGGREGATES) - 1
    events = _EVENTS_START.match(data, events_start)
    if (events is None and events_start < len(data)) or (attributes := parser.parse(raw)) is None:
        return None
    facts = ThreadFacts(numbered[1], attributes.get(metadata.METRIC_NAME) or start[2].decode())
    facts.note_metadata(attributes)
    event_table = (int(events[1]), data[events.end() :]) if events else (0, b"")
    return _File(facts, attributes, start.end() + len(raw), int(start[1]), data[timers_start:timers_end], *event_table)


def _parsed(files: list[_File]) -> list[Callable[[Reading], None] | None]:
    """Where some row is at fault, the files are split into ever smaller parts, until its file stands alone."""
    if not files:
        return []
    timers = _joined([file.timer_text for file in files], [file.timer_count for file in files], _TIMERS)
    events = timers and _joined([file.event_text for file in files], [file.event_count for file in files], _EVENTS)
    if timers is None or events is None:
        size = -(-len(files) // _PARTS)
        parts = (files[start : start + size] for start in range(0, len(files), size))
        return [fill for part in parts for fill in _parsed(part)] if len(files) > 1 else [None]
    are_plain = note_plain_threads([file.facts for file in files], timers.rows, timers.bounds)
    odd_events = have_odd_events(events.rows.values, events.bounds)
    return [
        partial(_fill, file, timers, events, index)
        if (is_plain or _timers_pass(file, timers, index)) and (not is_odd or _events_pass(file, events, index))
        else None
        for index, (file, is_plain, is_odd) in enumerate(zip(files, are_plain, odd_events, strict=True))
    ]


def _joined(texts: list[bytes], counts: list[int], shape: Shape) -> _JoinedRows | None:
    """None unless each text is as many sound rows as its count says."""
    data, bounds = b"".join(texts), np.array([0, *counts]).cumsum()
    if not bounds[-1]:
        return _JoinedRows(TextRows.none(shape.width), bounds)
    rows = parse_sound(data, 0, 0, 1, shape)
    if rows is None or len(rows.ends) != bounds[-1] or pprof_limits.has_long_rows(rows):
        return None
    ends = np.concatenate([[0], rows.ends])[bounds[1:]]
    return _JoinedRows(rows, bounds) if np.array_equal(ends, np.array(list(map(len, texts))).cumsum()) else None


def _timers_pass(file: _File, timers: _JoinedRows, index: int) -> bool:
    """For a thread that the screening could not settle, such as one with kernels."""
    findings = Collector("")
    audit = ThreadAudit(file.facts, file.metadata, findings)
    audit.add_timers(timers.of_file(index, _FIRST_TIMER_LINE))
    audit.check_sums()
    return not findings.diagnoses


def _events_pass(file: _File, events: _JoinedRows, index: int) -> bool:
    findings = Collector("")
    garbage = ThreadAudit(file.facts, file.metadata, findings).add_events(events.of_file(index, 0))
    return not garbage and not findings.diagnoses


def _fill(file: _File, timers: _JoinedRows, events: _JoinedRows, index: int, reading: Reading) -> None:
    file.facts.events = file.event_count
    reading.layout, reading.summary = "text", FileFacts([file.facts])
    reading.holds_no_records()
    if not (reading.repairing or reading.builder):
        return
    own_timers, own_events = timers.of_file(index, _FIRST_TIMER_LINE), events.of_file(index, 0)
    if reading.repairing:
        reading.checksum_values(own_timers.values, "timer")
        reading.checksum_values(own_events.values, "event")
        site = file.metadata_end - len(metadata.CLOSING)
        reading.place_marks = partial(metadata.insert_marks, Edit(site, site), b"", 0)
    if reading.builder:
        loader = ThreadLoader(reading.builder, file.facts, file.metadata)
        loader.add_timers(own_timers)
        if file.event_count:
            loader.add_events(own_events)
        loader.finish()
