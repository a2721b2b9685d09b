"""How nvvp is started on converted logs."""

from collections.abc import Sequence

from profrepair.core.findings import Viewer
from profrepair.formats.api.viewer import Launch, RepairedCopy, ViewerProgram


def _launch(copies: Sequence[RepairedCopy]) -> Launch:
    if len(copies) == 1:
        # Its start script splits its arguments at blanks, and it goes by the name's ending.
        return Launch(["profile.csv"], links={"profile.csv": copies[0].path})
    files = ", ".join(copy.path for copy in copies)
    return Launch([], advice=f"In nvvp, choose File > Import > Command-line Profiler, and give it {files}")


# With a heap for each thread, its importer can run off the end of one and crash.
NVVP = ViewerProgram(Viewer.NVVP, _launch, takes_several_profiles=True, default_environment={"MALLOC_ARENA_MAX": "1"})
