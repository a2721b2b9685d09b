"""Writes a trace in the layout of Kineto, PyTorch's profiler."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Slice(NamedTuple):
    category: str
    name: str
    pid: int
    tid: int
    start_ns: int
    """After the header's `baseTimeNanoseconds`."""
    duration_ns: int
    arguments: Mapping[str, object]


def _microseconds(nanoseconds: int) -> str:
    return f"{'-' * (nanoseconds < 0)}{abs(nanoseconds) // 1000}.{abs(nanoseconds) % 1000:03}"


def _event(*lines: str) -> str:
    return "  {\n" + "".join(f"    {line}\n" for line in lines) + "  }"


def _slice_events(each: Slice) -> Iterable[str]:
    """A launch and its kernel are each followed by one end of the arrow between them."""
    place, start = f'"pid": {each.pid}, "tid": {each.tid},', f'"ts": {_microseconds(each.start_ns)},'
    yield _event(
        f'"ph": "X", "cat": "{each.category}", "name": {json.dumps(each.name)}, {place}',
        f'{start} "dur": {_microseconds(each.duration_ns)},',
        '"args": {',
        f"  {json.dumps(dict(each.arguments))[1:-1]}",
        "}",
    )
    if "correlation" in each.arguments:
        phase, binding = ("f", ', "bp": "e"') if "stream" in each.arguments else ("s", "")
        arrow = f'"ph": "{phase}", "id": {each.arguments["correlation"]}, {place} {start}'
        yield _event(arrow, f'"cat": "ac2g", "name": "ac2g"{binding}')


def trace_bytes(header: Mapping[str, object], slices: Iterable[Slice], labels: Mapping[int, str], end_ns: int) -> bytes:
    """`labels` names each process."""
    events = [event for each in slices for event in _slice_events(each)]
    events += [
        _event(f'"name": "process_name", "ph": "M", "pid": {pid}, "tid": 0,', f'"args": {json.dumps({"name": name})}')
        for pid, name in labels.items()
    ]
    ending = f'"pid": "", "tid": "", "ts": {_microseconds(end_ns)}'
    events.append(_event('"name": "Record Window End", "ph": "i", "s": "g",', ending))
    members = "".join(f"  {json.dumps(key)}: {json.dumps(value)},\n" for key, value in header.items())
    body = ",\n".join(events)
    tail = '  ],\n  "traceName": "trace.json"\n}\n'
    return f'{{\n  "schemaVersion": 1,\n{members}  "traceEvents": [\n{body}\n{tail}'.encode()
