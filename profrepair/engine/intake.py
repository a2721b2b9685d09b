"""Reads one input: unpacks it, tells its format, and hands it to that format's reader."""

import hashlib
import io
import os
import stat
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import BinaryIO

from profrepair import paths
from profrepair.engine import foreign, log_scan
from profrepair.engine.discovery import Input, cause_of, has_usual_name
from profrepair.engine.harvest import Harvest, Origin, Stamp
from profrepair.engine.sources import Sources
from profrepair.engine.stored_marks import read_marks
from profrepair.engine.streams import GZIP_MAGIC, Expansion, chunks_of, gunzipped, peek, stream_of
from profrepair.errors import ProfrepairError, describe_fault
from profrepair.findings import Viewer
from profrepair.formats.base import FileFormat, FileResult, Format, LogFormat
from profrepair.formats.builder import ProfileBuilder
from profrepair.formats.collector import Collector
from profrepair.formats.common_rules import NOT_A_PROFILE, STRAY_LINES
from profrepair.formats.lines import whole_file
from profrepair.formats.reading import Reading, Source
from profrepair.formats.registry import FORMATS
from profrepair.results import Problem


@dataclass(frozen=True)
class Intake:
    """Reads inputs in one way. Without `builder_for` it can be sent to another process."""

    viewer: Viewer | None = None
    repairing: bool = False
    sources: Sources = field(default_factory=Sources)
    builder_for: Callable[[Format, str, str], ProfileBuilder] | None = None
    """Gives the builder for a format and a file's path and name, when loading."""

    def read_files(self, inputs: Iterable[Input]) -> Harvest:
        harvest = Harvest()
        for file in inputs:
            try:
                self._read_file(file, harvest)
            except OSError as error:
                harvest.problems.append(Problem(path=file.path, message=cause_of(error)))
            except ProfrepairError as error:
                harvest.problems.append(Problem(path=file.path, message=str(error)))
            except Exception as error:
                # One bad input never stops the others, even through a fault of ours.
                harvest.problems.append(Problem(path=file.path, message=describe_fault(error)))
        return harvest

    def read_stream(self, path: str, stream: BinaryIO, harvest: Harvest, origin: Origin, named: bool = False) -> None:
        source = _unpacked(Source(paths.base_name(path), *peek(stream), named=named))
        format = _format_of(source)
        if source.packing.layers and not (format and format.gzipped):
            origin = origin._replace(archive=origin.archive or path)
        results = self._read_source(path, source, format)
        if not results:
            _report_foreign(path, source, harvest)
            return
        harvest.results[path] = results
        harvest.origins[path] = origin._replace(gzip_layers=source.packing.layers)

    def _read_file(self, file: Input, harvest: Harvest) -> None:
        with open(file.path, "rb") as stream:
            status = os.fstat(stream.fileno())
            origin = Origin(Stamp.of(status) if stat.S_ISREG(status.st_mode) else None)
            self.read_stream(file.path, stream, harvest, origin, file.named)
        for result in harvest.results.get(file.path, ()):
            if result.digest:
                result.marks += read_marks(file.path, result.digest)

    def _read_source(self, path: str, source: Source, format: Format | None) -> list[FileResult]:
        def new_reading(format: Format) -> Reading:
            builder = self.builder_for(format, path, source.name) if self.builder_for else None
            return Reading(path, self.viewer, self.repairing, builder, self.sources)

        if isinstance(format, FileFormat):
            digest = None
            if format.keeps_marks_aside:
                content = whole_file(source.stream)
                digest, source.stream = hashlib.sha256(content).hexdigest(), io.BytesIO(content)
            reading = new_reading(format)
            format.read(source, reading)
            return [_result(source.name, format, reading, digest=digest)]
        if format is None and not foreign.describe(source.head).may_be_a_log:
            return []
        owner = format if isinstance(format, LogFormat) else None
        readings = log_scan.scan(source, owner, new_reading)
        is_shared = sum(found.is_profile for found in readings) > 1
        return [
            _result(source.name, found, reading, is_embedded=is_shared or found is not owner)
            for found, reading in readings.items()
        ]


def holds_data(path: str) -> bool:
    """Is a file a profile from its start, or packed?"""
    with open(path, "rb") as stream:
        source = Source(paths.base_name(path), *peek(stream))
        return source.head.startswith(GZIP_MAGIC) or _format_of(source) is not None


def _unpacked(source: Source) -> Source:
    expansion = Expansion()
    depth = 0
    while source.head.startswith(GZIP_MAGIC):
        packed = stream_of(expansion.counted(depth, chunks_of(source.stream)))
        depth += 1
        head, stream = peek(stream_of(expansion.counted(depth, gunzipped(packed, source.packing))))
        source = replace(source, name=source.name.removesuffix(".gz"), head=head, stream=stream)
    return source


def _format_of(source: Source) -> Format | None:
    return next((format for format in FORMATS if format.recognises(source.name, source.head)), None)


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
        diagnoses=diagnoses,
        summary=reading.summary,
        marks=reading.marks,
        place_marks=reading.place_marks,
        spans=reading.spans if is_embedded else None,
        checksum=reading.checksum,
        is_embedded=is_embedded,
        digest=digest,
    )


def _report_foreign(path: str, source: Source, harvest: Harvest) -> None:
    is_meant_as_profile = has_usual_name(source.name)
    if foreign.is_utf16(source.head):
        text = source.head.decode("utf-16", "replace").encode()
        is_meant_as_profile |= _format_of(replace(source, head=text)) is not None
    if source.named:
        harvest.unrecognised[path] = foreign.describe(source.head)
    if is_meant_as_profile:
        what, advice, _ = foreign.describe(source.head)
        findings = Collector(path)
        findings.flag(NOT_A_PROFILE, f"it is {what}", remedy=advice or None)
        harvest.diagnoses += findings.diagnoses
