"""Finds the routines in a tree of tags, of which only `threadid` and `linecount` have a known name.

Elements with the same path of tags are judged together. The outermost kind with a name and a first line holds the
routines, so regions and kernels are never taken for routines. Other tag names only raise or settle a doubt.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from profrepair.formats.pgprof.shapes import (
    LINECOUNT,
    THREADID,
    Heading,
    Place,
    Shape,
    field_of,
    is_name,
    names_a_file,
    pairs_in,
    shape_of,
)
from profrepair.formats.pgprof.tags import Node
from profrepair.text import decode

_ROUTINE_WORD = re.compile(r"(?:(?:sub)?routine|func(?:tion)?|procedure|method|subprogram|fn)\Z")
_HOLDER_WORD = re.compile(r"(?:module|class|namespace)\Z")
_Path = tuple[str, ...]


@dataclass
class Structure:
    root: Place
    headings: list[Heading] = field(default_factory=list)
    """One for each routine, in the file's order."""
    lines: dict[Node, Node] = field(default_factory=dict)
    shares_line_tag: bool = False
    has_guessed_lines: bool = False
    """No tag marks the lines of its records as lines."""
    doubt: tuple[Node, str] | None = None
    """Why the routines cannot be told with certainty. There are no headings then."""
    unplaced: list[Node] = field(default_factory=list)
    """Elements like the routines, which lack a name or a first line."""
    is_unconfirmed: bool = False
    """Nothing but a name and a number shows that the headings are routines."""


def find_structure(blocks: list[tuple[list[Node], str | None]]) -> Structure:
    """Each block comes with the source file that the text records before it name."""
    root = Place(Node(b"", "", 0, 0), None, False, 0, 0)
    placer = _Placer()
    for nodes, file in blocks:
        block = Node(b"", "", 0, 0, children=list(nodes))
        root.node.children.append(block)
        # Tags that name their own files owe nothing to the text records before them.
        is_own = file is not None and any(map(names_a_file, block.walk()))
        root.inner.append(placer.place(block, None if is_own else file, 0))
    structure = Structure(root)
    found = list(_candidates(root.inner, ()))
    if not found:
        return structure
    best = max(_rank(shape) for _, shape in found)
    if not any(best[:3]):
        return structure
    chosen = [(path, shape) for path, shape in found if _rank(shape) == best]
    leader = chosen[0][1]
    chosen += [(path, shape) for path, shape in found if _rank(shape) != best and _is_kin(shape, leader)]
    if doubt := _doubt(chosen, found):
        structure.doubt = (leader.headings[0].line, doubt)
        return structure
    for _, shape in chosen:
        structure.headings += shape.headings
        structure.lines |= shape.lines
        structure.shares_line_tag |= shape.shares_line_tag
    structure.has_guessed_lines = not (
        structure.shares_line_tag or any("line" in line.key for line in structure.lines.values())
    )
    is_telling = _has_routine_word(leader) or "line" in leader.tags[1]
    structure.is_unconfirmed = not (structure.lines or leader.has_linecount or is_telling)
    structure.headings.sort(key=lambda heading: heading.line.start)
    structure.unplaced = list(_unplaced(root, structure.headings))
    return structure


class _Placer:
    """Follows the file and the thread through the tree. Each holds until the next is named."""

    def __init__(self) -> None:
        self._thread = 0

    def place(self, node: Node, file: str | None, process: int) -> Place:
        _group_flat_routines(node)
        fields = [child for child in node.children if child.value is not None]
        threads = [each.integer for each in fields if each.key == THREADID and each.integer is not None]
        files = [each.value for each in fields if names_a_file(each)]
        if node.key == "thread" and (number := field_of(node, "node")):
            process = number.integer or 0
        self._thread = threads[0] if threads else self._thread
        place = Place(node, files[0] if files else file, file is not None, self._thread, process)
        file = place.file
        for child in node.children:
            if child.key == THREADID and child.integer is not None:
                self._thread = child.integer
            elif names_a_file(child):
                file = child.value
            elif child.children:
                place.inner.append(self.place(child, file, process))
        return place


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


def _candidates(places: list[Place], path: _Path) -> Iterator[tuple[_Path, Shape]]:
    shape = shape_of(places)
    if shape is None and all(map(_begins_with_heading, places)):
        for place in places:
            place.node.children[:1] = place.inner.pop(0).node.children
        shape = shape_of(places)
    if shape and not _holds_routines(shape, path):
        if not shape.has_linecount and (inner := _inner_routine_word(shape)):
            outer = decode(places[0].node.tag)
            shape.doubt = f"both <{outer}> and the <{decode(inner.tag)}> within it could be the routines"
        yield path, shape
        return
    kinds: dict[str, list[Place]] = defaultdict(list)
    for inner_place in (inner_place for place in places for inner_place in place.inner):
        kinds[inner_place.node.key].append(inner_place)
    for key, members in kinds.items():
        yield from _candidates(members, (*path, key))


def _begins_with_heading(place: Place) -> bool:
    """Are a name and a line wrapped in an element of their own, with the line records after it?"""
    if not place.is_under_file or len(place.inner) < 2:
        return False
    head, *others = place.inner
    is_unlike_others = not any(other.node.key == head.node.key or any(pairs_in(other.node)) for other in others)
    return head.node is place.node.children[0] and not head.inner and any(pairs_in(head.node)) and is_unlike_others


def _holds_routines(shape: Shape, path: _Path) -> bool:
    """A program, a host, a file or a module can have a name and a number too."""
    places = [heading.place for heading in shape.headings]
    named = [inner for place in places for inner in place.below() if any(pairs_in(inner.node))]
    if not named or (shape.has_linecount and all(place.file for place in places)):
        return False
    if any(field_of(inner.node, LINECOUNT) for inner in named) and not shape.has_linecount:
        return True
    if _HOLDER_WORD.search(places[0].node.key):
        return True
    if any(place.is_under_file for place in places):
        return False
    has_file = any(place.file for place in places)
    if not has_file and any(inner.file for inner in named):
        return True
    if shape.has_linecount or (shape.shares_line_tag and not shape.doubt):
        return False
    are_serial_numbers = max(heading.first for heading in shape.headings) <= len(places)
    has_threadid = any(node.key == THREADID for place in places for node in place.node.walk())
    is_alone = len(places) == 1
    return (
        are_serial_numbers
        or (has_threadid and (not has_file or (is_alone and len(path) <= 1)))
        or (is_alone and not has_file and shape.doubt is not None)
    )


def _has_routine_word(shape: Shape) -> bool:
    return bool(_ROUTINE_WORD.search(shape.headings[0].place.node.key))


def _inner_routine_word(shape: Shape) -> Node | None:
    if _has_routine_word(shape):
        return None
    inner = (place.node for heading in shape.headings for place in heading.place.below())
    return next((node for node in inner if _ROUTINE_WORD.match(node.key) and any(pairs_in(node))), None)


def _rank(shape: Shape) -> tuple[bool, bool, bool, bool]:
    has_records = bool(shape.lines) or (bool(shape.doubt) and any(each.place.inner for each in shape.headings))
    has_file = any(heading.place.file for heading in shape.headings)
    return shape.has_linecount, has_records, has_file, shape.doubt is None


def _is_kin(shape: Shape, other: Shape) -> bool:
    """The same element in another place, or `function` beside `subroutine`."""
    is_same_element = shape.headings[0].place.node.key == other.headings[0].place.node.key
    return shape.tags == other.tags and (is_same_element or (_has_routine_word(shape) and _has_routine_word(other)))


def _doubt(chosen: list[tuple[_Path, Shape]], found: list[tuple[_Path, Shape]]) -> str | None:
    path, leader = chosen[0]
    if doubt := next((shape.doubt for _, shape in chosen if shape.doubt), None):
        return doubt
    if leader.has_linecount:
        return None
    siblings = [shape for at, shape in found if at[:-1] == path[:-1] and shape.tags == leader.tags]
    rivals = [*(shape for _, shape in chosen), *(() if _has_routine_word(leader) else siblings)]
    if rival := next((shape for shape in rivals if not _is_kin(shape, leader)), None):
        first, second = (decode(shape.headings[0].place.node.tag) for shape in (leader, rival))
        return f"both <{first}> and <{second}> could be the routines"
    return None


def _unplaced(root: Place, headings: list[Heading]) -> Iterator[Node]:
    routines = {heading.place for heading in headings}
    name_keys = {(heading.place.node.key, heading.name.key) for heading in headings}
    line_keys = {(heading.place.node.key, heading.line.key) for heading in headings}
    for holder in root.below():
        if holder not in routines and not routines.isdisjoint(holder.inner):
            for node in (place.node for place in holder.inner if place not in routines):
                has_name = any((node.key, child.key) in name_keys and is_name(child) for child in node.children)
                if has_name or any((node.key, child.key) in line_keys and child.integer for child in node.children):
                    yield node
