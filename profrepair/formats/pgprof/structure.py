"""Finds the routines in a tree of tags, of which only `threadid` and `linecount` have a known name.

Elements with the same path of tags are judged together. The outermost kind with a name and a first line holds the
routines, so regions and kernels are never taken for routines. Other tag names only cause or resolve an ambiguity.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from profrepair.core.text import decode
from profrepair.formats.pgprof.candidates import (
    LINECOUNT,
    THREADID,
    Candidate,
    Element,
    RoutineHeader,
    best_candidate,
    field_of,
    is_name,
    names_a_file,
    pairs_in,
)
from profrepair.formats.pgprof.tags import Node

_ROUTINE_WORD = re.compile(r"(?:(?:sub)?routine|func(?:tion)?|procedure|method|subprogram|fn)\Z")
_CONTAINER_WORD = re.compile(r"(?:module|class|namespace)\Z")
_Path = tuple[str, ...]


@dataclass
class Structure:
    """Where the routines and their line records are in the tree."""

    root: Element
    headers: list[RoutineHeader] = field(default_factory=list)
    """One for each routine, in the file's order."""
    lines: dict[Node, Node] = field(default_factory=dict)
    shares_line_tag: bool = False
    has_guessed_lines: bool = False
    """No tag marks the lines of its records as lines."""
    ambiguity: tuple[Node, str] | None = None
    """Why the routines cannot be told with certainty. There are no headers then."""
    incomplete: list[Node] = field(default_factory=list)
    """Elements like the routines, which lack a name or a first line."""
    is_unconfirmed: bool = False
    """Nothing but a name and a number shows that the headers are routines."""


def find_structure(blocks: list[tuple[list[Node], str | None]]) -> Structure:
    """Each block comes with the source file that the text records before it name."""
    root = Element(Node(b"", "", 0, 0), None, False, 0, 0)
    scopes = _ScopeTracker()
    for nodes, file in blocks:
        block = Node(b"", "", 0, 0, children=list(nodes))
        root.node.children.append(block)
        # Tags that name their own files do not inherit one from the text records before them.
        is_own = file is not None and any(map(names_a_file, block.walk()))
        root.inner.append(scopes.element_of(block, None if is_own else file, 0))
    structure = Structure(root)
    found = list(_find_candidates(root.inner, ()))
    if not found:
        return structure
    best_rank = max(_rank(candidate) for _, candidate in found)
    if not any(best_rank[:3]):
        return structure
    chosen = [(path, candidate) for path, candidate in found if _rank(candidate) == best_rank]
    best = chosen[0][1]
    chosen += [
        (path, candidate)
        for path, candidate in found
        if _rank(candidate) != best_rank and _is_same_kind(candidate, best)
    ]
    if ambiguity := _ambiguity(chosen, found):
        structure.ambiguity = (best.headers[0].line, ambiguity)
        return structure
    for _, candidate in chosen:
        structure.headers += candidate.headers
        structure.lines |= candidate.lines
        structure.shares_line_tag |= candidate.shares_line_tag
    structure.has_guessed_lines = not (
        structure.shares_line_tag or any("line" in line.key for line in structure.lines.values())
    )
    has_descriptive_tag = _has_routine_word(best) or "line" in best.tags[1]
    structure.is_unconfirmed = not (structure.lines or best.has_linecount or has_descriptive_tag)
    structure.headers.sort(key=lambda header: header.line.start)
    structure.incomplete = list(_incomplete_routines(root, structure.headers))
    return structure


class _ScopeTracker:
    """Follows the file and the thread through the tree. Each holds until the next is named."""

    def __init__(self) -> None:
        self._thread = 0

    def element_of(self, node: Node, file: str | None, process: int) -> Element:
        _group_flat_routines(node)
        # Measurements are most of the children, and cannot change the scope.
        children = [child for child in node.children if not child.is_number or child.key == THREADID or child.children]
        threads = [each.integer for each in children if each.key == THREADID and each.integer is not None]
        files = [each.value for each in children if names_a_file(each)]
        if node.key == "thread" and (number := field_of(node, "node")):
            process = number.integer or 0
        self._thread = threads[0] if threads else self._thread
        element = Element(node, files[0] if files else file, file is not None, self._thread, process)
        file = element.file
        for child in children:
            if child.key == THREADID and child.integer is not None:
                self._thread = child.integer
            elif names_a_file(child):
                file = child.value
            elif child.children:
                element.inner.append(self.element_of(child, file, process))
        return element


def _group_flat_routines(node: Node) -> None:
    """Where names and first lines alternate with no element around each pair, supply one."""
    heads = [
        (name.key, line.key, name)
        for name, line in pairwise(node.children)
        if line.integer is not None and not name.is_attribute and name.key != line.key and is_name(name)
    ]
    if len(heads) < 2:
        return
    [(tags, count)] = Counter(head[:2] for head in heads).most_common(1)
    if count < 2 or tags[1] in (THREADID, LINECOUNT):
        return
    starts = {name for name_key, line_key, name in heads if (name_key, line_key) == tags}
    children: list[Node] = []
    group = None
    for child in node.children:
        if child in starts:
            children.append(group := Node(child.tag, "()", child.start, child.end))
        elif child.key == THREADID or names_a_file(child):
            group = None
        (group.children if group else children).append(child)
    node.children = children


def _find_candidates(elements: list[Element], path: _Path) -> Iterator[tuple[_Path, Candidate]]:
    candidate = best_candidate(elements)
    if candidate is None and all(map(_begins_with_header, elements)):
        for element in elements:
            element.node.children[:1] = element.inner.pop(0).node.children
        candidate = best_candidate(elements)
    if candidate and not _is_container_of_routines(candidate, path):
        if not candidate.has_linecount and (inner := _inner_routine_word(candidate)):
            outer = decode(elements[0].node.tag)
            candidate.ambiguity = f"both <{outer}> and the <{decode(inner.tag)}> within it could be the routines"
        yield path, candidate
        return
    kinds: dict[str, list[Element]] = defaultdict(list)
    for inner_element in (inner_element for element in elements for inner_element in element.inner):
        kinds[inner_element.node.key].append(inner_element)
    for key, members in kinds.items():
        yield from _find_candidates(members, (*path, key))


def _begins_with_header(element: Element) -> bool:
    """Are a name and a line wrapped in an element of their own, with the line records after it?"""
    if not element.is_under_file or len(element.inner) < 2:
        return False
    head, *others = element.inner
    is_unlike_others = not any(other.node.key == head.node.key or any(pairs_in(other.node)) for other in others)
    return head.node is element.node.children[0] and not head.inner and any(pairs_in(head.node)) and is_unlike_others


def _is_container_of_routines(candidate: Candidate, path: _Path) -> bool:
    """A program, a host, a file or a module can have a name and a number too."""
    elements = [header.element for header in candidate.headers]
    if candidate.has_linecount and all(element.file for element in elements):
        return False
    named = [inner for element in elements for inner in element.descendants() if any(pairs_in(inner.node))]
    if not named:
        return False
    if any(field_of(inner.node, LINECOUNT) for inner in named) and not candidate.has_linecount:
        return True
    if _CONTAINER_WORD.search(elements[0].node.key):
        return True
    if any(element.is_under_file for element in elements):
        return False
    has_file = any(element.file for element in elements)
    if not has_file and any(inner.file for inner in named):
        return True
    if candidate.has_linecount or (candidate.shares_line_tag and not candidate.ambiguity):
        return False
    are_serial_numbers = max(header.first_line for header in candidate.headers) <= len(elements)
    has_threadid = any(node.key == THREADID for element in elements for node in element.node.walk())
    is_alone = len(elements) == 1
    return (
        are_serial_numbers
        or (has_threadid and (not has_file or (is_alone and len(path) <= 1)))
        or (is_alone and not has_file and candidate.ambiguity is not None)
    )


def _has_routine_word(candidate: Candidate) -> bool:
    return bool(_ROUTINE_WORD.search(candidate.headers[0].element.node.key))


def _inner_routine_word(candidate: Candidate) -> Node | None:
    if _has_routine_word(candidate):
        return None
    inner = (element.node for header in candidate.headers for element in header.element.descendants())
    return next((node for node in inner if _ROUTINE_WORD.match(node.key) and any(pairs_in(node))), None)


def _rank(candidate: Candidate) -> tuple[bool, bool, bool, bool]:
    has_records = bool(candidate.lines) or (
        bool(candidate.ambiguity) and any(each.element.inner for each in candidate.headers)
    )
    has_file = any(header.element.file for header in candidate.headers)
    return candidate.has_linecount, has_records, has_file, candidate.ambiguity is None


def _is_same_kind(candidate: Candidate, other: Candidate) -> bool:
    """The same element in another place, or `function` beside `subroutine`."""
    is_same_element = candidate.headers[0].element.node.key == other.headers[0].element.node.key
    return candidate.tags == other.tags and (
        is_same_element or (_has_routine_word(candidate) and _has_routine_word(other))
    )


def _ambiguity(chosen: list[tuple[_Path, Candidate]], found: list[tuple[_Path, Candidate]]) -> str | None:
    path, best = chosen[0]
    if ambiguity := next((candidate.ambiguity for _, candidate in chosen if candidate.ambiguity), None):
        return ambiguity
    if best.has_linecount:
        return None
    siblings = [candidate for at, candidate in found if at[:-1] == path[:-1] and candidate.tags == best.tags]
    alternatives = [*(candidate for _, candidate in chosen), *(() if _has_routine_word(best) else siblings)]
    if other := next((candidate for candidate in alternatives if not _is_same_kind(candidate, best)), None):
        first, second = (decode(candidate.headers[0].element.node.tag) for candidate in (best, other))
        return f"both <{first}> and <{second}> could be the routines"
    return None


def _incomplete_routines(root: Element, headers: list[RoutineHeader]) -> Iterator[Node]:
    routines = {header.element for header in headers}
    name_keys = {(header.element.node.key, header.name.key) for header in headers}
    line_keys = {(header.element.node.key, header.line.key) for header in headers}
    for parent in root.descendants():
        if parent.inner and parent not in routines and not routines.isdisjoint(parent.inner):
            for node in (element.node for element in parent.inner if element not in routines):
                has_name = any((node.key, child.key) in name_keys and is_name(child) for child in node.children)
                if has_name or any((node.key, child.key) in line_keys and child.integer for child in node.children):
                    yield node
