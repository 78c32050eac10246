"""`compare` by segment, with filters, and with customers as the cases."""

import json
import random

import pytest

import fpstore
from fpstore import InputError
from tests import oracle
from tests.findings.shops import independent_sales, loaded, plant


def verdicts(rows):
    return {row.items: row.verdict for row in rows if row.verdict != "noise"}


def split_store(target, sales, seed, share=0.5, **options):
    rng = random.Random(seed)
    side = {customer: "AB"[rng.random() < share] for customer in sorted({sale.customer for sale in sales})}
    columns = {"side": lambda place, sale, item: side[sale.customer]}
    return loaded(target, sales, columns=columns, keep="side", **options), side


@pytest.mark.parametrize("share", [0.5, 0.15])
def test_random_splits_of_customers_give_no_verdict(tmp_path, share):
    runs = 0
    for seed in range(20):
        sales = independent_sales(seed, count=2000, customers=150, tastes=True)
        with split_store(tmp_path / f"{seed}.db", sales, seed, share, min_support="3%", max_size=3)[
            0
        ] as store:
            runs += bool(verdicts(store.compare("A", "B", segment="side")))
    assert runs <= 1


def test_without_customers_the_same_split_gives_verdicts(sqlite):
    sales = independent_sales(0, count=2000, customers=150, tastes=True)
    with split_store(sqlite.target, sales, 0, customers=False, min_support="3%")[0] as store:
        assert verdicts(store.compare("A", "B", segment="side"))


def test_segments_have_true_counts_filters_and_real_differences(db, command):
    sales = independent_sales(1, count=2000, item_count=8, typical_size=1.5, tastes=True)
    plant([sale for sale in sales if sale.customer % 3 == 1], "xy", 0.3, 7)
    columns = {"Region": lambda place, sale, item: sale.customer % 3}
    sides = [[sale.items for sale in sales if sale.customer % 3 == region] for region in (0, 1)]
    frequent = set().union(*(oracle.frequent(side, oracle.min_count_for(side, "5%")) for side in sides))
    with loaded(db.target, sales, columns=columns, keep="Region", min_support="5%") as store:
        for filters, keeps in (
            ({}, lambda items: True),
            ({"min_size": 2, "max_size": 3}, lambda items: 2 <= len(items) <= 3),
            ({"containing": "x"}, lambda items: "x" in items),
        ):
            found = store.compare(0, 1, segment="Region", **filters)
            assert {frozenset(row.items): (row.old_support, row.new_support) for row in found} == {
                items: tuple(oracle.support(side, items) for side in sides)
                for items in filter(keeps, frequent)
            }
            assert verdicts(found)["x", "y"] == "emerging"
            assert all({"x", "y"} & set(items) for items in verdicts(found))
        assert (found.old.transactions, found.new.transactions) == tuple(map(len, sides))
        with pytest.raises(
            InputError, match=r"no baskets where Region is '7'; its commonest values are '\d'"
        ):
            store.compare(0, 7, segment="Region")
        for wrong in ({"segment": "nowhere"}, {"segment": 1}, {"min_sise": 2}, {"closed": "no"}):
            with pytest.raises(InputError):
                store.compare(0, 1, **wrong)
    status, out, err = command(
        "compare", db.target, 1, 0, "--segment", "region", "--min-size", 2, "--top", 1, "--format", "json"
    )
    assert status == 0 and "fading in 1" in err
    assert [(row["items"], row["verdict"]) for row in json.loads(out)] == [(["x", "y"], "fading")]


def test_between_periods_steady_habits_cancel_and_a_new_habit_is_no_trend(sqlite):
    """Twenty regulars always buy tea. In the second month many gain jam, and one regular figs."""
    sales = independent_sales(2, count=3000, customers=60)
    keenest = max(range(60), key=[sale.customer for sale in sales].count)
    for place, sale in enumerate(sales):
        sale.items.update(["tea"] * (sale.customer < 20), ["fig"] * (place % 2 and sale.customer == keenest))
    plant(sales[1::2], ["jam"], 0.3, 9)
    columns = {"day": lambda place, *_: f"2025-0{1 + place % 2}-15"}
    with loaded(sqlite.target, sales, columns=columns, time="day", min_support="2%") as store:
        found = store.compare("2025-01", "2025-02", max_size=1)
    assert verdicts(found) == {("jam",): "emerging"} and ("fig",) in {row.items for row in found}


def test_an_attached_basket_whose_lines_disagree_is_on_both_sides(db):
    db.sql("CREATE TABLE lines (receipt text, product text, till text)")
    db.sql("INSERT INTO lines VALUES ('r1', 'a', 'x'), ('r2', 'a', 'y'), ('r3', 'a', 'x'), ('r3', 'b', 'y')")
    with fpstore.attach(db.target, "lines", "receipt", "product", min_count=1) as store:
        found = store.compare("x", "y", segment="till", max_size=1)
    assert sorted(row[:3] for row in found) == [(("a",), 2, 2), (("b",), 1, 1)]
    assert found.warnings == [
        "the segments overlap by 1 of their baskets, so the tests understate any difference"
    ]
