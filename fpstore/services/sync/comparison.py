"""Which of some stored baskets the source no longer has, and which it has instead."""

from typing import NamedTuple

import numpy as np

from fpstore.engine.kernels.layout import Array
from fpstore.services.state.basket_copy import BasketCopy
from fpstore.services.state.keyed_baskets import Baskets


class Differing(NamedTuple):
    """A changed basket is in both: its slot is `removed`, and it is `added` anew."""

    removed: Array
    added: Baskets


class Comparison:
    """Is given the source's baskets part by part, and keeps only those that the copy lacks."""

    def __init__(self, copy: BasketCopy, slots: Array) -> None:
        keys = copy.keys(slots)
        order = np.argsort(keys) if keys.dtype != object else slice(None)
        self._copy, self._slots, self._keys = copy, slots[order], keys[order]
        self._places: dict[object, int] = {}
        self._is_matched = np.zeros(len(slots), np.bool_)
        self._added: list[Baskets] = []

    def add(self, wanted: Baskets) -> None:
        if len(self._slots) and wanted.size:
            places = self._places_of(wanted.keys)
            is_stored = places >= 0
            known = wanted.where(is_stored)
            is_stored[is_stored] = _are_equal(self._copy.baskets(self._slots[places[is_stored]]), known)
            self._is_matched[places[is_stored]] = True
            wanted = wanted.where(~is_stored)
        self._added.append(wanted)

    def _places_of(self, keys: Array) -> Array:
        """-1 where a key is not stored."""
        if object in (keys.dtype, self._keys.dtype):
            self._places = self._places or {key: place for place, key in enumerate(self._keys.tolist())}
            return np.array([self._places.get(key, -1) for key in keys.tolist()], np.int64)
        places = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == keys, places, -1)

    def result(self) -> Differing:
        return Differing(self._slots[~self._is_matched], Baskets.joined(self._added))


def _are_equal(stored: Baskets, wanted: Baskets) -> Array:
    equal = (stored.times == wanted.times) & (stored.itemsets.sizes == wanted.itemsets.sizes)
    ours, theirs = stored.where(equal).itemsets, wanted.where(equal).itemsets
    differing = np.searchsorted(ours.offsets, np.flatnonzero(ours.items != theirs.items), "right") - 1
    equal[np.flatnonzero(equal)[differing]] = False
    return equal
