"""The format as the engine sees it."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from profrepair.core import paths
from profrepair.core.findings import Safety, Severity, Viewer
from profrepair.core.repairs import Convert, Repair
from profrepair.core.text import listed
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileResult, LogFormat, LogReader, Overview, Run
from profrepair.formats.api.reading import Reading, Source
from profrepair.formats.cuda_log import recognition, rules
from profrepair.formats.cuda_log.contents import Summary
from profrepair.formats.cuda_log.viewer import NVVP


class CudaLog(LogFormat):
    """The logs that `COMPUTE_PROFILE=1` makes the driver write."""

    name = "cuda-log"
    shows_its_end = False
    viewers = (NVVP,)
    keys = (b"_PROFILE_LOG_VERSION", b"gputime=[", b"method,gputime", b"NV_Warning:")

    def recognises(self, name: str, head: bytes) -> bool:
        return recognition.begins_as_a_log(name, head)

    def has_usual_name(self, name: str) -> bool:
        return recognition.has_usual_name(name)

    def reader(self, source: Source, reading: Reading) -> LogReader:
        from profrepair.formats.cuda_log.reader import Reader

        return Reader(source, reading, owns_file=self.recognises(source.name, source.head))

    def check_run(self, run: Run, findings: Collector) -> None:
        super().check_run(run, findings)
        for file in run.files:
            has_other_logs = file.summary_as(Summary).row_count or _has_siblings(run, file.path)
            for line in file.summary_as(Summary).empty_logs:
                findings.flag(
                    rules.EMPTY_LOG,
                    "the log has a header and no rows",
                    path=file.path,
                    line=line,
                    severity=Severity.NOTE if has_other_logs else None,
                )
            _check_for_nvvp(file, findings)

    def overview(self, run: Run) -> Overview:
        return Overview(
            kernels=[kernel for file in run.files for kernel in file.summary_as(Summary).kernels],
            has_gpu_data=any(file.summary_as(Summary).row_count for file in run.files),
        )


def _check_for_nvvp(file: FileResult, findings: Collector) -> None:
    summary = file.summary_as(Summary)
    obstacles = [*summary.nvvp_obstacles, *(["other text around it"] if file.is_embedded else [])]
    if not obstacles or ((file.is_embedded or not summary.row_count) and findings.viewer is not Viewer.NVVP):
        return
    made_up = f", with made-up {listed(summary.nvvp_makes_up)}" if summary.nvvp_makes_up else ""
    safety = Safety.UNSAFE if made_up or summary.has_doubtful_lines else Safety.SAFE
    # The converted files carry their own marks, since each log of a file may need others.
    repair = Repair(safety, f"converted it to CSV for nvvp{made_up}", [Convert(_convert)], viewer_only=True)
    message = f"nvvp cannot import it, since it has {listed(obstacles, most=len(obstacles))}"
    findings.flag(rules.NVVP_CANNOT_IMPORT, message, path=file.path, repair=repair if summary.row_count else None)


def _convert(name: str, stream: BinaryIO) -> Iterator[tuple[str, Iterable[bytes]]]:
    from profrepair.formats.cuda_log.conversion import convert

    return convert(name, stream)


def _has_siblings(run: Run, path: str) -> bool:
    """Are there files beside it whose names differ only in their numbers, as those of other contexts do?"""
    folder, name = run.folders.get(paths.parent(path)), paths.base_name(path)
    pattern = re.sub(r"\d+", "0", name)
    return folder is not None and any(other != name and re.sub(r"\d+", "0", other) == pattern for other in folder.files)
