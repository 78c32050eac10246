import math
from fractions import Fraction

import pytest

from fpstore.analysis import rule_generation, rule_selection
from fpstore.analysis.rule_query import MEASURES, RuleQuery
from fpstore.model.errors import InputError
from tests import oracle
from tests.analysis.examples import index_of, random_case, rule_in, rules_of, select_rules, twin_baskets_index


def by_sides(rules):
    found = {
        (frozenset(rule.antecedent), frozenset(rule.consequent)): tuple(rule[2:5])  # Items are one letter.
        for rule in rules
    }
    assert len(found) == len(rules), "a rule is listed twice"
    return found


def brute_force_rules(baskets, min_count, min_confidence, every_rule):
    if not every_rule:
        found = oracle.rules(baskets, min_count, min_confidence)
        return {(left, frozenset(item)): counts for (left, item), counts in found.items()}
    counts = oracle.frequent(baskets, min_count)
    return {
        (left, items - left): (count, counts[left], counts[items - left])
        for items, count in counts.items()
        for left in counts
        if left < items and count >= min_confidence * counts[left]
    }


@pytest.mark.parametrize("every_rule", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_rules_equal_brute_force(seed, every_rule):
    rng, baskets, min_count = random_case(seed)
    confidence = Fraction(rng.randint(0, 6), 6)
    rules = rules_of(index_of(baskets, min_count), min_confidence=confidence, every_rule=every_rule)
    assert by_sides(rules) == brute_force_rules(baskets, min_count, confidence, every_rule)


@pytest.mark.parametrize("every_rule", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_filters_in_any_mix_equal_brute_force(seed, every_rule):
    rng, baskets, min_count = random_case(seed)
    index = index_of(baskets, min_count)
    unfiltered = brute_force_rules(baskets, min_count, Fraction(1, 3), every_rule)

    def beats_shorter_rules(left, right, counts):
        return all(
            other[0] * counts[1] < counts[0] * other[1]
            for (part, same), other in unfiltered.items()
            if same == right and part < left
        )

    conditions = [
        ({"antecedent": ["a"]}, lambda left, right, counts: "a" in left),
        ({"consequent": ["b"]}, lambda left, right, counts: "b" in right),
        ({"containing": ["c"]}, lambda left, right, counts: "c" in left | right),
        ({"min_size": 3}, lambda left, right, counts: len(left | right) >= 3),
        ({"max_size": 4}, lambda left, right, counts: len(left | right) <= 4),
        ({"max_antecedent_size": 2}, lambda left, right, counts: len(left) <= 2),
        ({"max_consequent_size": 1}, lambda left, right, counts: len(right) == 1),
        ({"min_lift": 1.2}, lambda left, right, n: 5 * n[0] * len(baskets) >= 6 * n[1] * n[2]),
        ({"non_redundant": True}, beats_shorter_rules),
    ]
    for _ in range(4):
        chosen = sorted(rng.sample(range(len(conditions)), rng.randint(1, 4)))
        options = {name: value for place in chosen for name, value in conditions[place][0].items()}
        rules = rules_of(index, min_confidence=Fraction(1, 3), every_rule=every_rule, **options)
        assert by_sides(rules) == {
            sides: counts
            for sides, counts in unfiltered.items()
            if all(conditions[place][1](*sides, counts) for place in chosen)
        }


@pytest.mark.parametrize("sort", MEASURES)
def test_top_is_the_start_of_the_full_order_however_the_rules_arrive(sort, monkeypatch):
    monkeypatch.setattr(rule_selection, "BATCH_RULES", 9)
    rng, baskets, _ = random_case(1)
    rules = rules_of(index_of(baskets, 1), sort=sort)
    values = [value for rule in rules if not math.isnan(value := getattr(rule, sort))]
    assert len(values) > 20
    assert values == sorted(values, reverse=sort != "p_value")
    shuffled = [(list(rule.antecedent), *rule[1:5]) for rule in rng.sample(list(rules), len(rules))]
    assert select_rules(shuffled, len(baskets), RuleQuery(sort=sort, top=7)) == rules[:7]


def test_a_rule_exactly_on_the_confidence_threshold_is_kept():
    assert rule_in(rules_of(index_of("ab ab ab a c", 1), min_confidence=0.75), ("a",), "b").confidence == 0.75


def test_measures():
    rule = rule_in(rules_of(index_of("ab ab ab a b b c c c c", 1)), ("a",), "b")
    assert rule._asdict() == {
        "antecedent": ("a",),
        "consequent": "b",
        "support": 3,
        "antecedent_support": 4,
        "consequent_support": 5,
        "confidence": 3 / 4,
        "lift": 3 / 2,
        "leverage": 1 / 10,
        "conviction": 2,
        "frequency": 3 / 10,
        "zhangs_metric": 5 / 9,
        "jaccard": 1 / 2,
        "certainty": 1 / 2,
        "kulczynski": 27 / 40,
        "odds_ratio": 6,
        "p_value": pytest.approx(11 / 21),
    }


def test_a_rule_with_no_exception_has_infinite_conviction_and_odds():
    rule = rule_in(rules_of(index_of("ab ab a c", 1)), ("b",), "a")
    assert rule.conviction == rule.odds_ratio == math.inf


@pytest.mark.filterwarnings("error")
def test_a_consequent_in_every_basket_tells_nothing():
    index = index_of("ua ua ub u", 2)
    [rule] = rules_of(index)
    assert (rule.lift, rule.leverage, rule.zhangs_metric, rule.certainty) == (1, 0, 0, 0)
    assert rule.p_value == 1
    assert math.isnan(rule.odds_ratio)
    assert rules_of(index) == [rule]


def test_an_antecedent_need_not_be_closed():
    rule = rule_in(rules_of(index_of("ab ab c", 2)), ("a",), "b")
    assert (rule.antecedent_support, rule.confidence, rule.lift) == (2, 1, 1.5)


def test_a_filter_on_the_consequent_changes_no_measure():
    index = index_of("pq pq pr pr p", 2)
    rules = rules_of(index, min_confidence=0.4, every_rule=True)
    assert {rule.antecedent + rule.consequent for rule in rules} == set(map(tuple, ["pq", "pr", "qp", "rp"]))
    [filtered] = rules_of(index, min_confidence=0.4, every_rule=True, consequent=["q"])
    assert filtered == rule_in(rules, ("p",), ("q",))
    assert filtered.frequency == 2 / 5


def test_thirty_inseparable_items_give_870_rules_and_too_many_to_list_in_full():
    index = twin_baskets_index(30)
    assert len(rules_of(index, min_confidence=1)) == 870
    assert len(rules_of(index, every_rule=True, max_size=2)) == 870
    with pytest.raises(InputError, match="set max_size"):
        rules_of(index, every_rule=True)


def test_few_itemsets_with_too_many_rules_stop_at_the_limit(monkeypatch):
    monkeypatch.setattr(rule_generation, "MAX_RULES_TRIED", 300)
    with pytest.raises(InputError, match="more than 300"):
        rules_of(twin_baskets_index(8), every_rule=True)


def test_items_may_be_tuples_or_of_mixed_types():
    rules = rules_of(index_of([[("size", 1), 5], [("size", 1), 5], ["x"]], 2), consequent=[("size", 1)])
    assert [rule[:2] for rule in rules] == [((5,), ("size", 1))]
    assert len(rules_of(index_of([[1, "x"], [1, "x"], [2]], 2))) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_confidence": 20}, "write 20%"),
        ({"min_lift": -1}, "min_lift"),
        ({"min_lift": "much"}, "min_lift"),
        ({"min_lift": math.inf}, "min_lift"),
        ({"sort": "charm"}, "sort must be one of"),
        ({"top": 0}, "top must be"),
        ({"antecedent": "tea"}, "must be a list"),
        ({"max_consequent_size": 0}, "max_consequent_size"),
    ],
)
def test_bad_queries_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        RuleQuery.parse(**options)
