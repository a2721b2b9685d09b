"""Finds damage that leaves the tags paired: text among them, broken values, and a second write."""

import re
from collections import Counter, defaultdict
from itertools import chain

from profrepair.core.findings import Severity
from profrepair.core.repairs import Edit, safe
from profrepair.core.text import decode, shorten
from profrepair.formats.api.common_rules import STRAY_LINES, UNREADABLE_ROW
from profrepair.formats.api.reading import Reading
from profrepair.formats.pgprof import rules, vocabulary
from profrepair.formats.pgprof.candidates import LINECOUNT, THREADID
from profrepair.formats.pgprof.document import Document
from profrepair.formats.pgprof.records import Contents
from profrepair.formats.pgprof.tags import Block, Node, key_of
from profrepair.formats.pgprof.text_syntax import NUMBER

_OWN_RECORDS = ("routine", "statement", "region", "kernel")
_OWN_FIELDS = ("name", "line", *vocabulary.OWN_VALUES)
_OWN_NUMBERS = {"line", LINECOUNT, THREADID, *(key_of(tag.encode()) for tag in vocabulary.OWN_VALUES)}
_LINE_END = re.compile(rb"(?:[ \t]*+\r?\n)?")


def is_own_root(node: Node) -> bool:
    """Did profrepair write it, so that the meaning of its tags is known?"""
    return vocabulary.OWN_ROOT.items() <= {child.key: child.value for child in node.children}.items()


def second_write(block: Block) -> Node | None:
    """The outermost element of another profile, which begins within a profile that was cut short."""
    for root in block.roots[-1:] if block.is_cut else ():
        for node in (node for child in root.children for node in child.walk() if node.key == root.key):
            if is_own_root(node) or any(inner.key == THREADID for inner in node.walk()):
                return node
    return None


class TagDamage:
    """Reports what it finds to `reading`, and notes in `contents` what only an earlier loss can explain."""

    def __init__(self, document: Document, contents: Contents, reading: Reading) -> None:
        self._document, self._contents, self._reading = document, contents, reading

    def check(self, block: Block) -> None:
        """Also takes stray text out of profrepair's own elements, where it can be no value."""
        own = [root for root in block.roots if is_own_root(root)]
        for root in own:
            self._check_own(root)
        if block.multiline_fields:
            self._check_multiline(block, is_own=bool(own))

    def _check_own(self, root: Node) -> None:
        records = []
        for node in root.parents():
            self._remove_text(node)
            for field in [child for child in node.children if not child.is_number and child.key in _OWN_NUMBERS]:
                # An empty `linecount` is reported as a missing one.
                if not NUMBER.match((field.value or "").encode()) and (field.value or field.key != LINECOUNT):
                    self._flag(field, f"this <{decode(field.tag)}> holds no number")
            if node.key in _OWN_RECORDS:
                records.append(node)
        self._check_fields(records)

    def _remove_text(self, node: Node) -> None:
        document = self._document
        for text in [child for child in node.children if child.is_loose_text]:
            node.children.remove(text)
            start, end = text.value_span
            content = document.data[start:end]
            if b"\n" in document.gap_before(start) and (line_end := _LINE_END.match(document.data, end)):
                end = line_end.end()
            is_piece = b"<" in content or b">" in content or all(map(NUMBER.match, content.split()))
            if is_piece:
                lost = "text that may have been part of a record was dropped"
                repair = safe("removed what may be pieces of records", Edit(start, end), lost=lost)
            else:
                repair = safe("removed stray lines", Edit(start, end), proof="it has no tag, and is in no value")
            self._reading.flag(
                STRAY_LINES,
                "this text may be part of a broken record" if is_piece else "this text is not part of the profile",
                line=document.line_at(start),
                excerpt=document.excerpt_at(start),
                repair=repair,
                severity=None if is_piece else Severity.WARNING,
                effect=rules.EFFECT_UNKNOWN,
            )

    def _check_fields(self, records: list[Node]) -> None:
        """Each field stands once in a record, and a field that most records have is in all of them."""
        tags = [[child.tag for child in record.children if child.value is not None] for record in records]
        counts = Counter(chain.from_iterable(tags))
        usual = {tag for tag in map(str.encode, _OWN_FIELDS) if 2 * counts[tag] > len(records)}
        for record, fields in zip(records, tags, strict=True):
            if len(distinct := set(fields)) < len(fields):
                [(tag, _)] = Counter(fields).most_common(1)
                self._flag(record, f"this <{decode(record.tag)}> has more than one <{shorten(decode(tag))}>")
            elif missing := usual - distinct:
                message = f"this <{decode(record.tag)}> lacks its <{decode(min(missing))}>"
                self._contents.incomplete_records.append((self._document.line_at(record.start), message))

    def _check_multiline(self, block: Block, is_own: bool) -> None:
        """Under unknown tags a value may span lines, so only one that differs from its like is doubtful."""
        by_key: dict[str, list[Node]] = defaultdict(list)
        for node in block.multiline_fields:
            by_key[node.key].append(node)
        counts = Counter(node.key for root in block.roots for node in root.walk() if node.value)
        for key, nodes in by_key.items():
            if is_own and key in _OWN_NUMBERS:
                continue  # Reported as no number.
            for node in nodes if is_own or 2 * len(nodes) <= counts[key] else ():
                message = f"the value of this <{shorten(decode(node.tag))}> has a line break or other output in it"
                self._flag(node, message, None if is_own else Severity.WARNING)

    def _flag(self, node: Node, message: str, severity: Severity | None = None) -> None:
        self._reading.flag(
            UNREADABLE_ROW,
            message,
            line=self._document.line_at(node.start),
            excerpt=self._document.excerpt_at(node.start),
            severity=severity,
            effect=rules.MAY_BE_REFUSED,
        )
