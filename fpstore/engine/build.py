"""Building a tree from all baskets. In a full tree, first-item subtrees are independent, so they grow in
partitions.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from fpstore.engine.allowance import Allowance
from fpstore.engine.arrays import Batch
from fpstore.engine.data import Resident
from fpstore.engine.growth import new_scratch, new_tree, settled
from fpstore.engine.kernels.layout import ROOT, WANTS_BITMAP, WEIGHT, Array, Tree
from fpstore.engine.kernels.reshape import graft
from fpstore.engine.kernels.settle import DENSE
from fpstore.engine.kernels.tables import take_census
from fpstore.engine.levels import Levels
from fpstore.engine.order import Order
from fpstore.engine.threads import available_threads

_CELLS_WORTH_THREADS = 20_000
_FEW_BASKETS, _WIDE = 2500, 50


class Partition(NamedTuple):
    nodes: Array
    entries: Array


class Grown(NamedTuple):
    """The parts of a new tree. `counts` is by code; `signature` is that of all the baskets."""

    order: Order
    counts: Array
    partitions: list[Partition]
    signature: tuple[int, int]
    data: Resident | None  # if the baskets are in this process, as they must be for a lean tree


# Raises TreeTooLarge.
Grow = Callable[[Levels, Allowance], Grown]


def is_young_and_wide(baskets: Batch) -> bool:
    """Whether there are few baskets, and the average item lies in a wide one. A full tree is then no use."""
    if len(baskets.slots) > _FEW_BASKETS:
        return False
    sizes = baskets.baskets.sizes
    return bool(sizes @ sizes > _WIDE * len(baskets.baskets.items))


def census(baskets: Batch, item_count: int, seed: Array) -> tuple[Array, tuple[int, int]]:
    """How often each item id occurs, and the baskets' signature."""
    counts, (items, _, slots) = np.zeros(item_count, np.int64), baskets.arrays()
    return counts, take_census(items, slots, seed, counts, np.empty(1, WEIGHT))


def partition_codes(frequent: int, partitions: int) -> list[Array]:
    """Deal the frequent codes out in turn, since neighbours have subtrees of like size."""
    return [np.arange(first, frequent, partitions) for first in range(min(partitions, frequent))]


def grow_partition(data: Resident, codes: Array, levels: Levels, allowance: Allowance) -> Partition:
    """Grow the subtrees of these codes. The data needs only the baskets that hold one of them."""
    item_room = int(codes.max()) + 1
    is_large = levels.lean or data.table.starts[data.rows] > _CELLS_WORTH_THREADS
    room = 2 * item_room + (min(1 << 17, allowance.nodes) if is_large else 64)
    tree = new_tree(data.table.lists["size"][:item_room], room, 2 * room)
    levels.apply_to(tree)
    tree.nodes[ROOT]["support"] = data.rows
    tree.pending[: len(codes)], tree.state["pending"] = codes, len(codes)

    check_size = partial(allowance.check_tree, int(codes[0]))

    def supply(wanted: Array) -> Resident:
        data.supply(wanted)
        return data

    tree, _ = settled(tree, new_scratch(item_room), data, check_size, supply)
    check_size(tree)
    return Partition(tree.nodes[: tree.state[0]["nodes"]], tree.entries[: tree.state[0]["entries"]])


class LocalGrowth:
    """Grows trees from baskets in this process, which it indexes once."""

    def __init__(self, baskets: Batch, item_count: int, seed: Array) -> None:
        counts, self._signature = census(baskets, item_count, seed)
        self._data = Resident(baskets, Order.commonest_first(counts, seed))

    def __call__(self, levels: Levels, allowance: Allowance) -> Grown:
        data = self._data
        partitions = _grow_partitions(data, levels, allowance)
        return Grown(data.order, data.table.lists["size"], partitions, self._signature, data)

    def sample(self, size: int) -> Batch:
        """Baskets from all over."""
        rows = np.sort(np.random.default_rng(0).choice(self._data.rows, size, replace=False))
        baskets = self._data.baskets_leaving(self._data.table.slots[rows].astype(np.int64)).baskets
        return Batch(baskets, np.arange(size))


def _grow_partitions(data: Resident, levels: Levels, allowance: Allowance) -> list[Partition]:
    counts = data.table.lists["size"]
    frequent = int(np.flatnonzero(counts >= levels.min_count).max(initial=-1)) + 1
    # Threads share the bitmaps, so all that they can want are made first.
    dense = int(np.flatnonzero(counts.astype(np.int64) * DENSE >= max(data.rows, 1)).max(initial=-1)) + 1
    data.supply(np.full(min(dense, frequent), WANTS_BITMAP, np.uint8))

    threads = available_threads()
    # A lean subtree looks up subsets in the earlier ones.
    if threads == 1 or levels.lean or data.table.starts[data.rows] < _CELLS_WORTH_THREADS:
        return [grow_partition(data, codes, levels, allowance) for codes in partition_codes(frequent, 1)]
    with ThreadPoolExecutor(threads) as pool:
        partitions = partition_codes(frequent, 4 * threads)
        return list(pool.map(lambda codes: grow_partition(data, codes, levels, allowance), partitions))


def join_partitions(waiting: list[Partition], counts: Array, levels: Levels) -> Tree:
    """One tree, with room to grow. `counts` has the support of each code. Empties the list."""
    nodes = sum(len(partition.nodes) for partition in waiting)
    entries = sum(len(partition.entries) for partition in waiting)
    tree = new_tree(counts, nodes + nodes // 3 + 2 * len(counts), 2 * entries + 3 * len(counts))
    levels.apply_to(tree)
    while waiting:
        graft(tree, *waiting.pop(0))
    return tree
