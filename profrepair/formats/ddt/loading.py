"""A logbook in the model. Imported only for `load`."""

from profrepair.formats.ddt.logbook import Logbook, Row, place_of, seconds_of, values_of
from profrepair.model import DdtMessage, DdtReport, DdtTracepoint


def report_of(logbook: Logbook) -> DdtReport:
    return DdtReport(
        program=logbook.program,
        messages=[
            DdtMessage(seconds=seconds_of(row.time), processes=_processes(row), text=row.text, is_error=row.is_error)
            for row in logbook.messages
        ],
        tracepoints=[_tracepoint(row) for row in logbook.tracepoints],
        output=logbook.output,
    )


def _tracepoint(row: Row) -> DdtTracepoint:
    function, file, line = place_of(row.text)
    return DdtTracepoint(
        seconds=seconds_of(row.time),
        processes=_processes(row),
        function=function,
        file=file,
        line=line,
        values=values_of(row.values),
    )


def _processes(row: Row) -> str | None:
    return None if row.processes in ("", "n/a") else row.processes
