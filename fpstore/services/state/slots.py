"""Which slots arriving baskets may take."""

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import Batch, distinct
from fpstore.engine.kernels.layout import Array
from fpstore.services.state.keyed_baskets import Baskets
from fpstore.storage.tables.tidlists import bitmap_of

# About 2 ** 6 rows of the copy share a page of the database.
_PAGE_BITS, _MANY_PAGES, _FEW_ON_A_PAGE = 6, 16, 4


def are_scattered(slots: Array) -> bool:
    """Whether deleting these rows at once would rewrite many pages, for few rows each."""
    if len(slots) < _MANY_PAGES:
        return False
    return len(distinct(slots >> _PAGE_BITS)) >= max(_MANY_PAGES, len(slots) / _FEW_ON_A_PAGE)


class Slots:
    """All that were ever given out are below `count`. A departed basket keeps its slot until its row goes."""

    def __init__(self, stored: BitMap, departed: BitMap) -> None:
        taken = stored | departed
        self.count = taken.max() + 1 if taken else 0
        self._free, self._departed = taken.flip(0, self.count), departed

    def copy(self) -> "Slots":
        other = Slots(BitMap(), self._departed.copy())
        other.count, other._free = self.count, self._free.copy()
        return other

    def place(self, leaving: Baskets, arriving: Baskets, rows_stay: bool) -> Batch:
        """Give the arriving baskets the lowest free slots. `rows_stay` is about the leaving ones."""
        if leaving.size:
            (self._departed if rows_stay else self._free).update(bitmap_of(leaving.slots))
        reused = min(len(self._free), arriving.size)
        if reused:
            arriving.slots[:reused] = self._free[:reused].to_array()
            self._free.remove_range(0, int(arriving.slots[reused - 1]) + 1)
        arriving.slots[reused:] = np.arange(self.count, self.count + arriving.size - reused)
        self.count += arriving.size - reused
        return Batch.of(leaving.batch, arriving.batch)

    def release_departed(self) -> list[int]:
        departed, self._departed = self._departed, BitMap()
        self._free |= departed
        return list(departed)
