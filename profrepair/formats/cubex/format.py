"""How a `.cubex` is recognised, and what the engine asks about a whole run."""

import re

from profrepair.core import paths
from profrepair.core.findings import Viewer
from profrepair.core.repairs import Move, safe
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileFormat, Overview, Run
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.cubex import experiment, rules
from profrepair.formats.cubex.viewers import VIEWERS

_SUFFIX = ".cubex"
_BLOCK_BYTES = 512
_VALUES_NAME = re.compile(rb"(?:\./)?(?:ghost_)?\d+\.(?:data|index)\0")
_OTHER_NAME = re.compile(rb"(?:\./)?(?:anchor\.xml|remapping\.spec|profrepair-\d+\.marks)\0")
_SIGNATURE = re.compile(rb"CUBEX\.(?:DATA|INDEX)|<cube version=|</metric>")


class Cubex(FileFormat):
    name = "cubex"
    added_in = (1, 1)
    is_tar = True
    is_binary = True
    # The values come first, and the anchor that gives their shape comes last.
    needs_path = True
    viewers = VIEWERS

    def recognises(self, name: str, head: bytes) -> bool:
        """The tar checksum is not relied on, since a real writer gets it wrong."""
        is_named_so = self.has_usual_name(name)
        if len(head) < _BLOCK_BYTES:
            return is_named_so and (not head or _is_member_name(head) or _is_start_of_a_name(head))
        if not head.startswith(b"ustar", 257):
            # The first header may be what was damaged.
            return is_named_so and b"\0ustar" in head and b"CUBEX." in head
        first = _first_file(head)
        if not _is_member_name(first):
            return is_named_so and _has_a_later_member(head)
        if _VALUES_NAME.match(first):
            return is_named_so or first.startswith((b"CUBEX.", b"ZCUBEX."), _BLOCK_BYTES)
        return is_named_so or _SIGNATURE.search(head) is not None

    def has_usual_name(self, name: str) -> bool:
        return name.endswith(_SUFFIX)

    def read(self, source: Source, reading: Reading) -> None:
        from profrepair.formats.cubex.reader import read_cubex

        assert source.path is not None
        with open(source.path, "rb") as file:
            read_cubex(file, reading)
        if reading.viewer is Viewer.PARAPROF and source.head and _is_compressed(source, reading.path):
            remedy = "Unpack it, or write a plain copy with `fix --output DIR`."
            reading.flag(rules.CUBEX_NOT_FOR_PARAPROF, "the whole file is compressed", remedy=remedy)

    def check_run(self, run: Run, findings: Collector) -> None:
        super().check_run(run, findings)
        (file,) = run.files
        if findings.viewer is Viewer.PARAPROF and not file.name.lower().endswith(_SUFFIX):
            is_free = file.name + _SUFFIX not in run.folders[paths.parent(file.path)].files
            can_move = is_free and paths.base_name(file.path) == file.name
            repair = safe(f"gave the file the ending {_SUFFIX}", Move(file.path + _SUFFIX)) if can_move else None
            message = f"its name does not end in {_SUFFIX}, by which ParaProf knows the format"
            findings.flag(rules.CUBEX_NOT_FOR_PARAPROF, message, repair=repair, remedy="Rename the file.")

    def has_its_own_folder(self, run: Run) -> bool:
        return experiment.lies_in_an_experiment(run)

    def overview(self, run: Run) -> Overview:
        return run.files[0].summary_as(Overview)


def _is_member_name(header: bytes) -> bool:
    return bool(_VALUES_NAME.match(header) or _OTHER_NAME.match(header))


def _has_a_later_member(head: bytes) -> bool:
    """Another file may come first, such as the `._` files of macOS. A tar file with a `.cubex` in it is an archive."""
    for magic in re.finditer(rb"ustar", head[257:]):
        name = head[magic.start() :][:100]
        if _is_member_name(name):
            return True
        if _SUFFIX.encode() in name:
            break
    return False


def _is_start_of_a_name(head: bytes) -> bool:
    return any(name.startswith(head.lstrip(b"0123456789")) for name in (b".data", b"remapping.spec"))


def _first_file(head: bytes) -> bytes:
    """From the header of the first file on. `tar` and `tarfile` may put a folder or an extended header before it."""
    position = 0
    while (kind := head[position + 156 : position + 157]) in (b"5", b"x", b"g"):
        position += _BLOCK_BYTES if kind == b"5" else 2 * _BLOCK_BYTES
    return head[position:]


def _is_compressed(source: Source, path: str) -> bool:
    # The engine takes the ending of any compression off the name.
    return source.packing.layers > 0 or paths.base_name(path) != source.name
