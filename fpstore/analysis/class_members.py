"""The itemsets of one class, counted or listed once each.

A class is every itemset between one of its generators and its closed pattern. Those ranges overlap, so they
are cut into disjoint blocks: some items required, some optional, the rest absent. A block with k optional
items holds 2^k itemsets.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from math import comb

from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.model.patterns import EquivalenceClass, Item, Items, ordered

Block = tuple[frozenset[Item], frozenset[Item]]


def count_members(of: EquivalenceClass, where: PatternFilter) -> int:
    """How many non-empty itemsets of the class pass the filter, without listing them."""
    wanted = frozenset(where.containing)
    if not wanted.issubset(of.items):
        return 0
    lacking = [frozenset(generator) - wanted for generator in of.generators]
    fewest, most = max(1, where.min_size or 0) - len(wanted), where.largest(len(of.items)) - len(wanted)
    if len(lacking) == 1:
        taken = len(lacking[0])
        return _subsets(len(of.items) - len(wanted) - taken, fewest - taken, most - taken)

    twins = _twins(lacking)
    dropped = {item for generator in lacking for item in generator} - twins.keys()
    free = len(of.items) - len(wanted) - sum(twins.values())
    total = 0
    for required, optional in _blocks(
        frozenset(), frozenset(twins), list(filter(dropped.isdisjoint, lacking))
    ):
        # Signed terms by their number of optional items: "some of these twins" is "any" less "none".
        terms = Counter({free + sum(map(twins.__getitem__, optional)): 1})
        several = [twins[item] for item in required if twins[item] > 1]
        for size in several:
            terms, without = Counter({count + size: sign for count, sign in terms.items()}), terms
            terms.subtract(without)
        taken = len(required) - len(several)
        total += sum(sign * _subsets(count, fewest - taken, most - taken) for count, sign in terms.items())
    return total


def _twins(generators: list[frozenset[Item]]) -> dict[Item, int]:
    """One of each set of items that can stand for each other in the generators, with the set's size."""
    rests: defaultdict[Item, set[frozenset[Item]]] = defaultdict(set)
    for generator in generators:
        for item in generator:
            rests[item].add(generator - {item})
    firsts: dict[frozenset[frozenset[Item]], Item] = {}
    return Counter(firsts.setdefault(frozenset(rest), item) for item, rest in rests.items())


@lru_cache(maxsize=4096)
def _subsets(items: int, fewest: int, most: int) -> int:
    """How many subsets of so many items have a size in this range."""
    fewest, most = max(fewest, 0), min(most, items)
    if 2 * (most - fewest) > items:
        return 2**items - _subsets(items, 0, fewest - 1) - _subsets(items, most + 1, items)
    total, term = 0, comb(items, fewest)
    for size in range(fewest, most + 1):
        total, term = total + term, term * (items - size) // (size + 1)
    return total


def members(of: EquivalenceClass, where: PatternFilter) -> Iterator[Items]:
    """The non-empty itemsets of the class that pass the filter."""
    closed, wanted = frozenset(of.items), frozenset(where.containing)
    if not wanted <= closed:
        return
    most = where.largest(len(closed))
    lacking = [frozenset(items) - wanted for items in of.generators if len(wanted.union(items)) <= most]
    for required, optional in _blocks(wanted, closed - wanted, lacking):
        base, fewest = tuple(required), max(0, (where.min_size or 1) - len(required))
        choices = ordered(optional) if len(base) < most else ()
        for extra in range(fewest, min(len(choices), most - len(base)) + 1):
            for chosen in combinations(choices, extra):
                yield ordered(base + chosen)


def _blocks(
    taken: frozenset[Item], undecided: frozenset[Item], lacking: list[frozenset[Item]]
) -> Iterator[Block]:
    """`lacking` has what each generator needs beside the items that are taken."""
    pending = [(taken, undecided, lacking)] if lacking else []
    while pending:
        taken, undecided, lacking = pending.pop()
        nearest = min(lacking, key=len)
        if not nearest or len(lacking) == 1:
            yield taken | nearest, undecided - nearest
            continue
        split = frozenset(ordered(nearest)[:1])
        if without := [items for items in lacking if not split <= items]:
            pending.append((taken, undecided - split, without))
        rest = [frozenset()] if split == nearest else [items - split for items in lacking]
        pending.append((taken | split, undecided - split, rest))
