"""How Cube, ParaProf and hatchet are started on a `.cubex`."""

from collections.abc import Sequence

from profrepair.core.findings import Viewer
from profrepair.formats.api.viewer import Launch, RepairedCopy, ViewerProgram

# Two packages are imported as `hatchet`, and only one of them reads this format.
_PRINT_TREE = (
    "import sys, hatchet; hasattr(hatchet.GraphFrame, 'from_scorep') or sys.exit("
    "'This hatchet cannot read a .cubex. Install the package hatchet in place of llnl-hatchet, "
    "or run `profrepair convert --to tau` and open the result.'); "
    "frame = hatchet.GraphFrame.from_scorep(sys.argv[1]); frame.drop_index_levels('sum'); "
    "print(frame.tree(metric_column=frame.inc_metrics[0]))"
)


def _hatchet(copies: Sequence[RepairedCopy]) -> Launch:
    return Launch(["-P", "-Wignore", "-c", _PRINT_TREE, copies[0].path], advice="Values are sums over all threads.")


VIEWERS = (
    ViewerProgram(Viewer.CUBE),
    ViewerProgram(Viewer.PARAPROF),
    ViewerProgram(Viewer.HATCHET, _hatchet, needs_a_screen=False, python_module="hatchet"),
)
