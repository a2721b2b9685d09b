"""Finds the losses that only another run can show. A run that lost data looks faster, so it must not pass."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.analysis.comparison.remarks import names_of
from profrepair.analysis.comparison.runs import ComparedRun
from profrepair.core.comparison import Change
from profrepair.core.text import plural
from profrepair.model import Kind, Profile, Side
from profrepair.model.totals import Floats, Totals, add_up
from profrepair.names.identity import identity_of

# Fewer launches agree by chance.
_LEAST_LAUNCHES = 10


class Doubt(NamedTuple):
    text: str
    prevents_a_pass: bool = False


class _Records(NamedTuple):
    """In the order of the file."""

    noun: str
    names: NDArray[np.int64]
    """As hashes that do not depend on the profiler's spelling."""
    values: Floats


def fewer_threads(runs: Sequence[ComparedRun], metrics: Mapping[Side, Sequence[int]], least: float) -> Iterator[Doubt]:
    """Threads come and go in a healthy run, so they count only if they had the share `least` of the total."""
    for run in (run for run in runs if run.is_summary):
        yield Doubt(f"{run.path} has only the sum of all ranks, so another number of ranks would go unseen")
    if any(run.is_summary or run.kernels_only for run in runs):
        return
    for side in (side for side in metrics if side is not Side.SAMPLES):
        present = [np.flatnonzero(np.bincount(run.sides[side].thread)) for run in runs]
        if (fewer := min(map(len, present[1:])) - len(present[0])) > 0:
            cells = runs[1].sides[side]
            times = np.bincount(cells.thread, np.nan_to_num(cells.exclusive[:, metrics[side][1]]))[present[1]]
            text = f"{runs[0].path} has {plural(fewer, f'{side} thread')} fewer than {runs[1].path}"
            if np.sort(times)[:fewer].sum() >= least * times.sum():
                yield Doubt(f"{text}. A lost thread looks just so; if the difference is meant, give --scaling", True)
            else:
                yield Doubt(text)


def warnings_of(runs: Sequence[ComparedRun], rows: Sequence[Change]) -> Iterator[Doubt]:
    """A warning that a baseline does not have prevents a pass, unless the new run made all the calls."""
    new, *baselines = (run.judged for run in runs)
    short = [row for row in rows if row.new is None or (row.new_calls or 0) < (row.baseline_calls or 0)]
    grave = {rule for rule in new.warnings if short and any(rule not in each.warnings for each in baselines)}
    for rule in sorted(grave):
        text = f"{new.path} may lack data: {new.warnings[rule]} ({rule}), and it has fewer calls of {names_of(short)}"
        yield Doubt(text, True)
    for run in (new, *baselines):
        for rule in (rule for rule in run.doubts if run is not new or rule not in grave):
            yield Doubt(f"{run.path} may lack data: {run.doubts[rule]} ({rule})")


def cuts(runs: Sequence[ComparedRun]) -> Iterator[Doubt]:
    """A file with no end marker looks whole when it is cut at the end of a line."""
    if all(run.judged.shows_its_end for run in runs):
        return
    (new, own), *baselines = ((run, _records(run.profile)) for run in runs)
    for baseline, theirs in baselines:
        if new.profile.format == baseline.profile.format and own.noun == theirs.noun:
            ours, others = _cut(new, own, baseline, theirs), _cut(baseline, theirs, new, own)
        else:
            ours, others = _fewer_launches(new, baseline), _fewer_launches(baseline, new)
        yield from ours
        yield from (Doubt(each.text) for each in others if each.prevents_a_pass)


def _cut(run: ComparedRun, own: _Records, other: ComparedRun, theirs: _Records) -> Iterator[Doubt]:
    count, whole = len(own.names), len(theirs.names)
    if run.judged.shows_its_end or own.noun != theirs.noun or not 0 < count < whole:
        return
    if np.array_equal(own.names, theirs.names[:count]):
        # No two runs measure the very same times, and one that takes fewer steps still ends as it did before.
        is_copy = np.array_equal(own.values, theirs.values[:count]) and np.ptp(theirs.values) > 0
        ends_early = own.noun == "launches" and whole >= _LEAST_LAUNCHES and own.names[-1] != theirs.names[-1]
        text = f"it stops after the first {count:,} of the {whole:,} {own.noun} of {other.path}"
        yield Doubt(
            f"{run.path} may be cut short: {text}, and its format has no end marker", bool(is_copy or ends_early)
        )


def _fewer_launches(run: ComparedRun, other: ComparedRun) -> Iterator[Doubt]:
    """Records of two kinds cannot be held against each other, but a cut run has only a part of the other's launches."""
    if run.judged.shows_its_end or not (Side.DEVICE in run.sides and Side.DEVICE in other.sides):
        return
    own, theirs = _calls(run, Kind.KERNEL), _calls(other, Kind.KERNEL)
    order, their_order = _launch_order(run.profile), _launch_order(other.profile)
    if not order and all("_*_gpu" in name for name in own):
        # A compiler's report lists only the kernels that it made.
        theirs = {name: calls for name, calls in theirs.items() if "_*_gpu" in name}
    if any(name not in theirs or calls > theirs[name] for name, calls in own.items()):
        return
    if not (short := [name for name, calls in theirs.items() if name not in own or own[name] < calls]):
        return
    kernels, their_kernels = ([name for kind, name in each if kind is Kind.KERNEL] for each in (order, their_order))
    if kernels and their_kernels and kernels != their_kernels[: len(kernels)]:
        return
    # A run that takes fewer steps still copies its results back at the end.
    copies, their_copies = (sum(_calls(each, Kind.COPY).values()) for each in (run, other))
    if order and order[-1][0] is Kind.COPY and copies >= their_copies > 0 and own.keys() == theirs.keys():
        return
    text = f"it lacks launches of {names_of(short)} that {other.path} has"
    yield Doubt(f"{run.path} may be cut short: {text}, and its format has no end marker", True)


def _calls(run: ComparedRun, kind: Kind) -> dict[str, float]:
    """By names that do not depend on the profiler's spelling. NaN where it does not count calls."""
    symbols, cells = run.profile.symbols, Totals(run.profile).sides[Side.DEVICE]
    sums = add_up(cells.symbol, cells.calls, len(symbols))
    calls: dict[str, float] = defaultdict(float)
    for at in np.unique(cells.symbol).tolist():
        if symbols[at].kind is kind:
            calls[identity_of(symbols[at].name).code.stem] += sums[at]
    return dict(calls)


def _launch_order(profile: Profile) -> list[tuple[Kind, str]]:
    names = [(symbol.kind, identity_of(symbol.name).code.stem) for symbol in profile.symbols]
    tables = [thread.launches for thread in profile.threads if thread.device is not None and thread.launches]
    return [names[at] for each in tables for at in each.symbol.tolist()]


def _records(profile: Profile) -> _Records:
    names = np.array([hash(identity_of(symbol.name).code.stem) for symbol in profile.symbols], np.int64)
    if tables := [thread.launches for thread in profile.threads if thread.device is not None and thread.launches]:
        durations = np.concatenate([each.duration for each in tables])
        return _Records("launches", np.concatenate([names[each.symbol] for each in tables]), durations)
    times = np.zeros(len(names))
    for timers in (thread.timers for thread in profile.threads if len(thread.timers)):
        np.add.at(times, timers.symbol, np.nan_to_num(timers.exclusive[:, 0]))
    return _Records("rows", names[times != 0], times[times != 0])
