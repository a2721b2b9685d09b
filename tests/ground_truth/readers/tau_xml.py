import html
import re

from tests.ground_truth.layout import Layout, Row, numbers


def rows(data):
    yield from _values(data)
    yield from _names(data)


def _names(data):
    """What each id stands for. A placeholder for a lost name is no name."""
    # A name that breaks off must not swallow the definition after it.
    definition = rb'<(event|userevent)\s+id="(\d+)"><name>((?:(?!<name>|\0).)*?)</name>'
    for kind, number, raw in re.findall(definition, data, re.DOTALL):
        name = html.unescape(raw.replace(b"<![CDATA[", b"").replace(b"]]>", b"").decode("latin-1"))
        if not name.startswith("(undefined "):
            yield Row(f"name of {kind.decode()}", number, ("".join(name.split()),))


def _values(data):
    """The rows of the threads, named by thread and id. Derived statistics are not measured."""
    thread = width = kind = None
    for line in re.split(rb"[\n\0]", data):
        if found := re.search(rb'<profile\s+thread="([^"]*)"', line):
            thread = found[1]
        if b"<derived" in line:
            thread = None
        if found := re.search(rb'<interval_data\s+metrics="([^"]*)"', line):
            kind, width = "timer", 3 + 2 * len(found[1].split())
        elif b"<atomic_data" in line:
            kind, width = "event", 6
        elif thread and len(words := line.split()) == width and (values := numbers(words[1:])):
            yield Row(kind, thread + b":" + words[0], values)


def _is_merged(data):
    return data.startswith(b"<profile_xml>") and b'<definitions thread="*"' in data


def _is_snapshot(data):
    return data.startswith(b"<profile_xml>") and not _is_merged(data)


LAYOUTS = {
    "tau-merged": Layout("tauprofile.xml", _is_merged, rows),
    "tau-snapshot": Layout("snapshot.0.0.0", _is_snapshot, rows),
}
