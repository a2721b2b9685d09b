"""The functions that programs call. They do what the commands of the same names do."""

import os
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from profrepair.core.errors import ArgumentTypeError, DamagedProfileWarning, ProfrepairError, SeveralProfilesWarning
from profrepair.core.findings import Severity, Viewer
from profrepair.core.results import AcceptReport, FixReport, Report, UndoReport
from profrepair.core.text import listed
from profrepair.engine.check import checking
from profrepair.engine.config.arguments import check_types
from profrepair.engine.config.options import FixOptions, Options
from profrepair.engine.config.settings import compare_options_from, options_from, strings
from profrepair.engine.load import loading
from profrepair.engine.repair import accepting, fixing, undoing
from profrepair.engine.system import workers
from profrepair.engine.system.garbage import rare_garbage_collection

if TYPE_CHECKING:
    from profrepair.core.comparison import Comparison
    from profrepair.model import Profile

Path = str | os.PathLike[str]


def load(path: Path, *, format: str | None = None, jobs: int | None = None) -> "Profile":
    """Read the profile at `path`: a file, or the folder of a run.

    Where the path holds several, `format` picks one by its format or layout. Damage gives the records that are
    whole, and a `DamagedProfileWarning`. A profile in the folder itself wins over those further down, with a
    `SeveralProfilesWarning`. Raises `ProfrepairError` where there is no profile, or none wins.
    `jobs` is how many processes read a run. By default a large one gets several, where forking is safe.
    """
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(
            f"load takes one path, not a {type(path).__name__}: give the folder of a run, or load each path on its own"
        )
    check_types(locals())
    options = Options(jobs=1 if jobs is None and not workers.can_fork() else jobs)
    with rare_garbage_collection():
        loaded = loading.load(os.fspath(path), options, format)
    profile = loaded.profiles[0]
    if loaded.passed_over:
        message = f"loaded {profile.path} ({profile.format}), and passed over {listed(loaded.passed_over)}"
        warnings.warn(message, SeveralProfilesWarning, stacklevel=2)
    if damage := loading.damage_in(profile):
        message = f"{damage.path}: {damage.message} ({damage.rule}); see the profile's findings"
        warnings.warn(message, DamagedProfileWarning, stacklevel=2)
    return profile


def check(
    paths: Path | Iterable[Path],
    *,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    fail_on: Severity | str | None = None,
    viewer: Viewer | str | None = None,
    source: Path | Iterable[Path] | None = None,
    nsys: Path | None = None,
    exclude: Iterable[str] = (),
    expect_ranks: int | None = None,
    expect_gpu: bool | None = None,
    expect_format: Iterable[str] = (),
    kernel_warning_ratio: float | None = None,
    kernel_error_ratio: float | None = None,
    settings: Path | None = None,
    jobs: int | None = 1,
) -> Report:
    """Check files, folders and archives. An input that cannot be read is among the report's `problems`.

    `viewer` is the command's `--for`. `jobs=None` lets the size of the input decide how many processes read it.
    `nsys` is the program that may export a temporary copy of each Nsight Systems report, to check its events.
    `settings` names a settings file, over which the other arguments win; unlike the command, this looks for none.
    Raises `ProfrepairError` for a wrong argument.
    """
    options = _options(locals())
    return checking.check(_some_paths(paths), options)


def fix(
    paths: Path | Iterable[Path],
    *,
    unsafe: bool = False,
    diff: bool = False,
    output: Path | None = None,
    backup_dir: Path | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    fail_on: Severity | str | None = None,
    viewer: Viewer | str | None = None,
    source: Path | Iterable[Path] | None = None,
    nsys: Path | None = None,
    exclude: Iterable[str] = (),
    expect_ranks: int | None = None,
    expect_gpu: bool | None = None,
    expect_format: Iterable[str] = (),
    kernel_warning_ratio: float | None = None,
    kernel_error_ratio: float | None = None,
    settings: Path | None = None,
    jobs: int | None = 1,
) -> FixReport:
    """Repair files and folders in place, after saving the originals. `output` and `diff` leave them alone.

    The other arguments are those of `check`. The report's `findings` are what is left.
    """
    check_types(locals())
    fix_options = FixOptions(
        unsafe=unsafe,
        diff=diff,
        output=None if output is None else os.fspath(output),
        backup_folder=None if backup_dir is None else os.fspath(backup_dir),
    )
    options = _options(locals())
    return fixing.fix(_some_paths(paths), options, fix_options)


def undo(paths: Path | Iterable[Path], *, discard: bool = False, backup_dir: Path | None = None) -> UndoReport:
    """Take back the latest fix or `accept` under each path, exactly. What cannot be undone is among the `problems`.

    `discard` keeps the repairs and deletes their backups. `backup_dir` is the one that `fix` was given.
    """
    check_types(locals())
    return undoing.undo(_some_paths(paths), discard, None if backup_dir is None else os.fspath(backup_dir))


def accept(
    paths: Path | Iterable[Path],
    reason: str,
    *,
    expect_ranks: int | None = None,
    settings: Path | None = None,
    jobs: int | None = 1,
) -> AcceptReport:
    """Accept the data that is lost under each path now, and the log messages that explain it. No profile is changed.

    From then on `check` shows `reason` in a note instead of those errors. A new loss is an error again.
    `expect_ranks` also accepts that a run has fewer ranks. Raises `ProfrepairError` for an empty reason.
    """
    if not isinstance(reason, str):
        raise ArgumentTypeError(f"the reason must be a string, not a {type(reason).__name__}")
    options = _options(locals())
    return accepting.accept(_some_paths(paths), reason, options)


def compare(
    new: Path,
    baseline: Path | Iterable[Path],
    *,
    max_slowdown: float | None = None,
    min_change: float | None = None,
    metric: str | None = None,
    scaling: bool = False,
    ignore_names: Iterable[str] = (),
    exclude: Iterable[str] = (),
    settings: Path | None = None,
    jobs: int | None = None,
) -> "Comparison":
    """Say what is slower in `new` than in one baseline, or than in the median of several.

    A row is slower if it grew by more than `max_slowdown` percent (10) and by at least `min_change` percent of the
    baseline's total (2). Runs that cannot be compared give the `exit_status` 2, and each profile has its `reasons`.
    `settings` is as for `check`, and `jobs` as for `load`. Raises `ProfrepairError` for a wrong argument.
    """
    arguments = {**locals(), "jobs": 1 if jobs is None and not workers.can_fork() else jobs}
    from profrepair.analysis.comparison import comparing
    from profrepair.engine.load.pairing import pair_profiles

    if not isinstance(new, str | os.PathLike):
        raise ArgumentTypeError(f"compare takes one new path, not a {type(new).__name__}: give the folder of the jobs")
    check_types(arguments)
    options = compare_options_from(arguments, None if settings is None else os.fspath(settings))
    with rare_garbage_collection():
        return comparing.compare(pair_profiles(os.fspath(new), _some_paths(baseline), _options(arguments)), options)


def _some_paths(given: Path | Iterable[Path]) -> tuple[str, ...]:
    if paths := strings(given):
        return paths
    # A glob that matched nothing must not pass.
    raise ProfrepairError("no path was given")


def _options(arguments: dict[str, Any]) -> Options:
    """`arguments` are those of `check` or `fix`, by name."""
    check_types(arguments)
    settings = arguments["settings"]
    return options_from(arguments, None if settings is None else os.fspath(settings))
