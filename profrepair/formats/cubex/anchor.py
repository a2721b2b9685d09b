"""`anchor.xml`: the metrics, the call tree and the locations, which give the values their shape and their names."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from lxml import etree
from numpy.typing import NDArray

from profrepair.core.errors import LimitError
from profrepair.core.limits import MIB
from profrepair.formats.cubex import limits

Indexes = NDArray[np.intp]

_GZIP_MAGIC = b"\x1f\x8b"
_TOO_DEEP = f"its call paths are more than {limits.CALL_DEPTH:,} deep, which is the limit"
_LARGEST_NUMBER = 2**31 - 1


class AnchorError(Exception):
    """The anchor cannot be used. The message continues "anchor.xml ..."."""


class Metric(NamedTuple):
    id: int
    name: str
    value_type: str
    unit: str
    is_inclusive: bool
    is_stored: bool
    """False for one that Cube computes from others."""
    is_ghost: bool
    """Cube hides it, and its members have another name."""
    is_nested: bool

    @property
    def stem(self) -> str:
        return f"ghost_{self.id}" if self.is_ghost else str(self.id)


class Region(NamedTuple):
    name: str
    file: str
    first_line: int
    last_line: int
    paradigm: str
    """Like `role`, it is empty before Score-P 1.4."""
    role: str


class Location(NamedTuple):
    """A thread or a GPU's stream."""

    name: str
    rank: int
    type: str
    group: int
    """An index into `Anchor.groups`."""


class Group(NamedTuple):
    """A process, or since Score-P 8 also a GPU's context."""

    name: str
    rank: int
    type: str
    host: str
    creator: str
    """For a context: the name of its process."""


@dataclass
class CallTree:
    """Each list has an entry for each node, in document order, so a parent comes before its children."""

    parents: list[int]
    """-1 for a root."""
    regions: list[int]
    """Indexes into `Anchor.regions`."""
    parameters: dict[int, str]

    def __len__(self) -> int:
        return len(self.parents)

    @cached_property
    def roots(self) -> list[int]:
        return [node for node, parent in enumerate(self.parents) if parent < 0]

    def nodes_of_rows(self, metric: Metric) -> Indexes:
        """The node that each row number of an index stands for. The ids in the anchor play no part."""
        return self._siblings_first if metric.is_inclusive else np.arange(len(self))

    @cached_property
    def _siblings_first(self) -> Indexes:
        """The children of a node are numbered together, when their parent is visited. A root is its own group."""
        parents, nodes = np.array(self.parents, np.intp), np.arange(len(self))
        return np.argsort(np.where(parents < 0, nodes, parents), kind="stable")


@dataclass
class Anchor:
    attributes: dict[str, str]
    metrics: list[Metric]
    regions: list[Region]
    """Those that the call tree uses, each once."""
    tree: CallTree
    groups: list[Group]
    locations: list[Location]
    """In the order of a row's values."""
    system_roots: int
    ends_as_written: bool
    """It ends in a line end after its last tag, or in a right gzip checksum, so no byte was put into it."""

    @property
    def is_from_score_p(self) -> bool:
        """False after Cube's tools, whose differences and means need not obey the laws of a measurement."""
        return self.attributes.get("Creator", "").startswith("Score-P") and not any(
            key.startswith("CUBE Library") for key in self.attributes
        )


def parse_anchor(content: bytes) -> Anchor:
    is_gzipped = content.startswith(_GZIP_MAGIC)
    root = _xml(_unpacked(content) if is_gzipped else content)
    program, system = root.find("program"), root.find("system")
    if root.tag != "cube" or program is None or system is None:
        raise AnchorError("does not describe a Cube profile")
    metrics = list(map(_metric, root.iterfind("metrics//metric")))
    if len({metric.id for metric in metrics}) < len(metrics):
        raise AnchorError("gives two metrics the same id")
    regions, tree = _call_tree(program)
    groups, locations = _system(system)
    system_roots, ends_as_written = len(system.findall("systemtreenode")), is_gzipped or content.endswith(b">\n")
    return Anchor(_attributes(root), metrics, regions, tree, groups, locations, system_roots, ends_as_written)


def refuse_large_anchor(size: int) -> None:
    if size > limits.ANCHOR_BYTES:
        raise LimitError(f"its anchor.xml is larger than {limits.ANCHOR_BYTES // MIB} MiB, which is the limit")


def _unpacked(content: bytes) -> bytes:
    unpacker = zlib.decompressobj(wbits=31)
    try:
        text = unpacker.decompress(content, limits.ANCHOR_BYTES + 1)
    except zlib.error:
        raise AnchorError("is gzipped, and that data is damaged") from None
    refuse_large_anchor(len(text))
    if not unpacker.eof:
        raise AnchorError("is gzipped, and that data ends early")
    return text


def _xml(text: bytes) -> etree._Element:
    # The parser may take a NUL for the end of the text.
    if b"\0" in text:
        raise AnchorError("has NUL bytes in it")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True, remove_blank_text=True)
    try:
        return etree.fromstring(text, parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in str(error):
            raise LimitError(_TOO_DEEP) from None
        raise AnchorError(f"is not well-formed XML, at its line {error.lineno}") from None


def _number(text: str | None, what: str) -> int:
    try:
        number = int(text or "")
    except ValueError:
        raise AnchorError(f"has no number as {what}") from None
    if not 0 <= number <= _LARGEST_NUMBER:
        raise AnchorError(f"has an impossible number as {what}")
    return number


def _line(text: str | None) -> int:
    return int(text) if text and text.isascii() and text.isdigit() and len(text) < 10 else 0


def _texts(element: etree._Element) -> dict[object, str]:
    return {child.tag: child.text or "" for child in element}


def _attributes(element: etree._Element) -> dict[str, str]:
    return {each.get("key", ""): each.get("value", "") for each in element.iterchildren("attr")}


def _metric(element: etree._Element) -> Metric:
    texts, kind, parent = _texts(element), element.get("type", "").upper(), element.getparent()
    return Metric(
        id=_number(element.get("id"), "the id of a metric"),
        name=texts.get("uniq_name", ""),
        value_type=texts.get("dtype", "").strip().upper(),
        unit=texts.get("uom", "").strip().lower(),
        is_inclusive=kind == "INCLUSIVE",
        is_stored="DERIVED" not in kind,
        is_ghost=element.get("viztype") == "GHOST",
        is_nested=parent is not None and parent.tag == "metric",
    )


def _region(element: etree._Element) -> Region:
    texts = _texts(element)
    lines = _line(element.get("begin")), _line(element.get("end"))
    paradigm, role = texts.get("paradigm", "").lower(), texts.get("role", "").lower()
    return Region(texts.get("name", ""), element.get("mod", ""), *lines, paradigm, role)


def _call_tree(program: etree._Element) -> tuple[list[Region], CallTree]:
    declared = {element.get("id"): element for element in program.iterchildren("region")}
    index_of_id: dict[str | None, int] = {}
    index_of_place: dict[tuple[str, str, int], int] = {}
    regions: list[Region] = []
    tree = CallTree([], [], {})
    for element, parent in _nodes(program):
        if (callee := element.get("calleeId")) not in index_of_id:
            if callee not in declared:
                raise AnchorError("has a call path to a routine that it does not declare")
            region = _region(declared[callee])
            index_of_id[callee] = index_of_place.setdefault(region[:3], len(regions))
            regions += [region] * (index_of_id[callee] == len(regions))
        if len(element) and (parameters := list(element.iterchildren("parameter"))):
            pairs = (f"{each.get('parkey', '')}={each.get('parvalue', '')}" for each in parameters)
            tree.parameters[len(tree)] = ", ".join(pairs)
        tree.parents.append(parent)
        tree.regions.append(index_of_id[callee])
    return regions, tree


def _nodes(program: etree._Element) -> Iterator[tuple[etree._Element, int]]:
    """Each node in document order, with the number of its parent."""
    open_nodes = [(program, -1)]
    for number, element in enumerate(program.iter("cnode")):
        parent = element.getparent()
        while open_nodes and open_nodes[-1][0] is not parent:
            open_nodes.pop()
        if not open_nodes:
            raise AnchorError("has a call path outside the call tree")
        if len(open_nodes) > limits.CALL_DEPTH:
            raise LimitError(_TOO_DEEP)
        yield element, open_nodes[-1][1]
        open_nodes.append((element, number))


def _system(system: etree._Element) -> tuple[list[Group], list[Location]]:
    groups: list[Group] = []
    by_id: dict[int, Location] = {}
    # Cube 3 called these a process and a thread, and converted files may still do so.
    for element in system.iter("locationgroup", "process"):
        for inner in element.iterchildren("location", "thread"):
            texts, number = _texts(inner), _number(inner.get("Id", inner.get("id")), "the id of a location")
            if number in by_id:
                raise AnchorError("gives two locations the same id")
            rank = _number(texts.get("rank"), "the rank of a location")
            by_id[number] = Location(texts.get("name", ""), rank, texts.get("type", "thread").lower(), len(groups))
        groups.append(_group(element))
    if max(by_id, default=-1) >= len(by_id):
        raise AnchorError("lacks some of its locations")
    return groups, [by_id[number] for number in range(len(by_id))]


def _group(element: etree._Element) -> Group:
    texts, node = _texts(element), element.getparent()
    host = (next(node.iterchildren("name"), node).text or "") if node is not None else ""
    return Group(
        name=texts.get("name", ""),
        rank=_number(texts.get("rank"), "the rank of a process"),
        type=texts.get("type", "process").lower(),
        host=host.removeprefix("node ").strip(),
        creator=_attributes(element).get("Creating location group", ""),
    )
