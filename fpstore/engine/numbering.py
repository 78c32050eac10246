"""Items as consecutive ids."""

from collections.abc import Collection, Sequence
from functools import reduce
from itertools import accumulate
from operator import iadd
from struct import pack_into

import numpy as np

from fpstore.engine.arrays import Itemsets, offsets_of
from fpstore.model.baskets import is_missing
from fpstore.model.patterns import Item, Items, ordered

_BASKETS_AT_A_TIME = 512


class Numbering(dict[Item, int]):
    """Gives each item the next id when it is first looked up. None and NaN are no item."""

    def __init__(self) -> None:
        self.names: list[Item] = []
        self._met_missing = False

    def __missing__(self, item: Item) -> int:
        if type(item) is not str and type(item) is not int and is_missing(item):
            self._met_missing = True
            return -1
        number = self[item] = len(self.names)
        self.names.append(item)
        return number

    def encode(self, baskets: Sequence[Collection[Item]]) -> Itemsets:
        offsets = np.fromiter(accumulate(map(len, baskets), initial=0), np.int64, len(baskets) + 1)
        items = np.empty(offsets[-1], np.int32)
        # Copying some baskets into one list first brings their items into the processor's cache together.
        for start in range(0, len(baskets), _BASKETS_AT_A_TIME):
            flat: list[Item] = reduce(iadd, baskets[start : start + _BASKETS_AT_A_TIME], [])
            pack_into(f"{len(flat)}i", items.data, 4 * offsets[start], *map(self.__getitem__, flat))
        if not self._met_missing:
            return Itemsets(items, offsets)
        self._met_missing = False
        return Itemsets(items[items >= 0], offsets_of(items >= 0)[offsets])

    def decode(self, itemsets: Itemsets) -> list[Items]:
        name = self.names.__getitem__
        return [ordered(map(name, ids)) for ids in itemsets.tolist()]
