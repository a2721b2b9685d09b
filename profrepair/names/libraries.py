"""Tells the calls of well-known libraries by their names, which are the same in every profiler."""

import re

from profrepair.core.meaning import Category

_GPU_CALL = re.compile(r"(?:\w{1,40} \*?)?(?:cuda|cu|cl|hip)[A-Z]")


def library_call(name: str) -> Category | None:
    if _GPU_CALL.match(name):
        return Category.GPU_CALL
    return Category.MPI_CALL if name.startswith(("MPI_", "MPI ")) else None
