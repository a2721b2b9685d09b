"""The derived blocks of a merged file. ParaProf shows them as its means and totals, and computes none itself."""

import numpy as np

from profrepair.formats.builder import Floats
from profrepair.formats.tau.definitions import Ids
from profrepair.formats.tau.xml.rows import XmlRows, spell

NAMES = ("total", "mean_all", "mean_no_null", "stddev_all", "stddev_no_null", "min_no_null", "max_no_null")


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

    def add(self, rows: XmlRows | None, metrics: tuple[int, ...]) -> None:
        self.threads += 1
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
            if self._is_writable:
                counts[rows.ids] += 1
                squares[rows.ids] += rows.values**2
                least[rows.ids] = np.minimum(least[rows.ids], rows.values)
                greatest[rows.ids] = np.maximum(greatest[rows.ids], rows.values)

    def compare(self, total: XmlRows, is_exact: bool) -> tuple[float, float] | None:
        """The calls by the total block and by the threads, if the two disagree.

        TAU sums a moment after it writes the threads, so its own times may be a little larger.
        """
        self._make_room(total.ids, total.values.shape[1])
        sums, claimed = self._sums[1], np.zeros_like(self._sums[1])
        claimed[total.ids] = total.values
        with np.errstate(all="ignore"):
            calls = float(claimed[:, 0].sum()), float(sums[:, 0].sum())
            if is_exact:
                return None if np.allclose(claimed, sums, rtol=1e-12, atol=0, equal_nan=True) else calls
            return calls if (np.abs(claimed[:, 0] - sums[:, 0]) > 0.01 * sums[:, 0] + 0.5).any() else None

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
