"""Sets up the standard streams once, for all that is printed: by this program, by typer and by rich."""

import io
import os
import sys
from collections.abc import Callable
from typing import Any, TextIO

from profrepair.reports.workflow_commands import without_commands


def prepare() -> None:
    """A closed stream becomes /dev/null. Otherwise the next file to be opened would take its place, and its output."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdin = sys.stdin or _reopened(0, "r")
    sys.stdout = _Output(sys.stdout or _reopened(1, "w"))
    sys.stderr = _Complaints(sys.stderr or _reopened(2, "w"))


def discard_output(stream: TextIO) -> None:
    """After a failed write. Python would flush again at exit, and fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _reopened(descriptor: int, mode: str) -> Any:
    return open(descriptor, mode, encoding="utf-8", closefd=False)


class _Output:
    """A text stream that gives no command to a CI runner. What must stay byte for byte goes to its `buffer`."""

    def __init__(self, stream: TextIO) -> None:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(without_commands(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Complaints(_Output):
    """A complaint that cannot be written changes neither the work nor the exit status."""

    def write(self, text: str) -> int:
        self._attempt(super().write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError:
            discard_output(self._stream)
