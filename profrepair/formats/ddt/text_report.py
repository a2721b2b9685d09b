"""A report as text: what `w3m -dump` makes of the HTML, and the lines that DDT itself writes to a .txt file."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from profrepair.formats.ddt.logbook import TIME, Logbook, Row

_SECTIONS = ("Messages", "Tracepoints", "Memory Leak Report", "Output")
_MENU_ITEM = rf"\s+\S ({'|'.join(_SECTIONS)})"
_LOG_LINE = r"(message|tracepoint|output|error)(?: \(([^)]{1,200})\))?: ?(.*)"
_GUESSES_KEPT = 6


def is_dump(head: bytes) -> bool:
    start = rb"(?:[^\n]*\n){0,3}?\s*+[^\n]* logbook\s+Debugging [^\n]*\n\s+\S{1,3} Messages\s"
    return b" logbook" in head[:1000] and re.match(start, head[:2000]) is not None


def is_log(head: bytes) -> bool:
    start = rb"(?:\xef\xbb\xbf)?\s*message(?: \((?:n/a|[\d,-]+)\))?: "
    return re.match(start, head) is not None and re.search(rb"message \([\d,-]+\): Startup complete", head) is not None


def read_log(lines: list[str]) -> Logbook:
    """No real file is known, only quotations. A tracepoint's line is therefore kept whole, as a message."""
    logbook = Logbook()
    for number, line in enumerate(lines, 1):
        if match := re.match(_LOG_LINE, line):
            if match[1] in ("output", "error"):
                logbook.output.append(match[3])
            else:
                logbook.messages.append(Row(number, "", match[2] or "", match[3]))
    return logbook


def read_dump(lines: list[str]) -> Logbook:
    logbook = Logbook()
    logbook.program = next((line.removeprefix("Debugging ") for line in lines if line.startswith("Debugging ")), None)
    starts = {title: lines.index(title) for title in _SECTIONS if title in lines}
    promised = [match[1] for line in lines[:20] if (match := re.fullmatch(_MENU_ITEM, line))]
    if absent := [title for title in dict.fromkeys([*promised, "Output"]) if title not in starts]:
        logbook.cut = f"it ends before its section {absent[0]}"
    for start, end in pairwise([*sorted(starts.values()), len(lines)]):
        body = lines[start + 1 : end]
        while body and (not body[-1] or re.fullmatch(_MENU_ITEM, body[-1])):
            body.pop()
        if lines[start] == "Output":
            logbook.output = body[1:] if body and not body[0] else body
        elif lines[start] in ("Messages", "Tracepoints"):
            whole = _rows(body, start + 2, is_cut=bool(logbook.cut) and end == len(lines))
            (logbook.messages if lines[start] == "Messages" else logbook.tracepoints).extend(whole)
    return logbook


def _rows(body: list[str], first_line: int, is_cut: bool) -> Iterator[Row]:
    top = next((index for index, line in enumerate(body) if re.match(r"\s*#\s.*\bProcesses\b", line)), None)
    if top is None:
        return
    titles, lines = body[top], body[top + 1 :]
    left = _gutter(lines, range(titles.index("Processes") - 1, -1, -1))
    right = _gutter(lines, range(titles.index("Processes") + len("Processes"), len(titles)))
    # Only a row's middle line has its number.
    middles = [index for index, line in enumerate(lines) if line[: titles.index("#") + 2].strip()[:1].isdigit()]
    is_tracepoints = "Tracepoint" in titles
    times = {index: re.search(TIME, lines[index][:left]) for index in middles}
    indent = max((time.end() for time in times.values() if time), default=0)
    texts = [(line[indent:left] if is_tracepoints else line[right:]).strip() for line in lines]
    if is_cut and middles:
        # The last row may lack lines. It only shows how far the one before it can reach.
        texts = texts[: middles.pop()]
    bounds = _bounds(middles, texts, _is_place if is_tracepoints else _is_message, is_cut)
    # Nothing settles where the row before a cut one ends.
    for middle, (start, end) in zip(middles[:-1] if is_cut else middles, pairwise(bounds), strict=False):
        time = times[middle]
        yield Row(
            first_line + top + 1 + middle,
            time[0] if time else "",
            "".join(line[left:right].strip() for line in lines[start:end]),
            " ".join(filter(None, texts[start:end])),
            " ".join(line[right:].strip() for line in lines[start:end]) if is_tracepoints else "",
        )


def _gutter(lines: list[str], columns: range) -> int:
    """The first of these columns that is blank in every line. Titles are centred, so they do not show it."""
    return next((at for at in columns[:200] if all(line[at : at + 1] in ("", " ") for line in lines)), columns.start)


def _bounds(middles: list[int], texts: list[str], looks_whole: Callable[[list[str]], bool], is_cut: bool) -> list[int]:
    """Where each row starts, and where the last ends.

    No rule parts the rows, and cells are centred in their row: it has as many lines after its middle as before, or
    one more. Of the ways to part the table so, this takes the one in which most rows look whole.
    """
    scores = {0: 0}
    steps: list[dict[int, int]] = []
    for middle, following in pairwise([*middles, len(texts)]):
        ends: dict[int, tuple[int, int]] = {}
        for start, score in scores.items():
            for end in (2 * middle - start + 1, 2 * middle - start + 2):
                is_last = following == len(texts) and not is_cut
                fits = end == following if is_last else end <= following
                end = following if is_last else min(end, following)
                offer = score + (looks_whole(texts[start:end]) if fits else -2), start
                ends[end] = max(ends.get(end, offer), offer)
        best = sorted(ends, key=ends.__getitem__, reverse=True)[:_GUESSES_KEPT]
        scores = {end: ends[end][0] for end in best}
        steps.append({end: ends[end][1] for end in best})
    bounds = [max(scores, key=scores.__getitem__)]
    for step in reversed(steps):
        bounds.append(step[bounds[-1]])
    return bounds[::-1]


def _is_place(texts: list[str]) -> bool:
    return re.search(r":\d+\)$", next(filter(None, reversed(texts)), "")) is not None


def _is_message(texts: list[str]) -> bool:
    return texts[0][:1].isupper()
