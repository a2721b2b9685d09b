"""How a packed file is recognised."""

from profrepair.core import paths
from profrepair.core.findings import Viewer
from profrepair.core.repairs import Move, safe
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import Run
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.tau import container_rules
from profrepair.formats.tau.containers import TauContainer
from profrepair.formats.tau.packed import MAGIC


class TauPacked(TauContainer):
    def recognises(self, name: str, head: bytes) -> bool:
        is_too_short = MAGIC.startswith(head) or head in (b"\x1f", b"\x1f\x8b")
        return head.startswith(MAGIC) or (is_too_short and name.endswith(".ppk"))

    def has_usual_name(self, name: str) -> bool:
        return name.endswith(".ppk")

    def read(self, source: Source, reading: Reading) -> None:
        from profrepair.formats.tau.packed.reader import read_packed

        reading.layout = "packed"
        read_packed(source, reading)

    def check_run(self, run: Run, findings: Collector) -> None:
        super().check_run(run, findings)
        (file,) = run.files
        if file.path.lower().endswith(".ppk.gz"):
            to = file.path[: -len(".gz")]
        elif findings.viewer is Viewer.PARAPROF and not file.name.lower().endswith(".ppk"):
            to = f"{file.path}.ppk"
        else:
            return
        if paths.base_name(to) not in run.folders[paths.parent(to)].files:
            repair = safe("gave the file the extension .ppk", Move(to))
            message = "its name does not end in .ppk, so ParaProf does not recognise it"
            findings.flag(container_rules.WRONG_COMPRESSION, message, path=file.path, repair=repair)
