"""The tree's item order."""

import numpy as np

from fpstore.engine.arrays import resized
from fpstore.engine.kernels.layout import ITEM, WEIGHT, Array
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
        keys = np.empty(room, WEIGHT)
        draw_weights(keys, ~seed)
        self.items = np.zeros(room, ITEM)
        self.items["low"], self.items["high"] = keys["low"][self.ids], keys["high"][self.ids]
        self.items["id"] = self.ids

    @classmethod
    def commonest_first(cls, counts: Array, seed: Array) -> "Order":
        return cls(np.argsort(-counts, kind="stable"), seed, _room_for(len(counts)))

    def widened(self, item_count: int) -> "Order":
        return Order(self.ids, self.seed, _room_for(item_count))


def _room_for(item_count: int) -> int:
    return item_count + item_count // 4 + 16
