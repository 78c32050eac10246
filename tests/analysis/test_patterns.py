from itertools import combinations, islice

import pytest

from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.model.errors import InputError
from tests import oracle
from tests.analysis.examples import index_of, random_case, twin_baskets_index


def expected_patterns(baskets, min_count):
    frequent, classes = oracle.frequent(baskets, min_count), oracle.classes(baskets, min_count)
    return {
        "all": frequent,
        "closed": {items: support for items, (support, _) in classes.items()},
        "generators": {items: support for support, minimal in classes.values() for items in minimal},
        "maximal": {items: n for items, n in frequent.items() if not any(items < other for other in classes)},
    }


@pytest.mark.parametrize("seed", range(60))
def test_every_kind_and_its_count_equal_brute_force_under_any_filter(seed):
    rng, baskets, min_count = random_case(seed)
    index = index_of(baskets, min_count)
    filters = [([], None, None)] + [
        (rng.sample("abcutz", rng.randint(0, 2)), rng.choice([None, 0, 1, 2]), rng.choice([None, 2, 3, 5]))
        for _ in range(4)
    ]
    for kind, patterns in expected_patterns(baskets, min_count).items():
        for containing, smallest, largest in filters:
            where = PatternFilter(containing, smallest, largest)
            expected = sorted(
                (tuple(sorted(items)), len(items), support, support / len(baskets))
                for items, support in patterns.items()
                if items >= set(containing) and (smallest or 0) <= len(items) <= (largest or 99)
            )
            listed = list(index.patterns(kind, where))
            assert sorted(listed) == expected
            assert index.count(kind, where) == len(expected)
            assert [row.support for row in listed] == sorted((row.support for row in listed), reverse=True)


@pytest.mark.parametrize("seed", range(20))
def test_support_is_known_for_frequent_itemsets_only(seed):
    _, baskets, min_count = random_case(seed)
    index, frequent = index_of(baskets, min_count), oracle.frequent(baskets, min_count)
    assert index.support([]) == len(baskets)
    for size in range(1, 5):
        for items in combinations("abcdeftuz", size):
            assert index.support(items) == frequent.get(frozenset(items))


def test_a_maximal_pattern_keeps_its_own_support():
    assert list(index_of("ab ab ab a b b", 2).patterns("maximal")) == [(("a", "b"), 2, 3, 0.5)]


def test_length_has_no_hidden_cap():
    assert len(set(twin_baskets_index(11).patterns("all"))) == 2047


def test_a_billion_itemsets_are_counted_and_streamed_without_enumerating():
    index = twin_baskets_index(30)
    assert index.count("all") == 1_073_741_823
    assert index.count("all", PatternFilter([0], 29)) == 30
    assert len(list(index.patterns("all", PatternFilter(max_size=2)))) == 30 + 435
    assert len(list(islice(index.patterns("all"), 5))) == 5


def test_items_of_mixed_types_are_listed():
    index = index_of([[1, "x"], [1, "x"], ["y"], ["y"], [2], [2]], 2)
    assert {row.items for row in index.patterns("all")} == {(1,), ("x",), (1, "x"), ("y",), (2,)}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: index_of("a", 1).patterns("open"), "kind must be one of"),
        (lambda: index_of("a", 1).count("open"), "kind must be one of"),
        (lambda: index_of("a", 1).support("tea"), "must be a list"),
        (lambda: PatternFilter("tea"), "must be a list"),
        (lambda: PatternFilter([["tea"]]), "flat list"),
        (lambda: PatternFilter(min_size=-1), "min_size must be a whole number"),
        (lambda: PatternFilter(min_size=3, max_size=2), "above max_size"),
    ],
)
def test_bad_arguments_are_refused_at_once(call, message):
    with pytest.raises(InputError, match=message):
        call()
