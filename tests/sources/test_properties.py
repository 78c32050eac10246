"""Random edits to all of a shop's tables, against brute force over their plain join.

FPSTORE_SEEDS=300 runs more of them.
"""

import os
from contextlib import closing
from fractions import Fraction
from itertools import permutations

import pytest

import fpstore
from fpstore.services.sync import catalogue
from tests import oracle
from tests.answers.test_partners import COLUMNS, assert_partners
from tests.sources.random_shop import JOINS, UNFIT, RandomShop, assert_catalogue, baskets_in, groups_in
from tests.store.test_properties import rng  # noqa: F401

SEEDS = range(int(os.environ.get("FPSTORE_SEEDS", 4)))
PAID = {"table": "lines", "item": "sku", "join": JOINS, "where": "status = 'paid'"}
KEYS = {
    ("order_id",): lambda line: line.order,
    ("orders.id",): lambda line: line.order,
    ("buyer",): lambda line: line.buyer,
    ("country", "buyer"): lambda line: (line.country, line.buyer),
}


@pytest.fixture
def shop(db, rng, monkeypatch):  # noqa: F811
    monkeypatch.setattr(catalogue, "_MOST_SOUGHT", rng.choice([1, 1000, 1000]))
    with closing(RandomShop(db, rng)) as shop:
        yield shop


@pytest.mark.parametrize("rng", SEEDS, indirect=True)
def test_edits_from_two_connections_match_the_plain_join(db, shop):
    chance = shop.rng
    basket, name = chance.choice(list(KEYS)), chance.choice(["name", "title"])
    levels, nets = ("kind", "aisle")[: chance.randint(0, 2)], chance.random() < 0.5
    shop.fill()
    options = {"basket": basket, "label": name, "level": levels, "quantity": "quantity" if nets else None}
    store = fpstore.attach(db.target, **PAID, **options, min_count=2)
    fpstore.create(db.target, "kinds", item="kind", level="aisle", min_count=1).close()
    for _ in range(20):
        shop.edit()
        if chance.random() < 0.3:
            store.close()
            store = fpstore.open(db.target)
        store.sync()
        lines = shop.lines(name)
        for space, item, above, count in (("default", "sku", levels, 2), ("kinds", "kind", ["aisle"], 1)):
            db.assert_exact(list(baskets_in(lines, item, above, nets, KEYS[basket]).values()), count, space)
            assert_catalogue(db, lines, item, above, space)
        assert chance.random() < 0.8 or store.verify(every_space=True).problems == ()
    store.close()


def random_settings(chance):
    """Each of them replaces what a space had."""
    thresholds = [{"min_count": chance.randint(1, 3)}, {"min_support": "25%"}]
    return {
        **chance.choice([*thresholds, {"target_patterns": chance.choice([3, 10, 40])}]),
        "window": chance.choice(["off", f"{chance.randint(1, 5)}d", chance.randint(1, 8)]),
        "where": chance.choice(["off", "off", "country = 'de'"]),
        "max_size": chance.choice(["off", 1, 2, 3]),
        "partners": chance.choice(["off", 1, 3]),
        "min_confidence": chance.choice(["off", Fraction(0), Fraction(1, 2)]),
    }


def in_space(lines, settings, nets, key_of, today):
    """The baskets that a space counts, and the groups of their items."""
    columns = settings.get("item", "sku"), settings.get("level", ("kind", "aisle"))
    own = [line for line in lines if settings["where"] == "off" or line.country == "de"]
    baskets, days = baskets_in(own, *columns, nets, key_of), {}
    for line in sorted((line for line in own if line.day), key=lambda line: line.day):
        days.setdefault(key_of(line), line.day)
    keys, window = [key for key in baskets if UNFIT not in baskets[key]], settings["window"]
    if window != "off":
        keys = sorted((key for key in keys if key in days), key=lambda key: (days[key], key))
        if isinstance(window, int):
            keys = keys[-window:]
        else:
            keys = [key for key in keys if today - int(window[:-1]) <= days[key] < today]
    return [baskets[key] for key in keys], groups_in(lines, *columns)


def assert_space(db, name, settings, baskets, groups):
    size, partners, confidence = (
        None if settings[each] == "off" else settings[each]
        for each in ("max_size", "partners", "min_confidence")
    )
    ((transactions, count),) = db.view("fp_status", "transactions, min_count", name)
    assert transactions == len(baskets)
    if target := settings.get("target_patterns"):
        assert oracle.keeps_to_target(baskets, count, target, max_size=size)
    else:
        assert count == oracle.min_count_for(baskets, settings.get("min_support"), settings.get("min_count"))
    assert db.classes(name) == oracle.classes(baskets, count, size)
    assert db.border(name) == oracle.border(baskets, count, max_size=size)
    rules = {} if confidence is None else oracle.rules(baskets, count, confidence, size)
    assert db.rules(name) == {
        (left, right): counts
        for (left, right), counts in rules.items()
        if groups.isdisjoint(permutations({*left, right}, 2))
    }
    assert_partners(db.view("fp_bought_together", COLUMNS, name), baskets, partners or 0, None, groups)


@pytest.mark.parametrize("rng", SEEDS, indirect=True)
def test_all_features_together(db, shop):
    chance = shop.rng
    nets, coldness = chance.random() < 0.5, chance.choice([0, 0.3, 1])
    options = {"level": ["kind", "aisle"], "label": "name", "quantity": "quantity" if nets else None}
    basket = chance.choice([("order_id",), ("order_id",), ("buyer",)])
    store = fpstore.attach(db.target, **PAID, basket=basket, time="at", **options, min_count=2)
    spaces = {
        "first": random_settings(chance),
        "kinds": random_settings(chance) | {"item": "kind", "level": ("aisle",)},
        "frail": random_settings(chance) | chance.choice([{}, {"item": "sku", "level": ("kind",)}]),
    }
    spaces["frail"] |= {"min_count": 1, "min_support": None, "target_patterns": None}
    for name, settings in spaces.items():
        fpstore.create(db.target, name, **settings).close()
    last_good = {}
    shop.fill()
    for step in range(12):
        shop.edit()
        shop.today += chance.choice([0, 1, 1, 2, -1]) if 7 < shop.today < 25 else 1
        as_of = f"2020-01-{shop.today:02}"
        if chance.random() < 0.15:
            shop.settle()
            db.sql("UPDATE products SET sku = ? WHERE id = 0", chance.choice([UNFIT, UNFIT, "a"]))
        if chance.random() < coldness:
            store.close()
            store = fpstore.open(db.target)
        if chance.random() < 0.25:
            shop.settle()  # A condition on a new column replaces triggers, which waits for open writes.
            name, settings = chance.choice(["first", "kinds"]), random_settings(chance)
            spaces[name] = settings | {key: spaces[name][key] for key in ("item", "level") if name == "kinds"}
            with fpstore.open(db.target, name) as other:
                other.set(as_of=as_of, **settings)
        if step == 9:
            with fpstore.open(db.target, "frail") as frail:
                frail.set(as_of=as_of, max_patterns=10_000)
        stopped = {name for name, changes in store.sync_spaces(as_of=as_of).items() if changes.error}
        assert stopped <= ({"frail"} if step < 9 else set())
        lines = shop.lines()
        for name, settings in spaces.items():
            if name not in stopped:
                last_good[name], groups = in_space(lines, settings, nets, KEYS[basket], shop.today)
            else:
                # It stays as it was, but its groups may go on with those of the other spaces.
                groups = set(db.view("fp_groups", "item, group_item", name))
            assert_space(db, name, settings, last_good[name], groups)
        assert_catalogue(db, lines, levels=("kind", "aisle"))
        assert chance.random() < 0.6 or store.verify(every_space=True).problems == ()
        if step == 2:
            # From here on, any growth stops it. The new rows mostly bring some.
            with fpstore.open(db.target, "frail") as frail:
                frail.set(as_of=as_of, max_patterns=db.view("fp_generators", "count(*)", "frail")[0][0] + 1)
        if step in (3, 7):
            shop.settle()
            shop.fill()
    store.close()
