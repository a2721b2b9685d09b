"""Refuses runs with errors or of different sizes, and leaves out the ranks whose loss was accepted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from profrepair.analysis.comparison.runs import ComparedRun, NotComparableError
from profrepair.core.findings import Safety
from profrepair.core.text import listed, plural, shell_word
from profrepair.engine.check.acceptances import is_loss
from profrepair.engine.load.soundness import JudgedRun
from profrepair.model import Profile, Side
from profrepair.model.profile import summary_as_thread

_MOST_ERRORS = 3


class Size(NamedTuple):
    """How the number of ranks or threads changed."""

    noun: str
    baseline: int
    new: int


def refuse_errors(runs: Sequence[JudgedRun], metric: str | None) -> None:
    reasons = []
    if metric is not None:
        runs = [replace(run, errors=[*run.errors, *run.errors_in_counters]) for run in runs]
    for run in (run for run in runs if run.errors):
        for error in run.errors[:_MOST_ERRORS]:
            place = error.path if run.path == run.profile.path else f"{run.path}: {error.path}"
            reasons.append(f"{place}{f':{error.line}' if error.line else ''}: {error.message} ({error.rule})")
        more = f", with {plural(len(run.errors) - _MOST_ERRORS, 'more error')}" * (len(run.errors) > _MOST_ERRORS)
        # What was lost may be no timer, but a user event.
        is_lossy = all(map(is_loss, run.errors))
        result = f"{run.path} is not whole" if is_lossy else f"the totals of {run.path} are wrong"
        reasons.append(f"so {result}{more}{_advice(run)}")
    if reasons:
        raise NotComparableError(*dict.fromkeys(reasons))


def _advice(run: JudgedRun) -> str:
    if run.path != run.profile.path:
        return "; save a sound run in its place"
    path = shell_word(run.path)
    if all(map(is_loss, run.errors)) and len({thread.node for thread in run.profile.threads}) > 1:
        repair = f"profrepair fix {path} && " * any(error.fix is Safety.SAFE for error in run.errors)
        return f"; to compare the other ranks: {repair}profrepair accept {path} --reason TEXT"
    unsafe = any(error.fix is Safety.UNSAFE and not is_loss(error) for error in run.errors)
    return f"; see profrepair fix {path} --unsafe --diff" if unsafe else f"; see profrepair check {path}"


def ranks_to_leave_out(runs: Sequence[JudgedRun]) -> dict[int, JudgedRun]:
    """Each rank whose loss was accepted, with a run that lost it."""
    every_rank = set().union(*(_ranks_of(run.profile) for run in runs))
    left_out: dict[int, JudgedRun] = {}
    for run in (run for run in runs if run.has_accepted_loss):
        own = _ranks_of(run.profile)
        # Only a gap is known to be the accepted loss. That the last ranks are gone too, nobody has seen.
        end = max(max(own, default=0), run.accepted_rank_count or 0)
        absent = {rank for rank in every_rank - own if rank < end or run.may_lack_last_ranks}
        left_out |= dict.fromkeys(sorted(absent | run.damaged_ranks), run)
    if left_out and (emptied := [run for run in runs if _ranks_of(run.profile) <= left_out.keys()]):
        lossy = listed(dict.fromkeys(run.path for run in left_out.values()))
        raise NotComparableError(
            f"{lossy} lost data, and no rank of {emptied[0].path} is left to compare once the damaged ones are left out"
        )
    return left_out


def without_ranks(run: JudgedRun, left_out: dict[int, JudgedRun], kernels_only: bool) -> ComparedRun:
    if summary := summary_as_thread(run.profile):
        if left_out:
            raise NotComparableError(
                f"{run.path} has only the sum of all ranks, so the damaged ones cannot be left out"
            )
        return ComparedRun(run, summary, kernels_only, is_summary=True)
    kept = [thread for thread in run.profile.threads if thread.node not in left_out]
    return ComparedRun(run, run.profile.model_copy(update={"threads": kept}), kernels_only)


def _ranks_of(profile: Profile) -> set[int]:
    return {thread.node for thread in profile.threads}


def rank_count(run: ComparedRun) -> int | None:
    if run.is_summary:
        return None
    # One profiler lists every process, and another only those that used a GPU.
    if run.kernels_only and Side.DEVICE in run.sides:
        return len({run.profile.threads[index].node for index in np.unique(run.sides[Side.DEVICE].thread)})
    return len(_ranks_of(run.profile))


def change_of_size(runs: Sequence[ComparedRun], scaling: bool) -> Size | None:
    """`runs` has the new run first."""
    new, *baselines = runs
    counts = {count: run for run in baselines if (count := rank_count(run)) is not None}
    if len(counts) > 1:
        sizes = listed(f"{run.path} has {count:,}" for count, run in counts.items())
        raise NotComparableError(f"the baselines differ in their number of ranks: {sizes}")
    ranks, (before, baseline) = rank_count(new), next(iter(counts.items()), (None, baselines[0]))
    if ranks is None or before is None:
        return None
    if ranks != before and not scaling:
        raise NotComparableError(
            f"{new.path} has {plural(ranks, 'rank')}, and {baseline.path} has {before:,}. A lost rank looks just so; "
            "if the difference is meant, --scaling gives the speed-up and the efficiency"
        )
    if ranks != before:
        return Size("ranks", before, ranks)
    for side, noun in ((Side.HOST, "threads"), (Side.DEVICE, "GPU contexts")) if scaling else ():
        threads = [len(np.unique(run.sides[side].thread)) for run in runs if side in run.sides]
        if len(threads) == len(runs) and (usual := round(float(np.median(threads[1:])))) != threads[0]:
            return Size(noun, usual, threads[0])
    return None
