"""How TAU's XML is recognised, and which run a file belongs to."""

import re

from profrepair.core import paths
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import Overview, Run, RunKey
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.tau.containers import TauContainer
from profrepair.formats.tau.facts import Place
from profrepair.formats.tau.file_names import split_name

_OPENING = b"<profile_xml>"
_FIRST_ELEMENT = re.compile(rb"<profile_xml>\s*<(?:definitions\s+thread|thread\s+id)=")
# What an editor, a tool or a paste may have put first.
_PREAMBLE = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:[^<\n`]*\n\s*)?(?:<(?:\?xml[^<>]*|!DOCTYPE[^\]]*\]|!--[^<>]*|\w+)>\s*){0,4}"
)
_MERGED_NAME = re.compile(r"(?:.*-)?tauprofile\.xml")
_SNAPSHOT = "snapshot"


class TauXml(TauContainer):
    def recognises(self, name: str, head: bytes) -> bool:
        if first := _FIRST_ELEMENT.search(head, 0, 4096):
            return self.has_usual_name(name) or _PREAMBLE.fullmatch(head, 0, first.start()) is not None
        is_short_or_damaged = _OPENING.startswith(head.strip(b"\0 \r\n")) or _OPENING in head
        return is_short_or_damaged and self.has_usual_name(name)

    def has_usual_name(self, name: str) -> bool:
        return _MERGED_NAME.fullmatch(name) is not None or _snapshot_place(name) is not None

    def run_of(self, path: str, name: str) -> RunKey:
        return RunKey(paths.parent(path), _SNAPSHOT) if _snapshot_place(name) else RunKey(path)

    def read(self, source: Source, reading: Reading) -> None:
        from profrepair.formats.tau.xml.reader import read_xml

        place = _snapshot_place(source.name)
        reading.layout = _SNAPSHOT if place else "merged"
        read_xml(source, reading, place)


class TauAnonymizedKey(TauXml):
    """With TAU_ANONYMIZE=1 the true names go into a file of their own, which has no values."""

    is_profile = False

    def recognises(self, name: str, head: bytes) -> bool:
        return name.endswith("tau_anonymized_key.xml") and super().recognises(name, head)

    def read(self, source: Source, reading: Reading) -> None:
        reading.layout = "key"

    def check_run(self, run: Run, findings: Collector) -> None:
        pass

    def overview(self, run: Run) -> Overview:
        return Overview()


def _snapshot_place(name: str) -> Place | None:
    numbered = split_name(name)
    return numbered[1] if numbered and numbered[0] == _SNAPSHOT else None
