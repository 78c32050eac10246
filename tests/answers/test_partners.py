"""Each item's partners against counting pairs, through the view that a shop reads."""

import random
from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pytest

import fpstore
from fpstore.engine import partners as lists
from fpstore.engine.arrays import Itemsets, offsets_of
from fpstore.engine.kernels.partners import LOW, WIDE
from fpstore.services.state.stored_baskets import StoredBaskets
from fpstore.services.sync import partners as upkeep

COLUMNS = "item, partner, rank, support, item_support, partner_support, confidence, lift"


def assert_partners(rows, baskets, first, items=None, memberships=()):
    supports = Counter(item for basket in baskets for item in set(basket))
    shared = Counter(pair for basket in baskets for pair in permutations(set(basket), 2))
    for item, group in memberships:
        del shared[item, group], shared[group, item]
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


def grouped(lines):
    """The baskets of (order, item, shelf, aisle) lines, and which groups hold what."""
    baskets, memberships = {}, set()
    for order, item, shelf, aisle in lines:
        chain = item, f"shelf={shelf}", f"aisle={aisle}"
        baskets.setdefault(order, set()).update(chain)
        memberships.update(combinations(chain, 2))
    return list(baskets.values()), memberships


def assert_unrelated_partners(db, store, lines, first, space="default", counted=None):
    baskets, memberships = grouped(counted or lines)[0], grouped(lines)[1]
    assert_partners(db.view("fp_bought_together", COLUMNS, space), baskets, first, None, memberships)
    for item in ("i0", "shelf=1", "aisle=0") if space == "default" else ():
        assert_partners(list(store.bought_with(item, None)), baskets, None, [item], memberships)


@pytest.mark.parametrize("how", ["warm", "cold by pairs"])
def test_no_item_is_a_partner_of_a_group_that_contains_it(db, how, monkeypatch):
    if how != "warm":
        monkeypatch.setattr(StoredBaskets, "prefers_everything", lambda *_: False)
        monkeypatch.setattr(upkeep, "_pairs_cost_less", lambda *_: True)
    rng = random.Random(5)
    db.sql("CREATE TABLE lines (id integer, item text, shelf integer, aisle integer)")

    def sell(order, basket):
        for item in basket:
            db.sql("INSERT INTO lines VALUES (?, ?, ?, ?)", order, item, int(item[1:]) % 6, int(item[1:]) % 2)

    for order, basket in enumerate(random_baskets(rng, 40)):
        sell(order, basket)
    settings = {"min_support": "90%", "partners": 2}
    store = fpstore.attach(db.target, "lines", "id", "item", level=["shelf", "aisle"], **settings)
    # Its baskets stay as they are while the later ones change the groups.
    fpstore.create(db.target, "early", where="id < 20", **settings).close()
    for step in range(16):
        lines = db.sql("SELECT * FROM lines")
        assert_unrelated_partners(db, store, lines, 2)
        assert_unrelated_partners(db, store, lines, 2, "early", [line for line in lines if line[0] < 20])
        item, shelf = f"i{rng.randrange(4)}", rng.randrange(6)
        if step % 4 == 3:
            db.sql("UPDATE lines SET shelf = ?, aisle = ? WHERE item = ?", shelf, shelf % 2, item)
        elif step % 4 == 2:
            db.sql("DELETE FROM lines WHERE id >= 40")
        else:
            sell(40 + step, ["i1", "i2", f"i{50 + step}"])
            db.sql("INSERT INTO lines VALUES (?, ?, ?, ?)", 40 + step, item, shelf, shelf % 2)
        if how != "warm":
            store.close()
            store = fpstore.open(db.target)
        store.sync()
    assert store.verify(every_space=True)
    store.close()


def test_a_load_that_only_adds_a_group_takes_it_from_the_partners(db, tmp_path):
    lines = [(order, f"i{item}", item, 0) for order in range(4) for item in range(3)]
    with fpstore.create(db.target, min_count=3, partners=3) as store:
        for new in (lines[:], [(0, "i0", 1, 0)], [(4, "i0", 0, 0), (4, "i1", 1, 0)]):
            rows = ["id,item,shelf,aisle", *(",".join(map(str, line)) for line in new)]
            (tmp_path / "lines.csv").write_text("\n".join(rows))
            store.load(tmp_path / "lines.csv", basket="id", item="item", level=["shelf", "aisle"])
            lines += new
            assert_unrelated_partners(db, store, lines, 3)
        assert store.verify()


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
        lists.apply_baskets(kept, itemsets(batch), int(leaves.sum()), supports, {})
        for fresh in (False, True):
            shared = stored[:, kept.items].T.astype(np.float32) @ stored.astype(np.float32)
            for row, item, entries, bound in zip(shared, *kept, strict=True):
                listed = entries[entries > 0]
                assert (row[listed & LOW] == listed >> 32).all()
                row[[item, *(listed & LOW)]] = 0
                assert row.max() <= bound
            if not fresh:
                kept = lists.counted_lists(kept.items, width, itemsets(stored), supports, {})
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
