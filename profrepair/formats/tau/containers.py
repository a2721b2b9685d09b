"""What the layouts that hold many threads in one file share: their rules about a run, and their way to text."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO

from profrepair.core.findings import Viewer
from profrepair.core.repairs import Convert, for_viewer, safe
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileFormat, Run
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.tau import processes, rules
from profrepair.formats.tau.base import TauFormat
from profrepair.formats.tau.facts import FileFacts, threads_of
from profrepair.formats.tau.numbering import check_numbering
from profrepair.formats.tau.stale import check_stale


class TauContainer(TauFormat):
    """A layout that holds many threads in one file."""

    gzipped = True

    def check_run(self, run: Run, findings: Collector) -> None:
        super().check_run(run, findings)
        is_one_file = run.key.path == run.files[0].path
        stale = set() if is_one_file else check_stale(run, findings)
        threads = [(file, thread) for file, thread in threads_of(run) if file.path not in stale]
        processes.check_rank_zero(threads, findings)
        if run.is_whole and not any(file.summary_as(FileFacts).lacks_ranks for file in run.files):
            check_numbering({thread.place for _, thread in threads}, findings)
            processes.check_gpu_data(threads, findings)
        self._check_viewer(run, findings)

    def _check_viewer(self, run: Run, findings: Collector) -> None:
        viewer = Viewer.HATCHET if findings.viewer is Viewer.HATCHET else Viewer.PPROF
        rule = rules.NOT_FOR_HATCHET if viewer is Viewer.HATCHET else rules.NOT_FOR_PPROF
        for file in run.files if findings.viewer is viewer else run.files[:1]:
            message = f"{viewer} reads only text profiles, and this is a {file.layout} one"
            if file.summary_as(FileFacts).threads:
                repair = for_viewer(safe("wrote the run as text", Convert(partial(_as_text, self))))
                findings.flag(rule, message, path=file.path, repair=repair)
            else:
                findings.flag(rule, f"{message} with no thread's data", path=file.path, remedy="Use ParaProf.")


def _as_text(format: FileFormat, name: str, stream: BinaryIO) -> Iterator[tuple[str, Iterable[bytes]]]:
    from profrepair.formats.tau.text.writer import text_run

    builder = ProfileBuilder()
    format.read(Source(name, b"", stream), Reading(name, builder=builder))
    for path, content in text_run(builder.build("", format.name)):
        yield path, [content]
