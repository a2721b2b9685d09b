"""The console output and the JSON run report of ReFrame, the test framework for HPC systems."""

from profrepair.formats.api.format import FileFormat, LogFormat, LogReader
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.reframe import console
from profrepair.formats.reframe.run_report import is_run_report, read_run_report
from profrepair.formats.textio.lines import whole_file


class RunReportFormat(FileFormat):
    name = "reframe"
    is_profile = False

    def recognises(self, name: str, head: bytes) -> bool:
        return is_run_report(head)

    def read(self, source: Source, reading: Reading) -> None:
        reading.layout = "json"
        read_run_report(whole_file(source.stream), reading).hand_over(reading)


class ConsoleFormat(LogFormat):
    name = "reframe"
    is_profile = False
    keys = console.KEYS
    most_hits = 1

    def reader(self, source: Source, reading: Reading) -> LogReader:
        return console.ConsoleReader(source, reading)


FORMATS = (RunReportFormat(), ConsoleFormat())
