"""The HTML that `ddt --offline -o NAME.html` writes. Scripts, pictures and the leak report are passed over."""

import re
from typing import TYPE_CHECKING, cast

from profrepair.core.text import decode
from profrepair.formats.api.reading import HEAD_BYTES
from profrepair.formats.ddt.logbook import Logbook, Row

if TYPE_CHECKING:
    from lxml.etree import _Element


def is_html_report(head: bytes) -> bool:
    if b" logbook</title>" not in head or not re.match(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|\?xml)", head):
        return False
    # The scripts of a full report can fill the head.
    return (
        b'href="#messages"' in head or b"messages_table" in head or (len(head) == HEAD_BYTES and b"<body" not in head)
    )


def read_html_report(content: bytes) -> Logbook:
    from lxml import etree

    logbook = Logbook()
    if b"</html>" not in content[-4096:].lower():
        logbook.cut = "the page has no closing </html>"
        # The parser would close a partial row or line as if it were whole.
        whole = max(content.rfind(b"</tr>"), content.rfind(b"</span>", content.rfind(b">Output</h3>")))
        content = content[:whole] if whole > 0 else content
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, remove_comments=True)
    page = etree.fromstring(decode(content).encode(), parser)
    if page is None:
        return logbook
    for heading in page.iter("h3"):
        title = _text(heading)
        if title.startswith("Debugging ") and logbook.program is None:
            logbook.program = title.removeprefix("Debugging ")
        elif title == "Output" and (output := heading.getnext()) is not None:
            logbook.output = [line for span in output.findall("span") for line in _lines(span)]
    for table in page.iterfind(".//table[@class='toplevel']"):
        _read_table(table, logbook)
    return logbook


def _read_table(table: "_Element", logbook: Logbook) -> None:
    rows = [*table.findall("*/tr"), *table.findall("tr")]
    titles = next(([_text(cell) for cell in row.findall("th")] for row in rows if row.find("th") is not None), [])
    for row in rows:
        cells = dict(zip(titles, map(_text, row.findall("td")), strict=False))
        common = cast("int | None", row.sourceline), cells.get("Time", ""), cells.get("Processes", "")
        if "Message" in cells:
            logbook.messages.append(Row(*common, cells["Message"]))
        elif "Tracepoint" in cells and "Values" in cells:
            logbook.tracepoints.append(Row(*common, cells["Tracepoint"], cells["Values"]))


def _text(element: "_Element") -> str:
    return "\n".join(filter(None, (" ".join(line.split()) for line in _lines(element))))


def _lines(element: "_Element") -> list[str]:
    from lxml import etree

    parts = []
    for event, inner in etree.iterwalk(element, events=("start", "end")):
        if event == "start":
            gap = "\n" if inner.tag in ("br", "div", "p", "tr") else " " if inner.tag in ("td", "th") else ""
            parts += [gap, (inner.text or "").replace("\n", " ")]
        elif inner is not element:
            parts.append((inner.tail or "").replace("\n", " "))
    return "".join(parts).replace("\xa0", " ").replace("\r", "").split("\n")
