"""ReFrame's JSON run report, from data version 1 (`perfvars`) to 4 (`perfvalues`)."""

import json
import re
from collections.abc import Iterator
from typing import Any

from profrepair.core.errors import ProfrepairError
from profrepair.core.text import decode
from profrepair.formats.api.common_rules import CUT_SHORT
from profrepair.formats.api.reading import Reading
from profrepair.formats.reframe.session import RESULTS, Case, Metric, Session, number_of
from profrepair.formats.textio.lines import BYTE_ORDER_MARK


def is_run_report(head: bytes) -> bool:
    start = re.match(rb'(?:\xef\xbb\xbf)?\s*\{\s*"(session_info|runs|restored_cases)"\s*:\s*[\[{]', head)
    if start is None:
        return False
    return (
        b'"data_version"' in head if start[1] == b"session_info" else b'"testcases"' in head and b'"fail_phase"' in head
    )


def read_run_report(content: bytes, reading: Reading) -> Session:
    text = decode(content.removeprefix(BYTE_ORDER_MARK))
    try:
        # Unlike other parsers, this one reads the NaN that ReFrame writes.
        report = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        if not error.msg.startswith("Unterminated") and re.search(r"[,\]}]", text[error.pos :]):
            raise ProfrepairError(
                f"this ReFrame report is not valid JSON at line {error.lineno}: {error.msg}"
            ) from None
        effect, remedy = "No program can read it.", "Copy it again, or check ReFrame's console output instead."
        reading.flag(CUT_SHORT, "the run report is cut short", line=error.lineno, effect=effect, remedy=remedy)
        return Session()
    except (RecursionError, ValueError):
        raise ProfrepairError(
            "this ReFrame report is nested too deeply, or holds a number with too many digits"
        ) from None
    information = _object(report.get("session_info"))
    session = Session(_text(information, "version"), command=_text(information, "cmdline") or "")
    # Each run after the first holds the retries of failed tests, or repeats all tests.
    cases: dict[tuple[str, str, str], Case] = {}
    for run in _objects(report.get("runs")):
        for case in map(_case_of, _objects(run.get("testcases"))):
            key = case.name, case.system, case.environment
            if key not in cases or session.replaces(cases[key].result, case.result):
                cases[key] = case
    session.cases = list(cases.values())
    return session


def _case_of(fields: dict[str, Any]) -> Case:
    tasks = fields.get("num_tasks", _object(fields.get("check_vars")).get("num_tasks"))
    result = RESULTS.get(_text(fields, "result") or "")
    return Case(
        name=_text(fields, "display_name", "name") or "a test with no name",
        system=":".join(filter(None, [_text(fields, "system"), _text(fields, "partition")])),
        environment=_text(fields, "environ", "environment") or "",
        result=result,
        failed_phase=_text(fields, "fail_phase"),
        reason=_text(fields, "fail_reason"),
        tasks=tasks if isinstance(tasks, int) else None,
        # A test that never ran has its metrics all the same, without values.
        metrics={metric.name: metric for metric in _metrics(fields)} if result else {},
    )


def _metrics(fields: dict[str, Any]) -> Iterator[Metric]:
    columns = ("value", "reference", "thres_lower", "thres_upper", "unit")
    variables = _objects(fields.get("perfvars")) or [
        {"name": name.split(":", 2)[-1], **dict(zip(columns, values, strict=False))}
        for name, values in _object(fields.get("perfvalues")).items()
        if isinstance(values, list)
    ]
    for each in variables:
        bounds = (number_of(each.get(column)) for column in columns[1:4])
        yield Metric(_text(each, "name") or "", str(each.get("value")), _text(each, "unit") or "", None, *bounds)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _text(fields: dict[str, Any], *names: str) -> str | None:
    """The first of these fields that holds text. JSON can spell half a surrogate pair, which nothing can print."""
    found = next((fields[name] for name in names if isinstance(fields.get(name), str)), None)
    return None if found is None else decode(found.encode("utf-8", "surrogatepass"))
