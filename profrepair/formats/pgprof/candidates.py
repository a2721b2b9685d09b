"""Judges whether the elements of one kind look like routines: a name, then a first line, then line records."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from profrepair.core.text import decode, listed
from profrepair.formats.pgprof import vocabulary
from profrepair.formats.pgprof.tags import Node

THREADID = "threadid"
LINECOUNT = "linecount"
_KNOWN = (THREADID, LINECOUNT)
_LONGEST_ROUTINE = 20_000
_SAMPLE = 100

SOURCE_NAME = re.compile(vocabulary.SOURCE_SUFFIX + r"\Z", re.I)
_NO_ROUTINE_NAME = re.compile(r"[-+.\d]|[^(]*[/\\]\w|.*\.(?:out|exe|x|so|o)\Z|(?:true|false|nan|inf)\Z", re.I | re.S)


@dataclass(slots=True, eq=False)
class Element:
    """A node that has children, with the source file, thread and process that apply to it."""

    node: Node
    file: str | None
    is_under_file: bool
    """An enclosing or earlier element names the file."""
    thread: int
    process: int
    inner: list["Element"] = field(default_factory=list)

    def descendants(self) -> Iterator["Element"]:
        waiting = self.inner[::-1]
        while waiting:
            yield (element := waiting.pop())
            waiting += reversed(element.inner)


class RoutineHeader(NamedTuple):
    """An element that may be a routine, with the fields of its name and its first line."""

    element: Element
    name: Node
    line: Node

    @property
    def first_line(self) -> int:
        return self.line.integer or 0


@dataclass
class Candidate:
    """One way to read the elements of a kind as routines."""

    headers: list[RoutineHeader]
    lines: dict[Node, Node] = field(default_factory=dict)
    """The field that gives the source line of each line record. A bare number is its own."""
    shares_line_tag: bool = False
    """Its line records give their lines under the tag of the first line."""
    ambiguity: str | None = None

    @property
    def tags(self) -> tuple[str, str]:
        return self.headers[0].name.key, self.headers[0].line.key

    @property
    def has_linecount(self) -> bool:
        return any(field_of(header.element.node, LINECOUNT) for header in self.headers)


def field_of(node: Node, key: str) -> Node | None:
    return next((child for child in node.children if child.key == key and child.value is not None), None)


def names_a_file(node: Node) -> bool:
    return not node.is_number and bool(node.value and SOURCE_NAME.search(node.value))


def is_name(node: Node) -> bool:
    if node.is_number or not node.value or node.key in _KNOWN:
        return False
    return not _NO_ROUTINE_NAME.match(node.value) and not names_a_file(node)


def pairs_in(node: Node) -> Iterator[tuple[Node, Node]]:
    """Each name with the first integer after it."""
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


def best_candidate(elements: list[Element]) -> Candidate | None:
    """The candidate that fits best. It has an `ambiguity` if none or several fit. None if no name and line exist."""
    candidates = [_with_lines(headers) for headers in _possible_headers(elements)]
    if not candidates:
        return None
    for is_better in (_precedes_linecount, _is_unambiguous, _tells_routines_apart, _shares_line_tag, _is_in_elements):
        candidates = [candidate for candidate in candidates if is_better(candidate)] or candidates
    candidate = candidates[0]
    if len(candidates) > 1 and not candidate.ambiguity:
        tags = listed(f"<{decode(each.headers[0].line.tag)}>" for each in candidates)
        candidate.ambiguity = f"each of {tags} could be a routine's first line"
    if candidate.ambiguity and all(field_of(header.element.node, LINECOUNT) for header in candidate.headers):
        candidate.ambiguity = None
    return candidate


def _possible_headers(elements: list[Element]) -> Iterator[list[RoutineHeader]]:
    """For each tag that could hold the first line, the headers with the likeliest tag for the name."""
    found: dict[str, dict[str, dict[Element, RoutineHeader]]] = defaultdict(lambda: defaultdict(dict))
    for element in elements:
        for name, line in pairs_in(element.node):
            found[line.key][name.key].setdefault(element, RoutineHeader(element, name, line))
    # More than a few such tags make a table of settings, and trying each would take quadratic time.
    for by_name in list(found.values())[:8]:
        choices = [list(headers.values()) for headers in by_name.values()]
        best = max(choices, key=lambda each: (len({h.name.value for h in each}), "name" in each[0].name.key))
        yield best + list(_headers_with_unusual_names(elements, best))


def _headers_with_unusual_names(elements: list[Element], headers: list[RoutineHeader]) -> Iterator[RoutineHeader]:
    """Once other routines have shown which tags to use, even `.omp_outlined.` or `inf` is a routine's name."""
    known = {header.element for header in headers}
    for element in (element for element in elements if element not in known):
        name, line = field_of(element.node, headers[0].name.key), field_of(element.node, headers[0].line.key)
        if name and line and name.start < line.start and line.integer is not None and not names_a_file(name):
            yield RoutineHeader(element, name, line)


def _precedes_linecount(candidate: Candidate) -> bool:
    return any(
        before is header.line and after.key == LINECOUNT
        for header in candidate.headers
        for before, after in pairwise(header.element.node.children)
    )


def _is_unambiguous(candidate: Candidate) -> bool:
    return candidate.ambiguity is None


def _tells_routines_apart(candidate: Candidate) -> bool:
    names, lines = ({each.name.value for each in candidate.headers}, {each.first_line for each in candidate.headers})
    return len(names) > 1 and len(lines) > 1


def _shares_line_tag(candidate: Candidate) -> bool:
    return candidate.shares_line_tag


def _is_in_elements(candidate: Candidate) -> bool:
    return not candidate.headers[0].name.is_attribute


class _LineRecord(NamedTuple):
    """A node within a routine, with the field that may give its source line."""

    header: RoutineHeader
    node: Node
    line: Node

    @property
    def offset(self) -> int:
        """How far it stands after the routine's first line."""
        return (self.line.integer or 0) - self.header.first_line


def _with_lines(headers: list[RoutineHeader]) -> Candidate:
    candidate = Candidate(headers)
    line_key = headers[0].line.key
    kinds: dict[tuple[str, str], list[_LineRecord]] = defaultdict(list)
    for record in _numbered_records(headers):
        kinds[record.node.key, record.line.key].append(record)
    shared = [record for (_, key), records in kinds.items() if key == line_key for record in records]
    if shared and _is_majority([record.header.first_line <= (record.line.integer or 0) for record in shared]):
        candidate.shares_line_tag, chosen = True, shared
    elif shared:
        chosen = []
    else:
        ends = _next_first_lines(headers)
        fitting = [records for records in kinds.values() if _fit(records, ends)]
        fitting = [records for records in fitting if "line" in records[0].line.key] or _likeliest(fitting)
        chosen = [record for records in fitting for record in records]
    candidate.lines = {record.node: record.line for record in chosen}
    tag = f"<{decode(headers[0].line.tag)}>"
    if not any(header.first_line for header in headers):
        candidate.ambiguity = f"{tag}, which follows the name, is 0 and so no first line"
    elif kinds and not chosen:
        candidate.ambiguity = f"{tag} follows the name, but the records within do not fit it as a first line"
    elif other := _other_first_line(
        candidate, {record.line.key for record in chosen if record.node is not record.line}
    ):
        candidate.ambiguity = f"both {tag} and <{decode(other.tag)}> could be a routine's first line"
    elif not candidate.shares_line_tag and "line" not in (chosen[0].line.key if chosen else "line"):
        nearer = [_nearer_number(record) for record in chosen]
        if nearer[0] and all(nearer):
            candidate.ambiguity = (
                f"both <{decode(chosen[0].line.tag)}> and <{decode(nearer[0].tag)}> could be a record's line"
            )
    return candidate


def _likeliest(fitting: list[list[_LineRecord]]) -> list[list[_LineRecord]]:
    """Under unknown tags a count of 1,000 can look like a line. The line count, or nearer numbers, rule it out."""
    fitting = [records for records in fitting if _is_majority([_is_within_count(each) for each in records[:_SAMPLE]])]
    if not fitting:
        return []
    nearest = min(fitting, key=_largest_offset)
    return [
        records
        for records in fitting
        if records[0].line.key == nearest[0].line.key
        or not _is_far_beyond(_largest_offset(records), _largest_offset(nearest))
    ]


def _is_within_count(record: _LineRecord) -> bool:
    count = field_of(record.header.element.node, LINECOUNT)
    return not (count and count.integer) or record.offset < count.integer


def _largest_offset(records: list[_LineRecord]) -> int:
    return max(record.offset for record in records)


def _is_far_beyond(offset: int, other: int) -> bool:
    return other >= 0 and offset > 10 * other + 100


def _nearer_number(record: _LineRecord) -> Node | None:
    numbers = (child for child in record.node.children if child.integer and child.key not in _KNOWN)
    return next(
        (n for n in numbers if _is_far_beyond(record.offset, (n.integer or 0) - record.header.first_line)), None
    )


def _numbered_records(headers: list[RoutineHeader]) -> Iterator[_LineRecord]:
    """Everything within the routines that may be a line record, with the number that would be its line."""
    line_key = headers[0].line.key
    is_positional = line_key == headers[0].name.key
    parents = [(h, element.node) for h in headers for element in (h.element, *h.element.descendants())]
    listed_keys = set() if is_positional else {key for _, node in parents for key in _repeated_numbers(node)}
    for header, node in parents:
        numbers = [child for child in node.children if child.integer is not None and child.key not in _KNOWN]
        if node is header.element.node:
            bare = [n for n in numbers if n.key in listed_keys and n is not header.line]
        elif node.integer is not None and (node.key == line_key or node.key in listed_keys):
            continue  # It was yielded with its parent.
        else:
            bare = [number for number in numbers if number.key in listed_keys]
            if numbers and not bare:
                named = (n for test in (line_key.__eq__, lambda key: "line" in key) for n in numbers if test(n.key))
                yield _LineRecord(header, node, next(named, numbers[0]))
        yield from (_LineRecord(header, number, number) for number in bare)


def _repeated_numbers(node: Node) -> list[str]:
    keys = [child.key for child in node.children if child.integer is not None and child.key not in _KNOWN]
    return [] if len(set(keys)) == len(keys) else [key for key, count in Counter(keys).items() if count > 1]


def _next_first_lines(headers: list[RoutineHeader]) -> dict[tuple[str | None, int], int]:
    starts = sorted({(header.element.file, header.first_line) for header in headers if header.element.file})
    return {start: after[1] for start, after in pairwise(starts) if start[0] == after[0]}


def _fit(records: list[_LineRecord], ends: dict[tuple[str | None, int], int]) -> bool:
    """Do these numbers lie where a routine's lines do? Counts and times seldom will."""
    inside, before_next = [], []
    for header, _, line in records:
        inside.append(0 <= (line.integer or 0) - header.first_line < _LONGEST_ROUTINE)
        if end := ends.get((header.element.file, header.first_line)):
            before_next.append((line.integer or 0) <= end)
    return sum(inside) >= 0.9 * len(inside) and _is_majority(before_next or [True])


def _is_majority(truths: list[bool]) -> bool:
    return 2 * sum(truths) > len(truths)


def _other_first_line(candidate: Candidate, record_keys: set[str]) -> Node | None:
    """A routine's other number, under the same tag that gives the lines of its records."""
    keys = record_keys - {candidate.tags[1]}
    fields = (child for header in candidate.headers for child in header.element.node.children)
    return next((each for each in fields if each.key in keys and each.integer and each not in candidate.lines), None)
