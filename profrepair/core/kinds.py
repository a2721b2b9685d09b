"""What a name in a profile stands for. Apart from the model, so that `check` need not import pydantic."""

from enum import StrEnum


class Kind(StrEnum):
    """What a name in a profile stands for."""

    ROUTINE = "routine"
    KERNEL = "kernel"
    COPY = "copy"
    CALLPATH = "callpath"
    SAMPLE = "sample"
    LINE = "line"
    REGION = "region"
    EVENT = "event"
