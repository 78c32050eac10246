"""The definitions, computed by brute force. Shares no code with fpstore."""

import math
from fractions import Fraction
from itertools import combinations


def baskets_of(text):
    """`"ab - c"` is the baskets {a, b}, {} and {c}."""
    return [[] if word == "-" else list(word) for word in text.split()]


def min_count_for(baskets, min_support=None, min_count=None):
    """The higher of the two."""
    if min_support is None:
        return min_count
    text = str(min_support)
    share = Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)
    return max(min_count or 1, math.ceil(share * len(baskets)))


def keeps_to_target(baskets, chosen, target, floor=2, max_size=None, max_rules=None):
    """Whether a count may be chosen for a target. Give `max_rules` only if rules are stored."""

    def exceeds(count, generators):
        found = sum(len(minimal) for _, minimal in classes(baskets, count, max_size).values())
        return found > generators or (max_rules and len(rules(baskets, count, 0, max_size)) > max_rules)

    floor = max(floor, 2)
    return (
        chosen >= floor
        and not exceeds(chosen, target)
        and (chosen == floor or exceeds(chosen - 1, target / 2))
    )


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


def frequent(baskets, min_count, max_size=None):
    """{itemset: support} of the non-empty frequent itemsets."""
    return {
        items: len(tids)
        for items, tids in tidlists(baskets).items()
        if len(tids) >= min_count and 0 < len(items) <= (max_size or math.inf)
    }


def classes(baskets, min_count, max_size=None):
    """{closed pattern: (support, generators)}."""
    groups = {}
    for items, tids in tidlists(baskets).items():
        if len(tids) >= min_count:
            groups.setdefault(tuple(tids), set()).add(items)
    found = {}
    for tids, members in groups.items():
        closed = max(members, key=len)
        minimal = {items for items in members if not any(items - {item} in members for item in items)}
        minimal = {items for items in minimal if len(items) <= (max_size or math.inf)}
        if closed and minimal:
            found[closed] = (len(tids), frozenset(minimal))
    return found


def wide_classes(baskets, min_count, max_size=None):
    """The same for baskets with too many subsets to list: it tries each generator with each item."""
    rows = {}
    for position, basket in enumerate(baskets):
        for item in basket:
            rows[item] = rows.get(item, 0) | 1 << position
    level = {frozenset(): (1 << len(baskets)) - 1} if len(baskets) >= min_count else {}
    groups, size = {}, 0
    while level and size <= (max_size or math.inf):
        for items, tids in level.items():
            groups.setdefault(tids, set()).add(items)
        larger = {
            items | {item}: tids & rows[item]
            for items, tids in level.items()
            for item in rows
            if item not in items
        }
        size, level = (
            size + 1,
            {
                items: tids
                for items, tids in larger.items()
                if tids.bit_count() >= min_count
                and all(level.get(items - {item}, tids) != tids for item in items)
            },
        )
    found = {
        frozenset(item for item in rows if rows[item] & tids == tids): (tids.bit_count(), frozenset(minimal))
        for tids, minimal in groups.items()
    }
    return {closed: rest for closed, rest in found.items() if closed}


def border(baskets, min_count, floor=Fraction(4, 5), max_size=None):
    """{itemset: support} of the near negative border."""
    counts = {items: len(tids) for items, tids in tidlists(baskets).items() if items}
    lowest = max(1, math.ceil(floor * min_count))
    return {
        items: count
        for items, count in counts.items()
        if lowest <= count < min_count
        and len(items) <= (max_size or math.inf)
        and (len(items) == 1 or all(counts[items - {item}] >= min_count for item in items))
    }


def rules(baskets, min_count, min_confidence, max_size=None):
    """{(generator, item): (support, antecedent support, consequent support)}."""
    counts = frequent(baskets, min_count, max_size)
    generators = {g for _, minimal in classes(baskets, min_count).values() for g in minimal if g}
    return {
        (items - {item}, item): (count, counts[items - {item}], counts[frozenset([item])])
        for items, count in counts.items()
        for item in items
        if items - {item} in generators and Fraction(count, counts[items - {item}]) >= min_confidence
    }


def changes(before, old_min_count, after, new_min_count, max_size=None):
    """{closed pattern: (change, old support, new support)}."""
    old, new = classes(before, old_min_count, max_size), classes(after, new_min_count, max_size)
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
