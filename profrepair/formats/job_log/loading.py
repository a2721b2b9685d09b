"""A log's messages in the model. Imported only for `load`."""

from profrepair.core.text import decode
from profrepair.formats.job_log.occurrences import Occurrence
from profrepair.model import JobLog, LogMessage


def job_log_of(causes: list[Occurrence]) -> JobLog:
    return JobLog(messages=[_message(cause) for cause in causes])


def _message(occurrence: Occurrence) -> LogMessage:
    return LogMessage(
        name=occurrence.name,
        rule=occurrence.entry.rule.name,
        line=occurrence.line,
        count=occurrence.count,
        text=decode(occurrence.text),
        cause=occurrence.causes[0],
        remedy=occurrence.remedy,
        source=occurrence.entry.source,
        ranks=sorted(occurrence.ranks),
        symptoms=[_message(symptom) for symptom in occurrence.symptoms],
    )
