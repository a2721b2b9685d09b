"""What HolisticTraceAnalysis needs beyond strict JSON: an object, and a rank that its search of the text finds."""

import re

from profrepair.core.findings import Viewer
from profrepair.core.repairs import END_OF_FILE, Edit, for_viewer, safe
from profrepair.formats.api.reading import Reading
from profrepair.formats.trace import rules
from profrepair.formats.trace.document import Document, Shape

_RANK = re.compile(rb'"rank"(\s*:)(?=\d)|"rank"(\s+:\s*|:\s*\n\s*)(?=\d)')


def check_for_hta(document: Document, rank: int | None, reading: Reading) -> None:
    def flag(message: str, description: str, *edits: Edit) -> None:
        repair = for_viewer(safe(description, *edits, proof="no event changes"))
        reading.flag(rules.NOT_FOR_HTA, message, repair=repair)

    start, text = document.value_spans.get("distributedInfo", (0, b""))
    if found := _RANK.search(text):
        first, end = found.span(found.lastindex or 0)
        flag(
            'the header does not spell its rank as `"rank": N`',
            "added a blank",
            Edit(start + first, start + end, b": "),
        )
    # A repair of the structure comes first, and the file is then read again.
    if reading.viewer is not Viewer.HTA or document.events_at is None or document.faults:
        return
    stated, at = b'"rank": %d' % (rank or 0), document.events_at
    if document.shape is not Shape.OBJECT:
        opening = Edit(at, at, b'{"distributedInfo": {%s}, "traceEvents": ' % stated)
        closing = Edit(document.array.last_end, END_OF_FILE, b"\n]}\n")
        flag("it is a bare array of events", "put the events into an object with a rank", opening, closing)
    elif "distributedInfo" not in document.metadata:
        flag("it states no rank", "added a rank", Edit(at, at, b'"distributedInfo": {%s},\n  ' % stated))
    elif isinstance(info := document.metadata["distributedInfo"], dict) and "rank" not in info:
        flag("it states no rank", "added a rank", Edit(start + 1, start + 1, stated + b", " * bool(info)))
