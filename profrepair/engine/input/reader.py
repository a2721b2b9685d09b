"""Reads one input: unpacks it, tells its format, and hands it to that format's reader."""

import contextlib
import functools
import hashlib
import io
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import BinaryIO, cast

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Severity, Viewer
from profrepair.engine.config.patterns import Exclusions
from profrepair.engine.config.rules import DAMAGED_ARCHIVE
from profrepair.engine.input import foreign, foreign_profiles, log_scan
from profrepair.engine.input.compression import GZIP, Unwrapped, unwrap
from profrepair.engine.input.discovery import STANDARD_INPUT, Input, has_usual_name, problem_of
from profrepair.engine.input.read_results import Origin, ReadResults, Stamp
from profrepair.engine.input.small_files import with_parsed_files
from profrepair.engine.input.sources import Sources
from profrepair.engine.input.stored_marks import read_marks
from profrepair.engine.input.streams import Expansion, peek, peek_further
from profrepair.engine.input.unpacking import Unpacker, is_packed
from profrepair.engine.system.decoders import run_decoder
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import NOT_A_PROFILE, STRAY_LINES
from profrepair.formats.api.format import FileFormat, FileResult, Format, LogFormat
from profrepair.formats.api.reading import HEAD_BYTES, LONG_HEAD_BYTES, Reading, Source
from profrepair.formats.registry import FORMATS, format_of
from profrepair.formats.textio.lines import whole_file

_JSON_START = re.compile(rb'\s*(?:\{\s*"|\[\s*(?:["{\[]|-?[\d.]+,))')
_OBJECT_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"')


@dataclass(frozen=True)
class InputReader:
    """Reads inputs in one way. Without `builder_for` it can be sent to another process."""

    viewer: Viewer | None = None
    repairing: bool = False
    sources: Sources = field(default_factory=Sources)
    builder_for: Callable[[Format, str, str], ProfileBuilder] | None = None
    """Gives the builder for a format and a file's path and name, when loading."""
    exclusions: Exclusions = field(default_factory=Exclusions)
    spool_folder: str | None = None
    """Where to keep copies of the recognised files that are not on disk, for a repair to read again."""
    decoders: Mapping[str, str] = field(default_factory=dict)
    """By a file's path: the program that its reader may run."""

    def read_files(self, inputs: Iterable[Input]) -> ReadResults:
        read_results = ReadResults()
        for file, parsed in with_parsed_files(inputs, self.viewer):
            try:
                if parsed:
                    reading = self._new_reading(parsed.format, file.path, parsed.name)
                    parsed.fill(reading)
                    read_results.results[file.path] = [_result(parsed.name, parsed.format, reading)]
                    read_results.origins[file.path] = Origin(parsed.stamp)
                else:
                    read_results.merge(self._read_file(file))
            except Exception as error:
                read_results.problems.append(problem_of(file.path, error))
        return read_results

    def read_stream(
        self, path: str, stream: BinaryIO, read_results: ReadResults, origin: Origin, named: bool = False
    ) -> None:
        """Read one file that is known to be no archive."""
        expansion = Expansion()
        source = Source(paths.base_name(path), *peek(expansion.watching(stream)), named=named)
        read_results.merge(self._read_leaf(path, unwrap(source, expansion, 0), origin))

    def _read_file(self, file: Input) -> ReadResults:
        if file.members:
            exclusions = functools.reduce(Exclusions.within, file.members, self.exclusions)
            narrowed = replace(self, exclusions=replace(exclusions, all_but=file.members))
            read_results = narrowed._read_file(file._replace(members=()))
            return read_results if read_results.archives else ReadResults()
        is_standard_input = file.is_stream and file.path == STANDARD_INPUT
        with open(0 if is_standard_input else file.path, "rb", closefd=not is_standard_input) as stream:
            origin = Origin(None if file.is_stream else Stamp.of(os.fstat(stream.fileno())))
            source = Source(paths.base_name(file.path), *peek(stream), named=file.named)
            if self.builder_for and is_packed(source.head):
                read_results = self._load_packed(file.path, source, origin)
            else:
                unpacker = Unpacker(self._read_leaf, self.exclusions, self.sources, self.spool_folder)
                read_results = unpacker.read(file.path, source, origin)
        for result in read_results.results.get(file.path, ()):
            if result.digest:
                result.marks += tuple(read_marks(file.path, result.digest))
        return read_results

    def _load_packed(self, path: str, source: Source, origin: Origin) -> ReadResults:
        """A builder cannot take back a member that a later one replaces, so it gets them afterwards, in order."""
        unloaded = replace(self, builder_for=None)

        def read_leaf(leaf_path: str, unwrapped: Unwrapped, leaf_origin: Origin) -> ReadResults:
            return (self if leaf_path == path else unloaded)._read_leaf(leaf_path, unwrapped, leaf_origin)

        with tempfile.TemporaryDirectory(prefix="profrepair-") as folder:
            read_results = Unpacker(read_leaf, self.exclusions, self.sources, folder).read(path, source, origin)
            for member_path, member in read_results.origins.items():
                if member.copy and member_path != path:
                    with open(member.copy, "rb") as stream:
                        self.read_stream(member_path, stream, ReadResults(), member)
        return read_results

    def _read_leaf(self, path: str, unwrapped: Unwrapped, origin: Origin) -> ReadResults:
        source, read_results = unwrapped.source, ReadResults()
        format = format_of(source) or _format_of_long_head(source)
        with contextlib.ExitStack() as stack:
            if format and format.needs_path:
                is_plain_file = origin.stamp is not None and not unwrapped.layers
                source.path = path if is_plain_file else stack.enter_context(_copied_to_disk(source))
                claiming = (each for each in FORMATS if each.recognises(source.name, source.head))
                format = next((each for each in claiming if each.confirms(source)), None)
            results = self._read_source(path, source, format)
        if not results:
            _report_foreign(path, source, read_results)
            return read_results
        if unwrapped.layers:
            innermost = itertools.takewhile(lambda layer: layer is GZIP, reversed(unwrapped.layers))
            own = len(list(innermost)) if format and format.gzipped else 0
            origin = origin._replace(gzip_layers=own, wrappers=len(unwrapped.layers) - own)
        read_results.results[path] = results
        read_results.origins[path] = origin._replace(archive=origin.archive or path) if origin.wrappers else origin
        return read_results

    def _new_reading(self, format: Format, path: str, name: str) -> Reading:
        builder = self.builder_for(format, path, name) if self.builder_for else None
        return Reading(path, self.viewer, self.repairing, builder, self.sources)

    def _read_source(self, path: str, source: Source, format: Format | None) -> list[FileResult]:
        def new_reading(format: Format) -> Reading:
            return self._new_reading(format, path, source.name)

        if isinstance(format, FileFormat):
            digest = None
            if format.keeps_marks_aside:
                content = whole_file(source.stream)
                digest, source.stream = hashlib.sha256(content).hexdigest(), io.BytesIO(content)
            reading = new_reading(format)
            if path in self.decoders:
                reading.decode = functools.partial(run_decoder, self.decoders[path])
            format.read(source, reading)
            return [_result(source.name, format, reading, digest=digest)]
        # A log may begin with JSON too, so only the name shows that a large data set need not be searched.
        is_other_json = not source.named and source.name.endswith(".json") and _JSON_START.match(source.head)
        if format is None and (is_other_json or not foreign.describe(source.head).may_be_a_log):
            return []
        owner = format if isinstance(format, LogFormat) else None
        readings = log_scan.scan(source, owner, new_reading)
        is_shared = sum(found.is_profile for found in readings) > 1
        return [
            _result(source.name, found, reading, is_embedded=is_shared or found is not owner)
            for found, reading in readings.items()
        ]


def _format_of_long_head(source: Source) -> Format | None:
    """The keys of a JSON object have no order, so the one that tells its format can come late."""
    if len(source.head) < HEAD_BYTES or not _OBJECT_START.match(source.head):
        return None
    head, source.stream = peek_further(source.stream, LONG_HEAD_BYTES)
    return next((each for each in FORMATS if each.is_json and each.recognises(source.name, head)), None)


@contextlib.contextmanager
def _copied_to_disk(source: Source) -> Iterator[str]:
    with tempfile.NamedTemporaryFile(prefix="profrepair-") as copy:
        shutil.copyfileobj(source.stream, copy)
        copy.seek(0)
        drained, source.stream = source.stream, cast(BinaryIO, copy)
        try:
            yield copy.name
        finally:
            source.stream = drained
    # The original was read to its end, and the copy is gone.
    source.stream = io.BytesIO()


def holds_data(path: str) -> bool:
    """Is a file a profile from its start, or packed?"""
    with open(path, "rb") as stream:
        source = Source(paths.base_name(path), *peek(stream))
        return is_packed(source.head) or bool(format_of(source) or _format_of_long_head(source))


def format_on_disk(path: str) -> Format | None:
    """The format that a plain or compressed file begins as, if it can be opened."""
    if not os.path.isfile(path):
        return None
    with contextlib.suppress(OSError, ProfrepairError), open(path, "rb") as stream:
        source = unwrap(Source(paths.base_name(path), *peek(stream)), Expansion(), 0).source
        return format_of(source) or _format_of_long_head(source)
    return None


def _result(
    name: str, format: Format, reading: Reading, is_embedded: bool = False, digest: str | None = None
) -> FileResult:
    diagnoses = reading.diagnoses
    if is_embedded:
        # The other lines are the file's own.
        diagnoses = [diagnosis for diagnosis in diagnoses if diagnosis.finding.rule != STRAY_LINES.name]
    return FileResult(
        path=reading.path,
        name=name,
        format=format,
        layout=reading.layout,
        diagnoses=tuple(diagnoses),
        summary=reading.summary,
        marks=tuple(reading.marks),
        place_marks=reading.place_marks,
        spans=list(reading.spans) if is_embedded else None,
        checksum=reading.checksum,
        is_embedded=is_embedded,
        digest=digest,
    )


def _report_foreign(path: str, source: Source, read_results: ReadResults) -> None:
    # macOS keeps a file's attributes in a twin of this name.
    is_meant_as_profile = has_usual_name(source.name) and not source.name.startswith("._")
    if foreign.is_utf16(source.head):
        text = source.head.decode("utf-16", "replace").encode()
        is_meant_as_profile |= (format := format_of(replace(source, head=text))) is not None and not format.needs_path
    if other_profile := foreign_profiles.identify(source.name, source.head):
        read_results.unread[path] = other_profile
    if source.named:
        read_results.unrecognised[path] = foreign.describe(source.head)
    if is_meant_as_profile and foreign.describe(source.head) is not foreign.PUTTY_KEY:
        what, advice, _ = foreign.describe(source.head)
        findings = Collector(path)
        findings.flag(NOT_A_PROFILE, f"it is {what}", remedy=advice or None)
        read_results.diagnoses += findings.diagnoses
    elif not source.named and paths.has_archive_suffix(path):
        _report_false_archive(path, source.head, read_results)


def _report_false_archive(path: str, head: bytes, read_results: ReadResults) -> None:
    """What a full disk, a failed download or a checkout without Git LFS leaves under an archive's name."""
    what, advice, _ = foreign.describe(head)
    # A pointer may stand for a data set, and a tar of nothing is all NULs.
    severity = None if not head else Severity.WARNING
    if advice:
        findings = Collector(path)
        findings.flag(DAMAGED_ARCHIVE, f"it is no archive, but {what}", severity=severity, effect="", remedy=advice)
        read_results.diagnoses += findings.diagnoses
