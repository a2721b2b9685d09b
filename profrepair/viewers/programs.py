"""Finds the program of a viewer, and starts it."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile

from profrepair.core.errors import ProfrepairError
from profrepair.core.text import decode
from profrepair.formats.api.viewer import Launch, ViewerProgram

# What Java's AWT and GTK print. ParaProf then exits 0.
_SIGNS_OF_NO_DISPLAY = (b"java.awt.HeadlessException", b"Can't connect to X11 window server", b"annot open display")


def find_program(viewer: ViewerProgram) -> str | None:
    """None where it is not installed."""
    if viewer.python_module:
        return sys.executable if importlib.util.find_spec(viewer.python_module) else None
    found = filter(None, (shutil.which(viewer.command or viewer.viewer, path=folder) for folder in os.get_exec_path()))
    return next((os.path.abspath(path) for path in found if not _is_namesake(path, viewer)), None)


def has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def run_viewer(viewer: ViewerProgram, program: str, launch: Launch, scratch_folder: str) -> int:
    """Wait for it to end, and give its exit status. Raises `ProfrepairError` if it could not reach the display."""
    folder = tempfile.mkdtemp(dir=scratch_folder) if launch.links else launch.folder
    for name, target in launch.links.items():
        os.symlink(target, os.path.join(folder or "", name))
    inherited = {name: value for name, value in os.environ.items() if name not in viewer.unset_environment}
    environment = {**viewer.default_environment, **inherited}
    command = [program, *launch.arguments]
    if not viewer.needs_a_screen:
        return subprocess.run(command, cwd=folder, env=environment).returncode
    # DISPLAY can name a connection that has ended, as in a tmux session after a new login. Only the viewer finds out.
    lacks_display = False
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE) as process:
        for line in process.stderr or ():
            lacks_display = lacks_display or any(sign in line for sign in _SIGNS_OF_NO_DISPLAY)
            if not lacks_display:
                print(decode(line), end="", file=sys.stderr, flush=True)
    if lacks_display:
        raise ProfrepairError(
            f"{viewer.viewer} could not open the display (DISPLAY={os.environ.get('DISPLAY', '')}). "
            "Log in again with `ssh -X`, or use `profrepair show`"
        )
    return process.returncode


def _is_namesake(path: str, viewer: ViewerProgram) -> bool:
    try:
        with open(path, "rb") as file:
            head = file.read(16 * 1024)
    except OSError:
        return False
    return any(sign in head for sign in viewer.signs_of_a_namesake)
