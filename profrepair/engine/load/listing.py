"""Lists the profiles under one path of `compare`, real and saved, each ready to be built."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from profrepair.core import paths
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Finding
from profrepair.core.results import Problem
from profrepair.engine.check import runs
from profrepair.engine.check.acceptances import is_loss
from profrepair.engine.check.runs import CheckedRun
from profrepair.engine.config.options import Options
from profrepair.engine.input.compression import without_suffix
from profrepair.engine.input.discovery import discover
from profrepair.engine.load.loading import LoadedInputs
from profrepair.engine.load.saved import is_saved, read_saved
from profrepair.engine.load.soundness import JudgedRun, judge


@dataclass(frozen=True, kw_only=True, eq=False)
class ListedProfile:
    path: str
    name: str
    """Its path within the named folder, without the ending of a saved or a compressed file."""
    folder: str
    """Within the named folder."""
    format: str
    layout: str | None
    series: str = ""
    is_saved: bool = False
    build: Callable[[], JudgedRun]
    """It can be called once."""


@dataclass
class Listing:
    path: str
    profiles: list[ListedProfile] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    is_folder: bool = False
    is_archive: bool = False


def list_profiles(path: str, options: Options) -> Listing:
    listing = Listing(path)
    try:
        if saved := _saved(path, ".", options):
            return Listing(path, [saved])
        _add_runs(listing, options)
    except ProfrepairError as error:
        return Listing(path, problems=[_problem(path, error)])
    if os.path.isdir(path):
        _add_saved(listing, options)
    if listing.profiles:
        # A walk passes over saved profiles, and then says that it found none.
        listing.problems = [
            each
            for each in listing.problems
            if os.path.normpath(each.path) != os.path.normpath(path) or not os.path.isdir(path)
        ]
    elif not listing.problems:
        message = "no profile was found in it, only related files; `profrepair check` says what those tell"
        listing.problems.append(Problem(path=path, message=message))
    return listing


def _problem(path: str, error: ProfrepairError) -> Problem:
    return Problem(path=path, message=str(error).removeprefix(f"{path.rstrip('/')}: ").removeprefix(f"{path}: "))


def _add_runs(listing: Listing, options: Options) -> None:
    # Every finding counts here, whatever `check` is told to report or to expect.
    loading = Options(
        source=options.source,
        exclusions=options.exclusions,
        own_files=options.own_files,
        kernel_warning_ratio=options.kernel_warning_ratio,
        kernel_error_ratio=options.kernel_error_ratio,
        jobs=options.jobs,
        progress=options.progress,
    )
    loaded = LoadedInputs(listing.path, loading, goes_on=True, may_be_empty=True)
    listing.is_folder, listing.is_archive = loaded.is_folder, loaded.is_folder and os.path.isfile(listing.path)
    listing.problems += loaded.report.problems
    run_paths = {each.run.key.path for each in loaded.runs}
    run_folders = {runs.folder_of(each.run) for each in loaded.runs if each.run.key.path != each.run.files[0].path}
    # What was lost with such a file may be a whole profile.
    listing.problems += [
        Problem(path=each.path, message=f"{each.message} ({each.rule})")
        for each in loaded.report.findings
        if is_loss(each) and each.profile not in run_paths and paths.parent(each.path) not in run_folders
        if options.wants(each)
    ]
    logged: dict[str, list[Finding]] = {}
    logs = {each.run.key.path for each in loaded.runs if not each.run.format.is_profile}
    for finding in (each for each in loaded.report.findings if each.profile in logs):
        logged.setdefault(paths.parent(finding.profile), []).append(finding)
    for checked in loaded.candidates(is_deep=True) if loaded.runs else ():
        if (run := checked.run).format.is_profile:
            # A report that stands in one job's log has nothing to do with the log of another.
            folders = () if run.files[0].is_embedded else runs.job_folders(run)
            in_logs = [each for folder in folders for each in logged.get(folder, ())]
            listed = ListedProfile(
                path=run.key.path,
                name=without_suffix(paths.relative(run.key.path, loaded.path)) if loaded.is_folder else ".",
                folder=paths.relative(runs.folder_of(run), loaded.path) if loaded.is_folder else ".",
                format=run.format.name,
                layout=run.files[0].layout,
                series=run.key.series,
                build=partial(_build, loaded, checked, in_logs, options),
            )
            listing.profiles.append(listed)


def _build(loaded: LoadedInputs, checked: CheckedRun, logged: list[Finding], options: Options) -> JudgedRun:
    profile = loaded.build(checked)
    return judge(
        profile,
        profile.path,
        options,
        losses={(each.finding.rule, each.finding.path) for each in checked.diagnoses if each.is_loss},
        logged=[each for each in logged if each not in profile.findings],
        accepted_rank_count=loaded.accepted_rank_count(checked),
        is_one_file=len(checked.run.files) == 1,
    )


def _saved(path: str, name: str, options: Options) -> ListedProfile | None:
    if not (profile := read_saved(path)):
        return None
    return ListedProfile(
        path=path,
        name=name,
        folder=paths.parent(name),
        format=profile.format,
        layout=profile.layout,
        is_saved=True,
        build=partial(judge, profile, path, options),
    )


def _add_saved(listing: Listing, options: Options) -> None:
    """One that lies beside a real profile, or has its name, is taken for a copy of it."""
    real = {place for each in listing.profiles for place in (each.name, each.folder)}
    for file in discover([listing.path], options.own_files, options.exclusions).inputs:
        if not file.path.endswith(".json"):
            continue
        name = paths.relative(file.path, listing.path).removesuffix(".json")
        if real.isdisjoint([name, paths.parent(name)]) and is_saved(file.path):
            try:
                listing.profiles += filter(None, [_saved(file.path, name, options)])
            except ProfrepairError as error:
                listing.problems.append(_problem(file.path, error))


def without_top_folder(listing: Listing) -> list[ListedProfile] | None:
    """Most archives hold one folder, which has another name each night."""
    tops = {each.folder.partition("/")[0] for each in listing.profiles}
    if not listing.is_archive or len(tops) != 1 or (top := tops.pop()) == ".":
        return None
    return [
        replace(each, name=paths.relative(each.name, top), folder=paths.relative(each.folder, top))
        for each in listing.profiles
    ]
