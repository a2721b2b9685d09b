"""Applies the rules to one report, routine by routine."""

from profrepair.core.findings import Severity
from profrepair.core.text import duration, plural, shorten
from profrepair.formats.acc_time import arithmetic, rules
from profrepair.formats.acc_time.parser import Report
from profrepair.formats.acc_time.records import Operation, Region, Routine, Timing
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import CUT_SHORT, DOUBTFUL_VALUE, IMPOSSIBLE_VALUE, MAYBE_CUT, WRONG_ARITHMETIC

_MOST_DETAILS = 5


class ReportChecks:
    """Applies the rules to the routines of the reports in one file."""

    def __init__(self, report: Report, findings: Collector) -> None:
        self._report, self._findings = report, findings
        self._cut: str | None = None
        self._unfinished: tuple[int, str] | None = None
        self._untimed: list[tuple[int, int, str]] = []
        """The longest few of the operations without device time: elapsed time, line of the log, and name."""
        self._untimed_kernels = self._untimed_copies = self._untimed_elapsed = self._untimed_at = 0

    def check(self, routine: Routine) -> None:
        self._drop_cut_timing(routine)
        if fault := arithmetic.fault_of_sums(routine):
            self._flag_loss(*fault, may_be_a_cut=arithmetic.may_be_cut(routine) and not self._report.misplaced)
            if self._report.ends_in_bare_number and routine.regions and routine.regions[-1].times:
                # The sums prove the cut, so the last number cannot be trusted.
                routine.regions[-1].times.popitem()
        for region in routine.regions:
            self._check_region(routine, region)
            for operation in region.operations:
                self._check_operation(routine, operation, sums_hold=fault is None)

    def finish(self) -> None:
        report, flag = self._report, self._findings.flag
        for stray in report.misplaced:
            message = "this line is damaged, or the line that it belongs to is missing"
            flag(rules.LOST_LINES, message, line=stray.number, excerpt=stray.text)
        if self._cut or report.ends_mid_line or report.ends_in_heading or not report.routines:
            self._flag_cut()
        elif report.ends_in_bare_number:
            message = "the report's last number has no line end after it, and may lack digits"
            flag(MAYBE_CUT, message, line=report.cut_at, effect="The number is read as it is.")
        if self._unfinished:
            line, name = self._unfinished
            flag(
                rules.UNFINISHED_KERNEL,
                f"the program died before {name} was timed: its zeros are not measurements",
                line=line,
            )
        elif report.failure_at:
            flag(rules.UNFINISHED_KERNEL, "the report was printed as the program died", line=report.at)
        if self._untimed:
            self._flag_untimed()
        if report.async_notice_at:
            message = "kernels and copies ran asynchronously, so their times may overlap"
            flag(rules.ASYNC_TIMING, message, line=report.async_notice_at)

    def _drop_cut_timing(self, routine: Routine) -> None:
        """The file's last number may lack digits. The arithmetic tells."""
        for operation in routine.operations() if self._report.lacks_line_end else ():
            last = operation.elapsed or operation.device
            if last and last.at == self._report.cut_at and operation.count:
                whole = last._replace(average=last.total // operation.count)
                if whole != last and str(whole.average).startswith(str(last.average)):
                    self._report.ends_mid_line = True
                    setattr(operation, "elapsed" if operation.elapsed else "device", whole)

    def _flag_loss(self, line: int, message: str, may_be_a_cut: bool = True) -> None:
        if self._report.cut_at and may_be_a_cut:
            self._cut = self._cut or message
        else:
            self._findings.flag(rules.LOST_LINES, message, line=line)

    def _flag_cut(self) -> None:
        cause = self._cut or ("its last line is not whole" if self._report.ends_mid_line else "no routine follows")
        self._findings.flag(
            CUT_SHORT,
            f"the ACC_TIME report is cut short: {cause}",
            line=self._report.cut_at or self._report.at,
            effect="The times of the routines that came later are missing.",
        )

    def _check_region(self, routine: Routine, region: Region) -> None:
        place = f"the region at {routine.name}:{region.line}"
        if self._report.cut_at and self._report.lacks_line_end and self._cut and region is routine.regions[-1]:
            return
        if region.without_init:
            self._check_timing(place, region.without_init, region.count)
        if fault := arithmetic.fault_of_old_region(region):
            self._findings.flag(WRONG_ARITHMETIC, f"{place}: {fault}", line=region.at)
        if region.times.get("init", 0) is None:
            total, inside = region.times.get("total"), region.times.get("region")
            derived = f"; it is {total - inside:,} µs" if total is not None and inside is not None else ""
            self._findings.flag(rules.BLANK_INIT_TIME, f"{place} has no number after init={derived}", line=region.at)

    def _check_operation(self, routine: Routine, operation: Operation, sums_hold: bool) -> None:
        name, device, elapsed = routine.name_of(operation), operation.device, operation.elapsed
        if operation.never_finished and not routine.is_old:
            self._unfinished = self._unfinished or (operation.at, name)
            return
        are_sound = [self._check_timing(name, timing, operation.count) for timing in (device, elapsed) if timing]
        if device and elapsed and all(are_sound) and device.total > elapsed.total and not self._report.async_notice_at:
            self._findings.flag(
                DOUBTFUL_VALUE,
                f"{name} took {device.total:,} µs on the device, but only {elapsed.total:,} µs elapsed",
                line=device.at,
                effect="One of the two clocks is wrong, unless the kernel ran asynchronously.",
            )
        if not sums_hold:
            return
        ends_the_file = self._report.cut_at and operation is next(reversed(routine.regions[-1].operations), None)
        if ends_the_file and not (elapsed if operation.is_kernel and not routine.is_old else device):
            self._flag_loss(operation.at, f"{name} lacks a line of its times")
        elif device is None:
            self._note_untimed(name, operation)
        elif operation.is_kernel and not (elapsed or routine.is_old or self._report.async_notice_at):
            message = f"{name} has no elapsed time"
            self._findings.flag(rules.LOST_LINES, message, line=operation.at, severity=Severity.WARNING)

    def _check_timing(self, name: str, timing: Timing, count: int) -> bool:
        if min(timing[:4]) < 0:
            self._findings.flag(IMPOSSIBLE_VALUE, f"{name} has a negative time", line=timing.at)
        elif fault := arithmetic.fault_of_timing(timing, count):
            self._findings.flag(WRONG_ARITHMETIC, f"{name}: {fault}", line=timing.at)
        else:
            return True
        return False

    def _note_untimed(self, name: str, operation: Operation) -> None:
        elapsed = operation.elapsed.total if operation.elapsed else 0
        self._untimed_kernels += operation.is_kernel
        self._untimed_copies += not operation.is_kernel
        self._untimed_elapsed += elapsed
        self._untimed_at = self._untimed_at or operation.at
        self._untimed = sorted([*self._untimed, (elapsed, operation.at, name)], reverse=True)[:_MOST_DETAILS]

    def _flag_untimed(self) -> None:
        kernels, copies = self._untimed_kernels, self._untimed_copies
        what = " and ".join(
            [plural(kernels, "kernel")] * bool(kernels) + [plural(copies, "copy", "copies")] * bool(copies)
        )
        message = f"the report gives no device time for {what}"
        if self._untimed_elapsed and not self._report.async_notice_at:
            message += f"; by the host's clock the {'kernel' if kernels == 1 else 'kernels'} took at most "
            message += duration(self._untimed_elapsed)
        details = [f"{shorten(name, 80)}: {duration(time)} elapsed" for time, _, name in self._untimed if time]
        self._findings.flag(rules.NO_DEVICE_TIME, message, line=self._untimed_at, details=details * (kernels > 1))
