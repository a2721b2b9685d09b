"""Puts the slices of one trace into the model: a thread for each host thread, and one for each device."""

import json
import re
from collections import defaultdict

import numpy as np

from profrepair.core.meaning import Category, Kind, Meaning, MetricRole, Role
from profrepair.formats.api.builder import ProfileBuilder, ThreadBuilder
from profrepair.formats.trace import meaning
from profrepair.formats.trace.call_tree import ROOT, CallTree
from profrepair.formats.trace.document import Document
from profrepair.formats.trace.events import MARK_NAME, Floats, Id, Integers, as_text
from profrepair.formats.trace.meaning import Work
from profrepair.formats.trace.slices import Rows, Slices
from profrepair.model import Launches

IDLE_NAME = "GPU idle"
ROOT_NAME = "[thread]"
"""The first frame of every call path, which shows that no caller is missing above it."""
DEEPEST_PATH = 256
MOST_PATHS = 200_000

_KINDS = {Work.ROUTINE: Kind.ROUTINE, Work.REGION: Kind.REGION, Work.KERNEL: Kind.KERNEL, Work.COPY: Kind.COPY}
_PYTHON_FRAME = re.compile(r"(?P<file>[^<].*)\((?P<line>\d{1,9})\): \S+")
_VIZTRACER_FRAME = re.compile(r"\S+ \((?P<file>.+):(?P<line>\d{1,9})\)")
_FRAMES = {"python_function": _PYTHON_FRAME, "fee": _VIZTRACER_FRAME}
_STREAM = re.compile(r"stream #?(\d{1,15})", re.IGNORECASE)
_LONGEST_METADATA = 200


def load(document: Document, slices: Slices, rank: int, builder: ProfileBuilder) -> None:
    _Loader(document, slices, builder).load(rank)


class _Loader:
    def __init__(self, document: Document, slices: Slices, builder: ProfileBuilder) -> None:
        self._document, self._slices, self._builder = document, slices, builder
        self._metrics = [builder.metric("time", MetricRole.WALL_TIME)]
        self._names: dict[int, str] = {}
        self._tree = CallTree()
        self._path_symbols: dict[int, int] = {}
        self._call_paths: dict[int, tuple[str, ...]] = {ROOT: (ROOT_NAME,)}
        self._path_of_row = np.full(len(slices.label), ROOT)
        self._symbol_of_label = np.full(len(slices.labels), -1, np.int64)
        self._names_are_raw = document.backslashes.are_all_bare
        for index in np.flatnonzero(np.bincount(slices.label[slices.work != Work.NOTHING])).tolist():
            self._symbol_of_label[index] = self._symbol(index)
        self._first = slices.period[0] if slices.period else 0

    def load(self, rank: int) -> None:
        slices, events = self._slices, self._document.events
        self._builder.metadata.update(_metadata(self._document))
        is_on_device = np.array([sense.is_on_device for sense in slices.senses], np.bool_)[slices.label]
        is_work = slices.work != Work.NOTHING
        processes: dict[Id, list[tuple[Id, Rows]]] = defaultdict(list)
        for (pid, tid), rows in slices.by_track(is_work & ~is_on_device, self._track_of):
            processes[pid].append((tid, rows))
        for context, pid in enumerate(sorted(processes, key=_in_order)):
            main_thread_first = sorted(processes[pid], key=lambda track: (track[0] != pid, _in_order(track[0])))
            for number, (tid, rows) in enumerate(main_thread_first):
                thread = self._builder.thread(rank, context, number)
                names = {"process": events.process_names.get(pid), "thread": events.thread_names.get((pid, tid))}
                thread.metadata = {key: str(each) for key, each in {"pid": pid, "tid": tid, **names}.items() if each}
                self._add_track(thread, rows)
                thread.launches = self._launches(rows)
        devices: dict[Id, list[tuple[Id, Rows]]] = defaultdict(list)
        for (pid, tid), rows in slices.by_track(is_work & is_on_device, self._track_of):
            devices[pid].append((tid, rows))
        for context, pid in enumerate(sorted(devices, key=_in_order), len(processes)):
            self._add_device(self._builder.thread(rank, context, 0), pid, devices[pid])

    def _track_of(self, label: int) -> tuple[Id, Id]:
        return self._slices.labels[label].pid, self._slices.threads[label]

    def _symbol(self, index: int) -> int:
        label, sense = self._slices.labels[index], self._slices.senses[index]
        name = label.name.strip(" ") or "[no name]"
        name = self._document.backslashes.as_written(name) if self._names_are_raw else name
        category = Category.GPU_CALL if meaning.is_runtime_call(label) else None
        said = Meaning(Role.WORK, Category.ROOT if name == meaning.TAU_ROOT else category)
        if sense.work is Work.REGION:
            # An annotation stands on the host and again on the GPU, and the two must not be added up.
            name, said = f"{name} (on the GPU)" if sense.is_on_device else name, Meaning(Role.REPEAT)
        elif meaning.is_waiting(label):
            said = said._replace(role=Role.WAITING)
        pattern = _FRAMES.get(label.category.lower())
        frame = pattern.fullmatch(name) if pattern else None
        symbol = self._builder.symbol(
            name,
            _KINDS[sense.work],
            group=label.category,
            file=frame["file"] if frame else None,
            line=int(frame["line"]) or None if frame else None,
            meaning=said,
        )
        self._names[symbol] = name
        return symbol

    def _add_track(self, thread: ThreadBuilder, rows: Rows) -> None:
        """The routines and the regions of one host thread or one stream."""
        slices = self._slices
        regions = rows[slices.work[rows] == Work.REGION]
        self._add_flat(thread, self._symbols(regions), slices.duration[regions])
        if not len(rows := rows[slices.work[rows] == Work.ROUTINE]):
            return
        symbols, durations = self._symbols(rows), slices.duration[rows]
        calls = self._tree.add_thread(symbols, slices.start[rows], durations)
        self._path_of_row[rows] = calls.path
        is_recursive = np.array(self._tree.is_recursive)[calls.path]
        self._add_sums(thread, symbols, calls.subcalls, calls.own_time, np.where(is_recursive, 0, durations))
        self._add_sums(thread, self._symbols_of_paths(calls.path), calls.subcalls, calls.own_time, durations)

    def _add_device(self, thread: ThreadBuilder, pid: Id, streams: list[tuple[Id, Rows]]) -> None:
        slices, events = self._slices, self._document.events
        thread.device = meaning.device_name(pid, events, self._document.metadata)
        thread.metadata = {"pid": str(pid)}
        numbers = []
        for position, (tid, rows) in enumerate(streams):
            self._add_track(thread, rows)
            named = _STREAM.match(events.thread_names.get((pid, tid)) or str(tid))
            numbers.append(int(named[1]) if named else tid if isinstance(tid, int) and 0 <= tid < 2**53 else position)
        rows = np.concatenate([rows for _, rows in streams])
        stream = np.repeat(np.array(numbers, np.float64), [len(rows) for _, rows in streams])
        order = np.argsort(rows)
        order = order[slices.is_device_work[rows[order]]]
        if not len(rows := rows[order]):
            return
        columns = {"stream": stream[order]}
        if slices.correlation[rows].any():
            columns["correlation"] = np.where(slices.correlation[rows] > 0, slices.correlation[rows], np.nan)
        if np.isfinite(slices.size[rows]).any():
            columns["bytes"] = slices.size[rows]
        thread.launches = self._launches(rows, columns)
        launched = rows[slices.work[rows] != Work.ROUTINE]
        self._add_flat(thread, self._symbols(launched), slices.duration[launched])
        self._add_launch_paths(thread, launched)
        # rocprof shows all copies as one process, which is no GPU that could be idle.
        if (slices.work[rows] != Work.COPY).any() or self._document.is_kineto:
            self._add_idle_time(thread, rows[~slices.lost_start[rows]])

    def _add_launch_paths(self, thread: ThreadBuilder, rows: Rows) -> None:
        """The call path of a kernel or a copy is that of the host's call which started it."""
        slices = self._slices
        calls = np.flatnonzero(slices.where(meaning.is_runtime_call) & (slices.correlation > 0))
        if not len(calls):
            return
        calls = calls[np.argsort(slices.correlation[calls], kind="stable")]
        nearest = calls[np.searchsorted(slices.correlation[calls], slices.correlation[rows]).clip(max=len(calls) - 1)]
        is_matched = slices.correlation[nearest] == slices.correlation[rows]
        rows, callers = rows[is_matched], self._path_of_row[nearest[is_matched]]
        paths = np.array(list(map(self._tree.child, callers.tolist(), self._symbols(rows).tolist())), np.int64)
        self._add_flat(thread, self._symbols_of_paths(paths), slices.duration[rows])

    def _add_idle_time(self, thread: ThreadBuilder, rows: Rows) -> None:
        """The part of the whole trace in which no stream of the device ran anything."""
        slices = self._slices
        if not len(rows) or not slices.period:
            return
        rows = rows[np.argsort(slices.start[rows], kind="stable")]
        starts = slices.start[rows]
        busy_until = np.maximum.accumulate(starts + slices.duration[rows])
        first, last = slices.period
        idle = int(starts[0]) - first + int((starts[1:] - busy_until[:-1]).clip(0).sum()) + last - int(busy_until[-1])
        symbol = self._builder.symbol(IDLE_NAME, Kind.ROUTINE, meaning=Meaning(Role.IDLE))
        thread.tables.add_timers([symbol], self._metrics, [[np.nan, np.nan, idle / 1000, (last - first) / 1000]])

    def _symbols(self, rows: Rows) -> Integers:
        return self._symbol_of_label[self._slices.label[rows]]

    def _symbols_of_paths(self, paths: Integers) -> Integers:
        """-1 for a path past the limits. Its time stays in its routine's own row."""
        present = np.flatnonzero(np.bincount(paths))
        symbols = np.full(len(self._tree.parents), -1, np.int64)
        symbols[present] = [self._path_symbol(path) for path in present.tolist()]
        return symbols[paths]

    def _path_symbol(self, path: int) -> int:
        """A path's number is higher than its parent's, so the parent has been here before."""
        if path not in self._path_symbols:
            callers = self._call_paths.get(self._tree.parents[path])
            if callers is None or len(callers) > DEEPEST_PATH or len(self._path_symbols) >= MOST_PATHS:
                return -1
            name = self._names[self._tree.symbols[path]]
            self._call_paths[path] = (*callers, name)
            said = Meaning(Role.REPEAT, routine=name, callers=callers)
            whole_name = " => ".join(self._call_paths[path])
            self._path_symbols[path] = self._builder.symbol(whole_name, Kind.CALLPATH, meaning=said)
        return self._path_symbols[path]

    def _add_flat(self, thread: ThreadBuilder, symbols: Integers, durations: Integers) -> None:
        self._add_sums(thread, symbols, np.zeros(len(symbols), np.int64), durations, durations)

    def _add_sums(self, thread: ThreadBuilder, symbols: Integers, *columns: Integers) -> None:
        """`columns` are subcalls, exclusive and inclusive time, with a value for each slice."""
        calls = np.bincount(symbols + 1, minlength=1)[1:]
        if len(present := np.flatnonzero(calls)):
            subcalls, own, whole = (np.bincount(symbols + 1, column)[1:][present] for column in columns)
            values = np.column_stack([calls[present], subcalls, own / 1000, whole / 1000])
            thread.tables.add_timers(present, self._metrics, values)

    def _launches(self, rows: Rows, columns: dict[str, Floats] | None = None) -> Launches:
        slices = self._slices
        return Launches(
            symbol=self._symbols(rows).astype(np.int32),
            duration=slices.duration[rows] / 1000,
            start=np.where(slices.lost_start[rows], np.nan, (slices.start[rows] - self._first) / 1000),
            origin_ns=self._document.base_time_ns + self._first,
            columns=columns or {},
            stream_column="stream" if columns else None,
        )


def _in_order(number_or_name: Id) -> tuple[bool, int | str]:
    return (False, number_or_name) if isinstance(number_or_name, int) else (True, number_or_name or "")


def _metadata(document: Document) -> dict[str, str]:
    """The short values of the header that all ranks of a run share."""
    given = {**document.metadata}
    if isinstance(info := given.pop("distributedInfo", None), dict):
        given |= {key: info[key] for key in ("backend", "world_size") if key in info}
    for key in (MARK_NAME, "traceName", "trace_id", "displayTimeUnit", "schemaVersion", "deviceProperties"):
        given.pop(key, None)
    texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in given.items()}
    return {as_text(key): as_text(text) for key, text in texts.items() if len(text) <= _LONGEST_METADATA}
