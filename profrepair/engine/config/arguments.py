"""Refuses arguments of the Python functions that would be misread, or would fail deep inside."""

import os
from collections.abc import Mapping
from numbers import Real
from typing import Any

from profrepair.core.errors import ArgumentTypeError

_FLAGS = ("unsafe", "diff", "discard", "scaling", "expect_gpu")
_TYPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("jobs", "expect_ranks", "max_slowdown", "min_change"), (Real, "a number")),
    **dict.fromkeys(("kernel_warning_ratio", "kernel_error_ratio"), (Real, "a number")),
    **dict.fromkeys(("output", "backup_dir", "settings", "nsys"), (str | bytes | os.PathLike, "a path")),
    **dict.fromkeys(("format", "metric"), (str, "a string")),
}


def check_types(arguments: Mapping[str, Any]) -> None:
    for name, value in arguments.items():
        # "no" would count as true, and `discard` deletes backups.
        if name in _FLAGS and value and isinstance(value, str):
            raise ArgumentTypeError(f"{name} must be True or False, not the string {value!r}")
        if name in _TYPES and value is not None and not isinstance(value, _TYPES[name][0]):
            raise ArgumentTypeError(f"{name} must be {_TYPES[name][1]}, not {value!r}")
