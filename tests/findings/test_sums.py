"""The kernel's sums, against a plain recount."""

import random
from collections import Counter

import numpy as np
import pytest

from fpstore.engine.sums import TidSums, as_itemsets


@pytest.mark.parametrize("seed", range(12))
def test_sums_equal_a_plain_recount(seed):
    rng = random.Random(seed)
    item_count, total = rng.choice([3, 12, 90]), rng.choice([1, 63, 64, 65, 128, 400])
    baskets = [sorted(rng.sample(range(item_count), rng.randint(0, item_count))) for _ in range(total)]
    itemsets = [rng.sample(range(item_count + 1), rng.randint(1, 4)) for _ in range(60)]
    weights, groups, cases = ([rng.randrange(1, end) for _ in baskets] for end in (9, 4, 30))
    values = [{item: rng.randint(-5, 99) for item in basket} for basket in baskets]

    sums, asked = TidSums(as_itemsets(baskets)), as_itemsets(itemsets)
    by_group = sums.by_group(asked, np.array(groups), 4, np.array(weights, float))
    by_case = sums.by_case(asked, np.array(cases, np.int32)).T
    money = sums.values(asked, np.array([value for lines in values for value in lines.values()], float))
    exposures = Counter(cases)
    for row, itemset in enumerate(itemsets):
        holders = [place for place, basket in enumerate(baskets) if set(itemset) <= set(basket)]
        assert by_group[row].tolist() == [
            sum(weights[b] for b in holders if groups[b] == g) for g in range(4)
        ]
        assert money[row] == sum(values[b][item] for b in holders for item in itemset)
        own = Counter(cases[b] for b in holders)
        count, squares, products, top, top_exposure = by_case[row]
        assert (count, squares) == (len(own), sum(n * n for n in own.values()))
        assert products == sum(n * exposures[case] for case, n in own.items())
        excess = max([0, *(n - len(holders) / total * exposures[case] for case, n in own.items())])
        assert top - len(holders) / total * top_exposure == pytest.approx(excess)


def test_no_baskets_and_no_itemsets():
    assert TidSums(as_itemsets([])).by_group(as_itemsets([[0, 5]])).tolist() == [[0]]
    assert TidSums(as_itemsets([[1]])).by_group(as_itemsets([])).shape == (0, 1)
