"""Random plain-SQL edits, settings and restarts, against brute force."""

import random
from fractions import Fraction

import pytest

import fpstore
from fpstore.services.state import basket_copy, item_ids, stored_baskets
from fpstore.services.sync import checkpoint, windows
from tests import oracle
from tests.scenarios import random_baskets, random_threshold


@pytest.fixture
def rng(request, monkeypatch):
    """Also makes tiny stores take the paths of large ones: piecemeal reads, checkpoints and clearing out."""
    rng = random.Random(request.param)
    if request.param % 3:
        monkeypatch.setattr(stored_baskets.StoredBaskets, "prefers_everything", lambda *_: False)
    monkeypatch.setattr(checkpoint, "_SNAPSHOT_BASKETS", rng.choice([5, 1000]))
    monkeypatch.setattr(checkpoint, "_TIDLIST_BASKETS", rng.choice([7, 30, 1000]))
    monkeypatch.setattr(basket_copy, "_MOST_ITEMS_KEPT", rng.choice([0, 1000]))
    monkeypatch.setattr(item_ids, "_FEWEST_TO_COLLECT", 1)
    monkeypatch.setattr(windows, "_LEAST_RESERVE", 1)
    return rng


def edit_at_random(db, rng, draw, scale):
    for _ in range(rng.randint(0, 3)):
        tids, action = list(db.baskets()), rng.random()
        some = rng.sample(tids, min(len(tids), rng.choice([1, 1, 2, scale // 2])))
        if action < 0.5:
            db.insert(draw(rng.choice([1, 1, 2, scale])))
        elif action < 0.75:
            for tid in some:
                db.sql("DELETE FROM transactions WHERE tid = ?", tid)
        elif action < 0.9:
            for tid, basket in zip(some, draw(len(some)), strict=True):
                db.sql("UPDATE transactions SET items = ? WHERE tid = ?", db.array(basket), tid)
        elif action < 0.98:
            for tid in some[:1]:
                db.sql("UPDATE transactions SET tid = ? WHERE tid = ?", -rng.randrange(2**62), tid)
        else:
            db.sql("DELETE FROM transactions" if db.is_sqlite else "TRUNCATE transactions")


@pytest.mark.parametrize("rng", range(24), indirect=True)
def test_plain_sql_matches_brute_force(db, rng):
    draw, scale = random_baskets(rng), rng.choice([4, 12, 40])
    threshold, floor, confidence = (
        random_threshold(rng, scale),
        Fraction(4, 5),
        rng.choice([None, Fraction(1, 2)]),
    )
    store = fpstore.create(
        db.target, min_confidence=confidence, class_tidlists=rng.random() < 0.3, **threshold
    )
    before, old_min_count, old_ids, old_version = [], oracle.min_count_for([], **threshold), {}, 0
    for _ in range(14):
        edit_at_random(db, rng, draw, scale)
        if rng.random() < 0.4:
            store.close()
            store = fpstore.open(db.target)
        if rng.random() < 0.3:
            store.what_if(
                insert=[*draw(3), ["new"]], delete=list(db.baskets())[:2], **random_threshold(rng, scale)
            )
        if rng.random() < 0.2:
            threshold = random_threshold(rng, scale)
            changes = store.set(**threshold)
        elif rng.random() < 0.15:
            floor, confidence = (
                Fraction(rng.randint(0, 4), 4),
                rng.choice([None, Fraction(0), Fraction(2, 3)]),
            )
            given = "off" if confidence is None else confidence
            changes = store.set(border_floor=floor, min_confidence=given, class_tidlists=rng.random() < 0.5)
        else:
            changes = store.sync()

        baskets = db.baskets()
        after = list(baskets.values())
        min_count = oracle.min_count_for(after, **threshold)
        db.assert_exact(after, min_count, floor=floor)
        assert db.rules() == ({} if confidence is None else oracle.rules(after, min_count, confidence))
        assert oracle.as_changes(changes) == oracle.changes(before, old_min_count, after, min_count)
        assert changes.version == old_version or db.changes(changes.version) == oracle.as_changes(changes)
        ids = db.class_ids()
        assert all(ids[items] == old_ids[items] for items in ids.keys() & old_ids.keys())
        itemset = draw(1)[0][:2]
        assert store.tids(itemset) == [tid for tid, basket in baskets.items() if set(itemset) <= set(basket)]
        before, old_min_count, old_ids, old_version = after, min_count, ids, changes.version
        if rng.random() < 0.3:
            assert store.verify().problems == ()
    assert oracle.as_classes(store.classes()) == oracle.classes(after, min_count)
    store.close()


@pytest.mark.parametrize("rng", range(9), indirect=True)
def test_what_if_matches_brute_force_and_writes_nothing(db, rng):
    draw = random_baskets(rng)
    with fpstore.create(db.target, min_support="25%") as store:
        store.insert(draw(30), sync=True)
    synced = list(db.baskets().values())
    db.insert(draw(rng.choice([0, 3])))
    own_rows = [f"SELECT * FROM fpstore_{name}" for name in ("store", "spaces", "queue")]
    stored = list(map(db.sql, own_rows))
    with fpstore.open(db.target) as store:
        for _ in range(6):
            baskets, threshold = db.baskets(), rng.choice([{"min_support": "25%"}, random_threshold(rng, 30)])
            inserted, picked = [*draw(rng.randint(0, 4)), ["z", "a"]], rng.sample(sorted(baskets), 6)
            deleted, replaced = picked[: rng.randint(0, 4)], dict(zip(picked[4:], draw(2), strict=True))
            changes = store.what_if(insert=inserted, delete=deleted, replace=replaced, **threshold)

            after = [b for tid, b in (baskets | replaced).items() if tid not in deleted] + inserted
            min_count = oracle.min_count_for(after, **threshold)
            assert oracle.as_changes(changes) == oracle.changes(synced, 8, after, min_count)
            winners = oracle.frequent(after, min_count).keys() - oracle.frequent(synced, 8).keys()
            assert {frozenset(row.items) for row in changes.itemsets().winners} == winners
        assert list(map(db.sql, own_rows)) == stored
        store.insert([["y", "a"]], sync=True)
        baskets = list(db.baskets().values())
        db.assert_exact(baskets, oracle.min_count_for(baskets, "25%"))
        assert store.verify().problems == ()


@pytest.mark.parametrize("rng", range(12), indirect=True)
def test_windows_and_filters_match_brute_force(db, rng):
    draw, size, days, today = random_baskets(rng), rng.choice([1, 2, 3, 12]), rng.randint(1, 6), 8
    store = fpstore.create(db.target, min_count=2)
    fpstore.create(db.target, "last", min_count=2, window=size).close()
    fpstore.create(db.target, "recent", min_count=2, window=f"{days}d").close()
    fpstore.create(db.target, "even", min_count=2, where="tid % 2 = 0").close()
    for _ in range(14):
        edit_at_random(db, rng, draw, 6)
        today += rng.choice([0, 1, 1, 2, -1]) if 3 < today < 28 else 0
        for tid, time in db.sql("SELECT tid, occurred_at FROM transactions"):
            if not str(time).startswith("2020") or rng.random() < 0.1:
                day = max(1, today - rng.choice([0, 0, 1, 5]))
                db.sql(
                    "UPDATE transactions SET occurred_at = ? WHERE tid = ?",
                    f"2020-01-{day:02} 12:00:00+00:00",
                    tid,
                )
        as_of = f"2020-01-{today:02}"
        if rng.random() < 0.15:
            size = rng.randint(1, 12)
            with fpstore.open(db.target, "last") as other:
                other.set(window=size, as_of=as_of)
        store.sync(as_of=as_of)

        rows = db.sql("SELECT tid, items, occurred_at FROM transactions ORDER BY occurred_at, tid")
        db.assert_exact([db.items(items) for _, items, _ in rows], 2)
        db.assert_exact([db.items(items) for _, items, _ in rows[-size:]], 2, "last")
        db.assert_exact(
            [db.items(items) for _, items, t in rows if today - days <= int(str(t)[8:10]) < today],
            2,
            "recent",
        )
        db.assert_exact([db.items(items) for tid, items, _ in rows if tid % 2 == 0], 2, "even")
        assert rng.random() < 0.7 or store.verify(every_space=True).problems == ()
    store.close()
    for space in ("last", "recent", "even"):
        with fpstore.open(db.target, space) as store:
            assert store.verify().problems == ()
