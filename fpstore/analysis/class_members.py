"""The itemsets of one class, counted or listed once each.

A class is every itemset between one of its generators and its closed pattern. Those ranges overlap, so they
are cut into disjoint blocks: some items required, some optional, the rest absent. A block with k optional
items holds 2^k itemsets.
"""

from collections.abc import Iterator
from itertools import combinations
from math import comb

from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.model.patterns import EquivalenceClass, Item, Items, ordered

Block = tuple[frozenset[Item], frozenset[Item]]


def count_members(of: EquivalenceClass, where: PatternFilter) -> int:
    """How many non-empty itemsets of the class pass the filter, without listing them."""
    return sum(
        comb(len(optional), extra)
        for required, optional in _blocks(of, where)
        for extra in _extra_sizes(required, optional, where)
    )


def members(of: EquivalenceClass, where: PatternFilter) -> Iterator[Items]:
    """The non-empty itemsets of the class that pass the filter."""
    for required, optional in _blocks(of, where):
        base, choices = tuple(required), ordered(optional)
        for extra in _extra_sizes(required, optional, where):
            for chosen in combinations(choices, extra):
                yield ordered(base + chosen)


def _extra_sizes(required: frozenset[Item], optional: frozenset[Item], where: PatternFilter) -> range:
    """How many optional items an itemset of the block may take."""
    fewest = max(0, (where.min_size or 1) - len(required))
    return range(fewest, where.largest(len(required) + len(optional)) - len(required) + 1)


def _blocks(of: EquivalenceClass, where: PatternFilter) -> Iterator[Block]:
    closed, wanted = frozenset(of.items), frozenset(where.containing)
    if not wanted <= closed:
        return
    # Each entry: the items taken, those undecided, and what each generator still in reach lacks.
    pending = [(wanted, closed - wanted, [frozenset(generator) - wanted for generator in of.generators])]
    while pending:
        taken, undecided, lacking = pending.pop()
        nearest = min(lacking, key=len)
        if not nearest or len(lacking) == 1:
            yield taken | nearest, undecided - nearest
            continue
        split = frozenset(ordered(nearest)[:1])
        if without := [items for items in lacking if not split <= items]:
            pending.append((taken, undecided - split, without))
        pending.append((taken | split, undecided - split, [items - split for items in lacking]))
