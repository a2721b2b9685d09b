"""Takes one input apart, layer by layer, down to the files that a format can read."""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, cast

from profrepair.core import limits, paths
from profrepair.core.errors import ExpansionError
from profrepair.engine.config.patterns import Exclusions
from profrepair.engine.config.rules import DAMAGED_ARCHIVE
from profrepair.engine.input.archives.contents import Contents, Members
from profrepair.engine.input.archives.members import Damage, Member
from profrepair.engine.input.archives.tar import BLOCK_BYTES, is_tar, tar_members
from profrepair.engine.input.archives.zip import is_zip, zip_members
from profrepair.engine.input.compression import Unwrapped, compression_of, unwrap
from profrepair.engine.input.discovery import has_usual_name, problem_of
from profrepair.engine.input.read_results import Origin, ReadResults
from profrepair.engine.input.sources import Sources
from profrepair.engine.input.streams import Expansion, Rewindable, chunks_of, drain, peek
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.reading import Source
from profrepair.formats.registry import FORMATS, format_of

# The packed bytes are read ahead, which at first makes the ratio seem low.
_CHUNKS_BEFORE_JUDGING = 64
_DAMAGE = {
    "cut": "it is cut short",
    "checksum": "its checksum is wrong, so any part of it may be corrupt",
    "corrupt": "its compressed data is damaged",
}


def is_packed(head: bytes) -> bool:
    return is_zip(head) or is_tar(head) or compression_of(head) is not None


@dataclass
class Unpacker:
    """Reads one input. Each file that is no archive is given to `read_leaf`."""

    read_leaf: Callable[[str, Unwrapped, Origin], ReadResults]
    exclusions: Exclusions
    sources: Sources
    spool_folder: str | None
    """Where to keep a copy of each recognised file that is not on disk, if it will be needed again."""
    _expansion: Expansion = field(default_factory=Expansion)

    def read(self, path: str, source: Source, origin: Origin, depth: int = 0) -> ReadResults:
        needs_copy = self.spool_folder is not None and origin.stamp is None
        if not needs_copy and not is_packed(source.head):
            return self.read_leaf(path, Unwrapped(source, depth), origin)
        with Rewindable(source.stream if depth else self._expansion.watching(source.stream)) as raw:
            source.stream = raw.stream
            if not depth and raw.stream.seekable() and compression_of(source.head):
                self._expansion.look_ahead = functools.partial(_look_ahead, raw.stream, raw.stream.tell())
            unwrapped = unwrap(source, self._expansion, depth)
            if _is_archive(unwrapped):
                return self._read_archive(path, unwrapped, raw, origin.archive or path)
            if not needs_copy:
                raw.keep_at_most(0)
            read_results = self.read_leaf(path, unwrapped, origin)
            if read_results.results:
                _check_wrapping(path, unwrapped, read_results)
                if needs_copy:
                    read_results.origins[path] = read_results.origins[path]._replace(copy=self._saved(raw.again()))
            return read_results

    def _saved(self, stream: BinaryIO) -> str:
        """The copy's name is never made from a member's."""
        with tempfile.NamedTemporaryFile(dir=self.spool_folder, delete=False) as copy:
            shutil.copyfileobj(stream, copy)
        return copy.name

    def _read_archive(self, path: str, unwrapped: Unwrapped, raw: Rewindable, on_disk: str) -> ReadResults:
        source, depth = unwrapped.source, unwrapped.depth + 1

        def read_member(member_path: str, stream: BinaryIO) -> ReadResults:
            try:
                member = Source(paths.base_name(member_path), *peek(stream))
                read_results = self.read(member_path, member, Origin(archive=on_disk), depth)
                if read_results.results:
                    # Its checksum comes at its end.
                    drain(stream)
                return read_results
            except ExpansionError:
                raise
            except Exception as error:
                return ReadResults(problems=[problem_of(member_path, error)])

        def tar_members_again() -> Members:
            expansion = Expansion()
            again = Source(source.name, *peek(expansion.watching(raw.again())))
            return tar_members(unwrap(again, expansion, 0).source.stream)

        is_meant = source.named or has_usual_name(source.name)
        exclusions = self.exclusions.within(path)
        contents = Contents(path, is_meant, read_member, exclusions, self.sources, self._expansion, depth)
        if not is_zip(source.head):
            raw.keep_at_most(limits.REPLAY_BYTES)
            return contents.read(_with_wrapping(tar_members(source.stream), unwrapped), tar_members_again)
        with _seekable(unwrapped, raw) as file:
            members = _with_wrapping(zip_members(file, self._expansion), unwrapped)
            return contents.read(members, lambda: zip_members(file, self._expansion))


def _look_ahead(file: BinaryIO, start: int) -> None:
    """Unpacking alone reaches the limit much sooner than a format that reads every line."""
    position, expansion = file.tell(), Expansion()
    file.seek(start)
    unwrapped = unwrap(Source("", *peek(expansion.watching(file))), expansion, 0)
    for number, _ in enumerate(chunks_of(unwrapped.source.stream)):
        if number > _CHUNKS_BEFORE_JUDGING and not expansion.is_past_ratio(unwrapped.depth):
            break
    file.seek(position)


def _is_archive(unwrapped: Unwrapped) -> bool:
    head = unwrapped.source.head
    # Cut before its first block was whole, compressed data gives too little to tell what it held.
    is_stump = unwrapped.damage is not None and len(head) < BLOCK_BYTES and not format_of(unwrapped.source)
    if is_tar(head):
        return not any(format.is_tar and format.recognises(unwrapped.source.name, head) for format in FORMATS)
    return is_stump or is_zip(head)


@contextlib.contextmanager
def _seekable(unwrapped: Unwrapped, raw: Rewindable) -> Iterator[BinaryIO]:
    """A zip's directory is at its end, so one that cannot seek is spooled, still packed."""
    if not unwrapped.layers and (file := raw.again()).tell() == 0:
        yield file
        return
    raw.keep_at_most(0)
    with tempfile.SpooledTemporaryFile(limits.SPOOL_MEMORY_BYTES) as spool:
        shutil.copyfileobj(unwrapped.source.stream, spool)
        yield cast(BinaryIO, spool)


def _with_wrapping(members: Members, unwrapped: Unwrapped) -> Iterator[Member | Damage]:
    """Adds the damage to an archive's compression, unless the archive has shown it."""
    last = None
    for last in members:
        yield last
    if unwrapped.damage and not isinstance(last, Damage):
        yield Damage(_DAMAGE[unwrapped.damage], loses_data=unwrapped.damage != "cut")


def _check_wrapping(path: str, unwrapped: Unwrapped, read_results: ReadResults) -> None:
    """A format reports the damage to gzip that is its own. Any other compression makes a file an archive."""
    origin = read_results.origins[path]
    if origin.wrappers:
        drain(unwrapped.source.stream)
        if damage := unwrapped.other_packing.damage if origin.gzip_layers else unwrapped.damage:
            findings = Collector(path)
            findings.flag(DAMAGED_ARCHIVE, _DAMAGE[damage])
            read_results.diagnoses += findings.diagnoses
            read_results.origins[path] = origin._replace(is_after_loss=True)
