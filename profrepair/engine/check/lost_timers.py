"""Names the timers that a damaged rank probably lost: those that the whole ranks next to it all have.

No names are kept while checking. A few files of a run with a loss are read again, so a healthy run pays nothing.
Importing the model takes far longer than that, so it waits until a timer is known to be missing.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from profrepair.core import limits, paths
from profrepair.core.text import listed, plural, shorten
from profrepair.engine.check.acceptances import is_loss
from profrepair.engine.check.runs import CheckedRun
from profrepair.engine.input.discovery import discover
from profrepair.engine.input.read_results import Origin
from profrepair.engine.input.reader import InputReader
from profrepair.formats.api.builder import Place, ProfileBuilder
from profrepair.formats.api.collector import Diagnosis
from profrepair.formats.api.format import FileResult, Run

if TYPE_CHECKING:
    from profrepair.model import Profile

_MOST_FILES = 10
"""The damaged files of one check whose timers are named. A report shows no more."""
_MOST_BYTES = 32 * limits.MIB
"""What one check reads again."""
_SIBLINGS = 3
_NEAREST_FILES = 256
_MOST_THREADS = 3
_MOST_NAMES = 8


class _Gap(NamedTuple):
    """The timers that a damaged thread lacks."""

    rank: int
    siblings: list[Place]
    """The whole threads that all have them, the nearest first."""
    symbols: set[int]


class LostTimers:
    """Looks at each damaged file once."""

    def __init__(self, origins: Mapping[str, Origin]) -> None:
        self._origins = origins
        self._remarks: dict[str, tuple[str, ...]] = {}
        self._bytes_left = _MOST_BYTES

    def named_in(self, checked: CheckedRun) -> Iterator[Diagnosis]:
        """The run's diagnoses. The first loss in a file says which timers it concerns."""
        told = set()
        for diagnosis in checked.diagnoses:
            finding = diagnosis.finding
            if finding.path not in told and is_loss(finding) and (remarks := self._about(finding.path, checked)):
                told.add(finding.path)
                yield replace(diagnosis, finding=replace(finding, details=(*finding.details, *remarks)))
            else:
                yield diagnosis

    def _about(self, path: str, checked: CheckedRun) -> tuple[str, ...]:
        if path not in self._remarks and len(self._remarks) < _MOST_FILES:
            run = checked.run
            files = _with_siblings(
                path, run, {each.finding.path for each in checked.diagnoses if is_loss(each.finding)}
            )
            builder = self._read_again(replace(run, files=files)) if files else None
            self._remarks[path] = ()
            if builder and (gaps := list(_gaps(builder, run.format.rank_of(files[0].name)))):
                profile = builder.build(run.key.path, run.format.name)
                self._remarks[path] = tuple(filter(None, (_remark(gap, profile) for gap in gaps)))
        return self._remarks.get(path, ())

    def _read_again(self, run: Run) -> ProfileBuilder | None:
        """None where the files cannot be read again, or are too large for it."""
        origins = [self._origins[file.path] for file in run.files]
        if not all(origin.stamp or os.path.isfile(origin.archive or "") for origin in origins):
            return None
        inputs = discover(file.path for file in run.files).inputs
        if (size := sum(file.size for file in inputs)) > self._bytes_left:
            return None
        self._bytes_left -= size
        builder = ProfileBuilder()
        # A run that was read in another process has a copy of its format.
        kind = type(run.format)
        reader = InputReader(builder_for=lambda format, *_: builder if type(format) is kind else ProfileBuilder())
        results = reader.read_files(inputs).results
        if not all(file.path in results for file in run.files):
            return None
        run.format.finish_model(run, builder)
        return builder


def _with_siblings(path: str, run: Run, faulty: set[str]) -> list[FileResult]:
    """The damaged file, and the nearest whole files of the same thread in other ranks. None without such ranks."""
    position = next((index for index, file in enumerate(run.files) if file.path == path), None)
    if position is None:
        return []
    damaged = run.files[position]
    if (rank := run.format.rank_of(damaged.name)) is None:
        holds_all_ranks = len(run.files) == 1 and not damaged.is_embedded and (run.format.overview(run).ranks or 0) > 1
        return [damaged] if holds_all_ranks else []
    near = range(max(position - _NEAREST_FILES, 0), min(position + _NEAREST_FILES, len(run.files)))
    siblings = [
        file
        for file in (run.files[index] for index in sorted(near, key=lambda index: abs(index - position)))
        if file.path not in faulty
        and paths.parent(file.path) == paths.parent(path)
        and file.name.replace(str(run.format.rank_of(file.name)), str(rank), 1) == damaged.name
        and file is not damaged
    ]
    return [damaged, *siblings[:_SIBLINGS]] if siblings else []


def _gaps(builder: ProfileBuilder, rank: int | None) -> Iterator[_Gap]:
    """`rank` is that of the damaged file, where each rank has its own."""
    threads = dict(sorted(builder.threads.items()))
    whole = [place for place, thread in threads.items() if not thread.lost_rows and thread.tables.timer_symbols()]
    damaged = [
        (place[0], threads[place].tables.timer_symbols(), [each for each in whole if each[1:] == place[1:]])
        for place in [place for place, thread in threads.items() if thread.lost_rows][:_MOST_THREADS]
    ]
    if rank is not None and all(node != rank for node, _, _ in threads):
        # An empty file gives no thread.
        damaged.insert(0, (rank, set(), whole))
    for node, kept, alike in (each for each in damaged if each[2]):
        siblings = [place for _, place in sorted((abs(place[0] - node), place) for place in alike)[:_SIBLINGS]]
        if lacking := set.intersection(*(threads[place].tables.timer_symbols() for place in siblings)) - kept:
            yield _Gap(node, siblings, lacking)


def _remark(gap: _Gap, profile: "Profile") -> str:
    """Names the costliest timers first. Empty where only rows that repeat time are lost."""
    nearest = next(each for each in profile.threads if (each.node, each.context, each.thread) == gap.siblings[0]).timers
    by_cost = nearest.symbol[(-nearest.exclusive[:, 0]).argsort(kind="stable")].tolist()
    symbols = (profile.symbols[index] for index in by_cost if index in gap.symbols)
    if not (names := [symbol.short_name for symbol in symbols if not symbol.repeats]):
        return ""
    ranks = listed(map(str, sorted(node for node, _, _ in gap.siblings)))
    others = f"ranks {ranks} have" if len(gap.siblings) > 1 else f"rank {ranks} has"
    shown = listed((f'"{shorten(name, 60)}"' for name in names), _MOST_NAMES)
    return f"probably lost from rank {gap.rank}: {plural(len(names), 'timer')} that {others}: {shown}"
