"""What the layouts that hold many threads in one file share: their rules about a run, and their way to text."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO

from profrepair.core import paths
from profrepair.core.findings import Viewer
from profrepair.core.repairs import Convert, for_viewer, safe
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileFormat, Run
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.tau import container_rules, processes, rules
from profrepair.formats.tau.base import TauFormat
from profrepair.formats.tau.facts import FileFacts, Place, threads_of
from profrepair.formats.tau.file_names import FINAL_PREFIX, METRIC_FOLDER_PREFIX, split_name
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
        processes.check_throttling(run, threads, findings)
        _check_last_snapshots(run, findings)
        if run.is_whole and not any(file.summary_as(FileFacts).lacks_ranks for file in run.files):
            check_numbering({thread.place for _, thread in threads}, findings)
            processes.check_gpu_data(threads, findings)
        self._check_viewer(run, findings)

    def _check_viewer(self, run: Run, findings: Collector) -> None:
        viewer = Viewer.HATCHET if findings.viewer is Viewer.HATCHET else Viewer.PPROF
        rule = rules.NOT_FOR_HATCHET if viewer is Viewer.HATCHET else rules.NOT_FOR_PPROF
        for file in run.files if findings.viewer is viewer else run.files[:1]:
            message = f"{viewer} reads only text profiles, and this is a {file.layout} profile"
            if file.summary_as(FileFacts).threads:
                repair = for_viewer(safe("wrote the run as text", Convert(partial(_as_text, self))))
                findings.flag(rule, message, path=file.path, repair=repair)
            else:
                findings.flag(rule, f"{message} with no thread's data", path=file.path, remedy="Use ParaProf.")


def _check_last_snapshots(run: Run, findings: Collector) -> None:
    """TAU appends a final snapshot only with TAU_PROFILE_FORMAT=snapshot. Otherwise it ends with the usual files."""
    unfinished = [file for file in run.files if file.summary_as(FileFacts).unfinished_at]
    finals = _final_places(run) if unfinished else set()
    for file in unfinished:
        facts = file.summary_as(FileFacts)
        if not all(thread.place in finals for thread in facts.threads):
            message = "the last snapshot is not the final one"
            findings.flag(container_rules.NO_FINAL_SNAPSHOT, message, path=file.path, line=facts.unfinished_at)


def _final_places(run: Run) -> set[Place]:
    """The threads whose final text profile lies beside these snapshots, and is not left from an earlier run."""
    listing = run.folders[run.key.path]
    metric_folders = (
        paths.join(run.key.path, each) for each in listing.folders if each.startswith(METRIC_FOLDER_PREFIX)
    )
    names = listing.files.union(*(run.folders[each].files for each in metric_folders))
    numbered = filter(None, (split_name(name.removesuffix(".gz")) for name in names))
    pids = {thread.place: thread.pid for _, thread in threads_of(run) if thread.pid}
    finals = (thread for file in run.beside for thread in file.summary_as(FileFacts).threads)
    of_other_processes = {each.place for each in finals if each.pid and each.pid != pids.get(each.place, each.pid)}
    return {place for prefix, place in numbered if prefix == FINAL_PREFIX} - of_other_processes


def _as_text(format: FileFormat, name: str, stream: BinaryIO) -> Iterator[tuple[str, Iterable[bytes]]]:
    from profrepair.formats.tau.text.writer import text_run

    builder = ProfileBuilder()
    format.read(Source(name, b"", stream), Reading(name, builder=builder))
    for path, content in text_run(builder.build("", format.name)):
        yield path, [content]
