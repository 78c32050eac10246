"""Joined tables are watched, checked, mended and removed like the lines."""

import json
from contextlib import closing

import pytest
import sqlalchemy

import fpstore
from tests.operations.shop import engine_url, object_names
from tests.sources.shop import (
    JOINS,
    add_order,
    assert_baskets,
    attach_shop,
    make_shop,
    shop_arguments,
    triggers_are,
)
from tests.store.test_cluster import client  # noqa: F401

PAID = "orders.status = 'paid'"


def queued(db):
    return db.value("SELECT count(*) FROM fpstore_queue")


def test_a_change_of_any_table_reaches_the_patterns(db):
    make_shop(db, "ab ab ac cd")
    if db.is_sqlite:
        db.sql("PRAGMA foreign_keys = ON")
    with attach_shop(db, item="kind", where=PAID) as store:
        for change, kinds in [
            ("UPDATE orders SET status = 'cancelled' WHERE id = 1", ["food", "food drink", "drink"]),
            ("UPDATE products SET kind = 'toy' WHERE sku = 'a'", ["toy food", "toy drink", "drink"]),
            ("DELETE FROM orders WHERE id = 4", ["toy food", "toy drink"]),
            ("UPDATE products SET id = 1 WHERE sku = 'b'", ["toy food", "toy drink"]),
            ("DELETE FROM products WHERE sku = 'a'", ["food", "drink"]),
            ("UPDATE orders SET status = 'paid'", ["food", "food", "drink"]),
        ]:
            db.sql(change)
            assert_baskets(db, store, [basket.split() for basket in kinds])
        assert store.verify().problems == ()


def test_a_chain_with_aliases_and_one_table_joined_twice(db):
    make_shop(db)
    db.sql("CREATE TABLE kinds (code text PRIMARY KEY, title text, parent text)")
    db.sql("INSERT INTO kinds VALUES ('food', 'F', 'x'), ('drink', 'D', 'x'), ('x', 'X', NULL)")
    joins = [JOINS[1], "kinds k ON k.code = products.kind", "kinds AS top ON k.parent = top.code"]
    with attach_shop(db, join=joins, item=["k.title", "top.title"]) as store:
        assert_baskets(db, store, "FX FX FDX")
        db.sql("UPDATE kinds SET title = 'Y' WHERE code = 'x'")
        assert_baskets(db, store, "FY FY FDY")
        db.sql("UPDATE kinds SET parent = 'drink' WHERE code = 'food'")
        db.sql("DELETE FROM kinds WHERE code = 'x'")
        assert_baskets(db, store, "FD FD FD")


def test_a_trigger_queues_one_row_and_none_for_a_column_that_is_not_read(db):
    make_shop(db, "ab " * 9)
    with attach_shop(db, where=PAID, label="name") as store:
        db.sql("UPDATE products SET stock = 5, kind = 'new', sku = sku")
        db.sql("UPDATE orders SET note = 'seen'")
        db.sql("UPDATE lines SET price = 3")
        assert queued(db) == 0
        db.sql("UPDATE products SET sku = 'z' WHERE sku = 'a'")
        assert queued(db) == 1
        assert_baskets(db, store, "zb " * 9)


@pytest.mark.parametrize("how", ["a new space", "set", "set in the caller's transaction"])
def test_a_column_is_watched_once_a_space_reads_it(db, how):
    make_shop(db)
    where, engine = "orders.note IS NULL", sqlalchemy.create_engine(engine_url(db))
    attach_shop(db).close()
    with fpstore.open(db.target) as warm, fpstore.open(engine) as store:
        warm.sync()
        if how == "a new space":
            fpstore.create(db.target, "plain", where=where, min_count=1).close()
        elif how == "set":
            store.set(where=where)
        else:
            with engine.connect() as connection:
                store.set(where="stock = 0", connection=connection)
                connection.rollback()
            with engine.begin() as connection:
                store.set(where=where, connection=connection)
        store.sync()
        db.sql("UPDATE products SET stock = 5")
        assert queued(db) == 0 and triggers_are(db, store, "ok")
        db.sql("UPDATE orders SET note = 'gift' WHERE id = 1")
        assert queued(db) == 1
        assert_baskets(db, warm, "ab ac", "plain" if how == "a new space" else "default")
        assert store.verify(every_space=True).problems == ()
    engine.dispose()


def test_a_column_that_no_space_reads_any_more_is_free(db):
    make_shop(db)
    with attach_shop(db) as store:
        with pytest.raises(fpstore.InputError, match="already has the space"):
            fpstore.create(db.target, where="stock > 0")
        with pytest.raises(fpstore.InputError, match="no column"):
            fpstore.create(db.target, "wrong", item="colour")
        fpstore.create(db.target, "stocked", where="stock > 0").close()
        store.set(where="note IS NULL")
        store.drop_space("stocked")
        store.set(where="off")
        store.sync()
        db.sql("UPDATE products SET stock = 5")
        db.sql("UPDATE orders SET note = 'seen'")
        assert queued(db) == 0
        db.sql("ALTER TABLE products DROP COLUMN stock")
        add_order(db, 4, "d")
        assert_baskets(db, store, "ab ab ac d")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"join": [*JOINS, "products p ON p.kind = products.kind"]}, "can multiply rows"),
        ({"join": ["products ON products.stock = lines.quantity"]}, "can multiply rows"),
        (
            {"table": "orders", "basket": "id", "join": ["lines ON order_id = id"], "item": "price"},
            "multiply",
        ),
        ({"join": [*JOINS, JOINS[1]]}, "needs an alias"),
        ({"join": [f"{JOINS[1]} AND products.kind = 'food'"]}, "only columns"),
        ({"join": ["products ON lines.order_id = lines.product_id"]}, "must compare a column of products"),
        ({"basket": ["orders.buyer", "products.kind"]}, "must all be in one table"),
        ({"item": "id"}, "could be orders.id or products.id"),
        ({"table": "sold", "join": []}, "name the tables that it reads"),
        ({"item": ["sku", "kind"], "label": "name"}, "must be just one"),
    ],
)
def test_what_could_be_wrong_or_go_stale_is_refused(db, options, message):
    make_shop(db, "")
    db.sql("CREATE UNIQUE INDEX some_rows ON products (stock) WHERE stock > 0")
    db.sql(f"CREATE VIEW sold AS SELECT order_id, sku FROM lines JOIN {JOINS[1]}")
    before = object_names(db)
    with pytest.raises(fpstore.InputError, match=message):
        attach_shop(db, **options)
    assert object_names(db) == before


def test_each_missing_index_is_named_with_a_statement_that_works(db, command):
    make_shop(db, indexed=False)
    told = command(*shop_arguments(db)).err
    statements = [line.partition("Add one: ")[2] for line in told.splitlines() if "Add one: " in line]
    assert len(statements) == 2 and "order_id" in statements[0] and "product_id" in statements[1]
    for statement in statements:
        db.sql(statement)
    outcome = command(*shop_arguments(db), "--where", PAID)
    assert outcome.status == 0 and "no index" not in outcome.err


@pytest.mark.parametrize("table", ["lines", "orders", "products"])
def test_lost_triggers_on_any_table_are_noticed_and_mended(db, table):
    make_shop(db)
    with attach_shop(db, where=PAID) as store:
        store.sync()
        if db.is_sqlite:
            query = "SELECT name FROM sqlite_master WHERE tbl_name = ? AND name GLOB 'fpstore*_update'"
            db.sql(f"DROP TRIGGER {db.value(query, table)}")
        else:
            db.sql(f"ALTER TABLE {table} DISABLE TRIGGER USER")
        changes = {
            "lines": ("order_id = 2 WHERE order_id = 1", "ab ac"),
            "orders": ("status = 'cancelled' WHERE id = 3", "ab ab"),
            "products": ("sku = 'z' WHERE sku = 'a'", "zb zb zc"),
        }
        db.sql(f"UPDATE {table} SET {changes[table][0]}")
        assert triggers_are(db, store, "broken") and "triggers" in store.verify().problems[0]
        assert_baskets(db, store, changes[table][1])
        assert triggers_are(db, store, "ok") and store.verify().problems == ()


def test_verify_finds_and_mends_a_lost_change_of_a_joined_table(db):
    make_shop(db)
    with attach_shop(db, label="name", level="kind") as store:
        for change, problem in [
            ("sku = 'z'", "baskets differ"),
            ("name = 'Z'", "names"),
            ("kind = 'z'", "groups"),
        ]:
            db.sql(f"UPDATE products SET {change} WHERE id = 97")
            assert store.verify().problems == ()
            db.sql("DELETE FROM fpstore_queue")
            found = store.verify(repair=True)
            assert problem in " ".join(found.repaired) and found.problems == ()
        assert ("z", "Z") in db.view("fp_labels", "item, label")


def test_the_dry_runs_script_attaches_and_changes_the_source(db, command):
    make_shop(db)
    for where, settings, change, baskets in (
        (PAID, ["--min-count", 1], "status = 'x' WHERE id = 1", "ab ac"),
        ("orders.note IS NULL", [], "note = 'x' WHERE id > 1", "ab"),
    ):
        before = object_names(db)
        script = command(*shop_arguments(db), "--where", where, "--label", "name", *settings, "--dry-run").out
        assert object_names(db) == before
        with closing(db.connect()) as connection:
            (connection.executescript if db.is_sqlite else connection.execute)(script)
        outcome = command("sync", db.target, "--format", "json")
        assert outcome.err == "" and json.loads(outcome.out)[0]["transactions"] == 3
        db.sql(f"UPDATE orders SET {change}")
        with fpstore.open(db.target) as store:
            assert_baskets(db, store, baskets)
            assert len(db.view("fp_labels", "label")) == len(set(baskets) - {" "})
            assert store.verify().problems == ()


def test_uninstall_leaves_no_trace_on_any_table(db):
    make_shop(db)
    before = object_names(db)
    with attach_shop(db, label="name", level="kind") as store:
        store.uninstall()
    assert object_names(db) == before
    add_order(db, 4, "d")


def test_a_cluster_builds_from_the_joined_tables(postgresql, client):  # noqa: F811
    db = postgresql
    make_shop(db, "ab ab ac d")
    db.sql("UPDATE orders SET status = 'cancelled' WHERE id = 4")
    db.sql("INSERT INTO lines VALUES (1, 98, -1, 2)")
    options = {"where": PAID, "label": "name", "level": "kind", "quantity": "quantity"}
    with attach_shop(db, **options, scheduler=client) as store:
        food = ["a", "kind=food"]
        db.assert_exact([food, [*food, "b"], [*food, "c", "kind=drink"]], 1)
        fpstore.create(db.target, "kinds", item="kind", min_count=1, scheduler=client).close()
        db.assert_exact([["food"], ["food"], ["food", "drink"]], 1, "kinds")
        assert len(db.view("fp_labels", "item")) == len(db.view("fp_groups", "item")) == 3
        fpstore.create(db.target, "odd", where="buyer = 'buyer 1'", min_count=1, scheduler=client).close()
        db.assert_exact([food, [*food, "c", "kind=drink"]], 1, "odd")
        assert store.verify(every_space=True).problems == ()
