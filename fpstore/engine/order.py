"""The tree's item order."""

import numpy as np

from fpstore.engine.arrays import Itemsets, resized
from fpstore.engine.kernels.layout import KEY, WEIGHT, Array
from fpstore.engine.kernels.tables import draw_weights


def new_seed() -> Array:
    """256 random bits, from which the weights of baskets and items are drawn."""
    return np.random.SeedSequence().generate_state(4, np.uint64)


class Order:
    """Codes for item ids, with spare ones: an id past the ordered items is its own code."""

    def __init__(self, ids: Array, seed: Array, room: int) -> None:
        self.seed, self.room = seed, room
        self.ids = resized(ids.astype(np.int32), room)
        self.ids[len(ids) :] = np.arange(len(ids), room)
        self.codes = np.empty(room, np.uint32)
        self.codes[self.ids] = np.arange(room)
        keys = _item_weights(room, seed)
        self.items = np.zeros(room, KEY)
        self.items["low"], self.items["high"] = keys["low"][self.ids], keys["high"][self.ids]
        self.items["id"] = self.ids

    @classmethod
    def commonest_first(cls, counts: Array, seed: Array) -> "Order":
        return cls(np.argsort(-counts, kind="stable"), seed, _room_for(len(counts)))

    def widened(self, item_count: int) -> "Order":
        return Order(self.ids, self.seed, _room_for(item_count))


def _item_weights(count: int, seed: Array) -> Array:
    weights = np.empty(count, WEIGHT)
    draw_weights(weights, ~seed)
    return weights


def itemset_keys(itemsets: Itemsets, seed: Array) -> Array:
    """The keys that an engine with this seed gives these itemsets."""
    weights = _item_weights(int(itemsets.items.max(initial=0)) + 1, seed)
    keys = np.zeros(len(itemsets.sizes), KEY)
    for lane in ("low", "high"):
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(weights[lane][itemsets.items])])
        keys[lane] = np.diff(sums[itemsets.offsets])
    return keys


def _room_for(item_count: int) -> int:
    return item_count + item_count // 4 + 16
