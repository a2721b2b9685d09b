"""The arguments that `check` and `fix` share, stated once."""

import functools
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from profrepair.core.findings import Severity, Viewer
from profrepair.reports.rendering import ReportFormat

if TYPE_CHECKING:
    from profrepair.engine.config.options import Options

_RULES, _EXPECTATIONS, _REPORTS, _SCALE = "Rules and inputs", "Expectations", "Reports", "Scale"

BackupFolder = Annotated[
    str | None, typer.Option("--backup-dir", metavar="DIR", help="Keep backups here, not in each run's .profrepair/.")
]


def _flag(panel: str, name: str, metavar: str | None, help: str, *aliases: str, **more: Any) -> Any:
    return typer.Option(name, *aliases, metavar=metavar, help=help, rich_help_panel=panel, **more)


@dataclass(frozen=True)
class Flags:
    """Fields that have the name of a field of `Options` set that option."""

    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Files, folders and archives; - is standard input.", show_default=False),
    ]
    select: Annotated[list[str] | None, _flag(_RULES, "--select", "RULE", "Apply only this rule. Repeatable.")] = None
    ignore: Annotated[
        list[str] | None, _flag(_RULES, "--ignore", "RULE", "Do not report or repair this rule. Repeatable.")
    ] = None
    fail_on: Annotated[
        Severity | None,
        _flag(
            _RULES, "--fail-on", None, "Exit 1 if a finding of this severity or higher is left.", show_default="error"
        ),
    ] = None
    viewer: Annotated[Viewer | None, _flag(_RULES, "--for", None, "Treat this viewer's limits as errors.")] = None
    source: Annotated[
        list[str] | None, _flag(_RULES, "--source", "DIR", "A folder with the program's source code. Repeatable.")
    ] = None
    nsys: Annotated[
        str | None, _flag(_RULES, "--nsys", "PROGRAM", "Let this nsys export a copy of each Nsight Systems report.")
    ] = None
    exclude: Annotated[
        list[str] | None, _flag(_RULES, "--exclude", "PATTERN", "Skip these paths, as in .gitignore. Repeatable.")
    ] = None
    settings: Annotated[
        str | None, _flag(_RULES, "--settings", "FILE", "Read this file, not the nearest profrepair.toml.")
    ] = None
    no_settings: Annotated[bool, _flag(_RULES, "--no-settings", None, "Do not read a settings file.")] = False
    expect_ranks: Annotated[
        int | None, _flag(_EXPECTATIONS, "--expect-ranks", "N", "Each run must have this many ranks.", min=1)
    ] = None
    expect_gpu: Annotated[
        bool | None, _flag(_EXPECTATIONS, "--expect-gpu/--no-expect-gpu", None, "Each job must have GPU data.")
    ] = None
    expect_format: Annotated[
        list[str] | None,
        _flag(_EXPECTATIONS, "--expect-format", "NAME", "A profile of this format must be found. Repeatable."),
    ] = None
    kernel_warning_ratio: Annotated[
        float | None,
        _flag(
            _EXPECTATIONS,
            "--kernel-warning-ratio",
            "X",
            "Warn if a kernel's time differs by a factor of X between two profiles of a job.",
            show_default="2",
        ),
    ] = None
    kernel_error_ratio: Annotated[
        float | None,
        _flag(
            _EXPECTATIONS,
            "--kernel-error-ratio",
            "X",
            "Report an error if a kernel's time in an ACC_TIME report is too low by a factor of X.",
            show_default="10",
        ),
    ] = None
    report_format: Annotated[
        ReportFormat, _flag(_REPORTS, "--format", None, "The format of the report on standard output.")
    ] = ReportFormat.TEXT
    reports: Annotated[
        list[str] | None, _flag(_REPORTS, "--report", "FORMAT=FILE", "Write a report to a file too. Repeatable.")
    ] = None
    jobs: Annotated[
        int | None,
        _flag(_SCALE, "--jobs", "N", "The number of processes. The default depends on the input's size.", "-j", min=1),
    ] = None
    mpi: Annotated[bool, _flag(_SCALE, "--mpi", None, "Spread the work over the ranks of mpiexec or srun.")] = False

    def options(self) -> "Options":
        from profrepair.engine.config.settings import find_settings, options_from

        lists = {name: _names(getattr(self, name)) for name in ("select", "ignore", "expect_format")}
        return options_from(vars(self) | lists, self.settings or (None if self.no_settings else find_settings()))

    def to_repeat(self) -> list[str]:
        """The words that a suggested `fix` needs, to repair just what was reported."""
        given = {
            "--select": self.select,
            "--ignore": self.ignore,
            "--for": [self.viewer] if self.viewer else None,
            "--source": self.source,
            "--exclude": self.exclude,
            "--settings": [self.settings] if self.settings else None,
        }
        words = [word for flag, values in given.items() for value in values or () for word in (flag, value)]
        return [*words, "--no-settings"] if self.no_settings else words


def taking_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the fields of `Flags` in place of a command's first parameter, which gets them as one object."""
    shared = inspect.signature(Flags).parameters
    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*shared.values(), *own)]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        command(Flags(**{name: arguments.pop(name) for name in shared}), **arguments)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _names(given: Iterable[str] | None) -> list[str]:
    return [name.strip() for names in given or () for name in names.split(",")]
