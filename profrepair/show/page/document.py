"""Joins the data, the style and the script into one file."""

import base64
import hashlib
import html
from collections.abc import Sequence
from importlib import resources
from string import Template
from typing import NamedTuple

import orjson

from profrepair.analysis.details import Details
from profrepair.core.text import printable
from profrepair.core.version import __version__
from profrepair.show.content import ShowContent
from profrepair.show.page.content import findings_of, profile_content

SHARED = "profrepair.show.page"
"""The package whose assets any page can use."""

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
    page = assemble(showing.path, content, SHARED, [(SHARED, name) for name in _SCRIPTS])
    return Page(page, [found[0] for each in details for found in each.source_files.values() if found])


def assemble(title: str, content: object, package: str, scripts: Sequence[tuple[str, str]]) -> bytes:
    """A page from the page.html and page.css of `package`, over the shared style. A script is a package and a name."""
    script = '"use strict";\n' + "\n".join(_asset(owner, f"{name}.js") for owner, name in scripts)
    text = Template(_asset(package, "page.html")).substitute(
        title=html.escape(printable(title)),
        version=__version__,
        style="".join(_asset(owner, "page.css") for owner in dict.fromkeys([SHARED, package])),
        # Within a script element, only "<" can begin something that is not text.
        data=orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY).decode().replace("<", "\\u003c"),
        script_hash=_hash(script),
        script=script,
    )
    return text.encode()


def _asset(package: str, name: str) -> str:
    return (resources.files(package) / "assets" / name).read_text(encoding="utf-8")


def _hash(script: str) -> str:
    """The browser runs this script and no other, whatever a name in the profile holds."""
    digest = hashlib.sha256(script.replace("\r\n", "\n").encode()).digest()
    return f"'sha256-{base64.b64encode(digest).decode()}'"
