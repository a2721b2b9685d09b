"""The names of CUDA's calls, and the groups that rows of the model belong to."""

import re

GPU, API, NVTX, OPENACC, OS_RUNTIME = "GPU activities", "API calls", "NVTX ranges", "OpenACC", "OS runtime"

_ENDINGS = re.compile(r"(?:_v\d+|_pt[sd][zs])+$")
_LAUNCH = re.compile(r"_*cu(?:da)?Launch(?:(?:Cooperative)?Kernel\w*|Grid(?:Async)?)?")
_CONSTRUCT_PLACE = re.compile(r"[^@]+@(.+):(\d{1,9})")


def plain_name(call: str) -> str:
    """Without the endings for a call's version and for the per-thread default stream."""
    return _ENDINGS.sub("", call)


def is_launch(call: str) -> bool:
    return _LAUNCH.fullmatch(call) is not None


def begins_capture(call: str) -> bool:
    return "StreamBeginCapture" in call


def ends_capture(call: str) -> bool:
    return "StreamEndCapture" in call


def instantiates_graph(call: str) -> bool:
    return "GraphInstantiate" in call


def place_of_construct(name: str) -> tuple[str | None, int | None]:
    """The file and line in a name such as `Wait@jacobi.c:40`."""
    found = _CONSTRUCT_PLACE.fullmatch(name)
    return (found[1], int(found[2])) if found else (None, None)
