"""Building a tree from all baskets. In a full tree, first-item subtrees are independent, so they grow in
partitions.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from fpstore.engine.allowance import Allowance
from fpstore.engine.arrays import Batch, Itemsets, resized
from fpstore.engine.data import Indexed, Resident
from fpstore.engine.growth import new_scratch, new_tree, settled
from fpstore.engine.kernels.layout import ROOT, WANTS_BITMAP, WEIGHT, Array, Tree
from fpstore.engine.kernels.reshape import graft
from fpstore.engine.kernels.settle import DENSE
from fpstore.engine.kernels.tables import project_baskets, take_census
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


class Census:
    """How often each item id occurs in some baskets, with their number and signature."""

    def __init__(self, item_count: int, seed: Array) -> None:
        self.counts, self.seed = np.zeros(item_count, np.int64), seed
        self.transactions, self.signature = 0, (0, 0)

    def add(self, baskets: Batch) -> "Census":
        items, _, slots = baskets.arrays()
        self._add_up(len(slots), take_census(items, slots, self.seed, self.counts, np.empty(1, WEIGHT)))
        return self

    def merge(self, other: "Census") -> None:
        self.counts += other.counts
        self._add_up(other.transactions, other.signature)

    def _add_up(self, transactions: int, signature: tuple[int, int]) -> None:
        self.transactions += transactions
        self.signature = (
            (self.signature[0] + signature[0]) % 2**64,
            (self.signature[1] + signature[1]) % 2**64,
        )

    def order(self) -> Order:
        return Order.commonest_first(self.counts, self.seed)

    def frequent(self, min_count: int) -> int:
        return int(np.count_nonzero(self.counts >= min_count))

    def grown(self, order: Order, partitions: list[Partition]) -> Grown:
        """For baskets that are not in this process, and that repeat no item."""
        by_code = np.zeros(order.room, np.int32)
        by_code[order.codes[: len(self.counts)]] = self.counts
        return Grown(order, by_code, partitions, self.signature, None)


def projected(part: Batch, code_of: Array, own_codes: Array) -> Batch:
    """The baskets that hold one of these codes, as codes, up to the highest such."""
    (items, offsets, slots), is_own = part.arrays(), np.zeros(len(code_of), np.bool_)
    is_own[own_codes] = True
    out, places = Itemsets(np.empty(len(items) + 1, np.int32), np.empty_like(offsets)), np.empty_like(slots)
    count = project_baskets(Itemsets(items, offsets), np.array(code_of), is_own, out, places)
    kept = Itemsets(out.items[: out.offsets[count]].copy(), out.offsets[: count + 1].copy())
    return Batch(kept, slots[places[:count]])


def sample_of(take: Callable[[Array], Itemsets], rows: int, size: int) -> Batch:
    """At most `size` baskets from all over. `take` gives those at some places."""
    places = np.sort(np.random.default_rng(0).choice(rows, min(size, rows), replace=False))
    return Batch(take(places), np.arange(len(places)))


def dealt(codes: Array, partitions: int) -> list[Array]:
    """Deal the codes out in turn, since neighbours have subtrees of like size."""
    return [codes[first::partitions] for first in range(min(partitions, len(codes)))]


def grow_partition(data: Indexed, codes: Array, levels: Levels, allowance: Allowance) -> Partition:
    """Grow the subtrees of these codes. The data needs only the baskets that hold one of them."""
    item_room = int(codes.max()) + 1
    is_large = levels.lean or data.table.starts[data.rows] > _CELLS_WORTH_THREADS
    room = 2 * item_room + (min(1 << 17, allowance.nodes) if is_large else 64)
    tree = new_tree(data.table.lists["size"][:item_room], room, 2 * room)
    levels.apply_to(tree)
    tree.nodes[ROOT]["support"] = data.rows
    tree.pending[: len(codes)], tree.state["pending"] = codes, len(codes)

    check_size = partial(allowance.check_tree, int(codes[0]))
    tree, _ = settled(tree, new_scratch(item_room), data, check_size, data.supplied)
    check_size(tree)
    grown = Partition(
        _trimmed(tree.nodes, tree.state[0]["nodes"]), _trimmed(tree.entries, tree.state[0]["entries"])
    )
    allowance.check(int(codes[0]), grown.nodes, len(grown.entries))
    return grown


def _trimmed(array: Array, used: int) -> Array:
    """A view would keep all the spare room of a partition that stayed small."""
    return resized(array, used, used) if 4 * used < len(array) else array[:used]


def grow_partitions(data: Indexed, codes: Array, levels: Levels, allowance: Allowance) -> list[Partition]:
    """The same for ascending codes, on all cores where that pays."""
    threads, grow = available_threads(), partial(grow_partition, data, levels=levels, allowance=allowance)
    # Threads share the bitmaps, so all that they can want are made first.
    counts = data.table.lists["size"][: int(codes.max(initial=-1)) + 1].astype(np.int64)
    dense = int(np.flatnonzero(counts * DENSE >= max(data.rows, 1)).max(initial=-1)) + 1
    data.supply(np.full(dense, WANTS_BITMAP, np.uint8))
    # A lean subtree looks up subsets in the earlier ones.
    if threads == 1 or levels.lean or data.table.starts[data.rows] < _CELLS_WORTH_THREADS:
        return list(map(grow, dealt(codes, 1)))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(grow, dealt(codes, 4 * threads)))


class LocalGrowth:
    """Grows trees from baskets in this process, which it indexes once."""

    def __init__(self, baskets: Batch, item_count: int, seed: Array) -> None:
        census = Census(item_count, seed).add(baskets)
        self._data, self._signature = Resident(baskets, census.order()), census.signature

    def __call__(self, levels: Levels, allowance: Allowance) -> Grown:
        data, counts = self._data, self._data.table.lists["size"]
        frequent = int(np.flatnonzero(counts >= levels.min_count).max(initial=-1)) + 1
        partitions = grow_partitions(data, np.arange(frequent), levels, allowance)
        return Grown(data.order, counts, partitions, self._signature, data)

    def sample(self, size: int) -> Batch:
        data = self._data
        return sample_of(
            lambda rows: data.baskets_leaving(data.table.slots[rows].astype(np.int64)).baskets,
            data.rows,
            size,
        )


def join_partitions(waiting: list[Partition], counts: Array, levels: Levels) -> Tree:
    """One tree, with room to grow. `counts` has the support of each code. Empties the list."""
    nodes = sum(len(partition.nodes) for partition in waiting)
    entries = sum(len(partition.entries) for partition in waiting)
    tree = new_tree(counts, nodes + nodes // 3 + 2 * len(counts), 2 * entries + 3 * len(counts))
    levels.apply_to(tree)
    while waiting:
        graft(tree, *waiting.pop(0))
    return tree
