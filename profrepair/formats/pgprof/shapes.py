"""Judges whether the elements of one kind look like routines: a name, then a first line, then line records."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from profrepair.formats.pgprof import vocabulary
from profrepair.formats.pgprof.tags import Node
from profrepair.text import decode, listed

THREADID = "threadid"
LINECOUNT = "linecount"
_KNOWN = (THREADID, LINECOUNT)
_LONGEST_ROUTINE = 20_000
_SAMPLE = 100

SOURCE_NAME = re.compile(vocabulary.SOURCE_SUFFIX + r"\Z", re.I)
_NO_ROUTINE_NAME = re.compile(r"[-+.\d]|[^(]*[/\\]\w|.*\.(?:out|exe|x|so|o)\Z|(?:true|false|nan|inf)\Z", re.I | re.S)


@dataclass(slots=True, eq=False)
class Place:
    """A record, with what the tags around it say."""

    node: Node
    file: str | None
    is_under_file: bool
    """The file is named outside it."""
    thread: int
    process: int
    inner: list["Place"] = field(default_factory=list)

    def below(self) -> Iterator["Place"]:
        waiting = self.inner[::-1]
        while waiting:
            yield (place := waiting.pop())
            waiting += reversed(place.inner)


class Heading(NamedTuple):
    place: Place
    name: Node
    line: Node

    @property
    def first(self) -> int:
        return self.line.integer or 0


@dataclass
class Shape:
    """One way to read the elements of a kind as routines."""

    headings: list[Heading]
    lines: dict[Node, Node] = field(default_factory=dict)
    """The field that gives the source line of each line record. A bare number is its own."""
    shares_line_tag: bool = False
    """Its line records give their lines under the tag of the first line."""
    doubt: str | None = None

    @property
    def tags(self) -> tuple[str, str]:
        return self.headings[0].name.key, self.headings[0].line.key

    @property
    def has_linecount(self) -> bool:
        return any(field_of(heading.place.node, LINECOUNT) for heading in self.headings)


def field_of(node: Node, key: str) -> Node | None:
    return next((child for child in node.children if child.key == key and child.value is not None), None)


def names_a_file(node: Node) -> bool:
    return node.integer is None and bool(node.value and SOURCE_NAME.search(node.value))


def is_name(node: Node) -> bool:
    if not node.value or node.integer is not None or node.key in _KNOWN:
        return False
    return not _NO_ROUTINE_NAME.match(node.value) and not names_a_file(node)


def pairs_in(node: Node) -> Iterator[tuple[Node, Node]]:
    """Each name with the first whole number after it."""
    names: list[Node] = []
    attribute_names: list[Node] = []
    for child in node.children:
        if is_name(child):
            (attribute_names if child.is_attribute else names).append(child)
        elif child.integer is None or child.key in _KNOWN:
            continue
        elif child.is_attribute:
            yield from ((name, child) for name in attribute_names[-4:])
        else:
            yield from ((name, child) for name in (names or attribute_names)[-4:])
            names, attribute_names = [], []


def shape_of(places: list[Place]) -> Shape | None:
    """The reading that fits, with a `doubt` where none or several do. None where they have no name and line."""
    shapes = [_with_lines(headings) for headings in _headings(places)]
    if not shapes:
        return None
    for is_better in (_precedes_linecount, _is_sound, _tells_routines_apart, _shares_line_tag, _is_in_elements):
        shapes = [shape for shape in shapes if is_better(shape)] or shapes
    shape = shapes[0]
    if len(shapes) > 1 and not shape.doubt:
        tags = listed(f"<{decode(each.headings[0].line.tag)}>" for each in shapes)
        shape.doubt = f"each of {tags} could be a routine's first line"
    if shape.doubt and all(field_of(heading.place.node, LINECOUNT) for heading in shape.headings):
        shape.doubt = None
    return shape


def _headings(places: list[Place]) -> Iterator[list[Heading]]:
    """For each tag that could hold the first line, the headings with the likeliest tag for the name."""
    found: dict[str, dict[str, dict[Place, Heading]]] = defaultdict(lambda: defaultdict(dict))
    for place in places:
        for name, line in pairs_in(place.node):
            found[line.key][name.key].setdefault(place, Heading(place, name, line))
    # More than a few such tags make a table of settings, and trying each would take quadratic time.
    for by_name in list(found.values())[:8]:
        choices = [list(headings.values()) for headings in by_name.values()]
        best = max(choices, key=lambda each: (len({h.name.value for h in each}), "name" in each[0].name.key))
        yield best + list(_oddly_named(places, best))


def _oddly_named(places: list[Place], headings: list[Heading]) -> Iterator[Heading]:
    """Once the tags are known from its like, even `.omp_outlined.` or `inf` is a routine's name."""
    known = {heading.place for heading in headings}
    for place in (place for place in places if place not in known):
        name, line = field_of(place.node, headings[0].name.key), field_of(place.node, headings[0].line.key)
        if name and line and name.start < line.start and line.integer is not None and not names_a_file(name):
            yield Heading(place, name, line)


def _precedes_linecount(shape: Shape) -> bool:
    return any(
        before is heading.line and after.key == LINECOUNT
        for heading in shape.headings
        for before, after in pairwise(heading.place.node.children)
    )


def _is_sound(shape: Shape) -> bool:
    return shape.doubt is None


def _tells_routines_apart(shape: Shape) -> bool:
    names, lines = ({each.name.value for each in shape.headings}, {each.first for each in shape.headings})
    return len(names) > 1 and len(lines) > 1


def _shares_line_tag(shape: Shape) -> bool:
    return shape.shares_line_tag


def _is_in_elements(shape: Shape) -> bool:
    return not shape.headings[0].name.is_attribute


class _Record(NamedTuple):
    heading: Heading
    node: Node
    line: Node

    @property
    def offset(self) -> int:
        """How far it stands after the routine's first line."""
        return (self.line.integer or 0) - self.heading.first


def _with_lines(headings: list[Heading]) -> Shape:
    shape = Shape(headings)
    line_key = headings[0].line.key
    kinds: dict[tuple[str, str], list[_Record]] = defaultdict(list)
    for record in _numbered_records(headings):
        kinds[record.node.key, record.line.key].append(record)
    shared = [record for (_, key), records in kinds.items() if key == line_key for record in records]
    if shared and _mostly([record.heading.first <= (record.line.integer or 0) for record in shared]):
        shape.shares_line_tag, chosen = True, shared
    elif shared:
        chosen = []
    else:
        ends = _next_first_lines(headings)
        fitting = [records for records in kinds.values() if _fit(records, ends)]
        fitting = [records for records in fitting if "line" in records[0].line.key] or _likeliest(fitting)
        chosen = [record for records in fitting for record in records]
    shape.lines = {record.node: record.line for record in chosen}
    tag = f"<{decode(headings[0].line.tag)}>"
    if not any(heading.first for heading in headings):
        shape.doubt = f"{tag}, which follows the name, is 0 and so no first line"
    elif kinds and not chosen:
        shape.doubt = f"{tag} follows the name, but the records within do not fit it as a first line"
    elif rival := _rival(shape, {record.line.key for record in chosen if record.node is not record.line}):
        shape.doubt = f"both {tag} and <{decode(rival.tag)}> could be a routine's first line"
    elif not shape.shares_line_tag and "line" not in (chosen[0].line.key if chosen else "line"):
        nearer = [_nearer_number(record) for record in chosen]
        if nearer[0] and all(nearer):
            shape.doubt = f"both <{decode(chosen[0].line.tag)}> and <{decode(nearer[0].tag)}> could be a record's line"
    return shape


def _likeliest(fitting: list[list[_Record]]) -> list[list[_Record]]:
    """Where no tag tells, a count of 1,000 can pass for a line. The line count, or nearer numbers, show it up."""
    fitting = [records for records in fitting if _mostly([_is_within_count(each) for each in records[:_SAMPLE]])]
    if not fitting:
        return []
    nearest = min(fitting, key=_reach)
    return [
        records
        for records in fitting
        if records[0].line.key == nearest[0].line.key or not _is_far_beyond(_reach(records), _reach(nearest))
    ]


def _is_within_count(record: _Record) -> bool:
    count = field_of(record.heading.place.node, LINECOUNT)
    return not (count and count.integer) or record.offset < count.integer


def _reach(records: list[_Record]) -> int:
    return max(record.offset for record in records)


def _is_far_beyond(offset: int, other: int) -> bool:
    return other >= 0 and offset > 10 * other + 100


def _nearer_number(record: _Record) -> Node | None:
    numbers = (child for child in record.node.children if child.integer and child.key not in _KNOWN)
    return next((n for n in numbers if _is_far_beyond(record.offset, (n.integer or 0) - record.heading.first)), None)


def _numbered_records(headings: list[Heading]) -> Iterator[_Record]:
    """Everything within the routines that may be a line record, with the number that would be its line."""
    line_key = headings[0].line.key
    is_positional = line_key == headings[0].name.key
    holders = [(h, place.node) for h in headings for place in (h.place, *h.place.below())]
    listed_keys = set() if is_positional else {key for _, node in holders for key in _repeated_numbers(node)}
    for heading, node in holders:
        numbers = [child for child in node.children if child.integer is not None and child.key not in _KNOWN]
        if node is heading.place.node:
            bare = [n for n in numbers if n.key in listed_keys and n is not heading.line]
        elif node.integer is not None and (node.key == line_key or node.key in listed_keys):
            continue  # Its holder has given it already.
        else:
            bare = [number for number in numbers if number.key in listed_keys]
            if numbers and not bare:
                named = (n for test in (line_key.__eq__, lambda key: "line" in key) for n in numbers if test(n.key))
                yield _Record(heading, node, next(named, numbers[0]))
        yield from (_Record(heading, number, number) for number in bare)


def _repeated_numbers(node: Node) -> list[str]:
    counts = Counter(child.key for child in node.children if child.integer is not None and child.key not in _KNOWN)
    return [key for key, count in counts.items() if count > 1]


def _next_first_lines(headings: list[Heading]) -> dict[tuple[str | None, int], int]:
    starts = sorted({(heading.place.file, heading.first) for heading in headings if heading.place.file})
    return {start: after[1] for start, after in pairwise(starts) if start[0] == after[0]}


def _fit(records: list[_Record], ends: dict[tuple[str | None, int], int]) -> bool:
    """Do these numbers lie where a routine's lines do? Counts and times seldom will."""
    inside, before_next = [], []
    for heading, _, line in records:
        inside.append(0 <= (line.integer or 0) - heading.first < _LONGEST_ROUTINE)
        if end := ends.get((heading.place.file, heading.first)):
            before_next.append((line.integer or 0) <= end)
    return sum(inside) >= 0.9 * len(inside) and _mostly(before_next or [True])


def _mostly(truths: list[bool]) -> bool:
    return 2 * sum(truths) > len(truths)


def _rival(shape: Shape, record_keys: set[str]) -> Node | None:
    """A routine's other number, under the very tag that gives the lines of its records."""
    keys = record_keys - {shape.tags[1]}
    fields = (child for heading in shape.headings for child in heading.place.node.children)
    return next((each for each in fields if each.key in keys and each.integer and each not in shape.lines), None)
