"""What ran, where, and whether its profile can be trusted."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from profrepair.core.findings import Finding, Severity
from profrepair.core.paths import base_name
from profrepair.core.text import duration, listed, plural
from profrepair.formats.api.common_rules import ACCEPTED_LOSS
from profrepair.model import MetricRole, Profile

_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)")


class Trust(NamedTuple):
    severity: Severity | None
    """The highest that was found, of error and warning."""
    verdict: str
    reasons: str


def trust_of(findings: Sequence[Finding]) -> Trust:
    for severity, verdict in ((Severity.ERROR, "no"), (Severity.WARNING, "with care")):
        if rules := [finding.rule for finding in findings if finding.severity is severity]:
            return Trust(severity, verdict, f"{plural(len(rules), severity.value)}: {listed(dict.fromkeys(rules), 3)}")
    if any(finding.rule == ACCEPTED_LOSS.name for finding in findings):
        return Trust(Severity.WARNING, "with care", "data is lost, and that was accepted")
    notes = f", {plural(len(findings), 'note')}" if findings else ""
    return Trust(None, "yes", f"no errors or warnings{notes}")


def kind_of(profile: Profile) -> str:
    return ", ".join(filter(None, [profile.format, profile.layout]))


def what_ran(profile: Profile) -> str:
    """Such as `heat on node1 and node2, 2026-01-05 17:42, for 1.2 s`; empty where the file does not say."""
    commands = (command.strip().partition(" ")[0] for command in _recorded(profile, "command"))
    programs = listed(dict.fromkeys(map(base_name, [*_recorded(profile, "executable")] or commands)), 2)
    hosts = listed(dict.fromkeys(_recorded(profile, "hostname", "host")), 3)
    moment = _MOMENT.match(next(_recorded(profile, "local time"), ""))
    length = _length(profile)
    where = " ".join(filter(None, [programs, hosts and f"on {hosts}"]))
    return ", ".join(
        filter(None, [where, moment and " ".join(moment.groups()), f"for {duration(length)}" if length else ""])
    )


def what_it_ran_on(profile: Profile) -> str:
    ranks = len({thread.node for thread in profile.threads})
    hosts = sum(thread.device is None for thread in profile.threads)
    devices = [thread.device for thread in profile.threads if thread.device is not None]
    names = listed(dict.fromkeys(name for name in devices if name not in ("", "GPU")), 2)
    parts = [
        ranks > 1 and plural(ranks, "rank"),
        hosts and plural(hosts, "host thread" if devices else "thread"),
        devices and plural(len(devices), "GPU context") + (f" on {names}" if names else ""),
    ]
    return ", ".join(part for part in parts if isinstance(part, str))


def label_text(profile: Profile) -> str:
    """What a generated file says of its own origin."""
    return next(_recorded(profile, "label"), "")


def _recorded(profile: Profile, *keys: str) -> Iterator[str]:
    spellings = [spelling for key in keys for spelling in (key, key.title())]
    for metadata in (profile.metadata, *(thread.metadata for thread in profile.threads)):
        if value := next(filter(None, map(metadata.get, spellings)), None):
            yield value


def _length(profile: Profile) -> float:
    """The longest that any host routine took with its callees, by a clock that is surely the wall's."""
    for index, metric in enumerate(profile.metrics):
        if metric.role is MetricRole.WALL_TIME:
            hosts = [thread.timers for thread in profile.threads if thread.device is None]
            calling = [
                timers.inclusive[~(timers.inclusive <= timers.exclusive)[:, index], index] for timers in hosts if timers
            ]
            return max((float(each[np.isfinite(each)].max(initial=0)) for each in calling), default=0)
    return 0
