"""IM's differential set: what an update did to every frequent itemset, closed or not."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import combinations
from math import comb

from pyroaring import BitMap

from fpstore.model.errors import TooManyItemsets
from fpstore.model.patterns import Item, Items, ItemsetChanges, PatternChange

MAX_ITEMSETS = 3_000_000

ClosedPatterns = Iterable[tuple[Items, int]]


def _too_many() -> TooManyItemsets:
    return TooManyItemsets(f"there are over {MAX_ITEMSETS:,} frequent itemsets; use the closed patterns")


def expanded(closed: ClosedPatterns, max_size: int | None = None) -> dict[Items, int]:
    """Every non-empty subset of these sorted patterns, with the highest support of a pattern above it."""
    levels: defaultdict[int, dict[Items, int]] = defaultdict(dict)
    for items, support in closed:
        if max_size is None or len(items) <= max_size:
            parts: Iterable[Items] = [items]
        elif comb(len(items), max_size) > MAX_ITEMSETS or len(levels[max_size]) > MAX_ITEMSETS:
            raise _too_many()
        else:
            parts = combinations(items, max_size)
        for part in parts:
            levels[len(part)][part] = max(support, levels[len(part)].get(part, 0))
    longest, total = max(levels, default=0), 0
    for size in range(longest, 1, -1):
        below = levels[size - 1]
        total += len(levels[size])
        for items, support in levels[size].items():
            if max(2**longest, total + len(below)) > MAX_ITEMSETS:
                raise _too_many()
            for place in range(size):
                subset = items[:place] + items[place + 1 :]
                if below.get(subset, -1) < support:
                    below[subset] = support
    return {items: support for level in levels.values() for items, support in level.items()}


class Gains:
    """How much some signed baskets add to an itemset's support, for one itemset of named items at a time.

    It needs no numba, so history can use it. A sync counts its arrays of ids with `engine.difference.gains`.
    """

    def __init__(self, deleted: list[Items], inserted: list[Items]) -> None:
        self._arrivals = BitMap(range(len(deleted), len(deleted) + len(inserted)))
        self._rows: defaultdict[Item, BitMap] = defaultdict(BitMap)
        for row, basket in enumerate(deleted + inserted):
            for item in basket:
                self._rows[item].add(row)

    @classmethod
    def from_places(cls, rows: Mapping[Item, BitMap], arrivals: BitMap) -> "Gains":
        """`rows` has the places of each item's baskets, and `arrivals` those of the inserted baskets."""
        gains = cls([], [])
        gains._arrivals = arrivals
        gains._rows.update(rows)
        return gains

    def __call__(self, items: Items, start: int = 0, end: int = 2**32) -> int:
        """Counts the baskets from `start` up to `end`."""
        rows = BitMap.intersection(*(self._rows[item] for item in items))
        return 2 * (rows & self._arrivals).range_cardinality(start, end) - rows.range_cardinality(start, end)


def differential_set(
    before: ClosedPatterns, after: ClosedPatterns, gain: Callable[[Items], int], max_size: int | None = None
) -> ItemsetChanges:
    old, new = expanded(before, max_size), expanded(after, max_size)
    changes = ItemsetChanges([], [], [])
    for items, support in new.items():
        if items in old:
            changes.retainers.append(PatternChange(items, old.pop(items), support))
        else:
            changes.winners.append(PatternChange(items, support - gain(items), support))
    changes.losers.extend(
        PatternChange(items, support, support + gain(items)) for items, support in old.items()
    )
    return changes
