"""`show`."""

import shutil
import sys
from enum import StrEnum
from typing import Annotated

import typer

from profrepair.cli import console
from profrepair.cli.convert import From, Metric, Threads
from profrepair.errors import ProfrepairError
from profrepair.reports.styled import Line

_NARROWEST, _WIDEST = 60, 160


class Order(StrEnum):
    SELF = "self"
    TOTAL = "total"
    CALLS = "calls"
    MEAN = "mean"
    NAME = "name"


def show(
    path: Annotated[str, typer.Argument(help="A profile, or the folder of a run or a job.", show_default=False)],
    html: Annotated[str | None, typer.Option(metavar="FILE", help="Write a page that works offline.")] = None,
    routine: Annotated[
        str | None, typer.Option(metavar="NAME", help="Look inside this routine or kernel. A part of its name will do.")
    ] = None,
    metric: Metric = None,
    threads: Threads = None,
    order: Annotated[Order, typer.Option("--sort", help="The order of the rows.")] = Order.SELF,
    top: Annotated[int, typer.Option("--top", "-n", min=0, metavar="N", help="Rows in a table; 0 for all.")] = 10,
    source: Annotated[
        list[str] | None, typer.Option(metavar="DIR", help="Show source lines from this folder. Repeatable.")
    ] = None,
    source_format: From = None,
) -> None:
    """Show where the time went, in the terminal or on a page."""
    from profrepair.engine import destinations
    from profrepair.engine.loading import load_for_command
    from profrepair.engine.options import Options
    from profrepair.engine.sources import Sources

    if html is not None:
        if routine is not None:
            raise ProfrepairError("--routine is for the terminal: the page can look inside every routine")
        destinations.check_file(html, [path])
    folders = tuple(source or ())
    with console.progress("Reading") as progress:
        options = Options(source_folders=folders, jobs=None, progress=progress)
        holdings = load_for_command(path, options, source_format, takes_several=True)
    console.complain_of(holdings.problems)
    # Only now, because the model is imported while other processes read.
    from profrepair.exports.analysis.totals import allow_any_values
    from profrepair.exports.showing import Showing
    from profrepair.exports.terminal import layout, screen

    allow_any_values()
    # A profile can name any file as its source, and a page is made to be passed on.
    showing = Showing(path, holdings.findings, Sources(folders, only_in_folders=True) if folders else None)
    showing.notes += [f"Not read: {problem.path}: {problem.message}." for problem in holdings.problems[:5]]
    showing.notes += [f"Not shown: {name}." for name in holdings.passed_over[:5]]
    showing.add(holdings.profiles, threads or (), metric)
    if html is not None:
        from profrepair.exports.page.document import document

        page = document(showing, order)
        destinations.check_file(html, [path, *page.source_paths])
        destinations.write_file(html, [page.content])
        console.complain([Line(f"Wrote {html} ({len(page.content) / 1e6:.1f} MB)", wraps=False)])
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 80
        view = layout.View(min(max(width, _NARROWEST), _WIDEST), top, order)
        lines = screen.summary(showing, view) if routine is None else screen.inside(showing, routine, view)
        console.say(lines if "utf" in sys.stdout.encoding.lower() else map(layout.in_ascii, lines))
    raise typer.Exit(2 if holdings.problems else 0)
