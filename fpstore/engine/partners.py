"""Keeping each item's first K partners exact while baskets come and go.

A list has some spare partners after the K that are shown, and a bound on all others (kernels/partners.py).
A batch moves the listed counts and can raise the bound. Only a list whose bound has passed its Kth count
must be counted again.
"""

from collections.abc import Collection, Mapping
from itertools import chain
from typing import NamedTuple

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import Batch, Itemsets, offsets_of
from fpstore.engine.kernels.layout import Array
from fpstore.engine.kernels.partners import LOW, invert_baskets, update_lists

# By id, the items that are no partners of an item, however often they meet it.
Related = Mapping[int, Collection[int]]


class PartnerLists(NamedTuple):
    """The lists and bounds of some items, in parallel arrays."""

    items: Array
    entries: Array
    bounds: Array

    @classmethod
    def empty(cls, items: Array, width: int) -> "PartnerLists":
        """Of items that are in no basket."""
        count = len(items)
        return cls(items.astype(np.int64), np.zeros((count, width), np.int64), np.zeros(count, np.int64))

    def taken(self, which: Array) -> "PartnerLists":
        return PartnerLists(self.items[which], self.entries[which], self.bounds[which])

    def put(self, which: Array, lists: "PartnerLists") -> None:
        self.entries[which], self.bounds[which] = lists.entries, lists.bounds

    def unsure_of(self, first: int) -> Array:
        """Which lists may lack an item that belongs among their first so many."""
        return self.bounds > np.maximum(self.entries[:, first - 1] >> 32, 1)


def list_width(shown: int) -> int:
    return shown + min(shown + 12, 200)


def holders_of(baskets: Itemsets, item_count: int) -> Itemsets:
    """For each item, the rows of the baskets that hold it."""
    holders = Itemsets(np.empty(len(baskets.items), np.int32), np.zeros(item_count + 1, np.int64))
    invert_baskets(baskets, holders)
    return holders


def _relatives_of(items: Array, related: Related) -> Itemsets:
    if not related:
        return Itemsets(np.zeros(0, np.int32), np.zeros(len(items) + 1, np.int64))
    rows = [related.get(item, ()) for item in items.tolist()]
    return Itemsets(np.fromiter(chain(*rows), np.int32), offsets_of(np.fromiter(map(len, rows), np.int64)))


def apply_baskets(
    lists: PartnerLists, baskets: Itemsets, deleted: int, supports: Array, related: Related
) -> None:
    """Update the lists in place. `supports` has every item's, by id, after the baskets."""
    count = len(supports)
    scratch = np.zeros(count, np.int64), np.empty(count + 1, np.int32)
    ranks = np.empty(lists.entries.shape[1], np.int64)
    state = lists.items, _relatives_of(lists.items, related), lists.entries, lists.bounds
    update_lists(baskets, deleted, holders_of(baskets, count), supports, *state, *scratch, ranks)


def counted_lists(
    items: Array, width: int, baskets: Itemsets, supports: Array, related: Related
) -> PartnerLists:
    """From baskets among which are all that hold these items."""
    lists = PartnerLists.empty(items, width)
    apply_baskets(lists, baskets, 0, supports, related)
    return lists


def best_partners(baskets: Itemsets, first: int, related: Related) -> tuple[Array, Array, Array]:
    """(item, partner, shared baskets) for every item's first partners, by item, then most shared first."""
    supports = np.bincount(baskets.items).astype(np.int32)
    lists = counted_lists(np.flatnonzero(supports > 1), first, baskets, supports, related)
    rows, places = np.nonzero(lists.entries)
    entries = lists.entries[rows, places]
    return lists.items[rows], entries & LOW, entries >> 32


def arriving_with(items: Array, batch: Batch, item_count: int, related: Related) -> list[set[int]]:
    """For each item, the unrelated items in the arriving baskets that hold it."""
    arriving = batch.arriving.baskets
    holders = holders_of(arriving, item_count).taken(items)
    return [
        set(arriving.taken(np.array(rows, np.int64)).items.tolist()).difference(related.get(item, ()))
        for item, rows in zip(items.tolist(), holders.tolist(), strict=True)
    ]


def admit(
    lists: PartnerLists, candidates: list[set[int]], tidlists: Mapping[int, BitMap], supports: Array
) -> None:
    """Count each item with its candidates, in place. The bounds must hold for all other items."""
    width = lists.entries.shape[1]
    for row, (item, others) in enumerate(zip(lists.items.tolist(), candidates, strict=True)):
        shared = {entry & LOW: entry >> 32 for entry in lists.entries[row].tolist() if entry}
        for other in others - shared.keys() - {item}:
            if (count := tidlists[item].intersection_cardinality(tidlists[other])) > 1:
                shared[other] = count
        best = sorted(shared, key=lambda other: (-shared[other], supports[other]))
        lists.entries[row, : len(best)] = [shared[other] << 32 | other for other in best[:width]]
        lists.bounds[row] = max(lists.bounds[row], 1, *(shared[other] for other in best[width:]))
