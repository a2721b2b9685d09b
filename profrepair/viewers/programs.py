"""The viewers: which formats they read, whether they are installed, and how they are started."""

import importlib.util
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from typing import NamedTuple

from profrepair.core.findings import Viewer
from profrepair.core.results import CheckedProfile
from profrepair.formats.tau import file_names, names

VIEWERS_OF = {
    "tau": (Viewer.PARAPROF, Viewer.PPROF, Viewer.HATCHET),
    "cuda-log": (Viewer.NVVP,),
    "pgprof": (Viewer.PGPROF,),
}
TAKES_SEVERAL_PROFILES = frozenset({Viewer.NVVP})

_NEEDS_A_SCREEN = frozenset({Viewer.PARAPROF, Viewer.NVVP, Viewer.PGPROF})
# Go's and gperftools' profilers are called pprof too.
_SIGNS_OF_ANOTHER_PPROF = (b"Go build ID", b".note.go.buildid", b"Go\0\0", b"Google Inc")
# hatchet fills text columns with 0, which the string type of pandas 3 refuses.
# Its tree shows thread 0 of rank 0, and fails on a callpath that only others have.
_PRINT_TREE = (
    "import sys, hatchet, pandas; pandas.__version__ >= '3' and pandas.set_option('future.infer_string', False); "
    "frame = hatchet.GraphFrame.from_tau(sys.argv[1]); frame.drop_index_levels('sum'); "
    "print(frame.tree(metric_column=frame.inc_metrics[0]))"
)


class Launch(NamedTuple):
    command: list[str]
    folder: str
    """Where it is started."""
    advice: str = ""


def program_of(viewer: Viewer) -> str | None:
    """None where it is not installed."""
    if viewer is Viewer.HATCHET:
        return sys.executable if importlib.util.find_spec("hatchet") else None
    found = filter(None, (shutil.which(viewer, path=folder) for folder in os.get_exec_path()))
    return next((os.path.abspath(path) for path in found if viewer is not Viewer.PPROF or _is_taus_pprof(path)), None)


def by_preference(viewers: Sequence[Viewer]) -> list[Viewer]:
    """On a login node with no display, one that runs in the terminal comes first."""
    has_screen = sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
    return sorted(
        viewers, key=lambda viewer: not has_screen and viewer is not Viewer.PPROF and viewer in _NEEDS_A_SCREEN
    )


def launch_of(viewer: Viewer, program: str, profiles: Sequence[CheckedProfile]) -> Launch:
    """`profiles` are repaired copies, with absolute paths. Viewers look for source files from the current folder."""
    path, here = profiles[0].path, os.getcwd()
    match viewer:
        case Viewer.PPROF:
            folder = _folder_of_one_metric(path)
            advice = "" if folder == path else f"pprof shows one metric: this is {os.path.basename(folder)}."
            return Launch([program, "-a"], folder, advice)
        case Viewer.HATCHET:
            command = [program, "-P", "-Wignore", "-c", _PRINT_TREE, path]
            return Launch(command, here, "Values are sums over all threads.")
        case Viewer.NVVP if len(profiles) == 1:
            # Its start script splits its arguments at blanks, and it goes by the name's ending.
            folder = tempfile.mkdtemp(dir=os.path.dirname(path))
            os.symlink(path, os.path.join(folder, "profile.csv"))
            return Launch([program, "profile.csv"], folder)
        case Viewer.NVVP:
            files = ", ".join(profile.path for profile in profiles)
            return Launch(
                [program], here, f"In nvvp, choose File > Import > Command-line Profiler, and give it {files}"
            )
        case Viewer.PARAPROF if profiles[0].layout == "snapshot":
            snapshots = sorted(name for name in os.listdir(path) if _is_snapshot(name))
            return Launch([program, "-f", "snapshot", *(os.path.join(path, name) for name in snapshots)], here)
        case _:
            return Launch([program, path], here)


def _is_snapshot(name: str) -> bool:
    numbered = file_names.split_name(name)
    return numbered is not None and numbered[0] == "snapshot"


def _folder_of_one_metric(run: str) -> str:
    folders = sorted(name for name in os.listdir(run) if name.startswith(file_names.METRIC_FOLDER_PREFIX))
    return os.path.join(run, max(folders, key=names.rank_as_clock)) if folders else run


def _is_taus_pprof(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            head = file.read(16 * 1024)
    except OSError:
        return True
    return not any(sign in head for sign in _SIGNS_OF_ANOTHER_PPROF)
