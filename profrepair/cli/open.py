"""`open`."""

from typing import Annotated

import typer

from profrepair.cli import console
from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Viewer
from profrepair.reports.text_report import render_copy


def open_in_viewer(
    path: Annotated[str, typer.Argument(help="A profile, or the folder of a run.", show_default=False)],
    viewer: Annotated[Viewer | None, typer.Option(help="The default is one that is installed and fits.")] = None,
) -> None:
    """Repair a copy for a viewer, and start the viewer on it. The original is never touched."""
    import signal
    import tempfile

    from profrepair.engine.config.options import Options
    from profrepair.viewers.opening import prepare
    from profrepair.viewers.programs import run_viewer

    with tempfile.TemporaryDirectory(prefix="profrepair-") as folder:
        with console.progress("Preparing") as progress:
            prepared = prepare(path, viewer, Options(jobs=None, progress=progress), folder)
        name = prepared.viewer.viewer
        console.say(render_copy(prepared.report, prepared.passed_over, name, folder, prepared.launch.advice))
        status = run_viewer(prepared.viewer, prepared.program, prepared.launch, folder)
    # A reader that leaves early, as `head` does, is no failure.
    if status not in (0, -signal.SIGPIPE):
        ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        raise ProfrepairError(f"{name} {ending}")
