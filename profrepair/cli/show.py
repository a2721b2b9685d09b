"""`show`."""

import shutil
import sys
from enum import StrEnum
from typing import Annotated

import typer

from profrepair.cli import console
from profrepair.cli.convert import From, Metric, Threads
from profrepair.core.errors import ProfrepairError
from profrepair.reports.styled import Line

_NARROWEST, _WIDEST = 60, 160


class Order(StrEnum):
    SELF = "self"
    TOTAL = "total"
    CALLS = "calls"
    MEAN = "mean"
    NAME = "name"


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"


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
    output_format: Annotated[
        Format, typer.Option("--format", help="markdown gives the overview for a merge request or a job summary.")
    ] = Format.TEXT,
) -> None:
    """Show where the time went, in the terminal, as Markdown or on a page."""
    from profrepair.engine import destinations
    from profrepair.engine.config.options import Options
    from profrepair.engine.input.sources import Sources
    from profrepair.engine.load.loading import load_for_command

    if output_format is Format.MARKDOWN and (html is not None or routine is not None):
        raise ProfrepairError(
            f"--format markdown gives the overview, so it cannot go with --{'html' if html is not None else 'routine'}"
        )
    if html is not None:
        if routine is not None:
            raise ProfrepairError("--routine is for the terminal: the page can look inside every routine")
        destinations.check_file(html, [path])
    folders = tuple(source or ())
    with console.progress("Reading") as progress:
        options = Options(source=folders, jobs=None, progress=progress)
        loaded = load_for_command(path, options, source_format, takes_several=True)
    console.complain_of(loaded.problems)
    # Only now, because the model is imported while other processes read.
    from profrepair.model.totals import allow_any_values
    from profrepair.show.content import ShowContent
    from profrepair.show.terminal import layout, screen

    allow_any_values()
    # A profile can name any file as its source, and a page is made to be passed on.
    showing = ShowContent(path, loaded.findings, Sources(folders, only_in_folders=True) if folders else None)
    showing.flags = [word for folder in folders for word in ("--source", folder)]
    showing.notes += [f"Not read: {problem.path}: {problem.message}." for problem in loaded.problems[:5]]
    showing.notes += [f"Not shown: {name}." for name in loaded.passed_over[:5]]
    showing.add(loaded.profiles, threads or (), metric)
    if html is not None:
        from profrepair.show.page.document import document

        page = document(showing, order)
        destinations.check_file(html, [path, *page.source_paths])
        destinations.write_file(html, [page.content])
        console.complain([Line(f"Wrote {html} ({len(page.content) / 1e6:.1f} MB)", wraps=False)])
    elif output_format is Format.MARKDOWN:
        from profrepair.show.markdown import markdown

        with console.standard_output() as stream:
            stream.write(markdown(showing, layout.View(top=top, order=order)))
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 80
        view = layout.View(min(max(width, _NARROWEST), _WIDEST), top, order)
        lines = screen.summary(showing, view) if routine is None else screen.inside(showing, routine, view)
        console.say(lines if "utf" in sys.stdout.encoding.lower() else map(layout.in_ascii, lines))
    raise typer.Exit(2 if loaded.problems else 0)
