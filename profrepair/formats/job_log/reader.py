"""Finds the catalogue's messages in a log, and folds repeats and symptoms under their causes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice

from profrepair.core.findings import Severity
from profrepair.core.text import decode, shorten
from profrepair.formats.api.blocks import Block
from profrepair.formats.api.causes import Impact
from profrepair.formats.api.format import Hit
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.job_log import catalogue
from profrepair.formats.job_log.catalogue import Entry
from profrepair.formats.job_log.folding import folded
from profrepair.formats.job_log.occurrences import LogSummary, Occurrence
from profrepair.formats.textio import quoting
from profrepair.formats.textio.lines import BYTE_ORDER_MARK

FLOOD = 200
"""From this many hits of one key in a block, the block is searched as a whole."""
_MAX_CHECKED = 2000
"""In a flood, only so many matches in a block are checked for quoting. After so many repeats, a message is counted."""
_MOST_WORDINGS = 4
_LINES_AFTER = 4
_MOST_RANKS = 10**6
"""So many ranks are taken from the lists of tasks in one log."""


class JobLogReader:
    """Collects the occurrences of the catalogue's messages in one log."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self._named = source.named
        self._is_log = not quoting.holds_quotations(source, reading.path)
        self._reading = reading
        self._seen: dict[Entry, Occurrence] = {}
        self._ranks_left = _MOST_RANKS
        self._taken: Counter[Entry] = Counter()
        """How many lines other entries took from each fallback. Asking them all is too slow for a flood."""

    def feed(self, block: Block, hits: Sequence[Hit] | None) -> bool:
        positions = defaultdict(list)
        for hit in (hits or ()) if self._is_log else ():
            positions[hit.key].append(hit.position)
        for key, places in positions.items():
            text = catalogue.key_strings()[key]
            entries = catalogue.entries_with(text)
            if len(places) >= FLOOD:
                self._read_flood(block, text, entries)
                continue
            for place in places:
                for entry in entries:
                    self._read_place(block, entry, place)
        return False

    def finish(self) -> bool:
        causes = folded(list(self._seen.values()))
        # A log shows by its messages which profiler ran, even if that one left no profile.
        producers = {entry.name.partition("-")[0] for entry in self._seen}
        for cause in causes:
            cause.advised_for = producers.intersection(cause.entry.remedy_for)
            self._reading.flag(
                cause.entry.rule,
                cause.causes[0],
                line=cause.line,
                excerpt=cause.text,
                count=cause.count,
                details=list(cause.details()),
                remedy=cause.remedy,
                severity=Severity.ERROR if cause.impact is Impact.FAILURE else None,
            )
        self._reading.summary = LogSummary(causes)
        if causes and self._reading.builder:
            from profrepair.formats.job_log.loading import job_log_of

            self._reading.builder.companion = job_log_of(causes)
        return bool(causes)

    def _read_flood(self, block: Block, key: bytes, entries: list[Entry]) -> None:
        data = block.data
        unexplained = total = data.count(key)
        for entry in sorted(entries, key=lambda entry: (entry.fallback, -self._count_of(entry))):
            count, done = self._count_of(entry), 0
            if count < _MAX_CHECKED:
                for match in islice(entry.expression.finditer(data), _MAX_CHECKED):
                    self._read_place(block, entry, match.start())
                    done = match.end()
                    if entry.fallback and self._taken[entry] > _MAX_CHECKED:
                        break
            if self._count_of(entry) >= _MAX_CHECKED:
                if not done and _all_end_alike(data, entry, key, total):
                    self._seen[entry].count += total
                    return
                self._seen[entry].count += len(entry.plain_expression.findall(data, done))
            unexplained -= self._count_of(entry) - count
            if unexplained <= 0:
                return

    def _count_of(self, entry: Entry) -> int:
        return self._seen[entry].count if entry in self._seen else 0

    def _read_place(self, block: Block, entry: Entry, place: int) -> None:
        start, end = quoting.line_around(block.data, place)
        lead = quoting.without_colours(block.data[start:place]).removeprefix(BYTE_ORDER_MARK).lstrip(b"\0")
        line = lead + quoting.without_colours(block.data[place:end])
        # Some messages have no line end, so a line can hold many.
        match = next((each for each in entry.expression.finditer(line) if each.end() > len(lead)), None)
        if match is None or match.start() > len(lead):
            return
        before = line[: match.start()]
        if quoting.is_quoted(before, self._named) or (
            entry.after and not re.search(entry.after.encode(), _end(before))
        ):
            return
        if entry.fallback and any(other.matches(line) for other in catalogue.preferred_to(entry)):
            self._taken[entry] += 1
            return
        if entry not in self._seen:
            number = block.first_line + block.data.count(b"\n", 0, start)
            self._seen[entry] = Occurrence(entry.name, number, line.strip(), [], _context(entry, block.data, end))
        occurrence = self._seen[entry]
        occurrence.count += 1
        values = {name: decode(raw).strip() for name, raw in match.groupdict().items()}
        if "rank" in values:
            occurrence.ranks.add(int(values["rank"]))
        if tasks := values.get("ranks"):
            for ranks in (ranks for ranks in _ranks_in(tasks) if len(ranks) <= self._ranks_left):
                occurrence.ranks.update(ranks)
                self._ranks_left -= len(ranks)
            values["ranks"] = f"{'rank' if tasks.isdigit() else 'ranks'} {tasks}"
        if len(occurrence.causes) < _MOST_WORDINGS:
            cause = entry.cause.format_map({name: shorten(value, 100) for name, value in values.items()})
            if cause not in occurrence.causes:
                occurrence.causes.append(cause)


def _all_end_alike(data: bytes, entry: Entry, key: bytes, total: int) -> bool:
    """Entries that share a key differ after it, so where every key goes on as one match does, all are that entry."""
    match = entry.expression.search(data)
    return match is not None and data.count(match[0][match[0].find(key) :]) == total


def _end(before: bytes) -> bytes:
    return before[-60:] if before.strip() else b""


def _context(entry: Entry, data: bytes, end: int) -> list[str]:
    if entry.then is None:
        return []
    lines = [line for line in data[end : end + quoting.REACH].splitlines() if line.strip()]
    found = []
    for line in lines[:_LINES_AFTER]:
        if not (match := re.search(entry.then.encode(), line)):
            break
        found.append(shorten(decode(match[1]).strip()))
    return [f"the log goes on: {'; '.join(found)}"] if found else []


def _ranks_in(text: str) -> list[range]:
    """Slurm's list of tasks, such as `0-3,7`."""
    bounds = re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", text)
    return [range(int(first), int(last or first) + 1) for first, last in bounds]
