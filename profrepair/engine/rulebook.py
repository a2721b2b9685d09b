"""Every rule, by name."""

import difflib

from profrepair.engine import rules
from profrepair.errors import ProfrepairError
from profrepair.findings import Rule
from profrepair.formats import registry

RULES_BY_TOPIC = {**registry.RULES_BY_TOPIC, "Inputs and jobs": registry.rules_in(rules)}
RULES = {rule.name: rule for topic in RULES_BY_TOPIC.values() for rule in topic}


def rule_named(name: str) -> Rule:
    if name in RULES:
        return RULES[name]
    likely = difflib.get_close_matches(name, RULES, n=1)
    hint = f"did you mean {likely[0]}?" if likely else "`profrepair rules` lists them"
    raise ProfrepairError(f"there is no rule named {name!r}; {hint}")
