"""Items as consecutive ids."""

from collections.abc import Collection, Iterable, Sequence
from functools import reduce
from itertools import accumulate, filterfalse
from operator import iadd
from struct import pack_into

import numpy as np

from fpstore.engine.arrays import Itemsets, offsets_of
from fpstore.engine.kernels.layout import Array
from fpstore.engine.kernels.numbering import number_texts
from fpstore.engine.text import HASH_SEED
from fpstore.model.baskets import is_missing, require_collection
from fpstore.model.patterns import Item, Items, ordered

_BASKETS_AT_A_TIME = 512
_ITEMS_WORTH_A_KERNEL = 128
_PLAIN = frozenset([list, tuple, set, frozenset])


def _sized(baskets: Sequence[Iterable[Item]]) -> Sequence[Collection[Item]]:
    if _PLAIN.issuperset(map(type, baskets)):
        return baskets  # type: ignore[return-value]
    for basket in baskets:
        require_collection(basket, "a basket")
    return list(map(list, baskets))


class _Texts:
    """A compiled cache of the ids of texts. Joining texts is several times faster than looking each up."""

    def __init__(self, room: int, letters: int) -> None:
        self.count = 0
        self.bins, self.starts = np.zeros(2 * room, np.int32), np.zeros(room + 1, np.int64)
        self.values, self.ids = np.empty(letters, np.uint8), np.empty(room, np.int32)

    def number(self, text: Array, out: Array, firsts: Array) -> int:
        return number_texts(text, HASH_SEED, self.bins, self.values, self.starts, self.count, out, firsts)


class Numbering(dict[Item, int]):
    """Gives each item the next id when it is first looked up. None and NaN are no item."""

    def __init__(self) -> None:
        self.names: list[Item] = []
        self._met_missing = False
        self._texts: _Texts | None = None

    def __missing__(self, item: Item) -> int:
        if type(item) is not str and type(item) is not int and is_missing(item):
            self._met_missing = True
            return -1
        number = self[item] = len(self.names)
        self.names.append(item)
        return number

    def encode(self, baskets: Sequence[Iterable[Item]]) -> Itemsets:
        if len(baskets) <= _BASKETS_AT_A_TIME:
            some = _sized(baskets)
            items = self._ids(reduce(iadd, some, []))
            offsets = np.array([*accumulate(map(len, some), initial=0)], np.int64)
        else:
            # Some at a time, so that the baskets and their items stay in the processor's cache.
            sizes, parts = np.empty(len(baskets), np.int32), []
            for start in range(0, len(baskets), _BASKETS_AT_A_TIME):
                some = _sized(baskets[start : start + _BASKETS_AT_A_TIME])
                pack_into(f"{len(some)}i", sizes.data, 4 * start, *map(len, some))
                parts.append(self._ids(reduce(iadd, some, [])))
            items, offsets = np.concatenate(parts), offsets_of(sizes)
        if not self._met_missing:
            return Itemsets(items, offsets)
        self._met_missing = False
        return Itemsets(items[items >= 0], offsets_of(items >= 0)[offsets])

    def _ids(self, items: list[Item]) -> Array:
        ids = np.empty(len(items), np.int32)
        if len(items) < _ITEMS_WORTH_A_KERNEL or not self._number_texts(items, ids):
            pack_into(f"{len(items)}i", ids.data, 0, *map(self.__getitem__, items))
        return ids

    def _number_texts(self, items: list[Item], ids: Array) -> bool:
        """False if an item is no text, or holds a NUL."""
        try:
            text = np.frombuffer("\0".join(items).encode("utf-8", "surrogatepass"), np.uint8)
        except TypeError:
            return False
        if len(text) - np.count_nonzero(text) != len(items) - 1:
            return False
        # An error from here on leaves no cache, and so none that is half filled.
        texts, self._texts, firsts = self._texts, None, np.empty(len(items), np.int32)
        texts = texts or _Texts(4096, 1 << 18)
        while (count := texts.number(text, ids, firsts)) < 0:
            texts = _Texts(4 * len(texts.ids), 4 * len(texts.values) + len(text))
        if count > texts.count:
            uncached = [*map(items.__getitem__, firsts[: count - texts.count].tolist())]
            new = dict.fromkeys(filterfalse(self.__contains__, uncached))
            self.names += new
            self.update(zip(new, range(len(self.names) - len(new), len(self.names)), strict=True))
            texts.ids[texts.count : count] = [*map(self.__getitem__, uncached)]
        self._texts, texts.count = texts, count
        texts.ids.take(ids, out=ids, mode="clip")
        return True

    def decode(self, itemsets: Itemsets) -> list[Items]:
        name = self.names.__getitem__
        return [ordered(map(name, ids)) for ids in itemsets.tolist()]
