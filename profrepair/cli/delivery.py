"""Sends one report to standard output and to the files of `--report`."""

import contextlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

from profrepair.cli import console
from profrepair.core import paths
from profrepair.core.errors import ProfrepairError, cause_of
from profrepair.core.results import FixReport, Problem, Report
from profrepair.core.text import listed
from profrepair.engine.input.discovery import has_usual_name
from profrepair.engine.input.reader import holds_data
from profrepair.reports.rendering import Context, ReportFormat, render
from profrepair.reports.text_report import render_text
from profrepair.reports.workflow_commands import without_commands

# These may lead to a log that is being appended to.
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/")


def report_files(requests: Iterable[str], named_paths: Iterable[str]) -> dict[str, ReportFormat]:
    """Refuses a wrong request now, not after hours of work."""
    files: dict[str, ReportFormat] = {}
    for request in requests:
        name, _, path = request.partition("=")
        if name not in list(ReportFormat) or not path:
            formats = listed(ReportFormat, len(ReportFormat))
            raise ProfrepairError(
                f"--report {request}: write FORMAT=FILE, as in junit=out.xml. The formats are {formats}"
            )
        if fault := _unfit(path, files, named_paths):
            raise ProfrepairError(f"--report {request}: {fault}")
        files[path] = ReportFormat(name)
    return files


def _unfit(path: str, taken: Iterable[str], named_paths: Iterable[str]) -> str | None:
    if path == "-":
        return "--format chooses what goes to standard output"
    if os.path.isdir(path) or path.endswith("/"):
        return "that is a folder"
    if os.path.realpath(path) in map(os.path.realpath, taken):
        return "another report goes to that file"
    if has_usual_name(paths.base_name(path)):
        return "that is the name of a profile"
    if os.path.isfile(path):
        is_named = any(os.path.exists(named) and os.path.samefile(path, named) for named in named_paths)
        if is_named or holds_data(path):
            return "the report would overwrite an input, a profile or an archive"
    return None


def repository_root() -> str:
    """GitHub and GitLab take paths from the top of the checkout, wherever a step runs."""
    return os.environ.get("GITHUB_WORKSPACE") or os.environ.get("CI_PROJECT_DIR") or os.getcwd()


def withdraw_reports(files: Mapping[str, ReportFormat], unfinished: Report, context: Context) -> None:
    """If this run is killed, as when an MPI rank dies, an earlier run's report must not say that all is well."""
    for path, format in files.items():
        with contextlib.suppress(OSError):
            if os.path.isfile(path) and os.path.getsize(path) and not os.path.abspath(path).startswith(_DESCRIPTORS):
                _write(path, render(unfinished, format, replace(context, is_finished=False)))


def _write(path: str, content: str) -> None:
    os.makedirs(paths.parent(path), exist_ok=True)
    with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(content)


def deliver(report: Report, context: Context, shown: ReportFormat, files: Mapping[str, ReportFormat]) -> int:
    """Gives the exit status."""
    unwritten = []
    for path, format in files.items():
        try:
            content = render(report, format, context)
            is_printed = format is ReportFormat.MARKDOWN and os.path.abspath(path).startswith(_DESCRIPTORS)
            _write(path, without_commands(content) if is_printed else content)
        except OSError as error:
            unwritten.append(Problem(path=path, message=f"the report could not be written: {cause_of(error)}"))
    console.complain_of([*unwritten, *report.problems])
    if shown is ReportFormat.TEXT:
        if isinstance(report, FixReport) and report.diff:
            with console.standard_output() as stream:
                stream.write(report.diff + "\n")
        console.say(render_text(report, context.invocation))
    elif shown is ReportFormat.GITHUB:
        # These commands are meant for the runner, and the text stream lets none through.
        with console.standard_output() as stream:
            stream.buffer.write(render(report, shown, context).encode(errors="backslashreplace"))
    else:
        with console.standard_output() as stream:
            stream.write(render(report, shown, context))
    return 2 if unwritten else report.exit_status
