"""What TAU's names mean. They are spelt as TAU's source writes them."""

import pytest

from tests.making import tau_profile
from tests.support import CORPUS, load, needs_corpus

OPARI = " [OpenMP location: file:/src/a.c <10, 20>]"


def symbol_named(name):
    return tau_profile({name: 1}).symbols[0]


@pytest.mark.parametrize(
    "name",
    [
        "OpenMP_Sync_Region_Barrier main [{/src/a.c} {12, 0}]",
        "OpenMP_Sync_Region_Barrier_Implicit_Parallel ADDR <401a2b>",
        "OpenMP_Sync_Region_Taskwait main [{/src/a.c} {12, 0}]",
        "OpenMP_Mutex_Waiting_Critical main [{/src/a.c} {12, 0}]",
        "OpenMP_IMPLICIT_BARRIER: main._omp_fn.0 [{/src/a.c} {12}]",
        "OpenMP_CRITICAL_SECTION_WAIT",
        "OpenMP_WAIT_TASKGROUP: main",
        "barrier enter/exit [OpenMP]",
        "for (barrier enter/exit)" + OPARI,
        "critical (critical enter/exit)" + OPARI,
        "taskwait (taskwait begin/end)" + OPARI,
        "omp_set_lock [OpenMP]",
        "pthread_join",
        "pthread_barrier_wait [THROTTLED]",
    ],
)
def test_a_timer_that_waits_for_other_threads(name):
    assert symbol_named(name).role == "waiting"


@pytest.mark.parametrize(
    ("name", "category"),
    [
        ("MPI_Barrier()", "mpi-call"),
        ("MPI_Waitall()", "mpi-call"),
        ("MPI Collective Sync", "mpi-call"),
        ("cudaError_t cudaDeviceSynchronize(void) C", "gpu-call"),
        ("cuCtxSynchronize", "gpu-call"),
        ("hipStreamSynchronize", "gpu-call"),
        ("cl_int clFinish(cl_command_queue) C", "gpu-call"),
    ],
)
def test_a_library_call_that_waits_keeps_its_category(name, category):
    symbol = symbol_named(name)
    assert (symbol.role, symbol.category) == ("waiting", category)


@pytest.mark.parametrize(
    "name",
    [
        "OpenMP_Sync_Region_Reduction main [{/src/a.c} {12, 0}]",
        "OpenMP_Mutex_Acquired_Lock main [{/src/a.c} {12, 0}]",
        "OpenMP_PARALLEL_REGION: LONG_WAIT",
        "critical (critical begin/end)" + OPARI,
        "for (loop body)" + OPARI,
        "barrier_option(double) [{/src/a.c} {12,0}]",
        "MPI_Recv()",
        "MPI_Ibarrier()",
        "cudaStreamWaitEvent",
        "void solve(cudaDeviceSynchronize)",
    ],
)
def test_a_timer_that_works(name):
    assert symbol_named(name).role == "work"


def test_a_call_path_or_a_sample_of_a_wait_is_not_counted_again():
    assert symbol_named("main => MPI_Barrier()").role == "repeat"
    assert symbol_named("[SAMPLE] pthread_join [{} {0}]").role == "sample"


@needs_corpus
def test_the_barriers_of_a_real_openmp_run_wait():
    folder = CORPUS / "tau" / "stevenpl98+ParallelFinalProject" / "multi-threads"
    symbols = [symbol for symbol in load(folder).symbols if symbol.kind == "routine"]
    waiting = {symbol.name for symbol in symbols if symbol.role == "waiting"}
    assert waiting
    assert waiting == {symbol.name for symbol in symbols if "barrier" in symbol.name.lower()}
