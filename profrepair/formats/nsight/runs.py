"""Rules about a report, its export and its stream together."""

from profrepair.core import paths
from profrepair.core.findings import Severity
from profrepair.core.text import shell_word
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import FileResult, Run
from profrepair.formats.nsight import rules
from profrepair.formats.nsight.summary import EXPORT, REPORT, STREAM, Summary

REPORT_ENDINGS = (".nsys-rep", ".qdrep")
EXPORT_ENDING, STREAM_ENDING = ".sqlite", ".qdstrm"


def names_beside_report(name: str) -> list[str]:
    stems = [name.removesuffix(ending) for ending in REPORT_ENDINGS if name.endswith(ending)]
    return [stem + ending for stem in stems for ending in (STREAM_ENDING, EXPORT_ENDING)]


def check_run(run: Run, findings: Collector) -> None:
    report, export, stream = (_file(run, layout) for layout in (REPORT, EXPORT, STREAM))
    if report and export and _is_stale(export, report):
        findings.flag(rules.STALE_EXPORT, f"it is no export of {report.name}, but of another run", path=export.path)
    elif export and _summary(export).is_broken and (report_path := _sound_report_beside(export, run)):
        remedy = f"Run `{_export_command(report_path)}`."
        message = f"its report {paths.base_name(report_path)} lies beside it, so it can be exported again"
        findings.flag(rules.EXPORT_AGAIN, message, path=export.path, remedy=remedy)
    if report and not file_with_events(run) and not _summary(report).is_broken:
        version = _summary(report).version
        details = [f"its export needs nsys {version} or later"] if version else []
        findings.flag(rules.EVENTS_NOT_CHECKED, "its container is sound; its events were not read", details=details)
    if stream and not _summary(stream).is_broken and not _sound_report_beside(stream, run):
        message = "the stream is whole, but " + ("its report is damaged" if report else "was never imported")
        findings.flag(rules.STREAM_NOT_IMPORTED, message, path=stream.path, remedy=_import_advice(stream))


def file_with_events(run: Run) -> FileResult | None:
    report = _file(run, REPORT)
    usable = (file for file in run.files if _summary(file).has_events and not (report and _is_stale(file, report)))
    return next(usable, None)


def why_not_loadable(run: Run) -> str | None:
    if file_with_events(run):
        return None
    file, summary = run.files[0], _summary(run.files[0])
    if file.layout == STREAM:
        advice = "It is unfinished or damaged, so it cannot be imported." if summary.is_broken else _import_advice(file)
        return f"it is a stream, which only NVIDIA's importer can read. {advice}"
    if file.layout != REPORT:
        return "the database is so damaged that none of its tables can be read"
    if summary.export_failure:
        return summary.export_failure
    faults = [each.finding for each in file.diagnoses if each.finding.severity is Severity.ERROR]
    if fatal := next((fault for fault in faults if not fault.fix), None):
        return f"the report is too damaged for nsys to export it: {fatal.message}. {fatal.remedy}"
    damage = f"{faults[0].message}, and " if faults else ""
    first = "`profrepair fix` and then " * any(each.finding.fix for each in file.diagnoses)
    return f"{damage}only nsys can decode a report. Put nsys on the PATH, or run {first}`{_export_command(file.path)}`"


def _export_command(report_path: str) -> str:
    stem = next((report_path.removesuffix(each) for each in REPORT_ENDINGS if report_path.endswith(each)), report_path)
    export, report = (shell_word(_no_option(path)) for path in (stem + EXPORT_ENDING, report_path))
    return f"nsys export --type sqlite --force-overwrite true --output {export} {report}"


def _import_advice(stream: FileResult) -> str:
    release = _summary(stream).version or "of the same release"
    return f"Run `QdstrmImporter -i {shell_word(_no_option(stream.path))}` from Nsight Systems {release}."


def _no_option(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path


def _sound_report_beside(file: FileResult, run: Run) -> str | None:
    """A report that was not read is taken to be sound."""
    if report := _file(run, REPORT):
        return None if _summary(report).is_broken else report.path
    folder, stem = paths.parent(file.path), file.name.rpartition(".")[0]
    names = (stem + ending for ending in REPORT_ENDINGS if stem + ending != file.name)
    return next((paths.join(folder, name) for name in names if name in run.folders[folder].files), None)


def _is_stale(export: FileResult, report: FileResult) -> bool:
    sessions = _summary(export).session, _summary(report).session
    return all(sessions) and sessions[0] != sessions[1]


def _file(run: Run, layout: str) -> FileResult | None:
    return next((file for file in run.files if file.layout == layout), None)


def _summary(file: FileResult) -> Summary:
    return file.summary_as(Summary)
