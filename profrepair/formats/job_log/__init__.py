"""A job's own output, in which schedulers, launchers, runtimes and profilers say what went wrong.

Only the messages of catalogue.toml are read. `engine/explaining.py` sets them against the profiles beside the log.
"""

from collections.abc import Sequence

from profrepair.formats.api.format import LogFormat, LogReader
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.job_log import catalogue
from profrepair.formats.job_log.reader import FLOOD, JobLogReader


class JobLogFormat(LogFormat):
    name = "job-log"
    is_profile = False
    most_hits = FLOOD

    def key_strings(self) -> Sequence[bytes]:
        return catalogue.key_strings()

    def reader(self, source: Source, reading: Reading) -> LogReader:
        return JobLogReader(source, reading)


FORMATS = (JobLogFormat(),)
