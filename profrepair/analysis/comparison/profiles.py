"""Compares one new profile with its baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from profrepair.analysis.comparison import completeness, ranks, remarks
from profrepair.analysis.comparison.metrics import NothingMeasuredError, choose_metrics
from profrepair.analysis.comparison.ranks import Size
from profrepair.analysis.comparison.runs import ComparedRun, NotComparableError
from profrepair.analysis.comparison.table import Figures, Row, SideTable, side_table
from profrepair.analysis.comparison.verdicts import judge_rows
from profrepair.core.comparison import Change, Outcome
from profrepair.core.text import plural
from profrepair.engine.config.thresholds import CompareOptions, Thresholds
from profrepair.engine.load.soundness import JudgedRun
from profrepair.model import Category, Kind, Role, Side

# Two programs have little in common where fewer than a quarter of their own names match, with under half the time.
_LEAST_SHARED_NAMES = 0.25
_LEAST_SHARED_TIME = 0.5
_MAIN_PROGRAMS = ("main", "MAIN", "MAIN_", "MAIN__")


@dataclass
class ProfileComparison:
    """The result for one profile. `runs` has the new run first."""

    name: str
    runs: list[ComparedRun]
    metrics: dict[Side, list[int]]
    size: Size | None
    ranks_left_out: list[int]
    by_thread: bool
    totals: list[Change] = field(default_factory=list)
    rows: list[Change] = field(default_factory=list)
    samples: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> Outcome:
        # On more ranks some rows always take longer, such as those that communicate.
        verdicts = {change.verdict for change in (*self.totals, *(() if self.size else self.rows))}
        return "slower" if "slower" in verdicts else "faster" if "faster" in verdicts else "same"


def compare_runs(
    name: str, judged: Sequence[JudgedRun], thresholds: Thresholds, options: CompareOptions
) -> ProfileComparison:
    """`judged` has the new run first. Raises `NotComparableError`."""
    ranks.refuse_errors(judged, options.metric)
    left_out = ranks.ranks_to_leave_out(judged)
    across_formats = len({run.profile.format for run in judged}) > 1
    runs = [ranks.without_ranks(run, left_out, across_formats) for run in judged]
    metrics = choose_metrics(runs, options.metric)
    size = ranks.change_of_size(runs, options.scaling)
    by_thread = size is not None or ranks.rank_count(runs[0]) == 1
    result = ProfileComparison(name, runs, metrics, size, sorted(left_out), by_thread)
    result.notes += [*remarks.on_ranks_left_out(judged, left_out), *remarks.differences(runs)]
    result.notes += remarks.on_sides_left_out(runs, metrics)
    tables = [side_table(runs, side, indexes, by_thread) for side, indexes in metrics.items()]
    deciding = [table for table in tables if table.side is not Side.SAMPLES or Side.HOST not in metrics]
    _refuse_other_programs(deciding, runs)
    for table in tables:
        _add_side(result, table, thresholds, decides=any(table is each for each in deciding))
    if not result.rows:
        raise NothingMeasuredError("the names to ignore leave no row to compare")
    for changes in (result.rows, result.samples):
        changes.sort(key=lambda change: (-abs(change.growth), -(change.new or 0)))
    result.notes += [*_check_completeness(result, thresholds), *remarks.on_rows(result.rows, result.totals)]
    result.notes += remarks.on_possible_renames(result.rows, result.totals, thresholds.min_change / 100)
    result.notes += remarks.on_labels(runs)
    if options.scaling and not size:
        result.notes.append("the runs have as many ranks and threads, so they are compared as without --scaling")
    return result


def _add_side(result: ProfileComparison, table: SideTable, thresholds: Thresholds, decides: bool) -> None:
    present = ~np.isnan(table.figures.value)
    kept = np.ones(len(table.rows), bool)
    if result.runs[0].kernels_only:
        kept = present[:, 0] & present[:, 1:].any(axis=1)
        unshared = [row.match.title for row, is_kept in zip(table.rows, kept, strict=True) if not is_kept]
        result.notes.append(remarks.on_unshared_kernels(unshared, result.runs))
    # The least change that counts does not shrink when a large row is ignored.
    whole = total = table.total(kept)
    if ignored := _ignored(table, thresholds):
        kept[ignored] = False
        total = table.total(kept)
        names = remarks.names_of([table.rows[at].match.title for at in ignored])
        result.notes += [f"ignored, also in the total: {names}"] * decides
    metric = table.metric
    shared: dict[str, Any] = {
        "profile": result.name,
        "side": table.side.value,
        "metric": metric.name,
        "unit": metric.unit,
    }
    rows = [row for row, is_kept in zip(table.rows, kept.tolist(), strict=True) if is_kept]
    # Any call to a GPU waits while its queue is full, so a faster host spends longer in them. The device is judged too.
    is_beside_device = table.side is Side.HOST and Side.DEVICE in result.metrics
    may_wait = np.array([is_beside_device and row.symbols[0].category is Category.GPU_CALL for row in rows], bool)
    figures = Figures(*(each[kept] for each in table.figures))
    fields = judge_rows(figures, whole, thresholds, result.size, may_wait)
    changes = [Change(**shared, **_described(row), **own) for row, own in zip(rows, fields, strict=True)]
    if may_wait.any():
        alone = judge_rows(figures, whole, thresholds, result.size)
        grown = [
            each
            for each, own in zip(changes, alone, strict=True)
            if each.verdict == "same" and own["verdict"] == "slower"
        ]
        result.notes += remarks.on_longer_waits(grown)
    (result.rows if decides else result.samples).extend(changes)
    if decides:
        name = f"{table.side} total"
        (own,) = judge_rows(total, whole, thresholds, result.size)
        result.totals.append(Change(name=name, full_name=name, kind="total", **shared, **own))


def _ignored(table: SideTable, thresholds: Thresholds) -> list[int]:
    is_ignored = thresholds.name_filter()

    def spellings(row: Row) -> Iterator[str]:
        yield row.match.title
        yield from (name for symbol in row.symbols for name in (symbol.name, symbol.short_name))

    return [at for at, row in enumerate(table.rows) if thresholds.ignore_names and any(map(is_ignored, spellings(row)))]


def _described(row: Row) -> dict[str, Any]:
    symbol = row.symbols[0]
    return {
        "name": row.match.title,
        "full_name": row.match.title if row.match.is_ambiguous else symbol.name,
        "kind": symbol.kind.value,
        "is_waiting": symbol.role is Role.WAITING,
        "is_ambiguous": row.match.is_ambiguous,
    }


def _refuse_other_programs(tables: Sequence[SideTable], runs: Sequence[ComparedRun]) -> None:
    """Every program has a main routine, copies, and calls of MPI or CUDA, so those count only where all else lacks."""
    rows = [row for table in tables for row in table.rows]
    values = np.concatenate([table.figures.value for table in tables])
    is_own = np.array(list(map(_is_programs_own, rows)))
    values = values[is_own] if is_own.any() else values
    for at, baseline in enumerate(runs[1:], 1):
        both = values[:, [0, at]]
        present = ~np.isnan(both)
        shared, counts = present.all(axis=1), present.sum(axis=0)
        shares = np.nansum(both[shared], axis=0) / np.nansum(both, axis=0)
        has_few = shared.sum() < _LEAST_SHARED_NAMES * max(counts.min(), 1)
        if counts.any() and has_few and not (shares >= _LEAST_SHARED_TIME).any():
            raise NotComparableError(
                f"the runs share almost no name, so they seem to be of different programs: {runs[0].path} has "
                f"{plural(int(counts[0]), 'name')} of its own, {baseline.path} has {counts[1]:,}, "
                f"and {plural(int(shared.sum()), 'name')} {'is' if shared.sum() == 1 else 'are'} in both"
            )


def _is_programs_own(row: Row) -> bool:
    symbol = row.symbols[0]
    return symbol.category is None and symbol.kind is not Kind.COPY and row.match.title not in _MAIN_PROGRAMS


def _check_completeness(result: ProfileComparison, thresholds: Thresholds) -> list[str]:
    """A run that may lack data can still be slower for certain. Gives the notes."""
    doubts = [*completeness.warnings_of(result.runs, () if result.size else result.rows)]
    if not result.size:
        doubts += completeness.fewer_threads(result.runs, result.metrics, thresholds.min_change / 100)
        doubts += completeness.cuts(result.runs)
    if result.outcome != "slower" and (grave := [each.text for each in doubts if each.prevents_a_pass]):
        raise NotComparableError(*grave)
    return [each.text for each in doubts]
