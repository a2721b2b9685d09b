"""How a packed file is recognised."""

from profrepair.formats.reading import Reading, Source
from profrepair.formats.tau.containers import TauContainer

MAGIC = b"\0P\0P\0K"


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
