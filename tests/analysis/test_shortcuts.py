"""Each shortcut gives what the long way gives."""

import random
from enum import StrEnum
from itertools import product

import numpy as np
import pytest

import fpstore
from fpstore.analysis.rule_query import RuleQuery
from fpstore.model.baskets import MAX_ITEM_LENGTH, text_basket
from tests.analysis.examples import select_rules


@pytest.mark.parametrize("kept", [None, "30%"])
def test_rules_skipped_unread_are_those_that_the_filters_would_hide(db, kept):
    chance, items = random.Random(0), ["a", 'q"', "it's", "%?", "é\\"]
    baskets = [[item for item in items if chance.random() < 0.6] for _ in range(30)]
    with fpstore.create(db.target, min_count=3, min_confidence=kept) as store:
        store.insert(baskets, sync=True)
        counted, answered = [rule[:5] for rule in store.rules("30%")], 0
        sides = {
            "antecedent": [[], items[:1], items[1:3]],
            "consequent": [[], items[3:4]],
            "containing": [[], items[3:], ["unknown"]],
            "non_redundant": [False, True],
        }
        for values in product(*sides.values()):
            filters = dict(zip(sides, values, strict=True))
            expected = select_rules(counted, len(baskets), RuleQuery.parse(**filters))
            assert store.rules("30%", **filters) == expected
            answered += bool(expected)
        assert answered >= 18


def test_items_become_plain_text_in_a_basket_of_one_kind_or_of_several():
    milk = StrEnum("Dairy", ["milk"]).milk
    for basket, expected in [
        ([7, -1, 7], ["7", "-1"]),
        ([7, "7", None, np.int8(8)], ["7", "8"]),
        ([milk, np.str_("tea")], ["milk", "tea"]),
        (["a" * MAX_ITEM_LENGTH, "é"], ["a" * MAX_ITEM_LENGTH, "é"]),
    ]:
        assert [(type(item), item) for item in text_basket(basket)] == [(str, item) for item in expected]


@pytest.mark.parametrize(
    "item", [True, 1.0, "a\0", "\ud800", "a" * (MAX_ITEM_LENGTH + 1), 10**MAX_ITEM_LENGTH], ids=range(6)
)
def test_a_bad_item_is_refused_alone_too(item):
    with pytest.raises(fpstore.InputError):
        text_basket([item])
