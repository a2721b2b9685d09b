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
    import os
    import signal
    import subprocess
    import tempfile

    from profrepair.engine.config.options import Options
    from profrepair.viewers.opening import prepare

    with tempfile.TemporaryDirectory(prefix="profrepair-") as folder:
        with console.progress("Preparing") as progress:
            prepared = prepare(path, viewer, Options(jobs=None, progress=progress), folder)
        launch = prepared.launch
        console.say(render_copy(prepared.report, prepared.viewer, folder, launch.advice))
        # pprof would read from PROFILEDIR, not from the folder that it is started in.
        environment = {name: value for name, value in os.environ.items() if name != "PROFILEDIR"}
        if prepared.viewer is Viewer.NVVP:
            # With a heap for each thread, its importer can run off the end of one and crash.
            environment.setdefault("MALLOC_ARENA_MAX", "1")
        status = subprocess.run(launch.command, cwd=launch.folder, env=environment).returncode
    # A reader that leaves early, as `head` does, is no failure.
    if status not in (0, -signal.SIGPIPE):
        ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        raise ProfrepairError(f"{prepared.viewer} {ending}")
