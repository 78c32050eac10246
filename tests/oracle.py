"""The definitions, computed by brute force. Shares no code with fpstore."""

import math
from fractions import Fraction
from itertools import combinations


def baskets_of(text):
    """`"ab - c"` is the baskets {a, b}, {} and {c}."""
    return [[] if word == "-" else list(word) for word in text.split()]


def min_count_for(baskets, min_support=None, min_count=None):
    if min_count is not None:
        return min_count
    text = str(min_support)
    share = Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)
    return max(1, math.ceil(share * len(baskets)))


def support(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def tidlists(baskets):
    """Every itemset that occurs, the empty one too, with the positions of its baskets."""
    found = {}
    for position, basket in enumerate(baskets):
        distinct = list(set(basket))
        for size in range(len(distinct) + 1):
            for items in combinations(distinct, size):
                found.setdefault(frozenset(items), []).append(position)
    return found


def frequent(baskets, min_count):
    """{itemset: support} of the non-empty frequent itemsets."""
    return {items: len(tids) for items, tids in tidlists(baskets).items() if items and len(tids) >= min_count}


def classes(baskets, min_count):
    """{closed pattern: (support, generators)}."""
    groups = {}
    for items, tids in tidlists(baskets).items():
        if len(tids) >= min_count:
            groups.setdefault(tuple(tids), set()).add(items)
    found = {}
    for tids, members in groups.items():
        closed = max(members, key=len)
        minimal = {items for items in members if not any(items - {item} in members for item in items)}
        if closed:
            found[closed] = (len(tids), frozenset(minimal))
    return found


def border(baskets, min_count, floor=Fraction(4, 5)):
    """{itemset: support} of the near negative border."""
    counts = {items: len(tids) for items, tids in tidlists(baskets).items() if items}
    lowest = max(1, math.ceil(floor * min_count))
    return {
        items: count
        for items, count in counts.items()
        if lowest <= count < min_count
        and (len(items) == 1 or all(counts[items - {item}] >= min_count for item in items))
    }


def rules(baskets, min_count, min_confidence):
    """{(generator, item): (support, antecedent support, consequent support)}."""
    counts = frequent(baskets, min_count)
    generators = {g for _, minimal in classes(baskets, min_count).values() for g in minimal if g}
    return {
        (items - {item}, item): (count, counts[items - {item}], counts[frozenset([item])])
        for items, count in counts.items()
        for item in items
        if items - {item} in generators and Fraction(count, counts[items - {item}]) >= min_confidence
    }


def changes(before, old_min_count, after, new_min_count):
    """{closed pattern: (change, old support, new support)}."""
    old, new = classes(before, old_min_count), classes(after, new_min_count)
    found = {}
    for items in old.keys() ^ new.keys():
        was, now = support(before, items), support(after, items)
        if items in new:
            found[items] = ("split" if was >= old_min_count else "winner", was, now)
        else:
            found[items] = ("merged" if now >= new_min_count else "loser", was, now)
    return found


def as_classes(listed):
    """fpstore's classes in the shape that `classes` returns."""
    listed = list(listed)
    found = {frozenset(c.items): (c.support, frozenset(map(frozenset, c.generators))) for c in listed}
    assert len(found) == len(listed), "a class is listed twice"
    assert all(len(c.generators) == len(found[frozenset(c.items)][1]) for c in listed)
    return found


def as_changes(changes):
    """fpstore's changes in the shape that `changes` returns."""
    return {frozenset(c.items): (c.change, c.old_support, c.new_support) for c in changes.all}
