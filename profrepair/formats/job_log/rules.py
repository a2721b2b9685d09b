"""What a job's log can explain. Each entry of the catalogue names one of these, and brings its own remedy."""

from profrepair.core.findings import Rule, Severity

_BESIDE_HEALTHY = (
    " Beside a profile that shows no such damage this is a warning, and a note if the log is older than the profile."
)
# A finding stands for an entry of the catalogue, so there are never many.
_ALL = 100

JOB_KILLED = Rule(
    name="job-killed",
    severity=Severity.ERROR,
    summary="The scheduler ended the job",
    explanation="The log has a message of Slurm, LSF or PBS: the job hit its limit of time or memory, or was "
    "cancelled, preempted or requeued." + _BESIDE_HEALTHY,
    effect="Profiles that are written at exit are missing, and those written along the way end early.",
    remedy="Raise the limit, and run the job again.",
    most_listed=_ALL,
)
PROGRAM_FAILED = Rule(
    name="program-failed",
    severity=Severity.ERROR,
    summary="The program crashed, or exited with an error",
    explanation="The log has a message of an MPI launcher, TAU, an NVIDIA profiler or Intel Advisor that says so. "
    "Where it names a rank, that rank is looked for among the profile's files." + _BESIDE_HEALTHY,
    effect="The profile is missing, or covers only part of the run.",
    remedy="Run the program without the profiler, and fix the failure first.",
    most_listed=_ALL,
)
GPU_CALL_FAILED = Rule(
    name="gpu-call-failed",
    severity=Severity.ERROR,
    summary="A kernel faulted, or a call to CUDA failed",
    explanation="The log has a fatal message of the PGI or NVHPC runtime. Kernels run asynchronously, so a fault is "
    "reported by the next call that waits, often a copy. The error's text counts, not its number: CUDA has "
    "renumbered them." + _BESIDE_HEALTHY,
    effect="Profilers show no kernels, or no time for the last one.",
    remedy="Run the program under compute-sanitizer.",
    most_listed=_ALL,
)
WRITE_FAILED = Rule(
    name="write-failed",
    severity=Severity.ERROR,
    summary="The job could not write a file",
    explanation="The log says that a disk or quota was full, or that TAU could not create a file." + _BESIDE_HEALTHY,
    effect="Files of the profile are missing, empty or cut short.",
    remedy="Free space or files, and run the job again.",
    most_listed=_ALL,
)
PROFILER_FAILED = Rule(
    name="profiler-failed",
    severity=Severity.ERROR,
    summary="The profiler could not do its work",
    explanation="The log has a fatal message of TAU, an NVIDIA profiler or Intel Advisor: a library or a permission "
    "is missing, the GPU is not supported, or a limit was passed." + _BESIDE_HEALTHY,
    effect="This profiler's result is missing or empty.",
    remedy="Do what the finding says for this message.",
    most_listed=_ALL,
)
NOTHING_PROFILED = Rule(
    name="nothing-profiled",
    severity=Severity.ERROR,
    summary="The profiler saw no GPU work",
    explanation="The profiler says that it saw no kernel or no CUDA program, and no other message in the log says "
    "why. A build for the CPU alone does this too, so beside a healthy profile it is a note.",
    effect="There is no GPU profile.",
    remedy="Check that the profiled process itself runs GPU code.",
    most_listed=_ALL,
)
MEASUREMENTS_DROPPED = Rule(
    name="measurements-dropped",
    severity=Severity.WARNING,
    summary="The profiler says that it did not measure everything",
    explanation="The log says that records were dropped, a metric was refused or CUPTI did not start. The profile "
    "can be well formed all the same, and only the log shows what it lacks. Where there is no profile at all, "
    "this is an error.",
    effect="A viewer shows what was measured as if it were everything.",
    remedy="Do what the finding says for this message, and profile again.",
    most_listed=_ALL,
)
PROFILER_NOTICE = Rule(
    name="profiler-notice",
    severity=Severity.NOTE,
    summary="The profiler printed a warning that is mostly harmless",
    explanation="Healthy runs print these too: TAU's warning at `cudaDeviceReset()`, or one about missing symbols. "
    "The finding says when it matters. A folder with only such a log still counts as having no profile.",
    effect="",
    remedy="",
    most_listed=_ALL,
)
