from collections import Counter
from itertools import chain, combinations

import pytest

from fpstore.files.quest import generate_baskets, parse_name
from fpstore.model.errors import InputError


def generated(*arguments, **keywords):
    return list(chain.from_iterable(generate_baskets(*arguments, **keywords)))


def test_names():
    assert parse_name("T10I4D100K") == (100_000, 10, 4)
    assert parse_name("t40.i10.d1.5m") == (1_500_000, 40, 10)
    with pytest.raises(InputError, match="T10I4D100K"):
        parse_name("retail")


@pytest.mark.parametrize(("size", "pattern_size"), [(5, 2), (10, 4), (40, 10)])
def test_baskets_have_the_count_and_mean_size_asked_for(size, pattern_size):
    baskets = generated(20_000, size, pattern_size)
    assert len(baskets) == 20_000
    assert sum(map(len, baskets)) / len(baskets) == pytest.approx(size, rel=0.06)
    assert all(basket == sorted(set(basket)) and 0 <= basket[0] <= basket[-1] < 1000 for basket in baskets)


def test_a_seed_fixes_the_stream_whatever_the_count():
    assert generated(40_000, 10, 4, seed=3)[:100] == generated(100, 10, 4, seed=3) != generated(100, 10, 4)


def test_items_come_together_far_more_often_than_by_chance():
    baskets = generated(10_000, 10, 4)
    items = Counter(chain.from_iterable(baskets))
    triples = Counter(chain.from_iterable(combinations(basket, 3) for basket in baskets[:3000]))
    [((a, b, c), count)] = triples.most_common(1)
    assert count / 3000 > 20 * items[a] * items[b] * items[c] / len(baskets) ** 3


@pytest.mark.parametrize("arguments", [(-1, 10, 4), (5, 0, 4), (5, 10, 4, 3), (5, 10, 4, 1000, 0)])
def test_impossible_settings_are_refused_at_once(arguments):
    with pytest.raises(InputError):
        generate_baskets(*arguments)
