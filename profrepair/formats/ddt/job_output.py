"""The lines that DDT prints into a job's output."""

import re
from collections.abc import Sequence

from profrepair.core.text import decode
from profrepair.formats.api.blocks import Block
from profrepair.formats.api.format import Hit
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.ddt.rules import TIMED_UNDER_DEBUGGER
from profrepair.formats.textio import quoting
from profrepair.formats.textio.lines import BYTE_ORDER_MARK

KEYS = (b" DDT", b"Offline log written to: ")
_LINE = (
    rb"(?:Arm|Allinea|Linaro) Forge (?P<version>\d[\w.-]*) - (?:Arm|Allinea|Linaro) DDT\s*$"
    rb"|Offline log written to: '(?P<report_path>[^']+)'\s*$"
)


class JobOutputReader:
    def __init__(self, source: Source, reading: Reading) -> None:
        self._named = source.named
        self._is_log = not quoting.holds_quotations(source, reading.path)
        self._reading = reading
        self._facts: dict[str, str] = {}

    def feed(self, block: Block, hits: Sequence[Hit] | None) -> bool:
        for hit in (hits or ()) if self._is_log else ():
            start, end = quoting.line_around(block.data, hit.position)
            line = block.data[start:end].removeprefix(BYTE_ORDER_MARK)
            match = re.search(_LINE, line)
            if not match or not match.lastgroup or quoting.is_quoted(line[: match.start()], self._named):
                continue
            if not self._facts:
                number = block.first_line + block.data.count(b"\n", 0, start)
                message = "the job ran under the debugger DDT, so its times are not reliable"
                self._reading.flag(TIMED_UNDER_DEBUGGER, message, line=number, excerpt=line)
            self._facts.setdefault(match.lastgroup, decode(match[match.lastgroup]))
        return False

    def finish(self) -> bool:
        self._reading.layout = "job-output"
        if self._facts and self._reading.builder:
            from profrepair.model import DdtReport

            self._reading.builder.companion = DdtReport.model_validate(self._facts)
        return bool(self._facts)
