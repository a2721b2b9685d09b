"""What a report of the debugger DDT says of a job."""

from profrepair.core.findings import Rule, Severity

TIMED_UNDER_DEBUGGER = Rule(
    name="timed-under-debugger",
    severity=Severity.WARNING,
    summary="The job ran under a debugger, so its times are not reliable",
    explanation="The file is an offline report of DDT, or a job's output with DDT's banner. A debugger stops the "
    "program at each tracepoint and kernel launch, and such builds are seldom optimised. In one real job a step "
    "took 91 s under DDT, where a larger case took 1.3 s in all under nvprof.",
    effect="Times that the program or a profiler took in this run can be many times too long.",
    remedy="Take times from a run of an optimised build, without the debugger.",
    concerns_whole_job=True,
)
DEBUGGER_FOUND_ERROR = Rule(
    name="debugger-found-error",
    severity=Severity.ERROR,
    summary="DDT stopped the program at a fault, or could not run it",
    explanation="A message in the report says that a process stopped with a fatal signal, a CUDA exception or a memory "
    "error, or that DDT itself failed. Stops at breakpoints and tracepoints are not errors.",
    effect="The run failed, so its profile is missing or partial.",
    remedy="Open the report: the stacks and variables at the fault follow the message.",
)
