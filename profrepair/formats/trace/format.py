"""The format as the engine sees it."""

from collections.abc import Mapping, Sequence

from profrepair.core import paths
from profrepair.core.findings import Safety
from profrepair.core.repairs import Move, safe
from profrepair.formats.api.builder import ProfileBuilder
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import EMPTY_FILE
from profrepair.formats.api.format import FileFormat, FileResult, Overview, Run, RunKey
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.trace import recognition, rules, runs
from profrepair.formats.trace.summary import Summary
from profrepair.formats.trace.viewers import VIEWERS

_GAPS_ON_THE_GPU = (rules.MISSING_KERNELS.name, rules.EVENTS_DROPPED.name)


class Trace(FileFormat):
    name = "trace"
    gzipped = True
    is_json = True
    added_in = (1, 1)
    viewers = VIEWERS

    def recognises(self, name: str, head: bytes) -> bool:
        return recognition.is_trace(name, head)

    def has_usual_name(self, name: str) -> bool:
        return recognition.has_usual_name(name)

    def loads_in_parallel(self, name: str) -> bool:
        return recognition.has_usual_name(name)

    def read(self, source: Source, reading: Reading) -> None:
        from profrepair.formats.trace.reader import read

        read(source, reading)

    def runs_among(self, files: Sequence[FileResult]) -> Mapping[RunKey, list[FileResult]]:
        return runs.runs_among(files)

    def check_run(self, run: Run, findings: Collector) -> None:
        super().check_run(run, findings)
        runs.check_windows(run, findings)
        runs.check_gpu_data(self.files_to_load(run), findings)
        for file in run.files:
            _check_name(run, file, findings)

    def files_to_load(self, run: Run) -> Sequence[FileResult]:
        stale = {file.path for file in runs.stale_files(run)}
        return [file for file in run.files if file.path not in stale]

    def overview(self, run: Run) -> Overview:
        summaries = [file.summary_as(Summary) for file in self.files_to_load(run)]
        return Overview(
            kernels=[kernel for summary in summaries for kernel in summary.kernels],
            ranks=None if summaries[0].rank is None else len(summaries),
            gpu_processes=sum(summary.has_gpu_data for summary in summaries),
            has_gpu_data=any(summary.has_gpu_data for summary in summaries),
        )

    def finish_model(self, run: Run, builder: ProfileBuilder) -> None:
        """A loss concerns the threads of its own rank, and missing kernels only its devices."""
        files = {file.summary_as(Summary).rank or 0: file for file in self.files_to_load(run)}
        for rank in files.keys() - {place[0] for place in builder.threads}:
            builder.thread(rank, 0, 0)
        for (rank, _, _), thread in builder.threads.items():
            found = {each.finding.rule for each in files[rank].diagnoses}
            lacks_kernels = thread.device is not None and not found.isdisjoint(_GAPS_ON_THE_GPU)
            thread.lost_rows = files[rank].has_lost_records or lacks_kernels or EMPTY_FILE.name in found


def _check_name(run: Run, file: FileResult, findings: Collector) -> None:
    final = file.path.removesuffix(".tmp")
    is_repaired = bool(file.marks) or any(each.finding.fix is Safety.SAFE for each in file.diagnoses)
    if final == file.path or not is_repaired:
        return
    folder, name = run.folders[paths.parent(final)], paths.base_name(final)
    if name not in folder.files and name not in folder.folders:
        repair = safe(f"renamed it to {name}", Move(final))
        findings.flag(rules.TEMPORARY_NAME, f"its writer did not rename it to {name}", path=file.path, repair=repair)
