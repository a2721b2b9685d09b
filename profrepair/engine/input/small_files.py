"""Offers small files to the formats that can parse many in one pass."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from profrepair.core import limits, paths
from profrepair.core.findings import Viewer
from profrepair.engine.input.discovery import Input
from profrepair.engine.input.read_results import Stamp
from profrepair.formats.api.format import FileFormat, SmallFile
from profrepair.formats.api.reading import Reading
from profrepair.formats.registry import FORMATS

# More would no longer fit the processor's cache.
_BYTES_TOGETHER = limits.MIB
_LARGEST_SMALL_FILE = _BYTES_TOGETHER // 2
_FORMATS = [format for format in FORMATS if isinstance(format, FileFormat) and format.prefixes_read_together]


class Parsed(NamedTuple):
    format: FileFormat
    name: str
    stamp: Stamp
    fill: Callable[[Reading], None]


def with_parsed_files(inputs: Iterable[Input], viewer: Viewer | None) -> Iterator[tuple[Input, Parsed | None]]:
    """Each input, in order. None stands beside one that must be read in the usual way."""
    group: list[Input] = []
    size = 0
    for file in inputs:
        group.append(file)
        size += file.size
        if size >= _BYTES_TOGETHER:
            yield from zip(group, _parsed(group, viewer), strict=True)
            group, size = [], 0
    yield from zip(group, _parsed(group, viewer), strict=True)


def _parsed(group: list[Input], viewer: Viewer | None) -> list[Parsed | None]:
    parsed: list[Parsed | None] = [None] * len(group)
    offered: dict[FileFormat, list[tuple[int, Stamp, SmallFile]]] = defaultdict(list)
    for index, file in enumerate(group if len(group) > 1 else ()):
        if file.size > _LARGEST_SMALL_FILE or file.is_stream or file.members:
            continue
        name = paths.base_name(file.path)
        for format in _FORMATS:
            if name.startswith(format.prefixes_read_together) and (found := _whole_content(file)):
                offered[format].append((index, found[0], SmallFile(name, found[1])))
    for format, files in offered.items():
        fills = format.parse_together([file for _, _, file in files], viewer)
        for (index, stamp, small_file), fill in zip(files, fills, strict=True):
            parsed[index] = fill and Parsed(format, small_file.name, stamp, fill)
    return parsed


def _whole_content(file: Input) -> tuple[Stamp, bytes] | None:
    """None if it cannot be read, or has changed its size. The usual way of reading then deals with that."""
    try:
        descriptor = os.open(file.path, os.O_RDONLY)
        try:
            stamp = Stamp.of(os.fstat(descriptor))
            content = os.read(descriptor, file.size + 1)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    return (stamp, content) if len(content) == file.size else None
