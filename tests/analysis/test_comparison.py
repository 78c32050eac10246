import math
import random

import numpy as np
import pytest
from scipy.stats import fisher_exact

from fpstore.analysis.comparison import compare_periods
from fpstore.analysis.fisher import fisher_p
from fpstore.model.errors import InputError
from fpstore.model.patterns import PatternChange


@pytest.mark.parametrize("total", [1, 2, 5, 10, 31, 300, 5_000, 1_000_000])
def test_fishers_p_equals_scipys(total):
    rng = random.Random(total)
    tables = []
    for _ in range(60):
        first, second = (rng.choice([total // 2, rng.randint(0, total), min(total, 3)]) for _ in range(2))
        spread = math.isqrt(total) + 1
        overlap = first * second // total + rng.randint(-spread, spread)
        tables.append((min(max(overlap, 0, first + second - total), first, second), first, second))
    expected = [fisher_exact([[k, a - k], [b - k, total - a - b + k]]).pvalue for k, a, b in tables]
    assert fisher_p(*np.array(tables, float).T, total).tolist() == pytest.approx(
        expected, rel=1e-6, abs=1e-300
    )


def test_rows_hold_both_periods_and_the_significant_come_first():
    changes = [PatternChange(("a",), 10, 22), PatternChange(("b",), 20, 10), PatternChange(("c",), 0, 60)]
    emerging, fading, steady = compare_periods(changes, 100, 200)
    assert (emerging.items, emerging.verdict, emerging.growth_rate) == (("c",), "emerging", math.inf)
    assert fading[:7] == (("b",), 20, 10, 0.2, 0.05, 0.25, 4 / 19)
    assert (fading.verdict, steady.verdict) == ("fading", "noise")
    assert [row.adjusted_p_value / row.p_value for row in (emerging, fading, steady)] == pytest.approx(
        [3, 2, 1]
    )


def test_chance_alone_seldom_gives_a_trend_although_some_p_is_nearly_always_low():
    runs = [
        compare_periods([PatternChange((item,), *pair) for item, pair in enumerate(counts)], 2000, 2000)
        for counts in np.random.default_rng(0).binomial(2000, 0.03, (100, 100, 2)).tolist()
    ]
    assert sum(any(row.p_value < 0.05 for row in rows) for rows in runs) > 90
    assert sum(any(row.verdict != "noise" for row in rows) for rows in runs) < 10


def test_no_itemsets_give_an_empty_listing():
    assert compare_periods([], 5, 5) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((0, 5), "first period has no transactions"), ((5, 1), "second period must be"), ((5, 5, 0), "alpha")],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        compare_periods([PatternChange(("a",), 0, 2)], *arguments)
