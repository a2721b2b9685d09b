"""Sets what a job's log says against the profiles beside it: a cause is as grave as the damage that it explains."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from profrepair.core import paths
from profrepair.core.findings import Finding, Severity
from profrepair.core.text import listed
from profrepair.engine.check.jobs import Job, jobs_of
from profrepair.engine.check.runs import CheckedRun
from profrepair.engine.input.read_results import Origin
from profrepair.formats.api.collector import Collector, Diagnosis
from profrepair.formats.api.format import FileResult
from profrepair.formats.ddt.rules import TIMED_UNDER_DEBUGGER
from profrepair.formats.job_log import JobLogFormat
from profrepair.formats.job_log.catalogue import Damage
from profrepair.formats.job_log.reader import Occurrence
from profrepair.formats.job_log.rules import MEASUREMENTS_DROPPED, NOTHING_PROFILED, PROFILER_NOTICE
from profrepair.formats.ptx import PtxFormat, advice
from profrepair.formats.ptx.rules import KEPT_PTX

# For each rule that a log can explain: the kind of damage, and what to say of one rank or file and of several.
EXPLAINABLE: dict[str, tuple[Damage, str, str]] = {
    "cut-short": ("cut", "is cut short", "are cut short"),
    "maybe-cut": ("cut", "may be cut short", "may be cut short"),
    "empty-file": ("cut", "is empty", "are empty"),
    "nul-bytes": ("cut", "has holes", "have holes"),
    "data-lost": ("cut", "has lost records", "have lost records"),
    "missing-rank": ("missing", "lacks ranks", "lack ranks"),
    "missing-thread": ("missing", "lacks threads", "lack threads"),
    "metrics-disagree": ("missing", "has metric folders that disagree", "have metric folders that disagree"),
    "empty-metric-folder": ("missing", "is empty", "are empty"),
    "only-dumps": ("missing", "has dumps but no final profile", "have dumps but no final profile"),
    "stale-file": ("mixed", "is from an earlier run", "are from an earlier run"),
    "no-gpu-data": ("gpu", "has no GPU data", "have no GPU data"),
    "empty-log": ("gpu", "has no rows", "have no rows"),
    "empty-table": ("gpu", "has no kernels", "have no kernels"),
    "incomplete-table": ("gpu", "has incomplete tables", "have incomplete tables"),
    "no-device-time": ("timing", "has kernels without device time", "have kernels without device time"),
    "unfinished-kernel": ("fault", "was printed by a dying program", "were printed by a dying program"),
    "impossible-value": ("values", "has impossible values", "have impossible values"),
}
# Clocks of nodes differ, and a copy of a folder takes a while.
_EARLIER_JOB_NS = 10 * 60 * 10**9
_MOST_CAUSES_NAMED = 2


class _Cause(NamedTuple):
    log: CheckedRun
    occurrence: Occurrence
    finding: Finding

    def reference(self) -> str:
        return f"{self.occurrence.causes[0]} ({paths.base_name(self.finding.path)}:{self.finding.line})"


@dataclass
class _Place:
    """A finding in a run's list."""

    checked: CheckedRun
    position: int
    causes: list[_Cause] = field(default_factory=list)
    is_folded: bool = False
    """It stands under its cause as a symptom, and is not reported again."""

    @property
    def finding(self) -> Finding:
        return self.checked.diagnoses[self.position].finding

    def amend(self, **changes: Any) -> None:
        diagnoses = self.checked.diagnoses
        diagnoses[self.position] = replace(diagnoses[self.position], finding=replace(self.finding, **changes))


def explain(checked_runs: list[CheckedRun], origins: Mapping[str, Origin], walked: Set[str]) -> None:
    """Rewrite the diagnoses of each job that has a log or a debugger's report."""
    if all(checked.run.format.is_profile for checked in checked_runs):
        return
    for job in jobs_of(checked_runs):
        explanation = _Explanation(job, origins, job.folder in walked)
        explanation.weigh_causes()
        explanation.describe_kept_ptx()
        explanation.warn_once_of_debugger()


def explains_nothing(result: FileResult) -> bool:
    """Is it kept PTX, or a log with only harmless messages? A folder that holds no more than that has no profile."""
    if isinstance(result.format, PtxFormat):
        return True
    return isinstance(result.format, JobLogFormat) and all(
        occurrence.entry.rule is PROFILER_NOTICE for occurrence in result.summary
    )


class _Explanation:
    def __init__(self, job: Job, origins: Mapping[str, Origin], is_whole: bool) -> None:
        """`is_whole` is false where the user named files, so that others may lie unread beside them."""
        self._job = job
        self._origins = origins
        self._is_whole = is_whole
        self._profiles = [checked for checked in job.runs if checked.run.format.is_profile]
        self._profiles_written = min((self._modified(each.run.files[0].path) for each in self._profiles), default=0)
        self._causes = [
            _Cause(log, occurrence, diagnosis.finding)
            for log in job.runs
            if isinstance(log.run.format, JobLogFormat)
            for occurrence, diagnosis in zip(log.run.files[0].summary, log.diagnoses, strict=True)
        ]
        self._log_paths = {cause.finding.path for cause in self._causes}
        self._logs_with_profiles = set(map(self._log_of, self._profiles))

    def weigh_causes(self) -> None:
        if not self._causes:
            return
        places = [_Place(checked, index) for checked in self._profiles for index in range(len(checked.diagnoses))]
        in_file: dict[str, list[_Place]] = defaultdict(list)
        damage: dict[str | None, list[_Place]] = defaultdict(list)
        for place in places:
            in_file[place.finding.path].append(place)
            if place.finding.rule in EXPLAINABLE and place.finding.severity != Severity.NOTE:
                damage[self._log_of(place.checked)].append(place)
        for cause in self._causes:
            cause.log.diagnoses = []
        # The latest log is the likeliest to be that of the profiles.
        for cause in sorted(self._causes, key=lambda cause: -self._modified(cause.finding.path)):
            if not _is_told_already(cause, in_file[cause.finding.path]):
                finding = self._weighed(cause, self._tie(cause, [*damage[None], *damage[_stem(cause.finding.path)]]))
                cause.log.diagnoses.append(Diagnosis(finding, cause.occurrence.count))
        for place in (place for place in places if place.causes):
            causes = [f"likely cause: {cause.reference()}" for cause in place.causes[:_MOST_CAUSES_NAMED]]
            place.amend(details=(*place.finding.details, *causes))
        for place in (place for place in reversed(places) if place.is_folded):
            del place.checked.diagnoses[place.position]

    def describe_kept_ptx(self) -> None:
        kept = [checked for checked in self._job.runs if isinstance(checked.run.format, PtxFormat)]
        fault = next((cause for cause in self._causes if cause.occurrence.entry.kernel_fault), None)
        if not kept or fault is None:
            return
        headers = {checked.run.files[0].name: checked.run.files[0].summary for checked in kept}
        folder = kept[0].run.folders.get(self._job.folder)
        place = f"{paths.base_name(fault.finding.path)}:{fault.finding.line}"
        findings = Collector(kept[0].run.key.path)
        findings.flag(
            KEPT_PTX,
            f"a kernel faulted ({place}), and the compiler kept these files",
            details=list(advice.kept_files(headers, folder.files if folder else ())),
            remedy=advice.switches(headers.values()),
        )
        for checked in kept:
            checked.diagnoses = findings.diagnoses if checked is kept[0] else []

    def warn_once_of_debugger(self) -> None:
        """A job's output, the report and its dump all tell of the same run."""
        is_first = True
        for checked in self._job.runs:
            rules = [diagnosis.finding.rule for diagnosis in checked.diagnoses]
            if checked.run.format.is_profile or TIMED_UNDER_DEBUGGER.name not in rules:
                continue
            index = rules.index(TIMED_UNDER_DEBUGGER.name)
            if not is_first:
                del checked.diagnoses[index]
            elif names := [self._name_of(each.run.key.path) for each in self._profiles]:
                _Place(checked, index).amend(details=(f"this holds for {listed(names, 3)} too, if from the same run",))
            is_first = False

    def _tie(self, cause: _Cause, damage: list[_Place]) -> list[_Place]:
        kinds, is_earlier = cause.occurrence.explains, self._is_from_earlier_job(cause.finding.path)
        tied = [place for place in damage if EXPLAINABLE[place.finding.rule][0] in kinds]
        # A slow copy can make any log seem old, so its age counts only where a later one explains as much.
        tied = [place for place in tied if not (is_earlier and place.causes)]
        for place in tied:
            place.causes.append(cause)
            place.is_folded |= _is_same_message(cause, place) and place.checked.diagnoses[place.position].count == 1
        return tied

    def _log_of(self, checked: CheckedRun) -> str | None:
        """A report that stands in one job's log has nothing to do with the log of another."""
        file = checked.run.files[0]
        is_log = file.is_embedded and (file.path in self._log_paths or _stem(file.path) != file.path)
        return _stem(file.path) if is_log else None

    def _weighed(self, cause: _Cause, damage: list[_Place]) -> Finding:
        finding, entry = cause.finding, cause.occurrence.entry
        if self._logs_with_profiles.isdisjoint([None, _stem(finding.path)]):
            severity = finding.severity if entry.rule is PROFILER_NOTICE else Severity.ERROR
            if not self._is_whole or (entry.rule is PROFILER_NOTICE and not entry.without_profile):
                return replace(finding, severity=severity)
            absence = entry.without_profile or "this job left no profile in this folder"
            return replace(finding, severity=severity, details=(*finding.details, absence))
        is_earlier = self._is_from_earlier_job(finding.path)
        absent = [] if is_earlier else self._absent_ranks(cause.occurrence)
        if phrases := [*self._phrases([place for place in damage if not place.is_folded], finding.path), *absent]:
            return replace(finding, message=f"{listed(phrases, 3)}; {finding.message}")
        if damage or entry.rule is PROFILER_NOTICE:
            return finding
        if is_earlier:
            remark = "this log is older than the profiles beside it, so it is probably that of an earlier job"
            return replace(finding, severity=Severity.NOTE, details=(*finding.details, remark))
        if entry.rule is MEASUREMENTS_DROPPED:
            return finding
        severity = Severity.NOTE if entry.rule is NOTHING_PROFILED else Severity.WARNING
        remark = "no profile beside this log shows damage from it"
        return replace(finding, severity=severity, details=(*finding.details, remark))

    def _phrases(self, damage: list[_Place], log_path: str) -> Iterator[str]:
        """`ranks 3 and 4 are cut short`, for each rule."""
        subjects: dict[tuple[str, bool], dict[str, None]] = defaultdict(dict)
        for place in damage:
            rule, path = place.finding.rule, place.finding.path
            rank = place.checked.run.format.rank_of(paths.base_name(path))
            name = "the report in this log" if path == log_path else self._name_of(path)
            subjects[rule, rank is not None][name if rank is None else str(rank)] = None
        for (rule, are_ranks), names in subjects.items():
            _, of_one, of_several = EXPLAINABLE[rule]
            noun = ("ranks " if len(names) > 1 else "rank ") if are_ranks else ""
            yield f"{noun}{listed(names, 4)} {of_several if len(names) > 1 else of_one}"

    def _absent_ranks(self, occurrence: Occurrence) -> Iterator[str]:
        """The files alone cannot show that the last rank is missing."""
        named = occurrence.ranks.union(*(symptom.ranks for symptom in occurrence.symptoms))
        runs = [checked.run for checked in self._profiles if checked.run.is_whole] if named else []
        present = {run.format.rank_of(file.name) for run in runs for file in run.files} - {None}
        if present and (absent := sorted(named - present)):
            yield f"{'ranks' if len(absent) > 1 else 'rank'} {listed(map(str, absent), 4)} wrote no profile"

    def _is_from_earlier_job(self, path: str) -> bool:
        return 0 < self._modified(path) < self._profiles_written - _EARLIER_JOB_NS

    def _modified(self, path: str) -> int:
        origin = self._origins.get(path)
        return origin.stamp.modified_ns if origin and origin.stamp else 0

    def _name_of(self, path: str) -> str:
        return "the run" if path == self._job.folder else paths.relative(path, self._job.folder)


def _is_same_message(cause: _Cause, place: _Place) -> bool:
    """Does another format's finding point at the very line of the cause, or of one of its symptoms?"""
    lines = [occurrence.line for occurrence in (cause.occurrence, *cause.occurrence.symptoms)]
    is_table = place.finding.rule in ("empty-table", "incomplete-table")
    return is_table and place.finding.path == cause.finding.path and place.finding.line in lines


def _is_told_already(cause: _Cause, in_same_file: list[_Place]) -> bool:
    """A table or a CUDA log reports its own gaps. Such a finding only gains what the catalogue knows."""
    entry = cause.occurrence.entry
    telling = [place for place in in_same_file if place.finding.rule in entry.told_by]
    for place in (place for place in telling if place.finding.severity != Severity.NOTE):
        is_timing = place.finding.rule in EXPLAINABLE and EXPLAINABLE[place.finding.rule][0] == "timing"
        if is_timing:
            place.causes.append(cause)
        if is_timing or _is_same_message(cause, place):
            place.amend(remedy=entry.remedy)
    return bool(telling)


def _stem(path: str) -> str:
    """What a job's standard output and standard error have in common: `job.o12` and `job.e12`, `a.out` and `a.err`."""
    stem, _, suffix = path.rpartition(".")
    return f"{stem}.{suffix[1:] if suffix[1:].isdigit() else ''}" if suffix[:1] in ("o", "e") else path
