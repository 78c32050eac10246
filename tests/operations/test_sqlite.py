"""SQLite's own traps."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy
from alembic.migration import MigrationContext
from alembic.operations import Operations

import fpstore
from fpstore.services.sync import psm
from tests.clients import Client
from tests.operations.shop import add_lines, assert_follows, attach, engine_url, filled, make_lines
from tests.oracle import baskets_of


def test_replace_of_a_basket(sqlite):
    with filled(sqlite, "ab") as store:
        sqlite.sql("""INSERT OR REPLACE INTO transactions (tid, items) VALUES (1, '["a","c"]')""")
        store.sync()
    sqlite.assert_exact(baskets_of("ac"), 1)


@pytest.mark.parametrize(
    ("column", "index"),
    [
        ("code integer PRIMARY KEY", None),
        ("code text UNIQUE COLLATE NOCASE", None),
        ("code text", "(lower(code) DESC)"),
        ("code text", "(code) WHERE sku <> 'z'"),
        ("code text", "(code) /* (why) */ WHERE sku <> 'z' -- it's so"),
        ("code text", "([code] || ') where')"),
        ("code text", "(json_extract(code, '$')) WHERE json_valid(lines.code) AND sku <> 'z'"),
        ("code text", "(lower(code)) WHERE order_id > '0'"),
        ("code text, twin AS (code || substr(sku, 2)) UNIQUE", None),
    ],
)
def test_replace_that_evicts_another_baskets_line(sqlite, column, index):
    sqlite.sql(f"CREATE TABLE lines ({column}, order_id integer, sku text)")
    if index:
        sqlite.sql(f"CREATE UNIQUE INDEX one_code ON lines {index}")
    sqlite.sql("INSERT INTO lines VALUES (1, 1, 'a'), (2, 1, 'b'), (3, 2, 'a'), (4, 3, 'c')")
    with attach(sqlite) as store:
        sqlite.sql("REPLACE INTO lines VALUES (2, 5, 'd')")
        sqlite.sql("UPDATE OR REPLACE lines SET code = 3 WHERE code = 4")
        assert_follows(sqlite, store)
    sqlite.assert_exact(baskets_of("a c d"), 1)


@pytest.mark.parametrize(
    ("column", "write"),
    [
        ("code text NOT NULL DEFAULT '2' UNIQUE", "(code, order_id, sku) VALUES (NULL, 5, 'd')"),
        ("code text PRIMARY KEY", "(rowid, code, order_id, sku) VALUES (2, 9, 5, 'd')"),
    ],
)
def test_replace_that_evicts_by_a_default_or_a_row_id(sqlite, column, write):
    sqlite.sql(f"CREATE TABLE lines ({column}, order_id integer, sku text)")
    sqlite.sql("INSERT INTO lines VALUES (1, 1, 'a'), (2, 1, 'b')")
    with attach(sqlite) as store:
        sqlite.sql(f"REPLACE INTO lines {write}")
        assert_follows(sqlite, store)
    sqlite.assert_exact(baskets_of("a d"), 1)


def test_a_table_without_row_ids(sqlite):
    sqlite.sql("CREATE TABLE lines (code text PRIMARY KEY, order_id integer, sku text) WITHOUT ROWID")
    sqlite.sql("INSERT INTO lines VALUES (1, 1, 'a'), (2, 1, 'b')")
    with attach(sqlite) as store:
        sqlite.sql("REPLACE INTO lines VALUES (2, 5, 'd')")
        assert_follows(sqlite, store)


def test_a_write_that_a_partial_index_leaves_out_does_not_fail(sqlite):
    make_lines(sqlite)
    sqlite.sql("CREATE UNIQUE INDEX one ON lines (json_extract(state, '$.id')) WHERE json_valid(state)")
    with attach(sqlite) as store:
        sqlite.sql("""INSERT INTO lines VALUES (4, 'd', '{"id": 1}'), (4, 'e', 'no JSON')""")
        assert_follows(sqlite, store)


def test_a_trigger_dropped_and_made_again_between_syncs(sqlite):
    make_lines(sqlite)
    with attach(sqlite) as store:
        trigger = sqlite.value("SELECT sql FROM sqlite_master WHERE name = 'fpstore_insert'")
        sqlite.sql("DROP TRIGGER fpstore_insert")
        add_lines(sqlite, 4, "d")
        sqlite.sql(trigger)
        assert_follows(sqlite, store)


def test_an_applications_batch_migration(sqlite):
    make_lines(sqlite)
    with attach(sqlite) as store:
        engine = sqlalchemy.create_engine(engine_url(sqlite), poolclass=sqlalchemy.NullPool)
        with (
            engine.begin() as connection,
            Operations(MigrationContext.configure(connection)).batch_alter_table(
                "lines", recreate="always"
            ) as batch,
        ):
            batch.drop_column("state")
        add_lines(sqlite, 4, "bd")
        assert_follows(sqlite, store)


def test_clients_with_trusted_schema_off(sqlite):
    with filled(sqlite, min_confidence="50%") as store:
        sqlite.sql("PRAGMA trusted_schema = OFF")
        sqlite.insert([["b"]])
        store.sync()
    for (view,) in sqlite.sql("SELECT name FROM sqlite_master WHERE type = 'view'"):
        sqlite.sql(f"SELECT * FROM {view}")
    sqlite.assert_exact(baskets_of("ab ab ac b"), 1)


@pytest.mark.parametrize("way", ["file", "vacuum", "dump"])
def test_a_copy_carries_on_in_wal_mode(sqlite, tmp_path, way):
    make_lines(sqlite, key="text")
    attach(sqlite).close()
    add_lines(sqlite, "007", "bc")
    with closing(Client(tmp_path / "copy.db")) as copy:
        if way == "vacuum":
            sqlite.sql("VACUUM INTO ?", copy.target)
        elif way == "dump":
            with closing(sqlite.connect()) as original, closing(copy.connect()) as restored:
                restored.executescript("\n".join(original.iterdump()))
        else:
            sqlite.close()
            shutil.copy(sqlite.target, copy.target)
        with fpstore.open(copy.target) as store:
            assert_follows(copy, store)
        assert copy.value("PRAGMA journal_mode") == "wal"


def test_a_backup_restored_under_a_warm_store(sqlite):
    with (
        filled(sqlite) as store,
        closing(sqlite3.connect(":memory:")) as backup,
        closing(sqlite.connect()) as live,
    ):
        live.backup(backup)
        store.insert([["x"]], sync=True)
        backup.backup(live)
        with fpstore.open(sqlite.target) as other:
            other.insert([["y"]], sync=True)
        store.insert([["y", "a"]], sync=True)
    sqlite.assert_exact(baskets_of("ab ab ac y ya"), 1)


@pytest.mark.parametrize("rival_syncs", [False, True])
def test_writers_and_syncs_go_on_while_a_sync_computes(sqlite, monkeypatch, rival_syncs):
    def compute_while_others_work(*arguments):
        monkeypatch.undo()
        sqlite.insert([["d"]])
        if rival_syncs:
            with fpstore.open(sqlite.target) as rival:
                rival.sync()
        return psm.apply(*arguments)

    with filled(sqlite) as store:
        sqlite.insert([["b"]])
        monkeypatch.setattr(psm, "apply", compute_while_others_work)
        store.sync()
        assert store.status().pending == (0 if rival_syncs else 1)
        store.sync()
    sqlite.assert_exact(baskets_of("ab ab ac b d"), 1)


def test_threads_take_turns_on_a_database_in_memory():
    with fpstore.create(":memory:", min_count=1) as store, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [store.insert([["a", str(n)]], sync=True) for n in range(50)])
        while not writing.done():
            store.status()
        assert len(writing.result()) == store.support(["a"]) and store.verify()


def test_an_idle_sync_commits_nothing(sqlite):
    with filled(sqlite) as store:
        before = sqlite.value("PRAGMA data_version")
        store.sync()
        assert sqlite.value("PRAGMA data_version") == before


def test_more_keys_than_a_statement_has_variables(sqlite):
    with fpstore.create(sqlite.target, min_count=1) as store:
        store.delete(store.insert([["a"]] * 33_000, sync=True)[1:], sync=True)
    sqlite.assert_exact([["a"]], 1)


def test_malformed_rows_do_not_block_others(sqlite):
    with filled(sqlite) as store:
        for items in ["milk", '{"a":1}', '[["a"]]', "[1.5]", b'["\xff"]', '["b"]']:
            sqlite.sql("INSERT INTO transactions (items) VALUES (?)", items)
        store.sync()
        assert store.status().set_aside == 5 and store.verify()
    sqlite.assert_exact(baskets_of("ab ab ac b"), 1)


def test_a_key_that_is_not_utf8_still_counts(sqlite):
    make_lines(sqlite, key="text")
    insert = "INSERT INTO lines (order_id, sku) VALUES (CAST(x'e9' AS TEXT), ?)"
    sqlite.sql(insert, "d")
    attach(sqlite).close()
    sqlite.sql(insert, "a")
    with fpstore.open(sqlite.target) as store:
        store.sync()
        assert store.tids(["d"]) == [b"\xe9"] and store.verify()
    sqlite.assert_exact(baskets_of("ab ab ac ad"), 1)


def test_a_read_only_file_answers_and_refuses_to_sync(sqlite, command):
    filled(sqlite).close()
    sqlite.insert([["d"]])
    read_only = f"sqlite:///file:{sqlite.target}?mode=ro&uri=true"
    with fpstore.open(read_only) as store:
        assert store.support(["a"]) == 3 and store.status().pending == 1 and store.verify()
    outcome = command("sync", read_only)
    assert outcome.status == 1 and "readonly" in outcome.err and outcome.err.count("\n") == 1


def test_a_full_disk_keeps_the_last_state_and_the_queue(sqlite):
    filled(sqlite).close()
    extra = [[f"{number:0400}"] for number in range(100)]
    sqlite.insert(extra)
    engine = sqlalchemy.create_engine(engine_url(sqlite), poolclass=sqlalchemy.StaticPool)

    def allow(pages):
        with engine.connect() as connection:
            connection.exec_driver_sql(f"PRAGMA max_page_count = {pages}")

    with fpstore.open(engine) as store:
        allow(1)
        with pytest.raises(fpstore.StoreError, match="disk is full"):
            store.sync()
        sqlite.assert_exact(baskets_of("ab ab ac"), 1)
        assert store.status().pending == 100
        allow(100_000)
        store.sync()
    engine.dispose()
    sqlite.assert_exact(baskets_of("ab ab ac") + extra, 1)


def test_an_old_library_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(fpstore.StoreError, match=r"needs SQLite 3\.35"):
        fpstore.create(tmp_path / "shop.db", min_count=1)
    assert not list(tmp_path.iterdir())


def test_a_vacuum_that_renumbers_the_queue_during_a_sync_loses_nothing(sqlite, monkeypatch):
    compute = psm.apply

    def vacuum_and_compute(*arguments):
        monkeypatch.undo()
        sqlite.sql("VACUUM")
        sqlite.insert([["d"]])
        return compute(*arguments)

    with filled(sqlite, "ab") as store:
        sqlite.insert([["c"]])
        sqlite.sql("UPDATE fpstore_queue SET rowid = rowid + 100")
        monkeypatch.setattr(psm, "apply", vacuum_and_compute)
        store.sync()
        store.sync()
    sqlite.assert_exact(baskets_of("ab c d"), 1)
