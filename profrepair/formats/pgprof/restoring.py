"""Guesses the edits that would undo line breaks or a repeated write. The caller reads the result to test a guess."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from profrepair.core.findings import Rule
from profrepair.core.repairs import Edit, safe
from profrepair.core.text import plural
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.common_rules import REPEATED_RECORDS
from profrepair.formats.pgprof import rules, vocabulary
from profrepair.formats.pgprof.document import Document
from profrepair.formats.pgprof.text_syntax import COLUMN, RECORD_TYPES, is_whole_record

_MOST_LINES_OF_A_RECORD = 8
_MOST_EQUAL_LINES_TRIED = 200
_MOST_REPEATS_TRIED = 3
_KNOWN_COLUMNS = {
    column.encode() for columns in (vocabulary.REGION_COLUMNS, vocabulary.KERNEL_COLUMNS) for column in columns.values()
}
# A tag without attributes, or a value of one word, with a line break in it.
_SPLIT_TAG_OR_VALUE = re.compile(rb"</?[\w.:-]*+(\r?\n)/?[\w.:-]*+(?=>)|>[^<>\s]++(\r?\n)[^<>\s]++(?=<(?:\r?\n)?/)")


class Guess(NamedTuple):
    """Edits that may give the original bytes back, with the finding to report if they do."""

    rule: Rule
    message: str
    description: str
    proof: str
    edits: list[Edit]


def guesses(document: Document, is_tagged: bool) -> Iterator[Guess]:
    # Tags count nothing, so a loss between two similar elements cannot be told from a repeat.
    for edit in () if is_tagged else islice(_repeats(document), _MOST_REPEATS_TRIED):
        message = f"{plural(edit.end - edit.start, 'byte')} from this line on were written twice"
        proof = "each dropped byte stays in the first copy"
        yield Guess(REPEATED_RECORDS, message, "dropped the bytes that were written twice", proof, [edit])
    if joins := list(_joins_in_tags(document) if is_tagged else _joins_in_text(document)):
        message, proof = "a line break splits this record", "the pieces make a whole record in one way only"
        yield Guess(rules.SPLIT_RECORD, message, "joined the lines of split records", proof, joins)


def flag(guess: Guess, document: Document, findings: Collector) -> None:
    start = guess.edits[0].start
    findings.flag(
        guess.rule,
        guess.message,
        line=document.line_at(start),
        excerpt=document.line_from(document.data.rfind(b"\n", 0, start) + 1),
        count=len(guess.edits),
        repair=safe(guess.description, *guess.edits, proof=guess.proof),
        effect=rules.MAY_BE_REFUSED,
    )


def _joins_in_tags(document: Document) -> Iterator[Edit]:
    return (Edit(*match.span(match.lastindex or 0)) for match in _SPLIT_TAG_OR_VALUE.finditer(document.data))


def _joins_in_text(document: Document) -> Iterator[Edit]:
    lines = document.data[document.start : document.end].splitlines(keepends=True)
    offset, index = document.start, 0
    while index < len(lines):
        count, record = 1, None
        if RECORD_TYPES.intersection(lines[index].split()[:1]) and not is_whole_record(lines[index]):
            # The last line may be a program's output after a cut. Only `g` and `k` have digits enough to refute that.
            end = len(lines) if lines[index].startswith((b"g", b"k")) else len(lines) - 1
            count, record = _first_join(lines[index : min(index + _MOST_LINES_OF_A_RECORD, end)])
        text = b"".join(lines[index : index + count])
        if record:
            yield Edit(offset, offset + len(text.rstrip(b"\r\n")), record)
        offset, index = offset + len(text), index + count


def _first_join(lines: list[bytes]) -> tuple[int, bytes | None]:
    """How many of the lines make a whole record, and that record."""
    pieces = [line.rstrip(b"\r\n") for line in lines]
    for count in range(2, len(pieces) + 1):
        # A terminal breaks a line anywhere. A mail program puts the break in place of a blank.
        joined = [separator.join(pieces[:count]) for separator in (b" ", b"")]
        records = list({tuple(each.split()): each for each in joined if _is_one_record(each)}.values())
        if len(records) > 1:
            # Only the label of a column has blanks in it, and then the usual labels decide.
            records = [each for each in records if _KNOWN_COLUMNS.issuperset(COLUMN.findall(each) or [each])]
        if len(records) == 1:
            return count, records[0]
    return 1, None


def _is_one_record(text: bytes) -> bool:
    """A name with blanks may hold a line of a program's output, so only a name of one word is joined."""
    words = text.split()
    return is_whole_record(text) and len(words) == {b"f": 2, b"r": 9}.get(words[0], len(words))


def _repeats(document: Document) -> Iterator[Edit]:
    """The second copy of each run of bytes that directly follows itself and holds a whole line (a tandem repeat)."""
    data = np.frombuffer(document.data, np.uint8)
    reached = 0
    for offset, length in islice(_equal_lines(document), _MOST_EQUAL_LINES_TRIED):
        if offset < reached:
            continue
        low, high = max(offset - length, length), min(offset + length, len(data))
        differences = low + np.flatnonzero(data[low:high] != data[low - length : high - length])
        start = int(differences[differences < offset].max(initial=low - 1)) + 1
        end = int(differences[differences >= offset].min(initial=high))
        if end - start >= length:
            start = min(offset, end - length)
            reached = start + length
            # Two writes of different runs can begin alike, but they do not have the same measurements.
            copy = document.data[start:reached]
            if b"PROF " not in copy or b"\nr " in copy:
                yield Edit(start, reached)


def _equal_lines(document: Document) -> Iterator[tuple[int, int]]:
    """The offset of each line that equals an earlier one, and the distance to that one."""
    seen: dict[bytes, int] = {}
    offset = 0
    for line in document.data.splitlines(keepends=True):
        if line in seen and line.strip():
            yield offset, offset - seen[line]
        seen[line] = offset
        offset += len(line)
