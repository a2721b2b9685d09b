"""Shows a plan as a unified diff. The edits say where to look, so a large file costs no more than a small one."""

import difflib
import io
import re
from collections.abc import Iterator, Sequence

from profrepair.core.repairs import Edit, unpacked
from profrepair.core.text import decode, plural, printable
from profrepair.engine.repair.changes import Change, file_changes
from profrepair.engine.repair.patched_file import apply_edits
from profrepair.engine.repair.planning import Plan

_CONTEXT_LINES = 2
_MOST_LINES_COMPARED = 400
_MOST_BYTES_SHOWN = 1 << 20
"""Of each side of a hunk. Nobody reads more, and escaped junk takes far more memory than its size."""
_HOLE = re.compile(rb"\0{64,}")


def diff_of(plan: Plan) -> str:
    lines = [line for change in file_changes(plan) for line in _file_diff(change, plan.run.format.is_binary)]
    lines += [f"Removed the empty folder {printable(folder)}" for folder in plan.removed_folders]
    return "".join(f"{line}\n" for line in lines)


def _file_diff(change: Change, is_binary: bool) -> Iterator[str]:
    was, now = (printable(path or "/dev/null") for path in (change.was, change.now))
    if change.was and change.was != change.now:
        yield f"Moved {was} to {now}"
    if change.patched is None:
        return
    if is_binary:
        yield f"Binary files {was} and {now} differ"
        return
    if change.was:
        original, edits = b"".join(change.patched.original()), list(unpacked(change.patched.edits))
    else:
        original, edits = b"", [Edit(0, 0, b"".join(change.patched.content()))]
    if not edits or original.startswith(b"\0"):
        yield f"Binary files {was} and {now} differ"
        return
    yield from (f"--- {was}", f"+++ {now}")
    line, position, growth = 1, 0, 0
    for start, end, group in _hunks(original, edits):
        line += original.count(b"\n", position, start)
        position = start
        shifted = [Edit(edit.start - start, edit.end - start, edit.text) for edit in group]
        old = original[start:end]
        new = b"".join(apply_edits(io.BytesIO(old), shifted))
        old_lines, new_lines = _line_count(old), _line_count(new)
        yield f"@@ -{line - (not old)},{old_lines} +{line + growth - (not new)},{new_lines} @@"
        yield from _compared(_with_holes_counted(old), _with_holes_counted(new))
        growth += new_lines - old_lines


def _line_count(text: bytes) -> int:
    return text.count(b"\n") + (text[-1:] not in (b"", b"\n"))


def _with_holes_counted(text: bytes) -> bytes:
    return _HOLE.sub(lambda hole: f"<{hole.end() - hole.start():,} NUL bytes>".encode(), text)


def _hunks(original: bytes, edits: Sequence[Edit]) -> Iterator[tuple[int, int, list[Edit]]]:
    """Ranges of whole lines around the edits."""
    group: list[Edit] = []
    first = last = 0
    for edit in edits:
        start, end = edit.start, min(edit.end, len(original)) - 1
        for _ in range(_CONTEXT_LINES + 1):
            start = max(original.rfind(b"\n", 0, start), 0)
            end = original.find(b"\n", end + 1) % (len(original) + 1)
        start += start > 0
        if group and start > last:
            yield first, last, group
            group = []
        if not group:
            first = start
        group.append(edit)
        last = min(end + 1, len(original))
    yield first, last, group


def _compared(old_text: bytes, new_text: bytes) -> Iterator[str]:
    if max(len(old_text), len(new_text)) > _MOST_BYTES_SHOWN:
        yield from (*_beginning("-", old_text), *_beginning("+", new_text))
        return
    old, new = io.BytesIO(old_text).readlines(), io.BytesIO(new_text).readlines()
    if len(old) + len(new) <= _MOST_LINES_COMPARED:
        steps: Sequence[tuple[str, int, int, int, int]] = difflib.SequenceMatcher(None, old, new).get_opcodes()
    else:
        steps = [("replace", 0, len(old), 0, len(new))]
    for kind, old_start, old_end, new_start, new_end in steps:
        yield from _signed(" " if kind == "equal" else "-", old[old_start:old_end])
        if kind != "equal":
            yield from _signed("+", new[new_start:new_end])


def _beginning(sign: str, text: bytes) -> Iterator[str]:
    shown = text[:_MOST_BYTES_SHOWN]
    if rest := len(text) - len(shown):
        yield from _signed(sign, io.BytesIO(shown.removesuffix(b"\n") + b"\n").readlines())
        yield f"\\ {plural(rest, 'more byte is', 'more bytes are')} not shown"
    else:
        yield from _signed(sign, io.BytesIO(shown).readlines())


def _signed(sign: str, lines: list[bytes]) -> Iterator[str]:
    for line in lines:
        yield sign + "\t".join(map(printable, decode(line.removesuffix(b"\n")).split("\t")))
        if not line.endswith(b"\n"):
            yield "\\ No newline at end of file"
