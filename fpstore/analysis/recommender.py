"""What to offer with a cart."""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fpstore.analysis.measures import CountedRule, Measures
from fpstore.analysis.pattern_filter import item_set
from fpstore.analysis.rule_selection import in_item_order
from fpstore.model.listing import Listing
from fpstore.model.patterns import Item, Items
from fpstore.model.threshold import parse_count


class Recommendation(NamedTuple):
    """An item, and the rule `antecedent -> item` behind it."""

    item: Item
    antecedent: Items
    support: int
    antecedent_support: int
    consequent_support: int
    confidence: float
    lift: float


@dataclass(slots=True)
class _Antecedent:
    """A node in the prefix tree of antecedents, with the ranks of its rules, best first."""

    longer: dict[Item, "_Antecedent"] = field(default_factory=dict)
    ranks: list[int] = field(default_factory=list)


class Recommender:
    """Ranks rules with one-item consequents by confidence, with those of lift below 1 after all others."""

    def __init__(self, counted_rules: Iterable[CountedRule], transactions: int) -> None:
        rules = in_item_order(counted_rules)
        measures = Measures.of(rules, transactions)
        confidence, lift = measures.confidence, measures.lift
        order = np.lexsort((-measures.support, -lift, -confidence, lift < 1))
        self._rules = [rules[place] for place in order.tolist()]
        self._confidence, self._lift = confidence[order], lift[order]
        self._root = _Antecedent()
        for rank, rule in enumerate(self._rules):
            node = self._root
            for item in rule[0]:
                if item not in node.longer:
                    node.longer[item] = _Antecedent()
                node = node.longer[item]
            node.ranks.append(rank)

    def recommend(self, cart: Iterable[Item], top: int | None = 10) -> Listing[Recommendation]:
        """The best `top` items that are not in the cart, each once, with its most confident rule."""
        in_cart = item_set(cart, "a cart")
        wanted = None if top is None else parse_count(top, "top")
        offered: dict[Item, Recommendation] = {}
        for rank in heapq.merge(*self._ranks_within(in_cart)):
            antecedent, item, both, left, right = self._rules[rank]
            if item not in in_cart and item not in offered:
                confidence, lift = float(self._confidence[rank]), float(self._lift[rank])
                offered[item] = Recommendation(item, tuple(antecedent), both, left, right, confidence, lift)
                if len(offered) == wanted:
                    break
        return Listing(Recommendation, offered.values())

    def _ranks_within(self, cart: frozenset[Item]) -> Iterator[list[int]]:
        pending = [self._root]
        while pending:
            node = pending.pop()
            yield node.ranks
            fewer = cart if len(cart) < len(node.longer) else node.longer
            pending.extend(node.longer[item] for item in fewer if item in cart and item in node.longer)
