"""`convert`."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

import typer

from profrepair.cli import console
from profrepair.core.errors import ProfrepairError
from profrepair.core.text import listed
from profrepair.reports.styled import Line


class Target(StrEnum):
    JSON = "json"
    CSV = "csv"
    SPEEDSCOPE = "speedscope"
    PPROF = "pprof"
    PERFETTO = "perfetto"
    TAU = "tau"


From = Annotated[
    str | None,
    typer.Option("--from", metavar="FORMAT", help="Of several profiles, take this format or layout, such as tau."),
]
Metric = Annotated[str | None, typer.Option(metavar="NAME", help="The metric to use. The default is the first time.")]
Threads = Annotated[
    list[str] | None,
    typer.Option("--thread", metavar="N[.C.T]", help="Only this rank, or this node.context.thread. Repeatable."),
]


def convert(
    path: Annotated[str, typer.Argument(help="A profile, or the folder of a run.", show_default=False)],
    target: Annotated[Target, typer.Option("--to", help="The format to write.", show_default=False)],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="PATH", help="The file to write, or for tau a new folder."),
    ] = None,
    source_format: From = None,
    metric: Metric = None,
    threads: Threads = None,
    samples: Annotated[
        bool, typer.Option("--samples", help="For speedscope and pprof: TAU's samples, in place of its timers.")
    ] = False,
) -> None:
    """Write a profile in a format that other programs read."""
    from profrepair.convert import targets
    from profrepair.engine import destinations
    from profrepair.engine.config.options import Options
    from profrepair.engine.load.loading import load_for_command
    from profrepair.model.totals import allow_any_values

    allow_any_values()
    _check_request(path, target, output, samples)
    with console.progress("Reading") as progress:
        loaded = load_for_command(path, Options(jobs=None, progress=progress), source_format, takes_several=False)
    conversion = targets.prepare(loaded.profiles[0], target, threads or (), metric, samples)
    conversion.beside, conversion.losses = loaded.findings, loaded.losses
    if loaded.passed_over:
        conversion.notes.append(f"also here, and not converted: {listed(loaded.passed_over)}")
    if output is None:
        _print(targets.FILES[target](conversion))
    elif target is Target.TAU:
        destinations.write_folder(output, targets.to_tau(conversion))
    else:
        destinations.write_file(output, targets.FILES[target](conversion))
    console.complain(Line(("profrepair: warning: ", "bold yellow"), each) for each in conversion.warnings())
    console.complain(Line(("profrepair: note: ", "bold cyan"), note) for note in conversion.notes)


def _check_request(path: str, target: Target, output: str | None, samples: bool) -> None:
    """Before the reading, which can take a while."""
    from profrepair.engine import destinations

    if samples and target not in (Target.SPEEDSCOPE, Target.PPROF):
        raise ProfrepairError("--samples goes with speedscope and pprof; json, csv and tau hold the samples anyway")
    if target is Target.TAU:
        if not output:
            raise ProfrepairError("a TAU run is a folder of files: name a new one with --output")
        destinations.check_folder(output)
    elif output is not None:
        destinations.check_file(output, [path])
    elif target in (Target.PPROF, Target.PERFETTO) and sys.stdout.isatty():
        raise ProfrepairError(f"{target} is a binary format: name a file with --output")


def _print(pieces: Iterable[bytes]) -> None:
    with console.standard_output() as stream:
        stream.buffer.writelines(pieces)
