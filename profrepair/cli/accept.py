"""`accept`."""

from dataclasses import replace
from typing import Annotated

import typer

from profrepair.cli import console
from profrepair.cli.flags import Flags
from profrepair.reports.text_report import Invocation, render_acceptance


def accept(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Runs, or the folders of their jobs.", show_default=False)
    ],
    reason: Annotated[
        str, typer.Option("--reason", metavar="TEXT", help="Why the loss does not matter. Every later check shows it.")
    ],
    expect_ranks: Annotated[
        int | None,
        typer.Option("--expect-ranks", metavar="N", min=1, help="Also accept that a run has fewer than N ranks."),
    ] = None,
    settings: Annotated[
        str | None, typer.Option("--settings", metavar="FILE", help="Read this file, not the nearest profrepair.toml.")
    ] = None,
    no_settings: Annotated[bool, typer.Option("--no-settings", help="Do not read a settings file.")] = False,
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs", "-j", metavar="N", min=1, help="The number of processes. The default depends on the input's size."
        ),
    ] = None,
) -> None:
    """Accept the data losses that a run has now, so that check passes. A new loss fails again."""
    from profrepair.engine.repair import accepting

    flags = Flags(paths, expect_ranks=expect_ranks, settings=settings, no_settings=no_settings, jobs=jobs)
    with console.progress("Checking") as progress:
        report = accepting.accept(paths, reason, replace(flags.options(), progress=progress))
    console.complain_of(report.problems)
    console.say(render_acceptance(report, Invocation(paths, flags.to_repeat())))
    raise typer.Exit(report.exit_status)
