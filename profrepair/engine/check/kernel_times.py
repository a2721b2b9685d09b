"""Compares the time of one launch of each kernel across the profiles of a job.

A profile may hold a kernel several times: for each rank, or each instance of a template. The two launches that are
nearest in time are compared, so that no imbalance is taken for a false clock.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from profrepair.core import paths
from profrepair.core.findings import Severity
from profrepair.core.text import shorten
from profrepair.engine.check.jobs import Job
from profrepair.engine.check.runs import CheckedRun
from profrepair.engine.config.options import Options
from profrepair.engine.config.rules import KERNEL_TIME_GAP, KERNEL_TIME_MISMATCH
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import KernelTime
from profrepair.names import kernels
from profrepair.names.kernels import KernelName

NOTE_RATIO = 1.5
LEAST_GAP = 5.0
"""Microseconds. An ACC_TIME report has no finer digits, and its events cost a few."""

_CLOCK_SLACK = 1.1
"""Two profilers may time the very same launch this far apart."""
_MOST_COMPARED = 32
"""Of the entries of one kernel in one format, this many of the quickest and of the slowest are compared."""

_Identity = tuple[str, int | None, bool]


class Entry(NamedTuple):
    """One kernel in one profile."""

    kernel: KernelTime
    name: KernelName
    profile: "_Profile"

    @property
    def device_time(self) -> float | None:
        """That of one launch."""
        return None if self.kernel.device_time is None else self.kernel.device_time / self.kernel.launches

    @property
    def elapsed_time(self) -> float | None:
        return None if self.kernel.elapsed_time is None else self.kernel.elapsed_time / self.kernel.launches

    @property
    def time(self) -> float:
        return (self.elapsed_time if self.device_time is None else self.device_time) or 0


class _Profile:
    """The kernels of one profile, and the findings about them."""

    def __init__(self, checked: CheckedRun, folder: str) -> None:
        run = checked.run
        overview = run.format.overview(run)
        self.checked, self.format = checked, run.format.name
        self.profiler = run.format.summarises or run.format.name
        """A format and its printout share one clock, so they differ only where they are of different runs."""
        self.is_report = run.format.may_understate_kernels
        """Its times are claims, which the other profiles can disprove."""
        self.title = f"the {self.format} profile" if run.key.path == folder else paths.relative(run.key.path, folder)
        self.program = paths.base_name(overview.executable) if overview.executable else None
        self.findings = Collector(run.key.path)
        self.entries: dict[_Identity, list[Entry]] = defaultdict(list)
        self.lines: dict[str, set[int | None]] = defaultdict(set)
        """Where each routine has kernels."""
        for kernel in overview.kernels:
            name = kernels.parse(kernel.name)
            self.lines[name.routine].add(name.line)
            if kernel.launches > 0 and (kernel.device_time is not None or kernel.elapsed_time is not None):
                self.entries[name.identity].append(Entry(kernel, name, self))


def compare_kernels(job: Job, options: Options) -> None:
    runs = [checked for checked in job.runs if checked.run.format.is_profile]
    if len({checked.run.format.name for checked in runs}) < 2:
        return
    profiles = [_Profile(checked, job.folder) for checked in runs]
    sharers = Counter(profile.title for profile in profiles)
    for profile in (profile for profile in profiles if sharers[profile.title] > 1):
        profile.title = f"the {profile.format} part of {profile.title}"
    reports = [profile for profile in profiles if profile.is_report]
    measured = _by_kernel_and_format(profile for profile in profiles if not profile.is_report)
    measurements = _by_routine_as_reported(measured, {identity for report in reports for identity in report.entries})
    for report in reports:
        for identity, claims in report.entries.items():
            _judge_report(claims, measurements.get(identity, []), options)
    for by_format in measured.values():
        for ours, theirs in combinations(by_format.values(), 2):
            _flag_gap([(one, other) for one in ours for other in theirs if _may_be_alike(one, other)], options)
    for profile in profiles:
        profile.checked.diagnoses += profile.findings.diagnoses


def _by_kernel_and_format(profiles: Iterable[_Profile]) -> dict[_Identity, dict[str, list[Entry]]]:
    measured: dict[_Identity, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for profile in profiles:
        for identity, entries in profile.entries.items():
            measured[identity][profile.profiler] += [entry for entry in entries if entry.time > 0]
    for by_format in measured.values():
        by_format.update({format: _extremes(entries) for format, entries in by_format.items()})
    return measured


def _extremes(entries: list[Entry]) -> list[Entry]:
    """So that a job of thousands of ranks is not compared pair by pair."""
    entries = sorted(entries, key=lambda entry: entry.time)
    return entries[:_MOST_COMPARED] + entries[_MOST_COMPARED:][-_MOST_COMPARED:]


def _by_routine_as_reported(
    measured: dict[_Identity, dict[str, list[Entry]]], reported: set[_Identity]
) -> dict[_Identity, list[Entry]]:
    exact: dict[_Identity, list[Entry]] = {}
    in_modules: dict[_Identity, list[Entry]] = defaultdict(list)
    for identity, by_format in measured.items():
        entries = [entry for entries in by_format.values() for entry in entries]
        name = KernelName(*identity)
        shorter = (name._replace(routine=routine).identity for routine in name.shorter_routines())
        if identity in reported:
            exact[identity] = entries
        elif match := next((each for each in shorter if each in reported), None):
            in_modules[match] += entries
    return {**in_modules, **exact}


def _judge_report(claims: list[Entry], measurements: list[Entry], options: Options) -> None:
    pairs = [
        (claim, measurement)
        for claim in _extremes(claims)
        for measurement in measurements
        if _may_be_alike(claim, measurement)
    ]
    if not pairs or not all(
        _contradicts(measurement, claim, options.kernel_error_ratio) for claim, measurement in pairs
    ):
        _flag_gap(pairs, options)
        return
    claim, measurement = min(pairs, key=lambda pair: pair[1].time / max(pair[0].elapsed_time or 0, 1))
    elapsed = f"{_time(claim.elapsed_time or 0)} elapsed"
    given = elapsed if claim.device_time is None else f"{_time(claim.device_time)} on the device and {elapsed}"
    claim.profile.findings.flag(
        KERNEL_TIME_MISMATCH,
        f"{measurement.profile.title} says that a launch of {shorten(claim.kernel.name, 80)} took "
        f"{_time(measurement.time)}, but the report gives {given}; believe {measurement.profile.title}",
        line=claim.kernel.line,
        details=list(_evidence(claim, measurement)),
    )


def _contradicts(measurement: Entry, claim: Entry, ratio: float) -> bool:
    if claim.elapsed_time is None or measurement.time < ratio * max(claim.elapsed_time, claim.time, 1):
        return False
    return not _could_be_the_longest(measurement, claim, NOTE_RATIO)


def _could_be_the_longest(slow: Entry, quick: Entry, slack: float) -> bool:
    """A log may hold only some launches, and those may be the slow ones that the other profile knows of too."""
    longest, total = quick.kernel.longest or 0, quick.kernel.elapsed_time or quick.kernel.device_time or 0
    return slow.time <= longest * slack and slow.time * slow.kernel.launches <= total * slack


def _evidence(claim: Entry, measurement: Entry) -> Iterator[str]:
    launches, held = claim.kernel.launches, measurement.kernel.launches
    place = measurement.profile.title + (f", line {measurement.kernel.line}," if measurement.kernel.line else "")
    yield f"{place} has the device's own times for {held:,} {'launch' if held == 1 else 'launches'}"
    if launches > 1:
        yield (
            f"at that rate the report's {launches:,} launches took {_time(measurement.time * launches)}, "
            f"not {_time(claim.time * launches)}"
        )


def _flag_gap(pairs: list[tuple[Entry, Entry]], options: Options) -> None:
    ratio = options.kernel_warning_ratio
    if not pairs or not all(_are_apart(*pair, min(ratio, NOTE_RATIO)) for pair in pairs):
        return
    is_warning = all(_are_apart(*pair, ratio) and not _may_be_other_launches(*pair) for pair in pairs)
    one, other = min(pairs, key=lambda pair: abs(pair[0].time - pair[1].time))
    clock = "" if one.device_time is not None else " elapsed"
    one.profile.findings.flag(
        KERNEL_TIME_GAP,
        f"{one.profile.title} says that a launch of {shorten(one.kernel.name, 80)} took {_time(one.time)}{clock}, "
        f"and {other.profile.title} says {_time(other.time)}",
        line=one.kernel.line,
        severity=None if is_warning else Severity.NOTE,
    )


def _may_be_other_launches(one: Entry, other: Entry) -> bool:
    quick, slow = sorted([one, other], key=lambda entry: entry.time)
    return slow.kernel.launches < quick.kernel.launches and _could_be_the_longest(slow, quick, _CLOCK_SLACK)


def _are_apart(one: Entry, other: Entry, ratio: float) -> bool:
    quick, slow = sorted([one.time, other.time])
    if one.device_time is None and one.time > other.time:
        # Elapsed time includes the launch and the wait.
        return False
    return slow >= quick * ratio and slow - quick >= LEAST_GAP


def _may_be_alike(one: Entry, other: Entry) -> bool:
    """False where something shows that they come from different devices, programs or sizes of problem."""
    ours, theirs = one.kernel, other.kernel
    facts = [
        (ours.device_number, theirs.device_number),
        (one.profile.program, other.profile.program),
        (_file_of(one), _file_of(other)),
    ]
    if any(left is not None and right is not None and left != right for left, right in facts):
        return False
    # Only a report's range is that of all launches.
    if one.profile.is_report and _lies_outside(theirs.grid_widths, ours.grid_widths):
        return False
    # A report lists every kernel of a routine. Where it lacks one, it is of another `main`.
    if one.profile.is_report and other.profile.lines[other.name.routine] - one.profile.lines[one.name.routine]:
        return False
    # nvprof cuts a device's name short, and newer drivers put `NVIDIA` before it.
    short, long = sorted(
        ((name or "").removeprefix("NVIDIA ").lower() for name in (ours.device, theirs.device)), key=len
    )
    return long.startswith(short)


def _lies_outside(some: tuple[int, int] | None, every: tuple[int, int] | None) -> bool:
    return bool(some and every and (some[0] < every[0] or some[1] > every[1]))


def _file_of(entry: Entry) -> str | None:
    return kernels.file_word(entry.kernel.file) if entry.kernel.file else entry.name.file


def _time(microseconds: float) -> str:
    """In the unit of the files, so that the figure can be found there."""
    return f"{microseconds:,.0f} µs" if microseconds >= 100 else f"{microseconds:.1f} µs"
