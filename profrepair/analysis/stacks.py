"""Call stacks whose values add up to exactly what the plain rows do.

A call path is one more row, and its producer may have kept only its last few routines. A stack that does not reach
a root begins with the frame `GAP`. So does time that no call path accounts for.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from profrepair.model import Category, Profile, Role, Symbol, Thread, Timers
from profrepair.model.totals import Floats, Indexes, Mask, adds_up, is_sample
from profrepair.names.display import readable

GAP = "[callers not recorded]"
_ROUNDING = 1e-9
_ROWS_AT_ONCE = 20_000


class Frame(NamedTuple):
    name: str
    """As the profile spells it."""
    file: str | None = None
    line: int | None = None

    @property
    def title(self) -> str:
        return readable(self.name)


class ThreadStacks(NamedTuple):
    stacks: Indexes
    """Keys for `Stacks.frames_of`."""
    values: Floats
    """A column for each metric's exclusive value, then one for calls. All are finite."""


class Stacks:
    """Of the timers, or of the samples, which measure the same time over again."""

    def __init__(self, profile: Profile, of_samples: bool = False) -> None:
        self.frames = [Frame(GAP)]
        self.has_callpaths = False
        self.is_cut = False
        """Some stack that `of` has given begins with `GAP`."""
        self._indexes: dict[Hashable, int] = {}
        self._paths: list[tuple[int, ...]] = [()] * len(profile.symbols)
        self._width = len(profile.metrics) + 1
        self._adds_up = [*(adds_up(metric.role) for metric in profile.metrics), True]
        self._is_plain = np.array(
            [is_sample(each) if of_samples else not each.repeats for each in profile.symbols], bool
        )
        self._is_callee = np.zeros(len(profile.symbols), bool)
        self._add_frames(profile.symbols, of_samples)
        self._first = np.array([path[0] if path else 0 for path in self._paths], np.int32)
        self._leaf = np.array([path[-1] if path else 0 for path in self._paths], np.int32)
        self._is_path = np.array([len(path) > 1 for path in self._paths], bool)

    @staticmethod
    def symbol_of(stack: int) -> int:
        return stack // 2

    def frames_of(self, stack: int) -> tuple[int, ...]:
        """Indexes into `frames`, the outermost first."""
        symbol, is_cut = divmod(stack, 2)
        return (0, *self._paths[symbol]) if is_cut else self._paths[symbol]

    def of(self, thread: Thread) -> ThreadStacks:
        return self._of_tables([thread.timers])[1]

    def of_threads(self, threads: Sequence[Thread]) -> Iterator[tuple[Indexes, ThreadStacks]]:
        """In batches, with the index in `threads` of each stack. For small threads this is far quicker than `of`."""
        step = max(_ROWS_AT_ONCE // max((len(thread.timers) + 1 for thread in threads), default=1), 1)
        for start in range(0, len(threads), step):
            owners, found = self._of_tables([thread.timers for thread in threads[start : start + step]])
            yield owners + start, found

    def _of_tables(self, tables: Sequence[Timers]) -> tuple[Indexes, ThreadStacks]:
        owners = np.repeat(np.arange(len(tables), dtype=np.int32), list(map(len, tables)))
        if not (tables := [table for table in tables if len(table)]):
            return owners, ThreadStacks(owners, np.empty((0, self._width)))
        symbols = np.concatenate([table.symbol for table in tables])
        values = np.column_stack(
            [np.concatenate([table.exclusive for table in tables]), np.concatenate([table.calls for table in tables])]
        )
        values[~np.isfinite(values)] = 0
        kept, is_cut = self._is_plain[symbols], np.zeros(len(symbols), bool)
        if (is_path := self._is_path[symbols]).any():
            with np.errstate(all="ignore"):
                kept = self._share_out(owners, symbols, values)
            is_cut = ~self._begins_at_a_root(owners, symbols) & _any_of_thread(is_path, owners)
        kept &= values.any(axis=1)
        self.is_cut |= bool((is_cut & kept).any())
        return owners[kept], ThreadStacks((2 * symbols + is_cut)[kept].astype(np.int32), values[kept])

    def _keys(self, owners: Indexes, frames: Indexes) -> NDArray[np.int64]:
        """One for each frame of each thread."""
        return owners.astype(np.int64) * len(self.frames) + frames

    def _share_out(self, owners: Indexes, symbols: Indexes, values: Floats) -> Mask:
        """Take the callpaths' values out of their plain rows, and say which rows then count."""
        is_plain, is_path = self._is_plain[symbols], self._is_path[symbols]
        leaves, leaf = np.unique(self._keys(owners, self._leaf[symbols]), return_inverse=True)
        plain, in_paths = (sum_rows(leaf[rows], values[rows], len(leaves)) for rows in (is_plain, is_path))
        rest = plain - in_paths
        rest[np.abs(rest) <= _ROUNDING * np.abs(plain)] = 0
        # Callpaths that claim more than their plain row are wrong, or the row is lost: the plain rows decide.
        is_sound: Mask = np.asarray((rest[:, self._adds_up] >= 0).all(axis=1))[leaf]
        shared = is_plain & is_sound
        values[shared] *= np.nan_to_num(rest / plain)[leaf[shared]]
        return np.asarray(is_plain | (is_path & is_sound))

    def _begins_at_a_root(self, owners: Indexes, symbols: Indexes) -> Mask:
        first = self._first[symbols]
        is_root = np.isin(first, self._roots)
        if (has_root := _any_of_thread(is_root, owners)).all():
            return is_root
        # With no root timer to go by, a sample's own timer is no proof of a whole stack.
        is_callee = self._is_callee[symbols]
        is_called = np.isin(self._keys(owners, first), self._keys(owners, self._leaf[symbols])[is_callee])
        is_outermost = ~is_called & _any_of_thread(is_callee, owners) & ~np.isin(first, self._sampled_frames)
        return np.where(has_root, is_root, is_outermost)

    def _add_frames(self, symbols: list[Symbol], of_samples: bool) -> None:
        paths = {index: symbol for index, symbol in enumerate(symbols) if symbol.callers}
        for index, symbol in enumerate(symbols):
            if not symbol.repeats or is_sample(symbol):
                key = symbol.call_path[-1] if paths else (symbol.name, symbol.file, symbol.line)
                self._paths[index] = (self._frame(key, Frame(symbol.name, symbol.file, symbol.line)),)
        self._sampled_frames = [self._paths[index][0] for index, symbol in enumerate(symbols) if is_sample(symbol)]
        self._roots = [
            path[0] for path, each in zip(self._paths, symbols, strict=True) if path and each.category is Category.ROOT
        ]
        for index, symbol in paths.items():
            self._is_callee[index] = is_timed = symbol.role is not Role.SAMPLE
            is_wanted = is_timed != of_samples
            self.has_callpaths |= is_wanted
            names = symbol.call_path if is_wanted else symbol.call_path[-1:]
            self._paths[index] = tuple(self._frame(name, Frame(name)) for name in names)

    def _frame(self, key: Hashable, frame: Frame) -> int:
        if key not in self._indexes:
            self._indexes[key] = len(self.frames)
            self.frames.append(frame)
        return self._indexes[key]


def sum_rows(places: NDArray[np.integer], rows: Floats, size: int) -> Floats:
    """`size` rows, each the sum of those with its index in `places`."""
    return np.column_stack([np.bincount(places, column, size) for column in rows.T]).astype(np.float64, copy=False)


def _any_of_thread(flags: Mask, owners: Indexes) -> Mask:
    """For each row: is the flag set on some row of its thread?"""
    return np.asarray(np.bincount(owners, flags)[owners] > 0)


def describe_gap(profile: Profile) -> str:
    limit, longest = profile.call_path_limit, max((len(each.call_path) for each in profile.symbols), default=0)
    # Where no callpath is that long, the cause is another, such as lost rows.
    setting = f" ({limit.setting}={limit.depth})" if limit and limit.depth <= longest else ""
    return f"some callpaths are cut short{setting}: those stacks are not whole, and are listed under {GAP}"
