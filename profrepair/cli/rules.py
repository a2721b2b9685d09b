"""`rules`."""

from typing import Annotated

import typer

from profrepair.cli import console
from profrepair.reports.rule_pages import rule_list, rule_page


def rules(rule: Annotated[str | None, typer.Argument(help="The rule to explain.", show_default=False)] = None) -> None:
    """List the rules, or explain one."""
    from profrepair.engine.config.rulebook import RULES_BY_TOPIC, rule_named

    console.say(rule_list(RULES_BY_TOPIC) if rule is None else rule_page(rule_named(rule)))
