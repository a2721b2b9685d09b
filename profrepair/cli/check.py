"""`check` and `fix`."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from profrepair.cli import console
from profrepair.cli.flags import BackupFolder, Flags, taking_flags
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Severity
from profrepair.core.results import Problem, Report
from profrepair.reports.text_report import Invocation

if TYPE_CHECKING:
    from profrepair.engine.config.options import Options


@taking_flags
def check(flags: Flags) -> None:
    """Report what is wrong with profiles. No file is changed."""
    from profrepair.engine.check import checking

    invocation = Invocation(flags.paths, flags.to_repeat())
    _run("Checking", lambda options: checking.check(flags.paths, options), flags, invocation)


@taking_flags
def fix(
    flags: Flags,
    unsafe: Annotated[
        bool, typer.Option("--unsafe", help="Also make repairs that estimate or drop measured values.")
    ] = False,
    diff: Annotated[bool, typer.Option("--diff", help="Show the changes without making them.")] = False,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write the repaired runs here. The input is not changed."),
    ] = None,
    backup_folder: BackupFolder = None,
) -> None:
    """Repair profiles in place, after saving the originals."""
    from profrepair.engine.config.options import FixOptions
    from profrepair.engine.repair import fixing

    fix_options = FixOptions(unsafe=unsafe, diff=diff, output=output, backup_folder=backup_folder)
    invocation = Invocation(flags.paths, flags.to_repeat(), output, backup_folder)
    _run("Repairing", lambda options: fixing.fix(flags.paths, options, fix_options), flags, invocation)


def _run(verb: str, work: Callable[["Options"], Report], flags: Flags, invocation: Invocation) -> NoReturn:
    from profrepair.cli import delivery
    from profrepair.engine.config.rulebook import RULES
    from profrepair.engine.system import mpi
    from profrepair.reports.rendering import Context

    with mpi.ranks() if flags.mpi else contextlib.nullcontext(mpi.ALONE) as role:
        if not role.leads:
            raise typer.Exit
        files = delivery.report_files(flags.reports or (), flags.paths)
        context = Context(invocation, Severity.ERROR, RULES, delivery.repository_root())
        delivery.withdraw_reports(files, _failure(flags, "profrepair did not finish"), context)
        options = replace(flags.options(), executor=role.executor, own_files=tuple(files))
        try:
            with console.progress(verb) as progress:
                report = work(replace(options, progress=progress))
        except ProfrepairError as error:
            report = _failure(flags, str(error))
        context = replace(context, fail_on=options.fail_on)
        raise typer.Exit(delivery.deliver(report, context, flags.report_format, files))


def _failure(flags: Flags, message: str) -> Report:
    return Report(profiles=(), findings=(), problems=(Problem(path=flags.paths[0], message=message),), exit_status=2)
