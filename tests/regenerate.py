"""Writes the files that are made from the code: `python -m tests.regenerate`. A test holds them current."""

import json

from pydantic import TypeAdapter

from profrepair import Comparison, FixReport, Profile, Report
from profrepair.engine.config.rulebook import RULES_BY_TOPIC
from profrepair.engine.config.settings_model import Settings
from profrepair.reports.rule_pages import rules_markdown
from profrepair.workload.manifest import Manifest
from tests.support import ROOT


def _schema(kind):
    schema = TypeAdapter(kind).json_schema(mode="serialization")
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2) + "\n"


def generated_files():
    return {
        "docs/rules.md": rules_markdown(RULES_BY_TOPIC),
        "schemas/profile.schema.json": _schema(Profile),
        "schemas/manifest.schema.json": _schema(Manifest),
        "schemas/report.schema.json": _schema(Report),
        "schemas/fix-report.schema.json": _schema(FixReport),
        "schemas/comparison.schema.json": _schema(Comparison),
        "schemas/settings.schema.json": _schema(Settings),
    }


if __name__ == "__main__":
    for name, content in generated_files().items():
        (ROOT / name).write_text(content, encoding="utf-8")
