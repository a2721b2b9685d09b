"""Spreads the reading of files over processes. The result never depends on how it was spread."""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from profrepair import limits
from profrepair.engine.harvest import Harvest
from profrepair.engine.options import Options
from profrepair.errors import ProfrepairError

# Opening and closing a file costs about as much as reading this many bytes of it.
_BYTES_PER_FILE = 64 * 1024
_LEAST_BYTES_PER_WORKER = 12 * limits.MIB
_BYTES_PER_BATCH = 4 * limits.MIB
# Login nodes have a hundred cores, and other people on them.
_MOST_WORKERS_BY_DEFAULT = 8


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


Item = TypeVar("Item", bound=_Sized)


def read_all(read: Callable[[Sequence[Item]], Harvest], items: Sequence[Item], options: Options) -> Harvest:
    batches = list(_batches(items))
    workers = min(options.jobs or _default_workers(items), len(batches))
    harvests = _in_processes(read, batches, workers) if workers > 1 else map(read, batches)
    total, done = Harvest(), 0
    for batch, harvest in zip(batches, harvests, strict=True):
        total.absorb(harvest)
        done += len(batch)
        if options.progress:
            options.progress(done, len(items))
    return total


def _weight(item: _Sized) -> int:
    return item.size + _BYTES_PER_FILE


def _batches(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    start = weight = 0
    for end, item in enumerate(items, 1):
        weight += _weight(item)
        if weight >= _BYTES_PER_BATCH or end == len(items):
            yield items[start:end]
            start, weight = end, 0


def _default_workers(items: Sequence[_Sized]) -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS_BY_DEFAULT, sum(map(_weight, items)) // _LEAST_BYTES_PER_WORKER)


def _in_processes(
    read: Callable[[Sequence[Item]], Harvest], batches: list[Sequence[Item]], workers: int
) -> Iterator[Harvest]:
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # A forked worker need not import numpy again, which would cost more than most checks.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
    pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
    try:
        yield from pool.map(read, batches)
    except BrokenProcessPool as error:
        raise ProfrepairError("a worker process died, perhaps for want of memory; try --jobs 1") from error
    finally:
        pool.shutdown(cancel_futures=True)
