"""Items as consecutive ids."""

from collections.abc import Collection, Sequence
from itertools import accumulate, chain

import numpy as np

from fpstore.engine.arrays import Itemsets
from fpstore.model.patterns import Item, Items, ordered


class Numbering(dict[Item, int]):
    """Gives each item the next id when it is first looked up."""

    def __init__(self) -> None:
        self.names: list[Item] = []

    def __missing__(self, item: Item) -> int:
        number = self[item] = len(self.names)
        self.names.append(item)
        return number

    def encode(self, baskets: Sequence[Collection[Item]]) -> Itemsets:
        offsets = np.fromiter(accumulate(map(len, baskets), initial=0), np.int64, len(baskets) + 1)
        items = np.fromiter(map(self.__getitem__, chain.from_iterable(baskets)), np.int32, offsets[-1])
        return Itemsets(items, offsets)

    def decode(self, itemsets: Itemsets) -> list[Items]:
        name = self.names.__getitem__
        return [ordered(map(name, ids)) for ids in itemsets.tolist()]
