"""Attaching again, and many spaces."""

import pytest
import sqlalchemy

import fpstore
from fpstore.services.sync import psm
from fpstore.storage.source.reader import SourceReader
from tests.operations.shop import engine_url, object_names
from tests.oracle import baskets_of
from tests.sources.shop import JOINS, add_order, assert_baskets, attach_shop, make_shop, triggers_are


def runs(db, space="default"):
    return db.view("fp_runs", "version, transactions", space, "ORDER BY version")


def test_another_condition_and_other_joins_keep_spaces_and_history(db):
    make_shop(db)
    with attach_shop(db, join=JOINS[1], label="name") as store:
        fpstore.create(db.target, "kinds", item="kind", min_count=1).close()
        add_order(db, 4, "d")
        store.sync()
        history, ids, objects = runs(db), db.class_ids(), object_names(db)
        db.sql("UPDATE orders SET status = 'open' WHERE id = 3")

        attach_shop(db, where="status = 'paid'", label="kind", min_count=None).close()
        db.assert_exact([["food"], ["food"], ["drink"]], 1, "kinds")
        assert runs(db) == [*history, (3, 3)] and db.class_ids()[frozenset("ab")] == ids[frozenset("ab")]
        assert dict(db.view("fp_labels", "item, label")) == {"a": "food", "b": "food", "d": "drink"}
        db.sql("UPDATE orders SET status = 'open' WHERE id = 4")
        assert_baskets(db, store, "ab ab")

        attach_shop(db, join=JOINS[1]).close()
        assert object_names(db) == objects and db.view("fp_labels", "item") == []
        assert_baskets(db, store, "ab ab ac d")
        assert store.verify(every_space=True).problems == ()


def test_renamed_tables_and_columns(db):
    make_shop(db)
    with attach_shop(db) as store:
        history = runs(db)
        db.sql("ALTER TABLE products RENAME sku TO code")
        db.sql("ALTER TABLE products RENAME TO goods")
        db.sql("ALTER TABLE lines RENAME TO sold")
        db.sql("INSERT INTO sold (order_id, product_id) VALUES (3, 100)")
        with pytest.raises(fpstore.StoreError, match="attach again with the new names"):
            store.sync()
        attach_shop(db, table="sold", item="code", join="goods ON goods.id = product_id").close()
        assert runs(db) == [*history, (2, 3)] and triggers_are(db, store, "ok")
        db.sql("UPDATE goods SET code = 'z' WHERE code = 'a'")
        assert_baskets(db, store, "zb zb zcd")


def test_the_set_command_gives_a_space_its_items_new_name(db, command):
    make_shop(db)
    with attach_shop(db) as store:
        fpstore.create(db.target, "own", item="products.kind", min_count=1).close()
        db.sql("ALTER TABLE products RENAME kind TO sort")
        assert command("sync", db.target).status == 1
        assert command("set", db.target, "--space", "own", "--item", "products.sort").status == 0
        assert command("set", db.target, "--space", "own", "--partners", 3).status == 0
        db.sql("UPDATE products SET sort = 'z' WHERE sku <> 'b'")
        assert_baskets(db, store, [["z", "food"], ["z", "food"], ["z"]], "own")
        assert all(status.ok for status in store.statuses())


@pytest.mark.parametrize("settings", [{"item": "products.kind"}, {"where": "products.kind = 'food'"}])
def test_a_space_whose_own_column_is_gone_stops_alone(db, settings, command):
    make_shop(db)
    with attach_shop(db) as store:
        fpstore.create(db.target, "own", **settings, min_count=1).close()
        fpstore.create(db.target, "other", where="stock = 0").close()
        db.sql("ALTER TABLE products RENAME kind TO sort")
        store.drop_space("other")
        add_order(db, 4, "b")
        assert_baskets(db, store, "ab ab ac b")
        outcome = command("sync", db.target)
        assert outcome.status == 1 and "'own' stays as it was" in outcome.err and "kind" in outcome.err
        assert [status.ok for status in store.statuses()] == [True, False]
        assert store.verify(every_space=True).problems == ()

        db.sql("ALTER TABLE products RENAME sort TO kind")
        store.sync()
        db.sql("UPDATE products SET kind = 'z' WHERE sku <> 'b'")
        mended = [["z", "food"], ["z", "food"], ["z"], ["food"]] if "item" in settings else "b b b"
        assert_baskets(db, store, mended, "own")


@pytest.mark.parametrize(
    "reading", [lambda name: {"item": name}, lambda name: {"item": "name", "where": f"{name} > ''"}]
)
def test_a_renamed_column_that_both_the_source_and_a_space_read(db, caplog, reading):
    make_shop(db)
    db.sql("UPDATE products SET name = sku")
    with attach_shop(db, **reading("sku")) as store:
        fpstore.create(db.target, "own", where="sku <> 'a' AND stock = 0", min_count=1).close()
        history = runs(db, "own")
        db.sql("ALTER TABLE products RENAME sku TO code")
        attach_shop(db, **reading("code")).close()
        assert "'own' stays as it was" in caplog.text
        with fpstore.open(db.target, "own") as own:
            own.set(where="code <> 'a' AND stock = 0")
        db.sql("UPDATE products SET stock = 1 WHERE code = 'c'")
        assert_baskets(db, store, "b b", "own")
        assert runs(db, "own")[: len(history)] == history


@pytest.mark.parametrize("has_another_space", [False, True])
def test_a_renamed_column_that_the_attached_space_itself_reads(db, has_another_space):
    make_shop(db)
    with attach_shop(db, where="status <> ''") as store:
        store.set(where="status <> 'void' AND sku <> 'c'")
        if has_another_space:
            fpstore.create(db.target, "other").close()
        db.sql("ALTER TABLE orders RENAME status TO state")
        with pytest.raises(fpstore.StoreError, match=r"new source is attached, but .*'default'.*status"):
            attach_shop(db, where="state <> ''")
        db.sql("UPDATE orders SET state = 'void' WHERE id = 1")
        store.set(where="state <> 'void' AND sku <> 'c'")
        assert_baskets(db, store, "ab a")
        assert all(status.ok for status in store.statuses())


def test_the_callers_transaction_goes_on_after_another_process_attaches_again(db):
    make_shop(db)
    engine = sqlalchemy.create_engine(engine_url(db))
    attach_shop(db).close()
    with fpstore.open(engine) as store:
        attach_shop(db, where="status = 'paid'").close()
        with engine.begin() as connection:
            connection.exec_driver_sql("UPDATE orders SET status = 'open' WHERE id = 1")
            assert store.sync(connection=connection).transactions == 2
    engine.dispose()
    db.assert_exact(baskets_of("ab ac"), 1)


def test_another_key(db):
    make_shop(db)
    attach_shop(db).close()
    for basket, baskets in (
        ("buyer", "abc ab"),
        (["orders.id", "buyer"], "ab ab ac"),
        ("order_id", "ab ab ac"),
    ):
        with attach_shop(db, basket=basket) as store:
            assert_baskets(db, store, baskets)
            assert store.verify().problems == ()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": "new", "where": "stock = 0"}, "add a space with init"),
        ({"join": JOINS[1]}, "does not fit the new source"),
        ({"item": ["sku", "kind", "name"], "max_patterns": 4}, "max_patterns"),
    ],
)
def test_a_change_that_fails_leaves_the_source_as_it_was(db, options, message):
    make_shop(db)
    with attach_shop(db) as store:
        fpstore.create(db.target, "paid", where="status = 'paid'", min_count=1).close()
        with pytest.raises(fpstore.FpstoreError, match=message):
            attach_shop(db, **options)
        db.sql("UPDATE orders SET status = 'open' WHERE id = 1")
        assert_baskets(db, store, "ab ab ac")
        assert_baskets(db, store, "ab ac", "paid")


def test_a_new_space_reads_for_itself_and_a_sync_works_on_those_that_changed(db, monkeypatch):
    make_shop(db, "ab " * 8)
    read, applied, everything, apply = [], [], SourceReader.everything, psm.apply
    with attach_shop(db, label="name") as store:
        monkeypatch.setattr(
            SourceReader, "everything", lambda *a, **k: read.append(list(a[1])) or everything(*a, **k)
        )
        conditions = [f"order_id = {number}" for number in range(1, 9)]
        for where in conditions:
            fpstore.create(db.target, where, where=where, min_count=1).close()
        assert [[selection.where for selection in each] for each in read] == [[each] for each in conditions]
        monkeypatch.setattr(psm, "apply", lambda *a: applied.append(a[3].task.space.name) or apply(*a))
        db.sql("UPDATE lines SET product_id = 99 WHERE order_id = 5 AND product_id = 98")
        assert_baskets(db, store, "ac", "order_id = 5")
        assert applied == ["default", "order_id = 5"] and len(read) == 8
