"""What no file can prove: that the ranks, the GPU data and the formats that the user expects are there."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from profrepair.core import paths
from profrepair.core.findings import Severity
from profrepair.core.text import listed, plural
from profrepair.engine.check.runs import CheckedRun, folder_of, job_folders
from profrepair.engine.config.options import Options
from profrepair.engine.config.rules import NO_EXPECTED_FORMAT, NO_EXPECTED_GPU, WRONG_RANK_COUNT
from profrepair.engine.input.discovery import Inventory
from profrepair.formats.api.collector import Collector, Diagnosis
from profrepair.formats.api.format import Overview, Run


class _Expected(NamedTuple):
    ranks: int | None
    gpu: bool


class _Profile(NamedTuple):
    run: Run
    overview: Overview

    @property
    def is_new(self) -> bool:
        """Release 1.0.0 passed over it, so it must not fail a path that passed then."""
        return self.run.format.added_in > (1, 0)

    @property
    def decides_ranks(self) -> bool:
        return self.overview.ranks is not None and not (self.overview.may_lack_ranks or self.is_new)


def unmet(checked_runs: list[CheckedRun], inventory: Inventory, options: Options) -> list[Diagnosis]:
    if not (options.expect_ranks or options.expect_gpu or options.expect_format or options.by_path):
        return []
    findings = Collector(".")
    runs = [checked.run for checked in checked_runs]
    profiles = {id(run): _Profile(run, run.format.overview(run)) for run in _final(runs) if run.format.is_profile}
    # The runs that get only a note, because their path passes without them.
    excused_ranks: set[int] = set()
    excused_gpu: set[int] = set()
    for path, where, found in _named_groups(runs, inventory):
        expected = _expected_at(path, options)
        held = [profiles[id(run)] for run in found if id(run) in profiles]
        has_older = any(not profile.is_new for profile in held)
        if any(profile.decides_ranks for profile in held) or (has_older and not expected.ranks):
            excused_ranks.update(id(profile.run) for profile in held if not profile.decides_ranks)
        elif any(profile.overview.ranks is not None and not profile.is_new for profile in held):
            excused_ranks.update(id(profile.run) for profile in held if profile.is_new)
        excused_gpu.update(id(profile.run) for profile in held if has_older and profile.is_new)
        names = sorted({run.format.name for run in found})
        for name in (name for name in options.expect_format if name not in names):
            instead = f", only {listed(names)}" if names else ""
            findings.flag(NO_EXPECTED_FORMAT, f"no {name} profile was found {where}{instead}", path=path)
        # Where nothing was recognised, that is the whole story.
        if found and expected.ranks and all(profile.overview.ranks is None for profile in held):
            _check_processes(found, expected.ranks, path, where, findings)
        if found and expected.gpu and not held:
            findings.flag(NO_EXPECTED_GPU, f"no profile was found {where}, so there is no GPU data", path=path)
    # No script of release 1.0.0 can have asked for a new format by name.
    asked = {key for key, each in profiles.items() if each.is_new and each.run.format.name in options.expect_format}
    _check_ranks(list(profiles.values()), excused_ranks - asked, options, findings)
    _check_gpu_data(list(profiles.values()), excused_gpu - asked, options, findings)
    return findings.diagnoses


def _check_processes(found: list[Run], ranks: int, path: str, where: str, findings: Collector) -> None:
    """Where no profile knows of ranks, the processes that used a GPU count, over all the files of one folder."""
    counts: Counter[tuple[str, str]] = Counter()
    for run in (run for run in found if run.format.is_profile):
        counts[folder_of(run), run.format.name] += run.format.overview(run).gpu_processes or 0
    if not +counts:
        message = f"no profile {where} says how many ranks it has, and {ranks:,} were expected"
        findings.flag(WRONG_RANK_COUNT, message, path=path, effect="")
    for (folder, name), count in (+counts).items():
        if count != ranks:
            processes = plural(count, "process", "processes")
            message = f"the {name} profiles in {folder} have {processes} with GPU work, not {ranks:,}"
            findings.flag(WRONG_RANK_COUNT, message, path=path)


def _check_ranks(profiles: list[_Profile], excused: set[int], options: Options, findings: Collector) -> None:
    decided = {folder for profile in profiles if profile.decides_ranks for folder in job_folders(profile.run)}
    single_ranks = Counter((folder_of(run), run.format.name) for run, overview in profiles if overview.ranks == 1)
    for profile in profiles:
        run, ranks, folder = profile.run, profile.overview.ranks, folder_of(profile.run)
        expected = _expected_at(run.key.path, options).ranks
        if not expected or ranks is None or ranks == expected or (id(run) in excused and folder in decided):
            continue
        message = f"the {run.format.name} profile has {plural(ranks, 'rank')}, not {expected:,}"
        # A launcher can send each rank's output to a file of its own.
        if ranks == 1 and not profile.decides_ranks and (files := single_ranks[folder, run.format.name]) > 1:
            if files == expected:
                continue
            message = f"its folder has {files:,} {run.format.name} profiles of one rank each, not {expected:,}"
        severity = Severity.NOTE if id(run) in excused else None
        findings.flag(WRONG_RANK_COUNT, message, path=run.key.path, severity=severity)


def _check_gpu_data(profiles: list[_Profile], excused: set[int], options: Options, findings: Collector) -> None:
    with_gpu = [run for run, overview in profiles if overview.has_gpu_data]
    folders_with_gpu = {folder for run in with_gpu for folder in job_folders(run)}
    folders_of_gpu_runs = set(map(folder_of, with_gpu))
    for run, _ in profiles:
        # A job's output may lie beside the folder of its GPU run, but one run never vouches for another below it.
        vouched = folders_of_gpu_runs if folder_of(run) == run.key.path else folders_with_gpu
        if not _expected_at(run.key.path, options).gpu or folder_of(run) in vouched:
            continue
        severity = Severity.NOTE if id(run) in excused else None
        if not (reason := run.format.why_not_loadable(run)):
            message = f"the {run.format.name} profile holds no GPU data"
            findings.flag(NO_EXPECTED_GPU, message, path=run.key.path, severity=severity)
        elif severity is None:
            message = f"no GPU data was seen in the {run.format.name} profile, because its events were not read"
            findings.flag(NO_EXPECTED_GPU, message, path=run.key.path, details=[reason], effect="")


def _expected_at(path: str, options: Options) -> _Expected:
    ranks, gpu = options.expect_ranks, options.expect_gpu
    for local in options.options_at(path):
        ranks, gpu = local.expect_ranks or ranks, gpu if local.expect_gpu is None else local.expect_gpu
    return _Expected(ranks, gpu)


def _final(runs: list[Run]) -> list[Run]:
    """Only some ranks may have left a dump beside a run's final files."""
    final = {(run.key.path, run.format.name) for run in runs if not run.key.series}
    return [run for run in runs if not run.key.series or (run.key.path, run.format.name) not in final]


def _named_groups(runs: list[Run], inventory: Inventory) -> Iterator[tuple[str, str, list[Run]]]:
    """The runs in each folder or archive that was named, then those of all the single files."""
    under: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        for folder in {paths.parent(file.path) for file in run.files}:
            for above in paths.lineage(folder):
                under[above].append(run)
    for root in dict.fromkeys(root for root in inventory.roots if root in inventory.walked):
        yield root, "in it", under[root]
    named = [root for root in inventory.roots if root not in inventory.walked]
    if named:
        files = set(named)
        found = [
            run
            for run in runs
            if any(file.path in files or paths.parent(file.path) not in inventory.walked for file in run.files)
        ]
        yield named[0], "in it" if len(named) == 1 else f"among the {len(named):,} files that were named", found
