"""Tells the calls of well-known libraries by their names, which are the same in every profiler."""

import re

from profrepair.core.meaning import Category

_GPU_CALL = re.compile(r"(?:\w{1,40} \*?)?(?:cuda|cu|cl|hip)[A-Z]")
_WAITS = (
    r"P?MPI_(?:Barrier|Wait(?:all|any|some)?|Probe|Mprobe|Win_wait)",
    r"shmem_(?:barrier(?:_all)?|sync(?:_all)?|(?:\w+_)?wait(?:_until)?|set_lock)",
    r"pthread_(?:join|barrier_wait|cond_(?:timed|clock)?wait|(?:mutex|spin)_lock|rwlock_(?:rd|wr)lock)|sem_(?:timed)?wait",
    r"omp_set_(?:nest_)?lock|GOMP_(?:barrier|taskwait|taskgroup_end|(?:critical(?:_name)?|ordered)_start)",
    r"__kmpc_(?:barrier|omp_taskwait)|__kmp_(?:fork_|join_)?barrier",
    r"(?:cuda|cu|hip)(?:Device|Thread|Ctx|Stream|Event)Synchronize(?:_\w+)?|hsa_signal_wait_\w+",
    r"clFinish|clWaitForEvents|ze(?:CommandQueue|(?:CommandList|Event|Fence)Host)Synchronize|acc_wait(?:_all)?",
    # Python's locks, as viztracer and PyTorch name them.
    r"_thread\.(?:R?[lL]ock)\.acquire|<built-in method acquire of _thread\.\w+ object at \w+>",
    r"(?:\S*/)?threading\.py\(\d+\): (?:wait|join|_wait_for_tstate_lock)",
)
# A profiler may put the return type before the name, and the arguments, the language or the source file after it.
_WAIT = re.compile(rf"(?:\w{{1,40}} )?(?:{'|'.join(_WAITS)})(?:\(| +\[| C$| *$)")


def library_call(name: str) -> Category | None:
    if _GPU_CALL.match(name):
        return Category.GPU_CALL
    return Category.MPI_CALL if name.startswith(("MPI_", "MPI ")) else None


def only_waits(name: str) -> bool:
    """Is it a call that does nothing but wait for other threads, for other ranks or for a device?

    A call that also moves data, such as MPI_Recv or cudaMemcpy, is not: a profile cannot tell its two parts apart.
    """
    return _WAIT.match(name) is not None
