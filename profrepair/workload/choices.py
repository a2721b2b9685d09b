"""What a user can ask of `generate`. Every command imports this, so it stays light."""

from dataclasses import dataclass
from enum import StrEnum

MOST_STEPS = 100_000
"""Every launch is kept in memory, and is a row of two logs."""


class DeviceKind(StrEnum):
    """Where the kernels run."""

    GPU = "gpu"
    CPU = "cpu"


class WorkloadName(StrEnum):
    """The program that runs."""

    DECAY = "decay"
    JACOBI = "jacobi"


class Launch(StrEnum):
    """How a loop is spread over a GPU."""

    PGI = "pgi"
    TUNED = "tuned"


class Timing(StrEnum):
    """Where device times come from."""

    CUPTI = "cupti"
    EVENTS = "events"


class Defect(StrEnum):
    """A way to spoil a set."""

    WRONG_THREADID = "wrong-threadid"
    MISSING_LINECOUNT = "missing-linecount"
    KERNEL_TIME_MISMATCH = "kernel-time-mismatch"
    CUT_SHORT = "cut-short"
    STALE_RANKS = "stale-ranks"
    NAN_EVENTS = "nan-events"
    NO_GPU_DATA = "no-gpu-data"
    MISSING_KERNELS = "missing-kernels"
    BARE_QUOTE = "bare-quote"
    BARE_BACKSLASH = "bare-backslash"
    UNESCAPED_BYTES = "unescaped-bytes"
    BARE_VALUE = "bare-value"
    DECIMAL_COMMA = "decimal-comma"


DEFECT_SUMMARIES = {
    Defect.WRONG_THREADID: "the tagged pgprof.out has threadid 1, as from PGI 15.1",
    Defect.MISSING_LINECOUNT: "the tagged pgprof.out lacks its line counts, as from PGI 14.9 and 15.1",
    Defect.KERNEL_TIME_MISMATCH: "the ACC_TIME report's kernel times are 1,000 times too small, as from PGI 14.9",
    Defect.CUT_SHORT: "files end in the middle of a row, as on a full disk",
    Defect.STALE_RANKS: "the TAU run holds a rank left from a day before",
    Defect.NAN_EVENTS: "a TAU user event has the mean NAN",
    Defect.NO_GPU_DATA: "the TAU run has no GPU thread, as when CUPTI's records never arrive",
    Defect.MISSING_KERNELS: "the trace has launches and no kernels, as when CUPTI fails",
    Defect.BARE_QUOTE: "a label in the trace has quotes that are not escaped, as from PyTorch 2.11",
    Defect.BARE_BACKSLASH: "the trace holds a Windows path that is not escaped, as from PyTorch 1.13",
    Defect.UNESCAPED_BYTES: "a label in the trace has a control byte and invalid UTF-8, as from PyTorch 2.2",
    Defect.BARE_VALUE: "an argument in the trace is inf, with no quotes, as from PyTorch 2.13",
    Defect.DECIMAL_COMMA: "the trace's times have decimal commas, as in a German locale",
}


@dataclass(frozen=True, kw_only=True)
class Request:
    """None stands for the workload's own size and steps, and for the best timing that there is."""

    workload: WorkloadName = WorkloadName.DECAY
    device: DeviceKind = DeviceKind.GPU
    size: int | None = None
    steps: int | None = None
    launch: Launch = Launch.PGI
    timing: Timing | None = None
    defects: frozenset[Defect] = frozenset()
