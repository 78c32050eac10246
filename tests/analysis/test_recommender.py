from fractions import Fraction

import pytest

from fpstore.analysis.recommender import offers_for
from tests import oracle
from tests.analysis.examples import index_of, random_case


@pytest.mark.parametrize("seed", range(40))
def test_each_item_outside_the_cart_comes_once_with_its_most_confident_rule(seed):
    rng, baskets, min_count = random_case(seed)
    cart, least = rng.sample("abcdefuz", rng.randint(0, 4)), Fraction(1, 4)
    counts, best = oracle.frequent(baskets, min_count), {}
    for items, both in counts.items():
        outside = items - set(cart)
        if len(outside) == 1 < len(items) and Fraction(both, counts[items - outside]) >= least:
            [item] = outside
            best[item] = max(best.get(item, 0), both / counts[items - outside])

    index = index_of(baskets, min_count)
    offered = offers_for(index, cart, least, None, {})
    assert sorted((row.item, row.confidence) for row in offered) == sorted(best.items())
    assert offered == sorted(offered, key=lambda row: (row.lift < 1, -row.confidence))
    assert offers_for(index, cart, least, 2, {}) == offered[:2]
    for row in offered:
        assert set(row.antecedent) <= set(cart)
        sides = [*row.antecedent, row.item], row.antecedent, [row.item]
        assert row[2:5] == tuple(oracle.support(baskets, items) for items in sides)


def test_a_best_seller_that_the_cart_makes_less_likely_comes_last():
    offers = offers_for(index_of("bc bc bj c c c", 1), ["b"], Fraction(0), None, {})
    assert [(row.item, row.lift) for row in offers] == [("j", 2), ("c", 0.8)]
