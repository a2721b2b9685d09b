"""How ParaProf, pprof and hatchet are started on a TAU run."""

from collections.abc import Sequence

from profrepair.core import paths
from profrepair.core.findings import Viewer
from profrepair.formats.api.viewer import Launch, RepairedCopy, ViewerProgram
from profrepair.formats.tau import file_names, metrics, rules

_NO_THREAD_FILES = "it has no files for its threads. Use ParaProf"
# hatchet fills text columns with 0, which the string type of pandas 3 refuses.
# Its tree shows thread 0 of rank 0, and fails on a callpath that only others have.
_PRINT_TREE = (
    "import sys, hatchet, pandas; pandas.__version__ >= '3' and pandas.set_option('future.infer_string', False); "
    "frame = hatchet.GraphFrame.from_tau(sys.argv[1]); frame.drop_index_levels('sum'); "
    "print(frame.tree(metric_column=frame.inc_metrics[0]))"
)


def _paraprof(copies: Sequence[RepairedCopy]) -> Launch:
    run = copies[0]
    if run.layout != "snapshot" or not run.names:
        return Launch([run.path])
    snapshots = [name for name in run.names if (file_names.split_name(name) or [""])[0] == "snapshot"]
    return Launch(["-f", "snapshot", *(paths.join(run.path, name) for name in snapshots)])


def _pprof(copies: Sequence[RepairedCopy]) -> Launch:
    run = copies[0]
    if not (folders := [name for name in run.names if name.startswith(file_names.METRIC_FOLDER_PREFIX)]):
        return Launch(["-a"], run.path)
    folder = max(folders, key=metrics.rank_as_clock)
    advice = f"pprof shows one metric: this is {folder}."
    return Launch(["-a"], paths.join(run.path, folder), advice=advice, avoids={rules.NOT_FOR_PPROF})


def _hatchet(copies: Sequence[RepairedCopy]) -> Launch:
    return Launch(["-P", "-Wignore", "-c", _PRINT_TREE, copies[0].path], advice="Values are sums over all threads.")


VIEWERS = (
    ViewerProgram(Viewer.PARAPROF, _paraprof),
    ViewerProgram(
        Viewer.PPROF,
        _pprof,
        needs_a_screen=False,
        needs_a_folder=_NO_THREAD_FILES,
        # Go's and gperftools' profilers are called pprof too.
        signs_of_a_namesake=(b"Go build ID", b".note.go.buildid", b"Go\0\0", b"Google Inc"),
        # It would read from there, not from the folder that it is started in.
        unset_environment={"PROFILEDIR"},
    ),
    ViewerProgram(
        Viewer.HATCHET, _hatchet, needs_a_screen=False, needs_a_folder=_NO_THREAD_FILES, python_module="hatchet"
    ),
)
