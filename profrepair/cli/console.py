"""Results go to standard output; progress and complaints to standard error. rich is used on a terminal only."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TextIO

from profrepair.cli.standard_streams import discard_output
from profrepair.core.results import Problem
from profrepair.reports.styled import Line, plain_text

_QUIET_SECONDS = 1.0
_MOST_PROBLEMS = 20
_NARROWEST, _WIDEST = 30, 110


@contextlib.contextmanager
def standard_output() -> Iterator[TextIO]:
    """A reader that leaves early, as `head` does, changes neither the work nor the exit status."""
    try:
        yield sys.stdout
        sys.stdout.flush()
    except OSError as error:
        discard_output(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            raise


def say(lines: Iterable[Line]) -> None:
    with standard_output() as stream:
        _write(lines, stream)


def complain(lines: Iterable[Line]) -> None:
    _write(lines, sys.stderr)


def complain_of(problems: Iterable[Problem]) -> None:
    lines = [Line(("profrepair: ", "bold red"), f"{problem.path}: {problem.message}") for problem in problems]
    if len(lines) > _MOST_PROBLEMS:
        lines[_MOST_PROBLEMS:] = [Line(("profrepair: ", "bold red"), f"and {len(lines) - _MOST_PROBLEMS:,} more")]
    complain(lines)


def _write(lines: Iterable[Line], stream: TextIO) -> None:
    if not stream.isatty():
        stream.write(plain_text(lines))
        return
    from rich.console import Console
    from rich.text import Text

    # rich's own NO_COLOR keeps bold and dim, which a plain log does not want either.
    console = Console(file=stream, highlight=False, color_system=None if os.environ.get("NO_COLOR") else "auto")
    width = min(max(console.width, _NARROWEST), _WIDEST)
    for line in lines:
        text = Text.assemble(*line.spans)
        for part in text.wrap(console, width - line.indent) if line.wraps else [text]:
            part.rstrip()
            console.print(Text(" " * line.indent) + part, soft_wrap=True)


@contextlib.contextmanager
def progress(verb: str, things: str = "files") -> Iterator[Callable[[int, int], None] | None]:
    """Shows how many things are done, on a terminal, once the work has taken a while."""
    if not sys.stderr.isatty():
        yield None
        return
    counts: list[int] = []
    finished = threading.Event()
    painter = threading.Thread(target=_paint_progress, args=(verb, things, counts, finished), daemon=True)
    painter.start()
    try:
        yield lambda done, total: counts.__setitem__(slice(None), [done, total])
    finally:
        finished.set()
        painter.join()


def _paint_progress(verb: str, things: str, counts: list[int], finished: threading.Event) -> None:
    if finished.wait(_QUIET_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (verb, BarColumn(), MofNCompleteColumn(), things, TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task(verb, total=None)
        while not finished.wait(0.1):
            if counts:
                display.update(task, completed=counts[0], total=counts[1])
