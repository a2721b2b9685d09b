"""Reads back the model that `convert --to json` wrote."""

import codecs
import os
import re
from typing import TYPE_CHECKING

from profrepair.core import limits
from profrepair.core.errors import ProfrepairError
from profrepair.core.text import shorten
from profrepair.formats.api.reading import HEAD_BYTES

if TYPE_CHECKING:
    from profrepair.model import Profile

VERSION = 2
# As `convert` writes it, or with its keys sorted.
_START = re.compile(rb'\s*\{\s*"(?:schema_version": ?\d+,\s*"path"|(?:call_path_limit|companion)":)')


def read_saved(path: str, format: str | None = None) -> "Profile | None":
    """None where the file is something else. The profile keeps the path and findings that it was saved with."""
    if not (content := _content(path)):
        return None
    import orjson
    from pydantic import ValidationError

    from profrepair.model import Profile

    try:
        fields = orjson.loads(content)
    except orjson.JSONDecodeError as error:
        if b'"schema_version"' not in content[:HEAD_BYTES]:
            return None
        raise ProfrepairError(f"{path}: the saved profile is cut or damaged: {error}; convert it again") from None
    if "schema_version" not in fields:
        return None
    if "exit_status" in fields:
        raise ProfrepairError(f"{path}: it is a report of `check` or `fix`, and holds no measurements")
    if isinstance(version := fields["schema_version"], int) and version > VERSION:
        raise ProfrepairError(
            f"{path}: it has schema version {version}, and this profrepair reads up to version {VERSION}; "
            "use a later profrepair"
        )
    try:
        profile = Profile.model_validate(fields)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        cause = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise ProfrepairError(f"{path}: it is not a valid saved profile: {shorten(cause)}") from None
    if format not in (None, "json", profile.format, profile.layout):
        raise ProfrepairError(f"{path}: it holds no {format} profile, but {profile.format}")
    return profile


def is_saved(path: str) -> bool:
    """Does a file begin as a saved profile does? This is for a walk, which must not parse every JSON file."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        head = file.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    return _START.match(head) is not None


def _content(path: str) -> bytes | None:
    # A pipe can be read only once. What cannot be read at all gets its message from the usual way of reading.
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return None
    with open(path, "rb") as file:
        head = file.read(HEAD_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
        # A tool that sorts keys puts the version after the findings, which can be long.
        may_be_sorted = (b'"findings"' in head or b'"companion"' in head) and os.path.getsize(
            path
        ) <= limits.WHOLE_FILE_BYTES
        is_likely = b'"schema_version"' in head or may_be_sorted
        return head + file.read() if head.startswith(b"{") and is_likely else None
