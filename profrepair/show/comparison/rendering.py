"""The forms that a comparison can take."""

import dataclasses
import json

from profrepair.core.comparison import Comparison
from profrepair.reports.styled import plain_text
from profrepair.reports.workflow_commands import with_brackets_as, without_commands, xml_without_commands
from profrepair.show.comparison import markdown, terminal


def render(comparison: Comparison, format: str) -> str:
    """Any of them may be printed into a CI log. Markdown is left to the stream that prints it, as for `check`."""
    match format:
        case "json":
            return with_brackets_as("\\u005b", json.dumps(comparison, default=_fields, indent=2) + "\n")
        case "junit":
            from profrepair.show.comparison import junit

            return xml_without_commands(junit.render(comparison))
        case "markdown":
            return markdown.render(comparison)
    return without_commands(plain_text(terminal.render(comparison)))


def _fields(record: object) -> dict[str, object]:
    assert dataclasses.is_dataclass(record)
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
