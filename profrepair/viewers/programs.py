"""Finds the program of a viewer, and starts it."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile

from profrepair.formats.api.viewer import Launch, ViewerProgram


def find_program(viewer: ViewerProgram) -> str | None:
    """None where it is not installed."""
    if viewer.python_module:
        return sys.executable if importlib.util.find_spec(viewer.python_module) else None
    found = filter(None, (shutil.which(viewer.command or viewer.viewer, path=folder) for folder in os.get_exec_path()))
    return next((os.path.abspath(path) for path in found if not _is_namesake(path, viewer)), None)


def has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def run_viewer(viewer: ViewerProgram, program: str, launch: Launch, scratch_folder: str) -> int:
    """Wait for it to end, and give its exit status."""
    folder = tempfile.mkdtemp(dir=scratch_folder) if launch.links else launch.folder
    for name, target in launch.links.items():
        os.symlink(target, os.path.join(folder or "", name))
    inherited = {name: value for name, value in os.environ.items() if name not in viewer.unset_environment}
    environment = {**viewer.default_environment, **inherited}
    return subprocess.run([program, *launch.arguments], cwd=folder, env=environment).returncode


def _is_namesake(path: str, viewer: ViewerProgram) -> bool:
    try:
        with open(path, "rb") as file:
            head = file.read(16 * 1024)
    except OSError:
        return False
    return any(sign in head for sign in viewer.signs_of_a_namesake)
