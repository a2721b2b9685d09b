"""Spoils a set as the real tools did, and says what `check` must then find.

A file in which a defect puts values that were not measured says so itself.
"""

import re
from math import nan

import numpy as np

from profrepair.core.errors import ProfrepairError
from profrepair.formats.pgprof.writer import tagged_bytes
from profrepair.model import Profile, Thread
from profrepair.workload import file_set
from profrepair.workload.choices import Defect
from profrepair.workload.file_set import CSV_LOG, JOB_OUTPUT, LOG, TAGGED, TAU_RUN, TEXT, TRACE, Files
from profrepair.workload.manifest import ExpectedFinding
from profrepair.workload.measuring import Measurement
from profrepair.workload.pgi_profiles import acc_time_profile, pgprof_profile
from profrepair.workload.tau_profile import ENDED, PROCESS_ID, STARTED, tau_profile
from profrepair.workload.trace_file import trace_file

_TIMES_TOO_SMALL = 1000
_LEAST_TELLING_TIME = 20
"""Microseconds a launch. A report has no finer digits than 1, so it cannot be far enough below a shorter kernel."""
_DAY = 86_400_000_000
_REMARK = "Spoiled on purpose"
_HOST_THREAD = f"{TAU_RUN}/profile.0.0.0"
_IN_THE_LABEL = rb'(?<="user_annotation", "name": ")'
_MISSPELLINGS = {
    Defect.BARE_QUOTE: (_IN_THE_LABEL, b'"first" run of '),
    Defect.UNESCAPED_BYTES: (_IN_THE_LABEL, b"\x1b\xe9 "),
    Defect.BARE_BACKSLASH: (rb'(?<="origin": ")', rb"C:\\jobs\\new: "),
    Defect.BARE_VALUE: (rb'(?="Ev Idx": 0)', b'"limit": inf, '),
    Defect.DECIMAL_COMMA: (rb'("(?:ts|dur)": \d+)\.', rb"\1,"),
}
"""For each, a pattern in the trace and what replaces it. The rule that finds it has the defect's name."""


def spoil(measurement: Measurement, clean: Files) -> tuple[Files, list[ExpectedFinding]]:
    spoiler = _Spoiler(measurement, clean)
    spoiler.spoil_tagged_file()
    spoiler.spoil_report()
    spoiler.spoil_tau_run()
    spoiler.spoil_trace()
    spoiler.cut_files()
    return spoiler.files, spoiler.expected


class _Spoiler:
    def __init__(self, measurement: Measurement, clean: Files) -> None:
        self._measurement = measurement
        self._defects = measurement.request.defects
        self.files = dict(clean)
        self.expected: list[ExpectedFinding] = []

    def _expect(self, rule: str, *paths: str) -> None:
        self.expected += [ExpectedFinding(rule=rule, path=path) for path in paths]

    def spoil_tagged_file(self) -> None:
        profile = pgprof_profile(self._measurement)
        if Defect.WRONG_THREADID in self._defects:
            profile = _with_threads(profile, [thread.model_copy(update={"thread": 1}) for thread in profile.threads])
            self._expect("wrong-threadid", TAGGED)
        if Defect.MISSING_LINECOUNT in self._defects:
            symbols = [symbol.model_copy(update={"line_count": None}) for symbol in profile.symbols]
            profile = profile.model_copy(update={"symbols": symbols})
            self._expect("missing-linecount", TAGGED)
        self.files[TAGGED] = tagged_bytes(profile)

    def spoil_report(self) -> None:
        if Defect.KERNEL_TIME_MISMATCH not in self._defects:
            return
        longest = max(kernel.device_times().mean() for kernel in self._measurement.recording.kernels())
        if longest < _LEAST_TELLING_TIME:
            raise ProfrepairError(
                f"nothing was written, because {Defect.KERNEL_TIME_MISMATCH} needs a kernel that takes "
                f"{_LEAST_TELLING_TIME} µs or more, and the longest took {longest:.1f} µs. Give a larger --size"
            )
        report = acc_time_profile(self._measurement, kernel_time_factor=1 / _TIMES_TOO_SMALL)
        remark = f"{_REMARK}: the kernel times below are those measured, divided by {_TIMES_TOO_SMALL:,}"
        self.files[JOB_OUTPUT] = file_set.job_output(self._measurement, report, remark)
        self._expect("kernel-time-mismatch", JOB_OUTPUT)

    def spoil_tau_run(self) -> None:
        profile = tau_profile(self._measurement)
        host, *devices = profile.threads
        if Defect.NO_GPU_DATA in self._defects:
            devices = []
            self._expect("no-gpu-data", TAU_RUN)
        stale = []
        if Defect.STALE_RANKS in self._defects:
            stale = [_from_a_day_before(thread, profile) for thread in (host, *devices)]
            self._expect("stale-file", *(f"{TAU_RUN}/profile.1.0.{thread.thread}" for thread in stale))
        if Defect.NAN_EVENTS in self._defects:
            host = _with_a_nan_sample(host)
            self._expect("misspelt-nan", _HOST_THREAD)
            self._expect("non-finite-event", _HOST_THREAD)
        run = file_set.tau_files(_with_threads(profile, [host, *devices, *stale]))
        # The writer spells it as ParaProf reads it, and TAU as C prints it.
        run[_HOST_THREAD] = run[_HOST_THREAD].replace(b" NaN NaN\n", b" NAN NAN\n")
        self.files = {path: content for path, content in self.files.items() if not path.startswith(f"{TAU_RUN}/")} | run

    def spoil_trace(self) -> None:
        if Defect.MISSING_KERNELS in self._defects:
            self.files[TRACE] = trace_file(self._measurement, {_REMARK: "The kernels ran."}, has_kernels=False)
            # In a trace that is cut short, missing kernels are only a note.
            self._expect("missing-kernels", *[TRACE] * (Defect.CUT_SHORT not in self._defects))
        for defect, (pattern, replacement) in _MISSPELLINGS.items():
            if defect in self._defects:
                self.files[TRACE] = re.sub(pattern, replacement, self.files[TRACE])
                self._expect(defect, TRACE)

    def cut_files(self) -> None:
        if Defect.CUT_SHORT in self._defects:
            for path in (TAGGED, TEXT, LOG, CSV_LOG, JOB_OUTPUT, _HOST_THREAD, TRACE):
                self.files[path] = _cut_in_its_last_row(self.files[path])
                self._expect("cut-short", path)


def _with_threads(profile: Profile, threads: list[Thread]) -> Profile:
    return profile.model_copy(update={"threads": threads})


def _from_a_day_before(thread: Thread, profile: Profile) -> Thread:
    """As the second rank of a larger run would have left it."""
    metadata = {
        **{key: str(int(profile.metadata[key]) - _DAY) for key in (STARTED, ENDED)},
        PROCESS_ID: str(int(profile.metadata[PROCESS_ID]) + 1),
        _REMARK: "This rank never ran. It is a copy of rank 0, with made-up timestamps and pid.",
    }
    return thread.model_copy(update={"node": 1, "metadata": metadata})


def _with_a_nan_sample(thread: Thread) -> Thread:
    """One such sample leaves the first event's extremes sound, and poisons its sums."""
    events = thread.events
    poison = np.where(np.arange(len(events)) == 0, nan, 1)
    events = events.model_copy(update={"mean": events.mean * poison, "sum_of_squares": events.sum_of_squares * poison})
    return thread.model_copy(update={"events": events, "metadata": {_REMARK: "No sample of the first event was NAN."}})


def _cut_in_its_last_row(content: bytes) -> bytes:
    """Closing tags and end markers are no rows."""
    lines = content.splitlines(keepends=True)
    while not re.search(rb"\d", last := lines.pop()):
        pass
    blanks = len(last) - len(last.lstrip())
    return b"".join(lines) + last[: (blanks + len(last)) // 2]
