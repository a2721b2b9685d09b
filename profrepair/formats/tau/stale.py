"""Tells the files of an earlier run from those of the latest. TAU never removes the old ones."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from profrepair.core import paths
from profrepair.core.findings import Severity
from profrepair.core.repairs import SET_ASIDE_FOLDER, Move, Repair, unsafe
from profrepair.core.text import duration, plural
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileResult, Run
from profrepair.formats.tau import metrics, rules
from profrepair.formats.tau.facts import Place, ThreadFacts, threads_of

_SECOND = 1_000_000
_GAP_ON_ONE_CLOCK = 2 * _SECOND
_GAP_BETWEEN_CLOCKS = 60 * _SECOND


@dataclass
class _Period:
    """Threads that ran at the same time."""

    start: float
    end: float
    members: list[tuple[FileResult, ThreadFacts]] = field(default_factory=list)
    hosts: set[str | None] = field(default_factory=set)
    pids: dict[Place, tuple[str, ...]] = field(default_factory=dict)
    """By the place of the main thread. There is mostly one, for which a set would be four times as large."""

    def add(self, member: tuple[FileResult, ThreadFacts], end: float) -> None:
        thread = member[1]
        self.end = max(self.end, end)
        self.members.append(member)
        self.hosts.add(thread.host)
        if thread.pid and thread.pid not in (known := self.pids.get(process := thread.place.main_thread, ())):
            self.pids[process] = (*known, thread.pid)

    def gap_allowed_before(self, thread: ThreadFacts) -> int:
        pids = self.pids.get(thread.place.main_thread, ())
        if thread.pid in pids:
            return _GAP_BETWEEN_CLOCKS
        if thread.pid and pids:
            return 0
        return _GAP_ON_ONE_CLOCK if thread.host and thread.host in self.hosts else _GAP_BETWEEN_CLOCKS


def check_stale(run: Run, findings: Collector) -> set[str]:
    """Gives the paths of the files that are surely from an earlier run."""
    periods = _periods(run)
    if not periods:
        return set()
    *earlier, latest = periods
    stale: set[str] = set()
    for period in earlier:
        gap = duration(latest.start - period.end)
        if doubt := _doubt(period, latest):
            file, thread = period.members[0]
            others = f" and {plural(len(period.members) - 1, 'more thread')}" if len(period.members) > 1 else ""
            later = latest.members[0][1].place.in_words
            message = f"{thread.place.in_words}{others} ended {gap} before {later} began: {doubt}"
            findings.flag(rules.STALE_FILE, message, path=file.path, severity=Severity.WARNING)
            continue
        for file, _ in sorted(
            period.members + _untimed_threads(run, period, periods), key=lambda member: member[1].place
        ):
            stale.add(file.path)
            message = f"it is left from a run that ended {gap} before the latest began"
            findings.flag(rules.STALE_FILE, message, path=file.path, repair=set_aside(run, file, "earlier"))
    _check_pids(latest, findings)
    return stale


def ran_together(run: Run) -> bool:
    """Do the files say when they ran, with no gap between them?"""
    return len(_periods(run)) == 1 and all(each.started or each.place.thread for _, each in threads_of(run))


def set_aside(run: Run, file: FileResult, prefix: str) -> Repair:
    """The new name does not begin with `profile.`, which some readers look for in every subfolder."""
    folder, name = paths.parent(paths.relative(file.path, run.key.path)), paths.base_name(file.path)
    numbers = ".".join(file.name.split(".")[-3:]) + name.removeprefix(file.name)
    to = paths.join(run.key.path, f"{SET_ASIDE_FOLDER}/{paths.join(folder, f'{prefix}.{numbers}')}")
    return unsafe(f"moved files out of the run, to {SET_ASIDE_FOLDER}/", Move(to))


def _periods(run: Run) -> list[_Period]:
    timed = sorted(
        (member for member in threads_of(run) if member[1].started), key=lambda member: member[1].started or 0
    )
    periods: list[_Period] = []
    for start, group in groupby(timed, lambda member: member[1].started or 0):
        members = list(group)
        # A process ends when any of its metrics' files says so: a counter's file cannot tell how long it ran.
        ends: dict[tuple[str | None, str | None], float] = defaultdict(float)
        for _, thread in members:
            length = thread.longest_time if metrics.is_time(thread.metric or "") else 0
            key = (thread.host, thread.pid)
            ends[key] = max(ends[key], thread.ended or 0, thread.last_seen or 0, start + length)
        for member in members:
            thread = member[1]
            end = ends[thread.host, thread.pid]
            if not periods or (
                start > periods[-1].end and start > periods[-1].end + periods[-1].gap_allowed_before(thread)
            ):
                periods.append(_Period(start, end))
            periods[-1].add(member, end)
    return periods


def _untimed_threads(run: Run, period: _Period, periods: list[_Period]) -> list[tuple[FileResult, ThreadFacts]]:
    """Worker threads may record no start. They go with their process, if no other has written to its rank."""

    def processes(*chosen: _Period) -> set[tuple[str, tuple[int, ...]]]:
        return {(paths.parent(file.path), thread.place[:2]) for each in chosen for file, thread in each.members}

    own = processes(period) - processes(*(other for other in periods if other is not period))
    return [
        (file, thread)
        for file, thread in threads_of(run)
        if not thread.started
        and thread.place.thread > 0
        # A cut may have taken the start of a thread of the latest run.
        and not thread.is_partial
        and (paths.parent(file.path), thread.place[:2]) in own
        and thread.pid in {None, *period.pids.get(thread.place.main_thread, ())}
    ]


def _doubt(earlier: _Period, latest: _Period) -> str | None:
    """What else could explain the gap, if anything."""
    old, new = ({thread.place for _, thread in period.members} for period in (earlier, latest))
    if {place.context for place in old}.isdisjoint(place.context for place in new):
        return "two runs seem to be kept as contexts of one, and viewers mix them"
    is_close = latest.start - earlier.end < _GAP_BETWEEN_CLOCKS and not _share_a_rank(earlier, latest)
    if is_close and not any(_tells_its_end(thread) for _, thread in earlier.members):
        return "its true end is not known, but it may be left from an earlier run"
    if earlier.hosts & latest.hosts - {None} or _share_a_rank(earlier, latest):
        return None
    # A smaller run writes over the lowest ranks, and leaves the highest.
    if min(place.node for place in old) > max(place.node for place in new):
        return None
    return "either they are from different runs, or their hosts' clocks disagree"


def _tells_its_end(thread: ThreadFacts) -> bool:
    return bool(thread.ended) or (metrics.is_time(thread.metric or "") and thread.longest_time > 0)


def _share_a_rank(earlier: _Period, latest: _Period) -> bool:
    return not earlier.pids.keys().isdisjoint(latest.pids)


def _check_pids(period: _Period, findings: Collector) -> None:
    for (node, context, _), pids in period.pids.items():
        if len(pids) > 1 and node >= 0:
            path = next(file.path for file, thread in period.members if thread.place[:2] == (node, context))
            message = f"the threads of rank {node} were written by {len(pids)} processes that ran at the same time"
            findings.flag(rules.OVERWRITTEN_RANK, message, path=path)
