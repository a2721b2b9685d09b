"""TAU's metadata: attributes in XML, which its writer does not always keep well formed. Marks are kept there too."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from profrepair.core.repairs import Edit, Mark, MarkKind
from profrepair.core.text import decode
from profrepair.formats.api.builder import ProfileBuilder

if TYPE_CHECKING:
    from lxml.etree import _Element

OPENING, CLOSING = b"<metadata>", b"</metadata>"
METRIC_NAME = "Metric Name"
CONTROL_BYTES = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
"""What XML forbids."""

# The number after "v" is the format's version. The last tells marks apart, since ParaProf shows a name only once.
_MARK_NAME = re.compile(r"profrepair v1: (data lost|estimated) \(\d+\)")
_ATTRIBUTE_THAT_IS_NO_MARK = re.compile(rb"<attribute(?!><name>profrepair v)")
_FIRST_TAGS, _LAST_TAGS = OPENING + b"<attribute><name>", b"</value></attribute>" + CLOSING
_TAGS_IN_ATTRIBUTE, _TAGS_BETWEEN = "</name><value>", "</value></attribute><attribute><name>"
_PLAIN_BYTES = bytes(set(range(32, 127)) - set(b"&<"))
_HARMLESS_BYTES = bytes({*b"\t\n\r", *range(32, 256)} - {0xEF})
_TAGS = (
    rb"profile_xml|thread|metadata|attribute|name|value|array_element|timer_context|call_number|timestamp"
    rb"|definitions|metric|units|event|group|userevent"
)
_CDATA_OR_BARE = re.compile(
    rb"<!\[CDATA\[(?:(?!<!\[CDATA\[).)*?\]\]>|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)"
    rb"|<(?!/?(?:" + _TAGS + rb")(?: \w+=\"[^\"<>]*\")*/?>)|\]\]>",
    re.DOTALL,
)
_BROKEN_TAG = re.compile(rb"<[/\w]*\r?\n[/\w]*>")
_ESCAPES = {b"&": b"&amp;", b"<": b"&lt;", b"]]>": b"]]&gt;"}


def parse_xml(raw: bytes) -> "_Element | None":
    """None unless it is well formed, once the bytes that TAU writes raw are escaped."""
    from lxml import etree

    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, huge_tree=True)
    try:
        return etree.fromstring(decode(without_control_bytes(raw)).encode(), parser)
    except etree.XMLSyntaxError:
        return None


def has_control_bytes(raw: bytes) -> bool:
    # Deleting the harmless bytes is much faster than a search through them.
    return bool(raw.translate(None, _HARMLESS_BYTES)) and CONTROL_BYTES.search(raw) is not None


def without_control_bytes(raw: bytes) -> bytes:
    if not has_control_bytes(raw):
        return raw
    return CONTROL_BYTES.sub(lambda found: b"".join(b"\\x%02x" % byte for byte in found[0]), raw)


def parse_plain(raw: bytes) -> dict[str, str] | None:
    """A shortcut for names and values in printable ASCII with nothing escaped, as most metadata is. Else None."""
    if not raw.startswith(_FIRST_TAGS) or not raw.endswith(_LAST_TAGS):
        return None
    attributes = raw[len(_FIRST_TAGS) : -len(_LAST_TAGS)].decode("latin-1").split(_TAGS_BETWEEN)
    # Each attribute has six tags. One more "<" is markup in a name or value.
    if not is_plain_apart_from_tags(raw, 6 * len(attributes) + 2):
        return None
    try:
        return dict(map(str.split, attributes, itertools.repeat(_TAGS_IN_ATTRIBUTE)))
    except ValueError:
        return None


def is_plain_apart_from_tags(raw: bytes, tags: int) -> bool:
    """Is it printable ASCII that XML takes as it stands, with so many `<`?"""
    return raw.translate(None, _PLAIN_BYTES) == b"<" * tags and not (b"]" in raw and b"]]>" in raw)


def parse_metadata(raw: bytes) -> dict[str, str] | None:
    """The attributes of one `<metadata>` element; None if it is broken. Of equal names the last counts."""
    element = parse_xml(raw)
    return None if element is None else dict(attributes_of(element))


def attributes_of(metadata: "_Element") -> Iterator[tuple[str, str]]:
    for attribute in metadata.iterchildren("attribute"):
        # lxml's `find` is slow, and a merged file has a hundred attributes for each thread.
        if len(attribute) == 2:
            first, second = attribute[0], attribute[1]
            if first.tag == "name" and second.tag == "value" and not len(second):
                yield first.text or "", second.text or ""
                continue
        name, value = attribute.findtext("name") or "", attribute.find("value")
        if context := attribute.findtext("timer_context"):
            name = f"{name} [{context.strip()}, call {attribute.findtext('call_number')}]"
        # A value can nest arrays and further attributes.
        yield name, "" if value is None else ", ".join(map(str, value.itertext()))


def with_markup_escaped(raw: bytes) -> bytes:
    """Escape each `&` and `<` that is text, not markup."""
    return _CDATA_OR_BARE.sub(lambda found: _ESCAPES.get(found[0], found[0]), raw)


def mended(raw: bytes) -> bytes:
    """A well-formed `<metadata>` element on one line, with every attribute of `raw` that is whole."""
    text = with_markup_escaped(re.sub(rb"\r?\n|\r", b" ", _BROKEN_TAG.sub(_closed_up, raw)))
    if parse_xml(text) is not None:
        return text
    candidates = (
        b"<attribute>" + b"".join(part.partition(b"</attribute>")[:2]) for part in text.split(b"<attribute>")[1:]
    )
    return OPENING + b"".join(each for each in candidates if parse_xml(each) is not None) + CLOSING


def _closed_up(found: re.Match[bytes]) -> bytes:
    tag = b"".join(found[0].split())
    return tag if re.fullmatch(rb"</?(?:" + _TAGS + rb")>", tag) else found[0]


def escaped(text: str) -> bytes:
    raw = without_control_bytes(text.encode("utf-8", "backslashreplace"))
    for char, entity in ((b"&", b"&amp;"), (b"<", b"&lt;"), (b">", b"&gt;"), (b"\n", b"&#xa;"), (b"\r", b"&#xd;")):
        raw = raw.replace(char, entity)
    return raw


def attributes_xml(attributes: Iterable[tuple[str, str]]) -> bytes:
    template = b"<attribute><name>%b</name><value>%b</value></attribute>"
    return b"".join(template % (escaped(name), escaped(value)) for name, value in attributes)


class _InternedStrings(dict[str, str]):
    """The one copy of each string, for one run."""


def shared_strings(attributes: Mapping[str, str], builder: ProfileBuilder) -> dict[str, str]:
    """The ranks of a large run repeat the same hundred names and values, which need be kept only once."""
    shared = builder.cache(_InternedStrings).setdefault
    return {shared(name, name): shared(value, value) for name, value in attributes.items()}


def has_more_than_marks(text: bytes) -> bool:
    """Does it hold an attribute that no repair has left?"""
    return _ATTRIBUTE_THAT_IS_NO_MARK.search(text) is not None


def marks_in(attributes: Mapping[str, str]) -> list[Mark]:
    found = ((_MARK_NAME.fullmatch(name), text) for name, text in attributes.items() if name.startswith("profrepair"))
    return [Mark(MarkKind(name[1]), text) for name, text in found if name]


def mark_attributes(marks: Iterable[Mark], already_there: int = 0) -> list[tuple[str, str]]:
    return [(f"profrepair v1: {mark.kind} ({n})", mark.text) for n, mark in enumerate(marks, already_there + 1)]


def insert_marks(site: Edit, closing: bytes, already_there: int, marks: Sequence[Mark]) -> list[Edit]:
    """`site` is where they go, with the text that must come before them."""
    return [site._replace(text=site.text + attributes_xml(mark_attributes(marks, already_there)) + closing)]
