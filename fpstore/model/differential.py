"""IM's differential set: what an update did to every frequent itemset, closed or not."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from pyroaring import BitMap

from fpstore.model.errors import TooManyItemsets
from fpstore.model.patterns import Item, Items, ItemsetChanges, PatternChange

MAX_ITEMSETS = 3_000_000

ClosedPatterns = Iterable[tuple[Items, int]]


def expanded(closed: ClosedPatterns) -> dict[Items, int]:
    """Every non-empty subset of these sorted patterns, with the highest support of a pattern above it."""
    levels: defaultdict[int, dict[Items, int]] = defaultdict(dict)
    for items, support in closed:
        levels[len(items)][items] = support
    longest, total = max(levels, default=0), 0
    for size in range(longest, 1, -1):
        below = levels[size - 1]
        total += len(levels[size])
        for items, support in levels[size].items():
            if max(2**longest, total + len(below)) > MAX_ITEMSETS:
                raise TooManyItemsets(
                    f"there are over {MAX_ITEMSETS:,} frequent itemsets; use the closed patterns"
                )
            for place in range(size):
                subset = items[:place] + items[place + 1 :]
                if below.get(subset, -1) < support:
                    below[subset] = support
    return {items: support for level in levels.values() for items, support in level.items()}


class Gains:
    """How much a batch adds to an itemset's support."""

    def __init__(self, deleted: list[Items], inserted: list[Items]) -> None:
        self._deleted = len(deleted)
        self._rows: defaultdict[Item, BitMap] = defaultdict(BitMap)
        for row, basket in enumerate(deleted + inserted):
            for item in basket:
                self._rows[item].add(row)

    def __call__(self, items: Items) -> int:
        rows = BitMap.intersection(*(self._rows[item] for item in items))
        return len(rows) - 2 * rows.range_cardinality(0, self._deleted)


def differential_set(
    before: ClosedPatterns, after: ClosedPatterns, gain: Callable[[Items], int]
) -> ItemsetChanges:
    old, new = expanded(before), expanded(after)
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
