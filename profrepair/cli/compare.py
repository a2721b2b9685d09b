"""`compare`."""

import os
import shutil
import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from profrepair.cli import console
from profrepair.core.errors import ProfrepairError, cause_of
from profrepair.core.results import Problem
from profrepair.core.text import listed

if TYPE_CHECKING:
    from profrepair.core.comparison import Comparison

_LIMITS, _REPORTS, _INPUTS = "What counts as slower", "Reports", "Inputs"
_NARROWEST = 60
# These may lead to a log that is being appended to.
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/")


class ComparisonFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    JUNIT = "junit"
    MARKDOWN = "markdown"


def _flag(panel: str, name: str, metavar: str | None, help: str, *aliases: str, **more: Any) -> Any:
    return typer.Option(name, *aliases, metavar=metavar, help=help, rich_help_panel=panel, **more)


def compare(
    new: Annotated[
        str,
        typer.Argument(
            metavar="NEW", help="A profile, a folder of jobs, an archive or saved JSON.", show_default=False
        ),
    ],
    baselines: Annotated[
        list[str],
        typer.Option("--baseline", metavar="OLD", help="What to compare with. Repeatable.", show_default=False),
    ],
    max_slowdown: Annotated[
        str | None, _flag(_LIMITS, "--max-slowdown", "PERCENT", "By how much a row may grow.", show_default="10")
    ] = None,
    min_change: Annotated[
        str | None,
        _flag(
            _LIMITS,
            "--min-change",
            "PERCENT",
            "The least growth that counts, of the baseline's total.",
            show_default="2",
        ),
    ] = None,
    metric: Annotated[
        str | None, _flag(_LIMITS, "--metric", "NAME", "Compare this, not wall time and device time.")
    ] = None,
    ignore_names: Annotated[
        list[str] | None, _flag(_LIMITS, "--ignore-name", "PATTERN", "Leave these rows out; * is any text. Repeatable.")
    ] = None,
    scaling: Annotated[
        bool, _flag(_LIMITS, "--scaling", None, "Give speed-up and efficiency for another number of ranks.")
    ] = False,
    shown: Annotated[
        ComparisonFormat, _flag(_REPORTS, "--format", None, "The form of the report on standard output.")
    ] = ComparisonFormat.TEXT,
    reports: Annotated[
        list[str] | None, _flag(_REPORTS, "--report", "FORMAT=FILE", "Write a report to a file too. Repeatable.")
    ] = None,
    html: Annotated[str | None, _flag(_REPORTS, "--html", "FILE", "Also write a page that works offline.")] = None,
    exclude: Annotated[
        list[str] | None, _flag(_INPUTS, "--exclude", "PATTERN", "Pass over these paths, as in .gitignore. Repeatable.")
    ] = None,
    settings: Annotated[
        str | None, _flag(_INPUTS, "--settings", "FILE", "Read this file, not the nearest profrepair.toml.")
    ] = None,
    no_settings: Annotated[bool, _flag(_INPUTS, "--no-settings", None, "Look for no settings file.")] = False,
    jobs: Annotated[
        int | None, _flag(_INPUTS, "--jobs", "N", "Processes to use. The default suits the input.", "-j", min=1)
    ] = None,
) -> None:
    """Say what became slower than in a baseline, and fail if anything did."""
    from profrepair.core.comparison import Comparison
    from profrepair.engine.config.settings import compare_options_from, find_settings, options_from
    from profrepair.engine.load.pairing import pair_profiles

    files = _report_files(reports or (), html, [new, *baselines])
    unfinished = Problem(path=new, message="the run of profrepair did not finish")
    _withdraw(files, Comparison(exit_status=2, problems=(unfinished,)))
    limits = {
        "max_slowdown": _percent("--max-slowdown", max_slowdown),
        "min_change": _percent("--min-change", min_change),
    }
    arguments = {
        **limits,
        "metric": metric,
        "ignore_names": ignore_names,
        "scaling": scaling,
        "exclude": exclude,
        "jobs": jobs,
    }
    settings = settings or (None if no_settings else find_settings())
    options, compare_options = options_from(arguments, settings), compare_options_from(arguments, settings)
    with console.progress("Reading") as progress:
        own_files = (*files, *filter(None, [html]))
        pairing = pair_profiles(new, baselines, replace(options, own_files=own_files, progress=progress))
    # Only now, because the model is imported while other processes read.
    from profrepair.analysis.comparison import comparing

    if html is None:
        comparison, unwritten = comparing.compare(pairing, compare_options), []
    else:
        from profrepair.show.comparison.page import Page

        page = Page(len(pairing.pairs))
        comparison = comparing.compare(pairing, compare_options, page.add)
        unwritten = _write_page(html, page.document(comparison, f"{new} against {listed(baselines, 3)}"))
    unwritten += _write_reports(comparison, files)
    _show(comparison, shown, unwritten)
    raise typer.Exit(2 if unwritten else comparison.exit_status)


def _percent(flag: str, text: str | None) -> float | None:
    try:
        return None if text is None else float(text.strip().removesuffix("%"))
    except ValueError:
        raise ProfrepairError(f"{flag} {text}: write a percentage, such as 5 or 2.5") from None


def _report_files(requests: Iterable[str], html: str | None, inputs: list[str]) -> dict[str, str]:
    """Refuses a wrong request now, not after the work."""
    from profrepair.cli import delivery
    from profrepair.engine import destinations
    from profrepair.engine.load.saved import is_saved

    for request in requests:
        if request.partition("=")[0] not in list(ComparisonFormat) or not request.partition("=")[2]:
            raise ProfrepairError(
                f"--report {request}: write FORMAT=FILE, as in junit=out.xml; there are {listed(ComparisonFormat)}"
            )
    files = {path: format.value for path, format in delivery.report_files(requests, inputs).items()}
    if html is not None:
        destinations.check_file(html, inputs)
        if os.path.realpath(html) in map(os.path.realpath, files):
            raise ProfrepairError(f"--html {html}: another report goes to that file")
    for path in filter(is_saved, [*files, *filter(None, [html])]):
        raise ProfrepairError(f"{path}: it holds a saved profile, so it was not written over")
    return files


def _withdraw(files: Mapping[str, str], unfinished: "Comparison") -> None:
    """If this run is killed, an earlier run's report must not say that all is well."""
    earlier = {
        path: format
        for path, format in files.items()
        if os.path.isfile(path) and os.path.getsize(path) and not _is_descriptor(path)
    }
    _write_reports(unfinished, earlier)


def _is_descriptor(path: str) -> bool:
    return os.path.abspath(path).startswith(_DESCRIPTORS)


def _write_reports(comparison: "Comparison", files: Mapping[str, str]) -> list[Problem]:
    unwritten = []
    for path, format in files.items():
        from profrepair.reports.workflow_commands import without_commands
        from profrepair.show.comparison.rendering import render

        content = render(comparison, format)
        try:
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
                file.write(without_commands(content) if format == "markdown" and _is_descriptor(path) else content)
        except OSError as error:
            unwritten.append(Problem(path=path, message=f"the report could not be written: {cause_of(error)}"))
    return unwritten


def _write_page(path: str, content: bytes) -> list[Problem]:
    from profrepair.engine import destinations

    try:
        destinations.write_file(path, [content])
    except ProfrepairError as error:
        return [Problem(path=path, message=str(error).removeprefix(f"{path}: "))]
    return []


def _show(comparison: "Comparison", shown: ComparisonFormat, unwritten: list[Problem]) -> None:
    from profrepair.show.comparison import rendering, terminal
    from profrepair.show.terminal.layout import in_ascii

    is_text, is_watched = shown is ComparisonFormat.TEXT, sys.stdout.isatty()
    refused = [each for each in comparison.profiles if each.verdict == "not-comparable"]
    reasons = [Problem(path=each.name, message=f"cannot be compared: {'; '.join(each.reasons)}") for each in refused]
    # On a terminal, the report says the same right below.
    console.complain_of(unwritten if is_text and is_watched else [*unwritten, *comparison.problems, *reasons])
    if is_text:
        columns = shutil.get_terminal_size().columns if is_watched else terminal.WIDEST
        lines = terminal.render(comparison, min(max(columns, _NARROWEST), terminal.WIDEST))
        console.say(lines if "utf" in sys.stdout.encoding.lower() else map(in_ascii, lines))
    else:
        with console.standard_output() as stream:
            stream.write(rendering.render(comparison, shown))
