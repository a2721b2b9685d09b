"""PTX has no defects of its own here. It is explained."""

from profrepair.core.findings import Rule, Severity

KEPT_PTX = Rule(
    name="kept-ptx",
    severity=Severity.NOTE,
    summary="A file is device code that the compiler kept",
    explanation="`-Mcuda=keepptx`, `-gpu=keep` and `nvcc --keep` leave such files. Their header gives the version of "
    "the PTX language, the GPU and the compiler, and with Open64 the levels of optimisation and debugging. The "
    "note appears for a file that you name, and in a folder where a log of the same job says that a kernel faulted. "
    "It then says what the files beside it are, and how to build the kernel for a debugger.",
    effect="",
    remedy="",
)
