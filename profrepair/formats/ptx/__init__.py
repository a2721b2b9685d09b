"""PTX that PGI, NVHPC or nvcc kept. The header and the names of the kernels are read, and no instruction."""

import re
from dataclasses import asdict

from profrepair.core.text import decode
from profrepair.formats.api.format import FileFormat
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.ptx.header import header_of, start_of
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
            reading.builder.extras["companion"] = Ptx(**asdict(header))


FORMATS = (PtxFormat(),)
