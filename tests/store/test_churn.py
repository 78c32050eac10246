"""However much has come and gone, a store holds little more than its live data needs."""

import random

import pytest
from pyroaring import BitMap

import fpstore
from fpstore.services.state import item_ids
from fpstore.services.sync import windows
from tests import oracle


def count(db, table):
    return db.value(f"SELECT count(*) FROM fpstore_{table}")


def waiting(db):
    return len(BitMap.deserialize(db.value("SELECT waiting_slots FROM fpstore_spaces")))


def test_the_ids_of_forgotten_items_serve_again(db, monkeypatch):
    monkeypatch.setattr(item_ids, "_FEWEST_TO_COLLECT", 16)
    monkeypatch.setattr(windows, "_LEAST_RESERVE", 1)
    monkeypatch.setattr("fpstore.services.sync.checkpoint._JOURNAL_VERSIONS", 3)
    settings = {"min_count": 2, "min_confidence": "50%", "history_versions": 3}
    store, rng, told = fpstore.create(db.target, **settings), random.Random(0), []
    fpstore.create(db.target, "last", window=3, **settings).close()
    states = [[]]
    for day in range(70):
        if rng.random() < 0.5:
            store.close()
            store = fpstore.open(db.target)
        baskets = [["staple", f"a{day}", f"b{day}"], [f"a{day}", f"b{day - 1}"], [f"a{day}", f"c{day}"]]
        supposed = store.what_if(insert=[["staple", "unsold"]] * 2)
        db.sql("DELETE FROM transactions WHERE tid <= ?", db.insert(baskets)[-1] - 9)
        states.append(list(db.baskets().values()))
        told.append((store.sync(), supposed, states[-2], states[-1]))
        db.assert_exact(states[-1], 2)
        db.assert_exact(baskets, 2, "last")
        assert db.rules() == oracle.rules(states[-1], 2, 0.5)
        if day > 2:
            net = store.changes(since=day - 1)
            assert oracle.as_changes(net) == oracle.changes(states[-3], 2, states[-1], 2)
    assert count(db, "items") + count(db, "free_items") < 70
    assert store.verify(every_space=True).problems == ()
    store.close()
    # Results that are first read after their ids have passed to other items.
    for changes, supposed, before, after in told:
        assert oracle.as_changes(changes) == oracle.changes(before, 2, after, 2)
        assert oracle.as_changes(supposed) == oracle.changes(
            before, 2, before + [["staple", "unsold"]] * 2, 2
        )


def test_a_window_of_the_last_n_keeps_a_bounded_reserve(db, monkeypatch):
    monkeypatch.setattr(windows, "_LEAST_RESERVE", 10)
    baskets = [[f"item {number}", "bag"] for number in range(1400)]
    with fpstore.create(db.target, min_count=1, window=5) as store:
        store.insert(baskets[:1300], sync=True)
        assert (waiting(db), count(db, "items")) == (10, 16)
        for start in range(1300, 1400, 4):
            store.insert(baskets[start : start + 4], sync=True)
            assert 10 <= waiting(db) <= 20
        supposed = store.what_if(delete=range(1101, 1401))
        store.delete(range(1101, 1401))
        changes = store.sync()
        assert oracle.as_changes(supposed) == oracle.as_changes(changes)
        db.assert_exact(baskets[1095:1100], 1)
        assert store.verify().problems == ()


@pytest.mark.parametrize("cold", [False, True])
def test_blocks_are_filled_again_after_scattered_deletes(db, cold):
    rng = random.Random(0)
    store = fpstore.create(db.target, min_count=100)
    store.insert([rng.sample("abcde", 2) for _ in range(1280)], sync=True, occurred_at="2020-01-01")
    for _ in range(25):
        if cold:
            store.close()
            store = fpstore.open(db.target)
        tids = rng.sample(store.tids([]), 310)
        store.delete(tids[:300])
        for tid in tids[300:]:
            db.sql("UPDATE transactions SET items = ? WHERE tid = ?", db.array(rng.sample("abcde", 3)), tid)
        store.insert([rng.sample("abcde", 2) for _ in range(300)], sync=True, occurred_at="2020-01-01")
        assert 10 <= count(db, "blocks") <= 25
    live = db.baskets()
    assert store.tids(["a", "b"]) == [tid for tid, basket in live.items() if {"a", "b"} <= set(basket)]
    assert sum(point.transactions for point in store.trend(["a"])) == len(live)
    assert store.verify().problems == ()
    store.delete(list(live), sync=True)
    assert count(db, "blocks") == count(db, "block_keys") == 0
    store.close()
