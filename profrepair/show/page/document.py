"""Joins the data, the style and the script into one file."""

import base64
import hashlib
import html
from importlib import resources
from string import Template
from typing import NamedTuple

import orjson

from profrepair.analysis.details import Details
from profrepair.core.text import printable
from profrepair.core.version import __version__
from profrepair.show.content import ShowContent
from profrepair.show.page.content import findings_of, profile_content

_SCRIPTS = ("dom", "figures", "state", "table", "detail", "heat_map", "flame_graph", "flame_view", "timeline", "main")


class Page(NamedTuple):
    content: bytes
    source_paths: list[str]
    """The source files that it quotes."""


def document(showing: ShowContent, order: str = "self") -> Page:
    details = [Details(analysis, showing.sources) for analysis in showing.analyses]
    profiles = [
        profile_content(*each, showing, 1 / len(details)) for each in zip(showing.analyses, details, strict=True)
    ]
    for profile in profiles:
        profile["name"] = profile["path"].removeprefix(printable(showing.path).rstrip("/") + "/")
    content = {
        "profiles": profiles,
        "findings": findings_of(showing.findings),
        "notes": list(map(printable, showing.notes)),
        "order": order,
    }
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    text = Template(_asset("page.html")).substitute(
        title=html.escape(printable(showing.path)),
        version=__version__,
        style=_asset("page.css"),
        # Within a script element, only "<" can begin something that is not text.
        data=orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY).decode().replace("<", "\\u003c"),
        script_hash=_hash(script),
        script=script,
    )
    return Page(text.encode(), [found[0] for each in details for found in each.source_files.values() if found])


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _hash(script: str) -> str:
    """The browser runs this script and no other, whatever a name in the profile holds."""
    digest = hashlib.sha256(script.replace("\r\n", "\n").encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
