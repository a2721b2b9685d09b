"""The rules about what a trace's events say."""

import re
from collections import Counter

import numpy as np

from profrepair.core.findings import Severity
from profrepair.core.repairs import Edit, unsafe
from profrepair.core.text import duration, listed, plural, shorten
from profrepair.formats.api import common_rules
from profrepair.formats.api.reading import Reading
from profrepair.formats.trace import meaning, rules
from profrepair.formats.trace.document import Document, Shape
from profrepair.formats.trace.events import LONG_US, Integers, Phase, Suspect
from profrepair.formats.trace.faults import Place
from profrepair.formats.trace.meaning import Work
from profrepair.formats.trace.slices import Mask, Rows, Slices
from profrepair.names.display import readable

_KERNEL_LAUNCH = re.compile(r"(?:cuda|cu|hip)\w*Launch\w*Kernel")
_GRAPH_LAUNCH = re.compile(r"(?:cuda|cu|hip)GraphLaunch")
_BEGIN_CAPTURE = re.compile(r"(?:cuda|cu|hip)StreamBeginCapture")
_END_CAPTURE = re.compile(r"(?:cuda|cu|hip)StreamEndCapture")
_BUFFERS_FULL = "Exceeded max GPU buffer count"
_XLA_MOST_EVENTS = 1_000_000


def check_events(document: Document, slices: Slices, reading: Reading) -> None:
    _check_times(document, slices, reading)
    _check_repeats(document, slices, reading)
    _check_kernels(document, slices, reading)
    _check_limits(document, slices, reading)
    # After a loss, these only say the same again.
    if not document.faults.has_loss and not reading.marks:
        _check_for_work(document, slices, reading)
        _check_unfinished(document, slices, reading)


def _check_times(document: Document, slices: Slices, reading: Reading) -> None:
    is_broken = (slices.phase == Phase.SLICE) & ~slices.is_slice
    kinds = {"no usable start or duration": is_broken & ~slices.is_open}
    if document.is_kineto:
        kinds = {
            "no usable start or duration": is_broken | (slices.phase == Phase.NONE),
            "a start of 0, far before all others": slices.lost_start,
            "a negative start": slices.is_slice & (slices.start < 0) & _starts_late(slices),
            "a duration far longer than the whole recording": _outlasts_the_window(slices),
        }
    for what, mask in kinds.items():
        if not (rows := np.flatnonzero(mask).tolist()):
            continue
        suspects = [document.events.suspects[row] for row in rows if row in document.events.suspects]
        line, excerpt = suspects[0].place if suspects else Place(None, None)
        name = shorten(readable(slices.labels[slices.label[rows[0]]].name), 60) or "an event"
        lost = "slices with impossible times were dropped"
        reading.flag(
            common_rules.IMPOSSIBLE_VALUE,
            f"{name} has {what}",
            line=line,
            excerpt=excerpt,
            count=len(rows),
            repair=unsafe("dropped slices with impossible times", *map(_removal, suspects), lost=lost),
            effect="A viewer drops the slice, or stretches its time axis until all else is one line.",
            remedy="The GPU's or the host's clock gave a wrong time. Distrust totals that include this slice.",
        )


def _starts_late(slices: Slices) -> bool:
    """A trace that a tool has shifted to start near 0 may rightly have negative times."""
    return bool(slices.start.size) and int(np.median(slices.start)) > 10**15 // 1000


def _removal(suspect: Suspect) -> Edit:
    start, end = suspect.removal
    return Edit(start, end) if start >= 0 else Edit(-start, end, b"{}")


def _outlasts_the_window(slices: Slices) -> Mask:
    """Slices end a little after the recording does, but not by more than its whole length."""
    window_ends = slices.start[(slices.phase == Phase.WINDOW_END) & slices.has_start]
    if not window_ends.size or not slices.period or window_ends.max() < slices.period[0]:
        return np.zeros(len(slices.start), np.bool_)
    length = int(window_ends.max()) - slices.period[0]
    return slices.is_slice & ~slices.lost_start & (slices.duration > min(2 * length + LONG_US * 1000, 2**62))


def _check_repeats(document: Document, slices: Slices, reading: Reading) -> None:
    """The kernels of a graph share a correlation number, but no two of them start together on one stream."""
    rows = np.flatnonzero(slices.is_device_work & (slices.correlation > 0) & (slices.duration > 0))
    if not document.is_kineto or not len(rows):
        return
    rows = rows[np.argsort(slices.start[rows], kind="stable")]
    same = np.ones(len(rows) - 1, np.bool_)
    for column in (slices.start, slices.duration, slices.correlation, slices.label):
        values = column[rows]
        same &= values[1:] == values[:-1]
    # In whole microseconds, two short kernels can look the same.
    if count := int(np.count_nonzero(same & (slices.duration[rows[1:]] > 1000))):
        message = f"the trace holds {plural(count, 'kernel or copy', 'kernels or copies')} a second time"
        reading.flag(common_rules.REPEATED_RECORDS, message, effect="A viewer counts them twice.")


def _during_capture(slices: Slices, moments: Integers) -> Mask:
    """A capture may have begun before the recording did, or end after it."""
    begins = np.sort(slices.start[slices.where(lambda label: _BEGIN_CAPTURE.match(label.name))])
    ends = np.sort(slices.start[slices.where(lambda label: _END_CAPTURE.match(label.name))])
    open_at_first = np.max(np.arange(1, len(ends) + 1) - np.searchsorted(begins, ends, "right"), initial=0)
    return np.asarray(open_at_first + np.searchsorted(begins, moments, "right") > np.searchsorted(ends, moments))


def _check_kernels(document: Document, slices: Slices, reading: Reading) -> None:
    if any(label.category == meaning.COUNTER_RANGE for label in slices.labels):
        return
    is_call = slices.where(meaning.is_runtime_call) & (slices.correlation > 0)
    if not is_call.any():
        return
    recorded = slices.correlation[slices.is_device_work]
    launches = np.flatnonzero(is_call & slices.where(lambda label: _KERNEL_LAUNCH.match(label.name)))
    graphs = np.flatnonzero(is_call & slices.where(lambda label: _GRAPH_LAUNCH.match(label.name)))
    # A graph may be empty, so its launches count only where nothing at all ran on the GPU.
    if not recorded.size:
        launches = np.concatenate([launches, graphs])
    launches = launches[~_during_capture(slices, slices.start[launches])]
    is_missing = ~_is_among(slices.correlation[launches], recorded)
    if not is_missing.any():
        return
    # The runtime's launch may hold the driver's, with the same number.
    missing, total = (len(np.unique(slices.correlation[rows])) for rows in (launches[is_missing], launches))
    if document.faults.has_loss or reading.marks:
        message = f"what is left of the trace has no kernel for {missing:,} of {plural(total, 'launch', 'launches')}"
        reading.flag(rules.MISSING_KERNELS, message, severity=Severity.NOTE, remedy="")
        return
    if recorded.size:
        message = f"{missing:,} of {total:,} kernel launches {'has' if missing == 1 else 'have'} no kernel in the trace"
        details = [_where_they_are(slices, launches, is_missing)]
    else:
        message = f"it has {plural(total, 'kernel launch', 'kernel launches')} and no GPU event"
        details = ["either only CPU activity was asked for, or the profiler failed to record the GPU"]
    reading.flag(rules.MISSING_KERNELS, message, details=[*details, *_logged(document, "CUPTI")])


def _is_among(numbers: Integers, others: Integers) -> Mask:
    """Both are nearly in order, which makes this several times as fast as `np.isin`."""
    others = np.sort(others)
    return np.asarray(np.searchsorted(others, numbers, "right") > np.searchsorted(others, numbers))


def _where_they_are(slices: Slices, launches: Rows, is_missing: Mask) -> str:
    missing, found = slices.start[launches[is_missing]], slices.start[launches[~is_missing]]
    first = slices.period[0] if slices.period else 0
    if not found.size:
        return "other GPU events were recorded, but the kernel of no launch"
    if missing.min() > found.max():
        since = duration((int(missing.min()) - first) / 1000)
        return f"they are all launches from {since} into the trace on: the recording of the GPU ended early"
    if missing.max() < found.min():
        return "they are the first launches: the recording of the GPU began late, or the GPU's clock is behind"
    names = Counter(slices.labels[index].name for index in slices.label[launches[is_missing]].tolist())
    return f"they are calls of {listed((name for name, _ in names.most_common()), 3)}, spread over the trace"


def _logged(document: Document, words: str) -> list[str]:
    """Some versions of Kineto copy their messages into the trace."""
    lists = (document.metadata.get(level) for level in ("ERROR", "WARNING"))
    found = (text for texts in lists if isinstance(texts, list) for text in texts if words in str(text))
    return [f"the profiler wrote: {shorten(ascii(text)[1:-1])}" for text in found][:1]


def _check_limits(document: Document, slices: Slices, reading: Reading) -> None:
    if details := _logged(document, _BUFFERS_FULL):
        message = "the profiler's buffers were full, so it stopped recording the GPU"
        reading.flag(rules.EVENTS_DROPPED, message, details=details)
    events = document.events
    timed = events.count - int(events.counts[Phase.TRACK_NAME])
    if meaning.is_xla(events) and timed <= _XLA_MOST_EVENTS <= events.count:
        reading.flag(
            rules.EVENTS_DROPPED,
            "it has a million events, which is where JAX and TensorFlow stop writing them",
            remedy="Raise TF_PROFILER_TRACE_VIEWER_MAX_EVENTS, or profile fewer steps.",
        )


def _check_for_work(document: Document, slices: Slices, reading: Reading) -> None:
    # Counters and asynchronous events are no slices, and are a recording all the same.
    others = (label for label in slices.labels if label.phase not in ("", "M", "X", "B", "E"))
    if any(not label.name.startswith(("Iteration Start", "Record Window")) for label in others):
        return
    is_root = slices.where(lambda label: label.name.strip() == meaning.TAU_ROOT)
    if not slices.unmatched and not slices.is_open.any() and not ((slices.work != Work.NOTHING) & ~is_root).any():
        message = f"it holds no slice but {meaning.TAU_ROOT}" if is_root.any() else "it holds no slice"
        reading.flag(rules.EMPTY_TRACE, message)


def _check_unfinished(document: Document, slices: Slices, reading: Reading) -> None:
    count = slices.unmatched + (0 if document.is_kineto else int(np.count_nonzero(slices.is_open)))
    message = f"{plural(count, 'slice has', 'slices have')} only a beginning or only an end"
    if count and document.shape is Shape.OPEN_ARRAY:
        reading.flag(rules.UNFINISHED_SLICES, f"{message}, so a part of the file may be missing")
    elif count:
        reading.flag(rules.UNFINISHED_SLICES, message, severity=Severity.NOTE, remedy="")
