"""How the files are recognised. The readers are imported late."""

import re
from collections.abc import Mapping, Sequence

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Viewer
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileFormat, FileResult, LogFormat, LogReader, Overview, Run, RunKey
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.api.viewer import Launch, RepairedCopy, ViewerProgram
from profrepair.formats.nsight import runs
from profrepair.formats.nsight.container import REPORT_MAGIC, STREAM_MAGIC, STREAM_MARKER_BYTES, TRAILER_MAGIC
from profrepair.formats.nsight.summary import DATABASE, EXPORT, REPORT, STREAM, Summary

_SQLITE_MAGIC = b"SQLite format 3\0"
_EMPTY_HEADER = bytes(100)
_OWN_ENDINGS = (*runs.REPORT_ENDINGS, runs.STREAM_ENDING)


def _launch_nsys_ui(copies: Sequence[RepairedCopy]) -> Launch:
    if reports := [copy.path for copy in copies if copy.layout == REPORT]:
        return Launch(reports)
    raise ProfrepairError("nsys-ui opens only reports, and this is an export or a stream. Try `profrepair show`")


def _launch_nvvp(copies: Sequence[RepairedCopy]) -> Launch:
    # Its start script splits its arguments at blanks, and it goes by the name's ending.
    return Launch(["profile.nvvp"], links={"profile.nvvp": copies[0].path})


class _Binary(FileFormat):
    added_in = (1, 1)
    needs_path = True
    is_binary = True

    def overview(self, run: Run) -> Overview:
        return self.files_to_load(run)[0].summary_as(Summary).overview

    def why_not_loadable(self, run: Run) -> str | None:
        return runs.why_not_loadable(run)

    def finish_model(self, run: Run, builder: ProfileBuilder) -> None:
        (file,) = self.files_to_load(run)
        for thread in builder.threads.values():
            thread.lost_rows = file.summary_as(Summary).is_incomplete or file.has_lost_records


class Nsight(_Binary):
    """A report, its export and its stream are layouts of one format, because those of one name are one run."""

    name = "nsight"
    decoder = "nsys"
    viewers = (ViewerProgram(Viewer.NSYS_UI, _launch_nsys_ui, takes_several_profiles=True, may_write=True),)

    def recognises(self, name: str, head: bytes) -> bool:
        return _layout_of(name, head) is not None

    def confirms(self, source: Source) -> bool:
        if _layout_of(source.name, source.head) == EXPORT:
            from profrepair.formats.nsight.database.producers import layout_of_database

            return layout_of_database(str(source.path), source.name) == EXPORT
        if source.head.find(REPORT_MAGIC) <= 0 or source.name.endswith(_OWN_ENDINGS):
            return True
        # Any file can quote the header, or hold a report among other things that must not be cut off.
        with open(str(source.path), "rb") as file:
            file.seek(-len(TRAILER_MAGIC), 2)
            return file.read() == TRAILER_MAGIC

    def has_usual_name(self, name: str) -> bool:
        return name.endswith(_OWN_ENDINGS)

    def read(self, source: Source, reading: Reading) -> None:
        reading.layout = _layout_of(source.name, source.head)
        if reading.layout == EXPORT:
            from profrepair.formats.nsight.database.reader import read_database

            read_database(str(source.path), EXPORT, reading)
        else:
            from profrepair.formats.nsight.report import read_container

            read_container(source, reading)

    def runs_among(self, files: Sequence[FileResult]) -> Mapping[RunKey, list[FileResult]]:
        unclaimed = {file.path: file for file in files}
        found = {}
        for file in sorted(files, key=lambda file: file.layout != REPORT):
            beside = (paths.join(paths.parent(file.path), name) for name in self.names_in_the_same_run(file))
            if unclaimed.pop(file.path, None):
                others = [path for path in beside if path in unclaimed and unclaimed[path].layout != REPORT]
                found[RunKey(file.path)] = [file, *map(unclaimed.pop, others)]
        return found

    def names_in_the_same_run(self, file: FileResult) -> Sequence[str]:
        return runs.names_beside_report(file.name) if file.layout == REPORT else ()

    def check_run(self, run: Run, findings: Collector) -> None:
        super().check_run(run, findings)
        runs.check_run(run, findings)

    def files_to_load(self, run: Run) -> Sequence[FileResult]:
        return [runs.file_with_events(run) or run.files[0]]


class NvprofDatabase(_Binary):
    name = "nvprof"
    viewers = (ViewerProgram(Viewer.NVVP, _launch_nvvp, may_write=True),)

    def recognises(self, name: str, head: bytes) -> bool:
        return head.startswith(_SQLITE_MAGIC)

    def confirms(self, source: Source) -> bool:
        from profrepair.formats.nsight.database.producers import layout_of_database

        return layout_of_database(str(source.path), source.name) == DATABASE

    def read(self, source: Source, reading: Reading) -> None:
        from profrepair.formats.nsight.database.reader import read_database

        reading.layout = DATABASE
        read_database(str(source.path), DATABASE, reading)


class NsysStats(LogFormat):
    name = "nsys-stats"
    added_in = (1, 1)
    summarises = "nsight"
    keys = (b"Total Time", b"Num Calls", b"Instances", b"Duration (", b"Duration(", b"KAvg", b"Operations  ")
    most_hits = 10_000

    def reader(self, source: Source, reading: Reading) -> LogReader:
        from profrepair.formats.nsight.stats.reader import Reader

        return Reader(source, reading)

    def overview(self, run: Run) -> Overview:
        return run.files[0].summary_as(Summary).overview

    def finish_model(self, run: Run, builder: ProfileBuilder) -> None:
        for thread in builder.threads.values():
            thread.lost_rows = run.files[0].summary_as(Summary).is_incomplete


def _layout_of(name: str, head: bytes) -> str | None:
    # nsys writes an export's first page last.
    if head.startswith(_SQLITE_MAGIC) or (head.startswith(_EMPTY_HEADER) and name.endswith(runs.EXPORT_ENDING)):
        return EXPORT
    if head.startswith(STREAM_MAGIC, STREAM_MARKER_BYTES):
        return STREAM
    if head.startswith(REPORT_MAGIC) or (REPORT_MAGIC in head and re.search(REPORT_MAGIC + rb"\d[\w@-]*\.", head)):
        return REPORT
    is_too_short = head and REPORT_MAGIC.startswith(head) and name.endswith(runs.REPORT_ENDINGS)
    return REPORT if is_too_short else None
