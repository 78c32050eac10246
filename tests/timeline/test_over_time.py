"""Trends, crossings, the walk and compare, against brute force."""

import random
from collections import namedtuple
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

import fpstore
from fpstore import InputError
from fpstore.model.periods import parse_period
from fpstore.services.state import stored_baskets
from fpstore.storage.sqlite import statements as sqlite_session
from tests import oracle
from tests.oracle import baskets_of
from tests.scenarios import random_baskets, random_threshold

Sale = namedtuple("Sale", "time tid items")
NAMES = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}


@pytest.fixture(params=range(6))
def shop(db, request, monkeypatch):
    """A store whose tids, slots and times are in different orders, and its sales, oldest first."""
    rng = random.Random(request.param)
    if request.param % 2:
        monkeypatch.setattr(stored_baskets.StoredBaskets, "prefers_everything", lambda *_: False)
        monkeypatch.setattr(sqlite_session, "ROWS_AT_A_TIME", 3)
    draw, threshold, sales = random_baskets(rng), random_threshold(rng, 20), []
    start = datetime(rng.choice([1969, 2020]), 12, 20, tzinfo=UTC)
    moments = [start + timedelta(hours=12 * rng.randrange(100)) for _ in range(rng.choice([8, 40]))]
    fpstore.create(db.target, min_count=1000).close()
    with fpstore.create(db.target, "second", **threshold) as store:
        for _ in range(3):
            store.delete([sales.pop(rng.randrange(len(sales))).tid for _ in range(len(sales) // 4)])
            baskets, times = draw(20), rng.choices(moments, k=20)
            sales += map(Sale, times, store.insert(baskets, sync=True, occurred_at=times), baskets)
        yield store, sorted(sales), threshold, rng


def baskets_in(sales, unit, name):
    return [sale.items for sale in sales if sale.time.strftime(NAMES[unit]) == name]


def check_trend(store, sales, threshold, items):
    for unit in NAMES:
        rows = store.trend(items, unit)
        assert sum(row.transactions for row in rows) == len(sales)
        for row in rows:
            baskets = baskets_in(sales, unit, row.period)
            assert (row.support, row.transactions) == (oracle.support(baskets, items), len(baskets))
            assert row.frequent == (row.support >= oracle.min_count_for(baskets, **threshold))


def check_crossings(store, sales, threshold, items):
    expected, was, so_far = [], False, []
    for sale in sales:
        so_far.append(sale.items)
        support, min_count = oracle.support(so_far, items), oracle.min_count_for(so_far, **threshold)
        if (support >= min_count) != was:
            expected.append(
                ("vanished" if was else "emerged", sale.tid, sale.time, support, len(so_far), min_count)
            )
            was = not was
    assert store.crossings(items, **threshold) == expected


def check_walk(walk, sales, threshold, ends):
    """`ends` are the numbers of baskets before each step, and after the last."""
    baskets, kinds = [sale.items for sale in sales], {"winner": "emerged", "loser": "vanished"}
    assert [step.transactions for step in walk] == ends[:-1]
    for step, start in zip(walk, ends[1:], strict=True):
        before, after = baskets[:start], baskets[: step.transactions]
        old_min_count, min_count = (oracle.min_count_for(side, **threshold) for side in (before, after))
        changed = oracle.changes(before, old_min_count, after, min_count)
        events = [event for event in walk.events if event.period == step.period]
        assert {frozenset(e.items): (e.change, e.old_support, e.new_support) for e in events} == {
            items: (kinds[kind], *counts) for items, (kind, *counts) in changed.items() if kind in kinds
        }
        assert (step.min_count, step.classes) == (min_count, len(oracle.classes(after, min_count)))
        assert (step.occurred_at, step.last_tid) == sales[len(after) - 1][:2]
        assert step.emerged + step.vanished == len(events)


def test_trends_and_crossings(shop):
    store, sales, threshold, rng = shop
    for items in [["unsold"], *(rng.choice(sales).items[:size] or ["a"] for size in (1, 2, 2, 3))]:
        check_trend(store, sales, threshold, items)
        for each in (threshold, {"min_support": 1 / 3}, random_threshold(rng, 40)):
            check_crossings(store, sales, each, items)


def test_the_walk(shop):
    store, sales, threshold, rng = shop
    total, other = len(sales), random_threshold(rng, 20)
    check_walk(store.walk(step_size=1), sales, threshold, list(range(total, -1, -1)))
    check_walk(store.walk(steps=2, step_size=7, **other), sales, other, [total, total - 7, total - 14])
    check_walk(store.walk(steps=4, step_size=1), sales, threshold, list(range(total, total - 5, -1)))
    check_walk(store.walk(steps=3), sales, threshold, [total, 2 * total // 3, total // 3, 0])
    week_ends = {sale.time.strftime(NAMES["week"]): place for place, sale in enumerate(sales, 1)}
    by_week = store.walk("week")
    assert [step.period for step in by_week] == list(week_ends)[::-1]
    check_walk(by_week, sales, threshold, [*reversed(week_ends.values()), 0])
    store.insert([["a", "b"]], sync=True)
    assert store.verify().problems == ()


@pytest.mark.parametrize("stored", [{"target_patterns": 24}, {"min_count": 30}])
def test_a_walk_with_a_target_is_exact_at_the_counts_that_it_chooses(db, stored):
    rng = random.Random(3)
    baskets = [rng.sample("abcdefgh", rng.randint(1, 5)) for _ in range(90)]
    with fpstore.create(db.target, **stored) as store:
        store.insert(baskets, sync=True)
        walk = store.walk(step_size=10, **({} if "target_patterns" in stored else {"target_patterns": 24}))
        assert store.verify()

    def generators(side, count):
        return sum(len(minimal) for _, minimal in oracle.classes(side, count).values())

    assert [step.transactions for step in walk] == list(range(90, 0, -10))
    assert len({step.min_count for step in walk}) > 3
    for step in walk:
        side = baskets[: step.transactions]
        assert step.classes == len(oracle.classes(side, step.min_count))
        assert generators(side, step.min_count) <= 24
        assert step.min_count == 2 or generators(side, step.min_count - 1) > 12
    for step, earlier in pairwise(walk):
        sides = (
            baskets[: earlier.transactions],
            earlier.min_count,
            baskets[: step.transactions],
            step.min_count,
        )
        kinds = [kind for kind, *_ in oracle.changes(*sides).values()]
        assert (step.emerged, step.vanished) == (kinds.count("winner"), kinds.count("loser"))


def test_compare(shop):
    store, sales, threshold, rng = shop
    for unit, pattern in NAMES.items():
        names = [rng.choice(sales).time.strftime(pattern) for _ in range(2)]
        sides = [baskets_in(sales, unit, name) for name in names]
        for closed, mine in ((False, oracle.frequent), (True, oracle.classes)):
            old, new = (mine(side, oracle.min_count_for(side, **threshold)) for side in sides)
            found = store.compare(*names, closed=closed)
            assert {frozenset(row.items): (row.old_support, row.new_support) for row in found} == {
                items: tuple(oracle.support(side, items) for side in sides) for items in old | new
            }
            assert found.overlap == (len(sides[0]) if names[0] == names[1] else 0)


def test_partial_and_empty_periods(db):
    days = ["2020-01-15 12:00", "2020-01-16", "2020-02-10", "2020-04-30"]
    with fpstore.create(db.target, min_count=1) as store:
        store.insert(baskets_of("a a b a"), sync=True, occurred_at=days)
        rows = store.trend(["a"], "month")
        assert [(row.frequency, row.partial) for row in rows] == [
            (1, True),
            (0, False),
            (None, False),
            (1, False),
        ]
        found = store.compare("2020-01", "2020-01-16..2020-02")
        assert [warning.split(":")[0] for warning in found.warnings] == [
            "2020-01 is partial",
            "the periods overlap by 1 of their baskets, so the tests understate any difference",
        ]
        with pytest.raises(InputError, match="no baskets in 2020-03; the baskets run from 2020-01-15"):
            store.compare("2020-02", "2020-03")
        store.set(window="200d", as_of="2020-08-02 06:00")
        assert [row.partial for row in store.trend(["a"], "day")[:2]] == [True, False]


def test_a_walk_stops_at_max_patterns(sqlite):
    dense = [[item for item in "abcdefgh" if item != missing] for missing in "abcdefgh"]
    with fpstore.create(sqlite.target, min_support="25%", max_patterns=50) as store:
        store.insert([*dense, *[["z"]] * 32], sync=True)
        walk = store.walk(step_size=8)
    assert [step.transactions for step in walk] == [40, 32]
    assert "stopped at 17..24" in walk.stopped


def test_a_source_with_text_keys_and_no_times(db):
    db.sql("CREATE TABLE lines (receipt text, product text)")
    db.sql("INSERT INTO lines VALUES ('r1', 'a'), ('r3', 'a'), ('r2', 'b')")
    with fpstore.attach(db.target, "lines", "receipt", "product", min_count=2) as store:
        assert store.crossings(["a"]) == [("emerged", "r3", None, 2, 3, 2)]
        assert store.walk(steps=3).events == [("3..3", "emerged", ("a",), 1, 2)]
        for ask in (lambda: store.trend(["a"]), lambda: store.compare(2020, 2021), store.walk):
            with pytest.raises(InputError, match="attach with --time"):
                ask()


def test_a_damaged_basket_never_reaches_the_engine(sqlite):
    with fpstore.create(sqlite.target, min_count=1) as store:
        store.insert(baskets_of("a b"), sync=True, occurred_at="2020-01-01")
        sqlite.sql("DELETE FROM fpstore_items WHERE item = 'b'")
        for ask in (store.walk, lambda: store.compare(2020, 2020)):
            with pytest.raises(fpstore.StoreError, match="verify --repair"):
                ask()


def test_an_empty_store(db):
    with fpstore.create(db.target, min_count=1) as store:
        assert store.trend(["a"]) == store.crossings(["a"]) == store.walk() == store.walk(steps=3) == []


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("2016", "2016-01-01", "2016-12-31"),
        ("2016-02", "2016-02-01", "2016-02-29"),
        ("2020-W53", "2020-12-28", "2021-01-03"),
        ("2017-02-01..2017-03", "2017-02-01", "2017-03-31"),
    ],
)
def test_periods(text, first, last):
    assert tuple(map(str, parse_period(text))) == (text, first, last)


@pytest.mark.parametrize("text", ["", "March", "2017-13", "2017-W53", "2017..", "2018..2017", "0000"])
def test_bad_periods(text):
    with pytest.raises(InputError, match="period"):
        parse_period(text)
