"""The whole model, which `load` reads back. schemas/profile.schema.json describes it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import orjson

from profrepair.convert.conversion import Conversion


def to_json(conversion: Conversion) -> Iterator[bytes]:
    """One thread a line, so that a large run is never in memory a second time."""
    profile = conversion.profile
    fields = profile.model_dump(mode="json", exclude={"threads", "path", "findings"})
    named = {"path": profile.path, "findings": [asdict(finding) for finding in profile.findings]}
    # The version and the path come first: that is how a walk knows the file.
    head = orjson.dumps({"schema_version": None, "path": None, **fields, **_encodable(named)})
    yield head.removesuffix(b"}") + b',"threads":['
    for index, thread in enumerate(profile.threads):
        yield (b",\n" if index else b"\n") + orjson.dumps(thread.model_dump(mode="json"))
    yield b"\n]}\n"


def _encodable(content: Any) -> Any:
    """A file's name may hold bytes that are not UTF-8, and JSON may not."""
    if isinstance(content, dict):
        return {key: _encodable(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return list(map(_encodable, content))
    return content.encode(errors="backslashreplace").decode() if isinstance(content, str) else content
