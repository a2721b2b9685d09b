"""The functions that programs call. They do what the commands of the same names do."""

import os
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING

from profrepair.core.errors import DamagedProfileWarning, ProfrepairError
from profrepair.core.findings import Severity, Viewer
from profrepair.core.results import FixReport, Report
from profrepair.engine.check import checking
from profrepair.engine.config.options import FixOptions, Options
from profrepair.engine.config.settings import Choices, options_from
from profrepair.engine.load import loading
from profrepair.engine.repair import fixing
from profrepair.engine.system import workers

if TYPE_CHECKING:
    from profrepair.model import Profile

Path = str | os.PathLike[str]


def load(path: Path, *, format: str | None = None, jobs: int | None = None) -> "Profile":
    """Read the profile at `path`: a file, or the folder of a run.

    Where the path holds several, `format` picks one by its format or layout. Damage gives the records that are
    whole, and a `DamagedProfileWarning`. Raises `ProfrepairError` where there is not exactly one profile.
    `jobs` is how many processes read a TAU run. By default a large one gets several, where forking is safe.
    """
    profile = loading.load(
        os.fspath(path), Options(jobs=1 if jobs is None and not workers.can_fork() else jobs), format
    )
    if errors := [finding for finding in profile.findings if finding.severity is Severity.ERROR]:
        message = f"{errors[0].path}: {errors[0].message} ({errors[0].rule}); see the profile's findings"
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
    exclude: Iterable[str] = (),
    expect_ranks: int | None = None,
    expect_gpu: bool | None = None,
    expect_format: Iterable[str] = (),
    settings: Path | None = None,
    jobs: int | None = 1,
) -> Report:
    """Check files, folders and archives. An input that cannot be read is among the report's `problems`.

    `viewer` is the command's `--for`. `jobs=None` lets the size of the input decide how many processes read it.
    `settings` names a settings file, over which the other arguments win; unlike the command, this looks for none.
    Raises `ProfrepairError` for a wrong argument.
    """
    options = _options(
        select, ignore, fail_on, viewer, source, exclude, expect_ranks, expect_gpu, expect_format, settings, jobs
    )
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
    exclude: Iterable[str] = (),
    expect_ranks: int | None = None,
    expect_gpu: bool | None = None,
    expect_format: Iterable[str] = (),
    settings: Path | None = None,
    jobs: int | None = 1,
) -> FixReport:
    """Repair files and folders in place, after saving the originals. `output` and `diff` leave them alone.

    The other arguments are those of `check`. The report's `findings` are what is left.
    """
    fix_options = FixOptions(
        unsafe=unsafe,
        diff=diff,
        output=None if output is None else os.fspath(output),
        backup_folder=None if backup_dir is None else os.fspath(backup_dir),
    )
    options = _options(
        select, ignore, fail_on, viewer, source, exclude, expect_ranks, expect_gpu, expect_format, settings, jobs
    )
    return fixing.fix(_some_paths(paths), options, fix_options)


def _strings(given: Path | Iterable[Path]) -> list[str]:
    return [os.fspath(each) for each in ([given] if isinstance(given, str | os.PathLike) else given)]


def _some_paths(given: Path | Iterable[Path]) -> list[str]:
    if paths := _strings(given):
        return paths
    # A glob that matched nothing must not pass.
    raise ProfrepairError("no path was given")


def _options(
    select: Iterable[str],
    ignore: Iterable[str],
    fail_on: Severity | str | None,
    viewer: Viewer | str | None,
    source: Path | Iterable[Path] | None,
    exclude: Iterable[str],
    expect_ranks: int | None,
    expect_gpu: bool | None,
    expect_format: Iterable[str],
    settings: Path | None,
    jobs: int | None,
) -> Options:
    try:
        level = None if fail_on is None else Severity(fail_on)
        chosen_viewer = None if viewer is None else Viewer(viewer)
    except ValueError as error:
        raise ProfrepairError(str(error)) from None
    choices = Choices(
        select=_strings(select),
        ignore=_strings(ignore),
        fail_on=level,
        viewer=chosen_viewer,
        source=_strings(source or ()),
        exclude=_strings(exclude),
        expect_ranks=expect_ranks,
        expect_gpu=expect_gpu,
        expect_format=_strings(expect_format),
        jobs=jobs,
    )
    return options_from(choices, None if settings is None else os.fspath(settings))
