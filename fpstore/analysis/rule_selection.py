"""From rules with their counts to the filtered, ordered and measured listing."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

import numpy as np

from fpstore.analysis.fisher import Floats
from fpstore.analysis.measures import CountedRule, Measures, plain_values
from fpstore.analysis.pattern_filter import NO_FILTER
from fpstore.analysis.rule_query import MEASURES, Rule, RuleQuery
from fpstore.model.listing import RuleListing
from fpstore.model.patterns import Items

# With `top`, the best are picked after every so many rules, which bounds the memory.
BATCH_RULES = 100_000


def select_rules(
    counted_rules: Iterable[CountedRule], transactions: int, query: RuleQuery
) -> RuleListing[Rule]:
    """The rules that the query asks for. Their order does not depend on the order they come in."""
    rules = _strong(counted_rules, transactions, query)
    if query.non_redundant:
        rules = _non_redundant(list(rules))
    rules = _matching(rules, query)
    if query.top is None:
        chosen = _in_order(list(rules), transactions, query.sort)
    else:
        chosen = []
        while batch := list(islice(rules, max(BATCH_RULES, query.top))):
            contenders = _contenders(chosen + batch, transactions, query.sort, query.top)
            chosen = _in_order(contenders, transactions, query.sort)[: query.top]

    measures = Measures.of(chosen, transactions)
    sides = [rule[0] for rule in chosen], [rule[1] for rule in chosen]
    columns = (plain_values(getattr(measures, name)) for name in MEASURES)
    rows = map(Rule._make, zip(*sides, *columns, strict=True))
    return RuleListing(Rule, rows, transactions, query.every_rule)


def in_item_order(rules: Iterable[CountedRule]) -> list[CountedRule]:
    """Shortest antecedent first, then by items: the order that settles ties."""
    rules = list(rules)
    try:
        return sorted(rules, key=lambda rule: (len(rule[0]), rule[0], rule[1]))
    except TypeError:
        return sorted(rules, key=lambda rule: (len(rule[0]), repr(rule[0]), repr(rule[1])))


def _in_order(rules: list[CountedRule], transactions: int, sort: str) -> list[CountedRule]:
    rules = in_item_order(rules)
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
