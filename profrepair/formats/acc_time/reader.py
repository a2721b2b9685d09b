"""Reads the reports that PGI's and NVIDIA's OpenACC runtimes print at exit with PGI_ACC_TIME or NV_ACC_TIME set.

All other lines of the log are ignored, also those that stand within a report.
"""

from collections.abc import Iterator
from functools import partial

from profrepair.core.limits import REPORT_ENTRIES
from profrepair.formats.acc_time import arithmetic
from profrepair.formats.acc_time.checks import ReportChecks
from profrepair.formats.acc_time.loading import Loader
from profrepair.formats.acc_time.parser import Parser, Report
from profrepair.formats.acc_time.records import Routine, Timing
from profrepair.formats.acc_time.rules import LOST_LINES
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.common_rules import CUT_SHORT, WRONG_ARITHMETIC
from profrepair.formats.api.format import KernelTime, Overview
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.textio.embedded import EmbeddedReportReader, unwrap
from profrepair.formats.textio.quoting import is_quoted_report

_OPENERS = ("Accelerator Kernel Timing data", "devicenum=")


class Reader(EmbeddedReportReader):
    """Finds the reports in a log, and checks and loads their routines."""

    def __init__(self, source: Source, reading: Reading) -> None:
        super().__init__()
        self._source, self._reading = source, reading
        self._loader = Loader(reading.builder) if reading.builder else None
        self._overview = reading.summary = Overview(may_lack_ranks=True)
        self._parsers = {"": self._new_parser("")}
        """By the launcher's label, so that the lines of ranks may be mixed."""
        self._checks: dict[str, ReportChecks] = {}
        self._reports = 0
        self._loaded_reports: set[int] = set()
        """Those with a routine. Each process prints one."""

    def take(self, line: Line) -> bool:
        label, text = unwrap(line.text)
        rank = label.strip()
        if rank not in self._parsers:
            if any(opener in text for opener in _OPENERS):
                self._parsers[rank] = self._new_parser(rank)
            else:
                # Without a title or heading under it, `18: ` is a line of the source and no rank.
                rank, text = "", label + text
        parser = self._parsers[rank]
        parser.take(text, line)
        return parser.report is not None and parser.last_at == line.number

    def leave(self) -> None:
        self._close_all(None)

    def finish(self) -> bool:
        self._close_all(self.last_line if self.is_at_end() else None)
        is_whole = not self._reading.has_flagged(CUT_SHORT, LOST_LINES, WRONG_ARITHMETIC)
        return self._reports > 0 and not is_quoted_report(self._source, is_whole)

    def _close_all(self, last: Line | None) -> None:
        for parser in self._parsers.values():
            parser.close(last)
        self._parsers = {"": self._parsers[""]}

    def _new_parser(self, label: str) -> Parser:
        return Parser(partial(self._add_routine, label), partial(self._end_report, label))

    def _accept(self, label: str, report: Report) -> int:
        if report.index is None:
            report.index, self._reports = self._reports, self._reports + 1
            self._checks[label] = ReportChecks(report, self._reading)
        return report.index

    def _add_routine(self, label: str, report: Report, routine: Routine) -> None:
        has_times = any(region.times for region in routine.regions) if routine.is_old else routine.total is not None
        has_times |= any(operation.device or operation.elapsed for operation in routine.operations())
        # One or two lines in a report's words are a quotation.
        if report.index is None and not (has_times and routine.regions) and not self._is_cut_early(report):
            return
        index = self._accept(label, report)
        self._checks[label].check(routine)
        self._reading.layout = self._reading.layout or ("old" if routine.is_old else "new")
        for operation in routine.operations():
            timings = [timing[:4] for timing in (operation.measured, operation.elapsed) if timing]
            self._reading.checksum_values([operation.count, *(value for timing in timings for value in timing)])
        if len(self._overview.kernels) < REPORT_ENTRIES:
            self._overview.kernels += _kernel_times(routine, is_async=report.async_notice_at is not None)
        self._overview.has_gpu_data = True
        self._loaded_reports.add(index)
        self._overview.ranks = len(self._loaded_reports)
        if self._loader:
            self._loader.add(routine, index, label.removesuffix(":"), report.async_notice_at is not None)

    def _end_report(self, label: str, report: Report) -> None:
        if report.index is None and self._is_cut_early(report):
            self._accept(label, report)
        if report.index is not None:
            self._checks.pop(label).finish()

    def _is_cut_early(self, report: Report) -> bool:
        """Does the file end in the first lines of a report? A title alone may be a quotation."""
        has_more = report.routines or report.ends_in_heading or self._reports or self._source.named
        return bool(report.has_title and report.cut_at and has_more)


def _kernel_times(routine: Routine, is_async: bool) -> Iterator[KernelTime]:
    """Only times whose arithmetic holds are set against other profiles."""

    def sound(timing: Timing | None, count: int) -> Timing | None:
        return timing if timing and timing.total >= 0 and not arithmetic.fault_of_timing(timing, count) else None

    for region in routine.regions:
        for kernel in (operation for operation in region.operations if operation.is_kernel):
            device = sound(kernel.measured, kernel.count)
            # The elapsed time of an asynchronous launch does not cover the kernel.
            elapsed = None if is_async else sound(kernel.elapsed, kernel.count)
            # The old layout has the host's clock only for the whole region, whose copies take their share.
            whole = region.times.get("region") or region.times.get("total")
            bound = max(whole - (region.times.get("data") or 0), 0) if whole else None
            yield KernelTime(
                routine.name_of(kernel),
                kernel.count,
                device.total if device else None,
                elapsed.total if elapsed else bound,
                device_number=routine.device_number,
                line=kernel.at,
                file=routine.file,
                longest=elapsed.maximum if elapsed else bound,
                grid_widths=kernel.grid_widths,
            )
