"""What lies beside a profile: a job's log, a debugger's report, a test report, kept PTX."""

from typing import Annotated, Literal

from pydantic import Field

from profrepair.model.columns import Record


class LogMessage(Record):
    """A known message in a job's log, with all its repeats."""

    name: str
    """Of its entry in the catalogue, such as `slurm-time-limit`."""
    rule: str
    line: int
    """Where it first stands."""
    count: int
    text: str
    cause: str
    remedy: str
    source: str
    """Where the message and its meaning are known from."""
    ranks: list[int] = []
    """The MPI ranks that it names."""
    symptoms: list["LogMessage"] = []


class JobLog(Record):
    """The causes that a job's log gives."""

    kind: Literal["job-log"] = "job-log"
    messages: list[LogMessage]


class DdtMessage(Record):
    """A row of DDT's table of messages."""

    seconds: float | None
    """Since the session began."""
    processes: str | None
    """As DDT writes them, such as `0-23`."""
    text: str
    is_error: bool


class DdtTracepoint(Record):
    """One pass over a tracepoint."""

    seconds: float | None
    processes: str | None
    function: str
    file: str | None
    line: int | None
    values: dict[str, str]
    """By expression, as DDT prints them."""


class DdtReport(Record):
    """An offline report of DDT, or what a job's output says of one."""

    kind: Literal["ddt"] = "ddt"
    program: str | None = None
    version: str | None = None
    report_path: str | None = None
    """Where a job's output says that the report went."""
    messages: list[DdtMessage] = []
    tracepoints: list[DdtTracepoint] = []
    output: list[str] = []
    """The program's own lines."""


class ReframeMetric(Record):
    """A performance variable, in its own unit."""

    name: str
    value: float | None
    """None where it is missing or not a finite number."""
    unit: str
    reference: float | None = None
    lower: float | None = None
    """The fraction by which the value may fall below the reference, such as -0.1."""
    upper: float | None = None


class ReframeTest(Record):
    """One test, on one partition and in one environment."""

    name: str
    system: str
    environment: str
    result: Literal["pass", "fail", "skip", "abort"] | None
    """None where the file has the performance report alone."""
    failed_phase: str | None = None
    reason: str | None = None
    tasks: int | None = None
    metrics: list[ReframeMetric] = []


class ReframeReport(Record):
    """ReFrame's console output or run report. Of a test that was retried, the last try counts."""

    kind: Literal["reframe"] = "reframe"
    version: str | None = None
    tests: list[ReframeTest]


class Ptx(Record):
    """Device code that a compiler kept."""

    kind: Literal["ptx"] = "ptx"
    version: str
    """Of the PTX language, not of CUDA."""
    target: str
    compiler: Literal["open64", "nvvm", "llvm"] | None
    cuda_release: str | None
    is_from_pgi: bool
    """Its names show that PGI or NVHPC drove the compiler."""
    optimisation_level: int | None
    """Only Open64 records it."""
    debug_level: int | None
    """Only Open64 records it."""
    is_debug_build: bool
    has_line_information: bool
    kernels: list[str]


Companion = Annotated[JobLog | DdtReport | ReframeReport | Ptx, Field(discriminator="kind")]
