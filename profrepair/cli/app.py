"""The list of commands. Each imports what it needs only when it runs, so that the others start quickly."""

from typing import Annotated

import typer

from profrepair.cli.accept import accept
from profrepair.cli.check import check, fix
from profrepair.cli.compare import compare
from profrepair.cli.convert import convert
from profrepair.cli.generate import generate
from profrepair.cli.open import open_in_viewer
from profrepair.cli.rules import rules
from profrepair.cli.show import show
from profrepair.cli.undo import undo
from profrepair.core.version import __version__

app = typer.Typer(
    help="Check, repair and compare HPC and GPU profiles: traces, Nsight Systems, TAU, Score-P, PGI and CUDA logs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

app.command()(check)
app.command()(fix)
app.command()(undo)
app.command()(accept)
app.command()(compare)
app.command()(rules)
app.command()(show)
app.command()(convert)
app.command("open")(open_in_viewer)
app.command()(generate)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"profrepair {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass
