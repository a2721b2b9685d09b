"""The report for a person: by run, with the place, the effect and the remedy, and then what to type next."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from profrepair.core import paths
from profrepair.core.findings import Finding, Safety, Severity
from profrepair.core.results import AcceptReport, CheckedProfile, Fixed, FixReport, Report
from profrepair.core.text import listed, plural, shell_word
from profrepair.engine.config.rules import DAMAGED_ARCHIVE
from profrepair.formats.api.common_rules import ACCEPTED_LOSS, NOT_A_PROFILE, UNREAD_PROFILE
from profrepair.formats.registry import PROFILE_FORMAT_NAMES
from profrepair.reports.folding import Entry, fold, kind_of, place_of
from profrepair.reports.styled import Line, Span
from profrepair.reports.workflow_commands import with_brackets_as

SEVERITY_STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.NOTE: "cyan"}
_MOST_PLACES = 3
_MOST_PROFILES_PER_RULE = 5
_MOST_REPAIRS = 12
_MOST_NOT_OPENED = 8


@dataclass(frozen=True)
class Invocation:
    """What the user typed, as far as the next command must repeat it."""

    paths: Sequence[str] = ()
    flags: Sequence[str] = ()
    output: str | None = None
    backup_folder: str | None = None

    def command(self, name: str, *flags: str) -> str:
        named = [f"./{path}" if path.startswith("-") and path != "-" else path for path in self.paths]
        words = map(_word_to_copy, named) if len(named) <= 8 else ["PATH..."]
        return " ".join(["profrepair", name, *words, *map(_word_to_copy, flags)])


def render_text(report: Report, invocation: Invocation) -> list[Line]:
    lines = list(_repairs(report)) if isinstance(report, FixReport) else []
    return [
        *lines,
        *finding_lines(report.findings, report.profiles),
        *count_lines(report),
        *_next_steps(report, invocation),
    ]


def render_acceptance(report: AcceptReport, invocation: Invocation) -> list[Line]:
    """What `accept` has accepted, and what still fails."""
    lines = []
    entries = [entry for entries in fold(report.accepted).values() for entry in entries]
    for entry in entries[:_MOST_REPAIRS]:
        first = entry.first
        more = f"; and {len(entry.findings) - 1:,} more" if len(entry.findings) > 1 else ""
        lines.append(
            Line(("accepted ", "bold green"), (first.rule, "bold"), f" in {place_of(first)}: {first.message}{more}")
        )
    if len(entries) > _MOST_REPAIRS:
        lines.append(Line((f"and {len(entries) - _MOST_REPAIRS:,} more", "dim")))
    lines += [Line()] if lines else []
    errors = [finding for finding in report.findings if finding.severity is Severity.ERROR]
    lines += [*finding_lines(errors, report.profiles), *count_lines(report)]
    if report.written:
        lines.append(Line("The reason is recorded in each run's .profrepair/ folder. Keep that folder with the run."))
        lines.append(_step("To undo this", invocation.command("undo")))
    elif any(finding.rule == ACCEPTED_LOSS.name for finding in report.findings):
        lines.append(Line("Nothing new was accepted. The losses that were accepted earlier keep their reasons."))
    elif not report.problems:
        lines.append(Line("Nothing was accepted." if errors else "No data is lost, so there is nothing to accept."))
    if any(finding.fix is Safety.SAFE and not finding.needs_output for finding in errors):
        purpose = "Damage that can be repaired safely cannot be accepted. Repair it, then accept what is lost"
        lines.append(_step(purpose, invocation.command("fix", *invocation.flags)))
    return lines


def render_changes(report: FixReport, passed_over: Sequence[str]) -> list[Line]:
    """What `open` changed in its copy, what in it is lost, estimated or still wrong, and what it does not open."""
    serious = [
        each for each in report.findings if each.severity is not Severity.NOTE or each.rule == ACCEPTED_LOSS.name
    ]
    return [
        *_repairs(report),
        *finding_lines(serious, report.profiles),
        *([Line(f"Not opened: {listed(passed_over, _MOST_NOT_OPENED)}.")] if passed_over else []),
    ]


def render_copy(report: FixReport, passed_over: Sequence[str], viewer: str, folder: str, advice: str) -> list[Line]:
    state = "a repaired copy" if report.fixed else "a copy that needed no repair"
    return [
        *render_changes(report, passed_over),
        Line(f"Starting {viewer} on {state}, in {folder}. The copy is deleted afterwards. The original is unchanged."),
        *([Line((advice, "bold"))] if advice else []),
    ]


def finding_lines(findings: Sequence[Finding], profiles: Sequence[CheckedProfile] = ()) -> Iterator[Line]:
    kinds = defaultdict(list)
    for profile in profiles:
        files = f", {profile.files:,} files" if profile.files > 1 else ""
        kinds[profile.path].append(" ".join(filter(None, [profile.format, profile.layout])) + files)
    profiles_with: dict[tuple[Severity, str, str], dict[str, None]] = defaultdict(dict)
    for path, entries in fold(findings).items():
        shown = []
        for entry in entries:
            alike = profiles_with[entry.first.severity, entry.first.rule, kind_of(entry.first)]
            alike[path] = None
            shown += [entry] if len(alike) <= _MOST_PROFILES_PER_RULE else []
        if shown:
            kind = f"  ({'; '.join(kinds[path])})" if kinds[path] else ""
            yield Line((path, "bold"), (kind, "dim"), wraps=False)
            yield from (line for entry in shown for line in _entry(entry))
            yield Line()
    for (severity, rule, _), where in profiles_with.items():
        if rest := list(where)[_MOST_PROFILES_PER_RULE:]:
            yield Line(*_label(severity, rule), f" is also in {plural(len(rest), 'more profile')}: {listed(rest, 3)}")
            yield Line()


def _label(severity: Severity, rule: str) -> list[Span]:
    return [(severity, SEVERITY_STYLES[severity]), " ", (rule, "bold")]


def _entry(entry: Entry) -> Iterator[Line]:
    first = entry.first
    yield Line(*_label(first.severity, first.rule), indent=2)
    by_message: dict[str, Finding] = {}
    for finding in entry.findings:
        by_message.setdefault(finding.message, finding)
    shown = list(by_message.values())[:_MOST_PLACES]
    for finding in shown:
        yield Line((f"{place_of(finding)}: ", "dim"), finding.message, indent=4)
        if finding.excerpt and finding is first:
            yield Line(("| ", "dim"), (finding.excerpt, "italic"), indent=6, wraps=False)
        yield from (Line(detail, indent=6) for detail in finding.details)
    if entry.places > len(shown) and first.rule != UNREAD_PROFILE.name:
        names = [paths.relative(path, first.profile) for path in entry.paths]
        files = f" in {len(names):,} files: {listed(names, 4)}" if len(names) > 1 else " in this file"
        yield Line((f"{entry.places:,} places{files}", "dim"), indent=4)
    if first.effect and first.severity is not Severity.NOTE:
        yield Line(("Effect: ", "dim"), first.effect, indent=4)
    repair = f"`{' '.join(['fix', *_flags_for([first])])}` repairs this." if first.fix else ""
    if remedy := " ".join(filter(None, [repair, first.remedy])):
        yield Line(("Remedy: ", "dim"), remedy, indent=4)


def _flags_for(findings: Sequence[Finding], output: str = "DIR") -> list[str]:
    flags = ["--unsafe"] if any(finding.fix is Safety.UNSAFE for finding in findings) else []
    return [*flags, "--output", output] if any(finding.needs_output for finding in findings) else flags


def _repairs(report: FixReport) -> Iterator[Line]:
    alike: dict[tuple[str, str, Safety], list[Fixed]] = defaultdict(list)
    for fixed in report.fixed:
        alike[fixed.profile, fixed.rule, fixed.safety].append(fixed)
    for (profile, rule, safety), repairs in list(alike.items())[:_MOST_REPAIRS]:
        files = {fixed.path for fixed in repairs}
        where = repairs[0].path if len(files) == 1 else f"{profile} ({len(files):,} files)"
        descriptions = list(dict.fromkeys(fixed.description for fixed in repairs))
        more = f"; and {len(descriptions) - 2:,} more" if len(descriptions) > 2 else ""
        verb = ("fixed" if report.diff is None else "would fix", "bold green")
        kind = " (unsafe)" if safety is Safety.UNSAFE else ""
        yield Line(verb, " ", (rule, "bold"), f"{kind} in {where}: {'; '.join(descriptions[:2])}{more}")
    if len(alike) > _MOST_REPAIRS:
        yield Line((f"and {len(alike) - _MOST_REPAIRS:,} more; --format json lists them all", "dim"))
    if alike:
        yield Line()


def count_lines(report: Report) -> Iterator[Line]:
    counts = Counter(finding.severity for finding in report.findings)
    found = [plural(counts[severity], severity) for severity in Severity if counts[severity]]
    profiles = [profile for profile in report.profiles if profile.format in PROFILE_FORMAT_NAMES]
    checked = f"Checked {plural(len(profiles), 'profile')}"
    if (files := sum(profile.files for profile in profiles)) > len(profiles):
        checked += f" ({files:,} files)"
    if others := {each.path for each in report.profiles} - {each.path for each in profiles}:
        checked += f" and {plural(len(others), 'related file')}"
    if isinstance(report, FixReport) and report.fixed:
        made = plural(sum(fixed.count for fixed in report.fixed), "repair")
        checked += f"{',' if others else ''} and {'made' if report.diff is None else 'would make'} {made}"
        outcome = f"{listed(found)} left" if found else "nothing is left to report"
    else:
        outcome = listed(found) or "no defect found"
    if ignored := ignored_errors_of(report):
        outcome = f"{outcome}; {ignored}" if found else ignored
    passing = "bold yellow" if ignored else "bold green"
    style = next((SEVERITY_STYLES[severity] for severity in Severity if counts[severity]), passing)
    if report.profiles or found or ignored:
        yield Line(f"{checked}: ", (outcome, style), ".")
    if unread := sum(finding.count for finding in report.findings if finding.rule == UNREAD_PROFILE.name):
        yield Line(f"Not checked: {plural(unread, 'file')} in a format that profrepair does not read.")
    if report.problems:
        yield Line((f"{unfinished_of(report)}.", "bold red"))


def ignored_errors_of(report: Report) -> str:
    """Empty where there are none."""
    count = report.ignored_errors
    return f"{plural(count, 'error')} ignored ({listed(report.ignored_rules)})" if count else ""


def unfinished_of(report: Report) -> str:
    verb = "repaired" if isinstance(report, FixReport) else "accepted" if isinstance(report, AcceptReport) else ""
    inputs = plural(len({problem.path for problem in report.problems}), "input")
    return f"{inputs} could not be checked{f' or {verb}' if verb else ''}"


def _next_steps(report: Report, invocation: Invocation) -> Iterator[Line]:
    backup_flags = ["--backup-dir", invocation.backup_folder] if invocation.backup_folder else []
    fixable = [finding for finding in report.findings if finding.fix]
    if isinstance(report, FixReport):
        if report.backups:
            yield _step("The originals are saved. To restore them", invocation.command("undo", *backup_flags))
        if report.diff is not None and report.fixed:
            unsafe = ["--unsafe"] if any(fixed.safety is Safety.UNSAFE for fixed in report.fixed) else []
            output = ["--output", invocation.output] if invocation.output else []
            command = invocation.command("fix", *invocation.flags, *unsafe, *output, *backup_flags)
            yield _step("To make these changes", command)
        if invocation.output and report.written:
            yield Line(f"Wrote {plural(len(report.written), 'file')} to {invocation.output}.")
            invocation = Invocation([invocation.output], invocation.flags)
        if report.problems:
            return
    safe = [finding for finding in fixable if finding.fix is Safety.SAFE]
    if safe:
        command = invocation.command("fix", *invocation.flags, *_flags_for(safe, "repaired"), *backup_flags)
        yield _step(f"To repair {plural(len(safe), 'finding')} safely", command)
    if len(fixable) > len(safe):
        command = invocation.command("fix", *invocation.flags, *_flags_for(fixable, "repaired"), *backup_flags)
        rest = plural(len(fixable) - len(safe), "more finding" if safe else "finding")
        yield _step(f"To repair {rest} by estimating, dropping or moving data", command)
    if any(map(_can_be_accepted, report.findings)):
        yield _step(
            "To accept this loss, so that only a new one fails", invocation.command("accept", "--reason", "TEXT")
        )
    serious = [finding for finding in report.findings if finding.severity is not Severity.NOTE]
    if serious and not fixable:
        yield _step("To learn more", f"profrepair rules {serious[0].rule}")


def _can_be_accepted(finding: Finding) -> bool:
    # The engine is imported only by the commands that need it.
    from profrepair.engine.check.acceptances import is_loss

    is_of_a_run = finding.rule not in (NOT_A_PROFILE.name, DAMAGED_ARCHIVE.name)
    return is_loss(finding) and is_of_a_run and finding.fix is not Safety.SAFE and not finding.archive


def _step(purpose: str, command: str) -> Line:
    return Line(f"{purpose}: ", (command, "bold"), wraps=False)


def _word_to_copy(word: str) -> str:
    """Quotes keep `##[` from a CI runner. The blank that is put there otherwise would make it another word."""
    quoted = shell_word(word)
    return with_brackets_as("'$'[" if quoted.startswith("$") else "''[", quoted)
