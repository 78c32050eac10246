"""Baskets to test on, and answers from the oracle's classes."""

import gzip
import random

from fpstore.analysis.class_index import ClassIndex
from fpstore.analysis.rule_generation import counted_rules
from fpstore.analysis.rule_query import RuleQuery
from fpstore.analysis.rule_selection import RuleSelection
from fpstore.model.patterns import EquivalenceClass, ordered
from tests import oracle


def select_rules(counted, transactions, query):
    selection = RuleSelection(query, transactions)
    selection.add(counted)
    return selection.listing()


def random_case(seed):
    """(generator of random numbers, baskets, min_count); some cases have universal or inseparable items."""
    rng = random.Random(seed)
    density = rng.choice([0.3, 0.5, 0.8])
    baskets = [[item for item in "abcdef" if rng.random() < density] for _ in range(rng.randint(0, 14))]
    if seed % 3 == 0:
        baskets = [[*basket, "u"] for basket in baskets]
    if seed % 4 == 0:
        baskets = [[*basket, "t"] if "a" in basket else basket for basket in baskets]
    return rng, baskets, rng.randint(1, 3)


def index_of(baskets, min_count):
    if isinstance(baskets, str):
        baskets = oracle.baskets_of(baskets)
    classes = [
        EquivalenceClass(ordered(closed), tuple(map(ordered, generators)), support)
        for closed, (support, generators) in oracle.classes(baskets, min_count).items()
    ]
    return ClassIndex(classes, len(baskets))


def twin_baskets_index(size):
    """Two identical baskets and a third with something else, at a minimum count of 2."""
    items = tuple(range(size))
    return ClassIndex([EquivalenceClass(items, tuple((item,) for item in items), 2)], 3)


def rules_of(index, **options):
    query = RuleQuery.parse(**options)
    return select_rules(counted_rules(index, query), index.transactions, query)


def rule_in(rules, antecedent, consequent):
    [rule] = [rule for rule in rules if (rule.antecedent, rule.consequent) == (antecedent, consequent)]
    return rule


def fimi_baskets(data_folder, name):
    with gzip.open(data_folder / "fimi" / f"{name}.dat.gz", "rt") as lines:
        return [line.split() for line in lines]
