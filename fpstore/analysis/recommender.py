"""What to offer with a cart, in a space that stores neither rules nor partners.

Where it stores them, the database makes the offers (sql/serving.sql).
"""

from collections.abc import Collection, Iterator
from fractions import Fraction
from heapq import nsmallest
from typing import Any

from fpstore.analysis.class_index import ClassIndex
from fpstore.analysis.rule_query import Groups, relates
from fpstore.model.offers import Recommendation
from fpstore.model.patterns import Items
from fpstore.model.threshold import count_at


def offers_for(
    index: ClassIndex, cart: Collection[str], min_confidence: Fraction, top: int | None, groups: Groups
) -> list[Recommendation]:
    """The best items that are not in the cart, each once, with its most confident rule.

    The index needs only the classes that hold an item of the cart, and those of single items.
    """
    implied = {*cart, *(group for item in cart for group in groups.get(item, ()))}
    best: dict[str, tuple[Any, ...]] = {}
    for antecedent, left in _antecedents_within(index, sorted(set(cart))):
        for item, both in index.extensions(antecedent, count_at(min_confidence, left)).items():
            if item not in implied and not (groups and relates((*antecedent, item), groups)):
                right = index.item_supports[item]
                confidence, lift = both / left, both * index.transactions / (left * right)
                rank = lift < 1, -confidence, -lift, -both, len(antecedent), antecedent, item, left, right
                best[item] = min(rank, best.get(item, rank))
    return [
        Recommendation(item, antecedent, -both, left, right, -confidence, -lift)
        for _, confidence, lift, both, _, antecedent, item, left, right in nsmallest(
            top or len(best), best.values()
        )
    ]


def _antecedents_within(index: ClassIndex, cart: list[str]) -> Iterator[tuple[Items, int]]:
    """The generators in a sorted cart, and its items that are in every basket, with their supports."""
    total = index.transactions
    yield from (((item,), total) for item in cart if index.item_supports.get(item) == total)
    supports = index.generator_supports
    # Every part of a generator is one too. Each entry: a generator, and the items that may extend it.
    pending: list[tuple[Items, list[str]]] = [((), cart)]
    while pending:
        start, later = pending.pop()
        fitting = [item for item in later if (*start, item) in supports]
        for place, item in enumerate(fitting, 1):
            yield (*start, item), supports[(*start, item)]
            pending.append(((*start, item), fitting[place:]))
