"""Ragged arrays, and growing flat ones."""

import ctypes
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fpstore.engine.kernels.itemsets import sort_itemsets
from fpstore.engine.kernels.layout import KEY, Array, Ragged
from fpstore.engine.kernels.registry import match_keys
from fpstore.engine.kernels.tables import gather


def offsets_of(sizes: Array) -> Array:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=offsets[1:])
    return offsets


class Itemsets(Ragged):
    __slots__ = ()

    @classmethod
    def gathered(cls, pool: Array, starts: Array, sizes: Array) -> "Itemsets":
        offsets = offsets_of(sizes)
        items = np.empty(offsets[-1], np.int32)
        gather(pool.view(np.int32), np.array(starts, np.int64), offsets, items)
        return cls(items, offsets)

    @classmethod
    def joined(cls, parts: Sequence["Itemsets"]) -> "Itemsets":
        if len(parts) == 1:
            return parts[0]
        items = np.concatenate([part.items for part in parts])
        return cls(items, offsets_of(np.concatenate([part.sizes for part in parts])))

    @property
    def sizes(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def taken(self, positions: Array | slice) -> "Itemsets":
        starts = self.offsets[:-1][positions]
        return Itemsets.gathered(self.items, starts, self.offsets[1:][positions] - starts)

    def sorted(self) -> "Itemsets":
        """Sorted and without repeats. Uses up this one's arrays."""
        sort_itemsets(self)
        return Itemsets(self.items[: self.offsets[-1]], self.offsets)

    def tolist(self) -> list[list[int]]:
        items = self.items.tolist()
        return [items[start:end] for start, end in pairwise(self.offsets.tolist())]


class Batch(NamedTuple):
    """Signed baskets: the first `deleted` leave, the rest arrive. A slot is a basket's number."""

    baskets: Itemsets
    slots: Array
    deleted: int = 0

    @classmethod
    def of(cls, leaving: "Batch", arriving: "Batch") -> "Batch":
        both = Batch.joined([leaving, arriving])
        return Batch(both.baskets, both.slots, len(leaving.slots))

    @classmethod
    def joined(cls, parts: Sequence["Batch"]) -> "Batch":
        parts = [part for part in parts if len(part.slots)] or [NO_BASKETS]
        slots = np.concatenate([part.slots for part in parts]) if len(parts) > 1 else parts[0].slots
        return cls(Itemsets.joined([part.baskets for part in parts]), slots)

    @property
    def growth(self) -> int:
        return len(self.slots) - 2 * self.deleted

    @property
    def leaving(self) -> "Batch":
        return self.taken(slice(self.deleted))

    @property
    def arriving(self) -> "Batch":
        return self.taken(slice(self.deleted, None)) if self.deleted else self

    def taken(self, positions: Array | slice) -> "Batch":
        return Batch(self.baskets.taken(positions), self.slots[positions])

    def arrays(self) -> tuple[Array, Array, Array]:
        """Items, offsets and slots, in exactly the types that the kernels assume."""
        exactly, (items, offsets) = np.ascontiguousarray, self.baskets
        return exactly(items, np.int32), exactly(offsets, np.int64), exactly(self.slots, np.int64)

    def inverse(self) -> "Batch":
        return Batch.of(self.arriving, self.leaving)


NO_BASKETS = Batch(Itemsets(np.zeros(0, np.int32), np.zeros(1, np.int64)), np.zeros(0, np.int64))


class OwnBatch(Batch):
    """One that nothing else refers to, so that indexing it may use up its items."""

    __slots__ = ()


class BatchBuilder:
    """Joins arriving baskets as they come. Its arrays grow in place, so nothing is held twice."""

    def __init__(self) -> None:
        self.batch = OwnBatch(Itemsets(np.zeros(0, np.int32), np.zeros(1, np.int64)), np.zeros(0, np.int64))
        self.rows = self.cells = 0

    @classmethod
    def joining(cls, parts: Iterable[Batch]) -> Batch:
        builder = cls()
        for part in parts:
            builder.append(part)
        return builder.batch

    def append(self, part: Batch) -> None:
        items, offsets, slots = part.arrays()
        for array, more in zip(self.batch.arrays(), (items, offsets[1:] + self.cells, slots), strict=True):
            end = len(array)
            array.resize(end + len(more), refcheck=False)
            array[end:] = more
        self.rows, self.cells = self.rows + len(slots), self.cells + len(items)


def resized(array: Array, size: int, used: int | None = None) -> Array:
    """A longer copy of the array's used part, followed by zeros."""
    used = len(array) if used is None else used
    copy = np.zeros(size, array.dtype)
    # numpy copies records field by field, and bytes at once.
    copy[:used].view(np.uint8)[:] = array[:used].view(np.uint8)
    return copy


def counters(state: Array) -> Any:
    """A state record's fields as attributes, which Python reads five times faster than numpy's."""
    return _structure_of(state.dtype).from_buffer(state)


@cache
def _structure_of(record: Any) -> Any:
    """numpy's own conversion uses a layout that Python 3.14 deprecates."""
    return type("Counters", (ctypes.Structure,), {"_fields_": [(n, ctypes.c_int64) for n in record.names]})


def aligned(size: int, dtype: Any) -> Array:
    """An empty array that starts on a cache line."""
    room = np.empty(size * np.dtype(dtype).itemsize + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][: len(room) - 64].view(dtype)


def distinct(numbers: Array) -> Array:
    """Small non-negative numbers, ascending, each once. Much faster than `np.unique`."""
    if len(numbers) < 64:
        return np.array(sorted(set(numbers.tolist())), np.int64)
    present = np.zeros(numbers.max() + 1, np.bool_)
    present[numbers] = True
    return np.flatnonzero(present)


def power_of_two(at_least: int) -> int:
    return 1 << int(at_least).bit_length()


def keys_of(patterns: Array, indexes: Array) -> Array:
    keys = np.zeros(len(indexes), KEY)
    keys["low"], keys["high"] = patterns["low"][indexes], patterns["high"][indexes]
    return keys


def positions_of(sought: Array, known: Array) -> Array:
    """For each sought key, its last position among the known ones, or -1."""
    found = np.empty(len(sought), np.int32)
    match_keys(known, sought, np.zeros(power_of_two(2 * len(known)), np.int32), found)
    return found
