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


def _perfetto(copies: Sequence[RepairedCopy]) -> Launch:
    advice = "To see all ranks on one timeline, use `profrepair convert --to perfetto`." if copies[0].names else ""
    # The script puts the file's name into an address as it is, so the name must be plain.
    return Launch(["-i", "trace.json"], links={"trace.json": copies[0].path}, advice=advice)


def _hta(copies: Sequence[RepairedCopy]) -> Launch:
    folder = copies[0].path if copies[0].names else paths.parent(copies[0].path)
    return Launch(["-P", "-Wignore", "-c", _PRINT_BREAKDOWN, folder])


VIEWERS = (
    # Perfetto's own script serves the file on 127.0.0.1. vizviewer is not used: it serves it to the whole network.
    ViewerProgram(Viewer.PERFETTO, _perfetto, command="open_trace_in_ui", web_address="https://ui.perfetto.dev"),
    ViewerProgram(Viewer.HTA, _hta, needs_a_screen=False, python_module="hta"),
)
