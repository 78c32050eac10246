"""Finding the top rules without making them all.

No rule to an item beats the one whose antecedent is in just that item's baskets. So consequents are tried
in the order of that best case, and the search ends where it falls short of the rules in hand.
"""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from fpstore.analysis.class_index import ClassIndex
from fpstore.analysis.rule_generation import counted_rules, rules_to
from fpstore.analysis.rule_query import Rule, RuleQuery
from fpstore.analysis.rule_selection import RuleSelection
from fpstore.model.listing import RuleListing
from fpstore.model.patterns import Item

_CLASSES_AT_A_TIME = 256


def promising_consequents(selection: RuleSelection, supports: Mapping[Item, int]) -> Iterator[list[Item]]:
    """Ever larger sets of items. Add the rules to one set before asking for the next."""
    wanted = selection.query.consequent.containing
    items = [item for item in supports if not wanted or item in wanted]
    counts = np.array([supports[item] for item in items], np.int64)
    waiting, size = np.lexsort((-counts, selection.prospects(counts, counts))), 1
    while len(waiting := waiting[selection.may_take(counts[waiting], counts[waiting])]):
        yield [items[place] for place in waiting[:size]]
        waiting, size = waiting[size:], 3 * size


def derived_rules(index: ClassIndex, query: RuleQuery) -> RuleListing[Rule]:
    return searched(index, query).listing()


def searched(index: ClassIndex, query: RuleQuery) -> RuleSelection:
    selection = RuleSelection(query, index.transactions)
    if query.every_rule or query.needed.left or not (query.top or query.needed.right):
        selection.add(counted_rules(index, query))
        return selection
    for items in promising_consequents(selection, index.item_supports):
        for item in items:
            classes = iter(index.classes_containing([item, *query.needed.anywhere]))
            # The classes come commonest first, so their best cases only fall.
            while part := list(islice(classes, None if query.non_redundant else _CLASSES_AT_A_TIME)):
                if not selection.may_take(np.array([part[0].support]), np.array([index.item_supports[item]])):
                    break
                selection.add(rules_to(index, item, part, query))
    return selection
