"""Cases that other miners get wrong, each through a store. `ab - c` is {a, b}, {} and {c}."""

import json
import math
from contextlib import ExitStack

import pytest

import fpstore
from tests.oracle import baskets_of


@pytest.fixture
def mined(db):
    with ExitStack() as stack:

        def store_of(baskets, **settings):
            store = stack.enter_context(fpstore.create(db.target, **settings))
            store.insert(baskets_of(baskets) if isinstance(baskets, str) else baskets, sync=True)
            return store

        yield store_of


def supports(store, kind="all"):
    return {"".join(row.items): row.support for row in store.patterns(kind)}


def classes(store):
    return {"".join(c.items): (c.support, ["".join(g) for g in c.generators]) for c in store.classes()}


def arrows(rules):
    return {f"{''.join(rule.antecedent)}>{''.join(rule.consequent)}": rule for rule in rules}


@pytest.mark.parametrize(
    ("baskets", "settings", "kind", "expected"),
    [
        ("ab " * 7 + "c " * 93, {"min_support": 0.07}, "all", {"a": 7, "b": 7, "ab": 7, "c": 93}),
        ("a a a b", {"min_support": "75%"}, "all", {"a": 3}),
        ("ab ab ab a b b", {"min_count": 2}, "maximal", {"ab": 3}),
        ([["a", None], ["a", "b"], [None]], {"min_count": 1}, "closed", {"a": 2, "ab": 1}),
    ],
)
def test_patterns(mined, baskets, settings, kind, expected):
    assert supports(mined(baskets, **settings), kind) == expected


def test_a_rule_on_the_confidence_threshold_is_kept(mined, db):
    assert "a>b" in arrows(mined("ab ab ab a c", min_count=1, min_confidence=0.75).rules())
    assert (frozenset("a"), "b") in db.rules()


@pytest.mark.parametrize("share", [10, 0])
def test_a_support_that_is_no_share_is_refused(db, share):
    with pytest.raises(fpstore.InputError, match=r"10%.*min_count"):
        fpstore.create(db.target, min_support=share)


def test_nothing_frequent_gives_the_columns_and_a_hint(mined, db, command):
    mined("a b c", min_count=2)
    status, out, err = command("patterns", db.target, "--format", "csv")
    assert (status, out) == (0, "class_id,items,size,support,frequency\n")
    assert "commonest item" in err and "in 1 of 3 baskets" in err


def test_length_has_no_hidden_cap(mined):
    assert len(mined("abcdefghijk " * 2, min_count=2).patterns("all")) == 2047


def test_an_item_in_every_basket_has_the_empty_generator(mined):
    store = mined("ua ua ub u", min_count=2)
    assert classes(store) == {"u": (4, [""]), "au": (2, ["a"])}
    assert (supports(store, "generators"), store.count("all")) == ({"": 4, "a": 2}, 3)
    store.insert([["b"]], sync=True)
    assert classes(store) == {"u": (4, ["u"]), "b": (2, ["b"]), "au": (2, ["a"])}


def test_empty_baskets_count(mined):
    listed = mined("ab - a -", min_count=2).patterns()
    assert (listed.transactions, listed[0].items, listed[0].frequency) == (4, ("a",), 0.5)


def test_null_is_no_item_and_an_integer_is_its_text(mined):
    store = mined([[5, "x"], ["5", "x", None], ["05"], [None]], min_count=1)
    assert (supports(store, "closed"), store.support([5]), store.support([])) == ({"5x": 2, "05": 1}, 2, 4)


def test_strings_are_not_mined_letter_by_letter(mined):
    with pytest.raises(fpstore.InputError, match="must be a list"):
        mined(["tea", "ate"], min_count=1)


def test_empty_cells_are_no_items(db, tmp_path):
    (tmp_path / "rows.csv").write_text("a,b,\na,,\nb ,a,\n")
    with fpstore.load(db.target, tmp_path / "rows.csv", min_count=1) as store:
        assert supports(store) == {"a": 3, "b": 2, "ab": 2}


def test_thirty_inseparable_items(mined, db, command):
    store = mined([range(30), range(30), ["z"]], min_count=2, min_confidence="50%")
    assert (store.count(), store.count("generators"), len(store.rules()), len(db.rules())) == (
        1,
        30,
        870,
        870,
    )
    assert command("patterns", db.target, "--kind", "all", "--count").out == "1073741823\n"
    assert next(store.iter_patterns("all")).support == 2
    with pytest.raises(fpstore.InputError, match="1,073,741,823 such itemsets; use iter_patterns"):
        store.patterns("all")


def test_measures(mined, db):
    rule = arrows(mined("ab ab ab a b b c c c c", min_count=1, min_confidence=0.7).rules())["a>b"]
    in_sql = {"confidence": 3 / 4, "lift": 3 / 2, "leverage": 1 / 10, "conviction": 2}
    others = {
        "zhangs_metric": 5 / 9,
        "jaccard": 0.5,
        "certainty": 0.5,
        "kulczynski": 27 / 40,
        "odds_ratio": 6,
    }
    assert {name: getattr(rule, name) for name in in_sql | others} == pytest.approx(in_sql | others)
    assert db.view("fp_rules", ", ".join(in_sql)) == [pytest.approx(tuple(in_sql.values()))]


def test_infinite_measures(mined, db, command):
    frame = mined("ab ab a c", min_count=1, min_confidence=1).rules().to_pandas()
    assert frame[["consequent", "conviction", "odds_ratio"]].values.tolist() == [["a", math.inf, math.inf]]
    assert db.view("fp_rules", "conviction") == [(None,)]
    [rule] = json.loads(command("rules", db.target, "--format", "json").out)
    assert (rule["conviction"], rule["odds_ratio"]) == (None, None)


def test_an_itemset_need_not_be_closed(mined):
    store = mined("ab ab c", min_count=2)
    rule = arrows(store.rules())["a>b"]
    assert (supports(store, "closed"), store.support(["a"])) == ({"ab": 2}, 2)
    assert (rule.confidence, rule.lift) == (1, 1.5)


def test_a_filter_on_the_consequent_leaves_n_alone(mined, db, command):
    store = mined("pq pq pr pr p", min_count=2, min_confidence=0.4)
    assert sorted(arrows(store.rules(every_rule=True))) == ["p>q", "p>r", "q>p", "r>p"]
    # p is in every basket, so it is no generator.
    assert sorted(arrows(store.rules())) == ["q>p", "r>p"]
    assert "--every-rule" in command("rules", db.target).err
    filtered = store.rules(consequent="q", every_rule=True)
    assert (filtered.transactions, [rule.frequency for rule in filtered]) == (5, [2 / 5])


def test_a_share_moves_the_threshold_both_ways(mined):
    store = mined("ab ab c c", min_support="50%")
    tids = store.insert([["d"]], sync=True)
    assert supports(store) == {}
    store.delete(tids, sync=True)
    assert supports(store) == {"a": 2, "b": 2, "c": 2, "ab": 2}


def test_a_delete_merges_classes(mined):
    store = mined("ab ab a c", min_count=2)
    store.delete(set(store.tids(["a"])) - set(store.tids(["b"])), sync=True)
    assert classes(store) == {"ab": (2, ["a", "b"])}


def test_a_basket_updated_before_its_sync_counts_once(mined, db):
    store = mined([], min_count=1)
    db.sql(
        "UPDATE transactions SET items = ? WHERE tid = ?", db.array(["a", "c"]), *store.insert([["a", "b"]])
    )
    assert (store.sync().transactions, supports(store, "closed"), store.support(["b"])) == (1, {"ac": 1}, 0)
