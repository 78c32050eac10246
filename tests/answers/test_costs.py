"""Queries that read only part of a space give what reading all of it gives."""

import random
from math import comb

import pytest

import fpstore
from fpstore.analysis import rule_search
from fpstore.analysis.pattern_filter import PatternFilter
from fpstore.analysis.rule_query import MEASURES, RuleQuery
from fpstore.services.query import rules as stored_rules
from tests import oracle
from tests.analysis.examples import index_of, random_case, rules_of, twin_baskets_index


@pytest.mark.parametrize("seed", range(24))
def test_searching_finds_the_top_of_all_rules(seed, monkeypatch):
    monkeypatch.setattr(rule_search, "_CLASSES_AT_A_TIME", 2)
    rng, baskets, min_count = random_case(seed)
    index = index_of(baskets, min_count)
    for sort in MEASURES:
        filters = rng.choice([{}, {"non_redundant": True}, {"containing": ["a"]}, {"consequent": ["b"]}])
        options, top = (
            {"sort": sort, "min_confidence": rng.choice([0, 0.6]), **filters},
            rng.choice([1, 3, 999]),
        )
        query = RuleQuery.parse(top=top, **options)
        assert rule_search.derived_rules(index, query) == rules_of(index, **options)[:top]


def test_the_database_finds_the_top_of_the_stored_rules(db, monkeypatch):
    monkeypatch.setattr(stored_rules, "_SPARE_ROWS", 1)
    rng, baskets, _ = random_case(12)
    baskets += random_case(5)[1] * 2 + random_case(0)[1]
    baskets = [[*basket, "u"] for basket in baskets]
    index = index_of(baskets, 2)
    filters = [
        {},
        {"non_redundant": True, "min_size": 3},
        {"containing": ["a", "c"]},
        {"antecedent": ["b"], "max_antecedent_size": 2},
        {"consequent": ["c"], "min_lift": 1},
        {"min_size": 3, "max_size": 3},
    ]
    with fpstore.create(db.target, min_count=2, min_confidence="50%") as store:
        store.insert(baskets, sync=True)
        for sort in MEASURES:
            for options in [{}, *rng.sample(filters, 2)]:
                least, top = rng.choice([0, 0.5, 0.8]), rng.choice([1, 7, 150])
                expected = rules_of(index, min_confidence=least, sort=sort, **options)[:top]
                assert expected and store.rules(least, sort=sort, top=top, **options) == expected


@pytest.mark.parametrize("kept", [None, "10%"])
def test_the_commonest_classes_give_the_top_rules_where_no_rare_rule_can_win(db, kept, monkeypatch):
    monkeypatch.setattr(stored_rules, "_FIRST_CLASSES", 4)
    monkeypatch.setattr(stored_rules, "_GROWTH", 2)
    rng = random.Random(1)
    baskets = [[f"i{item}" for item in range(14) if rng.random() < 0.25] for _ in range(150)]
    baskets = [basket + ["x", "y", "z"][: rng.choice([0, 0, 0, 2, 3])] for basket in baskets]
    baskets += [["rare", "pair"]] * 9
    index, shortcuts, search = index_of(baskets, 2), [], stored_rules._among_the_commonest
    monkeypatch.setattr(
        stored_rules, "_among_the_commonest", lambda *given: shortcuts.append(search(*given)) or shortcuts[-1]
    )
    with fpstore.create(db.target, min_count=2, min_confidence=kept) as store:
        store.insert(baskets, sync=True)
    for sort in stored_rules._FAVOUR_COMMON_RULES:
        for options in ({}, {"non_redundant": True}, {"min_size": 3}, {"min_lift": 5}):
            expected = rules_of(index, min_confidence=0.2, sort=sort, **options)
            for top in (1, 12):
                with fpstore.open(db.target) as store:
                    assert store.rules(0.2, sort=sort, top=top, **options) == expected[:top]
    assert 40 > sum(found is not None for found in shortcuts) > 20


@pytest.mark.parametrize("max_size", [1, 2, 3])
def test_a_size_limit_holds_for_what_is_read_off_the_classes(sqlite, max_size):
    rng = random.Random(max_size)
    baskets = [[item for item in "abcdef" if rng.random() < 0.6] for _ in range(14)] + [["x", "y"], ["z"]] * 2
    baskets = [[*basket, "t"] if "a" in basket else basket for basket in baskets]
    frequent = {items: n for items, n in oracle.frequent(baskets, 2).items() if len(items) <= max_size}
    maximal = {items: n for items, n in frequent.items() if not any(items < other for other in frequent)}
    rules = {rule: n for rule, n in oracle.rules(baskets, 2, 0).items() if len(rule[0]) < max_size}
    with fpstore.create(sqlite.target, min_count=2, max_size=max_size) as store:
        store.insert(baskets, sync=True)
        for kind, patterns in (("all", frequent), ("maximal", maximal)):
            for least in (None, 2, 4):
                expected = sorted((sorted(i), n) for i, n in patterns.items() if len(i) >= (least or 0))
                assert (
                    sorted((list(row.items), row.support) for row in store.patterns(kind, min_size=least))
                    == expected
                )
                assert store.count(kind, min_size=least) == len(expected)
        assert len(store.rules(0, every_rule=True)) == sum(2 ** len(items) - 2 for items in frequent)
        for kept in ("off", 0):
            store.set(min_confidence=kept)
            for top in (None, 10_000):
                assert {(frozenset(rule[0]), rule[1]): rule[2:5] for rule in store.rules(0, top=top)} == rules
            assert all(len(offer.antecedent) < max_size for offer in store.recommend(["a", "b", "c"]))


def test_the_first_itemsets_come_from_the_commonest_classes(db):
    rng = random.Random(0)
    with fpstore.create(db.target, min_count=2) as store:
        store.insert([[item for item in "abcdefgh" if rng.random() < 0.5] for _ in range(40)], sync=True)
        store.classes()
        for filters in ({}, {"containing": "c"}, {"min_size": 3}, {"max_size": 1}, {"containing": "z"}):
            for kind in ("all", "maximal"):
                with fpstore.open(db.target) as fresh:
                    assert fresh.patterns(kind, top=5, **filters) == store.patterns(kind, **filters)[:5]


def test_a_wide_class_is_counted_in_one_step():
    index = twin_baskets_index(20_000)
    assert index.count("all") == 2**20_000 - 1
    assert index.count("all", PatternFilter([0], max_size=3)) == comb(20_000, 2) + 1
