"""Knows the profiles of other tools by their first bytes, so that a pass can say that it did not read them."""

import codecs
import re
from typing import NamedTuple


class ForeignProfile(NamedTuple):
    what: str
    viewer: str
    """What to open it with."""
    signature: bytes
    """Matches at the start of the file."""
    on_any_line: bool = False
    """The signature is plain text, and may follow the program's own output."""
    endings: tuple[str, ...] = ()
    """Its usual names end so. They count for a file that has lost its start."""
    needs_its_name: bool = False
    """Its bytes alone are not distinctive."""
    written_by: str | None = None
    """A format whose own profiler wrote it, and may have more to say of it."""
    has_lost_its_start: bool = False

    @property
    def description(self) -> str:
        if self.has_lost_its_start:
            return f"named like {self.what}, which profrepair does not read, and it is empty or damaged"
        return f"{self.what}, which profrepair does not read; open it with {self.viewer}"

    def matches(self, name: str, head: bytes) -> bool:
        if self.on_any_line:
            is_there = head.startswith(self.signature) or b"\n" + self.signature in head
            return is_there and not name.lower().endswith(_TEXTS_THAT_QUOTE) and b"```" not in head
        if self.needs_its_name and not name.endswith(self.endings):
            return False
        return re.match(self.signature, head, re.DOTALL) is not None


def _csv_header(*columns: str) -> bytes:
    """Versions of one tool differ in whether they quote the header."""
    return ",".join(f'"?{column}"?' for column in columns).encode()


_TEXTS_THAT_QUOTE = (".md", ".rst", ".adoc", ".tex", ".html", ".py", ".sh", ".c", ".cpp", ".cu", ".rs", ".go")
_SHORTEST_START = 8
_OTF2_VIEWERS = "Vampir or `otf2-print`"
# The anchor file: a chunk header, the byte order, the magic word, and later the name of the program that wrote it.
_OTF2 = rb"\x03.OTF2\0"
_ROCPROF_HEADERS = (
    _csv_header("Name", "Calls", "TotalDurationNs"),  # statistics, of every version
    _csv_header("Index", "KernelName", "gpu-id"),  # rocprof
    _csv_header("Dispatch_ID", "GPU_ID", "Queue_ID"),  # rocprofv2
    _csv_header("Kind", "Agent_Id", "Queue_Id"),  # rocprofv3: kernels
    _csv_header("Kind", "Direction", "(?:Stream_Id|Source_Agent_Id)"),  # copies
    _csv_header("Domain", "Function", "Process_Id"),  # API calls and markers
    _csv_header("Correlation_Id", "Dispatch_Id", "Agent_Id"),  # counters
)
# darshan-log-format.h: a version in 8 bytes, then DARSHAN_MAGIC_NR in the writer's byte order.
_DARSHAN = b"|".join(re.escape((6567223).to_bytes(8, order)) for order in ("little", "big"))

_KNOWN = (
    ForeignProfile(
        "an Nsight Compute report", "`ncu --import` or ncu-ui", rb"NVR\0", endings=(".ncu-rep", ".nsight-cuprof-report")
    ),
    ForeignProfile(
        "a CSV table of Nsight Compute",
        "a spreadsheet",
        rb'"ID","Process ID","Process Name","Host Name",',
        on_any_line=True,
    ),
    ForeignProfile("the text output of Nsight Compute", "a text editor", rb'==PROF== Profiling "', on_any_line=True),
    ForeignProfile("a CSV table of rocprof", "a spreadsheet", b"|".join(_ROCPROF_HEADERS)),
    ForeignProfile("a rocpd database of rocprofv3", "`rocpd`", rb"SQLite format 3\0.*CREATE TABLE [^(]{0,20}rocpd_"),
    ForeignProfile("an OTF2 trace of TAU", _OTF2_VIEWERS, _OTF2 + rb".{,512}\0TAU\0", written_by="tau"),
    ForeignProfile("an OTF2 trace", _OTF2_VIEWERS, _OTF2, endings=(".otf2",)),
    ForeignProfile("a Caliper profile", "`cali-query` or Hatchet", rb"__rec=(?:node|ctx|globals),", endings=(".cali",)),
    ForeignProfile("a Caliper profile in JSON", "Hatchet", rb'\{\s*"data": \[\s*\[ .*\n *"column_metadata": '),
    ForeignProfile(
        "an HPCToolkit measurement",
        "`hpcprof`, then hpcviewer",
        rb"HPCRUN-(?:profile____|trace______)",
        endings=(".hpcrun", ".hpctrace"),
    ),
    ForeignProfile("an HPCToolkit database", "hpcviewer", rb"HPCTOOLKIT[a-z]{4}[\x01-\x08]|HPCPROF-metricdb__"),
    ForeignProfile(
        "an HPCToolkit database",
        "hpcviewer",
        rb"<\?xml[^>]*>\s*<(?:!DOCTYPE )?(?:HPCToolkitExperiment|hpc-experiment)\b",
    ),
    ForeignProfile(
        "a Darshan log",
        "`darshan-parser` or PyDarshan",
        rb"\d\.\d\d\0.{3}(?:" + _DARSHAN + rb")",
        endings=(".darshan", ".darshan_partial"),
    ),
    # An XSpace is a protocol buffer with no magic word. It begins with one of its four fields.
    ForeignProfile(
        "an XPlane profile of TensorFlow or JAX",
        "XProf or TensorBoard",
        rb"[\x0a\x12\x1a\x22]",
        endings=(".xplane.pb",),
        needs_its_name=True,
    ),
    # sys/gmon_out.h: the magic word, then version 1 in the writer's byte order.
    ForeignProfile("a gprof profile", "`gprof`", rb"gmon(?:\x01\0\0\0|\0\0\0\x01)", endings=("gmon.out",)),
    ForeignProfile(
        "the text output of gprof",
        "a text editor",
        rb"Flat profile:\s+Each sample counts as |\t+ *Call graph[^\n]*\s+granularity: each sample ",
    ),
    ForeignProfile("a Linux perf recording", "`perf report`", rb"PERFILE2|2ELIFREP|PERFFILE", endings=("perf.data",)),
)


def identify(name: str, head: bytes) -> ForeignProfile | None:
    # macOS keeps a file's attributes in a twin of this name.
    if name.startswith("._"):
        return None
    head = head.removeprefix(codecs.BOM_UTF8)
    found = next((each for each in _KNOWN if each.matches(name, head)), None)
    # Darshan writes its header last, and a crash leaves zeros in any file.
    if found is None and (len(head) < _SHORTEST_START or not any(head[:_SHORTEST_START])):
        return next((each._replace(has_lost_its_start=True) for each in _KNOWN if name.endswith(each.endings)), None)
    return found
