"""Sorts the traces of a folder into runs: one trace for each rank, all from the same window of time."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from profrepair.core import paths
from profrepair.core.findings import Severity
from profrepair.core.repairs import SET_ASIDE_FOLDER, Move, unsafe
from profrepair.core.text import duration, listed, plural
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import EMPTY_FILE
from profrepair.formats.api.format import FileResult, Run, RunKey
from profrepair.formats.trace import rules
from profrepair.formats.trace.summary import Summary

# The clocks of a job's nodes may differ by this much.
_GAP_BETWEEN_CLOCKS_NS = 60 * 10**9
# Slurm's authentication fails by default where clocks are five minutes apart.
_GAP_THAT_NO_CLOCK_EXPLAINS_NS = 600 * 10**9
_NO_GPU_DATA = (rules.MISSING_KERNELS.name, rules.EMPTY_TRACE.name, EMPTY_FILE.name)


def _summary(file: FileResult) -> Summary:
    return file.summary_as(Summary)


def _name_pattern(file: FileResult) -> str:
    return re.sub(r"\d+", "0", file.name.removesuffix(".tmp").removesuffix(".gz"))


@dataclass
class _Window:
    """Traces of different ranks that were recorded together."""

    world_size: int | None
    first_step: int | None
    files: dict[int | None, FileResult] = field(default_factory=dict)
    """By rank."""
    name_patterns: set[str] = field(default_factory=set)
    period_ns: tuple[int, int] | None = None

    def add(self, file: FileResult) -> None:
        summary = _summary(file)
        self.files[summary.rank] = file
        self.name_patterns.add(_name_pattern(file))
        if own := summary.period_ns:
            start, end = self.period_ns or own
            self.period_ns = min(start, own[0]), max(end, own[1])

    def gap_to(self, period_ns: tuple[int, int] | None) -> int:
        if not period_ns or not self.period_ns:
            return 0
        return max(period_ns[0] - self.period_ns[1], self.period_ns[0] - period_ns[1], 0)

    def has_room_for(self, file: FileResult) -> bool:
        summary = _summary(file)
        if summary.rank in self.files or self.gap_to(summary.period_ns) > _GAP_BETWEEN_CLOCKS_NS:
            return False
        if summary.world_size and self.world_size:
            return summary.world_size == self.world_size
        return _name_pattern(file) in self.name_patterns

    def is_left_over_from_before(self, latest: "_Window") -> bool:
        return (
            bool(self.period_ns and latest.period_ns and self.period_ns[1] < latest.period_ns[0])
            and self.name_patterns <= latest.name_patterns
            and self.files.keys().isdisjoint(latest.files)
        )


def _windows(files: Sequence[FileResult]) -> list[_Window]:
    """The earliest first. A trace that does not tell its time joins the latest window that lacks its rank."""
    windows: list[_Window] = []
    for file in sorted(files, key=lambda file: (_summary(file).period_ns is None, _summary(file).period_ns or ())):
        summary = _summary(file)
        fitting = [window for window in reversed(windows) if window.has_room_for(file)]
        if not fitting:
            fitting = [_Window(summary.world_size, summary.first_step)]
            windows.insert(len(windows) if summary.period_ns else 0, fitting[0])
        min(fitting, key=lambda each: (each.first_step != summary.first_step, each.gap_to(summary.period_ns))).add(file)
    return windows


def runs_among(files: Sequence[FileResult]) -> dict[RunKey, list[FileResult]]:
    runs: dict[RunKey, list[FileResult]] = {}
    ranked: dict[str, list[FileResult]] = defaultdict(list)
    for file in files:
        if _summary(file).rank is None:
            runs[RunKey(file.path)] = [file]
        else:
            ranked[paths.parent(file.path)].append(file)
    for folder, own in ranked.items():
        *earlier, latest = _windows(own)
        for window in reversed(earlier):
            if window.is_left_over_from_before(latest):
                latest.files.update(window.files)
                earlier.remove(window)
        for window in (latest, *reversed(earlier)):
            group = sorted(window.files.values(), key=lambda file: paths.natural_order(file.path))
            is_the_folder = len(group) > 1 and RunKey(folder) not in runs
            runs[RunKey(folder if is_the_folder else group[0].path)] = group
    return runs


def stale_files(run: Run) -> list[FileResult]:
    """Those that are surely from an earlier run."""
    *earlier, latest = _windows(run.files)
    return [file for window in earlier if _is_surely_stale(window, latest) for file in window.files.values()]


def _is_surely_stale(window: _Window, latest: _Window) -> bool:
    # A smaller run writes over the lowest ranks, and leaves the highest.
    has_highest_ranks = min(rank or 0 for rank in window.files) > max(rank or 0 for rank in latest.files)
    is_long_before = window.gap_to(latest.period_ns) > _GAP_THAT_NO_CLOCK_EXPLAINS_NS
    has_other_size = window.world_size != latest.world_size
    return window.is_left_over_from_before(latest) and (is_long_before or has_other_size or has_highest_ranks)


def check_gpu_data(files: Sequence[FileResult], findings: Collector) -> None:
    """Where the GPU's recording never started, a trace has no launches either. Only the other ranks show the loss."""
    with_gpu = sum(_summary(file).has_gpu_data for file in files)
    for file in files if with_gpu else ():
        is_explained = file.has_lost_records or any(each.finding.rule in _NO_GPU_DATA for each in file.diagnoses)
        if not _summary(file).has_gpu_data and not is_explained:
            others = plural(with_gpu, "other rank has", "other ranks have")
            message = f"rank {_summary(file).rank} has no GPU event, and {others} some"
            details = ["either it did not use a GPU, or the profiler failed to record it"]
            findings.flag(rules.MISSING_KERNELS, message, path=file.path, details=details)


def check_windows(run: Run, findings: Collector) -> None:
    *earlier, latest = _windows(run.files)
    for window in earlier:
        gap = duration(window.gap_to(latest.period_ns) / 1000)
        for rank, file in window.files.items():
            message = f"the trace of rank {rank} ended {gap} before the latest run began"
            if _is_surely_stale(window, latest):
                to = paths.join(paths.parent(file.path), f"{SET_ASIDE_FOLDER}/{paths.base_name(file.path)}.earlier")
                repair = unsafe(f"moved files out of the run, to {SET_ASIDE_FOLDER}/", Move(to))
                findings.flag(rules.STALE_RANK, message, path=file.path, repair=repair)
            else:
                doubt = "it is from an earlier run, or its node's clock is wrong"
                findings.flag(rules.STALE_RANK, f"{message}: {doubt}", path=file.path, severity=Severity.WARNING)
    if len(run.files) > 1 and run.key.path == run.files[0].path:
        ranks = listed(str(_summary(file).rank) for file in run.files)
        message = f"this is an earlier window of ranks {ranks}, and the folder's name stands for the latest"
        findings.flag(rules.SEVERAL_WINDOWS, message)
