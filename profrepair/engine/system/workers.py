"""Spreads the reading of files over processes or nodes. The result never depends on how it was spread."""

import contextlib
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol, TypeVar

from profrepair.core import limits
from profrepair.core.errors import ProfrepairError
from profrepair.engine.config.options import Options

if TYPE_CHECKING:
    from concurrent.futures import Executor

# Opening and closing a file costs about as much as reading this many bytes of it.
_BYTES_PER_FILE = 64 * 1024
_LEAST_BYTES_PER_WORKER = 12 * limits.MIB
_BYTES_PER_BATCH = 4 * limits.MIB
# Where there is work for many batches, they grow: each costs a trip to a worker and back.
_BATCHES_PER_WORKER = 16
_MOST_BYTES_PER_BATCH = 32 * limits.MIB
# Login nodes have a hundred cores, and other people on them.
_MOST_WORKERS_BY_DEFAULT = 8


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


Item = TypeVar("Item", bound=_Sized)
Result = TypeVar("Result")


def read_in_batches(
    read: Callable[[Sequence[Item]], Result],
    items: Sequence[Item],
    options: Options,
    stays_here: Callable[[Item], bool] = lambda item: False,
    meanwhile: Callable[[], object] = lambda: None,
    batches_per_worker: int | None = None,
) -> Iterator[Result]:
    """The result of each batch, in order.

    `stays_here` picks what no other process can open, such as standard input. `meanwhile` runs while they work.
    `batches_per_worker` makes the batches few and large, for a `read` that is costly to start.
    """
    wanted = options.jobs or _default_workers(items)
    share = sum(map(_weight, items)) // (max(wanted, 1) * (batches_per_worker or _BATCHES_PER_WORKER))
    if not batches_per_worker:
        # The number of workers on other nodes is not known.
        share = 0 if options.executor else min(share, _MOST_BYTES_PER_BATCH)
    batches = deque(_batches(items, stays_here, max(share, _BYTES_PER_BATCH)))
    workers, done, total = min(wanted, sum(not stays_here(batch[0]) for batch in batches)), 0, len(items)
    with _pool(workers) if workers > 1 and not options.executor else contextlib.nullcontext(options.executor) as pool:
        results = pool and pool.map(read, [batch for batch in batches if not stays_here(batch[0])])
        meanwhile()
        while batches:
            # A batch that is done is let go, which leaves its memory to the results.
            batch = batches.popleft()
            yield next(results) if results and not stays_here(batch[0]) else read(batch)
            done += len(batch)
            if options.progress:
                options.progress(done, total)


def can_fork() -> bool:
    """Can workers be started inside someone else's program, which has not asked for them?"""
    if sys.platform != "linux" or threading.active_count() > 1:
        return False
    # An MPI rank must not fork on some interconnects, and a pool's own worker may not.
    pools = sys.modules.get("multiprocessing")
    return "mpi4py.MPI" not in sys.modules and not (pools and pools.parent_process())


def _weight(item: _Sized) -> int:
    return item.size + _BYTES_PER_FILE


def _batches(items: Sequence[Item], stays_here: Callable[[Item], bool], size: int) -> Iterator[Sequence[Item]]:
    start = weight = 0
    for end, item in enumerate(items, 1):
        weight += _weight(item)
        if weight >= size or end == len(items) or stays_here(item) != stays_here(items[end]):
            yield items[start:end]
            start, weight = end, 0


def _default_workers(items: Sequence[_Sized]) -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS_BY_DEFAULT, sum(map(_weight, items)) // _LEAST_BYTES_PER_WORKER)


@contextlib.contextmanager
def _pool(workers: int) -> Iterator["Executor | None"]:
    """None where the system gives no more processes or semaphores, as on a crowded login node."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    others = set(multiprocessing.active_children())

    def stop_workers() -> None:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()

    # A forked worker need not import numpy again, which would cost more than most checks.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    try:
        pool = ProcessPoolExecutor(workers, context, _start_worker)
        pool.submit(int).result()
    except (OSError, RuntimeError):
        stop_workers()
        yield None
        return
    try:
        yield pool
    except BrokenProcessPool as error:
        raise ProfrepairError("a worker process died, perhaps for want of memory; try --jobs 1") from error
    except BaseException:
        stop_workers()
        raise
    pool.shutdown()


def _start_worker() -> None:
    from multiprocessing import parent_process

    def follow_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(2)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A worker would wait for ever for a parent that was killed.
    threading.Thread(target=follow_parent, daemon=True).start()
