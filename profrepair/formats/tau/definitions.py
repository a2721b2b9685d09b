"""Names by number, as the XML and packed layouts define them before their rows use them."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from profrepair.core.repairs import Edit
from profrepair.formats.api.builder import Floats, ProfileBuilder
from profrepair.formats.tau import meaning, names
from profrepair.formats.tau.facts import ThreadSort
from profrepair.formats.tau.names import Name

Ids = NDArray[np.intp]

HIGHEST_ID = 20_000_000
_UNDEFINED = 255


class Definitions:
    """The timers, or the user events, of one file or thread."""

    def __init__(self) -> None:
        self.names: dict[int, Name] = {}
        self._traits = np.empty(0, np.uint8)
        self._symbols: dict[ThreadSort, dict[int, int]] = defaultdict(dict)

    def define(self, number: int, name: Name) -> None:
        if number >= len(self._traits):
            self._traits = np.concatenate([self._traits, np.full(number + 1, _UNDEFINED, np.uint8)])
        self.names[number] = name
        self._traits[number] = names.traits_of(name)
        for known in self._symbols.values():
            known.pop(number, None)

    def undefined_among(self, ids: Ids) -> list[int]:
        is_in_range = ids < len(self._traits)
        is_defined = is_in_range.copy()
        is_defined[is_in_range] = self._traits[ids[is_in_range]] != _UNDEFINED
        return sorted(set(ids[~is_defined].tolist()))

    def traits(self, ids: Ids) -> NDArray[np.uint8]:
        return self._traits[ids]

    def timer_symbols(self, ids: Ids, builder: ProfileBuilder, sort: ThreadSort) -> list[int]:
        return self._looked_up(ids, sort, lambda name: meaning.timer_symbol(builder, name, sort))

    def event_symbols(self, ids: Ids, builder: ProfileBuilder) -> list[int]:
        return self._looked_up(ids, ThreadSort(), lambda name: names.event_symbol(builder, name.text))

    def _looked_up(self, ids: Ids, sort: ThreadSort, new_symbol: Callable[[Name], int]) -> list[int]:
        known, numbers = self._symbols[sort], ids.tolist()
        known.update({number: new_symbol(self.names[number]) for number in numbers if number not in known})
        return list(map(known.__getitem__, numbers))


@dataclass
class NumberedRows(ABC):
    definitions: Definitions
    ids: Ids
    values: Floats

    def name(self, row: int) -> Name:
        return self.definitions.names[int(self.ids[row])]

    def traits(self) -> NDArray[np.uint8]:
        return self.definitions.traits(self.ids)

    def line(self, row: int) -> int | None:
        return None

    def excerpt(self, row: int) -> bytes | None:
        return None

    @abstractmethod
    def changed(self, row: int, values: Mapping[int, float]) -> list[Edit]: ...
