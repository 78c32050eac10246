import csv
from fractions import Fraction

import pandas as pd
import pytest
from mlxtend.frequent_patterns import association_rules, fpgrowth
from mlxtend.preprocessing import TransactionEncoder

import fpstore
from fpstore.analysis.class_index import ClassIndex, Pattern
from fpstore.analysis.comparison import compare_periods
from fpstore.model.listing import ItemsetListing
from fpstore.model.patterns import PatternChange
from tests import oracle
from tests.analysis.examples import fimi_baskets, index_of, rule_in, rules_of


def mined_index(baskets, min_count):
    return ClassIndex(fpstore.PatternSpace(baskets, min_count=min_count).classes(), len(baskets))


@pytest.mark.parametrize(
    ("name", "min_count", "frequent", "maximal"),
    [
        ("retail", 50, 16_778, 7_112),
        ("T10I4D100K", 200, 13_255, 1_938),
        ("mushroom", 800, 576_309, 573),
        ("chess", 2_000, 166_580, 2_419),
        ("connect", 50_000, 1_928_335, 985),
    ],
)
def test_published_counts(data_folder, name, min_count, frequent, maximal):
    index = mined_index(fimi_baskets(data_folder, name), min_count)
    assert (index.count("all"), index.count("maximal")) == (frequent, maximal)


def test_groceries_give_mlxtends_frames(data_folder):
    with open(data_folder / "real" / "groceries.csv", newline="") as lines:
        baskets = [[item.strip() for item in row if item.strip()] for row in csv.reader(lines)]
    encoder = TransactionEncoder().fit(baskets)
    # Both thresholds lie between possible values, where mlxtend's rounding does no harm.
    itemsets = fpgrowth(
        pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_), 0.005, use_colnames=True
    )
    index = mined_index(baskets, 50)
    our_itemsets = ItemsetListing(Pattern, index.patterns("all"), len(baskets)).to_mlxtend()

    def assert_same_rows(ours, theirs, keys):
        def in_order(frame):
            return frame.sort_values(keys, key=lambda sets: sets.map(sorted).map(repr), ignore_index=True)

        pd.testing.assert_frame_equal(in_order(ours), in_order(theirs), rtol=1e-9, atol=1e-12)

    assert_same_rows(our_itemsets, itemsets, ["itemsets"])
    rules = rules_of(index, min_confidence=0.100001, every_rule=True).to_mlxtend()
    assert len(rules) > 1_500
    for frame in (itemsets, our_itemsets):
        assert_same_rows(
            rules, association_rules(frame, min_threshold=0.100001), ["antecedents", "consequents"]
        )


@pytest.fixture(scope="module")
def bakery(data_folder):
    """{(month, transaction): items}."""
    baskets = {}
    with open(data_folder / "real" / "BreadBasket_DMS.csv", newline="") as lines:
        for row in csv.DictReader(line.replace("\0", "") for line in lines):
            if row["Item"] != "NONE":
                baskets.setdefault((row["Date"][:7], row["Transaction"]), set()).add(row["Item"].strip())
    return baskets


def test_bakery_rules(bakery):
    index = index_of(list(bakery.values()), 95)
    rules = rules_of(index, min_confidence="20%")
    assert (index.transactions, index.count("all")) == (9_465, 61)
    assert [rule.lift < 1 for rule in rules] == [False] * 17 + [True] * 14
    toast = rule_in(rules, ("Toast",), "Coffee")
    assert (toast.support, round(toast.confidence, 4), round(toast.lift, 4)) == (224, 0.7044, 1.4724)
    assert rule_in(rules, ("Sandwich",), "Tea").confidence == 1 / 5


def test_most_bakery_rules_that_come_or_go_in_march_are_noise(bakery):
    months = [[items for key, items in bakery.items() if key[0] == month] for month in ("2017-02", "2017-03")]
    assert list(map(len, months)) == [1_630, 1_764]
    old, new = (oracle.rules(month, oracle.min_count_for(month, "1%"), Fraction(1, 5)) for month in months)
    changed = [tuple(sorted({*left, item})) for left, item in old.keys() ^ new.keys()]
    changes = [
        PatternChange(items, *(oracle.support(month, items) for month in months)) for items in set(changed)
    ]

    rows = {row.items: row for row in compare_periods(changes, 1_630, 1_764)}
    assert (len(changed), sum(rows[items].p_value > 0.05 for items in changed)) == (23, 18)
    alfajores, muffin = rows["Alfajores", "Coffee"], rows["Coffee", "Muffin"]
    assert (alfajores.old_support, alfajores.new_support, alfajores.verdict) == (56, 7, "fading")
    assert (muffin.old_support, muffin.new_support, muffin.verdict) == (8, 36, "emerging")
