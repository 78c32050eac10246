"""Each item's partners against counting pairs, through the view that a shop reads."""

import random
from collections import Counter
from itertools import permutations

import numpy as np
import pytest

import fpstore
from fpstore.engine import partners as lists
from fpstore.engine.arrays import Itemsets, offsets_of
from fpstore.engine.kernels.partners import LOW, WIDE
from fpstore.services.state.stored_baskets import StoredBaskets
from fpstore.services.sync import partners as upkeep

COLUMNS = "item, partner, rank, support, item_support, partner_support, confidence, lift"


def assert_partners(rows, baskets, first, items=None):
    supports = Counter(item for basket in baskets for item in set(basket))
    shared = Counter(pair for basket in baskets for pair in permutations(set(basket), 2))
    assert len({row[:2] for row in rows}) == len(rows)
    for item, partner, _, both, left, right, confidence, lift in rows:
        assert (both, left, right) == (shared[item, partner], supports[item], supports[partner])
        assert (confidence, lift) == (both / left, both * len(baskets) / (left * right))
    expected = [
        (item, rank, count)
        for item in items or supports
        for rank, count in enumerate(
            sorted((shared[item, other] for other in supports), reverse=True)[:first], 1
        )
        if count > 1
    ]
    assert sorted((row[0], row[2], row[3]) for row in rows) == sorted(expected)


def random_baskets(rng, count, shift=0):
    """With a long tail, and best sellers that `shift` changes."""
    names = [f"i{(number + shift) % 45}" for number in range(45)]
    weights = [1 / (2 + number) for number in range(45)]
    return [sorted(set(rng.choices(names, weights, k=rng.choice([0, 1, 3, 6, 25])))) for _ in range(count)]


@pytest.mark.parametrize("how", ["warm", "cold", "cold by pairs"])
def test_partners_stay_exact_under_any_edits(db, how, monkeypatch):
    if how != "warm":
        monkeypatch.setattr(StoredBaskets, "prefers_everything", lambda *_: False)
        monkeypatch.setattr(upkeep, "_pairs_cost_less", lambda *_: how == "cold by pairs")
    rng, first = random.Random(how + str(db.is_sqlite)), 2
    store = fpstore.create(db.target, min_support="20%", partners=first)
    db.insert(random_baskets(rng, 120))
    for step in range(30):
        tids = list(db.baskets())
        for tid in rng.sample(tids, rng.choice([0, 0, 1, 12])):
            db.sql("DELETE FROM transactions WHERE tid = ?", tid)
        [basket] = random_baskets(rng, 1)
        db.sql("UPDATE transactions SET items = ? WHERE tid = ?", db.array(basket), rng.choice(tids))
        db.insert(random_baskets(rng, rng.choice([0, 1, 1, 10]), shift=step))
        if how != "warm":
            store.close()
            store = fpstore.open(db.target)
        store.set(partners=(first := 1)) if step == 20 else store.sync()
        assert_partners(db.view("fp_bought_together", COLUMNS), db.baskets().values(), first)
        assert step % 6 or store.verify()
    db.sql("DELETE FROM transactions")
    store.sync()
    assert db.sql("SELECT * FROM fpstore_partners") == []
    store.close()


def test_partners_follow_a_window_and_go_when_turned_off(db):
    baskets = random_baskets(random.Random(1), 90)
    with fpstore.create(db.target, min_count=20, window=30) as store:
        store.insert(baskets[:40], sync=True)
        assert db.sql("SELECT * FROM fpstore_partners") == []
        store.set(partners=3)
        for end in range(50, 100, 10):
            store.insert(baskets[end - 10 : end], sync=True)
            assert_partners(db.view("fp_bought_together", COLUMNS), baskets[end - 30 : end], 3)
        store.set(partners="off")
        assert db.sql("SELECT * FROM fpstore_partners") == []


def test_a_sync_writes_only_the_rows_of_its_items(sqlite):
    with fpstore.create(sqlite.target, min_count=50, partners=5) as store:
        store.insert(random_baskets(random.Random(2), 200), sync=True)
        sqlite.sql("CREATE TABLE written (item)")
        for event, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")):
            sqlite.sql(
                f"CREATE TRIGGER on_{event} AFTER {event} ON fpstore_partners"
                f" BEGIN INSERT INTO written VALUES ({row}.item); END"
            )
        store.insert([["i0", "i7", "new"]], sync=True)
    assert sorted(sqlite.sql("SELECT item FROM written")) == [("i0",), ("i7",)]


def test_a_cold_sync_reads_no_basket_to_let_a_common_items_partner_rise(sqlite, monkeypatch):
    baskets = [["bag", f"i{number}"] for number in range(20) for _ in range(100)]
    with fpstore.create(sqlite.target, min_count=1500, partners=1) as store:
        store.insert(baskets, sync=True)
    for name in ("everything", "baskets_with"):
        monkeypatch.setattr(StoredBaskets, name, lambda *_: pytest.fail("baskets were read"))
    monkeypatch.setattr(StoredBaskets, "prefers_everything", lambda *_: False)
    for number in range(20):
        baskets += (new := [["bag", f"i{number}"]] * (number + 1))
        with fpstore.open(sqlite.target) as store:
            store.insert(new, sync=True)
        assert_partners(sqlite.view("fp_bought_together", COLUMNS), baskets, 1)


@pytest.mark.parametrize("seed", range(4))
def test_wide_baskets_are_searched_with_the_same_result(seed):
    rng, count, width = np.random.default_rng(seed), WIDE + 300, 4

    def itemsets(rows):
        return Itemsets(np.nonzero(rows)[1].astype(np.int32), offsets_of(rows.sum(axis=1)))

    stored, kept = np.zeros((0, count), bool), lists.PartnerLists.empty(np.arange(0, count, 40), width)
    for _ in range(8):
        leaves = rng.random(len(stored)) < 0.3
        arriving = rng.random((12, count)) < rng.choice([0.02, 0.02, 0.1, 0.1, 0.97], (12, 1))
        batch, stored = np.vstack([stored[leaves], arriving]), np.vstack([stored[~leaves], arriving])
        supports = stored.sum(axis=0, dtype=np.int32)
        lists.apply_baskets(kept, itemsets(batch), int(leaves.sum()), supports)
        for fresh in (False, True):
            shared = stored[:, kept.items].T.astype(np.float32) @ stored.astype(np.float32)
            for row, item, entries, bound in zip(shared, *kept, strict=True):
                listed = entries[entries > 0]
                assert (row[listed & LOW] == listed >> 32).all()
                row[[item, *(listed & LOW)]] = 0
                assert row.max() <= bound
            if not fresh:
                kept = lists.counted_lists(kept.items, width, itemsets(stored), supports)
        assert not kept.unsure_of(width).any()


@pytest.mark.parametrize("kept", [None, 2, 100])
def test_bought_with_answers_in_any_space(db, kept):
    baskets = random_baskets(random.Random(3), 60)
    with fpstore.create(db.target, min_count=40, partners=kept) as store:
        store.insert(baskets[:50], sync=True)
        store.insert(baskets[50:], sync=True)
        for item in ("i0", "i30", "i44", "unknown"):
            for top in (1, 5, None):
                assert_partners(list(store.bought_with(item, top)), baskets, top, [item])


@pytest.mark.parametrize(
    "damage",
    ["support = support + 1", "bound = 1", "item = 'other'", "entries = '[8589999999]'", "entries = 'x'"],
)
def test_verify_finds_and_mends_damaged_partners(sqlite, damage):
    baskets = random_baskets(random.Random(4), 80)
    with fpstore.create(sqlite.target, min_count=40, partners=1) as store:
        store.insert(baskets, sync=True)
    sqlite.sql(f"UPDATE fpstore_partners SET {damage} WHERE item = 'i0'")
    with fpstore.open(sqlite.target) as store:
        if "entries" in damage:
            with pytest.raises(fpstore.StoreError, match="verify --repair"):
                store.insert([["i0", "i1"]], sync=True)
        assert not store.verify()
        store.verify(repair=True)
        assert store.verify()
    assert_partners(sqlite.view("fp_bought_together", COLUMNS), sqlite.baskets().values(), 1)
