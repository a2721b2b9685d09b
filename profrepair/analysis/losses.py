"""What a damaged profile lacks. A lost row is unknown: it is never counted as zero."""

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from profrepair.analysis.selection import place_of
from profrepair.core.findings import Finding, Severity
from profrepair.core.paths import base_name
from profrepair.core.text import listed
from profrepair.engine.check.acceptances import is_loss
from profrepair.engine.config.rulebook import RULES
from profrepair.formats.api.common_rules import ACCEPTED_LOSS, CUT_SHORT, EMPTY_FILE
from profrepair.model import Events, Profile, Thread, Timers
from profrepair.model.totals import Cells, Indexes, Mask, Side, Totals

_MOST_ABSENT_THREADS = 10_000
_ACCEPTED_ERROR = re.compile(r"(.*?) \(([a-z-]+)\); accepted on ", re.DOTALL)


class Damage(NamedTuple):
    """What a whole profile lost, whichever of its threads are shown."""

    text: str = ""
    """Such as `rank 1 lost rows`. Empty for a profile that lost nothing."""
    unplaced: int = 0
    """How many losses belong to no known thread, such as the empty file of the last rank. Any sum may lack them."""
    lacks_launches: bool = False
    """The profiler dropped GPU work before it summed the rows, so even a whole row may be too low."""


def with_damage(profile: Profile) -> tuple[Profile, Damage]:
    """The profile, with a thread that lost all its rows for each one that is absent; and what it lost."""
    findings = list(map(_before_acceptance, profile.findings))
    losses = list(filter(is_loss, findings))
    absences = [finding for finding in losses if _is_absence(finding)]
    added = _absent_threads(profile, _absent_places(profile, absences)) if absences else []
    if added:
        profile = profile.model_copy(update={"threads": sorted([*profile.threads, *added], key=place_of)})
    damaged = [thread for thread in profile.threads if thread.lost_rows]
    # The reader of a rank's own file knows whether a cut cost a row, and has said so on the thread.
    ranks = {thread.node for thread in profile.threads}
    losses = [each for each in losses if each.rule != CUT_SHORT.name or each.rank not in ranks]
    unplaced = max(len(absences) - len(added), 0) if damaged else len(losses)
    texts = [_name_damaged(profile.threads, damaged)] if damaged else []
    if unplaced:
        texts += [f"{base_name(finding.path)}: {finding.message}" for finding in (absences or losses)[-1:]]
    return profile, Damage("; ".join(texts), unplaced, any(_damage_of(finding) == "gpu" for finding in findings))


def _before_acceptance(finding: Finding) -> Finding:
    """Accepting a loss brings nothing back. Its note names the rule of the error that it stands for."""
    if finding.rule == ACCEPTED_LOSS.name and (error := _ACCEPTED_ERROR.match(finding.message)):
        return replace(finding, message=error[1], rule=error[2], severity=Severity.ERROR)
    return finding


def _damage_of(finding: Finding) -> str | None:
    rule = RULES.get(finding.rule)
    return rule.symptom.damage if rule and rule.symptom else None


def _is_absence(finding: Finding) -> bool:
    return finding.rule == EMPTY_FILE.name or _damage_of(finding) == "missing"


def _absent_places(profile: Profile, absences: Sequence[Finding]) -> list[tuple[int, int, int]]:
    """A file that is missing or empty gives no thread. It shows as a gap, or as a rank with fewer threads than most.

    A healthy run can have those too, so they are believed only where the findings account for them.
    """
    numbers: dict[tuple[int, int], set[int]] = defaultdict(set)
    for thread in profile.threads:
        numbers[thread.node, thread.context].add(thread.thread)
    if not numbers:
        return []
    nodes, usual = {node for node, _ in numbers}, statistics.median_high(map(len, numbers.values()))
    ranks = ((node, 0, 0) for node in range(max(nodes)) if node not in nodes)
    threads = ((*key, at) for key, own in numbers.items() for at in range(max(*own, usual)) if at not in own)
    places = list(itertools.islice(itertools.chain(ranks, threads), _MOST_ABSENT_THREADS))
    empty_files = sum(finding.rule == EMPTY_FILE.name for finding in absences)
    if len(places) <= empty_files:
        return places
    return [place for place in places if place[2] == 0] if empty_files < len(absences) else []


def _absent_threads(profile: Profile, places: Sequence[tuple[int, int, int]]) -> list[Thread]:
    nothing, no_values = np.empty(0), np.empty((0, len(profile.metrics)))
    no_symbols = np.empty(0, np.int32)
    timers = Timers(symbol=no_symbols, calls=nothing, subcalls=nothing, exclusive=no_values, inclusive=no_values)
    events = Events(
        symbol=no_symbols, samples=nothing, maximum=nothing, minimum=nothing, mean=nothing, sum_of_squares=nothing
    )
    return [
        Thread(node=node, context=context, thread=number, timers=timers, events=events, lost_rows=True)
        for node, context, number in places
    ]


def _name_damaged(threads: Sequence[Thread], damaged: Sequence[Thread]) -> str:
    if len({thread.node for thread in threads}) > 1:
        noun, names = "rank", list(dict.fromkeys(str(thread.node) for thread in damaged))
    elif len(damaged) < len(threads):
        noun, names = "thread", [".".join(map(str, place_of(thread))) for thread in damaged]
    else:
        return "the profile lost rows"
    return f"{noun}{'s' * (len(names) > 1)} {listed(names, 12)} lost rows"


class Losses:
    """Which values of one side are not known."""

    def __init__(self, profile: Profile, totals: Totals, side: Side, damage: Damage) -> None:
        self.cells: Cells = totals.sides[side]
        self.unplaced = damage.unplaced
        threads = profile.threads
        has_device_threads = any(thread.device is not None for thread in threads)

        def could_hold_its_rows(thread: Thread) -> bool:
            if side is Side.REGIONS or (thread.device is None and not len(thread.timers)):
                return True
            if side is Side.DEVICE:
                return thread.device is not None or not has_device_threads
            return thread.device is None

        self.is_damaged: Mask = np.array([each.lost_rows and could_hold_its_rows(each) for each in threads], bool)
        """For each thread."""
        # A row that was summed from single launches, or from sampled lines, may itself lack some of them.
        all_are_summed = side is Side.SAMPLES or (side is Side.DEVICE and damage.lacks_launches)
        is_summed = [all_are_summed or thread.launches is not None for thread in threads]
        self._has_whole_rows: Mask = self.is_damaged & ~np.array(is_summed, bool)

    def grid(self, symbols: Sequence[int], metric: int | None, column_of_thread: Indexes) -> Mask:
        """As `Cells.grid`: true where some thread of the column has no value that can be relied on."""
        width = int(column_of_thread.max(initial=0)) + 1
        is_lost = np.zeros((len(symbols), width), bool)
        has_value = self._has_value(metric)
        if self.is_damaged.any():
            is_whole = has_value & self._has_whole_rows[self.cells.thread]
            damaged = np.bincount(column_of_thread[self.is_damaged], minlength=width)
            is_lost |= self._count(is_whole, symbols, column_of_thread) < damaged
        if not has_value.all():
            is_lost |= self._count(~has_value, symbols, column_of_thread) > 0
        return is_lost

    def too_low(self, metric: int | None) -> frozenset[int]:
        """The symbols whose sums over all threads may lack a lost value."""
        if not self.unplaced and not self.is_damaged.any():
            return frozenset()
        if self.unplaced:
            return frozenset(self._symbols)
        is_whole = self._has_value(metric) & self._has_whole_rows[self.cells.thread]
        is_low = self._count(is_whole, self._symbols, np.zeros(len(self.is_damaged), np.int32)) < self.is_damaged.sum()
        return frozenset(np.array(self._symbols)[is_low[:, 0]].tolist())

    @cached_property
    def _symbols(self) -> list[int]:
        return [row.symbol for row in self.cells.sums]

    def _has_value(self, metric: int | None) -> Mask:
        if metric is None:
            return np.ones(len(self.cells), bool)
        is_known = np.isfinite(self.cells.exclusive[:, metric])
        # Some metrics have only inclusive values.
        return is_known if is_known.any() else np.isfinite(self.cells.inclusive[:, metric])

    def _count(self, is_counted: Mask, symbols: Sequence[int], column_of_thread: Indexes) -> Indexes:
        cells = self.cells.where(is_counted)
        return np.nan_to_num(cells.grid(symbols, np.ones(len(cells)), column_of_thread)).astype(np.int32)
