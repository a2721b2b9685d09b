"""Gathers files into runs, and applies the rules about a run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, replace

from profrepair.core import paths
from profrepair.engine.input.reader import InputReader
from profrepair.formats.api.collector import Collector, Diagnosis
from profrepair.formats.api.format import FileResult, Folder, Format, Run, RunKey


@dataclass
class CheckedRun:
    run: Run
    diagnoses: list[Diagnosis]
    """Those about the run first, then each file's."""


def gather(
    results: Iterable[FileResult], folders: Mapping[str, Folder], walked: Set[str], reader: InputReader
) -> list[Run]:
    by_format: dict[type[Format], list[FileResult]] = defaultdict(list)
    for result in sorted(results, key=lambda result: paths.natural_order(result.path)):
        by_format[type(result.format)].append(result)
    members = {
        (key, kind): files
        for kind, found in by_format.items()
        for key, files in found[0].format.runs_among(found).items()
    }
    runs = [
        Run(key, files[0].format, files, folders, _is_whole(key, files, folders, walked), reader.sources)
        for (key, _), files in members.items()
    ]
    finals = {(run.key.path, run.format.name): run.files for run in runs if not run.key.series}
    for run in runs:
        if run.key.series:
            run.beside = finals.get((run.key.path, run.format.name), ())
    return sorted(runs, key=lambda run: (paths.natural_order(run.key.path), run.key.series, run.format.name))


def check_run(run: Run, reader: InputReader) -> CheckedRun:
    findings = Collector(run.key.path, reader.viewer, reader.repairing)
    run.format.check_run(run, findings)
    diagnoses = findings.diagnoses + [diagnosis for file in run.files for diagnosis in file.diagnoses]
    if diagnoses:
        _name_ranks(run, diagnoses)
    return CheckedRun(run, diagnoses)


def _name_ranks(run: Run, diagnoses: list[Diagnosis]) -> None:
    ranks = {file.path: rank for file in run.files if (rank := run.format.rank_of(file.name)) is not None and rank >= 0}
    for diagnosis in diagnoses if any(ranks.values()) else ():
        diagnosis.finding = replace(diagnosis.finding, rank=ranks.get(diagnosis.finding.path))


def folder_of(run: Run) -> str:
    """The folder that holds all of a run."""
    return paths.parent(run.key.path) if run.key.path == run.files[0].path else run.key.path


def job_folders(run: Run) -> list[str]:
    """A run that is a folder, or has one to itself, belongs to the job of that folder and of the folder above."""
    folder = folder_of(run)
    above = paths.parent(folder if run.format.has_its_own_folder(run) else run.key.path)
    return list(dict.fromkeys([folder, above]))


def _is_whole(key: RunKey, files: list[FileResult], folders: Mapping[str, Folder], walked: Set[str]) -> bool:
    """A run is whole if it was walked, or if a shell's `profile.*` named every file of it."""
    unwalked = {paths.parent(file.path) for file in files} - walked
    if not unwalked or key.path == files[0].path:
        return True
    read = {file.path for file in files}
    siblings = ((paths.join(folder, name), name) for folder in unwalked for name in folders[folder].files)
    return len(files) > 1 and all(path in read for path, name in siblings if files[0].format.run_of(path, name) == key)
