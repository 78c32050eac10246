"""Rules with their counts, derived from the classes."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import cast

from fpstore.analysis.class_index import ClassIndex
from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.analysis.rule_query import CountedRule, RuleQuery, relates
from fpstore.model.errors import InputError
from fpstore.model.patterns import EquivalenceClass, Item, Items, ordered
from fpstore.model.threshold import count_at

# An itemset of k items gives up to 2^k - 2 rules, so a few classes can give more than memory holds.
MAX_RULES_TRIED = 2_000_000


def counted_rules(index: ClassIndex, query: RuleQuery) -> Iterator[CountedRule]:
    """The rules that reach the query's confidence, for `RuleSelection` to narrow down and measure."""
    return (
        _every_rule(index, query) if query.every_rule else _unrelated(_generator_rules(index, query), query)
    )


def _unrelated(rules: Iterator[CountedRule], query: RuleQuery) -> Iterator[CountedRule]:
    return (
        (rule for rule in rules if not relates((*rule[0], rule[1]), query.groups)) if query.groups else rules
    )


def rules_to(
    index: ClassIndex, item: Item, classes: Iterable[EquivalenceClass], query: RuleQuery
) -> Iterator[CountedRule]:
    """The rules X -> item, whatever their confidence, for which X + item is in one of these classes."""
    rules = (
        (antecedent, item, found.support, support, index.item_supports[item])
        for found in classes
        for antecedent, support in _antecedents(index, found, item).items()
    )
    return _unrelated(rules, query)


def _antecedents(index: ClassIndex, found: EquivalenceClass, item: Item) -> dict[Items, int]:
    """X + item holds a generator. So X is one less the item, with any others that leave it a generator."""
    supports, antecedents = index.generator_supports, {}
    pending = [tuple(other for other in generator if other != item) for generator in found.generators]
    while pending:
        items = pending.pop()
        if items in antecedents or (items and items not in supports):
            continue
        antecedents[items] = support = supports.get(items, 0)
        if support != found.support and len(items) + 1 < len(found.items):
            pending += (
                ordered((*items, other)) for other in found.items if other != item and other not in items
            )
    antecedents.pop((), None)
    return antecedents


def _generator_rules(index: ClassIndex, query: RuleQuery) -> Iterator[CountedRule]:
    """X -> y for each non-empty generator X. All generators of a class share their extensions' supports."""
    left, right, _ = query.needed
    for found in index.classes_containing(left):
        antecedents = list(filter(index.can_be_antecedent, found.generators))
        if not antecedents:
            continue
        extensions = index.extensions(antecedents[0], count_at(query.min_confidence, found.support))
        if right:
            extensions = {item: extensions[item] for item in right if item in extensions}
        for generator in antecedents:
            for item, support in extensions.items():
                if item not in generator:
                    yield generator, item, support, found.support, index.item_supports[item]


def _every_rule(index: ClassIndex, query: RuleQuery) -> Iterator[CountedRule]:
    """Each frequent itemset, split in every way. Moving an item to the right never raises the confidence."""

    @lru_cache(maxsize=2**18)
    def support_of(items: Items) -> int:
        return cast(int, index.support(items))

    itemsets = _itemsets_to_split(query)
    if index.count("all", itemsets) > MAX_RULES_TRIED:
        raise _too_many_rules()
    numerator, denominator = query.min_confidence.as_integer_ratio()
    tried = 0
    for items, size, support, _ in index.patterns("all", itemsets):
        if relates(items, query.groups):
            continue
        longest_consequent = query.consequent.largest(size - 1)
        # Each entry: a rule, and the first place in its antecedent from which an item may still move.
        pending: list[tuple[Items, Items, int]] = [(items, (), 0)]
        while pending:
            left, right, start = pending.pop()
            for place in range(start, len(left)):
                tried += 1
                if tried > MAX_RULES_TRIED:
                    raise _too_many_rules()
                antecedent, consequent = left[:place] + left[place + 1 :], (*right, left[place])
                antecedent_support = support_of(antecedent)
                if support * denominator >= numerator * antecedent_support:
                    yield antecedent, consequent, support, antecedent_support, support_of(consequent)
                    if len(consequent) < longest_consequent:
                        pending.append((antecedent, consequent, place))


def _itemsets_to_split(query: RuleQuery) -> PatternFilter:
    required, largest = set(chain(*query.needed)), query.itemset.max_size
    # Shorter rules decide which are redundant.
    smallest = 2 if query.non_redundant else max(2, query.itemset.min_size or 0)
    if query.antecedent.max_size is not None and query.consequent.max_size is not None:
        largest = query.itemset.largest(query.antecedent.max_size + query.consequent.max_size)
    return PatternFilter(required, smallest, None if largest is None else max(smallest, largest))


def _too_many_rules() -> InputError:
    return InputError(
        f"listing every rule would try more than {MAX_RULES_TRIED:,}; "
        "set max_size, name items to filter by, or raise min_confidence"
    )
