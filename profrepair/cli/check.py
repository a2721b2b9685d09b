"""`check` and `fix`."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated, NoReturn

import typer

from profrepair.cli import console
from profrepair.findings import Severity, Viewer
from profrepair.reports.json_report import render_json
from profrepair.reports.text_report import Invocation, render_text
from profrepair.results import FixReport, Report


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


Paths = Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, and folders to walk.", show_default=False)]
Format = Annotated[ReportFormat, typer.Option("--format", help="The form of the report.")]
FailOn = Annotated[Severity, typer.Option(help="Exit 1 if a finding this grave is left.")]
Select = Annotated[list[str] | None, typer.Option(metavar="RULE", help="Apply only this rule. Repeatable.")]
Ignore = Annotated[list[str] | None, typer.Option(metavar="RULE", help="Leave this rule out. Repeatable.")]
ForViewer = Annotated[Viewer | None, typer.Option("--for", help="Treat this viewer's limits as errors.")]
SourceFolders = Annotated[
    list[str] | None, typer.Option("--source", metavar="DIR", help="Where the program's source is. Repeatable.")
]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, metavar="N", help="Processes to use. The default suits the input.")
]
BackupFolder = Annotated[
    str | None, typer.Option("--backup-dir", metavar="DIR", help="Keep backups here, not in each run's .profrepair/.")
]


def check(
    paths: Paths,
    report_format: Format = ReportFormat.TEXT,
    fail_on: FailOn = Severity.ERROR,
    select: Select = None,
    ignore: Ignore = None,
    viewer: ForViewer = None,
    source: SourceFolders = None,
    jobs: Jobs = None,
) -> None:
    """Say what is wrong with profiles, and change nothing."""
    from profrepair.engine import checking
    from profrepair.engine.options import Options

    with console.progress("Checking") as progress:
        options = Options(
            select=_rule_names(select),
            ignore=_rule_names(ignore),
            fail_on=fail_on,
            viewer=viewer,
            source_folders=tuple(source or ()),
            jobs=jobs,
            progress=progress,
        )
        report = checking.check(paths, options)
    _finish(report, report_format, Invocation(paths, _repeated_flags(select, ignore, viewer, source)))


def fix(
    paths: Paths,
    unsafe: Annotated[
        bool, typer.Option("--unsafe", help="Also make repairs that estimate or drop measured values.")
    ] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Show the changes, and make none.")] = False,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write complete runs here; leave the input alone."),
    ] = None,
    backup_folder: BackupFolder = None,
    report_format: Format = ReportFormat.TEXT,
    fail_on: FailOn = Severity.ERROR,
    select: Select = None,
    ignore: Ignore = None,
    viewer: ForViewer = None,
    source: SourceFolders = None,
    jobs: Jobs = None,
) -> None:
    """Repair profiles in place, after saving the originals."""
    from profrepair.engine import fixing
    from profrepair.engine.options import FixOptions, Options

    with console.progress("Repairing") as progress:
        options = Options(
            select=_rule_names(select),
            ignore=_rule_names(ignore),
            fail_on=fail_on,
            viewer=viewer,
            source_folders=tuple(source or ()),
            jobs=jobs,
            progress=progress,
        )
        fix_options = FixOptions(unsafe=unsafe, diff=diff, output=output, backup_folder=backup_folder)
        report = fixing.fix(paths, options, fix_options)
    flags = _repeated_flags(select, ignore, viewer, source)
    _finish(report, report_format, Invocation(paths, flags, output, backup_folder))


def _rule_names(given: Iterable[str] | None) -> frozenset[str]:
    return frozenset(name.strip() for names in given or () for name in names.split(","))


def _repeated_flags(
    select: list[str] | None, ignore: list[str] | None, viewer: Viewer | None, source: list[str] | None
) -> list[str]:
    given = {"--select": select, "--ignore": ignore, "--for": [viewer] if viewer else None, "--source": source}
    return [word for flag, values in given.items() for value in values or () for word in (flag, value)]


def _finish(report: Report, report_format: ReportFormat, invocation: Invocation) -> NoReturn:
    console.complain_of(report.problems)
    if report_format is ReportFormat.JSON:
        with console.standard_output() as stream:
            stream.write(render_json(report))
    else:
        if isinstance(report, FixReport) and report.diff:
            with console.standard_output() as stream:
                stream.write(report.diff + "\n")
        console.say(render_text(report, invocation))
    raise typer.Exit(report.exit_status)
