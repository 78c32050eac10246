import json
from contextlib import closing

import pytest

import fpstore
from fpstore.services.admin import new_store
from fpstore.storage.source.filters import reads_the_clock
from tests.clients import Client
from tests.operations.shop import (
    add_lines,
    assert_follows,
    attach,
    attach_arguments,
    drop_triggers,
    make_lines,
    object_names,
)
from tests.oracle import baskets_of


def test_lines_repeat_arrive_late_move_and_are_cancelled(db):
    make_lines(db, "aab ab ac")
    with attach(db, where="state <> 'cancelled' AND sku NOT LIKE '?%' -- fees") as store:
        add_lines(db, 1, ["c", "?fee", None])
        add_lines(db, None, "z")
        db.sql("DELETE FROM lines WHERE order_id = 2 AND sku = 'a'")
        db.sql("UPDATE lines SET order_id = 4 WHERE order_id = 3 AND sku = 'c'")
        store.sync()
        db.assert_exact(baskets_of("abc b a c"), 1)
        db.sql("UPDATE lines SET state = 'cancelled' WHERE order_id = 1")
        store.sync()
        db.assert_exact(baskets_of("b a c"), 1)
        assert store.tids(["c"]) == [4] and store.verify()


def test_text_keys_come_back_as_they_are(db):
    make_lines(db, "", key="text")
    keys = ["007", "7", 'a"b\\,{', "NULL", "", "é"]
    with attach(db) as store:
        for key in keys:
            add_lines(db, key, "a")
        assert_follows(db, store)
        assert store.tids(["a"]) == sorted(keys)


def test_odd_names_and_a_time_column(db):
    db.sql('CREATE TABLE "Order Lines" ("No." integer, "order" integer, "At" timestamp)')
    for row in [(1, 7, "2026-01-01 10:00"), (2, 7, "2026-01-09 10:00"), (2, 8, "2026-01-09 11:00")]:
        db.sql('INSERT INTO "Order Lines" VALUES (?, ?, ?)', *row)
    with fpstore.attach(db.target, "Order Lines", "no.", "order", "at", min_count=1, window="3d") as store:
        store.sync(as_of="2026-01-10")
    db.assert_exact([["7", "8"]], 1)


def test_a_basket_that_commits_during_attach_counts_once(db, monkeypatch):
    def write_then_sync(*arguments, **options):
        add_lines(db, 9, "ab")
        return sync(*arguments, **options)

    make_lines(db)
    sync = new_store.sync
    monkeypatch.setattr(new_store, "sync", write_then_sync)
    with attach(db) as store:
        assert store.support(["a", "b"]) == 3
        assert_follows(db, store)


def test_a_missing_index_is_named_with_a_statement_that_works(db, command):
    make_lines(db, indexed=False)
    outcome = command(*attach_arguments(db))
    assert outcome.status == 0
    db.sql(outcome.err.partition("Add one: ")[2].splitlines()[0])
    assert "lines_order_id_idx" in object_names(db)


def test_where_is_shared_by_all_spaces(db, command):
    make_lines(db)
    assert command(*attach_arguments(db), "--where", "sku <> 'c'").status == 0
    fpstore.create(db.target, "other", min_count=2).close()
    db.assert_exact(baskets_of("ab ab a"), 2, "other")
    assert "attached in another way" in command(*attach_arguments(db), "--space", "third").err


def test_dry_run_changes_nothing_and_its_script_makes_a_working_store(db, command):
    make_lines(db)
    before = object_names(db)
    schema = [] if db.is_sqlite else ["--schema", "mining"]
    for space in ("default", "second"):
        script = command(
            *attach_arguments(db), *schema, "--space", space, "--where", "sku <> 'z'", "--dry-run"
        ).out
        assert object_names(db) == before
        with closing(db.connect()) as connection:
            (connection.executescript if db.is_sqlite else connection.execute)(script)
        before = object_names(db)
    add_lines(db, 4, "bz")
    outcome = command("sync", db.target, "--format", "json")
    assert [row["transactions"] for row in json.loads(outcome.out)] == [4, 4]
    assert outcome.err == "" and command("verify", db.target).status == 0


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (("--join", "nothing ON nothing.id = order_id"), "there is no table"),
        (("--item", "name"), "has no column 'name'"),
        (("--where", "price > 0"), "the where condition does not work"),
        (("--window", "30d"), "needs a time column"),
        (("--max-patterns", 1), "max_patterns"),
    ],
)
def test_a_failed_attach_leaves_nothing(db, command, option, message):
    make_lines(db)
    before = object_names(db)
    outcome = command(*attach_arguments(db), *option)
    assert outcome.status and message in outcome.err and outcome.err.count("\n") == 1
    assert object_names(db) == before


@pytest.mark.parametrize("restored", [False, True])
def test_lost_triggers_are_noticed_and_mended(db, restored):
    make_lines(db)
    with attach(db) as store:
        query = "SELECT sql FROM sqlite_master WHERE type = 'trigger'"
        restoring = (
            [sql for (sql,) in db.sql(query)] if db.is_sqlite else ["ALTER TABLE lines ENABLE TRIGGER USER"]
        )
        if db.is_sqlite or not restored:
            drop_triggers(db)
        else:
            db.sql("ALTER TABLE lines DISABLE TRIGGER USER")
        add_lines(db, 4, "bc")
        assert store.status().triggers == "broken" and not store.verify()
        for statement in restoring * restored:
            db.sql(statement)
        assert_follows(db, store)
        add_lines(db, 5, "cd")
        assert store.status().pending == 2
        assert_follows(db, store)


def test_a_renamed_column_fails_syncs_but_no_write(db, command):
    make_lines(db)
    with attach(db) as store:
        db.sql("ALTER TABLE lines RENAME COLUMN order_id TO number")
        db.sql("INSERT INTO lines (number, sku) VALUES (4, 'd')")
        for name in ("sync", "status"):
            outcome = command(name, db.target)
            assert outcome.status == 1 and "gone or renamed" in outcome.err
        db.sql("ALTER TABLE lines RENAME COLUMN number TO order_id")
        assert_follows(db, store)
        assert store.status().ok


def test_a_table_swapped_in_by_renaming_is_followed(db):
    make_lines(db)
    with attach(db) as store, closing(Client(db.target)) as application:
        application.sql("CREATE TABLE fresh AS SELECT * FROM lines WHERE sku <> 'b'")
        application.sql("ALTER TABLE lines RENAME TO retired")
        application.sql("ALTER TABLE fresh RENAME TO lines")
        assert_follows(db, store)
        add_lines(db, 7, "ad")
        assert_follows(db, store)


def test_unfit_baskets_are_set_aside_until_corrected(db, command):
    make_lines(db)
    with attach(db) as store:
        add_lines(db, 4, ["a", "x" * 501])
        db.sql(
            "WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)"
            " INSERT INTO lines (order_id, sku) SELECT 5, i FROM n"
        )
        add_lines(db, 6, "bc")
        outcome = command("sync", db.target)
        assert outcome.status == 0 and "2 baskets are set aside" in outcome.err
        db.assert_exact(baskets_of("ab ab ac bc"), 1)
        assert [reason[:2] for reason in store.status().set_aside_baskets] == ["4:", "5:"]
        db.sql("DELETE FROM lines WHERE length(sku) > 1 OR (order_id = 5 AND sku <> '1')")
        assert_follows(db, store)
        assert store.status().set_aside == 0


def test_a_filter_that_would_go_stale_is_refused(db):
    fpstore.create(db.target, min_count=1).close()
    db.sql("CREATE TABLE banned (tid integer PRIMARY KEY)")
    members = "SELECT value FROM json_each(items)" if db.is_sqlite else "SELECT unnest(items)"
    stale = {
        "tid NOT IN (SELECT tid FROM banned)": "other rows",
        "NOT EXISTS (SELECT 1 FROM banned b WHERE b.tid = transactions.tid)": "other rows",
        "tid > (SELECT max(tid) FROM transactions) - 9": "other rows",
        "occurred_at > CURRENT_DATE": "clock",
        "occurred_at > date('now', '-1 day')" if db.is_sqlite else "occurred_at > now()": "clock",
    }
    for where, fault in stale.items():
        with pytest.raises(fpstore.InputError, match=f"go stale.*{fault}"):
            fpstore.create(db.target, "some", min_count=1, where=where)
    db.insert([["now"], ["random()"], ["tea"]])
    for number, where in enumerate([f"'now' IN ({members})", f"'random()' IN ({members}) -- now()"]):
        with fpstore.create(db.target, f"fine{number}", min_count=1, where=where) as store:
            assert store.status().transactions == 1


@pytest.mark.parametrize(
    "where",
    [
        "tid IN (VALUES (1), (3))",
        "(tid, 0) IN (VALUES (1, 0), (3, 0))",
        "tid IN (WITH odd (n) AS (SELECT 1 UNION SELECT 3) SELECT n FROM odd)",
    ],
)
def test_a_filter_may_list_its_values_in_a_subquery(db, where):
    with fpstore.create(db.target, min_count=1, where=where) as store:
        store.insert(baskets_of("a b c"), sync=True)
    db.assert_exact(baskets_of("a c"), 1)


@pytest.mark.parametrize(
    ("where", "reads"),
    [
        ("age(sold) < interval '30 days'", True),
        ("age(coalesce(paid, sold)) < interval '30 days'", True),
        ("sold >= 'yesterday'", True),
        ("sold = date 'today'", True),
        ("sold > CAST('now' AS timestamp) - interval '1 day'", True),
        ('sold > date("now")', True),
        ("sold > strftime('%s') - 3600", True),
        ("randomblob(1) > x'80'", True),
        ("age(sold, born) > interval '18 years'", False),
        ("strftime('%Y', sold) = '2020'", False),
        ("delivery = 'today' OR delivery <> 'now' OR notes ->> 'tomorrow' = 'yes'", False),
        ("`current_date` = 1 OR note = $$now()$$", False),
    ],
)
def test_the_ways_to_read_the_clock(where, reads):
    assert reads_the_clock(where) == reads
