"""`convert`."""

from enum import StrEnum
from typing import Annotated

import typer

from profrepair.cli import console
from profrepair.findings import Severity
from profrepair.reports.styled import Line


class Target(StrEnum):
    CSV = "csv"


def convert(
    path: Annotated[str, typer.Argument(help="A profile, or the folder of a run.", show_default=False)],
    target: Annotated[Target, typer.Option("--to", help="The format to write.", show_default=False)],
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="PATH", help="A new file to write.")] = None,
) -> None:
    """Write a profile in a format that other programs read."""
    from profrepair.engine.loading import load
    from profrepair.engine.options import Options
    from profrepair.exports.csv_export import write_csv

    profile = load(path, Options())
    if errors := [finding for finding in profile.findings if finding.severity is Severity.ERROR]:
        warning = f"{errors[0].path}: {errors[0].message} ({errors[0].rule}). Only whole records are converted."
        console.complain([Line(("profrepair: warning: ", "bold yellow"), warning)])
    with console.standard_output() if output is None else open(output, "x", encoding="utf-8", newline="") as stream:
        write_csv(profile, stream)
