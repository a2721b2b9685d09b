"""Parses the metadata of many ranks quickly. Most of its hundred attributes are the same in each.

A template is one rank's metadata with gaps for the values that were seen to vary. Any file is compared with it byte
for byte, and gets a full parse if it does not fit. So the result never depends on which files came before.
"""

from profrepair.formats.tau import metadata

_BETWEEN_VALUES = b"</value></attribute>"
_SIZE_CLASS = 1024
"""A main thread's metadata is much longer than a worker thread's, so each class of size has its own template."""


class _Template:
    def __init__(self, raw: bytes, attributes: dict[str, str], varying: set[str]) -> None:
        self.attributes, self.varying = attributes, varying
        self._names = [name for name in attributes if name in varying]
        self._before_gaps: list[tuple[bytes, int]] = []
        fixed = b""
        *parts, closing = raw.split(_BETWEEN_VALUES)
        for name, part in zip(attributes, parts, strict=True):
            if name in varying:
                fixed += part[: part.rindex(b"<value>") + len(b"<value>")]
                self._before_gaps.append((fixed, len(fixed)))
                fixed = _BETWEEN_VALUES
            else:
                fixed += part + _BETWEEN_VALUES
        self._ending = fixed + closing

    def fill(self, raw: bytes) -> dict[str, str] | None:
        """The attributes, if `raw` differs from the template only by plain text in its gaps."""
        values, position = [], 0
        for fixed, size in self._before_gaps:
            if not raw.startswith(fixed, position):
                return None
            start = position + size
            position = raw.find(b"<", start)
            values.append(raw[start:position])
        joined = b"<".join(values)
        if raw[position:] != self._ending or not metadata.is_plain_apart_from_tags(joined, max(len(values) - 1, 0)):
            return None
        attributes = self.attributes.copy()
        attributes.update(zip(self._names, joined.decode().split("<"), strict=False))
        return attributes


class MetadataParser:
    """Gives what `metadata.parse_metadata` gives. Equal names and values are mostly the very same strings."""

    def __init__(self) -> None:
        self._templates: dict[int, _Template] = {}
        self._last_parsed: dict[int, dict[str, str]] = {}

    def parse(self, raw: bytes) -> dict[str, str] | None:
        """None also where it has a mark, or bytes that a reader must look at."""
        size_class = len(raw) // _SIZE_CLASS
        template = self._templates.get(size_class)
        if template and (attributes := template.fill(raw)):
            return attributes
        attributes = metadata.parse_plain(raw)
        if attributes is None and b"\r" not in raw and not metadata.has_control_bytes(raw):
            attributes = metadata.parse_metadata(raw)
        if attributes is None or (b"profrepair" in raw and metadata.marks_in(attributes)):
            return None
        self._learn(raw, attributes, size_class)
        return attributes

    def _learn(self, raw: bytes, attributes: dict[str, str], size_class: int) -> None:
        """Only two files in a row with the same names are worth a template."""
        last, self._last_parsed[size_class] = self._last_parsed.get(size_class, {}), attributes
        if list(last) != list(attributes) or not _has_only_names_and_values(raw, len(attributes)):
            return
        varying = {name for name, value in attributes.items() if value != last[name]}
        if known := self._templates.get(size_class):
            varying |= known.varying & attributes.keys()
        self._templates[size_class] = _Template(raw, attributes, varying)


def _has_only_names_and_values(raw: bytes, count: int) -> bool:
    """With nothing nested and no name twice, the nth value in the bytes is that of the nth attribute."""
    tags = (b"<attribute><name>", b"</name><value>", _BETWEEN_VALUES)
    return raw.count(b"<") == 6 * count + 2 and all(raw.count(tag) == count for tag in tags)
