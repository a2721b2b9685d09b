"""One pass over a text file, for all the formats that can stand in other output."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from operator import itemgetter

from ahocorasick_rs import BytesAhoCorasick, Implementation

from profrepair.core.errors import LimitError
from profrepair.formats.api.blocks import Block
from profrepair.formats.api.format import Hit, LogFormat, LogReader
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.registry import FORMATS
from profrepair.formats.textio.lines import blocks

_LOG_FORMATS = [format for format in FORMATS if isinstance(format, LogFormat)]


def scan(
    source: Source, owner: LogFormat | None, new_reading: Callable[[LogFormat], Reading]
) -> dict[LogFormat, Reading]:
    """What each format found. `owner` is the one that recognises the file from its start, if any."""
    readings: dict[LogFormat, Reading] = {}
    readers: dict[LogFormat, LogReader] = {}

    def start(format: LogFormat) -> LogReader:
        readings[format] = new_reading(format)
        readers[format] = format.reader(source, readings[format])
        return readers[format]

    first_reader = start(owner) if owner else None
    previous: Block | None = None
    try:
        for block in blocks(source.stream, redrawn=owner is None):
            if first_reader and first_reader.feed(block, None):
                previous = None
                continue
            hits = _hits_in(block)
            for format in (format for format in _LOG_FORMATS if format is not owner):
                if format not in readers and hits[format]:
                    reader = start(format)
                    if previous:
                        reader.feed(previous, [])
                if format in readers:
                    readers[format].feed(block, hits[format])
            previous = block
    except LimitError:
        # A walk meets data files with endless lines. They are nothing to complain of.
        if readers or source.named:
            raise
    return {format: readings[format] for format, reader in readers.items() if reader.finish()}


@cache
def _searcher() -> tuple[BytesAhoCorasick, list[tuple[LogFormat, int]]]:
    keys = [(format, index, key) for format in _LOG_FORMATS for index, key in enumerate(format.key_strings())]
    searcher = BytesAhoCorasick([key for _, _, key in keys], implementation=Implementation.DFA)
    return searcher, [(format, index) for format, index, _ in keys]


def _hits_in(block: Block) -> dict[LogFormat, list[Hit]]:
    searcher, owners = _searcher()
    starts: dict[int, list[int]] = defaultdict(list)
    for pattern, start, _ in searcher.find_matches_as_indexes(block.data, overlapping=True):
        starts[pattern].append(start)
    hits: dict[LogFormat, list[Hit]] = defaultdict(list)
    for pattern, positions in starts.items():
        format, key = owners[pattern]
        hits[format] += [Hit(key, position) for position in positions[: format.most_hits]]
    for found in hits.values():
        found.sort(key=itemgetter(1))
    return hits
