"""Decides which messages in a log result from another one.

A failure travels outwards: the runtime reports it, then the profiler, the launcher and the scheduler. An entry's
`stage` says where on that way it is printed, so that no entry has to list all its possible causes.
"""

from profrepair.formats.job_log.occurrences import Occurrence

STAGES = ("limit", "memory", "error", "fatal", "crash", "signal", "exit", "killed", "terminated")
"""From cause to result. docs/formats/job-log.md describes them."""
_FROM_OUTSIDE = ("killed", "terminated")
# Processes write to one log through buffers, so a cause can stand a little after its result.
_NEAR_LINES = 50
_NEXT_LINES = 10


def folded(occurrences: list[Occurrence]) -> list[Occurrence]:
    """Put each result under the cause that stands nearest to it, or under that one's own cause."""
    occurrences = sorted(occurrences, key=lambda occurrence: occurrence.line)
    parents: dict[str, Occurrence] = {}

    def root_of(occurrence: Occurrence) -> Occurrence:
        while occurrence.name in parents:
            occurrence = parents[occurrence.name]
        return occurrence

    # From the end, so that of two messages that may result from each other, the first is the cause.
    for result in reversed(occurrences):
        if causes := [each for each in occurrences if root_of(each) is not result and _results_from(result, each)]:
            parents[result.name] = min(causes, key=lambda cause: abs(cause.line - result.line))
    for result in (each for each in occurrences if each.name in parents):
        root_of(result).symptoms.append(result)
    return [each for each in occurrences if each.name not in parents]


def _results_from(result: Occurrence, cause: Occurrence) -> bool:
    if result.entry.may_follow(cause.entry):
        return True
    if cause.entry.may_follow(result.entry):
        return False
    late, early, distance = result.entry.stage, cause.entry.stage, result.line - cause.line
    if not late or not early or STAGES.index(late) < max(STAGES.index(early), STAGES.index("crash")):
        return False
    if early == "error":
        # Some programs go on after it, and may fail much later for another reason.
        return 0 <= distance <= _NEXT_LINES
    if early == late:
        return 0 <= distance <= _NEAR_LINES
    if late in _FROM_OUTSIDE:
        return True
    # A job that hangs after a crash hits its time limit, but the limit did not cause the crash.
    return distance >= (0 if early == "limit" else -_NEAR_LINES)
