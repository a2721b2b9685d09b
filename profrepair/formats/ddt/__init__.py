"""Offline reports of the debugger DDT (Allinea, Arm, now Linaro Forge), and its lines in a job's output."""

import textwrap

from profrepair.core.text import decode, shorten
from profrepair.formats.api.common_rules import CUT_SHORT
from profrepair.formats.api.format import FileFormat, LogFormat, LogReader
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.ddt import job_output
from profrepair.formats.ddt.html_report import is_html_report, read_html_report
from profrepair.formats.ddt.logbook import Logbook
from profrepair.formats.ddt.rules import DEBUGGER_FOUND_ERROR, TIMED_UNDER_DEBUGGER
from profrepair.formats.ddt.text_report import is_dump, is_log, read_dump, read_log
from profrepair.formats.textio.lines import BYTE_ORDER_MARK, whole_file


class DdtReportFormat(FileFormat):
    name = "ddt"
    is_profile = False

    def recognises(self, name: str, head: bytes) -> bool:
        return is_html_report(head) or is_dump(head) or is_log(head)

    def read(self, source: Source, reading: Reading) -> None:
        content = whole_file(source.stream).removeprefix(BYTE_ORDER_MARK)
        if is_html_report(source.head):
            reading.layout, logbook = "html", read_html_report(content)
        else:
            text = decode(content).replace("\xa0", " ").replace("\r\n", "\n").rstrip("\0")
            lines = [line.rstrip() for line in textwrap.dedent(text).split("\n")]
            reading.layout, logbook = ("dump", read_dump(lines)) if is_dump(source.head) else ("text", read_log(lines))
        _check(logbook, reading)
        if reading.builder:
            from profrepair.formats.ddt.loading import report_of

            reading.builder.companion = report_of(logbook)


class DdtJobOutputFormat(LogFormat):
    name = "ddt"
    is_profile = False
    keys = job_output.KEYS
    most_hits = 100

    def reader(self, source: Source, reading: Reading) -> LogReader:
        return job_output.JobOutputReader(source, reading)


def _check(logbook: Logbook, reading: Reading) -> None:
    if logbook.cut:
        reading.flag(
            CUT_SHORT,
            f"the report is cut short: {logbook.cut}",
            effect="Later messages, tracepoints and output are missing, and any error among them.",
            remedy="Copy the report again. DDT joins its parts at the end, so give the job time to finish.",
        )
    for row in (row for row in logbook.messages if row.is_error):
        who = f"process {row.processes}" if row.processes[:1].isdigit() else "DDT"
        when = f" at {row.time}" if row.time else ""
        reading.flag(DEBUGGER_FOUND_ERROR, f"{who}{when}: {shorten(' '.join(row.text.split()), 240)}", line=row.line)
    program = shorten(logbook.program or "the program", 80)
    reading.flag(TIMED_UNDER_DEBUGGER, f"{program} ran under the debugger DDT, so its times are not reliable")


FORMATS = (DdtReportFormat(), DdtJobOutputFormat())
