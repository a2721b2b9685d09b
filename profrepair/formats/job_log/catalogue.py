"""The known messages, read from messages/*.toml when a text file is first searched."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from profrepair.core.findings import Damage, Rule
from profrepair.formats.job_log import rules

_RULES = {rule.name: rule for rule in vars(rules).values() if isinstance(rule, Rule)}
_USUALLY_EXPLAINS: dict[Rule, Sequence[Damage]] = {
    rules.JOB_KILLED: ("cut", "missing", "gpu"),
    rules.PROGRAM_FAILED: ("cut", "missing", "gpu", "fault"),
    rules.GPU_CALL_FAILED: ("cut", "missing", "gpu", "fault"),
    rules.MEMORY_LIMIT_REACHED: ("cut", "missing", "gpu"),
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
    fallback: bool = False
    remedy_for: Mapping[str, str] = field(default_factory=dict)
    stage: str = ""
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
        return other is not self and any(name in self.symptom_of for name in (other.name, other.rule.name, other.stage))

    def matches(self, line: bytes) -> bool:
        return self.key.encode() in line and self.expression.search(line) is not None


@cache
def key_strings() -> list[bytes]:
    """Most files hold none of them, and parsing the whole catalogue would cost every check some milliseconds."""
    return list(dict.fromkeys(re.findall(rb'\nkey = "([^"\\]+)"', b"".join(_contents()))))


@cache
def entries() -> dict[str, Entry]:
    import tomllib

    found = {}
    for content in _contents():
        tables = tomllib.loads(content.decode())
        defaults = tables.pop("defaults", {})
        for name, fields in tables.items():
            rule = _RULES[fields.pop("rule")]
            found[name] = Entry(name=name, rule=rule, **{"explains": _USUALLY_EXPLAINS[rule], **defaults, **fields})
    return found


@cache
def entries_with(key: bytes) -> list[Entry]:
    return [entry for entry in entries().values() if entry.key.encode() == key]


@cache
def preferred_to(fallback: Entry) -> list[Entry]:
    """The entries that take a line from a fallback: all that are no fallback, and the fallbacks before it."""
    all_entries = list(entries().values())
    position = all_entries.index(fallback)
    return [entry for index, entry in enumerate(all_entries) if not entry.fallback or index < position]


def _contents() -> list[bytes]:
    folder = os.path.join(os.path.dirname(__file__), "messages")
    contents = []
    for name in sorted(name for name in os.listdir(folder) if name.endswith(".toml")):
        with open(os.path.join(folder, name), "rb") as file:
            contents.append(file.read())
    return contents
