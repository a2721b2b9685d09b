"""The rules about one thread's numbers. They work on columns, whatever layout those came from."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from profrepair.core.findings import Rule
from profrepair.core.meaning import Kind
from profrepair.core.repairs import Edit, Operation, Repair, unsafe
from profrepair.core.text import shorten
from profrepair.formats.api import common_rules
from profrepair.formats.api.builder import Floats
from profrepair.formats.api.collector import Collector
from profrepair.formats.api.format import KernelTime
from profrepair.formats.tau import gpu, metrics, names, rules
from profrepair.formats.tau.facts import ThreadFacts
from profrepair.formats.tau.names import Name

_PRINTED_PRECISION = 1e-4
"""APEX prints six digits."""
_SUMS_PRECISION = 1e-3
_MORE_SAMPLES_THAN_ANY_RUN = 2.0**40
_SMALLEST_NORMAL = np.finfo(np.float64).tiny


class Rows(Protocol):
    """Whole records. A timer's values are calls, subcalls, then exclusive and inclusive for each metric.

    An event's are samples, maximum, minimum, mean and sum of squares.
    """

    @property
    def values(self) -> Floats: ...

    def name(self, row: int) -> Name: ...

    def traits(self) -> NDArray[np.uint8]:
        """`names.traits_of` each row."""

    def line(self, row: int) -> int | None: ...

    def excerpt(self, row: int) -> bytes | None: ...

    def changed(self, row: int, values: Mapping[int, float]) -> list[Edit]:
        """The edits that give some columns of a row new values."""


def each_place(rows: NDArray[np.intp], findings: Collector, most: int = 10) -> Iterator[tuple[int, int]]:
    """The rows to flag, with how many each stands for. Only a repair needs to visit them all."""
    singly = len(rows) if findings.repairing else min(len(rows), most)
    for position, row in enumerate(rows[:singly].tolist(), 1):
        yield row, 1 if position < singly else len(rows) - singly + 1


class ThreadAudit:
    """Takes one thread's rows batch by batch, flags the values at fault, and fills in its facts."""

    def __init__(
        self,
        facts: ThreadFacts,
        metadata: Mapping[str, str],
        findings: Collector,
        where: str = "",
        all_metrics: Sequence[str] = (),
    ) -> None:
        """`all_metrics` is needed where a row has more than one."""
        self.facts = facts
        derived = (at for at, metric in enumerate(all_metrics or [facts.metric or ""]) if metrics.is_derived(metric))
        self._derived_columns = [column for at in derived for column in (2 + 2 * at, 3 + 2 * at)]
        self.corrects_values = False
        self._findings = findings
        self._where = where
        """Names the thread in messages, where a file holds several."""
        self._is_from_tau = "TAU Version" in metadata
        self._is_compensated = metadata.get("TAU_COMPENSATE") == "on"
        self._flat = np.zeros(3)
        """The sums of calls, subcalls and exclusive values of the timers that repeat no other's time."""
        self._root: tuple[Rows, int] | None = None

    def add_timers(self, rows: Rows) -> None:
        measured = rows.values
        if self._derived_columns:
            measured = measured.copy()
            measured[:, self._derived_columns] = 0
        values = measured
        if not (values.min() >= 0 and values.max() < np.inf):
            self._flag_impossible(rows, measured)
            values = np.where(np.isfinite(values) & (values > 0), values, 0)
        traits = rows.traits()
        repeats = traits & (names.IS_PATH | names.OVERLAPS)
        is_flat = repeats == 0
        # Column by column, since numpy is slow along rows of four.
        calls, subcalls, exclusive, inclusive = values[:, :4].T.copy()
        with np.errstate(over="ignore"):
            self.facts.calls += float(calls.sum())
            if not is_flat.all():
                calls, subcalls, exclusive, inclusive = (
                    each * is_flat for each in (calls, subcalls, exclusive, inclusive)
                )
            self._flat += (calls.sum(), subcalls.sum(), exclusive.sum())
        is_first_batch = not self.facts.timers
        self.facts.timers += len(values)
        longest = int(inclusive.argmax())
        if inclusive[longest] > self.facts.longest_time:
            self.facts.longest_time = float(inclusive[longest])
            self._root = (rows, longest)
        # APEX and trace converters count no subcalls, and their two times are not related in TAU's way.
        if (self._is_from_tau or self._flat[1]) and not self._is_compensated:
            self._flag_exclusive_above_inclusive(rows, measured)
        flat = is_flat.nonzero()[0]
        traits = traits[flat]
        may_be_gpu = flat[traits & names.MAY_BE_GPU != 0]
        if is_first_batch:
            self._note_sort_of_thread(rows, flat, len(may_be_gpu))
        self._note_gpu_work(rows, flat if self.facts.gpu else may_be_gpu)
        self._note_throttled(rows, flat[traits & names.THROTTLED != 0])

    def add_events(self, rows: Rows) -> list[int]:
        """Gives the rows that are garbage. The caller flags those, since it knows how to drop one."""
        self.facts.events += len(rows.values)
        samples, maximum, minimum, mean, squares = rows.values.T
        is_odd, is_finite, is_out_of_order, is_misfit = _signs_in_events(rows.values)
        garbage = []
        for row in np.flatnonzero(is_odd).tolist():
            if _is_garbage(rows.name(row).text, rows.values[row], bool(is_out_of_order[row])):
                garbage.append(row)
            elif not is_finite[row]:
                self._flag(rules.NON_FINITE_EVENT, rows, row, "recorded a value that is not a finite number")
            # A program can switch off the minimum, the maximum or the mean, which TAU then writes as 0.
            elif samples[row] < 0 or (is_out_of_order[row] and maximum[row] and minimum[row] and mean[row]):
                fault = "a negative count" if samples[row] < 0 else "a mean outside its minimum and maximum"
                self._flag(common_rules.DOUBTFUL_VALUE, rows, row, f"has {fault}")
            elif squares[row] < 0:
                self._flag(common_rules.DOUBTFUL_VALUE, rows, row, "has a negative sum of squares")
            elif is_misfit[row]:
                self._flag(
                    common_rules.DOUBTFUL_VALUE,
                    rows,
                    row,
                    "has a sum of squares that is impossible for its other values",
                )
            elif minimum[row] < 0 and names.is_size(rows.name(row).text):
                fault = "recorded a negative size, probably from a 32-bit overflow"
                self._flag(common_rules.DOUBTFUL_VALUE, rows, row, fault)
        return garbage

    def check_sums(self) -> None:
        """Call it only on a thread whose timers were all stopped, and all read."""
        if self._root is None or not self._flat[1] or self.corrects_values or self._is_compensated:
            return
        # The timers of a thread that TAU made up are started and stopped with times from another clock.
        if self.facts.gpu or self.facts.holds_calls:
            return
        rows, row = self._root
        root, values = rows.name(row), rows.values[row]
        total = self._flat[2]
        # Without TAU's own root, several timers may each have run at the top.
        is_too_much = total > values[3] * (1 + _SUMS_PRECISION) + 1 and root.text == names.ROOT
        if is_too_much or total < values[3] * (1 - _SUMS_PRECISION) - 1:
            message = f'exclusive values add up to {total:,.10g}, but "{shorten(root.text, 60)}" took {values[3]:,.10g}'
            self._findings.flag(common_rules.SUMS_DISAGREE, self._where + message, line=rows.line(row))

    def _flag_impossible(self, rows: Rows, values: Floats) -> None:
        self.corrects_values = True
        is_impossible = ~(np.isfinite(values) & (values >= 0))
        # TAU takes a child's time off its parent at once, and adds the parent's own only when it stops.
        is_open = (values[:, 2] < 0) & (values[:, 3::2] == 0).all(axis=1) & np.isfinite(values).all(axis=1)
        is_open &= ~is_impossible[:, :2].any(axis=1)
        for row, count in each_place(np.flatnonzero(is_open), self._findings):
            bounds = {}
            for column in np.flatnonzero(is_impossible[row]).tolist():
                bounds.update({column: 0.0, column + 1: -values[row, column]})
            repair = unsafe(
                "gave timers that were still running the time of their children",
                *rows.changed(row, bounds),
                estimated="timers that were still running have only their children's time, which is a lower bound",
            )
            self._flag(rules.UNCLOSED_TIMER, rows, row, "was still running, so its time is negative", repair, count)
        for row, count in each_place(np.flatnonzero(is_impossible.any(axis=1) & ~is_open), self._findings):
            columns = np.flatnonzero(is_impossible[row]).tolist()
            what = ("calls", "subcalls")[columns[0]] if columns[0] < 2 else ("exclusive", "inclusive")[columns[0] % 2]
            repair = unsafe(
                "replaced negative and non-finite values",
                *rows.changed(row, _least_values(values[row], columns)),
                estimated="timers with negative or non-finite values were given their lowest possible values",
            )
            fault = f"has {values[row, columns[0]]:.10g} as its {what} value"
            self._flag(common_rules.IMPOSSIBLE_VALUE, rows, row, fault, repair, count)

    def _flag_exclusive_above_inclusive(self, rows: Rows, values: Floats) -> None:
        exclusive, inclusive = values[:, 2::2], values[:, 3::2]
        if not (exclusive > inclusive).any():
            return
        with np.errstate(all="ignore"):
            is_above = (
                (exclusive > inclusive * (1 + _PRINTED_PRECISION) + 1e-3) & (inclusive >= 0) & (exclusive < np.inf)
            )
        # In a recursion only the outermost call adds inclusive time, and that may be another call site's.
        suspects = np.flatnonzero(is_above.any(axis=1)).tolist()
        above = [row for row in suspects if names.CALL_SITE_TAG not in rows.name(row).text]
        for row, count in each_place(np.array(above, np.intp), self._findings):
            fault = "has an exclusive value above its inclusive one"
            self._flag(common_rules.DOUBTFUL_VALUE, rows, row, fault, None, count)

    def _note_sort_of_thread(self, rows: Rows, flat: NDArray[np.intp], may_be_gpu: int) -> None:
        """From the first rows, where the metadata does not say it."""
        facts = self.facts
        facts.has_phases |= self._root is not None and names.PHASE_GROUP in rows.name(self._root[1]).group
        if facts.gpu is None and facts.place.thread and may_be_gpu and may_be_gpu >= len(flat) - 1:
            timers = [name for name in map(rows.name, flat.tolist()) if name.text != names.ROOT]
            facts.gpu = gpu.UNNAMED_DEVICE if all(map(gpu.is_record, timers)) else None

    def _note_gpu_work(self, rows: Rows, candidates: NDArray[np.intp]) -> None:
        facts, kernels = self.facts, []
        device = facts.gpu or gpu.UNNAMED_DEVICE
        for row in candidates.tolist():
            name = rows.name(row)
            kind = gpu.kind_of(name, facts.gpu is not None)
            facts.has_gpu_data |= kind in (Kind.KERNEL, Kind.COPY)
            calls, _, _, inclusive = rows.values[row, :4].tolist()
            if kind is Kind.KERNEL and metrics.is_time(facts.metric or "") and 0 < calls < np.inf:
                text = gpu.kernel_name(name.text)
                kernels.append(
                    KernelTime(text, int(calls), inclusive, None, device.name, device.number, rows.line(row))
                )
            elif facts.gpu_call is None and gpu.gives_work(name.text):
                facts.gpu_call = shorten(name.text, 60)
        facts.kernels += tuple(kernels)

    def _note_throttled(self, rows: Rows, throttled: NDArray[np.intp]) -> None:
        texts = (rows.name(row).text.replace(names.THROTTLED_TAG, "").strip() for row in throttled.tolist())
        # The ranks of a large run repeat the same names.
        self.facts.throttled += tuple(map(sys.intern, texts))

    def _flag(self, rule: Rule, rows: Rows, row: int, fault: str, repair: Repair | None = None, count: int = 1) -> None:
        message = f'{self._where}"{shorten(rows.name(row).text, 60)}" {fault}'
        self._findings.flag(rule, message, line=rows.line(row), excerpt=rows.excerpt(row), repair=repair, count=count)


def note_plain_threads(threads: Sequence[ThreadFacts], rows: Rows, bounds: NDArray[np.intp]) -> list[bool]:
    """Screens the timers of many threads at once, and says which are plain. `bounds` parts their rows.

    In a plain thread `ThreadAudit` would flag nothing, and would note only the facts that this notes. The others are
    left as they are, and need an audit of their own.
    """
    calls, subcalls, exclusive, inclusive = columns = rows.values.T.copy()
    traits, starts = rows.traits(), bounds[:-1]
    is_flat = traits & (names.IS_PATH | names.OVERLAPS) == 0
    is_special = ~((columns >= 0) & (columns < np.inf)).all(axis=0) | (exclusive > inclusive)
    is_special |= is_flat & (traits & (names.MAY_BE_GPU | names.THROTTLED | names.IS_PHASE) != 0)
    with np.errstate(all="ignore"):
        longest = np.maximum.reduceat(inclusive * is_flat, starts)
        gap = np.abs(np.add.reduceat(exclusive * is_flat, starts) - longest)
        sums_agree = (gap <= longest * _SUMS_PRECISION / 2) | (np.add.reduceat(subcalls * is_flat, starts) == 0)
        all_calls = np.add.reduceat(calls, starts)
    are_plain: list[bool] = (sums_agree & ~np.logical_or.reduceat(is_special, starts)).tolist()
    figures = zip(threads, np.diff(bounds).tolist(), all_calls.tolist(), longest.tolist(), strict=True)
    for index, (facts, timers, thread_calls, longest_time) in enumerate(figures):
        if facts.gpu or metrics.is_derived(facts.metric or ""):
            are_plain[index] = False
        elif are_plain[index]:
            facts.timers, facts.calls, facts.longest_time = timers, thread_calls, longest_time
    return are_plain


def have_odd_events(values: Floats, bounds: NDArray[np.intp]) -> list[bool]:
    """For each of many threads: does `ThreadAudit` need to see its user events? `bounds` parts their rows."""
    odd_rows = np.flatnonzero(_signs_in_events(values).is_odd)
    return list((np.diff(odd_rows.searchsorted(bounds)) > 0).tolist())


class _EventSigns(NamedTuple):
    is_odd: NDArray[np.bool_]
    is_finite: NDArray[np.bool_]
    is_out_of_order: NDArray[np.bool_]
    is_misfit: NDArray[np.bool_]


def _signs_in_events(values: Floats) -> _EventSigns:
    samples, maximum, minimum, mean, squares = columns = values.T.copy()
    is_finite = np.asarray(np.isfinite(columns).all(axis=0))
    with np.errstate(all="ignore"):
        slack = np.abs(mean) * _PRINTED_PRECISION
        is_out_of_order = (mean > maximum + slack) | (mean < minimum - slack)
        # Half and double leave room for any rounding, and still show a number that lost or gained a digit.
        is_misfit = (squares > 0) & (squares < samples * mean * mean / 2)
        is_misfit |= (maximum > 0) & (minimum > 0) & (squares > samples * maximum * maximum * 2)
    is_odd = ~is_finite | is_out_of_order | (samples < 0) | (samples > _MORE_SAMPLES_THAN_ANY_RUN)
    is_odd |= (minimum < 0) | (squares < 0) | is_misfit
    return _EventSigns(is_odd & (samples != 0), is_finite, is_out_of_order, is_misfit)


def flag_garbage(findings: Collector, name: str, line: int | None, excerpt: bytes | None, *edits: Operation) -> None:
    """`edits` drop the row."""
    repair = unsafe("dropped user events that hold garbage", *edits, lost="user events that held garbage were dropped")
    message = f'the user event "{shorten(name, 60)}" holds garbage'
    findings.flag(rules.GARBAGE_EVENT, message, line=line, excerpt=excerpt, repair=repair)


def _least_values(row: Floats, impossible: Sequence[int]) -> dict[int, float]:
    """0, except that an inclusive value is at least the exclusive one."""
    return {
        column: float(row[column - 1]) if column > 2 and column % 2 and column - 1 not in impossible else 0.0
        for column in impossible
    }


def _is_garbage(name: str, values: Floats, is_out_of_order: bool) -> bool:
    """Freed memory read as an event. One sign alone could be a real measurement."""
    signs = (
        name == "(null)",
        not 0 <= values[0] <= _MORE_SAMPLES_THAN_ANY_RUN,
        bool(((values != 0) & (np.abs(values) < _SMALLEST_NORMAL)).any()),
        is_out_of_order and bool(np.isfinite(values).all()),
    )
    return sum(signs) >= 2
