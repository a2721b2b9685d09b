"""A job's own output, in which schedulers, launchers, runtimes and profilers say what went wrong.

Only the messages of messages/*.toml are read. `engine/check/causes.py` connects them with the profiles beside the log.
"""

from collections.abc import Sequence

from profrepair.formats.api.causes import Cause, Impact
from profrepair.formats.api.format import FileResult, LogFormat, LogReader
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.job_log import catalogue
from profrepair.formats.job_log.occurrences import LogSummary
from profrepair.formats.job_log.reader import FLOOD, JobLogReader


class JobLogFormat(LogFormat):
    name = "job-log"
    is_profile = False
    most_hits = FLOOD

    def key_strings(self) -> Sequence[bytes]:
        return catalogue.key_strings()

    def reader(self, source: Source, reading: Reading) -> LogReader:
        return JobLogReader(source, reading)

    def causes(self, file: FileResult) -> Sequence[Cause]:
        return [occurrence.as_cause() for occurrence in file.summary_as(LogSummary).causes]

    def tells_of_a_job(self, file: FileResult) -> bool:
        return any(cause.impact not in (Impact.HARMLESS, Impact.POSSIBLE_FAILURE) for cause in self.causes(file))


FORMATS = (JobLogFormat(),)
