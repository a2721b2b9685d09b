"""PTX that PGI, NVHPC or nvcc kept. The header and the names of the kernels are read, not the instructions."""

import re
from collections.abc import Sequence
from dataclasses import asdict

from profrepair.core import paths
from profrepair.core.text import decode
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileFormat, FileResult, Run
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.ptx import advice
from profrepair.formats.ptx.header import Header, header_of, start_of
from profrepair.formats.ptx.rules import KEPT_PTX
from profrepair.formats.textio.lines import blocks


class PtxFormat(FileFormat):
    name = "ptx"
    is_profile = False

    def recognises(self, name: str, head: bytes) -> bool:
        return start_of(head) is not None

    def read(self, source: Source, reading: Reading) -> None:
        header = header_of(source.name, source.head)
        reading.layout, reading.summary = header.compiler, header
        if source.named:
            reading.flag(KEPT_PTX, f"it is {header.describe()}")
        if reading.builder:
            from profrepair.model import Ptx

            for block in blocks(source.stream):
                code = re.sub(rb"//[^\r\n]*", b"", block.data)
                header.kernels += map(decode, re.findall(rb"\.entry\s+([\w$]+)", code))
                header.has_line_information |= re.search(rb"\.loc\s+\d", code) is not None
            reading.builder.companion = Ptx(**asdict(header))

    def tells_of_a_job(self, file: FileResult) -> bool:
        return False

    def advise_on_kernel_fault(self, runs: Sequence[Run], place: str, findings: Collector) -> None:
        headers = {run.files[0].name: run.files[0].summary_as(Header) for run in runs}
        folder = runs[0].folders.get(paths.parent(runs[0].key.path))
        findings.flag(
            KEPT_PTX,
            f"a kernel faulted ({place}), and the compiler kept these files",
            details=list(advice.kept_files(headers, folder.files if folder else ())),
            remedy=advice.switches(headers.values()),
        )


FORMATS = (PtxFormat(),)
