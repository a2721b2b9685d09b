"""`open`."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from profrepair.cli import console
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Viewer
from profrepair.reports.styled import Line
from profrepair.reports.text_report import render_changes, render_copy

if TYPE_CHECKING:
    from profrepair.viewers.opening import Prepared


def open_in_viewer(
    path: Annotated[str, typer.Argument(help="A profile, or the folder of a run.", show_default=False)],
    viewer: Annotated[
        Viewer | None, typer.Option(help="The default is an installed viewer that reads the format.")
    ] = None,
) -> None:
    """Repair a copy for a viewer, and start the viewer on it. The original is not changed."""
    import shutil
    import signal
    import tempfile
    from contextlib import ExitStack

    from profrepair.engine.config.options import Options
    from profrepair.viewers.opening import prepare
    from profrepair.viewers.programs import run_viewer

    with ExitStack() as cleanup:
        folder = tempfile.mkdtemp(prefix="profrepair-")
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        with console.progress("Preparing") as progress:
            prepared = prepare(path, viewer, Options(jobs=None, progress=progress), folder)
        if prepared.program is None:
            if is_copy := prepared.path.startswith(folder):
                cleanup.pop_all()
            console.say([*render_changes(prepared.report, prepared.passed_over), *_where_to_open(prepared, is_copy)])
            return
        name = prepared.viewer.viewer
        console.say(render_copy(prepared.report, prepared.passed_over, name, folder, prepared.launch.advice))
        status = run_viewer(prepared.viewer, prepared.program, prepared.launch, folder)
    # A reader that leaves early, as `head` does, is no failure.
    if status not in (0, -signal.SIGPIPE):
        ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        raise ProfrepairError(f"{name} {ending}")


def _where_to_open(prepared: "Prepared", is_copy: bool) -> Iterator[Line]:
    what = "one of the files in this folder" if os.path.isdir(prepared.path) else "this file"
    yield Line(f"Go to {prepared.viewer.web_address} and open {what}:")
    yield Line((prepared.path, "bold"), indent=2, wraps=False)
    yield Line("It is a copy, which stays until you delete it." if is_copy else "It needed no repair.")
    if prepared.launch.advice:
        yield Line(prepared.launch.advice)
