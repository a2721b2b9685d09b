"""What a valid text file can hold that overflows pprof's buffers or misleads it."""

import hashlib
import re

import numpy as np

from profrepair.core.repairs import Edit, Repair, for_viewer, safe
from profrepair.core.text import decode, shorten
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau import gpu, metadata, rules
from profrepair.formats.tau.text.rows import Positions, TextRows

_LINE_BUFFER = 64 * 1024
_TAG_BUFFER = 64
_MULTI_TAG = b"templated_functions_MULTI_"
_NO_ROW = "the first two lines hold no row"
LONGEST_METRIC = _TAG_BUFFER - 1 - len(_MULTI_TAG)
LONGEST_METADATA = _LINE_BUFFER - 100
_KEPT_OF_A_NAME = 1000
_KEPT_OF_A_VALUE = 200
_ATTRIBUTE = re.compile(rb"<attribute><name>((?:(?!</?attribute>).)*?)</name>(?:(?!</?attribute>).)*</attribute>")
_NEEDED_ATTRIBUTE = re.compile(
    rb"profrepair|(?:Metric|Node|MPI Processor|GPU\[\d+\]) Name|Hostname|pid|Executable|(?:\w+ )?Timestamp"
    rb"|TAU Version|TAU Makefile|TAU Config|TAU_COMPENSATE|" + gpu.THREAD_ATTRIBUTES
)
_ROOM_FOR_MARKS = 2000
_LONG_TEXT = re.compile(rb"(<value>(?:<!\[CDATA\[)?)((?:(?!</value>|\]\]>|<value>).){%d,})" % (2 * _KEPT_OF_A_VALUE))


def check_tag(line: Line, span: tuple[int, int], metric: str, has_metric_attribute: bool, reading: Reading) -> None:
    tag = line.text[span[0] : span[1]]
    start, end = line.offset + span[0], line.offset + span[1]
    if len(tag) >= _TAG_BUFFER:
        short = tag[: _TAG_BUFFER - 1].decode("utf-8", "ignore").encode()
        # The metadata must keep the whole name, which is the one that ParaProf shows.
        repair = for_viewer(safe("shortened the metric's name on line 1", Edit(start, end, short), proof=_NO_ROW))
        message = f"the metric's name has {len(tag) - len(_MULTI_TAG)} characters, and pprof has room for 37"
        reading.flag(
            rules.TOO_LONG_FOR_PPROF, message, line=line.number, repair=repair if has_metric_attribute else None
        )
    elif b"MULTI" not in tag and tag not in (b"templated_functions", b"templated_functions_hw_counters"):
        repair = for_viewer(
            safe("named the metric as the runtime does", Edit(start, end, _MULTI_TAG + metric.encode()), proof=_NO_ROW)
        )
        message = f"pprof takes `{shorten(decode(tag), 60)}` for an obsolete format"
        reading.flag(rules.NOT_FOR_PPROF, message, line=line.number, repair=repair)


def check_metadata(raw: bytes, offset: int, line: int, reading: Reading) -> None:
    if len(raw) < LONGEST_METADATA:
        return
    edits = [
        Edit(offset + found.start(2), offset + found.end(2), _shortened_value(found[2]))
        for found in _LONG_TEXT.finditer(raw)
    ]
    edits = [edit for edit in edits if b"<" not in edit.text or raw.startswith(b"CDATA[", edit.start - offset - 6)]
    description = "shortened the metadata's long values"
    if not _is_enough(raw, edits):
        description, edits = "left out the metadata's last attributes", _last_attributes(raw, offset, edits)
    repair = for_viewer(safe(description, *edits, proof=_NO_ROW)) if _is_enough(raw, edits) else None
    message = f"the metadata has {len(raw):,} bytes, and pprof up to TAU 2.27.1 has room for {_LINE_BUFFER:,}"
    # TAU's commit 93f110bae, of June 2018, made pprof skip the rest of this line.
    effect = "That pprof crashes. ParaProf and the pprof of TAU 2.28 or later open the file."
    remedy = "Use TAU 2.28 or later, or repair a copy with --for pprof."
    reading.flag(rules.TOO_LONG_FOR_PPROF, message, line=line, repair=repair, effect=effect, remedy=remedy)


def _is_enough(raw: bytes, edits: list[Edit]) -> bool:
    return len(raw) - sum(edit.end - edit.start - len(edit.text) for edit in edits) < LONGEST_METADATA


def _last_attributes(raw: bytes, offset: int, shortenings: list[Edit]) -> list[Edit]:
    """Removals that make the line fit, and the shortenings before them. What the checks of a run need stays."""
    kept, removals = list(shortenings), []
    excess = len(raw) - sum(edit.end - edit.start - len(edit.text) for edit in kept) - _LINE_BUFFER + _ROOM_FOR_MARKS
    for found in reversed(list(_ATTRIBUTE.finditer(raw))):
        if excess <= 0:
            break
        start, end = offset + found.start(), offset + found.end()
        if _NEEDED_ATTRIBUTE.match(found[1]) or metadata.parse_xml(found[0]) is None:
            continue
        while kept and kept[-1].start >= start:
            edit = kept.pop()
            if edit.start < end:
                excess += edit.end - edit.start - len(edit.text)
            else:
                removals.append(edit)
        removals.append(Edit(start, end))
        excess -= end - start
    return kept + removals


def check_groups(ends_before_first_group: list[Positions], reading: Reading) -> None:
    """pprof gives a row without a GROUP that of the row before, and crashes where there is none."""
    if not ends_before_first_group:
        return
    repair, count = group_repair(ends_before_first_group), sum(map(len, ends_before_first_group))
    message, effect = "the first timer has no GROUP, though later ones have", "pprof crashes."
    reading.flag(rules.NOT_FOR_PPROF, message, line=3, count=count, repair=repair, effect=effect)


def group_repair(row_ends: list[Positions]) -> Repair:
    edits = (Edit(end, end, b' GROUP="TAU_DEFAULT"') for ends in row_ends for end in ends.tolist())
    return for_viewer(safe("gave a GROUP to timers that had none", *edits, proof="no byte of a row goes"))


def has_long_rows(rows: TextRows) -> bool:
    return bool((rows.ends - rows.name_starts).max() >= _LINE_BUFFER - 2)


def check_rows(rows: TextRows, reading: Reading) -> None:
    if rows.ends[-1] - rows.name_starts[0] < _LINE_BUFFER - 2:
        return
    for row in np.flatnonzero(rows.ends - rows.name_starts >= _LINE_BUFFER - 2).tolist():
        name, start = rows.raw_name(row), rows.base + int(rows.name_starts[row])
        repair = for_viewer(
            safe(
                "shortened long names",
                Edit(start, start + len(name), _shortened_name(name)),
                proof="the hash keeps the names apart",
            )
        )
        message = f"this name has {len(name):,} bytes, and pprof has room for {_LINE_BUFFER:,} in a line"
        is_the_name = len(name) > _LINE_BUFFER // 2
        reading.flag(
            rules.TOO_LONG_FOR_PPROF,
            message,
            line=rows.line(row),
            excerpt=rows.excerpt(row),
            repair=repair if is_the_name else None,
        )


def _shortened_name(name: bytes) -> bytes:
    """Each step of a callpath is shortened as its flat row is. The hash keeps different names apart."""
    steps = [
        step
        if len(step) <= 2 * _KEPT_OF_A_NAME
        else b"%b... [%b]" % (_start_of(step, _KEPT_OF_A_NAME), hashlib.sha256(step.strip()).hexdigest()[:12].encode())
        for step in name.split(b" => ")
    ]
    short = b" => ".join(steps)
    if len(short) > _LINE_BUFFER // 2:
        digest = hashlib.sha256(name).hexdigest()[:12].encode()
        return b"%b => ... [%b] => %b" % (steps[0], digest, steps[-1])
    return short


def _shortened_value(text: bytes) -> bytes:
    return re.sub(rb"&[^;]*$", b"", _start_of(text, _KEPT_OF_A_VALUE)) + b"..."


def _start_of(text: bytes, size: int) -> bytes:
    return text[:size].decode("utf-8", "ignore").encode()
