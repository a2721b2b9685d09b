"""What a job's log can explain. Each entry of the catalogue names one of these, and brings its own remedy."""

from profrepair.core.findings import Rule, Severity

_BESIDE_HEALTHY = (
    " If the profiles next to the log are complete and as old as the log, this is a warning. If they are all older, "
    "the job left none, and it stays an error. If they are all newer, it is a note."
)
# A finding stands for an entry of the catalogue, so there are never many.
_ALL = 100

JOB_KILLED = Rule(
    name="job-killed",
    severity=Severity.ERROR,
    summary="The scheduler or a signal ended the job",
    explanation="Slurm, LSF, PBS or the shell says in the log that the job hit a limit, lost a node, could not start "
    "its program, or was cancelled, preempted, requeued or killed." + _BESIDE_HEALTHY,
    effect="Profiles that are written at exit are missing, and those that are written during the run end early.",
    remedy="Raise the limit, and run the job again.",
    most_listed=_ALL,
)
PROGRAM_FAILED = Rule(
    name="program-failed",
    severity=Severity.ERROR,
    summary="The program crashed, or exited with an error",
    explanation="srun, MPI, the shell, a Fortran runtime or a profiler says so in the log. If the message names a "
    "rank that wrote no profile, the finding says that too." + _BESIDE_HEALTHY,
    effect="The profile is missing, or covers only part of the run.",
    remedy="Run the program without the profiler, and fix the failure first.",
    most_listed=_ALL,
)
GPU_CALL_FAILED = Rule(
    name="gpu-call-failed",
    severity=Severity.ERROR,
    summary="A kernel faulted, or a call to the GPU's runtime failed",
    explanation="The log has a fatal message of PGI, NVHPC, ROCm or PyTorch. Kernels run asynchronously, so a fault "
    "is reported by the next call that waits, often a copy." + _BESIDE_HEALTHY,
    effect="Profilers show no kernels, or no time for the last one.",
    remedy="Run the program under compute-sanitizer, or under rocgdb on an AMD GPU.",
    most_listed=_ALL,
)
MEMORY_LIMIT_REACHED = Rule(
    name="memory-limit-reached",
    severity=Severity.WARNING,
    summary="The job reached its memory limit, and may have survived",
    explanation="The cgroup hook of PBS, or an old Slurm, says so at the end of a job. The kernel may have killed a "
    "process, or only freed its caches. This is an error if the log also says that a process was killed.",
    effect="If a process was killed, its profile is missing or ends early.",
    remedy="Ask for more memory, if the profile is incomplete.",
    most_listed=_ALL,
)
WRITE_FAILED = Rule(
    name="write-failed",
    severity=Severity.ERROR,
    summary="The job could not write a file",
    explanation="The log says that a disk or quota was full, or that a profiler could not create a file."
    + _BESIDE_HEALTHY,
    effect="Files of the profile are missing, empty or cut short.",
    remedy="Free space or files, and run the job again.",
    most_listed=_ALL,
)
PROFILER_FAILED = Rule(
    name="profiler-failed",
    severity=Severity.ERROR,
    summary="The profiler failed",
    explanation="The log has an error of CUPTI, nvprof, Nsight, Score-P, TAU, APEX or Intel Advisor: a library or a "
    "permission is missing, the GPU is not supported, or a limit was exceeded. If the profiler then ended the program, "
    "the program's exit is listed as a result." + _BESIDE_HEALTHY,
    effect="This profiler's result is missing or empty.",
    remedy="Follow the advice in the finding.",
    most_listed=_ALL,
)
NOTHING_PROFILED = Rule(
    name="nothing-profiled",
    severity=Severity.ERROR,
    summary="The profiler saw no GPU work",
    explanation="The profiler says that it saw no kernel or no CUDA program, and no other message in the log says "
    "why. A build for the CPU alone does this too, so next to a healthy profile it is a note, or a warning "
    "if all profiles are older than the log.",
    effect="There is no GPU profile.",
    remedy="Check that the profiled process itself runs GPU code.",
    most_listed=_ALL,
)
MEASUREMENTS_DROPPED = Rule(
    name="measurements-dropped",
    severity=Severity.WARNING,
    summary="The profiler says that it did not measure everything",
    explanation="The log says that records were dropped, a metric was refused or CUPTI did not start. The profile "
    "can still be well formed, so only the log shows what it lacks. Where there is no profile at all, "
    "this is an error.",
    effect="A viewer shows what was measured as if it were everything.",
    remedy="Follow the advice in the finding, and profile again.",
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
