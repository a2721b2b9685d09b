"""Connects the causes in a job's log with the damage in the profiles beside it.

A cause is an error where it explains damage or where no profile was left, and less severe where the profiles are whole.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from profrepair.core import paths
from profrepair.core.findings import Finding, Severity, Symptom
from profrepair.core.text import listed, plural
from profrepair.engine.check.jobs import Job, jobs_of
from profrepair.engine.check.runs import CheckedRun
from profrepair.engine.config.rulebook import RULES
from profrepair.engine.input.read_results import Origin
from profrepair.formats.api.causes import Cause, Impact
from profrepair.formats.api.collector import Collector, Diagnosis
from profrepair.formats.api.common_rules import MAYBE_CUT

# Clocks of nodes differ, and a copy of a folder takes a while.
_EARLIER_JOB_NS = 10 * 60 * 10**9
_MOST_CAUSES_NAMED = 2
# A sentence of a remedy that sends the user to look for the cause.
_GUESS = r"(?:^|(?<=\. ))(?:(?!\. ).)*?(?:quota|time limit).*?(?:\. |\.$)"


class _LoggedCause(NamedTuple):
    """A cause, with the log that it stands in and that log's finding about it."""

    log: CheckedRun
    cause: Cause
    diagnosis: Diagnosis

    @property
    def finding(self) -> Finding:
        return self.diagnosis.finding

    @property
    def place(self) -> str:
        return f"{paths.base_name(self.finding.path)}:{self.finding.line}"


@dataclass
class _Place:
    """A finding in a run's list."""

    checked: CheckedRun
    position: int
    causes: list[_LoggedCause] = field(default_factory=list)
    is_folded: bool = False
    """It is listed under its cause, and is not reported again."""

    @property
    def finding(self) -> Finding:
        return self.checked.diagnoses[self.position].finding

    @property
    def symptom(self) -> Symptom | None:
        return RULES[self.finding.rule].symptom

    def amend(self, **changes: Any) -> None:
        diagnoses = self.checked.diagnoses
        diagnoses[self.position] = replace(diagnoses[self.position], finding=replace(self.finding, **changes))


def explain(
    checked_runs: list[CheckedRun], origins: Mapping[str, Origin], walked: Set[str], unread: Iterable[str]
) -> None:
    """Rewrite the diagnoses of each job that has a log or a debugger's report. `unread` are profiles of other tools."""
    if all(checked.run.format.is_profile for checked in checked_runs):
        return
    with_unread = set(map(paths.parent, unread))
    for job in jobs_of(checked_runs):
        explanation = _Explanation(job, origins, job.folder in walked, job.folder in with_unread)
        explanation.connect_causes()
        explanation.advise_on_kernel_fault()
        explanation.report_job_wide_findings_once()


class _Explanation:
    """The causes and the profiles of one job."""

    def __init__(self, job: Job, origins: Mapping[str, Origin], is_whole: bool, has_unread: bool) -> None:
        """`is_whole` is false where the user named files, so that others may lie unread beside them."""
        self._job = job
        self._origins = origins
        self._is_whole = is_whole
        self._has_unread = has_unread
        self._profiles = [checked for checked in job.runs if checked.run.format.is_profile]
        self._profiles_written = min((self._modified(each.run.files[0].path) for each in self._profiles), default=0)
        self._causes = [
            _LoggedCause(log, cause, diagnosis)
            for log in job.runs
            for cause, diagnosis in zip(log.run.format.causes(log.run.files[0]), log.diagnoses, strict=False)
        ]
        self._log_paths = {logged.finding.path for logged in self._causes}
        self._logs_with_profiles = set(map(self._log_of, self._profiles))

    def connect_causes(self) -> None:
        if not self._causes:
            return
        self._doubt_files_with_no_end()
        # A file that is no profile may tell of one that is missing.
        others = [checked for checked in self._job.runs if not checked.run.format.causes(checked.run.files[0])]
        places = [
            place
            for checked in others
            for place in (_Place(checked, index) for index in range(len(checked.diagnoses)))
            if checked.run.format.is_profile or place.symptom
        ]
        in_file: dict[str, list[_Place]] = defaultdict(list)
        damage: dict[str | None, list[_Place]] = defaultdict(list)
        for place in places:
            in_file[place.finding.path].append(place)
            run = place.checked.run
            # A raw file that is sound, but that no viewer reads, is also what a failure leaves.
            if place.symptom and (place.finding.severity != Severity.NOTE or run.format.why_not_loadable(run)):
                damage[self._log_of(place.checked)].append(place)
        for logged in self._causes:
            logged.log.diagnoses = []
        # The latest log is the likeliest to be that of the profiles.
        for logged in sorted(self._causes, key=lambda logged: -self._modified(logged.finding.path)):
            if not _is_reported_already(logged, in_file[logged.finding.path]):
                finding = self._with_context(
                    logged, self._connect(logged, [*damage[None], *damage[_stem(logged.finding.path)]])
                )
                logged.log.diagnoses.append(Diagnosis(self._with_advice(finding, logged.cause), logged.diagnosis.count))
        for place in (place for place in places if place.causes):
            causes = [f"likely cause: {each.cause.text} ({each.place})" for each in place.causes[:_MOST_CAUSES_NAMED]]
            place.amend(details=(*place.finding.details, *causes), remedy=self._remedy_once_explained(place))
        for place in (place for place in reversed(places) if place.is_folded):
            del place.checked.diagnoses[place.position]

    def advise_on_kernel_fault(self) -> None:
        fault = next((logged for logged in self._causes if logged.cause.is_kernel_fault), None)
        for format in dict.fromkeys(checked.run.format for checked in self._job.runs) if fault else ():
            own = [checked for checked in self._job.runs if checked.run.format is format]
            findings = Collector(own[0].run.key.path)
            format.advise_on_kernel_fault([checked.run for checked in own], fault.place if fault else "", findings)
            for checked in own if findings.diagnoses else ():
                checked.diagnoses = findings.diagnoses if checked is own[0] else []

    def report_job_wide_findings_once(self) -> None:
        """Several files can tell the same about a job, as a debugger's report and the job's output do."""
        seen: set[str] = set()
        names = [self._name_of(each.run.key.path) for each in self._profiles]
        for checked in (checked for checked in self._job.runs if not checked.run.format.is_profile):
            for index in reversed(range(len(checked.diagnoses))):
                if not RULES[rule := checked.diagnoses[index].finding.rule].concerns_whole_job:
                    continue
                if rule in seen:
                    del checked.diagnoses[index]
                elif names:
                    remark = f"this holds for {listed(names, 3)} too, if from the same run"
                    _Place(checked, index).amend(details=(remark,))
                seen.add(rule)

    def _doubt_files_with_no_end(self) -> None:
        """Only the job's log can show that such a file stops before the run did."""
        if not any(each.cause.is_abrupt and not self._is_from_earlier_job(each.finding.path) for each in self._causes):
            return
        for checked in (checked for checked in self._profiles if not checked.run.format.shows_its_end):
            symptoms = (RULES[each.finding.rule].symptom for each in checked.diagnoses)
            if checked.run.files[0].is_embedded or any(each and each.damage == "cut" for each in symptoms):
                continue
            findings = Collector(checked.run.key.path)
            findings.flag(
                MAYBE_CUT,
                "the program was killed, and this file has no end marker, so it may be cut short",
                effect="The last records may be missing, and the totals too low.",
                remedy="Profile again, in a job that runs to its end.",
            )
            checked.diagnoses = [*checked.diagnoses, *findings.diagnoses]

    def _with_advice(self, finding: Finding, cause: Cause) -> Finding:
        present = {checked.run.format.name for checked in self._profiles}
        advice = [text for name, text in cause.advice.items() if name in present]
        return replace(finding, remedy=" ".join([finding.remedy, *advice]))

    def _remedy_once_explained(self, place: _Place) -> str:
        """A rule's own remedy guesses at the cause. The guess misleads once the log has named another."""
        remedy = place.finding.remedy
        failure = next((each for each in place.causes if each.cause.impact is Impact.FAILURE), None)
        if failure is None or self._is_from_earlier_job(failure.finding.path):
            return remedy
        if place.symptom and place.symptom.damage == "gpu":
            return " ".join(dict.fromkeys(each.finding.remedy for each in place.causes[:_MOST_CAUSES_NAMED]))
        rest = re.sub(_GUESS, "", remedy).strip()
        return remedy if rest == remedy else f"{failure.finding.remedy} {rest}".strip()

    def _connect(self, logged: _LoggedCause, damage: list[_Place]) -> list[_Place]:
        kinds, is_earlier = logged.cause.explains, self._is_from_earlier_job(logged.finding.path)
        tied = [place for place in damage if place.symptom and place.symptom.damage in kinds]
        # A slow copy can make any log seem old, so its age counts only where a later one explains as much.
        tied = [place for place in tied if not (is_earlier and place.causes)]
        for place in tied:
            place.causes.append(logged)
            place.is_folded |= _is_same_message(logged, place) and place.checked.diagnoses[place.position].count == 1
        return tied

    def _log_of(self, checked: CheckedRun) -> str | None:
        """A report that stands in one job's log has nothing to do with the log of another."""
        file = checked.run.files[0]
        is_log = file.is_embedded and (file.path in self._log_paths or _stem(file.path) != file.path)
        return _stem(file.path) if is_log else None

    def _with_context(self, logged: _LoggedCause, damage: list[_Place]) -> Finding:
        finding, cause = logged.finding, logged.cause
        if self._logs_with_profiles.isdisjoint([None, _stem(finding.path)]):
            is_survivable = cause.impact in (Impact.HARMLESS, Impact.POSSIBLE_FAILURE)
            severity = finding.severity if is_survivable else Severity.ERROR
            if not self._is_whole or (cause.impact is Impact.HARMLESS and not cause.without_profile):
                return replace(finding, severity=severity)
            kind = " that profrepair reads" if self._has_unread else ""
            absence = cause.without_profile or f"this job left no profile{kind} in this folder"
            return replace(finding, severity=severity, details=(*finding.details, absence))
        if cause.impact in (Impact.FAILURE, Impact.NOTHING_PROFILED) and (age := self._age_of_profiles(finding.path)):
            kind = " that profrepair reads" if self._has_unread else "" if self._is_whole else " that was named"
            older = f"every profile{kind} beside this log is at least {age} older than it"
            if not damage:
                # A later step that runs on the CPU alone also says that nothing was profiled.
                severity = Severity.ERROR if cause.impact is Impact.FAILURE else Severity.WARNING
                remark = f"this job, or this step of it, left no profile: {older}"
                return replace(finding, severity=severity, details=(*finding.details, remark))
            # A program that hangs stops writing long before it is killed.
            finding = replace(finding, details=(*finding.details, f"{older}, and may be from an earlier job"))
        is_earlier = self._is_from_earlier_job(finding.path)
        absent = [] if is_earlier else self._absent_ranks(cause.ranks)
        if phrases := [*self._phrases([place for place in damage if not place.is_folded], finding.path), *absent]:
            return replace(finding, message=f"{listed(phrases, 3)}; {finding.message}")
        if damage or cause.impact is Impact.HARMLESS:
            return finding
        if is_earlier:
            remark = "this log is older than the profiles beside it, so it is probably that of an earlier job"
            return replace(finding, severity=Severity.NOTE, details=(*finding.details, remark))
        if cause.impact is Impact.MEASUREMENTS_DROPPED:
            return finding
        severity = Severity.NOTE if cause.impact is Impact.NOTHING_PROFILED else Severity.WARNING
        remark = "no profile beside this log shows damage from it"
        return replace(finding, severity=severity, details=(*finding.details, remark))

    def _phrases(self, damage: list[_Place], log_path: str) -> Iterator[str]:
        """`ranks 3 and 4 are cut short`, for each rule."""
        subjects: dict[tuple[str, Symptom, bool], dict[str, None]] = defaultdict(dict)
        for place in damage:
            assert place.symptom
            path = place.finding.path
            rank = place.checked.run.format.rank_of(paths.base_name(path))
            name = "the report in this log" if path == log_path else self._name_of(path)
            subjects[place.finding.rule, place.symptom, rank is not None][name if rank is None else str(rank)] = None
        for (_, symptom, are_ranks), names in subjects.items():
            noun = ("ranks " if len(names) > 1 else "rank ") if are_ranks else ""
            yield f"{noun}{listed(names, 4)} {symptom.of_several if len(names) > 1 else symptom.of_one}"

    def _absent_ranks(self, named: Set[int]) -> Iterator[str]:
        """The files alone cannot show that the last rank is missing."""
        runs = [checked.run for checked in self._profiles if checked.run.is_whole] if named else []
        present = {run.format.rank_of(file.name) for run in runs for file in run.files} - {None}
        if present and (absent := sorted(named - present)):
            yield f"{'ranks' if len(absent) > 1 else 'rank'} {listed(map(str, absent), 4)} wrote no profile"

    def _is_from_earlier_job(self, path: str) -> bool:
        return 0 < self._modified(path) < self._profiles_written - _EARLIER_JOB_NS

    def _age_of_profiles(self, log_path: str) -> str:
        """Such as `3 hours`, where all profiles are clearly older than a log. Otherwise empty."""
        written = [self._last_written[log] for log in (None, _stem(log_path)) if log in self._last_written]
        # The files in an archive have no times.
        age_ns = self._modified(log_path) - max(written) if all(written) else 0
        if age_ns <= _EARLIER_JOB_NS:
            return ""
        minutes = age_ns // (60 * 10**9)
        unit, length = ("minute", 1) if minutes < 120 else ("hour", 60) if minutes < 48 * 60 else ("day", 24 * 60)
        return plural(minutes // length, unit)

    @cached_property
    def _last_written(self) -> dict[str | None, int]:
        """The time of the newest file of the profiles, by the log that they stand in. 0 where one is unknown."""
        times: dict[str | None, list[int]] = defaultdict(list)
        for checked in self._profiles:
            times[self._log_of(checked)] += (self._modified(file.path) for file in checked.run.files)
        return {log: max(found) if all(found) else 0 for log, found in times.items()}

    def _modified(self, path: str) -> int:
        origin = self._origins.get(path)
        return origin.stamp.modified_ns if origin and origin.stamp else 0

    def _name_of(self, path: str) -> str:
        return "the run" if path == self._job.folder else paths.relative(path, self._job.folder)


def _is_same_message(logged: _LoggedCause, place: _Place) -> bool:
    """Does another format's finding point at the very line of the cause, or of one of its results?"""
    quotes = place.symptom is not None and place.symptom.quotes_the_cause
    return quotes and place.finding.path == logged.finding.path and place.finding.line in logged.cause.lines


def _is_reported_already(logged: _LoggedCause, in_same_file: list[_Place]) -> bool:
    """A table or a CUDA log reports its own gaps. Such a finding only gains the cause and its remedy."""
    reporting = [place for place in in_same_file if place.finding.rule in logged.cause.reported_by]
    for place in (place for place in reporting if place.finding.severity != Severity.NOTE):
        is_timing = place.symptom is not None and place.symptom.damage == "timing"
        if is_timing:
            place.causes.append(logged)
        if is_timing or _is_same_message(logged, place):
            place.amend(remedy=logged.finding.remedy)
    return bool(reporting)


def _stem(path: str) -> str:
    """What a job's standard output and standard error have in common: `job.o12` and `job.e12`, `a.out` and `a.err`."""
    stem, _, suffix = path.rpartition(".")
    return f"{stem}.{suffix[1:] if suffix[1:].isdigit() else ''}" if suffix[:1] in ("o", "e") else path
