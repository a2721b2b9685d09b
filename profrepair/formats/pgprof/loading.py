"""Puts a file's records into the model."""

import math
from collections import Counter

from profrepair.core.meaning import Kind, MetricRole
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.pgprof.records import Contents, Part, Routine


def load_contents(contents: Contents, builder: ProfileBuilder) -> None:
    builder.metadata |= contents.metadata
    metric = builder.metric("time", MetricRole.WALL_TIME)
    for key, fields in contents.threads.items():
        builder.thread(*key).raw_fields += [(None, name, value) for name, value in fields]
    for routine in contents.routines:
        thread = builder.thread(*routine.thread)
        symbols = _symbols(routine, builder)
        values = [(record.calls, math.nan, record.time, record.cost) for record in symbols]
        thread.tables.add_timers(list(symbols.values()), [metric], values)
        thread.raw_fields += [(symbol, *field) for record, symbol in symbols.items() for field in record.raw]


def part_names(routine: Routine) -> dict[Part, str]:
    """A loop and its reduction are two kernels of one line. The second is `sub_19_gpu.2`, so each keeps its time."""
    names: dict[Part, str] = {}
    seen: Counter[tuple[object, ...]] = Counter()
    for part in routine.parts:
        name = _part_name(routine, part)
        seen[key := (name, part.kind, part.line, part.parent)] += 1
        names[part] = name if seen[key] == 1 or part.kind is Kind.LINE else f"{name}.{seen[key]}"
    return names


def _part_name(routine: Routine, part: Part) -> str:
    """A kernel is named as PGI names it in a CUDA log."""
    if part.name:
        return part.name
    if part.kind is Kind.KERNEL:
        return f"{routine.key.name}_{part.line}_gpu"
    return f"{routine.key.name}:{part.line}" + (f".{part.statement}" if part.statement else "")


def _symbols(routine: Routine, builder: ProfileBuilder) -> dict[Routine | Part, int]:
    """A part repeats time if what it is part of has any: a routine that only the accelerator timed has none."""
    file, name, line = routine.key
    symbols: dict[Routine | Part, int] = {
        routine: builder.symbol(name, Kind.ROUTINE, file=file, line=line or None, line_count=routine.line_count)
    }
    is_timed: dict[Routine | Part, bool] = {routine: routine.time > 0}
    for part, part_name in part_names(routine).items():
        owner = part.parent or routine
        symbols[part] = builder.symbol(
            part_name,
            part.kind,
            file=file,
            line=part.line,
            parent=symbols[owner],
            repeats=is_timed[owner],
        )
        is_timed[part] = is_timed[owner] or part.time > 0
    return symbols
