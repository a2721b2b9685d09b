"""`--mpi`: every rank runs the same command. Rank 0 leads, and the others read the files that it hands them."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple, cast

from profrepair.core.errors import ProfrepairError

if TYPE_CHECKING:
    from concurrent.futures import Executor

# What Open MPI's and MPICH's launchers and srun say of the number of ranks.
_SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


class Role(NamedTuple):
    leads: bool
    executor: "Executor | None" = None


ALONE = Role(leads=True)


@contextlib.contextmanager
def ranks() -> Iterator[Role]:
    """On any rank but the first, this is entered only once the first has left it."""
    try:
        from mpi4py import MPI
        from mpi4py.futures import MPICommExecutor
    except ModuleNotFoundError:
        raise ProfrepairError("--mpi needs mpi4py: load your site's MPI, then `pip install mpi4py`") from None
    except (ImportError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise ProfrepairError(
            f"mpi4py found no MPI library ({cause}). Load your site's MPI module; if that is not enough, "
            "build mpi4py for it: `pip install --force-reinstall --no-binary mpi4py mpi4py`"
        ) from None
    if MPI.COMM_WORLD.Get_size() == 1:
        _refuse_strangers()
        yield ALONE
        return
    with MPICommExecutor(MPI.COMM_WORLD, root=0) as executor:
        yield Role(leads=executor is not None, executor=cast("Executor | None", executor))


def _refuse_strangers() -> None:
    """Under the launcher of another MPI each rank is alone, and would do the whole job."""
    size = next((os.environ[name] for name in _SIZE_VARIABLES if name in os.environ), "1")
    if size != "1":
        raise ProfrepairError(
            f"{size} ranks were launched, but MPI sees only one: the launcher does not belong to the MPI library "
            "that mpi4py loaded. Load the same MPI module for both, or give srun its --mpi option"
        )
