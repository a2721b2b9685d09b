"""Sorts the lines of a pgprof.out into text records, blocks of tags, damaged lines and stray lines."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

from profrepair.core import limits
from profrepair.core.errors import LimitError, ProfrepairError
from profrepair.core.repairs import Edit
from profrepair.core.text import decode
from profrepair.formats.api.blocks import Line
from profrepair.formats.pgprof import invariants, tags, vocabulary
from profrepair.formats.pgprof.document import Document
from profrepair.formats.pgprof.records import Contents
from profrepair.formats.pgprof.text_records import NoRecordError, TextRecords, UnreadableError, first_number_of
from profrepair.formats.pgprof.text_syntax import NUMBER, RECORD_TYPES, is_whole_record

_HEADER = re.compile(rb"PROF [A-Z]++ \d++ \S++ \d++ \d++\s*+\Z")
_INTEGER_PART = re.compile(rb"[-+]?\d++")
_RECORD_STARTS = (b"\nr ", b"\nl ", b"\nz")
_KNOWN_WIDTHS = {b"r": 7, b"l": 7, b"g": len(vocabulary.REGION_COLUMNS), b"k": len(vocabulary.KERNEL_COLUMNS)}
"""How many values each record of measurements has in the known files."""


@dataclass
class Damage:
    """Lines that cannot be read, and the whole records after them that have lost their routine with them."""

    lines: list[Line]
    message: str
    orphans: list[Line] = field(default_factory=list)


class Scan:
    """Reads the text records into `contents`, and keeps the rest for the rules. It flags nothing itself."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.contents = Contents()
        self.text = TextRecords(self.contents)
        self.blocks: list[tuple[tags.Block, str | None]] = []
        """Each with the source file that the text records before it name."""
        self.damages: list[Damage] = []
        self.strays: list[Line] = []
        self.lines_with_commas: list[Line] = []
        self.last_record: Line | None = None
        self.cut_line: Line | None = None
        """The line from which a cut has left nothing whole."""
        self.line_removals: list[Edit] = []
        """The lines that a repair would take away, in order. The rules about lines fill it."""
        self._open_damage: Damage | None = None
        self._has_counted_tags = False
        data = document.data
        self._only_text = range(max(map(data.rfind, (b"</", b"/>"))) + 1, max(map(data.rfind, _RECORD_STARTS)) + 1)
        """From the last tag that closes to the last text record."""
        self._read_lines()
        self._drop_last_line_number()

    @property
    def has_tags(self) -> bool:
        return any(block.roots or block.is_cut or block.fault for block, _ in self.blocks)

    @property
    def is_empty(self) -> bool:
        """It has neither a record nor an element."""
        return self.last_record is None and not any(block.roots for block, _ in self.blocks)

    @property
    def has_broken_tags(self) -> bool:
        """No tag is read after the fault."""
        return any(block.fault for block, _ in self.blocks)

    def _read_lines(self) -> None:
        data, position, end = self.document.data, self.document.start, self.document.end
        while position < end:
            if (block := self._block_at(position)) is not None:
                self.blocks.append((block, self.text.file))
                rest = data.find(b"\n", block.end, end) + 1 or end
                position = block.end if data[block.end : rest].strip() else rest
                continue
            number = self.document.line_at(position)
            line = Line(data[position : data.find(b"\n", position, end) + 1 or end], position, number)
            if len(line.text) > limits.LINE_BYTES:
                raise LimitError(f"line {number:,} is longer than the limit of {limits.LINE_BYTES // limits.MIB} MiB")
            self._take(line)
            position = line.end

    def _block_at(self, position: int) -> tags.Block | None:
        data = self.document.data
        if not tags.OPENING.match(data, position) or (self.blocks and self.blocks[-1][0].fault):
            return None
        # A lone `<unknown>` among text records opens nothing.
        if position in self._only_text:
            return None
        if not self._has_counted_tags and data.count(b"<") + data.count(b"=") > limits.TAGS:
            raise LimitError(f"it has more tags and attributes than the limit of {limits.TAGS:,}")
        self._has_counted_tags = True
        block = tags.scan(data, position, self.document.end)
        return block if block.end > position else None

    def _take(self, line: Line) -> None:
        words = line.text.split()
        if words[:1] == [b"PROF"] and b"r" in words[6:]:
            raise ProfrepairError("its records are all on one line, so its line ends were lost in a copy or a paste")
        if not words:
            self.strays.append(line)
        elif (start := line.text.rfind(b"PROF ")) > 0 and line.text[:start].strip() and _HEADER.match(line.text, start):
            self._add_damage(line._replace(text=line.text[:start]), "another profile begins within this line")
            self._take(Line(line.text[start:], line.offset + start, line.number))
        elif not line.text.endswith(b"\n") and not self._is_whole_without_line_end(line, words):
            self.cut_line = line
        elif b"\0" in line.text:
            self._add_damage(line, "there are NUL bytes where records should be")
        elif self.text.is_closed and words[0] in (b"f", *_KNOWN_WIDTHS) and is_whole_record(line.text):
            self._add_leftover(line)
        elif self._open_damage and self._is_orphan(line, words):
            self._open_damage.orphans.append(line)
        else:
            self._take_record(line, words)

    def _take_record(self, line: Line, words: list[bytes]) -> None:
        waiting = self.text.pending_line_number
        try:
            self._refuse_odd_record(line, words)
            self.text.take(line, words)
        except UnreadableError as error:
            self._add_damage(line, f"this {decode(words[0])} record {error}")
            if words[0] == b"r":
                self.text.routine = None
        except NoRecordError:
            if len(words) > 5 and all(map(NUMBER.match, words[-5:])):
                self._add_damage(line, "this line ends as a record does, but does not begin as one")
            elif self._follows_damage(line):
                self._add_damage(line, "this line may be part of a broken record")
            else:
                self.strays.append(line)
        else:
            if waiting and words[0] in RECORD_TYPES - {b"g", b"k"} and len(waiting.text.split()) == 7:
                self.damages.append(Damage([waiting], "the g or k record that belongs to this l record is missing"))
            self.last_record = line
            if words[0] in (b"r", b"f", b"p", b"z", b"PROF"):
                self._open_damage = None
            if b"," in line.text and words[0] in _KNOWN_WIDTHS:
                self.lines_with_commas.append(line)

    def _refuse_odd_record(self, line: Line, words: list[bytes]) -> None:
        """Raises for a record that is likely to be a piece of one, or two pieces run together."""
        kind = words[0]
        if words[1:2] == [b"="]:
            raise NoRecordError  # A program's output, such as `t = 0.5`.
        if kind not in _KNOWN_WIDTHS:
            if self._follows_damage(line) and not is_whole_record(line.text) and kind not in (b"PROF", b"#"):
                raise NoRecordError
            return
        if kind in (b"g", b"k") and not self.text.has_accelerator_columns and len(words) <= _KNOWN_WIDTHS[kind]:
            return  # An unknown record.
        if is_whole_record(line.text):
            return
        values, known = _values_of(words), _KNOWN_WIDTHS[kind]
        if kind in (b"g", b"k"):
            if len(values) == known and len({len(_INTEGER_PART.sub(b"", value, 1)) for value in values[-3:]}) > 1:
                raise UnreadableError("ends in values with different numbers of digits")
            is_odd = len(values) > known
        elif len(values) < known:
            # The reader of `r` records judges whether the missing value is the line count.
            is_odd = kind == b"l"
        else:
            is_odd = not _ends_in_integers(values)
        if is_odd and not self._is_usual(kind, values):
            fault = (
                "lacks some of its numbers"
                if len(values) < known
                else "has a different number of values from the other records of its kind"
            )
            raise UnreadableError(fault)

    def _is_usual(self, kind: bytes, values: list[bytes]) -> bool:
        """Another version of PGI may write other fields, but then not in one record alone."""
        forms = self._forms[kind]
        same_width = forms[len(values), True] + forms[len(values), False]
        return same_width > forms.total() / 2 and forms[len(values), _ends_in_integers(values)] > 1

    @cached_property
    def _forms(self) -> dict[bytes, Counter[tuple[int, bool]]]:
        """For each type of record, how many have each width, with and without integers at the end."""
        forms: dict[bytes, Counter[tuple[int, bool]]] = {kind: Counter() for kind in _KNOWN_WIDTHS}
        for words in map(bytes.split, self.document.data.split(b"\n")):
            if words and words[0] in forms:
                values = _values_of(words)
                # A record with junk in it says nothing of how its writer writes.
                if words[0] in (b"g", b"k") or all(map(NUMBER.match, values)):
                    forms[words[0]][len(values), _ends_in_integers(values)] += 1
        return forms

    def _is_whole_without_line_end(self, line: Line, words: list[bytes]) -> bool:
        if words == [b"z"] or self.text.is_ended:
            return True
        if self.blocks and not self.text.headers:
            return not words[0].startswith(b"<")
        # The runtime's side file has no `z`, but its reals have a fixed number of digits.
        if self.text.headers or not is_whole_record(line.text):
            return False
        return (words[0] == b"g" and words[-1] != b"0") or words[0] == b"k"

    def _add_damage(self, line: Line, message: str) -> None:
        """Where the routine is unknown, all damage goes together: dropping a part would give orphans a new routine."""
        if self._open_damage and (self._follows_damage(line) or self._open_damage.orphans or not self.text.routine):
            self._open_damage.lines.append(line)
        else:
            self._open_damage = Damage([line], message)
            self.damages.append(self._open_damage)

    def _follows_damage(self, line: Line) -> bool:
        return self._open_damage is not None and self._open_damage.lines[-1].end == line.offset

    def _add_leftover(self, line: Line) -> None:
        """A shorter profile that is written over a longer one leaves the end of that one behind its `z`."""
        message = "records of another write follow the z record"
        if self._open_damage is None:
            self._add_damage(line, message)
        else:
            self._open_damage.message = message
            self._open_damage.orphans.append(line)

    def _is_orphan(self, line: Line, words: list[bytes]) -> bool:
        """After damage that may have hidden an `r` record, only lines that fit the last routine are its own."""
        routine, damage = self.text.routine, self._open_damage
        assert damage is not None
        if words[0] not in (b"l", b"g", b"k"):
            return False
        if routine is None or damage.orphans:
            return True
        if words[0] != b"l":
            # An accelerator record takes its line from the record before it.
            return self.last_record is None or self.last_record.offset < damage.lines[-1].offset
        if not is_whole_record(line.text) or len(words[1]) > 18:
            return False
        return not invariants.has_room_for(routine, int(words[1]), float(words[5].replace(b",", b".")) * 1e6)

    def _drop_last_line_number(self) -> None:
        """An `l` record that only gives the line of a `g` or `k` record is nothing without that record."""
        if (waiting := self.text.pending_line_number) is None:
            return
        if any(damage.lines[-1].offset > waiting.offset for damage in self.damages):
            return  # It goes in the pass after the damaged line has gone.
        self.strays = [line for line in self.strays if line.offset < waiting.offset]
        self.cut_line = waiting


def _values_of(words: list[bytes]) -> list[bytes]:
    return words[first_number_of(words) if words[0] == b"r" else 1 :]


def _ends_in_integers(values: list[bytes]) -> bool:
    """In the known files, only integers follow the times of an `r` or `l` record."""
    return all(value.isdigit() for value in values[5:])
