from fractions import Fraction

import pytest

from fpstore.analysis.recommender import Recommender
from fpstore.model.errors import InputError
from tests import oracle
from tests.analysis.examples import random_case


@pytest.mark.parametrize("seed", range(40))
def test_each_item_outside_the_cart_comes_once_with_its_most_confident_rule(seed):
    rng, baskets, min_count = random_case(seed)
    rules = oracle.rules(baskets, min_count, Fraction(1, 4))
    recommender = Recommender(
        [(tuple(sorted(left)), item, *counts) for (left, item), counts in rules.items()], len(baskets)
    )
    cart = rng.sample("abcdefz", rng.randint(0, 4))
    best = {}
    for (left, item), (both, antecedent_support, _) in rules.items():
        if left <= set(cart) and item not in cart:
            best[item] = max(best.get(item, 0), both / antecedent_support)

    offered = recommender.recommend(cart, top=None)
    assert sorted((row.item, row.confidence) for row in offered) == sorted(best.items())
    assert list(offered) == sorted(offered, key=lambda row: (row.lift < 1, -row.confidence))
    assert recommender.recommend(cart, top=2) == offered[:2]
    for row in offered:
        assert set(row.antecedent) <= set(cart)
        assert rules[frozenset(row.antecedent), row.item] == row[2:5]


def test_a_best_seller_that_the_cart_makes_less_likely_comes_last():
    recommender = Recommender([(("bread",), "coffee", 10, 30, 50), (("bread",), "jam", 6, 30, 8)], 100)
    assert [(row.item, row.lift) for row in recommender.recommend(["bread"])] == [
        ("jam", 2.5),
        ("coffee", 2 / 3),
    ]


@pytest.mark.parametrize(("cart", "top", "message"), [("tea", 1, "a cart must be a list"), ([], 0, "top")])
def test_bad_arguments_are_refused(cart, top, message):
    with pytest.raises(InputError, match=message):
        Recommender([], 0).recommend(cart, top)
