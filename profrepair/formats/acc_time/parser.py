"""Turns the lines of one process into routines."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from profrepair.core.errors import LimitError
from profrepair.core.limits import REPORT_ENTRIES
from profrepair.formats.acc_time import wording
from profrepair.formats.acc_time.records import UNKNOWN, Operation, Region, Routine, Timing
from profrepair.formats.acc_time.wording import number
from profrepair.formats.api.blocks import Line

_DECORATION = " \t>*`"
_MOST_MISPLACED = 100


@dataclass
class Report:
    at: int
    has_title: bool
    index: int | None = None
    """Its place among the file's reports, once it has proved to be one."""
    routines: int = 0
    async_notice_at: int | None = None
    failure_at: int | None = None
    """The line after it that says that the program died."""
    misplaced: list[Line] = field(default_factory=list)
    """Lines in a report's words that are broken, or lack the line that they belong under."""
    cut_at: int | None = None
    """The file's last line, where the report runs up to it."""
    lacks_line_end: bool = False
    ends_mid_line: bool = False
    ends_in_bare_number: bool = False
    """The last line has no end, and no arithmetic to tell whether its digits are all there."""
    ends_in_heading: bool = False
    """A path stands last, without its routine."""


class Parser:
    """Hands over each routine once it is whole, and then its report."""

    def __init__(self, on_routine: Callable[[Report, Routine], None], on_report: Callable[[Report], None]) -> None:
        self._on_routine, self._on_report = on_routine, on_report
        self.report: Report | None = None
        self.last_at = 0
        """The last line that was part of the report."""
        self._line = Line(b"", 0, 0)
        self._others: deque[str] = deque(maxlen=4)
        """The latest text since then, among which are the path and the name of the next routine."""
        self._before = ""
        """What stands on the line before the statement."""
        self._seen: set[tuple[object, ...]] = set()
        self._routine: Routine | None = None
        self._operation: Operation | None = None
        self._entries = self._old_times_at = 0

    def take(self, text: str, line: Line) -> None:
        self._line, position = line, 0
        for found in wording.ANY.finditer(text):
            name = found.lastgroup or ""
            self._before = text[position : found.start()].lstrip(_DECORATION).rstrip(" \t*")
            statement = wording.PATTERNS[name].match(text, found.start())
            if getattr(self, f"_{name}_line")(statement) is not False:
                self._others.clear()
                self.last_at, position = line.number, found.end()
        if not position and (other := text.strip(_DECORATION)):
            self._others.append(other)

    def close(self, last: Line | None = None) -> None:
        """End the report. `last` is the file's last line, if the file ends here."""
        if self.report is None:
            return
        if last is not None:
            self._note_the_end(self.report, last)
        self._close_routine()
        self._on_report(self.report)
        self.report = None
        self._seen.clear()

    def _note_the_end(self, report: Report, last: Line) -> None:
        is_open = report.lacks_line_end = not last.text.endswith(b"\n")
        others = list(self._others)
        report.ends_in_heading = (
            0 < len(others) <= 1 + is_open + (self._routine is None or self._routine.is_old)
            and last.number <= self.last_at + len(others) + 1
            and wording.SOURCE_PATH.fullmatch(others[0]) is not None
        )
        if is_open and report.misplaced and report.misplaced[-1] is last:
            report.ends_mid_line = bool(report.misplaced.pop())
        elif is_open and others and last.number == self.last_at + 1:
            report.ends_mid_line = wording.is_unfinished(last.text)
        report.ends_in_bare_number = is_open and last.number == self._old_times_at
        if not others or report.ends_in_heading or (is_open and len(others) == 1):
            report.cut_at = last.number

    def _close_routine(self) -> None:
        if self.report and self._routine:
            self.report.routines += 1
            self._on_routine(self.report, self._routine)
        self._routine, self._operation, self._entries = None, None, 0

    def _open_report(self, has_title: bool = False) -> Report:
        self.close()
        self.report = Report(self._line.number, has_title)
        return self.report

    def _open_routine(self, routine: Routine) -> None:
        identity = (routine.file, routine.name, routine.device_number, routine.host_thread)
        # Where the titles are gone, only a routine that comes again shows that another report has begun.
        if self.report is None or (not self.report.has_title and not routine.is_old and identity in self._seen):
            self._open_report()
        self._close_routine()
        if len(self._seen) < REPORT_ENTRIES:
            self._seen.add(identity)
        self._routine = routine

    def _heading(self) -> tuple[str | None, str]:
        """The path and the name that stand before a routine's first statement."""
        texts = [*self._others, self._before] if self._before else list(self._others)
        name = texts.pop() if texts else UNKNOWN
        if name.startswith("/") and " " in name:
            path, _, name = name.rpartition(" ")
            texts.append(path.strip())
        paths = [text for text in texts if wording.PATH.fullmatch(text)]
        return paths[-1] if paths and paths[-1] != UNKNOWN else None, name

    def _misplaced(self) -> bool:
        if self.report is None:
            return False
        if len(self.report.misplaced) < _MOST_MISPLACED and self._line not in self.report.misplaced[-1:]:
            self.report.misplaced.append(self._line)
        return True

    def _count_entry(self) -> None:
        self._entries += 1
        if self._entries > REPORT_ENTRIES:
            raise LimitError(f"a routine of its ACC_TIME report has more than the limit of {REPORT_ENTRIES:,} entries")

    # A method for each statement of `wording`. False says that the words were no part of a report after all.

    def _title_line(self, _: re.Match[str]) -> None:
        self._open_report(has_title=True)

    def _notice_line(self, _: re.Match[str]) -> None:
        report = self.report if self.report and self._routine is None else self._open_report()
        report.async_notice_at = self._line.number

    def _advice_line(self, _: re.Match[str]) -> None:
        pass

    def _routine_line(self, found: re.Match[str]) -> None:
        file, name = self._heading()
        thread = int(found["thread"]) if found["thread"] else None
        self._open_routine(Routine(name, file, found["type"], int(found["number"]), thread, at=self._line.number))

    def _total_line(self, found: re.Match[str]) -> bool:
        routine = self._routine
        if routine is None or routine.is_old or routine.total is not None or routine.regions:
            if self.report is None:
                return False
            # The heading is lost. What follows must not count for the routine before.
            self._misplaced()
            self._close_routine()
            routine = self._routine = Routine(UNKNOWN, at=self._line.number)
        routine.total = number(found["total"])
        return True

    def _region_line(self, found: re.Match[str]) -> bool:
        if self._routine is None or self._routine.is_old:
            return self._misplaced()
        self._add_region(self._routine, found["kind"], found)
        return True

    def _old_region_line(self, found: re.Match[str]) -> None:
        file, name = self._heading()
        if self._routine is None or not self._routine.is_old or file or (self._others and name.isidentifier()):
            self._open_routine(Routine(name, file, device_number=None, at=self._line.number))
        assert self._routine
        self._add_region(self._routine, "region", found)

    def _add_region(self, routine: Routine, kind: str, found: re.Match[str]) -> None:
        self._count_entry()
        routine.regions.append(Region(kind, int(found["line"]), int(found["count"]), at=self._line.number))
        self._operation = None

    def _kernel_line(self, found: re.Match[str]) -> bool:
        self._operation = None
        if self._routine is None or not self._routine.regions:
            return self._misplaced()
        self._count_entry()
        self._operation = Operation(found["kind"], int(found["line"]), int(found["count"]), at=self._line.number)
        self._routine.regions[-1].operations.append(self._operation)
        return True

    _copy_line = _kernel_line

    def _shape_line(self, found: re.Match[str]) -> bool:
        kernel = self._operation
        if kernel is None or not kernel.is_kernel or kernel.grid or kernel.device or kernel.elapsed:
            self._operation = None
            return self._misplaced()
        kernel.grid, kernel.block = found["grid"], found["block"]
        return True

    def _timing_line(self, found: re.Match[str]) -> bool:
        total, maximum, minimum, average = map(number, found.group("total", "max", "min", "avg"))
        timing = Timing(total, maximum, minimum, average, self._line.number)
        operation, region = self._operation, self._old_region()
        if found["clock"] == "w/o init":
            if region is None or region.without_init:
                return self._misplaced()
            region.without_init = timing
        elif operation is None or operation.elapsed:
            return self._misplaced()
        elif found["clock"].startswith("elapsed"):
            operation.elapsed = timing
        elif operation.device is None:
            operation.device = timing
        else:
            return self._misplaced()
        return True

    def _old_times_line(self, found: re.Match[str]) -> bool:
        region = self._old_region()
        times = {name: number(value) if value else None for name, value in wording.OLD_FIELD.findall(found[0])}
        if region is None or times.keys() & region.times.keys():
            return found[0].startswith("time") and self._misplaced()
        region.times.update(times)
        self._old_times_at = self._line.number
        return True

    def _old_region(self) -> Region | None:
        """The region of the old layout whose own times may come now."""
        routine = self._routine
        return routine.regions[-1] if routine and routine.is_old and not routine.regions[-1].operations else None

    def _broken_line(self, _: re.Match[str]) -> bool:
        # A program may print such words itself, so they count only next to the report's own lines.
        return not self._others and wording.OWN_START.fullmatch(self._before) is not None and self._misplaced()

    def _failure_line(self, _: re.Match[str]) -> bool:
        if self.report and not self._others:
            self.report.failure_at = self._line.number
            self.close()
        return False
