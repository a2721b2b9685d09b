"""What stands at the top of every form of `show`: what ran, what a check found, what is lost and how to repair it."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from profrepair.analysis import facts
from profrepair.analysis.hot_spots import ProfileAnalysis
from profrepair.core.findings import Safety
from profrepair.core.text import listed
from profrepair.model import Profile
from profrepair.reports.text_report import Invocation
from profrepair.show.content import ShowContent, serious

TOO_LOW = "*"
"""The mark of a figure that may lack a lost value."""


class Fact(NamedTuple):
    label: str
    """Empty where it goes on from the one before."""
    text: str
    tone: str = ""
    """`sound`, `warning` or `error`, if any."""
    is_command: bool = False


def heading_facts(analysis: ProfileAnalysis, showing: ShowContent) -> Iterator[Fact]:
    profile = analysis.profile
    yield from (Fact("" if at else "Ran", text) for at, text in enumerate(facts.run_summary(analysis)))
    if label := facts.label_text(profile):
        yield Fact("Label", label)
    shown = dict.fromkeys(metric.name for side in analysis.metrics if (metric := analysis.metric(side)))
    if shown and (others := [metric.name for metric in profile.metrics if metric.name not in shown]):
        yield Fact("Metric", f"{listed(shown)}; --metric also takes {listed(others, 8)}")
    checked = facts.check_summary(profile.findings)
    yield Fact("Checked", checked.text, checked.severity or "sound")
    yield from damage_facts(analysis, showing)


def damage_facts(analysis: ProfileAnalysis, showing: ShowContent) -> Iterator[Fact]:
    if analysis.damage.text:
        yield Fact("Damaged", analysis.damage.text, "error")
        if any(map(analysis.lacks_rows, analysis.metrics)):
            means = " Means over ranks leave lost values out." * _has_ranks(analysis.profile)
            yield Fact("", f"Totals, and the rows marked {TOO_LOW}, may be too low.{means}")
        elif analysis.metrics:
            yield Fact("", "The timers that are shown here lost nothing.")
    commands = list(_repair_commands(analysis.profile, showing))
    yield from commands
    if commands and analysis.damage.text:
        yield Fact("", "A repair lets viewers open it, but brings no lost row back.")


def _has_ranks(profile: Profile) -> bool:
    return len({thread.node for thread in profile.threads}) > 1


def _repair_commands(profile: Profile, showing: ShowContent) -> Iterator[Fact]:
    # A saved model is not what `fix` repairs: the files that it was made from are.
    is_from_path = PurePath(profile.path).is_relative_to(showing.path) or showing.path == "-"
    is_from_path |= showing.path == "." and not PurePath(profile.path).is_absolute()
    invocation = Invocation([showing.path if is_from_path else profile.path])
    fixable = [finding for finding in serious(profile.findings) if finding.fix]
    safe = [finding for finding in fixable if finding.fix is Safety.SAFE]
    label = "Repair"
    for findings, flags in ((safe, []), (fixable if len(fixable) > len(safe) else [], ["--unsafe"])):
        if findings:
            output = ["--output", "repaired"] if any(finding.needs_output for finding in findings) else []
            yield Fact(label, invocation.command("fix", *showing.flags, *flags, *output), is_command=True)
            label = "Repair all"
