"""Files that were written more than once: a repeated block, or the start of another write.

These are only proposals. One counts as proven when the file without its bytes has no surplus of rows.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from profrepair.core.repairs import Edit
from profrepair.formats.tau.text.grammar import AGGREGATES, SECOND_FIRST_LINE

_LINE = re.compile(rb"[^\n]*\n")
_NAME = re.compile(rb'^[ \t]*"(.*)"(?: [^\s"]+){4}', re.MULTILINE)
_TIMER = re.compile(rb'\n[ \t]*"[^\n]+"(?: \S+){4,6} GROUP="')
_SECTOR_BYTES = 512
_MOST_COMPARISONS = 1000
_MOST_DIGITS = 7


class Proposal(NamedTuple):
    removals: list[Edit]
    is_repeat: bool
    """Otherwise the bytes are all that is left of an earlier write."""

    def applied_to(self, data: bytes) -> bytes:
        starts = [0, *(edit.end for edit in self.removals)]
        ends = [*(edit.start for edit in self.removals), len(data)]
        return b"".join(data[start:end] for start, end in zip(starts, ends, strict=True))


def proposals(data: bytes, has_rows: bool) -> Iterator[Proposal]:
    """`has_rows` says whether whole rows come before any second first line."""
    second = SECOND_FIRST_LINE.search(data, data.find(b"templated_functions"))
    if second:
        # The digits of its count may be glued to those at which the first write ends.
        for start in range(second.start(), second.start() - _MOST_DIGITS, -1):
            if not data[start : start + 1].isdigit():
                break
            if not has_rows or data.startswith(data[:start], start):
                yield Proposal([Edit(0, start)], is_repeat=False)
        return
    tried: list[list[Edit]] = [[]]
    blocks = _repeated_blocks(data)
    # Healthy files repeat user events, so the longest block may be the only fault.
    longest = sorted(blocks, key=lambda edit: edit.start - edit.end)[:1]
    events = data.find(b" aggregates") % (len(data) + 1)
    lines = _repeated_lines(data)
    for removals in (longest, blocks, [edit for edit in lines if edit.start < events], lines):
        if removals not in tried:
            tried.append(removals)
            yield Proposal(removals, is_repeat=True)


def is_one_write(data: bytes, removal: Edit) -> bool:
    """Does this repeat show that both copies come from one process?

    Ranks share headings and often user events, so one rank that is written over another can repeat those too.
    """
    text = data[removal.start : removal.end]
    if _TIMER.search(text + text) or len(text) % _SECTOR_BYTES == 0:
        return True
    is_whole_lines = data[removal.start - len(text) - 1] == text[-1] == ord("\n")
    return is_whole_lines and (removal.end < len(data) or not AGGREGATES.fullmatch(text))


def has_repeated_names(rows: bytes) -> bool:
    names = _NAME.findall(rows)
    return len(set(names)) < len(names)


def _repeats(data: bytes) -> Iterator[tuple[int, int, int]]:
    """For each line that has stood before: where it last stood, its start and its end."""
    seen: dict[bytes, int] = {}
    for line in _LINE.finditer(data, 0, data.rfind(b"\n") + 1):
        if line[0] in seen and line[0].strip():
            yield seen[line[0]], *line.span()
        seen[line[0]] = line.start()


def _repeated_lines(data: bytes) -> list[Edit]:
    return [Edit(start, end) for _, start, end in _repeats(data) if data[start:end].lstrip().startswith(b'"')]


def _repeated_blocks(data: bytes) -> list[Edit]:
    """Stretches that hold a whole line and directly follow their own copy."""
    removals: list[Edit] = []
    comparisons = done = 0
    for earlier, start, _ in _repeats(data):
        if start < done:
            continue
        size = start - earlier
        end = start + _shared_length(data, earlier, start, size)
        if end - size >= max(done, size) and data[end - 2 * size : end - size] == data[end - size : end]:
            removals.append(Edit(end - size, end))
            done = end
        elif (comparisons := comparisons + 1) == _MOST_COMPARISONS:
            break
    return removals


def _shared_length(data: bytes, first: int, second: int, most: int) -> int:
    view, least = memoryview(data), 0
    while least < most:
        middle = (least + most + 1) // 2
        if data.startswith(view[first : first + middle], second):
            least = middle
        else:
            most = middle - 1
    return least
