"""Damage to each table is found and mended."""

import pytest

import fpstore
from tests import oracle
from tests.operations.shop import drop_triggers, filled

FIRST, LATER = "abc abc ab ac bd bd cd a e e", "ab cd"

DAMAGE = [
    "DELETE FROM fpstore_blocks WHERE block_id = 0",
    "UPDATE fpstore_blocks SET data = substr(data, 1, 60)",
    "UPDATE fpstore_blocks SET data = {junk}",
    "DELETE FROM fpstore_block_keys",
    "UPDATE fpstore_spaces SET highest_key = 2",
    "UPDATE fpstore_items SET item = 'z' WHERE item = 'b'",
    "DELETE FROM fpstore_items WHERE item IN ('a', 'e')",
    "UPDATE fpstore_spaces SET oldest_waiting = NULL",
    "INSERT INTO fpstore_set_aside VALUES (0, 3, 'no reason')",
    "UPDATE fpstore_tidlists SET slots = {junk} WHERE item_id = 1",
    "DELETE FROM fpstore_tidlists WHERE item_id = -1",
    "DELETE FROM fpstore_class_tidlists WHERE class_id = 1",
    "UPDATE fpstore_classes SET size = 9 WHERE class_id = 1",
    "INSERT INTO fpstore_classes SELECT 999, 0, items, size, 1, 0, 0, 0"
    " FROM fpstore_border WHERE border_id = 0",
    "DELETE FROM fpstore_generators",
    "DELETE FROM fpstore_border",
    "DELETE FROM fpstore_rules WHERE number = 0",
    "UPDATE fpstore_class_counts SET counts = {junk}",
    "DELETE FROM fpstore_border_counts",
    "DELETE FROM fpstore_item_counts",
    "UPDATE fpstore_spaces SET transactions = 99",
    "UPDATE fpstore_spaces SET min_support = 0.5",
    "UPDATE fpstore_store SET seed = {other_seed}",
    "DELETE FROM fpstore_runs",
    "DELETE FROM fpstore_journal",
    "UPDATE fpstore_journal SET items = {junk}",
    "UPDATE fpstore_snapshots SET data = {junk} WHERE name = 'nodes'",
    "DROP VIEW fp_rules",
]


@pytest.fixture
def store(db):
    settings = {"min_count": 3, "min_confidence": "50%", "class_tidlists": True, "border_floor": "50%"}
    with filled(db, f"{FIRST} fg fg fg", **settings) as made:
        fpstore.create(db.target, "last", min_count=2, window=5).close()
        made.insert(oracle.baskets_of(LATER), sync=True)
        yield made


def test_damage_is_found_and_mended_with_class_ids_kept(db, store, command):
    baskets, ids = list(db.baskets().values()), db.class_ids()
    blob = "x'{}'" if db.is_sqlite else r"'\x{}'"
    for number, damage in enumerate(DAMAGE):
        # The journal holds only what came after a build, which a repair is.
        store.delete(store.insert([["a", "b"]], sync=True), sync=True)
        assert store.verify(every_space=True).problems == (), DAMAGE[number - 1]
        db.sql(damage.format(junk=blob.format("ffffff7f"), other_seed=blob.format("5a" * 32)))
        outcome = command("verify", db.target)
        assert outcome.status == 1 and "--repair" in outcome.err, damage
        outcome = command("verify", db.target, "--repair")
        assert outcome.status == 0 and "repaired: " in outcome.out, (damage, outcome)
        assert db.class_ids() == ids, damage
        assert db.classes() == oracle.classes(baskets, 3), damage
        db.assert_exact(baskets[-5:], 2, "last")


def test_a_lost_class_and_a_lost_queue(db, store):
    db.insert([["f"]])
    db.sql("DELETE FROM fpstore_queue")
    assert "not queued" in store.verify().problems[0]
    db.sql("DELETE FROM fpstore_classes WHERE class_id = 0")
    survivors = db.class_ids()
    assert store.verify(repair=True)
    assert survivors.items() < db.class_ids().items()
    assert db.classes() == oracle.classes(list(db.baskets().values()), 3)


def test_only_the_named_space_is_verified(db, store, command):
    db.sql("UPDATE fpstore_spaces SET oldest_waiting = NULL")
    assert command("verify", db.target, "--space", "default").status == 0
    assert command("verify", db.target).out.startswith("space last: ")


def test_mending_triggers_keeps_the_history(db, store):
    drop_triggers(db)
    db.insert([["a"]])
    outcome = store.verify(repair=True)
    assert outcome and len(outcome.repaired) == 2
    assert db.view("fp_runs", "version", rest="ORDER BY 1") == [(1,), (2,), (3,)]


def test_a_sync_survives_a_lost_snapshot(db, store, caplog):
    ids = db.class_ids()
    db.sql("DELETE FROM fpstore_snapshots")
    with fpstore.open(db.target) as cold:
        cold.insert([["a"]], sync=True)
        assert cold.verify(every_space=True).problems == ()
    assert "snapshot" in caplog.text and db.class_ids() == ids


def test_a_damaged_tidlist_is_an_error_that_names_the_cure(db, store):
    db.sql("UPDATE fpstore_tidlists SET slots = ?", b"junk")
    with fpstore.open(db.target) as cold, pytest.raises(fpstore.StoreError, match="verify --repair"):
        cold.tids(["a"])


def test_deleting_a_damaged_basket_is_an_error_that_names_the_cure(db, store):
    db.sql("UPDATE fpstore_blocks SET data = substr(data, 1, 60)")
    store.delete([1])
    with fpstore.open(db.target) as cold, pytest.raises(fpstore.StoreError, match="verify --repair"):
        cold.sync()
    assert store.verify(repair=True, every_space=True)


def test_a_basket_that_was_set_aside_may_leave_a_window(db):
    with fpstore.create(db.target, min_count=1, window="7d") as store:
        store.insert([["a"], ["b"], ["c"]], occurred_at=["2020-01-10", "2020-01-10", "2020-01-20"])
        db.sql("UPDATE transactions SET items = ? WHERE tid = 1", db.array(["x" * 501]))
        for as_of in ("2020-01-12", "2020-01-21"):
            store.sync(as_of=as_of)
            assert store.verify().problems == ()
        db.sql("INSERT INTO fpstore_set_aside VALUES (0, 3, 'for no reason')")
        assert not store.verify()
