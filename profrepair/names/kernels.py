"""Tells that two profiles mean the same kernel, however each spells its name."""

import re
from typing import NamedTuple

from profrepair.names.mangling import demangled

_MOST_CHARACTERS = 4096
_BRACKETS = re.compile(r"[<>(){}\[\]]")
# `sub_19_gpu`, and for the last step of a reduction `sub_19_gpu_red` or `sub_19_gpu__red`.
_OPENACC = re.compile(r"(.+)_(\d{1,9})_gpu(_{1,2}red)?")
# NVHPC's name for the kernel of an OpenMP target region.
_OPENMP = re.compile(r"nvkernel_(.+?)_*F\d+L(\d{1,9})_\d+_?(_{1,2}red)?")
# NVHPC puts `_8layers_c_` before a C routine of layers.c.
_FILE_PREFIX = re.compile(r"_(\d{1,3})(\w+)")


class KernelName(NamedTuple):
    """The parts of a kernel's name that every profiler keeps."""

    routine: str
    """Without scope, template arguments or parameters. For a kernel written in CUDA, its own name."""
    line: int | None = None
    """That of the loop, where the compiler made the kernel."""
    is_reduction: bool = False
    file: str | None = None
    """The source file, where the name holds it, as `file_word` spells it."""

    @property
    def identity(self) -> tuple[str, int | None, bool]:
        return self.routine, self.line, self.is_reduction

    def shorter_routines(self) -> list[str]:
        """A Fortran kernel's name begins with that of its module or host, which an ACC_TIME report leaves out."""
        words = self.routine.split("_") if self.line is not None else []
        return ["_".join(words[start:]) for start in range(1, min(len(words), 8))]


def parse(name: str) -> KernelName:
    if len(name) > _MOST_CHARACTERS:
        return KernelName(name)
    # The compiler's ending can stand after a mangled routine, or within the mangled name of the kernel.
    found = _OPENACC.fullmatch(name) or _OPENMP.fullmatch(name) or _OPENACC.fullmatch(_bare(name))
    if not found:
        return KernelName(_bare(name))
    routine, file = _bare(found[1]), None
    if (prefix := _FILE_PREFIX.fullmatch(routine)) and prefix[2][int(prefix[1]) :].startswith("_"):
        file, routine = prefix[2][: int(prefix[1])], prefix[2][int(prefix[1]) + 1 :]
    return KernelName(routine.rstrip("_") or routine, int(found[2]), bool(found[3]), file)


def file_word(path: str) -> str:
    return re.sub(r"\W", "_", re.split(r"[/\\]", path)[-1])


def _bare(name: str) -> str:
    """`void ns::step<float>(float*) [clone .kd]` and `_ZN2ns4stepIfEEvPT_` are both `step`."""
    name = demangled(name)
    outside, depth, position = "", 0, 0
    for bracket in _BRACKETS.finditer(name):
        if not depth:
            outside += name[position : bracket.start()]
        depth = max(depth + (1 if bracket[0] in "<({[" else -1), 0)
        position = bracket.end()
    words = (outside + ("" if depth else name[position:])).removesuffix(" const").split()
    return words[-1].rpartition("::")[2] if words else name
