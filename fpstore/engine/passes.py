"""Building from more baskets than fit in memory, by reading them several times.

Each pass takes a range of first items, and holds only the baskets with one of them, cut down to the
items that their subtrees can use.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable

import numpy as np

from fpstore.engine.allowance import Allowance
from fpstore.engine.arrays import Batch, BatchBuilder
from fpstore.engine.build import Census, Grown, LocalGrowth, Partition, grow_partitions, projected, sample_of
from fpstore.engine.data import Indexed
from fpstore.engine.kernels.layout import Array
from fpstore.engine.levels import Levels
from fpstore.engine.order import Order

# The bytes that a build may spend on baskets and their index.
MEMORY_BUDGET = 6 << 30
_BYTES_FOR_A_BASKET, _BYTES_FOR_AN_ITEM = 56, 14
_ONE_IN = 128

# Gives all the baskets, in parts, each time that it is called.
Parts = Callable[[], Iterable[Batch]]


def _bytes_for(baskets: int, items: int) -> int:
    return baskets * _BYTES_FOR_A_BASKET + items * _BYTES_FOR_AN_ITEM


def _thinned(part: Batch) -> Batch:
    return part.taken(np.random.default_rng(0).integers(len(part.slots), size=-(-len(part.slots) // _ONE_IN)))


def read_parts(parts: Parts, item_count: int, seed: Array) -> "Batch | GrowthInPasses":
    """Reads them once, and gives all the baskets if they fit."""
    held, remaining = BatchBuilder(), iter(parts())
    for part in remaining:
        held.append(part)
        if _bytes_for(held.rows, held.cells) > MEMORY_BUDGET:
            break
    else:
        return held.batch
    census, sample = Census(item_count, seed), BatchBuilder()
    part = held.batch
    del held
    while True:
        census.add(part)
        sample.append(_thinned(part))
        if (following := next((each for each in remaining if len(each.slots)), None)) is None:
            return GrowthInPasses(parts, census, sample.batch)
        part = following


class GrowthInPasses:
    def __init__(self, parts: Parts, census: Census, sample: Batch) -> None:
        self._parts, self._census, self._sample = parts, census, sample
        self.transactions = census.transactions

    def sample(self, size: int) -> Batch:
        return sample_of(self._sample.baskets.taken, len(self._sample.slots), size)

    def __call__(self, levels: Levels, allowance: Allowance) -> Grown:
        census = self._census
        if levels.lean:  # It is kept up from the baskets themselves, so they must all be held.
            everything = BatchBuilder.joining(self._parts())
            return LocalGrowth(everything, len(census.counts), census.seed)(levels, allowance)
        order, frequent = census.order(), census.frequent(levels.min_count)
        partitions: list[Partition] = []
        first = 0
        while first < frequent:
            codes = self._range_from(first, frequent, order)
            partitions += grow_partitions(self._indexed(codes, order), codes, levels, allowance)
            first += len(codes)
        return census.grown(order, partitions)

    def _range_from(self, first: int, frequent: int, order: Order) -> Array:
        """As many codes as the sample says will fit, and at least one."""

        def bytes_until(end: int) -> int:
            part = projected(self._sample, order.codes, np.arange(first, end))
            return (
                _bytes_for(len(part.slots), len(part.baskets.items))
                * self.transactions
                // len(self._sample.slots)
            )

        fitting = bisect_right(range(first + 1, frequent + 1), MEMORY_BUDGET, key=bytes_until)
        return np.arange(first, first + max(fitting, 1))

    def _indexed(self, codes: Array, order: Order) -> Indexed:
        baskets = BatchBuilder.joining(projected(part, order.codes, codes) for part in self._parts())
        return Indexed.of_codes(baskets, int(codes[-1]) + 1, order.seed)
