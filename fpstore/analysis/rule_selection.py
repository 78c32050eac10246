"""From rules with their counts to the filtered, ordered and measured listing."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from fpstore.analysis.fisher import Floats
from fpstore.analysis.measures import Counts, Measures, plain_values
from fpstore.analysis.pattern_filter import NO_FILTER
from fpstore.analysis.rule_query import MEASURES, CountedRule, Rule, RuleQuery
from fpstore.model.listing import RuleListing
from fpstore.model.patterns import Items

# With `top`, the best are picked after at most so many rules, which bounds the memory.
BATCH_RULES = 100_000
# These can be at their best for a rule with any confidence.
_UNBOUNDED = ("antecedent_support", "p_value")


class RuleSelection:
    """The rules that a query asks for, among those added. The order of adding does not matter."""

    def __init__(self, query: RuleQuery, transactions: int) -> None:
        self.query, self._transactions = query, transactions
        self._rules: list[CountedRule] = []
        # What a rule must reach to be among the top, once there are that many.
        self._bar: tuple[float, float, int] | None = None

    def add(self, counted_rules: Iterable[CountedRule]) -> None:
        """For `non_redundant`, all rules to one consequent must come in one call."""
        query = self.query
        rules = _strong(counted_rules, self._transactions, query)
        rules = _matching(_non_redundant(list(rules)) if query.non_redundant else rules, query)
        while batch := list(islice(rules, BATCH_RULES)):
            self._rules += batch
            if query.top and len(self._rules) >= (2 * query.top if self._bar else query.top):
                self._keep_top(query.top)

    def _keep_top(self, top: int) -> None:
        sort, transactions = self.query.sort, self._transactions
        self._rules = _in_order(_contenders(self._rules, transactions, sort, top), transactions, sort)[:top]
        last = Measures.of(self._rules[-1:], transactions)
        self._bar = _sort_key(last, sort)[0], last.confidence[0], last.support[0]

    def prospects(self, supports: Counts, consequent_supports: Counts) -> Floats:
        """The best sort keys of rules with at most these supports: those with a confidence of 1."""
        if self.query.sort in _UNBOUNDED:
            return np.full(len(supports), -np.inf)
        best = _sort_key(
            Measures(supports, supports, consequent_supports, self._transactions), self.query.sort
        )
        return np.where(np.isnan(best), -np.inf, best)

    def may_take(self, supports: Counts, consequent_supports: Counts) -> NDArray[np.bool_]:
        """Whether a rule with at most this support, and this consequent support, can be among the top."""
        if self._bar is None:
            return np.ones(len(supports), np.bool_)
        (key, confidence, support), best = self._bar, self.prospects(supports, consequent_supports)
        loses_tie = (supports < support) & (confidence == 1)
        return ~((best > key) | ((best == key) & loses_tie))

    def is_closed_below(self, support: int) -> bool:
        """Whether the top is full of rules that beat every rule with less than this support."""
        # A commoner consequent only makes a rule's best case worse.
        lower = np.arange(1, support)
        return not self.may_take(lower, lower).any()

    def is_closed_to(self, rule: CountedRule) -> bool:
        """Whether the top is full of rules that beat this one, whatever their items."""
        if self._bar is None:
            return False
        (key, confidence, support), rival = self._bar, Measures.of([rule], self._transactions)
        rank = _sort_key(rival, self.query.sort)[0], -rival.confidence[0], -rival.support[0]
        return bool((key, -confidence, -support) < rank)

    def listing(self) -> RuleListing[Rule]:
        chosen = _in_order(self._rules, self._transactions, self.query.sort)[: self.query.top]
        measures = Measures.of(chosen, self._transactions)
        sides = [rule[0] for rule in chosen], [rule[1] for rule in chosen]
        columns = (plain_values(getattr(measures, name)) for name in MEASURES)
        rows = map(Rule._make, zip(*sides, *columns, strict=True))
        return RuleListing(Rule, rows, self._transactions, self.query.every_rule)


def _in_item_order(rules: Iterable[CountedRule]) -> list[CountedRule]:
    """Shortest antecedent first, then by items: the order that settles ties."""
    rules = list(rules)
    try:
        return sorted(rules, key=lambda rule: (len(rule[0]), rule[0], rule[1]))
    except TypeError:
        return sorted(rules, key=lambda rule: (len(rule[0]), repr(rule[0]), repr(rule[1])))


def _in_order(rules: list[CountedRule], transactions: int, sort: str) -> list[CountedRule]:
    rules = _in_item_order(rules)
    measures = Measures.of(rules, transactions)
    order = np.lexsort((-measures.support, -measures.confidence, _sort_key(measures, sort)))
    return [rules[place] for place in order.tolist()]


def _contenders(rules: list[CountedRule], transactions: int, sort: str, top: int) -> list[CountedRule]:
    """The best `top` and whatever may tie with them, since sorting by items is slow."""
    if len(rules) <= top:
        return rules
    key = _sort_key(Measures.of(rules, transactions), sort)
    # A NaN is beaten by nothing here, and left to the full sort.
    beaten = key > np.partition(key, top - 1)[top - 1]
    return [rules[place] for place in np.flatnonzero(~beaten).tolist()]


def _sort_key(measures: Measures, sort: str) -> Floats:
    """Lowest for the best."""
    return measures.p_value if sort == "p_value" else -getattr(measures, sort)


def _strong(rules: Iterable[CountedRule], transactions: int, query: RuleQuery) -> Iterator[CountedRule]:
    """Thresholds are compared in whole numbers, so a rule that lies exactly on one is kept."""
    confidence_numerator, confidence_denominator = query.min_confidence.as_integer_ratio()
    lift_numerator, lift_denominator = query.min_lift.as_integer_ratio()
    for antecedent, consequent, both, left, right in rules:
        if (
            both * confidence_denominator >= confidence_numerator * left
            and both * transactions * lift_denominator >= lift_numerator * left * right
        ):
            yield tuple(antecedent), consequent, both, left, right


def _matching(rules: Iterator[CountedRule], query: RuleQuery) -> Iterator[CountedRule]:
    def matches(rule: CountedRule) -> bool:
        left, right = rule[0], rule[1] if query.every_rule else (rule[1],)
        return (
            query.consequent.accepts(right)
            and query.antecedent.accepts(left)
            and query.itemset.accepts(left + right)
        )

    return (
        rules
        if query.antecedent == query.consequent == query.itemset == NO_FILTER
        else filter(matches, rules)
    )


def _non_redundant(rules: list[CountedRule]) -> Iterator[CountedRule]:
    """Rules more confident than every rule that reaches the same consequent from part of the antecedent."""
    # 64 binary places tell any two ratios of 32-bit counts apart.
    confidences = {(rule[0], rule[1]): (rule[2] << 64) // rule[3] for rule in rules}

    @cache
    def best_of_parts(antecedent: Items, consequent: object) -> int:
        if len(antecedent) == 1:
            return 0
        parts = (antecedent[:place] + antecedent[place + 1 :] for place in range(len(antecedent)))
        return max(
            max(confidences.get((part, consequent), 0), best_of_parts(part, consequent)) for part in parts
        )

    return (rule for rule in rules if confidences[rule[0], rule[1]] > best_of_parts(rule[0], rule[1]))
