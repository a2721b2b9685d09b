"""The derived blocks of a merged file. ParaProf shows them as its means and totals, and computes none itself."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from profrepair.formats.api.builder import Floats
from profrepair.formats.tau.definitions import Ids
from profrepair.formats.tau.xml.rows import XmlRows, spell

NAMES = ("total", "mean_all", "mean_no_null", "stddev_all", "stddev_no_null", "min_no_null", "max_no_null")
COMPLETE_SETS = (set(NAMES), set(NAMES[:5]))
"""Older versions stop after the fifth."""
_PRECISION = 1e-10


class Statistics:
    """Sums over threads, by timer id. It keeps only the total, unless it may have to write the blocks."""

    def __init__(self, is_writable: bool) -> None:
        self.threads = 0
        self.metrics: tuple[int, ...] | None = None
        self.is_known = True
        """False where threads differ in their metrics, or one has several states."""
        self._is_writable = is_writable
        self._sums = np.empty((5, 0, 0))
        """For each id and column: how many threads have it, their sum, squares, least and greatest."""
        self._is_inexact = np.zeros(0, bool)
        self._samples = np.zeros(0)
        """Of each user event."""

    def add(self, rows: XmlRows | None, events: XmlRows | None, metrics: tuple[int, ...], is_exact: bool) -> None:
        """`is_exact` says that TAU has summed just these values. Other threads than 0 may run on until it does."""
        self.threads += 1
        if events:
            self._samples = _grown(self._samples, int(events.ids.max()) + 1)
            self._samples[events.ids] += events.values[:, 0]
        if rows is None or not len(rows.ids):
            return
        self.metrics = self.metrics or metrics
        self.is_known &= metrics == self.metrics
        if not self.is_known:
            return
        self._make_room(rows.ids, rows.values.shape[1])
        counts, sums, squares, least, greatest = self._sums
        with np.errstate(all="ignore"):
            sums[rows.ids] += rows.values
            if not is_exact:
                self._is_inexact[rows.ids] = True
            if self._is_writable:
                counts[rows.ids] += 1
                squares[rows.ids] += rows.values**2
                least[rows.ids] = np.minimum(least[rows.ids], rows.values)
                greatest[rows.ids] = np.maximum(greatest[rows.ids], rows.values)

    @property
    def calls(self) -> float:
        return float(self._sums[1, :, :1].sum())

    def agree_with(self, rows: XmlRows, factor: float, is_exact: bool) -> bool:
        """Whether `rows`, times `factor`, are the sums over the threads."""
        self._make_room(rows.ids, rows.values.shape[1])
        sums, claimed = self._sums[1], np.zeros_like(self._sums[1])
        with np.errstate(all="ignore"):
            claimed[rows.ids] = rows.values * factor
            agrees = np.isclose(claimed, sums, rtol=_PRECISION, atol=0, equal_nan=True).all(axis=1)
            if not is_exact:
                agrees |= self._is_inexact & _is_close_above(claimed[:, 0], sums[:, 0])
                agrees |= ~np.isfinite(sums).all(axis=1)
        return bool(agrees.all())

    def has_samples_of(self, means: XmlRows, threads: float) -> bool:
        """Whether the user events have as many samples as their means over `threads` say."""
        self._samples = _grown(self._samples, int(means.ids.max()) + 1)
        with np.errstate(all="ignore"):
            return not (means.values[:, 0] * threads > _most_later(self._samples[means.ids])).any()

    def blocks(self) -> bytes:
        """Without user events, whose statistics ParaProf does compute where a file has none."""
        ids = np.flatnonzero(self._sums[0].any(axis=1))
        counts, sums, squares, least, greatest = self._sums[:, ids]
        with np.errstate(all="ignore"):
            means = [sums / self.threads, sums / counts]
            deviations = [
                np.sqrt(np.abs(squares / n - mean**2)) for n, mean in zip((self.threads, counts), means, strict=True)
            ]
        tables = zip(NAMES, (sums, *means, *deviations, least, greatest), strict=True)
        return b"".join(self._block(name.encode(), ids, values) for name, values in tables)

    def _block(self, name: bytes, ids: Ids, values: Floats) -> bytes:
        tag = name + b"_derivedprofile" if name.startswith((b"min", b"max")) else b"derivedprofile"
        lines = [
            b'<profile_xml>\n<derivedentity id="%b">\n</derivedentity>' % name,
            b'<%b derivedentity="%b">' % (tag, name),
            b'<derivedinterval_data metrics="%b">' % b"".join(b"%d " % metric for metric in self.metrics or (0,)),
            *(
                b"%d %b " % (number, b" ".join(map(spell, row)))
                for number, row in zip(ids, values.tolist(), strict=True)
            ),
            b"</derivedinterval_data>\n</%b>\n\n</profile_xml>\n" % tag,
        ]
        return b"\n".join(lines)

    def _make_room(self, ids: Ids, width: int) -> None:
        have, need = self._sums.shape[1], int(ids.max(initial=-1)) + 1
        if need > have:
            grown = np.zeros((5, max(need, have + have // 4), width))
            grown[3], grown[4] = np.inf, -np.inf
            if have:
                grown[:, :have] = self._sums
            self._sums = grown
            self._is_inexact = _grown(self._is_inexact, grown.shape[1])


def _grown(array: NDArray[Any], size: int) -> NDArray[Any]:
    return np.pad(array, (0, size - len(array))) if size > len(array) else array


def _most_later(counts: Floats) -> Floats:
    """What a thread that runs on may have counted by the time that TAU sums."""
    return counts * 1.01 + 0.5


def _is_close_above(later: Floats, counts: Floats) -> NDArray[np.bool_]:
    return (later >= counts * (1 - _PRECISION)) & (later <= _most_later(counts))
