"""Rules about ACC_TIME reports."""

from profrepair.core.findings import Rule, Severity, Symptom

NO_DEVICE_TIME = Rule(
    name="no-device-time",
    severity=Severity.WARNING,
    summary="An ACC_TIME report gives kernels no device time",
    explanation="The runtime gets device times from CUPTI. Where it cannot load that library, or the user may not "
    "profile the GPU, it still prints the report, with only the host's elapsed time for each kernel. The "
    "elapsed time of a kernel that is not asynchronous is an upper bound of its device time.",
    effect="Each routine's time(us) leaves these out, so a busy routine can show 0.",
    remedy="Add CUDA's extras/CUPTI/lib64 to LD_LIBRARY_PATH, and check that you have permission to profile the GPU.",
    symptom=Symptom("timing", "has kernels without device time", "have kernels without device time"),
)
UNFINISHED_KERNEL = Rule(
    name="unfinished-kernel",
    severity=Severity.WARNING,
    summary="An ACC_TIME report was printed while the program died",
    explanation="A kernel has zeros for its device time and no elapsed time, or `Failing in Thread` follows the "
    "report. The runtime prints its report after a fatal error too. The zeros are not measurements, "
    "so they are loaded as missing values.",
    effect="The report covers only the run up to the fault.",
    remedy="Fix the fault, and profile again. compute-sanitizer finds the access that caused it.",
    symptom=Symptom("fault", "was printed by a dying program", "were printed by a dying program"),
)
LOST_LINES = Rule(
    name="lost-lines",
    severity=Severity.ERROR,
    summary="Lines of an ACC_TIME report are missing or out of place",
    explanation="A routine's time(us) is the exact sum of the device times under it, and each line has its place "
    "in a fixed order. Where that fails, the report was shortened by hand, or other output was mixed into it, or "
    "several ranks wrote to one log at once.",
    effect="Times are missing, or are under the wrong routine.",
    remedy="Go back to the original log. With MPI, label the lines (srun --label, mpirun --tag-output) or give each "
    "rank its own file.",
    means_lost_data=True,
)
BLANK_INIT_TIME = Rule(
    name="blank-init-time",
    severity=Severity.NOTE,
    summary="An old ACC_TIME report has `init=` with no number",
    explanation="PGI's runtime of 2012 sometimes prints no digits here. The file is not cut. Where the line has a "
    "total and a region time, the missing number is their difference.",
    effect="",
    remedy="",
    most_listed=1,
)
ASYNC_TIMING = Rule(
    name="async-timing",
    severity=Severity.NOTE,
    summary="An ACC_TIME report says that asynchronous work may affect its times",
    explanation="The program uses `async` clauses. Its kernels and copies overlap, so their times need not add up "
    "to the time of the run, and an elapsed time may cover only the launch.",
    effect="",
    remedy="To time each kernel alone, set NVCOMPILER_ACC_SYNCHRONOUS=1, or with PGI, PGI_ACC_SYNCHRONOUS=1.",
    most_listed=1,
)
