"""What a valid text file needs before hatchet's `GraphFrame.from_tau` reads all of it.

hatchet takes the first row for the root, and of the other rows reads only callpaths, which must begin there.
"""

import re
from typing import NamedTuple

from profrepair.core.repairs import Edit, Repair, for_viewer, safe, unsafe
from profrepair.core.text import plural
from profrepair.formats.api.reading import Reading
from profrepair.formats.tau import metadata, names, rules
from profrepair.formats.tau.numbers import spell
from profrepair.formats.tau.text.grammar import HEADING
from profrepair.formats.tau.text.header import Header
from profrepair.formats.tau.text.rows import TextRows

_ARROW = names.PATH_ARROW.encode()
_ROWS_STAY = "every row stays, with the same values"
_UNKNOWN_CALLERS = b"..."
_AS_HATCHET_WANTS = re.compile(rb'".*" (?:\S+ ){5}GROUP="', re.DOTALL)
_WITH_WHOLE_NUMBERS = re.compile(rb'".*" (?:\d+ ){5}GROUP="', re.DOTALL)
_READABLE_LOCATION = re.compile(rb"[^{]*\[\{[^\s{}]+\} \{\d+(?:,\d+)?\}(?:-\{\d+,\d+\})?\][^{}]*")


class _Timer(NamedTuple):
    rows: TextRows
    row: int
    steps: list[bytes]

    @property
    def values(self) -> list[float]:
        return self.rows.values[self.row].tolist()  # type: ignore[no-any-return]


class HatchetCheck:
    """Keeps a file's rows until its end, since a row's fault depends on the others."""

    def __init__(self, header: Header, reading: Reading) -> None:
        self._header, self._reading = header, reading
        self._timers: list[_Timer] = []
        self._event_edits: list[Edit] = []

    def add_timers(self, rows: TextRows) -> None:
        for row, name in enumerate(rows.raw_names()):
            self._timers.append(_Timer(rows, row, [step.strip(b" ") for step in name.split(_ARROW)]))

    def add_events(self, rows: TextRows) -> None:
        for start, name in zip(rows.name_starts.tolist(), rows.raw_names(), strict=True):
            if _ARROW in name:
                self._event_edits.append(
                    Edit(rows.base + start, rows.base + start + len(name), name.replace(_ARROW, b"->"))
                )

    def finish(self) -> None:
        """The repairs of a damaged file come first, since these rely on its counts."""
        if any(diagnosis.finding.fix for diagnosis in self._reading.diagnoses):
            return
        if self._event_edits:
            message = f"hatchet takes {plural(len(self._event_edits), 'user event')} with => in the name for callpaths"
            self._flag(
                message, None, safe("wrote -> for => in the names of user events", *self._event_edits, proof=_ROWS_STAY)
            )
        if not self._check_heading():
            return
        root = self._root()
        if root is None:
            self._flag_no_root()
        elif self._check_root(root):
            self._check_paths(root)

    def _check_heading(self) -> bool:
        header = self._header
        line = header.heading
        if line is None or header.width != 5 or not header.has_profile_calls:
            self._flag("hatchet knows only the runtime's five columns", 2, None)
            return False
        opening = line.text.find(metadata.OPENING)
        own = metadata.attributes_xml([(metadata.METRIC_NAME, header.metric)])
        rest = line.text[opening + len(metadata.OPENING) :] if opening >= 0 else metadata.CLOSING + header.line_end
        # It takes all up to the last " #" for the names of columns, and the first value for the metric's.
        rest = re.sub(rb"<!\[CDATA\[.*?\]\]>|(?<=\s)#", _without_hash, rest)
        wanted = HEADING + b" # " + metadata.OPENING + (b"" if rest.startswith(own) else own) + rest
        if wanted != line.text:
            repair = safe(
                "wrote the heading and the metric's name as hatchet wants them",
                Edit(line.offset, line.end, wanted),
                proof=_ROWS_STAY,
            )
            self._flag("hatchet cannot read the columns and the metric from this line", line.number, repair)
        return True

    def _root(self) -> _Timer | None:
        """By names alone, so that every metric's file chooses the same."""
        flat = {timer.steps[0]: timer for timer in reversed(self._timers) if len(timer.steps) == 1}
        callees = {step for timer in self._timers for step in timer.steps[1:]}
        callers = (timer.steps[0] for timer in self._timers if len(timer.steps) > 1 and timer.steps[0] not in callees)
        choices = [names.ROOT.encode(), *callers, *(timer.steps[0] for timer in self._timers)]
        return next((flat[name] for name in choices if name in flat), None)

    def _flag_no_root(self) -> None:
        start, count = self._header.heading.end if self._header.heading else 0, b"%d" % (len(self._timers) + 1)
        row = self._row_text(names.ROOT.encode(), [0, 0, 0, 0], b"TAU_DEFAULT")
        repair = unsafe(
            "added an empty root",
            self._header.count_site._replace(text=count),
            Edit(start, start, row),
            estimated="the root timer was added for hatchet, and was not measured",
        )
        self._flag("hatchet fails on a file with no timer that can be the root", 3, repair)

    def _check_root(self, root: _Timer) -> bool:
        first, line = self._timers[0], root.rows.line(root.row)
        text = root.rows.excerpt(root.row)
        if root is not first:
            start = first.rows.dropped(first.row).start
            repair = safe(
                "moved the root to the first row",
                Edit(start, start, text),
                root.rows.dropped(root.row),
                proof=_ROWS_STAY,
            )
            self._flag("hatchet treats the first row as the root, but this row is the root", line, repair)
        elif not _WITH_WHOLE_NUMBERS.match(text):
            rounded = (
                [float(round(value)) for value in root.values] if all(0 <= v < 1e30 for v in root.values) else None
            )
            edit = self._rewritten(root, root.rows.raw_name(root.row), rounded)
            repair = safe("wrote the root's numbers as whole numbers", edit, proof=_ROWS_STAY)
            if rounded != root.values:
                estimate = "the root timer's values were rounded to whole numbers for hatchet"
                repair = unsafe("rounded the root's values", edit, estimated=estimate)
            self._flag("hatchet wants whole numbers and a GROUP in the first row", line, repair if rounded else None)
        else:
            return True
        return False

    def _check_paths(self, root: _Timer) -> None:
        paths = [timer for timer in self._timers if len(timer.steps) > 1]
        prefix = b" => ".join([root.steps[0], _UNKNOWN_CALLERS, b""])
        edits = []
        for timer in paths:
            steps = list(map(_with_readable_location, timer.steps))
            is_cut = timer.steps[0] != root.steps[0]
            if is_cut or steps[1:] != timer.steps[1:] or not _AS_HATCHET_WANTS.match(timer.rows.excerpt(timer.row)):
                edits.append(
                    self._rewritten(timer, b" => ".join([prefix + steps[0] if is_cut else root.steps[0], *steps[1:]]))
                )
        if edits:
            message = (
                f"hatchet fails on {plural(len(edits), 'callpath')} cut off from the root, or in a form of its own"
            )
            self._flag(
                message,
                None,
                safe(
                    "rewrote callpaths, and connected shortened ones to the root through `...`",
                    *edits,
                    proof=_ROWS_STAY,
                ),
            )
        reached = {_essence(timer.steps[-1]) for timer in paths}
        unread = [
            timer
            for timer in self._timers[1:]
            if len(timer.steps) == 1
            and _essence(timer.steps[0]) not in reached
            and not names.traits_of(timer.rows.name(timer.row)) & names.OVERLAPS
        ]
        if unread and not edits:
            end = self._timers[-1].rows.dropped(self._timers[-1].row).end
            rows = b"".join(
                self._row_text(prefix + _without_location(timer.steps[0]), timer.values, b"TAU_CALLPATH")
                for timer in unread
            )
            repair = unsafe(
                "gave flat timers a callpath from the root through `...`",
                self._header.count_site._replace(text=b"%d" % (len(self._timers) + len(unread))),
                Edit(end, end, rows),
                estimated="callpaths through ... repeat flat timers for hatchet; their true callers were not measured",
            )
            self._flag(f"hatchet drops {plural(len(unread), 'timer')} that no callpath ends in", None, repair)
        elif not edits:
            self._check_callers(paths)

    def _check_callers(self, paths: list[_Timer]) -> None:
        """hatchet makes a node of each step, but no row, and its `tree` and `filter` then raise a KeyError."""
        measured = {tuple(timer.steps): timer.values[3] for timer in paths}
        starts = (steps[:end] for steps in measured for end in range(2, len(steps)))
        callers = {steps: 0.0 for steps in starts if steps not in measured}
        if not callers:
            return
        for steps in sorted([*measured, *callers], key=len, reverse=True):
            if steps[:-1] in callers:
                callers[steps[:-1]] += measured[steps] if steps in measured else callers[steps]
        end = self._timers[-1].rows.dropped(self._timers[-1].row).end
        rows = b"".join(
            self._row_text(b" => ".join(steps), [0, 0, 0, inclusive], b"TAU_CALLPATH")
            for steps, inclusive in callers.items()
        )
        repair = unsafe(
            "added a row for each caller that had none",
            self._header.count_site._replace(text=b"%d" % (len(self._timers) + len(callers))),
            Edit(end, end, rows),
            estimated="callpaths with no calls were added for hatchet; each has only the sum of the rows below it",
        )
        self._flag(
            f"hatchet cannot print a tree with {plural(len(callers), 'caller')} that no row ends in", None, repair
        )

    def _rewritten(self, timer: _Timer, name: bytes, whole_numbers: list[float] | None = None) -> Edit:
        group = timer.rows.name(timer.row).group.encode() or b"TAU_DEFAULT"
        return timer.rows.dropped(timer.row)._replace(text=self._row_text(name, whole_numbers or timer.values, group))

    def _row_text(self, name: bytes, values: list[float], group: bytes) -> bytes:
        numbers = b" ".join(b"%d" % value if float(value).is_integer() else spell(value) for value in values)
        return b'"%b" %b 0 GROUP="%b" %b' % (name, numbers, group, self._header.line_end)

    def _flag(self, message: str, line: int | None, repair: Repair | None) -> None:
        self._reading.flag(rules.NOT_FOR_HATCHET, message, line=line, repair=repair and for_viewer(repair))


def _without_hash(found: re.Match[bytes]) -> bytes:
    return re.sub(rb"(?<=\s)#", b"]]>&#35;<![CDATA[", found[0]) if len(found[0]) > 1 else b"&#35;"


def _with_readable_location(step: bytes) -> bytes:
    """hatchet fails on `{0, 0}`, on a blank in a path, and on a brace in the name itself."""
    closed_up = re.sub(rb"(?<=\{)(\d+), (?=\d+\})", rb"\1,", step)
    return closed_up if b"[{" not in step or _READABLE_LOCATION.fullmatch(closed_up) else _without_location(step)


def _without_location(step: bytes) -> bytes:
    """The text stays, but hatchet no longer parses it. With pandas 3 it fails where only some rows have one."""
    return step.replace(b"[{", b"[ {")


def _essence(name: bytes) -> bytes:
    """What a flat timer and the last step of its callpaths have in common."""
    return b"".join(name.removesuffix(b"[THROTTLED]").split())
