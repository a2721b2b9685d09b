"""The tagged layout, which pgcollect wrote from PGI 13.10 to 15.4: its records, its thread numbers and its cuts."""

import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from profrepair.core.meaning import Kind
from profrepair.core.repairs import Edit, safe
from profrepair.core.text import decode, listed, shorten
from profrepair.formats.api.blocks import Line
from profrepair.formats.api.common_rules import NUL_BYTES
from profrepair.formats.api.reading import Reading
from profrepair.formats.pgprof import rules, vocabulary
from profrepair.formats.pgprof.candidates import (
    LINECOUNT,
    THREADID,
    Element,
    RoutineHeader,
    field_of,
    is_name,
    names_a_file,
)
from profrepair.formats.pgprof.document import Document
from profrepair.formats.pgprof.extents import Extents
from profrepair.formats.pgprof.records import Contents, LineCountSpan, Part, RawFields, Routine, RoutineKey, ThreadKey
from profrepair.formats.pgprof.structure import Structure, find_structure
from profrepair.formats.pgprof.tag_damage import TagDamage, is_own_root, second_write
from profrepair.formats.pgprof.tags import Block, Node

_CLOSING_TAG = re.compile(rb"</[A-Za-z_][\w.:-]*+\s*+>")
_ONLY_THREADID = "only the number of the one thread changes"


class TaggedReader:
    """Adds the routines in the tags to `contents`, and reports the defects of the tags to `reading`."""

    def __init__(self, document: Document, contents: Contents, reading: Reading) -> None:
        self._document, self._contents, self._reading = document, contents, reading
        self._is_own_file = False
        self._profile_starts: list[int] = []
        """Where each profile after the first begins."""

    def read(self, blocks: list[tuple[Block, str | None]], strays: list[Line]) -> None:
        """Each block comes with the source file that the text records before it name. `strays` stand outside them."""
        self._find_faults([block for block, _ in blocks], strays)
        roots = [root for block, _ in blocks for root in block.roots]
        nodes = [*roots, *chain.from_iterable(parent.children for root in roots for parent in root.parents())]
        threadids = [node for node in nodes if node.key == THREADID and node.value is not None]
        threadids.sort(key=lambda node: node.start)
        if self._reading.repairing:
            self._checksum(nodes)
        self._read_label(roots)
        structure = find_structure([(block.roots, file) for block, file in blocks])
        if structure.is_unconfirmed and not blocks[-1][0].is_cut and not self._is_in_source(structure.headers):
            line = structure.headers[0].line
            ambiguity = f"neither line records nor a source show that <{decode(line.tag)}> is a routine's first line"
            structure = Structure(structure.root, ambiguity=(line, ambiguity))
        self._flag_structure_faults([block for block, _ in blocks], structure)
        self._check_threads(threadids)
        self._find_later_profiles(roots, structure.headers)
        count_spans = _LineCountSpans(self._document, structure.headers, threadids)
        self._contents.routines += [self._routine(header, structure, count_spans) for header in structure.headers]
        if self._reading.builder:
            self._add_thread_fields(structure.root, {header.element for header in structure.headers}, "")

    def _find_faults(self, blocks: list[Block], strays: list[Line]) -> None:
        last = blocks[-1]
        if root := second_write(last):
            last.fault = last.fault or (root.start, "another profile begins here, within one that was cut short")
        for line in strays:
            if closing := _CLOSING_TAG.search(line.text):
                fault = f"{shorten(decode(closing[0]))} closes no tag"
                last.fault = last.fault or (line.offset + closing.start(), fault)
        damage = TagDamage(self._document, self._contents, self._reading)
        for block in () if last.fault else blocks:
            damage.check(block)

    def _checksum(self, nodes: list[Node]) -> None:
        numbers: dict[str, list[list[float]]] = defaultdict(list)
        for node in nodes:
            if node.value and node.key not in (THREADID, LINECOUNT) and not math.isnan(number := _float(node.value)):
                numbers[node.key].append([number])
        for key, rows in numbers.items():
            self._reading.checksum_values(rows, f"<{key}>")

    def _find_later_profiles(self, roots: list[Node], headers: list[RoutineHeader]) -> None:
        """An outermost element starts another profile if it repeats a routine, or if profrepair wrote it."""
        starts = [root.start for root in roots]
        routines: list[set[tuple[int, RoutineKey]]] = [set() for _ in roots]
        for header in headers if len(roots) > 1 else ():
            index = bisect_right(starts, header.line.start) - 1
            if roots[index] is not header.element.node:
                routines[index].add((header.element.thread, _key_of(header)))
        seen: set[tuple[int, RoutineKey]] = set()
        for root, own in zip(roots, routines, strict=True):
            if seen and (is_own_root(root) or not seen.isdisjoint(own)):
                self._profile_starts.append(root.start)
                line, excerpt = self._document.line_at(root.start), self._document.excerpt_at(root.start)
                self._reading.flag(rules.JOINED_RUNS, "another profile begins here", line=line, excerpt=excerpt)
                seen = set()
            seen |= own

    def _thread_of(self, element: Element) -> ThreadKey:
        context = bisect_right(self._profile_starts, element.node.start)
        return element.process if self._is_own_file else 0, context, element.thread

    def _is_in_source(self, headers: list[RoutineHeader]) -> bool:
        extents = Extents(self._reading.sources, self._reading.path)
        return any(extents.line_count(_key_of(header), 1)[0] for header in headers)

    def _read_label(self, roots: list[Node]) -> None:
        self._is_own_file = any(map(is_own_root, roots[:1]))
        if self._is_own_file:
            attributes = {child.key: child.value or "" for child in roots[0].children}
            self._contents.metadata |= {key: attributes[key] for key in vocabulary.OWN_METADATA if key in attributes}

    def _flag_structure_faults(self, blocks: list[Block], structure: Structure) -> None:
        document, flag = self._document, self._reading.flag
        holes = (document.data.find(b"\0", block.start, block.end) for block in blocks)
        if (hole := max(holes)) >= 0:
            effect = "pgprof is likely to refuse the file."
            flag(NUL_BYTES, "there are NUL bytes among the tags", line=document.line_at(hole), effect=effect)
        elif fault := next((block.fault for block in blocks if block.fault), None):
            flag(rules.BROKEN_TAGS, fault[1], line=document.line_at(fault[0]), excerpt=document.excerpt_at(fault[0]))
        elif structure.ambiguity:
            self._flag_ambiguity(*structure.ambiguity)
        elif structure.headers or self._contents.routines or self._is_own_file:
            for node in structure.incomplete:
                self._flag_ambiguity(node, f"this <{decode(node.tag)}> lacks its name or its first line")
            if not structure.incomplete:
                return
        elif blocks[-1].is_cut:
            return
        elif any(map(is_name, structure.root.node.walk())):
            flag(rules.AMBIGUOUS_STRUCTURE, "the structure is ambiguous: no routine was found, so nothing is changed")
        else:
            return
        self._contents.is_ambiguous = True

    def _flag_ambiguity(self, node: Node, ambiguity: str) -> None:
        self._reading.flag(
            rules.AMBIGUOUS_STRUCTURE,
            f"the structure is ambiguous: {shorten(ambiguity)}, so nothing is changed",
            line=self._document.line_at(node.start),
            excerpt=self._document.excerpt_at(node.start),
        )

    def _check_threads(self, threadids: list[Node]) -> None:
        numbers = {node.integer for node in threadids}
        if not numbers or 0 in numbers:
            return
        line, excerpt = self._document.line_at(threadids[0].start), self._document.excerpt_at(threadids[0].start)
        if numbers != {1}:
            values = listed(dict.fromkeys(shorten(node.value or "empty", 20) for node in threadids))
            self._reading.flag(rules.NO_THREAD_ZERO, f"threadid is {values}, and never 0", line=line, excerpt=excerpt)
            return
        self._contents.has_wrong_threadid = True
        repair = safe("set threadid to 0", *(Edit(*node.value_span, b"0") for node in threadids), proof=_ONLY_THREADID)
        self._reading.flag(
            rules.WRONG_THREADID,
            "the only thread has threadid 1, not 0",
            line=line,
            excerpt=excerpt,
            repair=None if self._contents.is_ambiguous else repair,
        )

    def _routine(self, header: RoutineHeader, structure: Structure, count_spans: "_LineCountSpans") -> Routine:
        element, count = header.element, field_of(header.element.node, LINECOUNT)
        routine = Routine(
            key=_key_of(header),
            thread=self._thread_of(element),
            profile_line=self._document.line_at(header.line.start),
            excerpt=self._document.excerpt_at(header.line.start),
            line_count=count.integer or None if count else None,
            count_span=None if self._contents.is_ambiguous else count_spans.of(header, count),
            is_tagged=True,
            has_guessed_lines=structure.has_guessed_lines,
        )
        self._read_children(element.node, routine, routine, structure.lines, {header.name, header.line, count}, "")
        self._take_own_values(routine)
        return routine

    def _read_children(
        self,
        node: Node,
        routine: Routine,
        owner: Routine | Part,
        lines: dict[Node, Node],
        used: set[Node | None],
        path: str,
    ) -> None:
        """Add the line records under `node` to the routine, and every other value to the raw fields of its owner."""
        for child in node.children:
            if line := lines.get(child):
                self._add_part(child, line, routine, owner, lines)
                continue
            name = path + decode(child.tag)
            if child.value is not None and child not in used:
                owner.raw.append((name, child.value))
            if child.children:
                self._read_children(child, routine, owner, lines, used, f"{name}/")

    def _add_part(
        self, node: Node, line: Node, routine: Routine, owner: Routine | Part, lines: dict[Node, Node]
    ) -> None:
        name = field_of(node, "name") or _last_name_before(line, node)
        parent = owner if isinstance(owner, Part) else None
        part = Part(
            Kind.LINE,
            line.integer or 0,
            self._document.line_at(line.start),
            name.value if name else None,
            parent=parent,
        )
        routine.parts.append(part)
        count = len(routine.parts)
        if node.value is not None and node is not line:
            part.raw.append((decode(node.tag), node.value))
        self._read_children(node, routine, part, lines, {name, line}, "")
        # The kind is only a label, so the name of the tag may decide it.
        if "kernel" in node.key:
            part.kind = Kind.KERNEL
        elif "region" in node.key or (len(routine.parts) > count and not self._is_own_file):
            part.kind = Kind.REGION
        self._take_own_values(part)

    def _take_own_values(self, owner: Routine | Part) -> None:
        if self._is_own_file:
            raw = dict(owner.raw)
            owner.calls, owner.time, owner.cost = (_float(raw.get(name)) for name in vocabulary.OWN_VALUES)

    def _add_thread_fields(self, element: Element, routines: set[Element], path: str) -> None:
        """Values outside the routines go to their thread."""
        inner = {each.node: each for each in element.inner}
        for child in element.node.children:
            name = path + decode(child.tag)
            if child.value is not None and not (self._is_own_file or child.key == THREADID or names_a_file(child)):
                self._raw_fields(element).append((name, child.value))
            if child in inner and inner[child] not in routines:
                self._add_thread_fields(inner[child], routines, f"{name}/" if name else "")
        if self._is_own_file and element.node.key == "thread":
            self._raw_fields(element)

    def _raw_fields(self, element: Element) -> RawFields:
        threads = self._contents.threads
        key = self._thread_of(element)
        if not any(node.key == THREADID for node in element.node.children) and self._contents.routines:
            key = key if element.thread else self._contents.routines[0].thread
        return threads.setdefault(key, [])


class _LineCountSpans:
    """Finds where each routine's `linecount` belongs, and spells it in the style of the file."""

    def __init__(self, document: Document, headers: list[RoutineHeader], threadids: list[Node]) -> None:
        self._document = document
        self._example = next(filter(None, (field_of(each.element.node, LINECOUNT) for each in headers)), None)
        self._threadid = threadids[0].tag if threadids else None

    def of(self, header: RoutineHeader, count: Node | None) -> LineCountSpan | None:
        data, line = self._document.data, header.line
        if count:
            if count.value_span != (0, 0):
                return LineCountSpan(*count.value_span)
            return LineCountSpan(count.start, count.end, b"<%s>" % count.tag, b"</%s>" % count.tag)
        model = self._example if self._example and self._example.value_span != (0, 0) else line
        if line.is_attribute != model.is_attribute or (line.is_attribute and model is line):
            return None
        gap = self._document.gap_before(line.start)
        if b"\n" not in gap and model is not line:
            gap = self._document.gap_before(model.start)
        before, after = data[model.start : model.value_span[0]], data[model.value_span[1] : model.end]
        if model is line:
            tag = self._example.tag if self._example else self._spelling(line.tag)
            if line.children or b"<!" in before + after:
                before, after = b"<%s>" % tag, b"</%s>" % tag
            else:
                before, after = before.replace(line.tag, tag, 1), re.sub(rb"(?<=</)[^\s>]+", tag, after)
        return LineCountSpan(line.end, line.end, gap + before, after)

    def _spelling(self, line_tag: bytes) -> bytes:
        prefix, colon, line_name = line_tag.rpartition(b":")
        model = self._threadid.rpartition(b":")[2] if self._threadid else line_name
        if model.isupper():
            first, second = b"LINE", b"COUNT"
        else:
            first = b"Line" if model[:1].isupper() else b"line"
            second = b"count" if model[1:].islower() or not self._threadid else b"Count"
        return prefix + colon + first + (model[6:-2] if self._threadid else b"") + second


def closing_tags(document: Document, block: Block) -> Iterator[bytes]:
    """What closes a cut block, each tag indented as its opening tag is."""
    for node in reversed(block.unclosed):
        gap = document.gap_before(node.start)
        if node is block.unclosed[0] and b"\n" not in gap:
            gap = document.line_end + gap
        if b"\n" not in document.data[node.start : block.complete_until].rstrip():
            gap = b""
        yield b"%s</%s>" % (gap, node.tag)


def _last_name_before(line: Node, record: Node) -> Node | None:
    earlier = (child for child in reversed(record.children) if child.start < line.start)
    return next((child for child in earlier if is_name(child) and not child.is_attribute), None)


def _key_of(header: RoutineHeader) -> RoutineKey:
    return RoutineKey(header.element.file, header.name.value or "", header.first_line)


def _float(text: str | None) -> float:
    try:
        return float(text or "nan")
    except ValueError:
        return math.nan
