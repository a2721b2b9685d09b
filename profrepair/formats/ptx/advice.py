"""What to tell someone whose kernel faulted, and who kept the compiler's files to find out why."""

import re
from collections.abc import Iterable, Iterator, Mapping

from profrepair.core.text import listed
from profrepair.formats.ptx.header import Header

_NEIGHBOURS = {
    "gpu": "the device code that the compiler generated from your source",
    "h": "the header of the generated code, which also needs cuda_runtime.h and pgi_cuda_runtime.h",
    "bin": "the machine code that was assembled from the PTX",
    "cubin": "the machine code that was assembled from the PTX",
}
_MOST_DESCRIBED = 6


def kept_files(headers: Mapping[str, Header], names: Iterable[str]) -> Iterator[str]:
    """Say what each file is. `headers` are those of a folder's PTX files by name, and `names` all its files."""
    for name, header in list(headers.items())[:_MOST_DESCRIBED]:
        yield f"{name}: {header.describe()}"
    stems = {_stem(name) for name in headers}
    if len(stems) < len(headers) and len({header.target for header in headers.values()}) > 1:
        yield "the numbered files are one source, compiled for different GPUs; the version is PTX's, not CUDA's"
    kept = sorted(name for name in names if _stem(name) in stems)
    for suffix, meaning in _NEIGHBOURS.items():
        # A header with no number is the user's own.
        ending = r"\.n?\d{3}\.h$" if suffix == "h" else rf"\.{suffix}$"
        if found := [name for name in kept if re.search(ending, name)]:
            yield f"{listed(found, 4)}: {meaning}"


def switches(headers: Iterable[Header]) -> str:
    if all(header.is_debug_build or header.optimisation_level == 0 for header in headers):
        return "This device code is built for debugging already. Run the program under compute-sanitizer or cuda-gdb."
    return (
        "-O0 on the command line is for host code, and leaves device code at -O3. Device code has its own switch: "
        "-Mcuda=O0 or -ta=tesla:O0 for PGI, -gpu=debug for NVHPC, -G for nvcc. Add lineinfo to the same option "
        "(-lineinfo for nvcc), and compute-sanitizer names the source line."
    )


def _stem(name: str) -> str:
    return re.sub(r"(?:\.n?\d{3}|\.(?:sm|compute)_\w+)?\.\w+$", "", name)
