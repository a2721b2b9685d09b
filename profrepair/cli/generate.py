"""`generate`."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from profrepair.cli import console
from profrepair.core.text import listed, plural
from profrepair.reports.styled import Line
from profrepair.workload.choices import DEFECT_SUMMARIES, Defect, DeviceKind, Launch, Request, Timing, WorkloadName

if TYPE_CHECKING:
    from profrepair.workload.manifest import Manifest

_DEFECTS = "\n\n".join(f"{defect}: {summary}." for defect, summary in DEFECT_SUMMARIES.items())


def generate(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A new or empty folder.", show_default=False)],
    device: Annotated[DeviceKind, typer.Option(help="A GPU through CuPy, or NumPy on the CPU.")] = DeviceKind.GPU,
    workload: Annotated[
        WorkloadName, typer.Option(help="The program of the PGI bug report, or a Jacobi solver.")
    ] = WorkloadName.DECAY,
    size: Annotated[
        int | None, typer.Option(metavar="N", help="decay: how many values (100000000). jacobi: a side (2048).")
    ] = None,
    steps: Annotated[int | None, typer.Option(metavar="N", help="How many steps (decay: 1000, jacobi: 100).")] = None,
    launch: Annotated[Launch, typer.Option(help="Launch kernels as PGI did, or tuned for speed.")] = Launch.PGI,
    timing: Annotated[
        Timing | None, typer.Option(help="Where GPU times come from. Without it: CUPTI if it works, else events.")
    ] = None,
    defects: Annotated[
        list[str] | None,
        typer.Option("--defect", metavar="NAME", help=f"Spoil the set. Repeat it, or use commas.\n\n{_DEFECTS}"),
    ] = None,
) -> None:
    """Run a reference workload, and write what it measured in every format."""
    from profrepair.workload import generating

    request = Request(
        workload=workload,
        device=device,
        size=size,
        steps=steps,
        launch=launch,
        timing=timing,
        defects=_defects_in(defects or []),
    )
    with console.progress("Running", "steps") as progress:
        manifest, why_not_cupti = generating.generate(folder, request, progress)
    if why_not_cupti:
        console.complain([Line(("profrepair: note: ", "bold"), f"{why_not_cupti}, so CUDA events gave the times.")])
    console.say(_summary(folder, manifest))


def _defects_in(lists: list[str]) -> frozenset[Defect]:
    names = [name.strip() for text in lists for name in text.split(",")]
    if unknown := [name for name in names if name not in list(Defect)]:
        raise typer.BadParameter(f"{unknown[0]!r} is not one of {', '.join(Defect)}", param_hint="--defect")
    return frozenset(map(Defect, names))


def _summary(folder: str, manifest: "Manifest") -> Iterator[Line]:
    yield Line(manifest.label + ".")
    yield Line(f"{manifest.workload} gave ", (f"{manifest.result:.7g}", "bold"), ", which agrees with the reference.")
    width = max(len(kernel.name) for kernel in manifest.kernels)
    for kernel in manifest.kernels:
        independent = kernel.independent_mean_us
        again = "" if independent is None else f"  (by the host's clock, in a burst: {independent:,.1f} µs)"
        times = f"{kernel.launches:>7,} x {kernel.mean_us:>9,.1f} µs{again}"
        yield Line(f"{kernel.name:<{width}} {times}", indent=2, wraps=False)
    if rates := manifest.bandwidth:
        yield Line(
            f"The kernel moves {rates.kernel:,.0f} GB/s, {rates.kernel / rates.device_copy:.1%} of a device-to-device "
            f"copy's {rates.device_copy:,.0f}. CuPy's own *= moves {rates.cupy_multiply:,.0f}."
        )
    spoiled = f", spoiled by {listed(manifest.defects, len(Defect))}" if manifest.defects else ""
    yield Line(f"Wrote {plural(len(manifest.files), 'file')} and manifest.json to {folder}{spoiled}.")
    yield Line("Next: ", (f"profrepair check {shlex.quote(folder)}", "bold"), wraps=False)
