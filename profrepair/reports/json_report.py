"""The report as JSON. schemas/report.schema.json describes it."""

import dataclasses
import json
from typing import Any

from profrepair.core.results import Report


def render_json(report: Report) -> str:
    return json.dumps(report, default=_fields, indent=2) + "\n"


def _fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
