"""Turns tags into a tree that knows the place of every byte.

An XML parser will not do: the tags are not known to be XML, they may stand among text records or be cut anywhere,
and a repair needs offsets. Declarations are skipped, so no entity is ever defined, expanded or fetched.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from profrepair.core import limits
from profrepair.core.errors import LimitError
from profrepair.core.text import decode, shorten
from profrepair.formats.pgprof.text_syntax import NUMBER

_NAME = rb"[A-Za-z_][\w.:-]*+"
# No part of a tag matches `<`, so a failed match never looks past the next one.
_TOKEN = re.compile(
    rb"<(?:(?P<plain>%b)>(?P<value>[^<]*+)</(?P=plain)>"
    rb"|(?P<open>%b)(?P<attributes>[\s/](?>(?:[^<>\"']++|\"[^<\"]*+\"|'[^<']*+')*))?>"
    rb"|/(?P<close>%b)\s*+>"
    rb"|(?P<special>!--|!\[CDATA\[|\?|![A-Za-z]))" % (_NAME, _NAME, _NAME)
)
# Most of a file is fields on one line, with no attribute, padding or escape.
_SIMPLE_FIELD = re.compile(
    rb"\s*+(?P<start><)(?P<tag>%b)>"
    rb"(?P<value>(?P<integer>\d{1,18}+)|(?P<decimal>\d++\.\d++)|[^<&\s]++(?>(?: [^<&\s]++)*))</(?P=tag)>" % _NAME
)
_ATTRIBUTE = re.compile(rb"(?<=\s)(%b)\s*+=\s*+(?:\"([^\"]*+)\"|'([^']*+)'|([^\s/]++))" % _NAME)
_ENDS = {b"!--": b"-->", b"![CDATA[": b"]]>", b"?": b"?>"}
_DECLARATION = re.compile(rb"(?>(?:[^\[>]++|\[(?>(?:[^\]\"']++|\"[^\"]*+\"|'[^']*+')*)\])*)>")
_ESCAPE = re.compile(r"&(?:lt|gt|amp|quot|apos|#[0-9]{1,7}|#x[0-9a-fA-F]{1,6});")
_PIECE_OF_TAG = re.compile(rb"\s*+([<>]|/?(?!operator)[\w.:-]++>)")
_BLANKS = re.compile(rb"\s*+")
_TEXT_RECORD = re.compile(rb"\n(?:z\s*+\Z|[frlp] \S)")
_RECORD = re.compile(rb"</|" + _TEXT_RECORD.pattern)
OPENING = re.compile(rb"[ \t]*+<[A-Za-z_?!]")


@dataclass(slots=True, eq=False)
class Node:
    """An element or an attribute. One that has a `value` is a field; one that has `children` is a record."""

    tag: bytes
    key: str
    """The tag in lower case, without a namespace and without `_`, `-` and `.`."""
    start: int
    end: int
    value: str | None = None
    value_span: tuple[int, int] = (0, 0)
    integer: int | None = None
    is_number: bool = False
    """The value is plain digits, with or without a decimal point. It is then neither a name nor a file."""
    children: list["Node"] = field(default_factory=list)
    is_attribute: bool = False
    is_loose_text: bool = False
    """Text among the tags, read as a field that has its element's name."""

    def walk(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            if node.children:
                waiting += reversed(node.children)

    def parents(self) -> Iterator["Node"]:
        """Like `walk`, but quicker, since it leaves out the nodes that have no children."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += [child for child in reversed(node.children) if child.children]

    def set_value(self, data: bytes, start: int, end: int, is_literal: bool = False) -> "Node":
        raw = data[start:end]
        bare = raw.strip()
        start += len(raw) - len(raw.lstrip())
        self.value_span = (start, start + len(bare))
        self.value = decode(bare)
        if bare.isdigit() and len(bare) <= 18:
            self.integer, self.is_number = int(bare), True
        elif b"&" in bare and not is_literal:
            self.value = _ESCAPE.sub(lambda escape: html.unescape(escape[0]), self.value)
        return self


@dataclass
class Block:
    """Tags that follow one another."""

    start: int
    end: int
    roots: list[Node] = field(default_factory=list)
    is_cut: bool = False
    unclosed: list[Node] = field(default_factory=list)
    """What a cut left open and is worth keeping, outermost first."""
    complete_until: int = 0
    fault: tuple[int, str] | None = None
    """The first place where the tags do not pair up, and how."""
    multiline_fields: list[Node] = field(default_factory=list)
    """The fields with a line break between their tags, unless they hold one number or nothing."""


@dataclass(slots=True)
class _OpenElement:
    """An element whose closing tag has not been read yet. `texts` are spans, each with whether it is CDATA."""

    node: Node
    inner_start: int
    texts: list[tuple[int, int, bool]] = field(default_factory=list)
    has_elements: bool = False


@lru_cache(maxsize=1024)
def key_of(tag: bytes) -> str:
    return decode(tag.rpartition(b":")[2].translate(None, b"_-.").lower())


def scan(data: bytes, start: int, end: int) -> Block:
    """Read from the tag at `start` until no tag is open and none follows. What is whole is kept."""
    return _Scanner(data, start, end).run()


class _Scanner:
    """A tolerant parser: it notes the first fault in the block, and goes on."""

    def __init__(self, data: bytes, start: int, end: int) -> None:
        self._data, self._end = data, end
        self._block = Block(start, start, complete_until=start)
        self._open: list[_OpenElement] = []

    def run(self) -> Block:
        data, block = self._data, self._block
        position: int | None = block.start
        while position is not None:
            block.end = position
            if self._open:
                block.end = position = self._take_simple_fields(position)
                token = _TOKEN.search(data, position, self._end)
            elif not (token := _TOKEN.match(data, self._after_blanks(position), self._end)):
                return block
            if token is None:
                break
            if self._open and data[position : token.start()].strip():
                self._add_text(position, token.start())
            position = self._take(token)
            if position is None and (record := _RECORD.search(data, token.end(), self._end)):
                # This is no cut: whole records follow, and must not be dropped with it.
                self._fail(token.start(), "a comment or declaration is never closed")
                self._close_all(token.start())
                block.end = record.start()
                return block
        self._stop_at_end_of_data()
        return block

    def _take_simple_fields(self, position: int) -> int:
        """A fast path for what `_take` would read one token at a time. Gives the position after the last field."""
        data, parent, start = self._data, self._open[-1], position
        add = parent.node.children.append
        while match := _SIMPLE_FIELD.match(data, position, self._end):
            _, tag, value, digits, decimal = match.groups()
            position = match.end()
            integer, is_number = int(digits) if digits else None, bool(digits or decimal)
            text, span = decode(value), match.span("value")
            add(Node(tag, key_of(tag), match.start("start"), position, text, span, integer, is_number))
        if position > start:
            parent.has_elements, self._block.complete_until = True, position
        return position

    def _add_text(self, start: int, end: int) -> None:
        self._open[-1].texts.append((start, end, False))
        if self._open[-1].has_elements and (piece := _PIECE_OF_TAG.match(self._data, start, end)):
            self._fail(piece.start(1), "there is a piece of a tag among the whole tags")

    def _after_blanks(self, position: int) -> int:
        blanks = _BLANKS.match(self._data, position, self._end)
        return blanks.end() if blanks else position

    def _take(self, token: re.Match[bytes]) -> int | None:
        """Gives the position after the token, or None if the data ends within it."""
        if tag := token["plain"]:
            node = Node(tag, key_of(tag), *token.span()).set_value(self._data, *token.span("value"))
            self._add(node)
            if b"\n" in token["value"] and node.value and not NUMBER.match(token["value"].strip()):
                self._block.multiline_fields.append(node)
        elif token["open"]:
            self._begin(token)
        elif token["close"]:
            self._close(token)
        else:
            return self._skip(token)
        return token.end()

    def _skip(self, token: re.Match[bytes]) -> int | None:
        if (ending := _ENDS.get(token["special"])) is None:
            declaration = _DECLARATION.match(self._data, token.end(), self._end)
            return declaration.end() if declaration else None
        if (found := self._data.find(ending, token.end(), self._end)) < 0:
            return None
        if ending == b"]]>" and self._open:
            self._open[-1].texts.append((token.end(), found, True))
        elif not self._open:
            self._block.complete_until = found + len(ending)
        return found + len(ending)

    def _add(self, node: Node) -> None:
        self._block.complete_until = node.end
        if self._open:
            self._open[-1].node.children.append(node)
            self._open[-1].has_elements = True
        else:
            self._block.roots.append(node)

    def _begin(self, token: re.Match[bytes]) -> None:
        if len(self._open) >= limits.TAG_DEPTH:
            raise LimitError(f"its tags nest deeper than the limit of {limits.TAG_DEPTH}")
        node = Node(token["open"], key_of(token["open"]), *token.span())
        if token["attributes"]:
            for match in _ATTRIBUTE.finditer(self._data, *token.span("attributes")):
                attribute = Node(match[1], key_of(match[1]), *match.span(), is_attribute=True)
                node.children.append(attribute.set_value(self._data, *match.span(match.lastindex or 0)))
        if not token[0].endswith(b"/>"):
            self._open.append(_OpenElement(node, token.end()))
            return
        if len(node.children) == 1 and node.children[0].key in ("value", "val", "v"):
            node.set_value(self._data, *node.children.pop().value_span)
        elif not node.children:
            node.value = ""
        self._add(node)

    def _close(self, token: re.Match[bytes]) -> None:
        tag, depth = token["close"].lower(), len(self._open) - 1
        while depth >= 0 and self._open[depth].node.tag.lower() != tag:
            depth -= 1
        if depth < 0:
            self._fail(token.start(), f"{shorten(decode(token[0]))} closes no tag")
            return
        if depth < len(self._open) - 1:
            outer = self._open[depth]
            is_bare = not any(each.has_elements for each in self._open[depth:])
            if is_bare and b"\n" not in self._data[outer.inner_start : token.start()].strip():
                # A name such as `<unknown>` or `sum<double>`, written without escapes.
                outer.texts = [(outer.inner_start, token.start(), False)]
                del self._open[depth + 1 :]
            else:
                self._fail_unclosed()
        while len(self._open) > depth:
            self._finish(token.start(), token.end())

    def _finish(self, inner_end: int, end: int) -> None:
        opened = self._open.pop()
        node, texts = opened.node, opened.texts
        node.end = end
        if opened.has_elements:
            loose = [
                Node(node.tag, node.key, *text[:2], is_loose_text=True).set_value(self._data, *text) for text in texts
            ]
            node.children = sorted([*node.children, *loose], key=lambda child: child.start) if loose else node.children
        elif len(texts) == 1:
            node.set_value(self._data, *texts[0])
        elif texts or not node.children:
            node.set_value(self._data, opened.inner_start, inner_end)
        self._add(node)

    def _fail(self, position: int, fault: str) -> None:
        self._block.fault = self._block.fault or (position, fault)

    def _fail_unclosed(self) -> None:
        node = self._open[-1].node
        self._fail(node.start, f"<{shorten(decode(node.tag))}> is never closed")

    def _stop_at_end_of_data(self) -> None:
        block = self._block
        if self._open and (record := _TEXT_RECORD.search(self._data, block.end, self._end)):
            self._fail_unclosed()
            block.end = record.start()
        else:
            block.is_cut, block.end = True, self._end
            # What holds no integer yet, such as a routine's name without its first line, is no record.
            while self._open and not any(node.integer is not None for node in self._open[-1].node.walk()):
                dropped = self._open.pop().node
                block.complete_until = dropped.start
            block.unclosed = [each.node for each in self._open]
            if self._open:
                block.complete_until = max(block.complete_until, self._open[-1].inner_start)
        self._close_all(block.complete_until)

    def _close_all(self, complete_until: int) -> None:
        while self._open:
            opened = self._open[-1]
            opened.texts = [text for text in opened.texts if text[1] <= complete_until]
            self._finish(complete_until, complete_until)
