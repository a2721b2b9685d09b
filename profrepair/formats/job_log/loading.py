"""A log's messages in the model. Imported only for `load`."""

from profrepair.formats.job_log.reader import Sighting
from profrepair.model import JobLog, LogMessage
from profrepair.text import decode


def job_log_of(causes: list[Sighting]) -> JobLog:
    return JobLog(messages=[_message(cause) for cause in causes])


def _message(sighting: Sighting) -> LogMessage:
    return LogMessage(
        name=sighting.name,
        rule=sighting.entry.rule.name,
        line=sighting.line,
        count=sighting.count,
        text=decode(sighting.text),
        cause=sighting.causes[0],
        remedy=sighting.entry.remedy,
        source=sighting.entry.source,
        ranks=sorted(sighting.ranks),
        symptoms=[_message(symptom) for symptom in sighting.symptoms],
    )
