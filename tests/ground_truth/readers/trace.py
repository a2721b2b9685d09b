import json
import re

from tests.ground_truth.layout import Layout, Row

START = re.compile(r'\{\s*"(?:ph|name)"')
DECODER = json.JSONDecoder(strict=False)


def rows(data):
    """Each JSON object with a phase and a time. Metadata events measure nothing."""
    text = data.decode("latin-1")
    for found in START.finditer(text):
        try:
            event, _ = DECODER.raw_decode(text[found.start() : found.start() + 8000])
        except ValueError:
            continue
        if event.get("ph", "M") != "M" and "ts" in event:
            values = tuple(str(event.get(key)) for key in ("ts", "dur", "pid", "tid"))
            yield Row(f"{event['ph']} {event.get('cat')}", str(event.get("name")).encode(), values)


LAYOUTS = {
    "trace-object": Layout("trace.json", lambda data: b'"traceEvents"' in data[:4000], rows, True),
    "trace-array": Layout("trace.json", lambda data: data.startswith(b'[\n{"name"'), rows, True),
}
