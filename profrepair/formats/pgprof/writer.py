"""Writes a `Profile` as a pgprof.out of either layout.

A routine is a symbol with `file`, `line` and `line_count`. Its lines, regions and kernels are symbols with a `line`
and a `parent`. Times are those of the first metric. `metadata["label"]` says where the file came from.
"""

import html
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from profrepair.core.meaning import Kind
from profrepair.formats.pgprof import vocabulary

if TYPE_CHECKING:
    from profrepair.model import Profile, Symbol, Thread


@dataclass
class _Row:
    """A symbol's values in one thread, with the rows of its parts."""

    symbol: "Symbol"
    calls: float
    time: float
    cost: float
    raw: dict[str, str]
    parts: list["_Row"] = field(default_factory=list)

    def descendants(self, kind: Kind) -> Iterator["_Row"]:
        for part in self.parts:
            if part.symbol.kind is kind:
                yield part
            yield from part.descendants(kind)


def tagged_bytes(profile: "Profile") -> bytes:
    """One tag a line. Only `threadid` and `linecount` are PGI's names: the root says that the rest are ours."""
    known: dict[str, str] = {key: value for key, value in profile.metadata.items() if key in vocabulary.OWN_METADATA}
    attributes = "".join(f' {key}="{_escaped(value)}"' for key, value in {**vocabulary.OWN_ROOT, **known}.items())
    lines = [f"<profile{attributes}>"]
    for thread in profile.threads:
        lines += [f'  <thread node="{thread.node}">', f"    <threadid>{thread.thread}</threadid>"]
        for file, routines in _by_file(profile, thread):
            lines += ["    <file>", f"      <name>{_escaped(file)}</name>"]
            lines += (line for routine in routines for line in _element(routine, "      "))
            lines.append("    </file>")
        lines.append("  </thread>")
    return "\n".join([*lines, "</profile>", ""]).encode()


def text_bytes(profile: "Profile") -> bytes:
    """Host times keep six digits and accelerator times whole microseconds, as PGI writes them.

    Raw fields named as in `vocabulary` fill the further columns, such as a kernel's `grid` and `max` (in seconds).
    """
    metadata = profile.metadata
    files = [list(_by_file(profile, thread)) for thread in profile.threads]
    lines = [
        f"PROF NODALL 0 {metadata.get('executable', vocabulary.UNKNOWN)} {metadata.get('timestamp', 0)} 0",
        *([vocabulary.TEXT_LABEL + metadata["label"]] if "label" in metadata else []),
        f"h {metadata.get('host', '<unavailable>')} {metadata.get('pid', 0)} 0 1",
        f"t {len(files)} {sum(len(routines) for thread in files for _, routines in thread)}",
    ]
    if any(symbol.kind in (Kind.REGION, Kind.KERNEL) for symbol in profile.symbols):
        lines += [_columns("G", vocabulary.REGION_COLUMNS), _columns("K", vocabulary.KERNEL_COLUMNS)]
    for number, thread in enumerate(files):
        lines.append(f"p {number}")
        for file, routines in thread:
            lines.append(f"f {file}")
            lines += (line for routine in routines for line in _routine_records(routine))
    return "".join(" ".join(line.splitlines()) + "\n" for line in [*lines, "z"]).encode()


def _by_file(profile: "Profile", thread: "Thread") -> Iterator[tuple[str, list[_Row]]]:
    raw: dict[int | None, dict[str, str]] = defaultdict(dict)
    for each in thread.raw_fields:
        raw[each.symbol][each.name] = each.value
    timers, entries = thread.timers, {}
    for row, index in enumerate(timers.symbol.tolist()):
        time, cost = (timers.exclusive[row, 0], timers.inclusive[row, 0]) if profile.metrics else (math.nan, math.nan)
        entries[index] = _Row(profile.symbols[index], timers.calls[row], time, cost, raw[index])
    routines: list[_Row] = []
    for entry in entries.values():
        if entry.symbol.parent in entries:
            entries[entry.symbol.parent].parts.append(entry)
        elif entry.symbol.kind is Kind.ROUTINE:
            routines.append(entry)
        else:
            raise ValueError(f"{entry.symbol.name} is not part of a routine that its thread has a row for")
    for file, group in itertools.groupby(routines, lambda routine: routine.symbol.file or vocabulary.UNKNOWN):
        yield file, list(group)


def _escaped(text: str) -> str:
    return html.escape(text).replace("\n", "&#10;").replace("\r", "&#13;")


def _is_free_tag(name: str) -> bool:
    taken = ("name", "line", "linecount", "threadid", *vocabulary.OWN_VALUES)
    return name.isascii() and name.isidentifier() and name.lower() not in taken


def _element(entry: _Row, indent: str) -> Iterator[str]:
    symbol = entry.symbol
    tag = "statement" if symbol.kind is Kind.LINE else symbol.kind.value
    values = [("name", _escaped(symbol.name)), ("line", str(symbol.line or 0))]
    if symbol.kind is Kind.ROUTINE and symbol.line_count is not None:
        values.append(("linecount", str(symbol.line_count)))
    measured = zip(vocabulary.OWN_VALUES, (entry.calls, entry.time, entry.cost), strict=True)
    values += [(name, repr(float(value)).removesuffix(".0")) for name, value in measured if not math.isnan(value)]
    values += [(name, _escaped(value)) for name, value in entry.raw.items() if _is_free_tag(name)]
    yield f"{indent}<{tag}>"
    yield from (f"{indent}  <{name}>{value}</{name}>" for name, value in values)
    for part in entry.parts:
        yield from _element(part, indent + "  ")
    yield f"{indent}</{tag}>"


def _columns(record: str, columns: dict[str, str]) -> str:
    return f"{record} {len(columns)} {' '.join(columns.values())}"


def _routine_records(routine: _Row) -> Iterator[str]:
    symbol = routine.symbol
    yield f"r {symbol.name} {symbol.line_count or 0} {symbol.line or 0} {_host_values(routine)} 0 0"
    regions, kernels = list(routine.descendants(Kind.REGION)), list(routine.descendants(Kind.KERNEL))
    if regions or kernels:
        init, data = (sum(float(region.raw.get(name, 0)) for region in regions) for name in ("init", "data"))
        yield f"g {_seconds(*regions):f} {init:f} {_seconds(*kernels):f} {data:f} 0 0 0 0"
        yield f"k {_seconds(*kernels):f} 0 N/A N/A 0 0 0"
    for number, line in enumerate(routine.descendants(Kind.LINE), 1):
        statement, block = line.raw.get("statement", 0), line.raw.get("block", number)
        yield f"l {line.symbol.line or 0} {statement} {_host_values(line)} {block} 0"
    yield from _accelerator_records(routine)


def _accelerator_records(entry: _Row) -> Iterator[str]:
    for part in (part for part in entry.parts if part.symbol.kind is not Kind.LINE):
        calls = _known(part.calls)
        values = {
            "time": f"{_seconds(part):f}",
            "count": f"{calls:.0f}",
            "kernels": f"{_seconds(*part.descendants(Kind.KERNEL)):f}",
            "avg": f"{_seconds(part) / (calls or 1):f}",
            **part.raw,
        }
        values |= {name: f"[{part.raw[name].strip('[]')}]" if name in part.raw else "N/A" for name in ("grid", "block")}
        is_region = part.symbol.kind is Kind.REGION
        columns = vocabulary.REGION_COLUMNS if is_region else vocabulary.KERNEL_COLUMNS
        yield f"l {part.symbol.line or 0} 0 0 0 0 0"
        yield " ".join(["g" if is_region else "k", *(values.get(name, "0.000000") for name in columns)])
        yield from _accelerator_records(part)


def _known(value: float) -> float:
    return 0 if math.isnan(value) else value


def _seconds(*entries: _Row) -> float:
    return sum(_known(entry.time if math.isnan(entry.cost) else entry.cost) for entry in entries) / 1e6


def _host_values(entry: _Row) -> str:
    return f"{_known(entry.calls):.0f} {_seconds(entry):g} {_known(entry.time) / 1e6:g}"
