"""The known messages, read from catalogue.toml when a text file is first searched."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

from profrepair.core.findings import Damage, Rule
from profrepair.formats.job_log import rules

_RULES = {rule.name: rule for rule in vars(rules).values() if isinstance(rule, Rule)}
_USUALLY_EXPLAINS: dict[Rule, Sequence[Damage]] = {
    rules.JOB_KILLED: ("cut", "missing", "gpu"),
    rules.PROGRAM_FAILED: ("cut", "missing", "gpu", "fault"),
    rules.GPU_CALL_FAILED: ("cut", "missing", "gpu", "fault"),
    rules.WRITE_FAILED: ("cut", "missing"),
    rules.PROFILER_FAILED: ("gpu",),
    rules.NOTHING_PROFILED: (),
    rules.MEASUREMENTS_DROPPED: ("gpu",),
    rules.PROFILER_NOTICE: (),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Entry:
    """One message. docs/formats/job-log.md describes the fields."""

    name: str
    rule: Rule
    key: str
    pattern: str
    cause: str
    remedy: str
    source: str
    explains: Sequence[Damage]
    after: str | None = None
    then: str | None = None
    symptom_of: Sequence[str] = ()
    told_by: Sequence[str] = ()
    kernel_fault: bool = False
    without_profile: str | None = None

    @cached_property
    def expression(self) -> re.Pattern[bytes]:
        return re.compile(self.pattern.encode())

    @cached_property
    def plain_expression(self) -> re.Pattern[bytes]:
        """Without groups, for counting."""
        return re.compile(re.sub(r"\(\?P<\w+>", "(?:", self.pattern).encode())

    def may_follow(self, other: "Entry") -> bool:
        return other is not self and (other.name in self.symptom_of or other.rule.name in self.symptom_of)


@cache
def key_strings() -> list[bytes]:
    """Most files hold none of them, and parsing the whole catalogue would cost every check some milliseconds."""
    return list(dict.fromkeys(re.findall(rb'\nkey = "([^"\\]+)"', _content())))


@cache
def entries() -> dict[str, Entry]:
    import tomllib

    found = {}
    for name, fields in tomllib.loads(_content().decode()).items():
        rule = _RULES[fields.pop("rule")]
        found[name] = Entry(name=name, rule=rule, **{"explains": _USUALLY_EXPLAINS[rule], **fields})
    return found


@cache
def entries_with(key: bytes) -> list[Entry]:
    return [entry for entry in entries().values() if entry.key.encode() == key]


def _content() -> bytes:
    with open(os.path.join(os.path.dirname(__file__), "catalogue.toml"), "rb") as file:
        return file.read()
