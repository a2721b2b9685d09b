"""What a profile's findings say about its totals."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from profrepair.core.findings import Finding, Safety, Severity
from profrepair.engine.check.acceptances import is_loss
from profrepair.engine.config.options import Options
from profrepair.engine.config.rulebook import RULES
from profrepair.formats.api.common_rules import ACCEPTED_LOSS
from profrepair.formats.api.format import LogFormat
from profrepair.formats.registry import FORMATS

if TYPE_CHECKING:
    from profrepair.model import Profile

_DAMAGE_THAT_LOSES_DATA = ("cut", "missing", "gpu")


@dataclass(frozen=True, kw_only=True)
class JudgedRun:
    """A loaded profile, and how far its totals can be trusted."""

    profile: "Profile"
    path: str
    """Where it was read. A saved profile remembers another path."""
    errors: list[Finding]
    """Those that make its totals wrong."""
    errors_in_counters: list[Finding]
    """Those that spare its times, and make the totals of another metric wrong."""
    doubts: dict[str, str]
    """Why it may lack data, by the rule that says so."""
    warnings: dict[str, str]
    """Those doubts, and the other warnings that no safe repair settles."""
    has_accepted_loss: bool
    damaged_ranks: frozenset[int]
    """Those whose loss was accepted."""
    accepted_rank_count: int | None
    """It was accepted that the run has fewer ranks than this."""
    may_lack_last_ranks: bool
    """An accepted loss is in the one file that holds all ranks."""
    shows_its_end: bool
    """False for a log or a printed report, which can look whole when it is cut at the end of a line."""


def judge(
    profile: "Profile",
    path: str,
    options: Options,
    *,
    losses: Collection[tuple[str, str]] = (),
    logged: Sequence[Finding] = (),
    accepted_rank_count: int | None = None,
    is_one_file: bool = False,
) -> JudgedRun:
    """`losses` has the rule and the path of each finding whose repair would mark a loss.

    `logged` has the findings in the logs of its job. To ignore a loss in the settings is to accept it.
    """
    # To select some rules does not accept what the others find.
    ignoring = replace(
        options, select=frozenset(), by_path=tuple(replace(each, select=None) for each in options.by_path)
    )
    with_lost_rows = {thread.node for thread in profile.threads if thread.lost_rows}
    errors = [each for each in profile.findings if each.severity is Severity.ERROR and not _spares_times(each)]
    lost = [each for each in errors if is_loss(each) or (each.rule, each.path) in losses]
    accepted = [each for each in profile.findings if each.rule == ACCEPTED_LOSS.name]
    accepted += [each for each in lost if not ignoring.wants(each)]
    # A saved profile no longer knows which of its errors lost the rows.
    suspects = set(lost or (errors if with_lost_rows and not accepted else ()))
    formats = [format for format in FORMATS if format.name == profile.format]
    is_interim = any(profile.layout in format.interim_layouts for format in formats)
    warnings = [each for each in profile.findings if each.severity is Severity.WARNING]
    doubtful = [each for each in warnings if is_interim or with_lost_rows or _may_lose_data(each)]
    doubtful += [each for each in logged if each.severity is not Severity.NOTE]
    doubts = {each.rule: each.message for each in reversed(doubtful) if ignoring.wants(each)}
    if with_lost_rows and not accepted and all(each.severity is Severity.NOTE for each in profile.findings):
        doubts["lost_rows"] = "some of its threads lost rows"
    damaged = with_lost_rows | {each.rank for each in accepted if each.rank is not None}
    return JudgedRun(
        profile=profile,
        path=path,
        errors=[each for each in errors if ignoring.wants(each) and (each in suspects or _changes_times(each))],
        errors_in_counters=[each for each in profile.findings if _changes_counters(each) and ignoring.wants(each)],
        doubts=doubts,
        warnings={each.rule: each.message for each in warnings if _changes_times(each) and ignoring.wants(each)}
        | doubts,
        has_accepted_loss=bool(accepted or accepted_rank_count),
        damaged_ranks=frozenset(damaged if accepted else ()),
        accepted_rank_count=accepted_rank_count,
        may_lack_last_ranks=bool(accepted) and is_one_file,
        shows_its_end=all(format.shows_its_end and not isinstance(format, LogFormat) for format in formats),
    )


def _changes_times(finding: Finding) -> bool:
    """A safe repair changes no value, so what it mends was read rightly."""
    return finding.fix is not Safety.SAFE


def _spares_times(error: Finding) -> bool:
    return error.rule in RULES and RULES[error.rule].spares_times


def _changes_counters(error: Finding) -> bool:
    return error.rule in RULES and RULES[error.rule].spoils_counters


def _may_lose_data(warning: Finding) -> bool:
    rule = RULES.get(warning.rule)
    if rule is None:
        return False
    return bool(rule.means_lost_data or (rule.symptom and rule.symptom.damage in _DAMAGE_THAT_LOSES_DATA))
