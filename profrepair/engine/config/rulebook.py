"""Every rule and format, by name."""

import difflib
from collections.abc import Iterable

from profrepair.core.errors import ProfrepairError
from profrepair.core.findings import Rule
from profrepair.core.text import listed
from profrepair.engine.config import rules
from profrepair.formats import registry

RULES_BY_TOPIC = {**registry.RULES_BY_TOPIC, "Inputs and jobs": registry.rules_in(rules)}
RULES = {rule.name: rule for topic in RULES_BY_TOPIC.values() for rule in topic}
FORMAT_NAMES = tuple(dict.fromkeys(format.name for format in registry.FORMATS))


def rule_named(name: str) -> Rule:
    if name in RULES:
        return RULES[name]
    hint = suggestion(name, RULES) or "`profrepair rules` lists them"
    raise ProfrepairError(f"there is no rule named {name!r}; {hint}")


def format_named(name: str) -> str:
    if name in FORMAT_NAMES:
        return name
    hint = suggestion(name, FORMAT_NAMES) or f"there are {listed(FORMAT_NAMES, len(FORMAT_NAMES))}"
    raise ProfrepairError(f"there is no format named {name!r}; {hint}")


def suggestion(misspelt: str, names: Iterable[str]) -> str | None:
    likely = difflib.get_close_matches(misspelt.lower(), list(names), n=1)
    return f"did you mean {likely[0]}?" if likely else None
