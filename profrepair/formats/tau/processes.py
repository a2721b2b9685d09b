"""Rules about the processes of a run, whatever its layout, and the run's overview."""

import re
from collections import Counter
from collections.abc import Sequence

from profrepair.core import paths
from profrepair.core.findings import Severity
from profrepair.core.text import listed, shorten
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileResult, KernelTime, Overview, Run
from profrepair.formats.tau import gpu, rules
from profrepair.formats.tau.facts import ThreadFacts, threads_of

Threads = Sequence[tuple[FileResult, ThreadFacts]]

_TIME_TO_WRITE = 2_000_000
"""Microseconds by which a process may write the file of a worker thread later than that of its main thread."""
_LAUNCHER = re.compile(
    r"(?:ap|ib|js|mpi|orte|prte|s)run|mpiexec.*|hydra_pmi_proxy|[op]rted|(?:ba|da)?sh|env|numactl|time"
)


def check_rank_zero(threads: Threads, findings: Collector) -> None:
    """A launcher that runs under TAU is node 0 too, and ends after the program."""
    first = next(((file, thread) for file, thread in threads if thread.place == (0, 0, 0) and thread.executable), None)
    others = [thread for _, thread in threads if thread.place.node > 0 and thread.executable]
    programs = {paths.base_name(thread.executable or "") for thread in others}
    if first is None or len(programs) != 1:
        return
    file, thread = first
    program = paths.base_name(thread.executable or "")
    if program not in programs:
        # Rank 0 may rightly be another program, which then uses MPI as the others do.
        is_suspect = _LAUNCHER.fullmatch(program) or (not thread.uses_mpi and any(other.uses_mpi for other in others))
        message = f"rank 0 is a profile of {program}, and the other ranks of {programs.pop()}"
        findings.flag(rules.OVERWRITTEN_RANK, message, path=file.path, severity=None if is_suspect else Severity.NOTE)


def are_one_process(unset: Sequence[ThreadFacts], others: Sequence[ThreadFacts]) -> bool:
    """Are these threads of node -1 the rest of node 0, as when a fix was killed while it renamed them?"""
    zero = [thread for thread in others if thread.place.node == 0]
    pids = {thread.pid for thread in zero if thread.pid}
    hosts = {thread.host for thread in (*zero, *unset) if thread.host}
    if not zero or len(pids) > 1 or len(hosts) > 1 or any(thread.pid not in {None, *pids} for thread in unset):
        return False
    if any(thread.pid for thread in unset):
        return True
    # Some versions of TAU name the process in its main thread only. MPI would have set the node of each thread.
    if len(zero) < len(others) or any(thread.uses_mpi for thread in zero):
        return False
    started = min((thread.started for thread in zero if thread.started), default=0)
    ended = max(thread.ended or 0 for thread in zero)
    if any(t.ended and (t.ended < started or (ended and t.ended > ended + _TIME_TO_WRITE)) for t in unset):
        return False
    numbers = {thread.place.thread for thread in (*zero, *unset)}
    return all(thread.place.thread > 0 for thread in unset) and max(numbers) < len(numbers)


def check_gpu_data(threads: Threads, findings: Collector) -> None:
    facts = [thread for _, thread in threads]
    if any(thread.has_gpu_data or (thread.device and thread.is_partial) for thread in facts):
        return
    if call := next((thread.gpu_call for thread in facts if thread.gpu_call), None):
        message = f"the program calls {call}, but the run has no kernel and no copy"
        findings.flag(rules.NO_GPU_DATA, message, remedy=gpu.remedy_for_missing_data(call))
    elif any(thread.built_for_gpu for thread in facts):
        message = "this TAU was built for GPUs, but the run has no GPU data"
        remedy = "If the program uses a GPU, give tau_exec its option: -cupti, -rocm, -l0 or -opencl."
        findings.flag(rules.NO_GPU_DATA, message, severity=Severity.NOTE, remedy=remedy)


def check_throttling(run: Run, threads: Threads, findings: Collector) -> None:
    """One note for the run. Its dumps and snapshots would only repeat that of its final files."""
    timers = Counter(name for _, thread in threads for name in thread.throttled)
    if not timers or run.beside:
        return
    ranks = sorted({thread.place.node for _, thread in threads if thread.throttled})
    has_ranks = any(thread.place.node > 0 for _, thread in threads)
    where = f" on {'ranks' if len(ranks) > 1 else 'rank'} {listed(map(str, ranks), 4)}" if has_ranks else ""
    shown = listed((f'"{shorten(name, 50)}"' for name, _ in timers.most_common()), 3)
    what = shown if len(timers) == 1 else f"{len(timers):,} timers ({shown})"
    message = f"TAU throttled {what}{where}: later calls were not counted, and their time is charged to the caller"
    findings.flag(rules.THROTTLED_TIMER, message)


def overview_of(run: Run) -> Overview:
    # Each metric's file repeats a thread, and only those of a time have kernels.
    threads = [thread for _, thread in threads_of(run)]
    timed = {thread.place: thread for thread in reversed(threads) if thread.kernels}
    kernels: dict[tuple[object, ...], KernelTime] = {}
    for kernel in (kernel for thread in reversed(timed.values()) for kernel in thread.kernels):
        key = (kernel.name, kernel.device, kernel.device_number)
        known = kernels.get(key, kernel._replace(launches=0, device_time=0, line=None))
        time = (known.device_time or 0) + (kernel.device_time or 0)
        kernels[key] = known._replace(launches=known.launches + kernel.launches, device_time=time)
    programs = Counter(thread.executable for thread in threads if thread.executable)
    return Overview(
        kernels=list(kernels.values()),
        ranks=len({thread.place.node for thread in threads}),
        has_gpu_data=any(thread.has_gpu_data for thread in threads),
        executable=programs.most_common(1)[0][0] if programs else None,
    )
