"""Writes a profile's launches as the driver would: one log for each thread that has `launches`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from profrepair.core.errors import ProfrepairError
from profrepair.core.text import shorten
from profrepair.formats.cuda_log import header, log
from profrepair.formats.cuda_log.columns import (
    CLOCKS,
    CPUTIME,
    DECIMALS,
    GPU_END,
    GPU_START,
    GPUTIME,
    METHOD,
    TIMESTAMP,
    Layout,
    key_of,
)
from profrepair.formats.cuda_log.grammar import DEMANGLED_NAME, PLAIN_NAME

if TYPE_CHECKING:
    from profrepair.model import Launches, Profile, Thread

_ROWS_AT_ONCE = 1 << 15
_FIRST_COLUMNS = (TIMESTAMP, GPU_START, GPU_END, METHOD, GPUTIME, CPUTIME)


def write_log(
    profile: "Profile", layout: Layout = "key-value", *, generated: str | None = None, start_times: bool = True
) -> bytes:
    """Times keep three decimals. `generated` labels the file as made by profrepair, and says how.

    `Launches.start` becomes `gpustarttimestamp`, unless `start_times` is false, and `Launches.columns` give the
    other columns, of which `cputime` is needed. nvvp imports the CSV layout if it has starts and a `streamid`.
    A thread's `metadata` may give the header's `api`, `version`, `device_number`, `context` and `timestamp_factor`.
    """
    names = [symbol.name for symbol in profile.symbols]
    label = [header.own_warning(f"generated: {generated}")] if generated else []
    threads = [thread for thread in profile.threads if thread.launches is not None]
    if not threads:
        raise ProfrepairError("the profile has no single launches, and a log holds nothing else")
    return b"".join(piece for thread in threads for piece in log_pieces(thread, names, layout, label, start_times))


def log_pieces(
    thread: "Thread", names: Sequence[str], layout: Layout, first_lines: Iterable[bytes] = (), start_times: bool = True
) -> Iterator[bytes]:
    launches = thread.launches
    assert launches is not None
    columns = _columns(launches, start_times)
    lines = [*first_lines, *([header.mark_line(header.MADE_UP_STARTS)] if launches.start_is_made_up else [])]
    lines += [line.encode() for line in _header_lines(thread, layout, list(columns))]
    yield b"".join(line + b"\n" for line in dict.fromkeys(lines))
    for symbol in np.unique(launches.symbol).tolist():
        if not re.fullmatch(rb"%b|%b" % (PLAIN_NAME, DEMANGLED_NAME), names[symbol].encode()):
            raise ProfrepairError(f"a log cannot hold the name {shorten(names[symbol])!r}")
    for start in range(0, len(launches), _ROWS_AT_ONCE):
        cells = {
            column: _cells(column, values[start : start + _ROWS_AT_ONCE], names, launches.origin_ns)
            for column, values in columns.items()
        }
        yield "".join(_csv_rows(cells) if layout == "csv" else _pair_rows(cells)).encode()


def _columns(launches: "Launches", start_times: bool) -> dict[str, NDArray[Any]]:
    columns: dict[str, NDArray[Any]] = {**launches.columns, METHOD: launches.symbol, GPUTIME: launches.duration}
    if not len(launches):
        columns.setdefault(CPUTIME, launches.duration)
    if CPUTIME not in columns:
        raise ProfrepairError("a log needs the cputime of each launch")
    if not start_times:
        columns = {column: values for column, values in columns.items() if column not in CLOCKS}
    elif launches.start is not None:
        is_timestamp = not launches.origin_ns and np.array_equal(launches.start, columns.get(TIMESTAMP, ()))
        columns |= {} if is_timestamp else {GPU_START: launches.start}
    return {column: columns[column] for column in (*_FIRST_COLUMNS, *columns) if column in columns}


def _header_lines(thread: "Thread", layout: Layout, columns: list[str]) -> Iterator[str]:
    metadata = thread.metadata
    api = metadata.get(log.API, "CUDA")
    yield from (f"{header.WARNING} {warning}" for warning in metadata.get(log.WARNINGS, "").split("\n") if warning)
    yield f"# {api}_{header.VERSION} {metadata.get(log.VERSION, '2.0')}"
    device = " ".join((thread.device or log.UNKNOWN_DEVICE).split())
    yield f"# {api}_{header.DEVICE} {metadata.get(log.DEVICE_NUMBER, '0')} {device}"
    if log.CONTEXT in metadata or thread.context:
        yield f"# {api}_{header.CONTEXT} {metadata.get(log.CONTEXT, thread.context)}"
    if layout == "csv":
        yield f"# {api}_{header.CSV} 1"
    if log.FACTOR in metadata:
        yield f"# {header.FACTOR} {metadata[log.FACTOR]}"
    # A column that was asked for stays in the header, even where no row has a value for it.
    unused = [name for name in metadata.get(log.COLUMNS, "").split(",") if name not in ("", *_FIRST_COLUMNS, *columns)]
    yield ",".join([*columns, *unused])


def _cells(column: str, values: NDArray[Any], names: Sequence[str], origin_ns: int) -> list[str]:
    """An absent value gives an empty cell."""
    numbers = values.tolist()
    if column == METHOD:
        return [names[symbol] for symbol in numbers]
    if column in (GPUTIME, CPUTIME):
        return [f"{number:.3f}" for number in numbers]
    if column in CLOCKS:
        return [f"{origin_ns + round(number * 1000):016x}" if number == number else "" for number in numbers]
    places = 3 if column in DECIMALS or (np.nan_to_num(values) % 1).any() else 0
    return [f"{number:.{places}f}" if number == number else "" for number in numbers]


def _csv_rows(cells: dict[str, list[str]]) -> Iterator[str]:
    return (",".join(row).rstrip(",") + "\n" for row in zip(*cells.values(), strict=True))


def _pair_rows(cells: dict[str, list[str]]) -> Iterator[str]:
    pairs = []
    for key, columns in groupby(cells, key_of):
        values = (", ".join(filter(None, parts)) for parts in zip(*map(cells.__getitem__, columns), strict=True))
        pairs.append([f"{key}=[ {value} ] " if value else "" for value in values])
    return ("".join(row) + "\n" for row in zip(*pairs, strict=True))
