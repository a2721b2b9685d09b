"""How Perfetto and HolisticTraceAnalysis are started on traces."""

from collections.abc import Sequence

from profrepair.core import paths
from profrepair.core.findings import Viewer
from profrepair.formats.api.viewer import Launch, RepairedCopy, ViewerProgram

_PRINT_BREAKDOWN = """
import sys
from hta.trace_analysis import TraceAnalysis
print(TraceAnalysis(trace_dir=sys.argv[1]).get_temporal_breakdown(visualize=False).to_string())
"""


def _hta(copies: Sequence[RepairedCopy]) -> Launch:
    folder = copies[0].path if copies[0].names else paths.parent(copies[0].path)
    return Launch(["-P", "-Wignore", "-c", _PRINT_BREAKDOWN, folder])


VIEWERS = (ViewerProgram(Viewer.HTA, _hta, needs_a_screen=False, python_module="hta"),)
