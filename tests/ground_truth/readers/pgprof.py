import re

from tests.ground_truth.layout import Layout, Row

IDENTIFIERS = {b"threadid", b"linecount"}
"""A safe repair may set these."""


def text_rows(data):
    """A line's record is named after its routine, so that one which moves to another routine is a new row."""
    routine = b""
    for line in re.split(rb"[\n\0]", data):
        record, *fields = line.split() or [b""]
        if record == b"r" and len(fields) >= 6:
            routine = fields[0]
            yield Row("routine", routine, tuple(fields[2:]))
        elif record in (b"l", b"g", b"k") and len(fields) >= 6:
            yield Row(record.decode(), routine, tuple(fields))
        elif record == b"f":
            yield Row("file", b" ".join(fields), ())


def tagged_rows(data):
    """Each number between tags, named by the last name before it."""
    name = b""
    for tag, text in re.findall(rb"<(\w+)>([^<>]*)</\1>", data):
        if tag == b"name":
            name = text.strip()
        elif tag not in IDENTIFIERS:
            yield Row(tag.decode(), name, (text.strip(),))


LAYOUTS = {
    "pgprof-text": Layout("pgprof.out", lambda data: re.match(rb"PROF |h \S+ \d+\r?\nG ", data), text_rows),
    "pgprof-tagged": Layout("pgprof.out", lambda data: data.startswith(b"<") and b"<threadid>" in data, tagged_rows),
}
