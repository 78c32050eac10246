"""A registry with the memory that its kernels ask for, and reading its records."""

import numpy as np

from fpstore.engine.arrays import Itemsets, counters, distinct, keys_of, resized
from fpstore.engine.kernels import layout
from fpstore.engine.kernels.layout import Array, Registry


class LiveRegistry:
    """The listed classes or border itemsets. Records are known by index, and indexes are reused."""

    def __init__(self) -> None:
        lists = (np.empty(0, np.int32) for _ in range(5))
        self.arrays = Registry(
            np.zeros(1, layout.REGISTRY_STATE),
            np.empty(0, layout.PATTERN),
            np.empty(0, layout.TALLY),
            np.empty(0, np.int32),
            *lists,
        )
        self.state = counters(self.arrays.state)

    def __len__(self) -> int:
        return self.state.listed

    def copy(self) -> "LiveRegistry":
        other = LiveRegistry()
        other.arrays = Registry(*(resized(array, len(array)) for array in self.arrays))
        other.state = counters(other.arrays.state)
        return other

    def make_room(self, expected: int) -> None:
        """Make room for the record that did not fit, and for about `expected` in all."""
        arrays, state = self.arrays, self.state
        if state.records == len(arrays.patterns):
            room = int(max(state.records + expected, state.records * 1.2) * 1.25) + 16
            arrays = arrays._replace(
                patterns=resized(arrays.patterns, room),
                tallies=resized(arrays.tallies, room),
                # A class can be recounted, dissolved and listed again in one update.
                recounted=resized(arrays.recounted, 2 * room, state.recounted),
                reshaped=resized(arrays.reshaped, 2 * room, state.reshaped),
                **{
                    name: resized(getattr(arrays, name), room, getattr(state, name))
                    for name in ("free", "added", "removed")
                },
            )
        if state.pool + state.pool_needed > len(arrays.pool):
            # A new array, because earlier changes still read the old one.
            unlisted = self.removed[self.supports[self.removed] == 0]
            held = np.concatenate([self.listed(), unlisted])
            packed = self.itemsets(held)
            state.pool = used = len(packed.items)
            pool = np.empty(2 * used + 12 * expected + state.pool_needed + 256, np.int32)
            pool[:used], arrays.patterns["start"][held] = packed.items, packed.offsets[:-1]
            arrays = arrays._replace(pool=pool)
        self.arrays = arrays

    def net_events(self) -> None:
        """Make the events of an update's several visits those of one: what came and went never was."""
        state, is_listed = self.state, self.supports != 0
        was_listed = self.arrays.tallies["previous"] != 0
        fleeting = self.added[~is_listed[self.added]]
        self.arrays.free[state.free : state.free + len(fleeting)] = fleeting
        state.free += len(fleeting)
        kept = is_listed & was_listed
        for name, stays in (
            ("added", is_listed),
            ("removed", was_listed),
            ("recounted", kept),
            ("reshaped", kept),
        ):
            records = distinct(self._events(name))
            records = records[stays[records]]
            getattr(self.arrays, name)[: len(records)] = records
            setattr(state, name, len(records))

    def _events(self, name: str) -> Array:
        return getattr(self.arrays, name)[: getattr(self.state, name)]

    @property
    def added(self) -> Array:
        return self._events("added")

    @property
    def removed(self) -> Array:
        return self._events("removed")

    @property
    def recounted(self) -> Array:
        """May repeat an index, and may hold removed ones."""
        return self._events("recounted")

    @property
    def reshaped(self) -> Array:
        return self._events("reshaped")

    @property
    def supports(self) -> Array:
        return self.arrays.tallies["support"]

    def listed(self) -> Array:
        return np.flatnonzero(self.supports[: self.state.records]).astype(np.int32)

    def records(self, indexes: Array) -> tuple[Array, Array]:
        """Copies of these patterns and their tallies."""
        return self.arrays.patterns.take(indexes), self.arrays.tallies.take(indexes)

    def itemsets(self, indexes: Array) -> Itemsets:
        patterns = self.arrays.patterns
        return Itemsets.gathered(self.arrays.pool, patterns["start"][indexes], patterns["size"][indexes])

    @property
    def moved_itemsets(self) -> Itemsets:
        """Those that the last update added or removed."""
        return self.itemsets(np.concatenate([self.added, self.removed]))

    def keys(self, indexes: Array) -> Array:
        """128 bits that identify each record's items."""
        return keys_of(self.arrays.patterns, indexes)
