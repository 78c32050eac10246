"""`recommend`, `fp_recommend` and SQLite's query against brute force and each other."""

import random
from collections import defaultdict
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import psycopg
import pytest

import fpstore
from tests import oracle

QUERY = (Path(__file__).parents[2] / "sql" / "reports" / "sqlite" / "recommend.sql").read_text()
EXAMPLE = """'["milk","bread"]', 10, 'default', NULL"""
ODD_NAMES = ["a", "B", "NULL", 'q"', "it's %?", "é\\/", "{x,y}\t\x01\x7f", "茶\u2028"]


def in_sql(db, cart, top=10, space="default"):
    query = QUERY.replace(EXAMPLE, "?, ?, ?, NULL") if db.is_sqlite else "SELECT * FROM fp_recommend(?, ?, ?)"
    return [(row[0], tuple(db.items(row[1])), *row[2:7]) for row in db.sql(query, db.array(cart), top, space)]


def random_baskets(rng, with_constant):
    baskets = [[item for item in ODD_NAMES[1:] if rng.random() < 0.5] for _ in range(25)]
    return [[*basket, "a"] if with_constant or "B" in basket else basket for basket in baskets]


def fitting_rules(baskets, cart, min_count, least):
    """{item: [(support, antecedent support)]}, from every part of the cart."""
    counts, found = oracle.frequent(baskets, min_count), defaultdict(list)
    for items, both in counts.items():
        outside = items - set(cart)
        if len(outside) == 1 < len(items) and Fraction(both, counts[items - outside]) >= least:
            found[min(outside)].append((both, counts[items - outside]))
    return found


def assert_evidence(offers, baskets, cart):
    for item, antecedent, *counts, confidence, lift in offers:
        assert item not in cart and set(antecedent) <= set(cart)
        both, left, right = (
            oracle.support(baskets, side) for side in ([*antecedent, item], antecedent, [item])
        )
        assert (*counts, confidence, lift) == (
            both,
            left,
            right,
            both / left,
            both * len(baskets) / (left * right),
        )


@pytest.mark.parametrize("with_constant", [False, True])
def test_without_partners_each_item_comes_with_its_most_confident_rule(db, with_constant):
    rng = random.Random(with_constant)
    baskets = random_baskets(rng, with_constant)
    with fpstore.create(db.target, min_count=3, min_confidence="40%") as store:
        store.insert(baskets[:20], sync=True)
        store.insert(baskets[20:], sync=True)
        with fpstore.create(db.target, "derived", min_count=3) as derived:
            for size in [0, 1, 1, 1, 2, 2, 3, 3, 4, 5, 6, 7] * 2:
                cart = rng.sample([*ODD_NAMES, "unknown"], size) * 2
                for least in ("40%", 0, "70%"):
                    offers = store.recommend(cart, None, least)
                    rules = fitting_rules(baskets, cart, 3, Fraction(str(least).strip("%")) / 100)
                    best = {item: max(both / left for both, left in found) for item, found in rules.items()}
                    assert sorted((offer.item, offer.confidence) for offer in offers) == sorted(best.items())
                    assert offers == sorted(offers, key=lambda offer: (offer.lift < 1, -offer.confidence))
                    assert_evidence(offers, baskets, cart)
                    assert [o[2:] for o in derived.recommend(cart, None, least)] == [o[2:] for o in offers]
                assert (
                    in_sql(db, cart, 3) == store.recommend(cart, 3) == store.recommend(cart, None, "40%")[:3]
                )


@pytest.mark.parametrize("min_confidence", [None, "60%"])
def test_with_partners_offers_are_ranked_by_their_summed_weights(db, min_confidence):
    rng = random.Random(2)
    baskets = random_baskets(rng, False)
    with fpstore.create(db.target, min_count=4, partners=3, min_confidence=min_confidence) as store:
        store.insert(baskets, sync=True)
        rules = db.rules()
        for size in [1, 1, 1, 2, 2, 3, 3, 4, 5]:
            cart, scores, from_rules = rng.sample(ODD_NAMES, size), defaultdict(float), defaultdict(float)

            def weight(both, left, right, is_one=size == 1):
                return (both / (left + 5)) ** 2 * (1 if is_one else both / right)

            for row in (row for item in cart for row in store.bought_with(item, 3)):
                scores[row.partner] += weight(*row[3:6])
            for (antecedent, item), counts in rules.items():
                if antecedent <= set(cart):
                    from_rules[item] = max(from_rules[item], weight(*counts))
            offers = store.recommend(cart, None)
            assert sorted(offer.item for offer in offers) == sorted({*scores, *from_rules} - {*cart})
            totals = [round(scores[offer.item] + from_rules[offer.item], 9) for offer in offers]
            assert totals == sorted(totals, reverse=True)
            assert_evidence(offers, baskets, cart)
            assert in_sql(db, cart, 2) == offers[:2]
            assert all(offer.confidence >= 0.7 for offer in store.recommend(cart, None, "70%"))


@pytest.mark.parametrize("settings", [{}, {"min_confidence": "10%"}, {"partners": 5}])
def test_an_item_that_is_in_every_basket_has_offers(db, settings):
    with fpstore.create(db.target, min_count=2, **settings) as store:
        store.insert(oracle.baskets_of("ab ab ab"), sync=True)
        assert store.recommend(["a"]) == [("b", ("a",), 3, 3, 3, 1, 1)]
        if settings or db.is_sqlite:
            assert in_sql(db, ["a"]) == (store.recommend(["a"]) if settings else [])


@pytest.mark.parametrize("settings", [{}, {"min_confidence": 0}, {"min_confidence": 0, "partners": 9}])
def test_nothing_relates_an_item_to_a_group_that_contains_it(db, settings):
    groups = {"milk": ["dairy", "food"], "brie": ["dairy", "food"], "dairy": ["food"], "soap": ["home"]}
    rng = random.Random(3)
    products = [rng.sample(["milk", "brie", "soap", "pen"], rng.randint(1, 3)) for _ in range(30)]
    baskets = [
        sorted({*basket, *(g for item in basket for g in groups.get(item, ()))}) for basket in products
    ]

    def relates(items):
        return any(a in groups.get(b, ()) or b in groups.get(a, ()) for a, b in combinations(items, 2))

    with fpstore.create(db.target, min_count=2, **settings) as store:
        for item, group in [(member, group) for member in groups for group in groups[member]]:
            db.sql("INSERT INTO fpstore_groups (hierarchy, item, group_item) VALUES (-1, ?, ?)", item, group)
        store.insert(baskets, sync=True)
        expected = {
            rule: n for rule, n in oracle.rules(baskets, 2, 0).items() if not relates({*rule[0], rule[1]})
        }
        assert {(frozenset(rule[0]), rule[1]): rule[2:5] for rule in store.rules(0)} == expected
        assert store.rules(0, top=4) == store.rules(0)[:4]
        assert db.rules() == (expected if settings else {})
        assert not any(relates({*rule[0], *rule[1]}) for rule in store.rules(0, every_rule=True))
        assert {offer.item for offer in store.recommend(["dairy"], None, 0)} == {"soap", "home", "pen"}
        assert {offer.item for offer in store.recommend(["milk", "pen"], None, 0)} == {"brie", "soap", "home"}
        assert store.verify()


def test_a_role_needs_only_the_views(postgresql, server):
    db = postgresql
    with fpstore.create(db.target, schema="shop", min_count=2, min_confidence=0, partners=3) as store:
        store.insert(oracle.baskets_of("abc abc ab ad ad"), sync=True)
        offers, partners = store.recommend(["a", "b"]), store.bought_with("a", 2)
    db.sql("INSERT INTO shop.fpstore_labels (hierarchy, item, label) VALUES (-1, 'c', 'Cocoa')")
    db.sql("CREATE ROLE product_page LOGIN; GRANT USAGE ON SCHEMA shop TO product_page")
    url, call = (
        db.target.replace("postgres@", "product_page@"),
        "SELECT item, label FROM shop.fp_recommend('{a,b}')",
    )
    with psycopg.connect(url, autocommit=True, options="-c default_transaction_read_only=on") as page:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            page.execute(call)
        for (view,) in db.sql("SELECT viewname FROM pg_views WHERE schemaname = 'shop'"):
            db.sql(f"GRANT SELECT ON shop.{view} TO product_page")
        assert page.execute(call).fetchall() == [("c", "Cocoa"), ("d", None)]
        with pytest.raises(psycopg.Error, match="there is no space 'other'"):
            page.execute("SELECT * FROM shop.fp_recommend('{a}', space => 'other')")
    with fpstore.open(url, schema="shop") as reader:
        assert (reader.recommend(["a", "b", "z"]), reader.bought_with("a", 2)) == (offers, partners)


def test_the_function_refuses_a_space_that_keeps_nothing_to_offer(postgresql):
    with fpstore.create(postgresql.target, min_count=2) as store:
        store.insert(oracle.baskets_of("ab ab"), sync=True)
        with pytest.raises(
            psycopg.Error, match=r"(?s)'default' keeps neither partners nor rules.*--partners"
        ):
            in_sql(postgresql, ["a"])
        store.set(partners=1)
        assert [offer[0] for offer in in_sql(postgresql, ["a"])] == ["b"]


def test_look_ups_take_no_more_steps_in_a_larger_store(sqlite):
    def steps(query):
        connection, counted = sqlite.connect(), []
        connection.execute("SELECT * FROM fp_status").fetchall()  # Loads the schema and its statistics.
        connection.set_progress_handler(lambda: counted.append(1), 10)
        assert connection.execute(query).fetchall()
        connection.close()
        return len(counted)

    queries = [
        QUERY,
        "SELECT * FROM fp_bought_together WHERE space = 'default' AND item = 'milk'",
        "SELECT * FROM fp_rules WHERE space = 'default' AND consequent = 'milk'",
        """SELECT * FROM fp_rules WHERE space = 'default' AND antecedent = '["milk"]'""",
        "SELECT * FROM fp_rules_by_item WHERE space = 'default' AND item = 'milk'",
    ]
    with fpstore.create(sqlite.target, min_count=2, min_confidence=0, partners=3) as store:
        store.insert([["milk", "bread", "jam"], ["milk", "jam"], ["bread"]] * 2, sync=True)
        small = list(map(steps, queries))
        store.insert([[f"{n}{item}" for item in "abc"] for n in range(500) for _ in range(2)], sync=True)
        for analysed in (False, True):
            for query, before in zip(queries, small, strict=True):
                assert steps(query) <= 1.5 * before + 5, (query, analysed)
            sqlite.sql("ANALYZE")


def test_look_ups_scan_no_table_on_postgresql(postgresql):
    db = postgresql
    with fpstore.create(db.target, min_count=2, min_confidence=0, partners=3) as store:
        store.insert([[f"{n}{item}" for item in "abc"] for n in range(5000) for _ in range(2)], sync=True)
    db.sql("VACUUM ANALYZE")
    read = (
        "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"
        " WHERE relname IN ('fpstore_rules', 'fpstore_antecedents', 'fpstore_partners', 'fpstore_items')"
    )
    for query in (
        "fp_recommend('{7a,7b,9c}')",
        "fp_bought_together WHERE space = 'default' AND item = '7a'",
        "fp_rules WHERE space = 'default' AND consequent = '7a'",
        "fp_rules WHERE space = 'default' AND antecedent @> ARRAY['7a']",
        "fp_rules_by_item WHERE space = 'default' AND item = '7a'",
    ):
        db.sql("BEGIN")
        before = db.value(read)
        assert db.sql(f"SELECT * FROM {query}")
        assert 0 < db.value(read) - before < 100, query
        db.sql("ROLLBACK")


@pytest.mark.parametrize("seed", range(2))
def test_rules_by_item_and_offers_follow_edits_and_settings(db, seed):
    rng, settings = random.Random(seed), {"min_count": 2, "max_size": "off"}
    store = fpstore.create(db.target, min_confidence=0, **settings)
    for step in range(25):
        tids = list(db.baskets())
        for tid in rng.sample(tids, min(len(tids), rng.choice([0, 1, 3]))):
            db.sql("DELETE FROM transactions WHERE tid = ?", tid)
        db.insert(random_baskets(rng, step < 8)[: rng.randint(0, 3)])
        if rng.random() < 0.3:
            store.close()
            store = fpstore.open(db.target)
        if rng.random() < 0.2:
            settings = {"min_count": rng.randint(1, 3), "max_size": rng.choice(["off", 2, 3])}
        store.set(**settings)
        baskets, most = (
            list(db.baskets().values()),
            9 if settings["max_size"] == "off" else settings["max_size"],
        )
        rules = {r: n for r, n in oracle.rules(baskets, settings["min_count"], 0).items() if len(r[0]) < most}
        rows = db.view("fp_rules_by_item", "item, antecedent, consequent, support")
        assert sorted((item, db.items(left), *rest) for item, left, *rest in rows) == sorted(
            (item, sorted(left), right, counts[0]) for (left, right), counts in rules.items() for item in left
        )
        cart = rng.sample(ODD_NAMES, 3)
        assert_evidence(store.recommend(cart), baskets, cart)
    assert store.verify().problems == ()
    store.close()
